//! Times and dates, from lower-case text.

use super::numbers::{self, cardinal, ordinal, two_digits, value};
use super::phrases::Phrases;
use crate::characters::{is_among, is_digits};
use crate::split::Place;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The name among `names` that `word` is, or is short for.
fn find(word: &str, names: &[&'static str]) -> Option<&'static str> {
    let is_short = word.len() == 3 || is_among(word, "sept tues thur thurs");
    names.iter().copied().find(|&name| name == word || (is_short && name.starts_with(word)))
}

/// The month or weekday in full.
pub(super) fn name(word: &str) -> Option<Phrases> {
    find(word, &MONTHS).or_else(|| find(word, &WEEKDAYS)).map(Phrases::from)
}

/// Whether the word is a month or a weekday, in full or short.
pub(crate) fn is_calendar_word(word: &str) -> bool {
    name(word).is_some()
}

pub(super) fn is_half_of_day(word: &str) -> bool {
    is_among(word, "am pm a.m p.m")
}

/// `7:45`, `19.05`, `7pm`, `10:15:30`.
pub(super) fn time(text: &str) -> Option<Phrases> {
    let (clock, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let ending = match suffix {
        "" => "",
        "am" | "a.m" => "a. m.",
        "pm" | "p.m" => "p. m.",
        "h" | "hrs" => "hours|",
        _ => return None,
    };
    let mut fields = clock.split([':', '.']);
    let hour_text = fields.next().filter(|field| field.len() <= 2)?;
    let hour = value(hour_text).filter(|&hour| hour <= 24)?;
    let sixtieths = |field: &str| value(field).filter(|&number| field.len() == 2 && number < 60);
    let phrases = match fields.map(sixtieths).collect::<Option<Vec<_>>>()?[..] {
        [] if is_half_of_day(suffix) => cardinal(hour),
        [minute] => hour_and_minute(hour, hour_text.len() == 2, minute),
        [minute, second] if clock.contains(':') => {
            let seconds =
                two_digits(second).at_most(1).or(Phrases::from("and").then(cardinal(second)).then("seconds"));
            hour_and_minute(hour, false, minute).at_most(2).then(seconds)
        }
        _ => return None,
    };
    Some(phrases.then(ending))
}

fn hour_and_minute(hour: u64, has_two_digits: bool, minute: u64) -> Phrases {
    let hours = if has_two_digits { cardinal(hour).or(two_digits(hour)) } else { cardinal(hour) };
    let on_dial = |hour: u64| cardinal((hour + 11) % 12 + 1);
    if minute == 0 {
        let endings =
            if hour > 12 || hour == 0 { "hundred|hundred hours||o'clock" } else { "o'clock||hundred" };
        let named = match hour {
            0 | 24 => "midnight".into(),
            12 => "noon".into(),
            _ => on_dial(hour).then(if hour > 12 { "o'clock|p. m." } else { "o'clock" }),
        };
        return hours.then(endings).or(named);
    }
    let by_dial = match minute {
        15 => Phrases::from("quarter past").then(on_dial(hour)),
        30 => Phrases::from("half past").then(on_dial(hour)),
        45 => Phrases::from("quarter to").then(on_dial(hour + 1)),
        _ => Phrases::default(),
    };
    hours.or(on_dial(hour)).then(two_digits(minute)).or(by_dial)
}

fn day_of_month(text: &str) -> Option<u64> {
    value(without_ordinal_ending(text).unwrap_or(text)).filter(|day| (1..=31).contains(day))
}

/// The `21` of `21st`.
pub(super) fn without_ordinal_ending(text: &str) -> Option<&str> {
    ["st", "nd", "rd", "th"].iter().find_map(|ending| text.strip_suffix(ending))
}

/// The day in `3 May` or `May 3`. It takes the words that a voice adds between the two.
pub(super) fn day_beside_month(place: Place) -> Option<Phrases> {
    let day = ordinal(day_of_month(&place.span().lower)?);
    let article = place.just_before().is_none_or(|before| before.lower != "the");
    if place.just_after().is_some_and(|next| find(&next.lower, &MONTHS).is_some()) {
        return Some(Phrases::sequence([if article { "the|" } else { "" }.into(), day, "of|".into()]));
    }
    find(&place.previous()?.lower, &MONTHS).map(|_| Phrases::from("|the").then(day))
}

/// Four digits where a year is likelier than a count.
pub(super) fn year_in_context(place: Place) -> Option<Phrases> {
    let text = &place.span().lower;
    let year = value(text).filter(|year| is_digits(text) && (1100..2100).contains(year))?;
    let before = &place.previous()?.lower;
    let is_year =
        is_calendar_word(before) || day_of_month(before).is_some() || is_among(before, "in since year of");
    is_year.then(|| numbers::year(year))
}

/// `03/05/2024` both ways round, `2024-05-03`, `3-May-24`, `25/12`.
pub(super) fn date(text: &str) -> Option<Phrases> {
    let mark = text.chars().find(|c| "/-.".contains(*c))?;
    let (orders, year) = match text.split(mark).collect::<Vec<_>>()[..] {
        [year, month, day] if year.len() == 4 => (vec![(day, month)], year),
        [first, second, year] => (vec![(second, first), (first, second)], year),
        [first, second] if mark == '/' && text.len() > 3 => (vec![(second, first), (first, second)], ""),
        _ => return None,
    };
    let year = match year.len() {
        0 => "".into(),
        2 => two_digits(value(year)?).at_most(1).or(numbers::year(2000 + value(year)?)),
        4 => numbers::year(value(year)?),
        _ => return None,
    };
    let day_and_month = |&(day, month): &(&str, &str)| {
        let month =
            find(month, &MONTHS).or_else(|| MONTHS.get(value(month)?.checked_sub(1)? as usize).copied())?;
        let day = ordinal(day_of_month(day)?);
        let day = day.likeliest();
        Some(Phrases::from(format!("{month} {day}|the {day} of {month}|{day} of {month}")))
    };
    orders.iter().filter_map(day_and_month).reduce(Phrases::or).map(|days| days.then(year))
}
