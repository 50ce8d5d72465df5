//! From samples to the features that the phone models score.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use preenhance_dsp::{BandPowers, Mfcc, MfccError, MfccSettings, Window, with_deltas};
use serde::{Deserialize, Serialize};

/// Frames with less than this share of the mean energy count as pauses: 20 dB under it.
const PAUSE: f32 = 0.01;
/// Nor does a frame count as speech unless it has this many times the energy of the quietest tenth.
const OVER_BACKGROUND: f32 = 4.0;
/// Rumble lies under this frequency.
const RUMBLE_HZ: f32 = 70.0;
/// Frames that are filtered and measured at once.
const BLOCK: usize = 256;

/// Which frames' mean is taken off an utterance's cepstra.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mean {
    /// None: the cepstra stay as they are.
    None,
    /// That of all frames, as Kaldi does it, but for digital silence.
    All,
    /// That of the louder frames, so that the length of the pauses does not matter.
    Speech,
}

/// What defines a model's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSettings {
    /// The frames, bands and cepstra.
    pub mfcc: MfccSettings,
    /// This share of the speech's mean power is added to every power, so that digital silence and bands
    /// that the recording lacks look like a quiet room.
    pub floor: f32,
    /// Whether rumble is filtered out first. It would otherwise fill the energy of many a recording.
    pub high_pass: bool,
    /// The cepstral mean normalisation.
    pub mean: Mean,
    /// Whether first and second deltas follow the cepstra.
    pub deltas: bool,
}

impl Default for FeatureSettings {
    /// 12 cepstra of 40 bands and the log energy, with deltas: 39 features every 10 ms.
    fn default() -> Self {
        // Without pre-emphasis the band powers are those of the signal, as the near end needs them.
        let mfcc =
            MfccSettings { bands: 40, preemphasis: 0.0, window: Window::Hann, ..MfccSettings::kaldi(16_000) };
        Self { mfcc, floor: 2e-5, high_pass: true, mean: Mean::Speech, deltas: true }
    }
}

/// A model's feature extractor.
#[derive(Clone, Debug)]
pub struct FrontEnd {
    settings: FeatureSettings,
    mfcc: Mfcc,
}

/// The frames that are not pauses.
pub(crate) fn loud_frames(energy: ArrayView1<f32>) -> Vec<usize> {
    let Some(mean) = energy.mean() else { return Vec::new() };
    let background = *energy.to_vec().select_nth_unstable_by(energy.len() / 10, f32::total_cmp).1;
    let least = (OVER_BACKGROUND * background).max(PAUSE * mean).min(mean);
    (0..energy.len()).filter(|&frame| energy[frame] >= least).collect()
}

