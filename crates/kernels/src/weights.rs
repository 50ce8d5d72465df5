//! A convolution's weights, laid out for this CPU's fastest product.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, s};

use crate::product::Packed;
#[cfg(target_arch = "x86_64")]
use crate::rounded::{Rounded, RoundedRows};

/// One matrix for each tap, for products that need only four significant digits.
///
/// As with [`Packed`], no row of a result depends on rows that it is not the product of.
#[derive(Clone, Debug)]
pub struct Weights(Layout);

#[derive(Clone, Debug)]
enum Layout {
    #[cfg(target_arch = "x86_64")]
    Rounded(Vec<Rounded>),
    Exact(Vec<Packed>),
}

impl Weights {
    /// Lays out one or more matrices of one shape, which may be transposed views.
    pub fn new<'a>(taps: impl Iterator<Item = ArrayView2<'a, f32>> + Clone) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(rounded) = taps.clone().map(Rounded::new).collect() {
            return Self(Layout::Rounded(rounded));
        }
        Self(Layout::Exact(taps.map(Packed::new).collect()))
    }

    /// Each of `parts` names a tap, rows of `left` to multiply by it, and the rows of `sum` to add that to.
    ///
    /// # Panics
    /// If the sizes do not fit, or the rows of `sum` are not contiguous.
    pub fn add_products(
        &self,
        left: ArrayView2<f32>,
        parts: impl Iterator<Item = (usize, Range<usize>, Range<usize>)>,
        mut sum: ArrayViewMut2<f32>,
    ) {
        match &self.0 {
            #[cfg(target_arch = "x86_64")]
            Layout::Rounded(taps) => {
                let left = RoundedRows::new(left);
                parts.for_each(|(tap, from, to)| {
                    taps[tap].add_product(&left, from, sum.slice_mut(s![to, ..]))
                });
            }
            Layout::Exact(taps) => parts.for_each(|(tap, from, to)| {
                taps[tap].add_product(left.slice(s![from, ..]), 0, sum.slice_mut(s![to, ..]))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn products_of_any_shape_and_scale_agree_with_exact_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (rows, depth, columns) = (random.usize(0..20), random.usize(0..300), random.usize(0..70));
            // Equal values give the largest sums.
            let (size, spread) = (10f32.powi(random.i32(-9..9)), f32::from(random.bool()));
            let mut value = || size * (1.0 - 2.0 * spread * random.f32());
            let left = Array2::from_shape_simple_fn((rows, depth), &mut value);
            let right = Array2::from_shape_simple_fn((depth, columns), &mut value);
            let transposed = right.t().as_standard_layout().into_owned();
            let fastest =
                Weights::new([if random.bool() { right.view() } else { transposed.t() }].into_iter());
            for weights in [fastest, Weights(Layout::Exact(vec![Packed::new(right.view())]))] {
                let mut sum = Array2::zeros((rows + 1, columns));
                weights.add_products(left.view(), [(0, 0..rows, 1..rows + 1)].into_iter(), sum.view_mut());
                let errors =
                    (left.dot(&right) - sum.slice(s![1.., ..])) / (size * size * depth.max(1) as f32);
                assert!(errors.iter().all(|error| error.abs() < 6e-4), "{errors}");
            }
        }
    }
}
