//! FLAC, Ogg Vorbis and MP3, through Symphonia.

use std::io::ErrorKind;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_FLAC, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::default::formats::{FlacReader, MpaReader, OggReader};

use super::lookahead::Lookahead;
use super::{Decoder, Description};
use crate::{Encoding, Fault};

pub(super) struct CompressedDecoder<'a> {
    container: Box<dyn FormatReader + 'a>,
    track: Track,
    decoded: u64,
    ended: bool,
}

struct Track {
    id: u32,
    codec: Box<dyn AudioDecoder>,
    description: Description,
    /// Whether the stated length is exact, so that less means loss.
    exact: bool,
}

impl<'a> CompressedDecoder<'a> {
    /// Takes a stream that starts with the marker of FLAC or Ogg, or else with an MP3 frame.
    pub fn new(mut input: Lookahead<'a>) -> Result<Self, Fault> {
        let marker = input.peek(4)?.first_chunk::<4>().copied();
        let stream = MediaSourceStream::new(Box::new(ReadOnlySource::new(input)), Default::default());
        let options = FormatOptions::default();
        let container: Box<dyn FormatReader + 'a> = match marker.as_ref() {
            Some(b"fLaC") => Box::new(FlacReader::try_new(stream, options).map_err(fault)?),
            Some(b"OggS") => Box::new(OggReader::try_new(stream, options).map_err(fault)?),
            _ => Box::new(MpaReader::try_new(stream, options).map_err(fault)?),
        };
        let track = Track::first_of(container.as_ref())?;
        Ok(Self { container, track, decoded: 0, ended: false })
    }

    fn end(&mut self) -> Result<bool, Fault> {
        self.ended = true;
        match self.track.description.length {
            Some(promised) if self.track.exact && self.decoded < promised => {
                Err(Fault::CutShort { promised, found: self.decoded })
            }
            _ => Ok(false),
        }
    }
}

impl Track {
    fn first_of(container: &dyn FormatReader) -> Result<Self, Fault> {
        let no_audio = || Fault::Unsupported("a stream with no Vorbis, FLAC or MP3 track".into());
        let track = container.default_track(TrackType::Audio).ok_or_else(no_audio)?;
        let parameters = track.codec_params.as_ref().and_then(|any| any.audio()).ok_or_else(no_audio)?;
        if parameters.codec == CODEC_ID_OPUS {
            return Err(Fault::Unsupported("Opus".into()));
        }
        let codecs = symphonia::default::get_codecs();
        let codec = codecs.make_audio_decoder(parameters, &AudioDecoderOptions::default()).map_err(fault)?;
        let description = Description {
            rate: parameters.sample_rate.unwrap_or(0),
            channels: parameters.channels.as_ref().map_or(0, |channels| channels.count()),
            encoding: Encoding::for_integers(parameters.bits_per_sample.unwrap_or(16)),
            length: track.num_frames,
        };
        Ok(Self { id: track.id, codec, description, exact: parameters.codec == CODEC_ID_FLAC })
    }
}

impl Decoder for CompressedDecoder<'_> {
    fn description(&self) -> Description {
        self.track.description
    }

    fn decode(&mut self, block: &mut Vec<Vec<f32>>) -> Result<bool, Fault> {
        block.iter_mut().for_each(Vec::clear);
        if self.ended {
            return Ok(false);
        }
        let Description { rate, channels, .. } = self.track.description;
        match self.container.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.track.id => {
                let sound = self.track.codec.decode(&packet).map_err(fault)?;
                if (sound.spec().rate(), sound.spec().channels().count()) != (rate, channels) {
                    return Err(Fault::FormatChanges);
                }
                sound.copy_to_vecs_planar(block);
                self.decoded += sound.frames() as u64;
            }
            Ok(Some(_)) => {}
            Ok(None) => return self.end(),
            Err(Error::IoError(cause)) if cause.kind() == ErrorKind::UnexpectedEof => return self.end(),
            // Ogg files can be joined end to end.
            Err(Error::ResetRequired) => {
                self.track = Track::first_of(self.container.as_ref())?;
                if (self.track.description.rate, self.track.description.channels) != (rate, channels) {
                    return Err(Fault::FormatChanges);
                }
                self.decoded = 0;
            }
            Err(error) => return Err(fault(error)),
        }
        Ok(true)
    }
}

/// Moves to the first MP3 frame, if there is one near the start.
///
/// MP3 has no marker, and raw PCM is full of look-alikes of one frame header, so several must follow each
/// other at the right distances.
pub(super) fn find_mp3_frame(input: &mut Lookahead) -> Result<bool, Fault> {
    const SEARCHED: usize = 4096;
    const FRAMES: usize = 4;
    const LONGEST_FRAME: usize = 1441;
    let bytes = input.peek(SEARCHED + FRAMES * LONGEST_FRAME)?;
    let starts_frames = |start: usize| {
        let mut offset = start;
        for _ in 0..FRAMES {
            match bytes.get(offset..).and_then(mp3_frame_size) {
                Some(size) if bytes[offset + 1] == bytes[start + 1] => offset += size,
                _ => return start == 0 && offset == bytes.len(),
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

fn fault(error: Error) -> Fault {
    match error {
        Error::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            Fault::Damaged("it ends too soon".into())
        }
        Error::IoError(cause) => Fault::Io(cause),
        Error::Unsupported(what) => Fault::Unsupported(format!("its coding ({what})")),
        other => Fault::Damaged(other.to_string()),
    }
}
