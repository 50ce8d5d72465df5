//! Reduces the many ways to type a character to one.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Stands between a whole number and a fraction that was written as one character, as in `2½`.
pub(crate) const BEFORE_FRACTION: char = ' ';

/// `text` without accents, ligatures, curly apostrophes or invisible characters. Other scripts keep their letters.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.replace('`', "'");
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        // These would decompose into something else.
        let character = match character {
            '´' => '\'',
            'º' | '˚' => '°',
            'µ' => 'u',
            '™' | '℠' => continue,
            other => other,
        };
        if matches!(character, '¼'..='¾' | '⅐'..='⅞') && !plain.is_empty() {
            plain.push(BEFORE_FRACTION);
        }
        for part in character.nfkd() {
            match plain_form(part) {
                Some(form) => plain.push_str(form),
                None => plain.push(part),
            }
        }
    }
    plain
}

fn plain_form(character: char) -> Option<&'static str> {
    Some(match character {
        '‘' | '’' | 'ʼ' | 'ʻ' | '′' | '`' => "'",
        '‐' | '‒' | '–' | '−' => "-",
        '⁄' => "/",
        'ß' => "ss",
        'æ' => "ae",
        'Æ' => "Ae",
        'œ' => "oe",
        'Œ' => "Oe",
        'ø' => "o",
        'Ø' => "O",
        'ł' => "l",
        'Ł' => "L",
        'đ' => "d",
        'Đ' => "D",
        'ð' | 'þ' => "th",
        'Ð' | 'Þ' => "Th",
        'ħ' => "h",
        'Ħ' => "H",
        'ı' => "i",
        'ə' => "e",
        '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "",
        _ => return None,
    })
}

/// Whether the character is a mark on the letter before it.
pub(crate) fn is_accent(character: char) -> bool {
    let is_emoji_mark = matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{20e3}');
    is_combining_mark(character) && !is_emoji_mark
}

/// Whether the character is a sign for a currency.
pub(crate) fn is_currency(character: char) -> bool {
    "$£€¥₹¢".contains(character)
}

/// Whether `text` is one or more of the digits 0 to 9.
pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `word` is in a list whose items are separated by spaces.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|item| item == word)
}
