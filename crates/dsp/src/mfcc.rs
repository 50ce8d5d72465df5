//! Mel band powers and cepstral coefficients, equal to Kaldi's without dither.

use std::f64::consts::PI;

use ndarray::{Array1, Array2, ArrayView2};
use preenhance_kernels::{Packed, dot, ln, map, sum, vectorised};
use serde::{Deserialize, Serialize};

use crate::mel::MelBands;
use crate::spectrum::{FrameTransform, Window};

/// Kaldi keeps samples at the scale of 16-bit integers, which shifts the zeroth coefficient.
const KALDI_POWER: f32 = 32768.0 * 32768.0;

/// What defines the features. Frame `j` covers `length` samples from `j * hop`, and only whole frames count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MfccSettings {
    /// Samples a second.
    pub rate: u32,
    /// Samples in a frame.
    pub length: usize,
    /// Samples from one frame to the next.
    pub hop: usize,
    /// The taper.
    pub window: Window,
    /// The coefficient of the first-order high-pass within each frame.
    pub preemphasis: f32,
    /// Whether each frame's mean is removed first.
    pub remove_offset: bool,
    /// The number of mel bands.
    pub bands: usize,
    /// The lower edge of the lowest band.
    pub low_hz: f32,
    /// The upper edge of the highest band.
    pub high_hz: f32,
    /// Coefficients kept, with the zeroth.
    pub cepstra: usize,
    /// The length of the sine lifter, or 0 for none.
    pub lifter: f32,
    /// Whether the raw frame's log energy replaces the zeroth coefficient.
    pub use_energy: bool,
}

impl MfccSettings {
    /// Kaldi's defaults at a sample rate.
    pub fn kaldi(rate: u32) -> Self {
        Self {
            rate,
            length: rate as usize / 40,
            hop: rate as usize / 100,
            window: Window::Povey,
            preemphasis: 0.97,
            remove_offset: true,
            bands: 23,
            low_hz: 20.0,
            high_hz: rate as f32 / 2.0,
            cepstra: 13,
            lifter: 22.0,
            use_energy: true,
        }
    }

    /// The number of frames in `samples` samples.
    pub fn frames(&self, samples: usize) -> usize {
        (samples + self.hop).saturating_sub(self.length) / self.hop
    }

    /// The time, in seconds, that lies between frame `frame` and the one before it.
    pub fn boundary(&self, frame: usize) -> f64 {
        ((frame * self.hop) as f64 + (self.length as f64 - self.hop as f64) / 2.0) / f64::from(self.rate)
    }

    /// The frame whose [`MfccSettings::boundary`] is nearest to `seconds`.
    pub fn frame_at(&self, seconds: f64) -> usize {
        ((seconds - self.boundary(0)) * f64::from(self.rate) / self.hop as f64).round() as usize
    }
}

/// A feature setting is out of its range.
#[derive(Debug, thiserror::Error)]
#[error("the feature setting {name} is {value}, and must lie between {least} and {most}")]
pub struct MfccError {
    /// The setting.
    pub name: &'static str,
    /// What it is.
    pub value: f32,
    /// Its lowest value.
    pub least: f32,
    /// Its highest value.
    pub most: f32,
}

/// The powers of each frame, before any logarithm.
#[derive(Clone, Debug)]
pub struct BandPowers {
    /// Frames by mel bands.
    pub bands: Array2<f32>,
    /// Each frame's sum of squares, before pre-emphasis and the window.
    pub energy: Array1<f32>,
}

/// A feature extractor.
#[derive(Clone, Debug)]
pub struct Mfcc {
    settings: MfccSettings,
    window: Vec<f32>,
    mel: MelBands,
    cosines: Array2<f32>,
    packed_cosines: Packed,
}

