//! `preenhance mask`: the far end's commands, and the recordings that they share.

mod apply;
mod eval;
mod train;

use std::borrow::Cow;
use std::path::Path;

use anyhow::ensure;
use preenhance_audio::{Corpus, Signal, Utterance};
use preenhance_far_end::{MaskError, MaskModel};
use rayon::prelude::*;

use crate::{console, files};

/// Training holds its speech in memory, twice: at 16 kHz this is 9 GB.
const MOST_SPEECH_HOURS: f64 = 20.0;
/// No classifier looks above half of this rate.
const HIGHEST_RATE: u32 = 16_000;

/// Removes noise from speech that is already mixed with it, with a mask that is learnt for one place
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance mask train --speech sentences/ --noise workshop.wav -o workshop.safetensors
  preenhance mask apply noisy.wav clear.wav --model workshop.safetensors")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Train(train::Train),
    Adapt(train::Adapt),
    Apply(apply::Arguments),
    Eval(eval::Eval),
    Table(eval::Table),
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let result = match &arguments.command {
        Command::Train(arguments) => train::train(arguments),
        Command::Adapt(arguments) => train::adapt(arguments),
        Command::Apply(arguments) => apply::run(arguments),
        Command::Eval(arguments) => eval::eval(arguments),
        Command::Table(arguments) => eval::table(arguments),
    };
    result.map_err(|error| match error.downcast_ref() {
        Some(MaskError::OutOfRange { .. } | MaskError::Components(_)) => console::usage(error),
        _ => error,
    })
}

/// The model in a file, or else the embedded one.
fn read_model(path: Option<&Path>) -> anyhow::Result<Cow<'static, MaskModel>> {
    Ok(match path {
        Some(path) => Cow::Owned(files::read_model(path, MaskModel::from_bytes)?),
        None => Cow::Borrowed(MaskModel::general()),
    })
}

/// The first `limit` recordings of a corpus, in mono. None of its files may be the command's `output`.
fn read_speech(path: &Path, limit: Option<u32>, output: Option<&Path>) -> anyhow::Result<Vec<Signal>> {
    let corpus = Corpus::open(path)?;
    files::refuse_to_replace(output, corpus.utterances().iter().filter_map(Utterance::file).chain([path]))?;
    let spoken = corpus.utterances().iter().filter(|utterance| !utterance.non_speech);
    let chosen: Vec<_> = spoken.take(limit.map_or(usize::MAX, |limit| limit as usize)).collect();
    let (mut speech, mut seconds) = (Vec::new(), 0.0);
    for some in chosen.chunks(256) {
        let signals = some.par_iter().map(|utterance| {
            let signal = utterance.read()?;
            let rate = signal.rate().min(HIGHEST_RATE);
            Signal::mono(rate, signal.mono_at(rate))
        });
        for signal in signals.collect::<Vec<_>>() {
            let signal = signal?;
            seconds += signal.seconds();
            speech.push(signal);
        }
        ensure!(
            seconds <= 3600.0 * MOST_SPEECH_HOURS,
            "{} has more than {MOST_SPEECH_HOURS} hours of speech: take a part with --sentences",
            path.display()
        );
    }
    Ok(speech)
}

/// Runs `work`, which reports the share of it that is done, under a progress bar.
fn with_progress<T>(label: &str, work: impl FnOnce(&dyn Fn(f32)) -> T) -> T {
    let bar = console::progress(label, 100);
    work(&|done| bar.set_position((100.0 * done) as u64))
}
