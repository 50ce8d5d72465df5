//! The messages that wait for a zone's loudspeaker, and the record of what became of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use tracing::{info, warn};

use crate::error::Refusal;
use crate::lock;
use crate::metrics::Metrics;
use crate::speech::Speech;
use crate::zone::Report;

/// How many finished messages can be asked about.
const RECORDS: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    /// It interrupts the others, and is never refused for want of room.
    Emergency,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Playing,
    Played,
    Expired,
    Failed,
    /// An emergency that gave way to a whole queue of newer ones.
    Superseded,
}

impl State {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Playing)
    }
}

/// What the sender of a message can learn.
#[derive(Clone, Serialize)]
pub struct Status {
    pub id: String,
    pub zone: String,
    pub priority: Priority,
    pub state: State,
    pub interruptions: u32,
    pub error: Option<String>,
    pub report: Option<Report>,
}

pub struct Message {
    pub priority: Priority,
    pub speech: Arc<Speech>,
    pub status: watch::Sender<Status>,
    number: u64,
    expires: Option<Instant>,
}

impl Message {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= Instant::now())
    }

    pub fn finish(self, state: State, error: Option<String>, metrics: &Metrics) {
        let Status { id, zone, .. } = self.status.borrow().clone();
        metrics.finished(&zone, state);
        match state {
            State::Played => info!(zone, id, "played"),
            _ => warn!(zone, id, ?state, error, "not played"),
        }
        self.status.send_modify(|status| (status.state, status.error) = (state, error));
    }
}

/// Every unfinished message, and the last that were finished.
pub struct Records {
    /// Keeps one run's identifiers from meaning other messages in the next.
    prefix: String,
    statuses: Mutex<BTreeMap<u64, watch::Receiver<Status>>>,
}

impl Records {
    pub fn new() -> Self {
        Self { prefix: format!("{:08x}-", fastrand::u32(..)), statuses: Mutex::default() }
    }

    pub fn open(
        &self,
        zone: &str,
        priority: Priority,
        speech: Arc<Speech>,
        expires: Option<Instant>,
    ) -> Message {
        let mut statuses = lock(&self.statuses);
        let number = statuses.last_key_value().map_or(1, |(last, _)| last + 1);
        let (id, zone) = (format!("{}{number}", self.prefix), zone.into());
        let status =
            Status { id, zone, priority, state: State::Queued, interruptions: 0, error: None, report: None };
        let (status, receiver) = watch::channel(status);
        statuses.insert(number, receiver);
        let is_closed = |_: &u64, status: &mut watch::Receiver<Status>| status.has_changed().is_err();
        let surplus = statuses.len().saturating_sub(RECORDS);
        statuses.extract_if(.., is_closed).take(surplus).for_each(drop);
        Message { priority, speech, status, number, expires }
    }

    pub fn find(&self, id: &str) -> Option<watch::Receiver<Status>> {
        lock(&self.statuses).get(&id.strip_prefix(&self.prefix)?.parse::<u64>().ok()?).cloned()
    }
}

/// The highest priority first, and within it the oldest.
pub struct Queue {
    waiting: Mutex<BTreeMap<(Reverse<Priority>, u64), Message>>,
    capacity: usize,
    pub changed: Notify,
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self { waiting: Mutex::default(), capacity, changed: Notify::new() }
    }

    pub fn len(&self) -> usize {
        lock(&self.waiting).len()
    }

    fn refuse_if_full(&self, length: usize, priority: Priority) -> Result<(), Refusal> {
        if length >= self.capacity && priority < Priority::Emergency {
            let message = format!("the zone's queue is full, with {length} messages");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message));
        }
        Ok(())
    }

    /// Lets a message be refused before any work is spent on it.
    pub fn check_room(&self, priority: Priority) -> Result<(), Refusal> {
        self.refuse_if_full(self.len(), priority)
    }

    /// Adds the message that `open` makes, if there is room. Emergencies have as much room again.
    pub fn push(
        &self,
        priority: Priority,
        open: impl FnOnce() -> Message,
        metrics: &Metrics,
    ) -> Result<watch::Receiver<Status>, Refusal> {
        let mut waiting = lock(&self.waiting);
        self.refuse_if_full(waiting.len(), priority)?;
        let message = open();
        let status = message.status.subscribe();
        waiting.insert((Reverse(priority), message.number), message);
        if waiting.values().nth(self.capacity).is_some_and(|message| message.priority == Priority::Emergency)
            && let Some((_, oldest)) = waiting.pop_first()
        {
            oldest.finish(State::Superseded, None, metrics);
        }
        self.changed.notify_one();
        Ok(status)
    }

    pub fn pop(&self) -> Option<Message> {
        lock(&self.waiting).pop_first().map(|(_, message)| message)
    }

    /// Returns an interrupted message to its place.
    pub fn put_back(&self, message: Message) {
        lock(&self.waiting).insert((Reverse(message.priority), message.number), message);
    }

    /// Returns when a message of this priority must give way. Meanwhile it drops those that expire.
    pub async fn interruption(&self, priority: Priority, metrics: &Metrics) {
        loop {
            let next = {
                let mut waiting = lock(&self.waiting);
                for (_, message) in waiting.extract_if(.., |_, message| message.has_expired()) {
                    message.finish(State::Expired, None, metrics);
                }
                waiting.values().next().map(|message| message.priority)
            };
            if next == Some(Priority::Emergency) && priority < Priority::Emergency {
                return;
            }
            let _ = tokio::time::timeout(Duration::from_millis(100), self.changed.notified()).await;
        }
    }
}
