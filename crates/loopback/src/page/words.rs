//! The words that were missed.

use maud::{Markup, html};

use super::{label, signed};
use crate::{Heard, NoiseReport, Report, SentenceReport};

/// The page shows this many sentences. The JSON has them all.
const MOST_SENTENCES: usize = 100;

pub fn section(report: &Report, noise: &NoiseReport) -> Markup {
    let scored = report.sentences.iter().enumerate().filter(|(_, sentence)| !sentence.words.is_empty());
    html! {
        h3 { "Words that were missed" }
        p.aside {
            "Missed words are " del { "struck out" } ", above what the recogniser heard."
            @if scored.clone().count() > MOST_SENTENCES { " These are the first " (MOST_SENTENCES) " sentences." }
        }
        @for (index, condition) in noise.conditions.iter().enumerate() {
            details open[index == noise.featured] {
                summary { "At " (signed(condition.snr_db.to_string())) " dB" }
                div.scroll tabindex="0" { table.words {
                    thead { tr { @for cell in &condition.arms { th { (label(cell.arm)) } } } }
                    @for (place, sentence) in scored.clone().take(MOST_SENTENCES) {
                        tr { @for cell in &condition.arms { td { (marked(sentence, &cell.sentences[place])) } } }
                    }
                } }
            }
        }
    }
}

fn marked(sentence: &SentenceReport, heard: &Heard) -> Markup {
    html! {
        @for (place, word) in sentence.words.iter().enumerate() {
            @if heard.missed.contains(&place) { del { (word) } } @else { (word) }
            " "
        }
        @if let Some(transcript) = heard.transcript.as_ref().filter(|text| !text.is_empty() && !heard.missed.is_empty()) {
            q.aside { (transcript) }
        }
    }
}
