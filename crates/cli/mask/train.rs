//! `preenhance mask train` and `mask adapt`.

use std::path::PathBuf;

use preenhance_audio::Signal;
use preenhance_far_end::{Classifier, MaskError, MaskModel, Training};
use preenhance_store::{AtomicFile, write_atomically};

use super::{read_model, read_speech, with_progress};
use crate::console::{self, usage};
use crate::files::refuse_to_replace;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A network that sees all bands and their context
    Context,
    /// Kim and Loizou's Gaussian mixtures, which help only in noise that repeats
    Gmm,
}

/// Learns a mask from a recording of a place and some clean speech
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance mask train --speech sentences/ --noise workshop.wav -o workshop.safetensors")]
pub struct Train {
    #[command(flatten)]
    lesson: Lesson,
    /// What decides between speech and noise
    #[arg(long, value_enum, default_value = "context")]
    classifier: Kind,
    /// For gmm: components in each mixture, a multiple of 8 up to the paper's 256 [default: 32]
    #[arg(long, value_name = "N")]
    components: Option<usize>,
    /// For context: start from random weights, and add babble and hiss, to make a model for any place
    #[arg(long)]
    general: bool,
}

/// Goes on from a saved model with new noise or speech, without the old recordings
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance mask adapt workshop.safetensors --speech sentences/ --noise new-saw.wav -o workshop.safetensors")]
pub struct Adapt {
    /// The model to start from, of either classifier
    model: PathBuf,
    #[command(flatten)]
    lesson: Lesson,
}

#[derive(clap::Args)]
struct Lesson {
    /// Clean speech, best of the talkers who will be heard. It needs no transcripts
    #[arg(long, value_name = "CORPUS")]
    speech: PathBuf,
    /// Recordings of the place, without the talkers
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    noise: Vec<PathBuf>,
    /// The model to write. An old one stays whole until the new one is complete
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Use only the corpus's first sentences
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sentences: Option<u32>,
    /// The SNRs to mix at: their range for context [default: -15 10], each of them for gmm [default: -5 0 5]
    #[arg(long, value_name = "DB", num_args = 1.., allow_negative_numbers = true)]
    snr: Vec<f32>,
    /// For context: steps of training, each on 25 s of mixtures [default: 2000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
}

type Outcome = Result<MaskModel, MaskError>;

impl Lesson {
    /// Reads the recordings, has `learn` make a model of them, and saves it.
    fn give(
        &self,
        classifier: Classifier,
        components: Option<usize>,
        learn: impl FnOnce(&[Signal], &[Signal], &Training, &dyn Fn(f32)) -> Outcome,
    ) -> anyhow::Result<()> {
        match classifier {
            Classifier::Gmm if self.steps.is_some() => {
                return Err(usage("--steps is for the context classifier"));
            }
            Classifier::Context if components.is_some() => {
                return Err(usage("--components is for --classifier gmm"));
            }
            _ => (),
        }
        let usual = Training::default();
        let training = Training {
            snrs: self.snr.clone(),
            steps: self.steps.unwrap_or(usual.steps),
            components: components.unwrap_or(usual.components),
        };
        refuse_to_replace([&self.output], self.noise.iter().map(PathBuf::as_path))?;
        // An output that cannot be written should fail now, and not after the training.
        drop(AtomicFile::create(&self.output)?);
        let noises =
            self.noise.iter().map(|path| preenhance_audio::read(path)).collect::<Result<Vec<_>, _>>()?;
        let speech = read_speech(&self.speech, self.sentences, Some(&self.output))?;
        let model = with_progress("Training", |progress| learn(&speech, &noises, &training, progress))?;
        write_atomically(&self.output, &model.to_bytes()?)?;
        let seconds = |signals: &[Signal]| signals.iter().map(Signal::seconds).sum::<f64>();
        console::status(format_args!(
            "Wrote {}, trained on {} ({:.0} s) and {:.0} s of noise",
            self.output.display(),
            console::counted(speech.len(), "sentence"),
            seconds(&speech),
            seconds(&noises)
        ));
        Ok(())
    }
}

pub fn train(arguments: &Train) -> anyhow::Result<()> {
    let classifier = match arguments.classifier {
        Kind::Context => Classifier::Context,
        Kind::Gmm if arguments.general => return Err(usage("--general is for the context classifier")),
        Kind::Gmm => Classifier::Gmm,
    };
    arguments.lesson.give(classifier, arguments.components, |speech, noises, training, progress| {
        if arguments.general {
            MaskModel::train_general(speech, noises, training, progress)
        } else {
            MaskModel::train(classifier, speech, noises, training, progress)
        }
    })
}

pub fn adapt(arguments: &Adapt) -> anyhow::Result<()> {
    let model = read_model(Some(&arguments.model))?;
    arguments.lesson.give(model.classifier(), None, |speech, noises, training, progress| {
        model.adapt(speech, noises, training, progress)
    })
}
