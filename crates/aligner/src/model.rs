//! The acoustic model: one HMM for each phone, their mixtures, and the model file.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use preenhance_gmm::{DiagonalMixture, MixtureBank};
use preenhance_store::{ModelError, ModelFile, ModelWriter, Precision};
use serde::{Deserialize, Serialize};

use crate::front_end::{FeatureSettings, FrontEnd};

/// The name of the phone that models pauses.
pub const SILENCE: &str = "SIL";
const VERSION: u32 = 1;
/// The most states, and arcs from one state, in a phone's HMM.
const MOST_STATES: usize = 12;

/// One emitting state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HmmState {
    /// The index of its mixture.
    pub mixture: usize,
    /// The states that may follow, with log probabilities. The index after the last state leaves the phone.
    pub arcs: Vec<(usize, f32)>,
}

/// One phone's HMM, which is entered at its first state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhoneHmm {
    /// The phone's ARPAbet name without stress, or [`SILENCE`].
    pub name: String,
    /// Its states.
    pub states: Vec<HmmState>,
}

/// Phone HMMs with diagonal Gaussian mixtures, and the features that they score.
#[derive(Clone, Debug)]
pub struct AcousticModel {
    front_end: FrontEnd,
    phones: Vec<PhoneHmm>,
    mixtures: Vec<DiagonalMixture>,
    bank: OnceLock<MixtureBank>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    features: FeatureSettings,
    phones: Vec<PhoneHmm>,
    /// Each mixture's number of rows in the tensors.
    components: Vec<usize>,
}

impl AcousticModel {
    /// The kind that its model files name.
    pub const KIND: &str = "aligner";

    /// Checks that the parts fit each other. Words with a phone that it lacks cannot be aligned.
    pub fn new(
        features: FeatureSettings,
        phones: Vec<PhoneHmm>,
        mixtures: Vec<DiagonalMixture>,
    ) -> Result<Self, ModelError> {
        let front_end = FrontEnd::new(features).map_err(ModelError::damaged)?;
        if let Some(odd) = mixtures.iter().find(|mixture| mixture.means().ncols() != front_end.dimension()) {
            let (found, expected) = (odd.means().ncols(), front_end.dimension());
            return Err(ModelError::damaged(format!(
                "its mixtures have {found} dimensions, and its features {expected}"
            )));
        }
        for PhoneHmm { name, states } in &phones {
            let fits = |state: &HmmState| {
                state.mixture < mixtures.len()
                    && state.arcs.len() <= MOST_STATES
                    && state.arcs.iter().all(|&(to, weight)| to <= states.len() && weight.is_finite())
            };
            if !(1..=MOST_STATES).contains(&states.len()) || !states.iter().all(fits) {
                return Err(ModelError::damaged(format!("the HMM of {name} is not valid")));
            }
        }
        if !phones.iter().any(|phone| phone.name == SILENCE) {
            return Err(ModelError::damaged(format!("it has no phone {SILENCE}")));
        }
        Ok(Self { front_end, phones, mixtures, bank: OnceLock::new() })
    }

    /// Reads a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let file = ModelFile::open(bytes)?;
        file.require(Self::KIND, VERSION)?;
        let stored: Stored = file.settings()?;
        let weights: Array1<f32> = file.tensor("weights")?;
        let (means, variances): (Array2<f32>, Array2<f32>) =
            (file.tensor("means")?, file.tensor("variances")?);
        let rows = stored.components.iter().fold(0, |sum: usize, &count| sum.saturating_add(count));
        if [weights.len(), means.nrows(), variances.nrows()] != [rows; 3] {
            return Err(ModelError::damaged(format!("its tensors do not hold {rows} components")));
        }
        let mut end = 0;
        let mixtures = stored.components.iter().map(|count| {
            let start = end;
            end += count;
            let part = |all: &Array2<f32>| all.slice(s![start..end, ..]).to_owned();
            DiagonalMixture::new(weights.slice(s![start..end]).to_owned(), part(&means), part(&variances))
        });
        Self::new(
            stored.features,
            stored.phones,
            mixtures.collect::<Result<_, _>>().map_err(ModelError::damaged)?,
        )
    }

    /// The model as a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelError> {
        let mut writer = ModelWriter::default();
        let weights: Array1<f32> = self.mixtures.iter().flat_map(DiagonalMixture::weights).copied().collect();
        writer.add("weights", weights.view(), Precision::Single);
        let (means, variances): (Vec<_>, Vec<_>) =
            self.mixtures.iter().map(|one| (one.means(), one.variances())).unzip();
        for (name, parts) in [("means", means), ("variances", variances)] {
            writer.add(
                name,
                concatenate(Axis(0), &parts).map_err(ModelError::damaged)?.view(),
                Precision::Single,
            );
        }
        let stored = Stored {
            features: self.front_end.settings().clone(),
            phones: self.phones.clone(),
            components: self.mixtures.iter().map(|mixture| mixture.weights().len()).collect(),
        };
        writer.finish(Self::KIND, VERSION, &stored)
    }

    /// The feature extractor.
    pub fn front_end(&self) -> &FrontEnd {
        &self.front_end
    }

    /// Every phone's HMM.
    pub fn phones(&self) -> &[PhoneHmm] {
        &self.phones
    }

    /// The HMM of the phone `name`.
    pub fn phone(&self, name: &str) -> Option<&PhoneHmm> {
        self.phones.iter().find(|phone| phone.name == name)
    }

    /// The mixtures that [`HmmState::mixture`] counts.
    pub fn mixtures(&self) -> &[DiagonalMixture] {
        &self.mixtures
    }

    /// The log-likelihood of each frame (rows) under each mixture (columns).
    ///
    /// # Panics
    /// If `features` does not have [`FrontEnd::dimension`] columns.
    pub fn log_likelihoods(&self, features: ArrayView2<f32>) -> Array2<f32> {
        assert_eq!(features.ncols(), self.front_end.dimension());
        self.bank.get_or_init(|| MixtureBank::new(&self.mixtures)).log_densities(features)
    }
}
