//! `align`, and `--alignment`.

use preenhance::{Alignment, audio};

use crate::support::{Sandbox, TEXT, shared};

#[test]
fn each_token_gets_its_times_and_phones_in_every_format() {
    let sandbox = Sandbox::new();
    let align =
        |format: &str| sandbox.run(&format!("align speech.wav --text '{TEXT}' --format {format}")).succeeds();
    let alignment = Alignment::parse(align("json").text()).unwrap();
    let words: Vec<_> = alignment.words.iter().map(|word| word.word.as_str()).collect();
    assert_eq!(words.join(" "), TEXT.trim_end_matches('.'));
    let phones: Vec<_> = alignment.words[3].phones.iter().map(|phone| phone.phone.as_str()).collect();
    assert_eq!(phones, ["L", "IY", "D", "Z"]);
    assert_eq!(Alignment::parse(align("textgrid").text()).unwrap(), alignment);
    assert_eq!(align("ctm").text(), alignment.to_ctm("speech"));
}

#[test]
fn a_saved_alignment_stands_for_the_text() {
    let sandbox = Sandbox::new();
    for file in ["a.json", "a.TextGrid"] {
        sandbox.run(&format!("align speech.wav --text-file speech.txt -o {file}")).succeeds();
    }
    let grid = sandbox.text("a.TextGrid");
    let units = format!("\u{feff}{grid}");
    sandbox.write("praat.TextGrid", units.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    let with = |file: &str| sandbox.run(&format!("speech.wav --alignment {file}")).ends(0, "8 words").stdout;
    assert!(with("a.json") == with("a.TextGrid") && with("a.json") == with("praat.TextGrid"));

    sandbox.write("foreign.json", sandbox.text("a.json").replace("\"phone\":\"", "\"phone\":\"ə"));
    sandbox.run("speech.wav --alignment foreign.json").ends(0, "not ARPAbet").ends(0, "8 words");
}

#[test]
fn a_missing_or_wrong_text_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.run("align speech.wav").ends(2, "--text");
    sandbox.run("align speech.wav --text '...'").ends(1, "no words");
    sandbox.run("align speech.wav --text '列車'").ends(1, "none of the text");
    sandbox.run("align speech.wav --text a -o speech.wav").ends(2, "would replace");
}

#[test]
fn a_corpus_is_aligned_past_a_bad_file() {
    let sandbox = Sandbox::new();
    sandbox.write("list.tsv", format!("path\ttext\nabsent.wav\tgone\nspeech.wav\t{TEXT}\n"));
    let ended = sandbox.run("align list.tsv").ends(1, "1 of 2 recordings failed");
    assert!(
        ended.text().starts_with(r#"{"id":"speech","words":[{"word":"The""#)
            && ended.text().lines().count() == 1
    );
    sandbox.run("align list.tsv --format textgrid").ends(2, "--output");
    sandbox.run("align list.tsv --format textgrid -o grids --shard 2/2").succeeds();
    assert_eq!(Alignment::parse(&sandbox.text("grids/speech.TextGrid")).unwrap().words.len(), 8);
}

#[test]
#[ignore = "needs the shared data"]
fn the_montreal_forced_aligners_textgrids_in_shared_data_are_used() {
    let sandbox = Sandbox::new();
    for name in ["acoustic_corpus", "cold_corpus", "cold_corpus3"] {
        let [speech, grid] =
            ["flac", "TextGrid"].map(|extension| shared("labels").join(name).with_extension(extension));
        let line = format!("'{}' out.wav --alignment '{}' --report r.json", speech.display(), grid.display());
        assert!(!sandbox.run(&line).succeeds().stderr.contains("warning"));
        let report = sandbox.json("r.json");
        let words = report["words"].as_array().unwrap();
        assert!(words.len() > 50 && words.iter().all(|word| word["phones"][0]["phone"].is_string()));
        assert_eq!(sandbox.audio("out.wav").len(), audio::read(&speech).unwrap().len());
    }
}
