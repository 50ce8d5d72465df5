//! The paper's filterbank, and the frames of its bands' envelopes.

use std::f64::consts::PI;

use ndarray::{Array2, ArrayView2, arr1, aview2};
use preenhance_dsp::Window;
use preenhance_kernels::vectorised;

use super::bands::{BANDS, criteria, edge_hz, warped};

/// The bands, rounded up to whole vectors. All are filtered at once.
pub(crate) const LANES: usize = 32;
/// Envelope samples in a frame, at 4 kHz.
pub(crate) const FRAME: usize = 128;
/// A filter's state is cleared under this, before its decay reaches the slow subnormal numbers.
const NEGLIGIBLE: f32 = 1e-25;

type Lanes = [f32; LANES];

/// One second-order section of every band, in the transposed direct form.
#[derive(Clone, Copy, Default)]
struct Section {
    feed_forward: [Lanes; 3],
    feedback: [Lanes; 2],
    state: [Lanes; 2],
}

impl Section {
    #[inline(always)]
    fn filter(&mut self, values: &mut Lanes) {
        let Self { feed_forward: [b0, b1, b2], feedback: [a1, a2], state: [first, second] } = self;
        for lane in 0..LANES {
            let (x, y) = (values[lane], b0[lane] * values[lane] + first[lane]);
            first[lane] = b1[lane] * x - a1[lane] * y + second[lane];
            second[lane] = b2[lane] * x - a2[lane] * y;
            values[lane] = y;
        }
    }

    /// Makes one band the bilinear transform of `(high_pass s² + band_pass s) / (s² + damping s + square)`.
    fn set(&mut self, band: usize, [high_pass, band_pass, damping, square]: [f64; 4]) {
        let scaled = |x: f64| (x / (1.0 + damping + square)) as f32;
        for (taps, x) in
            self.feed_forward.iter_mut().zip([high_pass + band_pass, -2.0 * high_pass, high_pass - band_pass])
        {
            taps[band] = scaled(x);
        }
        for (taps, x) in self.feedback.iter_mut().zip([2.0 * (square - 1.0), 1.0 - damping + square]) {
            taps[band] = scaled(x);
        }
    }
}

/// The three analogue sections of a band's sixth-order Butterworth filter, as [`Section::set`] takes them.
fn design(band: usize) -> [[f64; 4]; 3] {
    let low = warped(edge_hz(band));
    if band + 1 == BANDS {
        return [1.0, 3.0, 5.0].map(|odd| [1.0, 0.0, 2.0 * low * (odd * PI / 12.0).sin(), low * low]);
    }
    let high = warped(edge_hz(band + 1));
    let (width, centre_square) = (high - low, low * high);
    // The prototype's real pole gives the middle section. Each of its poles p = (-1 ± i√3) / 2 splits into
    // the roots of s² - p width s + centre², whose discriminant is `re + i im`.
    let (re, im) = (-0.5 * width * width - 4.0 * centre_square, -(0.75f64.sqrt()) * width * width);
    let root = ((0.5 * (re.hypot(im) + re)).sqrt(), -(0.5 * (re.hypot(im) - re)).sqrt());
    let side = |sign: f64| {
        let pole = (0.5 * (-0.5 * width + sign * root.0), 0.5 * (0.75f64.sqrt() * width + sign * root.1));
        [0.0, width, -2.0 * pole.0, pole.0 * pole.0 + pole.1 * pole.1]
    };
    [[0.0, width, width, centre_square], side(1.0), side(-1.0)]
}

/// Filters a stream at 12 kHz, rectifies each band, and decimates it by three.
pub(crate) struct Envelopes {
    sections: [Section; 3],
    /// The present and the next envelope sample, as far as they are summed.
    sums: [Lanes; 2],
    phase: usize,
    frame: Vec<Lanes>,
}

impl Envelopes {
    pub fn new() -> Self {
        let mut sections = [Section::default(); 3];
        for band in 0..BANDS {
            sections.iter_mut().zip(design(band)).for_each(|(section, analogue)| section.set(band, analogue));
        }
        Self { sections, sums: [[0.0; LANES]; 2], phase: 0, frame: vec![[0.0; LANES]; FRAME / 2] }
    }

    /// Shows `visit` each frame that `samples` complete, as [`FRAME`] rows of [`LANES`] columns.
    pub fn push(&mut self, samples: &[f32], mut visit: impl FnMut(ArrayView2<f32>)) {
        let mut rest = samples;
        while !rest.is_empty() {
            let (now, later) = rest.split_at(rest.len().min(3 * (FRAME - self.frame.len()) - self.phase));
            vectorised(
                #[inline(always)]
                || {
                    for &sample in now {
                        self.step(sample);
                    }
                },
            );
            if self.frame.len() == FRAME {
                visit(aview2(&self.frame));
                self.frame.drain(..FRAME / 2);
                let states = self.sections.iter_mut().flat_map(|section| section.state.as_flattened_mut());
                states.filter(|x| !(NEGLIGIBLE..f32::MAX).contains(&x.abs())).for_each(|x| *x = 0.0);
            }
            rest = later;
        }
    }

    #[inline(always)]
    fn step(&mut self, sample: f32) {
        let mut values = [sample; LANES];
        for section in &mut self.sections {
            section.filter(&mut values);
        }
        // The low-pass is a triangle, whose double zero at 4 kHz covers all that would fold under 400 Hz.
        let (present, next) = ((3 - self.phase) as f32 / 9.0, self.phase as f32 / 9.0);
        let [now, later] = &mut self.sums;
        for lane in 0..LANES {
            now[lane] += present * values[lane].abs();
            later[lane] += next * values[lane].abs();
        }
        self.phase = (self.phase + 1) % 3;
        if self.phase == 0 {
            self.frame.push(self.sums[0]);
            self.sums = [self.sums[1], [0.0; LANES]];
        }
    }
}

/// The envelope energy of each frame and band of a whole signal.
fn energies(samples: &[f32]) -> Array2<f32> {
    let (window, mut rows) = (Window::Hann.periodic(FRAME), Vec::new());
    Envelopes::new().push(samples, |frame| {
        let mut sums = [0.0; BANDS];
        for (row, weight) in frame.outer_iter().zip(&window) {
            let row = row.to_slice().unwrap_or_default();
            sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += weight * x * x);
        }
        rows.push(sums);
    });
    Array2::from(rows)
}

/// Each unit's true SNR `ξ`, as a power ratio over its band's criterion: the target's units are those from one up.
pub(crate) fn margins(speech: &[f32], noise: &[f32]) -> Array2<f32> {
    let criteria = arr1(&criteria());
    energies(speech) / (energies(noise) * criteria + 1e-20)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paper::bands::{RATE, response};

    #[test]
    fn tones_pass_as_a_butterworth_filter_lets_them() {
        for hz in [131.0, 471.0, 1217.0, 2186.0, 5471.0] {
            let tone: Vec<f32> = (0..6000)
                .map(|index| (2.0 * PI * hz * f64::from(index) / f64::from(RATE)).sin() as f32)
                .collect();
            let mut means = ndarray::Array1::zeros(LANES);
            Envelopes::new().push(&tone, |frame| means = frame.mean_axis(ndarray::Axis(0)).unwrap());
            for band in 0..BANDS {
                let (gain, expected) = (means[band] * PI as f32 / 2.0, response(band, hz as f32).sqrt());
                assert!((gain - expected).abs() < 0.02 * expected + 1e-4, "{hz} Hz, band {band}: {gain}");
            }
        }
        assert!((response(14, 2186.0) - 0.5).abs() < 0.01);
    }
}
