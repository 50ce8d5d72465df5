//! Analysis and time-varying filtering of a whole signal, by weighted overlap-add.

use realfft::num_complex::Complex32;

use crate::spectrum::{FrameTransform, Window, fast_size};

/// A short-time Fourier transform. Frame `j` is centred on sample `j * hop`, and zeros lie beyond the ends.
#[derive(Clone)]
pub struct Stft {
    hop: usize,
    size: usize,
    analysis: Vec<f32>,
    synthesis: Vec<f32>,
    transform: FrameTransform,
}

impl Stft {
    /// Frames of `overlap * hop` samples. The overlap is at least 2.
    pub fn new(window: Window, hop: usize, overlap: usize) -> Self {
        let hop = hop.max(1);
        let analysis = window.periodic(hop * overlap.max(2));
        let size = fast_size(analysis.len());
        let coverage = |index: usize| analysis[index % hop..].iter().step_by(hop).map(|x| x * x).sum::<f32>();
        let synthesis =
            (0..analysis.len()).map(|index| analysis[index] / (coverage(index) * size as f32)).collect();
        Self { hop, size, analysis, synthesis, transform: FrameTransform::new(size) }
    }

    /// Samples from one frame to the next.
    pub fn hop(&self) -> usize {
        self.hop
    }

    /// The transform's size: bin `k` lies at `k / size` of the sample rate.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Shows `visit` the index and the spectrum of each frame that is centred in `samples`.
    pub fn analyse(&mut self, samples: &[f32], mut visit: impl FnMut(usize, &[Complex32])) {
        let lead = self.analysis.len() / 2;
        let opening = self.padded(&samples[..samples.len().min(self.analysis.len())], lead);
        for (frame, centre) in (0..samples.len()).step_by(self.hop).enumerate() {
            let from = centre.checked_sub(lead).map_or_else(|| &opening[centre..], |start| &samples[start..]);
            visit(frame, self.transform.forward(from, &self.analysis));
        }
    }

    /// Lets `change` alter each frame's spectrum, and returns as many samples, with no delay.
    ///
    /// Frames that are centred before the start get the index 0, and some are centred after the end.
    pub fn filter(&mut self, samples: &[f32], mut change: impl FnMut(usize, &mut [Complex32])) -> Vec<f32> {
        let length = self.analysis.len();
        let early = length / 2 / self.hop;
        let lead = length / 2 + early * self.hop;
        // Each frame is read before the output that it completes is written over it.
        let mut buffer = self.padded(samples, lead);
        let mut sum = vec![0.0; length];
        for (frame, start) in (0..lead + samples.len()).step_by(self.hop).enumerate() {
            change(frame.saturating_sub(early), self.transform.forward(&buffer[start..], &self.analysis));
            for ((sum, x), weight) in sum.iter_mut().zip(self.transform.inverse()).zip(&self.synthesis) {
                *sum += x * weight;
            }
            buffer[start..start + self.hop].copy_from_slice(&sum[..self.hop]);
            sum.copy_within(self.hop.., 0);
            sum[length - self.hop..].fill(0.0);
        }
        buffer.drain(..lead);
        buffer.truncate(samples.len());
        buffer
    }

    fn padded(&self, samples: &[f32], lead: usize) -> Vec<f32> {
        let mut padded = vec![0.0; lead + samples.len() + self.analysis.len()];
        padded[lead..lead + samples.len()].copy_from_slice(samples);
        padded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unchanged_spectra_give_back_the_signal() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let samples: Vec<f32> = (0..random.usize(0..900)).map(|_| random.f32() - 0.5).collect();
            let mut stft = Stft::new(Window::Hann, random.usize(2..120), random.usize(2..6));
            let output = stft.filter(&samples, |_, _| ());
            assert_eq!(output.len(), samples.len());
            assert!(output.iter().zip(&samples).all(|(y, x)| (y - x).abs() < 1e-5));
        }
    }

    #[test]
    fn a_frame_is_centred_on_its_hop() {
        let mut samples = vec![0.0; 1000];
        samples[400] = 1.0;
        let mut levels = Vec::new();
        Stft::new(Window::Hann, 80, 5).analyse(&samples, |_, bins| levels.push(bins[3].norm()));
        assert!((levels[5] - 1.0).abs() < 1e-5 && (levels[4] - levels[6]).abs() < 1e-5);
    }
}
