//! Which words of a text a listener got right.

use std::collections::HashSet;

use preenhance_lexicon::{Lexicon, Reading};

use crate::MetricError;

/// The most words that are compared at once: about an hour of speech.
pub const MAX_WORDS: usize = 10_000;

/// A word of the text, as it is spoken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScoredWord {
    /// In lower case, with numbers and abbreviations spelt out.
    pub word: String,
    /// Whether the listener had it in its place.
    pub correct: bool,
}

/// The result of [`score_words`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WordScore {
    /// Every word of the text, in order.
    pub words: Vec<ScoredWord>,
}

impl WordScore {
    /// How many were right.
    pub fn correct(&self) -> usize {
        self.words.iter().filter(|word| word.correct).count()
    }

    /// How many there are.
    pub fn total(&self) -> usize {
        self.words.len()
    }

    /// Words correct, in per cent. As in listening tests, words that the listener added cost nothing.
    pub fn percent(&self) -> f64 {
        100.0 * self.correct() as f64 / self.total() as f64
    }
}

/// Lines up what was `heard` with `text` by the fewest edits.
///
/// Both are compared as spoken, so letter case and punctuation do not count, and `12` equals `twelve`.
pub fn score_words(text: &str, heard: &str) -> Result<WordScore, MetricError> {
    let expected = spoken(text, &HashSet::new());
    let heard = spoken(heard, &expected.iter().map(|word| letters(word)).collect());
    match expected.len().max(heard.len()) {
        _ if expected.is_empty() => return Err(MetricError::NoWords),
        count if count > MAX_WORDS => return Err(MetricError::TooManyWords(count)),
        _ => {}
    }
    let [first, second] =
        [&expected, &heard].map(|words| words.iter().map(|word| letters(word)).collect::<Vec<_>>());
    let words = expected.into_iter().zip(matches(&first, &second));
    Ok(WordScore { words: words.map(|(word, correct)| ScoredWord { word, correct }).collect() })
}

/// An apostrophe cannot be heard.
fn letters(word: &str) -> String {
    word.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// The words of `text`. Of several ways to read a token, it takes the likeliest that has only `expected` words.
fn spoken(text: &str, expected: &HashSet<String>) -> Vec<String> {
    let fits =
        |reading: &&Reading| reading.words.iter().all(|word| expected.contains(&letters(&word.spelling)));
    let mut words = Vec::new();
    for token in Lexicon::default().transcribe(text) {
        match token.readings.iter().find(fits).or(token.readings.first()) {
            Some(reading) => words.extend(reading.words.iter().map(|word| word.spelling.clone())),
            None => words.push(token.written.to_lowercase()),
        }
    }
    words
}

#[derive(Clone, Copy)]
enum Edit {
    Pair,
    Miss,
    Add,
}

/// Which of `expected` are matched by the alignment with the fewest edits and, among those, the most matches.
fn matches(expected: &[String], heard: &[String]) -> Vec<bool> {
    /// A match earns one, so this outweighs them all.
    const EDIT: i32 = MAX_WORDS as i32 + 1;
    let mut costs: Vec<i32> = (0..=heard.len() as i32).map(|added| added * EDIT).collect();
    let mut edits = Vec::with_capacity(expected.len() * heard.len());
    for word in expected {
        let mut diagonal = costs[0];
        costs[0] += EDIT;
        for (column, guess) in heard.iter().enumerate() {
            let choices = [
                (diagonal + if word == guess { -1 } else { EDIT }, Edit::Pair),
                (costs[column + 1] + EDIT, Edit::Miss),
                (costs[column] + EDIT, Edit::Add),
            ];
            let (cost, edit) = choices.into_iter().min_by_key(|choice| choice.0).unwrap_or(choices[0]);
            diagonal = std::mem::replace(&mut costs[column + 1], cost);
            edits.push(edit);
        }
    }
    let mut matched = vec![false; expected.len()];
    let (mut row, mut column) = (expected.len(), heard.len());
    while row > 0 && column > 0 {
        match edits[(row - 1) * heard.len() + column - 1] {
            Edit::Pair => {
                (row, column) = (row - 1, column - 1);
                matched[row] = expected[row] == heard[column];
            }
            Edit::Miss => row -= 1,
            Edit::Add => column -= 1,
        }
    }
    matched
}
