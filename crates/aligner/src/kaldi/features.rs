//! The MFCCs that a Kaldi configuration describes.

use ndarray::{Array2, Axis};
use preenhance_dsp::{Mfcc, MfccError, MfccSettings, Window};
use preenhance_kaldi_io::MfccOptions;

/// An option of `compute-mfcc-feats` cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum KaldiOptionError {
    /// The option, with its value.
    #[error("--{0} is not supported")]
    Unsupported(String),
    /// A number is out of its range.
    #[error(transparent)]
    Range(#[from] MfccError),
}

/// Computes what `compute-mfcc-feats --dither=0` does.
#[derive(Clone, Debug)]
pub struct KaldiFeatures {
    mfcc: Mfcc,
    options: MfccOptions,
}

impl KaldiFeatures {
    /// Refuses any option that would make the features differ from Kaldi's, apart from the dither.
    pub fn new(options: &MfccOptions) -> Result<Self, KaldiOptionError> {
        let unsupported = [
            (options.htk_compat, "htk-compat=true".into()),
            (options.use_energy && !options.raw_energy, "raw-energy=false".into()),
            (!options.round_to_power_of_two, "round-to-power-of-two=false".into()),
            (options.vtln_warp != 1.0, format!("vtln-warp={}", options.vtln_warp)),
            (options.blackman_coeff != 0.42, format!("blackman-coeff={}", options.blackman_coeff)),
            (
                options.sample_frequency.fract() != 0.0,
                format!("sample-frequency={}", options.sample_frequency),
            ),
        ];
        if let Some((_, option)) = unsupported.into_iter().find(|(is_set, _)| *is_set) {
            return Err(KaldiOptionError::Unsupported(option));
        }
        let window = match options.window_type.as_str() {
            "povey" => Window::Povey,
            "hamming" => Window::Hamming,
            "hanning" => Window::Hann,
            "rectangular" => Window::Rectangular,
            "sine" => Window::Sine,
            "blackman" => Window::Blackman,
            other => return Err(KaldiOptionError::Unsupported(format!("window-type={other}"))),
        };
        let rate = options.sample_frequency;
        let samples = |milliseconds: f32| (f64::from(rate) * 0.001 * f64::from(milliseconds)) as usize;
        let mfcc = Mfcc::new(MfccSettings {
            rate: rate as u32,
            length: samples(options.frame_length),
            hop: samples(options.frame_shift),
            window,
            preemphasis: options.preemphasis_coefficient,
            remove_offset: options.remove_dc_offset,
            bands: options.num_mel_bins,
            low_hz: options.low_freq,
            high_hz: options.high_freq + if options.high_freq > 0.0 { 0.0 } else { rate / 2.0 },
            cepstra: options.num_ceps,
            lifter: options.cepstral_lifter,
            use_energy: options.use_energy,
        })?;
        Ok(Self { mfcc, options: options.clone() })
    }

    pub(super) fn settings(&self) -> &MfccSettings {
        self.mfcc.settings()
    }

    /// The sample rate that it takes.
    pub fn rate(&self) -> u32 {
        self.settings().rate
    }

    /// One row of cepstra for each frame.
    pub fn compute(&self, samples: &[f32]) -> Array2<f32> {
        let MfccOptions { snip_edges, use_energy, energy_floor, subtract_mean, .. } = self.options;
        let mut cepstra =
            if snip_edges { self.mfcc.compute(samples) } else { self.mfcc.compute(&self.mirrored(samples)) };
        if use_energy && energy_floor > 0.0 {
            cepstra.column_mut(0).mapv_inplace(|energy| energy.max(energy_floor.ln()));
        }
        if subtract_mean && let Some(mean) = cepstra.mean_axis(Axis(0)) {
            cepstra -= &mean;
        }
        cepstra
    }

    /// The samples, reflected at both ends so that a frame is centred on each hop.
    fn mirrored(&self, samples: &[f32]) -> Vec<f32> {
        let &MfccSettings { length, hop, .. } = self.settings();
        let Some(last) = ((samples.len() + hop / 2) / hop).checked_sub(1) else { return Vec::new() };
        let (lead, period) = ((length / 2 - hop / 2) as isize, 2 * samples.len());
        let sample = |at: usize| {
            let at = (at as isize - lead).rem_euclid(period as isize) as usize;
            samples[at.min(period - 1 - at)]
        };
        (0..last * hop + length).map(sample).collect()
    }
}
