use preenhance_audio::{Resampler, resample};

use crate::{noise, tone, worst_difference};

const PAIRS: [(u32, u32); 8] = [
    (22_050, 16_000),
    (16_000, 22_050),
    (48_000, 16_000),
    (8_000, 48_000),
    (44_101, 16_000),
    (16_000, 44_101),
    (191_999, 8_000),
    (16_000, 10_000),
];

fn middle(samples: &[f32]) -> &[f32] {
    &samples[samples.len() / 4..samples.len() * 3 / 4]
}

#[test]
fn tones_keep_their_level_and_phase() {
    for (from, to) in PAIRS {
        for share in [0.01, 0.5, 0.91] {
            let hertz = share * f64::from(from.min(to)) / 2.0;
            let converted = resample(&tone(hertz, from, from as usize / 10), from, to);
            let error = worst_difference(middle(&converted), middle(&tone(hertz, to, converted.len())));
            assert!(error < 5e-5, "{from} to {to}, {hertz} Hz: {error}");
        }
    }
}

#[test]
fn nothing_above_the_new_band_folds_into_it() {
    for (from, to) in PAIRS.into_iter().filter(|(from, to)| from > to) {
        for share in [1.003, 1.02, 1.3] {
            let converted = resample(&tone(share * f64::from(to) / 2.0, from, from as usize / 10), from, to);
            let peak = middle(&converted).iter().fold(0.0_f32, |peak, sample| peak.max(sample.abs()));
            assert!(peak < 0.5 * 10_f32.powf(-88.0 / 20.0), "{from} to {to}, {share}: {peak}");
        }
    }
}

#[test]
fn any_chunking_gives_the_same_samples_within_the_stated_delay() {
    let mut random = fastrand::Rng::with_seed(1);
    for (from, to) in PAIRS.into_iter().chain([(16_000, 16_000)]) {
        for length in [0, 1, 2, 77, 9001] {
            let input = noise(2, length);
            let (mut resampler, mut output, mut taken) = (Resampler::new(from, to), Vec::new(), 0);
            let ratio = f64::from(to) / f64::from(from);
            while taken < length {
                let end = length.min(taken + random.usize(0..300));
                resampler.process(&input[taken..end], &mut output);
                taken = end;
                assert!(output.len() as f64 >= (taken as f64 - resampler.delay() as f64) * ratio - 1e-6);
            }
            resampler.finish(&mut output);
            assert_eq!(output.len(), (length as f64 * ratio).round() as usize);
            assert_eq!(output, resample(&input, from, to));
        }
    }
}

#[test]
fn equal_rates_copy_and_a_zero_rate_gives_nothing() {
    assert_eq!(resample(&[0.1, 0.2], 8000, 8000), [0.1, 0.2]);
    assert!([(0, 8000), (8000, 0), (0, 0)].iter().all(|&(from, to)| resample(&[0.1], from, to).is_empty()));
}
