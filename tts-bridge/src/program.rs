//! Running an outside program within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// The most that a program may write to standard output and standard error together.
pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// How much of what a program printed is kept. Its last words say most.
const PRINTED_BYTES: u64 = 2000;
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// What a program that succeeded wrote.
#[derive(Debug, Clone)]
pub struct Finished {
    /// Its standard output.
    pub output: Vec<u8>,
    /// The end of its standard error.
    pub printed: String,
}

/// A program did not do its work.
#[derive(Debug, thiserror::Error)]
#[error("{program} {fault}{}", if printed.is_empty() { String::new() } else { format!("; it printed: {printed}") })]
pub struct ProgramError {
    /// The program's name.
    pub program: String,
    /// What went wrong.
    pub fault: ProgramFault,
    /// The end of its standard error or, if that is empty, of any text on its standard output.
    pub printed: String,
}

/// The ways in which a program fails.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProgramFault {
    /// There is no such program.
    #[error("was not found: install it, or give its full path")]
    NotFound,
    /// It could not be started, or its temporary files could not be made.
    #[error("could not be run: {0}")]
    System(#[from] io::Error),
    /// It ran past the time limit.
    #[error("did not finish within {} s, and was stopped", .0.as_secs_f64())]
    TimedOut(Duration),
    /// It wrote more than [`MAX_OUTPUT_BYTES`].
    #[error("wrote more than {} MB, and was stopped", MAX_OUTPUT_BYTES >> 20)]
    TooMuchOutput,
    /// It crashed, or reported failure.
    #[error("failed with {0}")]
    Failed(ExitStatus),
    /// It reported success, and wrote nothing or silence.
    #[error("made no sound")]
    NoSound,
    /// It reported success, and wrote something other than audio.
    #[error("wrote no usable audio: {0}")]
    BadAudio(String),
}

/// Runs `command` with `input` on its standard input, and waits for it to succeed.
///
/// Past `limit` it is killed, on Unix with every process that it started. Its streams are unnamed temporary
/// files, so nothing blocks on a pipe that it neglects, or that a child of it keeps open.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished, ProgramError> {
    let mut printed = String::new();
    match attempt(command, input, limit, &mut printed) {
        Ok(output) => Ok(Finished { output, printed }),
        Err(fault) => {
            Err(ProgramError { program: command.get_program().display().to_string(), fault, printed })
        }
    }
}

fn attempt(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
    printed: &mut String,
) -> Result<Vec<u8>, ProgramFault> {
    let (mut given, mut output, mut errors) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    given.write_all(input)?;
    given.rewind()?;
    command.stdin(given).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.spawn().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => ProgramFault::NotFound,
        _ => cause.into(),
    })?;

    let status = watch(&mut child, limit, [&output, &errors]).inspect_err(|_| kill(&mut child));
    *printed = last_words(&mut errors)?;
    if printed.is_empty() {
        *printed = Some(last_words(&mut output)?)
            .filter(|text| !text.contains(['\0', '\u{fffd}']))
            .unwrap_or_default();
    }
    match status? {
        status if status.success() => Ok(read_from(&mut output, 0)?),
        status => Err(ProgramFault::Failed(status)),
    }
}

fn watch(child: &mut Child, limit: Duration, written: [&File; 2]) -> Result<ExitStatus, ProgramFault> {
    let start = Instant::now();
    loop {
        if written[0].metadata()?.len() + written[1].metadata()?.len() > MAX_OUTPUT_BYTES {
            return Err(ProgramFault::TooMuchOutput);
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if start.elapsed() > limit {
            return Err(ProgramFault::TimedOut(limit));
        }
        // Looking this often adds at most 3% to the program's own time.
        std::thread::sleep((start.elapsed() / 32).clamp(Duration::from_micros(250), LONGEST_PAUSE));
    }
}

/// Each step fails only if the program has already gone.
fn kill(child: &mut Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    );
    let _ = child.kill();
    let _ = child.wait();
}

fn last_words(file: &mut File) -> io::Result<String> {
    let start = file.metadata()?.len().saturating_sub(PRINTED_BYTES);
    Ok(String::from_utf8_lossy(&read_from(file, start)?).trim().into())
}

fn read_from(file: &mut File, start: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
