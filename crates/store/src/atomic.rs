//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file could not be written. Whatever was at its path is still there.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What the system reported.
    pub cause: io::Error,
}

/// A file that is written under a temporary name, and takes its real one in [`AtomicFile::commit`].
///
/// Dropping it leaves nothing behind. A symbolic link is followed, a replaced file keeps its
/// permissions, and a device or named pipe is written directly, since renaming would destroy it.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: File,
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file. Call it before long work, so that an unwritable path fails early.
    pub fn create(path: &Path) -> Result<Self, WriteError> {
        Self::open(path).map_err(|cause| WriteError { path: path.into(), cause })
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            let file = File::options().write(true).open(path)?;
            return Ok(Self { path: path.into(), file, rename: None });
        }
        let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".preenhance-")
            .suffix(".part")
            .make_in(target.parent().unwrap_or(&target), |name| File::create_new(name))?
            .into_parts();
        if let Some(old) = existing {
            if old.permissions().readonly() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { path: path.into(), file, rename: Some((temporary, target)) })
    }

    /// The open file, to write to and seek in.
    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), WriteError> {
        self.file.write_all(bytes).map_err(|cause| WriteError { path: self.path.clone(), cause })
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<(), WriteError> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        // Only a file that replaces another has anything to lose in a power cut.
        let synced = if target.exists() { self.file.sync_data() } else { Ok(()) };
        synced
            .and_then(|()| temporary.persist(target).map_err(|failure| failure.error))
            .map_err(|cause| WriteError { path: self.path, cause })
    }
}

/// Writes `bytes` as one [`AtomicFile`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), WriteError> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_file_leaves_the_old_one_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        write_atomically(&path, b"old").unwrap();
        AtomicFile::create(&path).unwrap().write(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_missing_folder_is_named() {
        let error = write_atomically(Path::new("/no/such/folder/a.wav"), b"").unwrap_err();
        assert!(error.to_string().contains("/no/such/folder/a.wav"));
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::write(&real, "old").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        write_atomically(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
    }
}
