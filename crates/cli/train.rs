//! `train`: new models for the near end.

use std::path::{Path, PathBuf};

use anyhow::Context;
use preenhance_aligner::TrainOptions;
use preenhance_audio::{AudioError, Corpus, Signal, Utterance};
use preenhance_near_end::{Enhancer, ListenerOptions, train_listener};
use preenhance_store::AtomicFile;

use crate::{console, files};

/// The progress bar's steps.
const PERCENT: f32 = 100.0;

/// Train a model for the near end, to use with --model
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  preenhance train aligner LibriSpeech/train-clean-5 -o aligner.safetensors"
)]
pub struct Arguments {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Train the phone HMMs from a flat start
    #[command(after_help = "Example:\n  preenhance train aligner prompts.tsv -o aligner.safetensors")]
    Aligner {
        #[command(flatten)]
        common: Common,
        /// The most Gaussians in a state
        #[arg(long, value_name = "N", default_value_t = TrainOptions::default().components as u16,
              value_parser = clap::value_parser!(u16).range(1..=256))]
        components: u16,
    },
    /// Train the listener, and the network that predicts its gains
    #[command(
        after_help = "Example:\n  preenhance train listener prompts.tsv --noise hall.wav street.wav -o listener.safetensors"
    )]
    Listener {
        #[command(flatten)]
        common: Common,
        /// Recordings of noise. Babble and steady noise are made from the speech, with or without these
        #[arg(long, value_name = "FILE", num_args = 1..)]
        noise: Vec<PathBuf>,
        /// The aligner that labels the speech [default: the embedded one]
        #[arg(long, value_name = "FILE")]
        model: Option<PathBuf>,
        /// Training steps of the listener, each on a minute of speech
        #[arg(long, value_name = "N", default_value_t = ListenerOptions::default().listener_steps as u32,
              value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
        listener_steps: u32,
        /// Training steps of the predictor
        #[arg(long, value_name = "N", default_value_t = ListenerOptions::default().predictor_steps as u32,
              value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
        predictor_steps: u32,
    },
}

#[derive(clap::Args)]
struct Common {
    /// Speech with transcripts: manifests, or LibriSpeech, LJSpeech or Kaldi folders
    #[arg(value_name = "CORPUS", required = true)]
    corpora: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Your own pronunciations
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
}

/// The recordings that have transcripts.
struct Transcribed(Vec<(Utterance, String)>);

impl Transcribed {
    fn open(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut all = Vec::new();
        for path in paths {
            let corpus = Corpus::open(path)?;
            corpus.warnings().iter().for_each(console::warn);
            all.extend(corpus.utterances().iter().filter_map(|one| Some((one.clone(), one.text.clone()?))));
        }
        Ok(Self(all))
    }

    fn read(&self, index: usize) -> Result<(Signal, String), AudioError> {
        Ok((self.0[index].0.read()?, self.0[index].1.clone()))
    }
}

fn read_noise(path: &Path) -> anyhow::Result<Signal> {
    let noise = preenhance_audio::read(path)?;
    anyhow::ensure!(
        noise.channels().iter().flatten().any(|&x| x != 0.0),
        "the noise {} is silent",
        path.display()
    );
    Ok(noise)
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let (Kind::Aligner { common, .. } | Kind::Listener { common, .. }) = &arguments.kind;
    files::refuse_to_replace(
        [&common.output],
        common.corpora.iter().chain(&common.lexicon).map(PathBuf::as_path),
    )?;
    let lexicon = files::read_lexicon(common.lexicon.as_deref())?;
    let speech = Transcribed::open(&common.corpora)?;
    let count = speech.0.len();
    // An output that cannot be written should fail now, and not after the training.
    drop(AtomicFile::create(&common.output)?);
    let bar = console::progress("training", PERCENT as usize);
    let progress = |share: f32| bar.set_position((share * PERCENT) as u64);
    let (bytes, used, summary) = match &arguments.kind {
        Kind::Aligner { components, .. } => {
            let read = |index| speech.read(index).map(|(signal, text)| (signal, lexicon.transcribe(&text)));
            let trained = preenhance_aligner::train(
                count,
                read,
                TrainOptions { components: (*components).into() },
                progress,
            )?;
            let rounds = &trained.log_likelihoods;
            let (first, last) =
                rounds.first().zip(rounds.last()).context("there was no round of training")?;
            (
                trained.model.to_bytes()?,
                trained.utterances,
                format!("log-likelihood of a frame {first:.1} to {last:.1}"),
            )
        }
        Kind::Listener { noise, model, listener_steps, predictor_steps, .. } => {
            files::refuse_to_replace([&common.output], noise.iter().chain(model).map(PathBuf::as_path))?;
            let mut enhancer = Enhancer::default().with_lexicon(lexicon);
            if let Some(path) = model {
                enhancer = files::read_model(path, |bytes| enhancer.with_model(bytes))?;
            }
            let noises = noise.iter().map(|path| read_noise(path)).collect::<Result<Vec<_>, _>>()?;
            let options = ListenerOptions {
                listener_steps: *listener_steps as usize,
                predictor_steps: *predictor_steps as usize,
            };
            let trained =
                train_listener(&enhancer, count, |index| speech.read(index), &noises, options, progress)?;
            let ((surprise_before, surprise), (objective_before, objective)) =
                (trained.surprise, trained.objective);
            let summary = format!(
                "cross-entropy {surprise_before:.2} to {surprise:.2}, objective {objective_before:.2} to {objective:.2}"
            );
            (trained.bytes, trained.utterances, summary)
        }
    };
    drop(bar);
    preenhance_store::write_atomically(&common.output, &bytes)?;
    console::status(format_args!(
        "{}: trained on {used} of {count} recordings; {summary}",
        common.output.display()
    ));
    Ok(())
}
