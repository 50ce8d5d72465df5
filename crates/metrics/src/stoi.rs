//! Short-time objective intelligibility (Taal, Hendriks, Heusdens and Jensen, 2011), and its extended
//! form for fluctuating noise (Jensen and Taal, 2016).

use preenhance_dsp::{FrameTransform, Window};
use preenhance_kernels::vectorised;

use crate::stoi_rate::{Converter, RATE};
use crate::{MetricError, check_pair};

const FRAME: usize = 256;
const HOP: usize = FRAME / 2;
const TRANSFORM: usize = 512;
/// Third-octave bands.
const BANDS: usize = 15;
const LOWEST_CENTRE_HZ: f64 = 150.0;
/// The frames that are compared together (N): 384 ms.
const SEGMENT: usize = 30;
/// A frame 40 dB under the strongest is a pause.
const PAUSE_POWER: f32 = 1e-4;
/// The heard envelope is held to this multiple of the clean one: a distortion of 15 dB (β).
const CEILING: f32 = 6.623_413;
/// Keeps digital silence from a division by zero.
const TINY: f32 = 1e-30;
/// Consecutive segments that are scored side by side, one in each lane of a vector.
const LANES: usize = 16;

type Lanes = [f32; LANES];
/// Each band's magnitude in each frame, followed by [`LANES`] zeros.
type Envelopes = [Vec<f32>; BANDS];

/// Both forms of the measure. Each is 1 for speech that is unchanged, and falls as it gets harder to follow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stoi {
    /// STOI.
    pub standard: f64,
    /// ESTOI.
    pub extended: f64,
}

/// Scores `heard` against `clean`, which has the same length and timing. Neither's level matters.
pub fn stoi(clean: &[f32], heard: &[f32], rate: u32) -> Result<Stoi, MetricError> {
    let [clean_gain, heard_gain] = check_pair(clean, heard, rate)?;
    let converter = Converter::new(rate);
    let (clean, heard) = (converter.convert(clean, clean_gain), converter.convert(heard, heard_gain));
    let window = &Window::Hann.symmetric(FRAME + 2)[1..=FRAME];
    let starts = speech_frames(&clean, window);
    if starts.len() <= SEGMENT {
        let found = (starts.len() * HOP) as f64 / f64::from(RATE);
        return Err(MetricError::TooShort { metric: "STOI", needed: 0.4, found });
    }
    let [clean, heard] = [clean, heard].map(|samples| envelopes(&joined(&samples, &starts, window), window));

    let segments = starts.len() - SEGMENT;
    let (mut standard, mut extended) = (0.0, 0.0);
    for first in (0..segments).step_by(LANES) {
        let sums = vectorised(
            #[inline(always)]
            || [clipped_correlations(&clean, &heard, first), spectral_correlations(&clean, &heard, first)],
        );
        let total = |lanes: &Lanes| lanes.iter().take(segments - first).copied().map(f64::from).sum::<f64>();
        standard += total(&sums[0]);
        extended += total(&sums[1]);
    }
    Ok(Stoi {
        standard: (standard / (segments * BANDS) as f64).min(1.0),
        extended: (extended / (segments * SEGMENT) as f64).min(1.0),
    })
}

/// The reference leaves out a frame that ends exactly where the samples do.
fn frame_starts(length: usize) -> impl Iterator<Item = usize> {
    (0..length.saturating_sub(FRAME)).step_by(HOP)
}

/// Where the frames that are not pauses start.
fn speech_frames(clean: &[f32], window: &[f32]) -> Vec<usize> {
    let power = |start: usize| {
        let mut sums = [0.0; LANES];
        for (samples, weights) in
            clean[start..].as_chunks::<LANES>().0.iter().zip(window.as_chunks::<LANES>().0)
        {
            sums = each(|lane| sums[lane] + (samples[lane] * weights[lane]).powi(2));
        }
        sums.iter().sum()
    };
    let powers: Vec<f32> = frame_starts(clean.len()).map(power).collect();
    let least = PAUSE_POWER * powers.iter().copied().fold(0.0, f32::max);
    frame_starts(clean.len())
        .zip(powers)
        .filter(|&(_, power)| power > least)
        .map(|(start, _)| start)
        .collect()
}

/// The frames at `starts`, overlapped and added.
fn joined(samples: &[f32], starts: &[usize], window: &[f32]) -> Vec<f32> {
    let mut output = vec![0.0; (starts.len() + 1) * HOP];
    for (index, &start) in starts.iter().enumerate() {
        for ((sum, sample), weight) in output[index * HOP..].iter_mut().zip(&samples[start..]).zip(window) {
            *sum += sample * weight;
        }
    }
    output
}

