//! Which phone the listener should hear in each frame: from the alignment, or from its own reading.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_aligner::Word;
use preenhance_kernels::{softmax, zip};
use preenhance_lexicon::Phone;
use preenhance_net::Network;

use super::model::{CLASSES, ListenerModel, SILENCE, quiet_input, regroup};
use crate::pieces::QUIET;

/// A phone that the listener reads for itself counts as no shorter than this many frames.
const SHORTEST_READ: usize = 6;
/// Without an alignment, a state lasts this many frames at most.
const LONGEST_STAY: usize = 3;

pub(super) struct Labels {
    /// Frames by classes. Each row sums to one.
    pub phones: Array2<f32>,
    /// How much each frame counts: one over its phone's duration, and nothing in a pause.
    pub weights: Array1<f32>,
    /// The first frame of each stay in a state, from frame 0 on.
    pub stays: Vec<usize>,
}

impl Labels {
    /// Labels `clean`, whose active level is one. `frames` turns a span of seconds into its frames.
    pub fn new(
        model: &ListenerModel,
        clean: ArrayView2<f32>,
        words: &[Word],
        frames: impl Fn(f64, f64) -> Range<usize>,
    ) -> Self {
        let known = words
            .iter()
            .flat_map(|word| &word.phones)
            .filter_map(|span| Some((Phone::from_name(&span.phone)?, span)));
        let known: Vec<_> =
            known.map(|(phone, span)| (phone.index(), frames(span.start, span.end), span)).collect();
        let mut unexplained = clean.sum_axis(Axis(1));
        known.iter().for_each(|(_, span, _)| unexplained.slice_mut(s![span.clone()]).fill(0.0));
        let mut labels = if known.is_empty()
            || unexplained.iter().filter(|&&power| power > 10.0 * QUIET).count() >= SHORTEST_READ
        {
            Self::read(&model.listener, clean)
        } else {
            Self::silent(clean.nrows())
        };
        for (phone, span, source) in known {
            labels.set(phone, span.clone());
            labels.stays.retain(|start| !span.contains(start));
            labels.stays.extend(
                source.path().iter().map(|state| frames(state.start, state.end).start).chain([span.end]),
            );
        }
        labels.stays.retain(|&start| start < clean.nrows());
        labels.stays.sort_unstable();
        labels.stays.dedup();
        labels
    }

    pub fn silent(frames: usize) -> Self {
        let mut phones = Array2::zeros((frames, CLASSES));
        phones.column_mut(SILENCE).fill(1.0);
        Self { phones, weights: Array1::zeros(frames), stays: vec![0] }
    }

    /// Marks one phone.
    pub fn set(&mut self, phone: usize, frames: Range<usize>) {
        self.phones.slice_mut(s![frames.clone(), ..]).fill(0.0);
        self.phones.slice_mut(s![frames.clone(), phone]).fill(1.0);
        self.weights.slice_mut(s![frames.clone()]).fill(1.0 / frames.len().max(1) as f32);
    }

    /// The listener's own reading of clean speech.
    pub fn read(listener: &Network, clean: ArrayView2<f32>) -> Self {
        let mut phones = regroup(listener.forward(quiet_input(clean).view()), CLASSES);
        let likeliest = phones.outer_iter_mut().map(|mut row| {
            softmax(row.as_slice_mut());
            (0..CLASSES).max_by(|&a, &b| row[a].total_cmp(&row[b]))
        });
        let likeliest: Vec<_> = likeliest.collect();
        let (mut weights, mut stays, mut start) = (1.0 - &phones.column(SILENCE), Vec::new(), 0);
        for run in likeliest.chunk_by(|a, b| a == b) {
            let frames = start..start + run.len();
            weights
                .slice_mut(s![frames.clone()])
                .mapv_inplace(|weight| weight / run.len().max(SHORTEST_READ) as f32);
            start = frames.end;
            stays.extend(frames.step_by(LONGEST_STAY));
        }
        Self { phones, weights, stays }
    }

    /// The listener's surprise at these labels, summed over the frames by `weights`.
    /// Its `scores` are replaced by their gradient.
    pub fn surprise(&self, weights: &Array1<f32>, scores: &mut Array2<f32>) -> f32 {
        let mut total = 0.0;
        for ((mut scores, wanted), &weight) in
            scores.outer_iter_mut().zip(self.phones.outer_iter()).zip(weights)
        {
            let right = scores.dot(&wanted);
            total += weight * (softmax(scores.as_slice_mut()) - right);
            zip(scores.as_slice_mut(), wanted.as_slice(), |heard, wanted| weight * (heard - wanted));
        }
        total
    }
}
