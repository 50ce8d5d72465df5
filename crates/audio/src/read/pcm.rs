//! Uncompressed samples, raw or in WAV, and where they end.

use super::lookahead::Lookahead;
use super::wav_header::{
    CHUNK_HEADER, Header, Layout, Sample, chunk_at, read_header, skip_padding, starts_wav,
};
use super::{Decoder, Description};
use crate::{Fault, g711};

/// What may follow samples of unknown length: metadata, or another WAV file.
const TRAILER_NAMES: [&[u8; 4]; 14] = [
    b"LIST", b"id3 ", b"ID3 ", b"cue ", b"bext", b"iXML", b"axml", b"cart", b"smpl", b"fact", b"PEAK",
    b"JUNK", b"_PMX", b"RIFF",
];

/// How far ahead metadata is followed to confirm that it ends the file. Cover art fits.
const MAX_TRAILER: usize = 1 << 24;

#[derive(Clone, Copy)]
enum Extent {
    /// Everything up to the end of the stream.
    Raw,
    /// Up to the end of the stream, or to the metadata before that.
    Open,
    /// A number of bytes, and how many of them may be missing: some programs count their header in.
    Stated { size: u64, slack: u64 },
}

pub(super) struct PcmDecoder<'a> {
    input: Lookahead<'a>,
    layout: Layout,
    extent: Extent,
    /// Where in the stream the samples begin.
    start: u64,
    /// Whether [`Sample::Padded24`] has shown itself to lie in the low bytes.
    lies_low: bool,
    ended: bool,
}

impl<'a> PcmDecoder<'a> {
    pub fn raw(input: Lookahead<'a>, rate: u32) -> Self {
        let layout = Layout { rate, channels: 1, sample: Sample::Integer16 };
        Self { input, layout, extent: Extent::Raw, start: 0, lies_low: false, ended: false }
    }

    pub fn wav(mut input: Lookahead<'a>) -> Result<Self, Fault> {
        let header = read_header(&mut input)?;
        let (layout, start) = (header.layout, input.position());
        Ok(Self { input, layout, extent: extent(&header), start, lies_low: false, ended: false })
    }

    fn consumed(&self) -> u64 {
        self.input.position() - self.start
    }

    /// Waits for one frame, and returns how many bytes are certainly whole frames of sound: 0 at the end.
    fn ready(&mut self) -> Result<usize, Fault> {
        let frame = self.layout.frame_bytes();
        let bytes = match self.extent {
            Extent::Raw => self.input.peek(frame)?.len(),
            Extent::Open => self.before_trailer()?,
            Extent::Stated { size, .. } => {
                let left = size - self.consumed();
                left.min(self.input.peek(left.min(frame as u64) as usize)?.len() as u64) as usize
            }
        };
        Ok(bytes - bytes % frame)
    }

    /// The bytes that have arrived, up to anything that may be metadata. Only a look-alike of a chunk's name
    /// makes a live stream wait.
    fn before_trailer(&mut self) -> Result<usize, Fault> {
        let frame = self.layout.frame_bytes();
        let mut searched = 0;
        loop {
            let arrived = self.input.peek(frame)?;
            let Some(found) = (searched..arrived.len()).find(|&offset| may_name_chunk(&arrived[offset..]))
            else {
                return Ok(arrived.len());
            };
            // One byte before a chunk may be padding, not a whole frame of 8-bit mono.
            let padded =
                found > 0 && arrived[found - 1] == 0 && (self.consumed() + found as u64).is_multiple_of(2);
            let sound = if padded && frame == 1 { found - 1 } else { found };
            if sound >= frame {
                return Ok(sound);
            }
            if self.is_trailer(found)? {
                self.input.skip(found as u64)?;
                return Ok(0);
            }
            searched = found + 1;
        }
    }

    /// Whether chunks lead from `offset` exactly to the end of the stream or to another WAV file.
    fn is_trailer(&mut self, mut offset: usize) -> Result<bool, Fault> {
        let mut padding = 0;
        while offset < MAX_TRAILER {
            let arrived = self.input.peek(offset + 12)?;
            let Some(rest) = arrived.get(offset..) else { return Ok(arrived.len() + padding == offset) };
            if rest.is_empty() || starts_wav(rest) {
                return Ok(true);
            }
            let Some((_, size)) = chunk_at(rest).filter(|(name, _)| is_printable(name)) else { break };
            padding = size as usize % 2;
            offset = offset.saturating_add(size as usize).saturating_add(CHUNK_HEADER + padding);
        }
        Ok(false)
    }

