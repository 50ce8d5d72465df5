//! What the gains may and may not do.

use std::ops::Range;

use preenhance::{
    BuiltInNoise, Enhanced, Enhancer, Method, Noise, Passband, Settings, Signal, Snr, Transcript,
};
use preenhance_dsp::{Stft, Window, decibels, energy};

use crate::support::{TEXT, samples, speech};

const METHODS: [Method; 2] = [Method::Listener, Method::Likelihood];

fn enhance(speech: &Signal, noise: &Noise, settings: Settings) -> Enhanced {
    Enhancer::default().enhance(speech, Transcript::Text(TEXT), noise, &settings).unwrap()
}

fn babble() -> Noise {
    Noise::built_in(BuiltInNoise::Babble).unwrap()
}

fn hiss(length: usize, size: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..length).map(|_| size * (random.f32() - 0.5)).collect()
}

fn band_level(signal: &Signal, hz: Range<f32>) -> f64 {
    let (mut stft, mut sum) = (Stft::new(Window::Hann, 256, 4), 0.0);
    let bin = |hz: f32| ((hz * 1024.0 / signal.rate() as f32) as usize).min(512);
    stft.analyse(&signal.mixdown(), |_, bins| {
        sum += bins[bin(hz.start)..bin(hz.end)].iter().map(|x| x.norm_sqr()).sum::<f32>()
    });
    decibels(sum.into())
}

#[test]
fn the_objective_rises_and_the_gains_follow_the_word_and_the_noise() {
    let white = Noise::new(&Signal::mono(16_000, hiss(32_000, 0.1)).unwrap()).unwrap();
    // Shapes are compared, since every word's energy is scaled to its budget anyway.
    let differ = |a: &[f32], b: &[f32]| a.iter().zip(b).any(|(x, y)| (x - a[20] - y + b[20]).abs() > 1.0);
    for method in METHODS {
        let [first, second] = [&babble(), &white]
            .map(|noise| enhance(&speech(), noise, Settings { method, ..Settings::default() }).report);
        assert!(
            [&first, &second]
                .iter()
                .all(|report| report.objective.is_some_and(|value| value.after > value.before))
        );
        assert!(differ(&first.words[1].band_gains_db, &first.words[6].band_gains_db));
        assert!(differ(&first.words[1].band_gains_db, &second.words[1].band_gains_db));
    }
}

#[test]
fn hiss_is_not_raised_in_pauses_or_above_8_khz() {
    let mut noisy = [vec![0.0; 12_000], samples(speech().resampled(44_100)), vec![0.0; 12_000]].concat();
    let floor = hiss(noisy.len(), 0.004);
    noisy.iter_mut().zip(floor).for_each(|(x, hiss)| *x += hiss);
    let input = Signal::mono(44_100, noisy).unwrap();
    for method in METHODS {
        let output = enhance(&input, &babble(), Settings { method, ..Settings::default() }).signal;
        for pause in [0..11_000, input.len() - 11_000..input.len()] {
            assert!(
                energy(&output.channels()[0][pause.clone()]) <= 1.02 * energy(&input.channels()[0][pause])
            );
        }
        assert!(band_level(&output, 8000.0..22_050.0) <= band_level(&input, 8000.0..22_050.0));
    }
}

#[test]
fn a_narrow_noise_leaves_the_speech_wide() {
    for hz in [300.0, 1000.0, 3000.0] {
        let whine = (0..32_000).map(|at| 0.1 * (at as f32 * hz / 2546.5).sin());
        let noise = Noise::new(&Signal::mono(16_000, whine.collect()).unwrap()).unwrap();
        let output =
            enhance(&speech(), &noise, Settings { snr: Snr::Assumed(-15.0), ..Settings::default() }).signal;
        for low in [400.0, 800.0, 1600.0, 3200.0] {
            assert!(
                band_level(&output, low..2.0 * low) > band_level(&output, 0.0..8000.0) - 20.0,
                "{hz} Hz, from {low} Hz"
            );
        }
    }
}

#[test]
fn energy_is_spent_inside_the_passband() {
    let band = Some(Passband { low_hz: 300.0, high_hz: 3400.0 });
    for method in METHODS {
        let output = enhance(&speech(), &babble(), Settings { method, band, ..Settings::default() }).signal;
        assert!(band_level(&output, 280.0..3500.0) > band_level(&speech(), 0.0..8000.0) - 0.3, "{method:?}");
    }
}

#[test]
fn floats_at_the_scale_of_integers_keep_their_measured_snr() {
    let snr = |scale: f32| {
        let scaled =
            |samples: Vec<f32>| Signal::mono(16_000, samples.iter().map(|x| x * scale).collect()).unwrap();
        let settings = Settings { snr: Snr::Measured, iterations: Some(0), ..Settings::default() };
        Noise::new(&scaled(hiss(16_000, 0.5)))
            .map(|noise| enhance(&scaled(samples(speech())), &noise, settings).report.snr_db)
    };
    assert!((snr(32_768.0).unwrap() - snr(1.0).unwrap()).abs() < 0.01);
    assert!(snr(1e30).unwrap_err().to_string().contains("largest sample"));
}
