//! Speech intelligibility in bits (Van Kuyk, Kleijn and Hendriks, 2018), in its Gaussian form.
//!
//! Log auditory spectra are stacked over 190 ms and decorrelated. Each component is then a Gaussian
//! channel from the clean speech to the heard, and the measure is the sum of their capacities.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use preenhance_audio::resample;
use preenhance_dsp::{FrameTransform, Window, energy};
use preenhance_kernels::Packed;

use crate::eigen::eigenvectors;
use crate::{MetricError, check_pair, overlapping_rows};

const RATE: u32 = 16_000;
const FRAME: usize = 400;
const HOP: usize = 200;
const BINS: usize = FRAME / 2 + 1;
/// R.
const FRAMES_A_SECOND: f64 = RATE as f64 / HOP as f64;
/// Gammatone filters (J), about one for each equivalent rectangular bandwidth.
const BANDS: usize = 28;
const CENTRES_HZ: (f32, f32) = (100.0, 6500.0);
/// The frames that are stacked (K).
const STACK: usize = 15;
/// A sound masks what follows it for 200 ms.
const MASKING_FRAMES: usize = 16;
/// The correlation between a message and its clean speech (r): talkers vary, so no channel is perfect.
const PRODUCTION_CORRELATION: f64 = 0.75;
/// A frame 40 dB under the strongest is a pause.
const PAUSE_POWER: f64 = 1e-4;
/// With less, the correlations of 420 components are mostly chance.
const LEAST_SECONDS: f64 = 20.0;
/// Stacked frames that are multiplied at once.
const BLOCK: usize = 512;

/// The information, in bits a second, that `heard` shares with `clean`, which has the same length and timing.
///
/// It needs 20 s of speech. The sentences must differ, since repeated ones inflate it.
pub fn siib(clean: &[f32], heard: &[f32], rate: u32) -> Result<f64, MetricError> {
    let [gain, _] = check_pair(clean, heard, rate)?;
    let [clean, heard] = [clean, heard].map(|samples| {
        let mut samples = resample(samples, rate, RATE);
        let mean = (samples.iter().copied().map(f64::from).sum::<f64>() / samples.len() as f64) as f32;
        samples.iter_mut().for_each(|sample| *sample = ((*sample - mean) * gain).clamp(-1e12, 1e12));
        samples
    });
    let window = Window::Hann.periodic(FRAME);
    let starts = speech_frames(&clean, &window);
    let found = starts.len() as f64 / FRAMES_A_SECOND;
    if found < LEAST_SECONDS {
        return Err(MetricError::TooShort { metric: "SIIB", needed: LEAST_SECONDS, found });
    }
    let [clean, heard] = [clean, heard].map(|samples| log_spectra(&samples, &starts, &window));
    let threshold = clean.fold_axis(Axis(0), f32::INFINITY, |least, value| least.min(*value));
    let [clean, heard] = [clean, heard].map(|spectra| masked_and_centred(&spectra, &threshold));
    let [clean, heard] = [&clean, &heard].map(|values| overlapping_rows(values, STACK * BANDS, BANDS));

    let bits = |squared: f64| -0.5 * (1.0 - PRODUCTION_CORRELATION.powi(2) * squared).log2();
    Ok(FRAMES_A_SECOND / STACK as f64 * squared_correlations(clean, heard).map(bits).sum::<f64>())
}

/// Where the frames that are not pauses start. The strongest thousandth, which may be clicks, sets no level.
fn speech_frames(clean: &[f32], window: &[f32]) -> Vec<usize> {
    let power =
        |frame: &[f32]| energy(&std::array::from_fn::<_, FRAME, _>(|index| frame[index] * window[index]));
    let powers: Vec<f64> = clean.windows(FRAME).step_by(HOP).map(power).collect();
    let mut falling = powers.clone();
    falling.sort_by(|first, second| second.total_cmp(first));
    let least = PAUSE_POWER * falling.get((falling.len() + 500) / 1000).unwrap_or(&0.0);
    (0..powers.len()).filter(|&frame| powers[frame] > least).map(|frame| frame * HOP).collect()
}

