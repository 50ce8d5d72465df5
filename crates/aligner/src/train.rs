//! Viterbi training from a flat start.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use preenhance_audio::{Signal, resample};
use preenhance_dsp::{MfccError, energy, power_ratio};
use preenhance_gmm::{DiagonalMixture, DiagonalStatistics};
use preenhance_lexicon::{Phone, Token};
use preenhance_store::ModelError;
use rayon::prelude::*;

use crate::front_end::{FeatureSettings, FrontEnd, loud_frames};
use crate::graph::{Graph, Kind};
use crate::model::{AcousticModel, HmmState, PhoneHmm, SILENCE};
use crate::viterbi::best_path;

const STATES: usize = 3;
/// The pause's mixtures follow the phones'.
const PAUSE: usize = Phone::COUNT * STATES;
const MIXTURES: usize = PAUSE + STATES;
/// Each round's share of the final components, and the share of the utterances (the shortest) that it uses.
const ROUNDS: [(f32, f32); 16] = [
    (0.0, 0.3),
    (0.0, 0.3),
    (0.0, 0.3),
    (0.0, 0.3),
    (0.0, 0.4),
    (0.06, 0.4),
    (0.06, 0.6),
    (0.06, 0.6),
    (0.125, 0.7),
    (0.125, 0.7),
    (0.25, 0.7),
    (0.25, 0.7),
    (0.5, 1.0),
    (0.75, 1.0),
    (1.0, 1.0),
    (1.0, 1.0),
];
/// A small corpus is used whole from the start.
const FEWEST_UTTERANCES: usize = 300;
/// Flat-start models put boundaries about 12 ms after a synthesiser's own. So this many last rounds learn
/// from labels that are moved a frame earlier.
const EARLY_ROUNDS: usize = 2;
const EM_STEPS: usize = 3;
/// Frames that a component needs, and the most that are worth giving it.
const FRAMES_PER_COMPONENT: (usize, usize) = (40, 1500);
/// No variance falls under this share of the corpus's own.
const VARIANCE_FLOOR: f32 = 0.05;
const LEAST_SECONDS: f64 = 30.0;

