//! A zone: what is known of its noise and its loudspeaker, and the rendering of a message for them.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use preenhance_audio::{AudioError, RATES, Signal};
use preenhance_dsp::{energy, limit_to_energy, power_ratio};
use preenhance_near_end::{
    Budget, BuiltInNoise, EnhanceError, Enhancer, Noise, Passband, Room, Settings, Snr,
};
use preenhance_tts_bridge::Template;
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::bands::{Spectrum, frames};
use crate::config::{RoomConfig, ZoneConfig, within};
use crate::error::SetupError;
use crate::hearing::{Announcement, Heard, Hearing};
use crate::level::Audibility;
use crate::microphone::read_noise_file;
use crate::queue::Queue;
use crate::speech::{Speech, amplified};
use crate::{lock, rounded};

/// The SNR that is assumed while none can be worked out.
pub const ASSUMED_SNR_DB: f32 = 5.0;
/// No sample exceeds this (-1 dB), which leaves room for a player's resampling.
pub const CEILING: f32 = 0.89;
/// No working microphone is this quiet.
pub const SILENT_DBA: f64 = -130.0;
/// Enhancing does best for a level this far under the one that plain speech needs.
const SAVING_DB: f64 = 8.0;
/// Above this SNR the enhancement fades, so gain may not be counted on to go beyond it.
const FULL_DEPTH_SNR_DB: f64 = 2.0;

/// Where a zone's noise comes from.
pub enum Source {
    Http,
    Capture { command: Template, raw: Option<u32> },
    File(PathBuf),
}

/// What is known of the noise. In the last three states the zone's default noise stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoiseState {
    Live,
    File,
    Missing,
    Stale,
    Silent,
}

/// A-weighted levels of the output, and the audibility to aim for.
#[derive(Clone, Copy, Serialize)]
pub struct Levels {
    pub nominal_dba: f64,
    pub min_dba: f64,
    pub max_dba: f64,
    pub target: f64,
}

/// A zone at one moment.
pub struct Conditions {
    pub state: NoiseState,
    pub noise: Heard,
    pub loudspeaker_db: Option<f64>,
}

impl Conditions {
    pub fn is_measured(&self) -> bool {
        matches!(self.state, NoiseState::Live | NoiseState::File)
    }
}

/// What was done to a message.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub noise: NoiseState,
    /// What it was enhanced for. It is missing if the enhancer did not run.
    pub snr_db: Option<f64>,
    pub snr_assumed: bool,
    /// The share of the full enhancement.
    pub depth: f64,
    /// Over the nominal level.
    pub gain_db: f64,
    pub level_dba: f64,
    pub audibility: Option<f64>,
    pub target_reached: Option<bool>,
    /// Why the plain speech was sent, if it was.
    pub fallback: Option<&'static str>,
    pub seconds: f64,
}

pub struct Rendering {
    pub signal: Signal,
    pub report: Report,
    /// The noise, as loud as it is against the output, if that is known.
    pub noise: Option<Spectrum>,
}

pub struct Zone {
    pub name: String,
    pub source: Source,
    pub play: Option<Template>,
    pub levels: Levels,
    pub given_loudspeaker_db: Option<f64>,
    pub hearing: Mutex<Hearing>,
    pub file_noise: Mutex<Option<Heard>>,
    /// One sender of noise at a time.
    pub listening: Semaphore,
    pub queue: Queue,
    pub last: Mutex<Option<Report>>,
    default_noise: Heard,
    stale: Duration,
    settings: Settings,
}

