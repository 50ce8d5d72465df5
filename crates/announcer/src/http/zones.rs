//! The zones' status, and their noise coming in.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::Uri;
use preenhance_dsp::decibels;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Shared, input};
use crate::bands::CENTRES_HZ;
use crate::error::Refusal;
use crate::microphone::{hear_recording, hear_stream};
use crate::zone::{Source, Zone};
use crate::{blocking, lock, rounded};

/// How long a sender waits for the one before it to end.
const HANDOVER: Duration = Duration::from_secs(1);

/// Of the noise it gives only a mean over seconds, from which no speech can be had.
fn status(zone: &Zone) -> Value {
    let conditions = zone.conditions();
    let (is_measured, spectrum) = (conditions.is_measured(), conditions.noise.spectrum);
    let loudspeaker = match (zone.given_loudspeaker_db, conditions.loudspeaker_db) {
        (Some(_), _) => "given",
        (None, Some(_)) => "learned",
        (None, None) => "unknown",
    };
    json!({
        "name": zone.name,
        "noise": {
            "state": conditions.state,
            "using_default": !is_measured,
            "level_dba": is_measured.then(|| rounded(spectrum.dba())),
            "bands_hz": CENTRES_HZ,
            "bands_db": spectrum.bands.map(|power| decibels(power.into()).round()),
        },
        "loudspeaker": {"state": loudspeaker, "db": conditions.loudspeaker_db.map(rounded)},
        "levels": zone.levels,
        "plays": zone.play.is_some(),
        "queued": zone.queue.len(),
        "last": *lock(&zone.last),
    })
}

pub async fn all(State(announcer): Shared) -> Json<Value> {
    Json(json!({"zones": announcer.zones.iter().map(|zone| status(zone)).collect::<Vec<_>>()}))
}

pub async fn one(State(announcer): Shared, name: input::Named) -> Result<Json<Value>, Refusal> {
    Ok(Json(status(announcer.zone(Some(&input::name(name)?))?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    raw: Option<u32>,
}

/// A body of a stated length is a recording that has just ended, and one without is a live stream.
pub async fn noise(
    State(announcer): Shared,
    name: input::Named,
    uri: Uri,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let zone = announcer.zone(Some(&input::name(name)?))?;
    let Layout { raw } = input::query(&uri)?;
    if !matches!(zone.source, Source::Http) {
        return Err(Refusal::conflict(format!("the zone {:?} has its own source of noise", zone.name)));
    }
    let taken = |_| Refusal::conflict(format!("another client is sending the noise of {:?}", zone.name));
    let _turn = timeout(HANDOVER, zone.listening.acquire()).await.map_err(taken)?;
    if body.size_hint().exact().is_some() {
        let (zone, limits) = (zone.clone(), &announcer.limits);
        let bytes = input::bytes(body, limits.body_bytes(), "a recording", limits).await?;
        blocking(move || hear_recording(&zone, &bytes, raw)).await?;
    } else {
        let hearing = hear_stream(zone.clone(), body.into_data_stream(), raw);
        announcer
            .stopping
            .run_until_cancelled(hearing)
            .await
            .ok_or_else(|| Refusal::busy("the service is stopping"))??;
    }
    Ok(Json(status(zone)))
}