fn envelopes(samples: &[f32], window: &[f32]) -> Envelopes {
    let edges: [usize; BANDS + 1] = std::array::from_fn(|edge| {
        let hz = LOWEST_CENTRE_HZ * ((edge as f64 - 0.5) / 3.0).exp2();
        (hz * TRANSFORM as f64 / f64::from(RATE)).round() as usize
    });
    let mut transform = FrameTransform::new(TRANSFORM);
    let mut bands: Envelopes = std::array::from_fn(|_| vec![0.0; samples.len() / HOP + LANES]);
    for (frame, start) in frame_starts(samples.len()).enumerate() {
        let bins = transform.forward(&samples[start..], window);
        for (band, edge) in bands.iter_mut().zip(edges.windows(2)) {
            band[frame] = bins[edge[0]..edge[1]].iter().map(|bin| bin.norm_sqr()).sum::<f32>().sqrt();
        }
    }
    bands
}

/// STOI's term: over the bands, the sum of the correlations in time.
#[inline(always)]
fn clipped_correlations(clean: &Envelopes, heard: &Envelopes, first: usize) -> Lanes {
    let mut sum = [0.0; LANES];
    for band in 0..BANDS {
        let (mut clean, mut heard) = (segments(&clean[band], first), segments(&heard[band], first));
        let (clean_power, heard_power) = (dot(&clean, &clean), dot(&heard, &heard));
        let gain = each(|lane| (clean_power[lane] / (heard_power[lane] + TINY)).sqrt());
        for (heard, clean) in heard.iter_mut().zip(&clean) {
            *heard = each(|lane| (heard[lane] * gain[lane]).min(clean[lane] * CEILING));
        }
        add_correlation(&mut clean, &mut heard, &mut sum);
    }
    sum
}

/// ESTOI's term: over the frames, the sum of the correlations across bands that were normalised in time.
#[inline(always)]
fn spectral_correlations(clean: &Envelopes, heard: &Envelopes, first: usize) -> Lanes {
    let mut spectra = [[[[0.0; LANES]; BANDS]; SEGMENT]; 2];
    for (spectra, envelopes) in spectra.iter_mut().zip([clean, heard]) {
        for (band, envelope) in envelopes.iter().enumerate() {
            let mut values = segments(envelope, first);
            let scale = centre(&mut values);
            for (spectrum, value) in spectra.iter_mut().zip(&values) {
                spectrum[band] = each(|lane| value[lane] * scale[lane]);
            }
        }
    }
    let ([clean, heard], mut sum) = (&mut spectra, [0.0; LANES]);
    for (clean, heard) in clean.iter_mut().zip(heard) {
        add_correlation(clean, heard, &mut sum);
    }
    sum
}

/// The segments that start at frame `first` and the next ones.
#[inline(always)]
fn segments(envelope: &[f32], first: usize) -> [Lanes; SEGMENT] {
    let mut values = [[0.0; LANES]; SEGMENT];
    for (value, frames) in values.iter_mut().zip(envelope[first..].windows(LANES)) {
        value.copy_from_slice(frames);
    }
    values
}

#[inline(always)]
fn add_correlation(left: &mut [Lanes], right: &mut [Lanes], sum: &mut Lanes) {
    let (left_scale, right_scale) = (centre(left), centre(right));
    let product = dot(left, right);
    *sum = each(|lane| sum[lane] + product[lane] * left_scale[lane] * right_scale[lane]);
}

/// Removes the mean, and returns the factor that gives what is left a norm of one.
#[inline(always)]
fn centre(values: &mut [Lanes]) -> Lanes {
    let (mut total, share) = ([0.0; LANES], 1.0 / values.len() as f32);
    for value in values.iter() {
        total = each(|lane| total[lane] + value[lane]);
    }
    for value in values.iter_mut() {
        *value = each(|lane| value[lane] - total[lane] * share);
    }
    let power = dot(values, values);
    each(|lane| 1.0 / (power[lane] + TINY).sqrt())
}

#[inline(always)]
fn dot(left: &[Lanes], right: &[Lanes]) -> Lanes {
    let mut sum = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sum = each(|lane| sum[lane] + left[lane] * right[lane]);
    }
    sum
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f32) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = value(index);
    }
    lanes
}
