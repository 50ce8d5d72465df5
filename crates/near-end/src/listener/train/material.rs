//! The labelled speech and the noises that examples are made from, as band powers.

use std::ops::Range;

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis};
use preenhance_audio::Signal;
use preenhance_dsp::energy;
use preenhance_lexicon::Phone;
use rayon::prelude::*;

use super::TrainError;
use crate::analysis::powers;
use crate::bands::{BANDS, FRAME_SECONDS, FRONT_END, GRID, frames_between, mean_frame};
use crate::enhancer::Enhancer;
use crate::error::EnhanceError;
use crate::noise::ripple;

const LEAST_SECONDS: f64 = 30.0;
/// The numbers of talkers in the babbles, and how long each lasts.
const TALKERS: [usize; 6] = [4, 8, 12, 20, 20, 40];
const NOISE_SECONDS: usize = 60;
/// About this many utterances are kept as samples, to mix babble from.
const BABBLE_UTTERANCES: usize = 200;

pub(super) struct Speech {
    /// Band powers, with an active level of one.
    pub powers: Array2<f32>,
    /// Each phone's index and frames, in order.
    pub phones: Vec<(usize, Range<usize>)>,
}

pub(super) struct Material {
    pub speech: Vec<Speech>,
    /// The running total of the utterances' frames.
    pub ends: Vec<usize>,
    /// The mean spectrum of all the speech.
    pub spectrum: Array1<f32>,
    /// Steady noise, with a mean of one in every band.
    pub steady: Array2<f32>,
    pub babbles: Vec<Array2<f32>>,
    pub recordings: Vec<Array2<f32>>,
}

impl Material {
    pub fn gather<E: Send>(
        enhancer: &Enhancer,
        count: usize,
        read: impl Fn(usize) -> Result<(Signal, String), E> + Sync,
        noises: &[Signal],
        progress: impl Fn(f32),
    ) -> Result<Self, TrainError<E>> {
        let (rate, mut speech, mut voices) = (GRID.settings().rate, Vec::new(), Vec::new());
        let recordings: Vec<_> =
            noises.iter().map(|noise| powers(&FRONT_END, noise.channels(), noise.rate()).bands).collect();
        if recordings.iter().any(|bands| bands.sum() == 0.0) {
            return Err(EnhanceError::EmptyNoise.into());
        }
        for first in (0..count).step_by(64) {
            let part = (first..count.min(first + 64)).into_par_iter().map(|index| {
                let (signal, text) = read(index).map_err(TrainError::Read)?;
                let voice = (index % count.div_ceil(BABBLE_UTTERANCES) == 0).then(|| signal.mono_at(rate));
                Ok((label(enhancer, &signal, &text)?, voice))
            });
            for (labelled, voice) in part.collect::<Result<Vec<_>, TrainError<E>>>()? {
                speech.extend(labelled);
                let scale =
                    |samples: &[f32]| (samples.len() as f64 / (energy(samples) + 1e-20)).sqrt() as f32;
                voices
                    .extend(voice.iter().flat_map(|samples| Array1::from(samples.clone()) * scale(samples)));
            }
            progress(first as f32 / count as f32);
        }
        let ends: Vec<usize> = speech
            .iter()
            .scan(0, |total, one: &Speech| Some(*total + one.powers.nrows()).inspect(|&sum| *total = sum))
            .collect();
        let found = ends.last().map_or(0.0, |&frames| frames as f64 * FRAME_SECONDS);
        if found < LEAST_SECONDS || voices.is_empty() {
            return Err(TrainError::TooLittleSpeech { needed: LEAST_SECONDS, found });
        }
        let spectrum =
            speech.iter().fold(Array1::<f32>::zeros(BANDS), |sum, one| sum + one.powers.sum_axis(Axis(0)));
        let babbles = TALKERS
            .par_iter()
            .enumerate()
            .map(|(seed, &talkers)| babble(&voices, talkers, seed as u64))
            .collect();
        Ok(Self {
            speech,
            ends,
            spectrum: &spectrum / spectrum.sum(),
            steady: ripple(NOISE_SECONDS),
            babbles,
            recordings,
        })
    }
}

/// An utterance with its phones, or nothing if its text does not fit.
fn label(enhancer: &Enhancer, signal: &Signal, text: &str) -> Result<Option<Speech>, EnhanceError> {
    let analysis = enhancer.analyse(signal, 1.0);
    let aligned = enhancer.align_analysis(&analysis, text)?;
    let all = 0..analysis.totals.len();
    let spans = aligned.alignment.words.iter().flat_map(|word| &word.phones);
    let phones = spans.filter_map(|span| {
        Some((
            Phone::from_name(&span.phone)?.index(),
            frames_between(GRID.settings(), span.start, span.end, &all),
        ))
    });
    let speech = Speech { phones: phones.collect(), powers: &analysis.powers.bands / analysis.level(all) };
    let fits = !speech.phones.is_empty()
        && aligned.unexplained.is_empty()
        && mean_frame(speech.powers.view()).sum().is_normal();
    Ok(fits.then_some(speech))
}

fn babble(voices: &[f32], talkers: usize, seed: u64) -> Array2<f32> {
    let (mut random, mut sum) =
        (Rng::with_seed(seed), vec![0.0; NOISE_SECONDS * GRID.settings().rate as usize]);
    for _ in 0..talkers {
        let start = random.usize(..voices.len());
        sum.iter_mut()
            .zip(voices[start..].iter().chain(voices.iter().cycle()))
            .for_each(|(sum, x)| *sum += x);
    }
    GRID.powers(&sum).bands
}
