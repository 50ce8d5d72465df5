//! The crate through its public interface.
#![allow(clippy::unwrap_used)]

mod archives;
mod outside;
mod text_files;

use std::path::Path;

use ndarray::{Array2, array};
use preenhance_kaldi_io::{ArkReader, ArkWriter, Mode, Script, Value};

fn matrix() -> Array2<f32> {
    Array2::from_shape_fn((20, 3), |(row, column)| (row as f32 * 0.7 + column as f32).sin() * 30.0)
}

fn every_kind() -> Vec<Value> {
    vec![
        Value::FloatMatrix(matrix()),
        Value::DoubleMatrix(array![[1.0, -2.5], [0.125, 4e9]].reversed_axes()),
        Value::FloatVector(array![1.0, 1e-20]),
        Value::DoubleVector(array![0.5, 3.0]),
        Value::Integers(vec![3, -1, 70_000]),
    ]
}

fn write_ark(path: &Path, values: &[Value], mode: Mode) -> Script {
    let mut writer = ArkWriter::create(path, mode).unwrap();
    values.iter().enumerate().for_each(|(index, value)| writer.write(&format!("key{index}"), value).unwrap());
    writer.finish().unwrap()
}

fn read_ark(path: &Path) -> Vec<(String, Value)> {
    ArkReader::open(path).unwrap().map(Result::unwrap).collect()
}
