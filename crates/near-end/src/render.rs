//! Applies one piece's gains to its samples, at their own rate, and holds the result to its budget.

use ndarray::{Array1, Array2, ArrayView2};
use preenhance_audio::Signal;
use preenhance_dsp::{MelBands, Stft, Window, decibels, limit_to_energy};
use preenhance_kernels::{exp, zip};

use crate::bands::{BANDS, DECIBELS_PER_UNIT, FRAME_SECONDS, GRID};
use crate::bounds::{GAIN_RANGE, TOP_GAIN, boost};
use crate::job::Job;
use crate::levels::{plain_energy, weighted_share};
use crate::pieces::Piece;
use crate::settings::Budget;

/// The highest sample that every encoding holds.
pub(crate) const FULL_SCALE: f32 = 32_767.0 / 32_768.0;
/// The filter is renewed 200 times a second, on frames of this many such steps.
const OVERLAP: usize = 5;
/// Where a piece meets a tone or the next piece, it fades to the input in this many seconds.
const JOIN_SECONDS: f32 = 0.003;

/// One piece of the input, and of the output that is made of it.
pub(crate) struct Samples<'a> {
    /// The input and its rate, if that is not the output's.
    original: Option<(Vec<&'a [f32]>, u32)>,
    /// The input at the output's rate, which is changed in place.
    output: Vec<&'a mut [f32]>,
    rate: u32,
    /// Whether something lies before the piece, and after it.
    joins: (bool, bool),
}

/// Each piece's share of the input and of the output.
pub(crate) fn divide<'a>(
    original: Option<&'a Signal>,
    output: &'a mut [Vec<f32>],
    rate: u32,
    pieces: &[Piece],
    joins: (bool, bool),
) -> Vec<Samples<'a>> {
    let length = output.first().map_or(0, Vec::len);
    let (mut rests, mut done): (Vec<&mut [f32]>, _) = (output.iter_mut().map(Vec::as_mut_slice).collect(), 0);
    let share = |piece: &Piece| {
        let samples = |rate: u32, length: usize| {
            let sample = |seconds: f64| ((seconds * f64::from(rate)).round() as usize).min(length);
            sample(piece.seconds.start)..sample(piece.seconds.end)
        };
        let to = samples(rate, length);
        let taken = rests.iter_mut().filter_map(|rest| rest.split_off_mut(..to.end - done));
        let output = taken.map(|taken| &mut taken[to.start - done..]).collect();
        done = to.end;
        let original = original.map(|speech| {
            let from = samples(speech.rate(), speech.len());
            (speech.channels().iter().map(|channel| &channel[from.clone()]).collect(), speech.rate())
        });
        Samples { original, output, rate, joins: (joins.0 || to.start > 0, joins.1 || to.end < length) }
    };
    pieces.iter().map(share).collect()
}

impl Samples<'_> {
    /// The input and its rate, until the piece is rendered.
    pub fn input(&self) -> (Vec<&[f32]>, u32) {
        self.original
            .clone()
            .unwrap_or_else(|| (self.output.iter().map(|channel| &channel[..]).collect(), self.rate))
    }

    /// Renders gains from [`finish_gains`](crate::bounds::finish_gains). Returns them in decibels.
    pub fn render(&mut self, job: &Job, log_gains: Array2<f32>) -> Array2<f32> {
        let mut filtered = self.filter(job, log_gains.view());
        let (input, input_rate) = self.input();
        let mut wanted = plain_energy(&input, input_rate) * f64::from(boost(job).exp());
        let before = plain_energy(&filtered, self.rate);
        if job.settings.budget == Budget::Loudness {
            wanted *= weighted_share(&input, input_rate) / weighted_share(&filtered, self.rate).max(1e-9);
        }
        let total = wanted * filtered.len() as f64 * f64::from(self.rate);
        limit_to_energy(
            &mut filtered.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
            self.rate,
            job.ceiling,
            total,
        );
        let correction = decibels(plain_energy(&filtered, self.rate)) - decibels(before);

        let ramp = (JOIN_SECONDS * self.rate as f32).max(1.0);
        for (output, mut new) in self.output.iter_mut().zip(filtered) {
            for step in 0..(ramp as usize).min(new.len()) {
                for (joins, index) in [(self.joins.0, step), (self.joins.1, new.len() - 1 - step)] {
                    if joins {
                        new[index] = output[index] + (new[index] - output[index]) * step as f32 / ramp;
                    }
                }
            }
            output.copy_from_slice(&new);
        }
        log_gains * DECIBELS_PER_UNIT + correction as f32
    }

    fn filter(&self, job: &Job, log_gains: ArrayView2<f32>) -> Vec<Vec<f32>> {
        let timing = GRID.settings();
        let mut stft = Stft::new(Window::Hann, (self.rate as usize + 100) / 200, OVERLAP);
        let mel = MelBands::new(BANDS, timing.low_hz, timing.high_hz, self.rate, stft.size());
        // The cap is reached a little under the top, since a frame's spectrum leaks.
        let top = |share: f32| (share * timing.high_hz * stft.size() as f32 / self.rate as f32) as usize;
        let (slope_from, slope_to) = (top(0.93), top(0.99));
        let cap = |bin: usize| {
            let room = slope_to.saturating_sub(bin) as f32 / (slope_to - slope_from).max(1) as f32;
            if self.rate > timing.rate { TOP_GAIN * job.depth + room * GAIN_RANGE.1 } else { f32::MAX }
        };
        let caps: Vec<f32> = (0..=stft.size() / 2).map(cap).collect();
        let first = (job.piece.seconds.start - timing.boundary(job.piece.frames.start)) / FRAME_SECONDS - 0.5;
        let step = stft.hop() as f64 / f64::from(self.rate) / FRAME_SECONDS;
        let (last, mut bands, mut gains) = (log_gains.nrows() - 1, Array1::zeros(BANDS), caps.clone());
        let filter = |channel: &&mut [f32]| {
            stft.filter(channel, |frame, bins| {
                let position = (first + frame as f64 * step).clamp(0.0, last as f64);
                let (below, fraction) = (position as usize, position.fract() as f32);
                ndarray::Zip::from(&mut bands)
                    .and(log_gains.row(below))
                    .and(log_gains.row(last.min(below + 1)))
                    .for_each(|gain, early, late| *gain = early + fraction * (late - early));
                mel.spread(bands.as_slice().unwrap_or_default(), &mut gains);
                zip(&mut gains[..], &caps[..], |gain, cap| exp(0.5 * if gain < cap { gain } else { cap }));
                bins.iter_mut().zip(&gains).for_each(|(bin, gain)| *bin *= gain);
            })
        };
        self.output.iter().map(filter).collect()
    }
}
