//! What training minimises: the cross-entropy of the two classes, less the correlation of the masked
//! mixture's envelopes with those of the speech.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, Zip, s};
use preenhance_kernels::{Packed, ln};

use super::examples::Example;
use super::features::{BANDS, RATE, bands};
use super::{LAGS, OUTPUTS, sigmoid};
use crate::frames::FRAME_SECONDS;
use crate::paper::bands as paper;

/// The weights of the envelope term and of the paper's bands, beside the fine bands' cross-entropy.
const ENVELOPE_WEIGHT: f32 = 4.0;
const PAPER_WEIGHT: f32 = 3.0;
/// The gain floor that the envelope term assumes.
const FLOOR: f32 = 0.1;
/// Envelopes are compared in third octaves from 150 Hz, over stretches of 384 ms that overlap by 3/4.
const THIRDS: usize = 16;
const STRETCH: usize = 24;
/// Frames that are this far under the loudest (-40 dB) are pauses, and have no envelope to keep.
const PAUSE: f32 = 1e-4;
const TINY: f32 = 1e-12;

/// The tables of the loss.
pub(crate) struct Loss {
    criteria: Array1<f32>,
    to_paper: Packed,
    to_thirds: Packed,
    from_thirds: Packed,
}

impl Loss {
    pub fn new() -> Self {
        let centres = Array1::from(bands(RATE).centres_hz().to_vec());
        let to_paper = Array2::from_shape_fn((BANDS, paper::BANDS), |(fine, band)| {
            if 2.0 * centres[fine] < paper::RATE as f32 { paper::response(band, centres[fine]) } else { 0.0 }
        });
        let thirds = Array2::from_shape_fn((BANDS, THIRDS), |(fine, third)| {
            f32::from((3.0 * (centres[fine] / 150.0).log2()).round() == third as f32)
        });
        Self {
            criteria: centres.mapv(paper::criterion),
            to_paper: Packed::new(to_paper.view()),
            to_thirds: Packed::new(thirds.view()),
            from_thirds: Packed::new(thirds.t()),
        }
    }

    /// The loss of the network's outputs for `example`, and its gradient.
    pub fn of(&self, example: &Example, outputs: ArrayView2<f32>) -> (f32, Array2<f32>) {
        // In a narrow band the class is largely chance, so its label rises smoothly through the criterion.
        let fine_labels = &example.speech / &(&example.noise * &self.criteria + &example.speech + TINY);
        let paper_labels = self.paper_labels(example);
        let (mut loss, mut slope) = (0.0, Array2::zeros(outputs.dim()));
        for (head, lag) in LAGS.into_iter().enumerate() {
            let (first, frames) = (head * OUTPUTS, s![..outputs.nrows() - lag, ..]);
            let (fine, coarse) = (s![lag.., first..first + BANDS], s![lag.., first + BANDS..first + OUTPUTS]);
            let posteriors = sigmoid(outputs.slice(fine));
            loss += cross_entropy(&posteriors, fine_labels.slice(frames), 1.0, slope.slice_mut(fine));
            let (speech, mixture) = (example.speech.slice(frames), example.mixture.slice(frames));
            loss += self.envelopes(&posteriors, speech, mixture, slope.slice_mut(fine));
            let posteriors = sigmoid(outputs.slice(coarse));
            loss +=
                cross_entropy(&posteriors, paper_labels.slice(frames), PAPER_WEIGHT, slope.slice_mut(coarse));
        }
        (loss, slope)
    }

    /// The ideal binary mask on the paper's bands, each as late as its filter makes it.
    fn paper_labels(&self, example: &Example) -> Array2<f32> {
        let criteria = ndarray::arr1(&paper::criteria());
        let lateness =
            Array1::from_shape_fn(paper::BANDS, |band| paper::delay_seconds(band) / FRAME_SECONDS as f32);
        let mut excess = self.to_paper.product(example.speech.view())
            - self.to_paper.product(example.noise.view()) * criteria;
        let change = (&excess.slice(s![..-1, ..]) - &excess.slice(s![1.., ..])) * lateness;
        excess.slice_mut(s![1.., ..]).scaled_add(1.0, &change);
        excess.mapv_into(|excess| f32::from(excess > 0.0))
    }

