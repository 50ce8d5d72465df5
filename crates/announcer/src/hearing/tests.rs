use std::path::Path;

use preenhance_dsp::power_ratio;

use super::*;

fn speech() -> Signal {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/example/speech.wav");
    preenhance_audio::read(&path).unwrap().resampled(RATE)
}

fn hiss(seconds: f64, amplitude: f32, random: &mut fastrand::Rng) -> Vec<f32> {
    (0..samples_in(seconds)).map(|_| amplitude * (2.0 * random.f32() - 1.0)).collect()
}

fn dba(samples: &[f32]) -> f64 {
    Spectrum::of_noise(samples, RATE, RATE).dba()
}

/// Adds `speech` to `microphone` through 400 reflections, which hold `1 - direct` of its energy.
fn sound(microphone: &mut [f32], speech: &[f32], gain_db: f64, direct: f64, seconds: f64) {
    let mut random = fastrand::Rng::with_seed(3);
    let delays = (0..400).map(|_| (-random.f64().max(1e-6).ln() * seconds / 13.8, (1.0 - direct) / 400.0));
    for (index, (delay, share)) in delays.chain([(0.0, direct)]).enumerate() {
        let gain = (share * power_ratio(gain_db)).sqrt() as f32 * if index % 2 == 0 { 1.0 } else { -1.0 };
        let later = microphone.iter_mut().skip(samples_in(delay) as usize);
        later.zip(speech).for_each(|(heard, sent)| *heard += gain * sent);
    }
}

#[test]
fn a_change_is_followed_within_three_seconds_and_a_bang_is_not() {
    let (mut random, now) = (fastrand::Rng::with_seed(1), Instant::now());
    let mut hearing = Hearing::new(None, None);
    hearing.handed_out(Announcement::new(&speech()).into(), now);
    for amplitude in [0.001, 0.1, 0.05, 0.002] {
        let noise = hiss(2.9, amplitude, &mut random);
        hearing.hear(&noise, now);
        assert!((hearing.noise().unwrap().spectrum.dba() - dba(&noise)).abs() < 0.5);
    }
    let before = hearing.noise().unwrap().spectrum.dba();
    hearing.hear(&[hiss(0.2, 0.9, &mut random), hiss(1.0, 0.002, &mut random)].concat(), now);
    assert!((hearing.noise().unwrap().spectrum.dba() - before).abs() < 0.5);
    assert_eq!(hearing.loudspeaker_db(), None);
}

#[test]
fn an_announcement_and_its_echo_are_measured_and_never_taken_for_noise() {
    let (mut random, now, speech) = (fastrand::Rng::with_seed(2), Instant::now(), speech());
    for (snr_db, direct, seconds) in [(30.0, 1.0, 0.1), (-3.0, 1.0, 0.1), (20.0, 0.2, 1.5), (3.0, 0.3, 0.6)] {
        let mut microphone = hiss(9.0, 0.003, &mut random);
        let noise_dba = dba(&microphone);
        let gain_db = noise_dba + snr_db - dba(&speech.channels()[0]);
        sound(
            &mut microphone[random.usize(40_000..60_000)..],
            &speech.channels()[0],
            gain_db,
            direct,
            seconds,
        );
        let mut hearing = Hearing::new(None, None);
        hearing.hear(&microphone[..32_000], now);
        hearing.handed_out(Announcement::new(&speech).into(), now);
        for piece in microphone[32_000..].chunks(1600) {
            hearing.hear(piece, now);
            let error = hearing.noise().unwrap().spectrum.dba() - noise_dba;
            assert!(error.abs() < 1.0, "{error} dB at {snr_db} dB, sample {}", hearing.position);
        }
        let error = hearing.loudspeaker_db().unwrap() - gain_db;
        assert!(error.abs() < 2.0, "{error} dB at {snr_db} dB");
    }
}

#[test]
fn what_the_zone_plays_is_left_out_even_if_it_cannot_be_recognised() {
    let (mut random, start) = (fastrand::Rng::with_seed(4), Instant::now());
    let at = |seconds: f64| start + Duration::from_secs_f64(seconds);
    let mut hearing = Hearing::new(None, None);
    let quiet = hiss(2.0, 0.001, &mut random);
    hearing.hear(&quiet, at(2.0));
    hearing.playing(Announcement::new(&speech()).into(), at(2.0));
    hearing.hear(&hiss(3.0, 0.3, &mut random), at(5.0));
    hearing.stopped(at(5.0));
    hearing.hear(&hiss(0.7, 0.1, &mut random), at(5.7));
    assert!((hearing.noise().unwrap().spectrum.dba() - dba(&quiet)).abs() < 0.5);
    assert!(hearing.is_behind());

    let louder = hiss(1.1, 0.02, &mut random);
    hearing.hear(&louder, at(6.8));
    assert!(!hearing.is_behind());
    assert!((hearing.noise().unwrap().spectrum.dba() - dba(&louder)).abs() < 0.5);
}

#[test]
fn only_the_last_seconds_are_kept() {
    let mut hearing = Hearing::new(None, None);
    hearing.hear(&hiss(30.0, 0.01, &mut fastrand::Rng::with_seed(5)), Instant::now());
    assert!(hearing.history.len() <= 8 * RATE as usize && hearing.blocks.len() <= KEPT_BLOCKS);
}

#[test]
fn a_short_recording_after_a_gap_stands_alone() {
    let (mut random, start) = (fastrand::Rng::with_seed(6), Instant::now());
    let mut hearing = Hearing::new(None, None);
    hearing.hear(&hiss(3.0, 0.001, &mut random), start);
    let (loud, later) = (hiss(0.5, 0.1, &mut random), start + Duration::from_secs(5));
    hearing.begin(RATE, later);
    hearing.hear(&loud, later);
    assert!((hearing.noise().unwrap().spectrum.dba() - dba(&loud)).abs() < 0.5);
}
