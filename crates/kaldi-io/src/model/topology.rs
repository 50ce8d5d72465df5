//! The shape of each phone's HMM.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use crate::input::{Input, parse, to_count};
use crate::{Fault, KaldiError, Place};

/// The HMM shapes, and which phones have each.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Topology {
    /// The states of each shape. The first is entered, and the last is the exit, which emits nothing.
    pub shapes: Vec<Vec<HmmState>>,
    /// Each phone's number, and the index of its shape.
    pub phones: BTreeMap<usize, usize>,
}

/// A state of a [`Topology`].
#[derive(Debug, Clone, PartialEq, Default)]
pub struct HmmState {
    /// The class of the density on leaving the state, or `None` if it emits nothing.
    pub forward_pdf_class: Option<usize>,
    /// The class on staying in it. It differs only in chain models.
    pub self_loop_pdf_class: Option<usize>,
    /// The states that may follow, with their probabilities before training.
    pub arcs: Vec<(usize, f32)>,
}

impl Topology {
    /// Reads a `topo` file. A model holds its own copy.
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let read = || {
            let mut input = Input::open(path)?;
            input.start_object()?;
            Self::parse(&mut input)
        };
        read().map_err(|fault| fault.at(path, Place::Whole))
    }

    /// The states of a phone.
    pub fn states(&self, phone: usize) -> Option<&[HmmState]> {
        self.shapes.get(*self.phones.get(&phone)?).map(Vec::as_slice)
    }

    pub(super) fn parse(input: &mut Input<impl BufRead>) -> Result<Self, Fault> {
        input.expect("<Topology>")?;
        let topology = if input.binary { parse_binary(input)? } else { parse_text(input)? };
        if let Some(phone) =
            topology.phones.keys().find(|&&phone| topology.states(phone).is_none_or(<[_]>::is_empty))
        {
            return Err(Fault::Inconsistent(format!("phone {phone} has no HMM")));
        }
        for shape in &topology.shapes {
            if let Some((to, _)) =
                shape.iter().flat_map(|state| &state.arcs).find(|(to, _)| *to >= shape.len())
            {
                return Err(Fault::Inconsistent(format!(
                    "an HMM of {} states leads to state {to}",
                    shape.len()
                )));
            }
        }
        Ok(topology)
    }
}

fn parse_binary(input: &mut Input<impl BufRead>) -> Result<Topology, Fault> {
    let mut packed_integers = || {
        let count = input.count()?;
        input.items(count as u64, i32::from_le_bytes)
    };
    let (listed, shape_of_phone) = (packed_integers()?, packed_integers()?);
    let mut phones = BTreeMap::new();
    for phone in listed {
        let phone = to_count(phone)?;
        phones.insert(phone, to_count(shape_of_phone.get(phone).copied().unwrap_or(-1))?);
    }
    // A count of -1 announces two classes for each state.
    let (two_classes, count) = match input.integer()? {
        -1 => (true, input.count()?),
        count => (false, to_count(count)?),
    };
    let shapes = input.repeat(count, |input| {
        let count = input.count()?;
        input.repeat(count, |input| {
            let forward_pdf_class = pdf_class(input)?;
            let self_loop_pdf_class = if two_classes { pdf_class(input)? } else { forward_pdf_class };
            let count = input.count()?;
            Ok(HmmState { forward_pdf_class, self_loop_pdf_class, arcs: input.repeat(count, arc)? })
        })
    })?;
    input.expect("</Topology>")?;
    Ok(Topology { shapes, phones })
}

fn parse_text(input: &mut Input<impl BufRead>) -> Result<Topology, Fault> {
    let mut topology = Topology::default();
    while another(input, "<TopologyEntry>", "</Topology>")? {
        input.expect("<ForPhones>")?;
        while let Some(word) = Some(input.token()?).filter(|word| word != "</ForPhones>") {
            let phone = parse(word.as_bytes(), "a phone's number")?;
            if topology.phones.insert(phone, topology.shapes.len()).is_some() {
                return Err(Fault::Inconsistent(format!("phone {phone} has two HMMs")));
            }
        }
        let mut states = Vec::new();
        while another(input, "<State>", "</TopologyEntry>")? {
            input.expect(&states.len().to_string())?;
            states.push(parse_text_state(input)?);
        }
        topology.shapes.push(states);
    }
    Ok(topology)
}

fn parse_text_state(input: &mut Input<impl BufRead>) -> Result<HmmState, Fault> {
    let mut state = HmmState::default();
    loop {
        match input.token()?.as_str() {
            "<PdfClass>" => {
                state.forward_pdf_class = pdf_class(input)?;
                state.self_loop_pdf_class = state.forward_pdf_class;
            }
            "<ForwardPdfClass>" => state.forward_pdf_class = pdf_class(input)?,
            "<SelfLoopPdfClass>" => state.self_loop_pdf_class = pdf_class(input)?,
            "<Transition>" => state.arcs.push(arc(input)?),
            "</State>" => return Ok(state),
            other => return Err(Fault::unexpected("<PdfClass>, <Transition> or </State>", other)),
        }
    }
}

/// Whether the next tag opens another item, and not closes the list.
fn another(input: &mut Input<impl BufRead>, item: &str, end: &str) -> Result<bool, Fault> {
    match input.token()? {
        tag if tag == item || tag == end => Ok(tag == item),
        tag => Err(Fault::unexpected(format!("{item} or {end}"), &tag)),
    }
}

fn pdf_class(input: &mut Input<impl BufRead>) -> Result<Option<usize>, Fault> {
    Ok(usize::try_from(input.integer()?).ok())
}

fn arc(input: &mut Input<impl BufRead>) -> Result<(usize, f32), Fault> {
    Ok((input.count()?, input.float()?))
}
