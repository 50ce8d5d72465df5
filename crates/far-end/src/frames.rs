//! The frames that every mask is made of: 32 ms long and 16 ms apart, at the signal's own rate.
//!
//! Frame `j` is centred on sample `j * hop`. As frames last equally long at every rate, bin `k` always lies
//! at `31.25 k` Hz, and the signal itself is never resampled.

use preenhance_dsp::{Complex32, FrameTransform, Window};

/// Seconds from one frame of a mask to the next.
pub(crate) const FRAME_SECONDS: f64 = 0.016;
/// Hertz from one bin to the next.
pub(crate) const BIN_HZ: f32 = 31.25;

/// Samples from one frame to the next: the largest even number that lasts no more than 16 ms.
pub(crate) fn hop(rate: u32) -> usize {
    2 * (rate as usize / 125)
}

/// The rate at which [`hop`] samples last exactly 16 ms. Analysis takes the signal to have this rate, which
/// is 0.2% low for 44.1 kHz and its halves, and exact for the multiples of 1 kHz.
pub(crate) fn nominal_rate(rate: u32) -> u32 {
    rate / 125 * 125
}

/// Cuts a stream into frames under a sine window, and transforms them.
pub(crate) struct Frames {
    hop: usize,
    window: Vec<f32>,
    transform: FrameTransform,
    /// Each channel, from the start of the oldest frame that is still needed.
    pending: Vec<Vec<f32>>,
}

impl Frames {
    pub fn new(rate: u32, channels: usize) -> Self {
        let hop = hop(rate);
        Self {
            hop,
            window: Window::Sine.periodic(2 * hop),
            transform: FrameTransform::new(2 * hop),
            pending: vec![vec![0.0; hop]; channels],
        }
    }

    pub fn hop(&self) -> usize {
        self.hop
    }

    pub fn channels(&self) -> usize {
        self.pending.len()
    }

    pub fn push(&mut self, channels: &[&[f32]]) {
        self.pending.iter_mut().zip(channels).for_each(|(pending, new)| pending.extend_from_slice(new));
    }

    /// The number of whole frames that are waiting.
    pub fn ready(&self) -> usize {
        self.pending[0].len() / self.hop - 1
    }

    /// The spectrum of a waiting frame.
    pub fn spectrum(&mut self, channel: usize, frame: usize) -> &mut [Complex32] {
        self.transform.forward(&self.pending[channel][frame * self.hop..], &self.window)
    }

    /// Adds the last spectrum's samples, under the window again, to the start of `sum`.
    pub fn overlap_add(&mut self, sum: &mut [f32]) {
        let scale = 0.5 / self.hop as f32;
        for ((sum, x), weight) in sum.iter_mut().zip(self.transform.inverse()).zip(&self.window) {
            *sum += x * weight * scale;
        }
    }

    /// Forgets the oldest frames.
    pub fn consume(&mut self, frames: usize) {
        for pending in &mut self.pending {
            pending.drain(..frames * self.hop);
        }
    }
}
