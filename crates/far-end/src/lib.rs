//! The far end of preenhance: a time-frequency mask that keeps the units of noisy speech in which the
//! speech is strong, learnt for one place.
//!
//! It has the classifier of Kim and Loizou (2010), and a default that also works in noise it has not heard.
//!
//! ```
//! use preenhance_audio::Signal;
//! use preenhance_far_end::{MaskModel, Masking};
//!
//! let noisy = Signal::mono(16_000, (0..8000).map(|index| (index as f32).sin() / 10.0).collect())?;
//! let heard = MaskModel::general().apply(&noisy, Masking::default())?;
//! assert_eq!((heard.rate(), heard.len()), (16_000, 8000));
//! # Ok::<(), preenhance_far_end::MaskError>(())
//! ```

mod context;
mod error;
mod evaluate;
mod frames;
mod material;
mod model;
mod paper;
mod stream;
mod synthesis;
mod table;

pub use error::MaskError;
pub use evaluate::Detection;
pub use model::{Classifier, MaskModel, Training};
pub use stream::{DEFAULT_FLOOR, MaskStream, Masked, Masking};
pub use table::{Column, Study};
