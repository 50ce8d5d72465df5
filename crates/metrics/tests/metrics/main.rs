//! The measures against pystoi, pySIIB's values, and what must hold of them.

mod signals;

use std::path::{Path, PathBuf};

use preenhance_audio::{Corpus, read, resample};
use preenhance_metrics::{MetricError, find_delay, score_words, siib, stoi, without_delay};
use signals::{mixed, pystoi, syllables, white};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

fn harvard(count: usize) -> Vec<Vec<f32>> {
    let corpus = Corpus::open(&shared("speech/harvard/manifest.tsv")).expect("the shared speech");
    corpus.utterances()[..count].iter().map(|utterance| utterance.read().expect("audio").mixdown()).collect()
}

fn during(place: &str) -> Vec<f32> {
    let files = shared("noise/places").join(place).read_dir().expect("the shared noise");
    let path =
        files.flatten().map(|file| file.path()).find(|path| path.file_stem() == Some("during".as_ref()));
    read(&path.expect("a later stretch")).expect("audio").mixdown()
}

fn assert_agreement(pairs: &[(Vec<f32>, Vec<f32>, u32)]) {
    let peers = pystoi(pairs, 1);
    assert_eq!(peers.len(), pairs.len());
    let mut worst = 0.0_f64;
    for ((clean, heard, rate), peer) in pairs.iter().zip(peers) {
        let ours = stoi(clean, heard, *rate).expect("a score");
        let error = (ours.standard - peer[0]).abs().max((ours.extended - peer[1]).abs());
        assert!(error < 0.001, "{ours:?} against {peer:?} at {rate} Hz");
        worst = worst.max(error);
    }
    println!("largest difference from pystoi in {} pairs: {worst:.1e}", pairs.len());
}

#[test]
#[ignore = "needs python3 with pystoi and soundfile"]
fn stoi_agrees_with_pystoi_at_every_usual_rate() {
    let mut pairs = Vec::new();
    for (seed, rate) in (0..).zip([8000, 10_000, 11_025, 16_000, 22_050, 24_000, 44_100, 48_000, 96_000]) {
        let clean = syllables(1.0 + 0.37 * seed as f64, rate, seed);
        let rival = syllables(5.0, rate, seed + 100);
        let clipped = clean.iter().map(|sample| sample.clamp(-0.01, 0.01)).collect();
        let noisy = mixed(&clean, &white(clean.len(), seed), 4.0 * seed as f64 - 15.0);
        pairs.extend([mixed(&noisy, &rival, 0.0), noisy, clipped].map(|heard| (clean.clone(), heard, rate)));
    }
    assert_agreement(&pairs);
}

