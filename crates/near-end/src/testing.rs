//! What the unit tests share.

use ndarray::Array2;

use crate::bands::BANDS;

/// The length of a finite difference, which must outweigh the rounding in the networks.
const STEP: f32 = 0.2;

/// Band powers that span 20 dB.
pub fn random_powers(frames: usize, seed: u64) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array2::from_shape_simple_fn((frames, BANDS), || 100f32.powf(random.f32() - 0.5))
}

/// Checks an analytic gradient against central differences, along itself and along random directions.
pub fn assert_gradient(point: Array2<f32>, mut function: impl FnMut(&Array2<f32>) -> (f64, Array2<f32>)) {
    let gradient = function(&point).1;
    let size = gradient.pow2().sum().sqrt();
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..4 {
        let direction = if round == 0 { gradient.clone() } else { point.mapv(|_| random.f32() - 0.5) };
        let direction = &direction * (STEP / direction.pow2().sum().sqrt());
        let numeric = (function(&(&point + &direction)).0 - function(&(&point - &direction)).0) as f32 / 2.0;
        let analytic = (&gradient * &direction).sum();
        assert!(
            size > 0.0 && (numeric - analytic).abs() < 0.005 * STEP * size,
            "{analytic} against {numeric}"
        );
    }
}
