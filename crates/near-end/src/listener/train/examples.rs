//! Random training examples: other voices, channels, noises and rooms, all made on band powers.

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis, Zip, s};

use super::super::labels::Labels;
use super::super::model::{listener_input, logarithms, quiet_input};
use super::super::scene::{MASKING, Scene, masking};
use super::material::Material;
use crate::bands::{BANDS, GRID, Linear, mean_frame, per_band, smooth_in_time};
use crate::estimator::{Channel, looped};
use crate::room::Room;
use crate::settings::Passband;

/// An example lasts about as long as a sentence.
const FRAMES: usize = 240;
/// The most that a voice's spectrum is shifted, in bands, and that its pace changes.
const SHIFT: f32 = 1.3;
const PACE: f32 = 0.15;
/// The share of examples in a telephone band.
const TELEPHONE: f32 = 0.15;
/// The shares of the listener's examples, and of the predictor's, in a room.
const REVERBERANT: (f32, f32) = (0.15, 0.25);
/// The share of the listener's examples without noise, for its own reading of clean speech.
const QUIET: f32 = 0.12;
/// The strongest compression of the level's range that the listener hears.
const COMPRESSION: f32 = 0.6;
/// The range of the mean log SNR in the speech bands at which the listener hears them.
const LOWEST_SNR: f32 = -1.8;
const HIGHEST_SNR: f32 = 2.5;

fn between(random: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * random.f32()
}

/// A smooth random filter, whose log gains lie within `depth` either way.
fn equaliser(random: &mut Rng, depth: f32) -> Array1<f32> {
    let knots = random.usize(2..8);
    let gains = Array2::from_shape_simple_fn((1, knots), || between(random, -depth, depth));
    Linear::from_knots(knots).forward.product(gains.view()).remove_axis(Axis(0)).exp()
}

/// Moves every frame's spectrum by up to `most` bands.
fn shifted(random: &mut Rng, powers: &Array2<f32>, most: f32) -> Array2<f32> {
    let shift = between(random, -most, most);
    // A longer or shorter vocal tract scales frequency, which on the mel scale moves low bands least.
    let source = per_band(|hz| shift * (hz / (hz + 700.0)) / 0.7);
    let weight = |(from, to): (usize, usize)| {
        (1.0 - ((to as f32 + source[to]).clamp(0.0, (BANDS - 1) as f32) - from as f32).abs()).max(0.0)
    };
    preenhance_kernels::Packed::new(Array2::from_shape_fn((BANDS, BANDS), weight).view())
        .product(powers.view())
}

/// A cut of one utterance in another voice, with silence where it runs past an end.
fn speech(material: &Material, random: &mut Rng) -> (Array2<f32>, Labels) {
    let frame = random.usize(..material.ends[material.ends.len() - 1]);
    let utterance = &material.speech[material.ends.partition_point(|&end| end <= frame)];
    let (length, pace) = (utterance.powers.nrows() as f32, between(random, 1.0 - PACE, 1.0 + PACE));
    let first = between(random, -10.0, length + 10.0 - FRAMES as f32 * pace);
    let mut powers = Array2::zeros((FRAMES, BANDS));
    for (frame, mut row) in powers.outer_iter_mut().enumerate() {
        let source = first + frame as f32 * pace;
        if (0.0..length).contains(&source) {
            row.assign(&utterance.powers.row(source as usize));
        }
    }
    let mut labels = Labels::silent(FRAMES);
    let place = |source: usize| (((source as f32 - first) / pace).ceil() as usize).min(FRAMES);
    for (phone, frames) in
        utterance.phones.iter().filter(|(_, frames)| place(frames.start) < place(frames.end))
    {
        let inside = place(frames.start)..place(frames.end);
        labels.set(*phone, inside.clone());
        labels.weights.slice_mut(s![inside]).fill(pace / frames.len() as f32);
    }
    let mut powers = shifted(random, &powers, SHIFT) * &equaliser(random, 1.2) + 1e-9;
    if random.f32() < TELEPHONE {
        let band = Passband {
            low_hz: between(random, -200.0, 450.0).max(0.0),
            high_hz: between(random, 3000.0, 5000.0),
        };
        powers *= &per_band(|hz| band.response(hz));
    }
    let scale = FRAMES as f32 / powers.sum();
    (powers * scale, labels)
}

