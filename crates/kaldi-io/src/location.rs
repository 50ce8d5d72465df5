//! Where a script file says that data lies: Kaldi's extended file names.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Fault, KaldiError, Place};

/// Whether an entry that is a shell command may run. Allow it only for files that you trust.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Commands {
    /// Such an entry is an error.
    #[default]
    Refuse,
    /// Such an entry runs in `sh`, in the current folder.
    Allow,
}

/// A file, a place in a file, or a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// `path` or `path:offset`.
    File {
        /// The file.
        path: PathBuf,
        /// The bytes before the data, if it lies in an archive.
        offset: Option<u64>,
    },
    /// `command |`, whose standard output is the data.
    Command(String),
}

impl Location {
    /// Parses an entry of the script file `script`.
    ///
    /// Kaldi takes a relative path from the current folder, which is the recipe's. If nothing is there, the
    /// script's folder and those above it are tried, so that a data folder can be used from anywhere.
    pub(crate) fn parse(entry: &str, script: &Path) -> Result<Self, Fault> {
        if let Some(command) = entry.strip_suffix('|') {
            return Ok(Self::Command(command.trim_end().into()));
        }
        if entry.is_empty() {
            return Err(Fault::unexpected("a file or a command after the key", entry));
        }
        let in_archive =
            entry.rsplit_once(':').and_then(|(path, offset)| Some((path, Some(offset.parse().ok()?))));
        let (path, offset) = in_archive.unwrap_or((entry, None));
        let mut path = PathBuf::from(path);
        if path.is_relative() && !path.exists() {
            let script = std::path::absolute(script)?;
            path = script
                .ancestors()
                .skip(1)
                .map(|folder| folder.join(&path))
                .find(|found| found.exists())
                .unwrap_or(path);
        }
        Ok(Self::File { path, offset })
    }

    /// The bytes from this place on. A command runs to its end first, so that its failure is never missed.
    pub fn open(&self, commands: Commands) -> Result<Box<dyn BufRead + Send + Sync>, KaldiError> {
        self.bytes(commands).map_err(|fault| KaldiError {
            name: self.to_string(),
            place: Place::Whole,
            fault,
        })
    }

    pub(crate) fn bytes(&self, commands: Commands) -> Result<Box<dyn BufRead + Send + Sync>, Fault> {
        self.check(commands)?;
        match self {
            Self::File { path, offset } => {
                let mut file = File::open(path)?;
                if let Some(offset) = offset {
                    file.seek(SeekFrom::Start(*offset))?;
                }
                Ok(Box::new(BufReader::new(file)))
            }
            Self::Command(command) => {
                let output = Command::new("sh").arg("-c").arg(command).stdin(Stdio::null()).output()?;
                if !output.status.success() {
                    let errors = String::from_utf8_lossy(&output.stderr);
                    let message = errors.trim_end().lines().last().unwrap_or("it gave no reason").into();
                    return Err(Fault::CommandFailed {
                        command: command.clone(),
                        status: output.status,
                        message,
                    });
                }
                Ok(Box::new(Cursor::new(output.stdout)))
            }
        }
    }

    pub(crate) fn check(&self, commands: Commands) -> Result<(), Fault> {
        match (self, commands) {
            (Self::Command(command), Commands::Refuse) => Err(Fault::CommandRefused(command.clone())),
            _ => Ok(()),
        }
    }

    /// The entry for a script file. A file whose name would be read back as something else is refused.
    pub(crate) fn to_entry(&self) -> Result<String, Fault> {
        let entry = self.to_string();
        let ends_in_offset = entry.rsplit_once(':').is_some_and(|(_, offset)| offset.parse::<u64>().is_ok());
        if matches!(self, Self::File { offset: None, .. })
            && (ends_in_offset || entry.trim_end().ends_with('|'))
        {
            return Err(Fault::unexpected(
                "a file name that cannot be taken for a command or an offset",
                &entry,
            ));
        }
        Ok(entry)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, offset: None } => write!(formatter, "{}", path.display()),
            Self::File { path, offset: Some(offset) } => write!(formatter, "{}:{offset}", path.display()),
            Self::Command(command) => write!(formatter, "{command} |"),
        }
    }
}
