//! The noisy-feature estimator: the band powers that reach the listener.
//!
//! Speech and noise are unrelated, so their powers add. One cut of the earlier noise stands for the noise
//! that is to come (section III-D of Petkov et al.).

use ndarray::{Array2, ArrayView2};

use crate::room::Tail;

/// One guess at what lies between the loudspeaker and the listener.
pub(crate) struct Channel {
    pub noise: Array2<f32>,
    /// The room, and the random ripple of its tail, whose mean is one.
    pub room: Option<(Tail, Array2<f32>)>,
}

impl Channel {
    /// The powers that are heard when `spoken` is played.
    pub fn hear(&self, spoken: ArrayView2<f32>) -> Array2<f32> {
        self.reverberate(spoken) + &self.noise
    }

    /// What is heard, without the noise.
    pub fn reverberate(&self, spoken: ArrayView2<f32>) -> Array2<f32> {
        let Some((room, ripple)) = &self.room else { return spoken.to_owned() };
        let mut heard = room.of(spoken, false) * ripple;
        heard.scaled_add(room.direct, &spoken);
        heard
    }

    /// Turns the gradient at the heard powers into the gradient at the spoken ones.
    pub fn back(&self, gradient: Array2<f32>) -> Array2<f32> {
        let Some((room, ripple)) = &self.room else { return gradient };
        let mut spoken = room.of((&gradient * ripple).view(), true);
        spoken.scaled_add(room.direct, &gradient);
        spoken
    }
}

/// `frames` rows of `all` from row `start` on, looped where they run out.
pub(crate) fn looped(all: ArrayView2<f32>, start: usize, frames: usize) -> Array2<f32> {
    let mut cut = Array2::zeros((frames, all.ncols()));
    for (frame, mut row) in cut.outer_iter_mut().enumerate() {
        row.assign(&all.row((start + frame) % all.nrows()));
    }
    cut
}
