//! The frames and mel bands on which gains are chosen: 40 bands up to 8 kHz, every 10 ms.

use std::ops::Range;
use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_aligner::{FeatureSettings, FrontEnd};
use preenhance_dsp::{Mfcc, MfccSettings};
use preenhance_kernels::Packed;

pub(crate) const BANDS: usize = 40;
pub(crate) const FRAME_SECONDS: f64 = 0.01;
/// Natural-log power gains are this many decibels each.
pub(crate) const DECIBELS_PER_UNIT: f32 = 10.0 / std::f32::consts::LN_10;

/// The analysis, which is the embedded aligner's too, so that one pass serves both.
pub(crate) static FRONT_END: LazyLock<FrontEnd> =
    LazyLock::new(|| FrontEnd::new(FeatureSettings::default()).expect("the default settings are in range"));
/// Its frames and bands.
pub(crate) static GRID: LazyLock<&Mfcc> = LazyLock::new(|| FRONT_END.mfcc());

/// The value of `function` at each band's centre frequency.
pub(crate) fn per_band(function: impl Fn(f32) -> f32) -> Array1<f32> {
    GRID.mel().centres_hz().iter().map(|&hz| function(hz)).collect()
}

/// The frames from `start` to `end`, in seconds, that lie within `within`, counted from its start.
pub(crate) fn frames_between(
    timing: &MfccSettings,
    start: f64,
    end: f64,
    within: &Range<usize>,
) -> Range<usize> {
    let frame = |seconds: f64| timing.frame_at(seconds).clamp(within.start, within.end) - within.start;
    frame(start)..frame(end).max(frame(start))
}

/// Each column's mean.
pub(crate) fn mean_frame(frames: ArrayView2<f32>) -> Array1<f32> {
    frames.sum_axis(Axis(0)) / frames.nrows().max(1) as f32
}

/// A weighted mean of each frame and its two neighbours. It is its own transpose.
pub(crate) fn smooth_in_time(frames: ArrayView2<f32>) -> Array2<f32> {
    let mut smooth = frames.to_owned();
    if frames.nrows() > 1 {
        let flow = (&frames.slice(s![1.., ..]) - &frames.slice(s![..-1, ..])) * 0.25;
        smooth.slice_mut(s![..-1, ..]).scaled_add(1.0, &flow);
        smooth.slice_mut(s![1.., ..]).scaled_add(-1.0, &flow);
    }
    smooth
}

/// A fixed linear map of each frame, with its transpose for gradients.
pub(crate) struct Linear {
    pub forward: Packed,
    pub backward: Packed,
}

impl Linear {
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        Self { forward: Packed::new(matrix), backward: Packed::new(matrix.t()) }
    }

    /// Linear interpolation from `knots` evenly spaced values to one for each band.
    pub fn from_knots(knots: usize) -> Self {
        let position = |band: usize| (band * (knots - 1)) as f32 / (BANDS - 1) as f32;
        let weight = |(knot, band): (usize, usize)| (1.0 - (position(band) - knot as f32).abs()).max(0.0);
        Self::new(Array2::from_shape_fn((knots, BANDS), weight).view())
    }
}
