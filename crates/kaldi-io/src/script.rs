//! Script files (`.scp`): keys, each with the place of its value.

use std::ops::RangeInclusive;
use std::path::Path;

use ndarray::{Array2, Axis, Slice};
use preenhance_store::write_atomically;

use crate::input::{Input, parse};
use crate::table::{format_table, read_table};
use crate::{Commands, Fault, KaldiError, Location, Place, Value};

/// Kaldi lets a range of rows run this far past the end, since times and frames round differently.
const ROW_TOLERANCE: usize = 3;

/// The entries of a script file, in its order.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Script {
    /// One for each line.
    pub entries: Vec<ScriptEntry>,
}

/// A line such as `key feats.ark:17` or `key feats.ark:17[0:99,0:12]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptEntry {
    /// The key.
    pub key: String,
    /// Where its value lies.
    pub location: Location,
    /// The rows to keep, if not all.
    pub rows: Option<RangeInclusive<usize>>,
    /// The columns to keep, if not all.
    pub columns: Option<RangeInclusive<usize>>,
}

impl Script {
    /// Reads the list. No value is read, and no command runs, until [`ScriptEntry::read`].
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let entries = read_table(path, |key, entry| {
            let (entry, ranges) =
                entry.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).unwrap_or((entry, ":"));
            let (rows, columns) = ranges.split_once(',').unwrap_or((ranges, ":"));
            let location = Location::parse(entry, path)?;
            Ok(ScriptEntry {
                key: key.into(),
                location,
                rows: parse_range(rows)?,
                columns: parse_range(columns)?,
            })
        })?;
        Ok(Self { entries })
    }

    /// Writes the list, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<(), KaldiError> {
        let range = |range: &Option<RangeInclusive<usize>>| {
            range.as_ref().map_or(":".into(), |range| format!("{}:{}", range.start(), range.end()))
        };
        let mut rows = Vec::new();
        for entry in &self.entries {
            let mut text =
                entry.location.to_entry().map_err(|fault| fault.at(path, Place::Key(entry.key.clone())))?;
            if entry.rows.is_some() || entry.columns.is_some() {
                text += &format!("[{},{}]", range(&entry.rows), range(&entry.columns));
            }
            rows.push((entry.key.as_str(), text));
        }
        Ok(write_atomically(path, format_table(path, rows)?.as_bytes())?)
    }
}

impl ScriptEntry {
    /// Reads the value.
    pub fn read(&self, commands: Commands) -> Result<Value, KaldiError> {
        let failed = |fault| KaldiError {
            name: self.location.to_string(),
            place: Place::Key(self.key.clone()),
            fault,
        };
        self.value(commands).map_err(failed)
    }

    fn value(&self, commands: Commands) -> Result<Value, Fault> {
        let mut input = Input::new(self.location.bytes(commands)?);
        input.start_object()?;
        match Value::read(&mut input)? {
            whole if self.rows.is_none() && self.columns.is_none() => Ok(whole),
            Value::FloatMatrix(matrix) => self.part_of(&matrix).map(Value::FloatMatrix),
            Value::DoubleMatrix(matrix) => self.part_of(&matrix).map(Value::DoubleMatrix),
            _ => Err(Fault::Inconsistent("a range is given, but the value is not a matrix".into())),
        }
    }

    fn part_of<T: Clone>(&self, matrix: &Array2<T>) -> Result<Array2<T>, Fault> {
        let mut part = matrix.view();
        for (axis, range, tolerance) in [(Axis(0), &self.rows, ROW_TOLERANCE), (Axis(1), &self.columns, 0)] {
            let Some(range) = range else { continue };
            let (first, last, size) = (*range.start(), *range.end(), part.len_of(axis));
            if first > last || first >= size || last >= size + tolerance {
                let (rows, columns) = matrix.dim();
                return Err(Fault::Inconsistent(format!(
                    "the range {first}:{last} is not within a {rows} by {columns} matrix"
                )));
            }
            part.slice_axis_inplace(axis, Slice::from(first..size.min(last + 1)));
        }
        Ok(part.to_owned())
    }
}

fn parse_range(text: &str) -> Result<Option<RangeInclusive<usize>>, Fault> {
    const EXPECTED: &str = "a range such as 0:99";
    match text.split_once(':') {
        Some(("", "")) => Ok(None),
        Some((first, last)) => {
            Ok(Some(parse(first.as_bytes(), EXPECTED)?..=parse(last.as_bytes(), EXPECTED)?))
        }
        None => Err(Fault::unexpected(EXPECTED, text)),
    }
}
