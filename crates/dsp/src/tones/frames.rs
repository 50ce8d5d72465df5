//! What the tone finder measures in each 32 ms of audio.

use std::ops::Range;

use realfft::num_complex::Complex32;

use crate::spectrum::{FrameTransform, Window};
use preenhance_kernels::sum;

/// Bins are this far apart in Hz at every rate, so that a frame lasts 32 ms.
const BIN_WIDTH: f32 = 31.25;
/// The bins under this one hold offset and rumble.
const FIRST_BIN: usize = 2;
/// Nearly every voice has its fundamental under this bin (280 Hz).
const VOICE_BINS: usize = 9;
/// The strong harmonics of a vowel lie under this bin (1500 Hz).
const FORMANT_BINS: usize = 48;
/// Bins to each side of a partial that a fast siren smears it over.
const SMEAR: usize = 4;
/// Frames that a new sound is compared with (64 ms, a cycle of the beats between neighbouring notes).
const MEMORY: usize = 4;

/// The measures of one frame. Apart from `power` and `pitch` they are shares, from 0 to about 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    pub power: f32,
    /// The frequency of the strongest partial, in Hz.
    pub pitch: f32,
    /// Power where voices have their fundamental.
    pub bass: f32,
    /// Power beside the strongest partial and under its octave.
    pub impurity: f32,
    /// How far the frames before and after are from those of decaying sinusoids, in amplitude.
    pub unsteadiness: f32,
    /// Power that was not there in the frames before.
    pub novelty: f32,
    /// Whether it has as many low partials as a voice whose fundamental was filtered away.
    pub is_crowded: bool,
    /// Whether it is two strong partials above the range of voices and nothing else, as a telephone key is.
    pub is_pair: bool,
}

impl Frame {
    const SILENT: Self = Self {
        power: 0.0,
        pitch: 0.0,
        bass: 1.0,
        impurity: 1.0,
        unsteadiness: 1.0,
        novelty: 1.0,
        is_crowded: true,
        is_pair: false,
    };

    pub fn lacks_voice(&self) -> bool {
        // A square wave that was made without filtering has aliases all the way down.
        let allowed = if self.pitch > 2.0 * super::HIGHEST_VOICE { 0.02 } else { 0.003 };
        self.bass < allowed && !self.is_crowded
    }
}

/// Half-overlapping spectra of a signal. Frame `i` is centred on sample `i * hop`.
pub(super) struct Analyser<'a> {
    samples: &'a [f32],
    hop: usize,
    window: Vec<f32>,
    transform: FrameTransform,
    spectrum: Vec<Complex32>,
    powers: Vec<f32>,
}

impl<'a> Analyser<'a> {
    pub fn new(samples: &'a [f32], rate: u32) -> Self {
        let hop = ((rate as f32 / BIN_WIDTH / 2.0) as usize).max(2 * VOICE_BINS);
        Self {
            samples,
            hop,
            window: Window::Hann.periodic(2 * hop),
            transform: FrameTransform::new(2 * hop),
            spectrum: vec![Complex32::ZERO; hop + 1],
            powers: vec![0.0; hop + 1],
        }
    }

    /// The samples that lie nearest to the centres of `frames`, and half a hop more on each side.
    pub fn samples_of(&self, frames: Range<usize>) -> Range<usize> {
        frames.start.saturating_sub(1) * self.hop..self.samples.len().min(frames.end * self.hop)
    }

    /// Fills `spectrum` and `powers` from a frame, and returns its power.
    #[inline(always)]
    fn load(&mut self, index: usize) -> f32 {
        let frame = &self.samples[self.samples_of(index..index + 1)];
        let window = &self.window[if index == 0 { self.hop } else { 0 }..];
        self.spectrum.copy_from_slice(self.transform.forward(frame, window));
        self.spectrum[..FIRST_BIN].fill(Complex32::ZERO);
        for (power, bin) in self.powers.iter_mut().zip(&self.spectrum) {
            *power = bin.norm_sqr();
        }
        sum(&self.powers)
    }

