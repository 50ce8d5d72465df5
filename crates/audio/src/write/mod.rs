//! Writing audio to files and pipes, whole or block by block.

mod flac;
mod pcm;

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use preenhance_store::AtomicFile;

use self::flac::FlacEncoder;
use crate::signal::{check_layout, check_samples};
use crate::{AudioError, Container, Encoding, Fault, Format, Signal};

/// Whole signals go out in blocks of this many samples a channel, so that no second copy is held.
const BLOCK: usize = 1 << 15;

/// The bytes of a complete file. Integer encodings round to the nearest value and stop at full scale.
pub fn encode(signal: &Signal, container: Container, encoding: Encoding) -> Result<Vec<u8>, AudioError> {
    let format = Format { container, encoding, rate: signal.rate(), channels: signal.channels().len() };
    let mut encoder = Encoder::new(format)?;
    let mut bytes = encoder.header(None);
    encoder.encode(&signal.channels().iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut bytes);
    let header = encoder.finish(true, &mut bytes);
    bytes[..header.len()].copy_from_slice(&header);
    Ok(bytes)
}

/// Writes a WAV or FLAC file, as its name says. It appears whole or not at all.
pub fn write(path: &Path, signal: &Signal, encoding: Encoding) -> Result<(), AudioError> {
    let container = Container::from_path(path)?;
    let format = Format { container, encoding, rate: signal.rate(), channels: signal.channels().len() };
    Writer::create(path, format)?.finish_with(signal)
}

/// Audio that is encoded as it is made, in constant memory.
pub struct Writer<'a> {
    name: String,
    sink: Sink<'a>,
    encoder: Encoder,
    /// Bytes not yet sent. The header waits here, so that a failure before the first block sends nothing.
    bytes: Vec<u8>,
    length_is_stated: bool,
}

enum Sink<'a> {
    File(AtomicFile),
    Open(File),
    Pipe(Box<dyn Write + Send + 'a>),
}

impl Sink<'_> {
    /// The file, unless it is a pipe or a device.
    fn stored_file(&mut self) -> Option<&mut File> {
        let file = match self {
            Self::File(file) => file.file(),
            Self::Open(file) => file,
            Self::Pipe(_) => return None,
        };
        file.metadata().is_ok_and(|found| found.is_file()).then_some(file)
    }
}

impl<'a> Writer<'a> {
    /// Starts a file, which takes its name in [`Writer::finish`]. A dropped writer leaves nothing behind,
    /// and the path may be that of a file being read.
    pub fn create(path: &Path, format: Format) -> Result<Self, AudioError> {
        Self::start(&path.display().to_string(), format, || Ok(Sink::File(AtomicFile::create(path)?)))
    }

    /// Starts a stream whose header leaves the length open. Errors call it `name`.
    pub fn new(output: impl Write + Send + 'a, name: &str, format: Format) -> Result<Self, AudioError> {
        Self::start(name, format, || Ok(Sink::Pipe(Box::new(output))))
    }

    /// Starts at the beginning of an open file, to which it returns in the end to state the length.
    pub fn rewinding(file: File, name: &str, format: Format) -> Result<Self, AudioError> {
        Self::start(name, format, || Ok(Sink::Open(file)))
    }

    fn start(
        name: &str,
        format: Format,
        sink: impl FnOnce() -> Result<Sink<'a>, AudioError>,
    ) -> Result<Self, AudioError> {
        let encoder = Encoder::new(format).map_err(|fault| AudioError::Write { name: name.into(), fault })?;
        Ok(Self {
            name: name.into(),
            sink: sink()?,
            bytes: encoder.header(None),
            encoder,
            length_is_stated: false,
        })
    }

    /// Writes all the audio at once, in place of blocks, so that even a pipe's header has the true length.
    pub fn finish_with(mut self, signal: &Signal) -> Result<(), AudioError> {
        if self.encoder.length == 0 {
            (self.bytes, self.length_is_stated) = (self.encoder.header(Some(signal.len() as u64)), true);
        }
        self.write(signal.channels())?;
        self.finish()
    }

