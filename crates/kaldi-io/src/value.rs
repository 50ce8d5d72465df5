//! Matrices and vectors, as archives hold them.

use std::fmt::Debug;
use std::io::{self, BufRead, Write};

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::input::{Input, parse, sized_integer};
use crate::{Fault, compressed};

/// How values are written. Readers tell by themselves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Mode {
    /// Kaldi's default.
    #[default]
    Binary,
    /// What Kaldi writes for `ark,t:`.
    Text,
}

/// One entry of an archive.
///
/// Text does not state a precision, and compressed matrices have none: both are read as `f32`.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Features, with one row for each frame.
    FloatMatrix(Array2<f32>),
    /// Statistics, such as those for mean and variance normalisation.
    DoubleMatrix(Array2<f64>),
    /// Weights, confidences or i-vectors.
    FloatVector(Array1<f32>),
    /// A vector in double precision.
    DoubleVector(Array1<f64>),
    /// An alignment, or a sequence of symbols.
    Integers(Vec<i32>),
}

impl Value {
    /// The numbers as an `f32` matrix. A vector becomes one row, or none if it is empty.
    pub fn into_matrix(self) -> Array2<f32> {
        let row = |vector: Array1<f32>| {
            if vector.is_empty() { Array2::zeros((0, 0)) } else { vector.insert_axis(Axis(0)) }
        };
        match self {
            Self::FloatMatrix(matrix) => matrix,
            Self::DoubleMatrix(matrix) => matrix.mapv(|value| value as f32),
            Self::FloatVector(vector) => row(vector),
            Self::DoubleVector(vector) => row(vector.mapv(|value| value as f32)),
            Self::Integers(integers) => row(integers.iter().map(|&value| value as f32).collect()),
        }
    }

    /// Reads a value whose mode `input` already knows.
    pub(crate) fn read(input: &mut Input<impl BufRead>) -> Result<Self, Fault> {
        if input.binary { read_binary(input) } else { read_text(input) }
    }

    /// Reads a model's vector or matrix, which in text may start on a later line.
    pub(crate) fn read_numbers(input: &mut Input<impl BufRead>) -> Result<Array2<f32>, Fault> {
        if !input.binary {
            input.skip_while(|byte| byte.is_ascii_whitespace())?;
        }
        Self::read(input).map(Self::into_matrix)
    }

    /// Writes the value, with the binary marker if there is one.
    pub(crate) fn write(&self, mode: Mode, output: &mut Vec<u8>) -> io::Result<()> {
        match (mode, self) {
            (Mode::Binary, Self::FloatMatrix(matrix)) => {
                binary("FM", matrix.shape(), matrix, f32::to_le_bytes, output)
            }
            (Mode::Binary, Self::DoubleMatrix(matrix)) => {
                binary("DM", matrix.shape(), matrix, f64::to_le_bytes, output)
            }
            (Mode::Binary, Self::FloatVector(vector)) => {
                binary("FV", vector.shape(), vector, f32::to_le_bytes, output)
            }
            (Mode::Binary, Self::DoubleVector(vector)) => {
                binary("DV", vector.shape(), vector, f64::to_le_bytes, output)
            }
            (Mode::Binary, Self::Integers(integers)) => {
                binary("", &[integers.len()], integers, with_size, output)
            }
            (Mode::Text, Self::FloatMatrix(matrix)) => text_matrix(matrix.view(), output),
            (Mode::Text, Self::DoubleMatrix(matrix)) => text_matrix(matrix.view(), output),
            (Mode::Text, Self::FloatVector(vector)) => text_vector(vector.view(), output),
            (Mode::Text, Self::DoubleVector(vector)) => text_vector(vector.view(), output),
            (Mode::Text, Self::Integers(integers)) => {
                text_row(integers, output).and_then(|()| writeln!(output))
            }
        }
    }
}

fn read_binary(input: &mut Input<impl BufRead>) -> Result<Value, Fault> {
    if input.peek()? == Some(4) {
        let count = input.count()? as u64;
        let integers = input.items(count, |bytes: [u8; 5]| bytes)?.into_iter().map(sized_integer);
        return integers.collect::<Result<_, _>>().map(Value::Integers);
    }
    Ok(match input.token()?.as_str() {
        "FM" => Value::FloatMatrix(binary_matrix(input, f32::from_le_bytes)?),
        "DM" => Value::DoubleMatrix(binary_matrix(input, f64::from_le_bytes)?),
        "FV" => Value::FloatVector(binary_vector(input, f32::from_le_bytes)?),
        "DV" => Value::DoubleVector(binary_vector(input, f64::from_le_bytes)?),
        "CM" => Value::FloatMatrix(compressed::read_with_quartiles(input)?),
        "CM2" => Value::FloatMatrix(compressed::read_uniform(input, u16::from_le_bytes, u16::MAX)?),
        "CM3" => Value::FloatMatrix(compressed::read_uniform(input, u8::from_le_bytes, u8::MAX)?),
        other => return Err(Fault::unexpected("a matrix or vector", other)),
    })
}

