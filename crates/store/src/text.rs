//! Files that are read whole: texts that users write, and models.

use std::fs::File;
use std::io::{self, Read};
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

/// The largest file that is read whole: nine times the largest model, or a list of some five million utterances.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Reads a whole file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let read = || {
        let file = File::open(path)?;
        read_within_limit(&file, file.metadata()?.len())
    };
    read().map_err(|cause| ReadError { path: path.into(), cause })
}

/// Reads all of `source`, which is known to hold at least `stated` bytes, unless that is more than 1 GiB.
pub fn read_within_limit(source: impl Read, stated: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stated <= MAX_FILE_BYTES {
        bytes.try_reserve_exact(stated as usize)?;
        if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB"))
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
