//! Whole experiments on the synthesised example, with a stand-in recogniser.

use std::path::Path;

use preenhance_audio::{Signal, read};
use preenhance_loopback::{
    Arm, Channel, Criterion, Experiment, LoopbackError, Mask, Masker, RATE, Report, Sentence,
};
use preenhance_tts_bridge::{BridgeError, Recognizer};

fn example(name: &str) -> Signal {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/example").join(name)).expect("the example")
}

/// The example's speech, started `skip` samples in so that each is another recording.
fn sentence(skip: usize, text: Option<&str>) -> Sentence {
    let speech =
        Signal::mono(RATE, example("speech.wav").mono_at(RATE)[skip..].to_vec()).expect("valid audio");
    Sentence::new(&format!("from {skip}"), text.map(String::from), &speech).expect("a sentence")
}

fn experiment(count: usize, text: Option<&str>) -> Experiment {
    let masker = Masker::split("crowd", &example("crowd.wav")).expect("a noise");
    let sentences = (0..count).map(|index| sentence(100 * index, text)).collect();
    Experiment { snrs: vec![-5.0], ..Experiment::new(sentences, vec![masker]) }
}

fn run(experiment: Experiment) -> Report {
    experiment.run(&|_, done| assert!((0.0..=1.0).contains(&done))).expect("a report")
}

struct Hears<F>(F);

impl<F: Fn(&[f32]) -> String + Send + Sync> Recognizer for Hears<F> {
    fn recognize(&self, audio: &Signal) -> Result<String, BridgeError> {
        Ok(self.0(&audio.channels()[0]))
    }
}

fn hears(listen: fn(&[f32]) -> String) -> Option<(String, Box<dyn Recognizer>)> {
    Some(("<b>ear</b>".into(), Box::new(Hears(listen))))
}

#[test]
fn every_arm_is_scored_against_the_unmodified_speech() {
    let mut design = Experiment { snrs: vec![60.0, -5.0, 60.0], ..experiment(1, None) };
    design.channel = Channel::default().with_reverberation_time(1.0).unwrap();
    let in_a_room = run(design);
    let report = run(Experiment { snrs: vec![60.0, -5.0], ..experiment(1, None) });
    assert_eq!((report.criterion, in_a_room.noises[0].conditions.len()), (Criterion::Estoi, 2));
    let [noisy, quiet] = &report.noises[0].conditions[..] else { panic!("two SNRs") };
    assert_eq!(noisy.arms.iter().map(|cell| cell.arm).collect::<Vec<_>>(), Arm::ALL);
    for ((noisy, quiet), room) in
        noisy.arms.iter().zip(&quiet.arms).zip(&in_a_room.noises[0].conditions[1].arms)
    {
        assert!(
            quiet.stoi.unwrap().value > 0.97
                && room.stoi.unwrap().value < 0.9
                && noisy.stoi.unwrap().value < 0.9
        );
        assert!(noisy.level_change_db.abs() < 0.5 && noisy.words.is_none());
        assert!(noisy.siib.is_none() && noisy.siib_reason.as_ref().unwrap().contains("needs 20 s"));
    }
    assert!(noisy.arms[2].estoi.unwrap().value > noisy.arms[0].estoi.unwrap().value);
}

#[test]
fn the_threshold_is_where_a_known_listener_gets_half() {
    // It hears all or nothing, by the power of the noise alone before the sentence.
    let listen = |audio: &[f32]| {
        let power = preenhance_dsp::energy(&audio[..1000]) / 1000.0;
        if power < 0.05 * 0.05 { "mind the gap".into() } else { "mind".into() }
    };
    let design = experiment(5, Some("Mind the gap"));
    let report =
        run(Experiment { snrs: vec![-20.0, 20.0], arms: Vec::new(), recognizer: hears(listen), ..design });
    let noise = &report.noises[0];
    assert_eq!((report.criterion, report.words_in_quiet), (Criterion::Words, Some(100.0)));
    assert_eq!(noise.conditions[0].arms[0].sentences[0].missed, [1, 2]);
    // From a third of the words to all of them, half lies a quarter of the way.
    let threshold = noise.gains[0].threshold_db.unwrap();
    assert!(
        [threshold.value, threshold.low.unwrap(), threshold.high.unwrap()]
            .iter()
            .all(|snr| (snr + 10.0).abs() < 1e-9)
    );
}

