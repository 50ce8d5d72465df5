//! Numbers in words.

use super::phrases::{Phrases, join};
use crate::characters::is_digits;

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(u64, &str); 5] = [
    (1_000_000_000_000, "trillion"),
    (1_000_000_000, "billion"),
    (1_000_000, "million"),
    (1_000, "thousand"),
    (100, "hundred"),
];
/// Longer numbers are read digit by digit.
const MOST_DIGITS: usize = 15;
/// What may stand between groups of three digits; narrow spaces have been folded to plain ones.
const GROUP_MARKS: [char; 2] = [',', ' '];

/// Whether "and" follows hundreds, as it does in Britain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    American,
    British,
}

pub(super) const DIALECTS: [Dialect; 2] = [Dialect::American, Dialect::British];

/// The value of plain digits, or of digits grouped in threes.
pub(super) fn value(text: &str) -> Option<u64> {
    let mut groups = text.split(GROUP_MARKS);
    let well_formed = is_digits(groups.next()?) && groups.all(|group| group.len() == 3 && is_digits(group));
    Some(text.replace(GROUP_MARKS, ""))
        .filter(|plain| well_formed && plain.len() <= MOST_DIGITS)?
        .parse()
        .ok()
}

pub(super) fn spell(number: u64, dialect: Dialect) -> String {
    let (head, rest) = match SCALES.iter().find(|&&(scale, _)| number >= scale) {
        Some(&(scale, name)) => {
            let rest = number % scale;
            let and = if dialect == Dialect::British && (1..100).contains(&rest) { "and" } else { "" };
            (join([spell(number / scale, dialect).as_str(), name, and]), rest)
        }
        None if number < 20 => return SMALL[number as usize].to_owned(),
        None => (TENS[number as usize / 10 - 2].to_owned(), number % 10),
    };
    if rest == 0 { head } else { join([head, spell(rest, dialect)]) }
}

/// "One hundred five", "one hundred and five", "a hundred and five".
pub(super) fn cardinal(number: u64) -> Phrases {
    let [american, british] = DIALECTS.map(|dialect| spell(number, dialect));
    let casual = british.strip_prefix("one ").map(|rest| format!("a {rest}"));
    [american, british].into_iter().chain(casual).collect()
}

pub(super) fn ordinal(number: u64) -> Phrases {
    change_last_word(cardinal(number), |word| match word {
        "one" => "first".into(),
        "two" => "second".into(),
        "three" => "third".into(),
        "five" => "fifth".into(),
        "eight" => "eighth".into(),
        "nine" => "ninth".into(),
        "twelve" => "twelfth".into(),
        _ => word.strip_suffix('y').map_or_else(|| format!("{word}th"), |stem| format!("{stem}ieth")),
    })
}

pub(super) fn plural(phrases: Phrases) -> Phrases {
    change_last_word(phrases, |word| match word {
        "six" => "sixes".into(),
        _ => word.strip_suffix('y').map_or_else(|| format!("{word}s"), |stem| format!("{stem}ies")),
    })
}

fn change_last_word(phrases: Phrases, change: impl Fn(&str) -> String) -> Phrases {
    let changed = |phrase: String| {
        let (start, last) = phrase.rsplit_once(' ').unwrap_or(("", &phrase));
        join([start, &change(last)])
    };
    phrases.into_iter().map(changed).collect()
}

/// Each digit in `text`, with this word for 0.
pub(super) fn each_digit(text: &str, zero: &str) -> String {
    let digits = text.chars().filter_map(|c| c.to_digit(10));
    join(digits.map(|digit| if digit == 0 { zero } else { SMALL[digit as usize] }))
}

/// Digit by digit, with "zero", "oh" or "double".
pub(super) fn digits(text: &str) -> Phrases {
    let runs = text.as_bytes().chunk_by(|left, right| left == right).filter(|run| run[0].is_ascii_digit());
    let doubled = runs.map(|run| {
        let name = each_digit(&char::from(run[0]).to_string(), "oh");
        if run.len() == 2 { format!("double {name}") } else { join(vec![name; run.len()]) }
    });
    [each_digit(text, "zero"), each_digit(text, "oh"), join(doubled)].into_iter().collect()
}

