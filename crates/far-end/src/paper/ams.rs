//! Amplitude modulation spectra (AMS), their level, and their deltas (eq. 1 to 3).

use std::collections::VecDeque;
use std::f32::consts::TAU;

use ndarray::{Array2, ArrayView2};
use preenhance_dsp::Window;
use preenhance_kernels::Packed;

use super::bands::BANDS;
use super::filterbank::{Envelopes, FRAME};

/// Modulation amplitudes in each band.
const AMPLITUDES: usize = 15;
/// `D`: the amplitudes, and their deltas across time and across bands.
pub(crate) const DIMENSIONS: usize = 3 * AMPLITUDES;
/// The bins of the 256-point transform that the triangles reach, and the top triangle's centre (400 Hz).
const BINS: usize = 28;
const TOP_BIN: f32 = 25.6;
/// A frame's level is the mean over this many frames on each side: two seconds.
pub(crate) const LEVEL_REACH: usize = 125;
/// Speech is clean where this share of the frames around lies this far (-20 dB) under their level.
const CLEAN_SHARE: f32 = 0.05;
const CLEAN_DEPTH: f32 = 0.1;

/// One frame's modulation amplitudes.
#[derive(Clone)]
pub(crate) struct Frame {
    amplitudes: [[f32; AMPLITUDES]; BANDS],
    /// Whether there is too little noise around the frame to remove any.
    pub clean: bool,
}

/// Turns a stream at 12 kHz into frames that do not depend on its level.
pub(crate) struct Analyser {
    envelopes: Envelopes,
    /// The windowed cosines, and then the sines.
    transform: Array2<f32>,
    triangles: Packed,
    waiting: VecDeque<Frame>,
    /// The sum of each waiting frame's amplitudes, after those of the frames that are within reach before it.
    levels: VecDeque<f32>,
}

impl Analyser {
    pub fn new() -> Self {
        let window = Window::Hann.symmetric(FRAME);
        let transform = Array2::from_shape_fn((2 * BINS, FRAME), |(row, index)| {
            let angle = TAU * (row % BINS * index) as f32 / (2 * FRAME) as f32;
            window[index] * if row < BINS { angle.cos() } else { angle.sin() }
        });
        let spacing = (TOP_BIN - 1.0) / (AMPLITUDES - 1) as f32;
        let triangles = Array2::from_shape_fn((BINS, AMPLITUDES), |(bin, triangle)| {
            (1.0 - ((bin as f32 - 1.0) / spacing - triangle as f32).abs()).max(0.0)
        });
        Self {
            envelopes: Envelopes::new(),
            transform,
            triangles: Packed::new(triangles.view()),
            waiting: VecDeque::new(),
            levels: VecDeque::from(vec![0.0; LEVEL_REACH]),
        }
    }

    /// Takes more samples, and returns the frames whose level is now known, which after the `last` is all.
    pub fn push(&mut self, samples: &[f32], last: bool) -> Vec<Frame> {
        self.envelopes.push(samples, |envelopes| {
            let frame = spectrum(envelopes, &self.transform, &self.triangles);
            self.levels.push_back(frame.amplitudes.as_flattened().iter().sum());
            self.waiting.push_back(frame);
        });
        let ready = self.waiting.len().saturating_sub(if last { 0 } else { LEVEL_REACH });
        let mut frames: Vec<Frame> = self.waiting.drain(..ready).collect();
        for frame in &mut frames {
            // Digital silence says nothing of the level.
            let around = self.levels.iter().take(2 * LEVEL_REACH + 1).filter(|level| level.is_normal());
            let count = around.clone().count() as f32;
            let level = around.clone().sum::<f32>() / count;
            let dips = around.filter(|&&own| own < CLEAN_DEPTH * level).count();
            frame.clean = dips as f32 >= CLEAN_SHARE * count;
            let scale = (BANDS * AMPLITUDES) as f32 / level;
            let normalised = |x: f32| if (x * scale).is_finite() { x * scale } else { 0.0 };
            frame.amplitudes.as_flattened_mut().iter_mut().for_each(|x| *x = normalised(*x));
            self.levels.pop_front();
        }
        frames
    }
}

fn spectrum(envelopes: ArrayView2<f32>, transform: &Array2<f32>, triangles: &Packed) -> Frame {
    let parts = Packed::new(envelopes).product(transform.view());
    let magnitudes = Array2::from_shape_fn((BANDS, BINS), |(band, bin)| {
        (parts[[bin, band]].powi(2) + parts[[BINS + bin, band]].powi(2)).sqrt()
    });
    let mut amplitudes = [[0.0; AMPLITUDES]; BANDS];
    triangles.add_product(magnitudes.view(), 0, ndarray::aview_mut2(&mut amplitudes));
    Frame { amplitudes, clean: false }
}

/// The feature vectors `x(t, l)` of one band, for successive frames of one signal.
pub(crate) fn vectors(frames: &[Frame], band: usize) -> Vec<[f32; DIMENSIONS]> {
    let vector = |(time, frame): (usize, &Frame)| {
        // The first frame and the first band borrow the second's delta.
        let (later, upper) = (time.max(1), band.max(1));
        let (before, after) = (&frames[later - 1], frames.get(later).unwrap_or(frame));
        let mut vector = [0.0; DIMENSIONS];
        for index in 0..AMPLITUDES {
            vector[index] = frame.amplitudes[band][index];
            vector[AMPLITUDES + index] = after.amplitudes[band][index] - before.amplitudes[band][index];
            vector[2 * AMPLITUDES + index] =
                frame.amplitudes[upper][index] - frame.amplitudes[upper - 1][index];
        }
        vector
    };
    frames.iter().enumerate().map(vector).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modulated_tone_peaks_at_its_modulation_frequency_at_any_level() {
        let features = |level: f32| {
            let sample = |index: u16| {
                let wave = |hz: f32| (TAU * hz * f32::from(index) / 12_000.0).sin();
                level * (1.0 + wave(153.0)) * wave(4250.0)
            };
            vectors(&Analyser::new().push(&(0..6000).map(sample).collect::<Vec<_>>(), true), 21)[15]
        };
        let (loud, soft) = (features(0.5), features(1e-4));
        // The triangles are 27.5 Hz apart from 15.6 Hz, and the lowest three hold the envelope's mean.
        assert_eq!((3..AMPLITUDES).max_by(|&a, &b| loud[a].total_cmp(&loud[b])), Some(5));
        assert!(loud.iter().zip(soft).all(|(loud, soft)| (loud - soft).abs() < 1e-2));
    }
}
