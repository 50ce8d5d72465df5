//! The inner loops that the networks and mixtures share, on the widest vectors that this CPU has.
//!
//! The instruction set is chosen at run time, and every kernel has a portable form.

mod elementwise;
mod lanes;
mod product;
#[cfg(target_arch = "x86_64")]
mod rounded;
mod weights;

pub use elementwise::{exp, ln, map, softmax, vectorised, zip};
pub use lanes::{LANES, dot, sum};
pub use product::Packed;
pub use weights::Weights;
