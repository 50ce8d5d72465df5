//! A trained mask: how it is made, stored and used.

use std::fmt;
use std::sync::LazyLock;

use preenhance_audio::Signal;
use preenhance_net::{Network, Shape};
use preenhance_store::{ModelError, ModelFile, ModelWriter};
use serde::{Deserialize, Serialize};

use crate::error::{MaskError, within};
use crate::evaluate::{Detection, TestSet};
use crate::material::{Material, TO_TRAIN};
use crate::paper::Band;
use crate::stream::{MaskStream, Masking};
use crate::{context, paper};

const KIND: &str = "mask";
/// The version fixes the frames, bands and features of both classifiers.
const VERSION: u32 = 1;

/// What decides whether a unit of time and frequency is speech.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Classifier {
    /// A network that sees all bands and their context. It also works in noise that it has not heard.
    #[default]
    Context,
    /// Kim and Loizou's Gaussian mixtures of amplitude modulation spectra.
    Gmm,
}

/// How to train or adapt a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Training {
    /// The SNRs in dB. The GMM hears each sentence at each of them, and the context classifier draws from
    /// their range. None means -5, 0 and 5 for the GMM, and -15 to 10 for the context classifier.
    pub snrs: Vec<f32>,
    /// For the context classifier: the steps of gradient descent, each on 25 s of mixtures.
    pub steps: usize,
    /// For a new GMM: the components of each mixture, a multiple of 8 up to the paper's 256.
    pub components: usize,
}

impl Default for Training {
    fn default() -> Self {
        Self { snrs: Vec::new(), steps: 2000, components: 32 }
    }
}

impl Training {
    /// Checks the settings and the recordings, and prepares them for `classifier`.
    pub(crate) fn material(
        &self,
        classifier: Classifier,
        speech: &[Signal],
        noises: &[Signal],
    ) -> Result<Material, MaskError> {
        within("the number of steps", self.steps as f64, 1.0, 1e6)?;
        if !self.components.is_multiple_of(paper::train::SMALL) || !(1..=256).contains(&self.components) {
            return Err(MaskError::Components(self.components));
        }
        let (rate, usual) = match classifier {
            Classifier::Context => (context::features::RATE, &[-15.0, 10.0][..]),
            Classifier::Gmm => (paper::bands::RATE, &[-5.0, 0.0, 5.0][..]),
        };
        Material::new(speech, noises, if self.snrs.is_empty() { usual } else { &self.snrs }, rate, TO_TRAIN)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "classifier", rename_all = "lowercase")]
enum Settings {
    Context { shape: Shape },
    Gmm,
}

#[derive(Clone)]
enum Owned {
    Context(Network),
    Gmm(Vec<Band>),
}

/// A model's parameters, borrowed.
#[derive(Clone, Copy)]
pub(crate) enum Parameters<'a> {
    Context(&'a Network),
    Gmm(&'a [Band]),
}

/// A classifier for the units of noisy speech. It is immutable, and threads can share it.
///
/// Training is seeded: the same recordings give the same model at any thread count. Its `progress` is told
/// the share of the work that is done.
#[derive(Clone)]
pub struct MaskModel(Owned);

impl fmt::Debug for MaskModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("MaskModel").field(&self.classifier()).finish_non_exhaustive()
    }
}

