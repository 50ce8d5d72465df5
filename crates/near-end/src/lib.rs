//! The near end: reshapes speech, before it is played, so that it is understood in noise at the same power.
//!
//! An [`Enhancer`] aligns the speech to its text, cuts it into sentences, chooses a gain for each frame and
//! mel band by one of two [`Method`]s, and renders the gains at the speech's own rate.

mod analysis;
mod bands;
mod bounds;
mod constraint;
mod enhancer;
mod error;
mod estimator;
mod job;
mod levels;
mod likelihood;
mod listener;
mod noise;
mod pieces;
mod render;
mod report;
mod room;
mod settings;
mod stream;
#[cfg(test)]
mod testing;

pub use enhancer::{Enhanced, Enhancer, MAX_SECONDS, MAX_TEXT_BYTES, Transcript};
pub use error::EnhanceError;
pub use levels::Levels;
pub use listener::train::{ListenerOptions, TrainError, TrainedListener, train_listener};
pub use noise::{BuiltInNoise, Noise};
pub use report::{Gains, Objective, PhoneReport, Report, Warning, WordReport};
pub use room::Room;
pub use settings::{Budget, Effort, Method, Passband, Settings, Snr};
pub use stream::EnhanceStream;
