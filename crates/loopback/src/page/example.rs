//! One sentence in every arm, to play and to look at.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use preenhance_audio::{Container, Encoding, Signal, encode};
use preenhance_plot::Figure;

use super::{label, signed};
use crate::{LoopbackError, NoiseReport, RATE, Report};

/// The highest peak among the players.
const PEAK: f32 = 0.7;

pub fn section(report: &Report, noise: &NoiseReport) -> Result<Markup, LoopbackError> {
    let (condition, index, clean) =
        (&noise.conditions[noise.featured], report.example.index, &report.example.clean);
    let sentence = &report.sentences[index];
    // One gain for all, so that no arm gains by being louder.
    let samples = condition.arms.iter().flat_map(|cell| &cell.example).chain(clean);
    let gain = PEAK / samples.fold(f32::MIN_POSITIVE, |peak, sample| sample.abs().max(peak));
    let player = |samples: &[f32], name: &str| -> Result<Markup, LoopbackError> {
        let signal = Signal::mono(RATE, samples.iter().map(|sample| sample * gain).collect())?;
        let source = data_url("audio/wav", &encode(&signal, Container::Wav, Encoding::Pcm16)?);
        Ok(html! { audio controls src=(source) aria-label=(name) {} })
    };

    let titles: Vec<String> = condition.arms.iter().map(|cell| cell.arm.to_string()).collect();
    let mut panels = vec![("In quiet", clean.as_slice(), RATE)];
    panels.extend(
        titles
            .iter()
            .zip(&condition.arms)
            .map(|(title, cell)| (title.as_str(), cell.example.as_slice(), RATE)),
    );
    let title = format!("What reaches the listener at {} dB", condition.snr_db);
    let figure =
        Figure::new(&title, clean.len() as f64 / f64::from(RATE), RATE as f32 / 2.0).spectrograms(&panels);

    let heard = |transcript: &Option<String>| {
        html! {
            @if let Some(text) = transcript { span.aside { @if text.is_empty() { "nothing heard" } @else { q { (text) } } } }
        }
    };
    Ok(html! {
        h3 { "Listen, at " (signed(condition.snr_db.to_string())) " dB" }
        p.aside { "This is the SNR at which the arms differ most. The sentence was not chosen by its score." }
        blockquote { (sentence.text.as_ref().unwrap_or(&sentence.name)) }
        div.players {
            @for (cell, title) in condition.arms.iter().zip(&titles) {
                div { (label(cell.arm)) (player(&cell.example, title)?) (heard(&cell.sentences[index].transcript)) }
            }
            div { span { "In quiet" } (player(clean, "In quiet")?) (heard(&sentence.heard_in_quiet)) }
        }
        img src=(data_url("image/png", &figure.to_png()?)) alt={ "Spectrograms. " (title) };
    })
}

fn data_url(kind: &str, bytes: &[u8]) -> String {
    format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes))
}
