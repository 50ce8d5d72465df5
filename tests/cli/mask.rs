//! `preenhance mask`.

use std::io::{Read, Write};

use preenhance::audio::{self, Encoding, Signal};
use preenhance::far_end::{MaskModel, Masking};
use preenhance_metrics::stoi;
use serde_json::Value;

use crate::support::{Sandbox, example, samples, shared, speech};

/// The sum of `clean` and the start of `noise`, looped, at `snr` dB.
fn mixed(clean: &Signal, noise: &Signal, snr: f64) -> Signal {
    let (speech, noise) = (clean.mixdown(), noise.mono_at(clean.rate()));
    let power = |samples: &[f32]| preenhance_dsp::energy(samples) / samples.len() as f64;
    let gain = (power(&speech) / power(&noise) * preenhance_dsp::power_ratio(-snr)).sqrt() as f32;
    let sum = speech.iter().zip(noise.iter().cycle()).map(|(speech, noise)| speech + gain * noise);
    Signal::mono(clean.rate(), sum.collect()).unwrap()
}

fn intelligibility(clean: &Signal, heard: &Signal) -> f64 {
    stoi(&clean.mixdown(), &heard.mixdown(), clean.rate()).unwrap().standard
}

/// A sandbox that also has `noisy.wav`, and the corpus `clean`.
fn sandbox() -> Sandbox {
    let (sandbox, crowd) = (Sandbox::new(), audio::read(&example("crowd.wav")).unwrap());
    sandbox.write_audio("noisy.wav", &mixed(&speech(), &crowd, 0.0), Encoding::Float);
    for number in 0..5 {
        sandbox.write(&format!("clean/{number}.wav"), sandbox.bytes("speech.wav"));
    }
    sandbox
}

#[test]
fn the_embedded_model_raises_stoi_and_its_mask_is_saved_and_drawn() {
    let sandbox = sandbox();
    sandbox.run("mask apply noisy.wav out.wav --save-mask mask.tsv --plot mask.png").succeeds();
    let (noisy, out) = (sandbox.audio("noisy.wav"), sandbox.audio("out.wav"));
    assert_eq!(out, MaskModel::general().apply(&noisy, Masking::default()).unwrap());
    assert!(intelligibility(&speech(), &out) > intelligibility(&speech(), &noisy) + 0.02);
    assert!(sandbox.bytes("mask.png").starts_with(b"\x89PNG"));
    let mask = sandbox.text("mask.tsv");
    assert!(mask.lines().all(|line| line.split('\t').count() == 97));
    let end: f64 = mask.lines().last().unwrap().split('\t').next().unwrap().parse().unwrap();
    assert!((0.0..0.017).contains(&(end - noisy.seconds())));

    sandbox.run("mask apply noisy.wav out.wav --binary --save-mask mask.tsv").succeeds();
    let mask = sandbox.text("mask.tsv");
    let mut values = mask.lines().skip(1).flat_map(|line| line.split('\t').skip(1));
    assert!(values.all(|value| ["0.000", "1.000"].contains(&value)));
}

#[test]
fn live_output_comes_before_the_input_ends() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("mask apply --live --raw 16000").spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(&[1; 2 * 1024]).unwrap();
    output.read_exact(&mut [0; 2 * 256]).unwrap();
    drop(input);
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 2 * 768);
    assert!(child.wait().unwrap().success());
}

