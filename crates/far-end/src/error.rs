//! What can go wrong at the far end.

use preenhance_audio::AudioError;
use preenhance_store::ModelError;

/// Why a mask cannot be trained, applied or scored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MaskError {
    /// A model cannot be read or written.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The audio's rate, channels or samples are not usable.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// There is not enough speech or noise.
    #[error(
        "too little {what}: this needs at least {needed} s that is not silence, and there is {found:.1} s"
    )]
    TooLittle {
        /// `speech` or `noise`.
        what: &'static str,
        /// Seconds that are needed.
        needed: f64,
        /// Seconds that were given.
        found: f64,
    },
    /// A setting is out of its range.
    #[error("{name} is {value}, and must lie between {least} and {most}")]
    OutOfRange {
        /// The setting.
        name: &'static str,
        /// What it is.
        value: f64,
        /// Its lowest value.
        least: f64,
        /// Its highest value.
        most: f64,
    },
    /// The GMM cannot have this many components.
    #[error("the number of components is {0}, and must be a multiple of 8 from 8 to 256")]
    Components(usize),
    /// The GMM was asked to work live.
    #[error("the gmm classifier looks two seconds ahead, so it cannot work live: use a context model")]
    NotLive,
    /// A chunk does not have the stream's rate and channels.
    #[error("the stream has {expected:?} as its rate and channels, and was given {found:?}")]
    Mismatch {
        /// The stream's rate and channels.
        expected: (u32, usize),
        /// The chunk's.
        found: (u32, usize),
    },
}

/// Checks a setting against its range.
pub(crate) fn within(name: &'static str, value: f64, least: f64, most: f64) -> Result<(), MaskError> {
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(MaskError::OutOfRange { name, value, least, most })
    }
}
