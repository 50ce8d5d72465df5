//! Speech and noise that are ready to be mixed.

use preenhance_audio::Signal;
use preenhance_dsp::{energy, power_ratio};
use rayon::prelude::*;

use crate::error::{MaskError, within};

/// The seconds of speech and of noise that training needs.
pub(crate) const TO_TRAIN: (f64, f64) = (10.0, 1.5);
/// The same for scoring a model.
pub(crate) const TO_SCORE: (f64, f64) = (0.5, 0.5);
/// Shorter recordings than this many seconds are left out.
const SHORTEST: f64 = 0.1;
/// Speech of more seconds than this is cut into equal parts, which count as sentences.
const LONGEST_SENTENCE: usize = 40;

/// Mono recordings of unit power at one rate, and the SNRs to mix them at. No list is empty.
pub(crate) struct Material {
    pub speech: Vec<Vec<f32>>,
    pub noises: Vec<Vec<f32>>,
    pub snrs: Vec<f32>,
}

impl Material {
    pub fn new(
        speech: &[Signal],
        noises: &[Signal],
        snrs: &[f32],
        rate: u32,
        needed: (f64, f64),
    ) -> Result<Self, MaskError> {
        within("the number of SNRs", snrs.len() as f64, 1.0, 16.0)?;
        snrs.iter().try_for_each(|&snr| within("an SNR in dB", snr.into(), -40.0, 60.0))?;
        let noises = prepare("noise", noises, rate, needed.1)?;
        let cut = |samples: Vec<f32>| {
            let length = samples.len().div_ceil(samples.len().div_ceil(LONGEST_SENTENCE * rate as usize));
            samples.chunks(length).map(<[f32]>::to_vec).collect::<Vec<_>>()
        };
        let speech = prepare("speech", speech, rate, needed.0)?.into_iter().flat_map(cut).collect();
        Ok(Self { speech, noises, snrs: snrs.to_vec() })
    }

    /// The lowest and the highest SNR.
    pub fn snr_range(&self) -> (f32, f32) {
        self.snrs.iter().fold((f32::MAX, f32::MIN), |(low, high), &snr| (low.min(snr), high.max(snr)))
    }

    /// A sentence, a seeded cut of a noise whose long-term level is `snr` dB under it, and their sum.
    pub fn mix(&self, sentence: usize, snr: f32, seed: u64) -> (&[f32], Vec<f32>, Vec<f32>) {
        let (speech, mut random) = (&self.speech[sentence], fastrand::Rng::with_seed(seed));
        let noise = &self.noises[random.usize(..self.noises.len())];
        // Only a noise that is shorter than the sentence is looped.
        let start = random.usize(..=noise.len().checked_sub(speech.len()).unwrap_or(noise.len() - 1));
        let (looped, gain) =
            (noise[start..].iter().chain(noise.iter().cycle()), power_ratio(f64::from(-snr)).sqrt());
        let cut: Vec<f32> = looped.take(speech.len()).map(|x| x * gain as f32).collect();
        let mixture = speech.iter().zip(&cut).map(|(speech, noise)| speech + noise).collect();
        (speech, cut, mixture)
    }
}

fn prepare(
    what: &'static str,
    signals: &[Signal],
    rate: u32,
    needed: f64,
) -> Result<Vec<Vec<f32>>, MaskError> {
    let usable = signals.par_iter().filter(|signal| signal.seconds() >= SHORTEST);
    let recordings: Vec<Vec<f32>> = usable.filter_map(|signal| unit_power(signal.mono_at(rate))).collect();
    // A hundredth of a second counts if it moves by more than -60 dB of its recording's level.
    let blocks = recordings.iter().flat_map(|samples| samples.chunks(rate as usize / 100));
    let found =
        blocks.filter(|block| block.iter().any(|x| (x - block[0]).abs() > 1e-3)).count() as f64 / 100.0;
    if found < needed { Err(MaskError::TooLittle { what, needed, found }) } else { Ok(recordings) }
}

/// The samples without their offset and at unit power, unless they are silent.
fn unit_power(mut samples: Vec<f32>) -> Option<Vec<f32>> {
    let (count, whole) = (samples.len() as f64, energy(&samples));
    let offset = (samples.iter().map(|&x| f64::from(x)).sum::<f64>() / count) as f32;
    samples.iter_mut().for_each(|x| *x -= offset);
    let varying = energy(&samples);
    let gain = (count / varying).sqrt() as f32;
    samples.iter_mut().for_each(|x| *x *= gain);
    (gain.is_normal() && varying > 1e-9 * whole).then_some(samples)
}
