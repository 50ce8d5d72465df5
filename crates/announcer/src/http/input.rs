//! Reading what a request holds, within the limits.

use axum::body::{Body, HttpBody};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query};
use axum::http::Uri;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::config::Limits;
use crate::error::Refusal;

/// Beyond the idle time, a body has a second for each this many bytes that it has brought.
const LEAST_BYTES_A_SECOND: u64 = 8000;

/// A path's one variable part.
pub type Named = Result<Path<String>, PathRejection>;

pub fn name(named: Named) -> Result<String, Refusal> {
    named.map(|path| path.0).map_err(Refusal::invalid)
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Refusal> {
    Query::try_from_uri(uri).map(|query| query.0).map_err(Refusal::invalid)
}

/// The whole body. `what` completes "the limit for".
pub async fn bytes(body: Body, most: usize, what: &str, limits: &Limits) -> Result<Vec<u8>, Refusal> {
    let too_large = || Refusal::too_large(format!("the body is over {most} bytes, the limit for {what}"));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (start, mut pieces, mut bytes) = (Instant::now(), body.into_data_stream(), Vec::new());
    loop {
        let earned = std::time::Duration::from_secs(bytes.len() as u64 / LEAST_BYTES_A_SECOND);
        let deadline = (start + earned).min(Instant::now()) + limits.idle();
        match timeout_at(deadline, pieces.next())
            .await
            .map_err(|_| Refusal::timed_out("the body came too slowly"))?
        {
            None => return Ok(bytes),
            Some(Ok(piece)) if bytes.len() + piece.len() > most => return Err(too_large()),
            Some(Ok(piece)) => bytes.extend_from_slice(&piece),
            Some(Err(cause)) => return Err(Refusal::invalid(format!("the body broke off: {cause}"))),
        }
    }
}

/// A body of text, without the mark that some editors put first.
pub async fn text(body: Body, limits: &Limits) -> Result<String, Refusal> {
    let bytes =
        bytes(body, limits.text_bytes(), "text (audio needs a Content-Type such as audio/wav)", limits)
            .await?;
    let text = String::from_utf8(bytes).map_err(|_| {
        Refusal::invalid("the body is not UTF-8 text (audio needs a Content-Type such as audio/wav)")
    })?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub async fn json<T: DeserializeOwned>(body: Body, limits: &Limits) -> Result<T, Refusal> {
    serde_json::from_str(&text(body, limits).await?)
        .map_err(|cause| Refusal::invalid(format!("the body is not the expected JSON: {cause}")))
}
