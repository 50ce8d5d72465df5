//! Where times and frequencies lie in a panel.

use preenhance_dsp::{hz_to_mel, mel_to_hz};

/// A panel's size in pixels.
pub(crate) const COLUMNS: usize = 1100;
pub(crate) const ROWS: usize = 200;

/// Time runs evenly to the right, and frequency upwards on the mel scale.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axes {
    pub seconds: f64,
    pub top_hz: f32,
}

impl Axes {
    pub fn column(self, time: f64) -> usize {
        ((time / self.seconds * COLUMNS as f64) as usize).min(COLUMNS - 1)
    }

    pub fn time(self, column: usize) -> f64 {
        column as f64 / COLUMNS as f64 * self.seconds
    }

    pub fn row(self, hz: f32) -> usize {
        (((1.0 - hz_to_mel(hz) / hz_to_mel(self.top_hz)) * ROWS as f32) as usize).min(ROWS - 1)
    }

    /// The frequency at the top of `row`.
    pub fn hz(self, row: usize) -> f32 {
        mel_to_hz(hz_to_mel(self.top_hz) * (1.0 - row as f32 / ROWS as f32))
    }
}

/// At most `most + 1` round values from `low` to `high`, with their labels.
pub(crate) fn ticks(low: f64, high: f64, most: usize) -> Vec<(f64, String)> {
    let least_step = (high - low) / most as f64;
    if !(least_step.is_normal() && least_step > 0.0) {
        return Vec::new();
    }
    let decade = 10_f64.powf(least_step.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|unit| unit * decade).into_iter().find(|&step| step >= least_step);
    let step = step.unwrap_or(10.0 * decade);
    let decimals = (-step.log10().floor()) as usize;
    let values =
        ((low / step).ceil() as i64..=(high / step + 1e-6).floor() as i64).map(|at| at as f64 * step);
    values.map(|value| (value, format!("{value:.decimals$}").replace('-', "−"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round() {
        let labels =
            |low, high| ticks(low, high, 5).into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ");
        assert_eq!(labels(0.0, 1.0), "0.0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(labels(-24.0, 24.0), "−20 −10 0 10 20");
        assert_eq!(labels(0.0, 0.0), "");
    }
}
