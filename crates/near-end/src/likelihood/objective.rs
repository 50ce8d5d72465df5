//! The duration-normalised log-likelihood of a sentence's noisy features (eq. 18), and its gradient.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use preenhance_aligner::FrontEnd;
use preenhance_dsp::{BandPowers, with_deltas, without_deltas};
use preenhance_gmm::DiagonalScorer;
use preenhance_kernels::Packed;

use crate::constraint::through_constraint;
use crate::estimator::Channel;

/// How many frames a frame's deltas reach to each side.
const REACH: usize = 4;

/// Frames that one HMM state scores.
pub(super) struct Stay<'a> {
    pub frames: Range<usize>,
    pub weight: f32,
    pub scorer: &'a DiagonalScorer,
}

/// A sentence in noise, with the gains that have been chosen so far.
pub(super) struct Sentence<'a> {
    front_end: &'a FrontEnd,
    from_cepstra: Packed,
    stays: Vec<Stay<'a>>,
    clean: Array2<f32>,
    /// The cepstral mean of the clean sentence. A mean that followed the gains would cancel them.
    mean: Array1<f32>,
    channel: Channel,
    noise_energy: Array1<f32>,
    /// For each frame, the raw energy that one unit of band power stands for.
    energy_per_power: Array1<f32>,
    spoken: Array2<f32>,
    /// Each frame's power before the phone gains, which eq. 21 takes out of the energy feature.
    filtered: Array1<f32>,
}

impl<'a> Sentence<'a> {
    pub fn new(
        front_end: &'a FrontEnd,
        clean: BandPowers,
        mut channel: Channel,
        noise_energy: Array1<f32>,
        stays: Vec<Stay<'a>>,
    ) -> Self {
        let (band_floor, energy_floor) = front_end.floors(&clean);
        let tiny = 1e-9 * clean.bands.mean().unwrap_or(0.0) + 1e-20;
        channel.noise += band_floor + tiny;
        let mean = front_end.cepstra_and_mean(&clean).1;
        let bands = clean.bands + tiny;
        let filtered = bands.sum_axis(Axis(1));
        Self {
            front_end,
            from_cepstra: Packed::new(front_end.mfcc().cosines().t()),
            stays,
            mean,
            channel,
            noise_energy: noise_energy + energy_floor + tiny,
            energy_per_power: clean.energy / &filtered,
            spoken: bands.clone(),
            clean: bands,
            filtered,
        }
    }

    pub fn clean(&self, frames: &Range<usize>) -> ArrayView2<'_, f32> {
        self.clean.slice(s![frames.clone(), ..])
    }

    /// Sets some frames' powers: those after the band gains or, with `phone_stage`, after the phone gains.
    pub fn set(&mut self, frames: &Range<usize>, spoken: ArrayView2<f32>, phone_stage: bool) {
        self.spoken.slice_mut(s![frames.clone(), ..]).assign(&spoken);
        if !phone_stage {
            self.filtered.slice_mut(s![frames.clone()]).assign(&spoken.sum_axis(Axis(1)));
        }
    }

    /// Sets a word's powers, and gives the part of the objective that they change, with its gradient at
    /// the word's log gains.
    pub fn try_word(
        &mut self,
        frames: &Range<usize>,
        spoken: ArrayView2<f32>,
        phone_stage: bool,
    ) -> (f64, Array2<f32>) {
        self.set(frames, spoken, phone_stage);
        let (value, gradient) = self.evaluate(frames, phone_stage);
        (value, through_constraint(spoken, gradient * spoken))
    }

    /// The score of the frames that `frames` reach, and its gradient at their spoken powers.
    pub fn evaluate(&self, frames: &Range<usize>, phone_stage: bool) -> (f64, Array2<f32>) {
        // A room carries a word's sound on to the end of the sentence.
        let reach = if self.channel.room.is_some() { self.spoken.nrows() } else { REACH };
        let widen = |by: usize| frames.start.saturating_sub(by)..self.spoken.nrows().min(frames.end + by);
        let (scored, seen) = (widen(reach), widen(2 * reach));
        let rows = |all: &Array2<f32>| all.slice(s![seen.clone(), ..]).to_owned();
        let room = self.channel.room.as_ref().map(|(room, ripple)| (room.clone(), rows(ripple)));
        let (channel, spoken) = (Channel { noise: rows(&self.channel.noise), room }, rows(&self.spoken));
        let heard = channel.hear(spoken.view());

        let (totals, per_power) = (spoken.sum_axis(Axis(1)), self.energy_per_power.slice(s![seen.clone()]));
        let noisy_energy = &totals * &per_power + self.noise_energy.slice(s![seen.clone()]);
        let energy = &noisy_energy * (&self.filtered.slice(s![seen.clone()]) / &totals);
        let cepstra = self.front_end.mfcc().cepstra(BandPowers { bands: heard.clone(), energy }) - &self.mean;
        let deltas = self.front_end.settings().deltas;
        let features = if deltas { with_deltas(cepstra.view()) } else { cepstra };

        let (mut value, mut slope) = (0.0, Array2::zeros(features.dim()));
        for stay in &self.stays {
            let (start, end) = (stay.frames.start.max(scored.start), stay.frames.end.min(scored.end));
            if start < end {
                let rows = s![start - seen.start..end - seen.start, ..];
                let (density, gradient) = stay.scorer.log_density(features.slice(rows));
                value += f64::from(stay.weight) * density;
                slope.slice_mut(rows).scaled_add(stay.weight, &gradient);
            }
        }
        let slope = if deltas { without_deltas(slope.view()) } else { slope };
        let mut gradient = channel.back(self.from_cepstra.product(slope.view()) / heard);
        if self.front_end.mfcc().settings().use_energy {
            let by_power = &per_power / &noisy_energy - f32::from(phone_stage) / totals;
            gradient += &(by_power * slope.column(0)).insert_axis(Axis(1));
        }
        (value, gradient.slice(s![frames.start - seen.start..frames.end - seen.start, ..]).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use preenhance_aligner::AcousticModel;

    use super::*;
    use crate::Room;
    use crate::constraint::spend;
    use crate::testing::{assert_gradient, random_powers};

    #[test]
    fn gradients_agree_with_finite_differences() {
        let model = AcousticModel::from_bytes(preenhance_acoustic_models::ALIGNER).unwrap();
        let scorers = [3, 50, 77].map(|index| model.mixtures()[index].scorer());
        for (phone_stage, room) in [(false, false), (true, false), (false, true)] {
            let bands = random_powers(30, 1);
            let clean = BandPowers { energy: bands.sum_axis(Axis(1)) * 0.3, bands };
            let room = room.then(|| {
                (
                    Room::from_reverberation_time(1.0).unwrap().tail(crate::bands::GRID.mel().centres_hz()),
                    Array2::ones((30, 40)),
                )
            });
            let stays = (0..3).map(|index| Stay {
                frames: 10 * index..10 * index + 10,
                weight: 0.1,
                scorer: &scorers[index],
            });
            let channel = Channel { noise: random_powers(30, 2), room };
            let mut sentence = Sentence::new(
                model.front_end(),
                clean,
                channel,
                Array1::from_elem(30, 20.0),
                stays.collect(),
            );
            let word = 9..20;
            let clean = sentence.clean(&word).to_owned();
            assert_gradient(random_powers(11, 3).ln() * 0.3, |gains| {
                sentence.try_word(&word, spend(clean.view(), gains.clone()).view(), phone_stage)
            });
        }
    }
}
