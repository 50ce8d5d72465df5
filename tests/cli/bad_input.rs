//! The main command, on input that is wrong or odd.

use preenhance::audio::{Encoding, Signal};

use crate::support::{Sandbox, TEXT, energy_change, samples, speech};

#[test]
fn no_message_is_lost_to_a_bad_transcript() {
    let sandbox = Sandbox::new();
    sandbox.write("latin.txt", b"Caf\xe9 ferm\xe9");
    for text in [
        "--text 'Kindly ensure that your umbrellas remain with you throughout'",
        "--text 'The 7:45 to Leeds'",
        "--text 'The 7:45 to Leeds, calling at Sheffield and Wakefield, leaves from platform 12.'",
        "--text '列車は十二番線から発車します'",
        "--text-file latin.txt",
    ] {
        for method in ["listener", "likelihood"] {
            sandbox.run(&format!("speech.wav out.wav {text} --method {method}")).ends(0, "warning: ");
            let output = sandbox.audio("out.wav");
            assert!(output != speech() && energy_change(&speech(), &output).abs() < 0.5, "{text}");
        }
    }
}

#[test]
fn silence_and_scraps_pass_through() {
    let sandbox = Sandbox::new();
    let words = samples(speech());
    for input in [&[][..], &[0.0; 20_000], &words[9000..9001], &words[9000..9500], &words[9000..10_500]] {
        sandbox.write_audio("in.wav", &Signal::mono(16_000, input.into()).unwrap(), Encoding::Pcm16);
        for method in ["listener", "likelihood"] {
            sandbox.run(&format!("in.wav out.wav --text '{TEXT}' --method {method}")).ends(0, "warning: ");
            let output = samples(sandbox.audio("out.wav"));
            let is_silent = |samples: &[f32]| samples.iter().all(|&sample| sample == 0.0);
            assert_eq!((output.len(), is_silent(&output)), (input.len(), is_silent(input)));
        }
    }
}

#[test]
fn a_short_noise_is_looped() {
    let sandbox = Sandbox::new();
    let scrap = samples(sandbox.audio("crowd.wav"))[8000..8100].into();
    sandbox.write_audio("scrap.wav", &Signal::mono(16_000, scrap).unwrap(), Encoding::Pcm16);
    sandbox.run("speech.wav out.wav --noise scrap.wav").ends(0, "enhanced");
    assert!(energy_change(&speech(), &sandbox.audio("out.wav")).abs() < 0.5);
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_nothing_is_left() {
    let sandbox = Sandbox::new();
    sandbox.write_audio("nan.wav", &speech(), Encoding::Float);
    let mut bytes = sandbox.bytes("nan.wav");
    bytes.splice(bytes.len() - 4.., f32::NAN.to_le_bytes());
    sandbox.write("nan.wav", bytes);
    sandbox.write("nothing.wav", "");
    sandbox.write_audio("empty.wav", &Signal::mono(16_000, Vec::new()).unwrap(), Encoding::Pcm16);
    sandbox.write_audio("silent.wav", &Signal::mono(16_000, vec![0.0; 9000]).unwrap(), Encoding::Pcm16);
    sandbox.write("out.wav", "earlier");
    let before = sandbox.list(".");
    for (line, file, cause) in [
        ("absent.wav out.wav", "absent.wav", "os error 2"),
        ("speech.txt out.wav", "speech.txt", "not WAV"),
        ("- out.wav", "standard input", "empty"),
        ("nan.wav out.wav", "nan.wav", "NaN"),
        ("speech.wav out.wav --noise nothing.wav", "nothing.wav", "empty"),
        ("speech.wav out.wav --noise empty.wav", "empty.wav", "empty"),
        ("speech.wav out.wav --noise silent.wav", "silent.wav", "is silent"),
        ("speech.wav out.wav --room silent.wav", "silent.wav", "is silent"),
        ("speech.wav out.wav --text-file absent.txt", "absent.txt", "os error 2"),
        ("speech.wav out.wav --alignment speech.txt", "speech.txt", "TextGrid"),
        ("speech.wav out.wav --lexicon speech.txt", "speech.txt", "line 1"),
        ("speech.wav out.wav --model crowd.wav", "crowd.wav", "model"),
        ("speech.wav absent/out.wav --report r.json", "absent/out.wav", "cannot write"),
        ("speech.wav out.wav --report r.json --plot absent/p.png", "absent/p.png", "cannot write"),
        ("speech.wav out.mp3", "out.mp3", ".wav or .flac"),
    ] {
        sandbox.run(&format!("{line} --effort fast")).ends(1, file).ends(1, cause);
        assert_eq!(
            (sandbox.list("."), sandbox.text("out.wav")),
            (before.clone(), "earlier".into()),
            "{line}"
        );
    }
}

#[test]
fn wrong_usage_exits_with_two() {
    let sandbox = Sandbox::new();
    for (options, cause) in [
        ("--strength 1.5", "1.5"),
        ("--snr loud", "measured"),
        ("--snr nan", "NaN"),
        ("--snr measured", "--noise"),
        ("--band 3400-300", "edge"),
        ("--room -1s", "reverberation"),
        ("--rate 16", "--rate"),
        ("--method magic", "likelihood"),
        ("--text a --text-file speech.txt", "cannot be used with"),
        ("--report ./speech.wav", "would replace"),
        ("out.wav --plot out.wav", "would replace"),
        ("crowd.wav --noise crowd.wav", "would replace"),
    ] {
        assert!(sandbox.run(&format!("speech.wav {options}")).ends(2, cause).stdout.is_empty());
    }
}
