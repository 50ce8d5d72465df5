//! A capture or playback command, which may have to be stopped at any moment.

use std::process::{Command, Stdio};
use std::time::Duration;

use preenhance_tts_bridge::{ProgramError, ProgramFault};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const PRINTED_BYTES: usize = 500;

/// Dropping it kills the program, on Unix with every process that it started.
pub struct Program {
    name: String,
    child: Child,
    printed: JoinHandle<String>,
}

impl Program {
    pub fn start(command: Command) -> Result<Self, ProgramError> {
        let name = command.get_program().display().to_string();
        let mut command = tokio::process::Command::from(command);
        #[cfg(unix)]
        command.process_group(0);
        match command.stderr(Stdio::piped()).kill_on_drop(true).spawn() {
            Ok(mut child) => Ok(Self { name, printed: tokio::spawn(last_words(child.stderr.take())), child }),
            Err(cause) => {
                let missing = cause.kind() == std::io::ErrorKind::NotFound;
                let fault = if missing { ProgramFault::NotFound } else { cause.into() };
                Err(ProgramError { program: name, fault, printed: String::new() })
            }
        }
    }

    pub fn output(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// Waits for it to succeed, and stops it after `limit`.
    pub async fn finish(&mut self, limit: Duration) -> Result<(), ProgramError> {
        let fault = match timeout(limit, self.child.wait()).await {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(Ok(status)) => ProgramFault::Failed(status),
            Ok(Err(cause)) => cause.into(),
            Err(_) => ProgramFault::TimedOut(limit),
        };
        self.stop().await;
        let printed = timeout(Duration::from_millis(200), &mut self.printed).await;
        Err(ProgramError {
            program: self.name.clone(),
            fault,
            printed: printed.ok().and_then(Result::ok).unwrap_or_default(),
        })
    }

    /// Returns when it has gone, and so has let go of its device. Killing fails only if it had already.
    pub async fn stop(&mut self) {
        self.kill_group();
        let _ = self.child.kill().await;
    }

    fn kill_group(&self) {
        #[cfg(unix)]
        if let Some(group) = self.child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32)) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.kill_group();
    }
}

/// A command may complain for months, so only the end is kept.
async fn last_words(errors: Option<ChildStderr>) -> String {
    let (mut kept, mut piece) = (Vec::new(), [0; 1024]);
    if let Some(mut errors) = errors {
        while let Ok(length @ 1..) = errors.read(&mut piece).await {
            kept.extend_from_slice(&piece[..length]);
            kept.drain(..kept.len().saturating_sub(PRINTED_BYTES));
        }
    }
    String::from_utf8_lossy(&kept).trim().into()
}
