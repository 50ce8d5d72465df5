//! What both protocols share: the zones, and the way from a text to its rendering.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use preenhance_lexicon::Lexicon;
use preenhance_near_end::Enhancer;
use preenhance_store::{read_bytes, read_text};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{debug, warn};

use crate::config::{Config, Limits};
use crate::error::{Refusal, SetupError};
use crate::metrics::Metrics;
use crate::queue::{Priority, Records};
use crate::speech::{Speech, Synthesis, Voice};
use crate::zone::{Rendering, Zone};
use crate::{blocking, lock};

/// The deadline is for this much speech, and grows with more.
const DEADLINE_SPEECH_SECONDS: f64 = 10.0;

/// Room for so many messages at once. An emergency needs none.
#[derive(Clone)]
pub struct Seats(Arc<Semaphore>);

/// Gives its seat back when it is dropped.
pub type Seat = Option<OwnedSemaphorePermit>;

impl Seats {
    pub fn new(count: usize) -> Self {
        Self(Semaphore::new(count).into())
    }

    pub async fn wait(&self, priority: Priority) -> Seat {
        if priority == Priority::Emergency { None } else { self.0.clone().acquire_owned().await.ok() }
    }
}

pub struct Announcer {
    pub zones: Vec<Arc<Zone>>,
    pub limits: Limits,
    pub token: Option<String>,
    pub allowed_peers: Vec<IpNet>,
    pub synthesis: Synthesis,
    pub records: Records,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
    enhancer: Enhancer,
    admitted: Seats,
    cores: Seats,
}

fn enhancer(config: &Config) -> Result<Enhancer, SetupError> {
    let unusable = |path: &Path, cause: String| SetupError::setting(path.display(), cause);
    let mut enhancer = Enhancer::default();
    if let Some(path) = &config.lexicon {
        let lexicon = Lexicon::with_entries(&read_text(&config.folder.join(path))?);
        enhancer = enhancer.with_lexicon(lexicon.map_err(|cause| unusable(path, cause.to_string()))?);
    }
    config.models.iter().try_fold(enhancer, |enhancer, path| {
        enhancer
            .with_model(&read_bytes(&config.folder.join(path))?)
            .map_err(|cause| unusable(path, cause.to_string()))
    })
}

impl Announcer {
    pub fn new(config: &Config) -> Result<Self, SetupError> {
        let limits = config.limits;
        limits.check()?;
        let mut zones: Vec<Arc<Zone>> = Vec::new();
        for zone in &config.zones {
            if zones.iter().any(|known| known.name == zone.name) {
                return Err(SetupError::setting(format!("zone {:?}", zone.name), "two zones have this name"));
            }
            zones.push(Zone::new(zone, &config.folder, limits.queue as usize)?.into());
        }
        if zones.is_empty() {
            return Err(SetupError::setting("zone", "there must be at least one"));
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            zones,
            limits,
            token: config.checked_token()?,
            allowed_peers: config.allowed_peers()?,
            synthesis: Synthesis::new(&config.speech, limits, cores)?,
            records: Records::new(),
            metrics: Metrics::new(),
            stopping: CancellationToken::new(),
            enhancer: enhancer(config)?,
            admitted: Seats::new(limits.messages as usize),
            cores: Seats::new(cores),
        })
    }

    /// The zone of this name, or without one the first.
    pub fn zone(&self, name: Option<&str>) -> Result<&Arc<Zone>, Refusal> {
        self.zones.iter().find(|zone| name.is_none_or(|name| zone.name == name)).ok_or_else(|| {
            let names: Vec<_> = self.zones.iter().map(|zone| zone.name.as_str()).collect();
            Refusal::not_found(format!(
                "there is no zone {:?}, only {}",
                name.unwrap_or_default(),
                names.join(", ")
            ))
        })
    }

    /// Each zone as a voice, and then `zone/voice` for each of the synthesiser's own.
    pub async fn voices(&self) -> Vec<Voice> {
        let (default, others) = (self.synthesis.default_voice().await, self.synthesis.voices().await);
        let plain = self.zones.iter().map(|zone| Voice { name: zone.name.clone(), ..default.clone() });
        let pairs = self.zones.iter().flat_map(|zone| {
            others
                .iter()
                .map(|voice| Voice { name: format!("{}/{}", zone.name, voice.name), ..voice.clone() })
        });
        plain.chain(pairs).collect()
    }

    /// The zone and the synthesiser's voice that one of [`Self::voices`] stands for. Any other name is taken
    /// for the synthesiser's.
    pub fn split_voice<'a>(&self, name: Option<&'a str>) -> (Option<&Arc<Zone>>, Option<&'a str>) {
        let Some(name) = name else { return (None, None) };
        let (zone, voice) = name.split_once('/').map_or((name, None), |(zone, voice)| (zone, Some(voice)));
        self.zone(Some(zone)).map_or((None, Some(name)), |zone| (Some(zone), voice))
    }

    /// Lets a message in, or refuses it at once.
    pub fn admit(&self, priority: Priority) -> Result<Seat, Refusal> {
        match self.admitted.0.clone().try_acquire_owned() {
            Err(_) if priority < Priority::Emergency => {
                Err(Refusal::busy(format!("{} messages are being prepared already", self.limits.messages)))
            }
            seat => Ok(seat.ok()),
        }
    }

    /// Renders `speech` for the zone as it is now. If enhancing fails or is late, the speech is sent plain.
    pub async fn render(
        &self,
        zone: &Arc<Zone>,
        speech: &Arc<Speech>,
        rate: Option<u32>,
        priority: Priority,
    ) -> Result<Rendering, Refusal> {
        let start = Instant::now();
        let lengths = (speech.signal.seconds() / DEADLINE_SPEECH_SECONDS).max(1.0);
        let deadline = Duration::from_secs_f64(self.limits.deadline_seconds * lengths);
        // The work cannot be stopped, so it keeps its seat to the end, even if nobody waits for it.
        let work = |enhancer: Option<Enhancer>, seat: Seat| {
            let (zone, speech) = (zone.clone(), speech.clone());
            blocking(move || {
                let _seat = seat;
                zone.render(&speech, enhancer.as_ref(), rate).map_err(Refusal::internal)
            })
        };
        // Work that starts with less than half of its time would be likely to be thrown away.
        let enhanced = match timeout(deadline / 2, self.cores.wait(priority)).await {
            Ok(seat) if !deadline.is_zero() => {
                timeout(deadline.saturating_sub(start.elapsed()), work(Some(self.enhancer.clone()), seat))
                    .await
                    .ok()
            }
            _ => None,
        };
        let rendering = match enhanced {
            Some(Ok(rendering)) => rendering,
            failed => {
                let cause = failed.and_then(Result::err).map(|cause| cause.message);
                let reason = if cause.is_some() { "error" } else { "deadline" };
                warn!(zone = zone.name, reason, cause, "the speech is sent plain");
                let mut plain = work(None, None).await?;
                plain.report.fallback = Some(reason);
                plain
            }
        };

        let report = &rendering.report;
        debug!(zone = zone.name, ?report, "rendered");
        if report.target_reached == Some(false) {
            warn!(zone = zone.name, report.audibility, zone.levels.target, "the target is out of reach");
        }
        self.metrics.rendered(&zone.name, report, start.elapsed());
        *lock(&zone.last) = Some(report.clone());
        Ok(rendering)
    }
}
