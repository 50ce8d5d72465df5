//! Files that several commands read, with errors that name them.

use std::path::Path;

use anyhow::Context;
use preenhance_lexicon::Lexicon;
use preenhance_store::{read_bytes, read_text};

/// Reads a model file, and hands its bytes to `parse`.
pub fn read_model<M, E>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<M, E>) -> anyhow::Result<M>
where
    E: std::error::Error + Send + Sync + 'static,
{
    parse(&read_bytes(path)?).with_context(|| format!("cannot use {}", path.display()))
}

/// The built-in lexicon, with a user's entries if a file is named.
pub fn read_lexicon(path: Option<&Path>) -> anyhow::Result<Lexicon> {
    let Some(path) = path else { return Ok(Lexicon::default()) };
    Lexicon::with_entries(&read_text(path)?).with_context(|| format!("cannot use {}", path.display()))
}
