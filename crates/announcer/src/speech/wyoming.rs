//! A Wyoming synthesiser upstream.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use preenhance_audio::Signal;
use preenhance_tts_bridge::DEFAULT_TIME_LIMIT;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::BufStream;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tracing::warn;

use super::Voice;
use crate::error::{Refusal, SetupError};
use crate::lock;
use crate::wyoming::{Event, invalid};

/// How long its list of voices is trusted, and how long it may take to come.
const LIST_LIFE: Duration = Duration::from_secs(60);
const LIST_WAIT: Duration = Duration::from_secs(3);
const MAX_EVENT_BYTES: u64 = 64 << 20;

pub struct Wyoming {
    address: String,
    voices: Mutex<(Option<Instant>, Arc<[Voice]>)>,
}

#[derive(Deserialize)]
struct Layout {
    rate: u32,
    width: usize,
    channels: usize,
}

impl Wyoming {
    pub fn new(address: &str) -> Result<Self, SetupError> {
        let bare = address.trim_start_matches("tcp://");
        if !bare.rsplit_once(':').is_some_and(|(host, port)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
        }) {
            return Err(SetupError::setting("speech.wyoming", format!("{address:?} is not like host:10200")));
        }
        Ok(Self { address: bare.into(), voices: Mutex::default() })
    }

    async fn ask(&self, kind: &str, data: Value) -> io::Result<BufStream<TcpStream>> {
        let mut stream = BufStream::new(TcpStream::connect(&self.address).await?);
        Event::new(kind, data).write(&mut stream).await?;
        Ok(stream)
    }

    /// While it cannot be reached, the last list stands.
    pub async fn voices(&self) -> Arc<[Voice]> {
        let (fetched, known) = lock(&self.voices).clone();
        if fetched.is_some_and(|time| time.elapsed() < LIST_LIFE) {
            return known;
        }
        match within(LIST_WAIT, self.describe()).await {
            Ok(voices) => {
                *lock(&self.voices) = (Some(Instant::now()), voices.clone());
                voices
            }
            Err(cause) => {
                warn!(%cause, "cannot list the upstream synthesiser's voices");
                known
            }
        }
    }

    async fn describe(&self) -> io::Result<Arc<[Voice]>> {
        let mut stream = self.ask("describe", json!({})).await?;
        loop {
            let event = answer(&mut stream).await?;
            if event.kind == "info" {
                // Unless another is selected, the first program is the one that speaks.
                return Ok(Vec::<Voice>::deserialize(&event.data["tts"][0]["voices"])?.into());
            }
        }
    }

    pub async fn synthesize(&self, text: &str, voice: Value, most_seconds: f64) -> Result<Signal, Refusal> {
        let receiving = async {
            let mut stream = self.ask("synthesize", json!({"text": text, "voice": voice})).await?;
            let (mut layout, mut bytes) = (None, Vec::new());
            loop {
                let event = answer(&mut stream).await?;
                match event.kind.as_str() {
                    "audio-chunk" => {
                        let Layout { rate, width, channels } =
                            layout.insert(Layout::deserialize(&event.data)?);
                        bytes.extend(event.payload);
                        let second = f64::from(*rate) * *width as f64 * *channels as f64;
                        if bytes.len() as f64 > (most_seconds * second).min(1e9) {
                            return Err(invalid(format!("its speech is longer than {most_seconds} s")));
                        }
                    }
                    "audio-stop" => {
                        return signal(&bytes, &layout.ok_or_else(|| invalid("it sent no audio"))?);
                    }
                    _ => {}
                }
            }
        };
        let received = within(DEFAULT_TIME_LIMIT, receiving).await;
        received.map_err(|cause| Refusal::synthesis(format!("the upstream synthesiser failed: {cause}")))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(limit, work)
        .await
        .map_err(|_| invalid(format!("it did not answer within {} s", limit.as_secs())))?
}

async fn answer(stream: &mut BufStream<TcpStream>) -> io::Result<Event> {
    match Event::read(stream, MAX_EVENT_BYTES).await? {
        None => Err(invalid("it closed the connection")),
        Some(event) if event.kind == "error" => Err(invalid(&event.data["text"])),
        Some(event) => Ok(event),
    }
}

fn signal(bytes: &[u8], &Layout { rate, width, channels }: &Layout) -> io::Result<Signal> {
    if !(2..=4).contains(&width) || !(1..=8).contains(&channels) {
        return Err(invalid(format!("it sent {channels} channels of {width} bytes a sample")));
    }
    let channel = |index: usize| {
        let top = (index + 1) * width - 2;
        let sample = |frame: &[u8]| f32::from(i16::from_le_bytes([frame[top], frame[top + 1]])) / 32768.0;
        bytes.chunks_exact(width * channels).map(sample).collect()
    };
    Signal::new(rate, (0..channels).map(channel).collect()).map_err(invalid)
}
