//! The networks and mixtures at their real sizes, beside the most that this CPU's vector units can do.

use std::hint::black_box;

use ndarray::Array2;
use preenhance_gmm::{DiagonalMixture, FullMixture, FullScorer, MixtureBank};
use preenhance_net::{Network, Shape, Taps};
use pulp::{Arch, Simd, WithSimd};

use crate::seconds;

/// Independent sums, enough to keep every unit busy, that never leave the registers.
struct Peak;

impl WithSimd for Peak {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const ROUNDS: usize = 1 << 18;
        let half = black_box(simd.splat_f32s(0.5));
        let mut sums: [_; 12] = std::array::from_fn(|_| black_box(half));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, half, half);
            }
        }
        black_box(sums.into_iter().fold(half, |total, sum| simd.add_f32s(total, sum)));
        ROUNDS * sums.len() * S::F32_LANES
    }
}

fn show<T>(name: &str, multiply_adds: usize, work: impl FnMut() -> T) {
    println!("{name}\t{}", multiply_adds as f64 / seconds(work));
}

pub fn report() -> anyhow::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |rows, columns| Array2::from_shape_simple_fn((rows, columns), || random.f32() + 0.5);
    show("Floating-point peak", Arch::new().dispatch(Peak), || Arch::new().dispatch(Peak));

    let taps = Taps::centred(1, 1);
    let shape = Shape { inputs: 80, width: 128, outputs: 80, first: taps, blocks: vec![taps; 5] };
    let (work, network, steps) = (2 * 160 * shape.weights(), Network::random(shape, 1), noise(160, 80));
    show("The listener, forward and back", work, || network.input_gradient(steps.view(), |outputs| outputs));

    let mixture = DiagonalMixture::new(ndarray::Array1::ones(24), noise(24, 39), noise(24, 39))?;
    let (bank, frames) = (MixtureBank::new(&vec![mixture; 120]), noise(320, 39));
    show("The aligner's diagonal mixtures", 320 * 120 * 24 * 79, || bank.log_densities(frames.view()));

    // Each row is the triangle of a unit covariance, a zero mean and a count of one.
    let unit: Vec<f32> =
        (0..46).flat_map(|row| (row..46).map(move |column| f32::from(row == column))).collect();
    let mixture = FullMixture::new(45, Array2::from_shape_vec((256, unit.len()), unit.repeat(256))?)?;
    let (scorer, frames) = (FullScorer::new(&vec![mixture; 4]), noise(120, 45));
    show("The far end's full mixtures", 120 * 4 * 256 * unit.len(), || scorer.log_densities(frames.view()));
    Ok(())
}
