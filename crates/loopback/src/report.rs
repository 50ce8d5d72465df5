//! An experiment's results, as they go into JSON.

use std::fmt;

use preenhance_near_end::{Budget, Effort, Method};
use serde::Serialize;

use crate::{Arm, Estimate, LoopbackError};

/// Rises when a field changes its meaning or goes, and not when one is added.
pub const FORMAT_VERSION: u32 = 1;

/// The results of [`Experiment::run`](crate::Experiment::run). Its `Display` is a table for a terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The version of this layout.
    pub format_version: u32,
    /// The experiment's seed.
    pub seed: u64,
    /// The recogniser's name.
    pub recognizer: Option<String>,
    /// The per cent of words that it gets right in the clean speech.
    pub words_in_quiet: Option<f64>,
    /// What the gains in dB are measured at.
    pub criterion: Criterion,
    /// The path of the sound, in words.
    pub channel: String,
    /// The near end's method in [`Arm::Both`].
    pub method: Method,
    /// The near end's effort.
    pub effort: Effort,
    /// What the near end may not exceed.
    pub budget: Budget,
    /// Where the mask came from, in words, if an arm has one.
    pub mask: Option<String>,
    /// What the reader should know: sentences that were left out, too short, or unlike their text.
    pub notes: Vec<String>,
    /// The sentences that were scored.
    pub sentences: Vec<SentenceReport>,
    /// The results in each noise.
    pub noises: Vec<NoiseReport>,
    #[serde(skip)]
    pub(crate) example: Example,
}

/// The sentence that the page plays.
#[derive(Clone, Debug)]
pub struct Example {
    pub index: usize,
    pub clean: Vec<f32>,
}

/// The score at which the arms' SNRs are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Criterion {
    /// Half of the words.
    Words,
    /// An ESTOI of 0.3, which stands in where there are no word scores.
    Estoi,
}

/// One of the sentences that were scored.
#[derive(Clone, Debug, Serialize)]
pub struct SentenceReport {
    /// Its name in its corpus, or its number.
    pub name: String,
    /// Its text.
    pub text: Option<String>,
    /// Its duration.
    pub seconds: f64,
    /// The words that are scored, as they are spoken.
    pub words: Vec<String>,
    /// What the recogniser heard in the clean speech.
    pub heard_in_quiet: Option<String>,
}

/// The results in one noise.
#[derive(Clone, Debug, Serialize)]
pub struct NoiseReport {
    /// The noise's name.
    pub name: String,
    /// How much of it both ends could learn from.
    pub earlier_seconds: f64,
    /// How much of it the mixed cuts were drawn from.
    pub later_seconds: f64,
    /// One for each arm, with plain speech first.
    pub gains: Vec<Gain>,
    /// One for each SNR, rising.
    pub conditions: Vec<Condition>,
    /// The condition in which the arms differ most.
    #[serde(skip)]
    pub(crate) featured: usize,
}

/// How much more noise an arm bears than plain speech does.
#[derive(Clone, Debug, Serialize)]
pub struct Gain {
    /// The arm.
    pub arm: Arm,
    /// The SNR at which it meets the [`Criterion`].
    pub threshold_db: Option<Estimate>,
    /// Plain speech's threshold, less its own.
    pub gain_db: Option<Estimate>,
    /// Why there is no gain to give.
    pub reason: Option<String>,
}

/// The results in one noise at one SNR.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    /// The level of the unmodified speech over that of the noise.
    pub snr_db: f32,
    /// One for each arm, with plain speech first.
    pub arms: Vec<Cell>,
}

/// One arm's results in one noise at one SNR. The reference is always the unmodified speech.
#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    /// The arm.
    pub arm: Arm,
    /// Words correct, in per cent.
    pub words: Option<Estimate>,
    /// The mean STOI of the sentences that are long enough.
    pub stoi: Option<Estimate>,
    /// Their mean ESTOI.
    pub estoi: Option<Estimate>,
    /// The SIIB, in bits a second, of the first two minutes of sentences.
    pub siib: Option<f64>,
    /// Why there is none.
    pub siib_reason: Option<String>,
    /// The mean change of the energy that was played.
    pub level_change_db: f64,
    /// One for each sentence.
    pub sentences: Vec<Heard>,
    /// What reached the listener of the example, in the featured condition.
    #[serde(skip)]
    pub(crate) example: Vec<f32>,
}

/// What became of one sentence.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Heard {
    /// What the recogniser heard.
    pub transcript: Option<String>,
    /// How many words were scored.
    pub words: usize,
    /// The places in [`SentenceReport::words`] of those that it missed.
    pub missed: Vec<usize>,
    /// Its STOI.
    pub stoi: Option<f64>,
    /// Its ESTOI.
    pub estoi: Option<f64>,
}

impl Criterion {
    pub(crate) fn level(self) -> f64 {
        if self == Self::Words { 50.0 } else { 0.3 }
    }

    pub(crate) fn of(self, cell: &Cell) -> Option<Estimate> {
        if self == Self::Words { cell.words } else { cell.estoi }
    }

    pub(crate) fn title(self) -> &'static str {
        if self == Self::Words { "Words correct, %" } else { "ESTOI" }
    }

    /// A cell's score as it is printed.
    pub(crate) fn show(self, cell: &Cell) -> String {
        let decimals = if self == Self::Words { 1 } else { 3 };
        self.of(cell).map_or_else(|| "-".into(), |score| format!("{:.decimals$}", score.value))
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Words => formatter.write_str("half of the words"),
            Self::Estoi => write!(formatter, "an ESTOI of {}", self.level()),
        }
    }
}

impl Report {
    /// Every figure and transcript.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report holds only text, numbers and lists") + "\n"
    }

    /// One page that needs no other file, no network and no script.
    pub fn to_html(&self) -> Result<String, LoopbackError> {
        crate::page::render(self)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for noise in &self.noises {
            write!(formatter, "{}\n{:22}", noise.name, self.criterion.title())?;
            for condition in &noise.conditions {
                write!(formatter, "{:>8}", format!("{} dB", condition.snr_db))?;
            }
            writeln!(formatter, "   gain at {}", self.criterion)?;
            for (place, gain) in noise.gains.iter().enumerate() {
                write!(formatter, "{:22}", gain.arm)?;
                for condition in &noise.conditions {
                    write!(formatter, "{:>8}", self.criterion.show(&condition.arms[place]))?;
                }
                match (gain.gain_db, &gain.reason) {
                    (Some(gain), _) if place > 0 => writeln!(formatter, "   {:+.1} dB", gain.value)?,
                    (None, Some(reason)) if place == 0 || Some(reason) != noise.gains[0].reason.as_ref() => {
                        writeln!(formatter, "   ({reason})")?
                    }
                    _ => writeln!(formatter)?,
                }
            }
        }
        Ok(())
    }
}
