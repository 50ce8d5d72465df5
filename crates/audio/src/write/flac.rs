//! A streaming FLAC encoder (RFC 9639), with fixed predictors and partitioned Rice codes.

use symphonia::core::checksum::{Crc8Ccitt, Crc16Ansi};
use symphonia::core::io::Monitor;

use super::pcm::quantise;
use crate::{Encoding, Fault, Format};

/// Samples a channel in each frame. Speech changes too fast for longer ones to pay.
const FRAME: usize = 1024;
/// A full frame's residual is coded in 2³ parts, each with its own Rice parameter.
const PARTITION_ORDER: u32 = 3;
const MAX_PREDICTOR_ORDER: usize = 4;
const MAX_CHANNELS: usize = 8;

pub(super) struct FlacEncoder {
    rate: u32,
    bits: u32,
    /// Each channel's samples since the last frame.
    pending: Vec<Vec<i32>>,
    frames: u32,
}

impl FlacEncoder {
    pub fn new(format: Format) -> Result<Self, Fault> {
        let bits = match format.encoding {
            Encoding::Pcm16 => 16,
            Encoding::Pcm24 => 24,
            other => return Err(Fault::FlacEncoding(other)),
        };
        if format.channels > MAX_CHANNELS {
            return Err(Fault::FlacChannels(format.channels));
        }
        Ok(Self { rate: format.rate, bits, pending: vec![Vec::new(); format.channels], frames: 0 })
    }

    /// The marker and the stream information. Zero means unknown: for the frame sizes, the length and the MD5.
    pub fn header(&self, length: Option<u64>) -> Vec<u8> {
        let layout = u64::from(self.rate) << 44
            | (self.pending.len() as u64 - 1) << 41
            | u64::from(self.bits - 1) << 36
            | length.filter(|&length| length < 1 << 36).unwrap_or(0);
        let frame = (FRAME as u16).to_be_bytes();
        let last_block_of_34_bytes = [0x80, 0, 0, 34];
        [&b"fLaC"[..], &last_block_of_34_bytes, &frame, &frame, &[0; 6], &layout.to_be_bytes(), &[0; 16]]
            .concat()
    }

    pub fn encode(&mut self, block: &[&[f32]], bytes: &mut Vec<u8>) {
        let mut start = 0;
        while start < block[0].len() {
            let end = block[0].len().min(start + FRAME - self.pending[0].len());
            for (pending, channel) in self.pending.iter_mut().zip(block) {
                pending.extend(channel[start..end].iter().map(|&sample| quantise(sample, self.bits)));
            }
            if self.pending[0].len() == FRAME {
                self.flush(bytes);
            }
            start = end;
        }
    }

    /// Writes the pending samples as one frame.
    pub fn flush(&mut self, bytes: &mut Vec<u8>) {
        if self.pending[0].is_empty() {
            return;
        }
        let start = bytes.len();
        self.frame_header(bytes);
        let mut header_check = Crc8Ccitt::new(0);
        header_check.process_buf_bytes(&bytes[start..]);
        bytes.push(header_check.crc());
        let mut output = BitWriter { bytes, held: 0, count: 0 };
        for samples in &mut self.pending {
            subframe(samples, self.bits, &mut output);
            samples.clear();
        }
        output.finish();
        let mut frame_check = Crc16Ansi::new(0);
        frame_check.process_buf_bytes(&bytes[start..]);
        bytes.extend(frame_check.crc().to_be_bytes());
        self.frames += 1;
    }

