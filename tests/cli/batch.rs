//! `batch`.

use std::path::Path;

use preenhance::audio::{self, Corpus, Encoding, Signal};

use crate::support::{Sandbox, TEXT, chime, speech};

/// A sandbox whose folder `in` has three recordings, two with a transcript.
fn with_corpus() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["in/a.wav", "in/deep/b.flac", "in/deep/c.wav"] {
        sandbox.write_audio(name, &speech(), Encoding::Pcm16);
    }
    sandbox.write("in/a.txt", TEXT);
    sandbox.write("in/deep/b.txt", TEXT);
    sandbox
}

#[test]
fn the_layout_is_mirrored_with_the_main_commands_bytes() {
    let sandbox = with_corpus();
    let alone = sandbox.run("speech.wav --text-file speech.txt --noise crowd.wav").succeeds().stdout;
    for jobs in [1, 3] {
        sandbox
            .run(&format!("batch in out{jobs} --noise crowd.wav --jobs {jobs}"))
            .ends(0, "enhanced 3 recordings");
        assert!(sandbox.bytes(&format!("out{jobs}/a.wav")) == alone);
    }
    assert_eq!(sandbox.list("out3/deep"), ["b.flac", "c.wav"]);
    let made = Corpus::open(&sandbox.path("out3")).unwrap();
    assert_eq!(
        made.utterances().iter().map(|one| one.text.as_deref()).collect::<Vec<_>>(),
        [Some(TEXT), Some(TEXT), None]
    );
}

#[test]
fn only_what_has_changed_is_done_again() {
    let sandbox = with_corpus();
    let run = |options: &str, count: usize| {
        let line = format!("batch in in/out --effort fast {options}");
        sandbox.run(&line).ends(0, &format!("enhanced {count} ")).ends(0, &format!("{} skipped", 3 - count));
    };
    run("", 3);
    run("--jobs 1", 0);
    sandbox.write("in/a.txt", TEXT.to_uppercase());
    run("", 1);
    sandbox.write_audio("in/deep/c.wav", &speech().resampled(8000), Encoding::Pcm16);
    run("", 1);
    sandbox.write("in/out/a.wav", "damaged");
    std::fs::remove_file(sandbox.path("in/out/deep/b.flac")).unwrap();
    run("", 2);
    run("--force", 3);
    run("--strength 0.5", 3);
    run("--noise crowd.wav", 3);
    sandbox.write_audio("crowd.wav", &speech(), Encoding::Pcm16);
    run("--noise crowd.wav", 3);
    run("", 3);
}

#[test]
fn a_bad_file_is_listed_and_stops_no_other() {
    let sandbox = with_corpus();
    sandbox.write("in/bad.wav", "no audio");
    let line = "batch in out --effort fast --report r.json --plot plots";
    sandbox
        .run(line)
        .ends(1, "enhanced 3")
        .ends(1, "1 of 4 recordings failed")
        .ends(1, "bad.wav: it is not WAV");
    assert_eq!(sandbox.list("out"), [".preenhance", "a.wav", "deep", "manifest.tsv"]);
    assert_eq!(sandbox.list("plots/deep"), ["b.png", "c.png"]);
    let report = sandbox.json("r.json");
    assert!(report[0]["report"]["words"][3]["word"] == "Leeds" && report[3]["status"] == "failed");
}

#[test]
fn a_bad_noise_fails_once_and_before_any_output() {
    let sandbox = with_corpus();
    sandbox.write_audio("silent.wav", &Signal::mono(16_000, vec![0.0; 9000]).unwrap(), Encoding::Pcm16);
    assert_eq!(
        sandbox.run("batch in out --noise silent.wav").ends(1, "silent.wav").stderr.lines().count(),
        1
    );
    assert!(!sandbox.path("out").exists());
}

#[test]
fn shards_cover_the_corpus_once() {
    let sandbox = with_corpus();
    for (shard, count) in [(1, 0), (2, 1), (3, 1), (4, 1)] {
        sandbox
            .run(&format!("batch in out --effort fast --shard {shard}/4"))
            .ends(0, &format!("enhanced {count} "));
    }
    sandbox.run("batch in out --effort fast").ends(0, "3 skipped");
    sandbox.run("batch in out --shard 0/4").ends(2, "from 1 to N");
}

