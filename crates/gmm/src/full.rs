//! A mixture of Gaussians with full covariances, and its scoring as one matrix product.
//!
//! A frame `x` is expanded to the upper triangle of `[x, 1]ᵀ [x, 1]`, row by row. Every component's log
//! density is linear in that triangle, and so are the statistics that train it.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, Zip, s};
use preenhance_kernels::{Packed, softmax, vectorised};

/// Frames that are expanded together, so that they stay in the level 2 cache.
pub(crate) const BLOCK: usize = 60;
/// Added to every variance in scoring. The features should have about unit variance.
const VARIANCE_FLOOR: f64 = 1e-3;
/// Products that are written at once.
const LANES: usize = 8;

/// Parameters that are not those of a [`FullMixture`].
#[derive(Debug, thiserror::Error)]
pub enum FullMixtureError {
    /// The array is empty, or its rows do not fit the dimension.
    #[error("parameters of the shape {shape:?} are not those of a mixture in {dimensions} dimensions")]
    Shape {
        /// The array's shape.
        shape: (usize, usize),
        /// The dimension that was asked for.
        dimensions: usize,
    },
    /// A count is not a positive, finite number.
    #[error("a mixture's counts must be positive, and one is {0}")]
    Count(f32),
}

/// A mixture of Gaussians with full covariances, which remembers how many frames each component stands for.
///
/// It suits features that are standardised. Its methods panic on frames of another dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct FullMixture {
    pub(crate) dimensions: usize,
    pub(crate) parameters: Array2<f32>,
}

/// The row and the column of each entry of the triangle.
pub(crate) fn triangle(dimensions: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..=dimensions).flat_map(move |row| (row..=dimensions).map(move |column| (row, column)))
}

pub(crate) fn triangle_size(dimensions: usize) -> usize {
    (dimensions + 1) * (dimensions + 2) / 2
}

/// Each frame's triangle.
pub(crate) fn expand(frames: ArrayView2<f32>) -> Array2<f32> {
    let (dimensions, size) = (frames.ncols(), triangle_size(frames.ncols()));
    let mut products = vec![0.0; frames.nrows() * size + LANES];
    let mut values = vec![1.0; dimensions + LANES];
    vectorised(
        #[inline(always)]
        || {
            let mut start = 0;
            for frame in frames.outer_iter() {
                ndarray::aview_mut1(&mut values[..dimensions]).assign(&frame);
                for row in 0..=dimensions {
                    // Whole vectors are written. The next row overwrites what runs over.
                    let (factor, mut column) = (values[row], row);
                    while column <= dimensions {
                        let mut lanes = [0.0; LANES];
                        for lane in 0..LANES {
                            lanes[lane] = factor * values[column..column + LANES][lane];
                        }
                        if let Some(target) = products[start + column - row..].first_chunk_mut() {
                            *target = lanes;
                        }
                        column += LANES;
                    }
                    start += dimensions + 1 - row;
                }
            }
        },
    );
    products.truncate(frames.nrows() * size);
    Array2::from_shape_vec((frames.nrows(), size), products).unwrap_or_default()
}

impl FullMixture {
    /// Checks and takes what [`FullMixture::parameters`] gave.
    pub fn new(dimensions: usize, parameters: Array2<f32>) -> Result<Self, FullMixtureError> {
        if parameters.is_empty() || parameters.ncols() != triangle_size(dimensions) {
            return Err(FullMixtureError::Shape { shape: parameters.dim(), dimensions });
        }
        let mixture = Self { dimensions, parameters };
        match mixture.counts().into_iter().find(|count| !count.is_normal() || **count < 0.0) {
            Some(&bad) => Err(FullMixtureError::Count(bad)),
            None => Ok(mixture),
        }
    }

    /// A row for each component: the upper triangle, row by row, of its covariance with its mean as one more
    /// column and its count in the corner.
    pub fn parameters(&self) -> ArrayView2<'_, f32> {
        self.parameters.view()
    }

    /// The frames that each component stands for. The weights are proportional to these.
    pub fn counts(&self) -> ArrayView1<'_, f32> {
        self.parameters.slice(s![.., -1])
    }

    /// One component's mean.
    pub(crate) fn mean(&self, component: usize) -> Vec<f64> {
        let end_of =
            |row: usize| triangle_size(self.dimensions) - triangle_size(self.dimensions - row - 1) - 1;
        (0..self.dimensions).map(|row| self.parameters[[component, end_of(row)]].into()).collect()
    }

    /// Writes the factors by which a frame's triangle gives one component's weighted log density.
    fn write_coefficients(&self, component: usize, total: f64, mut out: ArrayViewMut1<f32>) {
        let (size, mean) = (self.dimensions, self.mean(component));
        let mut matrix = vec![0.0; size * size];
        for ((row, column), &value) in triangle(size).zip(self.parameters.row(component)) {
            if column < size {
                // The relative part outweighs the rounding of a large covariance.
                let floor = if row == column { VARIANCE_FLOOR + 1e-5 * f64::from(value) } else { 0.0 };
                matrix[row * size + column] = f64::from(value) + floor;
                matrix[column * size + row] = f64::from(value) + floor;
            }
        }
        let log_determinant = vectorised(
            #[inline(always)]
            || invert(&mut matrix, size),
        );
        let dot = |row: &[f64]| row.iter().zip(&mean).map(|(x, mean)| x * mean).sum::<f64>();
        let linear: Vec<f64> = matrix.chunks_exact(size.max(1)).map(dot).collect();
        let weight = f64::from(self.counts()[component]) / total;
        let constant = weight.ln() - 0.5 * (size as f64 * TAU.ln() + log_determinant + dot(&linear));
        for ((row, column), out) in triangle(size).zip(&mut out) {
            *out = match (row == size, column == size) {
                (true, _) => constant,
                (_, true) => linear[row],
                _ if row == column => -0.5 * matrix[row * size + column],
                _ => -matrix[row * size + column],
            } as f32;
        }
    }
}

