//! Values over time and frequency, brought to a panel's pixels.

use ndarray::{Array1, Array2, ArrayView2, s};
use preenhance_dsp::{Stft, Window, decibels};

use crate::axes::{Axes, COLUMNS, ROWS};
use crate::canvas::Colour;

/// The colour of a place that has no value.
const BLANK: Colour = [225, 225, 225];

/// How values become colours. Values beyond its ends take the colours of the ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// From dark at the first value to bright at the second: for levels and masks.
    Between(f32, f32),
    /// From blue at minus this value, through white at zero, to red: for gains in decibels.
    AroundZero(f32),
}

impl Scale {
    pub(crate) fn ends(self) -> (f32, f32) {
        match self {
            Self::Between(low, high) => (low, high),
            Self::AroundZero(limit) => (-limit, limit),
        }
    }

    /// A function from a value to its colour.
    pub(crate) fn palette(self) -> impl Fn(f32) -> Colour {
        let colours: [Colour; 255] = std::array::from_fn(|at| match self {
            Self::Between(..) => colorous::MAGMA.eval_rational(at, 255).into_array(),
            Self::AroundZero(_) => colorous::RED_BLUE.eval_rational(254 - at, 255).into_array(),
        });
        let (low, high) = self.ends();
        move |value| {
            let at = ((value - low) / (high - low) * 255.0) as usize;
            if value.is_nan() { BLANK } else { colours[at.min(254)] }
        }
    }
}

/// Values on a grid of frames and bands, such as gains or a mask.
#[derive(Clone, Copy, Debug)]
pub struct HeatMap<'a> {
    /// The panel's heading.
    pub title: &'a str,
    /// What the colour bar measures, such as `dB`.
    pub unit: &'a str,
    /// One row for each frame, and one column for each band.
    pub values: ArrayView2<'a, f32>,
    /// The time from one frame to the next. The first is centred on time zero.
    pub step_seconds: f64,
    /// Each band's centre frequency, rising.
    pub centres_hz: &'a [f32],
    /// The colours.
    pub scale: Scale,
}

impl HeatMap<'_> {
    /// The panel's values, by column and row: each the mean of the frames in its nearest band.
    pub(crate) fn pixels(&self, axes: Axes) -> Array2<f32> {
        let (frames, bands) = (self.values.nrows(), self.values.ncols().min(self.centres_hz.len()));
        let mut pixels = Array2::from_elem((COLUMNS, ROWS), f32::NAN);
        if frames == 0 || bands == 0 {
            return pixels;
        }
        let borders: Vec<f32> =
            self.centres_hz[..bands].windows(2).map(|two| two[0].midpoint(two[1])).collect();
        let band_of: Vec<usize> =
            (0..ROWS).map(|row| borders.partition_point(|&hz| hz < axes.hz(row))).collect();
        let frame = |column| ((axes.time(column) / self.step_seconds).round() as usize).min(frames - 1);
        for ((column, row), pixel) in pixels.indexed_iter_mut() {
            let span = frame(column)..frame(column + 1).max(frame(column) + 1);
            *pixel = self.values.slice(s![span, band_of[row]]).mean().unwrap_or(f32::NAN);
        }
        pixels
    }
}

/// Levels by column and row, in decibels against a full-scale sine.
pub(crate) fn spectrogram(samples: &[f32], rate: u32, axes: Axes) -> Array2<f32> {
    // Windows of 24 ms show both the harmonics of most voices and the onsets of consonants.
    let (hop, overlap) = ((rate as usize / 250).max(1), 6);
    let mut stft = Stft::new(Window::Hann, hop, overlap);
    let bin_hz = rate as f32 / stft.size() as f32;
    let bins: Vec<usize> = (0..=ROWS).map(|row| (axes.hz(row) / bin_hz).round() as usize).collect();
    let mut sums = Array2::<f32>::zeros((COLUMNS, ROWS));
    let mut counts = Array1::<usize>::zeros(COLUMNS);
    stft.analyse(samples, |frame, spectrum| {
        let edge = |frame: usize| axes.column((frame as f64 - 0.5) * hop as f64 / f64::from(rate));
        for column in edge(frame)..=edge(frame + 1) {
            counts[column] += 1;
            for (sum, edges) in sums.row_mut(column).iter_mut().zip(bins.windows(2)) {
                let band = spectrum.get(edges[1]..=edges[0].min(spectrum.len() - 1)).unwrap_or_default();
                *sum += band.iter().map(|bin| bin.norm_sqr()).sum::<f32>() / band.len().max(1) as f32;
            }
        }
    });
    let full_scale = ((hop * overlap) as f64 / 4.0).powi(2);
    for (mut column, count) in sums.outer_iter_mut().zip(counts) {
        column.mapv_inplace(|sum| decibels(f64::from(sum) / full_scale / count.max(1) as f64) as f32);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    const AXES: Axes = Axes { seconds: 1.0, top_hz: 8000.0 };

    #[test]
    fn a_tone_lies_at_its_time_frequency_and_level() {
        let wave = |at: usize| 0.1 * (std::f32::consts::TAU * at as f32 / 8.0).sin();
        let samples: Vec<f32> = (0..16_000).map(|at| if at > 8000 { wave(at) } else { 0.0 }).collect();
        let levels = spectrogram(&samples, 16_000, AXES);
        let level = |time, hz| levels[(AXES.column(time), AXES.row(hz))];
        assert!((level(0.7, 2000.0) + 20.0).abs() < 3.0);
        assert!(level(0.4, 2000.0) < -70.0 && level(0.7, 1000.0) < -70.0);
    }

    #[test]
    fn a_heat_map_puts_each_value_at_its_frame_and_band() {
        let values = ndarray::array![[1.0, 2.0], [3.0, 4.0]];
        let (values, centres_hz, scale) = (values.view(), &[500.0, 3000.0], Scale::AroundZero(4.0));
        let pixels =
            HeatMap { title: "", unit: "", values, step_seconds: 1.0, centres_hz, scale }.pixels(AXES);
        let places = [(0.1, 500.0), (0.1, 3000.0), (0.9, 500.0), (0.9, 3000.0)];
        assert_eq!(places.map(|(time, hz)| pixels[(AXES.column(time), AXES.row(hz))]), [1.0, 2.0, 3.0, 4.0]);
    }
}
