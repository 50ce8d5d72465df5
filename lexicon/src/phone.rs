//! The phone set.

use std::fmt;

const NAMES: [&str; Phone::COUNT] = [
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH", "IH", "IY",
    "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y",
    "Z", "ZH",
];

/// One of CMUdict's 39 ARPAbet phones, without stress.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Phone(pub(crate) u8);

impl Phone {
    /// How many phones there are.
    pub const COUNT: usize = 39;

    /// The phone's place in alphabetical order, below [`Phone::COUNT`].
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// The ARPAbet name, in capitals.
    pub fn name(self) -> &'static str {
        NAMES[self.index()]
    }

    /// The phone with this ARPAbet name, in any case. Stress digits are ignored.
    pub fn from_name(name: &str) -> Option<Phone> {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Phone::all().find(|phone| phone.name().eq_ignore_ascii_case(name))
    }

    /// Whether it is a vowel or a diphthong.
    pub fn is_vowel(self) -> bool {
        self.name().starts_with(['A', 'E', 'I', 'O', 'U'])
    }

    /// Every phone, in alphabetical order.
    pub fn all() -> impl ExactSizeIterator<Item = Phone> + Clone {
        (0..Phone::COUNT as u8).map(Phone)
    }
}

impl fmt::Display for Phone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Phone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
