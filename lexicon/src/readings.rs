//! Turns a token into the phrases that a voice may say for it.
//!
//! A phrase is lower-case words separated by spaces, in which `b.` is the name of a letter. What a person would
//! say comes first. What synthesisers say when they take the token piece by piece follows.

mod calendar;
mod numbers;
mod phrases;
mod pieces;
mod quantities;
mod words;

pub(crate) use calendar::is_calendar_word;
pub(crate) use quantities::is_unit;

use crate::Token;
use crate::entries::Entries;
use crate::split::{Place, Span};
use phrases::Phrases;

/// How many of a token's readings are kept for the ways that synthesisers stumble through it.
const MECHANICAL_READINGS: usize = 6;
/// No time, date or amount is longer than this many bytes.
const LONGEST_PATTERN: usize = 64;

/// The phrases for a token, likeliest first.
pub(crate) fn phrases(place: Place, entries: &Entries) -> impl Iterator<Item = String> {
    let span = place.span();
    let all = if span.plain.chars().any(|c| c.is_alphanumeric() && !c.is_ascii()) {
        Phrases::default()
    } else if span.plain.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        words::in_context(place, entries)
    } else {
        let understood =
            if span.plain.len() <= LONGEST_PATTERN { understood(place) } else { Phrases::default() };
        understood
            .at_most(Token::MAX_READINGS - MECHANICAL_READINGS - 2)
            .or(pieces::natural(&span.plain, entries))
            .at_most(Token::MAX_READINGS - MECHANICAL_READINGS)
            .or(pieces::mechanical(&span.plain, entries))
    };
    // Punctuation that stands alone is no token, but a voice may still say it.
    let linked = match span.gap.trim() {
        "-" | "–" if may_bound_range(span) && place.next().is_some_and(may_bound_range) => {
            all.clone().then("to")
        }
        "/" => all.clone().then("slash"),
        "*" => all.clone().then("star|asterisk"),
        _ => Phrases::default(),
    };
    all.or(linked).at_most(Token::MAX_READINGS).into_iter()
}

/// As in `5 - 10`, `Mon–Fri` and `London – Leeds`.
fn may_bound_range(span: &Span) -> bool {
    span.is_numeric() || span.is_capitalised()
}

/// The readings of a token that is a time, a date, an amount or the like.
fn understood(place: Place) -> Phrases {
    let text = place.span().lower.as_str();
    let dotted = text.contains('.').then(|| words::abbreviation(text)).flatten();
    let is_time = place.just_after().is_some_and(|next| calendar::is_half_of_day(&next.lower));
    let time = calendar::time(text);
    let (likely_time, unlikely_time) =
        if is_time || text.contains([':', 'm']) { (time, None) } else { (None, time) };
    let patterns = [
        dotted,
        calendar::day_beside_month(place),
        calendar::year_in_context(place),
        likely_time,
        calendar::date(text),
        quantities::in_context(place),
        unlikely_time,
        range(text),
    ];
    patterns.into_iter().flatten().fold(Phrases::default(), Phrases::or)
}

/// `5-10`, `9am-5pm`, `$5-$10`, `Mon-Fri`.
fn range(text: &str) -> Option<Phrases> {
    let end =
        |text| calendar::name(text).or_else(|| calendar::time(text)).or_else(|| quantities::amount(text));
    let (from, to) = text.split_once('-')?;
    let is_telephone_number = from.len() == 3 && to.len() == 4;
    let phrases = Phrases::sequence([end(from)?, "to".into(), end(to)?]);
    Some(if is_telephone_number { numbers::digits(text).or(phrases) } else { phrases })
}
