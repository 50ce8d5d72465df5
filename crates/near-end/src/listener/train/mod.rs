//! Trains the listener on speech in noise, and then the predictor on the objective that the listener gives.
//!
//! The listener never hears the predictor's output, since the two would agree on a private code.

mod examples;
mod material;

use fastrand::Rng;
use ndarray::Array1;
use preenhance_audio::Signal;
use preenhance_net::{Gradient, Network, Schedule, Shape, Taps, Trainer};

use self::material::Material;
use super::labels::Labels;
use super::model::{CLASSES, ListenerModel, STRIDE, regroup};
use super::objective::Objective;
use super::predictor;
use crate::bands::BANDS;
use crate::enhancer::Enhancer;
use crate::error::EnhanceError;

const BATCH: usize = 24;
const WIDTH: usize = 128;
const LISTENER_RATE: f32 = 0.008;
const PREDICTOR_RATE: f32 = 0.006;
const WEIGHT_DECAY: f32 = 0.05;
/// The share of the predictor's examples that are labelled by the listener's own reading, as without a text.
const UNLABELLED: f32 = 0.25;
/// How much a frame of silence counts in the listener's training, against one of an average phone.
const SILENCE_WEIGHT: f32 = 0.03;

/// Choices for [`train_listener`].
#[derive(Clone, Copy, Debug)]
pub struct ListenerOptions {
    /// Training steps of the listener, each on a minute of speech.
    pub listener_steps: usize,
    /// Training steps of the predictor.
    pub predictor_steps: usize,
}

impl Default for ListenerOptions {
    fn default() -> Self {
        Self { listener_steps: 8000, predictor_steps: 4000 }
    }
}

/// Why there is no model.
#[derive(Debug, thiserror::Error)]
pub enum TrainError<E> {
    /// An utterance could not be read.
    #[error(transparent)]
    Read(E),
    /// The corpus is too small.
    #[error(
        "training needs at least {needed} s of speech that fits its transcript, and there is {found:.1} s"
    )]
    TooLittleSpeech {
        /// The least that will do, in seconds.
        needed: f64,
        /// What there is.
        found: f64,
    },
    /// An utterance, a noise or a model cannot be used.
    #[error(transparent)]
    Material(#[from] EnhanceError),
}

/// A new model for [`Method::Listener`](crate::Method::Listener).
#[derive(Debug)]
pub struct TrainedListener {
    /// The model file, for [`Enhancer::with_model`].
    pub bytes: Vec<u8>,
    /// The utterances that aligned, and were used.
    pub utterances: usize,
    /// The listener's cross-entropy, in nats, early in its training and at its end.
    pub surprise: (f32, f32),
    /// The objective of the predicted gains, early in the predictor's training and at its end.
    pub objective: (f32, f32),
}

/// Trains on `count` utterances, which `read` gives with their texts and `enhancer` aligns.
///
/// Steady noise and babble are made from the speech, and are used beside `noises`. `progress` is told the
/// share that is done.
pub fn train_listener<E: Send>(
    enhancer: &Enhancer,
    count: usize,
    read: impl Fn(usize) -> Result<(Signal, String), E> + Sync,
    noises: &[Signal],
    options: ListenerOptions,
    progress: impl Fn(f32) + Sync,
) -> Result<TrainedListener, TrainError<E>> {
    let material = Material::gather(enhancer, count, read, noises, |share| progress(0.05 * share))?;
    let (listener, surprise) =
        listener(&material, options.listener_steps, |share| progress(0.05 + 0.45 * share));
    let (predictor, objective) =
        predictor(&material, &listener, options.predictor_steps, |share| progress(0.5 + 0.5 * share));
    let bytes = ListenerModel { listener, predictor }.to_bytes().map_err(EnhanceError::from)?;
    Ok(TrainedListener { bytes, utterances: material.speech.len(), surprise, objective })
}

/// Trains a new network. Returns it with the mean of `example`'s results in the first and the last twentieth.
fn fit(
    shape: Shape,
    steps: usize,
    learning_rate: f32,
    progress: impl Fn(f32),
    example: impl Fn(&Network, &mut Rng, &mut Gradient) -> f32 + Sync,
) -> (Network, (f32, f32)) {
    let seed = shape.weights() as u64;
    let mut trainer = Trainer::new(
        Network::random(shape, seed),
        Schedule { steps, learning_rate, weight_decay: WEIGHT_DECAY },
    );
    let step = |step: usize| {
        progress(step as f32 / steps as f32);
        trainer.step(BATCH, |network, number, gradient| {
            example(network, &mut Rng::with_seed(number ^ seed << 32).fork(), gradient)
        })
    };
    let results: Vec<f32> = (0..steps).map(step).collect();
    let count = steps.div_ceil(20);
    let mean = |part: &[f32]| part.iter().sum::<f32>() / count.max(1) as f32;
    (trainer.finish(), (mean(&results[..count]), mean(&results[steps - count..])))
}

fn blocks(dilations: &[usize]) -> Vec<Taps> {
    dilations.iter().map(|&dilation| Taps::centred(1, dilation)).collect()
}

fn listener(material: &Material, steps: usize, progress: impl Fn(f32)) -> (Network, (f32, f32)) {
    let shape = Shape {
        inputs: STRIDE * BANDS,
        width: WIDTH,
        outputs: STRIDE * CLASSES,
        first: Taps::centred(1, 1),
        blocks: blocks(&[1, 2, 3, 4, 1]),
    };
    fit(shape, steps, LISTENER_RATE, progress, |network, random, gradient| {
        let (input, labels) = examples::for_listener(material, random);
        let weights: Array1<f32> = labels.weights.mapv(|weight| weight.clamp(SILENCE_WEIGHT, 0.25));
        let (scores, trace) = network.trace(input.view());
        let mut scores = regroup(scores, CLASSES);
        let surprise = labels.surprise(&(&weights / weights.sum()), &mut scores);
        network.add_gradient(trace, regroup(scores, STRIDE * CLASSES).view(), gradient);
        surprise
    })
}

fn predictor(
    material: &Material,
    listener: &Network,
    steps: usize,
    progress: impl Fn(f32),
) -> (Network, (f32, f32)) {
    let shape = Shape {
        inputs: predictor::INPUTS,
        width: WIDTH,
        outputs: predictor::OUTPUTS,
        first: Taps::centred(0, 1),
        blocks: blocks(&[1, 2, 4, 8, 1]),
    };
    fit(shape, steps, PREDICTOR_RATE, progress, |network, random, gradient| {
        let mut scene = examples::for_predictor(material, random);
        // It is shown the listener's reading, and is still judged on the true phones.
        let own = (random.f32() < UNLABELLED).then(|| Labels::read(listener, scene.clean.view()));
        let truth = own.map(|own| std::mem::replace(&mut scene.labels, own));
        let (outputs, trace) = network.trace(predictor::features(&scene).view());
        if let Some(truth) = truth {
            scene.labels = truth;
        }
        let log_gains = predictor::log_gains(outputs.clone());
        let (value, slope) =
            Objective::new(listener, &scene, 1.0).evaluate(log_gains, &scene.channel(random.u32(..1000)));
        // The objective ignores the gains' overall level, which would otherwise drift to a bound.
        let drift = 1e-3 * outputs.mean().unwrap_or(0.0) / outputs.len() as f32;
        network.add_gradient(trace, (drift - predictor::at_outputs(&outputs, slope.view())).view(), gradient);
        value
    })
}
