//! Training of a full mixture: from k-means by EM, and then by quasi-Bayes updates that forget.
//!
//! The equation numbers are those of Kim and Loizou (2010). Their hyperparameters obey `τ = ν − 1 = α − D`
//! and `U = τ Σ`, so a mixture with its counts is its own prior.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_kernels::{Packed, softmax};

use crate::full::{BLOCK, FullMixture, FullScorer, expand, triangle, triangle_size};

const K_MEANS_ITERATIONS: usize = 5;
/// EM starts each component from this many frames of a standard Gaussian, so that none is ever empty.
const SEED_COUNT: f32 = 0.01;
/// A count decays no further than this.
const LEAST_COUNT: f64 = 1e-12;
/// Frames that are summed in single precision, before the sum is carried on in double.
const CARRY: usize = 8 * BLOCK;

/// For each component, the sum of the frames' triangles, each weighted by the component's share of it.
struct Statistics(Array2<f64>);

impl Statistics {
    /// Eq. 18 to 20. `shares` gives `γ` for a block of frames and their triangles.
    fn gather(
        components: usize,
        frames: ArrayView2<f32>,
        shares: impl Fn(ArrayView2<f32>, ArrayView2<f32>) -> Array2<f32>,
    ) -> Self {
        let mut total = Array2::zeros((components, triangle_size(frames.ncols())));
        for part in frames.axis_chunks_iter(Axis(0), CARRY) {
            let mut sums = Array2::zeros(total.dim());
            for block in part.axis_chunks_iter(Axis(0), BLOCK) {
                let expanded = expand(block);
                Packed::new(expanded.view()).add_product(
                    shares(block, expanded.view()).t(),
                    0,
                    sums.view_mut(),
                );
            }
            total.zip_mut_with(&sums, |total, &sum| *total += f64::from(sum));
        }
        Self(total)
    }

    /// The expectation step, eq. 16.
    fn expected(mixture: &FullMixture, frames: ArrayView2<f32>) -> Self {
        let scorer = FullScorer::new(std::slice::from_ref(mixture));
        Self::gather(mixture.parameters.nrows(), frames, |_, expanded| {
            let mut shares = scorer.coefficients.product(expanded);
            shares.outer_iter_mut().for_each(|row| _ = softmax(row.into_slice()));
            shares
        })
    }

    /// Eq. 11 to 15 and 27 to 29, which add the moments of the frames to `memory` times those of the prior.
    fn posterior(&self, prior: &FullMixture, memory: f32) -> FullMixture {
        let (size, mut result) = (prior.dimensions, prior.clone());
        let entries: Vec<(usize, usize)> = triangle(size).collect();
        for (component, mut parameters) in result.parameters.outer_iter_mut().enumerate() {
            let (sums, old_mean) = (self.0.row(component), prior.mean(component));
            let old_count = f64::from(memory * prior.counts()[component]).max(LEAST_COUNT);
            let count = old_count + sums[sums.len() - 1];
            let firsts = entries.iter().zip(sums).filter(|((row, column), _)| *column == size && *row < size);
            let mean: Vec<f64> =
                firsts.map(|((row, _), sum)| (old_count * old_mean[*row] + sum) / count).collect();
            for ((&(row, column), sum), parameter) in entries.iter().zip(sums).zip(&mut parameters) {
                *parameter = match (row == size, column == size) {
                    (true, _) => count,
                    (_, true) => mean[row],
                    _ => {
                        let old = f64::from(*parameter) + old_mean[row] * old_mean[column];
                        (old_count * old + sum) / count - mean[row] * mean[column]
                    }
                } as f32;
            }
        }
        result
    }
}

impl FullMixture {
    /// Fits `components` Gaussians (at least one) to `frames`: k-means from seeded centres, then EM.
    ///
    /// A component that gets no frames is a standard Gaussian with next to no count.
    pub fn fit(frames: ArrayView2<f32>, components: usize, iterations: usize, seed: u64) -> Self {
        let (dimensions, components) = (frames.ncols(), components.max(1));
        let entry = |(row, column)| if row == dimensions { SEED_COUNT } else { f32::from(row == column) };
        let mut prior =
            Self { dimensions, parameters: Array2::zeros((components, triangle_size(dimensions))) };
        prior.parameters.assign(&triangle(dimensions).map(entry).collect::<Array1<f32>>());
        if frames.is_empty() {
            return prior;
        }
        let centres = k_means(frames, components, seed);
        let start = Statistics::gather(components, frames, |block, _| nearest(&centres, block));
        (0..iterations).fold(start.posterior(&prior, 1.0), |mixture, _| {
            Statistics::expected(&mixture, frames).posterior(&prior, 1.0)
        })
    }

