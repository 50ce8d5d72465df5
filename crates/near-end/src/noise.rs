//! A sample of the noise that the speech will be heard in.

use std::sync::LazyLock;

use ndarray::{Array2, Axis, s};
use preenhance_acoustic_models::{BABBLE, SPEECH_SHAPED};
use preenhance_aligner::FrontEnd;
use preenhance_audio::{Reader, Signal, resample};
use preenhance_dsp::BandPowers;

use crate::bands::{FRONT_END, GRID, mean_frame};
use crate::error::{EnhanceError, check};
use crate::levels::peak;

/// A longer recording is represented by this many evenly spaced excerpts of this many seconds.
const EXCERPTS: (usize, usize) = (6, 2);
/// Floating-point files may have the scale of 32-bit integers. Powers far above that would overflow.
const LOUDEST: f64 = 1e10;
/// No band counts as quieter than this share of the bands' mean, so that none looks free to use.
const FLOOR: f32 = 1e-5;

/// Unit-mean band powers of steady noise: how the power of any noise-like sound varies from frame to frame.
pub(crate) static RIPPLE: LazyLock<Array2<f32>> = LazyLock::new(|| ripple(5));

pub(crate) fn ripple(seconds: usize) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(0);
    let white: Vec<f32> = (0..seconds * GRID.settings().rate as usize).map(|_| random.f32() - 0.5).collect();
    let powers = GRID.powers(&white).bands;
    &powers / &mean_frame(powers.view())
}

/// A noise that needs no file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInNoise {
    /// Twenty people talking.
    Babble,
    /// Steady noise with the long-term spectrum of speech.
    SpeechShaped,
}

impl BuiltInNoise {
    /// The noise that `babble` or `speech-shaped` names.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "babble" => Some(Self::Babble),
            "speech-shaped" => Some(Self::SpeechShaped),
            _ => None,
        }
    }

    /// Some seconds of it, at 16 kHz.
    pub fn signal(self) -> Result<Signal, EnhanceError> {
        let bytes = match self {
            Self::Babble => BABBLE,
            Self::SpeechShaped => SPEECH_SHAPED,
        };
        Ok(Reader::new(bytes, "the built-in noise")?.read_all()?)
    }
}

/// An analysed sample of noise. Make it once, and use it for any number of messages.
#[derive(Clone, Debug)]
pub struct Noise {
    /// Each channel's excerpts, at the rate of the analysis.
    channels: Vec<Vec<f32>>,
    /// The recording says nothing of frequencies above this.
    highest_hz: f32,
    bands: Array2<f32>,
}

impl Noise {
    /// Analyses a recording. A few seconds are enough, and a shorter one is looped.
    pub fn new(recording: &Signal) -> Result<Self, EnhanceError> {
        if recording.is_empty() {
            return Err(EnhanceError::EmptyNoise);
        }
        check("the noise's largest sample", peak(recording.channels()), 0.0, LOUDEST)?;
        let (count, length) = (EXCERPTS.0, EXCERPTS.1 * recording.rate() as usize);
        let excerpts = |all: &Vec<f32>| {
            let chosen: Vec<f32> = match all.len() {
                total if total > count * length => {
                    let starts = (0..count).map(|index| index * (total - length) / (count - 1));
                    starts.flat_map(|start| &all[start..start + length]).copied().collect()
                }
                total => all.iter().cycle().take(total.max(length / 8)).copied().collect(),
            };
            resample(&chosen, recording.rate(), GRID.settings().rate)
        };
        let channels = recording.channels().iter().map(excerpts).collect();
        let mut noise =
            Self { channels, highest_hz: 0.42 * recording.rate() as f32, bands: Array2::zeros((0, 0)) };
        noise.bands = noise.powers(&FRONT_END).bands;
        Ok(noise)
    }

    /// One of the embedded noises.
    pub fn built_in(noise: BuiltInNoise) -> Result<Self, EnhanceError> {
        Self::new(&noise.signal()?)
    }

    /// Its frames on the gains' grid.
    pub(crate) fn bands(&self) -> &Array2<f32> {
        &self.bands
    }

    /// Its frames as `front_end` sees them. Bands above the recording's range repeat the last one inside it.
    pub(crate) fn powers(&self, front_end: &FrontEnd) -> BandPowers {
        let mut powers = crate::analysis::powers(front_end, &self.channels, GRID.settings().rate);
        let known = front_end.mfcc().mel().centres_hz().partition_point(|&hz| hz < self.highest_hz).max(1);
        if self.highest_hz < 0.42 * GRID.settings().rate as f32 {
            let (inside, mut above) = powers.bands.view_mut().split_at(Axis(1), known);
            above.assign(&inside.slice(s![.., -1..]));
        }
        powers.bands += FLOOR * powers.bands.mean().unwrap_or(0.0);
        powers
    }
}
