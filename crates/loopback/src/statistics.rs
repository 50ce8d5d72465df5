//! Confidence intervals by resampling sentences, and the SNR at which a curve reaches a level.

use serde::Serialize;

const RESAMPLES: usize = 1000;
/// With fewer sentences, resampling says too little of their spread.
const LEAST_SENTENCES: usize = 5;

/// A figure, with its 95% confidence interval over sentences.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// The lower end, unless there are too few sentences or it lies beyond the SNRs that were tried.
    pub low: Option<f64>,
    /// The upper end, likewise.
    pub high: Option<f64>,
}

/// Bootstrap samples, as how often each sentence is drawn. All figures use the same, so differences are paired.
pub struct Resampling {
    sentences: usize,
    draws: Vec<Vec<u16>>,
}

impl Resampling {
    pub fn new(sentences: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let draw = |_| {
            let mut counts = vec![0; sentences];
            (0..sentences).for_each(|_| counts[random.u32(..sentences as u32) as usize] += 1);
            counts
        };
        Self {
            sentences,
            draws: (0..if sentences < LEAST_SENTENCES { 0 } else { RESAMPLES }).map(draw).collect(),
        }
    }

    /// `figure` of the sentences as they are, unless it has no finite value, with its percentile interval.
    pub fn estimate(&self, figure: impl Fn(&[u16]) -> f64) -> Option<Estimate> {
        let value = Some(figure(&vec![1; self.sentences])).filter(|value| value.is_finite())?;
        let figures: Vec<f64> = self.draws.iter().map(|counts| figure(counts)).collect();
        // A resample with no value might lie on either side, so it counts against both ends.
        let end = |side: f64| {
            let mut outwards: Vec<f64> = figures
                .iter()
                .map(|&figure| if figure.is_nan() { f64::INFINITY } else { side * figure })
                .collect();
            outwards.sort_by(|first, second| second.total_cmp(first));
            outwards.get(RESAMPLES / 40).map(|end| side * end).filter(|end| end.is_finite())
        };
        Some(Estimate { value, low: end(-1.0), high: end(1.0) })
    }
}

/// The sum of the sentences' scores over that of their weights, each taken `counts` times. NaN without weight.
pub fn pooled(parts: &[(f64, f64)], counts: &[u16]) -> f64 {
    let add = |sums: (f64, f64), (part, &count): (&(f64, f64), &u16)| {
        (sums.0 + part.0 * f64::from(count), sums.1 + part.1 * f64::from(count))
    };
    let (score, weight) = parts.iter().zip(counts).fold((0.0, 0.0), add);
    score / weight
}

/// The SNR at which `scores` reach `level`, between the neighbours on a curve that is made to rise.
///
/// Nothing is extrapolated: it is minus infinity if they start above it, and infinity if they stay below.
pub fn crossing(snrs: &[f64], scores: &[f64], level: f64) -> f64 {
    if scores.iter().any(|score| score.is_nan()) {
        return f64::NAN;
    }
    let rising = isotonic(scores);
    match rising.iter().position(|&score| score >= level) {
        None => f64::INFINITY,
        Some(0) => f64::NEG_INFINITY,
        Some(above) => {
            let share = (level - rising[above - 1]) / (rising[above] - rising[above - 1]);
            snrs[above - 1] + share * (snrs[above] - snrs[above - 1])
        }
    }
}

/// The nearest curve that never falls, by pooling adjacent violators.
fn isotonic(scores: &[f64]) -> Vec<f64> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for &score in scores {
        let (mut sum, mut count) = (score, 1);
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 as f64 > sum / count as f64) {
            (sum, count) = (sum + last.0, count + last.1);
        }
        pools.push((sum, count));
    }
    pools.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crossing_is_interpolated_and_never_extrapolated() {
        let snrs = [-10.0, -5.0, 0.0, 5.0];
        assert_eq!(crossing(&snrs, &[0.0, 40.0, 90.0, 95.0], 50.0), -4.0);
        assert_eq!(crossing(&snrs, &[0.0, 52.0, 28.0, 90.0], 50.0), 1.0);
        assert_eq!(crossing(&snrs, &[0.0, 1.0, 2.0, 49.0], 50.0), f64::INFINITY);
        assert_eq!(crossing(&snrs, &[51.0, 60.0, 70.0, 80.0], 50.0), f64::NEG_INFINITY);
    }

    #[test]
    fn the_interval_of_a_proportion_is_the_textbook_one() {
        let parts: Vec<(f64, f64)> = (0..400).map(|index| (f64::from(index % 2), 1.0)).collect();
        let half = Resampling::new(400, 1).estimate(|counts| pooled(&parts, counts)).unwrap();
        let reach = 1.96 * (0.25_f64 / 400.0).sqrt();
        assert_eq!(half.value, 0.5);
        assert!(
            (half.low.unwrap() - 0.5 + reach).abs() < 0.008
                && (half.high.unwrap() - 0.5 - reach).abs() < 0.008
        );
    }

    #[test]
    fn too_few_sentences_have_no_interval_and_no_weight_has_no_figure() {
        let few = Resampling::new(2, 1);
        assert_eq!(few.estimate(|_| 1.0), Some(Estimate { value: 1.0, low: None, high: None }));
        assert_eq!(few.estimate(|counts| pooled(&[(0.0, 0.0); 2], counts)), None);
    }
}
