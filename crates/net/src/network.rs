//! The network: its shape, its forward and backward passes, and its place in a model file.

use ndarray::{Array1, Array2, ArrayView2};
use preenhance_kernels::{map, zip};
use preenhance_store::{ModelError, ModelFile, ModelWriter, Precision};
use serde::{Deserialize, Serialize};

use crate::layer::{Layer, Parameters, Taps, activation, activation_slope};

/// The most frames, taps or channels that a stored shape may name.
const LARGEST: usize = 4096;

/// The sizes of a network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Channels in.
    pub inputs: usize,
    /// Hidden channels. Multiples of 16 are fastest.
    pub width: usize,
    /// Channels out.
    pub outputs: usize,
    /// The first layer.
    pub first: Taps,
    /// The residual blocks.
    pub blocks: Vec<Taps>,
}

impl Shape {
    /// Each layer's taps, inputs and outputs.
    fn layers(&self) -> impl Iterator<Item = (Taps, usize, usize)> {
        let blocks = self.blocks.iter().map(|&taps| (taps, self.width, self.width));
        let last = (Taps::centred(0, 1), self.width, self.outputs);
        [(self.first, self.inputs, self.width)].into_iter().chain(blocks).chain([last])
    }

    /// How many later frames an output depends on.
    pub fn ahead(&self) -> usize {
        self.layers().map(|(taps, ..)| taps.ahead * taps.dilation).sum()
    }

    /// How many earlier frames an output depends on.
    pub fn behind(&self) -> usize {
        self.layers().map(|(taps, ..)| taps.behind * taps.dilation).sum()
    }

    /// The number of weights, which is also the multiply-adds for each frame.
    pub fn weights(&self) -> usize {
        self.layers().map(|(taps, inputs, outputs)| taps.count() * inputs * outputs).sum()
    }
}

/// A network with its weights. Its methods panic on an array with the wrong number of columns.
#[derive(Clone, Debug)]
pub struct Network {
    shape: Shape,
    pub(crate) layers: Vec<Layer>,
}

/// What a forward pass keeps for the backward pass.
pub struct Trace {
    /// Each layer's input.
    inputs: Vec<Array2<f32>>,
    /// Each hidden layer's sums, before the activation.
    sums: Vec<Array2<f32>>,
}

/// A sum of gradients at a network's parameters.
pub struct Gradient(pub(crate) Vec<Parameters>);

impl Network {
    /// A network with random weights, for inputs of about unit variance. Its outputs start near zero.
    pub fn random(shape: Shape, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let last = shape.blocks.len() + 1;
        let layers = shape.layers().enumerate().map(|(index, (taps, inputs, outputs))| {
            let rows = taps.count() * inputs;
            let gain = match index {
                0 => 1.0,
                _ if index == last => 0.05,
                _ => 0.5,
            };
            let span = gain * (12.0 / rows as f32).sqrt();
            let weights = Array2::from_shape_simple_fn((rows, outputs), || span * (random.f32() - 0.5));
            Layer::new(taps, Parameters { weights, bias: Array1::zeros(outputs) })
        });
        Self { layers: layers.collect(), shape }
    }

    /// The network's sizes.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Adds the weights to a model file, under `name`. The caller keeps the shape in the file's settings.
    pub fn save(&self, name: &str, writer: &mut ModelWriter) {
        for (index, layer) in self.layers.iter().enumerate() {
            writer.add(&format!("{name}.{index}.weights"), layer.parameters.weights.view(), Precision::Half);
            writer.add(&format!("{name}.{index}.bias"), layer.parameters.bias.view(), Precision::Single);
        }
    }

    /// Reads what [`Network::save`] wrote.
    pub fn load(name: &str, shape: Shape, file: &ModelFile) -> Result<Self, ModelError> {
        let layers = shape.layers().enumerate().map(|(index, (taps, inputs, outputs))| {
            let weights: Array2<f32> = file.tensor(&format!("{name}.{index}.weights"))?;
            let bias: Array1<f32> = file.tensor(&format!("{name}.{index}.bias"))?;
            let sane = [taps.dilation, inputs, outputs].iter().all(|size| (1..=LARGEST).contains(size))
                && taps.behind.max(taps.ahead).saturating_mul(taps.dilation) <= LARGEST;
            if !sane || weights.dim() != (taps.count() * inputs, outputs) || bias.len() != outputs {
                return Err(ModelError::Damaged(format!("layer {index} of {name} does not fit its shape")));
            }
            Ok(Layer::new(taps, Parameters { weights, bias }))
        });
        Ok(Self { layers: layers.collect::<Result<_, _>>()?, shape })
    }

    /// The outputs for each frame of `input`.
    pub fn forward(&self, input: ArrayView2<f32>) -> Array2<f32> {
        self.run(input, |_, _| ())
    }

    /// The outputs, and what [`Network::add_gradient`] needs.
    pub fn trace(&self, input: ArrayView2<f32>) -> (Array2<f32>, Trace) {
        let mut trace = Trace { inputs: vec![input.to_owned()], sums: Vec::new() };
        let output = self.run(input, |sums, hidden| {
            trace.sums.push(sums);
            trace.inputs.push(hidden.clone());
        });
        (output, trace)
    }

