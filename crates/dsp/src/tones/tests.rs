use std::f64::consts::TAU;

use super::*;

const RATE: u32 = 16_000;

fn sound(seconds: f64, wave: impl FnMut(f64) -> f64) -> Vec<f32> {
    let times = (0..(seconds * f64::from(RATE)) as usize).map(|at| at as f64 / f64::from(RATE));
    times.map(wave).map(|value| 0.2 * value as f32).collect()
}

fn sine(hertz: f64, time: f64) -> f64 {
    (TAU * hertz * time).sin()
}

fn oscillator(seconds: f64, square: bool, hertz: impl Fn(f64) -> f64) -> Vec<f32> {
    let mut phase = 0.0;
    sound(seconds, |time| {
        phase += TAU * hertz(time) / f64::from(RATE);
        if square { phase.sin().signum() } else { phase.sin() }
    })
}

/// Notes with the partials of a struck bar or bell, each ringing on under the next.
fn chime(notes: &[f64], apart: f64, decay: f64, partials: &[f64]) -> Vec<f32> {
    sound(notes.len() as f64 * apart + 4.0 * decay, |time| {
        let mut value = 0.0;
        for (order, note) in notes.iter().enumerate() {
            let age = time - order as f64 * apart;
            for (rank, ratio) in (1..).zip(partials).filter(|_| age > 0.0) {
                let rank = f64::from(rank);
                value += sine(note * ratio, age) * (-age * rank.sqrt() / decay).exp() / rank;
            }
        }
        value
    })
}

/// A buzz through two moving formants, in syllables of a quarter of a second.
fn voice(pitch: impl Fn(f64) -> f64) -> Vec<f32> {
    let mut phase = 0.0;
    sound(1.0, |time| {
        phase += pitch(time) / f64::from(RATE);
        let formants = [500.0 + 200.0 * sine(2.3, time), 1500.0 + 500.0 * sine(1.7, time)];
        let harmonic = |rank: f64| {
            let boost = |formant: &f64| 4.0 / (1.0 + ((rank * pitch(time) - formant) / 90.0).powi(2));
            sine(rank, phase) * (1.0 + formants.iter().map(boost).sum::<f64>()) / rank
        };
        (1..20).map(f64::from).map(harmonic).sum::<f64>() * (0.3 + 0.2 * sine(4.0, time))
    })
}

fn tones() -> Vec<(&'static str, Vec<f32>)> {
    let (bar, bell) = ([1.0, 2.76, 5.4], [1.0, 0.5, 1.2, 1.5, 2.0, 2.67]);
    vec![
        ("beep", sound(0.1, |time| sine(1000.0, time))),
        ("low beep", sound(0.1, |time| sine(400.0, time))),
        ("hum of a horn", sound(0.5, |time| sine(220.0, time))),
        ("key 1", sound(0.1, |time| sine(697.0, time) + sine(1209.0, time))),
        ("key *", sound(0.1, |time| sine(941.0, time) + sine(1209.0, time))),
        ("quick key", sound(0.06, |time| sine(852.0, time) + 1.3 * sine(1477.0, time))),
        ("ringing", sound(1.0, |time| sine(440.0, time) + sine(480.0, time))),
        ("dialling", sound(1.0, |time| sine(350.0, time) + sine(440.0, time))),
        ("ding dong", chime(&[659.0, 523.0], 0.5, 0.5, &bar)),
        ("three notes", chime(&[440.0, 554.0, 659.0], 0.3, 0.8, &[1.0, 2.0, 3.0, 4.2])),
        ("low notes", chime(&[262.0, 330.0, 392.0], 0.4, 0.6, &bar)),
        ("falling notes", chime(&[392.0, 330.0, 262.0], 0.4, 0.6, &bar)),
        ("close notes", chime(&[523.0, 587.0, 659.0], 0.2, 0.7, &bar)),
        ("bells", chime(&[784.0, 659.0, 523.0], 0.45, 1.0, &bell)),
        ("low bells", chime(&[523.0, 415.0], 0.6, 1.0, &bell)),
        ("square", oscillator(0.5, true, |_| 520.0)),
        ("short square", oscillator(0.12, true, |_| 2900.0)),
        ("two squares", oscillator(1.0, true, |time| if time % 0.5 < 0.25 { 800.0 } else { 970.0 })),
        ("whoop", oscillator(2.0, false, |time| 500.0 + 700.0 * (time % 1.0))),
        ("sweep", oscillator(1.0, false, |time| 300.0 + 2700.0 * time)),
        ("wail", oscillator(2.0, true, |time| 900.0 + 400.0 * sine(0.5, time))),
        ("yelp", oscillator(1.0, false, |time| 1000.0 + 350.0 * sine(3.0, time))),
    ]
}

#[test]
fn a_tone_alone_is_found_whole_at_any_level() {
    let mut missed = Vec::new();
    for (name, tone) in tones() {
        for (level, silence) in [(1.0, 0), (1e-3, 3001)] {
            let mut samples = [&vec![0.0; silence][..], &tone, &vec![0.0; silence]].concat();
            samples.iter_mut().for_each(|sample| *sample *= level);
            let found = find_tones(&samples, RATE);
            if found.first() != Some(&(0..samples.len())) {
                missed.push(format!("{name}: {found:?} of {}", samples.len()));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_tone_between_words_is_found_to_its_edges() {
    let speech = voice(|time| 150.0 + 30.0 * sine(1.0, time));
    let mut random = fastrand::Rng::with_seed(1);
    let mut missed = Vec::new();
    for (name, tone) in tones() {
        for gap in [0, 100, 1500] {
            let mut samples = [&speech[..], &vec![0.0; gap], &tone, &vec![0.0; gap], &speech].concat();
            samples.iter_mut().for_each(|sample| *sample += 2e-4 * (random.f32() - 0.5));
            let (start, end) = (speech.len() + gap, speech.len() + gap + tone.len());
            let found = find_tones(&samples, RATE);
            let is_right = matches!(&found[..], [only]
                if (speech.len() - 500..start + 300).contains(&only.start)
                    && (end - 400..end + gap + 500).contains(&only.end));
            if !is_right {
                missed.push(format!("{name}, gap {gap}: {found:?} for {start}..{end}"));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn voices_noise_and_silence_have_no_tones() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut sounds = vec![vec![], vec![0.5], vec![0.0; 9000], sound(2.0, |_| random.f64() - 0.5)];
    sounds.extend([80.0, 125.0, 220.0, 290.0].map(|pitch| voice(|_| pitch)));
    for samples in sounds {
        assert_eq!(find_tones(&samples, RATE), []);
    }
}
