//! The report as one page. `maud` escapes every value, so texts, names and transcripts stay text.

mod chart;
mod example;
mod words;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use preenhance_near_end::{Budget, Method};

use crate::{Arm, Criterion, Estimate, LoopbackError, NoiseReport, Report};

/// The page has no script, and loads nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:";
const MOST_NOTES: usize = 20;

pub fn render(report: &Report) -> Result<String, LoopbackError> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "preenhance loopback" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    p.kicker { "preenhance loopback" }
                    h1 { "Gain at " (report.criterion) }
                    div.cards { @for noise in &report.noises { (headline(report, noise)) } }
                    p.aside { (explanation(report)) }
                }
                @for noise in &report.noises {
                    section {
                        h2 { (noise.name) }
                        (chart::curves(noise))
                        (figures(noise))
                        (example::section(report, noise)?)
                        @if report.criterion == Criterion::Words { (words::section(report, noise)) }
                    }
                }
                (method(report))
            }
        }
    };
    Ok(page.into_string())
}

/// An arm's name, after a mark in its colour.
fn label(arm: Arm) -> Markup {
    html! { span.arm.(arm.name()) { (arm) } }
}

/// A number with a true minus sign, which screen readers speak.
fn signed(text: String) -> String {
    text.replace('-', "−")
}

fn interval(estimate: Estimate, decimals: usize) -> String {
    signed(match (estimate.low, estimate.high) {
        (Some(low), Some(high)) => format!("{low:.decimals$} to {high:.decimals$}"),
        (Some(low), None) => format!("at least {low:.decimals$}"),
        (None, Some(high)) => format!("at most {high:.decimals$}"),
        (None, None) => String::new(),
    })
}

/// It leads with the near end's method as it was set, and never with whichever arm happened to do best.
fn headline(report: &Report, noise: &NoiseReport) -> Markup {
    let chosen = if report.method == Method::Likelihood { Arm::Likelihood } else { Arm::Listener };
    let place = noise.gains.iter().position(|gain| gain.arm == chosen).unwrap_or(noise.gains.len() - 1);
    let (lead, featured, criterion) =
        (&noise.gains[place], &noise.conditions[noise.featured], report.criterion);
    let decibels = |estimate: Option<Estimate>| {
        estimate.map_or("–".into(), |found| signed(format!("{:+.1}", found.value)))
    };
    html! {
        div.card {
            h2 { (noise.name) }
            @if let Some(gain) = lead.gain_db {
                p.big { (decibels(Some(gain))) " dB" }
                p { (label(lead.arm)) " against plain speech" }
            } @else {
                p.big { (criterion.show(&featured.arms[0])) " → " (criterion.show(&featured.arms[place])) }
                p {
                    (criterion.title()) ", at " (signed(featured.snr_db.to_string())) " dB: plain speech, and "
                    (label(lead.arm))
                }
                @if let Some(reason) = &lead.reason { p.aside { "There is no gain in dB, since " (reason) "." } }
            }
            @if noise.gains.iter().any(|gain| gain.threshold_db.is_some()) {
                table {
                    tr { th {} th { "SNR needed, dB" } th { "Gain, dB" } th { "95% interval" } }
                    @for gain in &noise.gains {
                        @let own = gain.gain_db.filter(|_| gain.arm != Arm::Plain);
                        tr title=[&gain.reason] {
                            th { (label(gain.arm)) }
                            td { (decibels(gain.threshold_db)) }
                            td { b { (decibels(own)) } }
                            td.aside { @if let Some(own) = own { (interval(own, 1)) } }
                        }
                    }
                }
            }
        }
    }
}

fn explanation(report: &Report) -> Markup {
    let budget = match report.budget {
        Budget::Energy => "energy",
        Budget::Peak => "peak",
        Budget::Loudness => "A-weighted level",
    };
    html! {
        "The gain is how much louder the noise can be for the same score, with speech of the same " (budget) ". "
        @if let (Some(recognizer), Some(quiet)) = (&report.recognizer, report.words_in_quiet) {
            "The listener is a machine, " (recognizer) ", which gets " (format!("{quiet:.0}%"))
            " of these words in quiet. This is not a listening test with people."
        } @else {
            "No words were scored. ESTOI compares envelopes, and often misjudges what a change does for words: "
            "give a recogniser and the texts to measure that."
        }
    }
}

fn figures(noise: &NoiseReport) -> Markup {
    let figure = |estimate: Option<Estimate>, decimals: usize| {
        html! {
            td {
                @if let Some(found) = estimate {
                    (signed(format!("{:.decimals$}", found.value))) " " span.aside { (interval(found, decimals)) }
                } @else { "–" }
            }
        }
    };
    html! {
        details {
            summary { "All figures, with 95% intervals" }
            div.scroll { table {
                tr {
                    th {} th { "SNR, dB" } th { "Words, %" } th { "STOI" } th { "ESTOI" } th { "SIIB, b/s" }
                    th { "Energy played, dB" }
                }
                @for condition in &noise.conditions { tbody { @for cell in &condition.arms { tr {
                    th { (label(cell.arm)) }
                    td { (signed(condition.snr_db.to_string())) }
                    (figure(cell.words, 1)) (figure(cell.stoi, 3)) (figure(cell.estoi, 3))
                    td { (cell.siib.map_or("–".into(), |siib| format!("{siib:.1}"))) }
                    td { (signed(format!("{:+.1}", (cell.level_change_db * 10.0).round() / 10.0 + 0.0))) }
                } } } }
            } }
        }
    }
}

fn method(report: &Report) -> Markup {
    let seconds: f64 = report.sentences.iter().map(|sentence| sentence.seconds).sum();
    html! {
        section {
            h2 { "Method" }
            dl {
                dt { "Speech" }
                dd {
                    "Sentences: " (report.sentences.len()) (format!(", {seconds:.0} s in all. "))
                    "Every arm is scored against the unmodified speech, whose level sets the SNR."
                }
                dt { "Channel" } dd { "The speech meets " (report.channel) "." }
                @for noise in &report.noises {
                    dt { (noise.name) }
                    dd {
                        (format!("Both ends could learn from an earlier {:.0} s. ", noise.earlier_seconds))
                        (format!("The mixed cuts, the same in every arm, are from a later {:.0} s.", noise.later_seconds))
                    }
                }
                dt { "Near end" }
                dd { (format!("effort {:?}; in both ends, method {:?}", report.effort, report.method).to_lowercase()) }
                @if let Some(mask) = &report.mask { dt { "Mask" } dd { (mask) } }
                dt { "Intervals" }
                dd { "95%, from resampling the sentences, of which it takes five. The seed is " (report.seed) "." }
                @if let Some(reason) = &report.noises[0].conditions[0].arms[0].siib_reason {
                    dt { "No SIIB" } dd { (reason) }
                }
            }
            @if !report.notes.is_empty() {
                h3 { "Notes" }
                ul {
                    @for note in report.notes.iter().take(MOST_NOTES) { li { (note) } }
                    @if report.notes.len() > MOST_NOTES { li { "The rest are in the JSON report." } }
                }
            }
        }
    }
}
