//! Maximum-likelihood training of a diagonal mixture: EM steps, and growth by splitting.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Zip, s};
use preenhance_kernels::Packed;

use crate::diagonal::{DiagonalMixture, expand};

/// A component that explains fewer frames than this is dropped.
const FEWEST_FRAMES: f64 = 10.0;
/// How far the halves of a split component move apart, in standard deviations each way.
const SPLIT_DISTANCE: f32 = 0.2;
/// Frames that are summed in single precision, before the sum is carried on in double.
const BLOCK: usize = 512;

/// What one EM step needs to know of some frames.
#[derive(Clone, Debug)]
pub struct DiagonalStatistics {
    /// For each component: the weighted sums of the features, of their squares, and of one.
    sums: Array2<f64>,
    log_density: f64,
}

impl DiagonalStatistics {
    /// The expectation step.
    pub fn gather(mixture: &DiagonalMixture, frames: ArrayView2<f32>) -> Self {
        let scorer = mixture.scorer();
        let mut total =
            Self { sums: Array2::zeros((mixture.weights.len(), 2 * frames.ncols() + 1)), log_density: 0.0 };
        for block in frames.axis_chunks_iter(Axis(0), BLOCK) {
            let expanded = expand(block);
            let (shares, log_density) = scorer.shares(expanded.view());
            let sums = Packed::new(expanded.view()).product(shares.t());
            total.sums.zip_mut_with(&sums, |total, &sum| *total += f64::from(sum));
            total.log_density += log_density;
        }
        total
    }

    /// The sum of the frames' log densities, under the mixture that they were gathered with.
    pub fn log_density(&self) -> f64 {
        self.log_density
    }

    /// The maximisation step, with no variance under `floor`. It gives nothing if there are too few frames.
    pub fn update(&self, floor: ArrayView1<f32>) -> Option<DiagonalMixture> {
        let width = floor.len();
        let kept: Vec<usize> =
            (0..self.sums.nrows()).filter(|&row| self.sums[[row, 2 * width]] >= FEWEST_FRAMES).collect();
        let sums = self.sums.select(Axis(0), &kept);
        let counts = sums.column(2 * width);
        let moments = &sums / &counts.insert_axis(Axis(1));
        let means = moments.slice(s![.., ..width]);
        let variances = Zip::from(means)
            .and(moments.slice(s![.., width..2 * width]))
            .and_broadcast(floor)
            .map_collect(|mean, square, floor| ((square - mean * mean) as f32).max(*floor));
        let total = counts.sum();
        DiagonalMixture::new(counts.mapv(|count| (count / total) as f32), means.mapv(|x| x as f32), variances)
            .ok()
    }
}

impl DiagonalMixture {
    /// Splits the heaviest components, each at most once, until there are `components`.
    pub fn split(&self, components: usize) -> Self {
        let old = self.weights.len();
        let mut heaviest: Vec<usize> = (0..old).collect();
        heaviest.sort_by(|&a, &b| self.weights[b].total_cmp(&self.weights[a]));
        heaviest.truncate(components.saturating_sub(old));
        let rows: Vec<usize> = (0..old).chain(heaviest.iter().copied()).collect();
        let (mut weights, mut means) =
            (self.weights.select(Axis(0), &rows), self.means.select(Axis(0), &rows));
        for (new, &parent) in (old..).zip(&heaviest) {
            let step = self.variances.row(parent).sqrt() * SPLIT_DISTANCE;
            for (row, sign) in [(parent, 1.0), (new, -1.0)] {
                weights[row] /= 2.0;
                means.row_mut(row).scaled_add(sign, &step);
            }
        }
        Self { weights, means, variances: self.variances.select(Axis(0), &rows) }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn likelihood_rises_and_two_clusters_are_found() {
        let mut random = fastrand::Rng::with_seed(1);
        let frames =
            Array2::from_shape_fn((2000, 2), |(row, _)| random.f32() + if row % 4 == 0 { 3.0 } else { 0.0 });
        let (mut mixture, mut before) = (DiagonalMixture::standard(2).split(2), f64::MIN);
        for _ in 0..30 {
            let statistics = DiagonalStatistics::gather(&mixture, frames.view());
            assert!(statistics.log_density() > before - 0.01);
            before = statistics.log_density();
            mixture = statistics.update(array![1e-3, 1e-3].view()).unwrap();
        }
        assert!((mixture.weights[0] - 0.25).abs() < 0.01 && (mixture.means[[0, 1]] - 3.5).abs() < 0.05);
        assert!((mixture.variances[[1, 0]] - 1.0 / 12.0).abs() < 0.01);
    }
}
