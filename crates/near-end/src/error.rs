//! Why speech could not be enhanced.

use preenhance_audio::AudioError;
use preenhance_store::ModelError;

/// Why speech could not be enhanced. A transcript that does not fit is a [`Warning`](crate::Warning) instead.
#[derive(Debug, thiserror::Error)]
pub enum EnhanceError {
    /// A setting, or the size of an input, is out of its range.
    #[error("{name} is {value}, and must lie between {least} and {most}")]
    OutOfRange {
        /// What it is.
        name: &'static str,
        /// The bad value.
        value: f64,
        /// The lowest that is allowed.
        least: f64,
        /// The highest that is allowed.
        most: f64,
    },
    /// The noise recording has no samples.
    #[error("the noise is empty")]
    EmptyNoise,
    /// An SNR was given, but the noise recording holds no sound to bring to that level.
    #[error("the noise is silent, so it cannot stand for an SNR of {0} dB")]
    SilentNoise(f32),
    /// The room's impulse response holds no sound.
    #[error("the impulse response is silent")]
    SilentRoom,
    /// A model cannot be used.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Audio is not valid.
    #[error(transparent)]
    Audio(#[from] AudioError),
}

/// Checks that `value` is a number from `least` to `most`.
pub(crate) fn check(
    name: &'static str,
    value: impl Into<f64>,
    least: f64,
    most: f64,
) -> Result<(), EnhanceError> {
    let value = value.into();
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(EnhanceError::OutOfRange { name, value, least, most })
    }
}
