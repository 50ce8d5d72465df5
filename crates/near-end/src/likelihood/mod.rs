//! The method of Petkov, Henter and Kleijn: for each word, band gains and then phone gains that make the
//! noisy speech likely under the aligner's model of clean speech.

mod objective;
mod solver;

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use preenhance_aligner::{AcousticModel, Word};
use preenhance_dsp::{BandPowers, hz_to_mel};
use preenhance_gmm::DiagonalScorer;

use self::objective::{Sentence, Stay};
use self::solver::maximise;
use crate::analysis::Analysis;
use crate::bands::{BANDS, GRID, frames_between, smooth_in_time};
use crate::constraint::spend;
use crate::estimator::{Channel, looped};
use crate::job::{Choice, Job};
use crate::noise::Noise;
use crate::report::Objective;
use crate::settings::Effort;

/// The starting filter's peak, and its slopes below and above that, for each band (section III-D).
const START_PEAK_HZ: f32 = 2300.0;
const START_SLOPES: (f32, f32) = (0.3, 0.09);
/// Band gains are averaged over this width, against tonal artefacts.
const SMOOTHING_HZ: f32 = 320.0;
/// How far a band's log gain may leave the starting filter, and a phone's may leave zero. A model of clean
/// speech says little about features deep in noise, and a free search exploits that.
const BAND_RADIUS: f32 = 0.5;
const PHONE_RADIUS: f32 = 1.0;
const ITERATIONS: u32 = 3;

/// The method, prepared for one recording.
pub(crate) struct Likelihood<'a> {
    model: &'a AcousticModel,
    scorers: Vec<OnceLock<DiagonalScorer>>,
    /// The speech and the noise as the model's front end sees them.
    speech: &'a BandPowers,
    noise: BandPowers,
    /// From a word's 40 log gains to the smoothed ones of the model's bands, and of the gains' grid.
    to_model: Array2<f32>,
    to_grid: Array2<f32>,
}

/// Weights that average the 40 band gains around each of `centres_hz`.
fn smoothing(centres_hz: &[f32]) -> Array2<f32> {
    const POINTS: usize = 16;
    let grid = GRID.mel().centres_hz();
    let (lowest, step) = (hz_to_mel(grid[0]), hz_to_mel(grid[1]) - hz_to_mel(grid[0]));
    let mut weights = Array2::zeros((BANDS, centres_hz.len()));
    for (mut column, centre) in weights.columns_mut().into_iter().zip(centres_hz) {
        for point in 0..POINTS {
            let hz = centre + SMOOTHING_HZ * ((point as f32 + 0.5) / POINTS as f32 - 0.5);
            let band = ((hz_to_mel(hz.max(0.0)) - lowest) / step).round() as usize;
            column[band.min(BANDS - 1)] += 1.0 / POINTS as f32;
        }
    }
    weights
}

/// The paper's starting point, as log gains: it is shaped like the threshold of hearing.
fn starting_filter() -> Array1<f32> {
    let peak = GRID.mel().centres_hz().partition_point(|&hz| hz < START_PEAK_HZ) as f32;
    (0..BANDS)
        .map(|band| band as f32 - peak)
        .map(|above| (above * START_SLOPES.0).min(-above * START_SLOPES.1))
        .collect()
}

/// `row`, repeated for `frames` frames.
fn repeated(row: ArrayView1<f32>, frames: usize) -> Array2<f32> {
    Array2::zeros((frames, row.len())) + row
}

impl<'a> Likelihood<'a> {
    pub fn new(model: &'a AcousticModel, analysis: &'a Analysis, noise: &Noise) -> Self {
        let mfcc = model.front_end().mfcc();
        Self {
            model,
            scorers: model.mixtures().iter().map(|_| OnceLock::new()).collect(),
            speech: analysis.aligner_powers(),
            noise: noise.powers(model.front_end()),
            to_model: smoothing(mfcc.mel().centres_hz()),
            to_grid: smoothing(GRID.mel().centres_hz()),
        }
    }

    pub fn choose(&self, job: &Job) -> Choice {
        let iterations = job.settings.iterations.unwrap_or(match job.settings.effort {
            Effort::Fast => 0,
            Effort::Balanced => ITERATIONS,
            Effort::Max => 4 * ITERATIONS,
        });
        let start = starting_filter();
        let mut shapes = vec![(start.clone(), Vec::new()); job.words.len()];
        let objective = (iterations > 0).then(|| self.search(job, iterations, &mut shapes)).flatten();

        // Each word keeps its energy, and so does each stretch between words.
        let clean = job.clean();
        let mut log_gains = repeated(start.dot(&self.to_grid).view(), clean.nrows());
        let mut edges = vec![0, clean.nrows()];
        for (word, (bands, phones)) in job.words.iter().zip(&shapes) {
            let frames = job.frames(word.start, word.end);
            log_gains.slice_mut(s![frames.clone(), ..]).assign(&bands.dot(&self.to_grid));
            for (phone, gain) in word.phones.iter().zip(phones) {
                log_gains.slice_mut(s![job.frames(phone.start, phone.end), ..]).map_inplace(|x| *x += gain);
            }
            edges.extend([frames.start, frames.end]);
        }
        edges.sort_unstable();
        let costs = crate::bounds::costs(job.settings.budget);
        let response = job.response(GRID.mel().centres_hz());
        for edge in edges.windows(2).filter(|edge| edge[0] < edge[1]) {
            let before = (&clean.slice(s![edge[0]..edge[1], ..]) + 1e-20) * &costs;
            let mut gains = log_gains.slice_mut(s![edge[0]..edge[1], ..]);
            gains += (before.sum() / (gains.exp() * &response * &before).sum()).ln();
        }
        Choice { log_gains: smooth_in_time(log_gains.view()), objective }
    }

