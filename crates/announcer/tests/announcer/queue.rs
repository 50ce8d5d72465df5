use std::fs;

use preenhance_audio::Signal;
use serde_json::Value;

use crate::support::{Answer, Server, eventually, example};

/// Notes each message by its tag, and plays until the file `go` exists.
const PLAYER: &str = "cd $(dirname $0); tag=$(( ($(wc -c) - 2000) / 200 ))
echo start $tag >>log; until [ -e go ]; do sleep 0.05; done; echo end $tag >>log";

fn server(limits: &str) -> Server {
    let config = format!("{limits}\nzone = [{{ name = 'a', strength = 0, play = 'sh DIR/play' }}]");
    Server::with_files(&config, &[("play", PLAYER.as_bytes())])
}

/// Its length tells the player its tag.
fn announce(server: &Server, tag: usize, options: &str) -> Answer {
    let samples = example("speech.wav").mono_at(8000)[4000..][..1000 + 100 * tag].to_vec();
    server.post_audio(&format!("/v1/announce?{options}"), &Signal::mono(8000, samples).unwrap())
}

fn outcome(server: &Server, accepted: Answer) -> Value {
    let id = accepted.is(202).json()["id"].as_str().unwrap().to_owned();
    server.get(&format!("/v1/messages/{id}?wait=true")).is(200).json()
}

fn await_log(server: &Server, line: &str) {
    eventually(|| server.lines("log").iter().any(|logged| logged == line));
}

fn release(server: &Server) {
    fs::write(server.path("go"), "").unwrap();
}

#[test]
fn messages_play_by_priority_without_overlap_and_stopping_finishes_them() {
    let mut server = server("");
    announce(&server, 0, "priority=low").is(202);
    await_log(&server, "start 0");
    for (tag, priority) in [(4, "low"), (2, "normal"), (3, "normal"), (1, "high")] {
        announce(&server, tag, &format!("priority={priority}")).is(202);
    }
    (server.stop)();
    release(&server);
    server.thread.take().unwrap().join().unwrap();
    let expected: Vec<_> = (0..5).flat_map(|tag| [format!("start {tag}"), format!("end {tag}")]).collect();
    assert_eq!(server.lines("log"), expected);
}

#[test]
fn an_emergency_passes_a_full_queue_and_interrupts_and_nothing_is_lost() {
    let server = server("limits.queue = 1");
    let first = announce(&server, 1, "priority=high");
    await_log(&server, "start 1");
    let second = announce(&server, 2, "");
    announce(&server, 3, "priority=high").refuses(429, "full");
    announce(&server, 9, "priority=emergency").is(202);
    await_log(&server, "start 9");
    let older = announce(&server, 7, "priority=emergency");
    announce(&server, 8, "priority=emergency").is(202);
    release(&server);

    assert_eq!(outcome(&server, older)["state"], "superseded");
    let first = outcome(&server, first);
    assert!(first["state"] == "played" && first["interruptions"] == 1, "{first}");
    assert_eq!(outcome(&server, second)["state"], "played");
    assert_eq!(
        server.lines("log").join(", "),
        "start 1, start 9, end 9, start 8, end 8, start 1, end 1, start 2, end 2"
    );
}

#[test]
fn a_message_expires_while_it_waits() {
    let server = server("");
    announce(&server, 1, "");
    await_log(&server, "start 1");
    assert_eq!(announce(&server, 2, "expires_in=0.2&wait=true").is(200).json()["state"], "expired");
    release(&server);
    assert_eq!(announce(&server, 3, "expires_in=600&wait=true").is(200).json()["state"], "played");
    assert_eq!(server.lines("log"), ["start 1", "end 1", "start 3", "end 3"]);
    announce(&server, 4, "expires_in=NaN").refuses(400, "expires_in");
}

#[test]
fn the_sender_learns_why_a_message_was_not_played() {
    let server = Server::new(
        "zone = [{ name = 'a', strength = 0, play = \"sh -c 'echo device busy >&2; exit 3'\" },
                 { name = 'b', strength = 0, play = 'cp {in} DIR/played.wav', rate = 16000 }]",
    );
    let failed = outcome(&server, announce(&server, 1, ""));
    assert!(
        failed["state"] == "failed" && failed["error"].as_str().unwrap().contains("device busy"),
        "{failed}"
    );
    assert_eq!(outcome(&server, announce(&server, 1, "zone=b"))["state"], "played");
    assert_eq!(preenhance_audio::read(&server.path("played.wav")).unwrap().len(), 2200);
}
