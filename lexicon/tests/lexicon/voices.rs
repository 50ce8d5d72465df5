//! Compares the readings with the phones that synthesisers really say.

use std::process::Command;

use preenhance_lexicon::{Lexicon, Phone, Token};

/// eSpeak NG's names that mean something else in ARPAbet, or are consonants that it names otherwise.
const ESPEAK: [(&str, &str); 13] = [
    ("V", "AH"),
    ("tS", "CH"),
    ("dZ", "JH"),
    ("S", "SH"),
    ("Z", "ZH"),
    ("T", "TH"),
    ("D", "DH"),
    ("N", "NG"),
    ("h", "HH"),
    ("j", "Y"),
    ("@L", "L"),
    ("?", "T"),
    ("n-", "N"),
];

/// Accents differ in their vowels and in R, so only the other consonants are compared.
fn is_compared(phone: &Phone) -> bool {
    !phone.is_vowel() && !["R", "Y"].contains(&phone.name())
}

fn output(program: &str, arguments: &[&str]) -> String {
    String::from_utf8_lossy(&Command::new(program).args(arguments).output().unwrap().stdout).into_owned()
}

fn espeak(voice: &str, text: &str) -> Vec<Phone> {
    let phone = |name: &str| {
        let name = name.trim_matches(['\'', ',', '#', '2', '_', ':', '!', ';', '|']);
        Phone::from_name(ESPEAK.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours))
    };
    output("espeak-ng", &["-q", "-x", "--sep= ", "-v", voice, text])
        .split_whitespace()
        .filter_map(phone)
        .collect()
}

fn flite(text: &str) -> Vec<Phone> {
    output("flite", &["-ps", "-t", text, "-o", "none"])
        .split_whitespace()
        .filter_map(Phone::from_name)
        .collect()
}

/// The fewest edits that turn some path through the readings into `heard`.
fn distance(tokens: &[Token], heard: &[Phone]) -> usize {
    let least =
        |left: Vec<usize>, right: Vec<usize>| left.into_iter().zip(right).map(|(a, b)| a.min(b)).collect();
    let advance = |row: Vec<usize>, phone: &Phone| {
        let mut next = vec![row[0] + 1];
        for (index, other) in heard.iter().enumerate() {
            next.push((row[index] + usize::from(phone != other)).min(row[index + 1].min(next[index]) + 1));
        }
        next
    };
    let mut row: Vec<usize> = (0..=heard.len()).collect();
    for token in tokens {
        let readings = token.readings.iter().map(|reading| {
            reading.words.iter().fold(row.clone(), |row, word| {
                let say = |phones: &Vec<Phone>| {
                    phones.iter().filter(|phone| is_compared(phone)).fold(row.clone(), advance)
                };
                word.pronunciations.iter().map(say).reduce(least).unwrap()
            })
        });
        row = readings.reduce(least).unwrap();
    }
    row[heard.len()]
}

#[test]
#[ignore = "needs espeak-ng and flite"]
fn readings_cover_what_synthesisers_say() {
    let mut worst = 0.0_f64;
    for voice in ["en-us", "en-gb", "flite"] {
        let (mut errors, mut total) = (0, 0);
        for text in include_str!("announcements.txt").lines() {
            let mut heard = if voice == "flite" { flite(text) } else { espeak(voice, text) };
            heard.retain(is_compared);
            let edits = distance(&Lexicon::default().transcribe(text), &heard);
            if edits > 1 {
                println!("{voice}: {edits} edits in {text}");
            }
            errors += edits;
            total += heard.len();
        }
        println!("{voice}: {errors} edits in {total} consonants");
        worst = worst.max(errors as f64 / total as f64);
    }
    assert!(worst < 0.02);
}
