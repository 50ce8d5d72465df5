//! Audio in memory.

use std::ops::RangeInclusive;

use crate::{AudioError, Fault, resample};

/// The sample rates that are accepted, in Hz.
pub const RATES: RangeInclusive<u32> = 4_000..=384_000;

/// The most channels that are accepted.
pub const MAX_CHANNELS: usize = 64;

/// One or more channels of equal length. Samples are finite, and full scale is ±1.
///
/// Samples beyond full scale, which float files may hold, are kept as they are.
#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    rate: u32,
    channels: Vec<Vec<f32>>,
}

impl Signal {
    /// Checks the rate, the channels and every sample.
    pub fn new(rate: u32, channels: Vec<Vec<f32>>) -> Result<Self, AudioError> {
        check_layout(rate, channels.len())?;
        check_samples(&channels, 0)?;
        Ok(Self { rate, channels })
    }

    /// A signal of one channel.
    pub fn mono(rate: u32, samples: Vec<f32>) -> Result<Self, AudioError> {
        Self::new(rate, vec![samples])
    }

    /// For channels that have passed [`check_layout`] and [`check_samples`].
    pub(crate) fn already_checked(rate: u32, channels: Vec<Vec<f32>>) -> Self {
        Self { rate, channels }
    }

    /// Samples a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// The number of samples in each channel.
    pub fn len(&self) -> usize {
        self.channels[0].len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The duration.
    pub fn seconds(&self) -> f64 {
        self.len() as f64 / f64::from(self.rate)
    }

    /// The samples of each channel.
    pub fn channels(&self) -> &[Vec<f32>] {
        &self.channels
    }

    /// Gives up the samples without copying them.
    pub fn into_channels(self) -> Vec<Vec<f32>> {
        self.channels
    }

    /// The mean of the channels.
    pub fn mixdown(&self) -> Vec<f32> {
        let share = 1.0 / self.channels.len() as f32;
        let mut mean: Vec<f32> = self.channels[0].iter().map(|sample| sample * share).collect();
        for channel in &self.channels[1..] {
            mean.iter_mut().zip(channel).for_each(|(mean, sample)| *mean += sample * share);
        }
        mean
    }

    /// The same sound at another rate, with no delay. A rate outside [`RATES`] becomes the nearest in it.
    #[must_use]
    pub fn resampled(&self, rate: u32) -> Self {
        let rate = rate.clamp(*RATES.start(), *RATES.end());
        Self {
            rate,
            channels: self.channels.iter().map(|channel| resample(channel, self.rate, rate)).collect(),
        }
    }

    /// The mean of the channels, at `rate`.
    pub fn mono_at(&self, rate: u32) -> Vec<f32> {
        match self.channels.as_slice() {
            [only] => resample(only, self.rate, rate),
            _ => resample(&self.mixdown(), self.rate, rate),
        }
    }
}

pub(crate) fn check_layout(rate: u32, channels: usize) -> Result<(), Fault> {
    if !RATES.contains(&rate) {
        return Err(Fault::Rate(rate));
    }
    if !(1..=MAX_CHANNELS).contains(&channels) {
        return Err(Fault::Channels(channels));
    }
    Ok(())
}

/// Checks a block that begins `position` samples into its stream, and returns its length.
pub(crate) fn check_samples(channels: &[impl AsRef<[f32]>], position: u64) -> Result<usize, Fault> {
    let length = channels.first().map_or(0, |first| first.as_ref().len());
    for (channel, samples) in channels.iter().map(AsRef::as_ref).enumerate() {
        if samples.len() != length {
            return Err(Fault::UnequalChannels(length, samples.len()));
        }
        // A pass with no early exit is vectorised; the search runs only after a failure.
        if !samples.iter().fold(true, |finite, sample| finite & sample.is_finite())
            && let Some(index) = samples.iter().position(|sample| !sample.is_finite())
        {
            return Err(Fault::NotFinite { channel, index: position + index as u64, value: samples[index] });
        }
    }
    Ok(length)
}
