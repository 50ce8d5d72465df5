//! Loops over slices, and elementary functions without branches, which the compiler vectorises.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this leaves a small number, rounded, in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Runs `work` compiled for this CPU's vectors. Mark the closure `#[inline(always)]`.
///
/// Never hand a closure to pulp itself. Without this `FnOnce` bound it is called through a shim, which link-time
/// optimisation may leave out of line, without vectors and a hundred times as slow.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Replaces each value `x` by `function(x)`.
#[inline]
pub fn map<'a>(values: impl Into<Option<&'a mut [f32]>>, function: impl Fn(f32) -> f32) {
    let values = values.into();
    debug_assert!(values.is_some(), "the array is not contiguous");
    vectorised(
        #[inline(always)]
        || {
            for x in values.unwrap_or_default() {
                *x = function(*x);
            }
        },
    );
}

/// Replaces each value `x` by `function(x, y)`, where `y` is its counterpart in `others`.
///
/// Like [`map`], it takes slices, or what `as_slice` gives for an array in standard layout.
#[inline]
pub fn zip<'a, 'b>(
    values: impl Into<Option<&'a mut [f32]>>,
    others: impl Into<Option<&'b [f32]>>,
    function: impl Fn(f32, f32) -> f32,
) {
    let (values, others) = (values.into(), others.into());
    debug_assert!(values.is_some() && others.is_some(), "an array is not contiguous");
    vectorised(
        #[inline(always)]
        || {
            for (x, y) in values.unwrap_or_default().iter_mut().zip(others.unwrap_or_default()) {
                *x = function(*x, *y);
            }
        },
    );
}

/// `e^x` to a few parts in ten million, with `x` held within ±80.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// The leading bits of ln 2, whose multiples are exact.
    const HEAD: f32 = 355.0 / 512.0;
    const TAIL: f32 = (std::f64::consts::LN_2 - 355.0 / 512.0) as f32;
    let x = x.clamp(-80.0, 80.0);
    let shifted = x * LOG2_E + ROUNDER;
    let octaves = shifted - ROUNDER;
    let r = x - octaves * HEAD - octaves * TAIL;
    let taylor =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r / 720.0)))));
    f32::from_bits(taylor.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// The natural logarithm of a positive number, to a few parts in ten million.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let octaves = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((octaves << 23) as u32));
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let square = z * z;
    octaves as f32 * LN_2 + z * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0))))
}

/// Turns log scores into probabilities, and returns the logarithm of their former sum.
pub fn softmax<'a>(scores: impl Into<Option<&'a mut [f32]>>) -> f32 {
    let scores = scores.into().unwrap_or_default();
    let top = scores.iter().fold(f32::MIN, |top, &x| if x > top { x } else { top });
    // The floor keeps products of small probabilities out of the slow subnormal range.
    map(&mut *scores, |x| exp((x - top).max(-30.0)));
    let sum: f32 = scores.iter().sum();
    map(scores, |x| x / sum);
    top + sum.ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_agree_with_the_standard_library() {
        for step in -7900..7900 {
            let x = step as f32 / 100.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-6, "exp {x}");
            assert!((ln(x.exp()) - x).abs() < 1e-6 * x.abs().max(1.0), "ln of exp {x}");
        }
    }

    #[test]
    fn softmax_survives_large_scores() {
        let mut scores = [1000.0, 1000.0 + 3f32.ln()];
        assert!((softmax(&mut scores[..]) - 1000.0 - 4f32.ln()).abs() < 1e-3);
        assert!((scores[0] - 0.25).abs() < 1e-4);
    }
}
