//! Learns the letter-to-sound trees from nine tenths of CMUdict.
//!
//! `cargo run --release -p preenhance-lexicon --example train_letter_to_sound -- CMUDICT MODEL`

#[path = "../src/letter_to_sound/tree.rs"]
mod tree;

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

use preenhance_lexicon::Phone;
use tree::{FEATURES, LETTERS, Node, Sound, VALUES};

/// Rounds of Viterbi re-estimation of which letter makes which sound.
const ROUNDS: usize = 6;
/// A question must save this many nats over its samples.
const LEAST_GAIN: f64 = 2.0;
const CODES: usize = Phone::COUNT + 1;

/// A number for each letter and [`Sound`].
type Table = Vec<[[f64; CODES]; CODES]>;

struct Entry<'a> {
    letters: &'a [u8],
    phones: Vec<u8>,
}

struct Sample {
    features: [u8; FEATURES],
    sound: Sound,
}

fn training_entry(line: &str) -> Option<Entry<'_>> {
    let (word, names) = line.split_once(' ')?;
    let letters = word.split('(').next()?.as_bytes();
    let phones = names.split(' ').map_while(Phone::from_name).map(|phone| phone.index() as u8 + 1).collect();
    (letters.iter().all(u8::is_ascii_lowercase) && !tree::is_held_out(letters))
        .then_some(Entry { letters, phones })
}

/// The likeliest sound of each letter, or nothing where the phones are too many, as in an abbreviation.
fn align(entry: &Entry, log_chances: &Table) -> Option<Vec<Sound>> {
    let sound = |end: usize, length: usize| {
        let mut sound = [0; 2];
        sound[..length].copy_from_slice(&entry.phones[end - length..end]);
        sound
    };
    let mut best = vec![vec![(f64::NEG_INFINITY, 0); entry.phones.len() + 1]; entry.letters.len() + 1];
    best[0][0].0 = 0.0;
    for (index, letter) in entry.letters.iter().enumerate() {
        for end in 0..=entry.phones.len() {
            for length in 0..=end.min(2) {
                let [first, second] = sound(end, length).map(usize::from);
                let score =
                    best[index][end - length].0 + log_chances[usize::from(letter - b'a')][first][second];
                // The margin settles ties, such as which "t" of "tt" is silent, the same way in every word.
                if score > best[index + 1][end].0 + 1e-9 {
                    best[index + 1][end] = (score, length);
                }
            }
        }
    }
    let mut end = entry.phones.len();
    best[entry.letters.len()][end].0.is_finite().then(|| {
        let mut sounds = vec![[0; 2]; entry.letters.len()];
        for (index, slot) in sounds.iter_mut().enumerate().rev() {
            let length = best[index + 1][end].1;
            *slot = sound(end, length);
            end -= length;
        }
        sounds
    })
}

/// The log chance of each sound of each letter, starting from the words that have one phone for each letter.
fn learn_sounds(entries: &[Entry]) -> Table {
    let mut table = Table::new();
    for round in 0..=ROUNDS {
        let mut counts = vec![[[0.1; CODES]; CODES]; LETTERS];
        for entry in entries {
            let sounds = match round {
                0 if entry.letters.len() != entry.phones.len() => None,
                0 => Some(entry.phones.iter().map(|&phone| [phone, 0]).collect()),
                _ => align(entry, &table),
            };
            for (letter, [first, second]) in entry.letters.iter().zip(sounds.unwrap_or_default()) {
                counts[usize::from(letter - b'a')][usize::from(first)][usize::from(second)] += 1.0;
            }
        }
        for letter in &mut counts {
            let total: f64 = letter.as_flattened().iter().sum();
            if round == 0 {
                letter[0][0] = total / 10.0;
            }
            letter.as_flattened_mut().iter_mut().for_each(|count| *count = (*count / total).ln());
        }
        table = counts;
    }
    table
}

/// The feature and value that tell most about the sound, given the samples of each sound.
fn best_question(groups: &[&[Sample]]) -> Option<(usize, u8)> {
    let weigh = |count: usize| if count < 2 { 0.0 } else { count as f64 * (count as f64).ln() };
    let total: usize = groups.iter().map(|group| group.len()).sum();
    // For each question, how many samples say yes, and the sum of n ln n over sounds and answers.
    let mut questions = [[(0, 0.0); VALUES]; FEATURES];
    for group in groups {
        let mut counts = [[0; VALUES]; FEATURES];
        for sample in *group {
            counts.iter_mut().zip(sample.features).for_each(|(row, value)| row[usize::from(value)] += 1);
        }
        let pairs = questions.as_flattened_mut().iter_mut().zip(counts.as_flattened());
        for ((yes, sum), &count) in pairs.filter(|(_, count)| **count > 0) {
            *yes += count;
            *sum += weigh(count) + weigh(group.len() - count) - weigh(group.len());
        }
    }
    let mut best = (LEAST_GAIN, None);
    for (index, &(yes, sum)) in questions.as_flattened().iter().enumerate().filter(|(_, (yes, _))| *yes > 0) {
        let gain = sum + weigh(total) - weigh(yes) - weigh(total - yes);
        if gain > best.0 + 1e-6 {
            best = (gain, Some((index / VALUES, (index % VALUES) as u8)));
        }
    }
    best.1
}

/// Appends the tree for these samples, which are sorted by sound.
fn grow(samples: Vec<Sample>, nodes: &mut Vec<u32>) {
    let groups: Vec<_> = samples.chunk_by(|left, right| left.sound == right.sound).collect();
    let commonest = groups.iter().max_by_key(|group| group.len()).map_or([0; 2], |group| group[0].sound);
    let here = nodes.len();
    nodes.push(Node::Leaf(commonest).into());
    let Some((feature, value)) = (groups.len() > 1).then(|| best_question(&groups)).flatten() else { return };
    let (yes, no) = samples.into_iter().partition(|sample| sample.features[feature] == value);
    grow(yes, nodes);
    let otherwise = nodes.len();
    grow(no, nodes);
    if nodes[here + 1..] == [nodes[here]; 2] {
        nodes.truncate(here + 1);
    } else {
        nodes[here] = Node::Question { feature, value, otherwise }.into();
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, dictionary, model] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: train_letter_to_sound CMUDICT MODEL".into());
    };
    let text = fs::read_to_string(dictionary)?;
    let entries: Vec<_> = text.lines().filter_map(training_entry).collect();
    let log_chances = learn_sounds(&entries);
    let vowels: Vec<_> = [false].into_iter().chain(Phone::all().map(Phone::is_vowel)).collect();

    let mut samples = BTreeMap::<u8, Vec<Sample>>::new();
    for entry in &entries {
        let mut later = Vec::new();
        for (position, sound) in align(entry, &log_chances).unwrap_or_default().into_iter().enumerate().rev()
        {
            let features = tree::features(entry.letters, position, &later, |code| vowels[usize::from(code)]);
            samples.entry(entry.letters[position]).or_default().push(Sample { features, sound });
            later.extend(sound.into_iter().rev().filter(|&code| code > 0));
        }
    }
    let mut nodes = vec![0; LETTERS];
    for (index, letter) in (b'a'..=b'z').enumerate() {
        let mut samples = samples.remove(&letter).unwrap_or_default();
        samples.sort_by_key(|sample| sample.sound);
        nodes[index] = nodes.len() as u32;
        grow(samples, &mut nodes);
    }
    println!("{} pronunciations gave {} nodes", entries.len(), nodes.len());
    Ok(fs::write(model, nodes.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())?)
}
