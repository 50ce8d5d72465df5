//! Uncompressed samples, and the WAV header before them.

use crate::format::wav_tag;
use crate::{Encoding, Format, g711};

/// The length of a WAV stream that ends where the pipe does. SoX and eSpeak write the same, and readers that
/// take it for a signed number still find it positive.
const OPEN_LENGTH: u32 = 0x7fff_f000;

/// The size of `length` samples a channel, if a WAV header can hold it.
pub(super) fn data_size(format: Format, length: u64) -> Option<u32> {
    let size = length * (format.channels * format.encoding.bytes()) as u64;
    u32::try_from(size).ok().filter(|&size| size < u32::MAX - 64)
}

/// The plainest header for the format, since telephone systems read no other.
pub(super) fn wav_header(format: Format, length: Option<u64>) -> Vec<u8> {
    let tag = match format.encoding {
        Encoding::Pcm16 | Encoding::Pcm24 => wav_tag::PCM,
        Encoding::Float => wav_tag::FLOAT,
        Encoding::MuLaw => wav_tag::MU_LAW,
        Encoding::ALaw => wav_tag::A_LAW,
    };
    let frame_bytes = (format.channels * format.encoding.bytes()) as u32;
    let size = length.map_or(OPEN_LENGTH, |length| data_size(format, length).unwrap_or(u32::MAX));
    let mut layout = [
        &tag.to_le_bytes()[..],
        &(format.channels as u16).to_le_bytes(),
        &format.rate.to_le_bytes(),
        &(format.rate * frame_bytes).to_le_bytes(),
        &(frame_bytes as u16).to_le_bytes(),
        &(8 * format.encoding.bytes() as u16).to_le_bytes(),
    ]
    .concat();
    let mut fact = Vec::new();
    if tag != wav_tag::PCM {
        // Other formats must give the size of their extension, which is none, and their length in samples.
        layout.extend([0, 0]);
        fact = chunk(b"fact", &(size / frame_bytes).to_le_bytes());
    }
    let chunks = [b"WAVE", &chunk(b"fmt ", &layout)[..], &fact, b"data", &size.to_le_bytes()].concat();
    let riff_size = size.saturating_add(size % 2 + chunks.len() as u32);
    [b"RIFF", &riff_size.to_le_bytes(), &chunks[..]].concat()
}

fn chunk(name: &[u8; 4], content: &[u8]) -> Vec<u8> {
    [name, &(content.len() as u32).to_le_bytes(), content].concat()
}

/// The nearest integer of `bits` bits, at most 24.
#[inline(always)]
pub(super) fn quantise(sample: f32, bits: u32) -> i32 {
    // Adding this leaves the rounded integer in a double's low bits, in a way that vectorises everywhere.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let full_scale = (1 << (bits - 1)) as f32;
    (f64::from((sample * full_scale).clamp(-full_scale, full_scale - 1.0)) + ROUNDER).to_bits() as i32
}

/// Appends the block's frames.
pub(super) fn interleave(block: &[&[f32]], encoding: Encoding, bytes: &mut Vec<u8>) {
    match encoding {
        Encoding::Pcm16 => weave(block, bytes, |sample| (quantise(sample, 16) as i16).to_le_bytes()),
        Encoding::Pcm24 => weave(block, bytes, |sample| {
            let [low, middle, high, _] = quantise(sample, 24).to_le_bytes();
            [low, middle, high]
        }),
        Encoding::Float => weave(block, bytes, f32::to_le_bytes),
        Encoding::MuLaw => weave(block, bytes, |sample| [g711::to_mu_law(sample)]),
        Encoding::ALaw => weave(block, bytes, |sample| [g711::to_a_law(sample)]),
    }
}

fn weave<const SIZE: usize>(block: &[&[f32]], bytes: &mut Vec<u8>, encode: impl Fn(f32) -> [u8; SIZE]) {
    let start = bytes.len();
    bytes.resize(start + block.len() * block[0].len() * SIZE, 0);
    let slots = bytes[start..].as_chunks_mut::<SIZE>().0;
    if let [only] = block {
        return slots.iter_mut().zip(*only).for_each(|(slot, &sample)| *slot = encode(sample));
    }
    for (index, channel) in block.iter().enumerate() {
        for (frame, &sample) in slots.chunks_exact_mut(block.len()).zip(*channel) {
            frame[index] = encode(sample);
        }
    }
}
