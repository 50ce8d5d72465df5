//! Packs CMUdict and our additions to it into the sorted records that `src/dictionary.rs` searches in place.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

#[path = "src/phone.rs"]
#[allow(dead_code)]
mod phone;

use phone::Phone;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/cmudict.dict");
    println!("cargo::rerun-if-changed=data/additions.dict");
    let text = fs::read_to_string("data/cmudict.dict")? + &fs::read_to_string("data/additions.dict")?;
    let mut phones = HashMap::new();
    let mut entries = Vec::new();
    for line in text.lines() {
        let (word, rest) = line.split_once(' ').ok_or_else(|| format!("no phones in {line:?}"))?;
        let word = word.split_once('(').map_or(word, |(word, _variant)| word);
        let mut record = word.as_bytes().to_vec();
        for name in rest.split(' ').take_while(|&name| name != "#") {
            let phone = phones.entry(name).or_insert_with(|| Phone::from_name(name));
            record.push(0x80 | phone.ok_or_else(|| format!("{name:?} in {line:?} is no phone"))?.0);
        }
        record.push(b'\n');
        entries.push((word, record));
    }
    // Stable, so that a word's variants keep CMUdict's order.
    entries.sort_by_key(|&(word, _)| word);
    let records: Vec<_> = entries.into_iter().map(|(_, record)| record).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("cmudict.bin"), records.concat())?)
}
