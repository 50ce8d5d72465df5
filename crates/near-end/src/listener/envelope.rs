//! Two terms that keep the heard envelopes those of the original speech: ESTOI on band powers, and the
//! Gaussian mutual information of log envelopes.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_dsp::hz_to_mel;

use super::model::logarithms;
use crate::bands::{BANDS, Linear, mean_frame, per_band};

/// ESTOI's third-octave bands from 150 Hz, and one more, which fills a vector.
const THIRDS: usize = 16;
/// ESTOI's segments last 380 ms. One starts every third of that.
const SEGMENT: usize = 38;
const SEGMENT_HOP: usize = 13;
/// The squared correlation between a message and its own production, which bounds what can be heard.
const PRODUCTION: f32 = 0.75;

type Row = [f32; THIRDS];
type Segment = [Row; SEGMENT];

/// How much of each mel band lies in each third of an octave.
static TO_THIRDS: LazyLock<Linear> = LazyLock::new(|| {
    let centres = per_band(hz_to_mel);
    let half = (centres[1] - centres[0]) / 2.0;
    let edge = |third: usize| hz_to_mel(150.0 * ((third as f32 - 0.5) / 3.0).exp2());
    let overlap = |(band, third): (usize, usize)| {
        (edge(third + 1).min(centres[band] + half) - edge(third).max(centres[band] - half)).max(0.0)
            / (2.0 * half)
    };
    Linear::new(Array2::from_shape_fn((BANDS, THIRDS), overlap).view())
});

fn combine(a: Row, b: Row, function: impl Fn(f32, f32) -> f32) -> Row {
    std::array::from_fn(|band| function(a[band], b[band]))
}

fn over_time(rows: impl Iterator<Item = Row>) -> Row {
    rows.fold([0.0; THIRDS], |sum, row| combine(sum, row, |a, b| a + b))
}

fn over_bands(row: Row) -> f32 {
    let quarter: [f32; 4] =
        std::array::from_fn(|lane| row[lane] + row[lane + 4] + row[lane + 8] + row[lane + 12]);
    quarter.iter().sum()
}

fn dot(a: Row, b: Row) -> f32 {
    over_bands(combine(a, b, |a, b| a * b))
}

fn centre_in_time(segment: &mut Segment) {
    let sum = over_time(segment.iter().copied());
    segment.iter_mut().for_each(|row| *row = combine(*row, sum, |x, sum| x - sum / SEGMENT as f32));
}

/// Gives each band of a segment zero mean and unit length, and returns the scales.
fn normalise_bands(segment: &mut Segment, least: Row) -> Row {
    centre_in_time(segment);
    let squares = over_time(segment.iter().map(|row| row.map(|x| x * x)));
    let scales = combine(squares, least, |square, least| (square + least).sqrt().recip());
    segment.iter_mut().for_each(|row| *row = combine(*row, scales, |x, scale| x * scale));
    scales
}

/// A frame with zero mean and unit length, and its scale.
fn normalise_frame(row: Row) -> (Row, f32) {
    let mean = over_bands(row) / THIRDS as f32;
    let row = row.map(|x| x - mean);
    let scale = (dot(row, row) + 1e-4).sqrt().recip();
    (row.map(|x| x * scale), scale)
}

fn amplitudes(powers: ArrayView2<f32>) -> Vec<Row> {
    let thirds = TO_THIRDS.forward.product(powers);
    thirds.as_slice().unwrap_or_default().as_chunks().0.iter().map(|row: &Row| row.map(f32::sqrt)).collect()
}

fn segments(rows: &[Row]) -> impl Iterator<Item = Segment> {
    rows.windows(SEGMENT).step_by(SEGMENT_HOP).filter_map(|rows| rows.try_into().ok())
}