    /// Measures every frame.
    #[inline(always)]
    pub fn describe(&mut self) -> Vec<Frame> {
        let mut frames = vec![Frame::SILENT; self.samples.len() / self.hop + 1];
        let (mut earlier, mut previous) = (self.spectrum.clone(), self.spectrum.clone());
        let mut recent: [Vec<f32>; MEMORY] = std::array::from_fn(|_| self.powers.clone());
        let mut terms = self.powers.clone();
        for index in 0..frames.len() {
            let power = self.load(index);
            if power.is_normal() {
                let [a, b, c, d] = &recent;
                let before = a.iter().zip(b).zip(c).zip(d).map(|(((a, b), c), d)| a.max(*b).max(c.max(*d)));
                for ((term, now), before) in terms.iter_mut().zip(&self.powers).zip(before) {
                    *term = (now - 1.2 * before).max(0.0);
                }
                frames[index] = Frame { novelty: sum(&terms) / power, ..outline(&self.powers, power) };
            }
            if index >= 2 && frames[index - 1].pitch > super::LOWEST_TONE {
                // A decaying sinusoid multiplies its bins by the same factor from each frame to the next.
                let scale = frames[index - 1].power.recip();
                let bins = earlier.iter().zip(&previous).zip(&self.spectrum);
                for (term, ((first, middle), last)) in terms.iter_mut().zip(bins) {
                    *term = ((first * last - middle * middle) * scale).norm_sqr().sqrt();
                }
                frames[index - 1].unsteadiness = sum(&terms);
            }
            std::mem::swap(&mut earlier, &mut previous);
            std::mem::swap(&mut previous, &mut self.spectrum);
            std::mem::swap(&mut recent[index % MEMORY], &mut self.powers);
        }
        frames
    }

    /// Each bin's greatest share of the power in some frames, and their greatest power.
    pub fn shape(&mut self, frames: impl Iterator<Item = usize>) -> (Vec<f32>, f32) {
        let mut shape = vec![0.0_f32; self.powers.len()];
        let mut level = 0.0_f32;
        for index in frames {
            let total = self.load(index);
            level = level.max(total);
            shape.iter_mut().zip(&self.powers).for_each(|(share, power)| *share = share.max(power / total));
        }
        (shape, level)
    }

    /// The share of a frame's power that lies more than 6 dB over `shape`. It is 1 for silence.
    pub fn share_outside(&mut self, index: usize, shape: &[f32]) -> f32 {
        let total = self.load(index);
        if !total.is_normal() {
            return 1.0;
        }
        self.powers.iter().zip(shape).map(|(power, share)| (power / total - 4.0 * share).max(0.0)).sum()
    }
}

/// The measures that need no other frame.
#[inline(always)]
fn outline(powers: &[f32], power: f32) -> Frame {
    let peak = strongest(powers);
    let bins = |from: usize, to: usize| powers.get(from..to.min(powers.len())).map_or(0.0, sum);
    let (lower, upper) = (peak.saturating_sub(SMEAR), peak + SMEAR + 1);
    // A square wave, the harshest alarm, has four fifths of its power in its fundamental.
    let dominant = bins(lower, upper) > 0.55 * power;
    let beside = bins(0, lower) + bins(upper, (2 * peak).saturating_sub(2 * SMEAR).max(upper + SMEAR));
    let is_partial = |at: &&[f32]| at[1] > 0.01 * powers[peak] && at[1] > at[0] && at[1] >= at[2];
    let bass = bins(0, VOICE_BINS) / power;
    Frame {
        power,
        is_crowded: bass > 0.02 || powers.windows(3).take(FORMANT_BINS).filter(is_partial).count() > 4,
        pitch: peak as f32 * BIN_WIDTH,
        bass,
        is_pair: bass < 0.001 && is_pair(powers, power, peak),
        impurity: if dominant { beside / power } else { 1.0 },
        ..Frame::SILENT
    }
}

#[inline(always)]
fn strongest(powers: &[f32]) -> usize {
    // The bits of positive floats have their order, and integer maxima vectorise.
    let most = powers.iter().map(|power| power.to_bits()).max();
    powers.iter().position(|power| Some(power.to_bits()) == most).unwrap_or(0)
}

fn is_pair(powers: &[f32], power: f32, peak: usize) -> bool {
    let lobe = |bin: usize| bin.saturating_sub(3)..powers.len().min(bin + 4);
    let mut rest = powers.to_vec();
    rest[lobe(peak)].fill(0.0);
    let (other, without_peak) = (strongest(&rest), sum(&rest));
    rest[lobe(other)].fill(0.0);
    peak.min(other) as f32 * BIN_WIDTH > super::HIGHEST_VOICE
        && without_peak > 0.1 * power
        && sum(&rest) < 0.002 * power
}
