//! Gives a single spoken word its phones.

use crate::entries::Entries;
use crate::{Phone, SpokenWord, dictionary, letter_to_sound};

/// British spellings, and the American ones under which CMUdict has them.
const RESPELLINGS: [(&str, &str); 10] = [
    ("our", "or"),
    ("isa", "iza"),
    ("ise", "ize"),
    ("isi", "izi"),
    ("yse", "yze"),
    ("tre", "ter"),
    ("ence", "ense"),
    ("lled", "led"),
    ("lling", "ling"),
    ("mme", "m"),
];

/// Pronounces a word of a phrase: lower-case letters and apostrophes, where `b.` is the name of the letter.
pub(crate) fn word(word: &str, entries: &Entries) -> SpokenWord {
    let mut pronunciations = Vec::new();
    for phones in variants(word, entries) {
        if !pronunciations.contains(&phones) {
            pronunciations.push(phones);
        }
    }
    SpokenWord { spelling: word.replace('.', ""), pronunciations }
}

fn variants(word: &str, entries: &Entries) -> Vec<Vec<Phone>> {
    // A user's entry for "a" is the article, not the letter.
    let own =
        |word: &str| entries.get(word.strip_suffix('.').filter(|&letter| letter != "a").unwrap_or(word));
    if let Some(phones) = own(word) {
        return phones.to_vec();
    }
    let possessor = word.strip_suffix("'s").filter(|stem| !stem.is_empty() && !stem.ends_with("'s"));
    if let Some(stem) = possessor.filter(|stem| own(stem).is_some() || !dictionary::contains(word)) {
        return variants(stem, entries).into_iter().map(with_final_s).collect();
    }
    if let Some(found) = listed(word) {
        return found;
    }
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 3 && !stem.ends_with('s'));
    let from_singular = singular.and_then(|stem| own(stem).map(<[_]>::to_vec).or_else(|| listed(stem)));
    let mut guesses: Vec<_> = from_singular.into_iter().flatten().map(with_final_s).collect();
    guesses.extend(Some(letter_to_sound::predict(word)).filter(|phones| !phones.is_empty()));
    if guesses.is_empty() {
        let name = |letter| dictionary::look_up(&format!("{letter}.")).next();
        guesses.push(word.chars().filter_map(name).flatten().collect());
    }
    guesses
}

/// The dictionary's pronunciations of the word, or else of its American spelling.
fn listed(word: &str) -> Option<Vec<Vec<Phone>>> {
    let found =
        |word: &str| Some(dictionary::look_up(word).collect::<Vec<_>>()).filter(|all| !all.is_empty());
    found(word).or_else(|| {
        RESPELLINGS.iter().find_map(|(british, american)| {
            let (stem, ending) = word.rsplit_once(british).filter(|(stem, _)| stem.len() > 1)?;
            found(&[stem, american, ending].concat())
        })
    })
}

/// Adds the plural or possessive ending, which takes after the sound before it.
fn with_final_s(mut phones: Vec<Phone>) -> Vec<Phone> {
    let ending = match phones.last().map(|phone| phone.name()) {
        Some("S" | "Z" | "SH" | "ZH" | "CH" | "JH") => "IH Z",
        Some("P" | "T" | "K" | "F" | "TH") => "S",
        _ => "Z",
    };
    phones.extend(ending.split(' ').filter_map(Phone::from_name));
    phones
}
