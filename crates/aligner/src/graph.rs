//! The network of HMM states that a transcript allows.
//!
//! Before each token lies a junction, with a pause that loops on it. A lenient graph also has a filler
//! there, for speech that the text lacks, and an arc past the token, for text that the speech lacks.

use std::ops::Range;

use preenhance_lexicon::{Phone, SpokenWord, Token};

use crate::model::{AcousticModel, PhoneHmm, SILENCE};

/// Log-likelihood costs. Frames overlap and share deltas, so these are several times what probabilities
/// alone would suggest.
const PAUSE_COST: f32 = 3.0;
const LATER_READING_COST: f32 = 2.0;
const FILLER_ENTRY_COST: f32 = 60.0;
const SKIP_COST: f32 = 90.0;
/// The lenient beam is wide enough to skip some sentences.
const LENIENT_BEAM: f32 = 4000.0;
const STRICT_BEAM: f32 = 300.0;
/// The most readings of a token, and pronunciations of a word. It keeps a node's arcs under 256.
const MOST_CHOICES: usize = 20;

/// Where an emitting state stands in the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place {
    /// The token, or none in a pause.
    pub token: Option<u32>,
    /// The index of the phone's HMM in the model.
    pub phone: u16,
    pub state: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Takes no frame. Its arcs come from earlier nodes only.
    Junction,
    /// Takes one frame of any sound.
    Filler,
    /// Takes one frame, scored by a mixture.
    State(u32, Place),
}

#[derive(Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    /// The arcs into it, in [`Graph::arcs`].
    pub arcs: Range<u32>,
    /// It and every node that it leads to.
    pub reach: Range<u32>,
}

/// An arc's source and its log weight.
pub(crate) type Arc = (u32, f32);

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub arcs: Vec<Arc>,
    /// The junction before the first token. The last node is the one after the last token.
    pub start: usize,
    /// Paths that fall this far behind the best are dropped.
    pub beam: f32,
}

struct Builder<'a> {
    graph: Graph,
    model: &'a AcousticModel,
    /// For each phone of the lexicon, the index of its HMM.
    hmms: Vec<Option<usize>>,
    silence: usize,
}

impl Graph {
    pub fn new(model: &AcousticModel, tokens: &[Token], lenient: bool) -> Self {
        let find = |name: &str| model.phones().iter().position(|phone| phone.name == name);
        let hmms = Phone::all().map(|phone| find(phone.name())).collect();
        let mut builder =
            Builder { graph: Self::default(), model, hmms, silence: find(SILENCE).unwrap_or(0) };
        let mut junction = builder.gap(Vec::new(), lenient);
        builder.graph.start = junction as usize;
        builder.graph.beam = if lenient { LENIENT_BEAM } else { STRICT_BEAM };
        for (index, token) in tokens.iter().enumerate() {
            let mut exits = builder.token(junction, index as u32, token);
            if lenient {
                exits.push((junction, if exits.is_empty() { 0.0 } else { -SKIP_COST }));
            }
            junction = builder.gap(exits, lenient);
        }
        let mut graph = builder.graph;
        for to in 0..graph.nodes.len() as u32 {
            for arc in graph.nodes[to as usize].arcs.clone() {
                let reach = &mut graph.nodes[graph.arcs[arc as usize].0 as usize].reach;
                *reach = reach.start.min(to)..reach.end.max(to + 1);
            }
        }
        graph
    }

    pub fn arcs_into(&self, node: &Node) -> &[Arc] {
        &self.arcs[node.arcs.start as usize..node.arcs.end as usize]
    }
}

impl Builder<'_> {
    fn next(&self) -> u32 {
        self.graph.nodes.len() as u32
    }

    fn node(&mut self, kind: Kind, arcs: impl IntoIterator<Item = Arc>) -> u32 {
        let (index, first) = (self.next(), self.graph.arcs.len() as u32);
        self.graph.arcs.extend(arcs);
        self.graph.nodes.push(Node {
            kind,
            arcs: first..self.graph.arcs.len() as u32,
            reach: index..index + 1,
        });
        index
    }

    /// Adds a phone's states after `entries`, and returns the arcs that leave it.
    fn phone(&mut self, entries: &[Arc], phone: usize, token: Option<u32>) -> Vec<Arc> {
        let (PhoneHmm { states, .. }, first) = (&self.model.phones()[phone], self.next());
        let arcs_into = |target: usize| {
            (first..).zip(states).flat_map(move |(from, state)| {
                state.arcs.iter().filter(move |arc| arc.0 == target).map(move |arc| (from, arc.1))
            })
        };
        for (index, state) in states.iter().enumerate() {
            let place = Place { token, phone: phone as u16, state: index as u8 };
            let outside = if index == 0 { entries } else { &[] };
            self.node(
                Kind::State(state.mixture as u32, place),
                arcs_into(index).chain(outside.iter().copied()),
            );
        }
        arcs_into(states.len()).collect()
    }

    /// Adds a junction after `entries`, with what may loop on it.
    fn gap(&mut self, mut entries: Vec<Arc>, filler: bool) -> u32 {
        let junction =
            self.next() + self.model.phones()[self.silence].states.len() as u32 + u32::from(filler);
        entries.extend(self.phone(&[(junction, -PAUSE_COST)], self.silence, None));
        if filler {
            entries
                .push((self.node(Kind::Filler, [(self.next(), 0.0), (junction, -FILLER_ENTRY_COST)]), 0.0));
        }
        self.node(Kind::Junction, entries)
    }

    /// Adds each pronunciation that the model has the phones for.
    fn word(&mut self, entry: Arc, token: u32, word: &SpokenWord) -> Vec<Arc> {
        let mut exits = Vec::new();
        for pronunciation in word.pronunciations.iter().take(MOST_CHOICES) {
            let hmms: Option<Vec<usize>> =
                pronunciation.iter().map(|phone| self.hmms[phone.index()]).collect();
            if let Some(hmms) = hmms {
                exits.extend(
                    hmms.into_iter().fold(vec![entry], |arcs, hmm| self.phone(&arcs, hmm, Some(token))),
                );
            }
        }
        exits
    }

    fn token(&mut self, junction: u32, index: u32, token: &Token) -> Vec<Arc> {
        let mut exits = Vec::new();
        for (rank, reading) in token.readings.iter().take(MOST_CHOICES).enumerate() {
            let Some((last, others)) = reading.words.split_last() else { continue };
            let mut entry = (junction, if rank == 0 { 0.0 } else { -LATER_READING_COST });
            for word in others {
                let arcs = self.word(entry, index, word);
                entry = (self.gap(arcs, false), 0.0);
            }
            let arcs = self.word(entry, index, last);
            if !arcs.is_empty() {
                exits.push((self.node(Kind::Junction, arcs), 0.0));
            }
        }
        exits
    }
}
