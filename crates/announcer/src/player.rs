//! Plays a zone's queue, one message at a time. Each is rendered just before it is played.

use std::error::Error;
use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use preenhance_audio::{Container, Encoding, encode};
use preenhance_tts_bridge::Template;
use tempfile::NamedTempFile;
use tokio::select;
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::announcer::Announcer;
use crate::error::Refusal;
use crate::hearing::Announcement;
use crate::program::Program;
use crate::queue::{Message, Priority, State};
use crate::zone::{Rendering, Zone};
use crate::{blocking, lock};

/// The longest pause between messages in which the microphone hears the noise again.
const LISTENING: Duration = Duration::from_millis(2500);
/// How much longer than its audio a playback command may run.
const GRACE: Duration = Duration::from_secs(10);

/// Returns when no more messages can come, and the queue is empty.
pub async fn play_queue(announcer: Arc<Announcer>, zone: Arc<Zone>, no_more: CancellationToken) {
    let Some(command) = &zone.play else { return };
    let (queue, metrics) = (&zone.queue, &announcer.metrics);
    loop {
        let is_last_look = no_more.is_cancelled();
        if queue.len() == 0 {
            if is_last_look {
                return;
            }
            no_more.run_until_cancelled(queue.changed.notified()).await;
            continue;
        }
        let listening = async {
            while zone.needs_to_listen() {
                sleep(Duration::from_millis(50)).await;
            }
        };
        select! {
            _ = timeout(LISTENING, listening) => {}
            () = queue.interruption(Priority::High, metrics) => {}
        }
        let Some(message) = queue.pop() else { continue };
        match play(&announcer, &zone, command, &message).await {
            Ok(State::Queued) => queue.put_back(message),
            Ok(state) => message.finish(state, None, metrics),
            Err(cause) => message.finish(State::Failed, Some(cause.to_string()), metrics),
        }
    }
}

/// Gives the message's new state, which is `Queued` if it was interrupted.
async fn play(
    announcer: &Announcer,
    zone: &Arc<Zone>,
    command: &Template,
    message: &Message,
) -> Result<State, Box<dyn Error + Send + Sync>> {
    let interruption = || zone.queue.interruption(message.priority, &announcer.metrics);
    let preparing = async {
        let Rendering { signal, report, .. } =
            announcer.render(zone, &message.speech, None, message.priority).await?;
        blocking(move || {
            let bytes = encode(&signal, Container::Wav, Encoding::Pcm16).map_err(Refusal::internal)?;
            let write = |mut file: NamedTempFile| file.write_all(&bytes).map(|()| file);
            let file = NamedTempFile::with_suffix(".wav").and_then(write).map_err(Refusal::internal)?;
            Ok((
                file,
                Arc::new(Announcement::new(&signal)),
                Duration::from_secs_f64(signal.seconds()),
                report,
            ))
        })
        .await
    };
    let (file, announcement, length, report) = select! {
        biased;
        () = interruption() => return Ok(State::Queued),
        prepared = preparing => prepared?,
    };
    if message.has_expired() {
        return Ok(State::Expired);
    }

    let mut command = command.command(&[("in", &file.path().to_string_lossy())]);
    command.stdin(file.reopen()?).stdout(Stdio::null());
    let start = Instant::now();
    let mut program = Program::start(command)?;
    lock(&zone.hearing).playing(announcement, start);
    message.status.send_modify(|status| (status.state, status.report) = (State::Playing, Some(report)));
    let playing = async {
        program.finish(length + GRACE).await?;
        // A command that hands the audio on returns at once, while the loudspeaker is still busy.
        sleep_until((start + length).into()).await;
        Ok(State::Played)
    };
    let outcome = select! {
        biased;
        outcome = playing => outcome,
        () = interruption() => {
            message.status.send_modify(|status| {
                status.state = State::Queued;
                status.interruptions += 1;
            });
            Ok(State::Queued)
        }
    };
    program.stop().await;
    lock(&zone.hearing).stopped(Instant::now());
    outcome
}
