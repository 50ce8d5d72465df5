//! What is counted for Prometheus.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::queue::State;
use crate::zone::{Report, Zone};

/// Their values are written as they are, and no zone's name holds a character that needs escaping.
type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

pub struct Metrics {
    registry: Registry,
    responses: Counters,
    renderings: Counters,
    fallbacks: Counters,
    out_of_reach: Counters,
    announcements: Counters,
    restarts: Counters,
    pub cache_lookups: Counter,
    pub cache_misses: Counter,
    pub cache_bytes: Gauge,
    render_seconds: Histogram,
    queued: Gauges,
    measured: Gauges,
    noise: Gauges,
    gain: Gauges,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn of_zone(zone: &str) -> Labels {
    vec![("zone", zone.into())]
}

fn count(counters: &Counters, zone: &str, label: &'static str, value: &str) {
    counters.get_or_create(&vec![("zone", zone.into()), (label, value.into())]).inc();
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("preenhance");
        let render_seconds = Histogram::new(exponential_buckets(0.01, 2.0, 11));
        registry.register(
            "render_seconds",
            "The time from plain speech to its rendering",
            render_seconds.clone(),
        );
        let into = &mut registry;
        Self {
            responses: add(into, "http_responses", "HTTP responses, by status"),
            renderings: add(into, "renderings", "Messages that were rendered"),
            fallbacks: add(
                into,
                "plain_fallbacks",
                "Messages sent plain, since enhancing failed or was late",
            ),
            out_of_reach: add(
                into,
                "target_out_of_reach",
                "Messages that the maximum level left under the target",
            ),
            announcements: add(into, "announcements", "Queued messages, by how they ended"),
            restarts: add(into, "capture_restarts", "Restarts of the capture command"),
            cache_lookups: add(into, "cache_lookups", "Texts that were asked for"),
            cache_misses: add(into, "cache_misses", "Texts that had to be synthesised"),
            cache_bytes: add(into, "cache_bytes", "The size of the cached speech"),
            queued: add(into, "queued_messages", "Messages that wait for the loudspeaker"),
            measured: add(
                into,
                "noise_measured",
                "1 while the noise is known, 0 while the default stands in",
            ),
            noise: add(into, "noise_dba", "The A-weighted noise level, against full scale"),
            gain: add(into, "gain_db", "The last message's gain over the nominal level"),
            render_seconds,
            registry,
        }
    }

    pub fn responded(&self, status: u16) {
        self.responses.get_or_create(&vec![("status", status.to_string())]).inc();
    }

    pub fn rendered(&self, zone: &str, report: &Report, time: Duration) {
        self.render_seconds.observe(time.as_secs_f64());
        self.renderings.get_or_create(&of_zone(zone)).inc();
        self.gain.get_or_create(&of_zone(zone)).set(report.gain_db);
        self.out_of_reach.get_or_create(&of_zone(zone)).inc_by((report.target_reached == Some(false)).into());
        if let Some(reason) = report.fallback {
            count(&self.fallbacks, zone, "reason", reason);
        }
    }

    pub fn finished(&self, zone: &str, state: State) {
        count(&self.announcements, zone, "state", &format!("{state:?}").to_lowercase());
    }

    pub fn capture_restarted(&self, zone: &str) {
        self.restarts.get_or_create(&of_zone(zone)).inc();
    }

    /// Everything, as OpenMetrics text.
    pub fn text(&self, zones: &[Arc<Zone>]) -> Result<String, std::fmt::Error> {
        for zone in zones {
            let (labels, conditions) = (of_zone(&zone.name), zone.conditions());
            self.queued.get_or_create(&labels).set(zone.queue.len() as f64);
            self.measured.get_or_create(&labels).set(u8::from(conditions.is_measured()).into());
            if conditions.is_measured() {
                self.noise.get_or_create(&labels).set(conditions.noise.spectrum.dba());
            } else {
                self.noise.remove(&labels);
            }
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
