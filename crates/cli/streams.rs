//! The audio that a command takes and gives: files, or standard input and output.

use std::io::{self, IsTerminal};
use std::path::Path;

use preenhance_audio::{Container, Encoding, Format, Reader, Signal, Writer, encode};

use crate::console::{self, usage};

/// The file that an argument names. An absent one, or `-`, names a standard stream.
pub fn file_of(argument: Option<&Path>) -> Option<&Path> {
    argument.filter(|path| path.as_os_str() != "-")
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
        Ok(match self.file {
            Some(path) => Writer::create(path, format),
            None => Writer::new(io::stdout(), "standard output", format),
        }?)
    }

    /// Writes whole audio, with its true length in the header even on a pipe.
    pub fn write(&self, signal: &Signal, encoding: Encoding) -> anyhow::Result<()> {
        if self.file.is_none() {
            return console::print(encode(signal, self.container, encoding)?);
        }
        let mut writer = self.start(encoding, signal.rate(), signal.channels().len())?;
        writer.write(signal.channels())?;
        Ok(writer.finish()?)
    }
}
