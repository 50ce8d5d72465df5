//! PNG figures of sound: panels stacked on one time axis, with no need of system fonts or libraries.
//!
//! ```
//! use preenhance_plot::Figure;
//!
//! let before: Vec<f32> = (0..16_000).map(|at| (0.3 * at as f32).sin()).collect();
//! let after: Vec<f32> = before.iter().map(|sample| sample / 2.0).collect();
//! let png = Figure::new("A tone", 1.0, 8000.0)
//!     .words([("beep", 0.0, 1.0)])
//!     .spectrograms(&[("Before", &before, 16_000), ("After", &after, 16_000)])
//!     .to_png()?;
//! assert!(png.starts_with(b"\x89PNG"));
//! # Ok::<(), preenhance_plot::PlotError>(())
//! ```

mod axes;
mod canvas;
mod figure;
mod map;

pub use canvas::PlotError;
pub use figure::Figure;
pub use map::{HeatMap, Scale};
