//! Changes the speed of speech and keeps its pitch, by overlapping pieces where their waveforms agree (WSOLA).

use preenhance_dsp::{Window, energy};

/// Half the length of a piece, and how far one may move to fit, in seconds. Either way, that is a low voice's
/// pitch period.
const HOP: f64 = 0.015;
const REACH: f64 = 0.007;

pub fn at_speed(samples: &[f32], rate: u32, speed: f64) -> Vec<f32> {
    let [hop, reach] = [HOP, REACH].map(|seconds| (seconds * f64::from(rate)) as usize);
    let window = Window::Hann.periodic(2 * hop);
    let length = (samples.len() as f64 / speed) as usize;
    let padded = [samples, &vec![0.0; 3 * hop + reach]].concat();
    let mut output = vec![0.0; length + 2 * hop];
    let mut continuation = 0;
    for start in (0..length).step_by(hop) {
        let ideal = (start as f64 * speed) as usize;
        let wanted = &padded[continuation..continuation + hop];
        let likeness = |place: usize| {
            let piece = &padded[place..place + hop];
            let product: f32 = piece.iter().zip(wanted).map(|(first, second)| first * second).sum();
            (f64::from(product) / (energy(piece) + 1e-12).sqrt(), place)
        };
        let places = ideal.saturating_sub(reach)..=ideal + reach;
        let best = places.map(likeness).max_by(|first, second| first.0.total_cmp(&second.0));
        let place = best.map_or(ideal, |best| best.1);
        for ((sum, sample), weight) in output[start..].iter_mut().zip(&padded[place..]).zip(&window) {
            *sum += sample * weight;
        }
        continuation = place + hop;
    }
    output.truncate(length);
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_length_changes_and_the_pitch_and_level_do_not() {
        let tone: Vec<f32> =
            (0..8000).map(|at| (std::f32::consts::TAU * 130.0 * at as f32 / 8000.0).sin()).collect();
        for speed in [0.25, 0.8, 1.3, 4.0] {
            let changed = at_speed(&tone, 8000, speed);
            assert_eq!(changed.len(), (8000.0 / speed) as usize);
            let middle = &changed[200..1800];
            let periods = middle.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count();
            assert!(periods.abs_diff(26) <= 1 && (energy(middle) / 800.0 - 1.0).abs() < 0.05);
        }
    }
}
