//! Speech synthesisers and recognisers behind two traits, [`Synthesizer`] and [`Recognizer`].
//!
//! eSpeak NG, Flite, Piper and any other command run as programs. The feature `sherpa` adds Piper voices and
//! the Moonshine recogniser in process.
//!
//! ```no_run
//! use preenhance_tts_bridge::Voice;
//!
//! let voice = Voice::new("flite".parse()?, Some("slt".into()));
//! let speech = voice.open()?.synthesize("Mind the gap.")?;
//! println!("{:.1} s", speech.seconds());
//! # Ok::<(), preenhance_tts_bridge::BridgeError>(())
//! ```

mod engine;
mod error;
mod program;
mod programs;
#[cfg(feature = "sherpa")]
mod sherpa;
mod template;

use std::time::Duration;

pub use engine::{Engine, Transcriber, Voice};
pub use error::BridgeError;
use preenhance_audio::Signal;
pub use program::{Finished, MAX_OUTPUT_BYTES, ProgramError, ProgramFault, run};
pub use template::Template;

/// The longest text that is synthesised at once: about ten minutes of speech.
pub const MAX_TEXT_CHARACTERS: usize = 10_000;

/// How long a program may take over one text or recording, unless told otherwise.
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

/// Turns text into speech.
pub trait Synthesizer: Send + Sync {
    /// The speech, at the engine's own rate and level. It is never empty or silent.
    fn synthesize(&self, text: &str) -> Result<Signal, BridgeError>;
}

/// Turns speech into text.
pub trait Recognizer: Send + Sync {
    /// What was heard, which may be nothing.
    fn recognize(&self, audio: &Signal) -> Result<String, BridgeError>;
}

/// `text` on one line. Control characters go, since eSpeak NG takes some for commands.
fn speakable(text: &str) -> Result<String, BridgeError> {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.chars().count() {
        0 => Err(BridgeError::NoText),
        count if count > MAX_TEXT_CHARACTERS => Err(BridgeError::TextTooLong(count)),
        _ => Ok(line),
    }
}

fn is_silent(signal: &Signal) -> bool {
    signal.channels().iter().flatten().all(|sample| *sample == 0.0)
}

/// Mono at 16 kHz and a moderate level, so that a recogniser's result does not depend on the file's level.
fn for_recognition(audio: &Signal) -> Result<Signal, BridgeError> {
    const RATE: u32 = 16_000;
    const LEVEL: f64 = 0.05;
    let samples = audio.mono_at(RATE);
    let power =
        samples.iter().map(|sample| f64::from(*sample).powi(2)).sum::<f64>() / samples.len().max(1) as f64;
    let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    let gain = 1.0 / (power.sqrt() / LEVEL).max(peak.into()).max(1e-30);
    Ok(Signal::mono(RATE, samples.iter().map(|sample| sample * gain as f32).collect())?)
}
