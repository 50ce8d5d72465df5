//! The service as its clients see it. Shell scripts stand in for synthesisers and sound cards.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod access;
mod clients;
mod config;
mod noise;
mod page;
mod queue;
mod render;
mod support;
mod wyoming;
