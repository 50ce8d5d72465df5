//! Windows, and the Fourier transform of one frame.

use std::f64::consts::TAU;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use serde::{Deserialize, Serialize};

/// Keeps every plan, since making one costs as much as some hundred transforms.
static PLANNER: LazyLock<Mutex<RealFftPlanner<f32>>> = LazyLock::new(|| Mutex::new(RealFftPlanner::new()));

/// The shape of an analysis window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Window {
    /// A raised cosine.
    Hann,
    /// A raised cosine on a pedestal.
    Hamming,
    /// Kaldi's default: Hann to the power 0.85.
    Povey,
    /// The square root of Hann.
    Sine,
    /// Three cosines, with low side lobes.
    Blackman,
    /// No taper.
    Rectangular,
}

impl Window {
    /// The window whose first and last samples are equal, as feature extractors use it.
    pub fn symmetric(self, length: usize) -> Vec<f32> {
        self.sampled(length, length.max(2) - 1)
    }

    /// The window that overlaps evenly with its shifted copies, as resynthesis needs it.
    pub fn periodic(self, length: usize) -> Vec<f32> {
        self.sampled(length, length)
    }

    fn sampled(self, length: usize, period: usize) -> Vec<f32> {
        let value = |cosine: f64| match self {
            Self::Hann => 0.5 - 0.5 * cosine,
            Self::Hamming => 0.54 - 0.46 * cosine,
            Self::Povey => (0.5 - 0.5 * cosine).powf(0.85),
            Self::Sine => (0.5 - 0.5 * cosine).sqrt(),
            Self::Blackman => 0.34 - 0.5 * cosine + 0.16 * cosine * cosine,
            Self::Rectangular => 1.0,
        };
        (0..length).map(|index| value((TAU * index as f64 / period as f64).cos()) as f32).collect()
    }
}

/// The smallest size, at least `length`, that is 4, 5 or 6 times a power of two.
pub fn fast_size(length: usize) -> usize {
    let power = length.max(16).next_power_of_two();
    [power / 8 * 5, power / 8 * 6].into_iter().find(|&size| size >= length).unwrap_or(power)
}

/// Transforms frames of one size, without allocating.
#[derive(Clone)]
pub struct FrameTransform {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Option<Arc<dyn ComplexToReal<f32>>>,
    samples: Vec<f32>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl FrameTransform {
    /// A transform of `size` samples to `size / 2 + 1` bins.
    pub fn new(size: usize) -> Self {
        let forward = PLANNER.lock().unwrap_or_else(PoisonError::into_inner).plan_fft_forward(size);
        let (samples, bins, scratch) =
            (forward.make_input_vec(), forward.make_output_vec(), forward.make_scratch_vec());
        Self { forward, inverse: None, samples, bins, scratch }
    }

    /// The spectrum of `frame` times `window`, padded with zeros. Change it in place before
    /// [`FrameTransform::inverse`] to filter the frame.
    #[inline(always)]
    pub fn forward(&mut self, frame: &[f32], window: &[f32]) -> &mut [Complex32] {
        for ((sample, x), weight) in self.samples.iter_mut().zip(frame).zip(window) {
            *sample = x * weight;
        }
        let used = frame.len().min(window.len()).min(self.samples.len());
        self.samples[used..].fill(0.0);
        // It fails only on buffers of the wrong length, and the plan made these.
        let _ = self.forward.process_with_scratch(&mut self.samples, &mut self.bins, &mut self.scratch);
        &mut self.bins
    }

    /// The samples of the last spectrum, multiplied by the transform's size. The spectrum is used up.
    pub fn inverse(&mut self) -> &[f32] {
        let inverse = self.inverse.get_or_insert_with(|| {
            PLANNER.lock().unwrap_or_else(PoisonError::into_inner).plan_fft_inverse(self.samples.len())
        });
        self.scratch.resize(self.scratch.len().max(inverse.get_scratch_len()), Complex32::ZERO);
        // Its one other complaint, an imaginary part in an outer bin, is dropped, as it should be.
        let _ = inverse.process_with_scratch(&mut self.bins, &mut self.samples, &mut self.scratch);
        &self.samples
    }
}
