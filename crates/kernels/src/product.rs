//! Products with a matrix that is laid out once and used many times.
//!
//! General matrix libraries repack both operands in every call. A sentence has only some hundred
//! frames and a live stream only one, so there the packing would cost as much as the product.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use pulp::{Arch, Simd, WithSimd};

/// Columns in a panel: two AVX2 or four NEON vectors.
pub(crate) const PANEL: usize = 16;
/// Panel rows that are used together, so that they stay in the level 2 cache (128 kB).
const CACHED_ROWS: usize = 2048;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct PanelRow([f32; PANEL]);

/// The right-hand matrix of a product.
///
/// Each row of a result depends on its own row of the left-hand matrix alone, to the last bit.
#[derive(Clone, Debug)]
pub struct Packed {
    rows: usize,
    columns: usize,
    panels: Vec<PanelRow>,
}

impl Packed {
    /// Lays out `matrix`, which may be a transposed view.
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        let (rows, columns) = matrix.dim();
        let mut panels = vec![PanelRow([0.0; PANEL]); rows * columns.div_ceil(PANEL)];
        if let Some(values) = matrix.as_slice() {
            for (index, row) in values.chunks_exact(columns.max(1)).enumerate() {
                let (whole, rest) = row.as_chunks();
                for (panel, part) in whole.iter().enumerate() {
                    panels[panel * rows + index].0 = *part;
                }
                if !rest.is_empty() {
                    panels[whole.len() * rows + index].0[..rest.len()].copy_from_slice(rest);
                }
            }
        } else {
            for (index, column) in matrix.columns().into_iter().enumerate() {
                for (row, &value) in panels[index / PANEL * rows..][..rows].iter_mut().zip(column) {
                    row.0[index % PANEL] = value;
                }
            }
        }
        Self { rows, columns, panels }
    }

    /// The number of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// `left` times this matrix.
    pub fn product(&self, left: ArrayView2<f32>) -> Array2<f32> {
        let mut result = Array2::zeros((left.nrows(), self.columns));
        self.add_product(left, 0, result.view_mut());
        result
    }

    /// Adds to `sum` the product of `left` and as many of this matrix's rows as it has columns,
    /// starting at `first_row`.
    ///
    /// # Panics
    /// If the sizes do not fit, or the rows of `sum` are not contiguous.
    pub fn add_product(&self, left: ArrayView2<f32>, first_row: usize, sum: ArrayViewMut2<f32>) {
        assert!(first_row + left.ncols() <= self.rows && sum.dim() == (left.nrows(), self.columns));
        if left.is_empty() || sum.is_empty() {
            return;
        }
        assert!(sum.ncols() == 1 || sum.stride_of(Axis(1)) == 1);
        if left.stride_of(Axis(1)) == 1 {
            Arch::new().dispatch(Product { left, right: self, first_row, sum });
        } else {
            Arch::new().dispatch(Product {
                left: left.as_standard_layout().view(),
                right: self,
                first_row,
                sum,
            });
        }
    }
}

struct Product<'a, 'b, 'c> {
    left: ArrayView2<'a, f32>,
    right: &'b Packed,
    first_row: usize,
    sum: ArrayViewMut2<'c, f32>,
}

impl WithSimd for Product<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match S::F32_LANES {
            16 => self.run::<S, 1>(simd),
            8 => self.run::<S, 2>(simd),
            4 => self.run::<S, 4>(simd),
            _ => self.run::<S, PANEL>(simd),
        }
    }
}

impl Product<'_, '_, '_> {
    #[inline(always)]
    fn run<S: Simd, const VECTORS: usize>(mut self, simd: S) {
        let width = (CACHED_ROWS / self.left.ncols()).max(1) * PANEL;
        for start in (0..self.right.columns).step_by(width) {
            let end = self.right.columns.min(start + width);
            let mut row = 0;
            while row < self.left.nrows() {
                row += match self.left.nrows() - row {
                    6.. => self.strip::<S, 6, VECTORS>(simd, row, start, end),
                    2.. => self.strip::<S, 2, VECTORS>(simd, row, start, end),
                    _ => self.strip::<S, 1, VECTORS>(simd, row, start, end),
                };
            }
        }
    }

    /// Computes `ROWS` rows of the columns `start..end`, and returns `ROWS`.
    #[inline(always)]
    fn strip<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        row: usize,
        start: usize,
        end: usize,
    ) -> usize {
        let depth = self.left.ncols();
        let mut left: [&[f32]; ROWS] = [&[]; ROWS];
        for (offset, slot) in left.iter_mut().enumerate() {
            *slot = self.left.row(row + offset).to_slice().unwrap_or_default();
        }
        let mut strip = self.sum.slice_mut(s![row..row + ROWS, ..]);
        let mut rows = strip.outer_iter_mut();
        let mut sums: [&mut [f32]; ROWS] =
            std::array::from_fn(|_| rows.next().and_then(|row| row.into_slice()).unwrap_or_default());
        for column in (start..end).step_by(PANEL) {
            let panel = &self.right.panels[column / PANEL * self.right.rows + self.first_row..][..depth];
            let tile = tile::<S, ROWS, VECTORS>(simd, left, panel);
            for (sum, vectors) in sums.iter_mut().zip(&tile) {
                let values: &[f32] = pulp::bytemuck::cast_slice(vectors);
                match sum[column..].first_chunk_mut::<PANEL>() {
                    Some(whole) => {
                        for (x, y) in S::as_mut_simd_f32s(whole).0.iter_mut().zip(vectors) {
                            *x = simd.add_f32s(*x, *y);
                        }
                    }
                    None => sum[column..].iter_mut().zip(values).for_each(|(x, y)| *x += y),
                }
            }
        }
        ROWS
    }
}

/// The innermost loop: its sums stay in registers.
#[inline(always)]
fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    mut left: [&[f32]; ROWS],
    panel: &[PanelRow],
) -> [[S::f32s; VECTORS]; ROWS] {
    for row in &mut left {
        *row = &row[..panel.len()];
    }
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    for (step, right) in panel.iter().enumerate() {
        let right = S::as_simd_f32s(&right.0).0;
        for row in 0..ROWS {
            let factor = simd.splat_f32s(left[row][step]);
            for vector in 0..VECTORS {
                sums[row][vector] = simd.mul_add_e_f32s(factor, right[vector], sums[row][vector]);
            }
        }
    }
    // Returning `sums` itself would give them an address, and the loop would store each at every step.
    let mut result = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    for row in 0..ROWS {
        for vector in 0..VECTORS {
            result[row][vector] = simd.add_f32s(result[row][vector], sums[row][vector]);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_any_shape_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (rows, depth, columns) = (random.usize(0..20), random.usize(0..200), random.usize(0..200));
            let left = Array2::from_shape_fn((rows, depth), |_| random.f32() - 0.5);
            let right = Array2::from_shape_fn((depth, columns), |_| random.f32() - 0.5);
            let transposed = right.t().as_standard_layout().into_owned();
            let packed = Packed::new(if random.bool() { right.view() } else { transposed.t() });
            let mut portable = Array2::zeros((rows, columns));
            if !left.is_empty() {
                let product =
                    Product { left: left.view(), right: &packed, first_row: 0, sum: portable.view_mut() };
                product.with_simd(pulp::Scalar::new());
            }
            for result in [packed.product(left.view()), portable] {
                for ((row, column), value) in result.indexed_iter() {
                    let expected: f32 = (0..depth).map(|k| left[[row, k]] * right[[k, column]]).sum();
                    assert!((value - expected).abs() < 1e-4);
                }
            }
        }
    }
}
