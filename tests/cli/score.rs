//! `preenhance score`.

use preenhance::audio::{Encoding, Signal};
use serde_json::Value;

use crate::support::{Sandbox, TEXT, samples, speech};

fn scores(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_slice(&sandbox.run(&format!("score --json {arguments}")).succeeds().stdout).unwrap()
}

/// Writes the example in the crowd, `delay` seconds late, as a recorder at `rate` would.
fn record(sandbox: &Sandbox, name: &str, delay: f64, rate: u32) {
    let crowd = sandbox.audio("crowd.wav").mixdown();
    let mixed = samples(speech()).into_iter().zip(crowd).map(|(speech, crowd)| -0.2 * (speech + crowd));
    let late = std::iter::repeat_n(0.0, (16_000.0 * delay) as usize).chain(mixed).collect();
    sandbox.write_audio(name, &Signal::mono(16_000, late).unwrap().resampled(rate), Encoding::Pcm16);
}

#[test]
fn a_late_recording_scores_as_a_punctual_one() {
    let sandbox = Sandbox::new();
    record(&sandbox, "punctual.wav", 0.0, 16_000);
    record(&sandbox, "late.wav", 1.93, 44_100);
    record(&sandbox, "too-late.wav", 7.0, 16_000);
    let punctual = scores(&sandbox, "speech.wav punctual.wav");
    assert!((0.3..0.95).contains(&punctual["stoi"].as_f64().unwrap()));
    for (arguments, delay) in [("speech.wav late.wav", 1.93), ("speech.wav too-late.wav --delay 7", 7.0)] {
        let late = scores(&sandbox, arguments);
        assert_eq!(late["delay_seconds"], delay);
        for measure in ["stoi", "estoi"] {
            assert!((late[measure].as_f64().unwrap() - punctual[measure].as_f64().unwrap()).abs() < 0.001);
        }
    }
    let lost = scores(&sandbox, "speech.wav too-late.wav");
    assert!(lost["stoi"].is_null() && lost["reasons"]["stoi"].as_str().unwrap().contains("--delay"));
}

#[test]
fn audio_that_is_too_short_has_reasons_and_no_numbers() {
    let sandbox = Sandbox::new();
    let word = Signal::mono(16_000, samples(speech())[8000..10_000].to_vec()).unwrap();
    sandbox.write_audio("word.wav", &word, Encoding::Pcm16);
    let short = scores(&sandbox, "word.wav word.wav");
    for measure in ["stoi", "estoi", "siib"] {
        assert!(short[measure].is_null() && short["reasons"][measure].as_str().unwrap().contains("needs"));
    }
    let printed = sandbox.pipe("score speech.wav -", &sandbox.bytes("speech.wav")).succeeds();
    assert!(printed.text().starts_with("STOI    1.000\nESTOI   1.000\nSIIB    none: SIIB needs 20 s"));

    sandbox.write_audio("silence.wav", &Signal::mono(16_000, vec![0.0; 16_000]).unwrap(), Encoding::Pcm16);
    sandbox.run("score silence.wav speech.wav").ends(1, "silence.wav: the clean signal is silent");
    sandbox.run("score speech.wav speech.wav --text hello").ends(2, "--recognizer");
}

#[cfg(unix)]
#[test]
fn words_are_compared_as_they_are_spoken() {
    let heard = "echo the seven forty-five to Leeds leaves for platform twelve";
    let scores =
        scores(&Sandbox::new(), &format!("speech.wav speech.wav --text '{TEXT}' --recognizer '{heard}'"));
    assert_eq!(
        (&scores["words"]["percent"], &scores["words"]["missed"]),
        (&90.0.into(), &vec!["from"].into())
    );
}
