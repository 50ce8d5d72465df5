//! Why an experiment could not be run.

use preenhance_audio::AudioError;
use preenhance_far_end::MaskError;
use preenhance_metrics::MetricError;
use preenhance_near_end::EnhanceError;
use preenhance_plot::PlotError;
use preenhance_tts_bridge::BridgeError;

/// Why an experiment could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoopbackError {
    /// A setting, or the size of an input, is out of its range.
    #[error("{name} is {value}, and must lie between {least} and {most}")]
    OutOfRange {
        /// What it is.
        name: String,
        /// The bad value.
        value: f64,
        /// The lowest that is allowed.
        least: f64,
        /// The highest that is allowed.
        most: f64,
    },
    /// A recording holds no sound, so it has no level to set an SNR by.
    #[error("{0} is silent")]
    Silent(String),
    /// The earlier noise repeats what is mixed, which would flatter both ends.
    #[error("the earlier noise of {0} is the same recording as the one that is mixed: give another stretch")]
    SameNoise(String),
    /// Nothing is left to train on.
    #[error("every sentence for the mask's training is also one that is scored: give it other sentences")]
    TrainingIsScored,
    /// The recogniser does not work.
    #[error("the recogniser wrote nothing for any of the clean sentences")]
    Deaf,
    /// The name is not one of [`Arm::ALL`](crate::Arm::ALL).
    #[error("{0:?} is not plain, likelihood, listener, mask or both")]
    UnknownArm(String),
    /// The near end failed.
    #[error(transparent)]
    NearEnd(#[from] EnhanceError),
    /// The far end failed.
    #[error(transparent)]
    FarEnd(#[from] MaskError),
    /// The recogniser failed.
    #[error(transparent)]
    Recognizer(#[from] BridgeError),
    /// A transcript could not be scored.
    #[error(transparent)]
    Metric(#[from] MetricError),
    /// Audio is not valid.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// The spectrograms could not be drawn.
    #[error(transparent)]
    Plot(#[from] PlotError),
}

/// Checks that `value` is a number from `least` to `most`.
pub(crate) fn check(name: &str, value: f64, least: f64, most: f64) -> Result<(), LoopbackError> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(LoopbackError::OutOfRange { name: name.into(), value: (value * 1e3).round() / 1e3, least, most })
}
