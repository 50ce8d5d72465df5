//! The audio that a command takes and gives: files, or standard input and output.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use preenhance_audio::{Container, Encoding, Format, Reader, Signal, Writer};

use crate::console::usage;

/// The file that an argument names. An absent one, or `-`, names a standard stream.
pub fn file_of(argument: Option<&Path>) -> Option<&Path> {
    argument.filter(|path| path.as_os_str() != "-")
}

/// Whether an input is a stored file, named or redirected, and not a pipe or a device.
pub fn is_file(argument: Option<&Path>) -> bool {
    file_of(argument).map_or_else(|| redirected(io::stdin()).is_some(), Path::is_file)
}

/// The file that a standard stream was redirected to, if it is at its start and may be rewound.
#[cfg(unix)]
fn redirected(stream: impl std::os::fd::AsFd) -> Option<File> {
    let mut file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let appends = rustix::fs::fcntl_getfl(&file).ok()?.contains(rustix::fs::OFlags::APPEND);
    (file.metadata().ok()?.is_file() && !appends && io::Seek::stream_position(&mut file).ok()? == 0)
        .then_some(file)
}

#[cfg(not(unix))]
fn redirected<Stream>(_: Stream) -> Option<File> {
    None
}

/// Opens an input. With a `raw` rate it is 16-bit mono PCM without a header.
pub fn open_input(argument: Option<&Path>, raw: Option<u32>) -> anyhow::Result<Reader<'static>> {
    const NAME: &str = "standard input";
    Ok(match (file_of(argument), raw) {
        (None, _) if io::stdin().is_terminal() => return Err(usage("name an audio file, or pipe one in")),
        (None, None) => Reader::new(io::stdin(), NAME),
        (None, Some(rate)) => Reader::raw(io::stdin(), NAME, rate),
        (Some(path), None) => Reader::open(path),
        (Some(path), Some(rate)) => Reader::open_raw(path, rate),
    }?)
}

/// Where audio is to go.
pub struct Output<'a> {
    file: Option<&'a Path>,
    container: Container,
}

impl<'a> Output<'a> {
    /// Checks an output's name. It is `raw` PCM if that is asked for and the name is not a WAV's or FLAC's.
    pub fn new(argument: Option<&'a Path>, raw: bool) -> anyhow::Result<Self> {
        let file = file_of(argument);
        if file.is_none() && io::stdout().is_terminal() {
            return Err(usage("audio is not written to a terminal: name an output file, or pipe it on"));
        }
        let container = match file.filter(|path| path.extension().is_some()).map(Container::from_path) {
            Some(Ok(named)) => named,
            _ if raw => Container::Raw,
            Some(Err(error)) => return Err(error.into()),
            None => Container::Wav,
        };
        Ok(Self { file, container })
    }

    /// The encoding that was asked for, or else the container's closest to the input's.
    pub fn encoding(&self, asked: Option<Encoding>, input: Encoding) -> Encoding {
        asked.unwrap_or_else(|| self.container.closest(input))
    }

    /// Starts audio that is written block by block. A file appears when the writer is finished.
    pub fn start(&self, encoding: Encoding, rate: u32, channels: usize) -> anyhow::Result<Writer<'static>> {
        let format = Format { container: self.container, encoding, rate, channels };
        Ok(match (self.file, redirected(io::stdout())) {
            (Some(path), _) => Writer::create(path, format),
            (None, Some(file)) => Writer::rewinding(file, "standard output", format),
            (None, None) => Writer::new(io::stdout(), "standard output", format),
        }?)
    }

    /// Writes whole audio, with its true length in the header even on a pipe.
    pub fn write(&self, signal: &Signal, encoding: Encoding) -> anyhow::Result<()> {
        Ok(self.start(encoding, signal.rate(), signal.channels().len())?.finish_with(signal)?)
    }
}
