//! What the predictor is trained on and the search improves: the log posterior of the right phones
//! (after eq. 15 of Petkov et al.), plus the envelope terms, less the distortion.

use ndarray::{Array1, Array2, Zip};
use preenhance_net::Network;

use super::distortion::Distortion;
use super::envelope::Envelopes;
use super::model::{CLASSES, STRIDE, centred, listener_input, logarithms, regroup};
use super::scene::Scene;
use crate::bands::BANDS;
use crate::constraint::{spend, through_constraint};
use crate::estimator::Channel;

/// The weights of the other terms, against the log posterior.
const PATTERN_WEIGHT: f32 = 5.0;
const INFORMATION_WEIGHT: f32 = 3.0;
const DISTORTION_WEIGHT: f32 = 0.8;

pub(super) struct Objective<'a> {
    listener: &'a Network,
    scene: &'a Scene,
    /// Each frame's share of the log posterior.
    weights: Array1<f32>,
    envelopes: Envelopes,
    distortion: Distortion,
}

impl<'a> Objective<'a> {
    /// The log posterior counts `emphasis` times.
    pub fn new(listener: &'a Network, scene: &'a Scene, emphasis: f32) -> Self {
        let weights = &scene.labels.weights * (emphasis / scene.labels.weights.sum().max(1.0));
        Self {
            listener,
            scene,
            weights,
            envelopes: Envelopes::new(scene.clean.view()),
            distortion: Distortion::new(scene.clean.view()),
        }
    }

    /// The value for `log_gains` through one guess at the channel, and its gradient at them.
    pub fn evaluate(&self, log_gains: Array2<f32>, channel: &Channel) -> (f32, Array2<f32>) {
        self.terms(log_gains, channel, true)
    }

    /// The value alone, which spares the listener's backward pass.
    pub fn value(&self, log_gains: Array2<f32>, channel: &Channel) -> f32 {
        self.terms(log_gains, channel, false).0
    }

    fn terms(&self, log_gains: Array2<f32>, channel: &Channel, backward: bool) -> (f32, Array2<f32>) {
        let spoken = spend(self.scene.clean.view(), log_gains);
        let heard = channel.hear(spoken.view());
        let logs = logarithms(heard.view());
        let (pattern, mut at_heard) = self.envelopes.pattern_match(heard.view());
        let (information, at_logs) = self.envelopes.information(logs.view());
        let (distortion, at_spoken_logs) = self.distortion.penalty(self.scene.clean.view(), spoken.view());
        let mut value =
            PATTERN_WEIGHT * pattern + INFORMATION_WEIGHT * information - DISTORTION_WEIGHT * distortion;

        let input = listener_input(logs);
        let mut judge = |outputs| {
            let mut scores = regroup(outputs, CLASSES);
            value -= self.scene.labels.surprise(&self.weights, &mut scores);
            regroup(scores, STRIDE * CLASSES)
        };
        if !backward {
            judge(self.listener.forward(input.view()));
            return (value, Array2::zeros((0, 0)));
        }
        let at_input = self.listener.input_gradient(input.view(), judge);
        Zip::from(&mut at_heard).and(&at_logs).and(&centred(regroup(at_input, BANDS))).and(&heard).for_each(
            |slope, information, surprise, heard| {
                *slope = PATTERN_WEIGHT * *slope + (INFORMATION_WEIGHT * information - surprise) / heard
            },
        );
        let mut gradient = channel.back(at_heard) * &spoken;
        gradient.scaled_add(-DISTORTION_WEIGHT, &at_spoken_logs);
        (value, through_constraint(spoken.view(), gradient))
    }
}

#[cfg(test)]
mod tests {
    use super::super::labels::Labels;
    use super::super::model::ListenerModel;
    use super::*;
    use crate::Room;
    use crate::testing::{assert_gradient, random_powers};

    #[test]
    fn gradients_agree_with_finite_differences() {
        let model = ListenerModel::from_bytes(preenhance_acoustic_models::LISTENER).unwrap();
        for room in [None, Room::from_reverberation_time(1.0).ok()] {
            let mut labels = Labels::silent(60);
            (0..6).for_each(|phone| labels.set(5 * phone, 9 * phone..9 * phone + 9));
            let scene = Scene::new(random_powers(60, 1), random_powers(50, 2), room, labels);
            let objective = Objective::new(&model.listener, &scene, 1.5);
            let mut start = random_powers(60, 3).ln();
            start.column_mut(0).fill(-6.0);
            start.row_mut(7).fill(-3.0);
            assert_gradient(start, |gains| {
                let (value, gradient) = objective.evaluate(gains.clone(), &scene.channel(1));
                (value.into(), gradient)
            });
        }
    }
}
