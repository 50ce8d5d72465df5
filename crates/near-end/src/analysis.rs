//! What is measured of the speech before anything is chosen: its band powers, its level and its tones.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array1, ArrayView1, Axis, s};
use preenhance_aligner::FrontEnd;
use preenhance_audio::{Signal, resample};
use preenhance_dsp::{BandPowers, energy, find_tones};

use crate::bands::{FRONT_END, GRID};

/// A frame with less than this share of the mean power (30 dB under it) does not count toward the level.
const INACTIVE: f32 = 1e-3;

/// The mean of the channels' powers, so that channels in opposite phase do not cancel. It has a frame at least.
pub(crate) fn powers(front_end: &FrontEnd, channels: &[Vec<f32>], rate: u32) -> BandPowers {
    let settings = &front_end.settings().mfcc;
    let each = channels.iter().map(|channel| {
        let mut samples = if rate == settings.rate {
            Cow::from(channel)
        } else {
            resample(channel, rate, settings.rate).into()
        };
        if samples.len() < settings.length {
            samples.to_mut().resize(settings.length, 0.0);
        }
        front_end.powers(&samples)
    });
    let sum =
        each.reduce(|sum, one| BandPowers { bands: sum.bands + one.bands, energy: sum.energy + one.energy });
    let BandPowers { bands, energy } = sum.unwrap_or_else(|| front_end.powers(&[]));
    BandPowers { bands: bands / channels.len() as f32, energy: energy / channels.len() as f32 }
}

/// The mean of the frames' powers, without the pauses.
pub(crate) fn active_level(frames: ArrayView1<f32>) -> f32 {
    let least = INACTIVE * frames.mean().unwrap_or(0.0);
    frames.sum() / frames.iter().filter(|&&power| power >= least).count().max(1) as f32
}

/// Speech on the gains' grid, with its tones taken out.
pub(crate) struct Analysis {
    pub powers: BandPowers,
    /// The sum of each frame's bands.
    pub totals: Array1<f32>,
    /// When there are chimes or alarm tones, in seconds.
    pub tones: Vec<Range<f64>>,
    /// The powers for an aligner whose front end is not the grid's.
    other_powers: Option<BandPowers>,
}

impl Analysis {
    /// Analyses `speech` times `scale`, also with the `front_end` of a user's own aligner.
    pub fn new(speech: &Signal, scale: f32, front_end: Option<&FrontEnd>) -> Self {
        let rate = GRID.settings().rate;
        let mut channels = speech.resampled(rate).into_channels();
        channels.iter_mut().flatten().for_each(|x| *x *= scale);
        let loudest = channels.iter().max_by(|a, b| energy(a).total_cmp(&energy(b)));
        let tones = loudest.map(|samples| find_tones(samples, rate)).unwrap_or_default();
        for channel in &mut channels {
            tones.iter().for_each(|tone| channel[tone.clone()].fill(0.0));
        }
        let seconds = |sample: usize| sample as f64 / f64::from(rate);
        let tones = tones.iter().map(|tone| seconds(tone.start)..seconds(tone.end)).collect();
        let other = front_end.filter(|front_end| front_end.settings() != FRONT_END.settings());
        let other_powers = other.map(|front_end| powers(front_end, &channels, rate));
        let powers = powers(&FRONT_END, &channels, rate);
        Self { totals: powers.bands.sum_axis(Axis(1)), powers, tones, other_powers }
    }

    /// The powers as the aligner sees them.
    pub fn aligner_powers(&self) -> &BandPowers {
        self.other_powers.as_ref().unwrap_or(&self.powers)
    }

    /// The active level of some frames.
    pub fn level(&self, frames: Range<usize>) -> f32 {
        active_level(self.totals.slice(s![frames]))
    }
}
