//! Applies a mask to a stream, with zero phase and no shift.

use ndarray::{Array2, ArrayView2, Axis};
use preenhance_dsp::MelBands;
use preenhance_kernels::Packed;

use crate::context::features;
use crate::frames::{BIN_HZ, Frames, hop};
use crate::paper::bands as paper;

/// The bands of a mask, and how their values spread to the bins. The top band's value holds above it.
pub(crate) enum Layout {
    /// The network's fine bands.
    Fine(MelBands),
    /// The paper's bands. Each bin's share of each is the response of its filter, run forwards and backwards,
    /// over the sum of all, so that a mask of ones changes nothing.
    Paper(Packed),
}

impl Layout {
    pub fn fine(rate: u32) -> Self {
        Self::Fine(features::bands(rate))
    }

    pub fn paper(rate: u32) -> Self {
        let shape = (paper::BANDS, hop(rate) + 1);
        let responses =
            Array2::from_shape_fn(shape, |(band, bin)| paper::response(band, bin as f32 * BIN_HZ));
        Self::Paper(Packed::new((&responses / &responses.sum_axis(Axis(0))).view()))
    }

    pub fn centres_hz(&self) -> Vec<f32> {
        match self {
            Self::Fine(bands) => bands.centres_hz().to_vec(),
            Self::Paper(_) => (0..paper::BANDS).map(paper::centre_hz).collect(),
        }
    }

    fn spread(&self, frame: ArrayView2<f32>, bins: &mut [f32]) {
        match self {
            Self::Fine(bands) => bands.spread(frame.to_slice().unwrap_or_default(), bins),
            Self::Paper(shares) => {
                bins.fill(0.0);
                shares.add_product(frame, 0, ndarray::aview_mut1(bins).insert_axis(Axis(0)));
            }
        }
    }
}

/// Holds the input until its frames' mask is known, and overlaps the masked frames.
pub(crate) struct Synthesis {
    pub frames: Frames,
    pub layout: Layout,
    /// The gain where the mask is zero.
    floor: f32,
    /// For each channel, the second half of the last frame. There is none before the first.
    tails: Vec<Vec<f32>>,
}

impl Synthesis {
    pub fn new(rate: u32, channels: usize, layout: Layout, floor: f32) -> Self {
        Self { frames: Frames::new(rate, channels), layout, floor, tails: vec![Vec::new(); channels] }
    }

    /// Masks the oldest waiting frames, and returns each channel's samples that are now complete.
    pub fn apply(&mut self, mask: ArrayView2<f32>) -> Vec<Vec<f32>> {
        let hop = self.frames.hop();
        // The first frame's first half lies before the signal.
        let early = if self.tails[0].is_empty() { hop } else { 0 };
        if mask.is_empty() {
            return vec![Vec::new(); self.tails.len()];
        }
        let mut sums = std::mem::take(&mut self.tails);
        sums.iter_mut().for_each(|sum| sum.resize((mask.nrows() + 1) * hop, 0.0));
        let mut values = vec![0.0; hop + 1];
        for (frame, row) in mask.axis_chunks_iter(Axis(0), 1).enumerate() {
            self.layout.spread(row, &mut values);
            for (channel, sum) in sums.iter_mut().enumerate() {
                for (bin, value) in self.frames.spectrum(channel, frame).iter_mut().zip(&values) {
                    *bin *= self.floor + (1.0 - self.floor) * value;
                }
                self.frames.overlap_add(&mut sum[frame * hop..]);
            }
        }
        self.frames.consume(mask.nrows());
        for sum in &mut sums {
            self.tails.push(sum.split_off(mask.nrows() * hop));
            sum.drain(..early);
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(rate: u32, layout: Layout, input: &[f32], value: impl Fn(f32) -> f32) -> Vec<f32> {
        let centres = layout.centres_hz();
        let mut synthesis = Synthesis::new(rate, 1, layout, 0.0);
        synthesis.frames.push(&[input]);
        let shape = (synthesis.frames.ready(), centres.len());
        synthesis.apply(Array2::from_shape_fn(shape, |(_, band)| value(centres[band])).view()).remove(0)
    }

    #[test]
    fn a_mask_of_ones_gives_back_the_input() {
        let mut random = fastrand::Rng::with_seed(1);
        let input: Vec<f32> = (0..5000).map(|_| random.f32() - 0.5).collect();
        for rate in [4000, 8000, 11_025, 16_000, 44_100] {
            for layout in [Layout::fine(rate), Layout::paper(rate)] {
                let output = masked(rate, layout, &input, |_| 1.0);
                assert!(output.len() > 3000 && output.iter().zip(&input).all(|(y, x)| (y - x).abs() < 1e-5));
            }
        }
    }

    #[test]
    fn a_low_tone_is_removed_and_what_lies_above_the_bands_follows_the_top_one() {
        let tone =
            |hz: f64, index: usize| (std::f64::consts::TAU * hz * index as f64 / 48_000.0).sin() as f32;
        let input: Vec<f32> = (0..9000).map(|index| tone(500.0, index) + tone(15_000.0, index)).collect();
        for layout in [Layout::fine(48_000), Layout::paper(48_000)] {
            let output = masked(48_000, layout, &input, |hz| f32::from(hz > 3000.0));
            assert!((2000..7000).all(|index| (output[index] - tone(15_000.0, index)).abs() < 0.01));
        }
    }
}
