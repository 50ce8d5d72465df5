//! The term that keeps the voice natural.
//!
//! A listener forgives a fixed filter and a change of level, and hears what is left: a spectral shape that
//! moves against the original's. As in PESQ's model, that counts by the loudness where it happens, small
//! moves are masked, and added sound is worse than missing sound.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, s};
use preenhance_kernels::{exp, ln, map};

use super::model::logarithms;
use crate::bands::{BANDS, mean_frame};

/// Loudness grows with this power of the intensity (Zwicker).
const LOUDNESS_EXPONENT: f32 = 0.23;
/// Moves up to this size, in natural-log units, are masked.
const MASKED: f32 = 0.5;
/// How much worse a rise is than a fall.
const RISE: f32 = 2.0;
/// The weight of the change of level from one frame to the next, which is heard as pumping.
const PUMPING: f32 = 0.1;
/// The fixed filter is free down to the first log gain, and a frame's level down to the second.
const DEEPEST_FILTER: f32 = -3.5;
const DEEPEST_LEVEL: f32 = -1.5;
const DEPTH_WEIGHT: f32 = 0.1;

pub(super) struct Distortion {
    clean_logs: Array2<f32>,
    clean_sums: Array1<f32>,
    /// Each unit's squared loudness, with a sum of one.
    weights: Array2<f32>,
    frame_weights: Array1<f32>,
}

impl Distortion {
    pub fn new(clean: ArrayView2<f32>) -> Self {
        // Enhancement mostly flattens the spectrum, so loudness is taken after half of that.
        let spectrum = mean_frame(clean) + 1e-4;
        let mut weights = &clean / &spectrum.sqrt();
        map(weights.as_slice_mut(), |power| exp(2.0 * LOUDNESS_EXPONENT * ln(power)));
        weights /= weights.sum();
        Self {
            clean_logs: logarithms(clean),
            clean_sums: clean.sum_axis(Axis(0)),
            frame_weights: weights.sum_axis(Axis(1)),
            weights,
        }
    }

    /// The penalty for speaking `clean` as `spoken`, and its gradient at the logarithms of `spoken`.
    pub fn penalty(&self, clean: ArrayView2<f32>, spoken: ArrayView2<f32>) -> (f32, Array2<f32>) {
        let (band_sums, frame_sums) = (spoken.sum_axis(Axis(0)), spoken.sum_axis(Axis(1)));
        let filter = &band_sums / &self.clean_sums;
        let filtered = &clean * &filter;
        let filtered_sums = filtered.sum_axis(Axis(1));
        let (filter, levels) = (filter.ln(), (&frame_sums / &filtered_sums).ln());

        let mut moves = logarithms(spoken) - &self.clean_logs - &filter - levels.view().insert_axis(Axis(1));
        map(moves.as_slice_mut(), |x| x - x.clamp(-MASKED, MASKED));
        let mut gradient = Zip::from(&moves)
            .and(&self.weights)
            .map_collect(|&x, weight| 2.0 * weight * x * if x > 0.0 { RISE } else { 1.0 });
        let mut value = 0.5 * (moves * &gradient).sum();

        let too_low = levels.mapv(|level| (level - DEEPEST_LEVEL).min(0.0));
        let too_deep = filter.mapv(|gain| (gain - DEEPEST_FILTER).min(0.0));
        value +=
            too_low.pow2().dot(&self.frame_weights) + DEPTH_WEIGHT * too_deep.pow2().sum() / BANDS as f32;
        let mut at_levels = too_low * &self.frame_weights * 2.0 - gradient.sum_axis(Axis(1));
        let steps = &levels.slice(s![1..]) - &levels.slice(s![..-1]);
        let pull = &steps * &self.frame_weights.slice(s![1..]) * PUMPING;
        value += pull.dot(&steps);
        at_levels.slice_mut(s![1..]).scaled_add(2.0, &pull);
        at_levels.slice_mut(s![..-1]).scaled_add(-2.0, &pull);

        let through_levels = (filtered * (&at_levels / filtered_sums).insert_axis(Axis(1))).sum_axis(Axis(0));
        let at_filter =
            too_deep * (2.0 * DEPTH_WEIGHT / BANDS as f32) - gradient.sum_axis(Axis(0)) - through_levels;
        gradient += &((&(at_levels / frame_sums).insert_axis(Axis(1)) + &(at_filter / band_sums)) * spoken);
        (value, gradient)
    }
}
