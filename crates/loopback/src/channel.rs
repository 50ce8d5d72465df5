//! What lies between the near end and the listener: a loudspeaker, a room, and perhaps a telephone line.

use preenhance_audio::Signal;
use preenhance_dsp::{Complex32, FrameTransform, energy, fast_size};
use preenhance_near_end::{Passband, Room, Settings};

use crate::{LoopbackError, RATE};

/// The band that a telephone line passes.
pub const TELEPHONE: Passband = Passband { low_hz: 300.0, high_hz: 3400.0 };

/// Noise alone before and after each sentence: half a second.
const MARGIN: usize = RATE as usize / 2;
/// The direct sound's share of the energy in a room that is given by its reverberation time alone.
const DIRECT: f64 = 0.1;

/// The path of the sound. The default changes nothing. The near end is told of every part of it.
#[derive(Clone, Debug, Default)]
pub struct Channel {
    speaker: Option<Passband>,
    room: Option<Reverberation>,
    telephone: bool,
}

#[derive(Clone, Debug)]
struct Reverberation {
    summary: Room,
    response: Vec<f32>,
    /// Where the direct sound is in the response.
    onset: usize,
}

impl Channel {
    /// Plays the speech through a loudspeaker that passes only `band`.
    pub fn with_speaker(self, band: Passband) -> Self {
        Self { speaker: Some(band), ..self }
    }

    /// Plays the speech in the room that has this impulse response, of which the first channel counts.
    pub fn with_room(self, response: &Signal) -> Result<Self, LoopbackError> {
        let summary = Room::from_impulse_response(response)?;
        let mut response = preenhance_audio::resample(&response.channels()[0], response.rate(), RATE);
        let peak = response.iter().fold(f32::MIN_POSITIVE, |peak, sample| sample.abs().max(peak));
        response.iter_mut().for_each(|sample| *sample /= peak);
        let onset = response.iter().position(|sample| sample.abs() >= 0.5);
        let onset = onset.ok_or_else(|| LoopbackError::Silent("the impulse response".into()))?;
        Ok(Self { room: Some(Reverberation { summary, response, onset }), ..self })
    }

    /// Plays the speech in a diffuse room whose sound takes `seconds` to fall by 60 dB.
    pub fn with_reverberation_time(self, seconds: f32) -> Result<Self, LoopbackError> {
        let summary = Room::from_reverberation_time(seconds)?;
        let (length, mut random) = (seconds * RATE as f32, fastrand::Rng::with_seed(0));
        let decaying = |index: usize| (random.f32() - 0.5) * 1e-3_f32.powf(index as f32 / length);
        let mut response: Vec<f32> = (0..length as usize).map(decaying).collect();
        response[0] = (energy(&response) * DIRECT / (1.0 - DIRECT)).sqrt() as f32;
        Ok(Self { room: Some(Reverberation { summary, response, onset: 0 }), ..self })
    }

    /// Sends the speech and the noise together down a line that passes only [`TELEPHONE`].
    pub fn with_telephone(self) -> Self {
        Self { telephone: true, ..self }
    }

    /// `settings`, with this channel's band and room.
    pub(crate) fn told_to(&self, settings: Settings) -> Settings {
        let band =
            self.speaker.into_iter().chain(self.telephone.then_some(TELEPHONE)).reduce(|first, second| {
                Passband {
                    low_hz: first.low_hz.max(second.low_hz),
                    high_hz: first.high_hz.min(second.high_hz),
                }
            });
        Settings { band, room: self.room.as_ref().map(|room| room.summary), ..settings }
    }

