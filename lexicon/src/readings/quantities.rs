//! Numbers with signs, endings, units and currencies, from lower-case text.

use super::calendar::without_ordinal_ending;
use super::numbers::{self, cardinal, value};
use super::phrases::Phrases;
use crate::characters::{BEFORE_FRACTION, is_among};
use crate::split::{Place, Span};

/// A unit's written forms, and its names, in which `~` is an "s" in the plural only.
const UNITS: &[(&str, &str)] = &[
    ("%", "percent"),
    ("‰", "per mille"),
    ("°", "degree~"),
    ("°c", "degree~ celsius|degree~|degree~ c.|degree~ centigrade"),
    ("°f", "degree~ fahrenheit|degree~|degree~ f."),
    ("deg", "degree~"),
    ("km", "kilometer~"),
    ("m", "meter~|million|minute~|mile~"),
    ("cm", "centimeter~"),
    ("mm", "millimeter~"),
    ("um", "micrometer~"),
    ("m2", "square meter~"),
    ("km2", "square kilometer~"),
    ("m3", "cubic meter~"),
    ("mi", "mile~"),
    ("yd yds", "yard~"),
    ("ft", "feet|foot"),
    ("kg kgs", "kilogram~|kilo~"),
    ("g", "gram~"),
    ("mg", "milligram~"),
    ("ug mcg", "microgram~"),
    ("lb lbs", "pound~"),
    ("oz", "ounce~"),
    ("l", "liter~"),
    ("ml", "milliliter~"),
    ("cl", "centiliter~"),
    ("gal", "gallon~"),
    ("mph", "mile~ per hour|mile~ an hour"),
    ("km/h kph kmh", "kilometer~ per hour|kilometer~ an hour"),
    ("m/s", "meter~ per second"),
    ("kt kts kn", "knot~"),
    ("h hr hrs", "hour~"),
    ("min mins", "minute~"),
    ("s sec secs", "second~"),
    ("ms", "millisecond~"),
    ("wk wks", "week~"),
    ("yr yrs", "year~"),
    ("hz", "hertz"),
    ("khz", "kilohertz"),
    ("mhz", "megahertz"),
    ("ghz", "gigahertz"),
    ("db", "decibel~"),
    ("v", "volt~"),
    ("w", "watt~"),
    ("kw", "kilowatt~"),
    ("kwh", "kilowatt hour~"),
    ("mw", "megawatt~"),
    ("kb", "kilobyte~"),
    ("mb", "megabyte~|millibar~"),
    ("gb", "gigabyte~"),
    ("tb", "terabyte~"),
    ("hpa", "hectopascal~"),
    ("p", "p.|pence"),
    ("¢", "cent~"),
    ("k", "k.|thousand"),
    ("bn", "billion"),
    ("x ×", "times"),
];

/// A currency's written forms, its names and the names of its hundredth.
const CURRENCIES: [(&str, &str, &str); 6] = [
    ("$ us$ usd a$ c$ aud cad", "dollar~", "cent~"),
    ("£ gbp", "pound~", "pence|p."),
    ("€ eur", "euro~", "cent~"),
    ("¥ jpy", "yen|yuan", "sen"),
    ("₹ inr", "rupee~", "paise"),
    ("chf", "swiss franc~|franc~", "centime~"),
];

/// The hundredth's names with the currency's own.
fn currency(sign: &str) -> Option<(&'static str, &'static str)> {
    CURRENCIES.iter().find(|(forms, ..)| is_among(sign, forms)).map(|&(_, main, hundredth)| (main, hundredth))
}

fn inflect(names: &str, is_one: bool) -> Phrases {
    names.replace('~', if is_one { "" } else { "s" }).into()
}

/// The names of a unit or currency that follows `number`. Both are offered, for "a 5 km walk".
pub(super) fn unit(word: &str, number: &str) -> Option<Phrases> {
    let listed = UNITS.iter().find(|(forms, _)| is_among(word, forms)).map(|&(_, names)| names);
    let names = listed.or_else(|| Some(currency(word)?.0))?;
    Some(inflect(names, number == "1").or(inflect(names, true).at_most(1)))
}

/// Whether the word is the short form of a unit.
pub(crate) fn is_unit(word: &str) -> bool {
    unit(word, "").is_some()
}

/// What comes before the number in `text`, the number, and what comes after.
fn around_number(text: &str) -> Option<(&str, &str, &str)> {
    let (prefix, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit() || c == '.')?);
    let length = rest.find(|c: char| !c.is_ascii_digit() && !".,/ ".contains(c)).unwrap_or(rest.len());
    let (number, suffix) = rest.split_at(rest[..length].trim_end_matches('/').len());
    Some((prefix, number, suffix))
}

