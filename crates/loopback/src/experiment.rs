//! An experiment's design, and running it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use preenhance_audio::Signal;
use preenhance_far_end::{MaskModel, Masking};
use preenhance_metrics::score_words;
use preenhance_near_end::{Enhancer, Method, Noise, Settings, Snr, Transcript, Warning};
use preenhance_tts_bridge::Recognizer;
use rayon::prelude::*;

use crate::error::{LoopbackError, check};
use crate::report::{Criterion, FORMAT_VERSION, Report, SentenceReport};
use crate::statistics::Resampling;
use crate::training::{Masks, unscored};
use crate::trial::Scene;
use crate::{Arm, Channel, MAX_SPEECH_SECONDS, Masker, RATE, Sentence, summary};

/// From where a recogniser gets nothing of plain speech to where it gets nearly all.
pub const DEFAULT_SNRS: [f32; 6] = [-15.0, -10.0, -5.0, 0.0, 5.0, 10.0];

/// Is told what is being done, and the share of that which is finished.
pub type Progress<'a> = &'a (dyn Fn(&str, f32) + Sync);

/// Where the far end's mask comes from.
#[derive(Clone, Debug, Default)]
pub enum Mask {
    /// The embedded model, which knows no particular talker or place.
    #[default]
    General,
    /// A model that the user has trained.
    Given(Box<MaskModel>),
    /// Trained for each noise on its earlier stretch: on plain speech for [`Arm::Mask`], and on pre-enhanced
    /// speech for [`Arm::Both`].
    Trained {
        /// Any that has the text or the audio of a scored sentence is left out.
        sentences: Vec<Sentence>,
        /// The steps of gradient descent.
        steps: usize,
    },
}

/// What is compared, on what. The same design gives the same report at any thread count.
pub struct Experiment {
    /// The speech that is scored.
    pub sentences: Vec<Sentence>,
    /// The noises.
    pub maskers: Vec<Masker>,
    /// The level of the unmodified speech over that of the noise, in dB.
    pub snrs: Vec<f32>,
    /// What is compared with [`Arm::Plain`], which is always run.
    pub arms: Vec<Arm>,
    /// The loudspeaker, room and line.
    pub channel: Channel,
    /// The near end.
    pub enhancer: Enhancer,
    /// The near end's settings. The experiment sets their SNR, band, room and rate.
    pub settings: Settings,
    /// The far end.
    pub mask: Mask,
    /// The far end's settings.
    pub masking: Masking,
    /// The listener, and its name for the report. Without one there are no word scores.
    pub recognizer: Option<(String, Box<dyn Recognizer>)>,
    /// Chooses the cuts of noise, and the resampling behind the confidence intervals.
    pub seed: u64,
}

impl Experiment {
    /// Every arm at [`DEFAULT_SNRS`], with the embedded models and no recogniser.
    pub fn new(sentences: Vec<Sentence>, maskers: Vec<Masker>) -> Self {
        Self {
            sentences,
            maskers,
            snrs: DEFAULT_SNRS.into(),
            arms: Arm::ALL.into(),
            channel: Channel::default(),
            enhancer: Enhancer::default(),
            settings: Settings::default(),
            mask: Mask::default(),
            masking: Masking::default(),
            recognizer: None,
            seed: 0,
        }
    }

    /// Checks everything but the sentences, so that a slip shows before they are synthesised.
    pub fn check_design(&self) -> Result<(), LoopbackError> {
        check("the number of noises", self.maskers.len() as f64, 1.0, 32.0)?;
        check("the number of SNRs", self.snrs.len() as f64, 1.0, 64.0)?;
        self.snrs.iter().try_for_each(|&snr| check("an SNR in dB", snr.into(), -40.0, 60.0))?;
        self.channel.told_to(self.settings).check()?;
        let model = if let Mask::Given(model) = &self.mask { model } else { MaskModel::general() };
        model.stream(RATE, 1, self.masking)?;
        Ok(())
    }

    /// Runs every arm on every sentence, in every noise at every SNR.
    pub fn run(mut self, progress: Progress) -> Result<Report, LoopbackError> {
        let mut notes = self.put_in_order()?;
        let (sentences, words_in_quiet) = self.hear_in_quiet(progress)?;
        let criterion = if words_in_quiet.is_some() { Criterion::Words } else { Criterion::Estoi };
        let resampling = Resampling::new(self.sentences.len(), self.seed);

        let mut noises = Vec::new();
        for masker in &self.maskers {
            let masks = Masks::new(&self, masker, progress)?;
            let step = counter(
                progress,
                format!("Listening in {}", masker.name),
                self.snrs.len() * self.sentences.len(),
            );
            let mut conditions = Vec::new();
            for &snr in &self.snrs {
                let scene = Scene::new(&self, masker, &masks, snr)?;
                let trials = (0..self.sentences.len()).into_par_iter().map(|index| scene.trial(index));
                let trials = trials.inspect(|_| step()).collect::<Result<Vec<_>, _>>()?;
                notes.extend(trials.iter().flat_map(|trial| trial.notes.iter().cloned()));
                conditions.push(summary::condition(&self, snr, trials, &resampling));
            }
            noises.push(summary::noise(masker, conditions, criterion, &resampling));
        }
        Ok(Report {
            format_version: FORMAT_VERSION,
            seed: self.seed,
            recognizer: self.recognizer.as_ref().map(|(name, _)| name.clone()),
            words_in_quiet,
            criterion,
            channel: self.channel.describe(),
            method: self.settings.method,
            effort: self.settings.effort,
            budget: self.settings.budget,
            mask: self.arms.iter().any(|arm| arm.is_masked()).then(|| self.mask.describe()),
            notes: notes.into_iter().collect(),
            sentences,
            noises,
            example: summary::example(&self.sentences),
        })
    }

