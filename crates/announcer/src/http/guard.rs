//! Who may use the service.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tracing::debug;

use super::Shared;
use crate::error::Refusal;

/// These say nothing of the zones, and do nothing.
const PUBLIC: [&str; 3] = ["/", "/page.js", "/health"];

pub async fn guard(State(announcer): Shared, request: Request, next: Next) -> Response {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let verdict =
        if PUBLIC.contains(&path.as_str()) { Ok(()) } else { check(&request, announcer.token.as_deref()) };
    let mut response = match verdict {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let status = response.status().as_u16();
    announcer.metrics.responded(status);
    debug!(%method, path, status, "answered");
    response
}

fn check(request: &Request, token: Option<&str>) -> Result<(), Refusal> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let forbidden = |message: String| Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message));
    let host = header("host");

    // Browsers set these two, and a page cannot. The first is right even behind a proxy that renames the host.
    let is_foreign = match header("sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => header("origin").is_some_and(|origin| {
            !origin
                .split_once("://")
                .zip(host)
                .is_some_and(|((_, named), host)| named.eq_ignore_ascii_case(host))
        }),
    };
    if is_foreign {
        return forbidden("a web page of another origin may not use this service".into());
    }
    match (token, host) {
        (Some(token), _) => {
            let given = header("authorization").and_then(|value| value.split_once(' '));
            let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            if given.is_some_and(|(_, given)| given.trim().as_bytes().ct_eq(token.as_bytes()).into()) {
                return Ok(());
            }
            let message = "the token is missing or wrong: send it as `Authorization: Bearer TOKEN`";
            Err(Refusal::new(StatusCode::UNAUTHORIZED, "invalid_token", message))
        }
        // A page can point its own name at 127.0.0.1, and so become the same origin.
        (None, Some(host)) if !is_local(host) => {
            forbidden(format!("without a token, the service answers only as localhost, not as {host:?}"))
        }
        (None, _) => Ok(()),
    }
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|own| own.to_canonical().is_loopback())
    })
}
