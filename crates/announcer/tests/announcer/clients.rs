//! The real Python clients, which `clients.py` drives.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::Server;

const ZONES: &str =
    "zone = [{ name = 'hall', effort = 'fast' }, { name = 'yard', effort = 'fast', nominal_dba = -36 }]";

fn python(arguments: &[&str]) -> Command {
    let mut command = Command::new("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/announcer/clients.py")).args(arguments);
    command.env("no_proxy", "127.0.0.1");
    command
}

#[test]
#[ignore = "needs espeak-ng, lame, and Python with openai and soundfile"]
fn the_openai_client_only_changes_its_address() {
    let server = Server::new(&format!("token = 'sesame'\nspeech.engine = 'espeak-ng'\n{ZONES}"));
    assert!(python(&["openai", &server.http.port().to_string()]).status().unwrap().success());
}

#[test]
#[ignore = "needs Python with wyoming"]
fn the_wyoming_client_gets_speech_from_a_wyoming_server() {
    let mut command = python(&["upstream"]);
    let mut upstream = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(upstream.stdout.take().unwrap()).lines().map(Result::unwrap);
    let server = Server::new(&format!("speech.wyoming = '127.0.0.1:{}'\n{ZONES}", printed.next().unwrap()));
    let status = python(&["wyoming", &server.wyoming.port().to_string()]).status().unwrap();
    upstream.wait().unwrap();
    assert!(status.success());
    let expected = [
        "None None Mind the gap.",
        "eva b Zurückbleiben.",
        "eva None Bitte.",
        "None None Dr. Lee is here.",
        "None None Please wait.",
    ];
    assert_eq!(printed.collect::<Vec<_>>(), expected);
}
