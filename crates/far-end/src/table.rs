//! The paper's Table I: the GMM's decisions against the number of sentences that it was trained on.

use preenhance_audio::Signal;
use serde::Serialize;

use crate::error::MaskError;
use crate::evaluate::{Detection, TestSet};
use crate::model::{Classifier, Parameters, Training};
use crate::paper::{Band, train};

/// The columns of the incremental models.
const SENTENCES: [usize; 6] = [10, 20, 40, 80, 140, 200];
const LOOP_SECONDS: usize = 2;

/// The recordings for [`Study::table`].
#[derive(Clone, Copy, Debug)]
pub struct Study<'a> {
    /// Clean sentences to train on. The incremental models have up to 200, and the batch model has all.
    pub speech: &'a [Signal],
    /// Other sentences, to test on.
    pub test: &'a [Signal],
    /// The noise to train on.
    pub noise: &'a Signal,
    /// Another stretch of the same noise.
    pub unheard: &'a Signal,
    /// The SNR of the tests, in dB.
    pub snr: f32,
}

/// One amount of training, under the three protocols.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Column {
    /// The sentences that were trained on.
    pub sentences: usize,
    /// Whether they were trained on all at once, and not incrementally.
    pub batch: bool,
    /// Trained and tested on a loop of the noise's first 2 s.
    pub looped: Detection,
    /// Trained and tested on random cuts of the one recording, as in the paper.
    pub same_recording: Detection,
    /// Trained on that recording, and tested on the unheard one.
    pub unheard: Detection,
}

impl Study<'_> {
    /// Trains and scores the GMMs of the table. `progress` is told the share of the work that is done.
    pub fn table(
        &self,
        training: &Training,
        mut progress: impl FnMut(f32),
    ) -> Result<Vec<Column>, MaskError> {
        let mut start = self.noise.mixdown();
        start.truncate(LOOP_SECONDS * self.noise.rate() as usize);
        let start = Signal::mono(self.noise.rate(), start)?;
        let test = |noise| TestSet::new(self.test, noise, self.snr);
        let (on_loop, on_recordings) = ([test(&start)?], [test(self.noise)?, test(self.unheard)?]);
        let looped = self.curve(&start, &on_loop, training, &mut |done| progress(0.5 * done))?;
        let whole =
            self.curve(self.noise, &on_recordings, training, &mut |done| progress(0.5 + 0.5 * done))?;
        let last = whole.len() - 1;
        let columns =
            looped.iter().zip(&whole).enumerate().map(|(index, ((sentences, looped), (_, whole)))| Column {
                sentences: *sentences,
                batch: index == last,
                looped: looped[0],
                same_recording: whole[0],
                unheard: whole[1],
            });
        Ok(columns.collect())
    }

    /// For each incremental model and then the batch model: its sentences, and its score on each test.
    fn curve(
        &self,
        noise: &Signal,
        tests: &[TestSet],
        training: &Training,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Vec<(usize, Vec<Detection>)>, MaskError> {
        let score = |bands: &[Band], sentences: usize| {
            let scores = tests.iter().map(|test| test.score(Parameters::Gmm(bands)));
            Ok((sentences, scores.collect::<Result<_, MaskError>>()?))
        };
        let mut material = training.material(Classifier::Gmm, self.speech, std::slice::from_ref(noise))?;
        let all = material.speech.len();
        let batch = score(&train::fit(&material, all, 1, training.components), all);
        material.speech.truncate(SENTENCES[SENTENCES.len() - 1]);
        let mut curve = Vec::new();
        train::train(&material, training.components, &mut |bands, done| {
            if SENTENCES.contains(&done) {
                curve.push(score(bands, done));
            }
            progress(0.7 + 0.3 * done as f32 / material.speech.len() as f32);
        });
        curve.into_iter().chain([batch]).collect()
    }
}
