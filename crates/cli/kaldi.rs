//! `preenhance kaldi features` and `preenhance kaldi import`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use preenhance_aligner::{KaldiFeatures, KaldiSources, import_kaldi};
use preenhance_audio::{Utterance, resample};
use preenhance_kaldi_io::{ArkWriter, MfccOptions, Mode, Value};
use preenhance_lexicon::Phone;
use preenhance_store::write_atomically;

use crate::console::{self, counted};
use crate::corpus::Sharing;
use crate::files::refuse_to_replace;
use crate::options::rate_parser;
use crate::streams::file_of;

/// Write features for Kaldi, or import its models
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance kaldi features data/train ark,scp:mfcc.ark,feats.scp
  preenhance kaldi import exp/mono -o mono.safetensors")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Features(Features),
    Import(Import),
}

/// Write the MFCCs of a corpus as compute-mfcc-feats does, without dither
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance kaldi features data/train ark,scp:mfcc.ark,feats.scp --config conf/mfcc.conf")]
struct Features {
    /// A Kaldi data folder, or any other corpus
    corpus: PathBuf,
    /// An archive's name, or as in Kaldi: ark:FILE, ark,t:FILE or ark,scp:FILE,INDEX; - is standard output
    #[arg(value_name = "OUT", value_parser = parse_destination)]
    destination: Destination,
    /// Kaldi's mfcc.conf [default: Kaldi's defaults]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The rate to compute at, in place of the configuration's; audio at a higher one is resampled
    #[arg(long, value_name = "HZ", value_parser = rate_parser())]
    rate: Option<u32>,
    #[command(flatten)]
    sharing: Sharing,
}

/// Turn a monophone model into one for --model
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance kaldi import exp/mono -o mono.safetensors
  preenhance align speech.wav --text \"yes no\" --model mono.safetensors")]
struct Import {
    /// A final.mdl, or the folder that holds it
    #[arg(value_name = "MODEL")]
    source: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Its phones.txt [default: beside the model, or in the recipe's data/lang]
    #[arg(long, value_name = "FILE")]
    phones: Option<PathBuf>,
    /// The mfcc.conf that it was trained with [default: in the recipe's conf]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The phone that models pauses, in any letter case
    #[arg(long, value_name = "PHONE", default_value = "SIL")]
    silence: String,
}

/// Where an archive goes: what Kaldi calls a wspecifier.
#[derive(Clone)]
struct Destination {
    archive: PathBuf,
    script: Option<PathBuf>,
    mode: Mode,
}

fn parse_destination(text: &str) -> Result<Destination, &'static str> {
    let is_flag = |flag| ["ark", "scp", "t", "b", "f", "nf"].contains(&flag);
    let (flags, names) =
        text.split_once(':').filter(|(flags, _)| flags.split(',').all(is_flag)).unwrap_or(("ark", text));
    let has = |wanted| flags.split(',').any(|flag| flag == wanted);
    let (archive, script) = match names.split_once(',') {
        _ if !has("ark") => return Err("the features go to an archive: start with ark"),
        _ if names.trim_start().starts_with('|') => {
            return Err("no command is run: write to - and pipe that on");
        }
        _ if !has("scp") => (names, None),
        Some((archive, script)) if archive != "-" && script != "-" => (archive, Some(script.into())),
        _ => return Err("ark,scp takes two files, such as ark,scp:mfcc.ark,feats.scp"),
    };
    Ok(Destination {
        archive: archive.into(),
        script,
        mode: if has("t") { Mode::Text } else { Mode::Binary },
    })
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    match &arguments.command {
        Command::Features(arguments) => features(arguments),
        Command::Import(arguments) => import(arguments),
    }
}

fn features(arguments: &Features) -> anyhow::Result<()> {
    let Features { destination: Destination { archive, script, mode }, config, sharing, .. } = arguments;
    let mut options = config.as_deref().map(MfccOptions::read).transpose()?.unwrap_or_default();
    options.sample_frequency = arguments.rate.map_or(options.sample_frequency, |rate| rate as f32);
    let name = config.as_deref().unwrap_or(Path::new("the settings")).display();
    let extractor = KaldiFeatures::new(&options).with_context(|| format!("cannot use {name}"))?;
    let corpus = sharing.open(&arguments.corpus, None)?;
    let lists = ["wav.scp", "text", "utt2spk", "segments"].map(|name| arguments.corpus.join(name));
    let sources =
        sharing.files(&arguments.corpus, &corpus).chain(lists.iter().chain(config).map(PathBuf::as_path));
    refuse_to_replace(script.iter().chain([archive]), sources)?;
    refuse_to_replace(script, [archive.as_path()])?;

    let mut writer = match file_of(Some(archive)) {
        Some(path) => ArkWriter::create(path, *mode)?,
        None => ArkWriter::new(io::stdout(), "standard output", *mode),
    };
    let work = |utterance: &Utterance| {
        let (signal, rate) = (utterance.read()?, extractor.rate());
        let (first, own) = (&signal.channels()[0], signal.rate());
        ensure!(own >= rate, "its rate is {own} Hz, under the features' {rate} Hz; give --rate {own}");
        Ok(if own == rate {
            extractor.compute(first)
        } else {
            extractor.compute(&resample(first, own, rate))
        })
    };
    let failures = sharing.each("computing", &corpus, work, |utterance, features| {
        Ok(writer.write(&key_of(&utterance.id), &Value::FloatMatrix(features))?)
    })?;
    let index = writer.finish()?;
    script.as_deref().map(|path| index.write(path)).transpose()?;
    failures.finish()
}

/// A Kaldi key has no white space, so that is escaped as in a URL.
fn key_of(id: &str) -> String {
    let escaped = |letter: char| match letter.is_whitespace() || letter.is_control() {
        true => format!("%{:02X}", u32::from(letter)),
        false => letter.into(),
    };
    id.chars().map(escaped).collect()
}

fn import(arguments: &Import) -> anyhow::Result<()> {
    let Import { source, output, phones, config, silence } = arguments;
    let sources = KaldiSources::find(source, phones.clone(), config.clone())?;
    refuse_to_replace([output], [&sources.model, &sources.phones, &sources.config].map(PathBuf::as_path))?;
    let model = import_kaldi(&sources, silence)?;
    write_atomically(output, &model.to_bytes()?)?;
    let lacking: Vec<_> = Phone::all().map(Phone::name).filter(|name| model.phone(name).is_none()).collect();
    if !lacking.is_empty() {
        console::warn(format_args!(
            "the model lacks {}; spell words that have them with its own phones, in a --lexicon",
            lacking.join(" ")
        ));
    }
    console::status(format_args!(
        "imported {} and {}, with the features of {}",
        counted(model.phones().len(), "phone"),
        counted(model.mixtures().len(), "mixture"),
        sources.config.display()
    ));
    Ok(())
}
