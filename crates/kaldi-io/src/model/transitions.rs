//! The trained HMMs: which density each state has, and how likely each transition is.

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::input::Input;
use crate::{Fault, Topology, Value};

/// Kaldi's transition model.
#[derive(Debug, Clone, PartialEq)]
pub struct TransitionModel {
    /// The shapes of the HMMs.
    pub topology: Topology,
    /// Each emitting state of each phone, once for every density that it can have.
    pub states: Vec<TransitionState>,
}

/// A state of a phone, with its density.
#[derive(Debug, Clone, PartialEq)]
pub struct TransitionState {
    /// The phone's number in `phones.txt`.
    pub phone: usize,
    /// The state's index in [`Topology::states`].
    pub hmm_state: usize,
    /// The density on leaving the state.
    pub forward_pdf: usize,
    /// The density on staying in it. It differs only in chain models.
    pub self_loop_pdf: usize,
    /// The ways out of it, the self-loop included.
    pub transitions: Vec<Transition>,
}

/// One way out of a [`TransitionState`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transition {
    /// Kaldi's transition-id, which its alignments are made of. They count from 1.
    pub id: usize,
    /// The next state's index in [`Topology::states`].
    pub to: usize,
    /// The natural logarithm of its trained probability.
    pub log_probability: f32,
}

impl TransitionModel {
    /// The state that a transition-id of an alignment leaves.
    pub fn state_of(&self, id: usize) -> Option<&TransitionState> {
        let index =
            self.states.partition_point(|state| state.transitions.last().is_some_and(|last| last.id < id));
        self.states.get(index).filter(|_| id > 0)
    }

    pub(super) fn check_monophone(&self) -> Result<(), Fault> {
        let mut counts = BTreeMap::new();
        for state in &self.states {
            *counts.entry((state.phone, state.hmm_state)).or_insert(0) += 1;
        }
        match counts.into_iter().find(|&(_, densities)| densities > 1) {
            Some(((phone, state), densities)) => Err(Fault::TriphoneModel { phone, state, densities }),
            None => Ok(()),
        }
    }

    /// Reads what follows the opening tag.
    pub(super) fn parse(input: &mut Input<impl BufRead>) -> Result<Self, Fault> {
        let topology = Topology::parse(input)?;
        let (two_densities, closing_tag) = match input.token()?.as_str() {
            "<Triples>" => (false, "</Triples>"),
            "<Tuples>" => (true, "</Tuples>"),
            other => return Err(Fault::unexpected("<Triples> or <Tuples>", other)),
        };
        let count = input.count()?;
        let mut states = input.repeat(count, |input| {
            let (phone, hmm_state, forward_pdf) = (input.count()?, input.count()?, input.count()?);
            let self_loop_pdf = if two_densities { input.count()? } else { forward_pdf };
            Ok(TransitionState { phone, hmm_state, forward_pdf, self_loop_pdf, transitions: Vec::new() })
        })?;
        input.expect(closing_tag)?;
        input.expect("<LogProbs>")?;
        let log_probabilities = Value::read_numbers(input)?;
        input.expect("</LogProbs>")?;
        input.expect("</TransitionModel>")?;

        let miscounted =
            || Fault::Inconsistent("the transitions and their probabilities differ in number".into());
        let mut numbered = log_probabilities.into_iter().enumerate().skip(1);
        for TransitionState { phone, hmm_state, transitions, .. } in &mut states {
            let shape = topology.states(*phone).and_then(|states| states.get(*hmm_state));
            let Some(shape) = shape.filter(|shape| !shape.arcs.is_empty()) else {
                return Err(Fault::Inconsistent(format!("phone {phone} has no emitting state {hmm_state}")));
            };
            for &(to, _) in &shape.arcs {
                let (id, log_probability) = numbered.next().ok_or_else(miscounted)?;
                if log_probability.is_nan() || log_probability == f32::INFINITY {
                    return Err(Fault::Inconsistent(format!(
                        "transition {id} has the log probability {log_probability}"
                    )));
                }
                transitions.push(Transition { id, to, log_probability });
            }
        }
        if numbered.next().is_some() { Err(miscounted()) } else { Ok(Self { topology, states }) }
    }
}
