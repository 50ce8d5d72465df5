//! The HTTP interface.

mod guard;
mod input;
mod messages;
mod openai;
mod zones;

use std::pin::pin;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;

use crate::announcer::Announcer;
use crate::error::Refusal;
use crate::service::Connection;

type Shared = State<Arc<Announcer>>;

/// The page loads nothing from elsewhere, and no other page may frame it.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; \
                           media-src data:; img-src data:; frame-ancestors 'none'";

pub fn router(announcer: Arc<Announcer>) -> Router {
    let file = |media_type: &'static str, content: &'static str| {
        get(
            move || async move { ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, PAGE_POLICY)], content) },
        )
    };
    Router::new()
        .route("/", file("text/html; charset=utf-8", include_str!("page.html")))
        .route("/page.js", file("text/javascript; charset=utf-8", include_str!("page.js")))
        .route(
            "/health",
            get(|| async { Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})) }),
        )
        .route("/metrics", get(metrics))
        .route("/v1/zones", get(zones::all))
        .route("/v1/zones/{zone}", get(zones::one))
        .route("/v1/zones/{zone}/noise", post(zones::noise).put(zones::noise))
        .route("/v1/render", post(messages::render))
        .route("/v1/preview", post(messages::preview))
        .route("/v1/announce", post(messages::announce))
        .route("/v1/messages/{id}", get(messages::status))
        .route("/v1/audio/speech", post(openai::speech))
        .route("/v1/audio/voices", get(openai::voices))
        .fallback(|uri: Uri| async move { Refusal::not_found(format!("there is nothing at {}", uri.path())) })
        .method_not_allowed_fallback(|method: Method, uri: Uri| async move {
            let message = format!("{} does not take {method}", uri.path());
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
        })
        .layer(middleware::from_fn_with_state(announcer.clone(), guard::guard))
        .with_state(announcer)
}

/// Serves one connection. When the service stops, a request that has begun is still answered.
pub async fn serve(announcer: &Announcer, router: Router, connection: &mut Connection) {
    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(announcer.limits.idle()).max_buf_size(1 << 17);
    let mut serving =
        pin!(settings.serve_connection(TokioIo::new(connection), TowerToHyperService::new(router)));
    if announcer.stopping.run_until_cancelled(serving.as_mut()).await.is_none() {
        serving.as_mut().graceful_shutdown();
        // An error means that the client has gone.
        let _ = serving.await;
    }
}

/// A whole response, for a connection whose request is not even read.
pub fn unasked_response(refusal: &Refusal) -> String {
    let body = refusal.json().to_string();
    let headers = "content-type: application/json\r\nretry-after: 1\r\nconnection: close";
    format!("HTTP/1.1 {}\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", refusal.status, body.len())
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        if self.status.is_server_error() {
            tracing::warn!(code = self.code, cause = self.message, "a request failed");
        }
        let mut response = (self.status, Json(self.json())).into_response();
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(hint.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

async fn metrics(State(announcer): Shared) -> Result<Response, Refusal> {
    announcer.metrics.cache_bytes.set(announcer.synthesis.cached_bytes() as i64);
    let text = announcer.metrics.text(&announcer.zones).map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
