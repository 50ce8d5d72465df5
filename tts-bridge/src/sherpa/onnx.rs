//! As much of ONNX's protocol buffers as it takes to check a model, and to add to it.

use std::collections::HashSet;

// Field numbers, from onnx.proto.
const MODEL_GRAPH: u64 = 7;
const MODEL_OPERATOR_SET: u64 = 8;
const MODEL_METADATA: u64 = 14;
const GRAPH_NODE: u64 = 1;
const GRAPH_WEIGHTS: u64 = 5;
const GRAPH_INPUT: u64 = 11;
const GRAPH_OUTPUT: u64 = 12;
const NODE_INPUT: u64 = 1;
const NODE_OUTPUT: u64 = 2;
const NODE_OPERATOR: u64 = 4;
const NODE_ATTRIBUTE: u64 = 5;
const TENSOR_NAME: u64 = 8;
const TENSOR_EXTERNAL_DATA: u64 = 13;
/// A value's and an attribute's name, and a metadata entry's key.
const NAME: u64 = 1;
const METADATA_VALUE: u64 = 2;
/// From a value to its type, its tensor type, its shape, a dimension and that one's fixed size.
const VALUE_TO_SIZE: [u64; 5] = [2, 1, 2, 1, 1];
/// The attribute `seed`, with the float 1 (field 2) and the type FLOAT (field 20).
const SEED: &[u8] = b"\x0a\x04seed\x15\x00\x00\x80\x3f\xa0\x01\x01";

const DAMAGED: &str = "it is not a whole ONNX model; if it is a damaged download, delete it and try again";

/// One field of a message.
#[derive(Clone, Copy)]
struct Field<'a> {
    number: u64,
    content: &'a [u8],
    /// With its number and length.
    whole: &'a [u8],
}

/// A model whose structure is sound.
pub struct Model<'a> {
    fields: Vec<Field<'a>>,
    graph: Vec<Field<'a>>,
}

impl<'a> Model<'a> {
    /// Checks that the file is whole, holds its own weights, and that every node's inputs exist.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let fields = split(bytes)?;
        select(&fields, MODEL_OPERATOR_SET).next().ok_or(DAMAGED)?;
        let graph = split(select(&fields, MODEL_GRAPH).next().ok_or(DAMAGED)?)?;
        // An input that is left out has no name.
        let (mut made, mut used) = (HashSet::from([&b""[..]]), Vec::new());
        for part in graph
            .iter()
            .filter(|part| [GRAPH_NODE, GRAPH_WEIGHTS, GRAPH_INPUT, GRAPH_OUTPUT].contains(&part.number))
        {
            for field in split(part.content)? {
                match (part.number, field.number) {
                    (GRAPH_NODE, NODE_INPUT) | (GRAPH_OUTPUT, NAME) => used.push(field.content),
                    (GRAPH_NODE, NODE_OUTPUT) | (GRAPH_WEIGHTS, TENSOR_NAME) | (GRAPH_INPUT, NAME) => {
                        made.insert(field.content);
                    }
                    (GRAPH_WEIGHTS, TENSOR_EXTERNAL_DATA) => {
                        return Err("its weights are in another file".into());
                    }
                    _ => {}
                }
            }
        }
        if used.is_empty() || !used.iter().all(|name| made.contains(name)) {
            return Err(DAMAGED.into());
        }
        Ok(Self { fields, graph })
    }

    /// Fails unless the model's first inputs are `expected`. `kind` says what has such inputs.
    pub fn expect_inputs(&self, expected: &[&str], kind: &str) -> Result<(), String> {
        let names = self.inputs();
        if names.len() >= expected.len()
            && names.iter().zip(expected).all(|(name, expected)| name == expected)
        {
            return Ok(());
        }
        Err(format!("it is not {kind}: its inputs are {}", names[..names.len().min(5)].join(", ")))
    }

    /// The names of the inputs.
    pub fn inputs(&self) -> Vec<String> {
        select(&self.graph, GRAPH_INPUT)
            .filter_map(|input| last(input, NAME))
            .map(|name| String::from_utf8_lossy(name).into())
            .collect()
    }

    /// The size of the last dimension of the input or output `name`, if it is fixed.
    pub fn width(&self, name: &str) -> Option<u64> {
        let mut values = select(&self.graph, GRAPH_INPUT).chain(select(&self.graph, GRAPH_OUTPUT));
        let value = values.find(|value| last(value, NAME) == Some(name.as_bytes()))?;
        varint(&mut VALUE_TO_SIZE.into_iter().try_fold(value, last)?)
    }

    /// The model with this metadata in place of its own, and a seed for every node that draws random numbers.
    pub fn seeded_with_metadata(&self, metadata: &[(&str, String)]) -> Vec<u8> {
        let mut graph = Vec::new();
        for part in &self.graph {
            if part.number == GRAPH_NODE && lacks_seed(part.content) {
                graph.extend(field(GRAPH_NODE, &[part.content, &field(NODE_ATTRIBUTE, SEED)].concat()));
            } else {
                graph.extend_from_slice(part.whole);
            }
        }
        let mut bytes = field(MODEL_GRAPH, &graph);
        for kept in self.fields.iter().filter(|field| ![MODEL_GRAPH, MODEL_METADATA].contains(&field.number))
        {
            bytes.extend_from_slice(kept.whole);
        }
        for (key, value) in metadata {
            bytes.extend(field(
                MODEL_METADATA,
                &[field(NAME, key.as_bytes()), field(METADATA_VALUE, value.as_bytes())].concat(),
            ));
        }
        bytes
    }
}

