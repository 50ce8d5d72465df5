//! Brings a zone its noise: from a recording, a stream, a capture command or a file.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use futures_util::{Stream, StreamExt};
use preenhance_audio::{AudioError, Fault, Reader, Resampler, Signal};
use preenhance_tts_bridge::Template;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};
use tokio_util::io::{ReaderStream, SyncIoBridge};
use tracing::{info, warn};

use crate::announcer::Announcer;
use crate::error::Refusal;
use crate::hearing::{Heard, RATE};
use crate::program::Program;
use crate::zone::{Source, Zone};
use crate::{blocking, lock};

/// A stream that sends nothing for this long is dead.
const STALL: Duration = Duration::from_secs(5);
/// The wait before a capture command is started again. It doubles while the command keeps failing.
const RESTART: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(4));
/// How much of the end of a recording is used, and how long one may be.
const USED_SECONDS: usize = 12;
const MAX_RECORDING_SECONDS: usize = 3600;
/// Floating-point audio may exceed full scale, but not by so much that powers overflow.
const MAX_SAMPLE: f32 = 1000.0;

fn open<'a>(input: impl Read + Send + Sync + 'a, raw: Option<u32>) -> Result<Reader<'a>, AudioError> {
    match raw {
        Some(rate) => Reader::raw(input, "the noise", rate),
        None => Reader::new(input, "the noise"),
    }
}

/// The first channel: a mean of spaced microphones would cancel some of the noise.
fn usable(block: &[Vec<f32>]) -> Vec<f32> {
    block[0].iter().map(|sample| sample.clamp(-MAX_SAMPLE, MAX_SAMPLE)).collect()
}

fn last_seconds(mut reader: Reader) -> Result<Signal, AudioError> {
    let rate = reader.rate() as usize;
    let (mut samples, mut total) = (Vec::new(), 0);
    while let Some(block) = reader.next_block()? {
        total += block[0].len();
        if total > MAX_RECORDING_SECONDS * rate {
            return Err(Fault::TooLong(MAX_RECORDING_SECONDS as f64).into());
        }
        samples.extend(usable(block));
        if samples.len() > 2 * USED_SECONDS * rate {
            samples.drain(..USED_SECONDS * rate);
        }
    }
    if samples.is_empty() {
        return Err(AudioError::Read { name: "the noise".into(), fault: Fault::Empty });
    }
    Signal::mono(reader.rate(), samples.split_off(samples.len().saturating_sub(USED_SECONDS * rate)))
}

pub fn read_noise_file(path: &Path) -> Result<Heard, AudioError> {
    Ok(Heard::of(last_seconds(Reader::open(path)?)?))
}

/// Takes a recording that has just ended.
pub fn hear_recording(zone: &Zone, bytes: &[u8], raw: Option<u32>) -> Result<(), Refusal> {
    let now = Instant::now();
    let recording = open(bytes, raw).and_then(last_seconds).map_err(Refusal::invalid)?;
    let samples = recording.mono_at(RATE);
    let ago = |samples: usize| now.checked_sub(Duration::from_secs(samples as u64) / RATE).unwrap_or(now);
    lock(&zone.hearing).begin(recording.rate(), ago(samples.len()));
    let mut left = samples.len();
    // In pieces, so that no message waits long for the lock.
    for piece in samples.chunks(RATE as usize / 2) {
        left -= piece.len();
        lock(&zone.hearing).hear(piece, ago(left));
    }
    Ok(())
}

/// Takes audio as it is heard, until it ends or stalls.
pub async fn hear_stream<E: Display>(
    zone: Arc<Zone>,
    mut stream: impl Stream<Item = Result<Bytes, E>> + Unpin,
    raw: Option<u32>,
) -> Result<(), Refusal> {
    let (mut sender, receiver) = tokio::io::duplex(1 << 15);
    let receiver = SyncIoBridge::new(receiver);
    let decoding = blocking(move || decode(&zone, receiver, raw).map_err(Refusal::invalid));
    let passing = async move {
        let stalled = |_| Refusal::timed_out(format!("no noise came for {} s", STALL.as_secs()));
        while let Some(piece) = timeout(STALL, stream.next()).await.map_err(stalled)? {
            // This fails when the decoder has given up, and that says why.
            if sender.write_all(&piece.map_err(Refusal::invalid)?).await.is_err() {
                break;
            }
        }
        Ok(())
    };
    tokio::try_join!(passing, decoding).map(drop)
}

fn decode(zone: &Zone, input: impl Read + Send + Sync, raw: Option<u32>) -> Result<(), AudioError> {
    let mut reader = open(input, raw)?;
    let (mut resampler, mut samples) = (Resampler::new(reader.rate(), RATE), Vec::new());
    lock(&zone.hearing).begin(reader.rate(), Instant::now());
    while let Some(block) = reader.next_block()? {
        samples.clear();
        resampler.process(&usable(block), &mut samples);
        lock(&zone.hearing).hear(&samples, Instant::now());
    }
    Ok(())
}

/// Keeps a zone's capture command running, or its file up to date. It is ended by being dropped.
pub async fn follow(announcer: Arc<Announcer>, zone: Arc<Zone>) {
    match &zone.source {
        Source::Http => {}
        Source::File(path) => follow_file(&zone, path).await,
        Source::Capture { command, raw } => {
            let mut pause = RESTART.0;
            loop {
                let start = Instant::now();
                let cause = capture(&zone, command, *raw).await;
                warn!(zone = zone.name, cause, "the capture command ended, and will be started again");
                pause = if start.elapsed() > 2 * STALL { RESTART.0 } else { pause };
                sleep(pause).await;
                pause = RESTART.1.min(2 * pause);
                announcer.metrics.capture_restarted(&zone.name);
            }
        }
    }
}

/// Runs the command once, and says why it ended.
async fn capture(zone: &Arc<Zone>, command: &Template, raw: Option<u32>) -> String {
    let mut command = command.command(&[]);
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let mut program = match Program::start(command) {
        Ok(program) => program,
        Err(cause) => return cause.to_string(),
    };
    let mut causes = Vec::new();
    if let Some(output) = program.output() {
        let heard = hear_stream(zone.clone(), ReaderStream::new(output), raw).await;
        causes.extend(heard.err().map(|cause| cause.message));
    }
    causes.extend(program.finish(RESTART.0).await.err().map(|cause| cause.to_string()));
    if causes.is_empty() { "its audio ended".into() } else { causes.join("; ") }
}

async fn follow_file(zone: &Zone, path: &Path) {
    let mut known = None;
    loop {
        let path = path.to_owned();
        let look = blocking(move || {
            let stamp = Some(path.metadata().ok().map(|about| (about.len(), about.modified().ok())));
            Ok((stamp, (stamp != known).then(|| read_noise_file(&path))))
        });
        if let Ok((stamp, Some(read))) = look.await {
            known = stamp;
            match &read {
                Ok(_) => info!(zone = zone.name, "read the noise file"),
                Err(cause) => warn!(zone = zone.name, %cause, "the default noise stands in"),
            }
            *lock(&zone.file_noise) = read.ok();
        }
        sleep(Duration::from_secs(1)).await;
    }
}
