//! The options that every enhancing command shares, and what they become.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use preenhance::{Budget, BuiltInNoise, Effort, Enhancer, Method, Noise, Passband, Room, Settings, Snr};
use preenhance_audio::{Encoding, RATES, Signal};
use preenhance_store::read_bytes;

use crate::console::usage;
use crate::files::read_lexicon;

/// The models and the lexicon.
#[derive(clap::Args, Debug)]
pub struct Models {
    /// An aligner or a listener, in place of the built-in one; give it twice for both
    #[arg(long, value_name = "FILE", help_heading = "Models")]
    model: Vec<PathBuf>,
    /// Your own pronunciations, one a line: LEICESTER L EH S T ER
    #[arg(long, value_name = "FILE", help_heading = "Models")]
    lexicon: Option<PathBuf>,
}

impl Models {
    pub fn enhancer(&self) -> anyhow::Result<Enhancer> {
        let enhancer = Enhancer::default().with_lexicon(read_lexicon(self.lexicon.as_deref())?);
        self.model.iter().try_fold(enhancer, |enhancer, path| {
            enhancer.with_model(&read_bytes(path)?).with_context(|| format!("cannot use {}", path.display()))
        })
    }

    /// The files that are named.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.model.iter().chain(&self.lexicon).map(PathBuf::as_path)
    }
}

/// How the speech is changed, whatever the noise.
#[derive(clap::Args, Debug)]
pub struct Shaping {
    /// How the gains are chosen; likelihood is the method of Petkov, Henter and Kleijn
    #[arg(long, default_value = "listener", help_heading = "Method")]
    #[arg(value_parser = one_of([("listener", Method::Listener), ("likelihood", Method::Likelihood)]))]
    method: Method,
    /// How much time the search takes
    #[arg(long, default_value = "balanced", help_heading = "Method")]
    #[arg(value_parser = one_of([("fast", Effort::Fast), ("balanced", Effort::Balanced), ("max", Effort::Max)]))]
    effort: Effort,
    /// The search's iterations, in place of those that --effort gives; 0 keeps its starting point
    #[arg(long, value_name = "N", help_heading = "Method")]
    iterations: Option<u32>,
    /// How much of the change is made
    #[arg(
        long,
        value_name = "0..1",
        default_value_t = 1.0,
        allow_negative_numbers = true,
        help_heading = "Method"
    )]
    strength: f32,
    /// What may not grow: each sentence's energy, the highest peak, or the A-weighted level
    #[arg(long, default_value = "energy", help_heading = "Channel")]
    #[arg(value_parser = one_of([("energy", Budget::Energy), ("peak", Budget::Peak), ("loudness", Budget::Loudness)]))]
    budget: Budget,
    /// The hall's reverberation time, such as 1.8s, or a file with its impulse response
    #[arg(long, value_name = "TIME|FILE", allow_hyphen_values = true, help_heading = "Channel")]
    pub room: Option<PathBuf>,
    /// What the loudspeaker or line passes, in Hz, such as 300-3400
    #[arg(long, value_name = "LOW-HIGH", value_parser = parse_band, help_heading = "Channel")]
    band: Option<Passband>,
}

impl Shaping {
    /// Checked settings, for an SNR and an output rate.
    pub fn settings(&self, snr: Snr, rate: Option<u32>) -> anyhow::Result<Settings> {
        let &Self { method, effort, iterations, strength, budget, band, .. } = self;
        let room = self.room.as_deref().map(read_room).transpose()?;
        let settings = Settings { method, effort, iterations, strength, budget, snr, band, room, rate };
        settings.check().map_err(usage)?;
        Ok(settings)
    }
}

/// Every option of the near end.
#[derive(clap::Args, Debug)]
pub struct Options {
    /// A few seconds recorded where the listeners are, or the built-in babble or speech-shaped
    #[arg(long, value_name = "FILE|babble|speech-shaped", default_value = "babble", help_heading = "Noise")]
    noise: PathBuf,
    /// How many dB the speech is over the noise; "measured" compares the two files' own levels
    #[arg(long, value_name = "DB|measured", default_value = "-5", value_parser = parse_snr)]
    #[arg(allow_hyphen_values = true, help_heading = "Noise")]
    snr: Snr,
    #[command(flatten)]
    shaping: Shaping,
    #[command(flatten)]
    pub models: Models,
    /// The output's sample rate [default: the input's]
    #[arg(long, value_name = "HZ", value_parser = rate_parser(), help_heading = "Output")]
    rate: Option<u32>,
    /// The output's encoding [default: the input's]
    #[arg(long, value_parser = one_of(Encoding::ALL.map(|one| (one.name(), one))), help_heading = "Output")]
    pub encoding: Option<Encoding>,
}

/// [`Options`], checked and with their files read.
pub struct Prepared {
    pub enhancer: Enhancer,
    pub noise: Noise,
    /// What `noise` was made from.
    pub recording: Signal,
    /// What the status line calls the noise.
    pub noise_name: String,
    pub settings: Settings,
}

impl Options {
    pub fn prepare(&self) -> anyhow::Result<Prepared> {
        let settings = self.shaping.settings(self.snr, self.rate)?;
        let noise_name = self.noise.display().to_string();
        let recording = match BuiltInNoise::from_name(&noise_name) {
            Some(_) if self.snr == Snr::Measured => {
                return Err(usage("--snr measured needs --noise with a recording, at its true level"));
            }
            Some(built_in) => built_in.signal()?,
            None => preenhance_audio::read(&self.noise)?,
        };
        let noise = Noise::new(&recording).with_context(|| format!("cannot use {noise_name}"))?;
        Ok(Prepared { enhancer: self.models.enhancer()?, noise, recording, noise_name, settings })
    }

    /// The files that the options may name, which no output should replace.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.models.files().chain([self.noise.as_path()]).chain(self.shaping.room.as_deref())
    }
}

/// A parser for values with these names, which help and completions list.
fn one_of<T, const N: usize>(choices: [(&'static str, T); N]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.map(|choice| choice.0)).try_map(move |name| {
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or(name)
    })
}

/// A parser for a sample rate in Hz.
pub fn rate_parser() -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(i64::from(*RATES.start())..=i64::from(*RATES.end()))
}

/// A number, with or without its lower-case `unit`.
fn number(text: &str, unit: &str) -> Option<f32> {
    let text = text.trim().to_lowercase().replace('−', "-");
    text.strip_suffix(unit).unwrap_or(&text).trim().parse().ok()
}

fn parse_snr(text: &str) -> Result<Snr, &'static str> {
    if text.eq_ignore_ascii_case("measured") {
        return Ok(Snr::Measured);
    }
    number(text, "db").map(Snr::Assumed).ok_or("give decibels, such as -5, or \"measured\"")
}

fn parse_band(text: &str) -> Result<Passband, &'static str> {
    let edges = text.split_once(['-', '–']).and_then(|(low, high)| number(low, "hz").zip(number(high, "hz")));
    edges
        .map(|(low_hz, high_hz)| Passband { low_hz, high_hz })
        .ok_or("give two edges in Hz, such as 300-3400")
}

fn read_room(argument: &Path) -> anyhow::Result<Room> {
    let text = argument.to_string_lossy();
    match number(&text, "s").or_else(|| number(&text, "ms").map(|time| time / 1000.0)) {
        Some(seconds) => Room::from_reverberation_time(seconds).map_err(usage),
        None => Room::from_impulse_response(&preenhance_audio::read(argument)?)
            .with_context(|| format!("cannot use {text}")),
    }
}
