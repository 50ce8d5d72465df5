//! L-BFGS within a box, by argmin.

use std::cell::RefCell;

use argmin::core::{CostFunction, Error, Executor, Gradient};
use argmin::solver::linesearch::BacktrackingLineSearch;
use argmin::solver::linesearch::condition::ArmijoCondition;
use argmin::solver::quasinewton::LBFGS;
use ndarray::Array1;

/// Evaluations that an iteration may take on average. It ends a line search that rounding has stalled.
const EVALUATIONS: u32 = 4;
/// The length of the first step, in units of the box's radius for each variable.
const FIRST_STEP: f64 = 0.5;

struct Point {
    variables: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
}

/// argmin asks for the cost and the gradient apart, and one evaluation gives both.
struct Search<F> {
    function: F,
    radius: f32,
    /// Scales the cost, so that the first step has a sensible length.
    scale: Option<f64>,
    last: Option<Point>,
    best: (f64, Array1<f32>),
    evaluations_left: u32,
}

impl<F: FnMut(&Array1<f32>) -> (f64, Array1<f32>)> Search<F> {
    fn at(&mut self, variables: &[f64]) -> Result<&Point, Error> {
        if let Some(point) = self.last.take().filter(|point| point.variables == variables) {
            return Ok(self.last.insert(point));
        }
        if self.evaluations_left == 0 || !variables.iter().all(|x| x.is_finite()) {
            return Err(Error::msg("the search is over"));
        }
        self.evaluations_left -= 1;
        let squashed: Array1<f32> = variables.iter().map(|x| x.tanh() as f32).collect();
        let point = &squashed * self.radius;
        let (value, gradient) = (self.function)(&point);
        if value > self.best.0 {
            self.best = (value, point);
        }
        let gradient = (gradient * (1.0 - squashed.pow2()) * self.radius).mapv(f64::from);
        let scale = *self
            .scale
            .get_or_insert_with(|| -FIRST_STEP / (gradient.pow2().mean().unwrap_or(0.0).sqrt() + 1e-9));
        Ok(self.last.insert(Point {
            variables: variables.into(),
            cost: scale * value,
            gradient: (gradient * scale).to_vec(),
        }))
    }
}

struct Shared<'a, F>(&'a RefCell<Search<F>>);

impl<F: FnMut(&Array1<f32>) -> (f64, Array1<f32>)> CostFunction for Shared<'_, F> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, variables: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.0.borrow_mut().at(variables)?.cost)
    }
}

impl<F: FnMut(&Array1<f32>) -> (f64, Array1<f32>)> Gradient for Shared<'_, F> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, variables: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.0.borrow_mut().at(variables)?.gradient.clone())
    }
}

/// The best point that a search from the origin finds within `radius` of it. It is never worse than the origin.
///
/// `function` gives a value and its gradient.
pub(super) fn maximise(
    dimensions: usize,
    radius: f32,
    iterations: u32,
    function: impl FnMut(&Array1<f32>) -> (f64, Array1<f32>),
) -> Array1<f32> {
    let best = (f64::MIN, Array1::zeros(dimensions));
    let evaluations_left = 1 + EVALUATIONS * iterations;
    let search = RefCell::new(Search { function, radius, scale: None, last: None, best, evaluations_left });
    let run = || {
        let solver = LBFGS::new(BacktrackingLineSearch::new(ArmijoCondition::new(1e-4)?).rho(0.3)?, 7);
        let executor = Executor::new(Shared(&search), solver);
        executor
            .configure(|state| state.param(vec![0.0; dimensions]).max_iters(iterations.into()))
            .run()
            .map(drop)
    };
    if dimensions > 1 {
        // However the search ends, the best point so far stands.
        run().ok();
    }
    search.into_inner().best.1
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn it_finds_a_peak_and_stays_in_its_box() {
        let (peak, steepness) = (array![0.3, -0.5, 9.0], array![1.0, 10.0, 0.1]);
        let found = maximise(3, 1.0, 50, |x| {
            (-f64::from(((x - &peak).pow2() * &steepness).sum()), (&peak - x) * 2.0 * &steepness)
        });
        assert!((&found - &array![0.3, -0.5, 1.0]).iter().all(|error| error.abs() < 0.02), "{found}");
    }
}
