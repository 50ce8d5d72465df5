//! Collections of recordings with their transcripts.

use std::path::{Path, PathBuf};

use crate::{AudioError, Signal};

/// A corpus could not be listed.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct CorpusError {
    path: PathBuf,
    cause: std::io::Error,
}

/// One recording, and what is said in it.
#[derive(Debug, Clone)]
pub struct Utterance {
    /// A name that no other utterance of the corpus has.
    pub id: String,
    /// Who speaks.
    pub speaker: String,
    /// The transcript, if there is one.
    pub text: Option<String>,
    /// Its place relative to the corpus.
    pub path: PathBuf,
    file: PathBuf,
}

impl Utterance {
    /// Reads its audio.
    pub fn read(&self) -> Result<Signal, AudioError> {
        crate::read(&self.file)
    }
}

/// A list of utterances.
#[derive(Debug, Clone)]
pub struct Corpus {
    utterances: Vec<Utterance>,
}

impl Corpus {
    /// Lists a manifest, or a folder with a `manifest.tsv`.
    pub fn open(path: &Path) -> Result<Self, CorpusError> {
        let path = if path.is_dir() { path.join("manifest.tsv") } else { path.into() };
        let text =
            std::fs::read_to_string(&path).map_err(|cause| CorpusError { path: path.clone(), cause })?;
        let utterance = |line: &str| {
            let mut fields = line.split('\t');
            let relative = PathBuf::from(fields.next()?);
            Some(Utterance {
                id: relative.with_extension("").display().to_string(),
                speaker: fields.next()?.into(),
                text: fields.next().map(String::from),
                file: path.with_file_name(&relative),
                path: relative,
            })
        };
        Ok(Self { utterances: text.lines().skip(1).filter_map(utterance).collect() })
    }

    /// The utterances, in the corpus's own order.
    pub fn utterances(&self) -> &[Utterance] {
        &self.utterances
    }
}
