//! Data folders: `wav.scp`, `text`, `utt2spk` and `segments`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use preenhance_store::AtomicFile;

use crate::input::parse;
use crate::table::{check_key, format_table, read_table};
use crate::{Commands, Fault, KaldiError, Location, Place};

/// The recordings of a data folder, and the utterances in them.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct DataFolder {
    /// The entries of `wav.scp`.
    pub recordings: BTreeMap<String, Location>,
    /// One for each line of `segments`, or without that file, of `wav.scp`.
    pub utterances: Vec<Utterance>,
}

/// One utterance of a [`DataFolder`].
#[derive(Debug, Clone, PartialEq)]
pub struct Utterance {
    /// Its key.
    pub id: String,
    /// From `utt2spk`, or else the key itself, as in Kaldi.
    pub speaker: String,
    /// From `text`.
    pub text: Option<String>,
    /// Its key in [`DataFolder::recordings`].
    pub recording: String,
    /// Its part of the recording, if not the whole.
    pub segment: Option<Segment>,
}

/// A stretch of a recording.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Segment {
    /// In seconds.
    pub start: f64,
    /// In seconds. `None` is the end of the recording, which Kaldi writes as -1.
    pub end: Option<f64>,
    /// The one channel to use, from 0, if not all.
    pub channel: Option<usize>,
}

impl DataFolder {
    /// Reads the lists, of which only `wav.scp` must be there. No command runs yet, but one that is not
    /// allowed is an error already.
    pub fn read(folder: &Path, commands: Commands) -> Result<Self, KaldiError> {
        let script = folder.join("wav.scp");
        let listed = read_table(&script, |key, entry| {
            let location = Location::parse(entry, &script)?;
            location.check(commands)?;
            Ok((key.to_owned(), location))
        })?;
        let (mut texts, mut speakers) = (optional(&folder.join("text"))?, optional(&folder.join("utt2spk"))?);
        let mut utterance = |id: &str, recording: &str, segment| Utterance {
            id: id.into(),
            speaker: speakers.remove(id).unwrap_or_else(|| id.into()),
            text: texts.remove(id),
            recording: recording.into(),
            segment,
        };
        let recordings: BTreeMap<_, _> = listed.iter().cloned().collect();
        let segments = folder.join("segments");
        let utterances = if segments.exists() {
            read_table(&segments, |id, fields| {
                let (recording, segment) = parse_segment(fields)?;
                if !recordings.contains_key(recording) {
                    return Err(Fault::unexpected("a recording that is in wav.scp", recording));
                }
                Ok(utterance(id, recording, Some(segment)))
            })?
        } else {
            listed.iter().map(|(id, _)| utterance(id, id, None)).collect()
        };
        Ok(Self { recordings, utterances })
    }

    /// Writes the lists and `spk2utt`, sorted as Kaldi needs them. An outdated `text` or `segments` is removed.
    pub fn write(&self, folder: &Path) -> Result<(), KaldiError> {
        let tables = self.tables().map_err(|fault| fault.at(folder, Place::Whole))?;
        fs::create_dir_all(folder).map_err(|cause| Fault::Io(cause).at(folder, Place::Whole))?;
        // All are prepared before any takes its name, so that a failure leaves the old folder whole.
        let (mut files, mut outdated) = (Vec::new(), Vec::new());
        for (name, rows) in tables {
            let path = folder.join(name);
            if rows.is_empty() && matches!(name, "text" | "segments") {
                outdated.push(path);
                continue;
            }
            let mut file = AtomicFile::create(&path)?;
            file.write(format_table(&path, rows)?.as_bytes())?;
            files.push(file);
        }
        files.into_iter().try_for_each(AtomicFile::commit)?;
        outdated.iter().filter(|path| path.exists()).try_for_each(|path| {
            fs::remove_file(path).map_err(|cause| Fault::Io(cause).at(path, Place::Whole))
        })
    }

    fn tables(&self) -> Result<[(&'static str, Rows<'_>); 5], Fault> {
        let [mut script, mut text, mut speakers, mut by_speaker, mut segments] = [const { Rows::new() }; 5];
        for (key, location) in &self.recordings {
            script.insert(key, location.to_entry()?);
        }
        let is_whole =
            |utterance: &Utterance| utterance.segment.is_none() && utterance.id == utterance.recording;
        let needs_segments = self.utterances.len() != script.len() || !self.utterances.iter().all(is_whole);
        for Utterance { id, speaker, text: words, recording, segment } in &self.utterances {
            check_key(speaker)?;
            if !self.recordings.contains_key(recording) {
                return Err(Fault::unexpected("a recording that is listed", recording));
            }
            if speakers.insert(id, speaker.clone()).is_some() {
                return Err(Fault::Inconsistent(format!("two utterances are called {id:?}")));
            }
            text.extend(words.iter().map(|words| (id.as_str(), words.clone())));
            if needs_segments {
                let Segment { start, end, channel } = segment.unwrap_or_default();
                let channel = channel.map(|channel| format!(" {channel}")).unwrap_or_default();
                segments.insert(id, format!("{recording} {start} {}{channel}", end.unwrap_or(-1.0)));
            }
        }
        let mut pairs: Vec<_> =
            self.utterances.iter().map(|utterance| (&utterance.id, &utterance.speaker)).collect();
        pairs.sort_unstable();
        for (id, speaker) in pairs {
            by_speaker.entry(speaker).and_modify(|ids| ids.push(' ')).or_default().push_str(id);
        }
        Ok([
            ("wav.scp", script),
            ("text", text),
            ("utt2spk", speakers),
            ("spk2utt", by_speaker),
            ("segments", segments),
        ])
    }
}

type Rows<'a> = BTreeMap<&'a str, String>;

/// The keys that have a value, in a table that need not exist.
fn optional(path: &Path) -> Result<HashMap<String, String>, KaldiError> {
    if !path.exists() {
        return Ok(HashMap::new());
    }
    let rows = read_table(path, |key, value| Ok((key.to_owned(), value.to_owned())))?;
    Ok(rows.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

fn parse_segment(fields: &str) -> Result<(&str, Segment), Fault> {
    let (recording, start, end, channel) = match fields.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [recording, start, end] => (recording, start, end, None),
        [recording, start, end, channel] => {
            (recording, start, end, Some(parse(channel.as_bytes(), "a channel number")?))
        }
        _ => return Err(Fault::unexpected("a recording, a start and an end after the key", fields)),
    };
    let seconds = |text: &str| parse::<f64>(text.as_bytes(), "a time in seconds");
    let (start, end) = (seconds(start)?, Some(seconds(end)?).filter(|&end| end != -1.0));
    if !(start.is_finite() && start >= 0.0 && end.is_none_or(|end| end.is_finite() && end > start)) {
        return Err(Fault::unexpected("a start of 0 or more, and a later end or -1", fields));
    }
    Ok((recording, Segment { start, end, channel }))
}
