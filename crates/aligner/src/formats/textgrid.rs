//! Praat's TextGrid. Its long and short forms hold the same numbers, quoted texts and `<flags>` in the
//! same order; everything else in the file is comment.

use super::{AlignmentError, is_pause, rounded};
use crate::alignment::{Alignment, PhoneSpan, Word};

/// A label, with its start and end.
type Interval = (String, f64, f64);

enum Value {
    Number(f64),
    Text(String),
}

struct Values<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl Values<'_> {
    fn next(&mut self) -> Option<Value> {
        loop {
            self.rest = self.rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '=');
            if self.rest.starts_with('!') {
                self.rest = self.rest.split_once('\n')?.1;
            } else if self.rest.starts_with('"') {
                // A doubled quote stands for one, and so looks like two texts that touch.
                let mut parts = Vec::new();
                while let Some(opened) = self.rest.strip_prefix('"') {
                    let (part, rest) = opened.split_once('"')?;
                    parts.push(part);
                    self.rest = rest;
                }
                return Some(Value::Text(parts.join("\"")));
            } else {
                let end = |letter: char| letter.is_whitespace() || letter == '=';
                let word = self.rest.split(end).next().filter(|word| !word.is_empty())?;
                self.rest = &self.rest[word.len()..];
                if let Ok(number) = word.parse() {
                    return Some(Value::Number(number));
                }
            }
        }
    }

    fn lacks(&self, expected: &'static str) -> AlignmentError {
        let line = self.whole[..self.whole.len() - self.rest.len()].split('\n').count();
        AlignmentError::TextGrid { line, expected }
    }

    fn number(&mut self) -> Result<f64, AlignmentError> {
        let Some(Value::Number(number)) = self.next() else { return Err(self.lacks("a number")) };
        Ok(number)
    }

    fn text(&mut self) -> Result<String, AlignmentError> {
        let Some(Value::Text(text)) = self.next() else { return Err(self.lacks("a text in quotes")) };
        Ok(text.trim().into())
    }

    /// Skips the start and end of a grid or tier, and reads the number of its parts.
    fn count(&mut self) -> Result<usize, AlignmentError> {
        self.number()?;
        self.number()?;
        Ok(self.number()? as usize)
    }
}

/// The interval tiers by name, without their pauses.
fn tiers(text: &str) -> Result<Vec<(String, Vec<Interval>)>, AlignmentError> {
    let mut values = Values { whole: text, rest: text };
    if !values.text().is_ok_and(|kind| kind.starts_with("ooTextFile"))
        || !values.text().is_ok_and(|class| class == "TextGrid")
    {
        return Err(AlignmentError::UnknownFormat);
    }
    let mut tiers = Vec::new();
    for _ in 0..values.count()? {
        let (has_intervals, name) = (values.text()? == "IntervalTier", values.text()?);
        let mut intervals = Vec::new();
        for _ in 0..values.count()? {
            let start = values.number()?;
            let end = if has_intervals { values.number()? } else { start };
            intervals.push((values.text()?, start, end));
        }
        if has_intervals {
            intervals.retain(|(label, ..)| !is_pause(label));
            tiers.push((name, intervals));
        }
    }
    Ok(tiers)
}

pub(super) fn parse(text: &str) -> Result<Alignment, AlignmentError> {
    let tiers = tiers(text)?;
    // The Montreal Forced Aligner gives each speaker the tiers "NAME - words" and "NAME - phones".
    let gather = |kinds: &[&str]| {
        let is_kind = |name: &str| {
            let last = name.rsplit([' ', '-', '_']).next().unwrap_or(name);
            kinds.iter().any(|kind| last.eq_ignore_ascii_case(kind))
        };
        let named: Vec<_> = tiers.iter().filter(|(name, _)| is_kind(name)).map(|tier| &tier.1[..]).collect();
        let mut intervals = named.concat();
        intervals.sort_by(|a, b| a.1.total_cmp(&b.1));
        (!named.is_empty()).then_some(intervals)
    };
    let phones = gather(&["phones", "phone", "phonemes", "phoneme"]);
    let words = match (gather(&["words", "word"]), &tiers[..], &phones) {
        (Some(words), ..) => words,
        (None, [(_, only)], None) => only.clone(),
        _ => return Err(AlignmentError::Tiers(tiers.into_iter().map(|tier| tier.0).collect())),
    };
    let mut phones = phones.into_iter().flatten().peekable();
    let word = |(word, start, end): Interval| {
        // A phone belongs to the word that holds its middle.
        let middle = |phone: &Interval| phone.1.midpoint(phone.2);
        let phones = std::iter::from_fn(|| phones.next_if(|phone| middle(phone) < end))
            .filter(|phone| middle(phone) >= start)
            .map(|(phone, from, to)| PhoneSpan {
                phone,
                start: from.max(start),
                end: to.min(end),
                states: Vec::new(),
            })
            .collect();
        Word { word, start, end, phones, ends_sentence: false }
    };
    Ok(Alignment { words: words.into_iter().map(word).collect() })
}

pub(super) fn write(alignment: &Alignment, seconds: f64) -> String {
    let end = rounded(alignment.words.last().map_or(seconds, |last| seconds.max(last.end)));
    let words = alignment.words.iter().map(|word| (word.word.as_str(), word.start, word.end));
    let phones = alignment.words.iter().flat_map(|word| &word.phones);
    let phones = phones.map(|phone| (phone.phone.as_str(), phone.start, phone.end));
    format!(
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n\
         xmin = 0\nxmax = {end}\ntiers? <exists>\nsize = 2\nitem []:\n{}{}",
        tier(1, "words", words, end),
        tier(2, "phones", phones, end),
    )
}

/// A tier, with empty intervals in its gaps, since Praat wants the whole time covered.
fn tier<'a>(number: usize, name: &str, spans: impl Iterator<Item = (&'a str, f64, f64)>, end: f64) -> String {
    let mut intervals = Vec::new();
    let mut reached = 0.0;
    for (label, from, to) in spans.chain([("", end, end)]) {
        for (label, until) in [("", rounded(from)), (label, rounded(to))] {
            if until > reached {
                intervals.push(format!(
                    "        intervals [{}]:\n            xmin = {reached}\n            xmax = {until}\n            \
                     text = \"{}\"\n",
                    intervals.len() + 1,
                    label.replace('"', "\"\""),
                ));
                reached = until;
            }
        }
    }
    format!(
        "    item [{number}]:\n        class = \"IntervalTier\"\n        name = \"{name}\"\n        \
         xmin = 0\n        xmax = {end}\n        intervals: size = {}\n{}",
        intervals.len(),
        intervals.concat(),
    )
}
