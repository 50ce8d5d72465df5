//! An OpenAI-compatible synthesiser upstream.

use preenhance_audio::Signal;
use preenhance_tts_bridge::DEFAULT_TIME_LIMIT;
use serde_json::json;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::decode;
use crate::config::{Limits, SpeechConfig};
use crate::error::{Refusal, SetupError};

/// The protocol has no list of voices, so these are offered unless others are configured.
pub const STOCK_VOICES: [&str; 9] =
    ["alloy", "ash", "coral", "echo", "fable", "nova", "onyx", "sage", "shimmer"];

pub struct OpenAi {
    agent: Agent,
    url: String,
    model: String,
    key: Option<String>,
}

impl OpenAi {
    pub fn new(base: &str, config: &SpeechConfig) -> Result<Self, SetupError> {
        if !base.parse::<Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https"))) {
            return Err(SetupError::setting(
                "speech.openai",
                format!("{base:?} is not like http://host:8880/v1"),
            ));
        }
        let agent = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_global(Some(DEFAULT_TIME_LIMIT))
            .http_status_as_error(false)
            // A connection that the other side has closed meanwhile would cost a message.
            .max_idle_connections(0);
        Ok(Self {
            agent: agent.build().new_agent(),
            url: format!("{}/audio/speech", base.trim_end_matches('/').trim_end_matches("/audio/speech")),
            model: config.model.clone().unwrap_or("tts-1".into()),
            key: config.key.clone(),
        })
    }

    pub fn synthesize(&self, text: &str, voice: Option<&str>, limits: &Limits) -> Result<Signal, Refusal> {
        let failed = |cause| Refusal::synthesis(format!("the upstream synthesiser failed: {cause}"));
        let voice = voice.unwrap_or(STOCK_VOICES[0]);
        let body = json!({"model": self.model, "input": text, "voice": voice, "response_format": "wav"});
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let response = request.send(body.to_string()).map_err(|cause| failed(cause.to_string()))?;
        let status = response.status();
        let bytes = response.into_body().into_with_config().limit(limits.body_bytes() as u64).read_to_vec();
        let bytes = bytes.map_err(|cause| failed(cause.to_string()))?;
        match status.as_u16() {
            200..300 => decode(&bytes, "its answer", limits).map_err(|cause| failed(cause.message)),
            // These answers may quote the key.
            401 | 403 => Err(failed(format!("{status}: check speech.key"))),
            _ => {
                Err(failed(format!("{status}: {}", String::from_utf8_lossy(&bytes[..bytes.len().min(300)]))))
            }
        }
    }
}
