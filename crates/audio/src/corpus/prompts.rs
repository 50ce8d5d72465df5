//! Asterisk's prompt lists, and giving a list's texts to recordings.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::folder::is_audio;
use super::manifest::Entry;
use super::text::{TextFile, tidy};
use super::{Corpus, CorpusError, naming};

pub(super) struct Prompt {
    line: usize,
    /// The recording's path in its corpus, without an extension.
    pub name: String,
    text: Option<String>,
    non_speech: bool,
}

impl From<Entry> for Prompt {
    fn from(entry: Entry) -> Self {
        Self { line: entry.line, name: name_of(&entry.path), text: entry.text, non_speech: false }
    }
}

/// Reads lines of `name: text`. A line that starts with `;` or `#` is a comment, and the first may be a title.
pub(super) fn parse(file: &TextFile) -> Result<Vec<Prompt>, CorpusError> {
    let (mut prompts, mut strays) = (Vec::new(), Vec::new());
    for (line, content) in file.lines().filter(|(_, content)| !content.starts_with([';', '#'])) {
        match content.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains(['\t', ',', ';']))
        {
            Some((name, written)) => {
                let text =
                    tidy(&without_remarks(written)).filter(|text| text != "." || written.trim() == ".");
                let non_speech = text.is_none() && !written.trim().is_empty();
                prompts.push(Prompt { line, name: name_of(name.trim()), text, non_speech });
            }
            None => strays.push((line, content)),
        }
    }
    if prompts.is_empty() || strays.len() > prompts.len() + 1 {
        let problem =
            "it has neither a header with the columns \"path\" and \"text\", nor lines of \"name: text\"";
        return Err(CorpusError::unusable(&file.path, problem));
    }
    match strays.iter().find(|(line, _)| *line > prompts[0].line) {
        Some((line, content)) => {
            Err(file.error(*line, format!("expected \"name: text\", but found {content:?}")))
        }
        None => Ok(prompts),
    }
}

/// Asterisk's lists put what is not spoken in brackets: `[beep]`, `<beep>`, `(1 second of silence)`.
fn without_remarks(mut text: &str) -> String {
    let mut spoken = String::new();
    while let Some(start) = text.find(['[', '<', '(']) {
        let closing = match text.as_bytes()[start] {
            b'[' => ']',
            b'<' => '>',
            _ => ')',
        };
        let Some((_, after)) = text[start..].split_once(closing) else { break };
        spoken += &text[..start];
        text = after;
    }
    spoken + text
}

fn name_of(written: &str) -> String {
    let with_slashes = written.replace('\\', "/");
    let path = Path::new(with_slashes.trim_start_matches("./"));
    if is_audio(path) { naming::stem(path) } else { path.display().to_string() }
}

impl Corpus {
    /// Gives the texts of `list` to the recordings of the same name.
    pub(super) fn apply(&mut self, list: &TextFile, prompts: Vec<Prompt>) -> Result<(), CorpusError> {
        let mut by_name = HashMap::new();
        for prompt in &prompts {
            if let Some(first) =
                by_name.insert(prompt.name.as_str(), prompt).filter(|first| first.text != prompt.text)
            {
                return Err(list.error(
                    prompt.line,
                    format!("{:?} has another text on line {}", prompt.name, first.line),
                ));
            }
        }
        let mut used = HashSet::new();
        for utterance in &mut self.utterances {
            let stem = naming::stem(&utterance.path);
            if let Some(prompt) = by_name.get(stem.as_str()) {
                (utterance.text, utterance.non_speech) = (prompt.text.clone(), prompt.non_speech);
                used.insert(prompt.name.as_str());
            }
        }
        let mut unused = prompts.iter().filter(|prompt| !used.contains(prompt.name.as_str()));
        let Some(first) = unused.next() else { return Ok(()) };
        if used.is_empty() {
            let problem = format!(
                "none of its names, such as {:?}, is that of a recording; give the folder that the names start from \
                 as the corpus, and this file as its transcripts",
                first.name
            );
            return Err(CorpusError::unusable(&list.path, problem));
        }
        let others = match unused.count() {
            0 => String::new(),
            count => format!(", nor have {count} other names"),
        };
        self.warnings
            .push(list.error(first.line, format!("{:?} has no recording{others}", first.name)).to_string());
        Ok(())
    }
}
