//! Rate conversion by a polyphase Kaiser-windowed sinc.
//!
//! The filter is symmetric about each output sample, so the sound is not shifted, not even by part of a
//! sample. It is flat to 91% of the lower Nyquist frequency, and about 90 dB down from that frequency on.

use std::f64::consts::PI;

use preenhance_kernels::vectorised;
use pulp::{Arch, Simd, WithSimd};

/// How far the filter reaches to each side, in samples at the lower rate.
const REACH: f64 = 64.0;
/// The half-amplitude point, as a share of the lower Nyquist frequency.
const CUTOFF: f64 = 0.955;
const KAISER_BETA: f32 = 9.0;
/// Rates whose exact phases would need more coefficients than this interpolate between fewer phases.
const MAX_EXACT_COEFFICIENTS: usize = 1 << 18;
/// Interpolated phases in one sample at the lower rate. Their error is below -100 dB.
const INTERPOLATED_PHASES: f64 = 512.0;
/// Filters are a whole number of pairs of the widest vectors.
const LANES: usize = 32;
/// Outputs that are computed side by side.
const TOGETHER: usize = 4;
/// Input is taken in pieces that stay in the cache.
const PIECE: usize = 8192;

/// Converts `samples` from one rate to another, with no delay.
///
/// The length is `samples.len() * to / from`, rounded. Equal rates give a copy, and a rate of 0 gives nothing.
pub fn resample(samples: &[f32], from: u32, to: u32) -> Vec<f32> {
    let mut resampler = Resampler::new(from, to);
    let mut output = Vec::with_capacity(resampler.output_length(samples.len() as u64) as usize);
    resampler.process(samples, &mut output);
    resampler.finish(&mut output);
    output
}

/// Converts the rate of one channel as it arrives.
///
/// However the input is divided, the whole output is exactly that of [`resample`]. It is not shifted in
/// time; each sample merely comes out [`Resampler::delay`] after its instant went in.
#[derive(Debug, Clone)]
pub struct Resampler {
    from: u32,
    to: u32,
    /// Absent where there is nothing to convert.
    filter: Option<Filter>,
    /// The input from the first tap of the next output on.
    pending: Vec<f32>,
    /// How far the next output lies after an input sample, in units of `1 / filter.up` samples.
    phase: u64,
    received: u64,
    produced: u64,
}

impl Resampler {
    /// Starts a stream.
    pub fn new(from: u32, to: u32) -> Self {
        let filter = (from != to && from != 0 && to != 0).then(|| Filter::new(from, to));
        let pending = vec![0.0; filter.as_ref().map_or(0, |filter| filter.taps / 2 - 1)];
        Self { from, to, filter, pending, phase: 0, received: 0, produced: 0 }
    }

    /// The input samples that are held back: about 64 at the lower rate, and none between equal rates.
    pub fn delay(&self) -> usize {
        self.filter.as_ref().map_or(0, |filter| filter.taps / 2)
    }

    /// [`Resampler::delay`] in seconds.
    pub fn delay_seconds(&self) -> f64 {
        self.delay() as f64 / f64::from(self.from.max(1))
    }

    /// Appends to `output` every sample that `input` completes.
    pub fn process(&mut self, input: &[f32], output: &mut Vec<f32>) {
        self.received += input.len() as u64;
        if self.from == self.to && self.from != 0 {
            output.extend_from_slice(input);
        }
        for piece in input.chunks(PIECE) {
            self.convolve(piece, output);
        }
    }

    /// Ends the stream, and appends what was held back.
    pub fn finish(mut self, output: &mut Vec<f32>) {
        if self.filter.is_some() {
            let end = output.len() + (self.output_length(self.received) - self.produced) as usize;
            self.convolve(&vec![0.0; self.delay()], output);
            output.truncate(end);
        }
    }

    fn output_length(&self, input_length: u64) -> u64 {
        let from = u128::from(self.from);
        (u128::from(input_length) * u128::from(self.to) + from / 2).checked_div(from).unwrap_or(0) as u64
    }

