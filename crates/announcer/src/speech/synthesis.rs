//! From a text to speech: the choice of a voice, the synthesiser, and the cache.

use std::collections::HashMap;
use std::sync::Arc;

use preenhance_audio::Signal;
use preenhance_tts_bridge::{BridgeError, Engine, Synthesizer};
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::openai::{OpenAi, STOCK_VOICES};
use super::tempo::at_speed;
use super::wyoming::Wyoming;
use super::{Speech, same_language};
use crate::announcer::Seats;
use crate::blocking;
use crate::config::{Limits, SpeechConfig};
use crate::error::{Refusal, SetupError};
use crate::metrics::Metrics;
use crate::queue::Priority;

/// As Wyoming describes one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Voice {
    pub name: String,
    pub languages: Vec<String>,
    pub speakers: Option<Vec<Speaker>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Speaker {
    name: String,
}

/// What a client asks for. A name is only ever compared with those on offer, since an engine may take it for a file.
#[derive(Clone, Copy, Default)]
pub struct Wish<'a> {
    pub voice: Option<&'a str>,
    pub speaker: Option<&'a str>,
    pub language: Option<&'a str>,
    pub speed: Option<f64>,
    pub priority: Priority,
}

/// All that the speech depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Order {
    text: String,
    voice: Option<String>,
    speaker: Option<String>,
    is_english: bool,
    speed_percent: u32,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Order, Arc<Speech>> for BySize {
    fn weight(&self, order: &Order, speech: &Arc<Speech>) -> u64 {
        order.text.len() as u64 + speech.bytes()
    }
}

enum Backend {
    Engine(HashMap<Option<String>, Box<dyn Synthesizer>>),
    OpenAi(OpenAi),
    Wyoming(Wyoming),
}

pub struct Synthesis {
    backend: Arc<Backend>,
    default_name: Option<String>,
    default_language: Option<String>,
    configured: Arc<[Voice]>,
    cache: Cache<Order, Arc<Speech>, BySize>,
    seats: Seats,
    limits: Limits,
}

impl Synthesis {
    pub fn new(config: &SpeechConfig, limits: Limits, cores: usize) -> Result<Self, SetupError> {
        let refuse = |reason: &dyn std::fmt::Display| SetupError::setting("speech", reason);
        let voice = |name: &str, language: &str| Voice {
            name: name.into(),
            languages: vec![language.into()],
            speakers: None,
        };
        let mut configured: Vec<_> =
            config.voices.iter().map(|listed| voice(&listed.name, &listed.language)).collect();
        let default_name = config.voice.clone().or(configured.first().map(|first| first.name.clone()));
        let mut default_language = config.language.clone();
        if config.openai.is_none() && (config.model.is_some() || config.key.is_some()) {
            return Err(refuse(&"`model` and `key` belong to `openai`"));
        }
        let backend = match (&config.engine, &config.openai, &config.wyoming) {
            (engine, None, None) => {
                let engine: Engine =
                    engine.as_deref().unwrap_or("espeak-ng").parse().map_err(|cause| refuse(&cause))?;
                if engine == Engine::Espeak && configured.is_empty() {
                    // Its voices are named after their languages.
                    let named = default_name.as_deref().and_then(|name| name.split('+').next());
                    default_language = default_language.or(named.map(String::from));
                }
                let names =
                    configured.iter().map(|voice| Some(voice.name.clone())).chain([default_name.clone()]);
                let open = |name: Option<String>| {
                    preenhance_tts_bridge::Voice::new(engine.clone(), name.clone())
                        .open()
                        .map(|open| (name, open))
                };
                Backend::Engine(names.map(open).collect::<Result<_, _>>().map_err(|cause| refuse(&cause))?)
            }
            (None, Some(base), None) => {
                if default_name.is_none() {
                    let language = default_language.as_deref().unwrap_or("en");
                    configured = STOCK_VOICES.iter().map(|name| voice(name, language)).collect();
                }
                Backend::OpenAi(OpenAi::new(base, config)?)
            }
            (None, None, Some(address)) => Backend::Wyoming(Wyoming::new(address)?),
            _ => return Err(refuse(&"give only one of `engine`, `openai` and `wyoming`")),
        };
        // One shard, so that a long message can use the whole of the cache.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(1024)
            .weight_capacity(u64::from(limits.cache_megabytes) << 20)
            .build()
            .map_err(|cause| SetupError::setting("limits.cache_megabytes", cause))?;
        Ok(Self {
            backend: backend.into(),
            default_name,
            default_language,
            configured: configured.into(),
            cache: Cache::with_options(options, BySize, Default::default(), Default::default()),
            seats: Seats::new(2 * cores),
            limits,
        })
    }

    pub fn cached_bytes(&self) -> u64 {
        self.cache.weight()
    }

    /// Those that a client may choose.
    pub async fn voices(&self) -> Arc<[Voice]> {
        match &*self.backend {
            Backend::Wyoming(upstream) if self.configured.is_empty() => upstream.voices().await,
            _ => self.configured.clone(),
        }
    }

