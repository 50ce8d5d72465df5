//! Messages: rendered and handed back, previewed, or queued for a zone's loudspeaker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use preenhance_audio::{Encoding, Signal};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Shared, input};
use crate::announcer::{Announcer, Seat};
use crate::blocking;
use crate::error::Refusal;
use crate::formats::Format;
use crate::preview::in_noise;
use crate::queue::{Priority, Status};
use crate::speech::{MAX_RATE, Speech, Wish, decode, same_language};
use crate::zone::{Rendering, Zone};

const LONGEST_EXPIRY_SECONDS: f64 = 7.0 * 86_400.0;

/// A JSON body, or the query beside a body of audio or plain text.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    text: Option<String>,
    zone: Option<String>,
    voice: Option<String>,
    language: Option<String>,
    speed: Option<f64>,
    priority: Priority,
    format: Option<Format>,
    rate: Option<u32>,
    encoding: Option<String>,
    expires_in: Option<f64>,
    wait: bool,
}

/// A message that has been let in. Its audio, if it brings any, is not read yet.
struct Incoming {
    fields: Fields,
    zone: Arc<Zone>,
    audio: Option<Body>,
    _seat: Seat,
}

impl Incoming {
    async fn read(announcer: &Announcer, request: Request) -> Result<Self, Refusal> {
        let (head, body) = request.into_parts();
        let kind = head
            .headers
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or_default()
            .to_lowercase();
        let is = |kinds: &[&str]| kinds.iter().any(|start| kind.starts_with(start));
        let (fields, audio): (Fields, _) = if is(&["audio/", "application/octet-stream", "application/ogg"]) {
            (input::query(&head.uri)?, Some(body))
        } else if is(&["text/plain"]) {
            let text = input::text(body, &announcer.limits).await?;
            // Browsers and many libraries give a string of JSON this type.
            if serde_json::from_str::<Value>(&text).is_ok_and(|value| value.is_object()) {
                return Err(Refusal::invalid("the body is JSON, so it needs Content-Type: application/json"));
            }
            (Fields { text: Some(text), ..input::query(&head.uri)? }, None)
        } else if head.uri.query().is_some_and(|query| !query.is_empty()) {
            return Err(Refusal::invalid(
                "a query goes with a Content-Type of text/plain or audio/*, not with JSON",
            ));
        } else {
            (input::json(body, &announcer.limits).await?, None)
        };
        if let Some(rate) = fields.rate.filter(|rate| !(8000..=MAX_RATE).contains(rate)) {
            return Err(Refusal::invalid(format!(
                "the rate is {rate}, and must lie between 8000 and {MAX_RATE}"
            )));
        }
        let zone = announcer.zone(fields.zone.as_deref())?.clone();
        Ok(Self { _seat: announcer.admit(fields.priority)?, fields, zone, audio })
    }

    async fn speech(&mut self, announcer: &Announcer) -> Result<Arc<Speech>, Refusal> {
        let Fields { text, voice, language, speed, priority, .. } = &self.fields;
        let Some(body) = self.audio.take() else {
            let text = text.as_deref().ok_or_else(|| Refusal::invalid("the message needs a `text`"))?;
            let (voice, language) = (voice.as_deref(), language.as_deref());
            let wish = Wish { voice, speaker: None, language, speed: *speed, priority: *priority };
            return announcer.synthesis.speak(text, &wish, &announcer.metrics).await;
        };
        if voice.is_some() || speed.is_some() {
            return Err(Refusal::invalid("`voice` and `speed` are for text, not for audio"));
        }
        announcer.synthesis.check_text(text.as_deref().unwrap_or_default())?;
        let english = text.clone().filter(|_| language.as_deref().is_none_or(|tag| same_language(tag, "en")));
        let limits = announcer.limits;
        let bytes = input::bytes(body, limits.body_bytes(), "audio", &limits).await?;
        blocking(move || Speech::new(&decode(&bytes, "the audio", &limits)?, english, &limits).map(Arc::new))
            .await
    }

