//! A room, as it smears band powers over time: a direct part and an exponential tail.

use ndarray::{Array2, ArrayView2, Axis};
use preenhance_audio::Signal;
use preenhance_dsp::{decibels, energy, power_ratio};

use crate::bands::FRAME_SECONDS;
use crate::error::{EnhanceError, check};

/// The direct sound's share of the energy, for a listener who is well inside the reverberant field.
const DIRECT: f32 = 0.1;
/// Reflections up to this many frames late (50 ms) help a listener, and later ones mask.
const EARLY_FRAMES: i32 = 5;
const SECONDS: (f64, f64) = (0.05, 20.0);

/// The reverberation of the place where the speech is heard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub(crate) seconds: f32,
    pub(crate) direct: f32,
}

impl Room {
    /// A room in which sound takes `seconds` to fall by 60 dB.
    pub fn from_reverberation_time(seconds: f32) -> Result<Self, EnhanceError> {
        check("the reverberation time in seconds", seconds, SECONDS.0, SECONDS.1)?;
        Ok(Self { seconds, direct: DIRECT })
    }

    /// The room that has the decay (from -5 to -20 dB) and the share of late sound of an impulse response.
    pub fn from_impulse_response(response: &Signal) -> Result<Self, EnhanceError> {
        check("the impulse response's length in seconds", response.seconds(), 0.0, 60.0)?;
        let samples = &response.channels()[0];
        let peak = samples.iter().fold(0.0, |peak: f32, x| peak.max(x.abs()));
        let onset = samples.iter().position(|x| x.abs() > 0.1 * peak).ok_or(EnhanceError::SilentRoom)?;
        let mut remaining: Vec<f64> =
            samples[onset..].chunks(response.rate() as usize / 100).map(energy).collect();
        for frame in (1..remaining.len()).rev() {
            remaining[frame - 1] += remaining[frame];
        }
        let late = remaining.get(EARLY_FRAMES as usize).map_or(0.0, |late| late / remaining[0]);
        // The decay is read after the first frame, which a near source's direct sound would fill.
        let tail = &remaining[1..];
        let falls = |by: f64| tail.partition_point(|left| decibels(left / tail[0]) > -by) as f64;
        let seconds = (4.0 * (falls(20.0) - falls(5.0)) * FRAME_SECONDS).clamp(SECONDS.0, SECONDS.1) as f32;
        let reverberant = late as f32 / Self { seconds, direct: 0.0 }.memory().powi(EARLY_FRAMES);
        Ok(Self { seconds, direct: (1.0 - reverberant).clamp(0.0, 1.0) })
    }

    /// The time in which sound falls by 60 dB.
    pub fn reverberation_time(self) -> f32 {
        self.seconds
    }

    /// What is left of the tail's power after one frame.
    fn memory(self) -> f32 {
        power_ratio(-60.0 * FRAME_SECONDS / f64::from(self.seconds)) as f32
    }

    /// The ratio of late to early energy: the inverse of the clarity C50.
    pub(crate) fn late_to_early(self) -> f64 {
        let late = f64::from((1.0 - self.direct) * self.memory().powi(EARLY_FRAMES));
        late / (1.0 - late)
    }

    /// The reverberant part of `powers`. With `backwards` it is the transpose, which gradients need.
    pub(crate) fn tail(self, powers: ArrayView2<f32>, backwards: bool) -> Array2<f32> {
        let memory = self.memory();
        let mut tail = &powers * ((1.0 - self.direct) * (1.0 - memory));
        let mut ordered = tail.view_mut();
        if backwards {
            ordered.invert_axis(Axis(0));
        }
        ordered.accumulate_axis_inplace(Axis(0), |before, power| *power += memory * before);
        tail
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_synthetic_response_gives_its_own_decay_and_direct_share() {
        let mut random = fastrand::Rng::with_seed(1);
        let decay = |index: usize| 10f32.powf(-3.0 * index as f32 / (1.5 * 16_000.0));
        let mut samples: Vec<f32> =
            (0..40_000).map(|index| 0.01 * (random.f32() - 0.5) * decay(index)).collect();
        samples[0] = energy(&samples).sqrt() as f32;
        samples.splice(..0, [0.0; 700]);
        let room = Room::from_impulse_response(&Signal::mono(16_000, samples).unwrap()).unwrap();
        assert!((room.seconds - 1.5).abs() < 0.1 && (room.direct - 0.5).abs() < 0.05, "{room:?}");
    }

    #[test]
    fn silence_is_no_room() {
        let result = Room::from_impulse_response(&Signal::mono(16_000, vec![0.0; 9]).unwrap());
        assert!(matches!(result, Err(EnhanceError::SilentRoom)));
    }
}
