//! Adapts one recording's features to the model, from a first alignment: a scale and a shift for each
//! feature, by maximum likelihood (diagonal constrained MLLR; Gales, 1998).

use ndarray::{Array1, Array2, Axis};

use crate::graph::{Graph, Kind};
use crate::model::AcousticModel;
use crate::viterbi::{Step, best_path};

/// A recording is adapted if it has this many frames, and if they have this mean misfit. Synthetic and
/// studio speech fits better, and takes one pass.
const FEWEST_FRAMES: usize = 400;
const POOR_MISFIT: f32 = 2.5;
const PASSES: usize = 2;

/// The best path, found again with adapted features while it fits poorly.
pub(crate) fn adapted_path(model: &AcousticModel, graph: &Graph, mut features: Array2<f32>) -> Vec<Step> {
    let (mut path, _) = best_path(model, graph, features.view());
    for _ in 0..PASSES {
        let mixture = |step: &Step| match graph.nodes[step.node as usize].kind {
            Kind::State(mixture, _) => Some(mixture as usize),
            _ => None,
        };
        let misfits: Array1<f32> =
            path.iter().filter(|step| mixture(step).is_some()).map(|step| step.misfit).collect();
        if misfits.len() < FEWEST_FRAMES || misfits.mean() < Some(POOR_MISFIT) {
            break;
        }
        features = adapted(model, features, &path.iter().map(mixture).collect::<Vec<_>>());
        path = best_path(model, graph, features.view()).0;
    }
    path
}

/// `features`, moved toward the mixtures that `states` gives for some of the frames.
fn adapted(model: &AcousticModel, features: Array2<f32>, states: &[Option<usize>]) -> Array2<f32> {
    let mut members = vec![Vec::new(); model.mixtures().len()];
    for (frame, state) in states.iter().enumerate() {
        state.iter().for_each(|&mixture| members[mixture].push(frame));
    }
    // Sums of the precision times 1, x and x², and of the precision times the mean, times 1 and x.
    let mut sums: [Array1<f32>; 5] = std::array::from_fn(|_| Array1::zeros(features.ncols()));
    for (mixture, frames) in model.mixtures().iter().zip(&members).filter(|(_, frames)| !frames.is_empty()) {
        let x = features.select(Axis(0), frames);
        let (pull, precision) = mixture.scorer().expected_precisions(x.view());
        let terms = [precision.clone(), &precision * &x, precision * &x * &x, pull.clone(), pull * &x];
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += &term.sum_axis(Axis(0)));
    }
    let count = states.iter().flatten().count() as f32;
    let [weight, first, second, pull, cross] = sums;
    let spread = second - &first * &first / &weight;
    let agreement = cross - &pull * &first / &weight;
    let scale = (&agreement + (agreement.pow2() + &spread * (4.0 * count)).sqrt()) / (spread * 2.0);
    let shift = (pull - &scale * first) / weight;
    if scale.iter().chain(&shift).all(|x| x.is_finite()) { features * &scale + &shift } else { features }
}
