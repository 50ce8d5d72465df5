//! The main command, on good input.

use std::process::Command;

use preenhance::audio::{Container, Encoding, Reader, Signal, encode};

use crate::support::{Sandbox, TEXT, chime, energy_change, samples, speech};

#[test]
fn the_example_is_enhanced_and_told_of() {
    let sandbox = Sandbox::new();
    for method in ["listener", "likelihood"] {
        let line = "speech.wav out.wav --text-file speech.txt --noise crowd.wav --report r.json --plot p.png";
        let ended =
            sandbox.run(&format!("{line} --method {method}")).ends(0, "crowd.wav at -5 dB SNR (assumed)");
        assert_eq!((ended.stderr.lines().count(), ended.stdout.len()), (1, 0), "{}", ended.stderr);
        let output = sandbox.audio("out.wav");
        assert!(output.len() == speech().len() && energy_change(&speech(), &output).abs() < 0.5);
        let report = sandbox.json("r.json");
        assert_eq!(report["words"][1]["word"], "7:45");
        assert!(report["objective"]["after"].as_f64() > report["objective"]["before"].as_f64());
        assert!(report["a_weighted_change_db"].as_f64() > Some(1.0));
        assert!(sandbox.bytes("p.png").starts_with(b"\x89PNG"));
    }
}

#[test]
fn files_pipes_raw_audio_and_overwriting_agree() {
    let sandbox = Sandbox::new();
    let run = |line: &str, input: &[u8]| {
        sandbox.pipe(&format!("{line} --text '{TEXT}' -q"), input).succeeds().stdout
    };
    run("speech.wav out.wav", &[]);
    let expected = sandbox.bytes("out.wav");
    for length in [0, 0x7fff_f000, u32::MAX] {
        let mut piped = sandbox.bytes("speech.wav");
        piped[40..44].copy_from_slice(&length.to_le_bytes());
        assert!(run("- -", &piped) == expected, "length {length:#x}");
    }
    let raw = |signal: &Signal| encode(signal, Container::Raw, Encoding::Pcm16).unwrap();
    assert!(run("--raw 16000", &raw(&speech())) == raw(&sandbox.audio("out.wav")));
    run("speech.wav out.flac", &[]);
    assert!(
        sandbox.bytes("out.flac").starts_with(b"fLaC")
            && sandbox.audio("out.flac") == sandbox.audio("out.wav")
    );
    run("speech.wav speech.wav", &[]);
    assert!(sandbox.bytes("speech.wav") == expected);
}

#[test]
fn the_format_is_kept_unless_another_is_asked_for() {
    let sandbox = Sandbox::new();
    let format = || {
        let reader = Reader::open(&sandbox.path("out.wav")).unwrap();
        (reader.rate(), reader.channels(), reader.encoding())
    };
    for (rate, channels, encoding) in
        [(8000, 1, Encoding::ALaw), (44_100, 2, Encoding::Pcm24), (22_050, 1, Encoding::Float)]
    {
        let input = Signal::new(rate, vec![speech().mono_at(rate); channels]).unwrap();
        sandbox.write_audio("in.wav", &input, encoding);
        sandbox.run("in.wav out.wav --text-file speech.txt --effort fast").ends(0, "8 words");
        assert_eq!((format(), sandbox.audio("out.wav").len()), ((rate, channels, encoding), input.len()));
    }
    sandbox.run("in.wav out.wav --rate 8000 --encoding mulaw --effort fast").succeeds();
    assert_eq!(format(), (8000, 1, Encoding::MuLaw));
}

#[test]
fn every_option_changes_the_result() {
    let sandbox = Sandbox::new();
    let mut results = Vec::new();
    for options in [
        "",
        "--noise crowd.wav",
        "--noise speech-shaped",
        "--noise crowd.wav --snr measured",
        "--snr -12dB",
        "--effort fast",
        "--iterations 1",
        "--strength 0.5",
        "--budget peak",
        "--budget loudness",
        "--room 1800ms",
        "--band 300-3400",
    ] {
        let result = sandbox.run(&format!("speech.wav --text-file speech.txt {options}")).succeeds().stdout;
        assert!(!results.contains(&result), "{options}");
        results.push(result);
    }
}

#[test]
fn speech_that_needs_no_help_is_left_alone() {
    let sandbox = Sandbox::new();
    for options in ["--snr 25", "--strength 0"] {
        sandbox.run(&format!("speech.wav out.wav {options}")).ends(0, "unchanged");
        assert!(sandbox.audio("out.wav") == speech(), "{options}");
    }
}

#[test]
fn chimes_pass_unchanged_and_trade_no_energy() {
    let sandbox = Sandbox::new();
    let (chime, words) = (chime(), samples(speech()));
    sandbox.write_audio(
        "in.wav",
        &Signal::mono(16_000, [&chime[..], &words, &chime].concat()).unwrap(),
        Encoding::Float,
    );
    for options in ["--text-file speech.txt", "--text-file speech.txt --method likelihood", ""] {
        let ended = sandbox.run(&format!("in.wav out.wav {options}")).ends(0, "2 tones");
        assert!(!ended.stderr.contains("warning"), "{}", ended.stderr);
        let output = samples(sandbox.audio("out.wav"));
        assert!(output.starts_with(&chime) && output.ends_with(&chime), "{options}");
        let middle = Signal::mono(16_000, output[chime.len()..][..words.len()].into()).unwrap();
        assert!(middle != speech() && energy_change(&speech(), &middle).abs() < 0.5, "{options}");
    }
}

#[test]
fn a_reader_that_leaves_ends_the_command_quietly() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("speech.wav --effort fast").spawn().unwrap();
    drop(child.stdout.take());
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), String::from_utf8_lossy(&ended.stderr).as_ref()), (Some(0), ""));
}

#[test]
fn every_help_has_an_example_and_shells_can_complete() {
    let sandbox = Sandbox::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = sandbox.run(&format!("{command} --help")).succeeds();
        assert!(help.text().contains("Example"), "{command}");
        let listed = help
            .text()
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}")),
        );
    }
    assert!(sandbox.run("completions bash").succeeds().text().contains("--text-file"));
}

#[test]
#[ignore = "needs espeak-ng"]
fn espeak_is_piped_through() {
    for voice in ["en", "en-us", "en-us+f3"] {
        let spoken = Command::new("espeak-ng").args(["--stdout", "-v", voice, TEXT]).output().unwrap().stdout;
        let ended =
            Sandbox::new().pipe(&format!("--text '{TEXT}' --noise crowd.wav"), &spoken).ends(0, "8 words");
        assert!(ended.stdout.len() == spoken.len() && !ended.stderr.contains("warning"), "{}", ended.stderr);
    }
}
