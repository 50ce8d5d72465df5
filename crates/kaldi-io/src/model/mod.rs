//! GMM acoustic models, such as `final.mdl`.

mod gmm;
mod topology;
mod transitions;

use std::io::BufRead;
use std::path::Path;

pub use self::gmm::DiagonalGmm;
pub use self::topology::{HmmState, Topology};
pub use self::transitions::{Transition, TransitionModel, TransitionState};
use crate::input::Input;
use crate::{Fault, KaldiError, Place};

/// An HMM for each phone, and the mixtures that its states emit from.
///
/// Every index in a model that was read is within its bounds.
#[derive(Debug, Clone, PartialEq)]
pub struct GmmModel {
    /// The HMMs.
    pub transitions: TransitionModel,
    /// The length of a feature vector.
    pub dimension: usize,
    /// The densities, by Kaldi's pdf-id.
    pub densities: Vec<DiagonalGmm>,
}

impl GmmModel {
    /// Reads a monophone or triphone model, binary or text. A neural one gives [`Fault::NeuralModel`].
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let model = Input::open(path).map_err(Fault::Io).and_then(|mut input| Self::parse(&mut input));
        model.map_err(|fault| fault.at(path, Place::Whole))
    }

    /// Like [`GmmModel::read`], but a triphone model gives [`Fault::TriphoneModel`].
    pub fn read_monophone(path: &Path) -> Result<Self, KaldiError> {
        let model = Self::read(path)?;
        model.transitions.check_monophone().map_err(|fault| fault.at(path, Place::Whole))?;
        Ok(model)
    }

    fn parse(input: &mut Input<impl BufRead>) -> Result<Self, Fault> {
        input.start_object()?;
        expect_unless_neural(input, "<TransitionModel>")?;
        let transitions = TransitionModel::parse(input)?;
        expect_unless_neural(input, "<DIMENSION>")?;
        let dimension = input.count()?;
        input.expect("<NUMPDFS>")?;
        let count = input.count()?;
        let densities = input.repeat(count, |input| DiagonalGmm::parse(input, dimension))?;
        let used = transitions.states.iter().map(|state| state.forward_pdf.max(state.self_loop_pdf)).max();
        if let Some(used) = used.filter(|&used| used >= count) {
            return Err(Fault::Inconsistent(format!(
                "a state uses density {used}, but there are only {count}"
            )));
        }
        Ok(Self { transitions, dimension, densities })
    }
}

fn expect_unless_neural(input: &mut Input<impl BufRead>, tag: &str) -> Result<(), Fault> {
    match input.token()? {
        found if found == tag => Ok(()),
        found if found.starts_with("<Nnet") => Err(Fault::NeuralModel(found)),
        found => Err(Fault::unexpected(format!("a GMM model's {tag}"), &found)),
    }
}
