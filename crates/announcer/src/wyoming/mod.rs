//! The service as a Wyoming synthesiser, for Home Assistant.

mod event;
mod streamed;

use std::io;
use std::sync::Arc;

pub use event::{Event, invalid};
use preenhance_audio::Encoding;
use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio::select;
use tokio::time::timeout;
use tracing::warn;

use self::streamed::take_finished;
use crate::announcer::{Announcer, Seat};
use crate::blocking;
use crate::error::Refusal;
use crate::formats::Format;
use crate::hearing::Announcement;
use crate::queue::Priority;
use crate::service::Connection;
use crate::speech::Wish;

const CHUNK_BYTES: usize = 4096;

/// Why a connection ends early.
enum Failure {
    Refused(Refusal),
    Lost,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::InvalidData => Refusal::invalid(cause).into(),
            _ => Self::Lost,
        }
    }
}

/// One stretch of audio, for a text that is whole or is still coming.
struct Answer {
    voice: Value,
    unspoken: String,
    /// Set once the audio has started.
    rate: Option<u32>,
    announcement: Option<Arc<Announcement>>,
    _seat: Seat,
}

struct Session<'a> {
    announcer: &'a Announcer,
    stream: BufReader<&'a mut Connection>,
}

pub fn error_event(refusal: &Refusal) -> Event {
    Event::new("error", json!({"text": refusal.message, "code": refusal.code}))
}

/// An error ends the connection, since a client that streams would otherwise wait for ever.
pub async fn serve(announcer: &Announcer, connection: &mut Connection) {
    let mut session = Session { announcer, stream: BufReader::new(connection) };
    if let Err(Failure::Refused(refusal)) = session.run().await {
        warn!(cause = refusal.message, "refused a Wyoming request");
        // A client that has gone needs no reason.
        let _ = error_event(&refusal).write(&mut session.stream).await;
    }
}

fn text_of(event: &Event) -> Result<&str, Refusal> {
    event.data["text"].as_str().ok_or_else(|| Refusal::invalid(format!("{} needs a text", event.kind)))
}

impl Session<'_> {
    async fn send(&mut self, kind: &str, data: Value) -> io::Result<()> {
        Event::new(kind, data).write(&mut self.stream).await
    }

    async fn run(&mut self) -> Result<(), Failure> {
        let Announcer { limits, stopping, synthesis, .. } = self.announcer;
        let mut streaming: Option<Answer> = None;
        loop {
            let reading = timeout(limits.idle(), Event::read(&mut self.stream, limits.text_bytes() as u64));
            let event = select! {
                biased;
                () = stopping.cancelled(), if streaming.is_none() => None,
                event = reading => event.map_err(|_| Failure::Lost)??,
            };
            let Some(event) = event else { return Ok(()) };
            match (event.kind.as_str(), &mut streaming) {
                ("describe", _) => self.send("info", info(self.announcer).await).await?,
                ("ping", _) => self.send("pong", json!({"text": event.data["text"]})).await?,
                ("synthesize", None) => {
                    let mut answer = self.begin(&event)?;
                    self.say(&mut answer, text_of(&event)?).await?;
                    self.send("audio-stop", json!({})).await?;
                }
                ("synthesize-start", None) => streaming = Some(self.begin(&event)?),
                ("synthesize-chunk", Some(answer)) => {
                    answer.unspoken += text_of(&event)?;
                    synthesis.check_text(&answer.unspoken)?;
                    let finished = take_finished(&mut answer.unspoken);
                    if !finished.is_empty() {
                        self.say(answer, &finished).await?;
                    }
                }
                ("synthesize-stop", Some(answer)) => {
                    let rest = std::mem::take(&mut answer.unspoken);
                    if answer.rate.is_none() || rest.contains(char::is_alphanumeric) {
                        self.say(answer, &rest).await?;
                    }
                    self.send("audio-stop", json!({})).await?;
                    self.send("synthesize-stopped", json!({})).await?;
                    streaming = None;
                }
                ("synthesize-chunk" | "synthesize-stop", None) | ("synthesize-start", Some(_)) => {
                    return Err(Refusal::invalid(format!("{} is out of order", event.kind)).into());
                }
                // Within a stream, `synthesize` repeats the text for older servers. Unknown events are dropped.
                _ => {}
            }
        }
    }

    fn begin(&self, event: &Event) -> Result<Answer, Refusal> {
        if let Some(format) = event.data["text_format"].as_str().filter(|&format| format != "text") {
            return Err(Refusal::invalid(format!("only plain text is spoken, not {format:?}")));
        }
        let _seat = self.announcer.admit(Priority::Normal)?;
        Ok(Answer {
            voice: event.data["voice"].clone(),
            unspoken: String::new(),
            rate: None,
            announcement: None,
            _seat,
        })
    }

    async fn say(&mut self, answer: &mut Answer, text: &str) -> Result<(), Failure> {
        let announcer = self.announcer;
        let (zone, voice) = announcer.split_voice(answer.voice["name"].as_str());
        let zone = zone.unwrap_or(&announcer.zones[0]).clone();
        let (speaker, language) = (answer.voice["speaker"].as_str(), answer.voice["language"].as_str());
        let wish = Wish { voice, speaker, language, ..Wish::default() };
        let speech = announcer.synthesis.speak(text, &wish, &announcer.metrics).await?;
        let signal = announcer.render(&zone, &speech, answer.rate, Priority::Normal).await?.signal;
        let (rate, earlier) = (signal.rate(), answer.announcement.take());
        let bytes;
        (bytes, answer.announcement) = blocking(move || {
            let longer = earlier.inspect(|earlier| earlier.extend(signal.seconds()));
            Ok((Format::Pcm.encode(&signal, Encoding::Pcm16)?, longer.or_else(|| zone.handed_out(&signal))))
        })
        .await?;

        let layout = json!({"rate": rate, "width": 2, "channels": 1});
        if answer.rate.replace(rate).is_none() {
            self.send("audio-start", layout.clone()).await?;
        }
        let mut chunk = Event::new("audio-chunk", layout);
        for payload in bytes.chunks(CHUNK_BYTES) {
            chunk.payload = payload.into();
            chunk.write(&mut self.stream).await?;
        }
        Ok(())
    }
}

async fn info(announcer: &Announcer) -> Value {
    let artifact = |mut fields: Value, description: &str| {
        fields["description"] = description.into();
        fields["attribution"] = json!({"name": "preenhance", "url": ""});
        fields["installed"] = true.into();
        fields["version"] = env!("CARGO_PKG_VERSION").into();
        fields
    };
    // Home Assistant shows a voice by its description.
    let voices: Vec<_> =
        announcer.voices().await.iter().map(|voice| artifact(json!(voice), &voice.name)).collect();
    let program = json!({"name": "preenhance", "voices": voices, "supports_synthesize_streaming": true});
    json!({"tts": [artifact(program, "Speech that is rendered for each zone's noise")]})
}