#[test]
fn both_classifiers_train_adapt_score_and_leave_clean_speech_alone() {
    let sandbox = sandbox();
    let lesson = "--speech clean --noise crowd.wav --snr -5 -o m.safetensors";
    for (classifier, steps) in [("--classifier gmm --components 8", ""), ("", "--steps 10")] {
        sandbox.run(&format!("mask train {lesson} {classifier} {steps}")).ends(0, "5 sentences");
        let trained = sandbox.bytes("m.safetensors");
        sandbox.run(&format!("mask adapt m.safetensors {lesson} {steps}")).succeeds();
        assert!(sandbox.bytes("m.safetensors") != trained);
        let line =
            "mask eval --model m.safetensors --speech clean --sentences 1 --noise crowd.wav --snr -5 --json";
        let scores: Value = serde_json::from_slice(&sandbox.run(line).succeeds().stdout).unwrap();
        let [hit, false_alarm, error] =
            ["hit", "false_alarm", "error"].map(|key| scores[key].as_f64().unwrap());
        assert!(hit - false_alarm > 30.0 && error < 35.0, "{scores}");
        sandbox.run("mask apply speech.wav out.wav --model m.safetensors").succeeds();
        assert!(intelligibility(&speech(), &sandbox.audio("out.wav")) > 0.98, "{classifier}");
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_old_files_whole() {
    let sandbox = sandbox();
    let model = MaskModel::general().to_bytes().unwrap();
    sandbox.write("m.safetensors", &model);
    sandbox.write("cut.safetensors", &model[..5000]);
    sandbox.write_audio(
        "short.wav",
        &Signal::mono(16_000, samples(speech())[..8000].to_vec()).unwrap(),
        Encoding::Pcm16,
    );
    let (names, train) = (sandbox.list("."), "mask train --speech clean -o m.safetensors --noise");
    for (line, code, message) in [
        (&format!("{train} short.wav")[..], 1, "too little noise: this needs at least 1.5 s"),
        (&format!("{train} crowd.wav --sentences 1"), 1, "too little speech: this needs at least 10 s"),
        (&format!("{train} crowd.wav --classifier gmm --components 300"), 2, "multiple of 8"),
        (&format!("{train} crowd.wav --components 8"), 2, "--classifier gmm"),
        (&format!("{train} crowd.wav --snr 100"), 2, "between -40 and 60"),
        ("mask train --speech clean --noise crowd.wav -o crowd.wav", 2, "would replace"),
        ("mask train --speech clean --noise crowd.wav -o clean/1.wav", 2, "would replace"),
        ("mask train --speech clean --noise crowd.wav -o absent/m.safetensors", 1, "absent"),
        ("mask apply noisy.wav out.wav --model cut.safetensors", 1, "damaged"),
        ("mask apply noisy.wav out.wav --floor 6", 2, "floor"),
        ("mask apply noisy.wav out.wav --save-mask noisy.wav", 2, "would replace"),
        ("mask apply speech.txt out.wav --save-mask mask.tsv", 1, "speech.txt"),
    ] {
        sandbox.run(line).ends(code, message);
    }
    assert!(sandbox.bytes("m.safetensors") == model && sandbox.list(".") == names);
}

#[test]
#[ignore = "needs the shared data"]
fn shared_data_the_embedded_model_helps_unseen_talkers_in_every_place_and_spares_clean_speech() {
    let corpus = audio::Corpus::open(&shared("speech/unseen/manifest.tsv")).unwrap();
    let speech: Vec<Signal> = corpus.utterances().iter().step_by(5).map(|one| one.read().unwrap()).collect();
    let masked = |noisy: &Signal| MaskModel::general().apply(noisy, Masking::default()).unwrap();
    // One talker's recordings are not clean. They hum, and STOI counts it as harm when the hum is turned down.
    for utterance in corpus.utterances().iter().filter(|one| one.speaker != "ls2416") {
        let clean = utterance.read().unwrap();
        assert!(intelligibility(&clean, &masked(&clean)) > 0.98, "{}", utterance.id);
    }
    for place in ["babble", "cafe", "machinery", "speech-shaped", "station", "train"] {
        let noise = audio::read(&shared(&format!("noise/places/{place}/during.flac"))).unwrap();
        let gain = |clean: &Signal| {
            let noisy = mixed(clean, &noise, -5.0);
            intelligibility(clean, &masked(&noisy)) - intelligibility(clean, &noisy)
        };
        assert!(speech.iter().map(gain).sum::<f64>() > 0.0, "{place}");
    }
}