/// The last two digits of a year or a time: "oh five", "forty five".
pub(super) fn two_digits(number: u64) -> Phrases {
    if number < 10 { Phrases::from("oh|zero").then(cardinal(number)) } else { cardinal(number) }
}

/// As years, rooms and flights are read: "nineteen oh five", "three twenty", "fifteen hundred".
pub(super) fn in_pairs(number: u64) -> Phrases {
    match (number / 100, number % 100) {
        (0 | 100.., _) => Phrases::default(),
        (hundreds, 0) if hundreds % 10 == 0 => cardinal(number),
        (hundreds, 0) => cardinal(hundreds).then("hundred"),
        (hundreds, rest) => cardinal(hundreds).then(two_digits(rest).at_most(1)),
    }
}

/// "Nineteen hundred and five".
pub(super) fn in_hundreds(number: u64, dialect: Dialect) -> String {
    let hundreds = spell(number / 100, dialect);
    let and = if dialect == Dialect::British { "and" } else { "" };
    match number % 100 {
        0 => join([&hundreds, "hundred"]),
        rest => join([&hundreds, "hundred", and, &spell(rest, dialect)]),
    }
}

pub(super) fn year(number: u64) -> Phrases {
    let (pairs, whole) = (in_pairs(number), cardinal(number).at_most(2));
    if number % 1000 < 10 { whole.or(pairs) } else { pairs.or(whole) }
}

/// Every way to read digits that may be a count, a year or a code.
pub(super) fn integer(text: &str) -> Phrases {
    let Some(number) = value(text) else { return digits(text) };
    let hundreds = || match number {
        1100..=1999 => DIALECTS.map(|dialect| in_hundreds(number, dialect)).into_iter().collect(),
        _ => Phrases::default(),
    };
    match text.len() {
        1 if number == 0 => "zero|oh|nought".into(),
        1 => cardinal(number),
        _ if !is_digits(text) => cardinal(number).or(hundreds()),
        4 if text.starts_with('0') => digits(text).or(Phrases::from("oh|zero").then(in_pairs(number))),
        _ if text.starts_with('0') => digits(text).or(cardinal(number)),
        7.. => digits(text).or(cardinal(number)),
        _ => cardinal(number).or(in_pairs(number)).or(hundreds()).or(digits(text)),
    }
}

/// A whole or decimal number.
pub(super) fn decimal(text: &str) -> Option<Phrases> {
    let Some((whole, fraction)) = text.split_once('.') else { return value(text).map(|_| integer(text)) };
    let whole = match whole {
        "" => "|zero".into(),
        "0" => "zero|nought||oh".into(),
        _ => cardinal(value(whole)?),
    };
    let fraction = is_digits(fraction).then(|| digits(fraction).at_most(2))?;
    Some(Phrases::sequence([whole, "point".into(), fraction]))
}

/// `1/2`, `3/4`.
pub(super) fn fraction(text: &str) -> Option<Phrases> {
    let (above, below) = text.split_once('/')?;
    let (above, below) = (value(above)?, value(below)?);
    let part = match below {
        _ if above == 0 || above >= below || below > 100 => return None,
        2 => return Some("a half|one half|half".into()),
        4 => "quarter|fourth".into(),
        _ => ordinal(below),
    };
    let count = cardinal(above);
    let as_part =
        if above == 1 { count.clone().or("a").then(part) } else { count.clone().then(plural(part)) };
    Some(as_part.or(Phrases::sequence([count, "of|over|out of".into(), cardinal(below)])))
}

/// The value of a Roman numeral in capitals, up to 39. Larger ones are more often initials.
pub(super) fn roman(text: &str) -> Option<u64> {
    let units = text.trim_start_matches('X');
    let tens = text.len() - units.len();
    let units = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
        .iter()
        .position(|&form| form == units)?;
    Some((10 * tens + units) as u64).filter(|number| (1..40).contains(number))
}
