//! What preenhance keeps on disk: files that appear whole or not at all, and versioned model files.

mod atomic;
mod model;
mod text;

pub use atomic::{AtomicFile, WriteError, write_atomically};
pub use model::{ModelError, ModelFile, ModelWriter, Precision};
pub use text::{ReadError, read_bytes, read_text, read_within_limit};
