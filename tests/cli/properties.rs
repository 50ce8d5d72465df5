//! What holds for any speech, noise and settings.

use fastrand::Rng;
use preenhance::{
    Budget, Effort, Enhancer, Method, Noise, Passband, Room, Settings, Signal, Snr, Transcript,
};

use crate::support::{TEXT, energy_change, peak, samples, speech};

struct Case {
    speech: Signal,
    transcript: Transcript<'static>,
    noise: Noise,
    settings: Settings,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let rate = pick(random, &[8000, 11_025, 16_000, 22_050, 48_000]);
    let whole = speech().mono_at(rate);
    let part =
        if random.bool() { &whole[..] } else { &whole[random.usize(..whole.len() / 2)..][..whole.len() / 3] };
    let scale =
        pick(random, &[1.0, 1.0, 0.3, 1e-3]) / part.iter().fold(0.0, |peak: f32, x| peak.max(x.abs()));
    let weights = pick(random, &[&[1.0][..], &[1.0], &[1.0, 0.5], &[0.0, 1.0]]);
    let channels = weights.iter().map(|weight| part.iter().map(|x| x * scale * weight).collect()).collect();

    // A resonance: from nearly white noise to nearly a tone.
    let (radius, angle, mut past) = (pick(random, &[0.1, 0.9, 0.999]), 2.0 * random.f32(), (0.0, 0.0));
    let noise = (0..pick(random, &[700, 20_000])).map(|_| {
        past = (
            1e-3 * (random.f32() - 0.5) + 2.0 * radius * angle.cos() * past.0 - radius * radius * past.1,
            past.0,
        );
        past.0
    });
    Case {
        speech: Signal::new(rate, channels).unwrap(),
        noise: Noise::new(&Signal::mono(16_000, noise.collect()).unwrap()).unwrap(),
        transcript: pick(
            random,
            &[Transcript::Text(TEXT), Transcript::Text("quite other words"), Transcript::None],
        ),
        settings: Settings {
            method: pick(random, &[Method::Listener, Method::Likelihood]),
            effort: pick(random, &[Effort::Fast, Effort::Balanced]),
            strength: pick(random, &[1.0, 1.0, 0.4]),
            snr: Snr::Assumed(random.i8(-30..20).into()),
            band: pick(random, &[None, None, Some(Passband { low_hz: 300.0, high_hz: 3400.0 })]),
            room: pick(random, &[None, None, Room::from_reverberation_time(1.5).ok()]),
            ..Settings::default()
        },
    }
}

impl Case {
    fn enhance(&self, budget: Budget) -> preenhance::Enhanced {
        let settings = Settings { budget, ..self.settings };
        Enhancer::default().enhance(&self.speech, self.transcript, &self.noise, &settings).unwrap()
    }
}

#[test]
fn the_output_is_finite_unclipped_and_keeps_its_length_and_energy() {
    for seed in 0..40 {
        let case = case(seed);
        let (input, output) = (&case.speech, &case.enhance(Budget::Energy).signal);
        let shape = |signal: &Signal| (signal.rate(), signal.len(), signal.channels().len());
        assert_eq!(shape(input), shape(output), "seed {seed}");
        assert!(output.channels().iter().flatten().all(|sample| sample.abs() <= 1.0), "seed {seed}");
        assert!(output != input && energy_change(input, output).abs() < 0.5, "seed {seed}");
    }
}

#[test]
fn the_other_budgets_are_held() {
    for seed in 100..115 {
        let case = case(seed);
        assert!(peak(&case.enhance(Budget::Peak).signal) <= peak(&case.speech), "seed {seed}");
        let enhanced = case.enhance(Budget::Loudness);
        let change = enhanced.report.a_weighted_change_db;
        assert!((-0.5..0.1).contains(&change) && peak(&enhanced.signal) <= 1.0, "seed {seed}: {change} dB");
    }
}

/// The example three times, at three levels.
fn three_sentences() -> Case {
    let words = samples(speech());
    let joined = [1.0, 0.2, 0.6].iter().flat_map(|level| words.iter().map(move |x| x * level)).collect();
    let text = Transcript::Text([TEXT; 3].join(" ").leak());
    Case {
        speech: Signal::mono(16_000, joined).unwrap(),
        transcript: text,
        settings: Settings::default(),
        ..case(0)
    }
}

#[test]
fn each_sentence_keeps_its_own_energy() {
    let case = three_sentences();
    let (input, output) = (samples(case.speech.clone()), samples(case.enhance(Budget::Energy).signal));
    for (before, after) in input.chunks(input.len() / 3).zip(output.chunks(input.len() / 3)) {
        let [before, after] = [before, after].map(|part| Signal::mono(16_000, part.into()).unwrap());
        assert!(energy_change(&before, &after).abs() < 0.5);
    }
}

#[test]
fn the_thread_count_changes_no_sample() {
    for method in [Method::Listener, Method::Likelihood] {
        let mut case = three_sentences();
        case.settings.method = method;
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| case.enhance(Budget::Energy).signal)
        };
        assert!(on(1) == on(5), "{method:?}");
    }
}
