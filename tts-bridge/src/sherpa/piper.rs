//! Stock Piper voices in process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use preenhance_audio::{RATES, Signal};
use serde::Deserialize;
use sherpa_onnx::{GenerationConfig, OfflineTts, OfflineTtsConfig, OfflineTtsVitsModelConfig};
use unicode_normalization::UnicodeNormalization;

use super::hub::Hub;
use super::onnx::Model;
use super::{load, parse_json, setting, unusable};
use crate::programs::{run, without_espeak_markup};
use crate::{BridgeError, Synthesizer, is_silent, speakable};

const REPOSITORY: &str = "rhasspy/piper-voices";
const DEFAULT_VOICE: &str = "en_US-john-medium";
const PUNCTUATION: [char; 6] = [',', ';', ':', '.', '!', '?'];
/// Time and memory grow with the square of a sentence's length, so longer ones are spoken in parts.
const MAX_PHONEMES: usize = 500;

/// The JSON file beside a voice.
#[derive(Deserialize)]
struct Card {
    audio: CardAudio,
    espeak: CardEspeak,
    inference: CardInference,
    phoneme_type: Option<String>,
    phoneme_id_map: BTreeMap<String, Vec<u32>>,
    num_symbols: u32,
    num_speakers: u16,
}

#[derive(Deserialize)]
struct CardAudio {
    sample_rate: u32,
}

#[derive(Deserialize)]
struct CardEspeak {
    voice: String,
}

#[derive(Deserialize)]
struct CardInference {
    noise_scale: f32,
    noise_w: f32,
    length_scale: f32,
}

impl Card {
    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let card: Self = parse_json(bytes)?;
        let known = |ids: &Vec<u32>| matches!(ids[..], [id] if id < card.num_symbols);
        let CardInference { noise_scale, noise_w, length_scale } = card.inference;
        if let Some(kind) = card.phoneme_type.as_ref().filter(|kind| !kind.to_lowercase().ends_with("espeak"))
        {
            Err(format!("its phonemes are of the type {kind}, and only espeak is supported"))
        } else if !RATES.contains(&card.audio.sample_rate) {
            Err(format!("its sample rate is {} Hz", card.audio.sample_rate))
        } else if !(0.1..=10.0).contains(&length_scale)
            || ![noise_scale, noise_w].iter().all(|scale| (0.0..=5.0).contains(scale))
        {
            Err("its inference scales are out of range".into())
        } else if !card.phoneme_id_map.values().all(known)
            || !["_", "^", "$"].iter().all(|mark| card.phoneme_id_map.contains_key(*mark))
        {
            Err("its phoneme_id_map must hold _, ^ and $, and give each phoneme one number under num_symbols"
                .into())
        } else {
            Ok(card)
        }
    }

    /// sherpa-onnx's `tokens.txt`, in which a symbol is one character.
    fn tokens(&self) -> String {
        let single =
            |symbol: &str| symbol.chars().count() == 1 && (symbol == " " || !symbol.trim().is_empty());
        let symbols = self.phoneme_id_map.iter().filter(|(symbol, _)| single(symbol));
        symbols.map(|(symbol, ids)| format!("{symbol} {}\n", ids[0])).collect()
    }

    /// The model with the metadata that sherpa-onnx needs.
    fn prepare(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        let model = Model::parse(bytes)?;
        let inputs =
            &["input", "input_lengths", "scales", "sid"][..if self.num_speakers > 1 { 4 } else { 3 }];
        model.expect_inputs(inputs, "a Piper voice")?;
        if model.inputs().len() != inputs.len() {
            return Err("the JSON file beside it is another voice's".into());
        }
        Ok(model.seeded_with_metadata(&[
            ("model_type", "vits".into()),
            ("comment", "piper".into()),
            ("language", self.espeak.voice.clone()),
            ("voice", self.espeak.voice.clone()),
            ("has_espeak", "1".into()),
            ("add_blank", "1".into()),
            ("n_speakers", self.num_speakers.to_string()),
            ("sample_rate", self.audio.sample_rate.to_string()),
        ]))
    }
}

/// A loaded voice. The same texts in the same order give the same samples.
pub struct PiperVoice {
    path: PathBuf,
    card: Card,
    engine: OfflineTts,
    time_limit: Duration,
}

