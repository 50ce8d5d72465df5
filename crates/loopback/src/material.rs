//! The speech and the noise of an experiment, at one rate and one level.

use preenhance_audio::Signal;
use preenhance_dsp::{energy, power_ratio};

use crate::RATE;
use crate::error::{LoopbackError, check};

/// The most speech that is scored, or trained on, in one experiment: two hours.
pub const MAX_SPEECH_SECONDS: f64 = 7200.0;
const MAX_SENTENCE_SECONDS: f64 = 300.0;
/// The least and the most of each stretch of noise.
const NOISE_SECONDS: (f64, f64) = (1.5, 7200.0);
/// The RMS of every sentence. It leaves room for the peaks, so that no arm is clipped or limited.
const LEVEL: f64 = 0.05;

/// A recording, and what is said in it.
#[derive(Clone, Debug)]
pub struct Sentence {
    pub(crate) name: String,
    pub(crate) text: Option<String>,
    pub(crate) speech: Signal,
}

impl Sentence {
    /// Without `text` its words are not scored, and the near end works without a transcript.
    pub fn new(name: &str, text: Option<String>, speech: &Signal) -> Result<Self, LoopbackError> {
        check(&format!("the length of {name} in seconds"), speech.seconds(), 0.0, MAX_SENTENCE_SECONDS)?;
        let text = text.filter(|text| text.contains(char::is_alphanumeric));
        Ok(Self {
            name: name.into(),
            text,
            speech: Signal::mono(RATE, levelled(speech.mono_at(RATE), name)?)?,
        })
    }

    /// Its duration.
    pub fn seconds(&self) -> f64 {
        self.speech.seconds()
    }

    pub(crate) fn samples(&self) -> &[f32] {
        &self.speech.channels()[0]
    }
}

/// Two stretches of one place's noise. Both ends may learn from the earlier, and only the later is mixed.
#[derive(Clone, Debug)]
pub struct Masker {
    pub(crate) name: String,
    earlier: Vec<f32>,
    later: Vec<f32>,
}

impl Masker {
    /// Cuts a recording of at least 3 s in half.
    pub fn split(name: &str, recording: &Signal) -> Result<Self, LoopbackError> {
        check_noise(name, recording, 2.0)?;
        let mut earlier = recording.mono_at(RATE);
        let later = earlier.split_off(earlier.len() / 2);
        Self::levelled(name, earlier, later)
    }

    /// Takes two recordings of at least 1.5 s.
    pub fn new(name: &str, earlier: &Signal, later: &Signal) -> Result<Self, LoopbackError> {
        check_noise(&format!("the earlier noise of {name}"), earlier, 1.0)?;
        check_noise(name, later, 1.0)?;
        if earlier == later {
            return Err(LoopbackError::SameNoise(name.into()));
        }
        Self::levelled(name, earlier.mono_at(RATE), later.mono_at(RATE))
    }

    fn levelled(name: &str, earlier: Vec<f32>, later: Vec<f32>) -> Result<Self, LoopbackError> {
        let earlier = levelled(earlier, &format!("the earlier stretch of {name}"))?;
        Ok(Self {
            name: name.into(),
            earlier,
            later: levelled(later, &format!("the later stretch of {name}"))?,
        })
    }

    /// The earlier stretch, `snr` dB under the speech.
    pub(crate) fn earlier(&self, snr: f32) -> Vec<f32> {
        let gain = gain(snr);
        self.earlier.iter().map(|sample| sample * gain).collect()
    }

    /// A seeded cut of the later stretch, whose long-term level is `snr` dB under the speech.
    pub(crate) fn cut(&self, length: usize, snr: f32, seed: u64) -> Vec<f32> {
        // Only a noise that is shorter than the cut is looped.
        let last_start = self.later.len().checked_sub(length).unwrap_or(self.later.len() - 1);
        let (start, gain) = (fastrand::Rng::with_seed(seed).u64(..=last_start as u64) as usize, gain(snr));
        self.later[start..]
            .iter()
            .chain(self.later.iter().cycle())
            .take(length)
            .map(|sample| sample * gain)
            .collect()
    }

    /// The duration of the earlier stretch and of the later.
    pub(crate) fn seconds(&self) -> [f64; 2] {
        [&self.earlier, &self.later].map(|samples| samples.len() as f64 / f64::from(RATE))
    }
}

fn check_noise(name: &str, recording: &Signal, stretches: f64) -> Result<(), LoopbackError> {
    let name = format!("the length of {name} in seconds");
    check(&name, recording.seconds(), stretches * NOISE_SECONDS.0, stretches * NOISE_SECONDS.1)
}

fn gain(snr: f32) -> f32 {
    power_ratio(f64::from(-snr)).sqrt() as f32
}

/// Removes any offset, which nobody hears, and sets the RMS to [`LEVEL`].
fn levelled(mut samples: Vec<f32>, name: &str) -> Result<Vec<f32>, LoopbackError> {
    let (count, whole) = (samples.len() as f64, energy(&samples));
    let mean = samples.iter().copied().map(f64::from).sum::<f64>() / count;
    let varying = whole - count * mean * mean;
    if !(varying > 1e-5 * whole && varying.is_finite()) {
        return Err(LoopbackError::Silent(name.into()));
    }
    let gain = LEVEL * (count / varying).sqrt();
    samples.iter_mut().for_each(|sample| *sample = ((f64::from(*sample) - mean) * gain) as f32);
    Ok(samples)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_learn_from_one_half_and_the_other_is_mixed() {
        // The first half alternates at every sample, and the second at every other, ten times as loud.
        let wave =
            |index: usize| if index < 32_000 { [0.01, -0.01][index % 2] } else { [0.1, -0.1][index / 2 % 2] };
        let masker =
            Masker::split("test", &Signal::mono(RATE, (0..64_000).map(wave).collect()).unwrap()).unwrap();
        assert!(masker.earlier(0.0).windows(2).all(|pair| pair[0] == -pair[1]));
        for length in [1000, 100_000] {
            let cut = masker.cut(length, -20.0, 7);
            assert!(cut.windows(3).all(|three| three[0] == -three[2]));
            assert!((energy(&cut) / length as f64 / (LEVEL * LEVEL) - 100.0).abs() < 0.01);
        }
    }
}