    fn run(&self, input: ArrayView2<f32>, mut keep: impl FnMut(Array2<f32>, &Array2<f32>)) -> Array2<f32> {
        assert_eq!(input.ncols(), self.shape.inputs);
        let last = self.layers.len() - 1;
        let sums = self.layers[0].forward(input);
        let mut hidden = sums.clone();
        map(hidden.as_slice_mut(), activation);
        keep(sums, &hidden);
        for block in &self.layers[1..last] {
            let sums = block.forward(hidden.view());
            zip(hidden.as_slice_mut(), sums.as_slice(), |x, sum| x + activation(sum));
            keep(sums, &hidden);
        }
        self.layers[last].forward(hidden.view())
    }

    /// The gradient at the input. `slope` turns the outputs into the gradient at them.
    pub fn input_gradient(
        &self,
        input: ArrayView2<f32>,
        slope: impl FnOnce(Array2<f32>) -> Array2<f32>,
    ) -> Array2<f32> {
        let mut all_sums = Vec::new();
        let slope = slope(self.run(input, |sums, _| all_sums.push(sums)));
        let mut gradient = Array2::zeros(input.dim());
        self.layers[0]
            .add_input_gradient(self.backward(all_sums, slope.view(), |_, _| ()).view(), &mut gradient);
        gradient
    }

    /// Adds the gradient at the parameters to `sum`, given the gradient `slope` at the outputs.
    pub fn add_gradient(&self, trace: Trace, slope: ArrayView2<f32>, sum: &mut Gradient) {
        self.backward(trace.sums, slope, |index, slope| {
            self.layers[index].add_parameter_gradient(trace.inputs[index].view(), slope, &mut sum.0[index]);
        });
    }

    /// Shows `visit` the gradient at each layer's sums, and returns the first layer's.
    fn backward(
        &self,
        sums: Vec<Array2<f32>>,
        slope: ArrayView2<f32>,
        mut visit: impl FnMut(usize, ArrayView2<f32>),
    ) -> Array2<f32> {
        let last = self.layers.len() - 1;
        visit(last, slope);
        let mut hidden = Array2::zeros((slope.nrows(), self.shape.width));
        self.layers[last].add_input_gradient(slope, &mut hidden);
        for (index, mut sums) in sums.into_iter().enumerate().rev() {
            zip(sums.as_slice_mut(), hidden.as_slice(), |sum, slope| slope * activation_slope(sum));
            visit(index, sums.view());
            if index == 0 {
                return sums;
            }
            self.layers[index].add_input_gradient(sums.view(), &mut hidden);
        }
        hidden
    }

    pub(crate) fn zero_gradient(&self) -> Gradient {
        Gradient(self.layers.iter().map(|layer| layer.parameters.zeros_like()).collect())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn small() -> Network {
        let blocks = vec![Taps::centred(1, 2), Taps { behind: 2, ahead: 0, dilation: 9 }];
        Network::random(Shape { inputs: 3, width: 20, outputs: 2, first: Taps::centred(1, 1), blocks }, 1)
    }

    pub fn noise(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        Array2::from_shape_simple_fn((rows, columns), || 2.0 * random.f32() - 1.0)
    }

    #[test]
    fn gradients_agree_with_finite_differences() {
        let (network, input, slope) = (small(), noise(14, 3, 2), noise(14, 2, 3));
        let value = |network: &Network, input: &Array2<f32>| (network.forward(input.view()) * &slope).sum();
        let agree = |analytic: f32, moved: &dyn Fn(f32) -> f32| {
            let numeric = (moved(0.02) - moved(-0.02)) / 0.04;
            assert!((analytic - numeric).abs() < 0.01 * numeric.abs() + 2e-4, "{analytic} against {numeric}");
        };
        let direction = noise(14, 3, 4);
        let gradient = network.input_gradient(input.view(), |_| slope.clone());
        agree((gradient * &direction).sum(), &|step| value(&network, &(&input + &direction * step)));

        let mut gradient = network.zero_gradient();
        network.add_gradient(network.trace(input.view()).1, slope.view(), &mut gradient);
        for (index, layer) in gradient.0.iter().enumerate() {
            let direction = noise(layer.weights.nrows(), layer.weights.ncols(), 5);
            agree((&layer.weights * &direction).sum() + layer.bias.sum(), &|step| {
                let mut moved = network.clone();
                let Parameters { weights, bias } = &network.layers[index].parameters;
                let parameters = Parameters { weights: weights + &direction * step, bias: bias + step };
                moved.layers[index] = Layer::new(network.layers[index].taps, parameters);
                value(&moved, &input)
            });
        }
    }

    #[test]
    fn a_saved_network_gives_the_same_outputs_and_refuses_another_shape() {
        let (network, input, mut writer) = (small(), noise(9, 3, 2), ModelWriter::default());
        network.save("net", &mut writer);
        let bytes = writer.finish("toy", 1, &()).unwrap();
        let file = ModelFile::open(&bytes).unwrap();
        let loaded = Network::load("net", network.shape().clone(), &file).unwrap();
        assert!(
            (loaded.forward(input.view()) - network.forward(input.view())).iter().all(|x| x.abs() < 1e-3)
        );
        assert!(Network::load("net", Shape { width: 21, ..network.shape().clone() }, &file).is_err());
    }
}
