//! Powers in third-octave bands, on which levels and audibility are reckoned.

use preenhance_dsp::{Stft, Window, a_weighting, decibels};
use preenhance_near_end::Passband;

pub const BANDS: usize = 18;
pub const CENTRES_HZ: [f32; BANDS] = [
    160.0, 200.0, 250.0, 315.0, 400.0, 500.0, 630.0, 800.0, 1000.0, 1250.0, 1600.0, 2000.0, 2500.0, 3150.0,
    4000.0, 5000.0, 6300.0, 8000.0,
];
pub const FRAMES_A_SECOND: usize = 50;

/// The mean power of a stretch of sound, where a constant of full scale has one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spectrum {
    pub bands: [f32; BANDS],
    /// At all frequencies, after A-weighting.
    pub weighted: f32,
}

/// The band that `hz` lies in.
pub fn band_of(hz: f32) -> Option<usize> {
    let index = (10.0 * (hz / 1000.0).log10()).round() + 8.0;
    (0.0..BANDS as f32).contains(&index).then_some(index as usize)
}

/// Whether a loudspeaker passes the band with this index.
pub fn passes(passband: Option<Passband>, band: usize) -> bool {
    passband.is_none_or(|edges| (edges.low_hz..=edges.high_hz).contains(&CENTRES_HZ[band]))
}

/// The spectrum of each frame.
pub fn frames(samples: &[f32], rate: u32) -> Vec<Spectrum> {
    let mut stft = Stft::new(Window::Hann, rate as usize / FRAMES_A_SECOND, 2);
    // A Hann window keeps three eighths of the power, and each bin stands for its mirror image too.
    let scale = 2.0 / (0.375 * 2.0 * stft.hop() as f32 * stft.size() as f32);
    let frequencies = (0..=stft.size() / 2).map(|bin| bin as f32 * rate as f32 / stft.size() as f32);
    let places: Vec<_> = frequencies.map(|hz| (band_of(hz), a_weighting(hz))).collect();
    let mut frames = Vec::new();
    stft.analyse(samples, |_, bins| {
        let mut frame = Spectrum::default();
        for (bin, &(band, weight)) in bins.iter().zip(&places) {
            let power = scale * bin.norm_sqr();
            frame.weighted += weight * power;
            if let Some(band) = band {
                frame.bands[band] += power;
            }
        }
        frames.push(frame);
    });
    frames
}

impl Spectrum {
    pub fn mean<'a>(spectra: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut sum, mut count) = (Self::default(), 0);
        for spectrum in spectra {
            sum.bands.iter_mut().zip(spectrum.bands).for_each(|(sum, power)| *sum += power);
            sum.weighted += spectrum.weighted;
            count += 1;
        }
        sum.scaled(1.0 / count.max(1) as f32)
    }

    /// Of a noise that was recorded at `source_rate`. Bands beyond its range repeat the last one inside it.
    pub fn of_noise(samples: &[f32], rate: u32, source_rate: u32) -> Self {
        let frames = frames(samples, rate);
        // The outer frames hold the click of the cut.
        let mut mean = Self::mean(if let [_, inner @ .., _, _] = &frames[..] { inner } else { &frames });
        let known = CENTRES_HZ.partition_point(|&hz| hz < 0.42 * rate.min(source_rate) as f32);
        let last = mean.bands[known - 1];
        mean.bands[known..].fill(last);
        mean
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self { bands: self.bands.map(|power| power * factor), weighted: self.weighted * factor }
    }

    /// The A-weighted level.
    pub fn dba(&self) -> f64 {
        decibels(self.weighted.into())
    }

    /// The A-weighted power that a loudspeaker passes.
    pub fn passed(&self, passband: Option<Passband>) -> f64 {
        let passed = (0..BANDS).filter(|&band| passes(passband, band));
        passed.map(|band| f64::from(self.bands[band] * a_weighting(CENTRES_HZ[band]))).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_has_its_power_in_its_band_with_the_standard_weight() {
        for rate in [8000, 16_000, 22_050, 48_000] {
            for (band, weight_db) in [(5, -3.2), (8, 0.0), (12, 1.3)] {
                let step = std::f32::consts::TAU * CENTRES_HZ[band] / rate as f32;
                let tone: Vec<f32> = (0..rate / 2).map(|index| (step * index as f32).sin()).collect();
                let spectrum = Spectrum::of_noise(&tone, rate, rate);
                assert!((spectrum.bands[band] - 0.5).abs() < 0.01, "{spectrum:?}");
                assert!((spectrum.dba() + 3.01 - weight_db).abs() < 0.1, "{spectrum:?}");
            }
        }
    }
}