#[test]
#[ignore = "needs the shared data, and python3 with pystoi and soundfile"]
fn stoi_agrees_with_pystoi_on_shared_data() {
    let noises = ["babble", "cafe", "station"].map(during);
    let pair = |(index, clean): (usize, Vec<f32>)| {
        let heard = mixed(&clean, &noises[index % 3], index as f64 - 18.0);
        let rate = [16_000, 8000, 22_050, 48_000][index % 4];
        (resample(&clean, 16_000, rate), resample(&heard, 16_000, rate), rate)
    };
    assert_agreement(&harvard(36).into_iter().enumerate().map(pair).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs the shared data"]
fn siib_agrees_with_pysiib_on_shared_data() {
    let clean = harvard(12).concat();
    for (place, values) in [("speech-shaped", [14.2, 72.0, 193.6]), ("babble", [7.3, 53.7, 186.4])] {
        for (snr, expected) in [-10.0, 0.0, 10.0].into_iter().zip(values) {
            let found = siib(&clean, &mixed(&clean, &during(place), snr), 16_000).unwrap();
            println!("{place} {snr} dB: {found:.2} against {expected}");
            assert!((found / expected - 1.0).abs() < 0.03);
        }
    }
}

#[test]
#[ignore = "needs the shared data"]
fn a_delay_is_found_only_where_the_speech_is_in_shared_data() {
    let (sentences, babble) = (harvard(20), during("babble"));
    for (index, pair) in sentences.windows(2).enumerate() {
        let late = [vec![0.0; 1600 * index], pair[0].clone()].concat();
        assert_eq!(find_delay(&pair[0], &mixed(&late, &babble, -12.0), 16_000), Some(1600 * index as isize));
        assert_eq!(find_delay(&pair[0], &babble[index * 8000..], 16_000), None);
    }
}

#[test]
fn scores_rise_with_the_snr_to_their_known_ceilings() {
    let clean = syllables(30.0, 16_000, 1);
    let noise = white(clean.len(), 2);
    let [low, high, perfect] = [-10.0, 5.0, 300.0].map(|snr| {
        let heard = mixed(&clean, &noise, snr);
        let both = stoi(&clean, &heard, 16_000).unwrap();
        [both.standard, both.extended, siib(&clean, &heard, 16_000).unwrap()]
    });
    // 80 frames a second, 28 bands, and a correlation of 0.75 in each.
    let ceilings = [1.0, 1.0, -0.5 * 80.0 * 28.0 * (1.0_f64 - 0.75 * 0.75).log2()];
    for measure in 0..3 {
        assert!(low[measure] < high[measure] && high[measure] < perfect[measure]);
        assert!((perfect[measure] / ceilings[measure] - 1.0).abs() < 1e-4, "{perfect:?}");
    }
}

#[test]
fn stoi_ignores_level_and_gives_silence_nothing() {
    for rate in [8000, 16_000, 22_050, 44_101] {
        let clean = syllables(2.0, rate, 3);
        let heard = mixed(&clean, &white(clean.len(), 4), 0.0);
        let scaled =
            |samples: &[f32], gain: f32| samples.iter().map(|sample| sample * gain).collect::<Vec<_>>();
        let plain = stoi(&clean, &heard, rate).unwrap();
        let extreme = stoi(&scaled(&clean, 1e-25), &scaled(&heard, -1e25), rate).unwrap();
        assert!((plain.standard - extreme.standard).abs() + (plain.extended - extreme.extended).abs() < 1e-4);
        let silent = stoi(&clean, &scaled(&clean, 0.0), rate).unwrap();
        assert_eq!((silent.standard, silent.extended), (0.0, 0.0));
    }
}

#[test]
fn bad_audio_gives_a_reason_and_never_a_number() {
    let clean = syllables(3.0, 16_000, 5);
    for length in [1, 255, 500, 6000] {
        let short = white(length, 1);
        assert!(matches!(stoi(&short, &short, 16_000), Err(MetricError::TooShort { .. })));
        assert!(matches!(siib(&short, &short, 16_000), Err(MetricError::TooShort { .. })));
    }
    assert!(siib(&clean, &clean, 16_000).unwrap_err().to_string().starts_with("SIIB needs 20 s of speech"));
    assert_eq!(stoi(&[], &[], 16_000), Err(MetricError::Silent));
    assert_eq!(stoi(&clean, &clean[1..], 16_000), Err(MetricError::UnequalLengths(48_000, 47_999)));
    assert_eq!(stoi(&clean, &clean, 0), Err(MetricError::Rate(0)));
    assert!(matches!(stoi(&[1.0, 0.0], &[f32::NAN, 1.0], 8000), Err(MetricError::NotFinite(_))));
}

#[test]
fn a_delay_is_found_through_noise_an_echo_and_a_drifting_clock() {
    let clean = syllables(12.0, 16_000, 6);
    for delay in [-32_000, -124, 0, 2, 7778, 32_000] {
        let direct = without_delay(&clean, -delay, 230_000);
        let echo = without_delay(&direct, -900, direct.len());
        let room: Vec<f32> = direct.iter().zip(echo).map(|(direct, echo)| 0.6 * echo - direct).collect();
        let heard = mixed(&room, &white(room.len(), 7), -10.0);
        assert_eq!(find_delay(&clean, &heard, 16_000), Some(delay));
        let drifting = find_delay(&clean, &resample(&heard, 16_000, 16_001), 16_000).unwrap();
        assert!(drifting.abs_diff(delay) < 16, "{drifting} for {delay}");
    }
}

#[test]
fn unrelated_sound_has_no_delay() {
    for seed in 0..10 {
        let clean = syllables(0.5 + seed as f64, 16_000, seed);
        assert_eq!(find_delay(&clean, &white(clean.len(), seed + 50), 16_000), None);
    }
    assert_eq!(find_delay(&[], &[0.0; 100], 16_000), None);
    assert_eq!(find_delay(&[0.0; 100], &[], 16_000), None);
}

#[test]
fn words_are_matched_in_order() {
    let missed = |text, heard| -> Vec<String> {
        let words = score_words(text, heard).unwrap().words;
        words.into_iter().filter(|word| !word.correct).map(|word| word.word).collect()
    };
    assert!(missed("The dog's bowl, please!", "well the dogs bowl please thanks").is_empty());
    assert_eq!(
        missed("Glue the sheet to the dark blue background.", "Blue the sheet to dark blue"),
        ["glue", "the", "background"]
    );
    assert_eq!(missed("red green blue", "blue green red"), ["red", "blue"]);
    assert_eq!(missed("Привет, мир", "привет"), ["мир"]);
    assert_eq!(score_words("mind the gap", "").unwrap().percent(), 0.0);
    assert_eq!(score_words(" ... ", "words"), Err(MetricError::NoWords));
    assert_eq!(score_words("a", &"go ".repeat(10_001)), Err(MetricError::TooManyWords(10_001)));
}
