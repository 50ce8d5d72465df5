use preenhance_audio::Signal;
use serde_json::json;

use crate::support::{Server, TEXT, dba, eventually, example, number};

#[test]
fn with_no_microphone_a_message_is_enhanced_for_five_decibels_at_the_nominal_level() {
    let server = Server::new("");
    let answer = server.render("default");
    let (audio, report) = (answer.audio(), &answer.report);
    assert_eq!((audio.len(), audio.rate()), (example("speech.wav").len(), example("speech.wav").rate()));
    assert!((dba(&audio) + 26.0).abs() < 1.0, "{}", dba(&audio));
    assert_eq!([number(&report["snr_db"]), number(&report["gain_db"])], [5.0, 0.0]);
    assert!(report["snr_assumed"] == true && report["noise"] == "missing" && number(&report["depth"]) > 0.5);

    assert_eq!(server.render("default").body, answer.body);
    assert_eq!(server.lines("spoken"), [TEXT]);
    assert_eq!([server.metric("cache_lookups"), server.metric("cache_misses")], [2.0, 1.0]);
}

#[test]
fn audio_of_any_level_comes_back_at_the_nominal_level_in_the_format_asked_for() {
    let server = Server::new("[[zone]]\nname = 'line'\neffort = 'fast'\nband = [300, 3400]");
    let speech = example("speech.wav");
    let faint = speech.channels()[0].iter().map(|sample| sample / 30.0).collect();
    for input in [Signal::new(speech.rate(), vec![faint; 2]).unwrap(), speech] {
        let path = format!("/v1/render?text={}&rate=8000&format=flac", TEXT.replace(' ', "+"));
        let answer = server.post_audio(&path, &input).is(200);
        let audio = answer.audio();
        assert!(answer.body.starts_with(b"fLaC") && (audio.rate(), audio.channels().len()) == (8000, 1));
        assert!((dba(&audio) + 26.0).abs() < 1.0 && (audio.seconds() - input.seconds()).abs() < 1e-3);
    }
    let text = server.send(
        "POST",
        "/v1/render?format=pcm&rate=8000&encoding=mulaw",
        &[("content-type", "text/plain")],
        b"Hi",
    );
    assert_eq!(text.is(200).body.len(), example("speech.wav").resampled(8000).len());
}

#[test]
fn a_late_enhancement_gives_the_plain_speech_and_is_counted() {
    let server = Server::new("limits.deadline_seconds = 0.0001");
    let answer = server.render("default");
    assert_eq!(answer.report["fallback"], "deadline");
    let ([plain], [sent]) = (&example("speech.wav").into_channels()[..], &answer.audio().into_channels()[..])
    else {
        panic!("not mono")
    };
    let product = |first: &[f32], second: &[f32]| first.iter().zip(second).map(|(x, y)| x * y).sum::<f32>();
    assert!(product(plain, sent).powi(2) > 0.999 * product(plain, plain) * product(sent, sent));
    assert_eq!(server.metric("plain_fallbacks_total"), 1.0);
}

#[test]
fn the_cache_stays_within_its_bound() {
    let server = Server::new("limits.cache_megabytes = 1\n[[zone]]\nname = 'a'\nstrength = 0");
    for index in 0..8 {
        server.post("/v1/render", json!({"text": format!("Gate {index}")})).is(200);
    }
    assert!((1.0..=1_048_576.0).contains(&server.metric("cache_bytes")));
}

