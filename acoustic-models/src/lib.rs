//! The models and noises that preenhance embeds, as bytes. `README.md` holds their cards and credits.

/// The aligner's phone HMMs.
pub static ALIGNER: &[u8] = include_bytes!("../aligner.safetensors");

/// The listener, and the network that predicts its gains.
pub static LISTENER: &[u8] = include_bytes!("../listener.safetensors");

/// Twenty talkers at once, as a WAV file.
pub static BABBLE: &[u8] = include_bytes!("../babble.wav");

/// Steady noise with the babble's long-term spectrum, as a WAV file.
pub static SPEECH_SHAPED: &[u8] = include_bytes!("../speech-shaped.wav");

/// The far end's general mask.
pub static MASK: &[u8] = include_bytes!("../mask.safetensors");
