//! Reads any token piece by piece: codes, addresses on the web, hyphenated words, and whatever a synthesiser does
//! not recognise as a time, date or amount.

use super::numbers::{self, DIALECTS, Dialect};
use super::phrases::{Phrases, join};
use super::{calendar, words};
use crate::characters::is_digits;
use crate::dictionary;
use crate::entries::Entries;

/// Letters in a code, up to this many, are likelier spelt than said.
const LONGEST_CODE: usize = 3;

#[derive(Clone, Copy)]
enum Piece<'a> {
    Letters(&'a str),
    Digits(&'a str),
    Sign(char),
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let bytes = text.as_bytes();
    let is = |index: usize, test: fn(&u8) -> bool| bytes.get(index).is_some_and(test);
    let is_letter =
        |at| is(at, u8::is_ascii_alphabetic) || (bytes[at] == b'\'' && is(at + 1, u8::is_ascii_alphabetic));
    let is_group = |at: usize| (1..=4).all(|step| is(at + step, u8::is_ascii_digit) == (step < 4));
    let is_digit = |at| is(at, u8::is_ascii_digit) || (bytes[at] == b',' && is_group(at));
    let run = |start, test: &dyn Fn(usize) -> bool| {
        &text[start..(start..text.len()).find(|&at| !test(at)).unwrap_or(text.len())]
    };
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let piece = match first {
            'a'..='z' | 'A'..='Z' => Piece::Letters(run(start, &is_letter)),
            '0'..='9' => Piece::Digits(run(start, &is_digit)),
            sign => Piece::Sign(sign),
        };
        start += match piece {
            Piece::Letters(run) | Piece::Digits(run) => run.len(),
            Piece::Sign(sign) => sign.len_utf8(),
        };
        pieces.push(piece);
    }
    pieces
}

/// What a person may say for a sign, and what eSpeak NG says.
fn sign_names(sign: char) -> (&'static str, &'static str) {
    match sign {
        '&' => ("and|ampersand", "and"),
        '@' => ("at", "at"),
        '+' => ("plus|and", "plus"),
        '=' => ("equals", "equals"),
        '%' => ("percent", "percent"),
        '‰' => ("per mille", "per mille"),
        '°' => ("degrees", "degrees"),
        '#' => ("number|hash|pound|sharp|hashtag", "hash"),
        '×' => ("times|by", "times"),
        '÷' => ("divided by", "divided by"),
        '±' => ("plus or minus", "plus or minus"),
        '§' => ("section", "section"),
        '$' => ("dollars|dollar", "dollar"),
        '£' => ("pounds|pound", "pound"),
        '€' => ("euros|euro", "euros"),
        '¥' => ("yen", "yen"),
        '₹' => ("rupees", "rupee"),
        '¢' => ("cents", "cents"),
        '/' => ("slash||or", "slash"),
        '\\' => ("backslash|", "backslash"),
        '_' => ("|underscore", ""),
        '*' => ("|star", "asterisk"),
        ':' => ("|colon", ""),
        _ => ("", ""),
    }
}

/// Whether the text is initials with full stops between them, like `U.S`.
fn is_initials(text: &str) -> bool {
    text.split('.').all(|part| part.len() == 1 && !is_digits(part))
}

/// The readings that a person might choose.
pub(super) fn natural(text: &str, entries: &Entries) -> Phrases {
    let lower = text.to_ascii_lowercase();
    if text.len() > 1
        && is_initials(text)
        && lower.bytes().all(|byte| byte == b'.' || byte.is_ascii_lowercase())
    {
        return words::spelt(&lower).into();
    }
    let pieces = pieces(text);
    let digits_at = |index: Option<usize>| match index.and_then(|index| pieces.get(index)) {
        Some(Piece::Digits(digits)) => Some(*digits),
        _ => None,
    };
    let read = |(index, &piece): (usize, &Piece)| {
        let (before, after) = (digits_at(index.checked_sub(1)), digits_at(Some(index + 1)));
        match piece {
            Piece::Digits(digits) => match ordinal_at(&pieces, index) {
                Some(number) => numbers::ordinal(number),
                None => numbers::integer(digits),
            },
            Piece::Letters(_) if index > 0 && ordinal_at(&pieces, index - 1).is_some() => "".into(),
            Piece::Letters(letters) if before.or(after).is_some() && letters.len() <= LONGEST_CODE => {
                let spelt = Phrases::from(words::spelt(&letters.to_ascii_lowercase()));
                if letters.len() == 1 { spelt } else { spelt.or(words::alone(letters, entries)) }
            }
            Piece::Letters(letters) => words::alone(letters, entries),
            Piece::Sign('.') => if after.is_some() { "point||dot" } else { "dot|" }.into(),
            Piece::Sign('-') if after.is_some() => "|dash".into(),
            Piece::Sign(sign) => sign_names(sign).0.into(),
        }
    };
    let by_piece = Phrases::sequence(pieces.iter().enumerate().map(read));
    if pieces.len() > 1 && lower.contains('-') && dictionary::contains(&lower) {
        Phrases::from(lower).or(by_piece)
    } else {
        by_piece
    }
}

