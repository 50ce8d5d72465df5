//! Both classifiers through the public interface, on made-up vowels in made-up noise.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

use preenhance_audio::Signal;
use preenhance_far_end::{Classifier, MaskError, MaskModel, Masking, Study, Training};
use preenhance_store::{ModelError, ModelWriter};

const RATE: u32 = 16_000;
const LIVE: Masking = Masking { live: true, binary: false, floor: None };
const BINARY: Masking = Masking { live: false, binary: true, floor: None };

/// Four vowels with pauses between them, in 1.2 s.
fn sentence(seed: u64) -> Signal {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut samples = Vec::new();
    for _ in 0..4 {
        let (pitch, formant) = (100.0 + 60.0 * random.f32(), 400.0 + 1200.0 * random.f32());
        samples.extend((0..3200u16).map(f32::from).map(|at| {
            let harmonic =
                |hz: f32| (TAU * hz * at / RATE as f32).sin() / (1.0 + (hz - formant).abs() / 200.0);
            0.05 * (PI * at / 3200.0).sin()
                * (1..32u8).map(|order| harmonic(pitch * f32::from(order))).sum::<f32>()
        }));
        samples.extend((0..1600).map(|_| 1e-4 * (random.f32() - 0.5)));
    }
    Signal::mono(RATE, samples).unwrap()
}

static SPEECH: LazyLock<Vec<Signal>> = LazyLock::new(|| (0..24).map(sentence).collect());

/// Three seconds of white noise through a one-pole filter.
fn noise(pole: f32, seed: u64) -> Signal {
    let (mut random, mut state) = (fastrand::Rng::with_seed(seed), 0.0);
    let next = |_| {
        state = pole * state + 0.1 * (random.f32() - 0.5);
        state
    };
    Signal::mono(RATE, (0..3 * RATE).map(next).collect()).unwrap()
}

fn quick() -> Training {
    Training { snrs: vec![-5.0], steps: 4, components: 8 }
}

static GMM: LazyLock<MaskModel> = LazyLock::new(|| {
    MaskModel::train(Classifier::Gmm, &SPEECH[..20], &[noise(0.9, 1)], &quick(), |_| ()).unwrap()
});

fn modes() -> [(&'static MaskModel, Masking); 4] {
    let general = MaskModel::general();
    [(general, Masking::default()), (general, LIVE), (general, BINARY), (&GMM, Masking::default())]
}

fn noisy(length: usize) -> Vec<f32> {
    let speech = SPEECH.iter().flat_map(Signal::mixdown);
    speech
        .zip(noise(0.9, 2).mixdown().iter().cycle())
        .map(|(speech, noise)| speech + noise)
        .take(length)
        .collect()
}

fn apply(model: &MaskModel, masking: Masking, rate: u32, samples: &[f32]) -> Vec<f32> {
    model.apply(&Signal::mono(rate, samples.to_vec()).unwrap(), masking).unwrap().mixdown()
}

/// The energy of the difference, over that of `reference`.
fn distance(samples: &[f32], reference: &[f32]) -> f32 {
    let difference: f32 = samples.iter().zip(reference).map(|(x, y)| (x - y).powi(2)).sum();
    difference / reference.iter().map(|x| x * x).sum::<f32>()
}

#[test]
fn the_output_keeps_the_length_and_does_not_depend_on_the_chunks() {
    let mut random = fastrand::Rng::with_seed(1);
    let cases = [(16_000, 0), (16_000, 1), (16_000, 256), (8000, 50_001), (11_025, 9000), (44_100, 30_000)];
    for (model, masking) in modes() {
        for (rate, length) in cases {
            let (input, mut output) = (noisy(length), Vec::new());
            let (mut stream, mut taken) = (model.stream(rate, 1, masking).unwrap(), 0);
            while taken < length {
                let end = length.min(taken + random.usize(..700));
                let chunk = Signal::mono(rate, input[taken..end].to_vec()).unwrap();
                output.extend(stream.push(&chunk).unwrap().audio.mixdown());
                taken = end;
                assert!(taken - output.len() <= stream.delay());
            }
            output.extend(stream.finish().unwrap().audio.mixdown());
            assert_eq!(output.len(), length);
            assert!(output == apply(model, masking, rate, &input), "{masking:?}, {length} at {rate} Hz");
        }
    }
}

#[test]
fn live_use_has_at_most_64_ms_of_delay_and_is_refused_by_the_gmm() {
    for rate in [8000, 16_000, 22_050, 44_100, 48_000] {
        let delay = MaskModel::general().stream(rate, 2, LIVE).unwrap().delay();
        assert!(delay as f64 <= 0.064 * f64::from(rate), "{delay} samples at {rate} Hz");
    }
    assert!(matches!(GMM.stream(RATE, 1, LIVE), Err(MaskError::NotLive)));
}

#[test]
fn the_level_only_scales_the_output() {
    let input = noisy(30_000);
    for (model, masking) in modes() {
        let usual = apply(model, masking, RATE, &input);
        for level in [1e-5, 3000.0] {
            let scaled: Vec<f32> = input.iter().map(|x| x * level).collect();
            let output: Vec<f32> = apply(model, masking, RATE, &scaled).iter().map(|x| x / level).collect();
            assert!(distance(&output, &usual) < 1e-4, "{masking:?} at {level}");
        }
    }
}

#[test]
fn noise_is_removed_at_any_rate_and_a_floor_of_zero_changes_nothing() {
    let (input, clean) = (noisy(38_400), [SPEECH[0].mixdown(), SPEECH[1].mixdown()].concat());
    for (model, masking) in modes() {
        for rate in [RATE, 44_100] {
            let [input, clean] =
                [&input, &clean].map(|samples| preenhance_audio::resample(samples, RATE, rate));
            let (before, after) =
                (distance(&input, &clean), distance(&apply(model, masking, rate, &input), &clean));
            assert!(after < 0.6 * before, "{masking:?} at {rate} Hz: from {before} to {after}");
        }
        assert!(
            distance(&apply(model, Masking { floor: Some(0.0), ..masking }, RATE, &input), &input) < 1e-10
        );
    }
}

#[test]
fn silence_stays_silent_and_extreme_samples_give_finite_ones() {
    let mut input = vec![0.0; 8000];
    input.extend(noisy(8000).iter().map(|x| x * 1e25).chain(noisy(8000).iter().map(|x| x * 1e-40)));
    for (model, masking) in modes() {
        let output = apply(model, masking, RATE, &input);
        assert!(output[..7000].iter().all(|&x| x == 0.0) && output.iter().all(|x| x.is_finite()));
    }
}

#[test]
fn channels_get_the_same_gains() {
    let left = noisy(20_000);
    let stereo = Signal::new(RATE, vec![left.clone(), left.iter().map(|x| -0.5 * x).collect()]).unwrap();
    for (model, masking) in modes() {
        let (output, mono) = (model.apply(&stereo, masking).unwrap(), apply(model, masking, RATE, &left));
        let right: Vec<f32> = output.channels()[1].iter().map(|x| -2.0 * x).collect();
        assert!(distance(&output.channels()[0], &mono) < 1e-4 && distance(&right, &mono) < 1e-4);
        let mismatch = model.stream(RATE, 1, masking).unwrap().push(&stereo);
        assert!(matches!(mismatch, Err(MaskError::Mismatch { expected: (RATE, 1), found: (RATE, 2) })));
    }
}

#[test]
fn adapting_to_a_new_noise_lowers_the_error_in_it() {
    for (model, steps) in [(&*GMM, 1), (MaskModel::general(), 8)] {
        let training = Training { steps, ..quick() };
        let adapted = model.adapt(&SPEECH[..20], &[noise(-0.5, 3)], &training, |_| ()).unwrap();
        let [before, after] =
            [model, &adapted].map(|model| model.evaluate(&SPEECH[20..], &noise(-0.5, 4), -5.0).unwrap());
        assert!(
            after.error < before.error && after.hit_minus_false_alarm() > 50.0,
            "{before:?} to {after:?}"
        );
    }
}

#[test]
fn training_gives_the_same_file_at_any_thread_count_and_the_file_opens() {
    for classifier in [Classifier::Context, Classifier::Gmm] {
        let training = Training { steps: 1, ..quick() };
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let train = || MaskModel::train(classifier, &SPEECH[..14], &[noise(0.5, 1)], &training, |_| ());
            pool.install(train).unwrap().to_bytes().unwrap()
        });
        let opened = MaskModel::from_bytes(&one).unwrap();
        assert!(one == three && opened.to_bytes().unwrap() == one && opened.classifier() == classifier);
    }
}

