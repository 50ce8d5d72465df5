//! Audio in and out: [`Signal`], reading, writing, resampling, and speech corpora.
//!
//! ```
//! use preenhance_audio::{Container, Encoding, Reader, Signal, encode};
//!
//! let signal = Signal::mono(8000, vec![0.0, 0.5, -0.5])?;
//! let bytes = encode(&signal, Container::Wav, Encoding::Pcm16)?;
//! assert_eq!(Reader::new(bytes.as_slice(), "the example")?.read_all()?, signal);
//! assert_eq!(signal.resampled(16_000).len(), 6);
//! # Ok::<(), preenhance_audio::AudioError>(())
//! ```

mod corpus;
mod error;
mod format;
mod g711;
mod read;
mod resample;
mod signal;
mod write;

pub use corpus::{Corpus, CorpusError, CorpusOptions, Utterance};
pub use error::{AudioError, Fault};
pub use format::{Container, Encoding, Format};
pub use read::{MAX_WHOLE_SAMPLES, Reader, read};
pub use resample::{Resampler, resample};
pub use signal::{MAX_CHANNELS, RATES, Signal};
pub use write::{Writer, encode, write};
