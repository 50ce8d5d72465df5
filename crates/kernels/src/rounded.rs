//! Products in 16-bit integers, which AVX2 multiplies twice as fast as floats.
//!
//! Rows on the left and columns on the right are scaled to a length that 16 bits hold. By the Cauchy-Schwarz
//! inequality no sum then overflows 32 bits, and the error is less than that of storing weights as halves.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use pulp::x86::V3;
use pulp::{Simd, bytemuck, cast, f32x8, i16x16, i32x8};

use crate::elementwise::{ROUNDER, vectorised};
use crate::lanes::dot;
use crate::product::PANEL;

/// The length of a scaled row or column.
const LENGTH: f32 = 32_000.0;

/// Two rows of a panel, with each column's pair side by side.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct PanelRows([[i16; 2]; PANEL]);

#[derive(Clone, Debug)]
pub(crate) struct Rounded {
    simd: V3,
    dim: (usize, usize),
    /// What one step of the integers stands for.
    unit: f32,
    panels: Vec<PanelRows>,
}

#[inline(always)]
fn unit_for(squared_length: f32) -> f32 {
    (squared_length + 1e-30).sqrt() / LENGTH
}

#[inline(always)]
fn rounded(x: f32) -> i16 {
    (x + ROUNDER).to_bits() as i16
}

/// Fills `panels` from a matrix that is stored row by row, and returns their unit.
fn lay_out_rows(values: &[f32], (rows, columns): (usize, usize), panels: &mut [PanelRows]) -> f32 {
    vectorised(
        #[inline(always)]
        || {
            let mut squares = vec![0.0; columns];
            for row in values.chunks_exact(columns) {
                squares.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
            }
            let unit = unit_for(squares.into_iter().fold(0.0, f32::max));
            let (scale, zeros) = (unit.recip(), vec![0.0; columns]);
            let mut line = vec![[0; 2]; columns.next_multiple_of(PANEL)];
            for (index, two) in values.chunks(2 * columns).enumerate() {
                let second = two.get(columns..2 * columns).unwrap_or(&zeros);
                for ((pair, x), y) in line.iter_mut().zip(two).zip(second) {
                    *pair = [rounded(x * scale), rounded(y * scale)];
                }
                for (panel, part) in line.as_chunks().0.iter().enumerate() {
                    panels[panel * rows.div_ceil(2) + index].0 = *part;
                }
            }
            unit
        },
    )
}

/// The same for a matrix that is stored column by column.
fn lay_out_columns(values: &[f32], (rows, _): (usize, usize), panels: &mut [PanelRows]) -> f32 {
    vectorised(
        #[inline(always)]
        || {
            let unit =
                unit_for(values.chunks_exact(rows).map(|column| dot(column, column)).fold(0.0, f32::max));
            let mut line = vec![[0; 2]; rows.div_ceil(2)];
            for (index, column) in values.chunks_exact(rows).enumerate() {
                round_into(&mut line, column, unit);
                for (rows, pair) in panels[index / PANEL * line.len()..].iter_mut().zip(&line) {
                    rows.0[index % PANEL] = *pair;
                }
            }
            unit
        },
    )
}

#[inline(always)]
fn round_into(pairs: &mut [[i16; 2]], values: &[f32], unit: f32) {
    let scale = unit.recip();
    for (integer, x) in pairs.as_flattened_mut().iter_mut().zip(values) {
        *integer = rounded(x * scale);
    }
}

impl Rounded {
    /// Lays out `matrix`, if the CPU has AVX2.
    pub fn new(matrix: ArrayView2<f32>) -> Option<Self> {
        let (simd, (rows, columns)) = (V3::try_new()?, matrix.dim());
        let (values, pairs) =
            (matrix.as_slice_memory_order().filter(|all| !all.is_empty())?, rows.div_ceil(2));
        let mut panels = vec![PanelRows([[0; 2]; PANEL]); pairs * columns.div_ceil(PANEL)];
        let lay_out = if matrix.is_standard_layout() {
            lay_out_rows
        } else if matrix.t().is_standard_layout() {
            lay_out_columns
        } else {
            return None;
        };
        let unit = lay_out(values, (rows, columns), &mut panels);
        Some(Self { simd, dim: (rows, columns), unit, panels })
    }

