//! Alignments as text: JSON and Praat's TextGrid in both directions, and CTM out.

mod textgrid;

use preenhance_lexicon::Phone;

use crate::alignment::{Alignment, Word};

/// Tools round times, so neighbours may overlap by this many seconds.
const SLACK: f64 = 0.011;

/// Why a text is not an alignment.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AlignmentError {
    /// It is in neither format.
    #[error("it is neither a JSON alignment nor a TextGrid in text form")]
    UnknownFormat,
    /// It starts as JSON, and is not what `to_json` writes.
    #[error("it is not a JSON alignment: {0}")]
    Json(serde_json::Error),
    /// A TextGrid lacks a value.
    #[error("line {line}: the TextGrid should have {expected} here")]
    TextGrid {
        /// The line, from 1.
        line: usize,
        /// The kind of value.
        expected: &'static str,
    },
    /// The names of a TextGrid's interval tiers, of which none is clearly the words.
    #[error("the TextGrid needs one interval tier named \"words\", and has {0:?}")]
    Tiers(Vec<String>),
    /// A word or phone is out of order.
    #[error("\"{label}\" runs from {start} s to {end} s, which {problem}")]
    Times {
        /// The word or phone.
        label: String,
        /// Its start.
        start: f64,
        /// Its end.
        end: f64,
        /// What is wrong with them.
        problem: &'static str,
    },
}

/// A time to a tenth of a millisecond, which prints without a tail of digits.
fn rounded(seconds: f64) -> f64 {
    (seconds * 1e4).round() / 1e4
}

impl Alignment {
    /// Reads what [`Alignment::to_json`] writes, or a TextGrid in Praat's long or short text form.
    ///
    /// Pauses are dropped, and ARPAbet phones lose their marks of stress and place. Other phone names stay as they are.
    pub fn parse(text: &str) -> Result<Self, AlignmentError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut alignment = if text.trim_start().starts_with(['{', '[']) {
            serde_json::from_str(text).map_err(AlignmentError::Json)?
        } else {
            textgrid::parse(text)?
        };
        alignment.words.retain(|word| !is_pause(&word.word));
        let mut reached = 0.0;
        for Word { word, start, end, phones, .. } in &mut alignment.words {
            settle(word, start, end, &mut reached, f64::MAX)?;
            phones.retain(|phone| !is_pause(&phone.phone));
            let mut within = *start;
            for phone in phones {
                settle(&phone.phone, &mut phone.start, &mut phone.end, &mut within, *end)?;
                // Kaldi adds a phone's place in its word, as in `AH0_B`.
                let mut parts = phone.phone.split(['_', ' ', '.']).filter(|part| !part.is_empty());
                if let Some(known) = parts.next().and_then(Phone::from_name) {
                    phone.phone = known.name().into();
                }
            }
        }
        Ok(alignment)
    }

    /// One line: `{"words": [{"word", "start", "end", "phones": [{"phone", "start", "end"}]}]}`, in seconds.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("texts and numbers always serialise")
    }

    /// A TextGrid in the long form, with the tiers `words` and `phones`, for a recording of `seconds`.
    pub fn to_textgrid(&self, seconds: f64) -> String {
        textgrid::write(self, seconds)
    }

    /// One line for each word: `recording`, channel 1, start, duration and word. Spaces in a field become `_`.
    pub fn to_ctm(&self, recording: &str) -> String {
        let field = |text: &str| text.replace(char::is_whitespace, "_");
        let line = |Word { word, start, end, .. }: &Word| {
            format!("{} 1 {start:.3} {:.3} {}\n", field(recording), end - start, field(word))
        };
        self.words.iter().map(line).collect()
    }
}

/// Whether a label is one that aligners give to silence.
fn is_pause(label: &str) -> bool {
    ["", "sil", "sp", "pau", "<sil>", "<eps>"].iter().any(|pause| label.trim().eq_ignore_ascii_case(pause))
}

/// Checks that a span lies between `reached` and `limit`, trims a rounding overlap, and moves `reached` on.
fn settle(
    label: &str,
    start: &mut f64,
    end: &mut f64,
    reached: &mut f64,
    limit: f64,
) -> Result<(), AlignmentError> {
    let problem = if !(start.is_finite() && end.is_finite()) || *end < *start {
        "is not a span of time"
    } else if *start < *reached - SLACK {
        "begins before what comes before it has ended"
    } else if *end > limit + SLACK {
        "ends after its word"
    } else {
        *start = start.max(*reached).min(limit);
        *end = end.clamp(*start, limit);
        *reached = *end;
        return Ok(());
    };
    Err(AlignmentError::Times { label: label.into(), start: *start, end: *end, problem })
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &str = r#"{"words": [
        {"word": "7:45", "start": 0.1, "end": 0.5, "phones": [
            {"phone": "S", "start": 0.1, "end": 0.3}, {"phone": " eh1_E", "start": 0.3, "end": 0.5}]},
        {"word": "\"Zoë\" !", "start": 0.7, "end": 0.9, "phones": [{"phone": "Z", "start": 0.7, "end": 0.9}]}]}"#;

    #[test]
    fn what_is_written_reads_back() {
        let alignment = Alignment::parse(JSON).unwrap();
        assert_eq!(alignment.words[0].phones[1].phone, "EH");
        assert_eq!(Alignment::parse(&alignment.to_json()).unwrap(), alignment);
        assert_eq!(Alignment::parse(&alignment.to_textgrid(1.0).replace('\n', "\r\n")).unwrap(), alignment);
        assert_eq!(Alignment::parse(&Alignment::default().to_textgrid(1.0)).unwrap(), Alignment::default());
        assert_eq!(alignment.to_ctm("a b"), "a_b 1 0.100 0.400 7:45\na_b 1 0.700 0.200 \"Zoë\"_!\n");
    }

    #[test]
    fn a_short_textgrid_with_a_speaker_and_a_point_tier_is_read() {
        let grid = r#"File type = "ooTextFile short" "TextGrid" 0 1 <exists> 3 ! 2 of them matter
            "TextTier" "tones" 0 1 1 0.5 "H*"
            "IntervalTier" "Ann - phones" 0 1 3  0 0.4 "sil"  0.4 0.6 "G"  0.6 1 "OW1"
            "IntervalTier" "Ann - words" 0 1 2  0 0.4 ""  0.4 1 "go""#;
        let words = Alignment::parse(grid).unwrap().words;
        assert_eq!((words.len(), words[0].word.as_str(), words[0].start), (1, "go", 0.4));
        assert_eq!(words[0].phones.iter().map(|at| at.phone.as_str()).collect::<Vec<_>>(), ["G", "OW"]);
    }

    #[test]
    fn faults_are_named() {
        let grid = Alignment::parse(JSON).unwrap().to_textgrid(1.0);
        for (text, cause) in [
            ("hello".into(), "neither"),
            (JSON.replace("0.7", "0.2"), "begins before"),
            (JSON.replace("\"end\": 0.3", "\"end\": 30"), "ends after its word"),
            (JSON.replace("\"start\"", "\"from\""), "missing field `start`"),
            (grid.replace("size = 5", "size = 9999999999999"), "should have"),
            (grid.replace("\"words\"", "\"a\"").replace("\"phones\"", "\"b\""), "[\"a\", \"b\"]"),
        ] {
            let message = Alignment::parse(&text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        assert!(
            (0..grid.len() - 4).filter_map(|end| grid.get(..end)).all(|cut| Alignment::parse(cut).is_err())
        );
    }
}
