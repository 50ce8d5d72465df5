//! `preenhance say`: text in, enhanced speech out.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, bail, ensure};
use preenhance::{MAX_SECONDS, MAX_TEXT_BYTES, Transcript};
use preenhance_audio::{Encoding, Signal};
use preenhance_tts_bridge::BridgeError;

use crate::console::{self, counted, usage};
use crate::engines::{Patience, Speaking, sentences, speak};
use crate::files::refuse_to_replace;
use crate::options::Options;
use crate::outcome::{Telling, enhance, place};
use crate::streams::{Output, file_of};

/// The silence between two sentences, beyond the engine's own.
const PAUSE_SECONDS: f64 = 0.2;

/// Synthesises text, and enhances it for the noise
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance say \"The 7:45 to Leeds leaves from platform 12.\" out.wav --noise station.wav
  tail -f messages.txt | preenhance say --engine flite | aplay")]
pub struct Arguments {
    /// What to say [default, or -: each line of standard input, as it arrives]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Where it goes: a .wav or .flac file [default: standard output]
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    speaking: Speaking,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    telling: Telling,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { options, telling, .. } = arguments;
    let text = arguments.text.as_deref().filter(|text| *text != "-");
    match text {
        None if arguments.text.is_none() && io::stdin().is_terminal() => {
            return Err(usage("give a text, or pipe lines in"));
        }
        Some(text) if is_misspelt_option(text) => {
            return Err(usage(format!("{text} is not an option; to say it, put -- before it")));
        }
        _ => {}
    }
    let output_file = file_of(arguments.output.as_deref());
    let output = Output::new(output_file, false)?;
    refuse_to_replace(output_file, options.files())?;
    telling.check(options.files().chain(output_file))?;
    let (prepared, encoding) = (options.prepare()?, output.encoding(options.encoding, Encoding::Pcm16));
    let synthesizer = arguments.speaking.open(&arguments.patience)?;

    let given = text.map(sentences);
    let whole = telling.needs_whole_message() || given.as_ref().is_some_and(|given| given.len() == 1);
    let mut rate = None;
    let spoken =
        given.map_or_else(input_sentences, |given| Box::new(given.into_iter().map(Ok))).map(|sentence| {
            let sentence = sentence?;
            let speech = speak(&*synthesizer, &sentence, rate)?;
            rate = Some(speech.rate());
            anyhow::Ok((sentence, speech))
        });
    if whole {
        let (text, speech) = joined(spoken)?;
        return telling.deliver(&prepared, speech, Transcript::Text(&text), &output, encoding);
    }
    let mut snrs = 0.0;
    let enhanced = spoken.map(|spoken| {
        let (sentence, speech) = spoken?;
        let enhanced = enhance(&prepared, &speech, Transcript::Text(&sentence))?;
        enhanced.report.warnings.iter().for_each(console::warn);
        snrs += enhanced.report.snr_db;
        Ok(enhanced.signal)
    });
    let count = stream(enhanced, &output, encoding)?;
    if !telling.quiet {
        console::status(format_args!(
            "said {} for {}",
            counted(count, "sentence"),
            place(&prepared, snrs / count as f32)
        ));
    }
    Ok(())
}

/// Taken as text, a misspelt option would make its value the output, and that file would be lost.
fn is_misspelt_option(text: &str) -> bool {
    let name = text.split('=').next().unwrap_or(text);
    let looks_like_one = name.starts_with('-')
        && !name.contains(' ')
        && name.trim_start_matches('-').starts_with(char::is_alphabetic);
    looks_like_one && !std::env::args_os().any(|argument| argument == "--")
}

/// The sentences of standard input. A line's are given as soon as it ends.
fn input_sentences() -> Box<dyn Iterator<Item = anyhow::Result<String>>> {
    let read_line = || {
        let mut line = String::new();
        let length = io::stdin()
            .lock()
            .take(MAX_TEXT_BYTES as u64 + 1)
            .read_line(&mut line)
            .context("cannot read standard input")?;
        ensure!(length <= MAX_TEXT_BYTES, "a line of standard input is longer than {MAX_TEXT_BYTES} bytes");
        Ok((length > 0).then(|| sentences(line.trim_start_matches('\u{feff}'))))
    };
    Box::new(std::iter::from_fn(move || read_line().transpose()).flat_map(|line| match line {
        Ok(sentences) => sentences.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}

fn pause(rate: u32) -> Vec<f32> {
    vec![0.0; (PAUSE_SECONDS * f64::from(rate)) as usize]
}

/// The sentences as one text and one signal.
fn joined(
    mut spoken: impl Iterator<Item = anyhow::Result<(String, Signal)>>,
) -> anyhow::Result<(String, Signal)> {
    let (mut text, first) = spoken.next().ok_or(BridgeError::NoText)??;
    let (rate, mut samples) = (first.rate(), first.mixdown());
    for later in spoken {
        let (sentence, speech) = later?;
        // A blank line ends a sentence even where it has no full stop.
        text.extend(["\n\n", &sentence]);
        samples.extend(pause(rate).iter().chain(&speech.channels()[0]));
        if samples.len() as f64 > MAX_SECONDS * f64::from(rate) {
            bail!("--report and --plot take at most {MAX_SECONDS} s of speech");
        }
    }
    Ok((text, Signal::mono(rate, samples)?))
}

/// Writes each sentence as it comes, and counts them. The next is made while a player holds up the last.
fn stream(
    mut enhanced: impl Iterator<Item = anyhow::Result<Signal>>,
    output: &Output,
    encoding: Encoding,
) -> anyhow::Result<usize> {
    let first = enhanced.next().ok_or(BridgeError::NoText)??;
    let mut writer = output.start(encoding, first.rate(), 1)?;
    let (mut count, (sender, queue)) = (1, mpsc::sync_channel::<Signal>(2));
    thread::scope(|scope| {
        let writing = scope.spawn(|| {
            writer.write(first.channels())?;
            queue.into_iter().try_for_each(|speech| {
                writer.write(&[pause(speech.rate())])?;
                writer.write(speech.channels())
            })
        });
        for speech in enhanced {
            if sender.send(speech?).is_err() {
                break;
            }
            count += 1;
        }
        drop(sender);
        anyhow::Ok(writing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })?;
    writer.finish()?;
    Ok(count)
}
