//! Seeded signals for the tests and the benchmark, and pystoi's scores of them.

use std::f64::consts::TAU;
use std::path::Path;
use std::process::Command;

use preenhance_audio::{Encoding, Signal, write};

/// Syllables with their own pitch, formant and level, and some pauses of digital silence.
pub fn syllables(seconds: f64, rate: u32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (length, rate) = ((seconds * f64::from(rate)) as usize, f64::from(rate));
    let mut samples = Vec::new();
    while samples.len() < length {
        let count = (rate * (0.1 + 0.2 * random.f64())) as usize;
        let period = (rate / (90.0 + 130.0 * random.f64())) as usize;
        let feedback = 1.9 * (TAU * (300.0 + 2500.0 * random.f64()) / rate).cos();
        let level = if random.u8(..8) == 0 { 0.0 } else { 0.02 + 0.05 * random.f64() };
        let mut past = [0.0; 2];
        samples.extend((0..count).map(|index| {
            let source = f64::from(index % period == 0) + 0.2 * (random.f64() - 0.5);
            past = [source + feedback * past[0] - 0.9025 * past[1], past[0]];
            (level * (source + past[0]) * (1.0 - (TAU * index as f64 / count as f64).cos())) as f32
        }));
    }
    samples.truncate(length);
    samples
}

pub fn white(length: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.f32() - 0.5).collect()
}

pub fn mixed(speech: &[f32], noise: &[f32], snr: f64) -> Vec<f32> {
    use preenhance_dsp::{energy, power_ratio};
    let gain = (energy(speech) / energy(&noise[..speech.len()]) / power_ratio(snr)).sqrt() as f32;
    speech.iter().zip(noise).map(|(speech, noise)| speech + gain * noise).collect()
}

/// For each pair, pystoi's STOI and ESTOI, and its least CPU time in seconds for each.
pub fn pystoi(pairs: &[(Vec<f32>, Vec<f32>, u32)], repeats: usize) -> Vec<Vec<f64>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut command = Command::new("python3");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/metrics/reference.py"));
    command.arg(repeats.to_string()).env("OMP_NUM_THREADS", "1");
    for (index, (clean, heard, rate)) in pairs.iter().enumerate() {
        let path = folder.path().join(format!("{index}.wav"));
        let pair = Signal::new(*rate, vec![clean.clone(), heard.clone()]).expect("a valid pair");
        write(&path, &pair, Encoding::Float).expect("a writable folder");
        command.arg(path);
    }
    let output = command.output().expect("python3 on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let numbers = |line: &str| line.split(' ').map(|number| number.parse().expect("a number")).collect();
    String::from_utf8_lossy(&output.stdout).lines().map(numbers).collect()
}