impl Zone {
    pub fn new(config: &ZoneConfig, folder: &Path, queue: usize) -> Result<Self, SetupError> {
        let name = &config.name;
        let key = |key: &str| format!("zone {name:?}, {key}");
        let refuse = |what: &str, reason: &dyn Display| SetupError::setting(key(what), reason);
        let is_allowed = |letter: char| letter.is_alphanumeric() || " -_.".contains(letter);
        if !name.starts_with(char::is_alphanumeric) || name.len() > 100 || !name.chars().all(is_allowed) {
            let rule = "it needs one of up to 100 letters, digits, spaces, '-', '_' and '.'";
            return Err(refuse("name", &rule));
        }
        let command = |what: &str, text: &String, names: &[&str]| {
            Template::new(text, names).map_err(|cause| refuse(what, &cause))
        };
        let recording = |what: &str, path: &Path| {
            read_noise_file(&folder.join(path)).map_err(|cause| refuse(what, &cause))
        };

        let source = match (&config.capture, &config.noise_file, config.capture_raw) {
            (Some(_), Some(_), _) => return Err(refuse("noise_file", &"give it or `capture`, not both")),
            (Some(text), None, raw) => Source::Capture { command: command("capture", text, &[])?, raw },
            (None, _, Some(_)) => return Err(refuse("capture_raw", &"it needs `capture`")),
            (None, Some(path), None) => Source::File(folder.join(path)),
            (None, None, None) => Source::Http,
        };
        let default_name = config.default_noise.as_deref().unwrap_or("babble");
        let default_noise = match BuiltInNoise::from_name(default_name) {
            Some(noise) => Heard::of(noise.signal().map_err(|cause| refuse("default_noise", &cause))?),
            None => recording("default_noise", default_name.as_ref())?,
        };
        if default_noise.spectrum.dba() < SILENT_DBA {
            return Err(refuse("default_noise", &"the recording is silent"));
        }

        let room = config.room.as_ref().map(|room| read_room(room, folder)).transpose();
        let settings = Settings {
            method: config.method,
            effort: config.effort,
            strength: config.strength.unwrap_or(1.0),
            budget: Budget::Loudness,
            band: config.band.map(|[low_hz, high_hz]| Passband { low_hz, high_hz }),
            room: room.map_err(|cause| refuse("room", &cause))?,
            rate: config.rate,
            ..Settings::default()
        };
        settings.check().map_err(|cause| SetupError::setting(format!("zone {name:?}"), cause))?;

        // A limit that is stated moves the defaults that would contradict it.
        let nominal_dba = (config.nominal_dba)
            .unwrap_or(config.min_dba.unwrap_or(-90.0).max(-26.0).min(config.max_dba.unwrap_or(0.0)));
        let levels = Levels {
            nominal_dba,
            min_dba: config.min_dba.unwrap_or(nominal_dba.min(-40.0)),
            max_dba: config.max_dba.unwrap_or(nominal_dba.max(-16.0)),
            target: config.target.unwrap_or(0.45),
        };
        let stale = config.stale_seconds.unwrap_or(10.0);
        within(key("max_dba"), config.max_dba.unwrap_or(-16.0), -90.0, -6.0)?;
        within(key("min_dba"), config.min_dba.unwrap_or(-90.0), -90.0, levels.max_dba.min(-6.0))?;
        within(key("nominal_dba"), nominal_dba, levels.min_dba.max(-90.0), levels.max_dba.min(-6.0))?;
        within(key("target"), levels.target, 0.05, 0.95)?;
        within(key("loudspeaker_db"), config.loudspeaker_db.unwrap_or(0.0), -100.0, 60.0)?;
        within(key("stale_seconds"), stale, 0.1, 86_400.0)?;
        let rates = (f64::from(*RATES.start()), f64::from(*RATES.end()));
        within(key("capture_raw"), config.capture_raw.unwrap_or(16_000), rates.0, rates.1)?;

        Ok(Self {
            name: name.clone(),
            source,
            play: config.play.as_ref().map(|text| command("play", text, &["in"])).transpose()?,
            levels,
            given_loudspeaker_db: config.loudspeaker_db,
            hearing: Hearing::new(settings.band, settings.room).into(),
            file_noise: config
                .noise_file
                .as_ref()
                .map(|path| recording("noise_file", path))
                .transpose()?
                .into(),
            listening: Semaphore::new(1),
            queue: Queue::new(queue),
            last: Mutex::default(),
            default_noise,
            stale: Duration::from_secs_f64(stale),
            settings,
        })
    }

    fn is_listening(&self, hearing: &Hearing) -> bool {
        hearing.arrived().is_some_and(|last| last.elapsed() <= self.stale)
    }

    /// Whether a pause would let the microphone hear noise that announcements have hidden.
    pub fn needs_to_listen(&self) -> bool {
        let hearing = lock(&self.hearing);
        self.is_listening(&hearing) && hearing.is_behind()
    }

    pub fn conditions(&self) -> Conditions {
        let hearing = lock(&self.hearing);
        let (state, heard) = match (lock(&self.file_noise).clone(), hearing.noise()) {
            (None, None) => (NoiseState::Missing, None),
            (None, Some(_)) if !self.is_listening(&hearing) => (NoiseState::Stale, None),
            (Some(heard), _) | (_, Some(heard)) if heard.spectrum.dba() < SILENT_DBA => {
                (NoiseState::Silent, None)
            }
            (Some(heard), _) => (NoiseState::File, Some(heard)),
            (None, heard) => (NoiseState::Live, heard),
        };
        Conditions {
            state,
            noise: heard.unwrap_or_else(|| self.default_noise.clone()),
            loudspeaker_db: self.given_loudspeaker_db.or(hearing.loudspeaker_db()),
        }
    }

    /// Notes that a client has this audio, so that the microphone does not take it for noise.
    pub fn handed_out(&self, signal: &Signal) -> Option<Arc<Announcement>> {
        matches!(self.source, Source::Http | Source::Capture { .. }).then(|| {
            let announcement = Arc::new(Announcement::new(signal));
            lock(&self.hearing).handed_out(announcement.clone(), Instant::now());
            announcement
        })
    }

