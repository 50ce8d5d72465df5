//! `preenhance score`: how intelligible a recording of known speech is.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Context;
use preenhance::MAX_SECONDS;
use preenhance_audio::Signal;
use preenhance_metrics::{
    MAX_DELAY_SECONDS, MetricError, find_delay, score_words, siib, stoi, without_delay,
};
use serde::Serialize;

use crate::console::{self, usage};
use crate::engines::{Hearing, Patience};
use crate::files::Text;
use crate::streams::{file_of, open_input};

/// Lengths that differ by no more than this many seconds are those of one signal and its processed copy.
const SAME_LENGTH: f64 = 0.1;

/// Measures how intelligible a recording is, against the clean speech
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance score clean.wav recorded.wav --text \"Mind the gap.\" --recognizer moonshine-base")]
pub struct Arguments {
    /// The clean speech, before any enhancement
    clean: PathBuf,
    /// What reached the listener, at any rate and level; - is standard input
    heard: PathBuf,
    /// How late HEARD is [default: it is found, up to 2 s late or early]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    delay: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    text: Text,
    #[command(flatten)]
    hearing: Hearing,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Default, Serialize)]
struct Scores {
    stoi: Option<f64>,
    estoi: Option<f64>,
    siib: Option<f64>,
    /// For each measure that has no value, why.
    reasons: BTreeMap<&'static str, String>,
    delay_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<Words>,
}

#[derive(Serialize)]
struct Words {
    percent: f64,
    correct: usize,
    total: usize,
    missed: Vec<String>,
    heard: String,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let text = arguments.text.read()?;
    if text.is_some() != arguments.hearing.recognizer.is_some() {
        return Err(usage("words are scored with both --recognizer and a text: give both, or neither"));
    }
    if arguments.delay.is_some_and(|delay| !(-MAX_SECONDS..=MAX_SECONDS).contains(&delay)) {
        return Err(usage(format!("--delay must lie within {MAX_SECONDS} s of zero")));
    }
    if file_of(Some(&arguments.clean)).or(file_of(Some(&arguments.heard))).is_none() {
        return Err(usage("only one of CLEAN and HEARD can be standard input"));
    }
    let clean = open_input(Some(&arguments.clean), None)?.read_all_within(MAX_SECONDS)?;
    let heard = open_input(Some(&arguments.heard), None)?.read_all_within(MAX_SECONDS)?;

    let mut scores = measure(&clean, &heard, arguments.delay)
        .with_context(|| format!("cannot use {}", arguments.clean.display()))?;
    if let Some((text, (_, recognizer))) = text.zip(arguments.hearing.open(&arguments.patience)?) {
        let heard = recognizer.recognize(&heard)?;
        let score = score_words(&text, &heard)?;
        let (percent, correct, total) = (score.percent(), score.correct(), score.total());
        let missed = score.words.into_iter().filter(|word| !word.correct).map(|word| word.word).collect();
        scores.words = Some(Words { percent, correct, total, missed, heard });
    }
    console::print(if arguments.json {
        serde_json::to_string_pretty(&scores)? + "\n"
    } else {
        scores.to_string()
    })
}

fn measure(clean: &Signal, heard: &Signal, given_delay: Option<f64>) -> Result<Scores, MetricError> {
    let (rate, same_length) = (clean.rate(), (clean.seconds() - heard.seconds()).abs() <= SAME_LENGTH);
    let (clean, heard) = (clean.mixdown(), heard.mono_at(rate));
    let seconds = |samples: isize| samples as f64 / f64::from(rate);
    let given = given_delay.map(|delay| (delay * f64::from(rate)).round() as isize);
    let delay = given.or_else(|| find_delay(&clean, &heard, rate));
    let aligned = without_delay(&heard, delay.unwrap_or(0), clean.len());
    let (both, siib) = (stoi(&clean, &aligned, rate), siib(&clean, &aligned, rate));

    let mut scores = Scores { delay_seconds: delay.map(seconds), ..Scores::default() };
    let lost =
        format!("the clean speech was not found in the recording, up to {MAX_DELAY_SECONDS} s late or early");
    match (delay, &both) {
        (_, Err(MetricError::Silent)) => return Err(MetricError::Silent),
        (None, Ok(_)) if same_length => {
            console::warn(format_args!("{lost}; their lengths agree, so no delay is assumed"))
        }
        (None, Ok(_)) => {
            scores.reasons =
                ["stoi", "estoi", "siib"].map(|name| (name, format!("{lost}: give --delay"))).into();
            return Ok(scores);
        }
        _ => {
            let delay = delay.unwrap_or(0);
            let missing =
                seconds((-delay).max(0) + (clean.len() as isize + delay - heard.len() as isize).max(0));
            if missing > SAME_LENGTH {
                console::warn(format_args!(
                    "the recording lacks {missing:.1} s of the clean file, which counts as unheard"
                ));
            }
        }
    }
    let mut keep = |name, result: Result<f64, MetricError>| {
        result.map_err(|reason| scores.reasons.insert(name, reason.to_string())).ok()
    };
    scores.stoi = keep("stoi", both.clone().map(|both| both.standard));
    scores.estoi = keep("estoi", both.map(|both| both.extended));
    scores.siib = keep("siib", siib);
    Ok(scores)
}

impl Display for Scores {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let measures = [
            ("stoi", self.stoi, 3, ""),
            ("estoi", self.estoi, 3, ""),
            ("siib", self.siib, 1, " bits a second"),
        ];
        for (name, value, decimals, unit) in measures {
            let shown = value.map_or_else(
                || format!("none: {}", self.reasons[name]),
                |value| format!("{value:.decimals$}{unit}"),
            );
            writeln!(formatter, "{:8}{shown}", name.to_uppercase())?;
        }
        if let Some(delay) = self.delay_seconds {
            writeln!(formatter, "delay   {delay:.3} s")?;
        }
        if let Some(Words { percent, correct, total, missed, heard }) = &self.words {
            writeln!(formatter, "words   {percent:.1}% ({correct} of {total})\nheard   {heard}")?;
            if !missed.is_empty() {
                writeln!(formatter, "missed  {}", missed.join(" "))?;
            }
        }
        Ok(())
    }
}
