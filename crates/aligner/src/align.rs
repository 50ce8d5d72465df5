//! Alignment of one recording, which gives up only the parts of a transcript that do not fit.

use std::ops::Range;

use preenhance_audio::Signal;
use preenhance_dsp::{BandPowers, MfccSettings};
use preenhance_lexicon::Token;

use crate::alignment::{Alignment, PhoneSpan, StateSpan, Word};
use crate::graph::{Graph, Kind};
use crate::model::AcousticModel;
use crate::viterbi::{Step, best_path};

/// Between two failures, fewer phones than this match by chance.
const FEWEST_PHONES: usize = 12;
/// Unexplained sound with less energy than this many average frames is a breath or a click.
const LEAST_ENERGY: f32 = 3.0;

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

impl AcousticModel {
    /// Aligns speech to the tokens of its transcript.
    pub fn align(&self, speech: &Signal, tokens: &[Token]) -> Aligned {
        let mfcc = self.front_end().mfcc();
        self.align_powers(&mfcc.powers(&speech.mono_at(mfcc.settings().rate)), tokens)
    }

    /// [`AcousticModel::align`], for a caller that has the band powers of this model's front end.
    pub fn align_powers(&self, powers: &BandPowers, tokens: &[Token]) -> Aligned {
        let graph = Graph::new(self, tokens, true);
        let (path, _) = best_path(self, &graph, self.front_end().features(powers).view());
        let timing = self.front_end().mfcc().settings();
        let least = LEAST_ENERGY * powers.energy.mean().unwrap_or(0.0);
        let audible =
            |frames: &Range<usize>| frames.clone().map(|frame| powers.energy[frame]).sum::<f32>() > least;
        let mut events = self.events(&graph, &path, tokens, timing);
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
            let phones: usize = words().map(|(_, word)| word.phones.len()).sum();
            // A short run counts if it holds most of a short text.
            let trusted = phones >= FEWEST_PHONES || 2 * words().count() > tokens.len();
            if trusted {
                for (index, word) in words() {
                    found[index] = true;
                    aligned.alignment.words.push(word.clone());
                }
            } else {
                let span = timing.boundary(run[0].0.start)..timing.boundary(run[run.len() - 1].0.end);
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
        timing: &MfccSettings,
    ) -> Vec<(Range<usize>, Event)> {
        let mut events: Vec<(Range<usize>, Event)> = Vec::new();
        let mut frames = 0..0;
        for stay in path.chunk_by(|a, b| a.node == b.node) {
            frames = frames.end..frames.end + stay.len();
            let (start, end) = (timing.boundary(frames.start), timing.boundary(frames.end));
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
