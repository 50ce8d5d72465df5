//! One small convolutional network over time, which both ends of preenhance use.
//!
//! Arrays have one row for each frame and one column for each channel. A first convolution widens the
//! input, residual blocks add context, and a last layer gives the outputs of each frame.

mod layer;
mod network;
mod stream;
mod train;

pub use layer::Taps;
pub use network::{Gradient, Network, Shape, Trace};
pub use stream::Stream;
pub use train::{Schedule, Trainer};
