//! Products in 16-bit integers, which AVX2 multiplies twice as fast as floats.
//!
//! Rows on the left and columns on the right are scaled to a length that 16 bits hold. By the Cauchy-Schwarz
//! inequality no sum then overflows 32 bits, and the error is less than that of storing weights as halves.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use pulp::x86::V3;
use pulp::{bytemuck, cast, f32x8, i16x16, i32x8};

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

impl Rounded {
    /// Lays out `matrix`, if the CPU has AVX2.
    pub fn new(matrix: ArrayView2<f32>) -> Option<Self> {
        let (simd, (rows, columns)) = (V3::try_new()?, matrix.dim());
        let (values, pairs) =
            (matrix.as_slice_memory_order().filter(|all| !all.is_empty())?, rows.div_ceil(2));
        let (by_rows, by_columns) = (matrix.is_standard_layout(), matrix.t().is_standard_layout());
        let mut panels = vec![PanelRows([[0; 2]; PANEL]); pairs * columns.div_ceil(PANEL)];
        let mut squares = vec![0.0; columns];
        if by_rows {
            for row in values.chunks_exact(columns) {
                squares.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
            }
        } else if by_columns {
            squares = values.chunks_exact(rows).map(|column| dot(column, column)).collect();
        } else {
            return None;
        }
        let unit = unit_for(squares.into_iter().fold(0.0, f32::max));
        let scale = unit.recip();
        if by_rows {
            for (index, row) in values.chunks_exact(columns).enumerate() {
                for (panel, part) in row.chunks(PANEL).enumerate() {
                    let places = panels[panel * pairs + index / 2].0.iter_mut();
                    places.zip(part).for_each(|(pair, x)| pair[index % 2] = rounded(x * scale));
                }
            }
        } else {
            for (index, column) in values.chunks_exact(rows).enumerate() {
                for (rows, part) in panels[index / PANEL * pairs..].iter_mut().zip(column.chunks(2)) {
                    rows.0[index % PANEL] =
                        [part[0], *part.get(1).unwrap_or(&0.0)].map(|x| rounded(x * scale));
                }
            }
        }
        Some(Self { simd, dim: (rows, columns), unit, panels })
    }

    /// Adds the product of some of the `left` rows and this matrix to `sum`.
    pub fn add_product(&self, left: &RoundedRows, rows: Range<usize>, mut sum: ArrayViewMut2<f32>) {
        assert!(left.pairs == self.dim.0.div_ceil(2) && sum.dim() == (rows.len(), self.dim.1));
        let mut sums = sum.axis_iter_mut(Axis(0)).map(|row| row.into_slice().unwrap_or_default());
        self.simd.vectorize(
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
                    Some(whole) => (0..PANEL).for_each(|at| whole[at] += units[row] * values[at]),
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
        let (pairs, matrix) = (matrix.ncols().div_ceil(2), matrix.as_standard_layout());
        let rows = || matrix.as_slice().unwrap_or_default().chunks_exact(matrix.ncols());
        let (mut integers, mut units) = (vec![[0; 2]; matrix.nrows() * pairs], vec![0.0; matrix.nrows()]);
        vectorised(
            #[inline(always)]
            || {
                for (unit, row) in units.iter_mut().zip(rows()) {
                    *unit = unit_for(dot(row, row));
                }
                for ((integers, row), unit) in integers.chunks_exact_mut(pairs).zip(rows()).zip(&units) {
                    let scale = unit.recip();
                    for (integer, x) in integers.as_flattened_mut().iter_mut().zip(row) {
                        *integer = rounded(x * scale);
                    }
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
