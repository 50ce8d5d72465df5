//! A pipe without a transcript: one message if it soon ends, and otherwise enhanced as it arrives.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::Context;
use preenhance::Enhanced;
use preenhance_audio::{AudioError, Encoding, Reader, Signal};

use crate::console;
use crate::options::Prepared;
use crate::outcome::{Telling, about_noise, place};
use crate::streams::Output;

/// A pipe is one message if it holds no more than this, and ends soon after its first sample, or after the
/// length that its header states.
const MESSAGE_SECONDS: usize = 60;
const GRACE: Duration = Duration::from_secs(1);
/// A synthesiser that has sent nothing for so long has finished a message, with or without a pause.
const STALL: Duration = Duration::from_millis(500);
/// The reader's blocks that may wait. Those of a fast pipe hold several phrases, for all cores.
const WAITING_BLOCKS: usize = 32;

/// A pipe that a thread reads, so that waiting for it can time out.
pub struct Pipe {
    blocks: Receiver<Result<Option<Vec<Vec<f32>>>, AudioError>>,
    rate: u32,
    /// What has arrived and has not been taken.
    arrived: Vec<Vec<f32>>,
    ended: bool,
}

impl Pipe {
    /// Reads until the pipe has ended, or has shown itself to be live.
    pub fn open(mut reader: Reader<'static>) -> anyhow::Result<Self> {
        let (sender, blocks) = sync_channel(WAITING_BLOCKS);
        let (rate, arrived) = (reader.rate(), vec![Vec::new(); reader.channels()]);
        let most = MESSAGE_SECONDS * rate as usize;
        let awaited = reader.stated_len().filter(|&length| length <= most as u64).unwrap_or(1) as usize;
        std::thread::spawn(move || {
            loop {
                let block = reader.next_block().map(|block| block.map(<[_]>::to_vec));
                let goes_on = matches!(block, Ok(Some(_)));
                if sender.send(block).is_err() || !goes_on {
                    break;
                }
            }
        });
        let mut pipe = Self { blocks, rate, arrived, ended: false };
        while pipe.arrived[0].len() < awaited && pipe.wait(Duration::MAX)? {}
        let deadline = Instant::now() + GRACE;
        while pipe.arrived[0].len() <= most
            && let Some(left) = deadline.checked_duration_since(Instant::now())
            && pipe.wait(left)?
        {}
        Ok(pipe)
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Waits for a block, and tells whether one came.
    fn wait(&mut self, patience: Duration) -> anyhow::Result<bool> {
        if self.ended {
            return Ok(false);
        }
        let block = match self.blocks.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            block => block.context("the input's reader has failed")??,
        };
        self.ended = block.is_none();
        self.arrived.iter_mut().zip(block.into_iter().flatten()).for_each(|(all, new)| all.extend(new));
        Ok(!self.ended)
    }

    /// Takes what has arrived.
    pub fn take(&mut self) -> Result<Signal, AudioError> {
        Signal::new(self.rate, self.arrived.iter_mut().map(std::mem::take).collect())
    }

    /// Enhances and writes each phrase as soon as it has ended.
    pub fn enhance(
        mut self,
        prepared: &Prepared,
        telling: &Telling,
        output: &Output,
        encoding: Encoding,
    ) -> anyhow::Result<()> {
        let (Prepared { enhancer, noise, settings, .. }, channels) = (prepared, self.arrived.len());
        let mut stream = enhancer.stream(self.rate, channels, noise, settings)?;
        let mut writer = output.start(encoding, settings.rate.unwrap_or(self.rate), channels)?;
        let (mut seconds, mut snr_db, mut warned) = (0.0, f32::MIN, false);
        let mut pass_on = |phrases| -> anyhow::Result<()> {
            let phrases: Vec<Enhanced> = about_noise(prepared, phrases)?;
            for Enhanced { signal, report, .. } in phrases {
                writer.write(signal.channels())?;
                (seconds, snr_db) = (seconds + signal.seconds(), report.snr_db.max(snr_db));
                report.warnings.iter().filter(|_| !warned).for_each(console::warn);
                warned |= !report.warnings.is_empty();
            }
            Ok(())
        };
        while !self.ended {
            pass_on(stream.push(&self.take()?))?;
            if !self.wait(STALL)? && !self.ended {
                pass_on(stream.flush())?;
                self.wait(Duration::MAX)?;
            }
            (0..WAITING_BLOCKS).try_for_each(|_| self.wait(Duration::ZERO).map(drop))?;
        }
        pass_on(stream.push(&self.take()?))?;
        pass_on(stream.finish())?;
        writer.finish()?;
        if !telling.quiet {
            console::status(format_args!(
                "enhanced {seconds:.1} s as it arrived, for {}",
                place(prepared, snr_db)
            ));
        }
        Ok(())
    }
}
