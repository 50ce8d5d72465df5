//! Descriptions of engines, as a command line or a configuration gives them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::programs::{ProgramRecognizer, ProgramSynthesizer};
#[cfg(feature = "sherpa")]
use crate::sherpa::{Moonshine, PiperVoice};
use crate::{BridgeError, DEFAULT_TIME_LIMIT, Recognizer, Synthesizer, Template};

/// A kind of synthesiser. It parses from its name, or from a command.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Engine {
    /// The program `espeak-ng`.
    #[default]
    Espeak,
    /// The program `flite`.
    Flite,
    /// The program `piper`.
    Piper,
    /// A Piper voice in process. It needs the feature `sherpa`.
    Sherpa,
    /// Any program. It gets `{text}`, or else the text on standard input, and perhaps `{voice}`. It writes audio
    /// to `{out}`, or else to standard output.
    Command(Template),
}

impl FromStr for Engine {
    type Err = BridgeError;

    fn from_str(description: &str) -> Result<Self, BridgeError> {
        match description.trim().to_lowercase().as_str() {
            "espeak-ng" | "espeak" => Ok(Self::Espeak),
            "flite" => Ok(Self::Flite),
            "piper" => Ok(Self::Piper),
            "sherpa" | "sherpa-onnx" => Ok(Self::Sherpa),
            other if is_command(other) => {
                Template::new(description, &["text", "voice", "out"]).map(Self::Command)
            }
            _ => Err(BridgeError::UnknownEngine(description.into())),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Espeak => "espeak-ng",
            Self::Flite => "flite",
            Self::Piper => "piper",
            Self::Sherpa => "sherpa",
            Self::Command(template) => return template.fmt(formatter),
        })
    }
}

/// A bare word is taken for a misspelt name, so that a slip never runs a program.
fn is_command(description: &str) -> bool {
    description.contains([' ', '/', '\\'])
}

/// An engine and one of its voices. The default is eSpeak NG's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Voice {
    /// The synthesiser.
    pub engine: Engine,
    /// The voice as that engine names it, or `None` for its default.
    pub name: Option<String>,
    /// How long a program may take over one text.
    pub time_limit: Duration,
}

impl Default for Voice {
    fn default() -> Self {
        Self::new(Engine::default(), None)
    }
}

impl Voice {
    /// A voice with [`DEFAULT_TIME_LIMIT`].
    pub fn new(engine: Engine, name: Option<String>) -> Self {
        Self { engine, name, time_limit: DEFAULT_TIME_LIMIT }
    }

    /// Makes the synthesiser. A model is fetched and loaded now; a missing program may show only when it is used.
    pub fn open(&self) -> Result<Box<dyn Synthesizer>, BridgeError> {
        let (name, limit) = (self.name.as_deref(), self.time_limit);
        Ok(match &self.engine {
            Engine::Espeak => Box::new(ProgramSynthesizer::espeak(name, limit)?),
            Engine::Flite => Box::new(ProgramSynthesizer::flite(name, limit)?),
            Engine::Piper => Box::new(ProgramSynthesizer::piper(name, limit)?),
            Engine::Command(template) => Box::new(ProgramSynthesizer::new(template.clone(), name, limit)?),
            #[cfg(feature = "sherpa")]
            Engine::Sherpa => Box::new(PiperVoice::open(name, limit)?),
            #[cfg(not(feature = "sherpa"))]
            Engine::Sherpa => return Err(BridgeError::NoSherpa("a Piper voice in process")),
        })
    }
}

/// A kind of recogniser. It parses from a model's name, a folder or a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transcriber {
    /// Moonshine from this Hugging Face repository. It needs the feature `sherpa`.
    Moonshine(String),
    /// Moonshine from a folder. It needs the feature `sherpa`.
    Folder(PathBuf),
    /// Any program. It gets a 16 kHz mono WAV as `{in}`, or else on standard input, and prints what it heard.
    Command(Template),
}

impl FromStr for Transcriber {
    type Err = BridgeError;

    fn from_str(description: &str) -> Result<Self, BridgeError> {
        let lower = description.trim().to_lowercase();
        match lower.trim_start_matches("onnx-community/").trim_end_matches("-onnx") {
            _ if Path::new(description).is_dir() => Ok(Self::Folder(description.into())),
            "moonshine" => "moonshine-base".parse(),
            name @ ("moonshine-tiny" | "moonshine-base") => {
                Ok(Self::Moonshine(format!("onnx-community/{name}-ONNX")))
            }
            _ if lower.contains(' ') || is_command(&lower) && Path::new(description).is_file() => {
                Template::new(description, &["in"]).map(Self::Command)
            }
            _ => Err(BridgeError::UnknownRecognizer(description.into())),
        }
    }
}

impl fmt::Display for Transcriber {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Moonshine(repository) => repository.fmt(formatter),
            Self::Folder(folder) => folder.display().fmt(formatter),
            Self::Command(template) => template.fmt(formatter),
        }
    }
}

impl Transcriber {
    /// Makes the recogniser. `time_limit` is how long a program may take over one recording.
    pub fn open(&self, time_limit: Duration) -> Result<Box<dyn Recognizer>, BridgeError> {
        Ok(match self {
            Self::Command(template) => Box::new(ProgramRecognizer { template: template.clone(), time_limit }),
            #[cfg(feature = "sherpa")]
            Self::Moonshine(repository) => Box::new(Moonshine::fetch(repository)?),
            #[cfg(feature = "sherpa")]
            Self::Folder(folder) => Box::new(Moonshine::open(folder)?),
            #[cfg(not(feature = "sherpa"))]
            _ => return Err(BridgeError::NoSherpa("Moonshine")),
        })
    }
}
