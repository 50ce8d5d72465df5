//! The command under caps on memory, time and disk space, and when it is killed.

use std::io::{Read, Write};
use std::process::Command;

use preenhance::audio::{Container, Encoding, Signal, encode};

use crate::support::{Ended, Sandbox, TEXT, samples, speech};

/// Runs a shell script in which `$0` is the command.
fn script(sandbox: &Sandbox, text: &str) -> Ended {
    let mut shell = Command::new("sh");
    shell.args(["-c", text, env!("CARGO_BIN_EXE_preenhance")]).current_dir(sandbox.path("."));
    shell.env("RAYON_NUM_THREADS", "2").output().unwrap().into()
}

/// The example's header, with some fields replaced.
fn header(sandbox: &Sandbox, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = sandbox.bytes("speech.wav");
    fields.iter().for_each(|(at, value)| bytes[*at..][..value.len()].copy_from_slice(value));
    bytes
}

#[test]
fn what_is_past_a_limit_is_refused_in_little_time_and_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("hours.wav", header(&sandbox, &[(40, &300_000_000u32.to_le_bytes())]));
    sandbox
        .write("vast.wav", header(&sandbox, &[(32, &[1]), (34, &[8]), (40, &900_000_000u32.to_le_bytes())]));
    sandbox.write("fast.wav", header(&sandbox, &[(24, &400_000u32.to_le_bytes())]));
    sandbox.write("wide.wav", header(&sandbox, &[(22, &[65]), (32, &[130])]));
    sandbox.write("long.txt", "a ".repeat(250_001));
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len(1 << 33).unwrap();
    for (line, code, limit) in [
        ("hours.wav out.wav", 1, "limit of 7200 s"),
        ("speech.wav out.wav --noise vast.wav", 1, "limit of 33554 s"),
        ("fast.wav out.wav", 1, "400000"),
        ("wide.wav out.wav", 1, "65"),
        ("speech.wav out.wav --text-file long.txt", 1, "500000"),
        ("speech.wav out.wav --text-file huge", 1, "1 GiB"),
        ("speech.wav out.wav --lexicon huge", 1, "1 GiB"),
        ("speech.wav out.wav --alignment huge", 1, "1 GiB"),
        ("speech.wav out.wav --model huge", 1, "1 GiB"),
        ("mask apply speech.wav out.wav --model huge", 1, "1 GiB"),
        ("serve --check --config huge", 1, "1 GiB"),
        ("batch huge out", 1, "1 GiB"),
        ("speech.wav out.wav --iterations 1001", 2, "1000"),
    ] {
        script(&sandbox, &format!("ulimit -v 400000; ulimit -t 2; \"$0\" {line}")).ends(code, limit);
        assert!(!sandbox.path("out.wav").exists(), "{line}");
    }
}

#[test]
fn a_live_pipe_is_longer_than_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("once.raw", encode(&speech().resampled(48_000), Container::Raw, Encoding::Pcm16).unwrap());
    for command in ["--effort fast", "mask apply"] {
        let feed = "for turn in $(seq 400); do cat once.raw; done";
        let ended =
            script(&sandbox, &format!("{feed} | (ulimit -d 200000; \"$0\" {command} --raw 48000) | wc -c"));
        assert_eq!(
            ended.text().trim().parse(),
            Ok(400 * sandbox.bytes("once.raw").len()),
            "{}",
            ended.stderr
        );
    }
}

#[test]
fn ten_minutes_align_past_a_skipped_and_an_added_sentence_in_300_megabytes() {
    let sandbox = Sandbox::new();
    let (once, turns) = (samples(speech().resampled(48_000)), (600.0 / speech().seconds()) as usize);
    // Speech played backwards stands for a sentence that the text lacks.
    let backwards: Vec<f32> = once.iter().rev().copied().collect();
    let all = [once.repeat(turns / 2), backwards, once.repeat(turns - turns / 2)].concat();
    sandbox.write_audio("long.wav", &Signal::mono(48_000, all).unwrap(), Encoding::Pcm16);
    let mut sentences = vec![TEXT; turns];
    sentences.insert(turns / 4, "Why would anybody buy a huge brown mushroom on our journey home?");
    sandbox.write("long.txt", sentences.join(" "));
    let mut command = sandbox.command("long.wav --text-file long.txt --effort fast --report r.json");
    let mut child = command.env("RAYON_NUM_THREADS", "2").spawn().unwrap();
    // All the work is done when the first byte comes, and the rest waits for its reader.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(kilobytes.parse::<u64>().unwrap() * 1024 < 300_000_000, "{kilobytes} kB");
    Ended::from(child.wait_with_output().unwrap()).succeeds();
    let words = sandbox.json("r.json")["words"].take();
    let starts = words.as_array().unwrap().iter().filter(|word| word["word"] == "Leeds");
    let starts: Vec<f64> = starts.map(|word| word["start"].as_f64().unwrap()).collect();
    assert_eq!(starts.len(), turns);
    for (turn, start) in starts.iter().enumerate() {
        let sentence = (turn + usize::from(turn >= turns / 2)) as f64;
        assert!((start - starts[0] - sentence * speech().seconds()).abs() < 0.05, "turn {turn}");
    }
}

#[test]
fn a_full_disk_is_named_and_spares_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/a.wav", sandbox.bytes("speech.wav"));
    sandbox.write("old.wav", "earlier");
    sandbox.write("old.json", "earlier");
    let before = sandbox.list(".");
    for line in [
        "speech.wav old.wav",
        "speech.wav old.wav --text-file speech.txt --report old.json",
        "align speech.wav --text-file speech.txt -o old.json",
        "mask apply speech.wav old.wav --save-mask old.json",
        "kaldi features corpus old.json",
    ] {
        // Past the size limit a write fails as on a full disk.
        script(&sandbox, &format!("trap '' XFSZ; ulimit -f 1; \"$0\" {line}")).ends(1, "old.");
        assert_eq!([sandbox.text("old.wav"), sandbox.text("old.json")], ["earlier"; 2], "{line}");
        assert_eq!(sandbox.list("."), before, "{line}");
    }
    for line in [
        "speech.wav",
        "mask apply speech.wav",
        "align speech.wav --text-file speech.txt",
        "kaldi features corpus -",
    ] {
        script(&sandbox, &format!("\"$0\" {line} > /dev/full")).ends(1, "No space");
    }
}

#[test]
fn a_kill_in_mid_write_spares_the_old_file() {
    for line in ["- old.wav --raw 16000 --effort fast", "mask apply - old.wav --raw 16000"] {
        let sandbox = Sandbox::new();
        sandbox.write("old.wav", "earlier");
        let (before, mut child) = (sandbox.list("."), sandbox.command(line).spawn().unwrap());
        let is_begun = |name: &String| !before.contains(name) && sandbox.bytes(name).len() > 1000;
        while !sandbox.list(".").iter().any(is_begun) {
            child.stdin.as_mut().unwrap().write_all(&sandbox.bytes("speech.wav")).unwrap();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(sandbox.text("old.wav"), "earlier");
    }
}

#[test]
fn an_endless_pipe_ends_quietly_when_its_reader_leaves() {
    for command in ["--effort fast", "mask apply"] {
        let line =
            format!("ulimit -t 20; cat /dev/zero | (\"$0\" {command} --raw 16000; echo $? >&2) | head -c 9");
        assert_eq!(script(&Sandbox::new(), &line).stderr, "0\n");
    }
}
