//! `preenhance say`, with `cat` standing in for a synthesiser, and with the real one.

use std::io::{Read, Write};

use crate::support::{Sandbox, TEXT, energy_change, speech};

const SAY: &str = "say --engine 'cat speech.wav' --effort fast";

#[test]
fn one_sentence_is_what_the_main_command_gives() {
    let sandbox = Sandbox::new();
    let options = "--noise crowd.wav --snr -8 --rate 8000 --encoding mulaw --band 300-3400";
    let said = sandbox.run(&format!("{SAY} '{TEXT}' {options}")).ends(0, "8 words");
    let piped = sandbox.run(&format!("speech.wav --effort fast --text '{TEXT}' {options}")).succeeds();
    assert_eq!(said.stdout, piped.stdout);
}

#[test]
fn sentences_and_lines_are_said_in_turn() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{SAY} '{TEXT} {TEXT}' text.wav")).ends(0, "said 2 sentences");
    let lines = format!("\u{feff}{TEXT}\r\n\r\n---\r\n{TEXT}");
    sandbox.pipe(&format!("{SAY} - lines.wav"), lines.as_bytes()).succeeds();
    sandbox.pipe(&format!("{SAY} - whole.wav --report report.json"), lines.as_bytes()).succeeds();
    assert_eq!(sandbox.bytes("text.wav"), sandbox.bytes("lines.wav"));
    assert_eq!(sandbox.json("report.json")["words"].as_array().unwrap().len(), 16);
    for name in ["lines.wav", "whole.wav"] {
        assert_eq!(sandbox.audio(name).len(), 2 * speech().len() + 3200);
        assert!((energy_change(&speech(), &sandbox.audio(name)) - 3.0).abs() < 0.5);
    }
}

#[test]
fn a_line_is_heard_before_the_next_is_typed_and_a_reader_may_leave() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(SAY).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(stdin, "{TEXT}").unwrap();
    child.stdout.take().unwrap().read_exact(&mut vec![0; 2 * speech().len()]).unwrap();
    writeln!(stdin, "{TEXT}").unwrap();
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_failure_leaves_no_file_and_spares_the_old_one() {
    let sandbox = Sandbox::new();
    sandbox.write("once.sh", "grep -q Leeds && exec cat speech.wav; echo out of breath >&2; exit 1");
    let before = (sandbox.list(""), sandbox.bytes("crowd.wav"));
    sandbox
        .run(&format!("say --engine 'sh once.sh' '{TEXT} Goodbye.' crowd.wav"))
        .ends(1, "\"Goodbye.\": sh failed");
    sandbox.run("say --engine 'sleep 60' --time-limit 1 Hello out.wav").ends(1, "within 1 s");
    sandbox.run(&format!("{SAY} '...' out.wav")).ends(1, "no text");
    sandbox.pipe(&format!("{SAY} - out.wav"), b"caf\xe9\n").ends(1, "UTF-8");
    sandbox.pipe(&format!("{SAY} --nosie crowd.wav"), b"Hello").ends(2, "not an option");
    sandbox.run(&format!("{SAY} Hello crowd.wav --noise crowd.wav")).ends(2, "would replace");
    sandbox.run("say Hello out.wav --engine espeek").ends(2, "unknown engine");
    assert_eq!((sandbox.list(""), sandbox.bytes("crowd.wav")), before);
}

#[test]
fn a_missing_engine_says_how_to_install_it() {
    let sandbox = Sandbox::new();
    for (engine, advice) in [
        ("espeak-ng", "apt install espeak-ng"),
        ("flite", "apt install flite"),
        ("piper --voice v", "piper-tts"),
    ] {
        let mut command = sandbox.command(&format!("say Hello out.wav --engine {engine}"));
        let output = command.env("PATH", sandbox.path("")).output().unwrap();
        assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(advice));
    }
}

#[test]
#[ignore = "needs espeak-ng"]
fn the_default_voice_says_text_that_starts_with_a_dash() {
    let sandbox = Sandbox::new();
    sandbox.run("say '-5 degrees on platform 2' out.wav").ends(0, "5 words");
    sandbox.run("say -- --help out.wav").succeeds();
    assert!(sandbox.audio("out.wav").seconds() < 2.0);
}
