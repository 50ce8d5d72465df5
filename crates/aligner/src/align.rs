//! Alignment of one recording, which gives up only the parts of a transcript that do not fit.

use std::ops::Range;

use ndarray::{Array1, Array2};
use preenhance_audio::Signal;
use preenhance_dsp::{BandPowers, MfccSettings};
use preenhance_lexicon::Token;

use crate::adapt::adapted_path;
use crate::alignment::{Alignment, PhoneSpan, StateSpan, Word};
use crate::graph::{Graph, Kind};
use crate::model::AcousticModel;
use crate::viterbi::Step;

/// The right phones mostly fit a frame better than this misfit, and wrong ones worse.
const CHANCE_MISFIT: f32 = 5.0;
/// How much better than chance, in all, a run of words must fit where the text fails beside it.
const LEAST_EVIDENCE: f32 = 60.0;
/// A text that needs no skip and no filler is believed up to this mean misfit.
const WORST_MISFIT: f32 = 6.0;
/// Unexplained sound with less energy than this many average frames is a breath or a click.
const LEAST_ENERGY: f32 = 3.0;

/// Frames of silence that are put before and after the speech, which a synthesiser may cut very tightly.
const PADDING: usize = 3;

/// An alignment, and what did not fit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aligned {
    /// The tokens that were found.
    pub alignment: Alignment,
    /// The tokens that were not.
    pub missed: Vec<String>,
    /// When, in seconds, there is speech that the text does not explain.
    pub unexplained: Vec<Range<f64>>,
}

/// What the path does for some frames.
enum Event {
    Token(usize, Word),
    Filler,
}

fn padded(powers: &BandPowers) -> BandPowers {
    let (frames, bands) = powers.bands.dim();
    let source = |frame: usize| frame.saturating_sub(PADDING).min(frames.saturating_sub(1));
    // It fades from the outermost frame, since not every model has heard digital silence.
    let fade = |frame: usize| 0.1f32.powi(frame.abs_diff(source(frame) + PADDING) as i32);
    let length = if frames == 0 { 0 } else { frames + 2 * PADDING };
    BandPowers {
        bands: Array2::from_shape_fn((length, bands), |(frame, band)| {
            powers.bands[[source(frame), band]] * fade(frame)
        }),
        energy: Array1::from_shape_fn(length, |frame| powers.energy[source(frame)] * fade(frame)),
    }
}

/// The time before frame `frame` of `frames` padded ones. The padding is squeezed into the recording's ends.
fn boundary(timing: &MfccSettings, frames: usize, frame: usize) -> f64 {
    let (inside, edge) = (frame.clamp(PADDING, frames - PADDING), timing.boundary(0));
    timing.boundary(inside - PADDING) + edge * (frame as f64 - inside as f64) / PADDING as f64
}

impl AcousticModel {
    /// Aligns speech to the tokens of its transcript.
    pub fn align(&self, speech: &Signal, tokens: &[Token]) -> Aligned {
        let front_end = self.front_end();
        self.align_powers(&front_end.powers(&speech.mono_at(front_end.settings().mfcc.rate)), tokens)
    }

    /// [`AcousticModel::align`], for a caller that has the band powers of this model's front end.
    pub fn align_powers(&self, powers: &BandPowers, tokens: &[Token]) -> Aligned {
        let (graph, powers) = (Graph::new(self, tokens, true), &padded(powers));
        let path = adapted_path(self, &graph, self.front_end().features(powers));
        let time = |frame: usize| boundary(self.front_end().mfcc().settings(), path.len(), frame);
        let least = LEAST_ENERGY * powers.energy.mean().unwrap_or(0.0);
        let audible =
            |frames: &Range<usize>| frames.clone().map(|frame| powers.energy[frame]).sum::<f32>() > least;
        let mut events = self.events(&graph, &path, tokens, time);
        events.retain(|(frames, event)| matches!(event, Event::Token(..)) || audible(frames));

        let follows = |(_, a): &(_, Event), (_, b): &(_, Event)| match (a, b) {
            (Event::Token(a, _), Event::Token(b, _)) => a + 1 == *b,
            _ => false,
        };
        let (mut aligned, mut found) = (Aligned::default(), vec![false; tokens.len()]);
        let mut after_failure = false;
        for run in events.chunk_by(follows) {
            let words = || {
                run.iter().filter_map(|(_, event)| {
                    if let Event::Token(index, word) = event { Some((*index, word)) } else { None }
                })
            };
            let steps = &path[run[0].0.start..run[run.len() - 1].0.end];
            let in_word = |step: &&Step| matches!(graph.nodes[step.node as usize].kind, Kind::State(_, place) if place.token.is_some());
            let evidence =
                |chance: f32| steps.iter().filter(in_word).map(|step| chance - step.misfit).sum::<f32>();
            let whole = run.len() == events.len() && words().count() == tokens.len();
            let trusted = evidence(CHANCE_MISFIT) > LEAST_EVIDENCE || whole && evidence(WORST_MISFIT) > 0.0;
            if trusted {
                for (index, word) in words() {
                    found[index] = true;
                    aligned.alignment.words.push(word.clone());
                }
            } else {
                let span = time(run[0].0.start)..time(run[run.len() - 1].0.end);
                match aligned.unexplained.last_mut() {
                    Some(last) if after_failure => last.end = span.end,
                    _ => aligned.unexplained.push(span),
                }
            }
            after_failure = !trusted;
        }
        let missed = tokens.iter().zip(found).filter(|(_, found)| !found);
        aligned.missed = missed.map(|(token, _)| token.written.clone()).collect();
        aligned
    }

    fn events(
        &self,
        graph: &Graph,
        path: &[Step],
        tokens: &[Token],
        time: impl Fn(usize) -> f64,
    ) -> Vec<(Range<usize>, Event)> {
        let mut events: Vec<(Range<usize>, Event)> = Vec::new();
        let mut frames = 0..0;
        for stay in path.chunk_by(|a, b| a.node == b.node) {
            frames = frames.end..frames.end + stay.len();
            let (start, end) = (time(frames.start), time(frames.end));
            let Kind::State(_, place) = graph.nodes[stay[0].node as usize].kind else {
                events.push((frames.clone(), Event::Filler));
                continue;
            };
            let Some(index) = place.token.map(|index| index as usize) else { continue };
            if !matches!(events.last(), Some((_, Event::Token(last, _))) if *last == index) {
                let Token { written, ends_sentence, .. } = &tokens[index];
                let word = Word {
                    word: written.clone(),
                    start,
                    end,
                    phones: Vec::new(),
                    ends_sentence: *ends_sentence,
                };
                events.push((frames.clone(), Event::Token(index, word)));
            }
            let Some((span, Event::Token(_, word))) = events.last_mut() else { continue };
            if stay[0].enters {
                let phone = self.phones()[usize::from(place.phone)].name.clone();
                word.phones.push(PhoneSpan { phone, start, end, states: Vec::new() });
            }
            if let Some(phone) = word.phones.last_mut() {
                phone.states.push(StateSpan { state: place.state.into(), start, end });
                (phone.end, word.end, span.end) = (end, end, frames.end);
            }
        }
        events
    }
}