    fn convolve(&mut self, input: &[f32], output: &mut Vec<f32>) {
        let Some(filter) = &self.filter else { return };
        self.pending.extend_from_slice(input);
        let before = output.len();
        let used =
            Arch::new().dispatch(Convolve { filter, input: &self.pending, phase: &mut self.phase, output });
        self.pending.drain(..used);
        self.produced += (output.len() - before) as u64;
    }
}

/// The taps for each place that an output can take between two inputs.
#[derive(Debug, Clone)]
struct Filter {
    /// `up` outputs are made from every `down` inputs.
    up: u64,
    down: u64,
    /// The steps into which one input sample is divided: `up`, unless they are interpolated.
    phases: u64,
    taps: usize,
    /// `phases + 1` rows of `taps`.
    coefficients: Vec<f32>,
}

impl Filter {
    fn new(from: u32, to: u32) -> Self {
        let common = greatest_common_divisor(from, to);
        let (up, down) = (u64::from(to / common), u64::from(from / common));
        let narrowing = (up as f64 / down as f64).min(1.0);
        let reach = REACH / narrowing;
        let taps = ((2.0 * reach).ceil() as usize).next_multiple_of(LANES);
        let exact = (up as usize).saturating_mul(taps) <= MAX_EXACT_COEFFICIENTS;
        let phases = if exact { up } else { up.min((INTERPOLATED_PHASES * narrowing).ceil() as u64) };
        let mut coefficients = vec![0.0; (phases as usize + 1) * taps];
        vectorised(
            #[inline(always)]
            || design(&mut coefficients, taps, PI * CUTOFF * narrowing, reach as f32),
        );
        Self { up, down, phases, taps, coefficients }
    }

    /// The output of each window, all at the same phase.
    #[inline(always)]
    fn apply<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        windows: [&[f32]; COUNT],
        phase: u64,
    ) -> [f32; COUNT] {
        if self.phases == self.up {
            return dots(simd, windows, self.row(phase));
        }
        let place = phase * self.phases;
        let (row, share) = (place / self.up, (place % self.up) as f32 / self.up as f32);
        let (before, after) = (dots(simd, windows, self.row(row)), dots(simd, windows, self.row(row + 1)));
        std::array::from_fn(|lane| before[lane] + share * (after[lane] - before[lane]))
    }

    #[inline(always)]
    fn row(&self, phase: u64) -> &[f32] {
        &self.coefficients[phase as usize * self.taps..][..self.taps]
    }
}

/// Fills the rows with a windowed sinc whose cutoff is `frequency` radians a sample.
///
/// The sines come from the angle-difference identity, which leaves only arithmetic in the inner loop.
#[inline(always)]
fn design(coefficients: &mut [f32], taps: usize, frequency: f64, reach: f32) {
    let phases = coefficients.len() / taps - 1;
    let centre = taps / 2 - 1;
    let places: Vec<f32> = (0..taps).map(|tap| tap as f32 - centre as f32).collect();
    let (sines, cosines): (Vec<f32>, Vec<f32>) = places
        .iter()
        .map(|&place| (frequency * f64::from(place)).sin_cos())
        .map(|(sine, cosine)| (sine as f32, cosine as f32))
        .unzip();
    let scale = 1.0 / (PI as f32 * bessel(1.0));
    // The later phases mirror the earlier ones.
    let (earlier, later) = coefficients.split_at_mut((phases / 2 + 1) * taps);
    for (phase, row) in earlier.chunks_exact_mut(taps).enumerate() {
        let shift = phase as f64 / phases as f64;
        let (sine, cosine) = (frequency * shift).sin_cos();
        for (((coefficient, place), tap_sine), tap_cosine) in
            row.iter_mut().zip(&places).zip(&sines).zip(&cosines)
        {
            let time = place - shift as f32;
            let inside = 1.0 - (time / reach) * (time / reach);
            let value = scale * bessel(inside) * (tap_sine * cosine as f32 - tap_cosine * sine as f32) / time;
            *coefficient = if inside > 0.0 { value } else { 0.0 };
        }
    }
    earlier[centre] = (frequency / PI) as f32;
    later.iter_mut().rev().zip(&*earlier).for_each(|(mirrored, coefficient)| *mirrored = *coefficient);
}

