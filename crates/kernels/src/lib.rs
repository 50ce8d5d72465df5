//! The inner loops that the networks and mixtures share, on the widest vectors that this CPU has.
//!
//! The instruction set is chosen at run time, and every kernel has a portable form.

mod elementwise;
mod product;

pub use elementwise::{exp, ln, map, softmax, vectorised, zip};
pub use product::Packed;
