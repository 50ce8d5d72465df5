//! Enhances speech as it arrives, without a transcript and in constant memory.

use std::borrow::Cow;
use std::ops::Range;

use preenhance_audio::{MAX_CHANNELS, Resampler, Signal};
use preenhance_dsp::energy;
use rayon::prelude::*;

use crate::enhancer::{Enhanced, Enhancer, Transcript};
use crate::error::{EnhanceError, check};
use crate::noise::Noise;
use crate::pieces::{PAUSE_FRAMES, quietest};
use crate::settings::Settings;

/// The most frames that are held back. Speech without a pause is cut in the later half of them.
const LONGEST: usize = 600;
/// A frame this far under the loudest (35 dB) is part of a pause.
const QUIET: f32 = 3e-4;
/// The loudest frame fades from memory by 1 dB a second, so that a softer talker is not taken for a pause.
const FADING: f32 = 0.9977;

/// One stream through an [`Enhancer`], which cuts it into phrases at its pauses.
///
/// Each phrase is a message of its own, with its own budget and SNR. It comes out after 0.2 s of pause, and
/// at most 6 s after it began. The phrases, joined, have the input's duration and no shift, and do not depend
/// on how the input is cut into chunks.
///
/// ```
/// use preenhance_near_end::{BuiltInNoise, Enhancer, Noise, Settings};
/// # let chunks = [preenhance_audio::Signal::mono(16_000, vec![0.0; 5000])?];
/// # let mut played = 0;
/// # let mut play = |signal: preenhance_audio::Signal| played += signal.len();
///
/// let (enhancer, noise) = (Enhancer::default(), Noise::built_in(BuiltInNoise::Babble)?);
/// let mut stream = enhancer.stream(16_000, 1, &noise, &Settings::default())?;
/// for chunk in &chunks {
///     stream.push(chunk)?.into_iter().for_each(|phrase| play(phrase.signal));
/// }
/// stream.finish()?.into_iter().for_each(|phrase| play(phrase.signal));
/// # assert_eq!(played, 5000);
/// # Ok::<(), preenhance_near_end::EnhanceError>(())
/// ```
pub struct EnhanceStream<'a> {
    enhancer: &'a Enhancer,
    noise: &'a Noise,
    settings: Settings,
    input_rate: u32,
    rate: u32,
    resamplers: Vec<Resampler>,
    /// Each channel's samples that have not come out, at the output's rate.
    held: Vec<Vec<f32>>,
    /// The energy of each whole frame of `held`, or zero in a pause.
    frames: Vec<f32>,
    loudest: f32,
    started: bool,
}

impl Enhancer {
    /// Starts a stream of speech at `rate`, whose text is not known.
    pub fn stream<'a>(
        &'a self,
        rate: u32,
        channels: usize,
        noise: &'a Noise,
        settings: &Settings,
    ) -> Result<EnhanceStream<'a>, EnhanceError> {
        settings.check()?;
        check("the number of channels", channels as f64, 1.0, MAX_CHANNELS as f64)?;
        Signal::mono(rate, Vec::new())?;
        let output_rate = settings.rate.unwrap_or(rate);
        Ok(EnhanceStream {
            enhancer: self,
            noise,
            settings: Settings { band: settings.passband(rate), rate: None, ..*settings },
            input_rate: rate,
            rate: output_rate,
            resamplers: vec![Resampler::new(rate, output_rate); channels],
            held: vec![Vec::new(); channels],
            frames: Vec::new(),
            loudest: 0.0,
            started: false,
        })
    }
}

impl EnhanceStream<'_> {
    /// Takes more of the input, and returns the phrases that it completes.
    pub fn push(&mut self, chunk: &Signal) -> Result<Vec<Enhanced>, EnhanceError> {
        let (rate, channels) = (self.input_rate.into(), self.held.len() as f64);
        check("the chunk's rate", chunk.rate(), rate, rate)?;
        check("the chunk's number of channels", chunk.channels().len() as f64, channels, channels)?;
        for ((resampler, held), samples) in
            self.resamplers.iter_mut().zip(&mut self.held).zip(chunk.channels())
        {
            resampler.process(samples, held);
        }
        let phrases = self.phrases();
        self.release(&phrases, false)
    }

    /// Returns what is held back. Call it when the input stalls, as a synthesiser's does between messages.
    pub fn flush(&mut self) -> Result<Vec<Enhanced>, EnhanceError> {
        self.release_all(false)
    }

    /// Ends the stream, and returns the rest.
    pub fn finish(mut self) -> Result<Vec<Enhanced>, EnhanceError> {
        self.resamplers.drain(..).zip(&mut self.held).for_each(|(resampler, held)| resampler.finish(held));
        self.release_all(true)
    }

    fn hop(&self) -> usize {
        self.rate as usize / 100
    }

    /// Measures the new frames, and returns the frames of each phrase that has ended.
    fn phrases(&mut self) -> Vec<Range<usize>> {
        let (hop, mut phrases, mut start) = (self.hop(), Vec::new(), 0);
        for frame in self.frames.len()..self.held[0].len() / hop {
            let energies = self.held.iter().map(|channel| energy(&channel[frame * hop..][..hop]));
            let energy = (energies.sum::<f64>() as f32).min(f32::MAX);
            self.loudest = energy.max(self.loudest * FADING);
            self.frames.push(if energy > QUIET * self.loudest { energy } else { 0.0 });
            let open = &self.frames[start..];
            let length = if open.last_chunk() == Some(&[0.0; PAUSE_FRAMES]) {
                open.len()
            } else if open.len() >= LONGEST {
                quietest(open, LONGEST / 2..LONGEST - PAUSE_FRAMES)
            } else {
                continue;
            };
            phrases.push(start..start + length);
            start += length;
        }
        phrases
    }

    fn release_all(&mut self, last: bool) -> Result<Vec<Enhanced>, EnhanceError> {
        let all = 0..self.held[0].len().div_ceil(self.hop());
        self.release(&Vec::from_iter((!all.is_empty()).then_some(all)), last)
    }

    /// Enhances `phrases`, which follow each other from the first frame on, and forgets them.
    fn release(&mut self, phrases: &[Range<usize>], last: bool) -> Result<Vec<Enhanced>, EnhanceError> {
        let Some(&Range { end, .. }) = phrases.last() else { return Ok(Vec::new()) };
        let sample = |frame: usize| self.held[0].len().min(frame * self.hop());
        let enhance = |frames: &Range<usize>| {
            let channels =
                self.held.iter().map(|held| held[sample(frames.start)..sample(frames.end)].to_vec());
            let is_pause =
                self.frames.iter().take(frames.end).skip(frames.start).all(|&energy| energy == 0.0);
            let settings =
                Settings { strength: if is_pause { 0.0 } else { self.settings.strength }, ..self.settings };
            let (speech, joins) =
                (Signal::new(self.rate, channels.collect())?, (self.started || frames.start > 0, !last));
            self.enhancer.enhance_part(Cow::Owned(speech), joins, Transcript::None, self.noise, &settings)
        };
        let (enhanced, samples) = (phrases.par_iter().map(enhance).collect(), sample(end));
        self.held.iter_mut().for_each(|held| drop(held.drain(..samples)));
        self.frames.drain(..end.min(self.frames.len()));
        self.started = true;
        enhanced
    }
}
