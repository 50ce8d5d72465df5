//! The whole near end, from speech and its text to the speech to play.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::{Array2, s};
use preenhance_acoustic_models::{ALIGNER, LISTENER};
use preenhance_aligner::{AcousticModel, Aligned, Alignment, Word};
use preenhance_audio::Signal;
use preenhance_dsp::{decibels, limit, power_ratio};
use preenhance_lexicon::Lexicon;
use preenhance_store::{ModelError, ModelFile};
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::bands::{FRAME_SECONDS, GRID, mean_frame};
use crate::bounds::finish_gains;
use crate::error::{EnhanceError, check};
use crate::job::{Choice, Job};
use crate::levels::{Levels, peak};
use crate::likelihood::Likelihood;
use crate::listener::ListenerModel;
use crate::noise::Noise;
use crate::pieces::{Piece, pieces};
use crate::render::{FULL_SCALE, Samples, divide};
use crate::report::{Gains, Objective, Report, Warning, WordReport};
use crate::settings::{Budget, Method, Settings, Snr};

/// The longest speech that one call takes: two hours.
pub const MAX_SECONDS: f64 = 7200.0;
/// The longest text that one call takes, which is several times what two hours hold.
pub const MAX_TEXT_BYTES: usize = 500_000;
/// Floating-point input whose peak is over this is turned down. Lower peaks are left to the limiter.
const FAR_OVER: f32 = 2.0;
/// Input whose peak is under this (-140 dB) is silence.
const SILENT: f32 = 1e-7;

/// What is known of the speech's words.
#[derive(Clone, Copy, Debug, Default)]
pub enum Transcript<'a> {
    /// Nothing.
    #[default]
    None,
    /// Its text.
    Text(&'a str),
    /// Its words and phones, with their times. Words without phones are aligned again.
    Aligned(&'a Alignment),
}

/// The result of [`Enhancer::enhance`].
#[derive(Clone, Debug)]
pub struct Enhanced {
    /// The speech to play, with the input's length, timing and channels.
    pub signal: Signal,
    /// What was done to it.
    pub report: Report,
    /// The gains, for a picture.
    pub gains: Gains,
}

/// The models and the lexicon. Each embedded model is loaded when it is first needed.
///
/// One enhancer serves any number of threads, and its clones share its models.
#[derive(Clone, Default)]
pub struct Enhancer {
    lexicon: Lexicon,
    aligner: Option<Arc<AcousticModel>>,
    listener: Option<Arc<ListenerModel>>,
}

fn own_or_embedded<'a, T>(
    own: &'a Option<Arc<T>>,
    embedded: &'static OnceLock<T>,
    load: impl FnOnce() -> Result<T, ModelError>,
) -> Result<&'a T, ModelError> {
    match own.as_deref().or(embedded.get()) {
        Some(model) => Ok(model),
        None => load().map(|model| embedded.get_or_init(|| model)),
    }
}

impl Enhancer {
    /// Uses a lexicon with the user's own entries.
    pub fn with_lexicon(self, lexicon: Lexicon) -> Self {
        Self { lexicon, ..self }
    }

    /// Uses a model file in place of the embedded one of its kind: an aligner or a listener.
    pub fn with_model(self, bytes: &[u8]) -> Result<Self, ModelError> {
        match ModelFile::open(bytes)?.kind() {
            AcousticModel::KIND => {
                Ok(Self { aligner: Some(AcousticModel::from_bytes(bytes)?.into()), ..self })
            }
            ListenerModel::KIND => {
                Ok(Self { listener: Some(ListenerModel::from_bytes(bytes)?.into()), ..self })
            }
            other => {
                Err(ModelError::WrongKind { expected: "aligner\" or \"listener".into(), found: other.into() })
            }
        }
    }

    /// The lexicon in use.
    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    fn aligner(&self) -> Result<&AcousticModel, ModelError> {
        static EMBEDDED: OnceLock<AcousticModel> = OnceLock::new();
        own_or_embedded(&self.aligner, &EMBEDDED, || AcousticModel::from_bytes(ALIGNER))
    }

    fn listener(&self) -> Result<&ListenerModel, ModelError> {
        static EMBEDDED: OnceLock<ListenerModel> = OnceLock::new();
        own_or_embedded(&self.listener, &EMBEDDED, || ListenerModel::from_bytes(LISTENER))
    }

