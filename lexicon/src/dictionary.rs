//! CMUdict, searched where it lies in the binary.
//!
//! The build script writes one line for each pronunciation, sorted by word: the word in ASCII, then one byte for
//! each phone with the top bit set. A binary search over the bytes needs no table of offsets.

use crate::Phone;

static RECORDS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cmudict.bin"));

/// The word and the phone bytes of each line from the offset `start` on.
fn records(start: usize) -> impl Iterator<Item = (&'static [u8], &'static [u8])> {
    RECORDS[start..]
        .split(|&byte| byte == b'\n')
        .map(|line| line.split_at(line.iter().take_while(|byte| byte.is_ascii()).count()))
}

/// The pronunciations of a lower-case word. Those that differed only in stress are repeated.
pub(crate) fn look_up(word: &str) -> impl Iterator<Item = Vec<Phone>> {
    let word = word.as_bytes();
    // Both are starts of lines, and the first line that is not below `word` lies between them.
    let (mut low, mut high) = (0, RECORDS.len());
    while low < high {
        let before_middle = &RECORDS[..low.midpoint(high)];
        let start = before_middle.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        match records(start).next() {
            Some((found, phones)) if found < word => low = start + found.len() + phones.len() + 1,
            _ => high = start,
        }
    }
    records(low)
        .take_while(move |&(found, _)| found == word)
        .map(|(_, phones)| phones.iter().map(|byte| Phone(byte & 0x7f)).collect())
}

/// Whether the dictionary has this lower-case word.
pub(crate) fn contains(word: &str) -> bool {
    look_up(word).next().is_some()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Each line of CMUdict's own file.
    pub(crate) fn cmudict() -> impl Iterator<Item = (&'static str, Vec<Phone>)> {
        include_str!("../data/cmudict.dict").lines().map(|line| {
            let (word, names) = line.split_once(' ').unwrap();
            (word.split('(').next().unwrap(), names.split(' ').map_while(Phone::from_name).collect())
        })
    }

    #[test]
    fn every_entry_is_found_and_nothing_else() {
        for (word, phones) in cmudict() {
            assert!(look_up(word).any(|found| found == phones), "{word}");
        }
        assert!(["", "!", "leed's", "zzzzzz", "é"].iter().all(|word| !contains(word)));
    }
}