    /// Adds the product of some of the `left` rows and this matrix to `sum`.
    pub fn add_product(&self, left: &RoundedRows, rows: Range<usize>, mut sum: ArrayViewMut2<f32>) {
        assert!(left.pairs == self.dim.0.div_ceil(2) && sum.dim() == (rows.len(), self.dim.1));
        let mut sums = sum.axis_iter_mut(Axis(0)).map(|row| row.into_slice().unwrap_or_default());
        vectorised(
            #[inline(always)]
            || {
                let mut row = rows.start;
                while row < rows.end {
                    row += match rows.end - row {
                        6.. => self.strip::<6>(left, row, &mut sums),
                        2.. => self.strip::<2>(left, row, &mut sums),
                        _ => self.strip::<1>(left, row, &mut sums),
                    };
                }
            },
        );
    }

    /// Multiplies `ROWS` rows from `first` on, and returns `ROWS`.
    #[inline(always)]
    fn strip<'a, const ROWS: usize>(
        &self,
        all: &RoundedRows,
        first: usize,
        sums: &mut impl Iterator<Item = &'a mut [f32]>,
    ) -> usize {
        let (simd, pairs) = (self.simd, all.pairs);
        let left: [_; ROWS] = std::array::from_fn(|row| &all.integers[(first + row) * pairs..]);
        let units: [_; ROWS] = std::array::from_fn(|row| all.units[first + row] * self.unit);
        let sums: [&mut [f32]; ROWS] = std::array::from_fn(|_| sums.next().unwrap_or_default());
        for (panel, column) in self.panels.chunks_exact(pairs).zip((0..).step_by(PANEL)) {
            let tile = tile(simd, left, panel);
            for row in 0..ROWS {
                let values: &[f32] = bytemuck::cast_slice(&tile[row]);
                match sums[row][column..].first_chunk_mut::<PANEL>() {
                    Some(whole) => {
                        for (x, vector) in V3::as_mut_simd_f32s(whole).0.iter_mut().zip(tile[row]) {
                            *x = simd.add_f32s(*x, simd.mul_f32s(simd.splat_f32s(units[row]), vector));
                        }
                    }
                    None => {
                        sums[row][column..].iter_mut().zip(values).for_each(|(x, y)| *x += units[row] * y)
                    }
                }
            }
        }
        ROWS
    }
}

/// The left-hand matrix, with a unit for each row.
pub(crate) struct RoundedRows {
    pairs: usize,
    integers: Vec<[i16; 2]>,
    units: Vec<f32>,
}

impl RoundedRows {
    pub fn new(matrix: ArrayView2<f32>) -> Self {
        if !matrix.is_standard_layout() {
            // This is several times as fast as `as_standard_layout`.
            let mut copy = Array2::zeros(matrix.dim());
            copy.assign(&matrix);
            return Self::new(copy.view());
        }
        let pairs = matrix.ncols().div_ceil(2);
        let rows = || matrix.as_slice().unwrap_or_default().chunks_exact(matrix.ncols());
        let (mut integers, mut units) = (vec![[0; 2]; matrix.nrows() * pairs], vec![0.0; matrix.nrows()]);
        vectorised(
            #[inline(always)]
            || {
                for (unit, row) in units.iter_mut().zip(rows()) {
                    *unit = unit_for(dot(row, row));
                }
                for ((integers, row), unit) in integers.chunks_exact_mut(pairs).zip(rows()).zip(&units) {
                    round_into(integers, row, *unit);
                }
            },
        );
        Self { pairs, integers, units }
    }
}

/// The innermost loop.
#[inline(always)]
fn tile<const ROWS: usize>(
    simd: V3,
    mut left: [&[[i16; 2]]; ROWS],
    panel: &[PanelRows],
) -> [[f32x8; 2]; ROWS] {
    for row in &mut left {
        *row = &row[..panel.len()];
    }
    let mut sums: [[i32x8; 2]; ROWS] = [[simd.splat_i32x8(0); 2]; ROWS];
    for (step, right) in panel.iter().enumerate() {
        let right: [i16x16; 2] = cast(right.0);
        for row in 0..ROWS {
            let factors: i16x16 = cast(simd.splat_i32x8(cast(left[row][step])));
            for half in 0..2 {
                let products = simd.multiply_wrapping_add_adjacent_i16x16(factors, right[half]);
                sums[row][half] = simd.wrapping_add_i32x8(sums[row][half], products);
            }
        }
    }
    let mut result = [[simd.splat_f32x8(0.0); 2]; ROWS];
    for row in 0..ROWS {
        for half in 0..2 {
            result[row][half] = simd.convert_i32x8_to_f32x8(sums[row][half]);
        }
    }
    result
}
