//! OpenAI's speech endpoint, so that its clients only change their address.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use preenhance_audio::Encoding;
use serde::Deserialize;
use serde_json::{Value, json};

use super::messages::hand_out;
use super::{Shared, input};
use crate::error::Refusal;
use crate::formats::Format;
use crate::queue::Priority;
use crate::speech::Wish;

/// Its `pcm` has no header, so clients count on this rate.
const RATE: u32 = 24_000;

/// Other fields, such as `instructions`, are ignored.
#[derive(Deserialize)]
struct Fields {
    input: String,
    model: Option<String>,
    /// A name, or an object with an `id`.
    #[serde(default)]
    voice: Value,
    response_format: Option<Format>,
    speed: Option<f64>,
    stream_format: Option<String>,
    language: Option<String>,
}

pub async fn speech(State(announcer): Shared, body: Body) -> Result<Response, Refusal> {
    let fields: Fields = input::json(body, &announcer.limits).await?;
    if let Some(format) = fields.stream_format.filter(|format| format != "audio") {
        return Err(Refusal::invalid(format!("the stream_format {format:?} is not offered, only \"audio\"")));
    }
    let _seat = announcer.admit(Priority::Normal)?;
    let (zone, voice) = announcer.split_voice(fields.voice.as_str().or(fields.voice["id"].as_str()));
    let zone = zone.or(announcer.zone(fields.model.as_deref()).ok()).unwrap_or(&announcer.zones[0]);
    let wish = Wish { voice, language: fields.language.as_deref(), speed: fields.speed, ..Wish::default() };
    let speech = announcer.synthesis.speak(&fields.input, &wish, &announcer.metrics).await?;
    let rendering = announcer.render(zone, &speech, Some(RATE), Priority::Normal).await?;
    hand_out(zone.clone(), rendering, fields.response_format.unwrap_or(Format::Mp3), Encoding::Pcm16).await
}

pub async fn voices(State(announcer): Shared) -> Json<Value> {
    let voices = announcer.voices().await;
    let describe = |voice: &crate::speech::Voice| json!({"id": voice.name, "name": voice.name, "languages": voice.languages});
    Json(json!({"voices": voices.iter().map(describe).collect::<Vec<_>>()}))
}
