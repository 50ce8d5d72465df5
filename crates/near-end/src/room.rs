//! A room, as it smears band powers over time: a direct part and an exponential tail.
//!
//! Its two numbers hold at middle frequencies. Higher ones die sooner, in the air, and feed the tail less,
//! since a loudspeaker beams them.

use ndarray::{Array1, Array2, ArrayView2, Zip, s};
use preenhance_audio::{Signal, resample};
use preenhance_dsp::{decibels, energy, power_ratio};

use crate::bands::FRAME_SECONDS;
use crate::error::{EnhanceError, check};

/// The direct sound's share of the energy, for a listener who is well inside the reverberant field.
const DIRECT: f32 = 0.2;
const MIDDLE_HZ: f32 = 500.0;
/// What the air adds to the inverse of the reverberation time at 4 kHz. It grows with frequency.
const AIR: f32 = 0.3;
/// Above this frequency a loudspeaker sends ever less of its sound into the room at large.
const BEAMING_HZ: f32 = 2000.0;
/// An impulse response is measured at this rate, which keeps its middle frequencies.
const MIDDLE_RATE: u32 = 4000;
/// Reflections up to this many frames late (50 ms) help a listener, and later ones mask.
const EARLY_FRAMES: i32 = 5;
const SECONDS: (f64, f64) = (0.05, 20.0);

/// The reverberation of the place where the speech is heard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub(crate) seconds: f32,
    pub(crate) direct: f32,
}

/// What is left of a tail's power after one frame.
fn memory(reverberation_time: f32) -> f32 {
    power_ratio(-60.0 * FRAME_SECONDS / f64::from(reverberation_time)) as f32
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
        let samples = resample(&response.channels()[0], response.rate(), MIDDLE_RATE);
        let peak = samples.iter().fold(0.0, |peak: f32, x| peak.max(x.abs()));
        let onset = samples.iter().position(|x| x.abs() > 0.1 * peak).ok_or(EnhanceError::SilentRoom)?;
        let mut remaining: Vec<f64> =
            samples[onset..].chunks(MIDDLE_RATE as usize / 100).map(energy).collect();
        for frame in (1..remaining.len()).rev() {
            remaining[frame - 1] += remaining[frame];
        }
        let late = remaining.get(EARLY_FRAMES as usize).map_or(0.0, |late| late / remaining[0]);
        // The decay is read after the first frame, which a near source's direct sound would fill.
        let tail = &remaining[1..];
        let falls = |by: f64| tail.partition_point(|left| decibels(left / tail[0]) > -by) as f64;
        let seconds = (4.0 * (falls(20.0) - falls(5.0)) * FRAME_SECONDS).clamp(SECONDS.0, SECONDS.1) as f32;
        let reverberant = late as f32 / memory(seconds).powi(EARLY_FRAMES);
        Ok(Self { seconds, direct: (1.0 - reverberant).clamp(0.0, 1.0) })
    }

    /// The time in which sound falls by 60 dB.
    pub fn reverberation_time(self) -> f32 {
        self.seconds
    }

    /// The ratio of late to early energy: the inverse of the clarity C50.
    pub(crate) fn late_to_early(self) -> f64 {
        let late = f64::from((1.0 - self.direct) * memory(self.seconds).powi(EARLY_FRAMES));
        late / (1.0 - late)
    }

    /// The room's effect on bands with these centres.
    pub(crate) fn tail(self, centres_hz: &[f32]) -> Tail {
        let band = |&hz: &f32| {
            let seconds = 1.0 / (1.0 / self.seconds + AIR * (hz / 4000.0).powf(1.3));
            let share =
                (1.0 - self.direct) * seconds / self.seconds * (BEAMING_HZ + MIDDLE_HZ) / (BEAMING_HZ + hz);
            (memory(seconds), share * (1.0 - memory(seconds)))
        };
        let (memories, feeds): (Vec<f32>, Vec<f32>) = centres_hz.iter().map(band).unzip();
        Tail { direct: self.direct, memories: memories.into(), feeds: feeds.into() }
    }
}

/// A room's effect on each band.
#[derive(Clone)]
pub(crate) struct Tail {
    pub direct: f32,
    memories: Array1<f32>,
    /// The share of a frame's power that enters the tail at once.
    feeds: Array1<f32>,
}

impl Tail {
    /// The reverberant part of `powers`. With `backwards` it is the transpose, which gradients need.
    pub fn of(&self, powers: ArrayView2<f32>, backwards: bool) -> Array2<f32> {
        let (mut tail, mut state) = (&powers * &self.feeds, Array1::<f32>::zeros(powers.ncols()));
        for row in tail.slice_mut(s![..;if backwards { -1 } else { 1 }, ..]).outer_iter_mut() {
            Zip::from(row).and(&mut state).and(&self.memories).for_each(|power, state, memory| {
                *power += memory * *state;
                // A tail that has died must not linger in the slow subnormal range.
                *state = if power.abs() > 1e-30 { *power } else { 0.0 };
            });
        }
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
        assert!((room.seconds - 1.5).abs() < 0.1 && (room.direct - 0.5).abs() < 0.1, "{room:?}");
    }

    #[test]
    fn silence_is_no_room() {
        let result = Room::from_impulse_response(&Signal::mono(16_000, vec![0.0; 9]).unwrap());
        assert!(matches!(result, Err(EnhanceError::SilentRoom)));
    }
}
