//! The library's part of `speed.py`, which runs it. It prints a name, a tab and a figure on each line.
//!
//! With a recording, its text and a noise, it gives each feature's seconds. With nothing, it gives each
//! kernel's multiply-adds a second.

mod kernels;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use preenhance::far_end::{MaskModel, Masking};
use preenhance::{Enhancer, Method, Noise, Settings, Transcript, audio};
use preenhance_metrics::{siib, stoi};

/// The least time that `work` takes, of as many runs as fit in a third of a second.
fn seconds<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut least) = (Instant::now(), f64::INFINITY);
    while start.elapsed().as_secs_f64() < 0.33 {
        let before = Instant::now();
        black_box(work());
        least = least.min(before.elapsed().as_secs_f64());
    }
    least
}

fn main() -> anyhow::Result<()> {
    let files: Vec<PathBuf> =
        std::env::args().skip(1).filter(|word| word != "--bench").map(PathBuf::from).collect();
    let [speech, text, noise] = &files[..] else { return kernels::report() };
    let (speech, text) = (audio::read(speech)?, std::fs::read_to_string(text)?);
    let (enhancer, noise, usual) =
        (Enhancer::default(), Noise::new(&audio::read(noise)?)?, Settings::default());
    let enhance =
        |method| enhancer.enhance(&speech, Transcript::Text(&text), &noise, &Settings { method, ..usual });
    let live = || {
        let mut stream = enhancer.stream(speech.rate(), 1, &noise, &usual)?;
        stream.push(&speech).and_then(|_| stream.finish())
    };
    let (samples, rate) = (&speech.channels()[0], speech.rate());
    let features: [(&str, &dyn Fn() -> anyhow::Result<()>); 6] = [
        ("enhance", &|| Ok(enhance(Method::Listener).map(drop)?)),
        ("likelihood", &|| Ok(enhance(Method::Likelihood).map(drop)?)),
        ("live", &|| Ok(live().map(drop)?)),
        ("align", &|| Ok(enhancer.align(&speech, &text).map(drop)?)),
        ("mask", &|| Ok(MaskModel::general().apply(&speech, Masking::default()).map(drop)?)),
        // A word is too short for a score, and the command says so too.
        ("score", &|| {
            drop(black_box((stoi(samples, samples, rate), siib(samples, samples, rate))));
            Ok(())
        }),
    ];
    for (name, work) in features {
        let mut outcome = Ok(());
        println!("{name}\t{}", seconds(|| outcome = work()));
        outcome?;
    }
    Ok(())
}