/// A cut of some noise, whose [`masking`] is zero.
fn noise(material: &Material, random: &mut Rng) -> Array2<f32> {
    let cut = |random: &mut Rng, all: &Array2<f32>| looped(all.view(), random.usize(..all.nrows()), FRAMES);
    let noise = match random.u32(..10) {
        0..3 => cut(random, &material.steady) * &(&material.spectrum + 1e-6),
        6.. if !material.recordings.is_empty() => {
            let recording = &material.recordings[random.usize(..material.recordings.len())];
            let noise = cut(random, recording);
            shifted(random, &noise, 2.0)
        }
        _ => {
            let babble = &material.babbles[random.usize(..material.babbles.len())];
            cut(random, babble)
        }
    };
    let depth = if random.f32() < 0.7 { 0.7 } else { 3.0 };
    let mut noise = noise * &equaliser(random, depth);
    // A whine, a hum or a gap, a band or two wide.
    for _ in 0..random.usize(..8).saturating_sub(4) {
        let (centre, width, height) =
            (between(random, 0.0, BANDS as f32), between(random, 0.6, 2.0), between(random, -2.0, 5.0));
        noise *= &Array1::from_shape_fn(BANDS, |band| {
            (height * (-((band as f32 - centre) / width).powi(2)).exp()).exp()
        });
    }
    noise += 1e-5 * noise.mean().unwrap_or(0.0) + 1e-20;
    let level = masking(mean_frame(noise.view()).view());
    noise * (-level).exp()
}

fn room(random: &mut Rng, share: f32) -> Option<Room> {
    (random.f32() < share)
        .then(|| Room { seconds: between(random, 0.3, 2.6), direct: 0.7 * random.f32().powi(2) })
}

/// The listener's input and labels.
pub(super) fn for_listener(material: &Material, random: &mut Rng) -> (Array2<f32>, Labels) {
    let (mut speech, labels) = speech(material, random);
    if random.f32() < QUIET {
        return (quiet_input(speech.view()), labels);
    }
    let (noise, room) = (noise(material, random), room(random, REVERBERANT.0));
    // Any sound system may lift the weak bands and the weak moments, so the listener hears some of both.
    let snrs = (mean_frame(speech.view()) + 1e-3 / BANDS as f32) / mean_frame(noise.view());
    speech *= &snrs.powf(-between(random, 0.0, 0.9));
    let levels = smooth_in_time(smooth_in_time(speech.sum_axis(Axis(1)).insert_axis(Axis(1)).view()).view());
    speech *=
        &(&levels / levels.mean().unwrap_or(1.0) + 0.01).powf(-between(random, -0.3, COMPRESSION).max(0.0));

    let spectrum = mean_frame(speech.view());
    let snr = between(random, LOWEST_SNR, HIGHEST_SNR)
        + if room.is_some() { between(random, 0.5, 3.0) } else { 0.0 };
    let level = (masking((&spectrum + 1e-2 * spectrum.mean().unwrap_or(0.0)).view()) - snr).exp();
    let ripple = looped(material.steady.view(), random.usize(..material.steady.nrows()), FRAMES);
    let channel =
        Channel { noise: noise * level, room: room.map(|room| (room.tail(GRID.mel().centres_hz()), ripple)) };
    let mut heard = channel.reverberate(speech.view());
    // Two sounds also beat against each other, and most in a band with few independent bins.
    let beating =
        Array1::from(GRID.mel().widths()).mapv(|bins| (6.0 / (0.7 * bins).max(1.0)).sqrt().min(1.95));
    Zip::from(&mut heard).and(&channel.noise).and_broadcast(&beating).for_each(|speech, noise, beating| {
        *speech += noise + beating * (2.0 * random.f32() - 1.0) * (*speech * noise).sqrt();
    });
    (listener_input(logarithms(heard.view())), labels)
}

/// A scene for the predictor. Most are at the levels where enhancement decides whether words are heard.
pub(super) fn for_predictor(material: &Material, random: &mut Rng) -> Scene {
    let (mut speech, labels) = speech(material, random);
    let (mut noise, room) = (noise(material, random), room(random, REVERBERANT.1));
    if random.f32() < 0.1 {
        let costs = crate::bounds::costs(crate::Budget::Loudness);
        speech *= &costs;
        speech *= FRAMES as f32 / speech.sum();
        noise *= &costs;
    }
    let level = if room.is_some() || random.f32() < 0.2 {
        between(random, MASKING.0, 0.5)
    } else {
        between(random, -1.2, MASKING.1)
    };
    Scene::new(speech, noise * level.exp(), room, labels)
}
