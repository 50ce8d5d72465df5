use std::io::{self, Read};
use std::path::Path;

use preenhance_audio::{Container, Encoding, Fault, Format, Reader, Signal, Writer, encode, read, write};

use crate::{decode, noise, tone, wav, worst_difference};

const LIST: &[u8] = b"LIST\x0c\0\0\0INFOISFT\0\0\0\0";

fn stereo() -> Signal {
    Signal::new(22_050, vec![noise(1, 3001), noise(2, 3001)]).unwrap()
}

fn with_length(mut bytes: Vec<u8>, length: u32) -> Vec<u8> {
    bytes[40..44].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// A pipe that gives a few bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(self.1 as u64).read(target)
    }
}

#[test]
fn every_encoding_round_trips_through_bytes_files_and_pipes() {
    let folder = tempfile::tempdir().unwrap();
    let cases = Encoding::ALL.map(|encoding| (Container::Wav, encoding));
    let flac = [Encoding::Pcm16, Encoding::Pcm24].map(|encoding| (Container::Flac, encoding));
    for (container, encoding) in cases.into_iter().chain(flac) {
        for (channels, length) in [(1, 0), (1, 1), (1, 1025), (2, 4096), (3, 777), (1, 140_001)] {
            let sounds = [tone(440.0, 8000, length), noise(3, length), vec![-1.0; length]];
            let original = Signal::new(8000, sounds[..channels].to_vec()).unwrap();
            let bytes = encode(&original, container, encoding).unwrap();
            let context = format!("{container:?} {encoding} {channels} {length}");
            assert_eq!(Reader::new(&bytes[..], "").expect(&context).encoding(), encoding);
            let signal = decode(&bytes).expect(&context);
            let tolerance = if encoding.bytes() == 1 { 0.02 } else { 1.0 / 65_536.0 };
            assert!(
                worst_difference(&signal.channels().concat(), &original.channels().concat()) <= tolerance
            );
            assert_eq!(encode(&signal, container, encoding).unwrap(), bytes);

            let path = folder.path().join(format!("a.{container:?}"));
            write(&path, &signal, encoding).unwrap();
            assert_eq!(std::fs::read(&path).unwrap(), bytes);

            let mut piped = Vec::new();
            let mut writer =
                Writer::new(&mut piped, "", Format { container, encoding, rate: 8000, channels }).unwrap();
            writer.write(signal.channels()).unwrap();
            writer.finish().unwrap();
            assert!(decode(&piped).expect(&context) == signal, "{context}");
        }
    }
}

#[test]
fn placeholder_lengths_end_with_the_stream_and_metadata_is_never_played() {
    let signal = stereo();
    for length in [3001 * 4, 0, 0x7fff_f000, 0x7fff_0000, 0x8000_0000, u32::MAX] {
        for trailer in [&[][..], LIST, &[LIST, b"id3 \x03\0\0\0ID3"].concat()] {
            let bytes = [&with_length(wav(&signal), length), trailer].concat();
            for step in [1, 7, 1 << 20] {
                assert!(Reader::new(Trickle(&bytes, step), "").unwrap().read_all().unwrap() == signal);
            }
        }
    }
}

#[test]
fn samples_that_spell_a_chunk_name_are_played() {
    let mut bytes = with_length(wav(&stereo()), 0);
    bytes[400..400 + LIST.len()].copy_from_slice(LIST);
    assert_eq!(decode(&bytes).unwrap().len(), 3001);
}

#[test]
fn files_joined_end_to_end_are_all_played() {
    for first in [wav(&stereo()), with_length(wav(&stereo()), 0x7fff_f000), [&wav(&stereo()), LIST].concat()]
    {
        assert_eq!(decode(&[&first[..], &first].concat()).unwrap().len(), 6002);
        let other = wav(&Signal::mono(8000, vec![0.0]).unwrap());
        assert!(matches!(decode(&[first, other].concat()).unwrap_err().fault(), Fault::FormatChanges));
    }
}

#[test]
fn a_block_comes_without_waiting_for_more() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("waited for more input");
        }
    }
    let bytes = with_length(wav(&Signal::mono(8000, vec![0.25; 80]).unwrap()), 0);
    for reader in [Reader::new(bytes.chain(Stalled), ""), Reader::raw(bytes[44..].chain(Stalled), "", 8000)] {
        assert_eq!(reader.unwrap().next_block().unwrap().unwrap(), [[0.25; 80]]);
    }
}

#[test]
fn a_stretch_is_cut_exactly() {
    let signal = Signal::mono(8000, noise(4, 40_000)).unwrap();
    for container in [Container::Wav, Container::Flac] {
        let bytes = encode(&signal, container, Encoding::Pcm16).unwrap();
        let cut =
            |start, end| Reader::new(&bytes[..], "").unwrap().read_between(start, end).unwrap().mixdown();
        assert_eq!(cut(2.5, Some(2.51)), signal.channels()[0][20_000..20_080]);
        assert_eq!(cut(4.0, None), signal.channels()[0][32_000..]);
        assert!(cut(6.0, Some(7.0)).is_empty());
    }
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let message = |bytes: &[u8]| decode(bytes).unwrap_err().to_string();
    assert_eq!(message(b""), "cannot read the pipe: it is empty");
    assert!(message(b"<html>Not found").contains("it starts with \"<html>"));
    assert!(message(&wav(&stereo())[44..]).contains("raw PCM needs its rate"));
    assert!(message(&wav(&stereo())[..4044]).contains("promises 3001 samples, and it holds 1000"));
    assert!(
        message(&encode(&stereo(), Container::Flac, Encoding::Pcm16).unwrap()[..9000]).contains("cut short")
    );
    let mut floats =
        encode(&Signal::mono(8000, vec![2.0; 3]).unwrap(), Container::Wav, Encoding::Float).unwrap();
    assert_eq!(decode(&floats).unwrap().mixdown(), [2.0; 3]);
    *floats.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    assert!(message(&floats).ends_with("sample 2 of channel 1 is NaN"));
    assert!(read(Path::new("absent.wav")).unwrap_err().to_string().starts_with("cannot read absent.wav: "));
    assert!(
        write(Path::new("a.mp3"), &stereo(), Encoding::Pcm16).unwrap_err().to_string().contains("not .mp3")
    );
    for bytes in [wav(&stereo()), with_length(wav(&stereo()), 0)] {
        let error = Reader::new(&bytes[..], "").unwrap().read_all_within(0.1).unwrap_err();
        assert!(matches!(error.fault(), Fault::TooLong(_)));
    }
}

#[test]
fn a_failed_write_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.wav");
    write(&path, &stereo(), Encoding::Pcm16).unwrap();
    let format = Format { container: Container::Wav, encoding: Encoding::Pcm16, rate: 8000, channels: 1 };
    assert!(Writer::create(&path, format).unwrap().write(&[[f32::INFINITY]]).is_err());
    assert!(read(&path).unwrap() == stereo());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    let signal = Signal::mono(8000, tone(300.0, 8000, 1100)).unwrap();
    for (container, encoding) in [(Container::Wav, Encoding::Float), (Container::Flac, Encoding::Pcm16)] {
        let good = encode(&signal, container, encoding).unwrap();
        for _ in 0..1500 {
            let mut bytes = good.clone();
            bytes[random.usize(..64)] = random.u8(..);
            bytes.truncate(random.usize(..2 * good.len()));
            assert!(decode(&bytes).map_or(true, |signal| signal.len() <= good.len()));
        }
    }
}