impl PiperVoice {
    /// Takes a name such as `en_US-john-medium`, a model's path, or a folder with one model.
    pub fn open(name: Option<&str>, time_limit: Duration) -> Result<Self, BridgeError> {
        let hub = Hub::from_environment()?;
        let path = locate(name.unwrap_or(DEFAULT_VOICE), &hub)?;
        let card = load(&path.with_added_extension("json"), Card::parse)?;
        let mut config = OfflineTtsConfig { max_num_sentences: 1, silence_scale: 1.0, ..Default::default() };
        config.model.num_threads = 1;
        config.model.vits = OfflineTtsVitsModelConfig {
            model: setting(&hub.keep(&load(&path, |bytes| card.prepare(bytes))?, "onnx")?),
            tokens: setting(&hub.keep(card.tokens().as_bytes(), "txt")?),
            noise_scale: card.inference.noise_scale,
            noise_scale_w: card.inference.noise_w,
            length_scale: card.inference.length_scale,
            ..Default::default()
        };
        let engine = OfflineTts::create(&config).ok_or_else(|| unusable(&path, "sherpa-onnx refused it"))?;
        Ok(Self { path, card, engine, time_limit })
    }

    /// eSpeak NG drops the punctuation, from which the voice takes its pauses and tune, so it is put back.
    fn phonemes(&self, sentence: &str) -> Result<Vec<String>, BridgeError> {
        let mark = |word: &str| {
            word.trim_end_matches(['"', '\'', ')', '”', '’'])
                .chars()
                .last()
                .filter(|last| PUNCTUATION.contains(last))
        };
        let (written, mut spoken): (Vec<&str>, Vec<String>) = (sentence.split(' ').collect(), Vec::new());
        for clause in written.split_inclusive(|word| mark(word).is_some_and(|mark| mark != '.')) {
            let mut command = Command::new("espeak-ng");
            command.args(["-q", "--ipa", "-b", "1", "--stdin", "-v", &self.card.espeak.voice]);
            let output =
                run(&mut command, format!("{}\n", clause.join(" ")).as_bytes(), self.time_limit)?.output;
            // A change of language is marked as (fr).
            let sounds: String = String::from_utf8_lossy(&output).split(['(', ')']).step_by(2).collect();
            spoken.extend(sounds.split_whitespace().map(|word| word.nfd().collect::<String>()));
            if let (Some(word), Some(mark)) = (spoken.last_mut(), clause.last().and_then(|word| mark(word))) {
                word.push(mark);
            }
        }
        Ok(spoken)
    }
}

impl Synthesizer for PiperVoice {
    fn synthesize(&self, text: &str) -> Result<Signal, BridgeError> {
        let mut parts: Vec<Vec<i32>> = Vec::new();
        for sentence in preenhance_lexicon::sentences(&without_espeak_markup(&speakable(text)?)) {
            for (index, word) in self.phonemes(sentence)?.iter().enumerate() {
                let known = |sound: &char| self.card.phoneme_id_map.contains_key(&sound.to_string());
                match parts.last_mut().filter(|part| index > 0 && part.len() < MAX_PHONEMES) {
                    Some(part) => {
                        part.extend(" ".chars().chain(word.chars()).filter(known).map(|sound| sound as i32))
                    }
                    None => parts.push(word.chars().filter(known).map(|sound| sound as i32).collect()),
                }
            }
        }
        let mut samples = Vec::new();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let config = GenerationConfig {
                silence_scale: 1.0,
                phoneme_codepoints: Some(vec![part]),
                ..Default::default()
            };
            let audio = self.engine.generate_with_config("", &config, None::<fn(&[f32], f32) -> bool>);
            samples
                .extend_from_slice(audio.ok_or_else(|| unusable(&self.path, "synthesis failed"))?.samples());
        }
        let speech = Signal::mono(self.card.audio.sample_rate, samples)?;
        if is_silent(&speech) {
            return Err(unusable(&self.path, format!("it made no sound for {text:?}")));
        }
        Ok(speech)
    }
}

fn locate(name: &str, hub: &Hub) -> Result<PathBuf, BridgeError> {
    let path = Path::new(name);
    if let Ok(entries) = path.read_dir() {
        let files = entries.flatten().map(|entry| entry.path());
        let models: Vec<PathBuf> =
            files.filter(|file| file.extension().is_some_and(|found| found == "onnx")).collect();
        return match &models[..] {
            [only] => Ok(only.clone()),
            _ => Err(unusable(path, format!("it holds {} .onnx files, and should hold one", models.len()))),
        };
    }
    if path.is_file() {
        return Ok(path.into());
    }
    let stock = name.trim_start_matches(REPOSITORY).trim_start_matches('/');
    let (false, [locale, speaker, quality]) =
        (stock.contains(['/', '\\', '.']), &stock.split('-').collect::<Vec<_>>()[..])
    else {
        return Err(BridgeError::Voice(format!(
            "{name:?} is neither a file, a folder nor a voice's name such as {DEFAULT_VOICE}"
        )));
    };
    let language = locale.split('_').next().unwrap_or(locale);
    let file = format!("{language}/{locale}/{speaker}/{quality}/{stock}.onnx");
    hub.fetch(REPOSITORY, &format!("{file}.json"), |bytes| Card::parse(bytes).map(drop))?;
    hub.fetch(REPOSITORY, &file, |bytes| Model::parse(bytes).map(drop))
}
