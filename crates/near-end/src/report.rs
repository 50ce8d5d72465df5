//! What was done to the speech.

use std::fmt;
use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, s};
use preenhance_aligner::Word;
use preenhance_dsp::decibels;
use preenhance_kernels::exp;
use serde::Serialize;

use crate::bands::{DECIBELS_PER_UNIT, GRID, frames_between};
use crate::levels::Levels;
use crate::settings::Method;

/// What was done to the speech. Times are in seconds.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The method that chose the gains.
    pub method: Method,
    /// The SNR that the speech was prepared for, assumed or measured.
    pub snr_db: f32,
    /// The share of the full change that was made, after the fade with SNR and the strength.
    pub depth: f32,
    /// The method's objective, if there was a search.
    pub objective: Option<Objective>,
    /// The levels of the input.
    pub input: Levels,
    /// The levels of the output.
    pub output: Levels,
    /// The change of the A-weighted level.
    pub a_weighted_change_db: f32,
    /// What did not go as asked.
    pub warnings: Vec<Warning>,
    /// The chimes and alarm tones, which pass unchanged.
    pub tones: Vec<Range<f64>>,
    /// The centre of each band of [`WordReport::band_gains_db`].
    pub band_centres_hz: Vec<f32>,
    /// The words that were aligned.
    pub words: Vec<WordReport>,
}

/// An objective at the start and at the end of the search, as a mean over the sentences. Higher is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Objective {
    /// At the starting point.
    pub before: f32,
    /// For the gains that were chosen.
    pub after: f32,
}

/// One word's gains.
#[derive(Clone, Debug, Serialize)]
pub struct WordReport {
    /// The word as it was written.
    pub word: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The change of its energy.
    pub gain_db: f32,
    /// The change of its energy in each band.
    pub band_gains_db: Vec<f32>,
    /// Its phones.
    pub phones: Vec<PhoneReport>,
}

/// One phone's gain.
#[derive(Clone, Debug, Serialize)]
pub struct PhoneReport {
    /// Its name.
    pub phone: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The change of its energy.
    pub gain_db: f32,
}

/// Something that the user should know. The speech was enhanced all the same.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    /// Words of the text were not found in the speech.
    WordsNotFound {
        /// Those words.
        words: Vec<String>,
    },
    /// There is speech that the text does not explain.
    SpeechNotInText {
        /// When it is.
        stretches: Vec<Range<f64>>,
    },
    /// The input was far over full scale, and was turned down to it.
    TurnedDown {
        /// By how much.
        decibels: f32,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 6;
        let list = |mut items: Vec<String>| {
            let more = items.len().saturating_sub(SHOWN);
            items.truncate(SHOWN);
            items.extend((more > 0).then(|| format!("and {more} more")));
            items.join(", ")
        };
        match self {
            Self::WordsNotFound { words } => {
                let words = list(words.iter().map(|word| format!("{word:?}")).collect());
                write!(formatter, "words of the text were not found in the speech: {words}")
            }
            Self::SpeechNotInText { stretches } => {
                let times = list(
                    stretches.iter().map(|time| format!("{:.1}-{:.1} s", time.start, time.end)).collect(),
                );
                write!(
                    formatter,
                    "the text does not match the speech at {times}, which is enhanced without it"
                )
            }
            Self::TurnedDown { decibels } => {
                write!(formatter, "the input is {decibels:.1} dB over full scale, and was turned down to it")
            }
        }
    }
}

/// The gains that were rendered.
#[derive(Clone, Debug)]
pub struct Gains {
    /// Frames by the bands of [`Report::band_centres_hz`], in decibels.
    pub decibels: Array2<f32>,
    /// When the first frame starts.
    pub start: f64,
    /// The time from one frame to the next.
    pub step: f64,
}

impl WordReport {
    /// Sums up `gains_db` over a word of the speech whose band powers are `clean`.
    pub(crate) fn new(word: &Word, clean: ArrayView2<f32>, gains_db: ArrayView2<f32>) -> Self {
        let energies = |start: f64, end: f64| {
            let frames = s![frames_between(GRID.settings(), start, end, &(0..clean.nrows())), ..];
            let before = &clean.slice(frames) + 1e-20;
            let after = gains_db.slice(frames).mapv(|gain| exp(gain / DECIBELS_PER_UNIT)) * &before;
            (before.sum_axis(Axis(0)), after.sum_axis(Axis(0)))
        };
        let change = |before: f32, after: f32| {
            if before > 0.0 {
                (100.0 * decibels((after / before).into()) as f32).round() / 100.0
            } else {
                0.0
            }
        };
        let phones = word.phones.iter().map(|phone| {
            let (before, after) = energies(phone.start, phone.end);
            PhoneReport {
                phone: phone.phone.clone(),
                start: phone.start,
                end: phone.end,
                gain_db: change(before.sum(), after.sum()),
            }
        });
        let (before, after) = energies(word.start, word.end);
        Self {
            word: word.word.clone(),
            start: word.start,
            end: word.end,
            gain_db: change(before.sum(), after.sum()),
            band_gains_db: before.iter().zip(&after).map(|(&before, &after)| change(before, after)).collect(),
            phones: phones.collect(),
        }
    }
}