impl FrontEnd {
    /// Checks the settings.
    pub fn new(settings: FeatureSettings) -> Result<Self, MfccError> {
        if !(0.0..=1.0).contains(&settings.floor) {
            return Err(MfccError { name: "floor", value: settings.floor, least: 0.0, most: 1.0 });
        }
        Ok(Self { mfcc: Mfcc::new(settings.mfcc.clone())?, settings })
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &FeatureSettings {
        &self.settings
    }

    /// The frames, bands and cepstra.
    pub fn mfcc(&self) -> &Mfcc {
        &self.mfcc
    }

    /// The number of features.
    pub fn dimension(&self) -> usize {
        self.settings.mfcc.cepstra * if self.settings.deltas { 3 } else { 1 }
    }

    /// The band powers of samples at the model's rate.
    pub fn powers(&self, samples: &[f32]) -> BandPowers {
        if !self.settings.high_pass {
            return self.mfcc.powers(samples);
        }
        // A state-variable filter with Butterworth damping.
        let step = std::f32::consts::TAU * RUMBLE_HZ / self.settings.mfcc.rate as f32;
        let (mut low, mut band) = (f64::from(samples.first().copied().unwrap_or(0.0)), 0.0);
        let mut filtered = samples.iter().map(|&x| {
            // The tiny offset keeps the states out of the slow subnormal range in digital silence.
            let high = f64::from(x) + 1e-30 - low - std::f64::consts::SQRT_2 * band;
            low += f64::from(step) * band;
            band += f64::from(step) * high;
            if high.abs() < 1e-12 { 0.0 } else { high as f32 }
        });
        // A block at a time, so that a long recording is not held twice.
        let MfccSettings { length, hop, bands, .. } = self.settings.mfcc;
        let frames = self.settings.mfcc.frames(samples.len());
        let mut all = BandPowers { bands: Array2::zeros((frames, bands)), energy: Array1::zeros(frames) };
        let mut block = Vec::new();
        for start in (0..frames).step_by(BLOCK) {
            let end = frames.min(start + BLOCK);
            block.extend(filtered.by_ref().take((end - start - 1) * hop + length - block.len()));
            let powers = self.mfcc.powers(&block);
            all.bands.slice_mut(s![start..end, ..]).assign(&powers.bands);
            all.energy.slice_mut(s![start..end]).assign(&powers.energy);
            block.drain(..(end - start) * hop);
        }
        all
    }

    /// The features of an utterance, from its band powers.
    pub fn features(&self, powers: &BandPowers) -> Array2<f32> {
        let (cepstra, mean) = self.cepstra_and_mean(powers);
        let normalised = cepstra - mean;
        if self.settings.deltas { with_deltas(normalised.view()) } else { normalised }
    }

    /// What is added to each band's power, and to each frame's energy.
    pub fn floors(&self, powers: &BandPowers) -> (f32, f32) {
        let loud = loud_frames(powers.energy.view());
        let share = self.settings.floor / loud.len().max(1) as f32;
        (share * powers.bands.sum() / powers.bands.ncols() as f32, share * powers.energy.sum())
    }

    /// An utterance's cepstra, and the mean that is to be taken off them.
    pub fn cepstra_and_mean(&self, powers: &BandPowers) -> (Array2<f32>, Array1<f32>) {
        let (band_floor, energy_floor) = self.floors(powers);
        let mut cepstra = self
            .mfcc
            .cepstra(BandPowers { bands: &powers.bands + band_floor, energy: &powers.energy + energy_floor });
        let sounding = || {
            (0..powers.energy.len())
                .filter(|&frame| powers.energy[frame] > DIGITAL_SILENCE)
                .collect::<Vec<_>>()
        };
        if self.settings.floor == 0.0 {
            fill_digital_silence(&mut cepstra, sounding(), powers.energy.view());
        }
        let mean = match self.settings.mean {
            Mean::None => None,
            Mean::All => cepstra.select(Axis(0), &sounding()).mean_axis(Axis(0)),
            Mean::Speech => cepstra.select(Axis(0), &loud_frames(powers.energy.view())).mean_axis(Axis(0)),
        };
        let mean = mean.unwrap_or_else(|| Array1::zeros(cepstra.ncols()));
        (cepstra, mean)
    }
}

/// A frame with less energy than this has a few steps of 16-bit audio at most.
const DIGITAL_SILENCE: f32 = 1e-8;

/// Makes the frames that are not `sounding` like the quietest tenth of those that are. A model without a
/// floor has heard only recordings, and takes the zeros of synthetic speech for no pause.
fn fill_digital_silence(cepstra: &mut Array2<f32>, mut sounding: Vec<usize>, energy: ArrayView1<f32>) {
    sounding.sort_by(|&a, &b| energy[a].total_cmp(&energy[b]));
    sounding.truncate(sounding.len().div_ceil(10));
    let Some(background) = cepstra.select(Axis(0), &sounding).mean_axis(Axis(0)) else { return };
    for (mut row, _) in cepstra.outer_iter_mut().zip(energy).filter(|(_, energy)| **energy <= DIGITAL_SILENCE)
    {
        row.assign(&background);
    }
}
