//! The CPU time of `preenhance say` with Piper's `john`, against that of the synthesis alone. For Linux.
//!
//! `cargo bench --features sherpa --bench say`

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use preenhance_tts_bridge::{Engine, Voice};

const VOICE: &str = "en_US-john-medium";
const ROUNDS: usize = 3;

/// The CPU seconds of `work`, in this process and in its children, which Linux counts in hundredths.
fn cpu_seconds(work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let now = || {
        let status = std::fs::read_to_string("/proc/self/stat")?;
        let fields = status.rsplit_once(") ").context("an unknown /proc/self/stat")?.1.split(' ');
        anyhow::Ok(fields.skip(11).take(4).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    };
    let start = now()?;
    work()?;
    Ok(now()? - start)
}

fn say(sentences: &[&str]) -> anyhow::Result<f64> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_preenhance"));
    command.args(["say", &sentences.join(" "), "--engine", "sherpa", "--voice", VOICE, "--quiet"]);
    cpu_seconds(|| {
        ensure!(command.stdout(Stdio::null()).status()?.success(), "say failed");
        Ok(())
    })
}

fn main() -> anyhow::Result<()> {
    let sentences: Vec<&str> = include_str!("../docs/example/announcements.txt").lines().collect();
    let [mut alone, mut first, mut all] = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        // Loading and the first sentence are left out on both sides. The seeded voice says the rest alike.
        let voice = Voice::new(Engine::Sherpa, Some(VOICE.into())).open()?;
        voice.synthesize(sentences[0])?;
        let rest = || Ok(sentences[1..].iter().try_for_each(|text| voice.synthesize(text).map(drop))?);
        alone = alone.min(cpu_seconds(rest)?);
        first = first.min(say(&sentences[..1])?);
        all = all.min(say(&sentences)?);
    }
    println!("loading and the first sentence: {first:.2} s");
    println!(
        "{} more sentences: say {:.2} s, synthesis alone {alone:.2} s",
        sentences.len() - 1,
        all - first
    );
    println!("ratio {:.2}", (all - first) / alone);
    Ok(())
}