    /// Aligns speech to its text, as enhancing does. Keep the result to render a message for many noises.
    pub fn align(&self, speech: &Signal, text: &str) -> Result<Aligned, EnhanceError> {
        check("the speech's length in seconds", speech.seconds(), 0.0, MAX_SECONDS)?;
        // An imported model may depend on the level, so that is changed only where it must be.
        self.align_analysis(&self.analyse(speech, 1.0 / peak(speech.channels()).max(1.0)), text)
    }

    pub(crate) fn analyse(&self, speech: &Signal, scale: f32) -> Analysis {
        Analysis::new(speech, scale, self.aligner.as_deref().map(AcousticModel::front_end))
    }

    pub(crate) fn align_analysis(&self, analysis: &Analysis, text: &str) -> Result<Aligned, EnhanceError> {
        check("the text's length in bytes", text.len() as f64, 0.0, MAX_TEXT_BYTES as f64)?;
        Ok(self.aligner()?.align_powers(analysis.aligner_powers(), &self.lexicon.transcribe(text)))
    }

    fn words(
        &self,
        analysis: &Analysis,
        transcript: Transcript,
        duration: f64,
    ) -> Result<Aligned, EnhanceError> {
        match transcript {
            Transcript::Text(text) if !text.trim().is_empty() => self.align_analysis(analysis, text),
            Transcript::Aligned(Alignment { words }) if words.iter().any(|word| word.phones.is_empty()) => {
                self.align_analysis(
                    analysis,
                    &words.iter().map(|word| &word.word[..]).collect::<Vec<_>>().join(" "),
                )
            }
            Transcript::Aligned(Alignment { words }) => {
                let (mut aligned, mut end) = (Aligned::default(), 0.0);
                for word in words {
                    if end <= word.start + FRAME_SECONDS && word.start <= word.end && word.start < duration {
                        aligned.alignment.words.push(word.clone());
                        end = word.end;
                    } else {
                        aligned.missed.push(word.word.clone());
                    }
                }
                Ok(aligned)
            }
            Transcript::None | Transcript::Text(_) => Ok(Aligned::default()),
        }
    }

    /// Reshapes `speech` so that it is understood in `noise`.
    ///
    /// A transcript that does not fit gives warnings in the report, and never an error.
    pub fn enhance(
        &self,
        speech: &Signal,
        transcript: Transcript,
        noise: &Noise,
        settings: &Settings,
    ) -> Result<Enhanced, EnhanceError> {
        self.enhance_part(Cow::Borrowed(speech), (false, false), transcript, noise, settings)
    }

    /// [`Enhancer::enhance`] in the speech's own memory, which halves what a long recording needs.
    pub fn enhance_owned(
        &self,
        speech: Signal,
        transcript: Transcript,
        noise: &Noise,
        settings: &Settings,
    ) -> Result<Enhanced, EnhanceError> {
        self.enhance_part(Cow::Owned(speech), (false, false), transcript, noise, settings)
    }

