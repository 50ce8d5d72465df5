//! The energy constraint (eqs. 19 and 20 of Petkov et al.), which holds exactly for any log gains.

use ndarray::{Array2, ArrayView2};
use preenhance_kernels::{exp, zip};

/// `clean` times `exp(log_gains)`, scaled so that its sum is that of `clean`.
pub(crate) fn spend(clean: ArrayView2<f32>, mut log_gains: Array2<f32>) -> Array2<f32> {
    zip(log_gains.as_slice_mut(), clean.as_standard_layout().as_slice(), |gain, power| exp(gain) * power);
    let scale = clean.sum() / log_gains.sum().max(f32::MIN_POSITIVE);
    log_gains * scale
}

/// Turns the gradient at the logarithm of what [`spend`] gave into the gradient at the log gains.
pub(crate) fn through_constraint(spoken: ArrayView2<f32>, mut gradient: Array2<f32>) -> Array2<f32> {
    let price = gradient.sum() / spoken.sum().max(f32::MIN_POSITIVE);
    gradient.scaled_add(-price, &spoken);
    gradient
}