/// The number at `index`, if an ordinal's ending follows it.
fn ordinal_at(pieces: &[Piece], index: usize) -> Option<u64> {
    let [Piece::Digits(digits), Piece::Letters(ending), ..] = pieces[index..] else { return None };
    calendar::without_ordinal_ending(&ending.to_ascii_lowercase()).filter(|rest| rest.is_empty())?;
    numbers::value(digits)
}

/// How a synthesiser reads what it does not understand.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    /// eSpeak NG, and so Piper: whole numbers, and signs by name in the order written.
    Whole(Dialect),
    /// Flite: numbers in pairs, and most signs unsaid.
    Pairs,
    /// Digit by digit, and most signs unsaid.
    Digits,
}

/// One reading for each habit, with short runs of letters both spelt and said.
pub(super) fn mechanical(text: &str, entries: &Entries) -> Phrases {
    let pieces = pieces(text);
    if let [Piece::Letters(_)] = pieces[..] {
        return Phrases::default();
    }
    let [american, british] = DIALECTS.map(Habit::Whole);
    let ways = [
        (american, true),
        (british, true),
        (american, false),
        (british, false),
        (Habit::Pairs, false),
        (Habit::Digits, true),
    ];
    let is_initials = is_initials(text);
    let is_code = text.contains(|c: char| c.is_ascii_digit());
    let read = |(habit, spells): (Habit, bool)| {
        join((0..pieces.len()).map(|index| match pieces[index] {
            Piece::Letters(_) if index > 0 && ordinal_at(&pieces, index - 1).is_some() => String::new(),
            Piece::Letters(letters)
                if is_code && (letters.len() == 1 || (spells && letters.len() <= LONGEST_CODE)) =>
            {
                words::spelt(&letters.to_ascii_lowercase())
            }
            Piece::Letters(letters) if is_code || dictionary::contains(&letters.to_ascii_lowercase()) => {
                letters.to_ascii_lowercase()
            }
            Piece::Letters(letters) => words::alone(letters, entries).likeliest().to_owned(),
            Piece::Digits(digits) => match ordinal_at(&pieces, index) {
                Some(number) => numbers::ordinal(number).likeliest().to_owned(),
                None => read_digits(digits, &pieces[..index], habit),
            },
            Piece::Sign(sign) => {
                let before_digits = matches!(pieces.get(index + 1), Some(Piece::Digits(_)));
                match (sign, habit) {
                    ('.', _) if is_initials => "",
                    ('.', _) if before_digits => "point",
                    ('.', Habit::Whole(_)) => "dot",
                    ('-', Habit::Whole(_)) if before_digits && index == 0 => "minus",
                    ('-', Habit::Whole(_))
                        if before_digits && matches!(pieces[index - 1], Piece::Digits(_)) =>
                    {
                        "dash"
                    }
                    (_, Habit::Whole(_)) => sign_names(sign).1,
                    _ if pieces.len() == 1 || "%&@/".contains(sign) => sign_names(sign).1,
                    _ => "",
                }
                .to_owned()
            }
        }))
    };
    ways.into_iter().map(read).collect()
}

fn read_digits(digits: &str, before: &[Piece], habit: Habit) -> String {
    let is_decimal = matches!(before, [.., Piece::Sign('.')]);
    let Some(number) = numbers::value(digits).filter(|_| !is_decimal) else {
        return numbers::each_digit(digits, "zero");
    };
    let significant = digits.trim_start_matches('0');
    let zeros = numbers::each_digit(&digits[..digits.len() - significant.len()], "zero");
    match habit {
        Habit::Whole(_) if number == 0 || (!zeros.is_empty() && digits.len() > 3) => {
            numbers::each_digit(digits, "zero")
        }
        Habit::Whole(dialect) if is_digits(digits) && number / 100 == 19 => {
            numbers::in_hundreds(number, dialect)
        }
        Habit::Whole(dialect) => join([zeros, numbers::spell(number, dialect)]),
        Habit::Pairs if zeros.is_empty() => numbers::year(number).likeliest().to_owned(),
        _ if !is_digits(digits) => numbers::spell(number, Dialect::American),
        _ => numbers::each_digit(digits, "zero"),
    }
}
