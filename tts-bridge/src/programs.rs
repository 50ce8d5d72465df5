//! Engines that are programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use preenhance_audio::{Container, Encoding, Reader, Signal, encode};
use tempfile::TempDir;

use crate::{BridgeError, Finished, ProgramError, ProgramFault, Recognizer, Synthesizer, Template};
use crate::{for_recognition, is_silent, speakable};

const INSTALLS: [(&str, &str); 3] = [
    ("espeak-ng", "`apt install espeak-ng`, `dnf install espeak-ng` or `brew install espeak-ng`"),
    ("flite", "`apt install flite` or `dnf install flite`"),
    ("piper", "`pip install piper-tts`"),
];

/// Like [`crate::run`], and says how to install an engine that is missing.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished, BridgeError> {
    crate::run(command, input, limit).map_err(|error| {
        match INSTALLS.iter().find(|known| known.0 == error.program) {
            Some(&(program, install)) if matches!(error.fault, ProgramFault::NotFound) => {
                BridgeError::NotInstalled { program, install }
            }
            _ => error.into(),
        }
    })
}

/// eSpeak NG, which Piper uses too, reads what follows `[[` as phoneme codes.
pub fn without_espeak_markup(text: &str) -> String {
    text.replace('[', "(").replace(']', ")")
}

/// A synthesiser that is started once for each text.
pub struct ProgramSynthesizer {
    template: Template,
    voice: String,
    time_limit: Duration,
}

impl ProgramSynthesizer {
    pub fn new(template: Template, voice: Option<&str>, time_limit: Duration) -> Result<Self, BridgeError> {
        let reason = match (voice, template.uses("voice")) {
            (None, true) => "it has {voice}, and no voice was given",
            (Some(_), false) => "a voice was given, and it has no {voice}",
            _ => return Ok(Self { template, voice: voice.unwrap_or_default().into(), time_limit }),
        };
        Err(BridgeError::Template { command: template.to_string(), reason: reason.into() })
    }

    fn stock(command: &str, voice: &str, time_limit: Duration) -> Result<Self, BridgeError> {
        Self::new(Template::new(command, &["voice", "out"])?, Some(voice), time_limit)
    }

    pub fn espeak(voice: Option<&str>, time_limit: Duration) -> Result<Self, BridgeError> {
        Self::stock("espeak-ng -v {voice} -b 1 --stdin --stdout", voice.unwrap_or("en"), time_limit)
    }

    /// Flite takes a voice that it does not know for its 8 kHz default, without a word, so it is asked first.
    pub fn flite(voice: Option<&str>, time_limit: Duration) -> Result<Self, BridgeError> {
        let voice = voice.unwrap_or("slt");
        let listed = run(Command::new("flite").arg("-lv"), b"", time_limit)?.output;
        let listed = String::from_utf8_lossy(&listed);
        let known = listed.rsplit(':').next().unwrap_or_default().trim();
        if !known.split_whitespace().any(|name| name == voice) && !Path::new(voice).is_file() {
            return Err(BridgeError::Voice(format!(
                "flite has no voice {voice:?}: give a .flitevox file or one of {known}"
            )));
        }
        Self::stock("flite -voice {voice} -f - -o {out}", voice, time_limit)
    }

    pub fn piper(voice: Option<&str>, time_limit: Duration) -> Result<Self, BridgeError> {
        let missing = "piper needs a voice: give the path of a model such as en_US-john-medium.onnx, \
            which `python3 -m piper.download_voices en_US-john-medium` fetches";
        let voice = voice.ok_or_else(|| BridgeError::Voice(missing.into()))?;
        Self::stock("piper --model {voice} --output_file {out}", voice, time_limit)
    }
}

impl Synthesizer for ProgramSynthesizer {
    fn synthesize(&self, text: &str) -> Result<Signal, BridgeError> {
        let program = self.template.program();
        let mut text = speakable(text)?;
        if matches!(program, "espeak-ng" | "piper") {
            text = without_espeak_markup(&text);
        }
        let (_folder, path) = scratch_file(program)?;
        let values = [("text", text.as_str()), ("voice", &self.voice), ("out", &path.to_string_lossy())];
        let input = if self.template.uses("text") { String::new() } else { format!("{text}\n") };
        let Finished { output, printed } =
            run(&mut self.template.command(&values), input.as_bytes(), self.time_limit)?;

        let bytes = if self.template.uses("out") { std::fs::read(&path).unwrap_or_default() } else { output };
        let fault = match Reader::new(bytes.as_slice(), "its output").and_then(Reader::read_all) {
            Ok(speech) if !is_silent(&speech) => return Ok(speech),
            Err(cause) if !bytes.is_empty() => ProgramFault::BadAudio(cause.to_string()),
            _ => ProgramFault::NoSound,
        };
        Err(ProgramError { program: program.into(), fault, printed }.into())
    }
}

/// A recogniser that is started once for each recording.
pub struct ProgramRecognizer {
    pub template: Template,
    pub time_limit: Duration,
}

impl Recognizer for ProgramRecognizer {
    fn recognize(&self, audio: &Signal) -> Result<String, BridgeError> {
        let audio = for_recognition(audio)?;
        let (_folder, path) = scratch_file(self.template.program())?;
        let mut input = Vec::new();
        if self.template.uses("in") {
            preenhance_audio::write(&path, &audio, Encoding::Pcm16)?;
        } else {
            input = encode(&audio, Container::Wav, Encoding::Pcm16)?;
        }
        let finished =
            run(&mut self.template.command(&[("in", &path.to_string_lossy())]), &input, self.time_limit)?;
        Ok(String::from_utf8_lossy(&finished.output).split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// The name of a WAV file, in a folder that lasts as long as the first value.
fn scratch_file(program: &str) -> Result<(TempDir, PathBuf), ProgramError> {
    let folder = tempfile::tempdir().map_err(|cause| ProgramError {
        program: program.into(),
        fault: cause.into(),
        printed: String::new(),
    })?;
    let path = folder.path().join("speech.wav");
    Ok((folder, path))
}
