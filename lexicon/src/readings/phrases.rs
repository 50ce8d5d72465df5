//! Ranked alternatives, and how they combine without growing out of bounds.

use crate::Token;

/// A sequence with more parts than this gets only its likeliest reading, which keeps the time linear.
const MOST_VARIED_PARTS: usize = 24;

/// Different ways to say one thing, likeliest first. An empty phrase says nothing.
#[derive(Clone, Default)]
pub(super) struct Phrases(Vec<String>);

/// From phrases separated by `|`.
impl From<&str> for Phrases {
    fn from(alternatives: &str) -> Phrases {
        alternatives.split('|').map(str::to_owned).collect()
    }
}

impl From<String> for Phrases {
    fn from(alternatives: String) -> Phrases {
        alternatives.as_str().into()
    }
}

impl FromIterator<String> for Phrases {
    fn from_iter<I: IntoIterator<Item = String>>(phrases: I) -> Phrases {
        let mut distinct = Vec::new();
        for phrase in phrases {
            if !distinct.contains(&phrase) {
                distinct.push(phrase);
            }
        }
        Phrases(distinct)
    }
}

impl IntoIterator for Phrases {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Phrases {
    /// These, or less likely the others.
    pub fn or(self, others: impl Into<Phrases>) -> Phrases {
        self.into_iter().chain(others.into()).collect()
    }

    /// One of these, followed by one of the others.
    pub fn then(self, others: impl Into<Phrases>) -> Phrases {
        Phrases::sequence([self, others.into()])
    }

    pub fn at_most(mut self, count: usize) -> Phrases {
        self.0.truncate(count);
        self
    }

    pub fn likeliest(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    /// One phrase of each part in turn, ordered by the sum of their ranks.
    pub fn sequence(parts: impl IntoIterator<Item = Phrases>) -> Phrases {
        let parts: Vec<_> = parts.into_iter().collect();
        if parts.len() > MOST_VARIED_PARTS {
            return Phrases(vec![join(parts.iter().map(Phrases::likeliest))]);
        }
        let mut best = vec![(0, String::new())];
        for part in &parts {
            let mut longer = Vec::new();
            for (cost, start) in &best {
                let ranked = part.0.iter().enumerate();
                longer.extend(ranked.map(|(rank, phrase)| (cost + rank, join([start.as_str(), phrase]))));
            }
            longer.sort_by_key(|&(cost, _)| cost);
            longer.truncate(Token::MAX_READINGS);
            best = longer;
        }
        best.into_iter().map(|(_, phrase)| phrase).collect()
    }
}

/// One phrase from several, of which some may be empty.
pub(super) fn join(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut phrase = String::new();
    for part in parts {
        if !phrase.is_empty() && !part.as_ref().is_empty() {
            phrase.push(' ');
        }
        phrase.push_str(part.as_ref());
    }
    phrase
}
