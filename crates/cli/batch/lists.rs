//! The lists that make an output folder a corpus itself: Kaldi's for a data folder, or else a manifest.

use std::path::Path;

use preenhance_audio::Corpus;
use preenhance_kaldi_io::{DataFolder, Location, Utterance};
use preenhance_store::write_atomically;

use super::journal::STATE;

const MANIFEST: &str = "manifest.tsv";
const NAMES: [&str; 6] = [MANIFEST, "wav.scp", "text", "utt2spk", "spk2utt", "segments"];

/// Whether the lists in `folder` are ours to write. They are not if it had any before its first run.
pub fn claim(folder: &Path) -> anyhow::Result<bool> {
    let mark = folder.join(STATE).join("lists");
    if !NAMES.iter().any(|name| folder.join(name).exists()) {
        write_atomically(&mark, b"")?;
    }
    Ok(mark.exists())
}

/// Lists the outputs that exist, whichever shard made them. `source` is where `corpus` was read from.
pub fn write(source: &Path, corpus: &Corpus, folder: &Path) -> anyhow::Result<()> {
    let made = corpus.utterances().iter().filter(|utterance| folder.join(&utterance.output_path).is_file());
    if source.ends_with("wav.scp") || source.join("wav.scp").is_file() {
        let mut data = DataFolder { recordings: Default::default(), utterances: Vec::new() };
        for utterance in made {
            let path = std::path::absolute(folder.join(&utterance.output_path))?;
            let (id, speaker, text) =
                (utterance.id.clone(), utterance.speaker.clone(), utterance.text.clone());
            data.recordings.insert(id.clone(), Location::File { path, offset: None });
            data.utterances.push(Utterance { recording: id.clone(), id, speaker, text, segment: None });
        }
        return Ok(data.write(folder)?);
    }
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    table.write_record(["path", "speaker", "text"])?;
    for utterance in made {
        let text = utterance.text.as_deref().unwrap_or_default();
        table.write_record([&*utterance.output_path.to_string_lossy(), &utterance.speaker, text])?;
    }
    Ok(write_atomically(&folder.join(MANIFEST), &table.into_inner()?)?)
}
