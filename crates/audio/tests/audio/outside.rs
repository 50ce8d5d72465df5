//! Checks against other programs and their files.

use std::path::Path;
use std::process::Command;

use preenhance_audio::{Encoding, Signal, read, write};

use crate::{decode, noise, tone, worst_difference};

fn shell(folder: &Path, script: &str) -> Vec<u8> {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn by_sox(folder: &Path, name: &str) -> Vec<f32> {
    let bytes = shell(folder, &format!("sox {name} -t f32 -L -"));
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

fn interleaved(signal: &Signal) -> Vec<f32> {
    (0..signal.len()).flat_map(|index| signal.channels().iter().map(move |channel| channel[index])).collect()
}

#[test]
#[ignore = "needs sox and flac"]
fn sox_and_flac_read_ours_and_we_read_theirs() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let agree = |name: &str| {
        let ours = interleaved(&read(&folder.join(name)).unwrap());
        assert!(worst_difference(&ours, &by_sox(folder, name)) < 2e-7, "{name}");
    };
    let signal = Signal::new(192_000, vec![tone(440.0, 192_000, 140_001), noise(1, 140_001)]).unwrap();
    for encoding in Encoding::ALL {
        write(&folder.join("ours.wav"), &signal, encoding).unwrap();
        agree("ours.wav");
    }
    for encoding in [Encoding::Pcm16, Encoding::Pcm24] {
        write(&folder.join("ours.flac"), &signal, encoding).unwrap();
        shell(folder, "flac -t ours.flac");
        agree("ours.flac");
    }
    for options in
        ["-b 8", "-b 16", "-b 24", "-b 32", "-e float -b 32", "-e float -b 64", "-e mu-law", "-e a-law"]
    {
        shell(folder, &format!("sox ours.flac {options} theirs.wav trim 0 0.1"));
        agree("theirs.wav");
        let piped = shell(folder, "sox --ignore-length theirs.wav -t wav - | cat");
        assert!(decode(&piped).unwrap() == read(&folder.join("theirs.wav")).unwrap(), "{options}");
    }
    shell(folder, "flac -d --force-rf64-format ours.flac -o long.rf64");
    assert!(read(&folder.join("long.rf64")).unwrap() == read(&folder.join("ours.flac")).unwrap());
}

#[test]
#[ignore = "needs lame and oggenc"]
fn lossy_files_keep_their_length_and_timing() {
    let folder = tempfile::tempdir().unwrap();
    for rate in [8000, 22_050, 44_100] {
        let samples = tone(440.0, rate, 20_001);
        write(&folder.path().join("a.wav"), &Signal::mono(rate, samples.clone()).unwrap(), Encoding::Pcm16)
            .unwrap();
        for script in ["lame -b 64 --tt Title --add-id3v2 a.wav a.mp3; cat a.mp3", "oggenc -q 6 a.wav -o -"] {
            let bytes = shell(folder.path(), script);
            let signal = decode(&bytes).unwrap();
            assert_eq!((signal.rate(), signal.len()), (rate, 20_001), "{script}");
            assert!(
                worst_difference(&signal.mixdown()[2000..18_000], &samples[2000..18_000]) < 0.05,
                "{script}"
            );
            assert!(decode(&bytes[..bytes.len() * 3 / 4]).is_err(), "cut short: {script}");
            assert!(decode(&bytes.repeat(2)).expect(script).len() >= 40_002, "joined: {script}");
        }
        let untagged = shell(folder.path(), "lame -V 5 - - < a.wav | cat");
        assert!((20_001..24_000).contains(&decode(&untagged).unwrap().len()));
    }
}

#[test]
#[ignore = "needs oggenc"]
fn a_damaged_ogg_page_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.wav"), &Signal::mono(16_000, noise(1, 160_000)).unwrap(), Encoding::Pcm16)
        .unwrap();
    let mut bytes = shell(folder.path(), "oggenc a.wav -o -");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    assert!(decode(&bytes).map(drop).unwrap_err().to_string().contains("sound is missing"));
}

#[test]
#[ignore = "needs the shared data"]
fn shared_data_wav_dialects_give_the_listed_samples() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/formats/wav");
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    for line in table.lines().skip(1) {
        let [name, rate, channels, bits, kind, listed] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let signal = read(&folder.join(name)).unwrap();
        if rate != "?" {
            assert_eq!(
                (signal.rate(), signal.channels().len()),
                (rate.parse().unwrap(), channels.parse().unwrap())
            );
        }
        let scale = if kind == "int" { 2_f32.powi(bits.parse::<i32>().unwrap() - 1) } else { 1.0 };
        let expected: Vec<f32> =
            listed.split(',').filter_map(|word| Some(word.parse::<f32>().ok()? / scale)).collect();
        let mut samples = interleaved(&signal);
        if listed.ends_with("...") {
            samples.truncate(expected.len());
        }
        assert_eq!(samples, expected, "{name}");
    }
}
