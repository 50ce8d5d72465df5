//! Files that several commands read, with errors that name them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context;
use preenhance_lexicon::Lexicon;
use preenhance_store::{ReadError, read_bytes, read_text};

use crate::console::usage;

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

/// A transcript, on the command line or in a file.
#[derive(clap::Args)]
#[group(skip)]
pub struct Text {
    /// What is said, as it is written: "The 7:45 to Leeds"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Input")]
    text: Option<OsString>,
    /// A file with that text
    #[arg(long, value_name = "FILE", conflicts_with = "text", help_heading = "Input")]
    text_file: Option<PathBuf>,
}

impl Text {
    pub fn file(&self) -> Option<&Path> {
        self.text_file.as_deref()
    }

    pub fn read(&self) -> Result<Option<String>, ReadError> {
        let given = self.text.as_ref().map(|text| Ok(text.to_string_lossy().into_owned()));
        given.or_else(|| self.file().map(read_text)).transpose()
    }
}

/// One name for a file, however it is spelt or linked to, and whether or not it exists yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || {
        let absolute = std::path::absolute(path).ok()?;
        Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?))
    };
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

/// Fails if one of `outputs` is one of the files to be `kept`. Devices may serve twice.
pub fn refuse_to_replace<'a>(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    kept: impl IntoIterator<Item = &'a Path>,
) -> anyhow::Result<()> {
    let kept: HashSet<PathBuf> = kept.into_iter().map(identity).collect();
    let clashes = |path: &Path| kept.contains(&identity(path)) && (path.is_file() || !path.exists());
    match outputs.into_iter().find(|path| clashes(path.as_ref())) {
        Some(path) => Err(usage(format_args!(
            "an output would replace {}, which this command also uses; choose another place for it",
            path.as_ref().display()
        ))),
        None => Ok(()),
    }
}

/// Makes the folder that `file` is to lie in.
pub fn make_parent(file: &Path) -> anyhow::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))
}
