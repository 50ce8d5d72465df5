//! Plain speech, ready to be rendered for any noise.

mod openai;
mod synthesis;
mod tempo;
mod wyoming;

use std::sync::OnceLock;

use preenhance_aligner::Alignment;
use preenhance_audio::{AudioError, Fault, Reader, Signal};
use preenhance_dsp::power_ratio;
use preenhance_near_end::{Enhancer, Transcript};
pub use synthesis::{Synthesis, Voice, Wish};
use tracing::debug;

use crate::bands::frames;
use crate::config::Limits;
use crate::error::Refusal;
use crate::level::Activity;
use crate::zone::SILENT_DBA;

/// A higher rate is brought down to this.
pub const MAX_RATE: u32 = 48_000;
/// The most that is decoded, over all channels: ten minutes of 48 kHz stereo.
const MAX_SAMPLES: f64 = 57.6e6;

/// One channel, at the level [`Speech::DBA`].
pub struct Speech {
    pub signal: Signal,
    pub activity: Activity,
    /// Its text, if that is known and is English.
    english: Option<String>,
    alignment: OnceLock<Option<Alignment>>,
}

/// `signal` after a gain.
pub fn amplified(signal: &Signal, gain_db: f64) -> Result<Signal, AudioError> {
    let factor = power_ratio(gain_db / 2.0) as f32;
    Signal::mono(signal.rate(), signal.channels()[0].iter().map(|sample| sample * factor).collect())
}

/// Decodes a file, and stops as soon as it is too long.
pub fn decode(bytes: &[u8], name: &str, limits: &Limits) -> Result<Signal, Refusal> {
    let decoded = Reader::new(bytes, name).and_then(|reader| {
        let fitting = MAX_SAMPLES / (f64::from(reader.rate()) * reader.channels() as f64);
        reader.read_all_within(limits.speech_seconds.min(fitting))
    });
    decoded.map_err(|cause| match cause.fault() {
        Fault::TooLong(_) => Refusal::too_large(cause),
        _ => Refusal::invalid(cause),
    })
}

/// Whether two language tags, such as `en-GB` and `en_US`, name the same language.
pub fn same_language(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|tag| tag.split(['-', '_', '+']).next().unwrap_or_default());
    first.eq_ignore_ascii_case(second)
}

impl Speech {
    /// Low enough that no peak is limited before the message's own level is known.
    pub const DBA: f64 = -32.0;

    pub fn new(signal: &Signal, english: Option<String>, limits: &Limits) -> Result<Self, Refusal> {
        let (seconds, most) = (signal.seconds(), limits.speech_seconds);
        if seconds > most {
            return Err(Refusal::too_large(format!(
                "the speech lasts {seconds:.0} s, and the limit is {most} s"
            )));
        }
        let rate = signal.rate().min(MAX_RATE);
        let mono = Signal::mono(rate, signal.mono_at(rate)).map_err(Refusal::invalid)?;
        let frames = frames(&mono.channels()[0], rate);
        let activity = Activity::of(&frames);
        let dba = activity.dba(&frames);
        if !(SILENT_DBA..200.0).contains(&dba) {
            return Err(Refusal::invalid("the speech holds no usable sound"));
        }
        let signal = amplified(&mono, Self::DBA - dba).map_err(Refusal::invalid)?;
        Ok(Self { signal, activity, english, alignment: OnceLock::new() })
    }

    /// Aligns it on first use.
    pub fn transcript(&self, enhancer: &Enhancer) -> Transcript<'_> {
        let alignment = self.alignment.get_or_init(|| {
            let aligned = enhancer.align(&self.signal, self.english.as_deref()?).ok()?;
            debug!(words = aligned.alignment.words.len(), missed = aligned.missed.len(), "aligned");
            Some(aligned.alignment)
        });
        alignment.as_ref().map_or(Transcript::None, Transcript::Aligned)
    }

    /// About how much memory it takes, with its alignment.
    pub fn bytes(&self) -> u64 {
        (4 * self.signal.len() + 100 * self.english.as_ref().map_or(0, String::len) + 1024) as u64
    }
}
