//! What the network sees: each band against its own recent mean, and the shape of those means.
//!
//! Both are ratios, so the input's level does not matter. Neither looks ahead, except at the start of a file.

use ndarray::{Array2, ArrayView2};
use preenhance_dsp::MelBands;
use preenhance_kernels::{ln, sum, vectorised};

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
/// The first frames of a file wait for the mean of them all (3 s), since that of a few says little of the noise.
pub(crate) const OPENING: usize = 192;
/// No band's magnitude counts as less than this share of its frame's mean (-80 dB).
const MAGNITUDE_FLOOR: f32 = 1e-4;

/// The bands, over the bins of a frame at `rate`.
pub(crate) fn bands(rate: u32) -> MelBands {
    MelBands::new(BANDS, 30.0, 7800.0, nominal_rate(rate), 2 * hop(rate))
}

/// A frame's band magnitudes, unless it is digital silence, which says nothing of the noise.
type Magnitudes = Option<[f32; BANDS]>;

/// The running means of one stream.
pub(crate) struct Features {
    means: [f32; BANDS],
    frames: f32,
    /// The frames that wait for the end of the opening.
    opening: Option<Vec<Magnitudes>>,
}

impl Features {
    pub fn new(live: bool) -> Self {
        Self { means: [0.0; BANDS], frames: 0.0, opening: (!live).then(Vec::new) }
    }

    /// Takes more frames' band powers, and returns the features that they complete, which after the `last` is all.
    pub fn push(&mut self, powers: ArrayView2<f32>, last: bool) -> Array2<f32> {
        let mut rows = Vec::with_capacity(powers.nrows());
        vectorised(
            #[inline(always)]
            || {
                for powers in powers.as_standard_layout().as_slice().unwrap_or_default().as_chunks().0 {
                    let frame = self.hear(powers);
                    match &mut self.opening {
                        Some(waiting) => waiting.push(frame),
                        None => rows.push(self.describe(&frame)),
                    }
                    for frame in
                        self.opening.take_if(|waiting| waiting.len() == OPENING).into_iter().flatten()
                    {
                        rows.push(self.describe(&frame));
                    }
                }
            },
        );
        let rest = self.opening.take_if(|_| last).unwrap_or_default();
        rows.extend(rest.iter().map(|frame| self.describe(frame)));
        rows.into()
    }

    /// Adds a frame to the means.
    #[inline(always)]
    fn hear(&mut self, powers: &[f32; BANDS]) -> Magnitudes {
        let mut magnitudes = powers.map(f32::sqrt);
        let floor = MAGNITUDE_FLOOR * sum(&magnitudes) / BANDS as f32;
        if !floor.is_normal() {
            return None;
        }
        self.frames = (self.frames + 1.0).min(if self.opening.is_some() { f32::MAX } else { MEMORY });
        for (magnitude, mean) in magnitudes.iter_mut().zip(&mut self.means) {
            *magnitude += floor;
            *mean += (*magnitude - *mean) / self.frames;
        }
        Some(magnitudes)
    }

    #[inline(always)]
    fn describe(&self, frame: &Magnitudes) -> [f32; FEATURES] {
        let (mut row, mut levels) = ([0.0; FEATURES], [0.0; BANDS]);
        let (ratios, shape) = row.split_at_mut(BANDS);
        let Some(magnitudes) = frame else {
            ratios.fill(compress(0.0));
            return row;
        };
        for band in 0..BANDS {
            ratios[band] = compress(magnitudes[band] / self.means[band]);
            levels[band] = ln(self.means[band]);
        }
        let loudest = levels.iter().fold(f32::MIN, |top, &level| top.max(level));
        for (feature, group) in shape.iter_mut().zip(levels.as_chunks::<GROUP>().0) {
            *feature = 0.5 * (group.iter().sum::<f32>() / GROUP as f32 - loudest).max(-7.0) + 1.0;
        }
        row
    }
}

/// Nearly linear under the mean, whose dips are chance, and logarithmic above. It is about zero at the mean.
#[inline(always)]
fn compress(ratio: f32) -> f32 {
    4.0 * ln(1.0 + ratio) - 2.7
}
