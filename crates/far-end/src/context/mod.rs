//! The default classifier: the posterior of the paper's two classes, from a network that sees all bands and
//! their context.

mod examples;
pub(crate) mod features;
mod loss;
pub(crate) mod train;

use ndarray::{Array2, ArrayView2, s};
use preenhance_dsp::MelBands;
use preenhance_kernels::{exp, map};
use preenhance_net::{Network, Shape, Stream};
use preenhance_store::{ModelError, ModelFile};

use self::features::{BANDS, FEATURES, Features, OPENING};
use crate::frames::Frames;
use crate::paper;

/// The network answers twice: for live use as soon as it can, and for files this many frames later.
pub(crate) const LAGS: [usize; 2] = [0, 4];
/// Each answer has the logits of the fine bands, and then those of the paper's.
pub(crate) const OUTPUTS: usize = BANDS + paper::bands::BANDS;
/// A hard decision keeps a unit above this posterior. A miss costs more words than a false alarm.
const KEEP_ABOVE: f32 = 0.35;

fn sigmoid(logits: ArrayView2<f32>) -> Array2<f32> {
    let mut values = logits.as_standard_layout().into_owned();
    map(values.as_slice_mut(), |logit| 1.0 / (1.0 + exp(-logit.max(-20.0))));
    values
}

/// Reads a network that fits these features and outputs, and the delay of live use.
pub(crate) fn load(shape: Shape, file: &ModelFile) -> Result<Network, ModelError> {
    let network = Network::load("network", shape, file)?;
    let shape = network.shape();
    if (shape.inputs, shape.outputs) != (FEATURES, LAGS.len() * OUTPUTS) || shape.ahead() > 2 {
        return Err(ModelError::Damaged(format!("its network is not that of a mask: {shape:?}")));
    }
    Ok(network)
}

/// Turns a stream of samples into frames of a mask.
pub(crate) struct Estimator<'a> {
    network: &'a Network,
    stream: Stream,
    frames: Frames,
    bands: MelBands,
    features: Features,
    head: usize,
    binary: bool,
    /// Outputs that are still to come for the time before the first frame.
    early: usize,
}

impl<'a> Estimator<'a> {
    /// The mask has the fine bands, or the paper's if it is `binary`.
    pub fn new(network: &'a Network, rate: u32, channels: usize, live: bool, binary: bool) -> Self {
        let head = usize::from(!live);
        Self {
            network,
            stream: Stream::new(network),
            frames: Frames::new(rate, channels),
            bands: features::bands(rate),
            features: Features::new(live),
            head,
            binary,
            early: LAGS[head],
        }
    }

    /// The most frames by which the mask lags the input.
    pub fn lag(&self) -> usize {
        self.network_lag().max(self.head * OPENING)
    }

    fn network_lag(&self) -> usize {
        self.network.shape().ahead() + LAGS[self.head]
    }

    /// Takes more samples, and returns the frames that they complete, which after the `last` is all.
    pub fn push(&mut self, channels: &[&[f32]], last: bool) -> Array2<f32> {
        self.frames.push(channels);
        let powers = self.band_powers();
        let known = self.features.push(powers.view(), last);
        let mut features =
            Array2::zeros((known.nrows() + if last { self.network_lag() } else { 0 }, FEATURES));
        features.slice_mut(s![..known.nrows(), ..]).assign(&known);
        let outputs = self.stream.push(self.network, features.view());
        let skipped = self.early.min(outputs.nrows());
        self.early -= skipped;
        let answer = outputs.slice(s![skipped.., self.head * OUTPUTS..(self.head + 1) * OUTPUTS]);
        if self.binary {
            sigmoid(answer.slice(s![.., BANDS..])).mapv_into(|posterior| f32::from(posterior > KEEP_ABOVE))
        } else {
            sigmoid(answer.slice(s![.., ..BANDS]))
        }
    }

    /// The waiting frames' powers, summed over the channels.
    fn band_powers(&mut self) -> Array2<f32> {
        let mut powers = Array2::zeros((self.frames.ready(), BANDS));
        let mut bins = vec![0.0; self.frames.hop() + 1];
        for (frame, row) in powers.outer_iter_mut().enumerate() {
            bins.fill(0.0);
            for channel in 0..self.frames.channels() {
                let spectrum = self.frames.spectrum(channel, frame);
                bins.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += bin.norm_sqr());
            }
            self.bands.gather(&bins, row.into_slice().unwrap_or_default());
        }
        self.frames.consume(powers.nrows());
        powers
    }
}
