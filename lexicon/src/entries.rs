//! Reads a user's own pronunciations.

use std::collections::HashMap;

use crate::Phone;
use crate::characters::{fold, is_among, is_digits};
use crate::split::spoken_part;

const WORD_HEADINGS: &str =
    "word words spelling written text name term entry token headword grapheme graphemes";
const PHONE_HEADINGS: &str =
    "pronunciation pronunciations pron phones phonemes phone phoneme arpabet transcription";
/// Kaldi's phones for silence and noises.
const NON_SPEECH: &str = "sil spn nsn lau sp";

/// A fault in a user's entries. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LexiconError {
    /// Something else stands where a phone should.
    #[error(
        "line {line}: {value:?} is not an ARPAbet phone; write one word and its phones, as in \"Leeds L IY D Z\""
    )]
    UnknownPhone {
        /// The line.
        line: usize,
        /// What stands there.
        value: String,
    },
    /// A word stands alone.
    #[error("line {line}: {word:?} has no phones; write one word and its phones, as in \"Leeds L IY D Z\"")]
    NoPhones {
        /// The line.
        line: usize,
        /// The word.
        word: String,
    },
    /// A row's word cell is empty or has several words.
    #[error("line {line}: {value:?} is not one word; give each word a line of its own, with its phones")]
    NotOneWord {
        /// The line.
        line: usize,
        /// The cell.
        value: String,
    },
}

/// A user's pronunciations, by folded lower-case word.
#[derive(Debug, Default)]
pub(crate) struct Entries(HashMap<String, Vec<Vec<Phone>>>);

impl Entries {
    pub fn get(&self, word: &str) -> Option<&[Vec<Phone>]> {
        self.0.get(word).map(Vec::as_slice)
    }

    pub fn parse(text: &str) -> Result<Entries, LexiconError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let rows = || (1..).zip(text.split(['\n', '\r']).map(cells)).filter(|(_, cells)| !cells.is_empty());
        let heading = rows().find_map(|(line, cells)| Some((line, Columns::named_by(&cells)?)));
        let mut entries = Entries::default();
        for (line, cells) in rows().filter(|(_, cells)| Columns::named_by(cells).is_none()) {
            match &heading {
                Some((heading_line, columns)) if line > *heading_line => {
                    entries.add(line, columns.select(&cells))?
                }
                // What stands above a heading is a title, unless it starts like an entry.
                Some(_) if !starts_like_entry(&cells) => {}
                _ => entries.add(line, in_order(&cells))?,
            }
        }
        Ok(entries)
    }

    fn add(&mut self, line: usize, (word, names): (&str, Vec<&str>)) -> Result<(), LexiconError> {
        if word.is_empty() || word.contains(char::is_whitespace) {
            return Err(LexiconError::NotOneWord { line, value: word.into() });
        }
        // Kaldi's lexiconp.txt has probabilities before the phones.
        let names = &names[names.iter().take_while(|name| name.parse::<f32>().is_ok()).count()..];
        if names.is_empty() {
            return Err(LexiconError::NoPhones { line, word: word.into() });
        }
        if names.iter().all(|name| is_among(&without_position(name).to_lowercase(), NON_SPEECH)) {
            return Ok(());
        }
        let phone = |&name: &&str| {
            Phone::from_name(without_position(name))
                .ok_or_else(|| LexiconError::UnknownPhone { line, value: name.into() })
        };
        let phones = names.iter().map(phone).collect::<Result<_, _>>()?;
        let numbered = word.strip_suffix(')').and_then(|word| word.rsplit_once('('));
        let word = numbered.filter(|(_, number)| is_digits(number)).map_or(word, |(word, _)| word);
        let variants = self.0.entry(fold(&word[spoken_part(word)]).to_lowercase()).or_default();
        if !variants.contains(&phones) {
            variants.push(phones);
        }
        Ok(())
    }
}

/// Where a table with a heading keeps its words and phones.
struct Columns {
    word: usize,
    /// The phones may run on into the columns that have no heading.
    phones: std::ops::Range<usize>,
}

impl Columns {
    fn named_by(cells: &[String]) -> Option<Columns> {
        let titles = match cells {
            [only] => only.split_whitespace().collect(),
            _ => Vec::from_iter(cells.iter().map(String::as_str)),
        };
        let says =
            |title: &str, list| title.to_lowercase().split([' ', '_', '(']).any(|word| is_among(word, list));
        let first = titles.iter().position(|title| says(title, PHONE_HEADINGS))?;
        let word =
            titles.iter().position(|title| says(title, WORD_HEADINGS) && !says(title, PHONE_HEADINGS))?;
        let is_other = |&index: &usize| !titles[index].is_empty() && !says(titles[index], PHONE_HEADINGS);
        let end = (first..titles.len()).find(is_other).unwrap_or(usize::MAX);
        let is_prose = cells.len() == 1 && titles.len() > 2;
        (!is_prose && !starts_like_entry(cells)).then_some(Columns { word, phones: first..end })
    }

    fn select<'a>(&self, cells: &'a [String]) -> (&'a str, Vec<&'a str>) {
        if cells.len() == 1 {
            return in_order(cells);
        }
        let phones = cells.iter().take(self.phones.end).skip(self.phones.start);
        (
            cells.get(self.word).map_or("", String::as_str),
            phones.flat_map(|cell| cell.split_whitespace()).collect(),
        )
    }
}

/// The word and the phones' names of a row that has nothing else.
fn in_order(cells: &[String]) -> (&str, Vec<&str>) {
    let mut filled = cells.iter().map(String::as_str).filter(|cell| !cell.is_empty());
    let first = filled.next().unwrap_or_default();
    let names: Vec<_> = filled.flat_map(str::split_whitespace).collect();
    match first.split_once(char::is_whitespace) {
        Some((word, rest)) if names.is_empty() => (word, rest.split_whitespace().collect()),
        _ => (first, names),
    }
}

fn starts_like_entry(cells: &[String]) -> bool {
    in_order(cells).1.first().is_some_and(|name| Phone::from_name(name).is_some())
}

/// A phone's name without Kaldi's mark for its position in the word.
fn without_position(name: &str) -> &str {
    ["_B", "_I", "_E", "_S"].iter().find_map(|mark| name.strip_suffix(mark)).unwrap_or(name)
}

/// The trimmed cells of a line, or none if it is blank or a comment.
fn cells(line: &str) -> Vec<String> {
    let line = line.trim_start_matches(' ');
    if [";;;", "#", "sep="].iter().any(|mark| line.starts_with(mark)) {
        return Vec::new();
    }
    let (mut quoted, mut before) = (false, ',');
    let mut cells = vec![String::new()];
    for character in line.chars() {
        match character {
            '"' | '“' | '”' => quoted = !quoted,
            '#' if !quoted && before.is_whitespace() => break,
            ',' | ';' | '\t' | '|' if !quoted => cells.push(String::new()),
            '\u{200b}' | '\u{feff}' | '\u{1a}' => {}
            _ => cells.last_mut().into_iter().for_each(|cell| cell.push(character)),
        }
        before = character;
    }
    let length = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    cells[..length].iter().map(|cell| cell.trim().to_owned()).collect()
}
