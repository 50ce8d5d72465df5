//! The masks of an experiment, trained as a receiver in that place would train them.

use std::borrow::Cow;
use std::collections::HashSet;

use preenhance_audio::Signal;
use preenhance_far_end::{Classifier, MaskModel, Training};
use preenhance_metrics::score_words;
use rayon::prelude::*;

use crate::error::{LoopbackError, check};
use crate::experiment::counter;
use crate::{Arm, Experiment, MAX_SPEECH_SECONDS, Mask, Masker, Progress, RATE, Sentence};

/// The training mixes this far beyond the SNRs that are scored, since a noise's level wanders.
const SNR_MARGIN_DB: f32 = 3.0;

impl Mask {
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::General => "the embedded general model".into(),
            Self::Given(_) => "a model that was given".into(),
            Self::Trained { sentences, steps } => format!(
                "trained for {steps} steps on the earlier noise and {} other sentences, pre-enhanced for both ends",
                sentences.len()
            ),
        }
    }
}

/// The mask of each arm that has one, for one noise.
pub struct Masks<'a>(Vec<(Arm, Cow<'a, MaskModel>)>);

impl<'a> Masks<'a> {
    pub fn new(
        experiment: &'a Experiment,
        masker: &Masker,
        progress: Progress,
    ) -> Result<Self, LoopbackError> {
        let model = |arm| match &experiment.mask {
            Mask::General => Ok(Cow::Borrowed(MaskModel::general())),
            Mask::Given(model) => Ok(Cow::Borrowed(&**model)),
            Mask::Trained { sentences, steps } => {
                train(experiment, masker, arm, sentences, *steps, progress).map(Cow::Owned)
            }
        };
        let masked = experiment.arms.iter().filter(|arm| arm.is_masked());
        masked.map(|&arm| Ok((arm, model(arm)?))).collect::<Result<_, _>>().map(Self)
    }

    pub fn of(&self, arm: Arm) -> Option<&MaskModel> {
        self.0.iter().find(|(owner, _)| *owner == arm).map(|(_, model)| &**model)
    }
}

fn train(
    experiment: &Experiment,
    masker: &Masker,
    arm: Arm,
    sentences: &[Sentence],
    steps: usize,
    progress: Progress,
) -> Result<MaskModel, LoopbackError> {
    let Experiment { channel, snrs, .. } = experiment;
    let step =
        counter(progress, format!("Preparing speech to train on for {}", masker.name), sentences.len());
    let noises =
        snrs.iter().map(|&snr| Experiment::earlier_noise(masker, snr)).collect::<Result<Vec<_>, _>>()?;
    let received = |(index, sentence): (usize, &Sentence)| {
        let (played, _) = experiment.prepare(
            sentence,
            arm.method(experiment.settings.method),
            &noises[index % noises.len()],
        )?;
        step();
        let mut sound = channel.carry(channel.play(&played, channel.room_gain(sentence.samples())));
        // The training sets its SNRs by a recording's mean power, which the margins would lower.
        sound.drain(..(sound.len() - played.len()) / 2);
        sound.truncate(played.len());
        Ok(Signal::mono(RATE, sound)?)
    };
    let speech = sentences.par_iter().enumerate().map(received).collect::<Result<Vec<_>, LoopbackError>>()?;
    let noise = Signal::mono(RATE, channel.carry(masker.earlier(0.0)))?;

    let range =
        [snrs[0] - SNR_MARGIN_DB, snrs[snrs.len() - 1] + SNR_MARGIN_DB].map(|snr| snr.clamp(-40.0, 60.0));
    let training = Training { snrs: range.into(), steps, ..Training::default() };
    let stage = format!("Training the mask for {} ({})", masker.name, arm.name());
    Ok(MaskModel::train(Classifier::Context, &speech, &[noise], &training, |done| progress(&stage, done))?)
}

/// The `candidates` that share neither their words nor their recording with a `scored` sentence.
pub fn unscored(mut candidates: Vec<Sentence>, scored: &[Sentence]) -> Result<Vec<Sentence>, LoopbackError> {
    let seconds = candidates.iter().map(Sentence::seconds).sum();
    check("the speech to train on, in seconds,", seconds, 0.0, MAX_SPEECH_SECONDS)?;
    let words = |sentence: &Sentence| -> Option<Vec<String>> {
        Some(
            score_words(sentence.text.as_ref()?, "")
                .ok()?
                .words
                .into_iter()
                .map(|scored| scored.word)
                .collect(),
        )
    };
    let texts: HashSet<_> = scored.iter().filter_map(words).collect();
    candidates.retain(|candidate| {
        !words(candidate).is_some_and(|words| texts.contains(&words))
            && !scored.iter().any(|sentence| is_same_recording(sentence.samples(), candidate.samples()))
    });
    if candidates.is_empty() { Err(LoopbackError::TrainingIsScored) } else { Ok(candidates) }
}

/// Whether one is the other, perhaps after lossy coding or a change of rate. Both have the same level.
fn is_same_recording(first: &[f32], second: &[f32]) -> bool {
    let sum = |term: fn((&f32, &f32)) -> f32| first.iter().zip(second).map(term).sum::<f32>();
    first.len().abs_diff(second.len()) <= 2
        && sum(|(first, second)| first * second) > 0.9 * sum(|(first, _)| first * first)
}
