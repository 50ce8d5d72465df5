//! `preenhance batch`.

mod journal;
mod lists;

use std::path::{Path, PathBuf};

use preenhance::{Report, Settings, Signal, Transcript};
use preenhance_audio::{Container, Corpus, Utterance, encode};
use preenhance_store::{AtomicFile, read_bytes, write_atomically};
use serde::Serialize;

use self::journal::{Journal, Stamp};
use crate::console::{self, counted, usage};
use crate::corpus::{Sharing, mirror};
use crate::files::{identity, make_parent, refuse_to_replace};
use crate::options::{Options, Prepared};
use crate::outcome::{enhance, plot};

/// Enhance a whole corpus, on all cores
#[derive(clap::Args)]
#[command(after_help = "Examples:
  preenhance batch prompts/ enhanced/ --noise hall.wav --room 1.8s
  preenhance batch sounds/en enhanced/en --transcripts core-sounds-en.txt --band 300-3400")]
pub struct Arguments {
    /// A manifest, an Asterisk prompt list, a Kaldi data folder, a LibriSpeech or LJSpeech folder, or a
    /// folder of recordings with text files beside them
    corpus: PathBuf,
    /// The folder that mirrors it. Files that an earlier run finished with the same settings are skipped
    #[arg(value_name = "OUT_FOLDER")]
    folder: PathBuf,
    #[command(flatten)]
    sharing: Sharing,
    #[command(flatten)]
    options: Options,
    /// Write what became of each recording as JSON, with the words, gains and levels of those enhanced
    #[arg(long, value_name = "F.json", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Draw each recording that is enhanced, as a PNG in this folder
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    plot: Option<PathBuf>,
    /// Enhance finished files again
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Leave out the summary; warnings and errors still show
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,
}

/// What became of a recording.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Outcome {
    Enhanced { report: Box<Report> },
    Skipped,
    Failed { error: String },
}

#[derive(Serialize)]
struct Entry {
    id: String,
    #[serde(flatten)]
    outcome: Outcome,
}

struct Run<'a> {
    arguments: &'a Arguments,
    prepared: Prepared,
    journal: Journal,
    /// All that the recordings share.
    stamp: Stamp,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { folder, sharing, options, .. } = arguments;
    let prepared = options.prepare()?;
    // A trial on no speech finds once what would fail for every recording, such as a silent noise.
    enhance(&prepared, &Signal::mono(16_000, Vec::new())?, Transcript::None)?;
    let corpus = sharing.open(&arguments.corpus, Journal::is_in(folder).then(|| folder.clone()))?;
    protect_sources(arguments, &corpus)?;
    let mut stamp = Stamp::new().text(&format!("{:?} {:?}", prepared.settings, options.encoding));
    for file in options.models.files() {
        stamp = stamp.bytes(&read_bytes(file)?);
    }
    let stamp = stamp.signal(&prepared.recording);
    let run = Run { arguments, prepared, journal: Journal::open(folder, sharing.shard)?, stamp };
    let lists = lists::claim(folder)?;
    // A report that cannot be written is found out before the work, not after it.
    let report_file = arguments.report.as_deref().map(AtomicFile::create).transpose()?;

    let picture = arguments.plot.as_deref().map(|folder| mirror(&corpus, folder, "png"));
    let (mut entries, mut enhanced, mut skipped) = (Vec::new(), 0, 0);
    let work = |utterance: &Utterance| run.enhance(utterance, picture.as_ref().map(|place| place(utterance)));
    let failures = sharing.each("enhancing", &corpus, work, |Utterance { id, .. }, outcome| {
        if let Outcome::Enhanced { report } = &outcome {
            report.warnings.iter().for_each(|warning| console::warn(format_args!("{id}: {warning}")));
            enhanced += 1;
        } else {
            skipped += 1;
        }
        entries.extend(report_file.is_some().then(|| Entry { id: id.clone(), outcome }));
        Ok(())
    })?;

    if lists {
        lists::write(&arguments.corpus, &corpus, folder)?;
    }
    if let Some(mut file) = report_file {
        let failed = |(id, error): &(String, _)| Entry {
            id: id.clone(),
            outcome: Outcome::Failed { error: format!("{error:#}") },
        };
        entries.extend(failures.each.iter().map(failed));
        file.write((serde_json::to_string(&entries)? + "\n").as_bytes())?;
        file.commit()?;
    }
    if !arguments.quiet {
        let (done, failed) = (counted(enhanced, "recording"), failures.each.len());
        console::status(format_args!(
            "enhanced {done} into {}; {skipped} skipped as finished, {failed} failed",
            folder.display()
        ));
    }
    failures.finish()
}

/// Refuses a run that would write over what it reads, or mix its output with it.
fn protect_sources(arguments: &Arguments, corpus: &Corpus) -> anyhow::Result<()> {
    let (folder, source) = (identity(&arguments.folder), identity(&arguments.corpus));
    let sources = || arguments.sharing.files(&arguments.corpus, corpus);
    let is_above = source != folder && source.starts_with(&folder);
    if let Some(inside) = sources().find(|file| !is_above && identity(file).starts_with(&folder)) {
        let (folder, inside) = (arguments.folder.display(), inside.display());
        return Err(usage(format_args!(
            "the output folder {folder} holds the input {inside}; choose another"
        )));
    }
    let outputs = corpus.utterances().iter().map(|utterance| arguments.folder.join(&utterance.output_path));
    refuse_to_replace(outputs.chain(arguments.report.clone()), sources().chain(arguments.options.files()))
}

impl Run<'_> {
    fn enhance(&self, utterance: &Utterance, picture: Option<PathBuf>) -> anyhow::Result<Outcome> {
        let file = self.arguments.folder.join(&utterance.output_path);
        let (speech, encoding) = utterance.read_with_encoding()?;
        let job = (&utterance.output_path, &utterance.text, utterance.non_speech, encoding);
        let stamp = self.stamp.clone().text(&format!("{job:?}")).signal(&speech);
        if !self.arguments.force
            && picture.as_deref().is_none_or(Path::exists)
            && self.journal.has(&stamp, &file)
        {
            return Ok(Outcome::Skipped);
        }

        let Prepared { enhancer, noise, settings, .. } = &self.prepared;
        let settings =
            Settings { strength: if utterance.non_speech { 0.0 } else { settings.strength }, ..*settings };
        let transcript = utterance.text.as_deref().map_or(Transcript::None, Transcript::Text);
        let enhanced = enhancer.enhance(&speech, transcript, noise, &settings)?;
        let container = Container::from_path(&file)?;
        let encoding = self.arguments.options.encoding.unwrap_or_else(|| container.closest(encoding));
        let bytes = encode(&enhanced.signal, container, encoding)?;
        make_parent(&file)?;
        write_atomically(&file, &bytes)?;
        if let Some(picture) = picture {
            make_parent(&picture)?;
            write_atomically(&picture, &plot(&self.prepared, &speech, &enhanced)?)?;
        }
        self.journal.add(stamp, &bytes)?;
        Ok(Outcome::Enhanced { report: enhanced.report.into() })
    }
}