impl Mfcc {
    /// Checks the settings, and prepares the tables.
    pub fn new(settings: MfccSettings) -> Result<Self, MfccError> {
        let MfccSettings { rate, length, hop, bands, low_hz, high_hz, cepstra, lifter, .. } = settings;
        for (name, value, least, most) in [
            ("rate", rate as f32, 4000.0, 192_000.0),
            ("frame length", length as f32, 16.0, 16384.0),
            ("frame shift", hop as f32, rate as f32 / 1000.0, length as f32),
            ("bands", bands as f32, 3.0, 256.0),
            ("cepstra", cepstra as f32, 1.0, bands as f32),
            ("high frequency", high_hz, 100.0, rate as f32 / 2.0),
            ("low frequency", low_hz, 0.0, high_hz - 1.0),
            ("pre-emphasis", settings.preemphasis, 0.0, 1.0),
            ("lifter", lifter, 0.0, 1000.0),
        ] {
            if !(least..=most).contains(&value) {
                return Err(MfccError { name, value, least, most });
            }
        }
        let cosines = Array2::from_shape_fn((bands, cepstra), |(band, index)| {
            let (order, count) = (index as f64, bands as f64);
            let lifter = f64::from(lifter);
            let lift = if lifter > 0.0 { 1.0 + 0.5 * lifter * (PI * order / lifter).sin() } else { 1.0 };
            let scale = match index {
                0 if settings.use_energy => 0.0,
                0 => 1.0,
                _ => 2.0,
            };
            (lift * (scale / count).sqrt() * (PI * order * (band as f64 + 0.5) / count).cos()) as f32
        });
        Ok(Self {
            window: settings.window.symmetric(length),
            mel: MelBands::new(bands, low_hz, high_hz, rate, length.next_power_of_two()),
            packed_cosines: Packed::new(cosines.view()),
            cosines,
            settings,
        })
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &MfccSettings {
        &self.settings
    }

    /// The filterbank.
    pub fn mel(&self) -> &MelBands {
        &self.mel
    }

    /// The matrix from log band powers to cepstra. Its first column is zero where the energy stands there.
    pub fn cosines(&self) -> ArrayView2<'_, f32> {
        self.cosines.view()
    }

    /// The features of `samples`.
    pub fn compute(&self, samples: &[f32]) -> Array2<f32> {
        self.cepstra(self.powers(samples))
    }

    /// The first half of [`Mfcc::compute`].
    pub fn powers(&self, samples: &[f32]) -> BandPowers {
        vectorised(
            #[inline(always)]
            || self.powers_inline(samples),
        )
    }

    #[inline(always)]
    fn powers_inline(&self, samples: &[f32]) -> BandPowers {
        let MfccSettings { length, hop, bands, preemphasis, remove_offset, .. } = self.settings;
        let frames = self.settings.frames(samples.len());
        let mut result = BandPowers { bands: Array2::zeros((frames, bands)), energy: Array1::zeros(frames) };
        let mut transform = FrameTransform::new(length.next_power_of_two());
        let (mut frame, mut bins) = (vec![0.0; length], vec![0.0; length.next_power_of_two() / 2 + 1]);
        for (index, mut row) in result.bands.outer_iter_mut().enumerate() {
            let raw = &samples[index * hop..][..length];
            let offset = if remove_offset { sum(raw) / length as f32 } else { 0.0 };
            frame.iter_mut().zip(raw).for_each(|(x, raw)| *x = raw - offset);
            result.energy[index] = dot(&frame, &frame);
            if preemphasis > 0.0 {
                frame[0] *= 1.0 - preemphasis;
                frame[1..].iter_mut().zip(raw).for_each(|(x, before)| *x -= preemphasis * (before - offset));
            }
            for (power, bin) in bins.iter_mut().zip(transform.forward(&frame, &self.window)) {
                *power = bin.norm_sqr();
            }
            self.mel.gather(&bins, row.as_slice_mut().unwrap_or_default());
        }
        result
    }

    /// The second half of [`Mfcc::compute`].
    pub fn cepstra(&self, powers: BandPowers) -> Array2<f32> {
        let log = |power: f32| ln((power * KALDI_POWER).max(f32::EPSILON));
        let mut bands = powers.bands;
        map(bands.as_slice_memory_order_mut(), log);
        let mut cepstra = self.packed_cosines.product(bands.view());
        if self.settings.use_energy {
            cepstra.column_mut(0).assign(&powers.energy.mapv(log));
        }
        cepstra
    }
}
