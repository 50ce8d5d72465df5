//! Why the service cannot start, and why it refuses a request.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;

use axum::http::StatusCode;
use preenhance_store::ReadError;

/// The service cannot start as it is configured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The configuration cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// It is not TOML, or has a key or a type that is not known. The message shows the line.
    #[error("{0}")]
    Syntax(String),
    /// A setting cannot be used.
    #[error("{setting}: {reason}")]
    Setting {
        /// Which one.
        setting: String,
        /// What is wrong with its value.
        reason: String,
    },
    /// An address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// Threads or signal handlers could not be set up.
    #[error("cannot start the service: {0}")]
    System(io::Error),
}

impl SetupError {
    pub(crate) fn setting(setting: impl Display, reason: impl Display) -> Self {
        Self::Setting { setting: setting.to_string(), reason: reason.to_string() }
    }
}

/// A request's failure, as its sender is told.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// The kind of failure, for programs.
    pub code: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub fn timed_out(message: impl Display) -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "timed_out", message)
    }

    pub fn busy(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)
    }

    pub fn synthesis(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "synthesis_failed", cause)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", cause)
    }

    /// In the shape that OpenAI's clients read.
    pub fn json(&self) -> serde_json::Value {
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        serde_json::json!({"error": {"message": self.message, "type": kind, "code": self.code}})
    }
}
