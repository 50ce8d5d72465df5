//! What can go wrong with audio, and where.

use std::io;

use preenhance_store::WriteError;

use crate::{Encoding, MAX_CHANNELS, RATES};

/// Audio could not be read, written or built.
#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    /// A file or stream could not be read.
    #[error("cannot read {name}: {fault}")]
    Read {
        /// The file, or the name given to the stream.
        name: String,
        /// The cause.
        fault: Fault,
    },
    /// A file or stream could not be written.
    #[error("cannot write {name}: {fault}")]
    Write {
        /// The file, or the name given to the stream.
        name: String,
        /// The cause.
        fault: Fault,
    },
    /// Samples or settings in memory are not valid.
    #[error("{0}")]
    Invalid(Fault),
}

impl AudioError {
    /// The cause, without the file's name.
    pub fn fault(&self) -> &Fault {
        let (Self::Read { fault, .. } | Self::Write { fault, .. } | Self::Invalid(fault)) = self;
        fault
    }

    /// Whether the other end of a pipe stopped listening, on which a command should exit quietly.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self.fault(), Fault::Io(cause) if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<Fault> for AudioError {
    fn from(fault: Fault) -> Self {
        Self::Invalid(fault)
    }
}

impl From<WriteError> for AudioError {
    fn from(error: WriteError) -> Self {
        Self::Write { name: error.path.display().to_string(), fault: Fault::Io(error.cause) }
    }
}

/// The cause of an [`AudioError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// What the system reported.
    #[error("{0}")]
    Io(io::Error),
    /// There is not a single byte.
    #[error("it is empty")]
    Empty,
    /// The first bytes, which begin no known format.
    #[error("it is not WAV, FLAC, Ogg Vorbis or MP3 (it starts with \"{}\"); raw PCM needs its rate given", .0.escape_ascii())]
    UnknownFormat(Vec<u8>),
    /// A format that is recognised but not decoded.
    #[error("{0} is not supported; convert it to PCM WAV or FLAC")]
    Unsupported(String),
    /// The data contradicts its own format.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// The audio stops before the length that its header gives.
    #[error("it is cut short: its header promises {promised} samples, and it holds {found}")]
    CutShort {
        /// Samples a channel, by the header.
        promised: u64,
        /// Samples a channel that were there.
        found: u64,
    },
    /// Parts of one stream differ in rate, channels or encoding.
    #[error("its rate, channels or encoding change partway")]
    FormatChanges,
    /// A rate outside [`RATES`].
    #[error("the sample rate is {0} Hz, outside {low} to {high} Hz", low = RATES.start(), high = RATES.end())]
    Rate(u32),
    /// No channels, or more than [`MAX_CHANNELS`].
    #[error("there are {0} channels, outside 1 to {MAX_CHANNELS}")]
    Channels(usize),
    /// Two channels' lengths, which differ.
    #[error("one channel has {0} samples and another has {1}")]
    UnequalChannels(usize, usize),
    /// A block's channels, and its stream's.
    #[error("a block has {0} channels in a stream of {1}")]
    BlockChannels(usize, usize),
    /// A NaN or infinite sample.
    #[error("sample {index} of channel {} is {value}", channel + 1)]
    NotFinite {
        /// The channel, from 0.
        channel: usize,
        /// The sample's place in it, from 0.
        index: u64,
        /// The sample.
        value: f32,
    },
    /// The limit in seconds, which the audio exceeds.
    #[error("it is longer than the limit of {0:.0} s")]
    TooLong(f64),
    /// A Kaldi segment that its recording does not contain.
    #[error("the segment {0}")]
    Segment(String),
    /// An entry of a Kaldi `wav.scp` could not be opened or run.
    #[error("{0}")]
    Kaldi(Box<preenhance_kaldi_io::Fault>),
    /// An output name's extension, which names no [`Container`](crate::Container).
    #[error("the output is WAV or FLAC, so its name must end in .wav or .flac, not .{0}")]
    Extension(String),
    /// A word that names no [`Encoding`].
    #[error("the encoding \"{0}\" is none of pcm16, pcm24, float, mulaw and alaw")]
    EncodingName(String),
    /// An encoding that FLAC lacks.
    #[error("FLAC holds pcm16 or pcm24, not {0}")]
    FlacEncoding(Encoding),
    /// More channels than FLAC has.
    #[error("FLAC holds up to 8 channels, not {0}")]
    FlacChannels(usize),
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}
