//! The paper's training: an initial model from ten sentences, and quasi-Bayes updates from the rest.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis, array};
use preenhance_gmm::FullMixture;
use rayon::prelude::*;

use super::ams::{Analyser, DIMENSIONS, Frame, vectors};
use super::bands::BANDS;
use super::filterbank::margins;
use super::{Band, SUBCLASSES};
use crate::material::Material;

/// Sentences in the initial model and in the first update. Later updates have twice as many.
const FIRST: usize = 10;
/// Components in each of the small models that are merged into the initial one.
pub(crate) const SMALL: usize = 8;
/// `ρ`: how much the past counts in each update.
const MEMORY: f32 = 0.9;
const UPDATE_ITERATIONS: usize = 3;
const FIT_ITERATIONS: usize = 6;

/// Some sentences, each mixed at every SNR: their frames, and each unit's SNR over its criterion.
struct Mixtures(Vec<(Vec<Frame>, Array2<f32>)>);

impl Mixtures {
    fn new(material: &Material, sentences: Range<usize>) -> Self {
        let snrs = material.snrs.len();
        let mix = |number: usize| {
            let (speech, noise, mixture) =
                material.mix(number / snrs, material.snrs[number % snrs], number as u64);
            (Analyser::new().push(&mixture, true), margins(speech, &noise))
        };
        Self((sentences.start * snrs..sentences.end * snrs).into_par_iter().map(mix).collect())
    }

    /// One band's feature vectors and margins.
    fn units(&self, band: usize) -> (Array2<f32>, Vec<f32>) {
        let features: Vec<_> = self.0.iter().flat_map(|(frames, _)| vectors(frames, band)).collect();
        (features.into(), self.0.iter().flat_map(|(_, margins)| margins.column(band)).copied().collect())
    }
}

impl Band {
    /// A band without mixtures, whose standardisation and splits suit these units.
    fn outline(features: &Array2<f32>, margins: &[f32]) -> Self {
        let mut sorted = margins.to_vec();
        sorted.sort_by(f32::total_cmp);
        let (masker, target) = sorted.split_at(sorted.partition_point(|&margin| margin < 1.0));
        let median = |class: &[f32]| class.get(class.len() / 2).map_or(1.0, |median| median.min(f32::MAX));
        Self {
            offsets: features.mean_axis(Axis(0)).unwrap_or_else(|| Array1::zeros(DIMENSIONS)),
            scales: features.std_axis(Axis(0), 0.0) + 1e-6,
            splits: array![median(masker), median(target)],
            mixtures: Vec::new(),
            scorer: OnceLock::new(),
        }
    }

    /// This band with the mixtures that `learn` makes of each subclass's standardised units (eq. 4).
    fn with(
        &self,
        (features, margins): (Array2<f32>, Vec<f32>),
        learn: impl Fn(usize, Array2<f32>) -> Option<FullMixture>,
    ) -> Self {
        let (features, thresholds) = (self.standardised(features), [self.splits[0], 1.0, self.splits[1]]);
        let subclass_of =
            |unit: usize| thresholds.iter().filter(|&&threshold| margins[unit] >= threshold).count();
        let mixture = |subclass| {
            let members: Vec<usize> =
                (0..margins.len()).filter(|&unit| subclass_of(unit) == subclass).collect();
            learn(subclass, features.select(Axis(0), &members))
        };
        Self {
            offsets: self.offsets.clone(),
            scales: self.scales.clone(),
            splits: self.splits.clone(),
            mixtures: (0..SUBCLASSES).filter_map(mixture).collect(),
            scorer: OnceLock::new(),
        }
    }
}

/// Fits `parts` (at least one) models of `components` each to the first `sentences`, and merges them.
pub(crate) fn fit(material: &Material, sentences: usize, parts: usize, components: usize) -> Vec<Band> {
    let mixtures = Mixtures::new(material, 0..sentences);
    let band = |index| {
        let units = mixtures.units(index);
        Band::outline(&units.0, &units.1).with(units, |_, features| {
            let part = |seed| FullMixture::fit(features.view(), components, FIT_ITERATIONS, seed as u64);
            FullMixture::merged(&(0..parts).map(part).collect::<Vec<_>>())
        })
    };
    (0..BANDS).into_par_iter().map(band).collect()
}

/// Trains on all of the material's sentences. `reached` sees each model, and how many sentences it has had.
pub(crate) fn train(
    material: &Material,
    components: usize,
    reached: &mut dyn FnMut(&[Band], usize),
) -> Vec<Band> {
    let first = FIRST.min(material.speech.len());
    let bands = fit(material, first, components / SMALL, SMALL);
    reached(&bands, first);
    update(bands, material, first, reached)
}

/// Updates `bands` with the material's sentences from `start` on.
pub(crate) fn update(
    mut bands: Vec<Band>,
    material: &Material,
    mut start: usize,
    reached: &mut dyn FnMut(&[Band], usize),
) -> Vec<Band> {
    while start < material.speech.len() {
        let end = (start + 1).next_multiple_of(2 * FIRST).min(material.speech.len());
        let mixtures = Mixtures::new(material, start..end);
        bands.par_iter_mut().enumerate().for_each(|(index, band)| {
            *band = band.with(mixtures.units(index), |subclass, features| {
                Some(band.mixtures[subclass].updated(features.view(), MEMORY, UPDATE_ITERATIONS))
            });
        });
        reached(&bands, end);
        start = end;
    }
    bands
}
