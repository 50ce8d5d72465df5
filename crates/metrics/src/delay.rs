//! How late a recording is, by generalised cross-correlation with the phase transform (Knapp and Carter).
//!
//! Whitening makes the peak as sharp through a loudspeaker, a room or a pre-enhancer as without them. The
//! clean signal is taken some seconds at a time, within which two sound cards' clocks hardly drift apart.

use std::ops::Range;

use preenhance_audio::resample;
use preenhance_dsp::{Complex32, FrameTransform, energy};

use crate::peak;

/// The longest delay that is found, in either direction.
pub const MAX_DELAY_SECONDS: usize = 2;

const RATE: usize = 8000;
const MAX_LAG: usize = MAX_DELAY_SECONDS * RATE + 80;
const SIZE: usize = 1 << 16;
const BLOCK: usize = SIZE - 2 * MAX_LAG;
/// 100 to 3500 Hz.
const SPEECH_BINS: Range<usize> = 100 * SIZE / RATE..3500 * SIZE / RATE;
/// Edges are faded over 20 ms, or whitening would make clicks of them, which correlate.
const FADE: usize = RATE / 50;
/// A peak is compared with the 100 ms to each side of it.
const SURROUNDINGS: usize = RATE / 10;
/// In standard deviations. Unrelated sounds reach about five.
const LEAST_PROMINENCE: f64 = 7.0;

/// The samples by which `heard` lags `clean`: negative if it is early, and `None` if no trace of `clean`
/// stands out in it.
pub fn find_delay(clean: &[f32], heard: &[f32], rate: u32) -> Option<isize> {
    let [clean, heard] = [clean, heard].map(|samples| resample(samples, rate, RATE as u32));
    let mut transform = FrameTransform::new(SIZE);
    let blocks = clean.chunks(BLOCK).enumerate().filter_map(|(index, block)| {
        let start = index * BLOCK;
        let around = heard.get(start.saturating_sub(MAX_LAG)..heard.len().min(start + BLOCK + MAX_LAG))?;
        let correlation = correlate(&mut transform, block, around, MAX_LAG.saturating_sub(start));
        strongest(correlation)
    });
    let (prominence, place) = blocks.max_by(|first, second| first.0.total_cmp(&second.0))?;
    let lag = (place as f64 - MAX_LAG as f64) * f64::from(rate) / RATE as f64;
    (prominence >= LEAST_PROMINENCE).then_some(lag.round() as isize)
}

/// The stretch of `heard` that pairs with a clean signal of `length` samples. What was not recorded is silence.
pub fn without_delay(heard: &[f32], delay: isize, length: usize) -> Vec<f32> {
    let sample = |index: usize| heard.get(index.checked_add_signed(delay)?).copied();
    (0..length).map(|index| sample(index).unwrap_or(0.0)).collect()
}

/// The whitened correlation of `block` with `around`, which starts `missing` samples into its frame.
fn correlate<'a>(
    transform: &'a mut FrameTransform,
    block: &[f32],
    around: &[f32],
    missing: usize,
) -> &'a [f32] {
    let clean = transform.forward(block, &fades(block)).to_vec();
    let [frame, window] = [around, &fades(around)].map(|values| [&vec![0.0; missing], values].concat());
    for (index, (bin, clean)) in transform.forward(&frame, &window).iter_mut().zip(clean).enumerate() {
        let cross = *bin * clean.conj();
        *bin = if SPEECH_BINS.contains(&index) { cross / (cross.norm() + 1e-20) } else { Complex32::ZERO };
    }
    &transform.inverse()[..=2 * MAX_LAG]
}

/// A window that fades `samples` in and out, and brings them to a peak of one.
fn fades(samples: &[f32]) -> Vec<f32> {
    let gain = 1.0 / peak(samples).max(f32::MIN_POSITIVE);
    let from_edge = |index: usize| index.min(samples.len() - 1 - index).min(FADE) as f32 / FADE as f32;
    (0..samples.len()).map(from_edge).map(|part| gain * part * part * (3.0 - 2.0 * part)).collect()
}

/// The prominence and the place of the largest magnitude. A loudspeaker may be wired either way round.
fn strongest(correlation: &[f32]) -> Option<(f64, usize)> {
    let height = peak(correlation);
    let place = correlation.iter().position(|value| value.abs() == height && height > 0.0)?;
    let around =
        &correlation[place.saturating_sub(SURROUNDINGS)..correlation.len().min(place + SURROUNDINGS)];
    Some((f64::from(height) / (energy(around) / around.len() as f64).sqrt(), place))
}
