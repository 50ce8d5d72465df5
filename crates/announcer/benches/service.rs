//! What the service adds to the library's time, and how it scales from one core to two.
//!
//! `cargo bench -p preenhance-announcer` takes about 30 s, on Linux with `taskset`. `PART_SECONDS=60` before it
//! lengthens each of its three parts.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use preenhance_announcer::Service;
use preenhance_audio::{Encoding, Reader};
use preenhance_near_end::{Budget, BuiltInNoise, Enhancer, Noise, Settings, Snr, Transcript};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// What the first three seconds of the example say.
const TEXT: &str = "The 7:45 to Leeds leaves from";
const CLIENTS: usize = 4;

/// Starts a service that speaks the example, and gives a function that fetches it once.
fn serve() -> Outcome<impl Fn() -> Outcome<()> + Sync> {
    let config = "listen = '127.0.0.1:0'\nspeech.engine = 'cat speech.wav'\nlimits.deadline_seconds = 100";
    let service = Service::bind(config.parse()?)?;
    let url = format!("http://{}/v1/render", service.http_address());
    thread::spawn(|| service.run());
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let fetch = move || -> Outcome<()> {
        agent.post(&url).content_type("text/plain").send(TEXT)?.body_mut().read_to_vec()?;
        Ok(())
    };
    fetch()?;
    Ok(fetch)
}

fn latency(time: Duration) -> Outcome<()> {
    let (fetch, enhancer) = (serve()?, Enhancer::default());
    let speech = preenhance_audio::read(Path::new("speech.wav"))?;
    let (aligned, noise) = (enhancer.align(&speech, TEXT)?, Noise::built_in(BuiltInNoise::Babble)?);
    let settings = Settings { snr: Snr::Assumed(5.0), budget: Budget::Loudness, ..Settings::default() };
    let (start, mut library, mut service) = (Instant::now(), Vec::new(), Vec::new());
    while start.elapsed() < time {
        let before = Instant::now();
        enhancer.enhance(&speech, Transcript::Aligned(&aligned.alignment), &noise, &settings)?;
        library.push(before.elapsed());
        let before = Instant::now();
        fetch()?;
        service.push(before.elapsed());
    }
    let count = service.len();
    let [library, service] = [library, service].map(|mut times| {
        times.sort();
        [50, 99].map(|percent| 1e3 * times[(count * percent).div_ceil(100) - 1].as_secs_f64())
    });
    println!("a cached message of {:.1} s, {count} times each (median, 99th percentile):", speech.seconds());
    println!("  library {library:.1?} ms, service {service:.1?} ms");
    println!("  the service's 99th percentile is {:.2} times the library's median", service[1] / library[0]);
    Ok(())
}

/// Messages a second.
fn throughput(time: Duration) -> Outcome<f64> {
    let (fetch, start) = (serve()?, Instant::now());
    let client = || -> Outcome<usize> {
        std::iter::repeat(()).take_while(|()| start.elapsed() < time).map(|()| fetch().map(|()| 1)).sum()
    };
    let served: Outcome<usize> = thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(client));
        clients.into_iter().map(|client| client.join().map_err(|_| "a client failed")?).sum()
    });
    Ok(served? as f64 / start.elapsed().as_secs_f64())
}

/// The service and its clients together, held to the first `count` of this process's cores.
fn throughput_on(count: usize) -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap_or("0-1");
    let mut cores = Vec::new();
    for range in allowed.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cores.extend((first.parse::<u32>()?..=last.parse()?).map(|core| core.to_string()));
    }
    let cores = cores.get(..count).ok_or("too few cores")?.join(",");
    let output =
        Command::new("taskset").args(["-c", &cores]).arg(env::current_exe()?).arg("throughput").output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn main() -> Outcome<()> {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/example/speech.wav");
    let folder = tempfile::tempdir()?;
    env::set_current_dir(folder.path())?;
    let message = Reader::open(&example)?.read_between(0.0, Some(3.0))?;
    preenhance_audio::write(Path::new("speech.wav"), &message, Encoding::Pcm16)?;
    let time = Duration::from_secs(env::var("PART_SECONDS").map_or(Ok(9), |seconds| seconds.parse())?);
    if env::args().any(|argument| argument == "throughput") {
        println!("{}", throughput(time)?);
        return Ok(());
    }
    latency(time)?;
    let (one, two) = (throughput_on(1)?, throughput_on(2)?);
    println!(
        "messages a second: {one:.1} on one core, {two:.1} on two, which is {:.2} times as many",
        two / one
    );
    Ok(())
}
