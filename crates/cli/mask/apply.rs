//! `preenhance mask apply`: masks a file or a pipe, in constant memory.

use std::path::{Path, PathBuf};

use ndarray::{Array2, Axis};
use preenhance_audio::Signal;
use preenhance_far_end::{MaskStream, Masked, Masking};
use preenhance_plot::{Figure, HeatMap, Scale};
use preenhance_store::{AtomicFile, write_atomically};

use super::read_model;
use crate::files::refuse_to_replace;
use crate::streams::{Output, file_of, open_input};

/// A plot shows no more than this, which also bounds its memory.
const PLOT_SECONDS: usize = 30;

/// Masks noisy speech. The output has the input's rate, channels and length, and no shift
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance mask apply noisy.wav clear.wav --model workshop.safetensors --plot mask.png
  arecord -t raw -f S16_LE -r 16000 | preenhance mask apply --raw 16000 --live | aplay -f S16_LE -r 16000")]
pub struct Arguments {
    /// The noisy speech. Absent or "-": standard input
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,
    /// A WAV or FLAC file. Absent or "-": standard output
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    /// A model from `mask train` [default: the embedded general model]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Delay the sound by at most 64 ms (not for a gmm model)
    #[arg(long)]
    live: bool,
    /// Make hard decisions on the paper's 25 bands, as a gmm model always does
    #[arg(long)]
    binary: bool,
    /// The lowest gain. Lower removes more noise, and more of weak speech [default: -16; for gmm, none]
    #[arg(long, value_name = "DB", allow_negative_numbers = true)]
    floor: Option<f32>,
    /// The input is 16-bit mono PCM at this rate, without a header, and so is the output
    #[arg(long, value_name = "HZ")]
    raw: Option<u32>,
    /// Write the mask, from 0 for noise to 1 for speech: a row for each frame, and a column for each band
    #[arg(long, value_name = "F.tsv")]
    save_mask: Option<PathBuf>,
    /// Draw the first 30 s: the spectrograms before and after, and the mask
    #[arg(long, value_name = "F.png")]
    plot: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let (input, audio) = (file_of(arguments.input.as_deref()), file_of(arguments.output.as_deref()));
    let (model, mask) = (arguments.model.as_deref(), arguments.save_mask.as_deref());
    refuse_to_replace(audio, model)?;
    refuse_to_replace(mask, [input, audio, model].into_iter().flatten())?;
    refuse_to_replace(&arguments.plot, [input, audio, model, mask].into_iter().flatten())?;
    let model = read_model(model)?;
    let output = Output::new(audio, arguments.raw.is_some())?;
    let mut reader = open_input(input, arguments.raw)?;
    let (rate, channels) = (reader.rate(), reader.channels());
    let masking = Masking { live: arguments.live, binary: arguments.binary, floor: arguments.floor };
    let mut stream = model.stream(rate, channels, masking)?;
    let mut table = mask.map(|path| Table::start(path, &stream)).transpose()?;
    let mut plot = arguments.plot.as_deref().map(|path| Plot::new(path, &stream, rate));
    let mut writer = output.start(output.encoding(None, reader.encoding()), rate, channels)?;

    let mut pass_on = |noisy: Option<&Signal>, masked: Masked| -> anyhow::Result<()> {
        writer.write(masked.audio.channels())?;
        plot.iter_mut().try_for_each(|plot| plot.add(noisy, &masked))?;
        table.iter_mut().try_for_each(|table| table.add(&masked.mask))
    };
    while let Some(block) = reader.next_block()? {
        let noisy = Signal::new(rate, block.to_vec())?;
        pass_on(Some(&noisy), stream.push(&noisy)?)?;
    }
    pass_on(None, stream.finish()?)?;
    writer.finish()?;
    table.map(|table| table.file.commit()).transpose()?;
    plot.iter().try_for_each(Plot::write)
}

/// The mask as text. The header has each band's centre in Hz, and each row starts with its time.
struct Table {
    file: AtomicFile,
    frame_seconds: f64,
    frames: usize,
}

impl Table {
    fn start(path: &Path, stream: &MaskStream) -> anyhow::Result<Self> {
        let file = AtomicFile::create(path)?;
        let mut table = Self { file, frame_seconds: stream.frame_seconds(), frames: 0 };
        table.line("seconds", &stream.centres_hz(), 0)?;
        Ok(table)
    }

    fn add(&mut self, mask: &Array2<f32>) -> anyhow::Result<()> {
        for row in mask.outer_iter() {
            self.line(&format!("{:.3}", self.frames as f64 * self.frame_seconds), &row.to_vec(), 3)?;
            self.frames += 1;
        }
        Ok(())
    }

    fn line(&mut self, first: &str, values: &[f32], decimals: usize) -> anyhow::Result<()> {
        let cells: Vec<String> = values.iter().map(|value| format!("{value:.decimals$}")).collect();
        let line = format!("{first}\t{}\n", cells.join("\t"));
        Ok(self.file.write(line.as_bytes())?)
    }
}

/// The start of the input, of the output and of the mask.
struct Plot<'a> {
    path: &'a Path,
    rate: u32,
    frame_seconds: f64,
    centres_hz: Vec<f32>,
    sounds: [Vec<f32>; 2],
    mask: Array2<f32>,
}

impl<'a> Plot<'a> {
    fn new(path: &'a Path, stream: &MaskStream, rate: u32) -> Self {
        let centres_hz = stream.centres_hz();
        let mask = Array2::zeros((0, centres_hz.len()));
        Self {
            path,
            rate,
            frame_seconds: stream.frame_seconds(),
            centres_hz,
            sounds: Default::default(),
            mask,
        }
    }

    fn add(&mut self, noisy: Option<&Signal>, masked: &Masked) -> anyhow::Result<()> {
        let most = PLOT_SECONDS * self.rate as usize;
        if self.sounds[1].len() < most {
            self.mask.append(Axis(0), masked.mask.view())?;
            for (sound, signal) in self.sounds.iter_mut().zip([noisy, Some(&masked.audio)]) {
                sound.extend(signal.into_iter().flat_map(Signal::mixdown).take(most - sound.len()));
            }
        }
        Ok(())
    }

    fn write(&self) -> anyhow::Result<()> {
        let mask = HeatMap {
            title: "Mask",
            unit: "speech",
            values: self.mask.view(),
            step_seconds: self.frame_seconds,
            centres_hz: &self.centres_hz,
            scale: Scale::Between(0.0, 1.0),
        };
        let [noisy, masked] = &self.sounds;
        let figure = Figure::new(
            "Far end",
            noisy.len() as f64 / f64::from(self.rate),
            (self.rate / 2).min(8000) as f32,
        )
        .spectrograms(&[("Noisy", noisy, self.rate), ("Masked", masked, self.rate)])
        .heat_map(&mask);
        Ok(write_atomically(self.path, &figure.to_png()?)?)
    }
}
