//! Kaldi's monophone models as [`AcousticModel`]s.

mod features;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use preenhance_gmm::DiagonalMixture;
use preenhance_kaldi_io::{Config, GmmModel, KaldiError, MfccOptions, SymbolTable, TransitionModel};
use preenhance_lexicon::Phone;

pub use self::features::{KaldiFeatures, KaldiOptionError};
use crate::front_end::{FeatureSettings, Mean};
use crate::model::{AcousticModel, HmmState, PhoneHmm, SILENCE};

/// Why a Kaldi model cannot be imported.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// A file cannot be read, or the model is a triphone or neural one.
    #[error(transparent)]
    Kaldi(Box<KaldiError>),
    /// A file is missing, or holds what an [`AcousticModel`] cannot.
    #[error("cannot import {}: {problem}", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl From<KaldiError> for ImportError {
    fn from(error: KaldiError) -> Self {
        Self::Kaldi(error.into())
    }
}

fn unusable(path: &Path, problem: impl ToString) -> ImportError {
    ImportError::Unusable { path: path.into(), problem: problem.to_string() }
}

/// The files of a Kaldi model.
#[derive(Clone, Debug)]
pub struct KaldiSources {
    /// `final.mdl`. The `cmvn_opts` and `delta_opts` beside it count too.
    pub model: PathBuf,
    /// `phones.txt`.
    pub phones: PathBuf,
    /// `mfcc.conf`.
    pub config: PathBuf,
}

impl KaldiSources {
    /// Takes a model or its folder, and looks for the files that are not given where Kaldi's recipes put them.
    pub fn find(model: &Path, phones: Option<PathBuf>, config: Option<PathBuf>) -> Result<Self, ImportError> {
        let model = if model.is_dir() { model.join("final.mdl") } else { model.into() };
        // That a model can never be imported matters more than a file that is missing.
        GmmModel::read_monophone(&model)?;
        let search = |given: Option<PathBuf>, name: &str, home: &str, option: &str| {
            let places = ["", &format!("../../{home}")].map(|place| model.with_file_name(place).join(name));
            given.or_else(|| places.into_iter().find(|place| place.is_file())).ok_or_else(|| {
                unusable(
                    &model,
                    format!("no {name} lies beside it or in its recipe's {home}; name one with {option}"),
                )
            })
        };
        let phones = search(phones, "phones.txt", "data/lang", "--phones")?;
        Ok(Self { phones, config: search(config, "mfcc.conf", "conf", "--config")?, model })
    }
}

/// Imports a monophone model with ARPAbet phones, whose pauses are the phone `silence`.
///
/// The mixtures keep Kaldi's pdf-ids. Where a phone comes in variants for stress and place in the word, the
/// stressed one within a word stands for all. Means are normalised for each utterance, not each speaker.
pub fn import_kaldi(sources: &KaldiSources, silence: &str) -> Result<AcousticModel, ImportError> {
    let model = GmmModel::read_monophone(&sources.model)?;
    let features = feature_settings(sources, model.dimension)?;
    let phones = phones(sources, &model.transitions, silence)?;
    let mixtures =
        model.densities.into_iter().map(|one| DiagonalMixture::new(one.weights, one.means, one.variances));
    let mixtures = mixtures.collect::<Result<_, _>>().map_err(|error| unusable(&sources.model, error))?;
    AcousticModel::new(features, phones, mixtures).map_err(|error| unusable(&sources.model, error))
}

/// The options that Kaldi's scripts keep in a file beside the model, if it is there.
fn options_beside(model: &Path, name: &str) -> Result<Config, KaldiError> {
    let path = model.with_file_name(name);
    if path.exists() { Config::read(&path) } else { Ok(Config::default()) }
}

