//! The utterances of a Kaldi data folder.

use std::collections::VecDeque;
use std::fmt;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use preenhance_kaldi_io::{Commands, DataFolder, Location, Segment};

use super::text::tidy;
use super::{CorpusError, Source, Utterance, naming, read_whole};
use crate::{AudioError, Encoding, Fault, Reader, Signal};

/// As in Kaldi, a segment may end this many seconds after its recording.
const MAX_OVERSHOOT: f64 = 0.5;
/// Decoded recordings are kept up to this many samples in all (1 GiB), and no more than one for each core.
const MAX_KEPT_SAMPLES: usize = 1 << 28;

pub(super) fn list(folder: &Path, allow_commands: bool) -> Result<Vec<Utterance>, CorpusError> {
    let commands = if allow_commands { Commands::Allow } else { Commands::Refuse };
    let data = DataFolder::read(folder, commands).map_err(|error| CorpusError::Kaldi(error.into()))?;
    let shared = Arc::new(Shared { commands, recent: Mutex::default() });
    let utterance = |listed: preenhance_kaldi_io::Utterance| Utterance {
        path: naming::file_name(&listed.id),
        output_path: PathBuf::new(),
        id: listed.id,
        speaker: listed.speaker,
        text: listed.text.as_deref().and_then(tidy),
        non_speech: false,
        source: Source::Kaldi(Part {
            location: data.recordings[&listed.recording].clone(),
            segment: listed.segment,
            shared: Arc::clone(&shared),
        }),
    };
    Ok(data.utterances.into_iter().map(utterance).collect())
}

/// A recording, or a segment of one.
#[derive(Debug, Clone)]
pub(super) struct Part {
    location: Location,
    segment: Option<Segment>,
    shared: Arc<Shared>,
}

/// Empty until the first thread that needs the recording has decoded it.
type Slot = Arc<Mutex<Option<(Signal, Encoding)>>>;

struct Shared {
    commands: Commands,
    /// The recordings that were last cut from, the latest first. Without them, each segment of a compressed
    /// file or a command would decode all that comes before it.
    recent: Mutex<VecDeque<(Location, Slot)>>,
}

impl fmt::Debug for Shared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Shared").field("commands", &self.commands).finish_non_exhaustive()
    }
}

impl Shared {
    fn slot(&self, location: &Location) -> Slot {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, slot)) = recent.iter().find(|(known, _)| known == location) {
            return Arc::clone(slot);
        }
        let size =
            |slot: &Slot| Some(slot.try_lock().ok()?.as_ref()?.0.channels().iter().map(Vec::len).sum());
        let mut samples = 0;
        recent.truncate(std::thread::available_parallelism().map_or(1, usize::from));
        recent.retain(|(_, slot)| {
            samples += size(slot).unwrap_or(0);
            samples <= MAX_KEPT_SAMPLES
        });
        let slot = Slot::default();
        recent.push_front((location.clone(), Arc::clone(&slot)));
        slot
    }
}

impl Part {
    pub fn file(&self) -> Option<&Path> {
        match &self.location {
            Location::File { path, .. } => Some(path),
            Location::Command(_) => None,
        }
    }

    pub fn read(&self, key: &str) -> Result<(Signal, Encoding), AudioError> {
        let read = || {
            let Some(segment) = self.segment else { return read_whole(self.open()?) };
            let (signal, encoding) = self.cut(segment)?;
            Ok((checked(signal, segment)?, encoding))
        };
        read().map_err(|error| {
            let (AudioError::Read { fault, .. }
            | AudioError::Write { fault, .. }
            | AudioError::Invalid(fault)) = error;
            AudioError::Read { name: format!("{key} ({self})"), fault }
        })
    }

    fn open(&self) -> Result<Reader<'static>, AudioError> {
        if let Location::File { path, offset: None } = &self.location {
            return Reader::open(path);
        }
        let mut bytes =
            self.location.open(self.shared.commands).map_err(|error| Fault::Kaldi(error.fault.into()))?;
        if matches!(self.location, Location::Command(_)) {
            return Reader::new(bytes, "");
        }
        // In an archive, other recordings follow the size that the RIFF header gives.
        let mut header = [0; 8];
        bytes.read_exact(&mut header).map_err(Fault::Io)?;
        let [b'R', b'I', b'F', b'F', size @ ..] = header else {
            return Err(Fault::UnknownFormat(header.into()).into());
        };
        Reader::new(Cursor::new(header).chain(bytes.take(u32::from_le_bytes(size).into())), "")
    }

    fn cut(&self, Segment { start, end, .. }: Segment) -> Result<(Signal, Encoding), AudioError> {
        if matches!(self.location, Location::File { offset: None, .. }) {
            let reader = self.open()?;
            if reader.can_skip() {
                let encoding = reader.encoding();
                return Ok((reader.read_between(start, end)?, encoding));
            }
        }
        let slot = self.shared.slot(&self.location);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let (whole, encoding) = match &mut *slot {
            Some(decoded) => decoded,
            empty => empty.insert(read_whole(self.open()?)?),
        };
        let place = |seconds: f64| ((seconds * f64::from(whole.rate())).round() as usize).min(whole.len());
        let range = place(start)..end.map_or(whole.len(), place);
        let channels = whole.channels().iter().map(|channel| channel[range.clone()].to_vec()).collect();
        Ok((Signal::already_checked(whole.rate(), channels), *encoding))
    }
}

/// The segment's channel of what was cut out, unless the recording lacks some of it.
fn checked(cut: Signal, Segment { start, end, channel }: Segment) -> Result<Signal, Fault> {
    if cut.is_empty() {
        return Err(Fault::Segment("starts after the end of its recording".into()));
    }
    let length = start + cut.seconds();
    if end.is_some_and(|end| end > length + MAX_OVERSHOOT) {
        return Err(Fault::Segment(format!("runs past the end of its recording, which is at {length:.2} s")));
    }
    let Some(channel) = channel else { return Ok(cut) };
    let (rate, count) = (cut.rate(), cut.channels().len());
    let samples = cut.into_channels().into_iter().nth(channel);
    let samples = samples
        .ok_or_else(|| Fault::Segment(format!("asks for a channel beyond the recording's {count}")))?;
    Ok(Signal::already_checked(rate, vec![samples]))
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.location)?;
        let Some(Segment { start, end, channel }) = self.segment else { return Ok(()) };
        write!(formatter, " from {start} s")?;
        end.map_or(Ok(()), |end| write!(formatter, " to {end} s"))?;
        channel.map_or(Ok(()), |channel| write!(formatter, ", channel {channel}"))
    }
}
