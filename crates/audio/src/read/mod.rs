//! Reading audio from files and pipes, whole or block by block.

mod compressed;
mod lookahead;
mod mp3;
mod pcm;
mod wav_header;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::compressed::{CompressedDecoder, EmptyFlac};
use self::lookahead::Lookahead;
use self::pcm::PcmDecoder;
use crate::signal::{check_layout, check_samples};
use crate::{AudioError, Encoding, Fault, Signal};

/// The most samples, over all channels, that are read into one [`Signal`]: 93 minutes of 48 kHz stereo.
pub const MAX_WHOLE_SAMPLES: u64 = 1 << 29;

/// The most samples that are set aside on a header's word alone, and then for each that has really come.
const MAX_RESERVED_SAMPLES: u64 = 1 << 21;
const TRUST: usize = 64;

/// Reads a whole WAV, FLAC, Ogg Vorbis or MP3 file. Its content decides which it is, not its name.
pub fn read(path: &Path) -> Result<Signal, AudioError> {
    Reader::open(path)?.read_all()
}

/// What a stream's header says.
#[derive(Debug, Clone, Copy)]
struct Description {
    rate: u32,
    channels: usize,
    encoding: Encoding,
    length: Option<u64>,
}

trait Decoder: Send {
    fn description(&self) -> Description;

    /// Replaces the contents of each channel with the next samples, which may be none. False at the end.
    fn decode(&mut self, block: &mut Vec<Vec<f32>>) -> Result<bool, Fault>;

    /// Whether [`Decoder::skip`] does anything.
    fn can_skip(&self) -> bool {
        false
    }

    /// Passes over up to `samples` without decoding them, if that is possible, and returns how many.
    fn skip(&mut self, _samples: u64) -> Result<u64, Fault> {
        Ok(0)
    }
}

/// Audio that is decoded as it arrives, in constant memory.
pub struct Reader<'a> {
    name: String,
    description: Description,
    decoder: Box<dyn Decoder + 'a>,
    block: Vec<Vec<f32>>,
    position: u64,
}

impl<'a> Reader<'a> {
    /// Opens a WAV, FLAC, Ogg Vorbis or MP3 file, and reads its header.
    pub fn open(path: &Path) -> Result<Self, AudioError> {
        Self::start(&path.display().to_string(), || detect(Lookahead::open(File::open(path)?)))
    }

    /// Reads the header of a pipe, or of bytes in memory. Errors call it `name`.
    pub fn new(input: impl Read + Send + Sync + 'a, name: &str) -> Result<Self, AudioError> {
        Self::start(name, || detect(Lookahead::new(input)))
    }

    /// Opens a file of raw mono 16-bit little-endian PCM.
    pub fn open_raw(path: &Path, rate: u32) -> Result<Self, AudioError> {
        Self::start(&path.display().to_string(), || {
            Ok(Box::new(PcmDecoder::raw(Lookahead::open(File::open(path)?), rate)))
        })
    }

    /// Takes a pipe of raw mono 16-bit little-endian PCM. Errors call it `name`.
    pub fn raw(input: impl Read + Send + Sync + 'a, name: &str, rate: u32) -> Result<Self, AudioError> {
        Self::start(name, || Ok(Box::new(PcmDecoder::raw(Lookahead::new(input), rate))))
    }

    fn start(
        name: &str,
        decoder: impl FnOnce() -> Result<Box<dyn Decoder + 'a>, Fault>,
    ) -> Result<Self, AudioError> {
        let failed = |fault| AudioError::Read { name: name.into(), fault };
        let decoder = decoder().map_err(failed)?;
        let description = decoder.description();
        check_layout(description.rate, description.channels).map_err(failed)?;
        let block = vec![Vec::new(); description.channels];
        Ok(Self { name: name.into(), description, decoder, block, position: 0 })
    }

    /// Samples a second.
    pub fn rate(&self) -> u32 {
        self.description.rate
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.description.channels
    }

    /// The encoding that an output should keep: the input's own, or 16-bit where there is no match.
    pub fn encoding(&self) -> Encoding {
        self.description.encoding
    }

    /// The samples in each channel, if the header says. Only reading to the end gives certainty.
    pub fn stated_len(&self) -> Option<u64> {
        self.description.length
    }

    /// Whether [`Reader::read_between`] gets to its start without decoding what lies before.
    pub(crate) fn can_skip(&self) -> bool {
        self.decoder.can_skip()
    }

    /// The next samples of each channel, or `None` at the end.
    ///
    /// A block is never empty. WAV and raw streams give what has arrived, and do not wait for more.
    pub fn next_block(&mut self) -> Result<Option<&[Vec<f32>]>, AudioError> {
        while self.decoder.decode(&mut self.block).map_err(|fault| self.failed(fault))? {
            let length = check_samples(&self.block, self.position).map_err(|fault| self.failed(fault))?;
            self.position += length as u64;
            if length > 0 {
                return Ok(Some(&self.block));
            }
        }
        Ok(None)
    }

