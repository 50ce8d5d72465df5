//! The best path through a graph, searched within a window of nodes that moves with the speech.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};

use crate::graph::{Graph, Kind};
use crate::model::AcousticModel;

/// The most nodes in the window, which bounds the time and memory for each frame.
const WIDEST: usize = 6000;
/// How much worse than the frame's best mixture the filler scores. The right phones mostly do better than
/// this, and wrong ones worse.
const FILLER_COST: f32 = 8.0;
/// No frame costs a state more than this, so that one odd sound cannot outweigh a word.
const WORST_FRAME: f32 = 40.0;
/// Frames that are scored at once.
const BLOCK: usize = 480;
/// Dead ends are forgotten every so many frames.
const TIDY_FRAMES: usize = 4000;
const DEAD: f32 = f32::NEG_INFINITY;

/// One frame of the best path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub node: u32,
    /// Whether the frame starts a phone.
    pub enters: bool,
    /// How far the node's log-likelihood lies under that of the frame's best mixture.
    pub misfit: f32,
}

struct Search<'a> {
    graph: &'a Graph,
    /// Each node's score before this frame, and after it.
    old: Vec<f32>,
    new: Vec<f32>,
    /// The nodes that `old` and `new` may have scores for.
    stale: [Range<usize>; 2],
    window: Range<usize>,
    best: (usize, f32),
    frames: Vec<Frame>,
}

/// What the way back needs of one frame.
struct Frame {
    choices: Choices,
    /// Each mixture's misfit, rounded.
    misfits: Box<[u8]>,
}

/// The arc that won at each node.
enum Choices {
    /// For the whole window, from its first node on.
    All(usize, Box<[u8]>),
    /// For the nodes that lie on a living path, in order.
    Living(Box<[(u32, u8)]>),
}

impl Choices {
    fn at(&self, index: usize) -> u8 {
        match self {
            Self::All(first, choices) => choices[index - first],
            Self::Living(choices) => choices[choices.partition_point(|choice| (choice.0 as usize) < index)].1,
        }
    }
}

impl Search<'_> {
    /// Takes one frame, given each mixture's log-likelihood relative to the best. With none, it only
    /// follows the junctions from the start.
    fn advance(&mut self, scores: Option<&[f32]>) {
        std::mem::swap(&mut self.old, &mut self.new);
        self.stale.swap(0, 1);
        self.new[self.stale[1].clone()].fill(DEAD);
        let (first, mut end, offset) = (self.window.start, self.window.end, self.best.1);
        let limit = self.graph.nodes.len().min(self.best.0 + WIDEST / 2);
        let (mut choices, mut lowest) = (Vec::with_capacity(end - first + 32), usize::MAX);
        let mut highest = 0;
        self.best.1 = DEAD;
        let mut index = first;
        while index < end.min(limit) {
            let node = &self.graph.nodes[index];
            let (sources, own) = match (node.kind, scores) {
                (Kind::Junction, _) => (&self.new, 0.0),
                (_, None) => (&self.old, DEAD),
                (Kind::Filler, _) => (&self.old, -FILLER_COST - offset),
                (Kind::State(mixture, _), Some(scores)) => (&self.old, scores[mixture as usize] - offset),
            };
            let (mut choice, mut score) =
                (0, if scores.is_none() && index == self.graph.start { 0.0 } else { DEAD });
            for (arc, &(from, weight)) in self.graph.arcs_into(node).iter().enumerate() {
                let candidate = sources[from as usize] + weight;
                (choice, score) = if candidate > score { (arc, candidate) } else { (choice, score) };
            }
            choices.push(choice as u8);
            score += own;
            if score > -self.graph.beam {
                self.new[index] = score;
                (lowest, highest) =
                    (lowest.min(node.reach.start as usize), highest.max(node.reach.end as usize));
                end = end.max(highest);
                if score > self.best.1 {
                    self.best = (index, score);
                }
            }
            index += 1;
        }
        self.stale[1] = first..index;
        self.window = lowest.max(self.best.0.saturating_sub(WIDEST / 2)).min(highest)..highest;
        let misfits = scores.unwrap_or_default().iter().map(|score| (0.5 - score) as u8).collect();
        self.frames.push(Frame { choices: Choices::All(first, choices.into()), misfits });
    }

    /// The node that took `frame` on the best path to node `index`, and the node that it came from.
    /// `visit` sees each choice on the way.
    fn step_back(&self, frame: usize, mut index: usize, mut visit: impl FnMut((u32, u8))) -> (usize, usize) {
        loop {
            let (node, choice) = (&self.graph.nodes[index], self.frames[frame].choices.at(index));
            visit((index as u32, choice));
            let from = self.graph.arcs_into(node)[usize::from(choice)].0 as usize;
            if node.kind != Kind::Junction {
                return (index, from);
            }
            index = from;
        }
    }

    /// Forgets the choices that lie on no living path. Those soon merge, so few are left of old frames.
    fn forget_dead_ends(&mut self) {
        let mut living: Vec<usize> = self.stale[1].clone().filter(|&index| self.new[index] > DEAD).collect();
        for frame in (1..self.frames.len()).rev() {
            let mut kept = Vec::new();
            living
                .iter_mut()
                .for_each(|index| *index = self.step_back(frame, *index, |choice| kept.push(choice)).1);
            kept.sort_unstable();
            kept.dedup();
            match &mut self.frames[frame].choices {
                Choices::Living(old) if old.len() == kept.len() => return,
                choices => *choices = Choices::Living(kept.as_slice().into()),
            }
            living.sort_unstable();
            living.dedup();
        }
    }

    fn trace_back(&self, mut index: usize) -> Vec<Step> {
        let step = |frame: usize| {
            let (to, from) = self.step_back(frame, index, drop);
            index = from;
            let (enters, misfit) = match self.graph.nodes[to].kind {
                Kind::State(mixture, place) => {
                    (from != to && place.state == 0, self.frames[frame].misfits[mixture as usize].into())
                }
                _ => (false, FILLER_COST),
            };
            Step { node: to as u32, enters, misfit }
        };
        let mut path: Vec<Step> = (1..self.frames.len()).rev().map(step).collect();
        path.reverse();
        path
    }
}

/// The best path for `features`, and whether it reaches the graph's end. It is empty if all paths die.
pub(crate) fn best_path(
    model: &AcousticModel,
    graph: &Graph,
    features: ArrayView2<f32>,
) -> (Vec<Step>, bool) {
    let mut search = Search {
        graph,
        old: vec![DEAD; graph.nodes.len()],
        new: vec![DEAD; graph.nodes.len()],
        stale: [0..0, 0..0],
        window: graph.start..graph.start + 1,
        best: (graph.start, 0.0),
        frames: Vec::with_capacity(features.nrows() + 1),
    };
    search.advance(None);
    for block in features.axis_chunks_iter(Axis(0), BLOCK) {
        for mut scores in model.log_likelihoods(block).outer_iter_mut() {
            let top = scores.fold(f32::MIN, |top, &x| if x > top { x } else { top });
            scores.mapv_inplace(|x| (x - top).max(-WORST_FRAME));
            search.advance(scores.as_slice());
            if search.best.1 == DEAD {
                return (Vec::new(), false);
            }
            if search.frames.len().is_multiple_of(TIDY_FRAMES) {
                search.forget_dead_ends();
            }
        }
    }
    let last = graph.nodes.len() - 1;
    let complete = search.new[last] > DEAD;
    (search.trace_back(if complete { last } else { search.best.0 }), complete)
}
