//! Decides where sentences end.

use crate::characters::{is_among, is_digits};
use crate::readings::{is_calendar_word, is_unit};
use crate::split::{self, Place, Span};

/// Abbreviations that lead into the next word.
const LEADING: &str =
    "mr mrs ms mx messrs prof rev capt lt sgt col gov sen hon fr mt e.g i.e vs cf viz approx";
/// Abbreviations that may stand before a name or close a sentence.
const OPEN: &str = "st dr ave av rd blvd ln hwy pkwy sq ct pl jr sr inc ltd co corp bros dept univ intl stn jct ft \
                    gen rep bldg govt asst mgr natl ctr";
/// Abbreviations that stand before a number.
const NUMBERING: &str = "no nos nr ext tel apt ste rm fl flt plat plt fig vol ch pp pg sec art ref rt rte arr dep \
                         est max min ca op";
/// Abbreviations that usually close their phrase.
const CLOSING: &str = "etc a.m p.m al";
/// Words after which a letter is a label and no initial.
const LABELLED: &str = "gate gates platform coach carriage car zone terminal area row stand stop bay pier hall block \
                        level lane line track door exit desk section concourse group plan wing building room lot";
/// Words that begin sentences and are no names.
const OPENERS: &str = "a an the this that these those there here it it's its i we we're you your our he she they his \
                       her their please thank thanks sorry all any no not do don't if when while for in on at to from \
                       but and so then now next passengers customers change mind stand keep take use go turn doors \
                       what where who why how is are after before due attention boarding expect";

/// The sentences of `text`, each with its punctuation and without the spaces around it.
///
/// They end where [`Token::ends_sentence`](crate::Token::ends_sentence) says. A text with nothing to say has none.
///
/// ```
/// let sentences = preenhance_lexicon::sentences("Dr. J. Smith paid $3.50. Thank you!");
/// assert_eq!(sentences, ["Dr. J. Smith paid $3.50.", "Thank you!"]);
/// ```
pub fn sentences(text: &str) -> Vec<&str> {
    let spans = split::spans(text);
    let mut start = 0;
    let sentence = |place: Place| {
        let Span { gap, end, .. } = place.span();
        // What touches the next token, such as an opening quote, belongs to it.
        let cut = place.next().and_then(|_| gap.rfind(char::is_whitespace)).unwrap_or(gap.len());
        text[std::mem::replace(&mut start, end + cut)..end + cut].trim()
    };
    split::places(&spans).filter(|&place| ends_at(place)).map(sentence).collect()
}

/// Whether a sentence ends with this token.
pub(crate) fn ends_at(place: Place) -> bool {
    let Some(next) = place.next() else { return true };
    let gap = place.span().gap;
    let runs_on = next.plain.starts_with(char::is_lowercase);
    if gap.matches('\n').count() > 1 || gap.contains(['\u{2029}', '。', '！', '？', '।', '؟']) {
        true
    } else if let Some((_, rest)) = gap.rsplit_once(['!', '?']) {
        // As in: "Stop!" he said.
        !(runs_on && rest.starts_with(['"', '”', '’', '\'', ')', ',']))
    } else if gap.contains("..") || gap.contains('…') {
        next.is_capitalised()
    } else if let Some((before, rest)) = gap.split_once('.') {
        !rest.contains([',', ';', ':']) && (!before.is_empty() || full_stop_ends(place, next, runs_on))
    } else {
        false
    }
}

/// Whether a full stop that touches the token is more than the mark of an abbreviation.
fn full_stop_ends(place: Place, next: &Span, runs_on: bool) -> bool {
    let span = place.span();
    // "7p.m." and "5km." behave as "p.m." and "km." do.
    let word = span.lower.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
    let follows_number = span.is_numeric() || place.just_before().is_some_and(Span::is_numeric);
    let next_is_initial = next.lower.len() == 1 && next.gap.starts_with('.');
    let next_opens = next.is_capitalised() && is_among(&next.lower, OPENERS) && !next_is_initial;
    let is_initials = word.split('.').all(|part| part.len() == 1 && !is_digits(part)) || word == "ph.d";
    if is_among(word, CLOSING) {
        next.is_capitalised()
            && !is_calendar_word(&next.lower)
            && !is_among(&next.lower, "gmt bst utc est cst pst")
    } else if follows_number && is_unit(word) {
        !runs_on
    } else if span.is_numeric() {
        true
    } else if is_among(word, LEADING) {
        false
    } else if is_initials && place.just_before().is_some_and(|label| is_among(&label.lower, LABELLED)) {
        true
    } else if is_initials || is_among(word, OPEN) {
        next_opens
    } else if is_among(word, NUMBERING) {
        !next.is_numeric()
    } else if is_calendar_word(word) && word.len() < 5 && !is_among(word, "may june july") {
        !(next.is_numeric() || is_calendar_word(&next.lower) || (runs_on && span.is_capitalised()))
    } else {
        true
    }
}
