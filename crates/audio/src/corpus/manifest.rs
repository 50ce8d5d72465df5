//! Manifests: tables with a row for each recording.

use std::path::{Path, PathBuf};

use super::folder::{find_audio, is_audio};
use super::rows::{Row, rows};
use super::text::{TextFile, tidy};
use super::{CorpusError, Utterance, naming};

const DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];
/// The rows among which the header is looked for.
const HEADER_ROWS: usize = 50;

// Column names, in lower case and without separators. Where a header has several, the earliest here counts.
const PATH_NAMES: [&str; 12] = [
    "path",
    "filepath",
    "audiopath",
    "audiofilepath",
    "wavpath",
    "file",
    "filename",
    "audiofile",
    "wavfile",
    "wavfilename",
    "audio",
    "wav",
];
const TEXT_NAMES: [&str; 5] = ["text", "transcript", "transcription", "sentence", "words"];
const SPEAKER_NAMES: [&str; 6] = ["speaker", "speakerid", "speakername", "talker", "voice", "clientid"];

pub(super) struct Entry {
    pub line: usize,
    pub path: String,
    pub speaker: Option<String>,
    pub text: Option<String>,
}

struct Header {
    row: Row,
    delimiter: char,
    path: usize,
    text: Option<usize>,
    speaker: Option<usize>,
}

/// The entries, or `None` if the file is no manifest.
pub(super) fn parse(file: &TextFile) -> Result<Option<Vec<Entry>>, CorpusError> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        rows(&file.text, delimiter).take(HEADER_ROWS).filter_map(move |row| Header::from_row(row, delimiter))
    });
    // A title may read "Audio" too, so a row that names the text as well is preferred.
    let Some(header) =
        candidates.min_by_key(|header| (header.text.is_none(), header.speaker.is_none(), header.row.line))
    else {
        return Ok(parse_ljspeech(file));
    };
    header.check().map_err(|problem| file.error(header.row.line, problem))?;
    rows(&file.text, header.delimiter)
        .filter(|row| row.line > header.row.line && row.fields != header.row.fields && !is_comment(row))
        .map(|row| header.entry(&row).map_err(|problem| file.error(row.line, problem)))
        .collect::<Result<_, _>>()
        .map(Some)
}

impl Header {
    fn from_row(row: Row, delimiter: char) -> Option<Self> {
        let names: Vec<String> = row.fields.iter().map(|field| column_name(field)).collect();
        let column =
            |known: &[&str]| known.iter().find_map(|known| names.iter().position(|name| name == known));
        Some(Self {
            path: column(&PATH_NAMES)?,
            text: column(&TEXT_NAMES),
            speaker: column(&SPEAKER_NAMES),
            row,
            delimiter,
        })
    }

    fn check(&self) -> Result<(), String> {
        let fields = &self.row.fields;
        let used: Vec<usize> = [Some(self.path), self.text, self.speaker].into_iter().flatten().collect();
        for name in used.iter().map(|&column| column_name(&fields[column])) {
            if fields.iter().filter(|field| column_name(field) == name).count() > 1 {
                return Err(format!("two columns are called \"{name}\"; rename one"));
            }
        }
        let named = fields.iter().filter(|field| !field.trim().is_empty()).count();
        if self.text.is_none() && named > used.len() {
            return Err(format!(
                "none of the columns {fields:?} is called \"text\"; give the transcripts that name"
            ));
        }
        Ok(())
    }

    fn entry(&self, row: &Row) -> Result<Entry, String> {
        let (columns, delimiter) = (self.row.fields.len(), self.delimiter);
        let mut text = self.text.and_then(|column| row.fields.get(column).cloned());
        if row.fields.len() > columns {
            // Only at the end of a row is it clear that the extra delimiters belong to the text.
            if self.text != Some(columns - 1) {
                let count = row.fields.len();
                return Err(format!(
                    "it has {count} fields and the header {columns}; put quotes around text with {delimiter:?} in it"
                ));
            }
            text = Some(row.fields[columns - 1..].join(&delimiter.to_string()));
        }
        let path = row.fields.get(self.path).map_or("", |path| path.trim());
        if path.is_empty() {
            return Err("it names no audio file".into());
        }
        let speaker = self.speaker.and_then(|column| tidy(row.fields.get(column)?));
        Ok(Entry { line: row.line, path: path.into(), speaker, text: text.as_deref().and_then(tidy) })
    }
}

fn column_name(field: &str) -> String {
    field.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A `#` comment, or the fence around a table that was pasted from Markdown.
fn is_comment(row: &Row) -> bool {
    row.fields[0].starts_with(['#', '`']) && !row.fields.iter().any(|field| is_audio(field.trim().as_ref()))
}

/// LJSpeech's `metadata.csv` has no header and no quoting: `id|text`, then perhaps `|text as it is spoken`.
fn parse_ljspeech(file: &TextFile) -> Option<Vec<Entry>> {
    let entry = |(line, content): (usize, &str)| {
        let (name, texts) = content.split_once('|')?;
        Some(Entry { line, path: name.trim().into(), speaker: None, text: texts.rsplit('|').find_map(tidy) })
    };
    file.lines().map(entry).collect()
}

/// Finds the recordings of a manifest that lies in `folder`. One that is missing fails when it is read.
pub(super) fn locate(entries: Vec<Entry>, folder: &Path) -> Vec<Utterance> {
    let find = |written: &str| {
        let with_slashes = written.replace('\\', "/");
        // LJSpeech and Common Voice leave out the subfolder that their recordings are in.
        let places = [
            folder.join(written),
            folder.join(&with_slashes),
            folder.join("wavs").join(written),
            folder.join("clips").join(written),
        ];
        places.iter().find_map(|place| find_audio(place)).unwrap_or_else(|| folder.join(&with_slashes))
    };
    let files: Vec<PathBuf> = entries.iter().map(|entry| find(&entry.path)).collect();
    let paths = naming::relative_paths(&files, folder);
    let utterance = |((entry, file), path): ((Entry, _), _)| {
        let found = Utterance::of_file(file, path);
        Utterance { speaker: entry.speaker.unwrap_or(found.speaker), text: entry.text, ..found }
    };
    entries.into_iter().zip(files).zip(paths).map(utterance).collect()
}
