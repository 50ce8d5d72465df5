//! Speech without a transcript, enhanced as it arrives.

use std::fs::File;
use std::io::{Read, Write};

use preenhance::audio::{Container, Encoding, encode};
use preenhance::{BuiltInNoise, Effort, Enhanced, Enhancer, Noise, Settings, Signal, Transcript};

use crate::support::{Sandbox, chime, energy_change, peak, samples, speech};

fn mono(samples: Vec<f32>) -> Signal {
    Signal::mono(16_000, samples).unwrap()
}

fn phrases(input: &[f32], chunk: usize, rate: Option<u32>) -> Vec<Enhanced> {
    let (enhancer, noise) = (Enhancer::default(), Noise::built_in(BuiltInNoise::Babble).unwrap());
    let settings = Settings { effort: Effort::Fast, rate, ..Settings::default() };
    let (mut stream, mut phrases) = (enhancer.stream(16_000, 1, &noise, &settings).unwrap(), Vec::new());
    for chunk in input.chunks(chunk) {
        phrases.extend(stream.push(&mono(chunk.into())).unwrap());
    }
    assert!(stream.push(&speech().resampled(8000)).unwrap_err().to_string().contains("rate is 8000"));
    phrases.extend(stream.finish().unwrap());
    phrases
}

fn joined(phrases: Vec<Enhanced>) -> Vec<f32> {
    phrases.into_iter().flat_map(|phrase| samples(phrase.signal)).collect()
}

/// Sentences with a long pause, and then 9 s without any.
fn talk() -> Vec<f32> {
    let words = samples(speech());
    [&words[..], &[0.0; 20_000], &words, &words[9000..25_000].repeat(9)].concat()
}

#[test]
fn a_stream_keeps_length_and_energy_however_it_is_cut() {
    let input = talk();
    let whole = phrases(&input, usize::MAX, None);
    for Enhanced { signal, report, .. } in &whole {
        assert!(signal.seconds() <= 6.0 && peak(signal) <= 1.0);
        assert!((report.output.rms_db - report.input.rms_db).abs() < 0.5);
    }
    let whole = joined(whole);
    assert!(whole.len() == input.len() && whole != input);
    assert!([161, 7000].into_iter().all(|chunk| joined(phrases(&input, chunk, None)) == whole));
    assert_eq!(joined(phrases(&input, 7000, Some(8000))).len(), input.len().div_ceil(2));
}

#[test]
fn phrases_join_without_a_click_and_sound_like_the_whole_message() {
    let (input, mut at) = (talk(), 0);
    for phrase in phrases(&input, 4000, None) {
        let output = samples(phrase.signal);
        assert!(at == 0 || output[0] == input[at]);
        at += output.len();
        assert!(at == input.len() || output.last() == Some(&input[at - 1]));
    }
    let (noise, settings) = (
        Noise::built_in(BuiltInNoise::Babble).unwrap(),
        Settings { effort: Effort::Fast, ..Settings::default() },
    );
    let whole =
        samples(Enhancer::default().enhance(&speech(), Transcript::None, &noise, &settings).unwrap().signal);
    let difference =
        joined(phrases(&samples(speech()), 4000, None)).iter().zip(&whole).map(|(a, b)| a - b).collect();
    assert!(energy_change(&mono(whole), &mono(difference)) < -10.0);
}

#[test]
fn a_chime_in_a_stream_passes_unchanged() {
    let input = [&chime()[..], &[0.0; 2000], &samples(speech())].concat();
    assert_eq!(joined(phrases(&input, 4000, None))[..chime().len()], chime());
}

#[test]
fn each_message_of_a_live_pipe_is_heard_before_the_next_is_sent() {
    // It ends in mid-word, so only the stall tells that it is over.
    let message = encode(&mono(samples(speech())[..20_000].into()), Container::Raw, Encoding::Pcm16).unwrap();
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("--raw 16000 --effort fast").spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for _ in 0..2 {
        let mut heard = vec![0; message.len()];
        input.write_all(&message).and_then(|()| output.read_exact(&mut heard)).unwrap();
        assert!(heard != message);
    }
    drop(input);
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().contains("2.5 s as it arrived")
    );
}

#[test]
#[cfg(unix)]
fn a_long_pipe_that_is_redirected_to_a_file_states_its_length() {
    let (sandbox, long) = (Sandbox::new(), mono(talk().repeat(4)));
    let bytes = encode(&long, Container::Wav, Encoding::Pcm16).unwrap();
    let mut child = sandbox
        .command("--effort fast")
        .stdout(File::create(sandbox.path("out.wav")).unwrap())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    assert!(String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().contains("as it arrived"));
    assert_eq!(sandbox.bytes("out.wav")[..44], bytes[..44]);
    assert!(energy_change(&long, &sandbox.audio("out.wav")).abs() < 0.1);

    sandbox.pipe("- cut.wav --effort fast", &bytes[..bytes.len() - 50_000]).ends(1, "standard input");
    assert!(!sandbox.path("cut.wav").exists());
}
