//! Rows of delimited fields.
//!
//! Transcripts have quotation marks of their own, and most programs that write manifests do not escape them.
//! A CSV parser takes one that is never closed as the start of a field that swallows the following rows. Here
//! a field is quoted only if it is well formed and holds no other row.

use super::folder::is_audio;

pub(super) struct Row {
    /// The line on which it starts.
    pub line: usize,
    /// Unquoted but not trimmed, and without blank ones at the end.
    pub fields: Vec<String>,
}

/// The rows of `text` that are not blank.
pub(super) fn rows(mut text: &str, delimiter: char) -> impl Iterator<Item = Row> {
    let mut line = 1;
    let every_row = std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let mut row = Row { line, fields: Vec::new() };
        loop {
            let (field, rest) = quoted(text, delimiter).unwrap_or_else(|| {
                let (field, rest) = text.split_at(text.find([delimiter, '\n']).unwrap_or(text.len()));
                (field.into(), rest)
            });
            line += field.matches('\n').count();
            row.fields.push(field);
            text = rest.get(1..).unwrap_or("");
            if !rest.starts_with(delimiter) {
                break;
            }
        }
        line += 1;
        while row.fields.pop_if(|field| field.trim().is_empty()).is_some() {}
        Some(row)
    });
    every_row.filter(|row| !row.fields.is_empty())
}

/// The content of the quoted field that starts `text`, and what follows the field.
fn quoted(text: &str, delimiter: char) -> Option<(String, &str)> {
    let mut rest = text.trim_start_matches(' ').strip_prefix('"')?;
    let mut content = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        content += part;
        rest = after;
        let Some(after_pair) = rest.strip_prefix('"') else { break };
        content.push('"');
        rest = after_pair;
    }
    rest = rest.trim_start_matches(' ');
    let is_row = |line: &str| {
        line.contains(delimiter)
            && (delimiter == '\t' || line.split(delimiter).any(|field| is_audio(field.trim().as_ref())))
    };
    let ends_field = rest.is_empty() || rest.starts_with([delimiter, '\n']);
    (ends_field && !content.lines().skip(1).any(is_row)).then_some((content, rest))
}
