//! `preenhance loopback`: a listening test by machine, and its report.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use preenhance::{BuiltInNoise, Settings, Snr};
use preenhance_audio::{Corpus, Signal, read};
use preenhance_far_end::{MaskModel, Masking, Training};
use preenhance_loopback::{
    Arm, Channel, DEFAULT_SNRS, Experiment, MAX_SPEECH_SECONDS, Mask, Masker, Sentence,
};
use preenhance_store::{AtomicFile, read_text};
use preenhance_tts_bridge::Synthesizer;

use crate::console::{self, usage};
use crate::engines::{Hearing, Patience, Speaking, sentences, speak};
use crate::files::{Text, make_parent, read_model, refuse_to_replace};
use crate::options::{Models, Shaping};

/// The terminal shows this many of the report's notes.
const MOST_NOTES: usize = 5;

/// Plays speech into noise, in simulation, and reports how much each end helps
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance loopback --text-file announcements.txt --noise station.wav --out report
  preenhance loopback --speech prompts/ --noise cafe.wav --snr -12 -8 -4 0 --recognizer moonshine-base --out report")]
#[command(group = clap::ArgGroup::new("source").required(true).args(["speech", "text", "text_file"]))]
pub struct Arguments {
    /// The folder for report.html and report.json
    #[arg(long, short, value_name = "FOLDER")]
    out: PathBuf,
    /// What is compared with plain speech: likelihood, listener, mask, both [default: all]
    #[arg(long, value_name = "ARM", num_args = 1.., value_delimiter = ',')]
    arms: Vec<Arm>,
    /// Chooses the cuts of noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Recordings to score, in place of a text that is synthesised
    #[arg(long, value_name = "CORPUS", help_heading = "Input")]
    speech: Option<PathBuf>,
    #[command(flatten)]
    text: Text,
    /// Score only the first sentences
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Input")]
    sentences: Option<u32>,
    /// Recordings of places, or the built-ins. Both ends learn from the first half, and the second is mixed
    #[arg(long, value_name = "FILE|babble|speech-shaped", num_args = 1.., default_value = "babble", help_heading = "Noise")]
    noise: Vec<PathBuf>,
    /// For each noise, an earlier recording to learn from; then all of the noise is mixed
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Noise")]
    earlier: Vec<PathBuf>,
    /// The SNRs of the unmodified speech
    #[arg(long, value_name = "DB", num_args = 1.., default_values_t = DEFAULT_SNRS, help_heading = "Noise")]
    #[arg(allow_negative_numbers = true, value_delimiter = ',')]
    snr: Vec<f32>,
    #[command(flatten)]
    speaking: Speaking,
    #[command(flatten)]
    hearing: Hearing,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    shaping: Shaping,
    /// Send speech and noise down a line of 300-3400 Hz
    #[arg(long, help_heading = "Channel")]
    telephone: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    far_end: FarEnd,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Far end")]
#[command(group = clap::ArgGroup::new("training").args(["train_speech", "train_text"]).conflicts_with("mask"))]
struct FarEnd {
    /// A model from `mask train`, in place of the built-in general one
    #[arg(long, value_name = "MODEL")]
    mask: Option<PathBuf>,
    /// Train a mask for each noise on these other recordings: as they are, and pre-enhanced for both ends
    #[arg(long, value_name = "CORPUS")]
    train_speech: Option<PathBuf>,
    /// The same, on this text file's sentences, synthesised
    #[arg(long, value_name = "FILE")]
    train_text: Option<PathBuf>,
    /// The steps of each training
    #[arg(long, value_name = "N", default_value_t = Training::default().steps, requires = "training")]
    train_steps: usize,
    /// The mask's lowest gain, as in `mask apply --floor`
    #[arg(long, value_name = "DB", allow_negative_numbers = true)]
    mask_floor: Option<f32>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { far_end, text, patience, .. } = arguments;
    let mut experiment = arguments.design()?;
    let paths = ["report.html", "report.json"].map(|name| arguments.out.join(name));
    refuse_to_replace(&paths, text.file().into_iter().chain(far_end.train_text.as_deref()))?;
    // A folder that cannot be written should fail now, and not after the experiment.
    make_parent(&paths[0])?;
    paths.iter().try_for_each(|path| AtomicFile::create(path).map(drop))?;
    experiment.recognizer = arguments.hearing.open(patience)?;

    let (text, training_text) = (text.read()?, far_end.train_text.as_deref().map(read_text).transpose()?);
    let voice =
        text.as_ref().or(training_text.as_ref()).map(|_| arguments.speaking.open(patience)).transpose()?;
    let gather = |corpus: Option<&Path>, text: Option<&str>, limit: usize| match (
        corpus,
        text.zip(voice.as_deref()),
    ) {
        (Some(corpus), _) => recorded(corpus, limit),
        (None, Some((text, voice))) => synthesised(text, voice, limit),
        (None, None) => Ok(Vec::new()),
    };
    let limit = arguments.sentences.map_or(usize::MAX, |limit| limit as usize);
    experiment.sentences = gather(arguments.speech.as_deref(), text.as_deref(), limit)?;
    let sentences = gather(far_end.train_speech.as_deref(), training_text.as_deref(), usize::MAX)?;
    if !sentences.is_empty() {
        experiment.mask = Mask::Trained { sentences, steps: far_end.train_steps };
    }

    let bar = console::progress("Loopback", 100);
    let report = experiment.run(&|stage, done| {
        bar.set_message(stage.to_owned());
        if done == 0.0 {
            bar.reset();
        }
        bar.set_position((100.0 * done) as u64);
    })?;
    drop(bar);

