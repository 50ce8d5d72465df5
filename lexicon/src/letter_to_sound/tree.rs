//! The decision trees' format and the features they ask about, shared with the program that trains them.
//!
//! A model is a list of little-endian 32-bit nodes. The first [`LETTERS`] hold the index of each letter's root.
//! A question is followed by its "yes" branch and holds the index of its "no" branch.

/// The letters `a` to `z`, each with a tree of its own.
pub const LETTERS: usize = 26;
/// How many features describe a letter in its word.
pub const FEATURES: usize = 24;
/// Every feature is below this.
pub const VALUES: usize = 64;
/// What a leaf has in place of a feature's number.
const LEAF: u32 = 31;

/// What a letter sounds like: up to two phones, each as its index plus one, with 0 for none.
pub type Sound = [u8; 2];

/// A node of a tree.
pub enum Node {
    /// Does this feature have this value?
    Question { feature: usize, value: u8, otherwise: usize },
    /// The answer.
    Leaf(Sound),
}

impl From<u32> for Node {
    fn from(bits: u32) -> Node {
        match bits & 31 {
            LEAF => Node::Leaf([(bits >> 8) as u8, (bits >> 16) as u8]),
            feature => Node::Question {
                feature: feature as usize,
                value: (bits >> 5 & 63) as u8,
                otherwise: (bits >> 11) as usize,
            },
        }
    }
}

impl From<Node> for u32 {
    fn from(node: Node) -> u32 {
        match node {
            Node::Leaf([first, second]) => LEAF | u32::from(first) << 8 | u32::from(second) << 16,
            Node::Question { feature, value, otherwise } => {
                feature as u32 | u32::from(value) << 5 | (otherwise as u32) << 11
            }
        }
    }
}

/// Describes the letter at `position`. Words are read from the right, since an English ending decides the vowels
/// before it: `later` has the phones after this letter (as in a [`Sound`]), last first.
pub fn features(word: &[u8], position: usize, later: &[u8], is_vowel: impl Fn(u8) -> bool) -> [u8; FEATURES] {
    /// Syllables are counted within this many letters or phones.
    const REACH: usize = 12;
    let is_vowel_letter = |letter: &u8| b"aeiouy".contains(letter);
    let at = |offset| position.checked_add_signed(offset).and_then(|index| word.get(index));
    let letter = |offset| at(offset).map_or(0, |letter| letter - b'a' + 1);
    let class = |offset| at(offset).map_or(0, |letter| 1 + u8::from(is_vowel_letter(letter)));
    let phone = |back| later.iter().rev().nth(back).copied().unwrap_or(0);
    let vowels = || later.iter().rev().take(REACH).copied().filter(|&phone| is_vowel(phone));
    let syllables_before = word[position.saturating_sub(REACH)..position]
        .chunk_by(|left, right| is_vowel_letter(left) == is_vowel_letter(right))
        .filter(|run| is_vowel_letter(&run[0]));
    [
        letter(1),
        letter(-1),
        letter(2),
        letter(-2),
        letter(3),
        letter(-3),
        letter(4),
        letter(-4),
        letter(-5),
        class(1),
        class(-1),
        class(2),
        class(-2),
        class(3),
        class(-3),
        phone(0),
        phone(1),
        phone(2),
        u8::from(is_vowel(phone(0))),
        vowels().next().unwrap_or(0),
        vowels().nth(1).unwrap_or(0),
        vowels().count() as u8,
        syllables_before.count() as u8,
        word.last().map_or(0, |letter| letter - b'a'),
    ]
}

/// Whether a word is among the tenth that training never sees, chosen by its FNV-1a hash.
pub fn is_held_out(word: &[u8]) -> bool {
    word.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) % 10
        == 0
}
