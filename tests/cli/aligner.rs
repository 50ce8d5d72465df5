//! The aligner against outside truth, and with transcripts that do not fit.

use std::process::Command;

use preenhance::aligner::{FeatureSettings, Word};
use preenhance::audio::{self, Corpus};
use preenhance::{Alignment, Enhancer, Signal};
use preenhance_dsp::{Mfcc, MfccSettings};

use crate::support::{Sandbox, TEXT, example, samples, shared, speech};

#[track_caller]
fn assert_aligns(speech: &Signal, text: &str) {
    let aligned = Enhancer::default().align(speech, text).unwrap();
    assert!(aligned.missed.is_empty() && aligned.unexplained.is_empty(), "{text}: {:?}", aligned.missed);
}

#[test]
fn telephone_speech_and_rumble_give_the_same_times() {
    let starts = |speech: &Signal| -> Vec<f64> {
        Enhancer::default()
            .align(speech, TEXT)
            .unwrap()
            .alignment
            .words
            .iter()
            .map(|word| word.start)
            .collect()
    };
    let rumble =
        samples(speech()).into_iter().enumerate().map(|(at, x)| 0.3 * x + 0.3 * (at as f32 / 400.0).sin());
    let expected = starts(&speech());
    for other in [speech().resampled(8000), Signal::mono(speech().rate(), rumble.collect()).unwrap()] {
        let found = starts(&other);
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 0.08), "{found:?} {expected:?}");
    }
}

#[test]
fn speech_that_starts_at_once_keeps_its_first_word() {
    let words = Enhancer::default().align(&speech(), TEXT).unwrap().alignment.words;
    let start = ((words[0].end - 0.05) * f64::from(speech().rate())) as usize;
    assert_aligns(&Signal::mono(speech().rate(), samples(speech()).split_off(start)).unwrap(), TEXT);
}

#[test]
fn a_sentence_too_many_or_too_few_does_not_derail_what_follows() {
    let (seconds, twice) =
        (speech().seconds(), Signal::mono(speech().rate(), samples(speech()).repeat(2)).unwrap());
    let extra = "Why would anybody buy a huge brown mushroom on our journey home?";
    let aligned = Enhancer::default().align(&twice, &format!("{TEXT} {extra} {TEXT}")).unwrap();
    assert_eq!((aligned.alignment.words.len(), aligned.missed.len()), (16, 12));
    assert!(aligned.alignment.words[9].start > seconds);

    let aligned = Enhancer::default().align(&speech(), "leaves from platform 12.").unwrap();
    assert_eq!((aligned.alignment.words.len(), aligned.unexplained.len()), (4, 1));
}

#[test]
#[ignore = "needs kaldi-native-fbank"]
fn cepstra_agree_with_kaldi_native_fbank() {
    const SCRIPT: &str = "
import sys, kaldi_native_fbank as knf, soundfile
samples, rate = soundfile.read(sys.argv[1], dtype='int16')
options = knf.MfccOptions()
options.frame_opts.dither = 0
options.mel_opts.num_bins = int(sys.argv[2])
options.frame_opts.preemph_coeff = float(sys.argv[3])
options.frame_opts.window_type = sys.argv[4]
mfcc = knf.OnlineMfcc(options)
mfcc.accept_waveform(rate, samples.astype(float).tolist())
mfcc.input_finished()
print(*(x for frame in range(mfcc.num_frames_ready) for x in mfcc.get_frame(frame)))";
    for (settings, window) in
        [(FeatureSettings::default().mfcc, "hanning"), (MfccSettings::kaldi(16_000), "povey")]
    {
        let mut python = Command::new("python3");
        python.args(["-c", SCRIPT]).arg(example("speech.wav"));
        let output = python
            .args([&settings.bands.to_string(), &settings.preemphasis.to_string(), window])
            .output()
            .unwrap();
        let theirs: Vec<f32> =
            str::from_utf8(&output.stdout).unwrap().split_whitespace().map(|x| x.parse().unwrap()).collect();
        let ours = Mfcc::new(settings).unwrap().compute(&samples(speech()));
        assert_eq!(ours.len(), theirs.len(), "{}", String::from_utf8_lossy(&output.stderr));
        let worst = ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
        println!("{window}: largest difference {worst}");
        assert!(worst < 0.01);
    }
}

#[test]
#[ignore = "needs espeak-ng and flite"]
fn synthetic_voices_align() {
    let (sandbox, text) = (Sandbox::new(), "Gate B12 closes at 9:05, and the fare is $4.50.");
    let wave = sandbox.path("voice.wav");
    let voices = ["en-us", "en-gb", "en-us+f5"].map(|voice| ["espeak-ng", "-v", voice, "-w", "--"]);
    for [program, flag, voice, output, last] in
        voices.into_iter().chain(["kal", "slt"].map(|voice| ["flite", "-voice", voice, "-o", "-t"]))
    {
        assert!(
            Command::new(program)
                .args([flag, voice, output])
                .arg(&wave)
                .args([last, text])
                .status()
                .unwrap()
                .success()
        );
        assert_aligns(&audio::read(&wave).unwrap(), text);
    }
}

#[test]
#[ignore = "needs the shared data"]
fn every_test_sentence_in_shared_data_aligns() {
    for corpus in ["speech/harvard", "speech/unseen"] {
        for utterance in Corpus::open(&shared(corpus)).unwrap().utterances() {
            let (speech, text) = (utterance.read().unwrap(), utterance.text.as_ref().unwrap());
            assert_aligns(&speech, text);
            assert_aligns(&speech.resampled(8000), text);
        }
    }
}

/// A word that is not found counts as two boundaries that are far off.
#[test]
#[ignore = "needs the shared data"]
fn word_boundaries_agree_with_the_labels_in_shared_data() {
    let mut errors = Vec::new();
    for name in ["acoustic_corpus", "cold_corpus", "cold_corpus3"] {
        let path = shared("labels").join(name);
        let mut labels = Alignment::parse(&std::fs::read_to_string(path.with_extension("TextGrid")).unwrap())
            .unwrap()
            .words;
        labels.retain(|label| !label.word.starts_with(['[', '<', '{']));
        let text = labels.iter().map(|label| &label.word[..]).collect::<Vec<_>>().join(" ");
        let speech = audio::read(&path.with_extension("flac")).unwrap();
        let found = Enhancer::default().align(&speech, &text).unwrap().alignment.words;
        for label in labels {
            let distance = |word: &Word| [(word.start - label.start).abs(), (word.end - label.end).abs()];
            let candidates = found.iter().filter(|word| word.word == label.word).map(distance);
            errors.extend(candidates.min_by(|a, b| a[0].total_cmp(&b[0])).unwrap_or([f64::MAX; 2]));
        }
    }
    errors.sort_by(f64::total_cmp);
    let (median, close) = (
        errors[errors.len() / 2],
        errors.partition_point(|&error| error <= 0.05) as f64 / errors.len() as f64,
    );
    println!("{} boundaries: median {median:.4} s, {close:.3} within 50 ms", errors.len());
    assert!(median <= 0.02 && close >= 0.8);
}
