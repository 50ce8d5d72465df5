//! One sentence, through every arm, in one cut of noise.

use preenhance_audio::Signal;
use preenhance_dsp::{decibels, energy};
use preenhance_metrics::{score_words, stoi};
use preenhance_near_end::{Method, Noise};

use crate::channel::with_margins;
use crate::report::Heard;
use crate::summary::{example_index, joined_count};
use crate::training::Masks;
use crate::{Arm, Experiment, LoopbackError, Masker, RATE};

/// One noise at one SNR.
pub struct Scene<'a> {
    experiment: &'a Experiment,
    masker: &'a Masker,
    masks: &'a Masks<'a>,
    snr: f32,
    earlier: Noise,
    /// Only these sentences' audio is needed later: the first ones, and the example.
    kept: (usize, usize),
}

/// What became of one sentence.
pub struct Trial {
    /// One for each of the experiment's arms.
    pub outcomes: Vec<Outcome>,
    pub notes: Vec<String>,
}

/// What became of one sentence in one arm.
pub struct Outcome {
    pub heard: Heard,
    /// The energy that was played, against that of the unmodified speech.
    pub level_change_db: f64,
    /// What reached the listener, if it is needed later.
    pub audio: Vec<f32>,
}

impl<'a> Scene<'a> {
    pub fn new(
        experiment: &'a Experiment,
        masker: &'a Masker,
        masks: &'a Masks<'a>,
        snr: f32,
    ) -> Result<Self, LoopbackError> {
        let kept = (joined_count(&experiment.sentences), example_index(&experiment.sentences));
        Ok(Self { experiment, masker, masks, snr, earlier: Experiment::earlier_noise(masker, snr)?, kept })
    }

    /// Every arm hears the same cut of noise, at every SNR, so that their differences are not the noise's.
    pub fn trial(&self, index: usize) -> Result<Trial, LoopbackError> {
        let Experiment { sentences, arms, channel, settings, seed, .. } = self.experiment;
        let sentence = &sentences[index];
        let (reference, room_gain) =
            (with_margins(sentence.samples()), channel.room_gain(sentence.samples()));
        let noise = self.masker.cut(
            reference.len(),
            self.snr,
            fastrand::Rng::with_seed(*seed).u64(..) ^ index as u64,
        );

        let (mut outcomes, mut notes) = (Vec::new(), Vec::new());
        for method in [None, Some(Method::Likelihood), Some(Method::Listener)] {
            let sharing: Vec<Arm> =
                arms.iter().copied().filter(|arm| arm.method(settings.method) == method).collect();
            if sharing.is_empty() {
                continue;
            }
            let (played, warnings) = self.experiment.prepare(sentence, method, &self.earlier)?;
            notes.extend(warnings.iter().map(|warning| format!("{}: {warning}", sentence.name)));
            let level_change_db = decibels(energy(&played) / energy(sentence.samples()));
            let mixed = channel
                .play(&played, room_gain)
                .iter()
                .zip(&noise)
                .map(|(speech, noise)| speech + noise)
                .collect();
            let received = Signal::mono(RATE, channel.carry(mixed))?;
            for arm in sharing {
                let masked = self
                    .masks
                    .of(arm)
                    .map(|model| model.apply(&received, self.experiment.masking))
                    .transpose()?;
                let audio = masked.as_ref().unwrap_or(&received);
                let heard = self.score(index, &reference, audio, &mut notes)?;
                let audio =
                    if index < self.kept.0 || index == self.kept.1 { audio.mixdown() } else { Vec::new() };
                outcomes.push((arm, Outcome { heard, level_change_db, audio }));
            }
        }
        outcomes.sort_by_key(|(arm, _)| *arm);
        Ok(Trial { outcomes: outcomes.into_iter().map(|(_, outcome)| outcome).collect(), notes })
    }

    fn score(
        &self,
        index: usize,
        reference: &[f32],
        audio: &Signal,
        notes: &mut Vec<String>,
    ) -> Result<Heard, LoopbackError> {
        let sentence = &self.experiment.sentences[index];
        let mut heard =
            Heard { transcript: self.experiment.transcript(sentence, audio)?, ..Heard::default() };
        if let Some((text, transcript)) = sentence.text.as_ref().zip(heard.transcript.as_ref()) {
            let score = score_words(text, transcript)?;
            heard.words = score.total();
            heard.missed = (0..score.total()).filter(|&place| !score.words[place].correct).collect();
        }
        match stoi(reference, &audio.channels()[0], RATE) {
            Ok(both) => (heard.stoi, heard.estoi) = (Some(both.standard), Some(both.extended)),
            Err(reason) => notes.push(format!("{}: {reason}", sentence.name)),
        }
        Ok(heard)
    }
}
