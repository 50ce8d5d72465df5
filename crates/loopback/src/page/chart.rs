//! Each measure against the SNR, as SVG.

use maud::{Markup, html};

use super::{label, signed};
use crate::{Cell, Estimate, NoiseReport};

const SIZE: (f64, f64) = (460.0, 280.0);
/// The plot's left and right edges, and its bottom and top.
const ACROSS: (f64, f64) = (42.0, 448.0);
const UP: (f64, f64) = (238.0, 10.0);
/// Each arm's points lie this far beside the last one's, so that their intervals can be told apart.
const STAGGER: f64 = 2.5;

type Measure = fn(&Cell) -> Option<Estimate>;

pub fn curves(noise: &NoiseReport) -> Markup {
    let measures: [(&str, Measure, Option<f64>); 4] = [
        ("Words correct, %", |cell| cell.words, Some(100.0)),
        ("ESTOI", |cell| cell.estoi, None),
        ("STOI", |cell| cell.stoi, Some(1.0)),
        (
            "SIIB, bits a second",
            |cell| cell.siib.map(|value| Estimate { value, low: None, high: None }),
            None,
        ),
    ];
    html! {
        p.legend { @for gain in &noise.gains { (label(gain.arm)) " " } }
        div.charts {
            @for (title, measure, top) in measures {
                @if measure(&noise.conditions[0].arms[0]).is_some() {
                    figure { figcaption { (title) } (chart(noise, title, measure, top)) }
                }
            }
        }
    }
}

/// The least round number that is at least `value`, and has round quarters.
fn round_top(value: f64) -> f64 {
    let unit = 10_f64.powf(value.max(0.01).log10().floor());
    [1.0, 2.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|step| step * unit)
        .find(|top| *top >= value)
        .unwrap_or(10.0 * unit)
}

fn chart(noise: &NoiseReport, title: &str, measure: Measure, top: Option<f64>) -> Markup {
    let snrs: Vec<f64> = noise.conditions.iter().map(|condition| condition.snr_db.into()).collect();
    let all = noise.conditions.iter().flat_map(|condition| &condition.arms).filter_map(measure);
    let top = top
        .unwrap_or_else(|| round_top(all.map(|score| score.high.unwrap_or(score.value)).fold(0.0, f64::max)));
    let (middle, span) = (snrs[0].midpoint(snrs[snrs.len() - 1]), (snrs[snrs.len() - 1] - snrs[0]).max(1.0));
    let x = |snr: f64| {
        (ACROSS.0.midpoint(ACROSS.1) + 0.9 * (ACROSS.1 - ACROSS.0) * (snr - middle) / span).round()
    };
    let y = |score: f64| (10.0 * (UP.0 + (UP.1 - UP.0) * score.max(0.0) / top)).round() / 10.0;
    let points = |place: usize| -> Vec<(f64, f64, Estimate)> {
        let shift = STAGGER * (place as f64 - (noise.gains.len() - 1) as f64 / 2.0);
        let scores = noise.conditions.iter().map(|condition| measure(&condition.arms[place]));
        snrs.iter().zip(scores).filter_map(|(&snr, score)| Some((snr, x(snr) + shift, score?))).collect()
    };
    html! {
        svg viewBox={ "0 0 " (SIZE.0) " " (SIZE.1) } role="img" aria-label={ (title) " against the SNR" } {
            @for quarter in 0..=4 {
                @let level = top * f64::from(quarter) / 4.0;
                line.grid x1=(ACROSS.0) x2=(ACROSS.1) y1=(y(level)) y2=(y(level)) {}
                text x=(ACROSS.0 - 6.0) y=(y(level) + 4.0) text-anchor="end" { ((level * 1e4).round() / 1e4) }
            }
            @for &snr in snrs.iter().step_by(snrs.len().div_ceil(12)) {
                text x=(x(snr)) y=(UP.0 + 18.0) text-anchor="middle" { (signed((snr as f32).to_string())) }
            }
            text x=(x(middle)) y=(SIZE.1 - 5.0) text-anchor="middle" { "SNR, dB" }
            @for (place, gain) in noise.gains.iter().enumerate() {
                @let points = points(place);
                g.(gain.arm.name()) {
                    polyline points={ @for (_, x, score) in &points { (x) "," (y(score.value)) " " } } {}
                    @for (snr, x, score) in &points {
                        @if let (Some(low), Some(high)) = (score.low, score.high) {
                            line x1=(x) x2=(x) y1=(y(low)) y2=(y(high)) {}
                        }
                        circle cx=(x) cy=(y(score.value)) r="3.2" {
                            title { (gain.arm) (format!(" at {} dB: {:.3}", *snr as f32, score.value)) }
                        }
                    }
                }
            }
        }
    }
}
