//! Levels, and the A-weighting.

use preenhance_kernels::vectorised;

/// The sum of the squares of `samples`.
pub fn energy(samples: &[f32]) -> f64 {
    let (blocks, rest) = samples.as_chunks::<8>();
    let square = |x: f32| f64::from(x) * f64::from(x);
    let mut sums = vectorised(
        #[inline(always)]
        || {
            blocks.iter().fold([0.0; 8], |sums: [f64; 8], block| {
                std::array::from_fn(|at| sums[at] + square(block[at]))
            })
        },
    );
    sums.iter_mut().zip(rest).for_each(|(sum, &x)| *sum += square(x));
    sums.iter().sum()
}

/// The largest magnitude among `samples`.
pub fn peak(samples: &[f32]) -> f32 {
    // The bits of magnitudes are in the same order as they are, and integer maxima vectorise.
    f32::from_bits(vectorised(
        #[inline(always)]
        || samples.iter().fold(0, |peak, sample| peak.max(sample.abs().to_bits())),
    ))
}

/// A power ratio in decibels, no lower than -200.
pub fn decibels(ratio: f64) -> f64 {
    10.0 * ratio.max(1e-20).log10()
}

/// The inverse of [`decibels`].
pub fn power_ratio(decibels: f64) -> f64 {
    10f64.powf(decibels / 10.0)
}

/// The power gain of the A-weighting (IEC 61672), which is one at 1 kHz.
pub fn a_weighting(hz: f32) -> f32 {
    let square = f64::from(hz).powi(2);
    let high_pass = |pole: f64| square / (square + pole * pole);
    let gain =
        high_pass(20.6).powi(2) * high_pass(107.7) * high_pass(737.9) * (1.0 - high_pass(12194.0)).powi(2);
    (gain * power_ratio(2.0)) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_a_weighting_follows_the_standard_table() {
        for (hz, expected) in [(63.1, -26.2), (251.2, -8.6), (1000.0, 0.0), (2512.0, 1.3), (10_000.0, -2.5)] {
            assert!((decibels(a_weighting(hz).into()) - expected).abs() < 0.06, "{hz} Hz");
        }
    }
}
