//! The paper's 25 bands: their edges, their Butterworth responses and their SNR criteria.

use std::f64::consts::PI;

/// The paper's sample rate.
pub(crate) const RATE: u32 = 12_000;
/// The number of bands, `L`.
pub(crate) const BANDS: usize = 25;
/// The upper edge of band 15, where the criterion changes.
const CRITERION_STEP_HZ: f32 = 2186.0;

/// The lower edge of a band. The edges are evenly spaced in mel, from 68.5 to 6000 Hz.
pub(crate) fn edge_hz(band: usize) -> f64 {
    800.0 * (8.5f64.powf((band + 1) as f64 / 26.0) - 1.0)
}

pub(crate) fn centre_hz(band: usize) -> f32 {
    (edge_hz(band) * edge_hz(band + 1)).sqrt() as f32
}

/// `T_SNR` as a power ratio: a unit above it belongs to the target. It is -8 dB, and -16 dB in the high bands.
pub(crate) fn criterion(hz: f32) -> f32 {
    10f32.powf(if hz < CRITERION_STEP_HZ { -0.8 } else { -1.6 })
}

/// Each band's [`criterion`].
pub(crate) fn criteria() -> [f32; BANDS] {
    std::array::from_fn(|band| criterion(centre_hz(band)))
}

/// A frequency as the bilinear transform warps it.
pub(crate) fn warped(hz: f64) -> f64 {
    (PI * hz / f64::from(RATE)).tan()
}

/// The power gain of a band's sixth-order filter, which is also its amplitude gain when it is run forwards
/// and backwards. The top band is a high-pass.
pub(crate) fn response(band: usize, hz: f32) -> f32 {
    let (at, low) = (warped(f64::from(hz).clamp(10.0, 5990.0)), warped(edge_hz(band)));
    let rejection = if band + 1 == BANDS {
        (low / at).powi(12)
    } else {
        let high = warped(edge_hz(band + 1));
        ((at * at - low * high) / (at * (high - low))).powi(6)
    };
    (1.0 / (1.0 + rejection)) as f32
}

/// Seconds by which a band's filter delays its envelope.
pub(crate) fn delay_seconds(band: usize) -> f32 {
    (2.0 / (PI * (edge_hz(band + 1) - edge_hz(band)))) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edges_are_those_that_the_paper_names() {
        for (band, hz) in [(0, 68.5), (15, 2186.0), (25, 6000.0)] {
            assert!((edge_hz(band) - hz).abs() < 0.5, "{}", edge_hz(band));
        }
        assert!(criterion(centre_hz(14)) > 6.0 * criterion(centre_hz(15)));
    }
}
