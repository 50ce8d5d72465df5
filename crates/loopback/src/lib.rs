//! Listening in noise, simulated: speech goes through the near end, a [`Channel`] with a [`Masker`], and the
//! far end's mask, to a recogniser and the metrics.
//!
//! An [`Experiment`] compares its [`Arm`]s over noises and SNRs, and gives a [`Report`] as JSON or as a page.
//!
//! ```no_run
//! use preenhance_audio::read;
//! use preenhance_loopback::{Experiment, Masker, Sentence};
//!
//! let sentence = Sentence::new("gap", Some("Mind the gap.".into()), &read("gap.wav".as_ref())?)?;
//! let masker = Masker::split("platform", &read("platform.wav".as_ref())?)?;
//! let report = Experiment::new(vec![sentence], vec![masker]).run(&|_, _| {})?;
//! std::fs::write("report.html", report.to_html()?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arm;
mod channel;
mod error;
mod experiment;
mod material;
mod page;
mod report;
mod statistics;
mod summary;
mod training;
mod trial;

pub use arm::Arm;
pub use channel::{Channel, TELEPHONE};
pub use error::LoopbackError;
pub use experiment::{DEFAULT_SNRS, Experiment, Mask, Progress};
pub use material::{MAX_SPEECH_SECONDS, Masker, Sentence};
pub use report::{Cell, Condition, Criterion, Gain, Heard, NoiseReport, Report, SentenceReport};
pub use statistics::Estimate;

/// Everything is simulated at this sample rate, which is that of the recognisers.
pub const RATE: u32 = 16_000;
