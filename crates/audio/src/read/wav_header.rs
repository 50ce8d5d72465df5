//! The chunks around a WAV file's samples.

use super::lookahead::Lookahead;
use crate::format::wav_tag;
use crate::signal::check_layout;
use crate::{Encoding, Fault};

/// A chunk's name and size.
pub(super) const CHUNK_HEADER: usize = 8;

/// Programs that write to a pipe put 0 or a huge number for the length: 0x7ffff000, 0xffffffff and others.
/// A true length this large is treated alike, and loses nothing but the check for truncation.
const SMALLEST_PLACEHOLDER: u32 = 1_000_000_000;

/// How one sample is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sample {
    Unsigned8,
    Integer16,
    Integer24,
    Integer32,
    /// 24 bits in the low bytes of four, as ALSA records them.
    Low24,
    /// 24 bits in four bytes. The standard puts them high, but hound puts them low under the same header.
    Padded24,
    Float32,
    Float64,
    MuLaw,
    ALaw,
}

impl Sample {
    pub fn bytes(self) -> usize {
        match self {
            Self::Unsigned8 | Self::MuLaw | Self::ALaw => 1,
            Self::Integer16 => 2,
            Self::Integer24 => 3,
            Self::Integer32 | Self::Low24 | Self::Padded24 | Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }

    pub fn encoding(self) -> Encoding {
        match self {
            Self::Unsigned8 | Self::Integer16 | Self::Integer32 => Encoding::Pcm16,
            Self::Integer24 | Self::Low24 | Self::Padded24 => Encoding::Pcm24,
            Self::Float32 | Self::Float64 => Encoding::Float,
            Self::MuLaw => Encoding::MuLaw,
            Self::ALaw => Encoding::ALaw,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Layout {
    pub rate: u32,
    pub channels: usize,
    pub sample: Sample,
}

impl Layout {
    /// The size of one sample of every channel.
    pub fn frame_bytes(&self) -> usize {
        self.channels * self.sample.bytes()
    }
}

pub(super) struct Header {
    pub layout: Layout,
    /// The size of the samples in bytes, unless it is a placeholder.
    pub data_size: Option<u64>,
    /// The size of all that comes before them.
    pub size: u64,
}

pub(super) fn starts_wav(bytes: &[u8]) -> bool {
    bytes.len() >= 12 && matches!(&bytes[..4], b"RIFF" | b"RF64" | b"BW64") && &bytes[8..12] == b"WAVE"
}

/// The name and size of the chunk that starts `bytes`.
pub(super) fn chunk_at(bytes: &[u8]) -> Option<([u8; 4], u32)> {
    Some((field(bytes, 0)?, u32::from_le_bytes(field(bytes, 4)?)))
}

/// Consumes a stream for which [`starts_wav`] holds, up to its first sample.
pub(super) fn read_header(input: &mut Lookahead) -> Result<Header, Fault> {
    let start = input.position();
    input.skip(12)?;
    let (mut layout, mut long_size) = (None, None);
    loop {
        let (name, size) =
            chunk_at(input.peek(CHUNK_HEADER)?).ok_or_else(|| damaged("it ends before its samples"))?;
        input.skip(CHUNK_HEADER as u64)?;
        match &name {
            b"fmt " => layout = Some(parse_layout(chunk_start(input, size)?)?),
            b"ds64" => long_size = field(chunk_start(input, size)?, 8).map(u64::from_le_bytes),
            b"data" => {
                let layout = layout.ok_or_else(|| damaged("no format chunk comes before its samples"))?;
                let data_size = match size {
                    1..SMALLEST_PLACEHOLDER => Some(u64::from(size)),
                    _ => long_size.filter(|size| (1..1 << 48).contains(size)),
                };
                return Ok(Header { layout, data_size, size: input.position() - start });
            }
            _ => {}
        }
        input.skip(size.into())?;
        skip_padding(input, size.into())?;
    }
}

/// A chunk of odd size is followed by a zero, which some programs forget.
pub(super) fn skip_padding(input: &mut Lookahead, size: u64) -> Result<(), Fault> {
    if size % 2 == 1 && input.peek(1)?.first().is_some_and(|byte| !byte.is_ascii_alphabetic()) {
        input.skip(1)?;
    }
    Ok(())
}

/// As much of a chunk as any field that is used lies in.
fn chunk_start<'a>(input: &'a mut Lookahead, size: u32) -> Result<&'a [u8], Fault> {
    let wanted = size.min(40) as usize;
    input.peek(wanted)?.get(..wanted).ok_or_else(|| damaged("it ends inside its header"))
}

fn parse_layout(chunk: &[u8]) -> Result<Layout, Fault> {
    let too_short = || damaged("its format chunk is too short");
    let short = |offset| field(chunk, offset).map(u16::from_le_bytes).ok_or_else(too_short);
    let (channels, frame_bytes, bits) = (usize::from(short(2)?), usize::from(short(12)?), short(14)?);
    let rate = field(chunk, 4).map(u32::from_le_bytes).ok_or_else(too_short)?;
    check_layout(rate, channels)?;
    let extensible = short(0)? == wav_tag::EXTENSIBLE;
    let (tag, valid_bits) = if extensible { (short(24)?, short(18)?) } else { (short(0)?, bits) };
    let bytes = (frame_bytes / channels).max(usize::from(bits.div_ceil(8)));
    let sample = match (tag, bytes) {
        (wav_tag::PCM, 1) => Sample::Unsigned8,
        (wav_tag::PCM, 2) if bits > 8 => Sample::Integer16,
        (wav_tag::PCM, 3) if bits > 16 => Sample::Integer24,
        (wav_tag::PCM, 4) if valid_bits == 24 && extensible => Sample::Padded24,
        (wav_tag::PCM, 4) if valid_bits == 24 => Sample::Low24,
        (wav_tag::PCM, 4) if bits > 24 => Sample::Integer32,
        (wav_tag::FLOAT, 4) => Sample::Float32,
        (wav_tag::FLOAT, 8) if bits == 64 => Sample::Float64,
        (wav_tag::MU_LAW, 1) => Sample::MuLaw,
        (wav_tag::A_LAW, 1) => Sample::ALaw,
        (wav_tag::PCM | wav_tag::FLOAT | wav_tag::MU_LAW | wav_tag::A_LAW, _) => {
            return Err(Fault::Unsupported(format!("WAV with {bits}-bit samples in {bytes} bytes")));
        }
        (0x02 | 0x11, _) => return Err(Fault::Unsupported("ADPCM WAV".into())),
        (0x31, _) => return Err(Fault::Unsupported("GSM WAV".into())),
        _ => return Err(Fault::Unsupported(format!("WAV with format tag {tag:#06x}"))),
    };
    Ok(Layout { rate, channels, sample })
}

fn field<const SIZE: usize>(bytes: &[u8], offset: usize) -> Option<[u8; SIZE]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn damaged(how: &str) -> Fault {
    Fault::Damaged(how.into())
}