fn scale(word: &str) -> Option<&str> {
    match word {
        "k" => Some("thousand"),
        "m" | "mn" => Some("million"),
        "b" | "bn" => Some("billion"),
        "tn" => Some("trillion"),
        _ => is_among(word, "hundred thousand million billion trillion").then_some(word),
    }
}

/// The "million" of `$5 million`, which a voice follows with the currency.
pub(super) fn scale_after_money(place: Place) -> Option<Phrases> {
    let (sign, ..) = around_number(&place.just_before()?.lower)?;
    let names = inflect(currency(sign)?.0, false);
    Some(Phrases::from(scale(&place.span().lower)?).then(names.or("")))
}

/// An amount whose reading may depend on its neighbours.
pub(super) fn in_context(place: Place) -> Option<Phrases> {
    let text = place.span().lower.as_str();
    let before = place.just_before().filter(|before| Span::is_numeric(before));
    if let Some(before) = before {
        let added = numbers::fraction(text).map(|fraction| Phrases::from("and|").then(fraction));
        if let Some(phrases) = added.or_else(|| unit(text, &before.lower)) {
            return Some(phrases);
        }
    }
    match around_number(text) {
        Some((sign, number, ""))
            if currency(sign).is_some()
                && place.just_after().is_some_and(|next| scale(&next.lower).is_some()) =>
        {
            numbers::decimal(number)
        }
        Some(_) => amount(text),
        None => unit(text, ""),
    }
}

/// `12`, `-3.5`, `2½`, `21st`, `1990s`, `5km`, `£3.50`, `$5m`, `#7`, `$2/kg`.
pub(super) fn amount(text: &str) -> Option<Phrases> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => ("minus|negative|", rest),
        None => text.strip_prefix('+').map_or(("", text), |rest| ("plus", rest)),
    };
    let (prefix, number, suffix) = around_number(text)?;
    let (suffix, rate) = match suffix.split_once('/').filter(|_| !is_unit(suffix)) {
        Some((suffix, per)) if per.bytes().all(|byte| byte.is_ascii_lowercase()) && !per.is_empty() => {
            (suffix, Phrases::from("per|a").then(unit(per, "1").unwrap_or_else(|| per.into())))
        }
        _ => (suffix, "".into()),
    };
    let phrases = match (prefix, suffix) {
        ("", "") => plain(number)?,
        ("#" | "no" | "no.", "") => Phrases::from("number").then(plain(number)?),
        ("", "st" | "nd" | "rd" | "th") => numbers::ordinal(value(without_ordinal_ending(text)?)?),
        ("", "s" | "'s") => {
            let decade =
                value(number).map(|number| numbers::plural(numbers::year(number))).unwrap_or_default();
            decade.or(plain(number)?.at_most(2).then(unit("s", number)?.at_most(1)))
        }
        ("", _) if currency(suffix).is_some() => money(number, suffix)?,
        ("", _) => plain(number)?.at_most(3).then(unit(suffix.trim_start_matches('-'), number)?),
        (_, "") => money(number, prefix)?,
        _ => plain(number)?.then(scale(suffix)?).then(inflect(currency(prefix)?.0, false).or("")),
    };
    Some(Phrases::sequence([sign.into(), phrases, rate]))
}

fn plain(number: &str) -> Option<Phrases> {
    numbers::decimal(number).or_else(|| numbers::fraction(number)).or_else(|| {
        let (whole, part) = number.split_once(BEFORE_FRACTION)?;
        Some(cardinal(value(whole)?).then("and|").then(numbers::fraction(part)?))
    })
}

fn money(number: &str, sign: &str) -> Option<Phrases> {
    let (main, hundredth) = currency(sign)?;
    let as_decimal = || Some(plain(number)?.at_most(4).then(unit(sign, number)?));
    // "3,50 €" has a decimal comma, since a group of thousands has three digits.
    let Some((whole, cents)) = number.rsplit_once(['.', ',']).filter(|(_, cents)| cents.len() == 2) else {
        return as_decimal();
    };
    let (whole, cents) = (if whole.is_empty() { 0 } else { value(whole)? }, value(cents)?);
    let large = cardinal(whole).then(inflect(main, whole == 1));
    let small = cardinal(cents).then(inflect(hundredth, cents == 1));
    let in_full = large.clone().then("and|").then(small.clone());
    let phrases = match (whole, cents) {
        (_, 0) => large,
        (0, _) => small.or(in_full),
        _ => {
            let bare = cardinal(whole).then(numbers::two_digits(cents).at_most(1));
            large.then(cardinal(cents)).or(in_full.at_most(5)).or(bare)
        }
    };
    Some(phrases.or(as_decimal().unwrap_or_default().at_most(1)))
}
