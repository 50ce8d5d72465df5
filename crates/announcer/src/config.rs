//! The configuration, as its file gives it.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use preenhance_near_end::{Effort, Method};
use preenhance_store::read_text;
use serde::{Deserialize, Deserializer, de};

use crate::announcer::Announcer;
use crate::error::SetupError;

const VERSION: u32 = 1;
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// What the service is to do. The default is one zone on loopback, with eSpeak NG and built-in babble.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: u32,
    /// Where HTTP is served.
    #[serde(deserialize_with = "address")]
    pub listen: SocketAddr,
    /// What HTTP clients must present. An address other than loopback needs one.
    pub token: Option<String>,
    /// Where Wyoming is served, if anywhere.
    #[serde(deserialize_with = "some_address")]
    pub wyoming: Option<SocketAddr>,
    /// The addresses and networks that may use Wyoming. An address other than loopback needs some.
    pub wyoming_allow: Vec<String>,
    pub(crate) lexicon: Option<PathBuf>,
    pub(crate) models: Vec<PathBuf>,
    pub(crate) speech: SpeechConfig,
    pub(crate) limits: Limits,
    #[serde(rename = "zone")]
    pub(crate) zones: Vec<ZoneConfig>,
    /// What relative paths start from.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: VERSION,
            listen: SocketAddr::new(LOOPBACK, 8750),
            token: None,
            wyoming: None,
            wyoming_allow: Vec::new(),
            lexicon: None,
            models: Vec::new(),
            speech: SpeechConfig::default(),
            limits: Limits::default(),
            zones: vec![ZoneConfig { name: "default".into(), ..ZoneConfig::default() }],
            folder: PathBuf::new(),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SpeechConfig {
    pub engine: Option<String>,
    pub wyoming: Option<String>,
    pub openai: Option<String>,
    pub model: Option<String>,
    pub key: Option<String>,
    pub voice: Option<String>,
    pub language: Option<String>,
    pub voices: Vec<VoiceConfig>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VoiceConfig {
    pub name: String,
    pub language: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub text_characters: u32,
    pub body_megabytes: u32,
    pub speech_seconds: f64,
    pub messages: u32,
    pub queue: u32,
    pub connections: u32,
    pub idle_seconds: f64,
    pub deadline_seconds: f64,
    pub cache_megabytes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            text_characters: 4096,
            body_megabytes: 32,
            speech_seconds: 600.0,
            messages: 64,
            queue: 32,
            connections: 256,
            idle_seconds: 30.0,
            deadline_seconds: 3.0,
            cache_megabytes: 64,
        }
    }
}

impl Limits {
    pub fn check(&self) -> Result<(), SetupError> {
        let most_text = preenhance_tts_bridge::MAX_TEXT_CHARACTERS as f64;
        within("limits.text_characters", self.text_characters, 1.0, most_text)?;
        within("limits.body_megabytes", self.body_megabytes, 1.0, 1024.0)?;
        within("limits.speech_seconds", self.speech_seconds, 1.0, 3600.0)?;
        within("limits.messages", self.messages, 1.0, 10_000.0)?;
        within("limits.queue", self.queue, 1.0, 10_000.0)?;
        within("limits.connections", self.connections, 1.0, 100_000.0)?;
        within("limits.idle_seconds", self.idle_seconds, 0.1, 3600.0)?;
        within("limits.deadline_seconds", self.deadline_seconds, 0.0, 3600.0)
    }

    pub fn idle(&self) -> Duration {
        Duration::from_secs_f64(self.idle_seconds)
    }

    pub fn body_bytes(&self) -> usize {
        (self.body_megabytes as usize) << 20
    }