    /// Reads all that is left, up to [`MAX_WHOLE_SAMPLES`].
    pub fn read_all(self) -> Result<Signal, AudioError> {
        self.read_all_within(f64::INFINITY)
    }

    /// Reads all that is left, and fails as soon as it is known to last longer than `seconds`.
    pub fn read_all_within(self, seconds: f64) -> Result<Signal, AudioError> {
        let channels = vec![Vec::new(); self.channels()];
        self.collect_after(channels, u64::MAX, seconds)
    }

    /// Reads from `start` to `end`, in seconds from the beginning, or as much of that as there is.
    pub fn read_between(mut self, start: f64, end: Option<f64>) -> Result<Signal, AudioError> {
        let rate = f64::from(self.rate());
        let place = |seconds: f64| (seconds * rate).round() as u64;
        let skipped = self.decoder.skip(place(start).saturating_sub(self.position));
        self.position += skipped.map_err(|fault| self.failed(fault))?;
        while self.position < place(start) && self.next_block()?.is_some() {}
        let overshoot = self.position.saturating_sub(place(start)) as usize;
        let wanted = end.map_or(u64::MAX, place).saturating_sub(place(start));
        let heads =
            self.block.iter().map(|samples| samples[samples.len().saturating_sub(overshoot)..].to_vec());
        let heads = heads.collect();
        self.collect_after(heads, wanted, f64::INFINITY)
    }

    /// Extends `channels` to `wanted` samples each, or to the end.
    fn collect_after(
        mut self,
        mut channels: Vec<Vec<f32>>,
        wanted: u64,
        seconds: f64,
    ) -> Result<Signal, AudioError> {
        let rate = f64::from(self.rate());
        let limit = (MAX_WHOLE_SAMPLES / self.channels() as u64).min((seconds * rate) as u64);
        let too_long = || Fault::TooLong(limit as f64 / rate);
        let expected = self.stated_len().unwrap_or(0).saturating_sub(self.position).min(wanted);
        if expected > limit {
            return Err(self.failed(too_long()));
        }
        let reserved = expected.min(MAX_RESERVED_SAMPLES / self.channels() as u64);
        channels.iter_mut().for_each(|channel| channel.reserve_exact(reserved as usize));
        while (channels[0].len() as u64) < wanted
            && let Some(block) = self.next_block()?
        {
            if (channels[0].len() + block[0].len()) as u64 > limit {
                return Err(self.failed(too_long()));
            }
            for (channel, samples) in channels.iter_mut().zip(block) {
                if channel.len() + samples.len() > channel.capacity() {
                    channel.reserve_exact(
                        (expected as usize).saturating_sub(channel.len()).min(TRUST * channel.len()),
                    );
                }
                channel.extend_from_slice(samples);
            }
        }
        channels.iter_mut().for_each(|channel| channel.truncate(wanted.min(limit) as usize));
        Ok(Signal::already_checked(self.rate(), channels))
    }

    fn failed(&self, fault: Fault) -> AudioError {
        AudioError::Read { name: self.name.clone(), fault }
    }
}

/// Chooses a decoder by the first bytes.
fn detect<'a>(mut input: Lookahead<'a>) -> Result<Box<dyn Decoder + 'a>, Fault> {
    mp3::skip_id3_tags(&mut input)?;
    if input.position() > 0 && input.peek(1)?.is_empty() {
        return Err(Fault::Damaged("no audio follows its ID3 tag".into()));
    }
    let start = input.peek(12)?;
    let start = start[..start.len().min(12)].to_vec();
    if start.starts_with(b"fLaC")
        && let Some(empty) = EmptyFlac::find(&mut input)?
    {
        return Ok(Box::new(empty));
    }
    let unsupported = |name: &str| Err(Fault::Unsupported(name.into()));
    match start.as_slice() {
        [] => Err(Fault::Empty),
        _ if wav_header::starts_wav(&start) => Ok(Box::new(PcmDecoder::wav(input)?)),
        [b'f', b'L', b'a', b'C', ..] | [b'O', b'g', b'g', b'S', ..] => {
            Ok(Box::new(CompressedDecoder::new(input)?))
        }
        _ if mp3::find_mp3_frame(&mut input)? => Ok(Box::new(CompressedDecoder::new(input)?)),
        [b'R', b'I', b'F', b'X', ..] => unsupported("big-endian WAV"),
        [b'F', b'O', b'R', b'M', ..] => unsupported("AIFF"),
        [b'N', b'I', b'S', b'T', ..] => unsupported("NIST SPHERE"),
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => unsupported("MP4 or M4A"),
        _ => Err(Fault::UnknownFormat(start)),
    }
}
