//! Follows a microphone: keeps its last seconds of noise, and leaves out the zone's own announcements.
//!
//! What the zone plays itself is left out by the clock. What it hands to a client is played nobody knows when,
//! so it is searched for in the sound. Finding either also tells how loud the loudspeaker is.

mod echo;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use echo::Announcement;
use preenhance_audio::{Signal, resample};
use preenhance_metrics::{MAX_DELAY_SECONDS, without_delay};
use preenhance_near_end::{Passband, Room};
use tracing::debug;

use crate::bands::Spectrum;

pub const RATE: u32 = 16_000;
/// A quarter of a second: sound is kept or left out in such blocks.
const BLOCK: i64 = RATE as i64 / 4;
/// The noise is judged on the last two seconds, and on no less than three blocks.
const WINDOW_BLOCKS: usize = 8;
const LEAST_BLOCKS: usize = 3;
/// Announcements are searched for after this many blocks, which are not trusted until then.
const SEARCH_BLOCKS: i64 = 2;
/// Enough to take back an announcement that is found late, and to measure its opening.
const KEPT_BLOCKS: usize = 32;
/// A block over this many times the median power (6 dB) is a slammed door, and not the noise.
const OUTLIER: f32 = 4.0;
/// How many messages that clients took are listened for, and for how long.
const AWAITED: (usize, Duration) = (4, Duration::from_secs(60));
/// A longer wait between two recordings means that sound is missing.
const GAP: Duration = Duration::from_secs(2);
/// An announcement's loudness is believed if it explains this share of the power's variance.
const LEAST_EXPLAINED: f64 = 0.4;
/// Under this share it may be noise that rose with the speech, so it cannot make the loudspeaker count as louder.
const WELL_EXPLAINED: f64 = 0.75;
/// Joins between blocks are faded over 4 ms, or their clicks would pass for treble.
const FADE: usize = 64;

fn samples_in(seconds: f64) -> i64 {
    (seconds * f64::from(RATE)) as i64
}

/// Some seconds of noise, at the microphone's level.
#[derive(Clone)]
pub struct Heard {
    pub signal: Arc<Signal>,
    pub spectrum: Spectrum,
}

impl Heard {
    /// A whole recording of one channel.
    pub fn of(signal: Signal) -> Self {
        let spectrum = Spectrum::of_noise(&signal.channels()[0], signal.rate(), signal.rate());
        Self { signal: signal.into(), spectrum }
    }
}

struct Block {
    start: i64,
    samples: Vec<f32>,
    spectrum: Spectrum,
}

/// An announcement that may come from the loudspeaker.
struct Expected {
    announcement: Arc<Announcement>,
    /// It cannot start before this sample.
    earliest: i64,
    since: Instant,
}

struct Sighting {
    announcement: Arc<Announcement>,
    start: i64,
}

impl Sighting {
    fn end(&self) -> i64 {
        self.start + self.announcement.length()
    }
}

/// Places count the microphone's samples, at [`RATE`].
#[derive(Default)]
pub struct Hearing {
    passband: Option<Passband>,
    echo: Duration,
    source_rate: u32,
    arrived: Option<Instant>,
    /// Less than a block.
    pending: Vec<f32>,
    /// Everything that was heard lately. It ends at `position`.
    history: Vec<f32>,
    position: i64,
    /// Where sound came in again after the last gap.
    resumed: i64,
    /// Only what was noise.
    blocks: VecDeque<Block>,
    handed_out: VecDeque<Expected>,
    played: Option<Expected>,
    played_until: Option<Instant>,
    /// The last announcement that was found. Several may fit, if they begin with the same words.
    sightings: Vec<Sighting>,
    measured: bool,
    loudness_db: VecDeque<f64>,
}

impl Hearing {
    pub fn new(passband: Option<Passband>, room: Option<Room>) -> Self {
        // The time in which the room's sound falls by 30 dB. One that is not stated is taken for a large one.
        let echo = Duration::from_secs_f32(room.map_or(0.0, Room::reverberation_time).max(1.6) / 2.0);
        Self { passband, echo, source_rate: RATE, ..Self::default() }
    }