/// Choices for [`train`].
#[derive(Clone, Copy, Debug)]
pub struct TrainOptions {
    /// The most Gaussians in a state.
    pub components: usize,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self { components: 24 }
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
        "training needs at least {LEAST_SECONDS} s of speech that fits its transcript, and there is {0:.1} s"
    )]
    TooLittleSpeech(f64),
    /// The feature settings are not valid.
    #[error(transparent)]
    Features(#[from] MfccError),
    /// The result is not a valid model.
    #[error(transparent)]
    Model(#[from] ModelError),
}

/// A new model.
#[derive(Debug)]
pub struct Trained {
    /// The model.
    pub model: AcousticModel,
    /// The utterances that the last round could align.
    pub utterances: usize,
    /// The mean log-likelihood of a frame, in each round.
    pub log_likelihoods: Vec<f64>,
}

struct Example {
    features: Array2<f32>,
    tokens: Vec<Token>,
    /// Each frame's mixture, or nothing if the utterance does not align.
    labels: Vec<u8>,
}

/// Trains on `count` utterances, which `read` gives with their transcripts' tokens.
///
/// Some are heard through a telephone band or in a little noise, so that the model serves those too.
/// `progress` is told the share that is done.
pub fn train<E: Send>(
    count: usize,
    read: impl Fn(usize) -> Result<(Signal, Vec<Token>), E> + Sync,
    options: TrainOptions,
    progress: impl Fn(f32) + Sync,
) -> Result<Trained, TrainError<E>> {
    const READING: f32 = 0.2;
    let front_end = FrontEnd::new(FeatureSettings::default())?;
    let mut examples = Vec::with_capacity(count);
    for first in (0..count).step_by(64) {
        let part = (first..count.min(first + 64))
            .into_par_iter()
            .map(|index| read(index).map(|(speech, tokens)| flat_start(&front_end, &speech, tokens, index)));
        examples.extend(part.collect::<Result<Vec<_>, E>>().map_err(TrainError::Read)?);
        progress(READING * examples.len() as f32 / count as f32);
    }
    examples.retain(|example| !example.labels.is_empty());
    examples.sort_by_key(|example| example.labels.len());
    check_amount(&front_end, &examples)?;

    let squares = examples.iter().fold(Array1::zeros(front_end.dimension()), |sum, example| {
        sum + example.features.pow2().sum_axis(Axis(0))
    });
    let variances: Array1<f32> =
        squares / examples.iter().map(|example| example.labels.len()).sum::<usize>() as f32 + 1e-6;
    let broad = DiagonalMixture::new(
        Array1::ones(1),
        Array2::zeros((1, variances.len())),
        variances.clone().insert_axis(Axis(0)),
    );
    let broad = broad.map_err(|cause| ModelError::Damaged(cause.to_string()))?;
    let mut model = AcousticModel::new(FeatureSettings::default(), topology(&[]), vec![broad; MIXTURES])?;
    let (floor, mut log_likelihoods) = (variances * VARIANCE_FLOOR, Vec::new());
    for (round, (size, share)) in ROUNDS.into_iter().enumerate() {
        let used = ((share * examples.len() as f32) as usize).max(FEWEST_UTTERANCES).min(examples.len());
        let examples = &mut examples[..used];
        if round > 0 {
            examples
                .par_iter_mut()
                .for_each(|example| realign(&model, example, round + EARLY_ROUNDS >= ROUNDS.len()));
        }
        let components = (size * options.components as f32).ceil() as usize;
        let (mixtures, log_likelihood) = reestimate(model.mixtures(), examples, components, floor.view());
        model = AcousticModel::new(FeatureSettings::default(), topology(examples), mixtures)?;
        log_likelihoods.push(log_likelihood);
        progress(READING + (1.0 - READING) * ((round + 1) as f32 / ROUNDS.len() as f32).powi(2));
    }
    check_amount(&front_end, &examples)?;
    let utterances = examples.iter().filter(|example| !example.labels.is_empty()).count();
    Ok(Trained { model, utterances, log_likelihoods })
}

fn check_amount<E>(front_end: &FrontEnd, examples: &[Example]) -> Result<(), TrainError<E>> {
    let frames = examples.iter().map(|example| example.labels.len()).sum();
    let seconds = front_end.settings().mfcc.boundary(frames);
    if seconds < LEAST_SECONDS { Err(TrainError::TooLittleSpeech(seconds)) } else { Ok(()) }
}

/// Calls the quiet frames pauses, and spreads the likeliest reading's states evenly over the rest.
fn flat_start(front_end: &FrontEnd, speech: &Signal, tokens: Vec<Token>, index: usize) -> Example {
    let rate = front_end.settings().mfcc.rate;
    let (mut samples, mut random) = (speech.mono_at(rate), fastrand::Rng::with_seed(index as u64));
    if random.f32() < 0.35 {
        // From white to brown noise, 8 to 35 dB under the speech.
        let (memory, mut last) = (0.98 * random.f32().sqrt(), 0.0);
        let power = energy(&samples) / samples.len().max(1) as f64 * power_ratio(-8.0 - 27.0 * random.f64());
        let level = (12.0 * power as f32 * (1.0 - memory * memory)).sqrt();
        for x in &mut samples {
            last = memory * last + level * (random.f32() - 0.5);
            *x += last;
        }
    }
    if random.f32() < 0.2 {
        samples = resample(&resample(&samples, rate, 8000), 8000, rate);
    }
    let powers = front_end.powers(&samples);
    let words = tokens.iter().filter_map(|token| token.readings.first()).flat_map(|reading| &reading.words);
    let phones: Vec<&Phone> = words.filter_map(|word| word.pronunciations.first()).flatten().collect();
    let (loud, mut labels) = (loud_frames(powers.energy.view()), Vec::new());
    if !phones.is_empty() && powers.energy.len() >= STATES * phones.len() {
        labels.extend((0..powers.energy.len()).map(|frame| (PAUSE + frame % STATES) as u8));
        for (rank, &frame) in loud.iter().enumerate() {
            let state = rank * STATES * phones.len() / loud.len();
            labels[frame] = (phones[state / STATES].index() * STATES + state % STATES) as u8;
        }
    }
    Example { features: front_end.features(&powers), tokens, labels }
}

fn realign(model: &AcousticModel, example: &mut Example, early: bool) {
    let graph = Graph::new(model, &example.tokens, false);
    let (path, complete) = best_path(model, &graph, example.features.view());
    let labels = path.iter().filter(|_| complete).map(|step| match graph.nodes[step.node as usize].kind {
        Kind::State(mixture, _) => mixture as u8,
        _ => PAUSE as u8,
    });
    example.labels = labels.collect();
    if early && complete {
        example.labels.copy_within(1.., 0);
    }
}

/// Left-to-right HMMs, whose states last as long as they do in `examples`.
fn topology(examples: &[Example]) -> Vec<PhoneHmm> {
    let (mut frames, mut stays) = ([2.0f32; MIXTURES], [1.0f32; MIXTURES]);
    for stay in examples.iter().flat_map(|example| example.labels.chunk_by(u8::eq)) {
        frames[usize::from(stay[0])] += stay.len() as f32;
        stays[usize::from(stay[0])] += 1.0;
    }
    let hmm = |(phone, name): (usize, &str)| {
        let state = |state: usize| {
            let mixture = phone * STATES + state;
            let leave = (stays[mixture] / frames[mixture]).clamp(0.05, 0.8);
            HmmState { mixture, arcs: vec![(state, (1.0 - leave).ln()), (state + 1, leave.ln())] }
        };
        PhoneHmm { name: name.into(), states: (0..STATES).map(state).collect() }
    };
    Phone::all().map(Phone::name).chain([SILENCE]).enumerate().map(hmm).collect()
}

/// Grows each mixture and fits it to its frames. Also returns the mean log-likelihood of those.
fn reestimate(
    old: &[DiagonalMixture],
    examples: &[Example],
    components: usize,
    floor: ArrayView1<f32>,
) -> (Vec<DiagonalMixture>, f64) {
    let mut members = vec![Vec::new(); MIXTURES];
    for (index, example) in examples.iter().enumerate() {
        for (frame, &label) in example.labels.iter().enumerate() {
            members[usize::from(label)].push((index as u32, frame as u32));
        }
    }
    let fit = |(old, members): (&DiagonalMixture, &Vec<(u32, u32)>)| {
        let components = components.min(members.len() / FRAMES_PER_COMPONENT.0).max(1);
        let count = members.len().min(FRAMES_PER_COMPONENT.1 * components.max(4));
        let mut frames = Array2::zeros((count, floor.len()));
        for (rank, mut row) in frames.outer_iter_mut().enumerate() {
            let (example, frame) = members[rank * members.len() / count];
            row.assign(&examples[example as usize].features.row(frame as usize));
        }
        let (mut mixture, mut log_density) = (old.split(components), 0.0);
        for _ in 0..EM_STEPS {
            let statistics = DiagonalStatistics::gather(&mixture, frames.view());
            log_density = statistics.log_density();
            mixture = statistics.update(floor).unwrap_or(mixture);
        }
        (mixture, log_density * members.len() as f64 / count.max(1) as f64)
    };
    let (mixtures, densities): (Vec<_>, Vec<f64>) = old.par_iter().zip(&members).map(fit).unzip();
    (mixtures, densities.iter().sum::<f64>() / members.iter().map(Vec::len).sum::<usize>().max(1) as f64)
}
