//! Pronounces words that no dictionary has, with one decision tree for each letter.

#[allow(dead_code, reason = "the trainer uses the rest")]
mod tree;

use crate::Phone;
use tree::{Node, Sound};

/// Written by `examples/train_letter_to_sound.rs`.
static MODEL: &[u8] = include_bytes!("../data/letter-to-sound.bin");

fn node(index: usize) -> u32 {
    u32::from_le_bytes(MODEL.as_chunks().0[index])
}

fn sound(letter: u8, features: &[u8]) -> Sound {
    let mut index = node(usize::from(letter - b'a')) as usize;
    loop {
        match Node::from(node(index)) {
            Node::Leaf(sound) => return sound,
            Node::Question { feature, value, .. } if features[feature] == value => index += 1,
            Node::Question { otherwise, .. } => index = otherwise,
        }
    }
}

/// The likeliest phones for the letters `a` to `z` in `word`. All of them may be silent.
pub(crate) fn predict(word: &str) -> Vec<Phone> {
    let letters: Vec<u8> = word.bytes().filter(u8::is_ascii_lowercase).collect();
    let mut later = Vec::new();
    for (position, &letter) in letters.iter().enumerate().rev() {
        let features =
            tree::features(&letters, position, &later, |code| code > 0 && Phone(code - 1).is_vowel());
        later.extend(sound(letter, &features).into_iter().rev().filter(|&code| code > 0));
    }
    later.into_iter().rev().map(|code| Phone(code - 1)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::dictionary::tests::cmudict;

    fn edit_distance(left: &[Phone], right: &[Phone]) -> usize {
        let mut row: Vec<usize> = (0..=right.len()).collect();
        for (index, phone) in left.iter().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], index + 1);
            for (column, other) in right.iter().enumerate() {
                let best = (diagonal + usize::from(phone != other)).min(row[column].min(row[column + 1]) + 1);
                diagonal = std::mem::replace(&mut row[column + 1], best);
            }
        }
        row[right.len()]
    }

    #[test]
    fn held_out_words_have_few_phone_errors() {
        let mut words = BTreeMap::<_, Vec<_>>::new();
        for (word, phones) in cmudict() {
            if word.bytes().all(|byte| byte.is_ascii_lowercase()) && tree::is_held_out(word.as_bytes()) {
                words.entry(word).or_default().push(phones);
            }
        }
        let (mut errors, mut phones, mut wrong_words) = (0, 0, 0);
        for (word, variants) in &words {
            let predicted = predict(word);
            let scores = variants.iter().map(|variant| (edit_distance(&predicted, variant), variant.len()));
            let (distance, length) = scores.min().unwrap();
            errors += distance;
            phones += length;
            wrong_words += usize::from(distance > 0);
        }
        let per_cent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
        let (phone_errors, word_errors) = (per_cent(errors, phones), per_cent(wrong_words, words.len()));
        println!("{} words: {phone_errors:.2}% phone errors, {word_errors:.1}% word errors", words.len());
        assert!(words.len() > 10_000 && phone_errors < 10.0);
    }
}