fn feature_settings(sources: &KaldiSources, dimension: usize) -> Result<FeatureSettings, ImportError> {
    let refuse = |problem: &str| Err(unusable(&sources.model, problem));
    if sources.model.with_file_name("final.mat").exists() {
        return refuse(
            "it was trained on features transformed by final.mat, and only MFCCs with deltas are supported",
        );
    }
    let options = MfccOptions::read(&sources.config)?;
    let mfcc =
        KaldiFeatures::new(&options).map_err(|error| unusable(&sources.config, error))?.settings().clone();
    let mut cmvn = options_beside(&sources.model, "cmvn_opts")?;
    if cmvn.take_flag("norm-vars", false)? {
        return refuse("it was trained with --norm-vars=true, and only means are normalised here");
    }
    let mean =
        if cmvn.take_flag("norm-means", true)? || options.subtract_mean { Mean::All } else { Mean::None };
    cmvn.finish()?;
    let mut deltas = options_beside(&sources.model, "delta_opts")?;
    if deltas.take("delta-window", 2)? != 2 {
        return refuse("it was trained with a --delta-window other than 2");
    }
    if ![mfcc.cepstra, 3 * mfcc.cepstra].contains(&dimension) {
        return refuse(&format!(
            "it takes {dimension} features, and {} gives {} cepstra, or {} with deltas; pitch and splicing are not supported",
            sources.config.display(),
            mfcc.cepstra,
            3 * mfcc.cepstra,
        ));
    }
    Ok(FeatureSettings { deltas: dimension != mfcc.cepstra, mfcc, floor: 0.0, high_pass: false, mean })
}

fn phones(
    sources: &KaldiSources,
    transitions: &TransitionModel,
    silence: &str,
) -> Result<Vec<PhoneHmm>, ImportError> {
    let symbols = SymbolTable::read(&sources.phones)?;
    let mut variants = Vec::new();
    for &number in transitions.topology.phones.keys() {
        let symbol = symbols.symbol(number).filter(|symbol| !symbol.starts_with('#'));
        let symbol = symbol
            .ok_or_else(|| unusable(&sources.phones, format!("it lacks the model's phone {number}")))?;
        let (stressed, place) = symbol.split_once('_').unwrap_or((symbol, "I"));
        if symbol.eq_ignore_ascii_case(silence) {
            variants.push((0, SILENCE, number));
        } else if let Some(phone) = Phone::from_name(stressed) {
            variants.push((
                2 * u8::from(stressed.ends_with(['0', '2'])) + u8::from(place != "I"),
                phone.name(),
                number,
            ));
        }
    }
    // The most typical variant comes last, and so stays.
    variants.sort_by(|a, b| b.cmp(a));
    let chosen: BTreeMap<_, _> = variants.into_iter().map(|(_, name, number)| (name, number)).collect();
    if !chosen.contains_key(SILENCE) {
        return Err(unusable(
            &sources.phones,
            format!("it has no phone {silence}; name the pause's with --silence"),
        ));
    }
    if chosen.len() == 1 {
        return Err(unusable(
            &sources.phones,
            "none of its phones is ARPAbet, in which the lexicon spells words",
        ));
    }
    let hmm = |(name, number): (&str, usize)| {
        let mut states: Vec<_> = transitions.states.iter().filter(|state| state.phone == number).collect();
        states.sort_by_key(|state| state.hmm_state);
        if !states
            .iter()
            .enumerate()
            .all(|(at, state)| state.hmm_state == at && state.forward_pdf == state.self_loop_pdf)
        {
            return Err(unusable(
                &sources.model,
                format!("not every state of {name} has exactly one density"),
            ));
        }
        let states = states.into_iter().map(|state| {
            let arcs = state.transitions.iter().map(|arc| (arc.to, arc.log_probability));
            HmmState { mixture: state.forward_pdf, arcs: arcs.filter(|arc| arc.1.is_finite()).collect() }
        });
        Ok(PhoneHmm { name: name.into(), states: states.collect() })
    };
    chosen.into_iter().map(hmm).collect()
}
