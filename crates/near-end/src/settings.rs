//! What the caller can choose.

use preenhance_audio::RATES;
use preenhance_dsp::{decibels, power_ratio};
use serde::{Deserialize, Serialize};

use crate::error::{EnhanceError, check};
use crate::room::Room;

/// The change is whole up to the first SNR, and gone from the second.
const FADE_DB: (f64, f64) = (0.0, 25.0);
/// The power gain that is left outside a passband.
const STOPBAND: f32 = 1e-4;

/// How the gains are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// So that a network which has heard noise recognises the phones.
    #[default]
    Listener,
    /// So that the aligner's clean-speech model finds the noisy speech likely (Petkov, Henter and Kleijn).
    Likelihood,
}

/// How much time the search takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// No search: the starting point as it is.
    Fast,
    /// A short search.
    #[default]
    Balanced,
    /// A long search, for the last words.
    Max,
}

/// What each sentence may not exceed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// Its energy.
    #[default]
    Energy,
    /// The speech's highest peak, for an amplifier at its limit.
    Peak,
    /// Its A-weighted level, for a site with a limit in dBA.
    Loudness,
}

/// How loud the speech is, against the noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Snr {
    /// This many decibels. The noise recording gives only the noise's character.
    Assumed(f32),
    /// As the two signals' own levels say.
    Measured,
}

impl Default for Snr {
    fn default() -> Self {
        Self::Assumed(-5.0)
    }
}

/// The frequencies that a loudspeaker or a line passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Passband {
    /// The lower edge.
    pub low_hz: f32,
    /// The upper edge.
    pub high_hz: f32,
}

impl Passband {
    /// The power gain at `hz`: it falls steeply from a little inside each edge.
    pub(crate) fn response(self, hz: f32) -> f32 {
        let edge = |ratio: f32, order: i32| 1.0 / (1.0 + ratio.min(10.0).powi(order));
        (edge(self.low_hz / hz.max(1.0), 12) * edge(hz / self.high_hz, 30)).max(STOPBAND)
    }
}

/// The choices for one call of [`Enhancer::enhance`](crate::Enhancer::enhance).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How the gains are chosen.
    pub method: Method,
    /// How much time the search takes.
    pub effort: Effort,
    /// The search's iterations, in place of those that `effort` gives.
    pub iterations: Option<u32>,
    /// From 0, which changes nothing, to 1.
    pub strength: f32,
    /// What each sentence may not exceed.
    pub budget: Budget,
    /// How loud the speech is, against the noise.
    pub snr: Snr,
    /// What reaches the listener, if not everything does.
    pub band: Option<Passband>,
    /// The room that it is heard in, if that is reverberant.
    pub room: Option<Room>,
    /// The output's sample rate, if it is not the input's. A lower one narrows `band` to what it can carry.
    pub rate: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            effort: Effort::default(),
            iterations: None,
            strength: 1.0,
            budget: Budget::default(),
            snr: Snr::default(),
            band: None,
            room: None,
            rate: None,
        }
    }
}

impl Settings {
    /// Checks every range. Enhancing does so too.
    pub fn check(&self) -> Result<(), EnhanceError> {
        check("the strength", self.strength, 0.0, 1.0)?;
        check("the number of iterations", self.iterations.unwrap_or(0), 0.0, 1000.0)?;
        if let Snr::Assumed(decibels) = self.snr {
            check("the SNR in dB", decibels, -100.0, 100.0)?;
        }
        if let Some(Passband { low_hz, high_hz }) = self.band {
            check("the band's lower edge in Hz", low_hz, 0.0, 2000.0)?;
            check("the band's upper edge in Hz", high_hz, f64::from(low_hz) + 500.0, 200_000.0)?;
        }
        self.rate.map_or(Ok(()), |rate| {
            check("the sample rate", rate, (*RATES.start()).into(), (*RATES.end()).into())
        })
    }

    /// The passband, with what a change of rate from `input_rate` takes away.
    pub(crate) fn passband(&self, input_rate: u32) -> Option<Passband> {
        let Some(rate) = self.rate.filter(|&rate| rate < input_rate.min(16_000)) else { return self.band };
        let band = self.band.unwrap_or(Passband { low_hz: 0.0, high_hz: f32::MAX });
        Some(Passband { high_hz: band.high_hz.min(0.48 * rate as f32), ..band })
    }

    /// The share of the full change, in decibels, that is made at `snr_db`. A room's late sound masks too.
    pub(crate) fn depth(&self, snr_db: f64) -> f32 {
        let masker = power_ratio(-snr_db) + self.room.map_or(0.0, Room::late_to_early);
        let need = ((FADE_DB.1 + decibels(masker)) / (FADE_DB.1 - FADE_DB.0)).clamp(0.0, 1.0) as f32;
        if need < 1e-6 { 0.0 } else { self.strength * need * need * (3.0 - 2.0 * need) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_change_fades_smoothly_to_none_at_25_db() {
        let depths: Vec<f32> = (-10..=30).map(|snr| Settings::default().depth(snr.into())).collect();
        assert_eq!((depths[0], depths[35]), (1.0, 0.0));
        assert!(depths.windows(2).all(|pair| (0.0..0.07).contains(&(pair[0] - pair[1]))));
    }

    #[test]
    fn a_bad_setting_is_named_with_its_value() {
        let error = Settings { strength: f32::NAN, ..Settings::default() }.check().unwrap_err();
        assert_eq!(error.to_string(), "the strength is NaN, and must lie between 0 and 1");
    }
}
