//! Inference on frames as they arrive, in constant memory.

use ndarray::{Array2, ArrayView2, s};
use preenhance_kernels::{map, zip};

use crate::layer::activation;
use crate::network::Network;

/// The state of one stream through a [`Network`]. Pass the same network to every call.
///
/// The outputs equal those of [`Network::forward`] on all the frames, however they are cut up. They lag
/// by [`Shape::ahead`](crate::Shape::ahead) frames.
pub struct Stream {
    /// For each layer, the input frames that later outputs still need.
    pending: Vec<Array2<f32>>,
}

impl Stream {
    /// A stream that has seen nothing.
    pub fn new(network: &Network) -> Self {
        let layers = network.layers.iter();
        Self {
            pending: layers
                .map(|layer| Array2::zeros((layer.taps.behind * layer.taps.dilation, layer.inputs())))
                .collect(),
        }
    }

    /// Takes more frames, and returns the outputs that they complete.
    pub fn push(&mut self, network: &Network, input: ArrayView2<f32>) -> Array2<f32> {
        self.advance(network, input.to_owned(), false)
    }

    /// Ends the stream, and returns the remaining outputs.
    pub fn finish(mut self, network: &Network) -> Array2<f32> {
        self.advance(network, Array2::zeros((0, network.shape().inputs)), true)
    }

    fn advance(&mut self, network: &Network, mut frames: Array2<f32>, last: bool) -> Array2<f32> {
        for (index, (layer, pending)) in network.layers.iter().zip(&mut self.pending).enumerate() {
            let (old, new) = (pending.nrows(), frames.nrows());
            let padding = if last { layer.taps.ahead * layer.taps.dilation } else { 0 };
            let mut input = Array2::zeros((old + new + padding, layer.inputs()));
            input.slice_mut(s![..old, ..]).assign(pending);
            input.slice_mut(s![old..old + new, ..]).assign(&frames);
            frames = layer.forward_inside(input.view());
            if index == 0 {
                map(frames.as_slice_mut(), activation);
            } else if index + 1 < network.layers.len() {
                let present = input.slice(s![layer.taps.behind * layer.taps.dilation.., ..]);
                zip(frames.as_slice_mut(), present.as_slice(), |sum, x| x + activation(sum));
            }
            *pending = input.slice(s![frames.nrows().., ..]).to_owned();
        }
        frames
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;
    use crate::network::tests::{noise, small};

    #[test]
    fn any_cutting_gives_the_whole_pass() {
        let (network, input) = (small(), noise(40, 3, 1));
        for size in [1, 2, 7, 40] {
            let (mut stream, mut output) = (Stream::new(&network), Vec::new());
            for chunk in input.axis_chunks_iter(Axis(0), size) {
                output.extend(stream.push(&network, chunk));
            }
            assert_eq!(output.len(), 2 * (40 - network.shape().ahead()));
            output.extend(stream.finish(&network));
            assert_eq!(Some(&output[..]), network.forward(input.view()).as_slice());
        }
    }
}
