//! The formats in which audio is handed back.

use std::process::Command;

use axum::http::StatusCode;
use preenhance_audio::{Container, Encoding, Signal, encode};
use preenhance_tts_bridge::{DEFAULT_TIME_LIMIT, ProgramFault, run};
use serde::Deserialize;

use crate::error::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Wav,
    Flac,
    /// Samples with no header.
    Pcm,
    Mp3,
    Opus,
    Aac,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Wav => "audio/wav",
            Self::Flac => "audio/flac",
            Self::Pcm => "audio/pcm",
            Self::Mp3 => "audio/mpeg",
            Self::Opus => "audio/ogg",
            Self::Aac => "audio/aac",
        }
    }

    pub fn encode(self, signal: &Signal, encoding: Encoding) -> Result<Vec<u8>, Refusal> {
        let own = |container, encoding| encode(signal, container, encoding).map_err(Refusal::invalid);
        let ffmpeg = |output: &str| format!("ffmpeg -v error -f wav -i - -b:a 64k {output} -");
        let (commands, needs) = match self {
            Self::Wav => return own(Container::Wav, encoding),
            Self::Flac => return own(Container::Flac, encoding),
            Self::Pcm => return own(Container::Raw, encoding),
            // Without `--scale`, lame turns the level down by 5% at this bit rate.
            Self::Mp3 => (
                vec!["lame --quiet -b 64 --scale 1.053 - -".into(), ffmpeg("-f mp3")],
                "mp3 needs lame or ffmpeg",
            ),
            Self::Opus => (vec![ffmpeg("-c:a libopus -f ogg")], "opus needs ffmpeg"),
            Self::Aac => (vec![ffmpeg("-f adts")], "aac needs ffmpeg"),
        };
        let wav = own(Container::Wav, Encoding::Pcm16)?;
        for (program, arguments) in commands.iter().filter_map(|command| command.split_once(' ')) {
            match run(Command::new(program).args(arguments.split(' ')), &wav, DEFAULT_TIME_LIMIT) {
                Err(error) if matches!(error.fault, ProgramFault::NotFound) => {}
                finished => return finished.map(|finished| finished.output).map_err(Refusal::internal),
            }
        }
        let message = format!("{needs} on the server: install it, or ask for wav, flac or pcm");
        Err(Refusal::new(StatusCode::NOT_IMPLEMENTED, "no_encoder", message))
    }
}
