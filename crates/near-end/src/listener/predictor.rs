//! The network that predicts gains from the speech, its phones, the noise and the room.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_kernels::{map, zip};
use preenhance_net::Network;

use super::model::{CLASSES, STRIDE, logarithms, regroup};
use super::scene::Scene;
use crate::bands::{BANDS, Linear, mean_frame, smooth_in_time};

/// A frame's gains are interpolated between this many knots, about two bands apart.
const KNOTS: usize = 20;
/// The networks' outputs are squashed into this range of log gains, either way: 22 dB.
const BOUND: f32 = 5.0;
/// A step's own inputs: its frames' band levels and total levels, and its phone.
const LOCAL: usize = STRIDE * (BANDS + 1) + CLASSES;
/// Inputs that hold for the whole scene: the two spectra, the noise's unsteadiness, and the room.
const GLOBAL: usize = 2 * BANDS + UNSTEADINESS + 2;
const UNSTEADINESS: usize = 4;
pub(super) const INPUTS: usize = LOCAL + GLOBAL;
pub(super) const OUTPUTS: usize = STRIDE * KNOTS;

pub(super) static FROM_KNOTS: LazyLock<Linear> = LazyLock::new(|| Linear::from_knots(KNOTS));

/// For each part of the spectrum, how far the noise's typical level lies under its mean level.
fn unsteadiness(scene: &Scene) -> Array1<f32> {
    let relative = &scene.noise / &scene.noise_spectrum;
    let parts = relative.axis_chunks_iter(Axis(1), BANDS / UNSTEADINESS);
    let typical = |part: ArrayView2<f32>| {
        (part.sum_axis(Axis(1)) / part.ncols() as f32 + 0.01).ln().mean().unwrap_or(0.0)
    };
    parts.map(|part| 3.0 * (-typical(part)).clamp(0.0, 1.0).sqrt() - 1.0).collect()
}

/// The predictor's input, scaled to about unit variance.
pub(super) fn features(scene: &Scene) -> Array2<f32> {
    let spectrum = mean_frame(scene.clean.view()) + 1e-6;
    let relative = &scene.clean / &spectrum + 1e-3;
    let totals = scene.clean.sum_axis(Axis(1)).insert_axis(Axis(1)) + 1e-4;
    let scaled =
        |powers: ArrayView2<f32>, width: usize| regroup(logarithms(powers) * 0.4 + 1.0, STRIDE * width);
    let phones = &scene.labels.phones.slice(s![..;2, ..]) + &scene.labels.phones.slice(s![1..;2, ..]);

    let level = |power: &f32| 0.4 * (power * BANDS as f32).ln();
    let room =
        scene.room.map_or([0.0; 2], |room| [1.0 - room.direct, (1.0 - room.direct) * room.seconds.min(4.0)]);
    let global: Array1<f32> = spectrum
        .iter()
        .chain(&scene.noise_spectrum)
        .map(level)
        .chain(unsteadiness(scene))
        .chain(room)
        .collect();

    let mut input = Array2::zeros((scene.clean.nrows() / STRIDE, INPUTS));
    let mut start = 0;
    for part in
        [scaled(relative.view(), BANDS), scaled(totals.view(), 1), phones * 1.5, global.insert_axis(Axis(0))]
    {
        input.slice_mut(s![.., start..start + part.ncols()]).assign(&part);
        start += part.ncols();
    }
    input
}

/// Log gains for each frame and band, from the network's outputs.
pub(super) fn log_gains(mut outputs: Array2<f32>) -> Array2<f32> {
    map(outputs.as_slice_mut(), |x| x / (1.0 + (x / BOUND).powi(2)).sqrt());
    FROM_KNOTS.forward.product(smooth_in_time(regroup(outputs, KNOTS).view()).view())
}

/// Turns the gradient at [`log_gains`] into the gradient at the outputs.
pub(super) fn at_outputs(outputs: &Array2<f32>, gradient: ArrayView2<f32>) -> Array2<f32> {
    let mut slope = regroup(smooth_in_time(FROM_KNOTS.backward.product(gradient).view()), OUTPUTS);
    zip(slope.as_slice_mut(), outputs.as_slice(), |slope, x| {
        slope / (1.0 + (x / BOUND).powi(2)).sqrt().powi(3)
    });
    slope
}

pub(super) fn predict(predictor: &Network, scene: &Scene) -> Array2<f32> {
    log_gains(predictor.forward(features(scene).view()))
}
