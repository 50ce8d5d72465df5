//! The two logarithmic codes of ITU-T G.711: a sign, a 3-bit segment and a 4-bit step in it.

const FULL_SCALE: f32 = 32_768.0;
/// Added to a µ-law magnitude so that every segment starts at a power of two.
const MU_BIAS: u32 = 132;
/// A-law inverts every other bit on the line.
const A_TOGGLE: u8 = 0x55;
const SIGN: u8 = 0x80;

/// µ-law's negative zero becomes `-0.0`, so that every code survives a round trip.
pub(crate) fn from_mu_law(code: u8) -> f32 {
    let (segment, step) = (!code >> 4 & 7, u32::from(!code & 15));
    let magnitude = (((step << 3) + MU_BIAS) << segment) - MU_BIAS;
    signed(magnitude, code)
}

pub(crate) fn to_mu_law(sample: f32) -> u8 {
    let biased = (magnitude(sample) + MU_BIAS).min(0x7fff);
    let segment = biased.ilog2() - 7;
    let step = biased >> (segment + 3) & 15;
    sign(sample) | (!(segment << 4 | step) as u8 & !SIGN)
}

pub(crate) fn from_a_law(code: u8) -> f32 {
    let (segment, step) = ((code ^ A_TOGGLE) >> 4 & 7, u32::from((code ^ A_TOGGLE) & 15));
    let middle = (step << 4) + 8;
    signed(if segment == 0 { middle } else { (middle + 256) << (segment - 1) }, code)
}

pub(crate) fn to_a_law(sample: f32) -> u8 {
    let magnitude = magnitude(sample);
    let segment = (magnitude | 0x80).ilog2() - 7;
    let step = magnitude >> (segment.max(1) + 3) & 15;
    (sign(sample) | (segment << 4 | step) as u8) ^ A_TOGGLE
}

fn magnitude(sample: f32) -> u32 {
    ((sample.abs() * FULL_SCALE) as u32).min(0x7fff)
}

fn sign(sample: f32) -> u8 {
    if sample.is_sign_positive() { SIGN } else { 0 }
}

fn signed(magnitude: u32, code: u8) -> f32 {
    magnitude as f32 / if code & SIGN == 0 { -FULL_SCALE } else { FULL_SCALE }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_a_round_trip() {
        for code in 0..=255 {
            assert_eq!(to_mu_law(from_mu_law(code)), code);
            assert_eq!(to_a_law(from_a_law(code)), code);
        }
    }

    #[test]
    fn the_ends_of_the_scales_are_the_standard_ones() {
        assert_eq!([0x00, 0x80, 0xff].map(|code| from_mu_law(code) * FULL_SCALE), [-32124.0, 32124.0, 0.0]);
        assert_eq!([0x2a, 0xaa, 0xd5].map(|code| from_a_law(code) * FULL_SCALE), [-32256.0, 32256.0, 8.0]);
        assert_eq!([-9.0, 9.0].map(to_mu_law), [0x00, 0x80]);
        assert_eq!([-9.0, 9.0].map(to_a_law), [0x2a, 0xaa]);
    }
}