    /// Room for the longest text, with every character escaped.
    pub fn text_bytes(&self) -> usize {
        12 * self.text_characters as usize + 16_384
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ZoneConfig {
    pub name: String,
    pub capture: Option<String>,
    pub capture_raw: Option<u32>,
    pub noise_file: Option<PathBuf>,
    pub default_noise: Option<String>,
    pub stale_seconds: Option<f64>,
    pub play: Option<String>,
    pub rate: Option<u32>,
    pub nominal_dba: Option<f64>,
    pub min_dba: Option<f64>,
    pub max_dba: Option<f64>,
    pub target: Option<f64>,
    pub loudspeaker_db: Option<f64>,
    pub band: Option<[f32; 2]>,
    pub room: Option<RoomConfig>,
    pub method: Method,
    pub effort: Effort,
    pub strength: Option<f32>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a reverberation time in seconds, or the file of an impulse response")]
pub(crate) enum RoomConfig {
    Seconds(f32),
    Text(String),
}

impl FromStr for Config {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        // A later version has keys that this one lacks, and its number says more than they would.
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match toml::from_str(text) {
            Ok(Versioned { version }) if version != VERSION => Err(SetupError::setting(
                "version",
                format!("this release reads version {VERSION}, not {version}"),
            )),
            _ => toml::from_str(text).map_err(|cause| SetupError::Syntax(cause.to_string().trim().into())),
        }
    }
}

impl Config {
    /// Reads a TOML file. The files that it names are found from its folder.
    pub fn read(path: &Path) -> Result<Self, SetupError> {
        Ok(Self { folder: path.parent().unwrap_or(path).into(), ..read_text(path)?.parse()? })
    }

    /// Does all that starting does, short of listening and of running the zones' commands.
    pub fn check(&self) -> Result<(), SetupError> {
        Announcer::new(self).map(drop)
    }

    /// The zones' names. The first is the default.
    pub fn zone_names(&self) -> impl Iterator<Item = &str> {
        self.zones.iter().map(|zone| zone.name.as_str())
    }

    pub(crate) fn checked_token(&self) -> Result<Option<String>, SetupError> {
        let reason = match &self.token {
            None if !self.listen.ip().to_canonical().is_loopback() => format!(
                "other machines can reach {}, so it needs one: set `token`, or PREENHANCE_TOKEN",
                self.listen
            ),
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                "it must be printable ASCII, without spaces, and not empty".into()
            }
            token => return Ok(token.clone()),
        };
        Err(SetupError::setting("token", reason))
    }

    /// With none, everyone who can reach a loopback address is allowed.
    pub(crate) fn allowed_peers(&self) -> Result<Vec<IpNet>, SetupError> {
        let refuse = |reason: String| SetupError::setting("wyoming_allow", reason);
        let open = self.wyoming.filter(|address| !address.ip().to_canonical().is_loopback());
        if let Some(address) = open.filter(|_| self.wyoming_allow.is_empty()) {
            return Err(refuse(format!(
                "other machines can reach {address}, and Wyoming has no tokens: list the allowed peers here, or \
                 with --wyoming-allow"
            )));
        }
        let network = |peer: &String| {
            let parsed = peer.parse().or_else(|_| peer.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| refuse(format!("{peer:?} is not like 192.168.1.5 or 192.168.1.0/24")))
        };
        self.wyoming_allow.iter().map(network).collect()
    }
}

/// Reads an address to listen on: `127.0.0.1:8750`, `[::1]:8750`, `localhost:8750`, or a port of loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, SetupError> {
    let bare = text.trim().trim_start_matches("tcp://").trim_start_matches("http://").trim_end_matches('/');
    let port = bare.trim_start_matches("localhost:").parse().map(|port| SocketAddr::new(LOOPBACK, port));
    port.or_else(|_| bare.parse()).map_err(|_| {
        SetupError::setting(format!("{text:?}"), "give an IP address and a port, such as 127.0.0.1:8750")
    })
}

fn address<'de, D: Deserializer<'de>>(from: D) -> Result<SocketAddr, D::Error> {
    parse_address(&String::deserialize(from)?).map_err(de::Error::custom)
}

fn some_address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SocketAddr>, D::Error> {
    address(from).map(Some)
}

/// Checks that a setting is a number from `least` to `most`.
pub(crate) fn within(
    setting: impl Display,
    value: impl Into<f64>,
    least: f64,
    most: f64,
) -> Result<(), SetupError> {
    match value.into() {
        value if (least..=most).contains(&value) => Ok(()),
        value => Err(SetupError::setting(setting, format!("{value} must lie between {least} and {most}"))),
    }
}
