//! Folders of recordings, with their transcripts in files beside them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::prompts::{self, Prompt};
use super::text::{TextFile, tidy};
use super::{Corpus, CorpusError, CorpusOptions, Utterance, naming};

const AUDIO_EXTENSIONS: [&str; 5] = ["wav", "flac", "ogg", "oga", "mp3"];
/// What replaces a recording's extension in its transcript's name. LibriTTS uses the last.
const TEXT_EXTENSIONS: [&str; 4] = ["txt", "TXT", "lab", "normalized.txt"];

pub(super) fn is_audio(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| AUDIO_EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// The file at `place`, whose name may lack its extension.
pub(super) fn find_audio(place: &Path) -> Option<PathBuf> {
    let completed = AUDIO_EXTENSIONS.iter().map(|extension| place.with_added_extension(extension));
    std::iter::once(place.to_owned()).chain(completed).find(|file| file.is_file())
}

/// The recordings in `folder` that a prompt list names.
pub(super) fn find_prompts(folder: &Path, prompts: &[Prompt]) -> Vec<Utterance> {
    let mut seen = HashSet::new();
    let names = prompts.iter().map(|prompt| &prompt.name).filter(|name| seen.insert(*name));
    let files: Vec<PathBuf> =
        names.filter_map(|name| find_audio(&folder.join(name))).filter(|file| is_audio(file)).collect();
    let paths = naming::relative_paths(&files, folder);
    files.into_iter().zip(paths).map(|(file, path)| Utterance::of_file(file, path)).collect()
}

impl Corpus {
    /// Adds every recording under `root`.
    pub(super) fn add_folder(&mut self, root: &Path, options: &CorpusOptions) -> Result<(), CorpusError> {
        let (recordings, others): (Vec<_>, Vec<_>) =
            files_under(root, options.exclude.as_deref())?.into_iter().partition(|file| is_audio(file));
        let chapters = self.read_librispeech_transcripts(&others);
        let beside: HashSet<&PathBuf> = others.iter().collect();
        for file in recordings {
            let path = file.strip_prefix(root).unwrap_or(&file);
            let mut utterance = Utterance::of_file(file.clone(), path.into());
            let name = file.file_stem().and_then(OsStr::to_str).unwrap_or_default();
            let replaced = TEXT_EXTENSIONS.iter().map(|extension| file.with_extension(extension));
            let mut transcripts = std::iter::once(file.with_added_extension("txt")).chain(replaced);
            if let Some(text) = chapters.get(&file.with_extension("")) {
                utterance.speaker = name.split('-').next().unwrap_or(name).into();
                utterance.text = tidy(text);
            } else if let Some(transcript) = transcripts.find(|transcript| beside.contains(transcript)) {
                utterance.text = self.read_or_warn(&transcript).and_then(|transcript| tidy(&transcript.text));
            }
            self.utterances.push(utterance);
        }
        let own_lists = others.iter().filter(|file| file.parent() == Some(root) && is_asterisk_list(file));
        for list in own_lists.filter(|_| options.transcripts.is_none()) {
            let list = TextFile::read(list)?;
            self.apply(&list, prompts::parse(&list)?)?;
        }
        Ok(())
    }

    /// The lines of every `*.trans.txt`, by their recording's path without its extension.
    fn read_librispeech_transcripts(&mut self, files: &[PathBuf]) -> HashMap<PathBuf, String> {
        let mut texts = HashMap::new();
        for file in files.iter().filter(|file| file.to_string_lossy().ends_with(".trans.txt")) {
            let Some(chapter) = self.read_or_warn(file) else { continue };
            let lines = chapter.lines().filter_map(|(_, line)| line.split_once([' ', '\t']));
            texts.extend(lines.map(|(name, text)| (file.with_file_name(name), text.to_owned())));
        }
        texts
    }

    /// No recording is lost to a bad transcript.
    fn read_or_warn(&mut self, path: &Path) -> Option<TextFile> {
        TextFile::read(path).inspect_err(|error| self.warnings.push(error.to_string())).ok()
    }
}

/// Asterisk's sound packages come with their list, such as `core-sounds-en.txt`.
fn is_asterisk_list(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with("core-sounds-") || name.starts_with("extra-sounds-"))
        && name.trim_end_matches(".gz").ends_with(".txt")
}

/// Sorted, through links, and without hidden files such as the `._name.wav` that macOS leaves.
fn files_under(root: &Path, exclude: Option<&Path>) -> Result<Vec<PathBuf>, CorpusError> {
    let excluded = exclude.and_then(|folder| folder.canonicalize().ok());
    let is_wanted = |entry: &DirEntry| {
        let is_excluded =
            entry.file_type().is_dir() && excluded.is_some() && entry.path().canonicalize().ok() == excluded;
        entry.depth() == 0 || !(is_excluded || entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                match error.into_io_error() {
                    // A broken link fails when it is read, like any other bad file.
                    Some(_) if path.is_symlink() && !path.exists() => files.push(path),
                    Some(cause) => return Err(CorpusError::Io { path, cause }),
                    // A link to a folder above it leads to nothing new.
                    None => {}
                }
            }
        }
    }
    Ok(files)
}
