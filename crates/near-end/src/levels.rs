//! Peaks, energies and A-weighted levels of whole signals.

use preenhance_audio::Signal;
use preenhance_dsp::{Stft, Window, a_weighting, decibels, energy, fast_size};
use serde::Serialize;

/// Levels in decibels, where a constant of one, full scale, is 0 dB.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Levels {
    /// The mean power.
    pub rms_db: f32,
    /// The largest sample.
    pub peak_db: f32,
    /// The mean power after A-weighting.
    pub a_weighted_db: f32,
}

/// The largest magnitude in any channel.
pub(crate) fn peak(channels: &[impl AsRef<[f32]>]) -> f32 {
    channels.iter().map(|channel| preenhance_dsp::peak(channel.as_ref())).fold(0.0, f32::max)
}

/// The sum of squares, as the mean of the channels and divided by the rate, so that any two signals compare.
pub(crate) fn plain_energy(channels: &[impl AsRef<[f32]>], rate: u32) -> f64 {
    channels.iter().map(|channel| energy(channel.as_ref())).sum::<f64>()
        / (channels.len() as f64 * f64::from(rate))
}

/// The share of the energy that the A-weighting leaves.
pub(crate) fn weighted_share(channels: &[impl AsRef<[f32]>], rate: u32) -> f64 {
    let mut stft = Stft::new(Window::Sine, fast_size(rate as usize / 40), 2);
    let mut spectrum = vec![0.0f64; stft.size() / 2 + 1];
    for channel in channels {
        stft.analyse(channel.as_ref(), |_, bins| {
            spectrum.iter_mut().zip(bins).for_each(|(sum, bin)| *sum += f64::from(bin.norm_sqr()))
        });
    }
    spectrum[0] /= 2.0;
    let weight = |bin: usize| f64::from(a_weighting(bin as f32 * rate as f32 / stft.size() as f32));
    let weighted: f64 = spectrum.iter().enumerate().map(|(bin, power)| weight(bin) * power).sum();
    weighted / spectrum.iter().sum::<f64>().max(f64::MIN_POSITIVE)
}

impl Levels {
    /// The levels of a signal.
    pub fn of(signal: &Signal) -> Self {
        let power = plain_energy(signal.channels(), signal.rate()) / signal.seconds().max(f64::MIN_POSITIVE);
        Self {
            rms_db: decibels(power) as f32,
            peak_db: decibels(f64::from(peak(signal.channels())).powi(2)) as f32,
            a_weighted_db: decibels(power * weighted_share(signal.channels(), signal.rate())) as f32,
        }
    }
}
