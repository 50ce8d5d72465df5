//! What the network sees: each band against its own recent mean, and the shape of those means.
//!
//! Both are ratios, so the input's level does not matter, and neither looks ahead.

use ndarray::{Array2, ArrayView2};
use preenhance_dsp::MelBands;
use preenhance_kernels::{ln, vectorised};

use crate::frames::{hop, nominal_rate};

/// The rate at which the network is trained. Its bands end at half of it.
pub(crate) const RATE: u32 = 16_000;
/// Enough bands to tell a low voice's harmonics apart up to about 1.2 kHz.
pub(crate) const BANDS: usize = 96;
/// Neighbouring bands that share one feature of the mean spectrum.
const GROUP: usize = 4;
pub(crate) const FEATURES: usize = BANDS + BANDS / GROUP;
/// The frames that the running means remember: two seconds.
const MEMORY: f32 = 125.0;
/// No band's magnitude counts as less than this share of its frame's mean (-80 dB).
const MAGNITUDE_FLOOR: f32 = 1e-4;

/// The bands, over the bins of a frame at `rate`.
pub(crate) fn bands(rate: u32) -> MelBands {
    MelBands::new(BANDS, 30.0, 7800.0, nominal_rate(rate), 2 * hop(rate))
}

/// The running means of one stream.
pub(crate) struct Features {
    means: [f32; BANDS],
    frames: f32,
}

impl Features {
    pub fn new() -> Self {
        Self { means: [0.0; BANDS], frames: 0.0 }
    }

    /// The features of the next frames, from their band powers.
    pub fn push(&mut self, powers: ArrayView2<f32>) -> Array2<f32> {
        let mut features = Array2::zeros((powers.nrows(), FEATURES));
        for (powers, row) in powers.outer_iter().zip(features.outer_iter_mut()) {
            if let (Some(powers), Some(row)) = (powers.to_slice(), row.into_slice()) {
                vectorised(
                    #[inline(always)]
                    || self.frame(powers, row),
                );
            }
        }
        features
    }

    #[inline(always)]
    fn frame(&mut self, powers: &[f32], row: &mut [f32]) {
        let (ratios, shape) = row.split_at_mut(BANDS);
        ratios.iter_mut().zip(powers).for_each(|(magnitude, power)| *magnitude = power.sqrt());
        let floor = MAGNITUDE_FLOOR * ndarray::aview1(ratios).sum() / BANDS as f32;
        if !floor.is_normal() {
            // Digital silence says nothing of the noise.
            return ratios.fill(compress(0.0));
        }
        self.frames = (self.frames + 1.0).min(MEMORY);
        let mut levels = [0.0; BANDS];
        for ((ratio, mean), level) in ratios.iter_mut().zip(&mut self.means).zip(&mut levels) {
            let magnitude = *ratio + floor;
            *mean += (magnitude - *mean) / self.frames;
            *ratio = compress(magnitude / *mean);
            *level = ln(*mean);
        }
        let loudest = levels.iter().fold(f32::MIN, |top, &level| top.max(level));
        for (feature, group) in shape.iter_mut().zip(levels.as_chunks::<GROUP>().0) {
            *feature = 0.5 * (group.iter().sum::<f32>() / GROUP as f32 - loudest).max(-7.0) + 1.0;
        }
    }
}

/// Nearly linear under the mean, whose dips are chance, and logarithmic above. It is about zero at the mean.
#[inline(always)]
fn compress(ratio: f32) -> f32 {
    4.0 * ln(1.0 + ratio) - 2.7
}
