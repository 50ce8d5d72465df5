//! What can go wrong with an engine.

use std::path::PathBuf;

use preenhance_audio::AudioError;

use crate::{MAX_TEXT_CHARACTERS, ProgramError};

/// An engine could not be opened, or could not do its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BridgeError {
    /// The text is blank.
    #[error("there is no text to say")]
    NoText,
    /// The text has more than [`MAX_TEXT_CHARACTERS`].
    #[error("{0} characters are too many to say at once: the limit is {MAX_TEXT_CHARACTERS}")]
    TextTooLong(usize),
    /// The description is neither a known name nor a command.
    #[error(
        "unknown engine {0:?}: give espeak-ng, flite, piper, sherpa, or a command such as 'my-tts {{text}} {{out}}'"
    )]
    UnknownEngine(String),
    /// The description is neither a known name, a folder nor a command.
    #[error(
        "unknown recogniser {0:?}: give moonshine-tiny, moonshine-base, a folder, or a command such as 'my-asr {{in}}'"
    )]
    UnknownRecognizer(String),
    /// A command cannot be run as it is written.
    #[error("cannot use the command {command:?}: {reason}")]
    Template {
        /// As it was given.
        command: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The voice is missing, or is not one of the engine's.
    #[error("{0}")]
    Voice(String),
    /// The engine's program is not on the PATH.
    #[error("{program} is not installed, or not on the PATH. Install it with {install}")]
    NotInstalled {
        /// The program's name.
        program: &'static str,
        /// The commands that install it.
        install: &'static str,
    },
    /// This build lacks the feature `sherpa`.
    #[error(
        "{0} runs on sherpa-onnx, which this build lacks: install preenhance with `--features sherpa` (see docs/engines.md)"
    )]
    NoSherpa(&'static str),
    /// A program failed.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// Audio could not be handed over.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// A model could not be fetched. Nothing of it was kept.
    #[error("cannot fetch {url}: {cause}")]
    Download {
        /// Where it was asked for.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// A model is missing, damaged or of the wrong kind, or gave no result.
    #[error("cannot use {}: {cause}", path.display())]
    Model {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}