    fn frame_header(&self, bytes: &mut Vec<u8>) {
        const LENGTH_FOLLOWS: u8 = 0x70;
        let (rate_code, rate) = match (u16::try_from(self.rate), self.rate % 10) {
            (Ok(hertz), _) => (13, Some(hertz)),
            (_, 0) => (14, Some((self.rate / 10) as u16)),
            _ => (0, None),
        };
        let bits_code = if self.bits == 16 { 4 } else { 6 };
        bytes.extend([
            0xff,
            0xf8,
            LENGTH_FOLLOWS | rate_code,
            (self.pending.len() as u8 - 1) << 4 | bits_code << 1,
        ]);
        // The frame's number is coded as UTF-8 would code it, but without that code's gaps.
        let continuations = match self.frames {
            0..0x80 => 0,
            number => (number.ilog2() - 1) / 5,
        };
        let lead = if continuations == 0 { 0 } else { !(0x7f_u8 >> continuations) };
        bytes.push(lead | (self.frames >> (6 * continuations)) as u8);
        bytes.extend((0..continuations).rev().map(|place| 0x80 | (self.frames >> (6 * place)) as u8 & 0x3f));
        bytes.extend((self.pending[0].len() as u16 - 1).to_be_bytes());
        bytes.extend(rate.into_iter().flat_map(u16::to_be_bytes));
    }
}

fn subframe(samples: &[i32], bits: u32, output: &mut BitWriter) {
    const CONSTANT: u32 = 0;
    const FIXED: u32 = 8;
    const FIVE_BIT_PARAMETERS: u32 = 1;
    if samples.iter().all(|&sample| sample == samples[0]) {
        output.put(CONSTANT << 1, 8);
        return output.put(samples[0] as u32, bits);
    }
    let (order, residual) = predict(samples);
    output.put((FIXED + order as u32) << 1, 8);
    samples[..order].iter().for_each(|&sample| output.put(sample as u32, bits));
    let partition_order = if samples.len() == FRAME { PARTITION_ORDER } else { 0 };
    output.put(FIVE_BIT_PARAMETERS << 4 | partition_order, 6);
    let size = samples.len() >> partition_order;
    let (first, others) = residual.split_at(size - order);
    for partition in std::iter::once(first).chain(others.chunks(size)) {
        let parameter = (total_magnitude(partition) * 2 / partition.len() as u64).max(1).ilog2();
        output.put(parameter, 5);
        partition.iter().for_each(|&value| output.put_rice(value, parameter));
    }
}

/// The order of differences that leaves the smallest residual, and that residual.
fn predict(samples: &[i32]) -> (usize, Vec<i32>) {
    let (mut order, mut residual) = (0, samples.to_vec());
    let mut cost = total_magnitude(&residual);
    while order < MAX_PREDICTOR_ORDER && residual.len() > 1 {
        let differences: Vec<i32> =
            residual.iter().zip(&residual[1..]).map(|(before, now)| now - before).collect();
        let next_cost = total_magnitude(&differences);
        if next_cost >= cost {
            break;
        }
        (order, residual, cost) = (order + 1, differences, next_cost);
    }
    (order, residual)
}

fn total_magnitude(values: &[i32]) -> u64 {
    values.iter().map(|value| u64::from(value.unsigned_abs())).sum()
}

/// Packs bits, the most significant first.
struct BitWriter<'a> {
    bytes: &'a mut Vec<u8>,
    held: u64,
    count: u32,
}

impl BitWriter<'_> {
    /// Appends the low `bits` of `value`, at most 32.
    #[inline]
    fn put(&mut self, value: u32, bits: u32) {
        self.held = self.held << bits | u64::from(value) & ((1 << bits) - 1);
        self.count += bits;
        if self.count >= 32 {
            self.count -= 32;
            self.bytes.extend_from_slice(&((self.held >> self.count) as u32).to_be_bytes());
        }
    }

    #[inline]
    fn put_rice(&mut self, value: i32, parameter: u32) {
        let folded = (value << 1 ^ value >> 31) as u32;
        let mut zeros = folded >> parameter;
        while zeros + 1 + parameter > 32 {
            self.put(0, zeros.min(32));
            zeros -= zeros.min(32);
        }
        self.put(1 << parameter | folded & ((1 << parameter) - 1), zeros + 1 + parameter);
    }

    /// Pads with zeros to a whole byte.
    fn finish(self) {
        let last = ((self.held << (32 - self.count)) as u32).to_be_bytes();
        self.bytes.extend_from_slice(&last[..self.count.div_ceil(8) as usize]);
    }
}
