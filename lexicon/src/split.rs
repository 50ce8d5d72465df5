//! Finds the spoken tokens of a text and the punctuation between them.

use std::ops::Range;

use crate::characters::{fold, is_accent, is_currency};

/// A spoken token where it stands in the text.
pub(crate) struct Span<'a> {
    pub written: &'a str,
    /// With its characters folded.
    pub plain: String,
    /// Folded, and in lower case.
    pub lower: String,
    /// The spaces and punctuation up to the next token.
    pub gap: &'a str,
    /// Where the gap begins in the text.
    pub end: usize,
}

impl Span<'_> {
    pub fn is_capitalised(&self) -> bool {
        self.plain.starts_with(char::is_uppercase)
    }

    /// Whether it starts with a digit, after any sign.
    pub fn is_numeric(&self) -> bool {
        self.plain
            .trim_start_matches(|c| is_currency(c) || "+-.".contains(c))
            .starts_with(|c: char| c.is_ascii_digit())
    }
}

/// A token among its neighbours.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    spans: &'a [Span<'a>],
    index: usize,
}

impl<'a> Place<'a> {
    pub fn span(self) -> &'a Span<'a> {
        &self.spans[self.index]
    }

    pub fn previous(self) -> Option<&'a Span<'a>> {
        self.spans[..self.index].last()
    }

    pub fn next(self) -> Option<&'a Span<'a>> {
        self.spans.get(self.index + 1)
    }

    /// The previous token, if only spaces lie between.
    pub fn just_before(self) -> Option<&'a Span<'a>> {
        self.previous().filter(|previous| previous.gap.trim().is_empty())
    }

    /// The next token, if only spaces lie between.
    pub fn just_after(self) -> Option<&'a Span<'a>> {
        self.next().filter(|_| self.span().gap.trim().is_empty())
    }
}

pub(crate) fn places<'a>(spans: &'a [Span<'a>]) -> impl Iterator<Item = Place<'a>> {
    (0..spans.len()).map(move |index| Place { spans, index })
}

pub(crate) fn spans(text: &str) -> Vec<Span<'_>> {
    let mut ranges = Vec::new();
    let (mut start, mut before) = (0, ' ');
    for (offset, character) in text.char_indices().chain([(text.len(), ' ')]) {
        if offset < start {
            continue;
        }
        let end = offset + character.len_utf8();
        let after = text.get(end..).and_then(|rest| rest.chars().next()).unwrap_or(' ');
        if separates(before, character, after) {
            let spoken = spoken_part(&text[start..offset]);
            if !spoken.is_empty() {
                ranges.push(start + spoken.start..start + spoken.end);
            }
            start = end + if character == '\x1b' { colour_code(&text[end..]) } else { 0 };
        }
        before = character;
    }
    let span = |(index, range): (usize, &Range<usize>)| {
        let written = &text[range.clone()];
        let plain = fold(written);
        let gap = &text[range.end..ranges.get(index + 1).map_or(text.len(), |next| next.start)];
        Span { written, lower: plain.to_lowercase(), plain, gap, end: range.end }
    };
    ranges.iter().enumerate().map(span).collect()
}

/// The length of what follows the escape in a terminal's code, such as `[1;32m`.
fn colour_code(text: &str) -> usize {
    let rest =
        text.strip_prefix('[').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
    rest.and_then(|rest| rest.strip_prefix(['m', 'K'])).map_or(0, |rest| text.len() - rest.len())
}

fn separates(before: char, character: char, after: char) -> bool {
    let within_number = before.is_ascii_digit() && after.is_ascii_digit();
    match character {
        // Typesetters group thousands with a narrow space.
        ',' | '\u{2009}' | '\u{202f}' => !within_number,
        '–' => !after.is_ascii_digit(),
        '-' | '.' => before == character || after == character,
        ':' => !within_number && after != '/',
        _ => {
            character.is_whitespace()
                || character.is_control()
                || ";!?\"()[]{}<>|—―…“”„«»。、，！？；：।؟\u{200b}".contains(character)
        }
    }
}

/// What remains of `chunk` without the silent punctuation around it.
pub(crate) fn spoken_part(chunk: &str) -> Range<usize> {
    let is_spoken = |c: char| c.is_alphanumeric() || is_currency(c) || "%‰°℃℉№&@+=#×÷±§".contains(c);
    let Some(first) = chunk.find(is_spoken) else { return 0..0 };
    let end = chunk.trim_end_matches(|c| !is_spoken(c) && !is_accent(c)).len();
    // A rule or a heading's marks, such as "====" or "##".
    if end - first > 1 && chunk[first..end].chars().all(|c| "=#+".contains(c)) {
        return 0..0;
    }
    if !chunk[first..].starts_with(|c: char| c.is_ascii_digit() || is_currency(c)) {
        return first..end;
    }
    let before = chunk[..first].strip_suffix('.').unwrap_or(&chunk[..first]);
    before.strip_suffix(['-', '−', '–']).unwrap_or(before).len()..end
}
