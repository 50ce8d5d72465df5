//! Triangular bands that are evenly spaced on the mel scale.

use preenhance_kernels::{LANES, dot};

/// A frequency on the mel scale.
pub fn hz_to_mel(hz: f32) -> f32 {
    1127.0 * (hz / 700.0).ln_1p()
}

/// The inverse of [`hz_to_mel`].
pub fn mel_to_hz(mel: f32) -> f32 {
    700.0 * (mel / 1127.0).exp_m1()
}

/// A mel filterbank over the bins of one transform size. The bands may reach past the top bin.
#[derive(Clone, Debug)]
pub struct MelBands {
    centres_hz: Vec<f32>,
    /// Each band's first bin, and its weights with zeros to fill the last vector.
    triangles: Vec<(usize, Vec<f32>)>,
    /// For each bin, the band whose centre lies below it, and how far it is towards the next.
    places: Vec<(usize, f32)>,
}

impl MelBands {
    /// `count` bands (at least 2) between two outer edges, for a transform of `size` samples at `rate`.
    pub fn new(count: usize, low_hz: f32, high_hz: f32, rate: u32, size: usize) -> Self {
        let low = hz_to_mel(low_hz);
        let step = (hz_to_mel(high_hz) - low) / (count + 1) as f32;
        let position = |bin: usize| (hz_to_mel(bin as f32 * rate as f32 / size as f32) - low) / step - 1.0;
        let positions: Vec<f32> = (0..=size / 2).map(position).collect();
        let triangle = |band: usize| {
            let centre = band as f32;
            let first = positions.partition_point(|&at| at <= centre - 1.0);
            let weights = positions[first..].iter().map(|at| 1.0 - (at - centre).abs());
            let mut weights: Vec<f32> = weights.take_while(|&weight| weight > 0.0).collect();
            weights.resize(weights.len().next_multiple_of(LANES), 0.0);
            (first, weights)
        };
        let place = |&at: &f32| {
            let below = (at as usize).min(count.saturating_sub(2));
            (below, (at - below as f32).clamp(0.0, 1.0))
        };
        Self {
            centres_hz: (1..=count).map(|band| mel_to_hz(low + band as f32 * step)).collect(),
            triangles: (0..count).map(triangle).collect(),
            places: positions.iter().map(place).collect(),
        }
    }

    /// Each band's centre frequency.
    pub fn centres_hz(&self) -> &[f32] {
        &self.centres_hz
    }

    /// Each band's width, in bins.
    pub fn widths(&self) -> Vec<f32> {
        self.triangles.iter().map(|(_, weights)| weights.iter().sum()).collect()
    }

    /// Sums the power in `bins` into `bands`.
    #[inline(always)]
    pub fn gather(&self, bins: &[f32], bands: &mut [f32]) {
        for (band, (first, weights)) in bands.iter_mut().zip(&self.triangles) {
            *band = dot(weights, &bins[*first..]);
        }
    }

    /// Interpolates a value for each band to one for each bin. The outer bands' values hold beyond them.
    pub fn spread(&self, bands: &[f32], bins: &mut [f32]) {
        for (bin, &(below, fraction)) in bins.iter_mut().zip(&self.places) {
            *bin = bands[below] + fraction * (bands[below + 1] - bands[below]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_power_and_lands_in_the_nearest_bands() {
        let mel = MelBands::new(40, 20.0, 8000.0, 16_000, 512);
        let (mut bins, mut bands) = (vec![0.0; 257], vec![0.0; 40]);
        bins[32] = 1.0;
        mel.gather(&bins, &mut bands);
        assert!((bands.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        let centre: f32 = bands.iter().zip(mel.centres_hz()).map(|(power, &hz)| power * hz_to_mel(hz)).sum();
        assert!((centre - 1000.0).abs() < 0.1);
        mel.spread(mel.centres_hz(), &mut bins);
        assert!((bins[32] - 1000.0).abs() < 2.0 && bins[256] == mel.centres_hz()[39]);
    }
}