    /// `joins` tells whether other speech lies before this, and after it.
    pub(crate) fn enhance_part(
        &self,
        speech: Cow<Signal>,
        joins: (bool, bool),
        transcript: Transcript,
        noise: &Noise,
        settings: &Settings,
    ) -> Result<Enhanced, EnhanceError> {
        settings.check()?;
        check("the speech's length in seconds", speech.seconds(), 0.0, MAX_SECONDS)?;
        let (speech, turned_down) = within_full_scale(speech)?;
        let mut warnings = Vec::from_iter(
            (turned_down > 1.0).then(|| Warning::TurnedDown { decibels: 20.0 * turned_down.log10() }),
        );
        let analysis = self.analyse(&speech, 1.0);
        let Aligned { alignment: Alignment { words }, missed, unexplained } =
            self.words(&analysis, transcript, speech.seconds())?;
        warnings.extend((!missed.is_empty()).then_some(Warning::WordsNotFound { words: missed }));
        warnings
            .extend((!unexplained.is_empty()).then_some(Warning::SpeechNotInText { stretches: unexplained }));

        let (snr_db, noise_scale) = snr(&analysis, turned_down, noise, settings.snr)?;
        let depth = if peak(speech.channels()) < SILENT { 0.0 } else { settings.depth(snr_db) };
        let pieces = if depth > 0.0 { pieces(&analysis, &words, speech.seconds()) } else { Vec::new() };
        let (rate, band, input) =
            (settings.rate.unwrap_or(speech.rate()), settings.passband(speech.rate()), Levels::of(&speech));
        let (mut output, original) = if rate == speech.rate() {
            (speech.into_owned().into_channels(), None)
        } else {
            (speech.resampled(rate).into_channels(), Some(speech))
        };
        let samples = divide(original.as_deref(), &mut output, rate, &pieces, joins);
        let ceiling = match settings.budget {
            Budget::Peak => {
                samples.iter().map(|piece| peak(&piece.input().0)).fold(0.0, f32::max).min(FULL_SCALE)
            }
            Budget::Energy | Budget::Loudness => FULL_SCALE,
        };
        let choose: Box<dyn Fn(&Job) -> Choice + Sync> = match settings.method {
            Method::Listener => {
                let model = self.listener()?;
                Box::new(|job| model.choose(job, noise))
            }
            Method::Likelihood => {
                let method = Likelihood::new(self.aligner()?, &analysis, noise);
                Box::new(move |job| method.choose(job))
            }
        };
        let work = |(piece, mut samples): (&Piece, Samples)| {
            let job = Job {
                analysis: &analysis,
                piece,
                words: words_in(&words, &piece.seconds),
                noise_scale,
                depth,
                ceiling,
                band,
                settings,
            };
            let Choice { log_gains, objective } = choose(&job);
            (samples.render(&job, finish_gains(&job, log_gains)), objective)
        };
        // One sentence is not worth starting threads for.
        let (piece_gains, objectives): (Vec<_>, Vec<_>) = if pieces.len() > 1 {
            pieces.par_iter().zip(samples).map(work).unzip()
        } else {
            pieces.iter().zip(samples).map(work).unzip()
        };
        if peak(&output) > 1.0 {
            limit(&mut output.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(), rate, FULL_SCALE);
        }

        let mut gains = Array2::zeros(analysis.powers.bands.dim());
        for (piece, decibels) in pieces.iter().zip(piece_gains) {
            gains.slice_mut(s![piece.frames.clone(), ..]).assign(&decibels);
        }
        let signal = Signal::new(rate, output)?;
        let output = Levels::of(&signal);
        let report = Report {
            method: settings.method,
            snr_db: snr_db as f32,
            depth,
            objective: mean_objective(objectives.into_iter().flatten().collect()),
            input,
            output,
            a_weighted_change_db: output.a_weighted_db - input.a_weighted_db,
            warnings,
            tones: analysis.tones.clone(),
            band_centres_hz: GRID.mel().centres_hz().into(),
            words: words
                .iter()
                .map(|word| WordReport::new(word, analysis.powers.bands.view(), gains.view()))
                .collect(),
        };
        Ok(Enhanced {
            signal,
            report,
            gains: Gains { decibels: gains, start: GRID.settings().boundary(0), step: FRAME_SECONDS },
        })
    }
}

/// The speech, and what it was divided by.
fn within_full_scale(speech: Cow<'_, Signal>) -> Result<(Cow<'_, Signal>, f32), EnhanceError> {
    let highest = peak(speech.channels());
    if highest <= FAR_OVER {
        return Ok((speech, 1.0));
    }
    let channels =
        speech.channels().iter().map(|channel| channel.iter().map(|x| x / highest).collect()).collect();
    Ok((Cow::Owned(Signal::new(speech.rate(), channels)?), highest))
}

/// The SNR in decibels, and the factor that brings the noise's powers to it. A measured SNR is that of the
/// speech before it was `turned_down`.
fn snr(analysis: &Analysis, turned_down: f32, noise: &Noise, snr: Snr) -> Result<(f64, f32), EnhanceError> {
    let speech = f64::from(analysis.level(0..analysis.totals.len()));
    let noise = f64::from(mean_frame(noise.bands().view()).sum());
    match snr {
        Snr::Measured => {
            Ok((decibels(speech * f64::from(turned_down).powi(2)) - decibels(noise), turned_down.powi(-2)))
        }
        Snr::Assumed(snr) if noise < f64::from(SILENT).powi(2) => Err(EnhanceError::SilentNoise(snr)),
        Snr::Assumed(snr) => Ok((snr.into(), (speech / noise / power_ratio(snr.into())) as f32)),
    }
}

fn words_in<'a>(words: &'a [Word], seconds: &Range<f64>) -> &'a [Word] {
    let later = &words[words.partition_point(|word| word.end <= seconds.start)..];
    &later[..later.partition_point(|word| word.start < seconds.end)]
}

fn mean_objective(each: Vec<Objective>) -> Option<Objective> {
    let mean = |value: fn(&Objective) -> f32| each.iter().map(value).sum::<f32>() / each.len() as f32;
    (!each.is_empty()).then(|| Objective { before: mean(|one| one.before), after: mean(|one| one.after) })
}