    /// One mixture with the components of all `parts`, which were fitted to the same frames and so share
    /// their counts. It gives nothing if there are no parts, or their dimensions differ.
    pub fn merged(parts: &[Self]) -> Option<Self> {
        let views: Vec<_> = parts.iter().map(Self::parameters).collect();
        let mut parameters = ndarray::concatenate(Axis(0), &views).ok()?;
        parameters.slice_mut(s![.., -1]).mapv_inplace(|count| count / parts.len() as f32);
        Some(Self { dimensions: parts.first()?.dimensions, parameters })
    }

    /// The quasi-Bayes update with new `frames`, in which what was learnt before counts `memory` (`ρ`) times.
    ///
    /// Each of the EM `iterations` starts from this mixture as its prior, so the frames count once.
    #[must_use]
    pub fn updated(&self, frames: ArrayView2<f32>, memory: f32, iterations: usize) -> Self {
        (0..iterations)
            .fold(self.clone(), |mixture, _| Statistics::expected(&mixture, frames).posterior(self, memory))
    }
}

fn k_means(frames: ArrayView2<f32>, components: usize, seed: u64) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let chosen: Vec<usize> = (0..components).map(|_| random.usize(..frames.nrows())).collect();
    let (mut centres, packed) = (frames.select(Axis(0), &chosen), Packed::new(frames));
    for _ in 0..K_MEANS_ITERATIONS {
        let members = nearest(&centres, frames);
        let counts = members.sum_axis(Axis(0)).insert_axis(Axis(1));
        // The old centre has a trace of weight, so that one without members stays where it is.
        centres = (packed.product(members.t()) + centres * 1e-3) / (counts + 1e-3);
    }
    centres
}

/// For each frame, a one at its nearest centre and zeros at the others.
fn nearest(centres: &Array2<f32>, frames: ArrayView2<f32>) -> Array2<f32> {
    let mut scores = Packed::new(centres.t()).product(frames) - centres.pow2().sum_axis(Axis(1)) * 0.5;
    for mut row in scores.outer_iter_mut() {
        let best = (0..row.len()).fold(0, |best, index| if row[index] > row[best] { index } else { best });
        row.fill(0.0);
        row[best] = 1.0;
    }
    scores
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// A quarter of the frames lie around (3, 3) on a rising line, and the rest around (-2, 0).
    fn clusters(count: usize) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut normal = || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
        let frame = |index| match (normal(), normal()) {
            (a, b) if index % 4 == 0 => [3.0 + a, 3.0 + 0.8 * a + 0.3 * b],
            (a, b) => [-2.0 + 0.5 * a, 0.5 * b],
        };
        Array2::from((0..count).map(frame).collect::<Vec<_>>())
    }

    #[test]
    fn em_raises_the_likelihood_and_finds_the_clusters() {
        let frames = clusters(20_000);
        let fits = [0, 2, 10].map(|iterations| FullMixture::fit(frames.view(), 2, iterations, 3));
        let sums = FullScorer::new(&fits).log_densities(frames.view()).sum_axis(Axis(0));
        assert!(sums[0] < sums[1] && sums[1] < sums[2] + 1.0, "{sums}");
        let small = fits[2].parameters.row(usize::from(fits[2].counts()[0] > 10_000.0));
        let expected = [1.0, 0.8, 3.0, 0.73, 3.0, 5000.0];
        assert!(small.iter().zip(expected).all(|(x, expected)| (x / expected - 1.0).abs() < 0.1), "{small}");
    }

    #[test]
    fn an_update_follows_the_papers_equations() {
        let prior = FullMixture::new(2, array![[2.0, 0.5, 1.0, 1.0, -1.0, 10.0]]).unwrap();
        let updated = prior.updated(array![[3.0, 1.0], [5.0, -1.0]].view(), 0.9, 3);
        // ρτ = 9, χ = 2, the frames' mean is (4, 0), and S is [[2, -2], [-2, 2]].
        let (beta, shift) = (2.0 / 11.0, 18.0 / 11.0);
        let scatter = |old: f32, new: f32, outer: f32| (9.0 * old + new + shift * outer) / 11.0;
        let (first, second) = (4.0 * beta + (1.0 - beta), beta - 1.0);
        let expected = array![[
            scatter(2.0, 2.0, 9.0),
            scatter(0.5, -2.0, 3.0),
            first,
            scatter(1.0, 2.0, 1.0),
            second,
            11.0
        ]];
        assert!((expected - updated.parameters).iter().all(|error| error.abs() < 1e-5));
    }

    #[test]
    fn merging_keeps_the_count_and_few_frames_give_finite_densities() {
        for count in [0, 1, 3, 200] {
            let frames = clusters(count);
            let parts: Vec<_> = (0..4).map(|seed| FullMixture::fit(frames.view(), 8, 3, seed)).collect();
            let merged = FullMixture::merged(&parts).unwrap().updated(frames.slice(s![..0, ..]), 0.5, 3);
            assert_eq!(merged.counts().len(), 32);
            assert!((merged.counts().sum() - 0.5 * count as f32).abs() < 0.1);
            assert!(
                FullScorer::new(&[merged]).log_densities(clusters(9).view()).iter().all(|x| x.is_finite())
            );
        }
    }
}
