//! The command as users run it, and the properties that the library promises.
#![allow(clippy::unwrap_used)]

mod align;
mod aligner;
mod bad_input;
mod batch;
mod enhance;
mod fuzzing;
mod gains;
mod kaldi;
#[cfg(target_os = "linux")]
mod limits;
mod live;
mod loopback;
mod mask;
mod properties;
#[cfg(unix)]
mod say;
mod score;
#[cfg(unix)]
mod serve;
mod stored;
mod support;
mod tones;
mod train;
