//! Scores many diagonal mixtures at once, as one matrix product.

use ndarray::{Array2, ArrayView2, Axis};
use preenhance_kernels::{Packed, exp, ln, vectorised};

use crate::diagonal::{DiagonalMixture, expand};

/// Frames that are scored together, so that their components' densities stay in the cache.
const BLOCK: usize = 24;
/// The log density of a component that a smaller mixture does not have.
const ABSENT: f32 = -1e30;

/// Diagonal mixtures of one dimension, laid out so that a vector holds one component of several.
#[derive(Clone, Debug)]
pub struct MixtureBank {
    mixtures: usize,
    coefficients: Packed,
}

impl MixtureBank {
    /// Lays out `mixtures`, which must all have the first one's dimension.
    pub fn new(mixtures: &[DiagonalMixture]) -> Self {
        let depth = 2 * mixtures.first().map_or(0, |first| first.means.ncols()) + 1;
        let components = mixtures.iter().map(|mixture| mixture.weights.len()).max().unwrap_or(0);
        let mut coefficients = Array2::zeros((components * mixtures.len(), depth));
        for (index, mut row) in coefficients.outer_iter_mut().enumerate() {
            let (component, mixture) = (index / mixtures.len(), &mixtures[index % mixtures.len()]);
            if component < mixture.weights.len() {
                mixture.write_coefficients(component, row);
            } else {
                row[depth - 1] = ABSENT;
            }
        }
        Self { mixtures: mixtures.len(), coefficients: Packed::new(coefficients.t()) }
    }

    /// The log density of each frame (rows) under each mixture (columns).
    pub fn log_densities(&self, frames: ArrayView2<f32>) -> Array2<f32> {
        let mut result = Array2::from_elem((frames.nrows(), self.mixtures), ABSENT);
        let mut sums = vec![0.0; self.mixtures];
        for (frames, mut result) in
            frames.axis_chunks_iter(Axis(0), BLOCK).zip(result.axis_chunks_iter_mut(Axis(0), BLOCK))
        {
            let densities = self.coefficients.product(expand(frames).view());
            for (components, top) in densities.outer_iter().zip(result.outer_iter_mut()) {
                if let (Some(components), Some(top @ [_, ..])) = (components.to_slice(), top.into_slice()) {
                    vectorised(
                        #[inline(always)]
                        || log_sum(components, top, &mut sums),
                    );
                }
            }
        }
        result
    }
}

/// Sums the densities of each mixture's components into `top`, all as logarithms.
#[inline(always)]
fn log_sum(components: &[f32], top: &mut [f32], sums: &mut [f32]) {
    for component in components.chunks_exact(top.len()) {
        for (top, &x) in top.iter_mut().zip(component) {
            *top = if x > *top { x } else { *top };
        }
    }
    sums.fill(0.0);
    for component in components.chunks_exact(top.len()) {
        for ((sum, top), x) in sums.iter_mut().zip(&*top).zip(component) {
            *sum += exp(x - top);
        }
    }
    for (top, sum) in top.iter_mut().zip(&*sums) {
        *top += ln(*sum);
    }
}
