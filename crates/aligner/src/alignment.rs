//! Words and phones, with their times.

use serde::{Deserialize, Serialize};

/// The words of a recording, in order and without the pauses. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alignment {
    /// One entry for each token of the text that was found.
    pub words: Vec<Word>,
}

/// One token of the text: `7:45` is one word, with all its phones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Word {
    /// The token as it was written.
    pub word: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// Its phones. An alignment from elsewhere may have none.
    #[serde(default)]
    pub phones: Vec<PhoneSpan>,
    /// Whether the text is known to end a sentence here.
    #[serde(skip)]
    pub ends_sentence: bool,
}

/// One phone of a word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PhoneSpan {
    /// Its ARPAbet name.
    pub phone: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The Viterbi path through its HMM. An alignment from a file has none.
    #[serde(skip)]
    pub states: Vec<StateSpan>,
}

/// A stay in one HMM state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateSpan {
    /// The state's place in its phone's HMM.
    pub state: usize,
    /// When the stay starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
}

impl PhoneSpan {
    /// The path through the phone's HMM or, where that is not known, three stays of equal length.
    pub fn path(&self) -> Vec<StateSpan> {
        if !self.states.is_empty() {
            return self.states.clone();
        }
        let time = |third: usize| self.start + (self.end - self.start) * third as f64 / 3.0;
        (0..3).map(|state| StateSpan { state, start: time(state), end: time(state + 1) }).collect()
    }
}
