use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use preenhance_announcer::{Config, Service};
use preenhance_audio::{Container, Encoding, Reader, Signal, encode};
use preenhance_near_end::Levels;
use serde_json::{Value, json};

pub const TEXT: &str = "The 7:45 to Leeds leaves from platform 12.";
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn example(name: &str) -> Signal {
    preenhance_audio::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/example").join(name))
        .unwrap()
}

pub fn wav(signal: &Signal) -> Vec<u8> {
    encode(signal, Container::Wav, Encoding::Pcm16).unwrap()
}

pub fn dba(signal: &Signal) -> f64 {
    Levels::of(signal).a_weighted_db.into()
}

/// The example's crowd at 16 kHz, looped.
pub fn crowd(seconds: f64, level_dba: f64) -> Signal {
    let crowd = example("crowd.wav").resampled(16_000);
    let gain = 10f64.powf((level_dba - dba(&crowd)) / 20.0) as f32;
    let samples = crowd.channels()[0].iter().cycle().take((seconds * 16_000.0) as usize);
    Signal::mono(16_000, samples.map(|sample| sample * gain).collect()).unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(25));
    }
}

pub fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Sends bytes, and reads until the server closes the connection.
pub fn exchange(address: SocketAddr, request: &str) -> String {
    let (mut stream, mut answer) = (connect(address), Vec::new());
    stream.write_all(request.as_bytes()).unwrap();
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8_lossy(&answer).into()
}

pub struct Answer {
    pub status: u16,
    pub report: Value,
    pub body: Vec<u8>,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(
            self.status,
            status,
            "{}",
            String::from_utf8_lossy(&self.body[..self.body.len().min(600)])
        );
        self
    }

    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) {
        let error = self.is(status).json();
        assert!(error["error"]["message"].as_str().unwrap().contains(cause), "{error}");
    }

    pub fn audio(&self) -> Signal {
        Reader::new(self.body.as_slice(), "the answer").unwrap().read_all().unwrap()
    }
}

pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
    let settings = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let agent = settings.timeout_global(Some(2 * PATIENCE)).build().new_agent();
    let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
    let report =
        head.headers.get("preenhance-report").map(|text| serde_json::from_slice(text.as_bytes()).unwrap());
    Answer {
        status: head.status.as_u16(),
        report: report.unwrap_or_default(),
        body: body.read_to_vec().unwrap(),
    }
}

/// A service on ports of its own. In its configuration `DIR` is its folder.
pub struct Server {
    pub http: SocketAddr,
    pub wyoming: SocketAddr,
    pub stop: Box<dyn Fn() + Send + Sync>,
    pub thread: Option<JoinHandle<()>>,
    folder: tempfile::TempDir,
}

impl Server {
    pub fn new(config: &str) -> Self {
        Self::with_files(config, &[])
    }

    /// Unless the configuration has them, it gets a synthesiser that notes each text in `spoken` and gives the
    /// example, and a deadline that a busy machine meets.
    pub fn with_files(config: &str, files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("speech.wav"), wav(&example("speech.wav"))).unwrap();
        for (name, bytes) in files {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        let mut text = String::from("listen = '127.0.0.1:0'\nwyoming = '127.0.0.1:0'\n");
        if !config.contains("speech.") {
            text += "speech.engine = \"sh -c 'cd DIR; cat >>spoken; cat speech.wav'\"\n";
        }
        if !config.contains("deadline_seconds") {
            text += "limits.deadline_seconds = 100\n";
        }
        let path = folder.path().join("service.toml");
        fs::write(&path, (text + config).replace("DIR", folder.path().to_str().unwrap())).unwrap();
        let service = Service::bind(Config::read(&path).unwrap()).unwrap();
        Self {
            http: service.http_address(),
            wyoming: service.wyoming_address().unwrap(),
            stop: Box::new(service.stopper()),
            thread: Some(thread::spawn(|| service.run())),
            folder,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name))
            .unwrap_or_default()
            .lines()
            .map(|line| line.trim().into())
            .collect()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
        request(method, &format!("http://{}{path}", self.http), headers, body)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, &[("content-type", "application/json")], body.to_string().as_bytes())
    }

    pub fn post_audio(&self, path: &str, audio: &Signal) -> Answer {
        self.send("POST", path, &[("content-type", "audio/wav")], &wav(audio))
    }

    #[track_caller]
    pub fn render(&self, zone: &str) -> Answer {
        self.post("/v1/render", json!({"text": TEXT, "zone": zone})).is(200)
    }

    #[track_caller]
    pub fn hear(&self, zone: &str, noise: &Signal) -> Value {
        self.post_audio(&format!("/v1/zones/{zone}/noise"), noise).is(200).json()
    }

    pub fn zone(&self, name: &str) -> Value {
        self.get(&format!("/v1/zones/{name}")).is(200).json()
    }

    /// The sum of the series that start with `name`.
    pub fn metric(&self, name: &str) -> f64 {
        let text = String::from_utf8(self.get("/metrics").is(200).body).unwrap();
        let lines = text.lines().filter(|line| line.starts_with(&format!("preenhance_{name}")));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        (self.stop)();
        if let Some(thread) = self.thread.take().filter(|_| !thread::panicking()) {
            thread.join().unwrap();
        }
    }
}
