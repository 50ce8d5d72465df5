//! A mixture of Gaussians with diagonal covariances.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Zip, s};
use preenhance_kernels::{Packed, dot, ln, softmax, sum, zip};

/// Parameters that are not those of a mixture.
#[derive(Debug, thiserror::Error)]
pub enum MixtureError {
    /// The arrays do not fit each other, or are empty.
    #[error(
        "{weights} weights do not fit means of the shape {means:?} and variances of the shape {variances:?}"
    )]
    Shape {
        /// The number of weights.
        weights: usize,
        /// The shape of the means.
        means: (usize, usize),
        /// The shape of the variances.
        variances: (usize, usize),
    },
    /// A weight or a variance is not a positive, finite number.
    #[error("a mixture's weights and variances must be positive, and one is {0}")]
    NotPositive(f32),
}

/// A mixture of Gaussians with diagonal covariances. Its arrays have one row for each component.
#[derive(Clone, Debug)]
pub struct DiagonalMixture {
    pub(crate) weights: Array1<f32>,
    pub(crate) means: Array2<f32>,
    pub(crate) variances: Array2<f32>,
}

/// Each frame's features, their squares, and a one: every component's log density is linear in these.
pub(crate) fn expand(frames: ArrayView2<f32>) -> Array2<f32> {
    let width = frames.ncols();
    let mut expanded = Array2::ones((frames.nrows(), 2 * width + 1));
    expanded.slice_mut(s![.., ..width]).assign(&frames);
    expanded.slice_mut(s![.., width..2 * width]).zip_mut_with(&frames, |square, x| *square = x * x);
    expanded
}

impl DiagonalMixture {
    /// Checks and takes the parameters.
    pub fn new(
        weights: Array1<f32>,
        means: Array2<f32>,
        variances: Array2<f32>,
    ) -> Result<Self, MixtureError> {
        if means.is_empty() || means.dim() != variances.dim() || means.nrows() != weights.len() {
            return Err(MixtureError::Shape {
                weights: weights.len(),
                means: means.dim(),
                variances: variances.dim(),
            });
        }
        match weights.iter().chain(&variances).find(|x| !x.is_normal() || **x < 0.0) {
            Some(&bad) => Err(MixtureError::NotPositive(bad)),
            None => {
                let [means, variances] =
                    [means, variances].map(|rows| rows.as_standard_layout().into_owned());
                Ok(Self { weights, means, variances })
            }
        }
    }

    /// One standard Gaussian in `dimensions` dimensions.
    pub fn standard(dimensions: usize) -> Self {
        Self {
            weights: Array1::ones(1),
            means: Array2::zeros((1, dimensions)),
            variances: Array2::ones((1, dimensions)),
        }
    }

    /// The components' weights.
    pub fn weights(&self) -> ArrayView1<'_, f32> {
        self.weights.view()
    }

    /// The components' means.
    pub fn means(&self) -> ArrayView2<'_, f32> {
        self.means.view()
    }

    /// The components' variances.
    pub fn variances(&self) -> ArrayView2<'_, f32> {
        self.variances.view()
    }

    /// Writes the factors by which [`expand`]ed features give one component's weighted log density.
    pub(crate) fn write_coefficients(&self, component: usize, out: ArrayViewMut1<f32>) {
        let (means, variances) = (self.means.row(component), self.variances.row(component));
        let (Some(means), Some(variances), Some([factors @ .., constant])) =
            (means.to_slice(), variances.to_slice(), out.into_slice())
        else {
            return;
        };
        let (linear, quadratic) = factors.split_at_mut(means.len());
        linear.copy_from_slice(means);
        zip(&mut *linear, variances, |mean, variance| mean / variance);
        zip(&mut *quadratic, variances, |_, variance| ln(variance));
        let spread = means.len() as f32 * TAU.ln() as f32 + sum(quadratic) + dot(linear, means);
        zip(quadratic, variances, |_, variance| -0.5 / variance);
        *constant = self.weights[component].ln() - 0.5 * spread;
    }

    /// The mixture, laid out for scoring.
    pub fn scorer(&self) -> DiagonalScorer {
        let mut coefficients = Array2::zeros((self.weights.len(), 2 * self.means.ncols() + 1));
        for (component, row) in coefficients.outer_iter_mut().enumerate() {
            self.write_coefficients(component, row);
        }
        DiagonalScorer { forward: Packed::new(coefficients.t()), backward: Packed::new(coefficients.view()) }
    }
}

/// One [`DiagonalMixture`], laid out for scoring.
#[derive(Clone, Debug)]
pub struct DiagonalScorer {
    forward: Packed,
    backward: Packed,
}

impl DiagonalScorer {
    /// Each component's share of each expanded frame, and the sum of the frames' log densities.
    pub(crate) fn shares(&self, expanded: ArrayView2<f32>) -> (Array2<f32>, f64) {
        let mut shares = self.forward.product(expanded);
        let density = shares.outer_iter_mut().map(|row| f64::from(softmax(row.into_slice()))).sum();
        (shares, density)
    }

    /// For each frame and dimension, the means over the components, by their shares of the frame, of the
    /// mean divided by the variance, and of the inverse variance.
    pub fn expected_precisions(&self, frames: ArrayView2<f32>) -> (Array2<f32>, Array2<f32>) {
        let slopes = self.backward.product(self.shares(expand(frames).view()).0.view());
        let width = frames.ncols();
        (slopes.slice(s![.., ..width]).to_owned(), &slopes.slice(s![.., width..2 * width]) * -2.0)
    }

    /// The sum of the log densities of `frames`, and its gradient.
    pub fn log_density(&self, frames: ArrayView2<f32>) -> (f64, Array2<f32>) {
        let (shares, density) = self.shares(expand(frames).view());
        let (slopes, width) = (self.backward.product(shares.view()), frames.ncols());
        let gradient = Zip::from(slopes.slice(s![.., ..width]))
            .and(slopes.slice(s![.., width..2 * width]))
            .and(frames)
            .map_collect(|linear, quadratic, x| linear + 2.0 * quadratic * x);
        (density, gradient)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::MixtureBank;

    #[test]
    fn densities_and_gradients_follow_the_formula() {
        let mixture =
            DiagonalMixture::new(array![0.25, 0.75], array![[0.0], [2.0]], array![[1.0], [4.0]]).unwrap();
        let normal = |x: f64, mean: f64, variance: f64| {
            (-(x - mean).powi(2) / (2.0 * variance)).exp() / (TAU * variance).sqrt()
        };
        let expected = |x: f64| (0.25 * normal(x, 0.0, 1.0) + 0.75 * normal(x, 2.0, 4.0)).ln();
        let (density, gradient) = mixture.scorer().log_density(array![[0.5]].view());
        assert!((density - expected(0.5)).abs() < 1e-5);
        assert!((f64::from(gradient[[0, 0]]) - (expected(0.5001) - expected(0.4999)) / 0.0002).abs() < 1e-4);
        let both =
            MixtureBank::new(&[DiagonalMixture::standard(1), mixture]).log_densities(array![[0.5]].view());
        assert!((f64::from(both[[0, 0]]) - normal(0.5, 0.0, 1.0).ln()).abs() < 1e-5);
        assert!((f64::from(both[[0, 1]]) - expected(0.5)).abs() < 1e-5);
    }

    #[test]
    fn a_zero_variance_is_refused() {
        let result = DiagonalMixture::new(array![1.0], array![[0.0]], array![[0.0]]);
        assert!(matches!(result, Err(MixtureError::NotPositive(0.0))));
    }
}
