//! FLAC, Ogg Vorbis and MP3, through Symphonia.

use std::io::{ErrorKind, Read};

use symphonia::core::codecs::audio::well_known::{CODEC_ID_FLAC, CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;
use symphonia::default::formats::{FlacReader, MpaReader, OggReader};

use super::lookahead::Lookahead;
use super::mp3::Mp3Frames;
use super::{Decoder, Description};
use crate::{Encoding, Fault};

/// MP3 encoders differ on whether the frame that states the length counts towards it.
const MP3_SLACK: u64 = 1152;

pub(super) struct CompressedDecoder<'a> {
    container: Box<dyn FormatReader + 'a>,
    track: Track,
    ended: bool,
}

struct Track {
    id: u32,
    codec: Box<dyn AudioDecoder>,
    description: Description,
    decoded: u64,
    /// The samples by which the stated length may be too long.
    slack: u64,
    /// The samples that the encoder added at the end.
    padding: u64,
    is_mp3: bool,
    /// The time at which the next packet should start.
    next: Option<i64>,
}

impl<'a> CompressedDecoder<'a> {
    /// Takes a stream that starts with the marker of FLAC or Ogg, or else with an MP3 frame.
    pub fn new(mut input: Lookahead<'a>) -> Result<Self, Fault> {
        let marker = input.peek(4)?.first_chunk::<4>().copied();
        let options = FormatOptions::default();
        let container: Box<dyn FormatReader + 'a> = match marker.as_ref() {
            Some(b"fLaC") => Box::new(FlacReader::try_new(stream(input), options).map_err(fault)?),
            Some(b"OggS") => Box::new(OggReader::try_new(stream(input), options).map_err(fault)?),
            _ => Box::new(MpaReader::try_new(stream(Mp3Frames::new(input)), options).map_err(fault)?),
        };
        let track = Track::first_of(container.as_ref())?;
        Ok(Self { container, track, ended: false })
    }

    fn end(&mut self) -> Result<bool, Fault> {
        self.ended = true;
        let Track { description, decoded, slack, .. } = self.track;
        match description.length {
            Some(promised) if decoded + slack < promised => Err(Fault::CutShort { promised, found: decoded }),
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
        Ok(Self {
            id: track.id,
            codec,
            description,
            decoded: 0,
            slack: if parameters.codec == CODEC_ID_FLAC { 0 } else { MP3_SLACK },
            padding: track.padding.unwrap_or(0).into(),
            is_mp3: parameters.codec == CODEC_ID_MP3,
            next: None,
        })
    }

    /// Makes up for two ways in which Symphonia would lose sound without a word.
    fn prepare(&mut self, packet: &mut Packet) -> Result<(), Fault> {
        // It passes over frames and pages whose checksum is wrong.
        if self.next.is_some_and(|next| packet.pts.get() > next) {
            let seconds = self.decoded as f64 / f64::from(self.description.rate);
            return Err(Fault::Damaged(format!("sound is missing after {seconds:.2} s")));
        }
        let length = packet.dur.get() + packet.trim_start.get() + packet.trim_end.get();
        self.next = packet.pts.get().checked_add_unsigned(length);
        // It trims all that follows the first of several MP3 files that were joined end to end.
        if self.is_mp3 && packet.trim_end.get() > self.padding {
            packet.trim_end = Duration::ZERO;
        }
        Ok(())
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
            Ok(Some(mut packet)) if packet.track_id == self.track.id => {
                self.track.prepare(&mut packet)?;
                let sound = self.track.codec.decode(&packet).map_err(fault)?;
                if (sound.spec().rate(), sound.spec().channels().count()) != (rate, channels) {
                    return Err(Fault::FormatChanges);
                }
                sound.copy_to_vecs_planar(block);
                self.track.decoded += sound.frames() as u64;
            }
            Ok(Some(_)) => {}
            Ok(None) => return self.end(),
            // FLAC's own length tells more than this error.
            Err(Error::IoError(cause))
                if cause.kind() == ErrorKind::UnexpectedEof && self.track.description.length.is_some() =>
            {
                return self.end();
            }
            // Ogg files can be joined end to end.
            Err(Error::ResetRequired) => {
                self.track = Track::first_of(self.container.as_ref())?;
                if (self.track.description.rate, self.track.description.channels) != (rate, channels) {
                    return Err(Fault::FormatChanges);
                }
            }
            Err(error) => return Err(fault(error)),
        }
        Ok(true)
    }
}

/// The description of a FLAC stream with no frames, which Symphonia refuses to open.
pub(super) struct EmptyFlac(Description);

impl EmptyFlac {
    /// Looks ahead in a stream that starts with FLAC's marker.
    pub fn find(input: &mut Lookahead) -> Result<Option<Self>, Fault> {
        const SEARCHED: usize = 1 << 16;
        const LAST_BLOCK: u8 = 0x80;
        let (mut offset, mut ended) = (4, false);
        while !ended && offset < SEARCHED {
            let Some(&[kind, high, middle, low, ..]) = input.peek(offset + 4)?.get(offset..) else { break };
            offset += 4 + u32::from_be_bytes([0, high, middle, low]) as usize;
            ended = kind & LAST_BLOCK != 0;
        }
        let bytes = input.peek(offset.min(SEARCHED) + 1)?;
        let layout = bytes.get(18..).and_then(<[u8]>::first_chunk).map(|&layout| u64::from_be_bytes(layout));
        let is_empty =
            |layout: &u64| ended && offset < SEARCHED && bytes.len() == offset && layout << 28 == 0;
        Ok(layout.filter(is_empty).map(|layout| {
            let encoding = Encoding::for_integers((layout >> 36 & 31) as u32 + 1);
            let (rate, channels) = ((layout >> 44) as u32, (layout >> 41 & 7) as usize + 1);
            Self(Description { rate, channels, encoding, length: Some(0) })
        }))
    }
}

impl Decoder for EmptyFlac {
    fn description(&self) -> Description {
        self.0
    }

    fn decode(&mut self, _: &mut Vec<Vec<f32>>) -> Result<bool, Fault> {
        Ok(false)
    }
}

fn stream<'a>(input: impl Read + Send + Sync + 'a) -> MediaSourceStream<'a> {
    MediaSourceStream::new(Box::new(ReadOnlySource::new(input)), Default::default())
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
