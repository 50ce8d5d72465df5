//! How loud a message is, how audible that makes it, and the gain that it needs.

use std::ops::Range;

use preenhance_dsp::{decibels, power_ratio};
use preenhance_near_end::Passband;

use crate::bands::{BANDS, FRAMES_A_SECOND, Spectrum, passes};

/// Each band's share in the intelligibility of average speech (ANSI S3.5).
const IMPORTANCE: [f32; BANDS] = [
    0.0083, 0.0095, 0.0150, 0.0289, 0.0440, 0.0578, 0.0653, 0.0711, 0.0818, 0.0844, 0.0882, 0.0898, 0.0868,
    0.0844, 0.0771, 0.0527, 0.0364, 0.0185,
];
/// Speech is lost at the first SNR, and wholly audible from the second.
const AUDIBLE_DB: (f32, f32) = (-15.0, 15.0);
/// A frame this far under the message's mean is a pause.
const PAUSE_DB: f64 = -25.0;
/// Pauses this close to speech (200 ms) count towards its level, as they do for a level meter.
const HANGOVER_FRAMES: usize = 10;

/// Which frames of a message are speech. Plain and enhanced speech are measured on the same ones.
pub struct Activity {
    speaking: Vec<bool>,
    metered: Vec<bool>,
}

impl Activity {
    pub fn of(frames: &[Spectrum]) -> Self {
        let threshold = Spectrum::mean(frames).weighted * power_ratio(PAUSE_DB) as f32;
        let speaking: Vec<bool> = frames.iter().map(|frame| frame.weighted > threshold).collect();
        let near = |frame: usize| {
            speaking[frame.saturating_sub(HANGOVER_FRAMES)..speaking.len().min(frame + HANGOVER_FRAMES + 1)]
                .contains(&true)
        };
        Self { metered: (0..frames.len()).map(near).collect(), speaking }
    }

    /// The A-weighted level, without long pauses.
    pub fn dba(&self, frames: &[Spectrum]) -> f64 {
        Spectrum::mean(frames.iter().zip(&self.metered).filter(|pair| *pair.1).map(|pair| pair.0)).dba()
    }
}

/// A message's SNR in each frame and band.
pub struct Audibility {
    snrs_db: Vec<[f32; BANDS]>,
    importance: [f32; BANDS],
}

impl Audibility {
    /// Chimes, given in seconds, are left out unless they are all there is.
    pub fn new(
        frames: &[Spectrum],
        activity: &Activity,
        chimes: &[Range<f64>],
        noise: &Spectrum,
        passband: Option<Passband>,
    ) -> Self {
        let in_chime = |frame: usize| {
            chimes.iter().any(|chime| chime.contains(&(frame as f64 / FRAMES_A_SECOND as f64)))
        };
        let snr = |speech: f32, noise: f32| decibels(f64::from(speech) / f64::from(noise).max(1e-30)) as f32;
        let snrs_db: Vec<_> = (frames.iter().zip(&activity.speaking).enumerate())
            .filter(|&(index, (_, &speaking))| speaking && !in_chime(index))
            .map(|(_, (frame, _))| std::array::from_fn(|band| snr(frame.bands[band], noise.bands[band])))
            .collect();
        if snrs_db.is_empty() && !chimes.is_empty() {
            return Self::new(frames, activity, &[], noise, passband);
        }
        let importance =
            std::array::from_fn(|band| if passes(passband, band) { IMPORTANCE[band] } else { 0.0 });
        Self { snrs_db, importance }
    }

    /// The audible share of the speech after a gain, from 0 to 1.
    pub fn at(&self, gain_db: f64) -> f64 {
        let (lost, whole) = AUDIBLE_DB;
        let share = |snr: f32| ((snr + gain_db as f32 - lost) / (whole - lost)).clamp(0.0, 1.0);
        let frame = |snrs: &[f32; BANDS]| -> f32 {
            snrs.iter().zip(self.importance).map(|(&snr, importance)| importance * share(snr)).sum()
        };
        self.snrs_db.iter().map(|snrs| f64::from(frame(snrs))).sum::<f64>() / self.snrs_db.len().max(1) as f64
    }

    /// The least gain in `range` that reaches `target`, or else the greatest.
    pub fn least_gain(&self, target: f64, mut range: Range<f64>) -> f64 {
        if self.at(range.start) >= target {
            return range.start;
        }
        while range.end - range.start > 0.02 {
            let middle = range.start.midpoint(range.end);
            *if self.at(middle) >= target { &mut range.end } else { &mut range.start } = middle;
        }
        range.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAT: Spectrum = Spectrum { bands: [1e-4; BANDS], weighted: 1e-3 };

    #[test]
    fn the_gain_is_the_least_that_reaches_the_target() {
        let frames = [FLAT; 20];
        let audibility = Audibility::new(&frames, &Activity::of(&frames), &[], &FLAT, None);
        assert!((audibility.at(0.0) - 0.5).abs() < 1e-3);
        assert!((audibility.least_gain(0.7, -20.0..20.0) - 6.0).abs() < 0.05);
        assert_eq!(audibility.least_gain(0.7, -20.0..3.0), 3.0);
        assert_eq!(audibility.least_gain(0.1, -5.0..3.0), -5.0);
    }

    #[test]
    fn long_pauses_hardly_change_the_level() {
        let frames = [[FLAT; 200], [Spectrum::default(); 200]].concat();
        assert!((Activity::of(&frames).dba(&frames) - FLAT.dba()).abs() < 0.3);
    }
}
