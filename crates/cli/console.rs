//! What every command says, and how it ends. Results go to standard output, all else to standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use preenhance_audio::AudioError;
use preenhance_kaldi_io::{Fault, KaldiError};

#[derive(Debug)]
struct Usage(String);

impl Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// An error in the command line that clap cannot see. It gives exit code 2.
pub fn usage(message: impl Display) -> anyhow::Error {
    Usage(message.to_string()).into()
}

/// Writes a result to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(bytes.as_ref()).and_then(|()| output.flush()).context("cannot write standard output")
}

/// Writes a line to standard error.
pub fn status(line: impl Display) {
    // A line that nobody can hear is no reason to lose the audio.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Tells of something that did not stop the command.
pub fn warn(message: impl Display) {
    status(format_args!("warning: {message}"));
}

/// A bar for `length` steps. It shows only on a terminal, and clears itself when it is dropped.
pub fn progress(label: &str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len}, {eta} left {wide_msg}");
    ProgressBar::new(length as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "))
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// Reports a failure, and gives 0 for success or a reader that has left, 2 for wrong usage, 1 otherwise.
pub fn exit_code(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    let is_broken = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
    if error.downcast_ref::<AudioError>().is_some_and(AudioError::is_broken_pipe)
        || error.downcast_ref().is_some_and(is_broken)
        || matches!(error.downcast_ref(), Some(KaldiError { fault: Fault::Io(cause), .. }) if is_broken(cause))
    {
        return ExitCode::SUCCESS;
    }
    status(format_args!("error: {error:#}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// `1 word`, or `2 words`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
