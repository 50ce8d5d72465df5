//! Plain and enhanced speech in a made-up noise of the zone's spectrum. The microphone's own sound never leaves.

use preenhance_audio::{AudioError, Signal};
use preenhance_dsp::{Stft, Window, power_ratio};

use crate::bands::{Spectrum, band_of};
use crate::speech::{Speech, amplified};
use crate::zone::{ASSUMED_SNR_DB, CEILING, Rendering};

/// The noise begins this long before the speech, and ends as long after it.
const LEAD_SECONDS: f64 = 0.4;

fn noise_like(spectrum: &Spectrum, length: usize, rate: u32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(0);
    let white: Vec<f32> = (0..length).map(|_| random.f32() - 0.5).collect();
    let own = Spectrum::of_noise(&white, rate, rate);
    let mut stft = Stft::new(Window::Sine, rate as usize / 20, 2);
    let gain = |bin: usize| {
        let band = band_of(bin as f32 * rate as f32 / stft.size() as f32);
        band.map_or(0.0, |band| (spectrum.bands[band] / own.bands[band].max(1e-9)).sqrt())
    };
    let gains: Vec<f32> = (0..=stft.size() / 2).map(gain).collect();
    stft.filter(&white, |_, bins| bins.iter_mut().zip(&gains).for_each(|(bin, gain)| *bin *= gain))
}

/// The plain speech and its rendering, at the same level and in the same noise. `character` is the noise's
/// spectrum at any level, for a zone that cannot tell the SNR.
pub fn in_noise(
    speech: &Speech,
    rendering: &Rendering,
    character: Spectrum,
) -> Result<[Signal; 2], AudioError> {
    let (rate, level_dba) = (rendering.signal.rate(), rendering.report.level_dba);
    let assumed = power_ratio(level_dba - f64::from(ASSUMED_SNR_DB) - character.dba()) as f32;
    let lead = (LEAD_SECONDS * f64::from(rate)) as usize;
    let spectrum = rendering.noise.unwrap_or(character.scaled(assumed));
    let noise = noise_like(&spectrum, rendering.signal.len() + 2 * lead, rate);
    let plain = amplified(&speech.signal.resampled(rate), level_dba - Speech::DBA)?;
    let mixes = [&plain, &rendering.signal].map(|speech| {
        let mut mix = noise.clone();
        mix[lead..].iter_mut().zip(&speech.channels()[0]).for_each(|(sum, sample)| *sum += sample);
        mix
    });
    let over = mixes.iter().flatten().fold(1.0, |most: f32, sample| most.max(sample.abs() / CEILING));
    let [plain, enhanced] =
        mixes.map(|mix| Signal::mono(rate, mix.iter().map(|sample| sample / over).collect()));
    Ok([plain?, enhanced?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_noise_has_the_spectrum() {
        let wanted =
            Spectrum { bands: std::array::from_fn(|band| 1e-3 * 0.7f32.powi(band as i32)), weighted: 0.0 };
        let made = Spectrum::of_noise(&noise_like(&wanted, 100_000, 22_050), 22_050, 22_050);
        for (made, wanted) in made.bands.iter().zip(wanted.bands) {
            assert!((0.6..1.6).contains(&(made / wanted)), "{made} for {wanted}");
        }
    }
}