#[test]
fn the_table_has_incremental_columns_and_a_batch_one() {
    let (noise, unheard) = (&noise(0.9, 1), &noise(0.9, 2));
    let study = Study { speech: &SPEECH[..14], test: &SPEECH[22..], noise, unheard, snr: -5.0 };
    let columns = study.table(&quick(), |_| ()).unwrap();
    assert_eq!(
        columns.iter().map(|column| (column.sentences, column.batch)).collect::<Vec<_>>(),
        [(10, false), (14, true)]
    );
    let mut scores = columns.iter().flat_map(|column| [column.looped, column.same_recording, column.unheard]);
    assert!(scores.all(|score| score.hit_minus_false_alarm() > 25.0), "{columns:?}");
}

#[test]
fn bad_recordings_and_settings_are_named() {
    let refusal = |speech: &[Signal], noise: Signal, training: Training| {
        MaskModel::train(Classifier::Context, speech, &[noise], &training, |_| ()).unwrap_err().to_string()
    };
    let hum = || noise(0.9, 1);
    assert!(refusal(&SPEECH[..2], hum(), quick()).contains("too little speech: this needs at least 10 s"));
    for samples in
        [vec![0.0; 90_000], vec![0.3; 90_000], noisy(8000), [noisy(8000), vec![0.0; 90_000]].concat()]
    {
        assert!(refusal(&SPEECH, Signal::mono(RATE, samples).unwrap(), quick()).contains("too little noise"));
    }
    assert!(
        refusal(&SPEECH, hum(), Training { snrs: vec![f32::NAN], ..quick() }).contains("SNR in dB is NaN")
    );
    assert!(refusal(&SPEECH, hum(), Training { components: 12, ..quick() }).contains("multiple of 8"));
    let too_high = MaskModel::general().stream(RATE, 1, Masking { floor: Some(3.0), ..LIVE });
    assert!(matches!(too_high, Err(MaskError::OutOfRange { value: 3.0, .. })));
}

#[test]
fn damaged_newer_and_wrong_models_are_told_apart() {
    let open =
        |kind, version| MaskModel::from_bytes(&ModelWriter::default().finish(kind, version, &()).unwrap());
    assert!(matches!(open("aligner", 1), Err(ModelError::WrongKind { .. })));
    assert!(matches!(open("mask", 2), Err(ModelError::Newer { .. })));
    assert!(matches!(open("mask", 1), Err(ModelError::Damaged(_))));
    let bytes = MaskModel::general().to_bytes().unwrap();
    assert!(bytes.len() < 2_000_000);
    assert!(matches!(MaskModel::from_bytes(&bytes[..bytes.len() / 2]), Err(ModelError::Damaged(_))));
}
