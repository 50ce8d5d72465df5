//! How samples are stored.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{AudioError, Fault};

/// How each sample is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Encoding {
    /// 16-bit integers.
    #[default]
    Pcm16,
    /// 24-bit integers.
    Pcm24,
    /// 32-bit floats, the only encoding that keeps samples beyond ±1.
    Float,
    /// G.711 µ-law.
    MuLaw,
    /// G.711 A-law.
    ALaw,
}

impl Encoding {
    /// Every encoding.
    pub const ALL: [Self; 5] = [Self::Pcm16, Self::Pcm24, Self::Float, Self::MuLaw, Self::ALaw];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pcm16 => "pcm16",
            Self::Pcm24 => "pcm24",
            Self::Float => "float",
            Self::MuLaw => "mulaw",
            Self::ALaw => "alaw",
        }
    }

    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::MuLaw | Self::ALaw => 1,
            Self::Pcm16 => 2,
            Self::Pcm24 => 3,
            Self::Float => 4,
        }
    }

    /// The encoding that keeps integer audio of this precision: 16-bit where there is no match.
    pub(crate) fn for_integers(bits: u32) -> Self {
        if (17..=24).contains(&bits) { Self::Pcm24 } else { Self::Pcm16 }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Encoding {
    type Err = AudioError;

    fn from_str(name: &str) -> Result<Self, AudioError> {
        let found = Self::ALL.into_iter().find(|encoding| encoding.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Fault::EncodingName(name.into()).into())
    }
}

/// The kind of file that is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Container {
    /// RIFF WAVE.
    #[default]
    Wav,
    /// FLAC, for [`Encoding::Pcm16`] and [`Encoding::Pcm24`].
    Flac,
    /// Interleaved little-endian samples with no header.
    Raw,
}

impl Container {
    /// WAV for `.wav` or no extension, FLAC for `.flac`, in any letter case. Another extension is an error.
    pub fn from_path(path: &Path) -> Result<Self, AudioError> {
        match path.extension() {
            None => Ok(Self::Wav),
            Some(extension) if extension.eq_ignore_ascii_case("wav") => Ok(Self::Wav),
            Some(extension) if extension.eq_ignore_ascii_case("flac") => Ok(Self::Flac),
            Some(other) => Err(AudioError::Write {
                name: path.display().to_string(),
                fault: Fault::Extension(other.display().to_string()),
            }),
        }
    }

    /// `encoding` if this container has it, or else the one that loses least of it.
    pub fn closest(self, encoding: Encoding) -> Encoding {
        match (self, encoding) {
            (Self::Flac, Encoding::Float) => Encoding::Pcm24,
            (Self::Flac, Encoding::MuLaw | Encoding::ALaw) => Encoding::Pcm16,
            _ => encoding,
        }
    }
}

/// All that a [`Writer`](crate::Writer) must know before the first sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// The kind of file.
    pub container: Container,
    /// How each sample is written.
    pub encoding: Encoding,
    /// Samples a second.
    pub rate: u32,
    /// The number of channels.
    pub channels: usize,
}

/// The format tags of a WAV file's `fmt ` chunk.
pub(crate) mod wav_tag {
    pub const PCM: u16 = 1;
    pub const FLOAT: u16 = 3;
    pub const A_LAW: u16 = 6;
    pub const MU_LAW: u16 = 7;
    pub const EXTENSIBLE: u16 = 0xfffe;
}
