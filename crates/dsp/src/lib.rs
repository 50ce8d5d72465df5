//! Signal processing that both ends of preenhance share. Samples are `f32` in ±1, and arrays have one row
//! for each frame.

mod deltas;
mod limiter;
mod mel;
mod mfcc;
mod spectrum;
mod stft;
mod tones;
mod weighting;

pub use deltas::{with_deltas, without_deltas};
pub use limiter::{limit, limit_to_energy};
pub use mel::{MelBands, hz_to_mel, mel_to_hz};
pub use mfcc::{BandPowers, Mfcc, MfccError, MfccSettings};
pub use realfft::num_complex::Complex32;
pub use spectrum::{FrameTransform, Window, fast_size};
pub use stft::Stft;
pub use tones::find_tones;
pub use weighting::{a_weighting, decibels, energy, peak, power_ratio};
