use std::collections::HashSet;
use std::fs;
use std::path::Component;

use preenhance_audio::{Container, Corpus, CorpusOptions, Encoding, Signal, encode};
use tempfile::TempDir;

use crate::{noise, wav};

fn sound() -> Signal {
    Signal::mono(8000, noise(1, 8000)).unwrap()
}

/// A folder with these recordings and text files.
fn folder(recordings: &[&str], texts: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let audio = wav(&sound());
    let texts = texts.iter().map(|(name, text)| (*name, text.as_bytes()));
    for (name, bytes) in recordings.iter().map(|name| (*name, &audio[..])).chain(texts) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

/// `id|text` of each utterance, all of which must be readable.
fn summary(corpus: &Corpus) -> Vec<String> {
    assert!(corpus.utterances().iter().all(|utterance| utterance.read().is_ok()));
    corpus
        .utterances()
        .iter()
        .map(|utterance| format!("{}|{}", utterance.id, utterance.text.as_deref().unwrap_or("-")))
        .collect()
}

fn manifest(text: &str) -> Result<Corpus, String> {
    Corpus::open(folder(&[], &[("manifest.tsv", text)]).path()).map_err(|error| error.to_string())
}

#[test]
fn manifests_as_people_save_them_give_the_same_corpus() {
    for text in [
        "path\tspeaker\ttext\nx/a.wav\tAnn\tYes, \"now\".\nb.wav\tBo\t\n",
        "\u{feff}Text,PATH,Speaker\r\n\"Yes, \"\"now\"\".\",x/a.wav,Ann\r\n,b.wav,Bo",
        "Audio;;\n;;\n File name ; Speaker ;Transcript;\n\nx\\a.wav;Ann;\"Yes,\n\"\"now\"\".\";\n;;\n./b.wav;Bo;;\n",
        "```\rpath,speaker,text\r```\r# A comment\rx/a,Ann,Yes, \"now\".\rpath,speaker,text\rb.wav,Bo\r",
    ] {
        let folder = folder(&["x/a.wav", "b.wav"], &[("list.csv", text)]);
        let corpus = Corpus::open(&folder.path().join("list.csv")).unwrap();
        assert_eq!(summary(&corpus), ["x/a|Yes, \"now\".", "b|-"], "{text}");
        assert_eq!(corpus.utterances()[1].speaker, "Bo");
    }
}

#[test]
fn a_quotation_that_spans_recordings_swallows_no_row() {
    for delimiter in ["\t", ","] {
        let corpus =
            manifest(&"path,text\na.wav,\"Come in\nb.wav,and sit\"\n".replace(',', delimiter)).unwrap();
        let texts: Vec<_> =
            corpus.utterances().iter().map(|utterance| utterance.text.as_deref().unwrap()).collect();
        assert_eq!(texts, ["\"Come in", "and sit\""]);
    }
}

#[test]
fn ambiguous_manifests_are_refused_with_the_line() {
    for (text, expected) in [
        ("path,text,speaker\n\na.wav,Yes, now,Ann\n", "line 3: it has 4 fields"),
        ("path,text\n,Hello\n", "line 2: it names no audio file"),
        ("path,said\na.wav,Hello\n", "line 1: none of the columns"),
        ("path,text,Text\na.wav,a,b\n", "line 1: two columns"),
        ("a.wav\tAnn\tAt 7:45\n", "neither a header"),
        ("path,text\n", "no WAV"),
        ("\n", "it is empty"),
    ] {
        assert!(manifest(text).unwrap_err().contains(expected), "{text}");
    }
}

#[test]
fn outputs_stay_inside_and_apart() {
    let paths = [
        "a.mp3",
        "a.wav",
        "a.wav",
        "a-2.wav",
        "a.flac",
        "../a.wav",
        "/etc/a.wav",
        "x/../../../b.wav",
        "..",
        "/",
        ".",
    ];
    let corpus = manifest(&format!("path\n{}\n", paths.join("\n"))).unwrap();
    let utterances = corpus.utterances();
    let outputs: HashSet<_> = utterances.iter().map(|utterance| &utterance.output_path).collect();
    let ids: HashSet<_> = utterances.iter().map(|utterance| &utterance.id).collect();
    assert_eq!((outputs.len(), ids.len()), (paths.len(), paths.len()));
    assert!(outputs.iter().all(|path| path.components().all(|part| matches!(part, Component::Normal(_)))));
    assert_eq!(utterances[1].output_path.to_str(), Some("a.wav"));
}

#[test]
fn folders_find_their_transcripts() {
    let beside = folder(
        &["a.wav", "s/b.1.WAV", "s/c.wav", "s/._c.wav", "out/a.wav"],
        &[("a.txt", "One\r\ntwo.\r\n"), ("s/b.1.lab", "Three"), ("s/c.txt", "\0")],
    );
    let options = CorpusOptions { exclude: Some(beside.path().join("out")), ..CorpusOptions::default() };
    let corpus = Corpus::open_with(beside.path(), &options).unwrap();
    assert_eq!(summary(&corpus), ["a|One two.", "s/b.1|Three", "s/c|-"]);
    assert!(corpus.warnings()[0].contains("c.txt"));

    let librispeech = folder(&["19/7/19-7-0.flac"], &[("19/7/19-7.trans.txt", "19-7-0 CHAPTER ONE\n")]);
    let corpus = Corpus::open(librispeech.path()).unwrap();
    assert_eq!(summary(&corpus), ["19/7/19-7-0|CHAPTER ONE"]);
    assert_eq!(corpus.utterances()[0].speaker, "19");

    let ljspeech =
        folder(&["wavs/LJ1.wav"], &[("metadata.csv", "LJ1|\"In 1455,|\"In fourteen fifty-five,\n")]);
    assert_eq!(summary(&Corpus::open(ljspeech.path()).unwrap()), ["wavs/LJ1|\"In fourteen fifty-five,"]);
}

#[test]
fn asterisk_lists_tell_speech_from_descriptions() {
    let list =
        "; Sounds\n\nbeep: [a beep tone]\ndigits/at: at [@]\ngone: Gone.\nintro: At 7:45. (a tone plays)\n";
    let folder = folder(&["beep.wav", "digits/at.wav", "intro.wav"], &[("core-sounds-en.txt", list)]);
    let list = folder.path().join("core-sounds-en.txt");
    let options = CorpusOptions { transcripts: Some(list.clone()), ..CorpusOptions::default() };
    for corpus in
        [Corpus::open(folder.path()), Corpus::open(&list), Corpus::open_with(folder.path(), &options)]
    {
        let corpus = corpus.unwrap();
        assert_eq!(summary(&corpus), ["beep|-", "digits/at|at", "intro|At 7:45."]);
        assert!(corpus.utterances()[0].non_speech && !corpus.utterances()[1].non_speech);
        assert!(corpus.warnings()[0].contains("line 5: \"gone\" has no recording"));
    }
}

#[test]
fn kaldi_segments_are_cut_from_files_and_archives() {
    let folder = folder(
        &["audio/a.wav"],
        &[
            ("data/wav.scp", "a audio/a.wav\nb audio/b.flac\nc audio/c.ark:2\n"),
            (
                "data/segments",
                "../1 a 0.25 0.5\n2 b 0.25 0.5\n3 c 0.25 0.5 0\n4 a 0.5 -1\n5 a 0.5 9\n6 b 2 3\n",
            ),
            ("data/text", "2 HELLO\n"),
        ],
    );
    fs::write(
        folder.path().join("audio/b.flac"),
        encode(&sound(), Container::Flac, Encoding::Pcm16).unwrap(),
    )
    .unwrap();
    fs::write(folder.path().join("audio/c.ark"), [b"c ", &wav(&sound())[..]].concat().repeat(2)).unwrap();
    let corpus = Corpus::open(&folder.path().join("data")).unwrap();
    let utterances = corpus.utterances();
    for utterance in &utterances[..3] {
        assert_eq!(utterance.read().unwrap().mixdown(), sound().mixdown()[2000..4000]);
    }
    assert_eq!(utterances[0].output_path.to_str(), Some("_.._1.wav"));
    assert_eq!(utterances[1].text.as_deref(), Some("HELLO"));
    assert_eq!(utterances[3].read().unwrap().len(), 4000);
    assert!(utterances[4].read().unwrap_err().to_string().contains("which is at 1.00 s"));
    assert!(utterances[5].read().unwrap_err().to_string().contains("starts after the end"));
}

#[cfg(unix)]
#[test]
fn a_kaldi_command_runs_only_when_allowed_and_once_for_all_its_segments() {
    let folder = folder(&["a.wav"], &[("segments", "1 a 0 0.5\n2 a 0.5 1\n3 b 0 1\n")]);
    let root = folder.path();
    let script = format!("a cd '{}'; echo >> runs; cat a.wav |\nb echo oh >&2; false |\n", root.display());
    fs::write(root.join("wav.scp"), script).unwrap();
    assert!(Corpus::open(root).unwrap_err().to_string().contains("line 1"));
    assert!(!root.join("runs").exists());
    let corpus =
        Corpus::open_with(root, &CorpusOptions { allow_commands: true, ..CorpusOptions::default() }).unwrap();
    assert!(corpus.utterances()[..2].iter().all(|utterance| utterance.read().unwrap().len() == 4000));
    assert_eq!(fs::read(root.join("runs")).unwrap(), b"\n");
    assert!(corpus.utterances()[2].read().unwrap_err().to_string().ends_with(": oh"));
}
