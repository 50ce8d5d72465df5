//! A look-ahead peak limiter for whole signals: no delay, and one smooth gain for all channels.

/// How long the gain takes to dip for a peak, and to recover, in seconds.
///
/// A dip this short takes one pitch pulse and leaves its neighbours alone. At the same crest factor,
/// speech has a higher PESQ than with slower dips, which flatten syllables, or with clipping.
const RAMP: f32 = 0.0005;
/// The most make-up gain (18 dB). More would lift the pauses, and add next to no energy.
const MOST_MAKE_UP: f64 = 8.0;
/// How closely the energy is met (0.001 dB).
const TOLERANCE: f64 = 2e-4;

/// Turns down the peaks of equally long `channels`, so that no sample exceeds `ceiling`.
///
/// Samples more than a millisecond from such a peak are not changed.
pub fn limit(channels: &mut [&mut [f32]], rate: u32, ceiling: f32) {
    let mut limiter = Limiter::new(channels, rate, ceiling);
    limiter.find_gains(1.0);
    limiter.apply(channels);
}

/// Scales and limits `channels`, so that no sample exceeds `ceiling` and the sum of all squares is `energy`.
///
/// Where that leaves no peak over the ceiling, the signal is only scaled. An energy that 18 dB of make-up
/// gain cannot reach is approached from below. Silence stays as it is.
pub fn limit_to_energy(channels: &mut [&mut [f32]], rate: u32, ceiling: f32, energy: f64) {
    let mut limiter = Limiter::new(channels, rate, ceiling);
    let mut powers = vec![0.0; limiter.peaks.len()];
    for channel in channels.iter() {
        powers
            .iter_mut()
            .zip(channel.iter())
            .for_each(|(power, &sample)| *power += f64::from(sample).powi(2));
    }
    let scale = (energy / powers.iter().sum::<f64>()).sqrt();
    if !scale.is_finite() {
        return;
    }

    // The log of the energy is concave in the log of the gain, so secants approach the answer from below.
    let (mut make_up, mut last) = (0.0_f64, None);
    for _ in 0..20 {
        limiter.find_gains((scale * make_up.exp()) as f32);
        let reached: f64 =
            powers.iter().zip(&limiter.gains).map(|(p, &gain)| p * f64::from(gain).powi(2)).sum();
        let missing = (energy / reached).ln();
        if !missing.is_finite() || missing.abs() < TOLERANCE || missing > 0.0 && make_up >= MOST_MAKE_UP.ln()
        {
            break;
        }
        let slope = last.map_or(2.0, |(then, missed): (f64, f64)| (missed - missing) / (make_up - then));
        last = Some((make_up, missing));
        make_up = (make_up + missing / slope.max(0.01)).min(MOST_MAKE_UP.ln());
    }
    limiter.apply(channels);
}

struct Limiter {
    /// The greatest magnitude among the channels, at each sample.
    peaks: Vec<f32>,
    /// The samples that one ramp takes.
    reach: usize,
    /// The smoothing window, which sums to 1.
    window: Vec<f32>,
    ceiling: f32,
    gains: Vec<f32>,
}

impl Limiter {
    fn new(channels: &[&mut [f32]], rate: u32, ceiling: f32) -> Self {
        let mut peaks = vec![0.0_f32; channels.iter().map(|channel| channel.len()).max().unwrap_or(0)];
        for channel in channels {
            peaks.iter_mut().zip(channel.iter()).for_each(|(peak, sample)| *peak = peak.max(sample.abs()));
        }
        let reach = (RAMP * rate as f32).round() as usize;
        let height = (reach + 1) as f32;
        let window =
            (0..=2 * reach).map(|at| (height - at.abs_diff(reach) as f32) / height.powi(2)).collect();
        Self { gains: vec![1.0; peaks.len()], peaks, reach, window, ceiling: ceiling.max(0.0) }
    }

