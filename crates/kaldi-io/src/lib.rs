//! Kaldi's files: archives, script files, data folders, GMM models, symbol tables and configurations.
//!
//! ```
//! use ndarray::array;
//! use preenhance_kaldi_io::{ArkReader, ArkWriter, Mode, Value};
//!
//! let features = Value::FloatMatrix(array![[1.0, 2.0], [3.0, 4.0]]);
//! let mut bytes = Vec::new();
//! let mut writer = ArkWriter::new(&mut bytes, "feats.ark", Mode::Binary);
//! writer.write("first", &features)?;
//! writer.finish()?;
//!
//! for entry in ArkReader::new(bytes.as_slice(), "feats.ark") {
//!     assert_eq!(entry?, ("first".to_owned(), features.clone()));
//! }
//! # Ok::<(), preenhance_kaldi_io::KaldiError>(())
//! ```
//!
//! No size in a file is taken on trust: memory grows only with the bytes that are really there. A command in
//! a script file runs only with [`Commands::Allow`].

mod ark;
mod compressed;
mod config;
mod data_folder;
mod error;
mod input;
mod location;
mod model;
mod script;
mod symbols;
mod table;
mod value;

pub use ark::{ArkReader, ArkWriter};
pub use config::{Config, MfccOptions};
pub use data_folder::{DataFolder, Segment, Utterance};
pub use error::{Fault, KaldiError, Place};
pub use location::{Commands, Location};
pub use model::{DiagonalGmm, GmmModel, HmmState, Topology, Transition, TransitionModel, TransitionState};
pub use script::{Script, ScriptEntry};
pub use symbols::SymbolTable;
pub use value::{Mode, Value};
