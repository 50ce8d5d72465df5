//! Kim and Loizou's classifier: Gaussian mixtures of amplitude modulation spectra, one band at a time.

mod ams;
pub(crate) mod bands;
pub(crate) mod filterbank;
pub(crate) mod train;

use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis, s};
use preenhance_audio::Resampler;
use preenhance_gmm::{FullMixture, FullScorer};
use preenhance_store::{ModelError, ModelFile, ModelWriter, Precision};
use rayon::prelude::*;

use self::ams::{Analyser, DIMENSIONS, Frame, LEVEL_REACH, vectors};
use self::bands::{BANDS, RATE};
use crate::frames::nominal_rate;

/// Two of the masker, and then two of the target (eq. 4).
const SUBCLASSES: usize = 4;
/// Frames wait until there are this many, since scoring reads the whole model once for each batch.
const BATCH: usize = 120;

/// The classifier of one band.
#[derive(Clone, Debug)]
pub(crate) struct Band {
    /// The features' means and standard deviations in the first sentences.
    offsets: Array1<f32>,
    scales: Array1<f32>,
    /// `T_SNR0` and `T_SNR1`, over the criterion.
    splits: Array1<f32>,
    /// Their counts also give the subclasses' prior probabilities.
    mixtures: Vec<FullMixture>,
    scorer: OnceLock<FullScorer>,
}

impl Band {
    fn standardised(&self, vectors: Array2<f32>) -> Array2<f32> {
        (vectors - &self.offsets) / &self.scales
    }

    /// The Bayesian decision for each feature vector (eq. 5 and 6): one to keep its unit.
    fn decide(&self, vectors: Array2<f32>) -> Array1<f32> {
        let scorer = self.scorer.get_or_init(|| FullScorer::new(&self.mixtures));
        let priors: Array1<f32> = self.mixtures.iter().map(|mixture| mixture.counts().sum().ln()).collect();
        let joints = scorer.log_densities(self.standardised(vectors).view()) + priors;
        let log_sum = |a: f32, b: f32| a.max(b) + (-(a - b).abs()).exp().ln_1p();
        joints
            .map_axis(Axis(1), |joint| f32::from(log_sum(joint[2], joint[3]) >= log_sum(joint[0], joint[1])))
    }

    pub fn save(&self, band: usize, writer: &mut ModelWriter) {
        for (name, values) in [("offsets", &self.offsets), ("scales", &self.scales), ("splits", &self.splits)]
        {
            writer.add(&format!("band.{band}.{name}"), values.view(), Precision::Single);
        }
        for (subclass, mixture) in self.mixtures.iter().enumerate() {
            writer.add(&format!("band.{band}.mixture.{subclass}"), mixture.parameters(), Precision::Single);
        }
    }

    pub fn load(band: usize, file: &ModelFile) -> Result<Self, ModelError> {
        let vector = |name: &str, length: usize| {
            let values: Array1<f32> = file.tensor(&format!("band.{band}.{name}"))?;
            let misfit = || ModelError::Damaged(format!("band {band} does not have {length} {name}"));
            (values.len() == length).then_some(values).ok_or_else(misfit)
        };
        let mixture = |subclass| {
            FullMixture::new(DIMENSIONS, file.tensor(&format!("band.{band}.mixture.{subclass}"))?)
                .map_err(ModelError::damaged)
        };
        Ok(Self {
            offsets: vector("offsets", DIMENSIONS)?,
            scales: vector("scales", DIMENSIONS)?,
            splits: vector("splits", 2)?,
            mixtures: (0..SUBCLASSES).map(mixture).collect::<Result<_, _>>()?,
            scorer: OnceLock::new(),
        })
    }
}

/// Turns a stream of samples into frames of a binary mask.
pub(crate) struct Estimator<'a> {
    bands: &'a [Band],
    resampler: Resampler,
    analyser: Analyser,
    frames: Vec<Frame>,
    /// One once the first of `frames` is only there for the second's delta.
    decided: usize,
}

impl<'a> Estimator<'a> {
    /// The most frames by which the mask lags the input. One is the resampler's.
    pub const LAG: usize = LEVEL_REACH + BATCH + 1;

    pub fn new(bands: &'a [Band], rate: u32) -> Self {
        let resampler = Resampler::new(nominal_rate(rate), RATE);
        Self { bands, resampler, analyser: Analyser::new(), frames: Vec::new(), decided: 0 }
    }

    /// Takes more samples, and returns the frames that they complete, which after the `last` is all.
    pub fn push(&mut self, mono: &[f32], last: bool) -> Array2<f32> {
        let mut samples = Vec::new();
        self.resampler.process(mono, &mut samples);
        if last {
            self.resampler.clone().finish(&mut samples);
        }
        self.frames.extend(self.analyser.push(&samples, last));
        if self.frames.len() < BATCH && !last {
            return Array2::zeros((0, BANDS));
        }
        let (frames, decided) = (&self.frames, self.decided);
        let mut mask = Array2::zeros((frames.len() - decided, BANDS));
        let columns: Vec<_> = mask.columns_mut().into_iter().collect();
        columns.into_par_iter().zip(self.bands).enumerate().for_each(|(index, (mut column, band))| {
            column.assign(&band.decide(Array2::from(vectors(frames, index)).slice_move(s![decided.., ..])));
        });
        for (mut row, _) in mask.outer_iter_mut().zip(&frames[decided..]).filter(|(_, frame)| frame.clean) {
            row.fill(1.0);
        }
        self.frames.drain(..self.frames.len().saturating_sub(1));
        self.decided = self.frames.len();
        mask
    }
}
