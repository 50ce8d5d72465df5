//! Lists and transcripts as text.

use std::io;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use preenhance_store::read_within_limit;

use super::CorpusError;

pub(super) struct TextFile {
    pub path: PathBuf,
    /// Every line ends in `\n` alone.
    pub text: String,
}

impl TextFile {
    /// Reads UTF-8, or whatever a byte-order mark says. Debian's prompt lists are gzipped, so a `.gz` may be.
    pub fn read(path: &Path) -> Result<Self, CorpusError> {
        let bytes = read_bytes(path).map_err(|cause| CorpusError::Io { path: path.into(), cause })?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self { path: path.into(), text: text.replace("\r\n", "\n").replace('\r', "\n") };
        let is_bad =
            |line: &str| line.contains('\0') || (malformed && line.contains(char::REPLACEMENT_CHARACTER));
        let bad_line = file.lines().find(|(_, line)| is_bad(line)).map(|(number, _)| number);
        match bad_line {
            Some(number) => Err(file.error(number, "this is not UTF-8 text; save the file as UTF-8")),
            None => Ok(file),
        }
    }

    /// The lines that are not blank, trimmed, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(self.text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
    }

    pub fn error(&self, line: usize, problem: impl Into<String>) -> CorpusError {
        CorpusError::Line { path: self.path.clone(), line, problem: problem.into() }
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = preenhance_store::read_bytes(path).map_err(|error| error.cause)?;
    if path.extension().is_none_or(|extension| extension != "gz") {
        return Ok(bytes);
    }
    read_within_limit(MultiGzDecoder::new(&bytes[..]), 0)
}

/// The words with single spaces between them, if there are any.
pub(super) fn tidy(text: &str) -> Option<String> {
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|words| !words.is_empty())
}
