//! Training examples: speech in noise that is stretched, tilted and remixed, so that no two are alike.

use std::f32::consts::{LN_10, PI, TAU};

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis, Zip};
use preenhance_dsp::MelBands;

use super::features::{BANDS, RATE, bands};
use crate::frames::Frames;

/// Frames in an example: about a sentence.
const FRAMES: usize = 192;
const SAMPLES: usize = FRAMES * 256;
/// The share of examples with next to no noise, from which the network learns to leave clean speech alone.
const CLEAN_SHARE: f32 = 0.06;
/// The share of examples whose high bands are missing, as in a telephone call.
const NARROW_SHARE: f32 = 0.06;
/// The share of examples whose noise is one cut, and not the sum of two.
const ONE_CUT_SHARE: f32 = 0.25;
/// The shares of examples that start with a pause, and with a sentence that has begun already.
const LATE_START_SHARE: f32 = 0.3;
const BEGUN_SHARE: f32 = 0.4;
/// A place in the range of SNRs, and a reach to either side: by default -5 ± 2 dB, where words begin to be
/// understood and a mask gains the most.
const FOCUS: (f32, f32) = (0.4, 0.08);
/// The longest pause between sentences, in samples.
const PAUSE: usize = 12_000;

/// How far examples stray from the recordings.
#[derive(Clone, Copy)]
pub(crate) struct Variety {
    /// The largest change of the speech's speed, as a natural logarithm.
    pub speech_stretch: f32,
    /// The same for the noise.
    pub noise_stretch: f32,
    /// The depth of each ripple of the noise's equaliser, in dB. The speech's is half as deep.
    pub tilt: f32,
    /// The share of examples near the [`FOCUS`].
    pub focused: f32,
}

/// Band powers, frames by bands.
pub(crate) struct Example {
    pub speech: Array2<f32>,
    pub noise: Array2<f32>,
    pub mixture: Array2<f32>,
}

/// Recordings of unit power at the network's rate, and how to mix them.
pub(crate) struct Mixer<'a> {
    pub speech: &'a [Vec<f32>],
    pub noises: &'a [Vec<f32>],
    /// The lowest and the highest SNR, in dB.
    pub snrs: (f32, f32),
    pub variety: Variety,
}

impl Mixer<'_> {
    /// The example that `seed` stands for.
    pub fn example(&self, seed: u64) -> Example {
        let random = &mut Rng::with_seed(seed);
        let clean = random.f32() < CLEAN_SHARE;
        let (lowest, highest) = if clean { (15.0, 70.0) } else { self.snrs };
        let place = if !clean && random.f32() < self.variety.focused {
            FOCUS.0 + FOCUS.1 * (random.f32() - random.f32())
        } else {
            // Low SNRs are drawn more often, since there is more to learn in them.
            random.f32().powf(1.5)
        };
        let snr = lowest + (highest - lowest) * place;
        let stretch = if clean { 0.4 } else { self.variety.speech_stretch };
        let [mut speech, mut noise, mut cross] =
            band_powers(&self.sentences(stretch, random), &self.noise(random), &bands(RATE));

        let channel = channel(self.variety.tilt.min(3.0), random);
        let speech_gains = equaliser(self.variety.tilt / 2.0, random) * &channel;
        let noise_gains = equaliser(self.variety.tilt, random) * channel * amplitude(-snr);
        let noise_gains = drift(self.variety.tilt, random).insert_axis(Axis(1)) * noise_gains;
        let gains = Zip::from(&mut speech).and(&mut noise).and(&mut cross).and_broadcast(&speech_gains);
        gains.and(&noise_gains).for_each(|speech, noise, cross, speech_gain, noise_gain| {
            *speech *= speech_gain * speech_gain;
            *noise *= noise_gain * noise_gain;
            *cross = (*speech + *noise + 2.0 * *cross * speech_gain * noise_gain).max(0.0);
        });
        Example { speech, noise, mixture: cross }
    }

    /// Sentences with pauses between them. The first may have begun already.
    fn sentences(&self, stretch: f32, random: &mut Rng) -> Vec<f32> {
        let speed = (stretch * signed(random)).exp();
        let mut track = vec![0.0; SAMPLES];
        let mut at = if random.f32() < LATE_START_SHARE { random.usize(..PAUSE) } else { 0 };
        let mut begun = random.f32() < BEGUN_SHARE;
        while at < SAMPLES {
            let sentence = &self.speech[random.usize(..self.speech.len())];
            let latest = sentence.len().saturating_sub(SAMPLES / 2);
            let start = if begun { random.usize(..=latest) } else { 0 };
            at += add_stretched(&sentence[start..], speed, 1.0, &mut track[at..]) + random.usize(1..PAUSE);
            begun = false;
        }
        track
    }

    /// One cut of a noise, or the sum of two, each at its own speed and perhaps backwards.
    fn noise(&self, random: &mut Rng) -> Vec<f32> {
        let mut track = vec![0.0; SAMPLES];
        let share = if random.f32() < ONE_CUT_SHARE { 1.0 } else { random.f32() };
        for power in [share, 1.0 - share].into_iter().filter(|&power| power > 0.0) {
            let noise = &self.noises[random.usize(..self.noises.len())];
            // Most speeds are near one, so that a machine's tones are still learnt where they are.
            let speed = (self.variety.noise_stretch * signed(random) * random.f32()).exp();
            let (mut at, mut start) = (0, random.usize(..noise.len()));
            while at < SAMPLES {
                at += add_stretched(&noise[start..], speed, power.sqrt(), &mut track[at..]);
                start = 0;
            }
            if random.f32() < 0.25 {
                track.reverse();
            }
        }
        track
    }
}