#[test]
fn mistakes_are_json_that_names_the_cause() {
    let server = Server::new("limits.body_megabytes = 1\nlimits.speech_seconds = 5");
    for (body, status, cause) in [
        (json!({}), 400, "`text`"),
        (json!({"text": " … "}), 400, "no text"),
        (json!({"text": "a", "file": "speech.wav"}), 400, "unknown field `file`"),
        (json!({"text": "a", "zone": "attic"}), 404, "\"attic\""),
        (json!({"text": "a", "rate": 3}), 400, "rate is 3"),
        (json!({"text": "a", "speed": 0}), 400, "speed is 0"),
        (json!({"text": "a", "format": "wma"}), 400, "wma"),
        (json!({"text": "é".repeat(4097)}), 413, "4097 characters"),
        (json!({"text": "a".repeat(100_000)}), 413, "the limit for text"),
    ] {
        server.post("/v1/render", body).refuses(status, cause);
    }
    let silence = |samples| Signal::mono(8000, vec![0.0; samples]).unwrap();
    server.post_audio("/v1/render", &silence(0)).refuses(400, "");
    server.post_audio("/v1/render", &silence(8000)).refuses(400, "no usable sound");
    server.post_audio("/v1/render", &silence(48_000)).refuses(413, "5 s");
    server.post_audio("/v1/render", &silence(3_000_000)).refuses(413, "the limit for audio");
    server.send("POST", "/v1/render", &[("content-type", "audio/wav")], b"hello").refuses(400, "not WAV");
    server.send("POST", "/v1/render", &[], b"{").refuses(400, "JSON");
    server.post("/v1/announce", json!({"text": "a"})).refuses(409, "`play`");
    server.get("/v1/render").refuses(405, "GET");
    server.get("/v1/zones/default/noise").refuses(405, "GET");
    server.get("/v1/zones/%ff").refuses(400, "UTF-8");
    server.get("/v1/messages/7").refuses(404, "\"7\"");
    server.get("/elsewhere").refuses(404, "/elsewhere");
    assert!(server.lines("spoken").is_empty());
}

#[test]
fn a_failed_synthesis_is_reported_and_not_cached() {
    let server = Server::new("speech.engine = 'cat DIR/later.wav'\n[[zone]]\nname = 'a'\nstrength = 0");
    server.post("/v1/render", json!({"text": TEXT})).refuses(502, "later.wav");
    std::fs::rename(server.path("speech.wav"), server.path("later.wav")).unwrap();
    server.render("a");
}

#[test]
fn only_listed_voices_reach_the_engine() {
    let server = Server::new(
        "speech.engine = \"sh -c 'cd DIR; echo $0 >>voices; cat speech.wav' {voice}\"
        speech.voices = [{ name = 'amy', language = 'en-GB' }, { name = 'eva', language = 'de-DE' }]
        zone = [{ name = 'a', strength = 0 }, { name = 'b', strength = 0 }]",
    );
    for (index, voice) in ["b/eva", "speech.wav", "eva", "a/../eva"].into_iter().enumerate() {
        let body =
            json!({"model": "x", "input": index.to_string(), "voice": voice, "response_format": "wav"});
        assert_eq!(server.post("/v1/audio/speech", body).is(200).audio().rate(), 24_000);
    }
    server.post("/v1/render", json!({"text": "Hallo", "language": "de"})).is(200);
    assert_eq!(server.lines("voices"), ["eva", "amy", "eva", "amy", "eva"]);
    assert_eq!(server.metric("renderings_total{zone=\"b\"}"), 1.0);
}

#[test]
fn an_overloaded_service_refuses_at_once_but_takes_an_emergency() {
    let server = Server::new(
        "speech.engine = \"sh -c 'cd DIR; touch begun; until [ -e go ]; do sleep 0.05; done; cat speech.wav'\"
        limits.messages = 1
        zone = [{ name = 'a', strength = 0 }]",
    );
    std::thread::scope(|scope| {
        scope.spawn(|| server.render("a"));
        eventually(|| server.path("begun").exists());
        let refused = server.post("/v1/render", json!({"text": "Next"}));
        let emergency = server.post_audio("/v1/render?priority=emergency", &example("speech.wav"));
        std::fs::write(server.path("go"), "").unwrap();
        refused.refuses(503, "being prepared");
        emergency.is(200);
    });
}

#[test]
fn speech_can_come_from_an_openai_compatible_upstream() {
    let upstream = Server::new("token = 'key'\nzone = [{ name = 'a', strength = 0 }]");
    let config = |key| format!("speech.openai = 'http://{}/v1/'\nspeech.key = '{key}'", upstream.http);
    let audio = Server::new(&config("key")).render("default").audio();
    assert!(audio.rate() == 24_000 && upstream.lines("spoken") == [TEXT]);
    Server::new(&config("wrong")).post("/v1/render", json!({"text": TEXT})).refuses(502, "speech.key");
}
