//! Conversion to STOI's 10 kHz with the filter of the reference implementation.
//!
//! That filter, GNU Octave's, is gentler than the one in `preenhance_audio`. It shapes the top band of
//! telephone speech and decides which frames count as pauses, so published scores depend on it.

use std::f64::consts::PI;

use ndarray::Array2;
use preenhance_kernels::Packed;

use crate::overlapping_rows;

/// STOI's sample rate.
pub const RATE: u32 = 10_000;
const REJECTION_DB: f64 = 60.0;
/// Rates that repeat their phases less often than this are rare, and use the ordinary resampler.
const MAX_PERIOD: usize = 512;
/// The fewest outputs that are made together: one panel of the matrix product.
const PANEL: usize = 16;

/// Converts signals of one rate.
pub struct Converter {
    from: u32,
    filter: Option<BlockFilter>,
}

/// A polyphase filter as one matrix, from a stretch of input to a block of output.
struct BlockFilter {
    /// The inputs that pass during one block.
    step: usize,
    /// The inputs that a block needs before its first instant.
    reach: usize,
    matrix: Packed,
}

impl Converter {
    pub fn new(from: u32) -> Self {
        let up = (1..=MAX_PERIOD).find(|up| (up * from as usize).is_multiple_of(RATE as usize));
        let filter =
            up.filter(|_| from != RATE).map(|up| BlockFilter::new(up, up * from as usize / RATE as usize));
        Self { from, filter }
    }

    /// `samples` times `gain`, at [`RATE`].
    pub fn convert(&self, samples: &[f32], gain: f32) -> Vec<f32> {
        let scaled = samples.iter().map(|sample| sample * gain);
        let Some(BlockFilter { step, reach, matrix }) = &self.filter else {
            return preenhance_audio::resample(&scaled.collect::<Vec<_>>(), self.from, RATE);
        };
        let width = matrix.dim().0;
        let mut padded = Vec::with_capacity(samples.len() + width);
        padded.resize(*reach, 0.0);
        padded.extend(scaled);
        padded.resize(samples.len() + width, 0.0);
        let mut output = matrix.product(overlapping_rows(&padded, width, *step)).into_raw_vec_and_offset().0;
        output.truncate((samples.len() as u64 * u64::from(RATE)).div_ceil(u64::from(self.from)) as usize);
        output
    }
}

impl BlockFilter {
    /// `up` outputs for every `down` inputs.
    fn new(up: usize, down: usize) -> Self {
        let taps = half_response(up, down);
        let periods = if up < PANEL { 3 * PANEL / up } else { 1 };
        let (step, reach) = (periods * down, taps.len() / up + 1);
        let matrix = Array2::from_shape_fn((step + 2 * reach, periods * up), |(input, output)| {
            taps.get((input * up).abs_diff(reach * up + output * down)).copied().unwrap_or(0.0)
        });
        Self { step, reach, matrix: Packed::new(matrix.view()) }
    }
}

/// A Kaiser-windowed sinc from its centre outwards, at `up` times the input's rate.
fn half_response(up: usize, down: usize) -> Vec<f32> {
    let cutoff = 0.5 / up.max(down) as f64;
    let half = ((REJECTION_DB - 8.0) / (28.714 * cutoff / 10.0)).ceil();
    let beta = 0.1102 * (REJECTION_DB - 8.7);
    let taps: Vec<f64> = (0..=half as usize)
        .map(|index| {
            let angle = 2.0 * PI * cutoff * index as f64;
            let sinc = if index == 0 { 1.0 } else { angle.sin() / angle };
            let argument = beta * beta / 4.0 * (1.0 - (index as f64 / half).powi(2));
            // The Bessel function I₀, by its power series.
            sinc * (1..14).rev().fold(1.0, |sum, order| 1.0 + sum * (argument / f64::from(order * order)))
        })
        .collect();
    let scale = up as f64 / (2.0 * taps.iter().sum::<f64>() - taps[0]);
    taps.iter().map(|tap| (tap * scale) as f32).collect()
}