    /// The level to enhance for: the nominal one, unless it is plain that gain will follow. Speech that is made for
    /// a far worse SNR than it gets gives up bands that would have been heard.
    fn expected_dba(&self, speech: &Speech, noise: &Spectrum) -> f64 {
        let Levels { nominal_dba, max_dba, target, .. } = self.levels;
        let highest = max_dba.min(noise.dba() + FULL_DEPTH_SNR_DB);
        if highest <= nominal_dba {
            return nominal_dba;
        }
        let frames = frames(&speech.signal.channels()[0], speech.signal.rate());
        let plain = Audibility::new(&frames, &speech.activity, &[], noise, self.settings.band);
        let offset = Speech::DBA - SAVING_DB;
        offset + plain.least_gain(target, nominal_dba - offset..highest - offset)
    }

    /// Enhances `speech` as far as the noise needs, and then sets its level. Without an enhancer it only sets the
    /// level.
    pub fn render(
        &self,
        speech: &Speech,
        enhancer: Option<&Enhancer>,
        rate: Option<u32>,
    ) -> Result<Rendering, EnhanceError> {
        let Levels { nominal_dba, min_dba, max_dba, target } = self.levels;
        let conditions = self.conditions();
        let loudspeaker_db = conditions.loudspeaker_db.filter(|_| conditions.is_measured());
        let noise = loudspeaker_db.map(|gain| conditions.noise.spectrum.scaled(power_ratio(-gain) as f32));
        let rate = rate.or(self.settings.rate).unwrap_or(speech.signal.rate());

        let (signal, enhancement) = match enhancer.filter(|_| self.settings.strength > 0.0) {
            None => (speech.signal.resampled(rate), None),
            Some(enhancer) => {
                let (noise, snr) = match loudspeaker_db.zip(noise) {
                    Some((loudspeaker_db, noise)) => {
                        let gain_db = Speech::DBA - self.expected_dba(speech, &noise) - loudspeaker_db;
                        (Noise::new(&amplified(&conditions.noise.signal, gain_db)?)?, Snr::Measured)
                    }
                    None => (Noise::new(&conditions.noise.signal)?, Snr::Assumed(ASSUMED_SNR_DB)),
                };
                let settings = Settings { snr, rate: Some(rate), ..self.settings };
                let enhanced =
                    enhancer.enhance(&speech.signal, speech.transcript(enhancer), &noise, &settings)?;
                (enhanced.signal, Some(enhanced.report))
            }
        };

        let frames = frames(&signal.channels()[0], rate);
        let own_dba = speech.activity.dba(&frames);
        let chimes = enhancement.as_ref().map_or(&[][..], |report| &report.tones);
        let audibility =
            noise.map(|noise| Audibility::new(&frames, &speech.activity, chimes, &noise, self.settings.band));
        let gain_db = audibility.as_ref().map_or(nominal_dba - own_dba, |audibility| {
            audibility.least_gain(target, min_dba - own_dba..max_dba - own_dba)
        });
        let audibility = audibility.map(|audibility| audibility.at(gain_db));
        let report = Report {
            noise: conditions.state,
            snr_db: enhancement.as_ref().map(|report| rounded(report.snr_db.into())),
            snr_assumed: loudspeaker_db.is_none(),
            depth: enhancement.as_ref().map_or(0.0, |report| rounded(report.depth.into())),
            gain_db: rounded(own_dba + gain_db - nominal_dba) + 0.0,
            level_dba: rounded(own_dba + gain_db),
            audibility: audibility.map(rounded),
            target_reached: audibility.map(|audibility| audibility >= target),
            fallback: None,
            seconds: rounded(signal.seconds()),
        };
        Ok(Rendering { signal: at_level(signal, speech, gain_db, max_dba)?, report, noise })
    }
}

/// Applies a gain, with peaks under the ceiling and the level under the maximum.
fn at_level(signal: Signal, speech: &Speech, gain_db: f64, max_dba: f64) -> Result<Signal, AudioError> {
    let (rate, mut samples) = (signal.rate(), signal.into_channels().swap_remove(0));
    let wanted = energy(&samples) * power_ratio(gain_db);
    limit_to_energy(&mut [&mut samples], rate, CEILING, wanted);
    // The limiter keeps the energy, which may move the A-weighted level a little.
    let over_db = speech.activity.dba(&frames(&samples, rate)) - max_dba;
    amplified(&Signal::mono(rate, samples)?, -over_db.max(0.0))
}

fn read_room(room: &RoomConfig, folder: &Path) -> Result<Room, EnhanceError> {
    match room {
        RoomConfig::Seconds(seconds) => Room::from_reverberation_time(*seconds),
        RoomConfig::Text(text) => match text.trim_end_matches('s').trim().parse() {
            Ok(seconds) => Room::from_reverberation_time(seconds),
            Err(_) => Room::from_impulse_response(&preenhance_audio::read(&folder.join(text))?),
        },
    }
}
