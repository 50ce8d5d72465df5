//! Finding MP3 frames among tags and junk.

use std::io::{self, Read};

use super::lookahead::Lookahead;

/// The bytes in which one search looks for a frame.
const SEARCHED: usize = 4096;

/// A stream's frames alone. Symphonia would take parts of a tag between or after them for a frame, and fail.
pub(super) struct Mp3Frames<'a> {
    input: Lookahead<'a>,
    /// What is left of the current frame.
    left: usize,
}

impl<'a> Mp3Frames<'a> {
    pub fn new(input: Lookahead<'a>) -> Self {
        Self { input, left: 0 }
    }
}

impl Read for Mp3Frames<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            skip_id3_tags(&mut self.input)?;
            if let Some(size) = mp3_frame_size(self.input.peek(4)?) {
                self.left = size;
            } else if !find_mp3_frame(&mut self.input)? && self.input.skip(SEARCHED as u64)? == 0 {
                return Ok(0);
            }
        }
        let count = self.input.by_ref().take(self.left as u64).read(target)?;
        self.left -= count;
        Ok(count)
    }
}

/// Taggers put ID3v2 in front of MP3 files, and now and then of others.
pub(super) fn skip_id3_tags(input: &mut Lookahead) -> io::Result<()> {
    const HEADER: u64 = 10;
    const HAS_FOOTER: u8 = 0x10;
    while let &[b'I', b'D', b'3', 2..=4, _, flags, a, b, c, d, ..] = input.peek(HEADER as usize)? {
        let size = [a, b, c, d].iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
        input.skip(HEADER + size + if flags & HAS_FOOTER == 0 { 0 } else { HEADER })?;
    }
    Ok(())
}

/// Moves to the first MP3 frame, if there is one near the start.
///
/// MP3 has no marker, and raw PCM is full of look-alikes of one frame header, so several must follow each
/// other at the right distances.
pub(super) fn find_mp3_frame(input: &mut Lookahead) -> io::Result<bool> {
    const FRAMES: usize = 4;
    const LONGEST_FRAME: usize = 1441;
    let bytes = input.peek(SEARCHED + FRAMES * LONGEST_FRAME)?;
    let starts_frames = |start: usize| {
        let mut offset = start;
        for _ in 0..FRAMES {
            match bytes.get(offset..).and_then(mp3_frame_size) {
                Some(size) if bytes[offset + 1] == bytes[start + 1] => offset += size,
                _ => return start == 0 && offset > 0 && offset == bytes.len(),
            }
        }
        true
    };
    let Some(start) = (0..SEARCHED).find(|&start| starts_frames(start)) else { return Ok(false) };
    input.skip(start as u64)?;
    Ok(true)
}

/// The size of the Layer III frame whose header starts `bytes`.
fn mp3_frame_size(bytes: &[u8]) -> Option<usize> {
    const MPEG_1_KILOBITS: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const MPEG_2_KILOBITS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let &[0xff, kind, rates, ..] = bytes else { return None };
    let (kilobits, samples, rate_divisor) = match kind & 0xfe {
        0xfa => (MPEG_1_KILOBITS, 1152, 1),
        0xf2 => (MPEG_2_KILOBITS, 576, 2),
        0xe2 => (MPEG_2_KILOBITS, 576, 4),
        _ => return None,
    };
    let bits_per_second = 1000 * kilobits.get(usize::from(rates >> 4).checked_sub(1)?)?;
    let rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / rate_divisor;
    Some(samples / 8 * bits_per_second / rate + usize::from(rates >> 1 & 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_frames_pass_and_the_stream_ends() {
        let mut frame = vec![0; 72];
        frame[..4].copy_from_slice(&[0xff, 0xe3, 0x18, 0xc0]);
        let bytes = [&frame[..], b"ID3\x03\0\0\0\0\0\x02\xff\xfe", &frame, b"TAG and so on"].concat();
        let mut passed = Vec::new();
        Mp3Frames::new(Lookahead::new(&bytes[..])).read_to_end(&mut passed).unwrap();
        assert_eq!(passed, frame.repeat(2));
        assert!(!find_mp3_frame(&mut Lookahead::new(io::empty())).unwrap());
    }
}