    /// Passes over what follows the samples. If that is another WAV file, as when a synthesiser writes one for
    /// each sentence, the sound goes on.
    fn start_next_file(&mut self) -> Result<bool, Fault> {
        if let Extent::Stated { size, slack } = self.extent {
            self.input.skip(size - self.consumed())?;
            if self.consumed() + slack.min(size / 2) < size {
                let frame = self.layout.frame_bytes() as u64;
                return Err(Fault::CutShort { promised: size / frame, found: self.consumed() / frame });
            }
            skip_padding(&mut self.input, size)?;
        }
        while !starts_wav(self.input.peek(12)?) {
            let Some((_, size)) =
                chunk_at(self.input.peek(CHUNK_HEADER)?).filter(|(name, _)| is_printable(name))
            else {
                return Ok(false);
            };
            self.input.skip(CHUNK_HEADER as u64 + u64::from(size))?;
            skip_padding(&mut self.input, size.into())?;
        }
        let header = read_header(&mut self.input)?;
        if header.layout != self.layout {
            return Err(Fault::FormatChanges);
        }
        (self.extent, self.start) = (extent(&header), self.input.position());
        Ok(true)
    }
}

impl Decoder for PcmDecoder<'_> {
    fn description(&self) -> Description {
        let Layout { rate, channels, sample } = self.layout;
        let length = match self.extent {
            Extent::Stated { size, .. } => Some(size / self.layout.frame_bytes() as u64),
            Extent::Raw | Extent::Open => None,
        };
        Description { rate, channels, encoding: sample.encoding(), length }
    }

    fn decode(&mut self, block: &mut Vec<Vec<f32>>) -> Result<bool, Fault> {
        block.iter_mut().for_each(Vec::clear);
        if self.ended {
            return Ok(false);
        }
        let count = self.ready()?;
        if count == 0 {
            self.ended = !self.start_next_file()?;
            return Ok(!self.ended);
        }
        let bytes = &self.input.peek(count)?[..count];
        self.lies_low = self.lies_low || (self.layout.sample == Sample::Padded24 && shows_low_24(bytes));
        convert(if self.lies_low { Sample::Low24 } else { self.layout.sample }, bytes, block);
        self.input.skip(count as u64)?;
        Ok(true)
    }

    fn can_skip(&self) -> bool {
        matches!(self.extent, Extent::Stated { .. })
    }

    fn skip(&mut self, samples: u64) -> Result<u64, Fault> {
        let Extent::Stated { size, .. } = self.extent else { return Ok(0) };
        let frame = self.layout.frame_bytes() as u64;
        let samples = samples.min(size.saturating_sub(self.consumed()) / frame);
        Ok(self.input.skip(samples * frame)? / frame)
    }
}

fn extent(header: &Header) -> Extent {
    header.data_size.map_or(Extent::Open, |size| Extent::Stated { size, slack: header.size })
}

/// Whether `bytes` start with a trailer's name, or end partway through one.
fn may_name_chunk(bytes: &[u8]) -> bool {
    match bytes.first_chunk::<4>() {
        Some(start) => u32::from_le_bytes(*start) & 0x8080_8080 == 0 && TRAILER_NAMES.contains(&start),
        None => TRAILER_NAMES.iter().any(|name| name.starts_with(bytes)),
    }
}

fn is_printable(name: &[u8; 4]) -> bool {
    name.iter().all(|byte| (b' '..=b'~').contains(byte))
}

/// Whether the byte that should be padding is in use, while the top one holds no more than a sign.
fn shows_low_24(bytes: &[u8]) -> bool {
    let samples = bytes.as_chunks::<4>().0;
    samples.iter().any(|sample| sample[0] != 0) && samples.iter().all(|sample| matches!(sample[3], 0 | 0xff))
}

fn convert(sample: Sample, bytes: &[u8], block: &mut [Vec<f32>]) {
    let high_bits = |bytes| i32::from_le_bytes(bytes) as f32 / 2_147_483_648.0;
    match sample {
        Sample::Unsigned8 => separate(bytes, block, |[byte]| (f32::from(byte) - 128.0) / 128.0),
        Sample::Integer16 => separate(bytes, block, |bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0),
        Sample::Integer24 => separate(bytes, block, |[low, middle, high]| high_bits([0, low, middle, high])),
        Sample::Low24 => separate(bytes, block, |[low, middle, high, _]| high_bits([0, low, middle, high])),
        Sample::Integer32 | Sample::Padded24 => separate(bytes, block, high_bits),
        Sample::Float32 => separate(bytes, block, f32::from_le_bytes),
        Sample::Float64 => separate(bytes, block, |bytes| f64::from_le_bytes(bytes) as f32),
        Sample::MuLaw => separate(bytes, block, |[code]| g711::from_mu_law(code)),
        Sample::ALaw => separate(bytes, block, |[code]| g711::from_a_law(code)),
    }
}

/// Decodes interleaved frames into their channels.
fn separate<const SIZE: usize>(bytes: &[u8], block: &mut [Vec<f32>], decode: impl Fn([u8; SIZE]) -> f32) {
    let samples = bytes.as_chunks::<SIZE>().0;
    if let [only] = block {
        return only.extend(samples.iter().map(|&sample| decode(sample)));
    }
    let channels = block.len();
    for (index, channel) in block.iter_mut().enumerate() {
        channel.extend(samples.chunks_exact(channels).map(|frame| decode(frame[index])));
    }
}
