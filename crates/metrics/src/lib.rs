//! Measures of intelligibility: [`stoi`] and its extended form, [`siib`], and [`score_words`].
//!
//! The first two compare clean speech with what was heard of it, sample for sample. [`find_delay`] and
//! [`without_delay`] line a recording up first.
//!
//! ```
//! use preenhance_metrics::score_words;
//!
//! let words = score_words("Mind the gap.", "mind a gap")?;
//! assert_eq!((words.correct(), words.total()), (2, 3));
//! # Ok::<(), preenhance_metrics::MetricError>(())
//! ```

mod delay;
mod eigen;
mod siib;
mod stoi;
mod stoi_rate;
mod words;

pub use delay::{MAX_DELAY_SECONDS, find_delay, without_delay};
pub use siib::siib;
pub use stoi::{Stoi, stoi};
pub use words::{MAX_WORDS, ScoredWord, WordScore, score_words};

use preenhance_audio::RATES;
use preenhance_dsp::peak;

/// Why a measure has no value.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum MetricError {
    /// Too little is left once the pauses are taken out.
    #[error("{metric} needs {needed} s of speech, pauses aside, and there is {found:.2} s")]
    TooShort {
        /// The measure's name.
        metric: &'static str,
        /// Seconds.
        needed: f64,
        /// Seconds.
        found: f64,
    },
    /// There is nothing to compare with.
    #[error("the clean signal is silent")]
    Silent,
    /// The two signals do not pair up.
    #[error("the clean signal has {0} samples and the heard one {1}")]
    UnequalLengths(usize, usize),
    /// The rate is outside [`RATES`].
    #[error("a sample rate of {0} Hz is not supported")]
    Rate(u32),
    /// A sample is NaN or infinite.
    #[error("a sample is {0}")]
    NotFinite(f32),
    /// The text is empty, or punctuation alone.
    #[error("the text has no words")]
    NoWords,
    /// There are more than [`MAX_WORDS`].
    #[error("{0} words are too many to score at once: the limit is {MAX_WORDS}")]
    TooManyWords(usize),
}

/// Checks a pair of signals, and returns the gain that brings each to a peak of one.
fn check_pair(clean: &[f32], heard: &[f32], rate: u32) -> Result<[f32; 2], MetricError> {
    if clean.len() != heard.len() {
        return Err(MetricError::UnequalLengths(clean.len(), heard.len()));
    }
    if !RATES.contains(&rate) {
        return Err(MetricError::Rate(rate));
    }
    let peaks = [peak(clean), peak(heard)];
    if let Some(&bad) = peaks.iter().find(|peak| !peak.is_finite()) {
        return Err(MetricError::NotFinite(bad));
    }
    if peaks[0] == 0.0 {
        return Err(MetricError::Silent);
    }
    Ok(peaks.map(|peak| 1.0 / peak.max(f32::MIN_POSITIVE)))
}

/// The largest magnitude. Compared as integers, NaN lies above every number and is not lost.
/// Rows of `width` values that start every `step` values, without a copy.
fn overlapping_rows(values: &[f32], width: usize, step: usize) -> ndarray::ArrayView2<'_, f32> {
    use ndarray::ShapeBuilder;
    let rows = values.len().checked_sub(width).map_or(0, |spare| spare / step + 1);
    ndarray::ArrayView2::from_shape((rows, width).strides((step, 1)), values)
        .expect("the last row ends within the values")
}
