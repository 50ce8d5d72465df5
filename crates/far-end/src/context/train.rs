//! Trains the network: for one place from a trained one, or for any place from nothing.

use fastrand::Rng;
use preenhance_dsp::energy;
use preenhance_net::{Network, Schedule, Shape, Taps, Trainer};

use super::examples::{Mixer, Variety, add_stretched, signed};
use super::features::{FEATURES, Features, RATE};
use super::loss::Loss;
use super::{LAGS, OUTPUTS};
use crate::material::Material;

/// Examples in each step.
const BATCH: usize = 8;
/// One example in this many has the features of live use, which are also those of a file after its opening.
const LIVE_EVERY: u64 = 4;
/// A place's model should know its talkers and its noise, and only not learn the recordings by heart.
const ONE_PLACE: Variety = Variety { speech_stretch: 0.055, noise_stretch: 0.35, tilt: 1.5, focused: 0.75 };
const ANY_PLACE: Variety = Variety { speech_stretch: 0.2, noise_stretch: 0.6, tilt: 9.0, focused: 0.0 };
/// The talkers in each babble that a general model hears beside the recordings.
const CROWDS: [usize; 8] = [6, 8, 12, 16, 20, 24, 32, 48];
const MADE_NOISE_SAMPLES: usize = 240 * RATE as usize;

/// Two frames of look-ahead, and about a second of the past.
fn shape() -> Shape {
    let past = |dilation| Taps { behind: 2, ahead: 0, dilation };
    Shape {
        inputs: FEATURES,
        width: 160,
        outputs: LAGS.len() * OUTPUTS,
        first: Taps::centred(1, 1),
        blocks: vec![Taps::centred(1, 1), past(2), past(4), past(8), past(16), past(1), past(2)],
    }
}

/// Goes on from `network` with one place's material.
pub(crate) fn adapt(
    network: Network,
    material: &Material,
    steps: usize,
    progress: &mut dyn FnMut(f32),
) -> Network {
    let mixer = Mixer {
        speech: &material.speech,
        noises: &material.noises,
        snrs: material.snr_range(),
        variety: ONE_PLACE,
    };
    // The strong decay keeps the network from learning a short recording by heart.
    descend(network, &mixer, Schedule { steps, learning_rate: 0.008, weight_decay: 0.3 }, progress)
}

/// Trains a general model from random weights, with babble and hiss beside the material's noises.
pub(crate) fn general(material: &Material, steps: usize, progress: &mut dyn FnMut(f32)) -> Network {
    let random = &mut Rng::with_seed(1);
    let mut noises = material.noises.clone();
    noises.extend(CROWDS.map(|talkers| babble(&material.speech, talkers, random)));
    noises.extend([0.0, 0.9, 0.98].map(|pole| hiss(pole, random)));
    noises.iter_mut().for_each(|noise| level_above_rumble(noise));
    let mixer =
        Mixer { speech: &material.speech, noises: &noises, snrs: material.snr_range(), variety: ANY_PLACE };
    let schedule = Schedule { steps, learning_rate: 0.005, weight_decay: 0.05 };
    descend(Network::random(shape(), 1), &mixer, schedule, progress)
}

fn descend(network: Network, mixer: &Mixer, schedule: Schedule, progress: &mut dyn FnMut(f32)) -> Network {
    let (mut trainer, loss) = (Trainer::new(network, schedule), Loss::new());
    for step in 1..=schedule.steps {
        trainer.step(BATCH, |network, seed, gradient| {
            let example = mixer.example(seed);
            let features = Features::new(seed.is_multiple_of(LIVE_EVERY)).push(example.mixture.view(), true);
            let (outputs, trace) = network.trace(features.view());
            let (value, slope) = loss.of(&example, outputs.view());
            network.add_gradient(trace, slope.view(), gradient);
            value
        });
        progress(step as f32 / schedule.steps as f32);
    }
    trainer.finish()
}

fn babble(speech: &[Vec<f32>], talkers: usize, random: &mut Rng) -> Vec<f32> {
    let mut sum = vec![0.0; MADE_NOISE_SAMPLES];
    for _ in 0..talkers {
        let mut at = 0;
        while at < sum.len() {
            let (sentence, speed) = (&speech[random.usize(..speech.len())], (0.1 * signed(random)).exp());
            at += 1 + add_stretched(sentence, speed, 1.0, &mut sum[at..]);
        }
    }
    sum
}

/// White noise through a one-pole low-pass.
fn hiss(pole: f32, random: &mut Rng) -> Vec<f32> {
    let mut state = 0.0;
    let next = |_| {
        state = pole * state + signed(random);
        state
    };
    (0..MADE_NOISE_SAMPLES).map(next).collect()
}

/// Gives a noise unit power above 200 Hz, so that an SNR is about as hard in a rumble as in a crowd.
fn level_above_rumble(noise: &mut [f32]) {
    let mut rumble = 0.0;
    let high_pass = |&x: &f32| {
        rumble += 0.075 * (x - rumble);
        x - rumble
    };
    let rest: Vec<f32> = noise.iter().map(high_pass).collect();
    let gain = (noise.len() as f64 / energy(&rest)).sqrt() as f32;
    noise.iter_mut().for_each(|x| *x *= gain);
}
