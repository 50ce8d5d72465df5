//! Masks audio as it arrives, in constant memory.

use ndarray::{Array2, Axis};
use preenhance_audio::Signal;

use crate::error::{MaskError, within};
use crate::frames::hop;
use crate::model::Parameters;
use crate::synthesis::{Layout, Synthesis};
use crate::{context, paper};

/// The context classifier's lowest gain, unless [`Masking::floor`] says otherwise.
pub const DEFAULT_FLOOR: f32 = -16.0;

/// How a mask is applied.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Masking {
    /// Delay the output by at most 64 ms. Only the context classifier can.
    pub live: bool,
    /// Make hard decisions on the paper's 25 bands, as the GMM always does.
    pub binary: bool,
    /// The lowest gain, from -120 to 0 dB. By default it is [`DEFAULT_FLOOR`], and the GMM has none.
    pub floor: Option<f32>,
}

/// What a [`MaskStream`] gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Masked {
    /// The next samples of the output.
    pub audio: Signal,
    /// The next frames of the mask, by bands: each unit's posterior of being speech, or its hard decision.
    /// The gain runs from the floor at 0 to one at 1.
    pub mask: Array2<f32>,
}

enum Estimator<'a> {
    Context(Box<context::Estimator<'a>>),
    Gmm(Box<paper::Estimator<'a>>),
}

/// One stream through a [`MaskModel`](crate::MaskModel).
///
/// Its output, joined, has the input's length and no shift, and does not depend on how the input is cut up.
/// The channels are analysed together, and get the same gains.
pub struct MaskStream<'a> {
    estimator: Estimator<'a>,
    synthesis: Synthesis,
    rate: u32,
    /// Samples that have gone in and not yet come out.
    held: usize,
}

impl<'a> MaskStream<'a> {
    pub(crate) fn new(
        model: Parameters<'a>,
        rate: u32,
        channels: usize,
        masking: Masking,
    ) -> Result<Self, MaskError> {
        within("the number of channels", channels as f64, 1.0, preenhance_audio::MAX_CHANNELS as f64)?;
        Signal::mono(rate, Vec::new())?;
        within("the floor in dB", masking.floor.unwrap_or(0.0).into(), -120.0, 0.0)?;
        let (estimator, layout, default_floor) = match model {
            Parameters::Context(network) => {
                let estimator =
                    context::Estimator::new(network, rate, channels, masking.live, masking.binary);
                let layout = if masking.binary { Layout::paper(rate) } else { Layout::fine(rate) };
                (Estimator::Context(estimator.into()), layout, DEFAULT_FLOOR)
            }
            Parameters::Gmm(_) if masking.live => return Err(MaskError::NotLive),
            Parameters::Gmm(bands) => (
                Estimator::Gmm(paper::Estimator::new(bands, rate).into()),
                Layout::paper(rate),
                f32::NEG_INFINITY,
            ),
        };
        let floor = 10f32.powf(masking.floor.unwrap_or(default_floor) / 20.0);
        Ok(Self { estimator, synthesis: Synthesis::new(rate, channels, layout, floor), rate, held: 0 })
    }

    /// The most samples that the stream holds back.
    pub fn delay(&self) -> usize {
        let lag = match &self.estimator {
            Estimator::Context(estimator) => estimator.lag(),
            Estimator::Gmm(_) => paper::Estimator::LAG,
        };
        (2 + lag) * hop(self.rate) - 1
    }

    /// The seconds from one frame of the mask to the next. The first is centred on the first sample.
    pub fn frame_seconds(&self) -> f64 {
        hop(self.rate) as f64 / f64::from(self.rate)
    }

    /// The centre frequency of each band of the mask.
    pub fn centres_hz(&self) -> Vec<f32> {
        self.synthesis.layout.centres_hz()
    }

    /// Takes more of the input, and returns what it completes.
    pub fn push(&mut self, chunk: &Signal) -> Result<Masked, MaskError> {
        let expected = (self.rate, self.synthesis.frames.channels());
        let found = (chunk.rate(), chunk.channels().len());
        if found != expected {
            return Err(MaskError::Mismatch { expected, found });
        }
        self.held += chunk.len();
        self.advance(chunk, false)
    }

    /// Ends the stream, and returns the rest.
    pub fn finish(mut self) -> Result<Masked, MaskError> {
        // Silence completes the frames that overlap the last samples.
        let hop = hop(self.rate);
        let silence = vec![0.0; self.held.next_multiple_of(hop) - self.held + hop];
        self.advance(&Signal::new(self.rate, vec![silence; self.synthesis.frames.channels()])?, true)
    }

    fn advance(&mut self, chunk: &Signal, last: bool) -> Result<Masked, MaskError> {
        let channels: Vec<&[f32]> = chunk.channels().iter().map(Vec::as_slice).collect();
        let mask = match &mut self.estimator {
            Estimator::Context(estimator) => estimator.push(&channels, last),
            Estimator::Gmm(estimator) => estimator.push(&chunk.mixdown(), last),
        };
        self.synthesis.frames.push(&channels);
        let mut output = self.synthesis.apply(mask.view());
        output.iter_mut().for_each(|channel| channel.truncate(self.held));
        self.held -= output[0].len();
        Ok(Masked { audio: Signal::new(self.rate, output)?, mask })
    }

    /// Runs a whole signal through the stream, a few seconds at a time.
    pub(crate) fn whole(mut self, signal: &Signal) -> Result<Masked, MaskError> {
        let (size, mut parts) = (480 * hop(self.rate), Vec::new());
        for start in (0..signal.len()).step_by(size) {
            let range = start..signal.len().min(start + size);
            let chunk = signal.channels().iter().map(|channel| channel[range.clone()].to_vec());
            parts.push(self.push(&Signal::new(signal.rate(), chunk.collect())?)?);
        }
        parts.push(self.finish()?);
        let joined = |channel: usize| {
            parts.iter().map(|part| &part.audio.channels()[channel][..]).collect::<Vec<_>>().concat()
        };
        let masks: Vec<_> = parts.iter().map(|part| part.mask.view()).collect();
        Ok(Masked {
            audio: Signal::new(signal.rate(), (0..signal.channels().len()).map(joined).collect())?,
            mask: ndarray::concatenate(Axis(0), &masks).unwrap_or_default(),
        })
    }
}