/// I₀(β √`square`), by its power series.
#[inline(always)]
fn bessel(square: f32) -> f32 {
    const TERMS: [f32; 17] = {
        let mut terms = [1.0; 17];
        let mut order = 1;
        while order < terms.len() {
            terms[order] = terms[order - 1] * KAISER_BETA * KAISER_BETA / (4 * order * order) as f32;
            order += 1;
        }
        terms
    };
    TERMS.iter().rev().fold(0.0, |sum, term| sum * square + term)
}

fn greatest_common_divisor(first: u32, second: u32) -> u32 {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}

/// Makes every output whose taps lie within `input`, and returns how many inputs are finished with.
struct Convolve<'a> {
    filter: &'a Filter,
    input: &'a [f32],
    phase: &'a mut u64,
    output: &'a mut Vec<f32>,
}

impl WithSimd for Convolve<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let Filter { up, down, taps, .. } = *self.filter;
        let starts = (self.input.len() + 1).saturating_sub(taps) as u64;
        let count = (starts * up).saturating_sub(*self.phase).div_ceil(down);
        let before = self.output.len();
        self.output.resize(before + count as usize, 0.0);
        let output = &mut self.output[before..];
        // Outputs that are `up` apart have the same taps, so they are made together and share each load.
        let (period, stride) = (up as usize, down as usize);
        for first in 0..output.len().min(period) {
            let place = *self.phase + first as u64 * down;
            let (mut index, mut start, phase) = (first, (place / up) as usize, place % up);
            while (output.len() - 1).saturating_sub(index) / period >= TOGETHER - 1 {
                let windows: [_; TOGETHER] = std::array::from_fn(|lane| &self.input[start + lane * stride..]);
                for sample in self.filter.apply(simd, windows, phase) {
                    output[index] = sample;
                    (index, start) = (index + period, start + stride);
                }
            }
            while let Some(sample) = output.get_mut(index) {
                [*sample] = self.filter.apply(simd, [&self.input[start..]], phase);
                (index, start) = (index + period, start + stride);
            }
        }
        // Only input near the largest float can overflow, and a `Signal` must stay finite.
        output.iter_mut().for_each(|sample| *sample = if sample.is_finite() { *sample } else { 0.0 });
        let place = *self.phase + count * down;
        *self.phase = place % up;
        (place / up) as usize
    }
}

/// The product of `row` with the start of each window. Its rounding does not depend on `COUNT`.
#[inline(always)]
fn dots<S: Simd, const COUNT: usize>(simd: S, mut windows: [&[f32]; COUNT], row: &[f32]) -> [f32; COUNT] {
    for window in &mut windows {
        *window = &window[..row.len()];
    }
    let row = S::as_simd_f32s(row).0.as_chunks::<2>().0;
    let mut pairs = [row; COUNT];
    for (pairs, window) in pairs.iter_mut().zip(windows) {
        *pairs = &S::as_simd_f32s(window).0.as_chunks::<2>().0[..row.len()];
    }
    let mut sums = [[simd.splat_f32s(0.0); 2]; COUNT];
    for (index, taps) in row.iter().enumerate() {
        for lane in 0..COUNT {
            sums[lane][0] = simd.mul_add_e_f32s(pairs[lane][index][0], taps[0], sums[lane][0]);
            sums[lane][1] = simd.mul_add_e_f32s(pairs[lane][index][1], taps[1], sums[lane][1]);
        }
    }
    let mut totals = [0.0; COUNT];
    for (total, [even, odd]) in totals.iter_mut().zip(sums) {
        *total = simd.reduce_sum_f32s(simd.add_f32s(even, odd));
    }
    totals
}