/// Inverts a floored covariance in place by Gauss-Jordan elimination, and returns its log determinant.
#[inline(always)]
fn invert(matrix: &mut [f64], size: usize) -> f64 {
    let (mut log_determinant, mut scaled) = (0.0, vec![0.0; size]);
    for step in 0..size {
        // No pivot is under the floor, except by rounding.
        let pivot = matrix[step * size + step].max(VARIANCE_FLOOR);
        log_determinant += pivot.ln();
        matrix[step * size + step] = 1.0;
        for column in 0..size {
            scaled[column] = matrix[step * size + column] / pivot;
        }
        for index in 0..size {
            let row = &mut matrix[index * size..][..size];
            let factor = std::mem::take(&mut row[step]);
            for column in 0..size {
                row[column] -= factor * scaled[column];
            }
        }
        matrix[step * size..][..size].copy_from_slice(&scaled);
    }
    log_determinant
}

/// Full mixtures of one dimension, laid out to be scored together.
#[derive(Clone, Debug)]
pub struct FullScorer {
    sizes: Vec<usize>,
    pub(crate) coefficients: Packed,
}

impl FullScorer {
    /// Lays out `mixtures`, which must all have the first one's dimension.
    pub fn new(mixtures: &[FullMixture]) -> Self {
        let sizes: Vec<usize> = mixtures.iter().map(|mixture| mixture.parameters.nrows()).collect();
        let depth = mixtures.first().map_or(1, |first| first.parameters.ncols());
        let mut coefficients = Array2::zeros((sizes.iter().sum(), depth));
        let mut rows = coefficients.outer_iter_mut();
        for mixture in mixtures {
            let total = mixture.counts().sum().into();
            for (component, row) in (0..mixture.parameters.nrows()).zip(&mut rows) {
                mixture.write_coefficients(component, total, row);
            }
        }
        Self { sizes, coefficients: Packed::new(coefficients.t()) }
    }

    /// The log density of each frame (rows) under each mixture (columns).
    pub fn log_densities(&self, frames: ArrayView2<f32>) -> Array2<f32> {
        let mut result = Array2::zeros((frames.nrows(), self.sizes.len()));
        let blocks = result.axis_chunks_iter_mut(Axis(0), BLOCK);
        for (frames, mut result) in frames.axis_chunks_iter(Axis(0), BLOCK).zip(blocks) {
            let (mut densities, mut first) = (self.coefficients.product(expand(frames).view()), 0);
            for (size, result) in self.sizes.iter().zip(result.columns_mut()) {
                let mut own = densities.slice_mut(s![.., first..first + size]);
                Zip::from(result).and(own.rows_mut()).for_each(|sum, row| *sum = softmax(row.into_slice()));
                first += size;
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn densities_are_those_of_scipy() {
        let parameters = array![[2.0, 0.8, 1.0, 1.0, -1.0, 3.0], [0.5, -0.2, 0.0, 0.3, 2.0, 1.0]];
        let mixture = FullMixture::new(2, parameters).unwrap();
        let frames = array![[0.5, 0.5], [0.0, 2.0], [-9.0, 4.0]];
        let densities = FullScorer::new(&[mixture.clone(), mixture]).log_densities(frames.view());
        for (row, expected) in densities.outer_iter().zip([-4.3012, -2.1240, -86.5719]) {
            assert!(row.iter().all(|density| (density / expected - 1.0).abs() < 1e-4), "{row}");
        }
    }

    #[test]
    fn bad_parameters_are_refused() {
        assert!(matches!(FullMixture::new(2, Array2::ones((1, 5))), Err(FullMixtureError::Shape { .. })));
        assert!(matches!(FullMixture::new(2, Array2::zeros((1, 6))), Err(FullMixtureError::Count(_))));
    }
}
