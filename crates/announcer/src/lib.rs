//! An announcement service that follows the noise in each zone, and renders every message for it.
//!
//! A [`Config`] names the zones. A [`Service`] takes messages over HTTP and Wyoming, and hands the audio back or
//! plays it.
//!
//! ```no_run
//! use preenhance_announcer::{Config, Service};
//!
//! let config: Config = "[[zone]]\nname = 'hall'\nplay = 'aplay -q'".parse()?;
//! Service::bind(config)?.run_until_signal()?;
//! # Ok::<(), preenhance_announcer::SetupError>(())
//! ```

mod announcer;
mod bands;
mod config;
mod error;
mod formats;
mod hearing;
mod http;
mod level;
mod metrics;
mod microphone;
mod player;
mod preview;
mod program;
mod queue;
mod service;
mod speech;
mod wyoming;
mod zone;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{Config, parse_address};
pub use error::SetupError;
pub use service::Service;

/// A panic in one message must not silence the next, so a poisoned lock is used as it stands.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work off the threads that serve connections.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, error::Refusal> + Send + 'static,
) -> Result<T, error::Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(error::Refusal::internal)?
}

/// To two decimals, for people to read.
fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
