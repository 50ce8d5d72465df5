//! What happened to the speech: the status line, `--report` and `--plot`.

use std::path::{Path, PathBuf};

use preenhance::{EnhanceError, Enhanced, Snr, Transcript};
use preenhance_audio::{Encoding, Signal};
use preenhance_plot::{Figure, HeatMap, Scale};
use preenhance_store::AtomicFile;

use crate::console::{self, usage};
use crate::files::refuse_to_replace;
use crate::options::Prepared;
use crate::streams::{Output, file_of};

/// The options that say what to tell of one message.
#[derive(clap::Args, Debug)]
pub struct Telling {
    /// Write the words, the gains, the objective and the levels as JSON
    #[arg(long, value_name = "F.json", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Draw the words, spectrograms before and after, and the gains
    #[arg(long, value_name = "F.png", help_heading = "Output")]
    plot: Option<PathBuf>,
    /// Leave out the status line; warnings and errors still show
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
}

impl Telling {
    /// Whether a report or a plot is asked for, which takes all of a message at once.
    pub fn needs_whole_message(&self) -> bool {
        self.report.is_some() || self.plot.is_some()
    }

    /// Refuses a report or plot that would replace one of the command's `other` files.
    pub fn check<'a>(&'a self, others: impl IntoIterator<Item = &'a Path>) -> anyhow::Result<()> {
        let own = || self.report.iter().chain(&self.plot).map(PathBuf::as_path);
        if own().any(|path| file_of(Some(path)).is_none()) {
            return Err(usage("--report and --plot take a file's name: standard output is for the audio"));
        }
        refuse_to_replace(own(), others)?;
        refuse_to_replace(self.report.as_deref(), self.plot.as_deref())
    }

    /// Enhances one message, writes it, and tells of it. If one file cannot be written, none appears.
    pub fn deliver(
        &self,
        prepared: &Prepared,
        speech: Signal,
        transcript: Transcript,
        output: &Output,
        encoding: Encoding,
    ) -> anyhow::Result<()> {
        let (drawing, Prepared { enhancer, noise, settings, .. }) =
            (self.plot.as_ref().map(|path| (path, speech.clone())), prepared);
        let enhanced = about_noise(prepared, enhancer.enhance_owned(speech, transcript, noise, settings))?;
        let mut files = Vec::new();
        let mut stage = |path: &Path, bytes: &[u8]| {
            files.push(AtomicFile::create(path)?);
            files.last_mut().map_or(Ok(()), |file| file.write(bytes))
        };
        if let Some(path) = &self.report {
            stage(path, (serde_json::to_string_pretty(&enhanced.report)? + "\n").as_bytes())?;
        }
        if let Some((path, speech)) = &drawing {
            stage(path, &plot(prepared, speech, &enhanced)?)?;
        }
        output.write(&enhanced.signal, encoding)?;
        files.into_iter().try_for_each(AtomicFile::commit)?;
        enhanced.report.warnings.iter().for_each(console::warn);
        if !self.quiet {
            console::status(summary(prepared, &enhanced));
        }
        Ok(())
    }
}

/// Enhances one message.
pub fn enhance(prepared: &Prepared, speech: &Signal, transcript: Transcript) -> anyhow::Result<Enhanced> {
    about_noise(prepared, prepared.enhancer.enhance(speech, transcript, &prepared.noise, &prepared.settings))
}

/// Names the noise's file in an error about it.
pub fn about_noise<T>(
    Prepared { noise_name, .. }: &Prepared,
    result: Result<T, EnhanceError>,
) -> anyhow::Result<T> {
    result.map_err(|error| match error {
        EnhanceError::SilentNoise(_) => anyhow::Error::new(error).context(format!("cannot use {noise_name}")),
        other => other.into(),
    })
}

/// The noise, and the SNR that the speech was prepared for.
pub fn place(prepared: &Prepared, snr_db: f32) -> String {
    let how_known = if prepared.settings.snr == Snr::Measured { "measured" } else { "assumed" };
    format!("{} at {:.0} dB SNR ({how_known})", prepared.noise_name, snr_db.round() + 0.0)
}

/// A change of level, in which a rounded zero has no minus sign.
fn signed(decibels: f32) -> String {
    format!("{:+.1}", (decibels * 10.0).round() / 10.0 + 0.0)
}

/// One line on what was done.
fn summary(prepared: &Prepared, Enhanced { signal, report, .. }: &Enhanced) -> String {
    let mut what = format!("{:.1} s", signal.seconds());
    for (count, name) in [(report.words.len(), "word"), (report.tones.len(), "tone")] {
        if count > 0 {
            what += &format!(", {}", console::counted(count, name));
        }
    }
    let place = place(prepared, report.snr_db);
    if report.depth == 0.0 {
        return format!("passed {what} unchanged, for {place}");
    }
    let share =
        if report.depth < 0.995 { format!(" by {:.0}%", 100.0 * report.depth) } else { String::new() };
    format!(
        "enhanced {what}{share} for {place}: energy {} dB, A-weighted {} dB, peak {} dBFS",
        signed(report.output.rms_db - report.input.rms_db),
        signed(report.a_weighted_change_db),
        signed(report.output.peak_db),
    )
}

/// The figure of `--plot`, as a PNG file.
pub fn plot(prepared: &Prepared, speech: &Signal, enhanced: &Enhanced) -> anyhow::Result<Vec<u8>> {
    let Enhanced { signal, report, gains } = enhanced;
    // The figure centres its first frame on time zero, and the gains' first frame lies a little later.
    let lead = (gains.start / gains.step + 0.5).round() as usize;
    let frames: Vec<_> = (0..gains.decibels.nrows()).map(|frame| frame.saturating_sub(lead)).collect();
    let decibels = gains.decibels.select(ndarray::Axis(0), &frames);
    let top_hz = (speech.rate() as f32 / 2.0).min(12_000.0);
    let figure = Figure::new(&summary(prepared, enhanced), speech.seconds(), top_hz)
        .words(report.words.iter().map(|word| (word.word.as_str(), word.start, word.end)))
        .spectrograms(&[
            ("Before", &speech.mixdown(), speech.rate()),
            ("After", &signal.mixdown(), signal.rate()),
        ])
        .heat_map(&HeatMap {
            title: "Gains",
            unit: "dB",
            values: decibels.view(),
            step_seconds: gains.step,
            centres_hz: &report.band_centres_hz,
            scale: Scale::AroundZero(30.0),
        });
    Ok(figure.to_png()?)
}