    /// Improves each word's band and phone gains in turn. It gives nothing if no phone can be scored.
    fn search(
        &self,
        job: &Job,
        iterations: u32,
        shapes: &mut [(Array1<f32>, Vec<f32>)],
    ) -> Option<Objective> {
        let mfcc = self.model.front_end().mfcc();
        let Range { start, end } = job.piece.seconds;
        let within = frames_between(mfcc.settings(), start, end, &(0..self.speech.energy.len()));
        let frames = |start: f64, end: f64| frames_between(mfcc.settings(), start, end, &within);
        let clean = BandPowers {
            bands: self.speech.bands.slice(s![within.clone(), ..]).to_owned(),
            energy: self.speech.energy.slice(s![within.clone()]).to_owned(),
        };
        let stays = self.stays(job.words, frames);
        let phones = stays.iter().map(|stay| stay.weight * stay.frames.len() as f32).sum::<f32>();
        if phones == 0.0 {
            return None;
        }
        let noise = |all: ndarray::ArrayView2<f32>| looped(all, within.start, within.len()) * job.noise_scale;
        let room = job
            .settings
            .room
            .map(|room| (room.tail(mfcc.mel().centres_hz()), Array2::ones(clean.bands.dim())));
        let channel = Channel { noise: noise(self.noise.bands.view()), room };
        let noise_energy = noise(self.noise.energy.view().insert_axis(Axis(1))).remove_axis(Axis(1));
        let mut sentence = Sentence::new(self.model.front_end(), clean, channel, noise_energy, stays);
        let passband = job.response(mfcc.mel().centres_hz()).ln();
        let shaped = |gains: &Array1<f32>, frames: usize| {
            repeated((gains.dot(&self.to_model) + &passband).view(), frames)
        };
        let spans: Vec<_> = job.words.iter().map(|word| frames(word.start, word.end)).collect();
        for (span, (bands, _)) in spans.iter().zip(&*shapes) {
            let spoken = spend(sentence.clean(span), shaped(bands, span.len()));
            sentence.set(span, spoken.view(), false);
        }
        let all = 0..within.len();
        let before = sentence.evaluate(&all, false).0;

        for ((word, span), (bands, phone_gains)) in
            job.words.iter().zip(&spans).zip(shapes).filter(|((_, span), _)| !span.is_empty())
        {
            let clean = sentence.clean(span).to_owned();
            let spoken =
                |offsets: &Array1<f32>| spend(clean.view(), shaped(&(&*bands + offsets), span.len()));
            let offsets = maximise(BANDS, BAND_RADIUS, iterations, |offsets| {
                let (value, gradient) = sentence.try_word(span, spoken(offsets).view(), false);
                (value, self.to_model.dot(&gradient.sum_axis(Axis(0))))
            });
            let filtered = spoken(&offsets);
            sentence.set(span, filtered.view(), false);
            *bands += &offsets;

            let parts: Vec<_> = word.phones.iter().map(|phone| frames(phone.start, phone.end)).collect();
            let local = |part: &Range<usize>| {
                part.start.clamp(span.start, span.end) - span.start
                    ..part.end.clamp(span.start, span.end) - span.start
            };
            let spoken = |gains: &Array1<f32>| {
                let mut log_gains = Array2::zeros(filtered.dim());
                parts
                    .iter()
                    .zip(gains)
                    .for_each(|(part, &gain)| log_gains.slice_mut(s![local(part), ..]).fill(gain));
                spend(filtered.view(), log_gains)
            };
            let gains = maximise(parts.len(), PHONE_RADIUS, iterations, |gains| {
                let (value, gradient) = sentence.try_word(span, spoken(gains).view(), true);
                (value, parts.iter().map(|part| gradient.slice(s![local(part), ..]).sum()).collect())
            });
            sentence.set(span, spoken(&gains).view(), true);
            *phone_gains = gains.to_vec();
        }
        Some(Objective {
            before: (before / f64::from(phones)) as f32,
            after: (sentence.evaluate(&all, false).0 / f64::from(phones)) as f32,
        })
    }

    /// The frozen state path. Each frame counts as one over its phone's duration (eq. 18).
    fn stays(&self, words: &[Word], frames: impl Fn(f64, f64) -> Range<usize>) -> Vec<Stay<'_>> {
        let mut stays = Vec::new();
        for phone in words.iter().flat_map(|word| &word.phones) {
            let Some(hmm) = self.model.phone(&phone.phone) else { continue };
            let weight = 1.0 / frames(phone.start, phone.end).len().max(1) as f32;
            for span in phone.path() {
                let mixture = hmm.states[span.state.min(hmm.states.len() - 1)].mixture;
                let scorer = self.scorers[mixture].get_or_init(|| self.model.mixtures()[mixture].scorer());
                stays.push(Stay { frames: frames(span.start, span.end), weight, scorer });
            }
        }
        stays
    }
}
