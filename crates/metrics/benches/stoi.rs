//! STOI and ESTOI beside pystoi, on one core. Needs `python3` with pystoi and soundfile.

#[path = "../tests/metrics/signals.rs"]
mod signals;

use std::hint::black_box;
use std::time::Instant;

use preenhance_metrics::{siib, stoi};
use signals::{mixed, pystoi, syllables, white};

/// The best of many runs, which is the CPU time even on a busy machine.
fn least_seconds<T>(runs: usize, work: impl Fn() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::INFINITY, f64::min)
}

fn main() {
    let cases = [(3.0, 16_000), (3.0, 22_050), (3.0, 48_000), (60.0, 16_000)];
    let pairs = cases.map(|(seconds, rate)| {
        let clean = syllables(seconds, rate, 1);
        let heard = mixed(&clean, &white(clean.len(), 2), 0.0);
        (clean, heard, rate)
    });
    println!("audio           ours, both  pystoi STOI       pystoi ESTOI");
    for (((seconds, _), (clean, heard, rate)), peer) in cases.iter().zip(&pairs).zip(pystoi(&pairs, 3)) {
        let ours = least_seconds(50, || stoi(clean, heard, *rate));
        let [standard, extended] =
            [peer[2], peer[3]].map(|peer| format!("{:6.1} ms ({:.1}x)", 1e3 * peer, peer / ours));
        println!("{seconds:2} s, {rate} Hz  {:6.2} ms  {standard}  {extended}", 1e3 * ours);
    }
    let (clean, heard, rate) = &pairs[3];
    println!("SIIB of 60 s: {:.0} ms", 1e3 * least_seconds(5, || siib(clean, heard, *rate)));
}
