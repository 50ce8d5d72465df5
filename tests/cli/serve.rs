use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use preenhance::audio::{Container, Encoding, Signal, encode};
use serde_json::Value;

use crate::support::{Sandbox, speech};

/// `preenhance serve`, whose every message is a quarter of a second long. It is killed when it is dropped.
struct Running {
    child: Child,
    address: String,
    short: Vec<u8>,
    sandbox: Sandbox,
}

impl Running {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let short = Signal::mono(8000, speech().mono_at(8000)[4000..6000].to_vec()).unwrap();
        let short = encode(&short, Container::Wav, Encoding::Pcm16).unwrap();
        sandbox.write("short.wav", &short);
        sandbox.write(
            "service.toml",
            "speech.engine = 'cat short.wav'
            limits = { queue = 8, cache_megabytes = 1, deadline_seconds = 100 }
            zone = [{ name = 'a', effort = 'fast', play = \"sh -c 'sleep 0.2; echo >>played'\" }, { name = 'b' }]",
        );
        let mut command = sandbox.command("serve --config service.toml --listen 127.0.0.1:0");
        let mut child = command.env_remove("PREENHANCE_TOKEN").spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = log.find_map(|line| Some(line.split_once("http://")?.1.to_owned())).unwrap();
        std::thread::spawn(move || log.count());
        Self { child, address, short, sandbox }
    }

    /// Sends a request, of whose body the last `missing` bytes never come.
    fn begin(&self, line: &str, body: &[u8], missing: usize) -> TcpStream {
        let kind = if body.starts_with(b"RIFF") { "audio/wav" } else { "application/json" };
        let head =
            format!("{line} HTTP/1.0\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n", body.len());
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(100))).unwrap();
        stream.write_all(&[head.as_bytes(), &body[..body.len() - missing]].concat()).unwrap();
        stream
    }

    fn ask(&self, line: &str, body: &[u8]) -> (u16, Value) {
        let mut answer = Vec::new();
        self.begin(line, body, 0).read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        let body = answer.split_once("\r\n\r\n").unwrap().1;
        (answer[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    /// One request of ten kinds. Gives the identifier of a message that was queued.
    fn use_somehow(&self, index: usize) -> Option<String> {
        let (render, known) = ("POST /v1/render", br#"{"text": "Leeds"}"#);
        let new = format!(r#"{{"text": "Gate {index}"}}"#);
        match index % 10 {
            0 => {
                let (status, message) = self.ask("POST /v1/announce", known);
                assert!([202, 429].contains(&status), "{message}");
                return message["id"].as_str().map(String::from);
            }
            1 => assert_eq!(self.ask(render, &known[..index % known.len()]).0, 400),
            2 => assert_eq!(self.ask(render, &self.short[..4 + index % 30]).0, 400),
            3 => drop(self.begin(render, &self.short, 2000)),
            4 => drop(self.begin(render, known, 0)),
            5 => assert_eq!(self.ask("POST /v1/zones/b/noise", &self.short).0, 200),
            6 => assert_eq!(self.ask(render, new.as_bytes()).0, 200),
            7 => assert_eq!(self.ask(render, &self.short).0, 200),
            _ => assert_eq!(self.ask(render, known).0, 200),
        }
        None
    }

    fn resident_kilobytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_configuration_is_checked_and_an_open_address_needs_its_guard() {
    let sandbox = Sandbox::new();
    sandbox.write("good.toml", "\u{feff}[[zone]]\r\nname = 'hall'\r\ndefault_noise = 'crowd.wav'");
    sandbox.write("bad.toml", "[[zone]]\nname = 'hall'\nloud = true");
    sandbox.run("serve --check").ends(0, "zones: default");
    sandbox.run("serve --check --config good.toml").ends(0, "zones: hall");
    sandbox.run("serve --check --config bad.toml").ends(1, "line 3");
    sandbox.run("serve --check --listen 0.0.0.0:8750").ends(1, "PREENHANCE_TOKEN");
    sandbox.run("serve --check --wyoming 0.0.0.0:10200").ends(1, "--wyoming-allow");
    sandbox.run("serve --check --wyoming 0.0.0.0:10200 --wyoming-allow 192.168.1.0/24").succeeds();
    sandbox.run("serve --listen nowhere").ends(2, "127.0.0.1:8750");
    let with_token =
        sandbox.command("serve --check --listen 0.0.0.0:8750").env("PREENHANCE_TOKEN", "x").output();
    assert!(with_token.unwrap().status.success());
}

#[test]
fn sigterm_finishes_what_was_accepted() {
    let mut running = Running::start();
    for _ in 0..4 {
        assert_eq!(running.ask("POST /v1/announce", &running.short).0, 202);
    }
    let kill = format!("kill -TERM {}", running.child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(running.child.wait().unwrap().success());
    assert_eq!(running.sandbox.text("played").lines().count(), 4);
}

#[test]
#[ignore = "needs Linux, and half a minute"]
fn after_ten_thousand_requests_memory_is_flat_and_every_message_was_answered() {
    let running = Running::start();
    let (mut sizes, mut accepted) = (Vec::new(), 0);
    for round in 0..10 {
        let ids: Vec<String> = std::thread::scope(|scope| {
            let running = &running;
            let client = |first: usize| {
                scope.spawn(move || {
                    (first..first + 250).filter_map(|index| running.use_somehow(index)).collect::<Vec<_>>()
                })
            };
            let clients = [0, 250, 500, 750].map(|first| client(1000 * round + first));
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        sizes.push(running.resident_kilobytes());
        accepted += ids.len();
    }
    while running.ask("POST /v1/announce", br#"{"text": "End", "priority": "low", "wait": true}"#).0 == 429 {
        std::thread::sleep(Duration::from_millis(200));
    }
    println!("{accepted} messages were queued; resident kB after each thousand requests: {sizes:?}");
    assert_eq!(running.sandbox.text("played").lines().count(), accepted + 1);
    assert!(sizes[9] < sizes[2] + 8000, "{sizes:?}");
}
