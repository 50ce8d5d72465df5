//! The crate through its public interface.
#![allow(clippy::unwrap_used)]

mod corpus;
mod files;
mod outside;
mod resampling;

use preenhance_audio::{AudioError, Container, Encoding, Reader, Signal, encode};

fn noise(seed: u64, length: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| f32::from(random.i16(..)) / 32_768.0).collect()
}

fn tone(hertz: f64, rate: u32, length: usize) -> Vec<f32> {
    (0..length)
        .map(|index| 0.5 * (std::f64::consts::TAU * hertz * index as f64 / f64::from(rate)).sin() as f32)
        .collect()
}

fn decode(bytes: &[u8]) -> Result<Signal, AudioError> {
    Reader::new(bytes, "the pipe")?.read_all()
}

fn wav(signal: &Signal) -> Vec<u8> {
    encode(signal, Container::Wav, Encoding::Pcm16).unwrap()
}

fn worst_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f32::max)
}
