//! Collections of recordings with their transcripts.

mod folder;
mod kaldi;
mod manifest;
mod naming;
mod prompts;
mod rows;
mod text;

use std::io;
use std::path::{Path, PathBuf};

use preenhance_kaldi_io::KaldiError;

use self::text::TextFile;
use crate::{AudioError, Encoding, Reader, Signal};

/// A corpus could not be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CorpusError {
    /// A list or folder could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Io {
        /// The list or folder.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
    /// A line of a list is wrong or ambiguous.
    #[error("{}, line {line}: {problem}", path.display())]
    Line {
        /// The list.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// The path is no corpus, or one with nothing in it.
    #[error("{}: {problem}", path.display())]
    Unusable {
        /// The list or folder.
        path: PathBuf,
        /// What it lacks.
        problem: String,
    },
    /// A Kaldi data folder is wrong.
    #[error("{0}")]
    Kaldi(Box<KaldiError>),
}

impl CorpusError {
    fn unusable(path: &Path, problem: impl Into<String>) -> Self {
        Self::Unusable { path: path.into(), problem: problem.into() }
    }
}

/// Settings for [`Corpus::open_with`].
#[derive(Debug, Clone, Default)]
pub struct CorpusOptions {
    /// Whether the commands in a Kaldi `wav.scp` may run.
    pub allow_commands: bool,
    /// An Asterisk prompt list or a manifest, whose texts go to the recordings of the same name.
    pub transcripts: Option<PathBuf>,
    /// A folder inside the corpus that is no part of it, such as that of an earlier run's output.
    pub exclude: Option<PathBuf>,
}

/// One recording, and what is said in it.
#[derive(Debug, Clone)]
pub struct Utterance {
    /// A name that no other utterance of the corpus has: its Kaldi key, or its path without the extension.
    pub id: String,
    /// Who speaks. Where the corpus does not say, it is the name of the recording's folder.
    pub speaker: String,
    /// The transcript, on one line and never empty.
    pub text: Option<String>,
    /// Whether a prompt list describes it as a tone, a noise or silence, in place of a transcript.
    pub non_speech: bool,
    /// Its place relative to the corpus. It has no root and no `..`, wherever the file really lies.
    pub path: PathBuf,
    /// Its place in a folder that mirrors the corpus: `path`, changed as far as it takes to end in `.wav` or
    /// `.flac` and to differ from that of every other utterance.
    pub output_path: PathBuf,
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    File(PathBuf),
    Kaldi(kaldi::Part),
}

impl Utterance {
    /// The utterance in `file`, which is at `path` in its corpus. It gets its names in [`naming::assign`].
    fn of_file(file: PathBuf, path: PathBuf) -> Self {
        let absolute = std::path::absolute(&file).unwrap_or_default();
        let folder = absolute.parent().and_then(Path::file_name);
        Self {
            id: String::new(),
            speaker: folder.map_or("unknown".into(), |name| name.display().to_string()),
            text: None,
            non_speech: false,
            path,
            output_path: PathBuf::new(),
            source: Source::File(file),
        }
    }

    /// Reads its audio.
    pub fn read(&self) -> Result<Signal, AudioError> {
        Ok(self.read_with_encoding()?.0)
    }

    /// Reads its audio, and tells the encoding that an output should keep.
    pub fn read_with_encoding(&self) -> Result<(Signal, Encoding), AudioError> {
        match &self.source {
            Source::File(file) => read_whole(Reader::open(file)?),
            Source::Kaldi(part) => part.read(&self.id),
        }
    }

    /// The file that holds it, perhaps among others. A Kaldi command has none.
    pub fn file(&self) -> Option<&Path> {
        match &self.source {
            Source::File(file) => Some(file),
            Source::Kaldi(part) => part.file(),
        }
    }

    /// Text that tells its audio from any other: the file, or the Kaldi entry and segment.
    pub fn origin(&self) -> String {
        match &self.source {
            Source::File(file) => file.display().to_string(),
            Source::Kaldi(part) => part.to_string(),
        }
    }
}

fn read_whole(reader: Reader) -> Result<(Signal, Encoding), AudioError> {
    let encoding = reader.encoding();
    Ok((reader.read_all()?, encoding))
}

/// A list of utterances. No audio is read until it is asked for, so one bad file stops no other.
#[derive(Debug, Clone)]
pub struct Corpus {
    utterances: Vec<Utterance>,
    warnings: Vec<String>,
}

impl Corpus {
    /// Lists a manifest, an Asterisk prompt list, a Kaldi data folder, a LibriSpeech or LJSpeech folder, or a
    /// folder of audio files with text files beside them.
    pub fn open(path: &Path) -> Result<Self, CorpusError> {
        Self::open_with(path, &CorpusOptions::default())
    }

    /// [`Corpus::open`], with settings.
    pub fn open_with(path: &Path, options: &CorpusOptions) -> Result<Self, CorpusError> {
        let mut corpus = Self { utterances: Vec::new(), warnings: Vec::new() };
        let lists = ["wav.scp", "manifest.tsv", "manifest.csv", "metadata.csv"];
        match lists.iter().map(|name| path.join(name)).find(|list| list.is_file()) {
            Some(list) => corpus.add_list(&list, options)?,
            None if path.is_dir() => corpus.add_folder(path, options)?,
            None => corpus.add_list(path, options)?,
        }
        if corpus.utterances.is_empty() {
            return Err(CorpusError::unusable(path, "it has no WAV, FLAC, Ogg or MP3 recordings"));
        }
        if let Some(list) = &options.transcripts {
            let list = TextFile::read(list)?;
            let prompts = match manifest::parse(&list)? {
                Some(entries) => entries.into_iter().map(prompts::Prompt::from).collect(),
                None => prompts::parse(&list)?,
            };
            corpus.apply(&list, prompts)?;
        }
        naming::assign(&mut corpus.utterances);
        Ok(corpus)
    }

    /// The utterances, in the list's order, or for a folder in that of their paths. There is at least one.
    pub fn utterances(&self) -> &[Utterance] {
        &self.utterances
    }

    /// What users should be told: transcripts that could not be read, or that have no recording.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn add_list(&mut self, path: &Path, options: &CorpusOptions) -> Result<(), CorpusError> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        if path.ends_with("wav.scp") {
            self.utterances = kaldi::list(folder, options.allow_commands)?;
            return Ok(());
        }
        if folder::is_audio(path) {
            return Err(CorpusError::unusable(
                path,
                "it is one recording; a corpus is a folder or a manifest",
            ));
        }
        let list = TextFile::read(path)?;
        if list.lines().next().is_none() {
            return Err(CorpusError::unusable(path, "it is empty"));
        }
        if let Some(entries) = manifest::parse(&list)? {
            self.utterances = manifest::locate(entries, folder);
            return Ok(());
        }
        let prompts = prompts::parse(&list)?;
        self.utterances = folder::find_prompts(folder, &prompts);
        self.apply(&list, prompts)
    }
}