fn lacks_seed(node: &[u8]) -> bool {
    last(node, NODE_OPERATOR).is_some_and(|operator| operator.starts_with(b"Random"))
        && !select(&split(node).unwrap_or_default(), NODE_ATTRIBUTE)
            .any(|attribute| last(attribute, NAME) == Some(b"seed"))
}

fn select<'a>(fields: &[Field<'a>], number: u64) -> impl Iterator<Item = &'a [u8]> {
    fields.iter().filter(move |field| field.number == number).map(|field| field.content)
}

fn last(message: &[u8], number: u64) -> Option<&[u8]> {
    select(&split(message).ok()?, number).last()
}

fn split(mut message: &[u8]) -> Result<Vec<Field<'_>>, &'static str> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        fields.push(take_field(&mut message).ok_or(DAMAGED)?);
    }
    Ok(fields)
}

fn take_field<'a>(message: &mut &'a [u8]) -> Option<Field<'a>> {
    let start = *message;
    let key = varint(message).filter(|key| key >> 3 != 0)?;
    let length = match key & 7 {
        0 => message.iter().position(|byte| *byte < 0x80)? + 1,
        1 => 8,
        2 => usize::try_from(varint(message)?).ok()?,
        5 => 4,
        _ => return None,
    };
    let content = message.split_off(..length)?;
    Some(Field { number: key >> 3, content, whole: &start[..start.len() - message.len()] })
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// A field that holds text or a message.
fn field(number: u64, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(content.len() + 1024);
    for mut value in [number << 3 | 2, content.len() as u64] {
        while value >= 0x80 {
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        bytes.push(value as u8);
    }
    bytes.extend_from_slice(content);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(node_input: &[u8]) -> Vec<u8> {
        let node = [
            field(NODE_INPUT, node_input),
            field(NODE_OUTPUT, b"y"),
            field(NODE_OPERATOR, b"RandomNormalLike"),
        ];
        let graph = [
            (GRAPH_NODE, node.concat()),
            (GRAPH_INPUT, field(NAME, b"x")),
            (GRAPH_OUTPUT, field(NAME, b"y")),
        ];
        let graph = graph.map(|(number, content)| field(number, &content)).concat();
        [field(MODEL_GRAPH, &graph), field(MODEL_OPERATOR_SET, b"\x10\x0f")].concat()
    }

    #[test]
    fn a_cut_or_disconnected_model_is_refused() {
        let bytes = model(b"x");
        assert_eq!(Model::parse(&bytes).unwrap().inputs(), ["x"]);
        assert!((0..bytes.len()).all(|length| Model::parse(&bytes[..length]).is_err()));
        assert!(Model::parse(&model(b"nowhere")).is_err());
        assert!(Model::parse(b"version https://git-lfs.github.com/spec/v1\n").is_err());
    }

    #[test]
    fn preparing_a_model_twice_changes_nothing_more() {
        let prepare =
            |bytes: &[u8]| Model::parse(bytes).unwrap().seeded_with_metadata(&[("key", "v".repeat(200))]);
        let once = prepare(&model(b"x"));
        assert!(once.windows(SEED.len()).any(|window| window == SEED));
        assert_eq!(prepare(&once), once);
    }
}
