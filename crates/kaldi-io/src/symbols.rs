//! Symbol tables, such as `phones.txt` and `words.txt`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::input::parse;
use crate::table::read_table;
use crate::{Fault, KaldiError};

/// Symbols and their numbers, one to one.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct SymbolTable {
    symbols: BTreeMap<usize, String>,
    numbers: HashMap<String, usize>,
}

impl SymbolTable {
    /// Reads lines of `symbol number`.
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let mut symbols = BTreeMap::new();
        let numbers = read_table(path, |symbol, number| {
            let number = parse(number.as_bytes(), "the symbol's number")?;
            match symbols.insert(number, symbol.to_owned()) {
                Some(other) => Err(Fault::Inconsistent(format!(
                    "{other:?} and {symbol:?} both have the number {number}"
                ))),
                None => Ok((symbol.to_owned(), number)),
            }
        })?;
        Ok(Self { symbols, numbers: numbers.into_iter().collect() })
    }

    /// The symbol that has this number.
    pub fn symbol(&self, number: usize) -> Option<&str> {
        self.symbols.get(&number).map(String::as_str)
    }

    /// The number of this symbol.
    pub fn number(&self, symbol: &str) -> Option<usize> {
        self.numbers.get(symbol).copied()
    }

    /// Every number and its symbol, in rising order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &str)> {
        self.symbols.iter().map(|(&number, symbol)| (number, symbol.as_str()))
    }
}
