//! Prints the utterances of a corpus: `list CORPUS [TRANSCRIPTS]`.

use std::path::PathBuf;
use std::process::ExitCode;

use preenhance_audio::{Corpus, CorpusOptions};

fn main() -> ExitCode {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let path = paths.next().unwrap_or_else(|| ".".into());
    let options = CorpusOptions { transcripts: paths.next(), ..CorpusOptions::default() };
    let Ok(corpus) = Corpus::open_with(&path, &options).inspect_err(|error| eprintln!("{error}")) else {
        return ExitCode::FAILURE;
    };
    corpus.warnings().iter().for_each(|warning| eprintln!("{warning}"));
    for utterance in corpus.utterances() {
        let length = utterance
            .read()
            .map_or_else(|error| error.to_string(), |signal| format!("{:.2} s", signal.seconds()));
        let text = utterance.text.as_deref().unwrap_or(if utterance.non_speech {
            "(no speech)"
        } else {
            "(no text)"
        });
        println!("{}\t{}\t{length}\t{text}", utterance.id, utterance.speaker);
    }
    ExitCode::SUCCESS
}