    /// Sets the gains to `scale`, less a dip under each peak that would then be over the ceiling.
    ///
    /// Each cut is held for `reach` samples to both sides before it is smoothed over as many, so the
    /// smoothed cut is never less than its peak needs.
    fn find_gains(&mut self, scale: f32) {
        let (reach, threshold) = (self.reach, self.ceiling / scale);
        self.gains.fill(scale);
        let mut cuts = Vec::new();
        let mut next = 0;
        while let Some(offset) = self.peaks[next..].iter().position(|&peak| peak > threshold) {
            // One dip serves a cluster of peaks. `cuts` starts three reaches before the first of them.
            let first = next + offset;
            let mut last = first;
            cuts.clear();
            next = first;
            while next < self.peaks.len() && next <= last + 4 * reach {
                if self.peaks[next] > threshold {
                    last = next;
                    cuts.resize(last - first + 6 * reach + 1, 0.0_f32);
                    let cut = 1.0 - threshold / self.peaks[last];
                    let held = &mut cuts[last - first + 2 * reach..][..=2 * reach];
                    held.iter_mut().for_each(|held| *held = held.max(cut));
                }
                next += 1;
            }
            let smoothed = cuts.windows(self.window.len()).skip((2 * reach).saturating_sub(first));
            for (gain, around) in self.gains[first.saturating_sub(2 * reach)..].iter_mut().zip(smoothed) {
                *gain *= 1.0 - around.iter().zip(&self.window).map(|(cut, weight)| cut * weight).sum::<f32>();
            }
        }
    }

    fn apply(&self, channels: &mut [&mut [f32]]) {
        for channel in channels {
            for (sample, gain) in channel.iter_mut().zip(&self.gains) {
                // The clamp only catches rounding.
                *sample = (*sample * gain).clamp(-self.ceiling, self.ceiling);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::energy;

    /// Decaying pulses of random heights, like a voice's.
    fn pulses(seed: u64, length: usize) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        let heights: Vec<f32> = (0..=length / 130).map(|_| random.f32().powi(2) + 0.05).collect();
        let ring = |age: f32| (-age / 25.0).exp() * (0.4 * age).cos();
        (0..length).map(|at| heights[at / 130] * ring((at % 130) as f32)).collect()
    }

    #[test]
    fn the_gain_alone_holds_the_ceiling_and_moves_smoothly() {
        for (seed, length) in [0, 1, 5, 40, 131, 4000, 9000].into_iter().enumerate() {
            let mut samples = pulses(seed as u64, length);
            let mut limiter = Limiter::new(&[&mut samples], 16_000, 0.04);
            limiter.find_gains(1.0);
            assert!(samples.iter().zip(&limiter.gains).all(|(sample, gain)| (sample * gain).abs() < 0.04001));
            assert!(limiter.gains.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.112));
        }
    }

    #[test]
    fn channels_share_a_dip_and_the_rest_is_untouched() {
        let (mut left, mut right) = (vec![0.25; 200], vec![0.5; 200]);
        left[100] = -2.0;
        limit(&mut [&mut left, &mut right], 16_000, 1.0);
        assert!((left[100] + 1.0).abs() < 1e-6 && (right[100] - 0.25).abs() < 1e-6);
        assert!((1..100).all(|away| (right[100 - away] - right[100 + away]).abs() < 1e-6));
        assert!(right[..84].iter().chain(&right[117..]).all(|&sample| sample == 0.5));
    }

    #[test]
    fn the_energy_is_met_under_the_ceiling() {
        for (rate, ceiling) in [(8000, 0.7), (16_000, 0.5), (22_050, 0.45), (48_000, 0.8)] {
            let mut samples = pulses(3, 16_000);
            let wanted = energy(&samples);
            limit_to_energy(&mut [&mut samples], rate, ceiling, wanted);
            assert!(samples.iter().all(|sample| sample.abs() <= ceiling));
            assert!((energy(&samples) / wanted - 1.0).abs() < 1e-3, "{rate}");
        }
    }

    #[test]
    fn a_signal_with_room_is_only_scaled_and_silence_stays() {
        let original = pulses(4, 2000);
        let mut samples = original.clone();
        limit_to_energy(&mut [&mut samples], 16_000, 1.0, energy(&original) / 4.0);
        assert!(samples.iter().zip(&original).all(|(now, was)| (now - was / 2.0).abs() < 1e-6));
        let mut silence = [0.0; 50];
        limit_to_energy(&mut [&mut silence], 16_000, 1.0, 1.0);
        assert_eq!(silence, [0.0; 50]);
    }

    #[test]
    fn an_impossible_energy_still_holds_the_ceiling() {
        let mut samples = pulses(5, 2000);
        limit_to_energy(&mut [&mut samples], 16_000, 0.1, 1e6);
        assert!(samples.iter().all(|sample| sample.abs() <= 0.1) && energy(&samples) > 1.0);
    }
}
