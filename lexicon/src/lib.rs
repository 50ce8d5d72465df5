//! English text to spoken words to phones.
//!
//! A voice may say `7:05` as "seven oh five" or "seven zero five", and only the audio can tell which. So each
//! [`Token`] comes with every likely [`Reading`], and an aligner chooses among them.
//!
//! ```
//! use preenhance_lexicon::Lexicon;
//!
//! let tokens = Lexicon::default().transcribe("The 7:45 to Leeds.");
//! let words = &tokens[1].readings[0].words;
//! assert!(words.iter().map(|word| &word.spelling).eq(["seven", "forty", "five"]));
//! ```

mod characters;
mod dictionary;
mod entries;
mod letter_to_sound;
mod phone;
mod pronounce;
mod readings;
mod sentence;
mod split;

use std::sync::Arc;

pub use entries::LexiconError;
pub use phone::Phone;
pub use sentence::sentences;

use entries::Entries;

/// A spoken token of the text, such as `Leeds` or `7:45`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// The token as written, without the punctuation around it.
    pub written: String,
    /// Whether it is the last of its sentence.
    pub ends_sentence: bool,
    /// The ways to say it, likeliest first and at most [`Token::MAX_READINGS`]. Empty if English rules cannot read
    /// its script.
    pub readings: Vec<Reading>,
}

impl Token {
    /// The most readings that a token has.
    pub const MAX_READINGS: usize = 20;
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
    /// The word in lower case, without accents.
    pub spelling: String,
    /// At least one; none is empty or repeated.
    pub pronunciations: Vec<Vec<Phone>>,
}

/// CMUdict, rules for the words that it lacks, and a user's own entries. The default has no such entries, and
/// takes no time to make. Clones share their entries.
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    entries: Arc<Entries>,
}

impl Lexicon {
    /// A lexicon in which these entries replace the built-in pronunciations of their words.
    ///
    /// Each line has a word and its ARPAbet phones, as in CMUdict, Kaldi's `lexicon.txt` or a table saved from a
    /// spreadsheet.
    ///
    /// # Errors
    /// The first line that is not an entry, a comment or a table's heading.
    pub fn with_entries(text: &str) -> Result<Lexicon, LexiconError> {
        Ok(Lexicon { entries: Arc::new(Entries::parse(text)?) })
    }

    /// The spoken tokens of `text`, in time proportional to its length.
    pub fn transcribe(&self, text: &str) -> Vec<Token> {
        let spans = split::spans(text);
        let token = |place: split::Place| Token {
            written: place.span().written.to_owned(),
            ends_sentence: sentence::ends_at(place),
            readings: self.readings(place),
        };
        split::places(&spans).map(token).collect()
    }

    fn readings(&self, place: split::Place) -> Vec<Reading> {
        let spelling = &place.span().lower;
        if let Some(own) = self.entries.get(spelling) {
            let word = SpokenWord { spelling: spelling.clone(), pronunciations: own.to_vec() };
            return vec![Reading { words: vec![word] }];
        }
        let mut readings: Vec<Reading> = Vec::new();
        for phrase in readings::phrases(place, &self.entries) {
            let words = phrase.split_whitespace().map(|word| pronounce::word(word, &self.entries)).collect();
            let reading = Reading { words };
            if !reading.words.is_empty() && !readings.contains(&reading) {
                readings.push(reading);
            }
        }
        readings
    }
}
