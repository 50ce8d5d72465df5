//! Names for utterances that are unique, and that cannot lead out of a folder.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::Utterance;
use crate::Container;

/// The path without its extension, with `/` on every system.
pub(super) fn stem(path: &Path) -> String {
    with_slashes(&path.with_extension(""))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Each file's path from `folder`. Files outside it start from the deepest folder that they share.
pub(super) fn relative_paths(files: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
    let folder = from_root(folder);
    let files: Vec<PathBuf> = files.iter().map(|file| from_root(file)).collect();
    let is_inside = |file: &PathBuf| file.starts_with(&folder) && *file != folder;
    let outside = files.iter().filter(|file| !is_inside(file)).filter_map(|file| file.parent());
    let shared = outside.reduce(|shared, next| {
        shared.ancestors().find(|above| next.starts_with(above)).unwrap_or(Path::new(""))
    });
    let relative = |file: &PathBuf| {
        let base = if is_inside(file) { &folder } else { shared.unwrap_or(Path::new("")) };
        file.strip_prefix(base)
            .ok()
            .filter(|path| path.file_name().is_some())
            .unwrap_or(Path::new("_"))
            .to_owned()
    };
    files.iter().map(relative).collect()
}

/// The plain names that lead from the root to `path`.
fn from_root(path: &Path) -> PathBuf {
    let mut names = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => drop(names.pop()),
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    names
}

/// A file name for a Kaldi key, which may hold anything but white space.
pub(super) fn file_name(key: &str) -> PathBuf {
    let is_unsafe = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
    let name = key.replace(is_unsafe, "_");
    format!("{}{name}.wav", if name.starts_with('.') { "_" } else { "" }).into()
}

/// Gives every utterance its `output_path`, and its `id` unless it has one.
pub(super) fn assign(utterances: &mut [Utterance]) {
    // Those that can keep their own name go first, so that `a.mp3` never takes the place of `a.wav`.
    let mut taken = HashSet::new();
    let mut displaced = Vec::new();
    for utterance in utterances.iter_mut() {
        // Without its extension, `..wav` would be a way out of the folder.
        let name = utterance.path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("..") {
            utterance.path.set_file_name(format!("_{name}"));
        }
        if is_writable(&utterance.path) && taken.insert(identity(&utterance.path)) {
            utterance.output_path = utterance.path.clone();
        } else {
            displaced.push(utterance);
        }
    }
    let mut attempts = HashMap::new();
    for utterance in displaced {
        let extension =
            utterance.path.extension().filter(|_| is_writable(&utterance.path)).unwrap_or("wav".as_ref());
        let stem = utterance.path.with_extension("");
        utterance.output_path = loop {
            let attempt = attempts.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1_u64);
            let mut name = stem.clone().into_os_string();
            if *attempt > 1 {
                name.push(format!("-{attempt}"));
            }
            let candidate = PathBuf::from(name).with_added_extension(extension);
            if taken.insert(identity(&candidate)) {
                break candidate;
            }
        };
    }
    let mut ids = HashSet::new();
    for utterance in utterances.iter_mut().filter(|utterance| utterance.id.is_empty()) {
        utterance.id = stem(&utterance.output_path);
        if ids.contains(&utterance.id) {
            utterance.id = with_slashes(&utterance.output_path);
        }
        while !ids.insert(utterance.id.clone()) {
            utterance.id.push('_');
        }
    }
}

fn is_writable(path: &Path) -> bool {
    path.extension().is_some() && Container::from_path(path).is_ok()
}

/// What the system's usual file system tells files apart by.
fn identity(path: &Path) -> OsString {
    if cfg!(any(windows, target_os = "macos")) {
        path.to_string_lossy().to_lowercase().into()
    } else {
        path.into()
    }
}
