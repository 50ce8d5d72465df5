//! Scores a classifier's hard decisions against the ideal binary mask.

use ndarray::Array2;
use preenhance_audio::{Signal, resample};
use rayon::prelude::*;
use serde::Serialize;

use crate::context::features::RATE;
use crate::error::MaskError;
use crate::material::{Material, TO_SCORE};
use crate::model::Parameters;
use crate::paper::{bands, filterbank::margins};
use crate::stream::{MaskStream, Masking};

/// Keeps the test's cuts of a noise apart from those of a training on the same recording.
const FIRST_SEED: u64 = 1 << 40;

/// How well a mask's units agree with the ideal binary mask's, pooled over all bands, in per cent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Detection {
    /// The target's units that are kept.
    pub hit: f64,
    /// The masker's units that are kept.
    pub false_alarm: f64,
    /// All units that are decided wrongly.
    pub error: f64,
}

impl Detection {
    /// HIT-FA, which followed the listeners' scores most closely in the paper.
    pub fn hit_minus_false_alarm(&self) -> f64 {
        self.hit - self.false_alarm
    }
}

/// Noisy sentences, each with its units' SNRs over their criteria.
pub(crate) struct TestSet(Vec<(Signal, Array2<f32>)>);

impl TestSet {
    pub fn new(speech: &[Signal], noise: &Signal, snr: f32) -> Result<Self, MaskError> {
        let material = Material::new(speech, std::slice::from_ref(noise), &[snr], RATE, TO_SCORE)?;
        let mix = |number: usize| {
            let (speech, noise, mixture) = material.mix(number, snr, FIRST_SEED + number as u64);
            let [speech, noise] = [speech, &noise].map(|samples| resample(samples, RATE, bands::RATE));
            Ok((Signal::mono(RATE, mixture)?, margins(&speech, &noise)))
        };
        (0..material.speech.len()).into_par_iter().map(mix).collect::<Result<_, _>>().map(Self)
    }

    pub fn score(&self, model: Parameters) -> Result<Detection, MaskError> {
        // Units by their true class, and then by the decision.
        let mut counts = [[0.0f64; 2]; 2];
        let masking = Masking { binary: true, ..Masking::default() };
        let decide =
            |(noisy, _): &(Signal, _)| Ok(MaskStream::new(model, RATE, 1, masking)?.whole(noisy)?.mask);
        let masks: Vec<_> = self.0.par_iter().map(decide).collect::<Result<_, MaskError>>()?;
        for (mask, (_, margins)) in masks.iter().zip(&self.0) {
            for (&kept, &margin) in mask.iter().zip(margins) {
                counts[usize::from(margin >= 1.0)][usize::from(kept > 0.5)] += 1.0;
            }
        }
        let [[rejected, false_alarms], [missed, hits]] = counts;
        let share = |part: f64, rest: f64| 100.0 * part / (part + rest).max(1.0);
        Ok(Detection {
            hit: share(hits, missed),
            false_alarm: share(false_alarms, rejected),
            error: share(missed + false_alarms, hits + rejected),
        })
    }
}
