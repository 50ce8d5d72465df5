//! Refines the predicted gains, with an offset for each band of each HMM state and one for the whole piece.
//!
//! Each step hears another cut of the noise. L-BFGS would need the same cuts throughout, and with the few
//! that there is time for it fits their chance peaks and dips.

use argmin::core::{Error, Executor, Gradient, IterState, KV, Problem, Solver};
use ndarray::{Array2, ArrayView2, Axis, s};
use preenhance_net::Network;

use super::objective::Objective;
use super::predictor::FROM_KNOTS;
use super::scene::Scene;
use crate::bands::smooth_in_time;
use crate::report;

/// The first step's length, for a state's offsets and for the whole piece's. Later steps are shorter.
const STATE_RATE: f32 = 6.0;
const OVERALL_RATE: f32 = 2.0;
/// No offset moves further than this in a step, or in all, in natural-log units.
const LONGEST_STEP: f32 = 0.5;
const LARGEST_OFFSET: f32 = 2.0;
/// The pull of the offsets back to the prediction, which has heard far more noise than one search does.
const PULL: f32 = 0.015;
/// The log posterior's weight. The prediction has seen to the envelopes, so the search leans to the phones.
const EMPHASIS: f32 = 1.5;

/// One row of knots for each stay, and a last one for the whole piece.
type Offsets = Array2<f32>;
type State = IterState<Offsets, (), (), (), (), f32>;

struct Search<'a> {
    objective: Objective<'a>,
    scene: &'a Scene,
    predicted: Array2<f32>,
    /// Each stay's frames.
    stays: Vec<std::ops::Range<usize>>,
}

impl Search<'_> {
    fn log_gains(&self, offsets: ArrayView2<f32>) -> Array2<f32> {
        let mut knots = Array2::zeros((self.predicted.nrows(), offsets.ncols()));
        for (frames, row) in self.stays.iter().zip(offsets.outer_iter()) {
            knots.slice_mut(s![frames.clone(), ..]).assign(&(&row + &offsets.row(self.stays.len())));
        }
        FROM_KNOTS.forward.product(smooth_in_time(knots.view()).view()) + &self.predicted
    }
}

impl Gradient for &Search<'_> {
    /// The offsets, and which cut of the noise to hear them in.
    type Param = (Offsets, u32);
    /// The objective, and the direction in which it rises. That is its gradient for each frame that an
    /// offset covers, so that one rate suits short states and long ones.
    type Gradient = (f32, Offsets);

    fn gradient(&self, (offsets, draw): &Self::Param) -> Result<Self::Gradient, Error> {
        let (value, gradient) =
            self.objective.evaluate(self.log_gains(offsets.view()), &self.scene.channel(*draw));
        let at_knots = smooth_in_time(FROM_KNOTS.backward.product(gradient.view()).view());
        let mut direction = offsets * (-PULL * STATE_RATE);
        for (frames, mut row) in self.stays.iter().zip(direction.outer_iter_mut()) {
            let scale = STATE_RATE * at_knots.nrows() as f32 / (frames.len() + 2) as f32;
            row.scaled_add(scale, &at_knots.slice(s![frames.clone(), ..]).sum_axis(Axis(0)));
        }
        direction.row_mut(self.stays.len()).scaled_add(OVERALL_RATE, &at_knots.sum_axis(Axis(0)));
        Ok((value, direction))
    }
}

/// Stochastic gradient ascent, with steps that shrink linearly to nothing.
struct Ascent {
    steps: u32,
    /// The objective at the start, in the first cut of the noise.
    first_value: f32,
}

impl<O: Gradient<Param = (Offsets, u32), Gradient = (f32, Offsets)>> Solver<O, State> for Ascent {
    fn name(&self) -> &str {
        "stochastic gradient ascent"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        mut state: State,
    ) -> Result<(State, Option<KV>), Error> {
        let point = (state.take_param().ok_or_else(|| Error::msg("no offsets"))?, state.iter as u32);
        let (value, direction) = problem.gradient(&point)?;
        let (mut offsets, step) = point;
        if step == 0 {
            self.first_value = value;
        }
        let rate = 1.0 - step as f32 / self.steps as f32;
        offsets.zip_mut_with(&direction, |offset, direction| {
            *offset = (*offset + rate * direction.clamp(-LONGEST_STEP, LONGEST_STEP))
                .clamp(-LARGEST_OFFSET, LARGEST_OFFSET);
        });
        Ok((state.param(offsets), None))
    }
}

/// Improves `predicted` in `steps` steps. The result is never worse in the first cut of the noise, for which
/// the objective is given.
pub(super) fn refine(
    listener: &Network,
    scene: &Scene,
    predicted: Array2<f32>,
    steps: u32,
) -> (Array2<f32>, report::Objective) {
    let starts = &scene.labels.stays;
    let stays = starts
        .iter()
        .zip(starts[1..].iter().chain([&predicted.nrows()]))
        .map(|(&start, &end)| start..end)
        .collect();
    let search = Search { objective: Objective::new(listener, scene, EMPHASIS), scene, predicted, stays };
    let start = Offsets::zeros((starts.len() + 1, FROM_KNOTS.forward.dim().0));
    let executor = Executor::new(&search, Ascent { steps, first_value: 0.0 });
    let result = executor.configure(|state| state.param(start).max_iters(steps.into())).run().ok();
    let (before, offsets) =
        result.map_or((0.0, None), |result| (result.solver.first_value, result.state.param));
    let refined = offsets.map(|offsets| search.log_gains(offsets.view()));
    match refined.map(|gains| (search.objective.value(gains.clone(), &scene.channel(0)), gains)) {
        Some((after, gains)) if after > before => (gains, report::Objective { before, after }),
        _ => (search.predicted, report::Objective { before, after: before }),
    }
}
