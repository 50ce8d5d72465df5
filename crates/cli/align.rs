//! `preenhance align`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use preenhance::{Alignment, Enhancer, MAX_SECONDS, Warning};
use preenhance_aligner::Aligned;
use preenhance_audio::{Reader, Signal, Utterance};
use preenhance_store::write_atomically;
use serde::Serialize;

use crate::console::{self, usage};
use crate::corpus::{Sharing, mirror};
use crate::files::{Text, make_parent, refuse_to_replace};
use crate::options::{Models, rate_parser};
use crate::streams::{file_of, open_input};

/// Find when each word and phone is spoken
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance align speech.wav --text \"The 7:45 to Leeds\"
  preenhance align prompts/ --format textgrid -o grids/")]
pub struct Arguments {
    /// A recording, with --text or --text-file; or a corpus, which has its own texts [default: standard input]
    #[arg(value_name = "IN|CORPUS")]
    input: Option<PathBuf>,
    /// The form of the result; a corpus gives one line of JSON for each recording
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// A file for the result, or for a corpus a folder with a file for each recording [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    text: Text,
    /// IN is 16-bit mono PCM at this rate, with no header
    #[arg(long, value_name = "HZ", value_parser = rate_parser(), help_heading = "Input")]
    raw: Option<u32>,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    sharing: Sharing,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Json,
    Textgrid,
    Ctm,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Textgrid => "TextGrid",
            Self::Ctm => "ctm",
        }
    }

    fn write(self, alignment: &Alignment, id: &str, seconds: f64) -> String {
        match self {
            Self::Json => alignment.to_json() + "\n",
            Self::Textgrid => alignment.to_textgrid(seconds),
            Self::Ctm => alignment.to_ctm(id),
        }
    }
}

/// A line of a corpus's JSON.
#[derive(Serialize)]
struct Line<'a> {
    id: &'a str,
    #[serde(flatten)]
    alignment: &'a Alignment,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    // A manifest in a pipe can be read only once.
    let is_audio = |path: &Path| path.is_file() && Reader::open(path).is_ok();
    let (input, output) = (file_of(arguments.input.as_deref()), file_of(arguments.output.as_deref()));
    match (arguments.text.read()?, input) {
        (Some(_), Some(folder)) if folder.is_dir() => {
            Err(usage("a corpus has its own texts: leave out --text"))
        }
        (Some(text), _) => align_one(arguments, input, output, &text),
        (None, Some(corpus)) if arguments.raw.is_none() && !is_audio(corpus) => {
            align_corpus(arguments, corpus, output)
        }
        (None, _) => Err(usage("give the recording's text with --text or --text-file")),
    }
}

/// The alignment, and what to warn of. It is an error if none of the text is found.
fn align(enhancer: &Enhancer, speech: &Signal, text: &str) -> anyhow::Result<(Alignment, Vec<String>)> {
    let Aligned { alignment, missed, unexplained } = enhancer.align(speech, text)?;
    ensure!(!alignment.words.is_empty() || !missed.is_empty(), "the text has no words");
    ensure!(!alignment.words.is_empty(), "none of the text was found in the speech");
    let mut warnings = Vec::new();
    warnings.extend((!missed.is_empty()).then(|| Warning::WordsNotFound { words: missed }.to_string()));
    warnings.extend(unexplained.first().map(|first| {
        let stretches = console::counted(unexplained.len(), "place");
        format!("the text lacks what is said in {stretches}, first at {:.1}-{:.1} s", first.start, first.end)
    }));
    Ok((alignment, warnings))
}

fn align_one(
    arguments: &Arguments,
    input: Option<&Path>,
    output: Option<&Path>,
    text: &str,
) -> anyhow::Result<()> {
    refuse_to_replace(output, arguments.models.files().chain(arguments.text.file()).chain(input))?;
    let extension = output.and_then(Path::extension).unwrap_or_default().to_string_lossy();
    let format = arguments.format.or(clap::ValueEnum::from_str(&extension, true).ok()).unwrap_or_default();
    let enhancer = arguments.models.enhancer()?;
    let speech = open_input(input, arguments.raw)?.read_all_within(MAX_SECONDS)?;
    let (alignment, warnings) = align(&enhancer, &speech, text)?;
    warnings.iter().for_each(console::warn);
    let id = input.and_then(Path::file_stem).map_or("stdin".into(), |stem| stem.to_string_lossy());
    let result = format.write(&alignment, &id, speech.seconds());
    match output {
        Some(path) => Ok(write_atomically(path, result.as_bytes())?),
        None => console::print(result),
    }
}

fn align_corpus(arguments: &Arguments, path: &Path, folder: Option<&Path>) -> anyhow::Result<()> {
    let format = arguments.format.unwrap_or_default();
    if format == Format::Textgrid && folder.is_none() {
        return Err(usage("a TextGrid holds one recording: name a folder for them with --output"));
    }
    let enhancer = arguments.models.enhancer()?;
    let corpus = arguments.sharing.open(path, None)?;
    if corpus.utterances().iter().all(|utterance| utterance.text.is_none()) {
        bail!(
            "{} has no transcripts: put a .txt beside each recording, or give --transcripts",
            path.display()
        );
    }
    let place = folder.map(|folder| mirror(&corpus, folder, format.extension()));
    let work = |utterance: &Utterance| {
        let Some(text) = &utterance.text else {
            return if utterance.non_speech { Ok(Default::default()) } else { bail!("it has no transcript") };
        };
        let speech = utterance.read()?;
        let (alignment, warnings) = align(&enhancer, &speech, text)?;
        let mut result = match (format, &place) {
            (Format::Json, None) => {
                serde_json::to_string(&Line { id: &utterance.id, alignment: &alignment })? + "\n"
            }
            _ => format.write(&alignment, &utterance.id, speech.seconds()),
        };
        if let Some(file) = place.as_ref().map(|place| place(utterance)) {
            make_parent(&file)?;
            write_atomically(&file, std::mem::take(&mut result).as_bytes())?;
        }
        Ok((result, warnings))
    };
    let take = |utterance: &Utterance, (result, warnings): (String, Vec<String>)| {
        warnings.iter().for_each(|warning| console::warn(format_args!("{}: {warning}", utterance.id)));
        console::print(result)
    };
    arguments.sharing.each("aligning", &corpus, work, take)?.finish()
}
