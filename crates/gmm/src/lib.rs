//! Gaussian mixtures. A model, the statistics gathered for it, and its update are separate types.

mod bank;
mod diagonal;
mod diagonal_em;
mod full;
mod full_em;

pub use bank::MixtureBank;
pub use diagonal::{DiagonalMixture, DiagonalScorer, MixtureError};
pub use diagonal_em::DiagonalStatistics;
pub use full::{FullMixture, FullMixtureError, FullScorer};