#[test]
fn nothing_is_written_over_a_source_or_outside_the_folder() {
    let sandbox = with_corpus();
    for folder in ["in", "./in/../in", "in/deep"] {
        sandbox.run(&format!("batch in {folder}")).ends(2, "holds the input");
    }
    sandbox.write("in/list.tsv", "path\ttext\na.wav\t\n");
    sandbox.run("batch in/list.tsv in").ends(2, "would replace");
    assert!(sandbox.audio("in/a.wav") == speech());

    sandbox.write("in/list.tsv", "path\ttext\n../speech.wav\t\na.wav\t\n./a.wav\t\n");
    sandbox.write("nest/out/manifest.tsv", "the user's own");
    sandbox.run("batch in/list.tsv nest/out --effort fast").ends(0, "enhanced 3");
    assert_eq!((sandbox.list("nest").len(), sandbox.list("nest/out").len()), (1, 5));
    assert_eq!(sandbox.text("nest/out/manifest.tsv"), "the user's own");
}

#[test]
fn a_kaldi_data_folder_gives_another() {
    let sandbox = Sandbox::new();
    sandbox.write("data/wav.scp", "whole speech.wav\n");
    sandbox.write("data/segments", "../first whole 0 2\nsecond whole 2 4\n");
    sandbox.write("data/utt2spk", "../first ann\nsecond bob\n");
    sandbox.run("batch data out --effort fast").succeeds();
    let made = Corpus::open(&sandbox.path("out")).unwrap();
    let first = &made.utterances()[0];
    assert_eq!(
        (first.id.as_str(), first.speaker.as_str(), first.read().unwrap().len()),
        ("../first", "ann", 32_000)
    );
    assert!(first.file().unwrap().parent().unwrap().ends_with("out"));

    sandbox.write("data/wav.scp", "whole cat speech.wav |\n");
    sandbox.run("batch data piped --effort fast").ends(1, "--allow-commands");
    if cfg!(unix) {
        sandbox.run("batch data piped --effort fast --allow-commands").succeeds();
        assert!(sandbox.bytes("piped/second.wav") == sandbox.bytes("out/second.wav"));
    }
}

#[test]
fn a_prompt_lists_tones_are_unchanged() {
    let sandbox = with_corpus();
    sandbox.write_audio("in/ding.wav", &Signal::mono(16_000, chime()).unwrap(), Encoding::MuLaw);
    sandbox.write("prompts.txt", format!("; Prompts\na: {TEXT}\nding: [a chime]\n"));
    sandbox.run("batch in out --transcripts prompts.txt --effort fast").succeeds();
    assert!(
        sandbox.audio("out/ding.wav") == sandbox.audio("in/ding.wav")
            && sandbox.audio("out/a.wav") != speech()
    );
}

#[test]
#[ignore = "needs asterisk-core-sounds-en and asterisk-core-sounds-en-wav"]
fn asterisks_prompts_all_pass_and_its_tones_are_found_unaided() {
    let sandbox = Sandbox::new();
    let sounds = "/usr/share/asterisk/sounds/en_US_f_Allison";
    let list = "/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz";
    sandbox
        .run(&format!("batch {sounds} out --transcripts {list} --effort fast --report r.json"))
        .ends(0, "0 failed");
    let tones =
        ["ascending-2tone", "beep", "beeperr", "confbridge-join", "confbridge-leave", "descending-2tone"];
    for tone in tones {
        let original = audio::read(&Path::new(sounds).join(tone).with_extension("wav")).unwrap();
        sandbox.run(&format!("{sounds}/{tone}.wav alone.wav")).succeeds();
        assert!(
            sandbox.audio(&format!("out/{tone}.wav")) == original && sandbox.audio("alone.wav") == original,
            "{tone}"
        );
    }
    let report = sandbox.json("r.json");
    let entries = report.as_array().unwrap();
    assert!(entries.len() > 500);
    for entry in entries.iter().filter(|entry| entry["report"]["tones"][0].is_object()) {
        assert!(
            entry["id"] == "tt-monkeys" || tones.iter().any(|tone| entry["id"] == *tone),
            "{}",
            entry["id"]
        );
    }
}