    /// Its name is empty if the choice is left to the synthesiser.
    pub async fn default_voice(&self) -> Voice {
        let name = self.default_name.clone().unwrap_or_default();
        let voices = if name.is_empty() { Arc::default() } else { self.voices().await };
        let listed = voices.iter().find(|voice| voice.name == name).cloned();
        let mut voice = listed.unwrap_or(Voice { name, languages: vec!["en".into()], speakers: None });
        if let Some(language) = &self.default_language {
            voice.languages = vec![language.clone()];
        }
        voice
    }

    /// The voice that is named, or else one that speaks the language, or else the default.
    async fn choose(&self, wish: &Wish<'_>) -> Voice {
        let default = self.default_voice().await;
        let others =
            if wish.voice.or(wish.language).is_some() { self.voices().await } else { Arc::default() };
        let all = || [&default].into_iter().chain(others.iter());
        let speaking = |matches: fn(&str, &str) -> bool| {
            let wanted = wish.language?;
            all().find(|voice| voice.languages.iter().any(|language| matches(language, wanted)))
        };
        let named = all().find(|voice| Some(voice.name.as_str()) == wish.voice);
        let exact = |first: &str, second: &str| {
            first.replace('_', "-").eq_ignore_ascii_case(&second.replace('_', "-"))
        };
        let default_will_do = wish
            .language
            .is_some_and(|wanted| default.languages.iter().any(|own| same_language(own, wanted)));
        let chosen = named
            .or(default_will_do.then_some(&default))
            .or_else(|| speaking(exact))
            .or_else(|| speaking(same_language));
        chosen.unwrap_or(&default).clone()
    }

    pub fn check_text(&self, text: &str) -> Result<(), Refusal> {
        let (count, most) = (text.chars().count(), self.limits.text_characters);
        if count > most as usize {
            return Err(Refusal::too_large(format!(
                "the text has {count} characters, and the limit is {most}"
            )));
        }
        Ok(())
    }

    /// The speech for a text. Clients that ask for the same at once share one synthesis.
    pub async fn speak(
        &self,
        text: &str,
        wish: &Wish<'_>,
        metrics: &Metrics,
    ) -> Result<Arc<Speech>, Refusal> {
        self.check_text(text)?;
        if !text.contains(char::is_alphanumeric) {
            return Err(Refusal::invalid(BridgeError::NoText));
        }
        let speed = wish.speed.unwrap_or(1.0);
        if !(0.25..=4.0).contains(&speed) {
            return Err(Refusal::invalid(format!("the speed is {speed}, and must lie between 0.25 and 4")));
        }
        let voice = self.choose(wish).await;
        let is_english = |language: &str| same_language(language, "en");
        let mut speakers = voice.speakers.into_iter().flatten().map(|speaker| speaker.name);
        let order = Order {
            text: text.trim().into(),
            speaker: speakers.find(|name| Some(name.as_str()) == wish.speaker),
            is_english: wish.language.map_or(voice.languages.iter().any(|own| is_english(own)), is_english),
            voice: Some(voice.name).filter(|name| !name.is_empty()),
            speed_percent: (100.0 * speed).round() as u32,
        };
        metrics.cache_lookups.inc();
        let making = async {
            metrics.cache_misses.inc();
            self.make(order.clone(), wish.priority).await
        };
        match self.cache.get(&order) {
            Some(speech) => Ok(speech),
            // It must not wait behind another client's turn.
            None if wish.priority == Priority::Emergency => {
                making.await.inspect(|speech| self.cache.insert(order.clone(), speech.clone()))
            }
            None => self.cache.get_or_insert_async(&order, making).await,
        }
    }

    async fn make(&self, order: Order, priority: Priority) -> Result<Arc<Speech>, Refusal> {
        let (seat, backend, limits) = (self.seats.wait(priority).await, self.backend.clone(), self.limits);
        let runtime = tokio::runtime::Handle::current();
        blocking(move || {
            let _seat = seat;
            let Order { text, voice, speaker, is_english, speed_percent } = order;
            let mut signal = match &*backend {
                Backend::Engine(engines) => {
                    let engine =
                        engines.get(&voice).ok_or_else(|| Refusal::internal("the voice is not open"))?;
                    engine.synthesize(&text).map_err(Refusal::synthesis)?
                }
                Backend::OpenAi(upstream) => upstream.synthesize(&text, voice.as_deref(), &limits)?,
                Backend::Wyoming(upstream) => {
                    let named = [("name", voice), ("speaker", speaker)];
                    let named: HashMap<_, _> = named.into_iter().filter(|pair| pair.1.is_some()).collect();
                    runtime.block_on(upstream.synthesize(&text, json!(named), limits.speech_seconds))?
                }
            };
            if speed_percent != 100 {
                let changed = at_speed(&signal.mixdown(), signal.rate(), f64::from(speed_percent) / 100.0);
                signal = Signal::mono(signal.rate(), changed).map_err(Refusal::synthesis)?;
            }
            Speech::new(&signal, is_english.then_some(text), &limits).map(Arc::new)
        })
        .await
    }
}