    pub(crate) fn describe(&self) -> String {
        let parts = [
            self.speaker.map(|band| format!("a loudspeaker of {}-{} Hz", band.low_hz, band.high_hz)),
            self.room.as_ref().map(|room| format!("a room of {:.1} s", room.summary.reverberation_time())),
            Some("noise".into()),
            self.telephone.then(|| "a telephone line".into()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", then ")
    }

    /// The gain at which `plain` speech leaves the room with the energy that it had. Every arm gets the same.
    pub(crate) fn room_gain(&self, plain: &[f32]) -> f32 {
        (energy(plain) / energy(&self.reverberate(with_margins(plain)))).sqrt() as f32
    }

    /// `played` as it reaches the place of the noise, with margins and without the room's delay.
    pub(crate) fn play(&self, played: &[f32], room_gain: f32) -> Vec<f32> {
        let scaled = with_margins(played).into_iter().map(|sample| sample * room_gain).collect();
        self.reverberate(band_limited(scaled, self.speaker))
    }

    /// What the line, if there is one, leaves of `sound`.
    pub(crate) fn carry(&self, sound: Vec<f32>) -> Vec<f32> {
        band_limited(sound, self.telephone.then_some(TELEPHONE))
    }

    fn reverberate(&self, sound: Vec<f32>) -> Vec<f32> {
        let Some(Reverberation { response, onset, .. }) = &self.room else { return sound };
        let response = &response[..response.len().min(onset + sound.len())];
        let size = fast_size(sound.len() + response.len());
        let spectrum = FrameTransform::new(size).forward(response, &vec![1.0; response.len()]).to_vec();
        filtered(&sound, size, *onset, |bin| spectrum[bin])
    }
}

/// `speech` with the silence around it that the channel adds: the reference of every arm.
pub(crate) fn with_margins(speech: &[f32]) -> Vec<f32> {
    [&[0.0; MARGIN], speech, &[0.0; MARGIN]].concat()
}

/// A sixth-order Butterworth band-pass, run forwards and backwards so that nothing is delayed.
fn band_limited(sound: Vec<f32>, band: Option<Passband>) -> Vec<f32> {
    let Some(Passband { low_hz, high_hz }) = band else { return sound };
    let size = fast_size(sound.len() + MARGIN);
    filtered(&sound, size, 0, |bin| {
        let hz = (bin as f32 * RATE as f32 / size as f32).max(1e-3);
        let detuning = (hz - low_hz * high_hz / hz) / (high_hz - low_hz);
        (1.0 / (1.0 + detuning.powi(12))).into()
    })
}

/// Multiplies the spectrum of `sound` by `response`, and takes as many samples from `start` on.
fn filtered(sound: &[f32], size: usize, start: usize, response: impl Fn(usize) -> Complex32) -> Vec<f32> {
    let mut transform = FrameTransform::new(size);
    let bins = transform.forward(sound, &vec![1.0 / size as f32; sound.len()]);
    bins.iter_mut().enumerate().for_each(|(index, bin)| *bin *= response(index));
    transform.inverse()[start..][..sound.len()].to_vec()
}

#[cfg(test)]
mod tests {
    use preenhance_dsp::decibels;

    use super::*;

    fn tone(hz: f32) -> Vec<f32> {
        let wave = |index| (std::f32::consts::TAU * hz * index as f32 / RATE as f32).sin();
        preenhance_dsp::Window::Hann
            .symmetric(8000)
            .iter()
            .enumerate()
            .map(|(index, fade)| fade * wave(index))
            .collect()
    }

    #[test]
    fn a_room_is_a_convolution_without_its_delay() {
        let mut response = vec![0.0; 3000];
        (response[700], response[2700]) = (0.2, -0.1);
        let channel = Channel::default().with_room(&Signal::mono(RATE, response).unwrap()).unwrap();
        let (dry, wet) = (with_margins(&tone(440.0)), channel.play(&tone(440.0), 1.0));
        assert!(
            (2000..dry.len()).all(|index| (wet[index] - dry[index] + 0.5 * dry[index - 2000]).abs() < 1e-4)
        );
    }

    #[test]
    fn plain_speech_leaves_any_room_with_its_own_energy() {
        let (channel, sound) = (Channel::default().with_reverberation_time(1.5).unwrap(), tone(440.0));
        assert!(
            (energy(&channel.play(&sound, channel.room_gain(&sound))) / energy(&sound) - 1.0).abs() < 1e-3
        );
    }

    #[test]
    fn a_telephone_passes_only_its_band() {
        let channel = Channel::default().with_telephone();
        let change = |hz| decibels(energy(&channel.carry(tone(hz))) / energy(&tone(hz)));
        assert!(change(1000.0).abs() < 0.01 && (change(3400.0) + 6.0).abs() < 0.1);
        assert!(change(150.0) < -60.0 && change(6000.0) < -60.0);
    }
}
