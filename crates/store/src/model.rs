//! Model files: safetensors, with the model's kind, format version and settings in the metadata.

use std::collections::{BTreeMap, HashMap};

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::{Array, ArrayView, Dimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// All metadata is JSON under this one key, since several keys would be written in random order.
const KEY: &str = "preenhance";

/// Why a model cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The bytes are not a whole, valid model.
    #[error("the model is damaged or is not a preenhance model: {0}")]
    Damaged(String),
    /// The model is for another job.
    #[error("wrong kind of model: it is \"{found}\", and this needs \"{expected}\"")]
    WrongKind {
        /// The kind that was asked for.
        expected: String,
        /// The file's kind.
        found: String,
    },
    /// A later release wrote the model.
    #[error("the model is newer than this program: its format is {found}, and the newest known is {known}")]
    Newer {
        /// The newest format version that this release reads.
        known: u32,
        /// The file's format version.
        found: u32,
    },
}

impl ModelError {
    /// [`ModelError::Damaged`], for any cause.
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    kind: String,
    version: u32,
    checksum: u32,
    settings: serde_json::Value,
}

/// A CRC-32 of the tensors' bytes, in the order of their names.
fn checksum(mut tensors: Vec<(&str, &[u8])>) -> u32 {
    tensors.sort_by_key(|&(name, _)| name);
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|(_, bytes)| hasher.update(bytes));
    hasher.finalize()
}

/// How a tensor's numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 16 bits: enough for a network's weights.
    Half,
    /// 32 bits: exact.
    Single,
}

/// Collects a model's tensors, and gives the file's bytes.
#[derive(Default)]
pub struct ModelWriter {
    tensors: BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>,
}

impl ModelWriter {
    /// Adds a tensor, in place of any that has its name.
    pub fn add<D: Dimension>(&mut self, name: &str, values: ArrayView<f32, D>, precision: Precision) {
        let (dtype, bytes) = match precision {
            Precision::Half => {
                (Dtype::F16, values.iter().flat_map(|&x| f16::from_f32(x).to_le_bytes()).collect())
            }
            Precision::Single => (Dtype::F32, values.iter().flat_map(|x| x.to_le_bytes()).collect()),
        };
        self.tensors.insert(name.into(), (dtype, values.shape().into(), bytes));
    }

    /// The file's bytes. The same model always gives the same bytes.
    pub fn finish(self, kind: &str, version: u32, settings: &impl Serialize) -> Result<Vec<u8>, ModelError> {
        let header = Header {
            kind: kind.into(),
            version,
            checksum: checksum(
                self.tensors.iter().map(|(name, (_, _, bytes))| (&name[..], &bytes[..])).collect(),
            ),
            settings: serde_json::to_value(settings).map_err(ModelError::damaged)?,
        };
        let metadata =
            HashMap::from([(KEY.into(), serde_json::to_string(&header).map_err(ModelError::damaged)?)]);
        let views = self.tensors.iter().map(|(name, (dtype, shape, bytes))| {
            TensorView::new(*dtype, shape.clone(), bytes).map(|view| (name, view))
        });
        let views = views.collect::<Result<Vec<_>, _>>().map_err(ModelError::damaged)?;
        safetensors::serialize(views, Some(metadata)).map_err(ModelError::damaged)
    }
}

/// An opened model file, whose checksum is right.
pub struct ModelFile<'a> {
    header: Header,
    tensors: SafeTensors<'a>,
}

impl<'a> ModelFile<'a> {
    /// Opens a model of any kind.
    pub fn open(bytes: &'a [u8]) -> Result<Self, ModelError> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(ModelError::damaged)?;
        let json = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let json = json.ok_or_else(|| ModelError::damaged("it has no preenhance metadata"))?;
        let header: Header = serde_json::from_str(json).map_err(ModelError::damaged)?;
        let tensors = SafeTensors::deserialize(bytes).map_err(ModelError::damaged)?;
        if checksum(tensors.iter().map(|(name, view)| (name, view.data())).collect()) != header.checksum {
            return Err(ModelError::damaged("its checksum is wrong"));
        }
        Ok(Self { header, tensors })
    }

    /// What the model is for, such as `aligner`.
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// Checks the kind, and that the format is no newer than `known`. Returns the format version.
    pub fn require(&self, kind: &str, known: u32) -> Result<u32, ModelError> {
        match self.header.version {
            _ if self.kind() != kind => {
                Err(ModelError::WrongKind { expected: kind.into(), found: self.kind().into() })
            }
            found if found > known => Err(ModelError::Newer { known, found }),
            found => Ok(found),
        }
    }

    /// The settings that were given to [`ModelWriter::finish`].
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        T::deserialize(&self.header.settings).map_err(ModelError::damaged)
    }

    /// A tensor of finite numbers. The caller checks its sizes.
    pub fn tensor<D: Dimension>(&self, name: &str) -> Result<Array<f32, D>, ModelError> {
        let view = self.tensors.tensor(name).map_err(ModelError::damaged)?;
        let values: Vec<f32> = match view.dtype() {
            Dtype::F32 => view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            Dtype::F16 => {
                let halves: Vec<f16> =
                    view.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes)).collect();
                halves.to_f32_vec()
            }
            other => return Err(ModelError::damaged(format!("tensor {name} has the type {other:?}"))),
        };
        if !values.iter().fold(true, |finite, x| finite & x.is_finite()) {
            return Err(ModelError::damaged(format!("tensor {name} holds a number that is not finite")));
        }
        Array::from_shape_vec(view.shape(), values)
            .and_then(Array::into_dimensionality)
            .map_err(|_| ModelError::damaged(format!("tensor {name} has the shape {:?}", view.shape())))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    fn sample() -> Vec<u8> {
        let mut writer = ModelWriter::default();
        writer.add("exact", array![[0.1, 2.0], [3.0, -4.0]].view(), Precision::Single);
        writer.add("rough", array![[0.5, 1024.0]].view(), Precision::Half);
        writer.finish("toy", 2, &[7, 8]).unwrap()
    }

    #[test]
    fn a_model_comes_back() {
        let bytes = sample();
        let file = ModelFile::open(&bytes).unwrap();
        assert_eq!(file.require("toy", 3).unwrap(), 2);
        assert_eq!(file.settings::<[u8; 2]>().unwrap(), [7, 8]);
        let (exact, rough): (Array2<f32>, Array2<f32>) =
            (file.tensor("exact").unwrap(), file.tensor("rough").unwrap());
        assert_eq!((exact, rough), (array![[0.1, 2.0], [3.0, -4.0]], array![[0.5, 1024.0]]));
    }

    #[test]
    fn damage_age_and_kind_are_told_apart() {
        let mut bytes = sample();
        let file = ModelFile::open(&bytes).unwrap();
        assert!(matches!(file.require("toy", 1), Err(ModelError::Newer { known: 1, found: 2 })));
        assert!(matches!(file.require("other", 2), Err(ModelError::WrongKind { .. })));
        for length in 0..bytes.len() {
            assert!(matches!(ModelFile::open(&bytes[..length]), Err(ModelError::Damaged(_))));
        }
        *bytes.last_mut().unwrap() ^= 1;
        assert!(matches!(ModelFile::open(&bytes), Err(ModelError::Damaged(_))));
    }
}
