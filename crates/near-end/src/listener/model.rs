//! The two networks, their file, and the listener's input.

use ndarray::{Array2, ArrayView2};
use preenhance_kernels::{ln, map};
use preenhance_lexicon::Phone;
use preenhance_net::{Network, Shape};
use preenhance_store::{ModelError, ModelFile, ModelWriter};
use serde::{Deserialize, Serialize};

use super::predictor;
use crate::bands::{BANDS, mean_frame};

const VERSION: u32 = 1;
/// The phones, and silence after them.
pub(super) const CLASSES: usize = Phone::COUNT + 1;
pub(super) const SILENCE: usize = Phone::COUNT;
/// The networks take a step for every two frames, which halves their cost.
pub(super) const STRIDE: usize = 2;

/// The networks of the default method.
#[derive(Clone, Debug)]
pub(crate) struct ListenerModel {
    /// From heard band powers to each frame's phone.
    pub listener: Network,
    /// From the speech, its phones and the noise to gains.
    pub predictor: Network,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    listener: Shape,
    predictor: Shape,
}

impl ListenerModel {
    pub const KIND: &str = "listener";

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let file = ModelFile::open(bytes)?;
        file.require(Self::KIND, VERSION)?;
        let Stored { listener, predictor } = file.settings()?;
        let ends = [listener.inputs, listener.outputs, predictor.inputs, predictor.outputs];
        if ends != [STRIDE * BANDS, STRIDE * CLASSES, predictor::INPUTS, predictor::OUTPUTS] {
            return Err(ModelError::Damaged(format!("its networks have {ends:?} inputs and outputs")));
        }
        Ok(Self {
            listener: Network::load("listener", listener, &file)?,
            predictor: Network::load("predictor", predictor, &file)?,
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelError> {
        let mut writer = ModelWriter::default();
        self.listener.save("listener", &mut writer);
        self.predictor.save("predictor", &mut writer);
        let stored =
            Stored { listener: self.listener.shape().clone(), predictor: self.predictor.shape().clone() };
        writer.finish(Self::KIND, VERSION, &stored)
    }
}

/// The same numbers in rows of `width`: frames become a network's steps, and its steps become frames.
pub(super) fn regroup(rows: Array2<f32>, width: usize) -> Array2<f32> {
    let shape = (rows.len() / width, width);
    rows.into_shape_clone(shape).expect("scenes have an even number of frames")
}

pub(super) fn logarithms(powers: ArrayView2<f32>) -> Array2<f32> {
    let mut logs = powers.as_standard_layout().into_owned();
    map(logs.as_slice_mut(), ln);
    logs
}

/// Takes off each band's mean, so that no fixed filter changes the result. It is its own transpose.
pub(super) fn centred(mut frames: Array2<f32>) -> Array2<f32> {
    frames -= &mean_frame(frames.view());
    frames
}

/// The listener's input, from the logarithms of the heard powers.
pub(super) fn listener_input(logs: Array2<f32>) -> Array2<f32> {
    regroup(centred(logs), STRIDE * BANDS)
}

/// The listener's input for speech without noise.
pub(super) fn quiet_input(clean: ArrayView2<f32>) -> Array2<f32> {
    let spectrum = mean_frame(clean);
    let floor = &spectrum * 1e-4 + (1e-6 * spectrum.sum() + 1e-20);
    listener_input(logarithms((&clean + &floor).view()))
}