    async fn render(&mut self, announcer: &Announcer) -> Result<(Arc<Speech>, Rendering), Refusal> {
        if self.fields.wait || self.fields.expires_in.is_some() {
            return Err(Refusal::invalid("`wait` and `expires_in` are for /v1/announce"));
        }
        let speech = self.speech(announcer).await?;
        let rendering = announcer.render(&self.zone, &speech, self.fields.rate, self.fields.priority).await?;
        Ok((speech, rendering))
    }
}

/// Answers with the audio, and has the zone listen for it.
pub async fn hand_out(
    zone: Arc<Zone>,
    rendering: Rendering,
    format: Format,
    encoding: Encoding,
) -> Result<Response, Refusal> {
    blocking(move || {
        let bytes = format.encode(&rendering.signal, encoding)?;
        zone.handed_out(&rendering.signal);
        let report = json!(rendering.report).to_string();
        Ok(([("content-type", format.media_type()), ("preenhance-report", &report)], bytes).into_response())
    })
    .await
}

pub async fn render(State(announcer): Shared, request: Request) -> Result<Response, Refusal> {
    let mut incoming = Incoming::read(&announcer, request).await?;
    let encoding =
        incoming.fields.encoding.as_deref().unwrap_or("pcm16").parse().map_err(Refusal::invalid)?;
    let (_, rendering) = incoming.render(&announcer).await?;
    hand_out(incoming.zone.clone(), rendering, incoming.fields.format.unwrap_or(Format::Wav), encoding).await
}

pub async fn preview(State(announcer): Shared, request: Request) -> Result<Json<Value>, Refusal> {
    let mut incoming = Incoming::read(&announcer, request).await?;
    let (speech, rendering) = incoming.render(&announcer).await?;
    let zone = incoming.zone.clone();
    blocking(move || {
        let mixes =
            in_noise(&speech, &rendering, zone.conditions().noise.spectrum).map_err(Refusal::internal)?;
        let text =
            |mix: &Signal| Format::Wav.encode(mix, Encoding::Pcm16).map(|wav| BASE64_STANDARD.encode(wav));
        Ok(Json(json!({"plain": text(&mixes[0])?, "enhanced": text(&mixes[1])?, "report": rendering.report})))
    })
    .await
}

pub async fn announce(State(announcer): Shared, request: Request) -> Result<Response, Refusal> {
    let received = Instant::now();
    let mut incoming = Incoming::read(&announcer, request).await?;
    let Fields { priority, expires_in, wait, format, rate, ref encoding, .. } = incoming.fields;
    let zone = incoming.zone.clone();
    if format.is_some() || rate.is_some() || encoding.is_some() {
        return Err(Refusal::invalid("`format`, `rate` and `encoding` are for /v1/render"));
    }
    if let Some(seconds) = expires_in.filter(|seconds| !(0.0..=LONGEST_EXPIRY_SECONDS).contains(seconds)) {
        return Err(Refusal::invalid(format!(
            "`expires_in` is {seconds} s, and must lie between 0 and a week"
        )));
    }
    if zone.play.is_none() {
        return Err(Refusal::conflict(format!(
            "the zone {:?} has no `play` command: use /v1/render",
            zone.name
        )));
    }
    zone.queue.check_room(priority)?;
    let speech = incoming.speech(&announcer).await?;
    let expires = expires_in.map(|seconds| received + Duration::from_secs_f64(seconds));
    let open = || announcer.records.open(&zone.name, priority, speech, expires);
    let status = zone.queue.push(priority, open, &announcer.metrics)?;
    drop(incoming);

    let status = latest(status, wait).await;
    let code = if wait { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((code, [(LOCATION, format!("/v1/messages/{}", status.id))], Json(status)).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Waiting {
    #[serde(default)]
    wait: bool,
}

pub async fn status(State(announcer): Shared, id: input::Named, uri: Uri) -> Result<Json<Status>, Refusal> {
    let (id, Waiting { wait }) = (input::name(id)?, input::query(&uri)?);
    let unknown = || Refusal::not_found(format!("the message {id:?} is not known, or is long past"));
    Ok(Json(latest(announcer.records.find(&id).ok_or_else(unknown)?, wait).await))
}

async fn latest(mut status: watch::Receiver<Status>, wait: bool) -> Status {
    // If the message is gone, its last status stands.
    let _ = status.wait_for(|status| !wait || status.state.is_final()).await;
    status.borrow().clone()
}