    let mut files = [AtomicFile::create(&paths[0])?, AtomicFile::create(&paths[1])?];
    files[0].write(report.to_html()?.as_bytes())?;
    files[1].write(report.to_json().as_bytes())?;
    files.into_iter().try_for_each(AtomicFile::commit)?;
    report.notes.iter().take(MOST_NOTES).for_each(console::warn);
    console::print(report.to_string())?;
    console::status(format_args!("wrote {} and {}", paths[0].display(), paths[1].display()));
    Ok(())
}

impl Arguments {
    /// The experiment, checked, but still without its speech and its recogniser.
    fn design(&self) -> anyhow::Result<Experiment> {
        let settings = self.shaping.settings(Snr::Measured, None)?;
        let given =
            self.far_end.mask.as_deref().map(|path| read_model(path, MaskModel::from_bytes)).transpose()?;
        let experiment = Experiment {
            snrs: self.snr.clone(),
            arms: if self.arms.is_empty() { Arm::ALL.into() } else { self.arms.clone() },
            channel: self.channel(&settings)?,
            enhancer: self.models.enhancer()?,
            settings,
            mask: given.map_or(Mask::General, |model| Mask::Given(model.into())),
            masking: Masking { floor: self.far_end.mask_floor, ..Masking::default() },
            seed: self.seed,
            ..Experiment::new(Vec::new(), self.maskers()?)
        };
        experiment.check_design().map_err(usage)?;
        Ok(experiment)
    }

    fn channel(&self, settings: &Settings) -> anyhow::Result<Channel> {
        let channel = settings.band.into_iter().fold(Channel::default(), Channel::with_speaker);
        let channel = if self.telephone { channel.with_telephone() } else { channel };
        Ok(match (self.shaping.room.as_deref().filter(|room| room.is_file()), settings.room) {
            (Some(response), _) => channel.with_room(&read(response)?)?,
            (None, Some(room)) => channel.with_reverberation_time(room.reverberation_time())?,
            (None, None) => channel,
        })
    }

    fn maskers(&self) -> anyhow::Result<Vec<Masker>> {
        if !self.earlier.is_empty() && self.earlier.len() != self.noise.len() {
            return Err(usage("--earlier takes one recording for each of --noise, in the same order"));
        }
        let masker = |(index, path): (usize, &PathBuf)| {
            let (name, noise) = (self.noise_name(path), read_noise(path)?);
            Ok(match self.earlier.get(index) {
                Some(earlier) => Masker::new(&name, &read_noise(earlier)?, &noise)?,
                None => Masker::split(&name, &noise)?,
            })
        };
        self.noise.iter().enumerate().map(masker).collect()
    }

    /// The end of a noise's path, as far as it takes to tell it from the others.
    fn noise_name(&self, path: &Path) -> String {
        let parts: Vec<_> = path.components().collect();
        let mut ends = (0..parts.len()).rev().map(|start| parts[start..].iter().collect::<PathBuf>());
        let own = ends.find(|end| self.noise.iter().all(|other| other == path || !other.ends_with(end)));
        own.as_deref().unwrap_or(path).display().to_string()
    }
}

fn read_noise(path: &Path) -> anyhow::Result<Signal> {
    match BuiltInNoise::from_name(&path.to_string_lossy()) {
        Some(built_in) => Ok(built_in.signal()?),
        None => Ok(read(path)?),
    }
}

/// The first `limit` recordings of a corpus.
fn recorded(path: &Path, limit: usize) -> anyhow::Result<Vec<Sentence>> {
    let corpus = Corpus::open(path)?;
    corpus.warnings().iter().for_each(console::warn);
    let spoken: Vec<_> =
        corpus.utterances().iter().filter(|utterance| !utterance.non_speech).take(limit).collect();
    collect("Reading", &spoken, |_, utterance| {
        Ok(Sentence::new(&utterance.id, utterance.text.clone(), &utterance.read()?)?)
    })
    .with_context(|| format!("cannot use {}", path.display()))
}

/// The first `limit` sentences of a text, in which a line's end is also a sentence's.
fn synthesised(text: &str, voice: &dyn Synthesizer, limit: usize) -> anyhow::Result<Vec<Sentence>> {
    let texts: Vec<String> = text.lines().flat_map(sentences).take(limit).collect();
    // In turn, because a Piper voice's random numbers depend on what it has said before.
    collect("Synthesising", &texts, |index, text| {
        Ok(Sentence::new(&format!("sentence {}", index + 1), Some(text.clone()), &speak(voice, text, None)?)?)
    })
}

/// Makes a sentence of each item, and stops as soon as there is too much speech.
fn collect<T>(
    label: &str,
    items: &[T],
    make: impl Fn(usize, &T) -> anyhow::Result<Sentence>,
) -> anyhow::Result<Vec<Sentence>> {
    ensure!(!items.is_empty(), "there are no sentences to say");
    let (bar, mut sentences, mut seconds) = (console::progress(label, items.len()), Vec::new(), 0.0);
    for (index, item) in bar.wrap_iter(items.iter().enumerate()) {
        let sentence = make(index, item)?;
        seconds += sentence.seconds();
        if seconds > MAX_SPEECH_SECONDS {
            bail!(
                "there is more than {MAX_SPEECH_SECONDS} s of speech: take at most the first {index} sentences"
            );
        }
        sentences.push(sentence);
    }
    Ok(sentences)
}