/// The power response of each fourth-order gammatone filter, one in each column.
fn gammatones() -> Array2<f32> {
    let erb = |hz: f32| 24.7 * (1.0 + 0.00437 * hz);
    let mut filters = Array2::from_shape_fn((BINS, BANDS), |(bin, band)| {
        // Even steps in ERB number are even ratios of bandwidth.
        let width = erb(CENTRES_HZ.0)
            * (erb(CENTRES_HZ.1) / erb(CENTRES_HZ.0)).powf(band as f32 / (BANDS - 1) as f32);
        let offset = (bin * RATE as usize / FRAME) as f32 - (width / 24.7 - 1.0) / 0.00437;
        (1.0 + (offset / (1.0186 * width)).powi(2)).powi(-4)
    });
    for mut filter in filters.columns_mut() {
        let peak = filter.fold(0.0, |peak, gain| gain.max(peak));
        filter.mapv_inplace(|gain| if gain < 1e-6 * peak { 0.0 } else { gain / peak });
    }
    filters
}

fn log_spectra(samples: &[f32], starts: &[usize], window: &[f32]) -> Array2<f32> {
    let mut transform = FrameTransform::new(FRAME);
    let mut powers = Array2::zeros((starts.len(), BINS));
    for (mut row, &start) in powers.rows_mut().into_iter().zip(starts) {
        let bins = transform.forward(&samples[start..], window);
        row.iter_mut().zip(bins).for_each(|(power, bin)| *power = bin.norm_sqr());
    }
    Packed::new(gammatones().view()).product(powers.view()).mapv_into(|power| (power + 1e-20).ln())
}

/// Forward masking: each frame's level decays to `threshold`, and hides whatever is weaker.
fn masked_and_centred(spectra: &Array2<f32>, threshold: &Array1<f32>) -> Vec<f32> {
    let mut masked = spectra.clone();
    for lag in 1..MASKING_FRAMES {
        let decay = (lag as f32 + 1.0).log(MASKING_FRAMES as f32);
        for (later, masker) in masked.rows_mut().into_iter().skip(lag).zip(spectra.rows()) {
            Zip::from(later).and(masker).and(threshold).for_each(|later, masker, threshold| {
                *later = later.max(masker - decay * (masker - threshold));
            });
        }
    }
    let sum = masked.fold_axis(Axis(0), 0.0, |sum, value| sum + f64::from(*value));
    masked -= &sum.mapv(|sum| (sum / spectra.nrows() as f64) as f32);
    masked.into_raw_vec_and_offset().0
}

/// ρ² between clean and heard along each principal axis of the clean vectors (the Karhunen-Loève transform).
fn squared_correlations(clean: ArrayView2<f32>, heard: ArrayView2<f32>) -> impl Iterator<Item = f64> + use<> {
    let size = clean.ncols();
    let mut scatter = Array2::<f64>::zeros((size, size));
    for block in clean.axis_chunks_iter(Axis(0), BLOCK) {
        scatter.zip_mut_with(&Packed::new(block).product(block.t()), |sum, part| *sum += f64::from(*part));
    }
    let axes = Packed::new(eigenvectors(scatter).mapv(|value| value as f32).t());
    let mut moments = vec![[0.0; 3]; size];
    for (clean, heard) in clean.axis_chunks_iter(Axis(0), BLOCK).zip(heard.axis_chunks_iter(Axis(0), BLOCK)) {
        for (clean, heard) in axes.product(clean).rows().into_iter().zip(axes.product(heard).rows()) {
            Zip::from(&mut moments).and(clean).and(heard).for_each(
                |[both, first, second], &clean, &heard| {
                    *both += f64::from(clean * heard);
                    *first += f64::from(clean * clean);
                    *second += f64::from(heard * heard);
                },
            );
        }
    }
    moments.into_iter().map(|[both, clean, heard]| both * both / (clean * heard + f64::MIN_POSITIVE))
}
