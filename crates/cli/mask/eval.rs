//! `preenhance mask eval` and `mask table`: a mask's decisions against the ideal binary mask.

use std::path::PathBuf;

use preenhance_audio::read;
use preenhance_far_end::{Column, Detection, Study, Training};

use super::{read_model, read_speech, with_progress};
use crate::console;

/// Scores a model's hard decisions on the paper's 25 bands: hits, false alarms and errors, in per cent
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance mask eval --model workshop.safetensors --speech other-sentences/ --noise later.wav --snr -5")]
pub struct Eval {
    /// A model from `mask train` [default: the embedded general model]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Clean sentences that the model was not trained on
    #[arg(long, value_name = "CORPUS")]
    speech: PathBuf,
    /// The noise to mix them with. One that the model was trained on flatters it
    #[arg(long, value_name = "FILE")]
    noise: PathBuf,
    #[command(flatten)]
    test: Test,
}

/// Repeats Table I of Kim and Loizou: trains GMMs on 10 to 200 sentences and on all, and scores them
#[derive(clap::Args)]
#[command(after_help = "Example:
  preenhance mask table --speech sentences/ --test other-sentences/ --noise babble.wav --unheard later.wav")]
pub struct Table {
    /// Clean sentences to train on
    #[arg(long, value_name = "CORPUS")]
    speech: PathBuf,
    /// Other sentences, to test on
    #[arg(long = "test", value_name = "CORPUS")]
    others: PathBuf,
    /// The noise to train on: once as a loop of its first 2 s, and once whole
    #[arg(long, value_name = "FILE")]
    noise: PathBuf,
    /// Another stretch of that noise
    #[arg(long, value_name = "FILE")]
    unheard: PathBuf,
    /// Components in each mixture, a multiple of 8 up to the paper's 256
    #[arg(long, value_name = "N", default_value_t = Training::default().components)]
    components: usize,
    #[command(flatten)]
    test: Test,
}

#[derive(clap::Args)]
struct Test {
    /// The SNR of the test
    #[arg(long, value_name = "DB", default_value_t = -5.0, allow_negative_numbers = true)]
    snr: f32,
    /// Use only the first sentences of --speech
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sentences: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn measures(detection: Detection) -> [(&'static str, f64); 4] {
    let Detection { hit, false_alarm, error } = detection;
    [("HIT", hit), ("FA", false_alarm), ("HIT-FA", detection.hit_minus_false_alarm()), ("Error rate", error)]
}

pub fn eval(arguments: &Eval) -> anyhow::Result<()> {
    let (model, noise) = (read_model(arguments.model.as_deref())?, read(&arguments.noise)?);
    let speech = read_speech(&arguments.speech, arguments.test.sentences, None)?;
    let detection = model.evaluate(&speech, &noise, arguments.test.snr)?;
    if arguments.test.json {
        return console::print(serde_json::to_string(&detection)? + "\n");
    }
    console::print(measures(detection).map(|(name, value)| format!("{name:11}{value:5.1}\n")).concat())
}

pub fn table(arguments: &Table) -> anyhow::Result<()> {
    let study = Study {
        noise: &read(&arguments.noise)?,
        unheard: &read(&arguments.unheard)?,
        speech: &read_speech(&arguments.speech, arguments.test.sentences, None)?,
        test: &read_speech(&arguments.others, None, None)?,
        snr: arguments.test.snr,
    };
    let training = Training { components: arguments.components, ..Training::default() };
    let columns = with_progress("Training", |progress| study.table(&training, progress))?;
    console::print(if arguments.test.json {
        serde_json::to_string(&columns)? + "\n"
    } else {
        markdown(&columns)
    })
}

fn markdown(columns: &[Column]) -> String {
    let row = |first: &str, second: &str, cell: &dyn Fn(&Column) -> String| {
        format!("| {first} | {second} | {} |\n", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let heading =
        |column: &Column| format!("{}{}", column.sentences, if column.batch { ", batch" } else { "" });
    let mut text = row("Noise", "Sentences", &heading) + &row("---", "---", &|_| "---".into());
    for (protocol, name) in ["2 s loop", "same recording", "unheard"].into_iter().enumerate() {
        let of = |column: &Column| measures([column.looped, column.same_recording, column.unheard][protocol]);
        for (index, (measure, _)) in columns.iter().take(1).flat_map(of).enumerate() {
            text += &row(if index == 0 { name } else { "" }, measure, &|column| {
                format!("{:.1}", of(column)[index].1)
            });
        }
    }
    text
}