#[test]
fn the_report_depends_on_the_seed_and_not_on_the_threads() {
    let json = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let design = Experiment { seed, arms: vec![Arm::Both], ..experiment(3, None) };
        serde_json::to_string(&pool.install(|| run(design)).noises).unwrap()
    };
    let first = json(1, 0);
    assert_eq!(first, json(3, 0));
    assert_ne!(first, json(1, 1));
}

#[test]
fn texts_names_and_transcripts_stay_text_on_the_page() {
    let mut design = experiment(1, Some("<script>alert(1)</script> & more"));
    design.maskers = vec![Masker::split("\"><iframe>", &example("crowd.wav")).unwrap()];
    design.recognizer = hears(|_| "</q><script>".into());
    let page = run(Experiment { arms: vec![Arm::Mask], ..design }).to_html().unwrap();
    assert!(page.contains("&lt;script&gt;alert(1)&lt;/script&gt; &amp; more"));
    assert!(["<script", "<iframe", "<b>ear", "http:", "https:"].iter().all(|markup| !page.contains(markup)));
    assert!(page.contains("There is no gain in dB") && page.matches("<audio").count() == 3);
}

#[test]
fn the_mask_never_trains_on_a_scored_sentence() {
    let design = |sentences| Experiment {
        mask: Mask::Trained { sentences, steps: 1 },
        arms: vec![Arm::Both],
        ..experiment(1, Some("Platform 12"))
    };
    let scored = vec![sentence(0, None), sentence(500, Some("PLATFORM TWELVE!"))];
    assert!(matches!(design(scored.clone()).run(&|_, _| {}), Err(LoopbackError::TrainingIsScored)));
    let report =
        run(design(scored.into_iter().chain((1..=6).map(|index| sentence(700 * index, None))).collect()));
    assert!(report.mask.unwrap().contains("6 other sentences"));
    assert!(report.notes.iter().any(|note| note.contains("2 of 8")));
}

#[test]
fn what_cannot_be_measured_is_refused_with_the_reason() {
    let refusal = |design: Experiment| design.run(&|_, _| {}).unwrap_err().to_string();
    assert!(refusal(experiment(0, None)).contains("number of sentences is 0"));
    assert!(refusal(Experiment { snrs: vec![f32::NAN], ..experiment(1, None) }).contains("SNR in dB is NaN"));
    let deaf = Experiment { recognizer: hears(|_| String::new()), ..experiment(1, Some("Hello")) };
    assert!(refusal(deaf).contains("wrote nothing"));

    let (crowd, flat) = (example("crowd.wav"), |length| Signal::mono(RATE, vec![0.25; length]).unwrap());
    assert!(matches!(Masker::new("crowd", &crowd, &crowd), Err(LoopbackError::SameNoise(_))));
    assert!(matches!(Masker::split("hum", &flat(64_000)), Err(LoopbackError::Silent(_))));
    assert!(Masker::split("blip", &flat(16_000)).unwrap_err().to_string().contains("blip in seconds is 1,"));
    assert!(matches!(Sentence::new("empty", None, &flat(0)), Err(LoopbackError::Silent(_))));
}

#[test]
fn a_sentence_that_is_too_short_has_a_note_and_no_number() {
    let word = Signal::mono(RATE, example("speech.wav").mono_at(RATE)[8000..10_000].to_vec()).unwrap();
    let report = run(Experiment {
        sentences: vec![Sentence::new("word", None, &word).unwrap()],
        ..experiment(0, None)
    });
    assert!(report.noises[0].conditions[0].arms.iter().all(|cell| cell.stoi.is_none()));
    assert!(report.notes.iter().any(|note| note.starts_with("word: STOI needs 0.4 s")));
    assert!(report.to_html().unwrap().contains("no sentence is long enough"));
}
