//! Engines in process, on sherpa-onnx.
//!
//! That library ends the process when it meets a model that it cannot use, so every file is checked first.

mod hub;
mod moonshine;
mod onnx;
mod piper;

use std::fmt::Display;
use std::path::Path;

pub use moonshine::Moonshine;
pub use piper::PiperVoice;

use crate::BridgeError;

fn unusable(path: &Path, cause: impl Display) -> BridgeError {
    BridgeError::Model { path: path.into(), cause: cause.to_string() }
}

/// Reads a file and hands it to `parse`. Either's failure names the file.
fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, String>) -> Result<T, BridgeError> {
    parse(&std::fs::read(path).map_err(|cause| unusable(path, cause))?).map_err(|cause| unusable(path, cause))
}

fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    serde_json::from_slice(bytes).map_err(|cause| cause.to_string())
}

/// A path as sherpa-onnx takes it.
fn setting(path: &Path) -> Option<String> {
    Some(path.to_string_lossy().into())
}
