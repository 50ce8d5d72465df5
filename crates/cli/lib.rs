//! Makes speech understood in noise at the same signal power.
//!
//! ```
//! use preenhance::{Enhancer, Noise, Settings, Transcript, audio};
//! # let folder = tempfile::tempdir()?;
//! # let out = folder.path().join("out.wav");
//!
//! let speech = audio::read("docs/example/speech.wav".as_ref())?;
//! let noise = Noise::new(&audio::read("docs/example/crowd.wav".as_ref())?)?;
//! let text = Transcript::Text("The 7:45 to Leeds leaves from platform 12.");
//! let enhanced = Enhancer::default().enhance(&speech, text, &noise, &Settings::default())?;
//! audio::write(&out, &enhanced.signal, audio::Encoding::Pcm16)?;
//! # assert_eq!(enhanced.report.words.len(), 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Keep one [`Enhancer`] for all messages and threads, and one [`Noise`] for each place.
//! [`Enhancer::stream`] takes speech as it arrives. With `default-features = false` the command is left out.

pub use preenhance_aligner as aligner;
pub use preenhance_aligner::Alignment;
pub use preenhance_audio as audio;
pub use preenhance_audio::Signal;
pub use preenhance_far_end as far_end;
pub use preenhance_kaldi_io as kaldi;
pub use preenhance_lexicon as lexicon;
pub use preenhance_lexicon::Lexicon;
pub use preenhance_near_end::*;
