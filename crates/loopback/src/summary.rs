//! From trials to the report's figures.

use preenhance_metrics::siib;
use rayon::prelude::*;

use crate::channel::with_margins;
use crate::report::{Cell, Condition, Criterion, Example, Gain, Heard, NoiseReport};
use crate::statistics::{Resampling, crossing, pooled};
use crate::trial::{Outcome, Trial};
use crate::{Experiment, Masker, RATE, Sentence};

/// SIIB is taken over the first sentences, joined, up to this much: several times what it needs.
const JOINED_SECONDS: f64 = 120.0;
/// The page plays one sentence in every arm, so a long one would make it heavy.
const EXAMPLE_SECONDS: f64 = 10.0;

/// How many sentences are joined for SIIB.
pub fn joined_count(sentences: &[Sentence]) -> usize {
    let mut seconds = 0.0;
    let has_room = |sentence: &&Sentence| {
        seconds += sentence.seconds();
        seconds - sentence.seconds() < JOINED_SECONDS
    };
    sentences.iter().take_while(has_room).count()
}

/// The sentence that the page plays: the first that is short enough, whatever its score.
pub fn example_index(sentences: &[Sentence]) -> usize {
    sentences.iter().position(|sentence| sentence.seconds() <= EXAMPLE_SECONDS).unwrap_or(0)
}

pub fn example(sentences: &[Sentence]) -> Example {
    let index = example_index(sentences);
    Example { index, clean: excerpt(&with_margins(sentences[index].samples())) }
}

fn excerpt(audio: &[f32]) -> Vec<f32> {
    audio[..audio.len().min((EXAMPLE_SECONDS as usize + 1) * RATE as usize)].to_vec()
}

/// Each sentence's score and weight, as [`pooled`] takes them.
fn parts(sentences: &[Heard], part: impl Fn(&Heard) -> Option<(f64, f64)>) -> Vec<(f64, f64)> {
    sentences.iter().map(|heard| part(heard).unwrap_or_default()).collect()
}

fn words(heard: &Heard) -> Option<(f64, f64)> {
    Some((100.0 * (heard.words - heard.missed.len()) as f64, heard.words as f64))
}

fn estoi(heard: &Heard) -> Option<(f64, f64)> {
    Some((heard.estoi?, 1.0))
}

pub fn condition(
    experiment: &Experiment,
    snr_db: f32,
    trials: Vec<Trial>,
    resampling: &Resampling,
) -> Condition {
    let (joined, example) = (joined_count(&experiment.sentences), example_index(&experiment.sentences));
    let clean: Vec<f32> =
        experiment.sentences[..joined].iter().flat_map(|sentence| with_margins(sentence.samples())).collect();
    let cell = |(place, &arm)| {
        let outcomes: Vec<&Outcome> = trials.iter().map(|trial: &Trial| &trial.outcomes[place]).collect();
        let sentences: Vec<Heard> = outcomes.iter().map(|outcome| outcome.heard.clone()).collect();
        let mean = |parts: Vec<(f64, f64)>| resampling.estimate(|counts| pooled(&parts, counts));
        let heard: Vec<f32> = outcomes[..joined].iter().flat_map(|outcome| &outcome.audio).copied().collect();
        let siib = siib(&clean, &heard, RATE);
        Cell {
            arm,
            words: mean(parts(&sentences, words)),
            stoi: mean(parts(&sentences, |heard| Some((heard.stoi?, 1.0)))),
            estoi: mean(parts(&sentences, estoi)),
            siib_reason: siib.as_ref().err().map(ToString::to_string),
            siib: siib.ok(),
            level_change_db: outcomes.iter().map(|outcome| outcome.level_change_db).sum::<f64>()
                / outcomes.len() as f64,
            sentences,
            example: excerpt(&outcomes[example].audio),
        }
    };
    Condition { snr_db, arms: experiment.arms.par_iter().enumerate().map(cell).collect() }
}

pub fn noise(
    masker: &Masker,
    mut conditions: Vec<Condition>,
    criterion: Criterion,
    resampling: &Resampling,
) -> NoiseReport {
    let gains =
        (0..conditions[0].arms.len()).map(|place| gain(&conditions, place, criterion, resampling)).collect();
    let spread = |condition: &Condition| {
        let scores = condition.arms.iter().map(|cell| criterion.of(cell).map_or(0.0, |score| score.value));
        scores.clone().fold(0.0, f64::max) - scores.fold(f64::INFINITY, f64::min)
    };
    let widest =
        |first: &usize, second: &usize| spread(&conditions[*first]).total_cmp(&spread(&conditions[*second]));
    let featured = (0..conditions.len()).max_by(widest).unwrap_or(0);
    for (_, condition) in conditions.iter_mut().enumerate().filter(|(index, _)| *index != featured) {
        condition.arms.iter_mut().for_each(|cell| cell.example = Vec::new());
    }
    let [earlier_seconds, later_seconds] = masker.seconds();
    NoiseReport { name: masker.name.clone(), earlier_seconds, later_seconds, gains, conditions, featured }
}

/// How much more noise the arm at `place` bears than plain speech, which is the first.
fn gain(conditions: &[Condition], place: usize, criterion: Criterion, resampling: &Resampling) -> Gain {
    let snrs: Vec<f64> = conditions.iter().map(|condition| condition.snr_db.into()).collect();
    let part = if criterion == Criterion::Words { words } else { estoi };
    let [plain, own] = [0, place].map(|place| {
        conditions.iter().map(|condition| parts(&condition.arms[place].sentences, part)).collect::<Vec<_>>()
    });
    let threshold = |curve: &[Vec<(f64, f64)>], counts: &[u16]| {
        crossing(
            &snrs,
            &curve.iter().map(|parts| pooled(parts, counts)).collect::<Vec<_>>(),
            criterion.level(),
        )
    };
    let reason = |curve: &[Vec<(f64, f64)>], whose: &str| match threshold(curve, &vec![1; curve[0].len()]) {
        f64::INFINITY => Some(format!(
            "{whose} is still under {criterion} at {} dB: add higher SNRs",
            snrs[snrs.len() - 1]
        )),
        f64::NEG_INFINITY => {
            Some(format!("{whose} already has {criterion} at {} dB: add lower SNRs", snrs[0]))
        }
        unknown if unknown.is_nan() => Some("no sentence is long enough to score".into()),
        _ => None,
    };
    Gain {
        arm: conditions[0].arms[place].arm,
        threshold_db: resampling.estimate(|counts| threshold(&own, counts)),
        gain_db: resampling.estimate(|counts| threshold(&plain, counts) - threshold(&own, counts)),
        reason: reason(&plain, "plain speech").or_else(|| reason(&own, "this arm")),
    }
}