    /// Appends a block: a slice of samples for each channel. WAV and raw audio is passed on at once.
    pub fn write(&mut self, block: &[impl AsRef<[f32]>]) -> Result<(), AudioError> {
        self.try_write(block).map_err(|fault| AudioError::Write { name: self.name.clone(), fault })
    }

    fn try_write(&mut self, block: &[impl AsRef<[f32]>]) -> Result<(), Fault> {
        if block.len() != self.encoder.format.channels {
            return Err(Fault::BlockChannels(block.len(), self.encoder.format.channels));
        }
        let length = check_samples(block, self.encoder.length)?;
        for start in (0..length).step_by(BLOCK) {
            let range = start..length.min(start + BLOCK);
            let part: Vec<&[f32]> = block.iter().map(|channel| &channel.as_ref()[range.clone()]).collect();
            self.encoder.encode(&part, &mut self.bytes);
            self.send()?;
        }
        Ok(())
    }

    /// Completes the audio. A file gets its true length, and its name.
    pub fn finish(mut self) -> Result<(), AudioError> {
        self.complete().map_err(|cause| AudioError::Write { name: self.name, fault: cause.into() })?;
        match self.sink {
            Sink::File(file) => Ok(file.commit()?),
            Sink::Open(_) | Sink::Pipe(_) => Ok(()),
        }
    }

    fn complete(&mut self) -> io::Result<()> {
        let length_is_stated = self.length_is_stated || self.sink.stored_file().is_some();
        let header = self.encoder.finish(length_is_stated, &mut self.bytes);
        self.send()?;
        if let Some(file) = self.sink.stored_file() {
            let end = file.stream_position()?;
            file.rewind()?;
            file.write_all(&header)?;
            file.seek(SeekFrom::Start(end))?;
        }
        Ok(())
    }

    fn send(&mut self) -> io::Result<()> {
        let output: &mut dyn Write = match &mut self.sink {
            Sink::File(file) => file.file(),
            Sink::Open(file) => file,
            Sink::Pipe(pipe) => pipe,
        };
        output.write_all(&self.bytes)?;
        self.bytes.clear();
        output.flush()
    }
}

/// Turns samples into the bytes of any container.
struct Encoder {
    format: Format,
    flac: Option<FlacEncoder>,
    length: u64,
}

impl Encoder {
    fn new(format: Format) -> Result<Self, Fault> {
        check_layout(format.rate, format.channels)?;
        let flac = (format.container == Container::Flac).then(|| FlacEncoder::new(format)).transpose()?;
        Ok(Self { format, flac, length: 0 })
    }

    /// Its size does not depend on `length`, so it can be written again at the end.
    fn header(&self, length: Option<u64>) -> Vec<u8> {
        match (&self.flac, self.format.container) {
            (Some(flac), _) => flac.header(length),
            (None, Container::Wav) => pcm::wav_header(self.format, length),
            (None, _) => Vec::new(),
        }
    }

    fn encode(&mut self, block: &[&[f32]], bytes: &mut Vec<u8>) {
        self.length += block[0].len() as u64;
        match &mut self.flac {
            Some(flac) => flac.encode(block, bytes),
            None => pcm::interleave(block, self.format.encoding, bytes),
        }
    }

    /// Appends the last bytes, and returns the final header.
    fn finish(&mut self, length_is_stated: bool, bytes: &mut Vec<u8>) -> Vec<u8> {
        if let Some(flac) = &mut self.flac {
            flac.flush(bytes);
        }
        // With the length left open, padding would be taken for a sample.
        if self.format.container == Container::Wav
            && length_is_stated
            && pcm::data_size(self.format, self.length).is_some_and(|size| size % 2 == 1)
        {
            bytes.push(0);
        }
        self.header(Some(self.length))
    }
}
