//! Cuts speech into the pieces that each keep their own energy: sentences, or parts of long ones.

use std::ops::Range;

use preenhance_aligner::Word;

use crate::analysis::Analysis;
use crate::bands::{GRID, frames_between};

/// A frame this far under the speech's level (25 dB) is part of a pause.
pub(crate) const QUIET: f32 = 0.003;
/// A pause of this many frames ends a piece where no text says otherwise, and twice as many do anywhere.
pub(crate) const PAUSE_FRAMES: usize = 20;
/// The longest piece, in frames. It bounds the memory of a search.
const LONGEST: usize = 1500;

/// A stretch without tones that is enhanced on its own.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub seconds: Range<f64>,
    pub frames: Range<usize>,
}

/// The pieces of `duration` seconds of speech. What they leave out is tones or silence.
pub(crate) fn pieces(analysis: &Analysis, words: &[Word], duration: f64) -> Vec<Piece> {
    let (timing, all) = (GRID.settings(), 0..analysis.totals.len());
    let cuts = cuts(analysis, words);
    let starts = [0.0].into_iter().chain(analysis.tones.iter().map(|tone| tone.end));
    let ends = analysis.tones.iter().map(|tone| tone.start).chain([duration]);
    let mut edges = Vec::new();
    for (start, end) in starts.zip(ends) {
        let inside = &cuts[cuts.partition_point(|&cut| cut <= start)..];
        let mut from = start;
        for &to in inside.iter().take_while(|&&cut| cut < end).chain([&end]) {
            edges.push(from..to.min(duration));
            from = to;
        }
    }
    let least = 1e-4 * analysis.level(all.clone());
    let pieces = edges
        .into_iter()
        .map(|seconds| Piece { frames: frames_between(timing, seconds.start, seconds.end, &all), seconds });
    pieces.filter(|piece| piece.frames.len() >= 3 && analysis.level(piece.frames.clone()) > least).collect()
}

/// The best of `choices` to cut at. They lie at least four frames inside `powers`.
pub(crate) fn quietest(powers: &[f32], choices: Range<usize>) -> usize {
    let loudness = |frame: &usize| powers[frame - 4..frame + 4].iter().sum::<f32>();
    choices.clone().min_by(|a, b| loudness(a).total_cmp(&loudness(b))).unwrap_or(choices.end)
}

/// The times at which to cut, in order.
fn cuts(analysis: &Analysis, words: &[Word]) -> Vec<f64> {
    let (timing, totals) = (GRID.settings(), analysis.totals.as_slice().unwrap_or_default());
    let quiet = QUIET * analysis.level(0..totals.len());
    let ends = words.windows(2).filter(|pair| pair[0].ends_sentence);
    let mut cuts: Vec<usize> =
        ends.map(|pair| timing.frame_at((pair[0].end + pair[1].start) / 2.0)).collect();
    let punctuated = words.iter().any(|word| word.ends_sentence);
    let mut end = 0;
    for run in totals.chunk_by(|a, b| (*a < quiet) == (*b < quiet)) {
        let start = end;
        end += run.len();
        if run[0] < quiet && run.len() >= PAUSE_FRAMES << usize::from(punctuated) {
            // A long pause is cut at both ends, so that it neither gives nor takes energy.
            let margin = (run.len() / 2).min(2 * PAUSE_FRAMES);
            let long = margin == 2 * PAUSE_FRAMES;
            cuts.extend((start > 0 && (long || end < totals.len())).then_some(start + margin));
            cuts.extend((long && end < totals.len()).then_some(end - margin));
        }
    }
    cuts.retain(|&cut| cut < totals.len());
    cuts.push(totals.len());
    cuts.sort_unstable();
    let (mut all, mut from) = (Vec::new(), 0);
    for to in cuts {
        while to - from > LONGEST {
            from = quietest(totals, from + LONGEST / 3..from + 2 * LONGEST / 3);
            all.push(timing.boundary(from));
        }
        all.extend((to < totals.len()).then(|| timing.boundary(to)));
        from = to;
    }
    all
}