/// The original speech, as the two terms compare with it.
pub(super) struct Envelopes {
    /// Normalised segments, in which pauses count for nothing, scaled so that a perfect match is one.
    segments: Vec<Segment>,
    /// Log envelopes with zero mean and unit length.
    logs: Array2<f32>,
    importance: Array1<f32>,
}

fn standardised(mut frames: Array2<f32>) -> (Array2<f32>, Array1<f32>) {
    frames -= &mean_frame(frames.view());
    let scales = ((&frames * &frames).sum_axis(Axis(0)) + 1e-3).sqrt().recip();
    (frames * &scales, scales)
}

impl Envelopes {
    /// Takes speech whose mean frame has unit power.
    pub fn new(clean: ArrayView2<f32>) -> Self {
        let (totals, mut active) = (clean.sum_axis(Axis(1)), 0.0f32);
        let mut segments: Vec<Segment> = segments(&amplitudes(clean)).collect();
        for (index, segment) in segments.iter_mut().enumerate() {
            normalise_bands(segment, [1e-5; THIRDS]);
            for (row, &total) in segment.iter_mut().zip(totals.slice(s![index * SEGMENT_HOP..])) {
                let weight = total / (total + 5e-4);
                *row = normalise_frame(*row).0.map(|x| x * weight);
                active += weight;
            }
        }
        segments.as_flattened_mut().as_flattened_mut().iter_mut().for_each(|x| *x /= active.max(1.0));

        // The weights of the speech intelligibility index are about even on this scale, between these ends.
        let importance = per_band(|hz| (hz / 350.0).min(1.0).min((9000.0 - hz) / 5000.0));
        let floor = mean_frame(clean) * 1e-3 + 1e-6;
        Self {
            segments,
            logs: standardised(logarithms((&clean + &floor).view())).0,
            importance: &importance / importance.sum(),
        }
    }

    /// The mean correlation of short spectro-temporal patterns, and its gradient at the heard powers.
    pub fn pattern_match(&self, heard: ArrayView2<f32>) -> (f32, Array2<f32>) {
        let rows = amplitudes(heard);
        let (mut value, mut gradient) = (0.0, vec![[0.0; THIRDS]; rows.len()]);
        for (index, (mut segment, clean)) in segments(&rows).zip(&self.segments).enumerate() {
            let scales = normalise_bands(&mut segment, [1e-9; THIRDS]);
            let mut slope: Segment = std::array::from_fn(|frame| {
                let (unit, scale) = normalise_frame(segment[frame]);
                let correlation = dot(unit, clean[frame]);
                value += correlation;
                combine(clean[frame], unit, |clean, unit| scale * (clean - correlation * unit))
            });
            let along = over_time(
                slope.iter().zip(&segment).map(|(&slope, &unit)| combine(slope, unit, |a, b| a * b)),
            );
            centre_in_time(&mut slope);
            for ((sum, slope), unit) in gradient[index * SEGMENT_HOP..].iter_mut().zip(slope).zip(segment) {
                *sum = std::array::from_fn(|band| {
                    sum[band] + scales[band] * (slope[band] - along[band] * unit[band])
                });
            }
        }
        let at_powers = Array2::from_shape_fn((rows.len(), THIRDS), |(frame, band)| {
            0.5 * gradient[frame][band] / rows[frame][band]
        });
        (value, TO_THIRDS.backward.product(at_powers.view()))
    }

    /// The information that the heard log powers carry of the clean ones, and its gradient at them.
    pub fn information(&self, heard_logs: ArrayView2<f32>) -> (f32, Array2<f32>) {
        let (unit, scales) = standardised(heard_logs.to_owned());
        let correlations = (&unit * &self.logs).sum_axis(Axis(0));
        let lost = 1.0 - correlations.pow2() * PRODUCTION;
        let slopes = &correlations * (2.0 * PRODUCTION) / &lost * &self.importance * scales;
        (-lost.ln().dot(&self.importance), (unit * &-correlations + &self.logs) * &slopes)
    }
}
