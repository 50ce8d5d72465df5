//! Finds where each word and phone of a transcript lies in speech, with context-independent phone HMMs.

mod adapt;
mod align;
mod alignment;
mod formats;
mod front_end;
mod graph;
mod kaldi;
mod model;
mod train;
mod viterbi;

pub use align::Aligned;
pub use alignment::{Alignment, PhoneSpan, StateSpan, Word};
pub use formats::AlignmentError;
pub use front_end::{FeatureSettings, FrontEnd, Mean};
pub use kaldi::{ImportError, KaldiFeatures, KaldiOptionError, KaldiSources, import_kaldi};
pub use model::{AcousticModel, HmmState, PhoneHmm, SILENCE};
pub use train::{TrainError, TrainOptions, Trained, train};
