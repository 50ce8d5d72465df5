//! What a method is given for one piece of speech, and what it gives back.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, s};
use preenhance_aligner::Word;

use crate::analysis::Analysis;
use crate::bands::{GRID, frames_between};
use crate::pieces::Piece;
use crate::report::Objective;
use crate::settings::{Passband, Settings};

pub(crate) struct Job<'a> {
    pub analysis: &'a Analysis,
    pub piece: &'a Piece,
    /// The aligned words that lie in the piece, whole or in part.
    pub words: &'a [Word],
    /// The factor that brings the noise's powers to the analysis's scale.
    pub noise_scale: f32,
    /// The share of the full change to make.
    pub depth: f32,
    /// The highest sample that the output may have.
    pub ceiling: f32,
    pub band: Option<Passband>,
    pub settings: &'a Settings,
}

/// A method's answer.
pub(crate) struct Choice {
    /// Natural logarithms of power gains, for each frame and band. Their overall level does not matter.
    pub log_gains: Array2<f32>,
    /// The objective, where it was searched.
    pub objective: Option<Objective>,
}

impl Job<'_> {
    /// The piece's band powers.
    pub fn clean(&self) -> ArrayView2<'_, f32> {
        self.analysis.powers.bands.slice(s![self.piece.frames.clone(), ..])
    }

    /// The piece's frames between two times.
    pub fn frames(&self, start: f64, end: f64) -> Range<usize> {
        frames_between(GRID.settings(), start, end, &self.piece.frames)
    }

    /// The share of the power at each of these frequencies that reaches the listener.
    pub fn response(&self, centres_hz: &[f32]) -> Array1<f32> {
        centres_hz.iter().map(|&hz| self.band.map_or(1.0, |band| band.response(hz))).collect()
    }
}