    /// Checks the design, sorts its lists, and keeps the scored sentences from the training. Returns notes.
    fn put_in_order(&mut self) -> Result<BTreeSet<String>, LoopbackError> {
        self.check_design()?;
        check("the number of sentences", self.sentences.len() as f64, 1.0, 10_000.0)?;
        check(
            "the speech in seconds",
            self.sentences.iter().map(Sentence::seconds).sum(),
            0.0,
            MAX_SPEECH_SECONDS,
        )?;
        self.snrs.sort_by(f32::total_cmp);
        self.snrs.dedup();
        self.arms =
            Arm::ALL.into_iter().filter(|arm| *arm == Arm::Plain || self.arms.contains(arm)).collect();
        self.settings = self.channel.told_to(Settings { snr: Snr::Measured, rate: None, ..self.settings });

        let mut notes = BTreeSet::new();
        if let Mask::Trained { sentences, .. } = &mut self.mask {
            let given = sentences.len();
            *sentences = unscored(std::mem::take(sentences), &self.sentences)?;
            if sentences.len() < given {
                notes.insert(format!(
                    "left out of the mask's training, since they are scored: {} of {given} sentences",
                    given - sentences.len()
                ));
            }
        }
        let untold = self.sentences.iter().filter(|sentence| sentence.text.is_none()).count();
        if untold > 0 {
            notes.insert(format!(
                "without a text, so with no word score: {untold} of {} recordings",
                self.sentences.len()
            ));
        }
        Ok(notes)
    }

    /// What the recogniser makes of the clean speech, which is the most that any arm can hope for.
    fn hear_in_quiet(&self, progress: Progress) -> Result<(Vec<SentenceReport>, Option<f64>), LoopbackError> {
        let step = counter(progress, "Listening in quiet".into(), self.sentences.len());
        let heard = self.sentences.par_iter().map(|sentence| self.transcript(sentence, &sentence.speech));
        let heard = heard.inspect(|_| step()).collect::<Result<Vec<_>, _>>()?;
        let (mut reports, mut correct, mut total) = (Vec::new(), 0, 0);
        for (sentence, heard_in_quiet) in self.sentences.iter().zip(heard) {
            let mut words = Vec::new();
            if let Some((text, heard)) = sentence.text.as_ref().zip(heard_in_quiet.as_ref()) {
                let score = score_words(text, heard)?;
                (correct, total) = (correct + score.correct(), total + score.total());
                words.extend(score.words.into_iter().map(|scored| scored.word));
            }
            let (name, text, seconds) = (sentence.name.clone(), sentence.text.clone(), sentence.seconds());
            reports.push(SentenceReport { name, text, seconds, words, heard_in_quiet });
        }
        if total > 0
            && reports.iter().filter_map(|report| report.heard_in_quiet.as_ref()).all(String::is_empty)
        {
            return Err(LoopbackError::Deaf);
        }
        Ok((reports, (total > 0).then(|| 100.0 * correct as f64 / total as f64)))
    }

    /// What the recogniser hears in `audio`, if there is one, and a text to score it by.
    pub(crate) fn transcript(
        &self,
        sentence: &Sentence,
        audio: &Signal,
    ) -> Result<Option<String>, LoopbackError> {
        let recognizer = self.recognizer.as_ref().filter(|_| sentence.text.is_some());
        Ok(recognizer.map(|(_, recognizer)| recognizer.recognize(audio)).transpose()?)
    }

    /// The near end's view of a place: its earlier noise, at the level that it will have.
    pub(crate) fn earlier_noise(masker: &Masker, snr: f32) -> Result<Noise, LoopbackError> {
        Ok(Noise::new(&Signal::mono(RATE, masker.earlier(snr))?)?)
    }

    /// The samples that go to the loudspeaker, and the near end's warnings.
    pub(crate) fn prepare(
        &self,
        sentence: &Sentence,
        method: Option<Method>,
        noise: &Noise,
    ) -> Result<(Vec<f32>, Vec<Warning>), LoopbackError> {
        let Some(method) = method else { return Ok((sentence.samples().to_vec(), Vec::new())) };
        let transcript = sentence.text.as_deref().map_or(Transcript::None, Transcript::Text);
        let enhanced = self.enhancer.enhance(
            &sentence.speech,
            transcript,
            noise,
            &Settings { method, ..self.settings },
        )?;
        Ok((enhanced.signal.mixdown(), enhanced.report.warnings))
    }
}

/// A function to call after each of `steps` steps, from any thread.
pub(crate) fn counter(progress: Progress<'_>, stage: String, steps: usize) -> impl Fn() + Sync {
    let done = AtomicUsize::new(0);
    progress(&stage, 0.0);
    move || progress(&stage, (done.fetch_add(1, Ordering::Relaxed) + 1) as f32 / steps as f32)
}