    /// Minus the mean correlation of the envelopes. Adds its gradient at the logits to `slope`.
    fn envelopes(
        &self,
        posteriors: &Array2<f32>,
        speech: ArrayView2<f32>,
        mixture: ArrayView2<f32>,
        slope: ArrayViewMut2<f32>,
    ) -> f32 {
        let levels = speech.sum_axis(Axis(1));
        let threshold = PAUSE * levels.fold(0.0, |top: f32, &level| top.max(level));
        let active: Vec<usize> = (0..levels.len()).filter(|&frame| levels[frame] > threshold).collect();
        let gains = posteriors.mapv(|posterior| FLOOR + (1.0 - FLOOR) * posterior);
        let envelope =
            |powers: ArrayView2<f32>| self.to_thirds.product(powers).mapv_into(|x| (x + TINY).sqrt());
        let (clean, heard) = (envelope(speech), envelope((gains.pow2() * mixture).view()));

        let weight = ENVELOPE_WEIGHT / (THIRDS * levels.len() / (STRETCH / 4)) as f32;
        let (mut loss, mut at_envelopes) = (0.0, Array2::<f32>::zeros(heard.dim()));
        for frames in active.windows(STRETCH).step_by(STRETCH / 4) {
            for third in 0..THIRDS {
                let (wanted, _) = standardised(clean.column(third), frames);
                let (got, norm) = standardised(heard.column(third), frames);
                let correlation: f32 = wanted.iter().zip(got).map(|(wanted, got)| wanted * got).sum();
                loss -= weight * correlation;
                for ((&frame, wanted), got) in frames.iter().zip(wanted).zip(got) {
                    at_envelopes[[frame, third]] -= weight * (wanted - correlation * got) / norm;
                }
            }
        }
        let at_bands = self.from_thirds.product((at_envelopes / heard).view());
        let all = Zip::from(slope).and(&at_bands).and(posteriors).and(&gains).and(mixture);
        all.for_each(|slope, at_band, posterior, gain, power| {
            *slope += at_band * gain * power * (1.0 - FLOOR) * posterior * (1.0 - posterior);
        });
        loss
    }
}

/// The values at `frames` with their mean removed and their norm made one, and that norm.
fn standardised(envelope: ArrayView1<f32>, frames: &[usize]) -> ([f32; STRETCH], f32) {
    let values: [f32; STRETCH] = std::array::from_fn(|index| envelope[frames[index]]);
    let mean = values.iter().sum::<f32>() / STRETCH as f32;
    // The second term keeps the gradient small where the envelope is flat.
    let norm = (values.iter().map(|x| (x - mean).powi(2)).sum::<f32>() + 1e-3 * mean * mean).sqrt();
    (values.map(|x| (x - mean) / norm), norm)
}

/// The weighted mean cross-entropy. Adds its gradient at the logits to `slope`.
fn cross_entropy(
    posteriors: &Array2<f32>,
    labels: ArrayView2<f32>,
    weight: f32,
    slope: ArrayViewMut2<f32>,
) -> f32 {
    let (weight, mut loss) = (weight / labels.len() as f32, 0.0);
    Zip::from(slope).and(posteriors).and(labels).for_each(|slope, &posterior, &label| {
        *slope += weight * (posterior - label);
        loss -= label * ln(posterior + TINY) + (1.0 - label) * ln(1.0 - posterior + TINY);
    });
    weight * loss
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_agrees_with_finite_differences() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |columns| Array2::from_shape_simple_fn((50, columns), || random.f32());
        let (speech, masker) = (noise(BANDS).powi(4), noise(BANDS));
        let example = Example { mixture: &speech + &masker, speech, noise: masker };
        let (loss, outputs) = (Loss::new(), noise(LAGS.len() * OUTPUTS) * 4.0 - 2.0);
        let slope = loss.of(&example, outputs.view()).1;
        let direction = slope.mapv(f32::signum);
        let at = |step: f32| loss.of(&example, (&outputs + &direction * step).view()).0;
        let (numeric, analytic) = ((at(0.01) - at(-0.01)) / 0.02, slope.abs().sum());
        assert!((numeric / analytic - 1.0).abs() < 0.02, "{numeric} against {analytic}");
    }
}