    /// When sound last came in.
    pub fn arrived(&self) -> Option<Instant> {
        self.arrived
    }

    /// A recording or a stream begins, whose first sample was heard at `first`.
    pub fn begin(&mut self, source_rate: u32, first: Instant) {
        self.source_rate = source_rate.min(RATE);
        let gap = self.arrived.map_or(Duration::ZERO, |last| first.saturating_duration_since(last));
        if gap > GAP {
            self.position += samples_in(gap.as_secs_f64()) / BLOCK * BLOCK;
            self.resumed = self.position;
            self.pending.clear();
            self.history.clear();
        }
    }

    /// Takes samples, of which the last was heard at `last`.
    pub fn hear(&mut self, samples: &[f32], last: Instant) {
        self.arrived = Some(last);
        self.handed_out.retain(|expected| expected.since + AWAITED.1 > last);
        if self.played_until.is_some_and(|end| end + self.echo + 2 * GAP < last) {
            (self.played, self.played_until) = (None, None);
        }
        self.pending.extend(samples);
        while self.pending.len() >= BLOCK as usize {
            let block = self.pending.drain(..BLOCK as usize).collect();
            let behind = Duration::from_secs_f64(self.pending.len() as f64 / f64::from(RATE));
            self.add(block, last.checked_sub(behind).unwrap_or(last));
        }
    }

    fn add(&mut self, samples: Vec<f32>, ended: Instant) {
        let start = self.position;
        self.position += BLOCK;
        self.history.extend(&samples);
        self.history.drain(..self.history.len().saturating_sub(KEPT_BLOCKS * BLOCK as usize));
        let late = self.echo + Duration::from_secs_f64(BLOCK as f64 / f64::from(RATE));
        let playing = self.played.as_ref().is_some_and(|played| played.since < ended)
            && self.played_until.is_none_or(|end| ended < end + late);
        if !playing {
            let spectrum = Spectrum::of_noise(&samples, RATE, self.source_rate);
            self.blocks.push_back(Block { start, samples, spectrum });
        }
        self.measure();
        if self.position / BLOCK % SEARCH_BLOCKS == 0 {
            self.search();
        }
        let echo = samples_in(self.echo.as_secs_f64());
        for sighting in &self.sightings {
            self.blocks.retain(|block| {
                block.start + BLOCK <= sighting.start || block.start >= sighting.end() + echo
            });
        }
        self.blocks.drain(..self.blocks.len().saturating_sub(KEPT_BLOCKS));
    }

    /// The sound from `start` up to now. What is no longer kept is silence.
    fn heard_since(&self, start: i64) -> Vec<f32> {
        let length = (self.position - start).clamp(0, KEPT_BLOCKS as i64 * BLOCK) as usize;
        without_delay(&self.history, (start - self.position) as isize + self.history.len() as isize, length)
    }

    fn search(&mut self) {
        let free = self.sightings.iter().map(Sighting::end).max().unwrap_or(0);
        let from = free.max(self.position - samples_in(MAX_DELAY_SECONDS as f64));
        if self.position - from < BLOCK || self.handed_out.is_empty() && self.played.is_none() {
            return;
        }
        let heard = self.heard_since(from);
        let found = self.handed_out.iter().chain(&self.played).filter_map(|expected| {
            let start = from + expected.announcement.find(&heard)?;
            (start + BLOCK / 2 >= expected.earliest.max(free))
                .then(|| Sighting { announcement: expected.announcement.clone(), start })
        });
        let found: Vec<_> = found.collect();
        if !found.is_empty() {
            (self.sightings, self.measured) = (found, false);
        }
    }

