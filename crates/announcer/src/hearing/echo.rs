//! A zone's own announcements: where they are in the microphone's sound, and how loud.

use std::sync::atomic::{AtomicI64, Ordering};

use preenhance_audio::{Signal, resample};
use preenhance_dsp::{decibels, power_ratio};
use preenhance_metrics::find_delay;
use preenhance_near_end::Passband;

use super::{RATE, samples_in};
use crate::bands::{FRAMES_A_SECOND, frames};

/// A message is known by this many seconds of its beginning.
pub const OPENING_SECONDS: f64 = 4.0;
/// The rooms that are tried: the direct sound's share of the power, and the reverberation time.
const DIRECT_SHARES: [f64; 5] = [1.0, 0.7, 0.4, 0.2, 0.05];
const REVERBERATION_SECONDS: [f64; 5] = [0.25, 0.5, 1.0, 2.0, 3.5];

/// What was sent towards the loudspeaker.
pub struct Announcement {
    opening: Vec<f32>,
    /// In the microphone's samples. It changes when a stream goes on, or a message is cut off.
    length: AtomicI64,
}

/// How well an announcement explains what was heard.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fit {
    /// The share of the variance of the microphone's power.
    pub explained: f64,
    /// Its level at the microphone, less the level that was sent.
    pub loudspeaker_db: f64,
}

impl Announcement {
    pub fn new(signal: &Signal) -> Self {
        let opening = signal.len().min((OPENING_SECONDS * f64::from(signal.rate())) as usize);
        Self {
            opening: resample(&signal.channels()[0][..opening], signal.rate(), RATE),
            length: samples_in(signal.seconds()).into(),
        }
    }

    pub fn length(&self) -> i64 {
        self.length.load(Ordering::Relaxed)
    }

    pub fn opening_length(&self) -> i64 {
        self.length().min(self.opening.len() as i64)
    }

    pub fn extend(&self, seconds: f64) {
        self.length.fetch_add(samples_in(seconds), Ordering::Relaxed);
    }

    pub fn cut(&self, seconds: f64) {
        self.length.fetch_min(samples_in(seconds), Ordering::Relaxed);
    }

    /// Where it starts in `heard`, which may be before that begins.
    pub fn find(&self, heard: &[f32]) -> Option<i64> {
        find_delay(&self.opening, heard, RATE).map(|delay| delay as i64)
    }

    /// Regresses the power of `heard`, which starts with this, on its own. The noise is the intercept.
    pub fn fit(&self, heard: &[f32], passband: Option<Passband>) -> Fit {
        let length = heard.len().min(self.opening_length() as usize);
        let [sent, heard] = [&self.opening[..length], &heard[..length]].map(|samples| {
            frames(samples, RATE).iter().map(|frame| frame.passed(passband)).collect::<Vec<_>>()
        });
        let rooms = DIRECT_SHARES.iter().flat_map(|&direct| REVERBERATION_SECONDS.map(|time| (direct, time)));
        let fits = rooms.map(|(direct, seconds)| regress(&smeared(&sent, direct, seconds), &heard));
        fits.max_by(|first, second| first.explained.total_cmp(&second.explained)).unwrap_or_default()
    }
}

/// The powers after a room that neither adds energy nor takes any.
fn smeared(powers: &[f64], direct: f64, seconds: f64) -> Vec<f64> {
    let memory = power_ratio(-60.0 / (FRAMES_A_SECOND as f64 * seconds));
    let mut tail = 0.0;
    let next = |&power: &f64| {
        tail = memory * tail + (1.0 - memory) * power;
        direct * power + (1.0 - direct) * tail
    };
    powers.iter().map(next).collect()
}

fn regress(sent: &[f64], heard: &[f64]) -> Fit {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let covariance = |first: &[f64], second: &[f64]| -> f64 {
        let means = (mean(first), mean(second));
        first.iter().zip(second).map(|(first, second)| (first - means.0) * (second - means.1)).sum()
    };
    let shared = covariance(sent, heard);
    let slope = shared / covariance(sent, sent);
    if slope > 0.0 {
        Fit { explained: slope * shared / covariance(heard, heard), loudspeaker_db: decibels(slope) }
    } else {
        Fit::default()
    }
}
