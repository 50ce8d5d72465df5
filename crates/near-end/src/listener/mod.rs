//! The default method: gains that let a network which has heard noise recognise the phones, while the
//! speech keeps its envelopes and its sound. A second network predicts them, and a search refines them.

mod distortion;
mod envelope;
mod labels;
mod model;
mod objective;
mod predictor;
mod scene;
mod search;
pub(crate) mod train;

use ndarray::{Array2, s};

use self::labels::Labels;
pub(crate) use self::model::ListenerModel;
use self::scene::Scene;
use crate::bands::{BANDS, GRID};
use crate::bounds::costs;
use crate::job::{Choice, Job};
use crate::noise::Noise;
use crate::settings::Effort;

/// Frames of noise alone that the listener hears before and after a piece.
const MARGIN: usize = 8;
/// The most that noise is raised outside a passband (13 dB), which stays within what the networks know.
const STOPBAND_NOISE: f32 = 20.0;
const BALANCED_STEPS: u32 = 8;
const MAX_STEPS: u32 = 60;

impl ListenerModel {
    pub(crate) fn choose(&self, job: &Job, noise: &Noise) -> Choice {
        let frames = job.piece.frames.len();
        let inside = s![MARGIN..MARGIN + frames, ..];
        let mut clean = Array2::zeros(((frames + 2 * MARGIN).next_multiple_of(2), BANDS));
        clean.slice_mut(inside).assign(&(&job.clean() / job.analysis.level(job.piece.frames.clone())));
        let labels = Labels::new(self, clean.view(), job.words, |start, end| {
            let frames = job.frames(start, end);
            frames.start + MARGIN..frames.end + MARGIN
        });

        // The listener ignores any fixed filter. So a budget that weights the bands is the plain budget for
        // weighted speech in weighted noise, and a passband is filtered speech, with more noise outside the band.
        let costs = costs(job.settings.budget);
        clean *= &costs;
        let budget = clean.sum();
        let response = job.response(GRID.mel().centres_hz());
        clean *= &response;
        clean *= budget / clean.sum();
        let noise = noise.bands()
            * &(costs / response.clamp(1.0 / STOPBAND_NOISE, 1.0)
                * (job.noise_scale / job.analysis.level(job.piece.frames.clone())));
        let mut scene = Scene::new(clean, noise, job.settings.room, labels);
        scene.add_safety_margin();

        let steps = job.settings.iterations.unwrap_or(match job.settings.effort {
            Effort::Fast => 0,
            Effort::Balanced => BALANCED_STEPS,
            Effort::Max => MAX_STEPS,
        });
        let predicted = predictor::predict(&self.predictor, &scene);
        let (log_gains, objective) = if steps == 0 {
            (predicted, None)
        } else {
            let (log_gains, objective) = search::refine(&self.listener, &scene, predicted, steps);
            (log_gains, Some(objective))
        };
        Choice { log_gains: log_gains.slice(inside).to_owned(), objective }
    }
}
