//! Text files that users write.

use std::io;
use std::path::{Path, PathBuf};

/// A file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct ReadError {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What the system reported.
    pub cause: io::Error,
}

/// Reads a whole file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    std::fs::read(path).map_err(|cause| ReadError { path: path.into(), cause })
}

/// Reads UTF-8 text, or UTF-16 with a byte-order mark, as Notepad and Praat save it. The mark is dropped.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    match encoding_rs::UTF_8.decode(&read_bytes(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(ReadError {
            path: path.into(),
            cause: io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"),
        }),
    }
}
