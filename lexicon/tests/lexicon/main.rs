//! The lexicon as its users see it.
#![cfg(test)]

mod entries;
mod readings;
mod sentences;
mod voices;