    /// Once the opening has been heard: which announcement it was, and how loud.
    fn measure(&mut self) {
        let is_heard = |one: &Sighting| one.start + one.announcement.opening_length() <= self.position;
        if self.measured || self.sightings.is_empty() || !self.sightings.iter().all(is_heard) {
            return;
        }
        self.measured = true;
        let fit = |one: &Sighting| one.announcement.fit(&self.heard_since(one.start), self.passband);
        let fits: Vec<_> = self.sightings.iter().map(fit).collect();
        debug!(?fits, "heard an announcement");
        let best = fits.iter().map(|fit| fit.explained).fold(LEAST_EXPLAINED, f64::max);
        // Renderings of one text fit alike, and the newest is the likeliest to have been played.
        let Some(chosen) = fits.iter().rfind(|fit| fit.explained >= (0.95 * best).max(LEAST_EXPLAINED))
        else {
            return;
        };
        let is_quieter = self.loudspeaker_db().is_none_or(|known| chosen.loudspeaker_db < known);
        if is_quieter || chosen.explained >= WELL_EXPLAINED {
            self.loudness_db.push_front(chosen.loudspeaker_db);
            self.loudness_db.truncate(3);
        }
        let mut fitting = fits.iter().map(|fit| fit.explained >= 0.8 * best);
        self.sightings.retain(|_| fitting.next().unwrap_or(true));
    }

    /// The median of the last three measurements. Of two it is the louder, which asks for less gain.
    pub fn loudspeaker_db(&self) -> Option<f64> {
        let mut sorted = Vec::from(self.loudness_db.clone());
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len() / 2).copied()
    }

    /// A client has taken an announcement, and may play it here.
    pub fn handed_out(&mut self, announcement: Arc<Announcement>, now: Instant) {
        self.handed_out.push_back(Expected { announcement, earliest: self.position, since: now });
        self.handed_out.drain(..self.handed_out.len().saturating_sub(AWAITED.0));
    }

    /// The zone's own command starts to play.
    pub fn playing(&mut self, announcement: Arc<Announcement>, now: Instant) {
        self.played = Some(Expected { announcement, earliest: self.position, since: now });
        self.played_until = None;
    }

    /// It has ended, or was stopped.
    pub fn stopped(&mut self, now: Instant) {
        self.played_until = Some(now);
        if let Some(played) = &self.played {
            played.announcement.cut(now.saturating_duration_since(played.since).as_secs_f64());
        }
    }

    /// The newest first, without those that may hold the start of an announcement.
    fn trusted(&self) -> Vec<&Block> {
        let unsearched = if self.handed_out.is_empty() { 0 } else { SEARCH_BLOCKS * BLOCK };
        let trusted =
            |block: &&Block| block.start < self.position - unsearched || self.blocks.len() <= LEAST_BLOCKS;
        self.blocks.iter().rev().filter(trusted).take(WINDOW_BLOCKS).collect()
    }

    /// Whether announcements have hidden the noise for so long that it may have changed.
    pub fn is_behind(&self) -> bool {
        let oldest_needed = self.trusted().get(LEAST_BLOCKS - 1).map(|block| block.start);
        self.played.is_some()
            && oldest_needed.is_none_or(|start| start + WINDOW_BLOCKS as i64 * BLOCK < self.position)
    }

    /// The latest noise.
    pub fn noise(&self) -> Option<Heard> {
        let mut chosen = self.trusted();
        let newest = chosen.first()?.start;
        let recent = chosen.partition_point(|block| block.start + WINDOW_BLOCKS as i64 * BLOCK > newest);
        if recent >= LEAST_BLOCKS
            || newest >= self.resumed && chosen.get(recent).is_some_and(|old| old.start < self.resumed)
        {
            chosen.truncate(recent);
        }
        let mut powers: Vec<f32> = chosen.iter().map(|block| block.spectrum.weighted).collect();
        powers.sort_by(f32::total_cmp);
        chosen.retain(|block| block.spectrum.weighted <= OUTLIER * powers[powers.len() / 2]);
        chosen.reverse();

        let mut samples = Vec::new();
        for run in chosen.chunk_by(|first, second| first.start + BLOCK == second.start) {
            let start = samples.len();
            run.iter().for_each(|block| samples.extend_from_slice(&block.samples));
            let last = samples.len() - 1;
            for index in 0..FADE {
                samples[start + index] *= index as f32 / FADE as f32;
                samples[last - index] *= index as f32 / FADE as f32;
            }
        }
        let signal = Signal::mono(self.source_rate, resample(&samples, RATE, self.source_rate)).ok()?;
        let spectrum = Spectrum::mean(chosen.iter().map(|block| &block.spectrum));
        (!signal.is_empty()).then(|| Heard { signal: signal.into(), spectrum })
    }
}
