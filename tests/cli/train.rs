//! `train`, on one sentence said many times.

use crate::support::{Sandbox, TEXT, energy_change, speech};

fn corpus(copies: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut manifest = "path\ttext\n".to_owned();
    for copy in 0..copies {
        sandbox.write(&format!("{copy}.wav"), sandbox.bytes("speech.wav"));
        manifest += &format!("{copy}.wav\t{TEXT}\n");
    }
    sandbox.write("corpus.tsv", manifest);
    sandbox
}

/// The two numbers of "`name` A to B" in a status line.
fn change(line: &str, name: &str) -> (f32, f32) {
    let words: Vec<&str> = line.split_once(name).unwrap().1.split([' ', ',', '\n']).collect();
    (words[1].parse().unwrap(), words[3].parse().unwrap())
}

#[test]
fn an_aligner_from_a_flat_start_gains_likelihood_and_finds_its_words() {
    let sandbox = corpus(12);
    let (first, last) =
        change(&sandbox.run("train aligner corpus.tsv -o a.model --components 2").succeeds().stderr, "frame");
    assert!(last > first + 5.0);
    sandbox
        .run("speech.wav out.wav --text-file speech.txt --model a.model --method likelihood")
        .ends(0, "8 words");
}

#[test]
fn a_new_listener_learns_and_enhances() {
    let sandbox = corpus(12);
    let line =
        "train listener corpus.tsv --noise crowd.wav -o l.model --listener-steps 12 --predictor-steps 3";
    let (first, last) = change(&sandbox.run(line).succeeds().stderr, "cross-entropy");
    assert!(last < first - 0.3);
    sandbox.run("speech.wav own.wav --model l.model").succeeds();
    sandbox.run("speech.wav embedded.wav").succeeds();
    assert_ne!(sandbox.bytes("own.wav"), sandbox.bytes("embedded.wav"));
    assert!(energy_change(&speech(), &sandbox.audio("own.wav")).abs() < 0.1);
}

#[test]
fn too_little_speech_is_refused_with_the_amount_and_the_old_model_stays() {
    let sandbox = corpus(2);
    sandbox.write("old.model", "old");
    for kind in ["aligner", "listener"] {
        sandbox.run(&format!("train {kind} corpus.tsv -o old.model")).ends(1, "at least 30 s");
    }
    sandbox.run("train aligner corpus.tsv -o corpus.tsv").ends(2, "would replace");
    assert_eq!(sandbox.text("old.model"), "old");
}
