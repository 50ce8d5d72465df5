//! One convolution over time, and the activation function.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_kernels::Weights;
use serde::{Deserialize, Serialize};

/// Which frames a convolution sees. Frames beyond either end count as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taps {
    /// Taps before the present frame.
    pub behind: usize,
    /// Taps after the present frame: 0 for a causal layer.
    pub ahead: usize,
    /// Frames from one tap to the next.
    pub dilation: usize,
}

impl Taps {
    /// `side` taps on each side of the present frame.
    pub const fn centred(side: usize, dilation: usize) -> Self {
        Self { behind: side, ahead: side, dilation }
    }

    pub(crate) fn count(self) -> usize {
        self.behind + 1 + self.ahead
    }

    /// For each tap that reaches any frame: its index, the output frames, and the input frames they see.
    fn overlaps(self, frames: usize) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
        (0..self.count()).filter_map(move |tap| {
            let distance = tap.abs_diff(self.behind) * self.dilation;
            let (early, late) = (0..frames.checked_sub(distance)?, distance..frames);
            Some(if tap < self.behind { (tap, late, early) } else { (tap, early, late) })
        })
    }
}

/// A layer's parameters, or anything of their shape. `weights` has each tap's inputs in turn as its rows.
#[derive(Clone, Debug)]
pub(crate) struct Parameters {
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Parameters {
    pub fn zeros_like(&self) -> Self {
        Self { weights: Array2::zeros(self.weights.dim()), bias: Array1::zeros(self.bias.len()) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub taps: Taps,
    pub parameters: Parameters,
    /// Each tap's weights, laid out when they are first used: a quick job may load a network and never run it.
    forward: OnceLock<Weights>,
    /// Each tap's transposed weights, which plain inference never needs.
    backward: OnceLock<Weights>,
}

impl Layer {
    pub fn new(taps: Taps, parameters: Parameters) -> Self {
        Self { taps, forward: OnceLock::new(), parameters, backward: OnceLock::new() }
    }

    pub fn inputs(&self) -> usize {
        self.parameters.weights.nrows() / self.taps.count()
    }

    fn each_tap(&self) -> impl Iterator<Item = ArrayView2<'_, f32>> + Clone {
        self.parameters.weights.axis_chunks_iter(Axis(0), self.inputs())
    }

    fn weights(&self) -> &Weights {
        self.forward.get_or_init(|| Weights::new(self.each_tap()))
    }

    fn biases(&self, frames: usize) -> Array2<f32> {
        let bias = self.parameters.bias.to_vec();
        Array2::from_shape_vec((frames, bias.len()), bias.repeat(frames)).unwrap_or_default()
    }

    pub fn forward(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let mut output = self.biases(input.nrows());
        let parts = self.taps.overlaps(input.nrows()).map(|(tap, to, from)| (tap, from, to));
        self.weights().add_products(input, parts, output.view_mut());
        output
    }

    /// The outputs of the frames whose whole context lies in `input`.
    pub fn forward_inside(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let frames = input.nrows().saturating_sub((self.taps.count() - 1) * self.taps.dilation);
        let mut output = self.biases(frames);
        if frames > 0 {
            let part = |tap| (tap, tap * self.taps.dilation..tap * self.taps.dilation + frames, 0..frames);
            self.weights().add_products(input, (0..self.taps.count()).map(part), output.view_mut());
        }
        output
    }

    /// Adds the gradient at the input to `sum`, given the gradient `slope` at the output.
    pub fn add_input_gradient(&self, slope: ArrayView2<f32>, sum: &mut Array2<f32>) {
        let transposed =
            self.backward.get_or_init(|| Weights::new(self.each_tap().map(ArrayView2::reversed_axes)));
        transposed.add_products(slope, self.taps.overlaps(slope.nrows()), sum.view_mut());
    }

    /// Adds the gradient at the parameters to `sum`.
    pub fn add_parameter_gradient(
        &self,
        input: ArrayView2<f32>,
        slope: ArrayView2<f32>,
        sum: &mut Parameters,
    ) {
        // Each tap pairs the input with the slope at its own distance.
        let (Taps { ahead, dilation, .. }, count, frames) = (self.taps, self.taps.count(), slope.nrows());
        let mut padded = Array2::zeros((frames + (count - 1) * dilation, slope.ncols()));
        padded.slice_mut(s![ahead * dilation..ahead * dilation + frames, ..]).assign(&slope);
        let starts = (0..count).rev().map(|tap| tap * dilation);
        let shifted = Weights::new(starts.map(|start| padded.slice(s![start..start + frames, ..])));
        let part = |tap| (tap, 0..self.inputs(), tap * self.inputs()..(tap + 1) * self.inputs());
        shifted.add_products(input.t(), (0..count).map(part), sum.weights.view_mut());
        sum.bias += &slope.sum_axis(Axis(0));
    }
}

/// A hard swish: zero under -2, the identity over 2, and a parabola between them.
#[inline(always)]
pub(crate) fn activation(x: f32) -> f32 {
    x * (0.25 * x + 0.5).clamp(0.0, 1.0)
}

#[inline(always)]
pub(crate) fn activation_slope(x: f32) -> f32 {
    let outside = if x > 0.0 { 1.0 } else { 0.0 };
    if x.abs() < 2.0 { 0.5 * x + 0.5 } else { outside }
}
