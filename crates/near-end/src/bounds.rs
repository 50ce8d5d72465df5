//! What any method's gains are held to: the fade with SNR, the budget, a range, and quiet pauses.

use ndarray::{Array1, Array2, Axis, s};
use preenhance_dsp::a_weighting;
use preenhance_kernels::{exp, map, zip};

use crate::analysis::active_level;
use crate::bands::{GRID, per_band, smooth_in_time};
use crate::job::Job;
use crate::pieces::QUIET;
use crate::settings::Budget;

/// No gain leaves this range, in natural-log units: -43 to 26 dB.
pub(crate) const GAIN_RANGE: (f32, f32) = (-10.0, 6.0);
/// The highest gain above the analysed bands (-3 dB), which leaves room for the last correction of level.
pub(crate) const TOP_GAIN: f32 = -0.7;
/// A pause is never raised, from this many frames after the speech until as many before it.
const PAUSE_MARGIN: usize = 4;
/// How far the energy may rise under the peak budget (3.5 dB), and the lowest ratio of peak to active power
/// that it may leave (10 dB), as natural logarithms. The limiter pays for both.
const PEAK_BOOST: f32 = 0.8;
const LOWEST_CREST: f32 = 2.3;

/// What one unit of power in each band takes from the budget.
pub(crate) fn costs(budget: Budget) -> Array1<f32> {
    // The A-weighting's lowest values would buy a boom that no loudspeaker should be given.
    per_band(|hz| if budget == Budget::Loudness { a_weighting(hz).max(0.1) } else { 1.0 })
}

/// Turns a method's gains into those to render: scaled by the depth, within the budget, and bounded.
pub(crate) fn finish_gains(job: &Job, mut log_gains: Array2<f32>) -> Array2<f32> {
    // The method chose its gains for filtered speech. The second filtering takes away what they lifted again.
    log_gains += &(2.0 * job.response(GRID.mel().centres_hz()).ln());
    log_gains *= job.depth;
    let clean = &job.clean() * &costs(job.settings.budget);
    let mut spent = log_gains.clone();
    zip(spent.as_slice_mut(), clean.as_slice(), |gain, power| exp(gain) * power);
    let level = (clean.sum() / spent.sum()).ln() + boost(job);
    map(log_gains.as_slice_mut(), |gain| (gain + level).clamp(GAIN_RANGE.0, GAIN_RANGE.1));
    for (mut gains, pause) in log_gains.outer_iter_mut().zip(pauses(job)).filter(|(_, pause)| *pause > 0.0) {
        // A little under no change, since the last correction of level may raise everything.
        gains.mapv_inplace(|gain| gain - pause * (gain - 0.3 * TOP_GAIN * job.depth).max(0.0));
    }
    log_gains
}

/// By how much the piece's energy rises, as a natural logarithm.
pub(crate) fn boost(job: &Job) -> f32 {
    if job.settings.budget != Budget::Peak {
        return 0.0;
    }
    let energies = job.analysis.powers.energy.slice(s![job.piece.frames.clone()]);
    let crest =
        job.ceiling.powi(2) * GRID.settings().length as f32 / active_level(energies).max(f32::MIN_POSITIVE);
    (crest.ln() - LOWEST_CREST).clamp(0.0, PEAK_BOOST) * job.depth
}

/// For each frame, how far it is inside a pause: from 0 to 1.
fn pauses(job: &Job) -> Array1<f32> {
    let totals = job.analysis.totals.slice(s![job.piece.frames.clone()]);
    let quiet = QUIET * job.analysis.level(job.piece.frames.clone());
    let mut speech: Vec<bool> = totals.iter().map(|&power| power >= quiet).collect();
    // Between aligned words, a breath may be ten times as loud and still be a pause.
    let (before, after) = ([f64::MIN], [f64::MAX]);
    let gaps = before
        .into_iter()
        .chain(job.words.iter().map(|word| word.end))
        .zip(job.words.iter().map(|word| word.start).chain(after));
    for gap in gaps.map(|(start, end)| job.frames(start, end)).filter(|_| !job.words.is_empty()) {
        if totals.slice(s![gap.clone()]).iter().all(|&power| power < 10.0 * quiet) {
            speech[gap].fill(false);
        }
    }
    job.words.iter().for_each(|word| speech[job.frames(word.start, word.end)].fill(true));
    // Without words, a weak fricative cannot be told from a pause by its power, so more is left alone.
    let margin = if job.words.is_empty() { 2 * PAUSE_MARGIN } else { PAUSE_MARGIN };
    let near = |frame: usize| {
        speech[frame.saturating_sub(margin)..speech.len().min(frame + margin + 1)].contains(&true)
    };
    let inside = Array2::from_shape_fn((speech.len(), 1), |(frame, _)| f32::from(!near(frame)));
    smooth_in_time(smooth_in_time(inside.view()).view()).remove_axis(Axis(1))
}