fn binary_matrix<T, const SIZE: usize>(
    input: &mut Input<impl BufRead>,
    decode: impl Fn([u8; SIZE]) -> T,
) -> Result<Array2<T>, Fault> {
    let (rows, columns) = (input.count()?, input.count()?);
    shaped(rows, columns, input.items(rows as u64 * columns as u64, decode)?)
}

fn binary_vector<T, const SIZE: usize>(
    input: &mut Input<impl BufRead>,
    decode: impl Fn([u8; SIZE]) -> T,
) -> Result<Array1<T>, Fault> {
    let count = input.count()?;
    Ok(input.items(count as u64, decode)?.into())
}

/// An empty matrix has no rows and no columns, as in Kaldi, whatever the file claims for one of them.
pub(crate) fn shaped<T>(rows: usize, columns: usize, values: Vec<T>) -> Result<Array2<T>, Fault> {
    let shape = if values.is_empty() { (0, 0) } else { (rows, columns) };
    Array2::from_shape_vec(shape, values).map_err(|cause| Fault::Inconsistent(cause.to_string()))
}

/// Integers stand bare on one line, a vector in brackets on one line, and a matrix in brackets on several.
fn read_text(input: &mut Input<impl BufRead>) -> Result<Value, Fault> {
    let within_line = |byte: u8| byte != b'\n' && byte.is_ascii_whitespace();
    let mut word = Vec::new();
    if input.skip_while(within_line)?.ok_or(Fault::CutShort)? != b'[' {
        let mut integers = Vec::new();
        while input.skip_while(within_line)?.is_some_and(|byte| byte != b'\n') {
            input.word(None, &mut word)?;
            integers.push(parse(&word, "an integer, or a matrix or vector in brackets")?);
        }
        return Ok(Value::Integers(integers));
    }
    input.advance();
    let (mut values, mut rows, mut columns, mut is_matrix) = (Vec::new(), 0, 0, false);
    loop {
        let next = input.skip_while(within_line)?.ok_or(Fault::CutShort)?;
        if !matches!(next, b'\n' | b';' | b']') {
            input.word(Some(b']'), &mut word)?;
            values.push(parse(&word, "a number")?);
            continue;
        }
        input.advance();
        match values.len() - rows * columns {
            0 => {}
            length if rows == 0 || length == columns => (rows, columns) = (rows + 1, length),
            length => {
                return Err(Fault::Inconsistent(format!(
                    "row {} has {length} numbers, not {columns}",
                    rows + 1
                )));
            }
        }
        if next == b']' {
            return Ok(if is_matrix {
                Value::FloatMatrix(shaped(rows, columns, values)?)
            } else {
                Value::FloatVector(values.into())
            });
        }
        is_matrix = true;
    }
}

fn with_size(integer: i32) -> [u8; 5] {
    let [first, second, third, fourth] = integer.to_le_bytes();
    [4, first, second, third, fourth]
}

fn binary<'a, T: Copy + 'a, const SIZE: usize>(
    tag: &str,
    shape: &[usize],
    values: impl IntoIterator<Item = &'a T>,
    encode: impl Fn(T) -> [u8; SIZE],
    output: &mut Vec<u8>,
) -> io::Result<()> {
    write!(output, "\0B{tag}{}", if tag.is_empty() { "" } else { " " })?;
    let count: usize = shape.iter().product();
    for &size in shape {
        // Kaldi refuses a matrix that is empty in one direction only.
        output.extend(with_size(i32::try_from(size.min(count)).map_err(io::Error::other)?));
    }
    output.reserve(count * SIZE);
    values.into_iter().for_each(|&value| output.extend_from_slice(&encode(value)));
    Ok(())
}

fn text_matrix(matrix: ArrayView2<impl Debug>, output: &mut Vec<u8>) -> io::Result<()> {
    write!(output, " [")?;
    for row in matrix.rows() {
        write!(output, "\n  ")?;
        text_row(row, output)?;
    }
    writeln!(output, "{}]", if matrix.nrows() == 0 { " " } else { "" })
}

fn text_vector(vector: ArrayView1<impl Debug>, output: &mut Vec<u8>) -> io::Result<()> {
    write!(output, " [ ")?;
    text_row(vector, output)?;
    writeln!(output, "]")
}

/// `Debug` gives the shortest digits that read back exactly, with a point that tells kaldiio they are floats.
fn text_row(values: impl IntoIterator<Item = impl Debug>, output: &mut Vec<u8>) -> io::Result<()> {
    values.into_iter().try_for_each(|value| write!(output, "{value:?} "))
}
