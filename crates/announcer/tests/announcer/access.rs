use std::io::Read;

use crate::support::{Server, connect, eventually, exchange};

const MESSAGE: &[u8] = br#"{"text": "Hello"}"#;

#[test]
fn a_token_guards_all_but_the_page_and_health() {
    let server = Server::new("token = 'sesame'");
    for path in ["/metrics", "/v1/zones", "/v1/audio/voices"] {
        server.get(path).refuses(401, "token");
        server.send("GET", path, &[("authorization", "Bearer sesam")], b"").refuses(401, "token");
        server.send("GET", path, &[("authorization", "bearer sesame"), ("host", "speaker.lan")], b"").is(200);
    }
    server.send("POST", "/v1/render", &[], MESSAGE).refuses(401, "token");
    server.get("/").is(200);
    assert_eq!(server.get("/health").is(200).json()["status"], "ok");
}

#[test]
fn a_page_of_another_origin_cannot_make_it_speak() {
    let server = Server::new("zone = [{ name = 'a', strength = 0 }]");
    for path in ["/v1/announce", "/v1/render", "/v1/audio/speech", "/v1/zones/a/noise"] {
        for header in [("origin", "http://localhost:1"), ("origin", "null"), ("sec-fetch-site", "same-site")]
        {
            server.send("POST", path, &[header], MESSAGE).refuses(403, "another origin");
        }
        let renamed =
            [("origin", "http://other.test"), ("host", "other.test"), ("sec-fetch-site", "same-origin")];
        server.send("POST", path, &renamed, MESSAGE).refuses(403, "localhost");
    }
    let posted = "POST / HTTP/1.1\r\n\r\n\n{\"type\": \"synthesize\", \"data\": {\"text\": \"Hello\"}}\n";
    assert!(exchange(server.wyoming, posted).contains("not Wyoming's JSON"));
    assert!(server.lines("spoken").is_empty());
    server.send("POST", "/v1/render", &[("origin", &format!("http://{}", server.http))], MESSAGE).is(200);
}

#[test]
fn wyoming_answers_only_the_allowed_peers() {
    for (peers, is_answered) in [("'127.0.0.0/30'", true), ("'127.0.0.2', '::1'", false)] {
        let server = Server::new(&format!("wyoming_allow = [{peers}]"));
        assert_eq!(exchange(server.wyoming, "{\"type\": \"ping\"}\nend\n").contains("pong"), is_answered);
    }
}

#[test]
fn idle_connections_and_stalled_bodies_are_closed() {
    let server = Server::new("limits.idle_seconds = 0.5");
    let stalled =
        exchange(server.http, "POST /v1/render HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{");
    assert!(stalled.starts_with("HTTP/1.1 408"), "{stalled}");
    for address in [server.http, server.wyoming] {
        connect(address).read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn connections_over_the_limit_are_told_so() {
    let server = Server::new("limits.connections = 2");
    let held = [server.http, server.http, server.wyoming, server.wyoming].map(connect);
    server.get("/health").refuses(503, "2 connections");
    assert!(exchange(server.wyoming, "").contains("2 connections"));
    drop(held);
    eventually(|| server.get("/health").status == 200);
}
