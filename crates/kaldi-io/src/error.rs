//! What can go wrong with a Kaldi file, and where.

use std::path::Path;
use std::process::ExitStatus;
use std::{fmt, io};

use preenhance_store::WriteError;

/// A Kaldi file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{name}{place}: {fault}")]
pub struct KaldiError {
    /// The file, or the name given to the stream.
    pub name: String,
    /// Where in it.
    pub place: Place,
    /// The cause.
    pub fault: Fault,
}

impl From<WriteError> for KaldiError {
    fn from(error: WriteError) -> Self {
        Fault::Io(error.cause).at(&error.path, Place::Whole)
    }
}

/// A place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    /// No place in particular.
    Whole,
    /// A line, from 1.
    Line(usize),
    /// The entry with this key.
    Key(String),
    /// What follows the entry with this key.
    AfterKey(String),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Line(line) => write!(formatter, ", line {line}"),
            Self::Key(key) => write!(formatter, ", key {key:?}"),
            Self::AfterKey(key) => write!(formatter, ", after key {key:?}"),
        }
    }
}

/// The cause of a [`KaldiError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// What the system reported.
    #[error("{0}")]
    Io(io::Error),
    /// The data stops in the middle of something.
    #[error("the data is cut short")]
    CutShort,
    /// The data stops before the size that it claims.
    #[error("the data is cut short: it claims {claimed} bytes, and {found} follow")]
    ClaimsMore {
        /// The bytes that the sizes in the file add up to.
        claimed: u64,
        /// The bytes that were there.
        found: u64,
    },
    /// Something else stands where the format requires one thing.
    #[error("expected {expected}, but found {found:?}")]
    Unexpected {
        /// What the format requires.
        expected: String,
        /// What was there.
        found: String,
    },
    /// Parts of the data contradict each other.
    #[error("{0}")]
    Inconsistent(String),
    /// A key that is listed twice.
    #[error("{key:?} is already on line {first_line}")]
    Duplicate {
        /// The key.
        key: String,
        /// Where it first stood.
        first_line: usize,
    },
    /// A command, which was not allowed to run.
    #[error("{0:?} is a command, and commands run only with --allow-commands")]
    CommandRefused(String),
    /// A command that ran and failed.
    #[error("the command {command:?} failed ({status}): {message}")]
    CommandFailed {
        /// The command.
        command: String,
        /// How it ended.
        status: ExitStatus,
        /// The last line of its standard error.
        message: String,
    },
    /// The tag of a neural network, which stands where the mixtures should.
    #[error("it is a neural model ({0}), not one of Gaussian mixtures")]
    NeuralModel(String),
    /// A model whose densities depend on the neighbouring phones.
    #[error(
        "it is a triphone model, not a monophone one: state {state} of phone {phone} has {densities} \
         densities, chosen by the neighbouring phones"
    )]
    TriphoneModel {
        /// The first such phone.
        phone: usize,
        /// Its first such state.
        state: usize,
        /// How many densities that state has.
        densities: usize,
    },
}

impl Fault {
    pub(crate) fn unexpected(expected: impl Into<String>, found: &str) -> Self {
        Self::Unexpected { expected: expected.into(), found: found.chars().take(80).collect() }
    }

    pub(crate) fn at(self, path: &Path, place: Place) -> KaldiError {
        KaldiError { name: path.display().to_string(), place, fault: self }
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        if cause.kind() == io::ErrorKind::UnexpectedEof { Self::CutShort } else { Self::Io(cause) }
    }
}
