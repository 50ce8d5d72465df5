//! Text files with a key and a value on each line.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use preenhance_store::read_text;

use crate::{Fault, KaldiError, Place};

/// Calls `parse` on each line that is not blank, with its number. A byte-order mark and CRLF do no harm.
pub(crate) fn read_lines<T>(
    path: &Path,
    mut parse: impl FnMut(usize, &str) -> Result<T, Fault>,
) -> Result<Vec<T>, KaldiError> {
    let text = read_text(path).map_err(|error| Fault::Io(error.cause).at(path, Place::Whole))?;
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .map(|(number, line)| (number, line.trim_ascii()))
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, line)| parse(number, line).map_err(|fault| fault.at(path, Place::Line(number))))
        .collect()
}

/// Calls `parse` on each key and the rest of its line. No key may come twice.
pub(crate) fn read_table<T>(
    path: &Path,
    mut parse: impl FnMut(&str, &str) -> Result<T, Fault>,
) -> Result<Vec<T>, KaldiError> {
    let mut seen = HashMap::new();
    read_lines(path, |number, line| {
        let (key, value) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        match seen.insert(key.to_owned(), number) {
            Some(first_line) => Err(Fault::Duplicate { key: key.into(), first_line }),
            None => parse(key, value.trim_ascii()),
        }
    })
}

/// The text of the table that belongs at `path`.
pub(crate) fn format_table<'a>(
    path: &Path,
    rows: impl IntoIterator<Item = (&'a str, impl Display)>,
) -> Result<String, KaldiError> {
    let format_row = |key: &str, value: String| {
        check_key(key)?;
        if value.contains(['\n', '\r']) {
            return Err(Fault::unexpected("a value on one line", &value));
        }
        Ok(format!("{key} {value}\n"))
    };
    rows.into_iter()
        .map(|(key, value)| {
            format_row(key, value.to_string()).map_err(|fault| fault.at(path, Place::Key(key.into())))
        })
        .collect()
}

pub(crate) fn check_key(key: &str) -> Result<(), Fault> {
    if key.is_empty() || key.contains(|letter: char| letter == ' ' || letter.is_ascii_control()) {
        return Err(Fault::unexpected("a key, with no space or control character", key));
    }
    Ok(())
}
