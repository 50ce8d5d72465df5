//! A folder to run the command in, and the signals that the tests share.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use preenhance::audio::{self, Encoding, Signal};
use serde_json::Value;

/// What the example says.
pub const TEXT: &str = "The 7:45 to Leeds leaves from platform 12.";

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/example").join(name)
}

pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

pub fn speech() -> Signal {
    audio::read(&example("speech.wav")).unwrap()
}

pub fn samples(signal: Signal) -> Vec<f32> {
    signal.into_channels().remove(0)
}

/// Two decaying notes at 16 kHz.
pub fn chime() -> Vec<f32> {
    let note = |hz: f32| {
        (0..8000).map(move |at| 0.4 * (-at as f32 / 2500.0).exp() * (at as f32 * hz / 2546.5).sin())
    };
    note(659.0).chain(note(523.0)).collect()
}

/// How many decibels `after` has over `before`, whatever their rates.
pub fn energy_change(before: &Signal, after: &Signal) -> f64 {
    let energy = |signal: &Signal| {
        signal.channels().iter().map(|channel| preenhance_dsp::energy(channel)).sum::<f64>()
            / f64::from(signal.rate())
    };
    preenhance_dsp::decibels(energy(after) / energy(before))
}

pub fn peak(signal: &Signal) -> f32 {
    signal.channels().iter().flatten().fold(0.0, |peak, sample| peak.max(sample.abs()))
}

/// A temporary folder with `speech.wav`, `speech.txt` and `crowd.wav`.
pub struct Sandbox(tempfile::TempDir);

/// How a command ended.
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for name in ["speech.wav", "speech.txt", "crowd.wav"] {
            sandbox.write(name, fs::read(example(name)).unwrap());
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_audio(&self, name: &str, signal: &Signal, encoding: Encoding) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        audio::write(&self.path(name), signal, encoding).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn audio(&self, name: &str) -> Signal {
        audio::read(&self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with the arguments in `line`, which spaces divide except between single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_preenhance"));
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ended {
        self.pipe(line, &[])
    }

    pub fn pipe(&self, line: &str, input: &[u8]) -> Ended {
        let mut child = self.command(line).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        output.into()
    }
}

impl From<Output> for Ended {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self { code: status.code(), stdout, stderr: String::from_utf8(stderr).unwrap() }
    }
}

impl Ended {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.ends(0, "")
    }

    /// Checks the exit code, and that standard error holds `message`.
    #[track_caller]
    pub fn ends(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == Some(code) && self.stderr.contains(message),
            "exit {:?}: {}",
            self.code,
            self.stderr
        );
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}
