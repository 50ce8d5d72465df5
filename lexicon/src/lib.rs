//! English text to spoken words to phones.

mod dictionary;
mod phone;

use std::collections::HashMap;

pub use phone::Phone;

/// A spoken token of the text, such as `Leeds` or `7:45`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// The token as written, without the punctuation around it.
    pub written: String,
    /// Whether it is the last of its sentence.
    pub ends_sentence: bool,
    /// The ways to say it, likeliest first. None if English rules cannot read its script.
    pub readings: Vec<Reading>,
}

/// One way to say a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The words in spoken order; at least one.
    pub words: Vec<SpokenWord>,
}

/// A word as it is said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpokenWord {
    /// The word in lower case.
    pub spelling: String,
    /// At least one; none is empty or repeated.
    pub pronunciations: Vec<Vec<Phone>>,
}

/// A fault in a user's entries.
#[derive(Debug, thiserror::Error)]
#[error("line {0}: {1:?} is not a phone")]
pub struct LexiconError(usize, String);

/// CMUdict and a user's own entries.
#[derive(Clone, Debug, Default)]
pub struct Lexicon(HashMap<String, Vec<Vec<Phone>>>);

impl Lexicon {
    /// A lexicon in which these entries take precedence.
    pub fn with_entries(text: &str) -> Result<Lexicon, LexiconError> {
        let mut lexicon = Lexicon::default();
        for (index, line) in text.lines().enumerate() {
            let Some((word, names)) = line.split_once(' ') else { continue };
            let phone = |name| Phone::from_name(name).ok_or_else(|| LexiconError(index + 1, name.into()));
            let phones = names.split_whitespace().map(phone).collect::<Result<_, _>>()?;
            lexicon.0.entry(word.to_lowercase()).or_default().push(phones);
        }
        Ok(lexicon)
    }

    /// The spoken tokens of `text`.
    pub fn transcribe(&self, text: &str) -> Vec<Token> {
        let token = |chunk: &str| {
            let written = chunk.trim_matches(|c: char| !c.is_alphanumeric());
            let spelling = Some(written.to_lowercase()).filter(|word| !word.is_empty())?;
            let own = self.0.get(&spelling).cloned();
            let mut pronunciations = own.unwrap_or_else(|| dictionary::look_up(&spelling).collect());
            pronunciations.dedup();
            let known = !pronunciations.is_empty();
            let reading = known.then(|| Reading { words: vec![SpokenWord { spelling, pronunciations }] });
            let ends_sentence = chunk.ends_with(['.', '!', '?']);
            Some(Token { written: written.into(), ends_sentence, readings: Vec::from_iter(reading) })
        };
        text.split_whitespace().filter_map(token).collect()
    }
}

/// The sentences of `text`.
pub fn sentences(text: &str) -> Vec<&str> {
    text.split_inclusive(['.', '!', '?']).map(str::trim).filter(|sentence| !sentence.is_empty()).collect()
}
