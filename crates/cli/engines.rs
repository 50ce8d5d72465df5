//! The options that choose a synthesiser and a recogniser.

use std::time::Duration;

use preenhance_audio::Signal;
use preenhance_tts_bridge::{
    BridgeError, DEFAULT_TIME_LIMIT, Engine, Recognizer, Synthesizer, Transcriber, Voice,
};

/// Text without a full stop is spoken in pieces of this many words.
const LONGEST_SENTENCE: usize = 200;

/// How long a program may take.
#[derive(clap::Args)]
pub struct Patience {
    /// The seconds that an engine's program may take over one sentence or recording
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIME_LIMIT.as_secs(), help_heading = "Engines")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: u64,
}

/// The synthesiser.
#[derive(clap::Args)]
pub struct Speaking {
    /// espeak-ng, flite, piper, sherpa, or a command such as 'my-tts {text} {out}'
    #[arg(long, default_value_t, help_heading = "Engines")]
    engine: Engine,
    /// The engine's voice, such as en-us for espeak-ng, rms for flite, or en_US-john-medium for sherpa
    #[arg(long, help_heading = "Engines")]
    voice: Option<String>,
}

impl Speaking {
    pub fn open(&self, patience: &Patience) -> Result<Box<dyn Synthesizer>, BridgeError> {
        let time_limit = Duration::from_secs(patience.time_limit);
        Voice { engine: self.engine.clone(), name: self.voice.clone(), time_limit }.open()
    }
}

/// The recogniser.
#[derive(clap::Args)]
pub struct Hearing {
    /// For word scores: moonshine-base, moonshine-tiny, a folder, or a command such as 'my-asr {in}'
    #[arg(long, alias = "recogniser", help_heading = "Engines")]
    pub recognizer: Option<Transcriber>,
}

/// A recogniser and its name.
type Named = (String, Box<dyn Recognizer>);

impl Hearing {
    /// A command is named by its program alone: reports are passed on, and arguments may hold keys.
    pub fn open(&self, patience: &Patience) -> Result<Option<Named>, BridgeError> {
        let Some(chosen) = &self.recognizer else { return Ok(None) };
        let name = if let Transcriber::Command(template) = chosen {
            template.program().into()
        } else {
            chosen.to_string()
        };
        Ok(Some((name, chosen.open(Duration::from_secs(patience.time_limit))?)))
    }
}

/// `text` in the pieces that are synthesised one by one.
pub fn sentences(text: &str) -> Vec<String> {
    let pieces = |sentence: &str| -> Vec<String> {
        sentence
            .split_whitespace()
            .collect::<Vec<_>>()
            .chunks(LONGEST_SENTENCE)
            .map(|words| words.join(" "))
            .collect()
    };
    preenhance_lexicon::sentences(text).into_iter().flat_map(pieces).collect()
}

/// One sentence in mono, at `rate` if there is one. An error names the sentence.
pub fn speak(synthesizer: &dyn Synthesizer, sentence: &str, rate: Option<u32>) -> anyhow::Result<Signal> {
    let start: String = sentence.chars().take(60).collect();
    let speech =
        synthesizer.synthesize(sentence).map_err(|error| anyhow::anyhow!("cannot say {start:?}: {error}"))?;
    let rate = rate.unwrap_or(speech.rate());
    Ok(Signal::mono(rate, speech.mono_at(rate))?)
}
