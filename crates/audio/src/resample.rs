//! Rate conversion by a polyphase Kaiser-windowed sinc.
//!
//! The filter is symmetric about each output sample, so the sound is not shifted, not even by part of a
//! sample. It is flat to 91% of the lower Nyquist frequency, and about 90 dB down from that frequency on.

use std::f64::consts::PI;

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
/// Filters are a whole number of the widest vectors.
const LANES: usize = 16;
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
        Arch::new().dispatch(
            #[inline(always)]
            || design(&mut coefficients, taps, PI * CUTOFF * narrowing, reach as f32),
        );
        Self { up, down, phases, taps, coefficients }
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
        let Filter { up, down, phases, taps, .. } = *self.filter;
        let (whole_step, phase_step) = ((down / up) as usize, down % up);
        let (mut start, mut phase) = (0, *self.phase);
        while let Some(window) = self.input.get(start..start + taps) {
            let sample = if phases == up {
                dot(simd, window, self.filter.row(phase))
            } else {
                let (row, share) = (phase * phases / up, (phase * phases % up) as f32 / up as f32);
                let before = dot(simd, window, self.filter.row(row));
                before + share * (dot(simd, window, self.filter.row(row + 1)) - before)
            };
            // Only input near the largest float can overflow, and a `Signal` must stay finite.
            self.output.push(if sample.is_finite() { sample } else { 0.0 });
            phase += phase_step;
            let carry = u64::from(phase >= up);
            phase -= carry * up;
            start += whole_step + carry as usize;
        }
        *self.phase = phase;
        start
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = S::as_simd_f32s(left).0.as_chunks::<4>();
    let (right, right_rest) = S::as_simd_f32s(right).0.as_chunks::<4>();
    let mut sums = [simd.splat_f32s(0.0); 4];
    for (left, right) in left.iter().zip(right) {
        for index in 0..4 {
            sums[index] = simd.mul_add_e_f32s(left[index], right[index], sums[index]);
        }
    }
    for (left, right) in left_rest.iter().zip(right_rest) {
        sums[0] = simd.mul_add_e_f32s(*left, *right, sums[0]);
    }
    simd.reduce_sum_f32s(simd.add_f32s(simd.add_f32s(sums[0], sums[1]), simd.add_f32s(sums[2], sums[3])))
}
