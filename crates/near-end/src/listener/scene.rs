//! One problem for the listener method, in training and in use: speech, its labels, noise and a room.

use ndarray::{Array1, Array2, ArrayView1, s};

use super::labels::Labels;
use crate::bands::{BANDS, GRID, mean_frame};
use crate::estimator::{Channel, looped};
use crate::noise::RIPPLE;
use crate::room::Room;

/// The bands from 300 Hz to 5 kHz, which carry the words.
const SPEECH_BANDS: std::ops::Range<usize> = 6..33;
/// The range of [`masking`] that the networks know, in natural-log units: -22 to 13 dB.
pub(super) const MASKING: (f32, f32) = (-5.0, 3.0);
/// No band's noise counts as under this share of that of the speech bands (-25 dB). A gap in the noise
/// cannot be trusted to stay empty, and the ear spreads its neighbours into it.
const DEEPEST_GAP: f32 = 0.003;
/// Noise under this [`masking`], that of speech-shaped noise at -5 dB SNR, is planned for as up to 3 dB louder.
const MILD: f32 = 0.25;
const SAFETY_MARGIN: f32 = 0.7;
/// The speech's floor, against its mean frame.
const FLOOR: f32 = 1e-8;

pub(super) struct Scene {
    /// An even number of frames, whose mean total is one.
    pub clean: Array2<f32>,
    /// Any number of frames, on the same scale.
    pub noise: Array2<f32>,
    pub noise_spectrum: Array1<f32>,
    pub room: Option<Room>,
    pub labels: Labels,
}

/// The mean log level of a noise in the speech bands, against speech of unit power spread evenly.
pub(super) fn masking(spectrum: ArrayView1<f32>) -> f32 {
    spectrum.slice(s![SPEECH_BANDS]).mapv(|power| (power * BANDS as f32 + 1e-20).ln()).mean().unwrap_or(0.0)
}

impl Scene {
    /// Takes speech and noise on one scale. Noise outside the known range of levels is brought to its edge.
    pub fn new(mut clean: Array2<f32>, mut noise: Array2<f32>, room: Option<Room>, labels: Labels) -> Self {
        let scale = clean.nrows() as f32 / (clean.sum() + 1e-20);
        clean.mapv_inplace(|power| power * scale + FLOOR);
        let level = masking((mean_frame(noise.view()) * scale).view());
        let known = level.clamp(MASKING.0, MASKING.1);
        let (scale, floor) = (scale * (known - level).exp(), DEEPEST_GAP * known.exp() / BANDS as f32);
        noise.mapv_inplace(|power| (power * scale).min(1e6) + floor);
        Self { clean, noise_spectrum: mean_frame(noise.view()), noise, room, labels }
    }

    /// Makes mild noise louder. Gains for mild noise spend energy in bands that slightly louder noise would
    /// hide, while gains for louder noise lose little in mild noise. A room's echo is such a margin already.
    pub fn add_safety_margin(&mut self) {
        if self.room.is_none() {
            let factor = (MILD - masking(self.noise_spectrum.view())).clamp(0.0, SAFETY_MARGIN).exp();
            self.noise *= factor;
            self.noise_spectrum *= factor;
        }
    }

    /// A guess at the channel. Successive numbers give cuts of the noise that lie far apart.
    pub fn channel(&self, draw: u32) -> Channel {
        let place = (f64::from(draw) * 0.618_034).fract();
        let cut =
            |all: &Array2<f32>| looped(all.view(), (place * all.nrows() as f64) as usize, self.clean.nrows());
        Channel {
            noise: cut(&self.noise),
            room: self.room.map(|room| (room.tail(GRID.mel().centres_hz()), cut(&RIPPLE))),
        }
    }
}
