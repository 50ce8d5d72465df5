//! Gradient descent: Muon for the hidden layers' weights, and AdamW for the rest.
//!
//! Muon (Jordan et al., 2024) makes each weight matrix's update nearly orthogonal, so that a short training
//! moves every direction of a layer, and not only its few steepest.

use ndarray::{Array, Array2, ArrayView2, Dimension, Zip};
use preenhance_kernels::Weights;
use rayon::prelude::*;

use crate::layer::{Layer, Parameters};
use crate::network::{Gradient, Network};

/// A batch is summed in this many fixed parts, so that the thread count does not change the result.
const PARTS: usize = 4;
const MOMENTUM: f32 = 0.9;
const VARIANCE_MEMORY: f32 = 0.99;
/// The share of the steps over which the learning rate rises. It then falls linearly to zero.
const WARM_UP: f32 = 0.03;
/// The root mean square of a typical Adam update, to which Muon's are scaled.
const UPDATE_SIZE: f32 = 0.2;

/// How long and how fast to train.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Calls of [`Trainer::step`] in all.
    pub steps: usize,
    /// The peak rate: about 0.01 from random weights, and 0.003 to adapt trained ones.
    pub learning_rate: f32,
    /// Decoupled weight decay: about 0.05.
    pub weight_decay: f32,
}

/// A network in training.
pub struct Trainer {
    network: Network,
    schedule: Schedule,
    done: usize,
    means: Gradient,
    variances: Gradient,
}

impl Trainer {
    /// Starts from `network`, random or trained.
    pub fn new(network: Network, schedule: Schedule) -> Self {
        Self {
            means: network.zero_gradient(),
            variances: network.zero_gradient(),
            network,
            schedule,
            done: 0,
        }
    }

    /// The network as it now is.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The trained network.
    pub fn finish(self) -> Network {
        self.network
    }

    /// Takes one step on `batch` examples, in parallel, and returns their mean loss.
    ///
    /// `example` gets a number that is new for each example of the whole training, to seed its randomness.
    /// It adds its gradient with [`Network::add_gradient`], and returns its loss. A batch whose gradient is
    /// not finite is skipped.
    pub fn step(
        &mut self,
        batch: usize,
        example: impl Fn(&Network, u64, &mut Gradient) -> f32 + Sync,
    ) -> f32 {
        let parts = (0..PARTS).into_par_iter().map(|part| {
            let mut gradient = self.network.zero_gradient();
            let numbers = (part..batch).step_by(PARTS).map(|index| (self.done * batch + index) as u64);
            let loss: f32 = numbers.map(|number| example(&self.network, number, &mut gradient)).sum();
            (gradient, loss)
        });
        let mut parts: Vec<(Gradient, f32)> = parts.collect();
        let (mut gradient, mut loss) = parts.swap_remove(0);
        for (part, part_loss) in parts {
            loss += part_loss;
            for (sum, layer) in gradient.0.iter_mut().zip(part.0) {
                sum.weights += &layer.weights;
                sum.bias += &layer.bias;
            }
        }
        self.done += 1;
        if gradient.0.iter().all(|layer| layer.weights.sum().is_finite()) {
            self.update(gradient);
        }
        loss / batch as f32
    }

    fn update(&mut self, gradient: Gradient) {
        let progress = (self.done as f32 - 0.5) / self.schedule.steps as f32;
        let rate = self.schedule.learning_rate * (progress / WARM_UP).min(1.0 - progress).max(0.0);
        let (done, decay) = (self.done as i32, 1.0 - rate * self.schedule.weight_decay);
        let last = self.network.layers.len() - 1;
        let state = (&mut self.network.layers, gradient.0, &mut self.means.0, &mut self.variances.0);
        state.into_par_iter().enumerate().for_each(|(index, (layer, gradient, mean, variance))| {
            let direction = if index == last {
                adam(gradient.weights, &mut mean.weights, &mut variance.weights, done)
            } else {
                muon(gradient.weights, &mut mean.weights)
            };
            let Parameters { mut weights, mut bias } = layer.parameters.clone();
            weights
                .zip_mut_with(&direction, |weight, direction| *weight = decay * *weight - rate * direction);
            bias.scaled_add(-rate, &adam(gradient.bias, &mut mean.bias, &mut variance.bias, done));
            *layer = Layer::new(layer.taps, Parameters { weights, bias });
        });
    }
}

fn adam<D: Dimension>(
    mut gradient: Array<f32, D>,
    mean: &mut Array<f32, D>,
    variance: &mut Array<f32, D>,
    step: i32,
) -> Array<f32, D> {
    let correction = (1.0 - VARIANCE_MEMORY.powi(step)).sqrt() / (1.0 - MOMENTUM.powi(step));
    Zip::from(&mut gradient).and(mean).and(variance).for_each(|x, mean, variance| {
        *mean += (1.0 - MOMENTUM) * (*x - *mean);
        *variance += (1.0 - VARIANCE_MEMORY) * (*x * *x - *variance);
        *x = correction * *mean / (variance.sqrt() + 1e-12);
    });
    gradient
}

fn product(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let (mut result, rows) = (Array2::zeros((left.nrows(), right.ncols())), 0..left.nrows());
    Weights::new([right].into_iter()).add_products(
        left,
        [(0, rows.clone(), rows)].into_iter(),
        result.view_mut(),
    );
    result
}

/// Nesterov momentum, with its singular values brought near one by a Newton-Schulz iteration.
fn muon(mut gradient: Array2<f32>, mean: &mut Array2<f32>) -> Array2<f32> {
    Zip::from(&mut gradient).and(mean).for_each(|x, mean| {
        *mean = MOMENTUM * *mean + *x;
        *x += MOMENTUM * *mean;
    });
    let (rows, columns) = gradient.dim();
    let norm = gradient.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    let mut update = gradient / (norm as f32 + 1e-20);
    for _ in 0..5 {
        let gram = product(update.t(), update.view());
        let mut factor = product(gram.view(), gram.view()) * 2.0315;
        factor.scaled_add(-4.775, &gram);
        factor.diag_mut().mapv_inplace(|x| x + 3.4445);
        update = product(update.view(), factor.view());
    }
    update * (UPDATE_SIZE * (rows.max(columns) as f32).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::tests::{noise, small};

    /// Learns the product of two channels and a delayed copy of the third.
    fn train(threads: usize) -> f32 {
        let mut trainer =
            Trainer::new(small(), Schedule { steps: 300, learning_rate: 0.03, weight_decay: 0.01 });
        let example = |network: &Network, number: u64, gradient: &mut Gradient| {
            let input = noise(30, 3, number);
            let (mut error, trace) = network.trace(input.view());
            for frame in 0..30 {
                error[[frame, 0]] -= input[[frame, 0]] * input[[frame, 1]];
                error[[frame, 1]] -= if frame >= 2 { input[[frame - 2, 2]] } else { 0.0 };
            }
            network.add_gradient(trace, error.view(), gradient);
            error.pow2().sum() / 30.0
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..300).fold(0.0, |_, _| trainer.step(6, example)))
    }

    #[test]
    fn training_learns_and_is_the_same_at_any_thread_count() {
        let loss = train(1);
        assert!(loss < 0.01, "{loss}");
        assert_eq!(loss, train(3));
    }
}