impl MaskModel {
    /// The embedded context model, which knows no particular talker or place.
    pub fn general() -> &'static Self {
        static GENERAL: LazyLock<MaskModel> = LazyLock::new(|| {
            MaskModel::from_bytes(preenhance_acoustic_models::MASK)
                .expect("the tests open the embedded model")
        });
        &GENERAL
    }

    /// Trains a model for the place where `noises` were recorded, and for the talkers of the clean `speech`.
    ///
    /// The context classifier starts from [`MaskModel::general`].
    pub fn train(
        classifier: Classifier,
        speech: &[Signal],
        noises: &[Signal],
        training: &Training,
        mut progress: impl FnMut(f32),
    ) -> Result<Self, MaskError> {
        if classifier == Classifier::Context {
            return Self::general().adapt(speech, noises, training, progress);
        }
        let material = training.material(classifier, speech, noises)?;
        let mut reached = |_: &[Band], done: usize| progress(done as f32 / material.speech.len() as f32);
        Ok(Self(Owned::Gmm(paper::train::train(&material, training.components, &mut reached))))
    }

    /// Trains a context model for any place from random weights, as the embedded one was. It wants hours of
    /// speech, many noises and thousands of steps, and adds babble and hiss of its own.
    pub fn train_general(
        speech: &[Signal],
        noises: &[Signal],
        training: &Training,
        mut progress: impl FnMut(f32),
    ) -> Result<Self, MaskError> {
        let material = training.material(Classifier::Context, speech, noises)?;
        Ok(Self(Owned::Context(context::train::general(&material, training.steps, &mut progress))))
    }

    /// Goes on from this model with new recordings. The old ones are not needed, and are slowly forgotten.
    pub fn adapt(
        &self,
        speech: &[Signal],
        noises: &[Signal],
        training: &Training,
        mut progress: impl FnMut(f32),
    ) -> Result<Self, MaskError> {
        let material = training.material(self.classifier(), speech, noises)?;
        Ok(Self(match self.0.clone() {
            Owned::Context(network) => {
                Owned::Context(context::train::adapt(network, &material, training.steps, &mut progress))
            }
            Owned::Gmm(bands) => {
                let mut reached =
                    |_: &[Band], done: usize| progress(done as f32 / material.speech.len() as f32);
                Owned::Gmm(paper::train::update(bands, &material, 0, &mut reached))
            }
        }))
    }

    /// Which classifier this is.
    pub fn classifier(&self) -> Classifier {
        match self.0 {
            Owned::Context(_) => Classifier::Context,
            Owned::Gmm(_) => Classifier::Gmm,
        }
    }

    fn parameters(&self) -> Parameters<'_> {
        match &self.0 {
            Owned::Context(network) => Parameters::Context(network),
            Owned::Gmm(bands) => Parameters::Gmm(bands),
        }
    }

    /// Masks a whole signal. The result has its rate, channels and length.
    pub fn apply(&self, noisy: &Signal, masking: Masking) -> Result<Signal, MaskError> {
        Ok(self.stream(noisy.rate(), noisy.channels().len(), masking)?.whole(noisy)?.audio)
    }

    /// Starts a stream.
    pub fn stream(&self, rate: u32, channels: usize, masking: Masking) -> Result<MaskStream<'_>, MaskError> {
        MaskStream::new(self.parameters(), rate, channels, masking)
    }

    /// Mixes each sentence with a seeded cut of `noise` at `snr` dB, and compares the model's hard decisions
    /// with the ideal binary mask, on the paper's bands and criteria.
    pub fn evaluate(&self, speech: &[Signal], noise: &Signal, snr: f32) -> Result<Detection, MaskError> {
        TestSet::new(speech, noise, snr)?.score(self.parameters())
    }

    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelError> {
        let mut writer = ModelWriter::default();
        let settings = match &self.0 {
            Owned::Context(network) => {
                network.save("network", &mut writer);
                Settings::Context { shape: network.shape().clone() }
            }
            Owned::Gmm(bands) => {
                bands.iter().enumerate().for_each(|(index, band)| band.save(index, &mut writer));
                Settings::Gmm
            }
        };
        writer.finish(KIND, VERSION, &settings)
    }

    /// Opens a model's file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let file = ModelFile::open(bytes)?;
        file.require(KIND, VERSION)?;
        Ok(Self(match file.settings()? {
            Settings::Context { shape } => Owned::Context(context::load(shape, &file)?),
            Settings::Gmm => Owned::Gmm(
                (0..paper::bands::BANDS).map(|band| Band::load(band, &file)).collect::<Result<_, _>>()?,
            ),
        }))
    }
}
