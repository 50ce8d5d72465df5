//! The engines from outside: stand-ins made of `sh`, and the real ones where they are installed.
#![cfg(unix)]

use std::path::Path;
use std::time::{Duration, Instant};

use preenhance_audio::{Encoding, Signal};
use preenhance_tts_bridge::{BridgeError, DEFAULT_TIME_LIMIT, Engine, Transcriber, Voice};

const HOSTILE: &str = "--help $(touch x); `id` 'a' \"b\" {out} * | é";

fn say(engine: &str, voice: Option<&str>, text: &str) -> Result<Signal, BridgeError> {
    Voice::new(engine.parse()?, voice.map(String::from)).open()?.synthesize(text)
}

fn failure(engine: &str, voice: Option<&str>) -> String {
    say(engine, voice, "Hello.").expect_err("a failure").to_string()
}

fn beep(folder: &Path, level: f32) -> Signal {
    let signal = Signal::mono(8000, vec![level; 800]).expect("valid audio");
    preenhance_audio::write(&folder.join("beep.wav"), &signal, Encoding::Pcm16).expect("a writable folder");
    signal
}

#[test]
fn text_reaches_a_command_whole_and_never_as_an_option() {
    let folder = tempfile::tempdir().unwrap();
    let (beep, place) = (beep(folder.path(), 0.25), folder.path().display());
    let got = || std::fs::read_to_string(folder.path().join("got")).unwrap();

    let by_argument =
        format!(r#"sh -c 'cd "$0"; printf "$#|%s" "$2" > got; cp beep.wav "$1"' {place} {{out}} {{text}}"#);
    assert_eq!(say(&by_argument, None, HOSTILE).unwrap(), beep);
    assert_eq!(got(), format!("2| {HOSTILE}"));

    let by_input = format!(r#"sh -c 'cd "$0"; cat > got; cat "$1.wav"' {place} {{voice}}"#);
    assert_eq!(say(&by_input, Some("beep"), &format!("{HOSTILE}\r\n\u{1}more\0")).unwrap(), beep);
    assert_eq!(got(), format!("{HOSTILE} more\n"));
}

#[test]
fn a_command_that_cannot_work_is_refused_with_the_reason() {
    for (engine, voice, reason) in [
        ("espeek", None, "unknown engine"),
        ("sh -c 'say {text}'", None, "whole argument"),
        ("{text} now", None, "start with a program"),
        ("tts {text} | sox - {out}", None, "no shell"),
        ("tts {txt}", None, "{txt} is not one"),
        ("tts 'open", None, "not closed"),
        ("tts {voice}", None, "no voice was given"),
        ("tts {text}", Some("anna"), "it has no {voice}"),
        ("piper", None, "needs a voice"),
        ("no-such-program-here --text={text}", None, "was not found"),
    ] {
        assert!(failure(engine, voice).contains(reason), "{}", failure(engine, voice));
    }
    assert!(matches!(say("espeak-ng", None, " \n"), Err(BridgeError::NoText)));
    assert!(matches!(say("espeak-ng", None, &"a".repeat(10_001)), Err(BridgeError::TextTooLong(10_001))));
    assert!(matches!("whisper".parse::<Transcriber>(), Err(BridgeError::UnknownRecognizer(_))));
}

#[test]
fn descriptions_read_back_as_they_print() {
    for description in ["espeak-ng", "flite", "piper", "sherpa", "./tts --say {text}"] {
        assert_eq!(description.parse::<Engine>().unwrap().to_string(), description);
    }
    let tiny: Transcriber = "moonshine-tiny".parse().unwrap();
    assert_eq!(tiny.to_string().parse::<Transcriber>().unwrap(), tiny);
}

#[test]
fn a_failing_program_is_quoted() {
    let folder = tempfile::tempdir().unwrap();
    beep(folder.path(), 0.0);
    for (script, fault) in [
        ("echo no licence >&2; exit 3", "exit status: 3"),
        ("echo no licence; exit 1", "exit status: 1"),
        ("echo no licence >&2; kill -KILL $$", "signal"),
        ("echo no licence >&2", "made no sound"),
        ("echo no licence >&2; cat $0/beep.wav", "made no sound"),
        ("echo no licence", "no usable audio"),
    ] {
        let message = failure(&format!("sh -c '{script}' {}", folder.path().display()), None);
        assert!(message.contains(fault) && message.ends_with("it printed: no licence"), "{message}");
    }
}

#[test]
fn a_program_that_hangs_is_stopped_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    let engine =
        format!("sh -c 'echo loading >&2; (sleep 2; touch $0/alive) & sleep 60' {}", folder.path().display());
    let voice = Voice { time_limit: Duration::from_secs(1), ..Voice::new(engine.parse().unwrap(), None) };
    let start = Instant::now();
    let message = voice.open().unwrap().synthesize("Hello.").unwrap_err().to_string();
    assert_eq!(message, "sh did not finish within 1 s, and was stopped; it printed: loading");
    assert!(start.elapsed() < Duration::from_secs(30));
    std::thread::sleep(Duration::from_millis(1500));
    assert!(!folder.path().join("alive").exists());
}

#[test]
fn a_recogniser_command_gets_16_khz_audio() {
    let audio = Signal::mono(48_000, vec![0.5; 48_000]).unwrap();
    for command in ["wc -c", "sh -c 'wc -c < $0' {in}"] {
        let recognizer = command.parse::<Transcriber>().unwrap().open(DEFAULT_TIME_LIMIT).unwrap();
        assert_eq!(recognizer.recognize(&audio).unwrap(), (44 + 2 * 16_000).to_string());
    }
}

#[test]
#[ignore = "needs espeak-ng and flite"]
fn the_stock_programs_speak_whatever_the_text_looks_like() {
    for (engine, other_voice) in [("espeak-ng", "en-us"), ("flite", "kal16")] {
        let short = say(engine, None, "Mind the gap.").unwrap();
        assert!((0.5..2.5).contains(&short.seconds()));
        assert!(
            say(engine, None, "--version is not an option in this sentence").unwrap().seconds()
                > short.seconds()
        );
        assert_ne!(say(engine, Some(other_voice), "Mind the gap.").unwrap(), short);
        assert!(failure(engine, Some("nobody")).contains("voice"));
    }
    assert_eq!(say("espeak-ng", None, "[[gate]]").unwrap(), say("espeak-ng", None, "((gate))").unwrap());
}

#[cfg(not(feature = "sherpa"))]
#[test]
fn a_build_without_sherpa_says_how_to_get_it() {
    assert!(failure("sherpa", None).contains("--features sherpa"));
}

#[cfg(feature = "sherpa")]
mod sherpa {
    use std::fs;
    use std::path::PathBuf;

    use super::*;

    const TEXT: &str = "Please stand back, the train is leaving.";

    fn cached(path: &str) -> PathBuf {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        cache
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .expect("a home")
            .join("preenhance")
            .join(path)
    }

    /// One test, so that each model is fetched once.
    #[test]
    #[ignore = "needs espeak-ng, piper, and Hugging Face"]
    fn moonshine_hears_piper_and_bad_models_are_refused() {
        let moonshine = "moonshine-tiny".parse::<Transcriber>().unwrap().open(DEFAULT_TIME_LIMIT).unwrap();
        let hear = |audio: &Signal| moonshine.recognize(audio).unwrap().to_lowercase();
        let speech = say("sherpa", Some("en_US-john-medium"), TEXT).unwrap();
        let john = cached("rhasspy/piper-voices/en_US-john-medium.onnx");
        assert_eq!(say("sherpa", john.to_str(), TEXT).unwrap(), speech);
        for speech in [&speech, &say("piper", john.to_str(), TEXT).unwrap()] {
            // The program `piper` has no seed, so a word is now and then misheard.
            let heard = hear(speech);
            let words = ["please", "stand", "back", "train", "leaving"];
            assert!(words.iter().filter(|word| heard.contains(*word)).count() >= 3, "{heard}");
        }
        let paused = [speech.mixdown(), vec![0.0; 11_025]].concat();
        let long = hear(&Signal::mono(speech.rate(), paused.repeat(12)).unwrap());
        assert!((10..=14).contains(&long.matches("train").count()), "{long}");
        assert_eq!(hear(&Signal::mono(16_000, vec![]).unwrap()), "");
        assert!(hear(&Signal::mono(16_000, vec![0.1, -0.1]).unwrap()).len() < 40);

        let (folder, tiny) = (tempfile::tempdir().unwrap(), cached("onnx-community/moonshine-tiny-ONNX"));
        let (voice, encoder) = (fs::read(&john).unwrap(), fs::read(tiny.join("encoder_model.onnx")).unwrap());
        let holed = [&voice[..1000], &[0; 4096], &voice[5096..]].concat();
        let (model, card) =
            (folder.path().join("encoder_model.onnx"), folder.path().join("encoder_model.onnx.json"));
        fs::copy(john.with_added_extension("json"), &card).unwrap();
        for (bytes, reason) in
            [(&voice[..9_000_000], "not a whole"), (&holed, "not a whole"), (&encoder, "not a Piper voice")]
        {
            fs::write(&model, bytes).unwrap();
            assert!(failure("sherpa", folder.path().to_str()).contains(reason));
        }
        fs::write(&model, &voice).unwrap();
        let refusal = Transcriber::Folder(folder.path().into()).open(DEFAULT_TIME_LIMIT).err().unwrap();
        assert!(refusal.to_string().contains("not Moonshine's encoder"));
        fs::write(&card, "{}").unwrap();
        assert!(failure("sherpa", model.to_str()).contains("missing field"));
        assert!(failure("sherpa", Some("john")).contains("such as en_US-john-medium"));
    }
}
