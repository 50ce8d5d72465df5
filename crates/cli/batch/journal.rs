//! Which outputs are finished.
//!
//! Each line of the journal is a digest of an output's bytes and of all that it was made from. So a file is
//! made again when its audio, its text, a setting or the program changes, or when it was itself changed.
//! A journal that is lost, cut short or from another release only costs that work.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use preenhance_audio::Signal;

use crate::corpus::Shard;
use crate::files::make_parent;

/// The hidden folder, in the output folder, that holds the journal.
pub const STATE: &str = ".preenhance";

/// A digest in the making.
#[derive(Clone)]
pub struct Stamp(DefaultHasher);

impl Stamp {
    pub fn new() -> Self {
        Self(DefaultHasher::new()).text(env!("CARGO_PKG_VERSION"))
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        bytes.hash(&mut self.0);
        self
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    pub fn signal(self, signal: &Signal) -> Self {
        let channels = signal.channels().iter().map(|channel| bytemuck::cast_slice(channel));
        channels.fold(self.bytes(&signal.rate().to_le_bytes()), Self::bytes)
    }

    fn seal(self, output: &[u8]) -> String {
        format!("{:016x}", self.bytes(output).0.finish())
    }
}

pub struct Journal {
    finished: HashSet<String>,
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Whether `folder` is the output of an earlier run.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(STATE).is_dir()
    }

    /// Reads what all shards have finished. Each appends to a file of its own, which is safe on NFS too.
    pub fn open(folder: &Path, shard: Shard) -> anyhow::Result<Self> {
        let path = folder.join(STATE).join(format!("finished-{}-of-{}", shard.index, shard.count));
        make_parent(&path)?;
        let cannot = || format!("cannot write {}", path.display());
        let file = File::options().create(true).append(true).open(&path).with_context(cannot)?;
        let mut finished = HashSet::new();
        for part in fs::read_dir(folder.join(STATE)).with_context(cannot)?.flatten() {
            finished.extend(fs::read_to_string(part.path()).unwrap_or_default().lines().map(String::from));
        }
        Ok(Self { finished, path, file })
    }

    /// Whether `output` is what an earlier run made from the same things.
    pub fn has(&self, stamp: &Stamp, output: &Path) -> bool {
        output.is_file()
            && fs::read(output).is_ok_and(|bytes| self.finished.contains(&stamp.clone().seal(&bytes)))
    }

    pub fn add(&self, stamp: Stamp, output: &[u8]) -> anyhow::Result<()> {
        // The break comes first, so that a line that a crash cut short spoils no other.
        let line = format!("\n{}", stamp.seal(output));
        (&self.file)
            .write_all(line.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
