//! One small file of each format that users store, which every later release must open.
//!
//! The figures are what the format's first release made of each file. Add files here, and change none.

use std::path::Path;

use crate::support::{Sandbox, energy_change};

fn with_stored_files() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").read_dir().unwrap().flatten() {
        sandbox.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    sandbox
}

#[test]
fn near_end_models_mean_what_they_did() {
    let sandbox = with_stored_files();
    for (options, objective) in
        [("aligner-1.safetensors --method likelihood", -154.587), ("listener-1.safetensors", -5.075)]
    {
        sandbox
            .run(&format!("speech.wav out.wav --text-file speech.txt --report r.json --model {options}"))
            .ends(0, "8 words");
        let found = sandbox.json("r.json")["objective"]["before"].as_f64().unwrap();
        assert!((found / objective - 1.0).abs() < 0.002, "{options}: {found}");
    }
}

#[test]
fn masks_mean_what_they_did() {
    let sandbox = with_stored_files();
    for (options, decibels) in
        [("mask-context-1.safetensors --live", -4.808), ("mask-gmm-1.safetensors", -1.792)]
    {
        sandbox.run(&format!("mask apply crowd.wav out.wav --model {options}")).succeeds();
        let found = energy_change(&sandbox.audio("crowd.wav"), &sandbox.audio("out.wav"));
        assert!((found - decibels).abs() < 0.02, "{options}: {found}");
    }
}

#[test]
fn an_alignment_a_lexicon_and_a_configuration_open() {
    let sandbox = with_stored_files();
    sandbox.run("speech.wav out.wav --alignment alignment-1.json").ends(0, "8 words");
    sandbox.run("align speech.wav --text-file speech.txt --lexicon lexicon-1.txt -o a.json").succeeds();
    assert_eq!(sandbox.json("a.json")["words"][3]["phones"][3]["phone"], "S");
    sandbox.run("serve --check --config service-1.toml").ends(0, "zones: platform, hall");
}
