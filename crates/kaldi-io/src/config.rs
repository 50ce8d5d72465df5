//! Files of `--name=value` options, such as `mfcc.conf`, `cmvn_opts` and `delta_opts`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::input::parse;
use crate::table::read_lines;
use crate::{Fault, KaldiError, Place};

/// The options in a file. Each is taken out once, and [`Config::finish`] refuses any that nobody took.
#[derive(Debug, Clone, Default)]
pub struct Config {
    path: PathBuf,
    /// Each name's value and line.
    options: BTreeMap<String, (String, usize)>,
}

impl Config {
    /// Reads the options. As in Kaldi, `#` starts a comment, `_` in a name is `-`, and the last value holds.
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let mut options = BTreeMap::new();
        read_lines(path, |number, line| {
            for word in line.split('#').next().unwrap_or(line).split_ascii_whitespace() {
                let option =
                    word.strip_prefix("--").ok_or_else(|| Fault::unexpected("--name=value", line))?;
                let (name, value) = option.split_once('=').unwrap_or((option, "true"));
                options.insert(name.to_ascii_lowercase().replace('_', "-"), (value.to_owned(), number));
            }
            Ok(())
        })?;
        Ok(Self { path: path.into(), options })
    }

    /// Takes out a number or a word. `name` has no leading dashes.
    pub fn take<T: FromStr>(&mut self, name: &str, default: T) -> Result<T, KaldiError> {
        self.take_with(name, default, |value| parse(value.as_bytes(), &format!("a valid value for --{name}")))
    }

    /// Takes out a truth value, in any of Kaldi's spellings.
    pub fn take_flag(&mut self, name: &str, default: bool) -> Result<bool, KaldiError> {
        self.take_with(name, default, |value| match value.to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(Fault::unexpected(format!("true or false for --{name}"), value)),
        })
    }

    fn take_with<T>(
        &mut self,
        name: &str,
        default: T,
        parse: impl Fn(&str) -> Result<T, Fault>,
    ) -> Result<T, KaldiError> {
        let Some((value, line)) = self.options.remove(name) else { return Ok(default) };
        parse(&value).map_err(|fault| fault.at(&self.path, Place::Line(line)))
    }

    /// Fails if an option is left, since to ignore it would give other features than Kaldi's.
    pub fn finish(mut self) -> Result<(), KaldiError> {
        let Some((name, (_, line))) = self.options.pop_first() else { return Ok(()) };
        Err(Fault::unexpected("an option that is known here", &format!("--{name}"))
            .at(&self.path, Place::Line(line)))
    }
}

/// The settings of `compute-mfcc-feats`, under its own names. The default is Kaldi's, random dither included.
#[derive(Debug, Clone, PartialEq)]
pub struct MfccOptions {
    /// In Hz.
    pub sample_frequency: f32,
    /// In milliseconds.
    pub frame_length: f32,
    /// In milliseconds.
    pub frame_shift: f32,
    /// The deviation of the added noise, in steps of 16-bit audio.
    pub dither: f32,
    /// The share of the previous sample that is subtracted.
    pub preemphasis_coefficient: f32,
    /// Whether each frame loses its mean.
    pub remove_dc_offset: bool,
    /// `povey`, `hamming`, `hanning`, `rectangular`, `sine` or `blackman`.
    pub window_type: String,
    /// The constant of the generalised Blackman window.
    pub blackman_coeff: f32,
    /// Whether frames are padded to a power of two.
    pub round_to_power_of_two: bool,
    /// Whether only frames that lie wholly in the signal count.
    pub snip_edges: bool,
    /// The number of mel bands.
    pub num_mel_bins: usize,
    /// The lower edge of the first band, in Hz.
    pub low_freq: f32,
    /// The upper edge of the last band in Hz, or if not positive, its offset from the Nyquist frequency.
    pub high_freq: f32,
    /// The number of cepstra, the zeroth included.
    pub num_ceps: usize,
    /// Whether the log energy replaces the zeroth cepstrum.
    pub use_energy: bool,
    /// The least energy, if positive.
    pub energy_floor: f32,
    /// Whether the energy is taken before pre-emphasis and windowing.
    pub raw_energy: bool,
    /// The liftering constant, or 0 for none.
    pub cepstral_lifter: f32,
    /// Whether the energy or zeroth cepstrum comes last, as in HTK.
    pub htk_compat: bool,
    /// Whether each utterance's features lose their mean.
    pub subtract_mean: bool,
    /// The vocal-tract warping factor: 1 for none.
    pub vtln_warp: f32,
}

impl Default for MfccOptions {
    fn default() -> Self {
        Self {
            sample_frequency: 16_000.0,
            frame_length: 25.0,
            frame_shift: 10.0,
            dither: 1.0,
            preemphasis_coefficient: 0.97,
            remove_dc_offset: true,
            window_type: "povey".into(),
            blackman_coeff: 0.42,
            round_to_power_of_two: true,
            snip_edges: true,
            num_mel_bins: 23,
            low_freq: 20.0,
            high_freq: 0.0,
            num_ceps: 13,
            use_energy: true,
            energy_floor: 0.0,
            raw_energy: true,
            cepstral_lifter: 22.0,
            htk_compat: false,
            subtract_mean: false,
            vtln_warp: 1.0,
        }
    }
}

impl MfccOptions {
    /// Reads an `mfcc.conf`. The types of the values are checked, and their ranges are left to the user.
    pub fn read(path: &Path) -> Result<Self, KaldiError> {
        let (mut config, default) = (Config::read(path)?, Self::default());
        let options = Self {
            sample_frequency: config.take("sample-frequency", default.sample_frequency)?,
            frame_length: config.take("frame-length", default.frame_length)?,
            frame_shift: config.take("frame-shift", default.frame_shift)?,
            dither: config.take("dither", default.dither)?,
            preemphasis_coefficient: config
                .take("preemphasis-coefficient", default.preemphasis_coefficient)?,
            remove_dc_offset: config.take_flag("remove-dc-offset", default.remove_dc_offset)?,
            window_type: config.take("window-type", default.window_type)?,
            blackman_coeff: config.take("blackman-coeff", default.blackman_coeff)?,
            round_to_power_of_two: config
                .take_flag("round-to-power-of-two", default.round_to_power_of_two)?,
            snip_edges: config.take_flag("snip-edges", default.snip_edges)?,
            num_mel_bins: config.take("num-mel-bins", default.num_mel_bins)?,
            low_freq: config.take("low-freq", default.low_freq)?,
            high_freq: config.take("high-freq", default.high_freq)?,
            num_ceps: config.take("num-ceps", default.num_ceps)?,
            use_energy: config.take_flag("use-energy", default.use_energy)?,
            energy_floor: config.take("energy-floor", default.energy_floor)?,
            raw_energy: config.take_flag("raw-energy", default.raw_energy)?,
            cepstral_lifter: config.take("cepstral-lifter", default.cepstral_lifter)?,
            htk_compat: config.take_flag("htk-compat", default.htk_compat)?,
            subtract_mean: config.take_flag("subtract-mean", default.subtract_mean)?,
            vtln_warp: config.take("vtln-warp", default.vtln_warp)?,
        };
        // These choose what is processed or printed, or matter only with warping.
        for name in [
            "allow-downsample",
            "allow-upsample",
            "channel",
            "debug-mel",
            "max-feature-vectors",
            "min-duration",
            "print-args",
            "verbose",
            "vtln-high",
            "vtln-low",
        ] {
            config.options.remove(name);
        }
        config.finish().map(|()| options)
    }
}
