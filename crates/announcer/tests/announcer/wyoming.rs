use serde_json::json;

use crate::support::{Server, TEXT, example, exchange};

#[test]
fn one_service_can_be_the_wyoming_upstream_of_another() {
    let upstream =
        Server::new("zone = [{ name = 'amy', strength = 0 }, { name = 'bob', strength = 0, rate = 8000 }]");
    let server = Server::new(&format!(
        "speech.wyoming = 'tcp://{}'\nzone = [{{ name = 'hall', effort = 'fast' }}]",
        upstream.wyoming
    ));
    let voices = server.get("/v1/audio/voices").json();
    let names: Vec<_> = voices["voices"].as_array().unwrap().iter().map(|voice| &voice["id"]).collect();
    assert_eq!(names, ["hall", "hall/amy", "hall/bob"]);
    assert_eq!(server.render("hall").audio().len(), example("speech.wav").len());
    assert_eq!(server.post("/v1/render", json!({"text": TEXT, "voice": "bob"})).is(200).audio().rate(), 8000);
    drop(upstream);
    server.render("hall");
    server.post("/v1/render", json!({"text": "Something new"})).refuses(502, "upstream");
}

#[test]
fn a_bad_event_gets_an_error_and_ends_the_connection() {
    let server = Server::new("");
    for (event, cause) in [
        (json!({"type": "synthesize"}), "needs a text"),
        (json!({"type": "synthesize", "data": {"text": "a".repeat(5000)}}), "5000 characters"),
        (json!({"type": "synthesize", "data": {"text": "<speak/>", "text_format": "ssml"}}), "plain text"),
        (json!({"type": "synthesize", "payload_length": u64::MAX}), "limit"),
        (json!({"type": "synthesize-stop"}), "out of order"),
        (json!({"kind": "describe"}), "type"),
    ] {
        let answer = exchange(server.wyoming, &format!("{{\"type\": \"unheard-of\"}}\n{event}\n"));
        assert!(answer.contains("\"error\"") && answer.contains(cause), "{answer}");
    }
}