/// Adds `source`, played at `speed` through a cubic interpolation, until it or `sum` ends. Returns the length.
pub(crate) fn add_stretched(source: &[f32], speed: f32, gain: f32, sum: &mut [f32]) -> usize {
    let step = (f64::from(speed) * 2f64.powi(32)) as u64;
    for (index, sum) in sum.iter_mut().enumerate() {
        let position = index as u64 * step;
        let Some(&[a, b, c, d]) = source.get((position >> 32) as usize..).and_then(<[f32]>::first_chunk)
        else {
            return index;
        };
        let t = position as u32 as f32 / 2f32.powi(32);
        let curve = c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a));
        *sum += gain * (b + 0.5 * t * curve);
    }
    sum.len()
}

/// The band powers of the speech and of the noise, and their cross term.
fn band_powers(speech: &[f32], noise: &[f32], bands: &MelBands) -> [Array2<f32>; 3] {
    let mut frames = Frames::new(RATE, 2);
    frames.push(&[speech, noise]);
    let mut powers = [(); 3].map(|()| Array2::zeros((frames.ready(), BANDS)));
    let mut bins = vec![0.0; frames.hop() + 1];
    for frame in 0..frames.ready() {
        let speech = frames.spectrum(0, frame).to_vec();
        let noise = &*frames.spectrum(1, frame);
        let pairs = [(&speech[..], &speech[..]), (noise, noise), (&speech, noise)];
        for (powers, (left, right)) in powers.iter_mut().zip(pairs) {
            for ((bin, left), right) in bins.iter_mut().zip(left).zip(right) {
                *bin = left.re * right.re + left.im * right.im;
            }
            bands.gather(&bins, powers.row_mut(frame).into_slice().unwrap_or_default());
        }
    }
    powers
}

/// Between -1 and 1.
pub(crate) fn signed(random: &mut Rng) -> f32 {
    2.0 * random.f32() - 1.0
}

fn amplitude(decibels: f32) -> f32 {
    (decibels * LN_10 / 20.0).exp()
}

/// A gain for each band: a tilt and four ripples, each up to `depth` dB.
fn equaliser(depth: f32, random: &mut Rng) -> Array1<f32> {
    let depth = depth * random.f32();
    let ripples = [1.0, 2.0, 3.0, 5.0, 8.0].map(|order: f32| (order, depth * signed(random) / order.sqrt()));
    Array1::from_shape_fn(BANDS, |band| {
        let angle = PI * band as f32 / BANDS as f32;
        amplitude(ripples.iter().map(|(order, depth)| depth * (order * angle).cos()).sum())
    })
}

/// A gain for each band that the speech and the noise share: a microphone, and sometimes a narrow channel.
fn channel(depth: f32, random: &mut Rng) -> Array1<f32> {
    let mut gains = equaliser(depth, random);
    if random.f32() < NARROW_SHARE {
        let (cut, gain) = (random.usize(BANDS * 2 / 3..BANDS), amplitude(-30.0 - 70.0 * random.f32()));
        gains.iter_mut().skip(cut).for_each(|band| *band *= gain);
    }
    gains
}

/// A gain for each frame, which swings slowly by up to half of `depth` dB.
fn drift(depth: f32, random: &mut Rng) -> Array1<f32> {
    let (depth, phase) = (0.5 * depth * random.f32().powi(2), TAU * random.f32());
    let speed = 0.3 * random.f32().powi(2);
    Array1::from_shape_fn(FRAMES, |frame| amplitude(depth * (phase + speed * frame as f32).sin()))
}
