//! The Moonshine recogniser in process, from the ONNX files that Hugging Face's `onnx-community` publishes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use preenhance_audio::Signal;
use serde::Deserialize;
use sherpa_onnx::{OfflineRecognizer, OfflineRecognizerConfig};

use super::hub::Hub;
use super::onnx::Model;
use super::{load, parse_json, setting, unusable};
use crate::{BridgeError, Recognizer, for_recognition, is_silent};

const ENCODER: &str = "encoder_model.onnx";
const DECODER: &str = "decoder_model_merged.onnx";
const TOKENIZER: &str = "tokenizer.json";
/// The model was made for single utterances, so longer audio is heard in pieces.
const LONGEST_SECONDS: usize = 9;

#[derive(Deserialize)]
struct Tokenizer {
    model: Vocabulary,
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: BTreeMap<String, u32>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

/// A loaded recogniser.
pub struct Moonshine {
    folder: PathBuf,
    engine: OfflineRecognizer,
}

impl Moonshine {
    /// Opens a Hugging Face repository's copy in the cache, and fetches what is missing of it.
    pub fn fetch(repository: &str) -> Result<Self, BridgeError> {
        let hub = Hub::from_environment()?;
        let tokenizer = hub.fetch(repository, TOKENIZER, |bytes| tokens(bytes).map(drop))?;
        for file in [ENCODER, DECODER] {
            hub.fetch(repository, &format!("onnx/{file}"), |bytes| Model::parse(bytes).map(drop))?;
        }
        Self::open(tokenizer.parent().unwrap_or(&tokenizer))
    }

    /// Opens a folder with the tokenizer, and with the two models in it or in its `onnx`.
    pub fn open(folder: &Path) -> Result<Self, BridgeError> {
        let models =
            Some(folder.join("onnx")).filter(|inner| inner.is_dir()).unwrap_or_else(|| folder.into());
        let (encoder, decoder) = (models.join(ENCODER), models.join(DECODER));
        let width = load(&encoder, |bytes| {
            let model = Model::parse(bytes)?;
            model.expect_inputs(&["input_values"], "Moonshine's encoder")?;
            Ok(model.width("last_hidden_state"))
        })?;
        let symbols = load(&decoder, |bytes| {
            let model = Model::parse(bytes)?;
            model.expect_inputs(&["input_ids", "encoder_hidden_states"], "Moonshine's decoder")?;
            if model.inputs().last().is_none_or(|name| name != "use_cache_branch") {
                return Err("it is not the merged decoder".into());
            }
            match width.zip(model.width("encoder_hidden_states")) {
                Some((given, taken)) if given != taken => {
                    Err(format!("it takes {taken} features, and the encoder gives {given}"))
                }
                _ => Ok(model.width("logits")),
            }
        })?;
        let tokens = load(&folder.join(TOKENIZER), |bytes| match (tokens(bytes)?, symbols) {
            (tokens, Some(needed)) if (tokens.len() as u64) < needed => {
                Err(format!("it has {} tokens, and the decoder has {needed}", tokens.len()))
            }
            (tokens, _) => Ok(tokens.concat()),
        })?;

        let mut config = OfflineRecognizerConfig::default();
        config.model_config.num_threads = 1;
        config.model_config.tokens = setting(&Hub::from_environment()?.keep(tokens.as_bytes(), "txt")?);
        config.model_config.moonshine.encoder = setting(&encoder);
        config.model_config.moonshine.merged_decoder = setting(&decoder);
        let engine =
            OfflineRecognizer::create(&config).ok_or_else(|| unusable(folder, "sherpa-onnx refused it"))?;
        Ok(Self { folder: folder.into(), engine })
    }
}

impl Recognizer for Moonshine {
    fn recognize(&self, audio: &Signal) -> Result<String, BridgeError> {
        let audio = for_recognition(audio)?;
        let rate = audio.rate() as usize;
        let (mut rest, mut heard) =
            (if is_silent(&audio) { &[] } else { audio.channels()[0].as_slice() }, Vec::new());
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(first_piece(rest, rate));
            rest = later;
            let stream = self.engine.create_stream();
            // The encoder's convolutions fail on a few samples.
            stream.accept_waveform(
                rate as i32,
                &[piece, &vec![0.0; rate.saturating_sub(piece.len())]].concat(),
            );
            self.engine.decode(&stream);
            let result = stream.get_result().ok_or_else(|| unusable(&self.folder, "recognition failed"))?;
            heard.extend(result.text.split_whitespace().map(String::from));
        }
        Ok(heard.join(" "))
    }
}

/// How much to hear at once: everything, or up to the quietest 200 ms that leaves no short piece.
fn first_piece(samples: &[f32], rate: usize) -> usize {
    if samples.len() <= LONGEST_SECONDS * rate {
        return samples.len();
    }
    let power = |middle: usize| {
        samples[middle - rate / 10..middle + rate / 10].iter().map(|sample| sample * sample).sum::<f32>()
    };
    let cuts = (3 * rate..(LONGEST_SECONDS * rate).min(samples.len() - 2 * rate)).step_by(rate / 50);
    cuts.map(|cut| (power(cut), cut))
        .min_by(|first, second| first.0.total_cmp(&second.0))
        .map_or(samples.len(), |best| best.1)
}

/// The lines of sherpa-onnx's `tokens.txt`: each token in Base64, and its number.
fn tokens(bytes: &[u8]) -> Result<Vec<String>, String> {
    let Tokenizer { model, added_tokens } = parse_json(bytes)?;
    let added = added_tokens.into_iter().map(|token| (token.id, token.content));
    let by_number: BTreeMap<u32, String> =
        model.vocab.into_iter().map(|(token, id)| (id, token)).chain(added).collect();
    Ok(by_number.iter().map(|(id, token)| format!("{} {id}\n", BASE64_STANDARD.encode(token))).collect())
}
