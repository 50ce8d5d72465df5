//! Kaldi's three kinds of compressed matrix.

use std::io::BufRead;

use ndarray::Array2;

use crate::Fault;
use crate::input::{Input, to_count};
use crate::value::shaped;

struct Header {
    minimum: f32,
    range: f32,
    rows: usize,
    columns: usize,
}

impl Header {
    fn read(input: &mut Input<impl BufRead>) -> Result<Self, Fault> {
        let header = Self {
            minimum: f32::from_le_bytes(input.array()?),
            range: f32::from_le_bytes(input.array()?),
            rows: to_count(i32::from_le_bytes(input.array()?))?,
            columns: to_count(i32::from_le_bytes(input.array()?))?,
        };
        // For an empty matrix, Kaldi writes one more field of zeros.
        if header.columns == 0 && input.peek()? == Some(0) {
            input.array::<4>()?;
        }
        Ok(header)
    }

    fn count(&self) -> u64 {
        self.rows as u64 * self.columns as u64
    }

    fn level(&self, code: f32, top: f32) -> f32 {
        self.minimum + self.range / top * code
    }
}

/// `CM2` and `CM3`: even steps over the whole range, row after row.
pub(crate) fn read_uniform<Code: Into<f32> + Copy, const SIZE: usize>(
    input: &mut Input<impl BufRead>,
    decode: impl Fn([u8; SIZE]) -> Code,
    top: Code,
) -> Result<Array2<f32>, Fault> {
    let header = Header::read(input)?;
    let values = input.items(header.count(), |bytes| header.level(decode(bytes).into(), top.into()))?;
    shaped(header.rows, header.columns, values)
}

/// `CM`: column after column, in bytes that are linear between the column's extremes and quartiles.
pub(crate) fn read_with_quartiles(input: &mut Input<impl BufRead>) -> Result<Array2<f32>, Fault> {
    let header = Header::read(input)?;
    let level = |bytes| header.level(u16::from_le_bytes(bytes).into(), u16::MAX.into());
    let levels = input.items(4 * header.columns as u64, level)?;
    let codes = input.items(header.count(), u8::from_le_bytes)?;
    let mut values = vec![0.0; codes.len()];
    let columns = codes.chunks_exact(header.rows.max(1)).zip(levels.as_chunks::<4>().0);
    for (column, (codes, &[lowest, lower, upper, highest])) in columns.enumerate() {
        for (value, &code) in values[column..].iter_mut().step_by(header.columns).zip(codes) {
            // Without branches, which these codes would defeat.
            let between = |from: u8, to: u8| f32::from(code.clamp(from, to) - from) / f32::from(to - from);
            *value = lowest
                + (lower - lowest) * between(0, 64)
                + (upper - lower) * between(64, 192)
                + (highest - upper) * between(192, 255);
        }
    }
    shaped(header.rows, header.columns, values)
}
