//! Finds chimes and alarm tones, so that they can be passed on unchanged.
//!
//! A tone is told from a voice by what a voice cannot do: hold the phase of every partial for a
//! twentieth of a second with no fundamental under them, or glide as one clean partial above its own
//! range. Each such stretch is then followed outwards through its attack and decay.

mod frames;

use std::ops::Range;

use preenhance_kernels::vectorised;

use frames::{Analyser, Frame};

/// No voice sustains a fundamental above this, in Hz.
const HIGHEST_VOICE: f32 = 600.0;
/// Mains hum and its first harmonics lie under this, in Hz.
const LOWEST_TONE: f32 = 185.0;
/// A tone reaches at least this share of the loudest frame's power (-35 dB).
const AUDIBLE: f32 = 3e-4;
/// Power under this share of a tone's (-40 dB) is the silence around it.
const SILENT: f32 = 1e-4;
/// Frames that the change from one note to the next may disturb (80 ms).
const NOTE_CHANGE: usize = 5;

/// The sample ranges of chimes and alarm tones in mono audio: sorted, apart, and with their onsets
/// and decays. The silence between two tones, or between a tone and an end of the audio, is included.
///
/// The result does not depend on the level. Edges that touch speech are good to about 20 ms.
pub fn find_tones(samples: &[f32], rate: u32) -> Vec<Range<usize>> {
    let mut analyser = Analyser::new(samples, rate);
    let frames = vectorised(
        #[inline(always)]
        || analyser.describe(),
    );
    let floor = AUDIBLE * loudest(&frames);
    let mut notes = certain_notes(&frames);
    // A faint hum may end in the onset of a word, so one loud frame is not enough.
    notes.retain(|note| {
        frames[note.clone()].iter().filter(|frame| frame.power > floor).count() >= note.len().min(4)
    });
    if notes.is_empty() {
        return Vec::new();
    }

    let mut is_tone = vec![false; frames.len()];
    for note in notes {
        is_tone[note].fill(true);
    }
    add_neighbouring_notes(&frames, &mut is_tone);
    for note in runs(&is_tone, 1, |&marked| marked) {
        let before = (0..note.start).rev().take_while(|&index| !is_tone[index]);
        let start = note.start - follow(&mut analyser, &frames, note.clone(), before);
        let after = (note.end..frames.len()).take_while(|&index| !is_tone[index]);
        let end = note.end + follow(&mut analyser, &frames, note.rev(), after);
        is_tone[start..end].fill(true);
    }
    bridge_gaps(&frames, &mut is_tone);
    runs(&is_tone, 1, |&marked| marked).into_iter().map(|tone| analyser.samples_of(tone)).collect()
}

fn loudest(frames: &[Frame]) -> f32 {
    frames.iter().map(|frame| frame.power).fold(0.0, f32::max)
}

/// The stretches of at least `shortest` items that all pass `test`.
fn runs<T>(items: &[T], shortest: usize, test: impl Fn(&T) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for stretch in items.split(|item| !test(item)) {
        if stretch.len() >= shortest {
            found.push(start..start + stretch.len());
        }
        start += stretch.len() + 1;
    }
    found
}

/// Stretches of frames that no voice could have made.
fn certain_notes(frames: &[Frame]) -> Vec<Range<usize>> {
    let mut notes = held(frames, 2, 0.03, |frame| frame.lacks_voice() && frame.pitch > 330.0);
    notes.extend(held(frames, 3, 0.12, |frame| frame.lacks_voice() && frame.pitch > 3.0 * HIGHEST_VOICE));
    notes.extend(held(frames, 6, 0.12, |frame| frame.lacks_voice() && frame.pitch > HIGHEST_VOICE));
    notes.extend(runs(frames, 2, |frame| frame.is_pair));
    // In the range of voices only length tells: no vowel stands still for a quarter of a second.
    notes.extend(held(frames, 13, 0.04, |_| true));

    // Sweeps and sirens. The rougher one is, or the lower it stays, the longer it must last.
    let kinds = [(5, 0.0001, 420.0), (5, 0.004, HIGHEST_VOICE), (12, 0.025, 800.0), (20, 0.004, 400.0)];
    for (shortest, impurity, reaches) in kinds {
        let glides = runs(frames, shortest, |frame| frame.bass < impurity && frame.impurity < impurity);
        notes.extend(
            glides.into_iter().filter(|glide| frames[glide.clone()].iter().any(|at| at.pitch > reaches)),
        );
    }

    // An echo or chorus scrambles the phase of a note whose pitch stays put. In a voice both move or neither.
    let is_scrambled = |frame: &Frame| frame.pitch > 330.0 && frame.bass < 0.1 && frame.unsteadiness > 0.4;
    notes.extend(runs(frames, 17, is_scrambled).into_iter().filter(|note| {
        let pitches = || frames[note.clone()].iter().map(|frame| frame.pitch);
        let lowest = pitches().fold(f32::MAX, f32::min);
        pitches().filter(|pitch| pitch % lowest == 0.0).count() * 10 >= note.len() * 9
    }));
    notes
}

/// Stretches in which at least `shortest` frames pass `test` and stay under `unsteadiness`.
fn held(
    frames: &[Frame],
    shortest: usize,
    unsteadiness: f32,
    test: impl Fn(&Frame) -> bool,
) -> Vec<Range<usize>> {
    // Steadiness is judged from a frame's two neighbours, so they are part of the note.
    let steady = runs(frames, shortest, |frame| frame.unsteadiness < unsteadiness && test(frame));
    steady.into_iter().map(|note| note.start - 1..note.end + 1).collect()
}

/// Short low notes, and notes that beat with others still ringing, count when they touch a certain one.
fn add_neighbouring_notes(frames: &[Frame], is_tone: &mut [bool]) {
    let rings = |frame: &Frame| frame.pitch > LOWEST_TONE && frame.novelty < 0.03;
    let mut likely = held(frames, 3, 0.04, |_| true);
    likely.extend(runs(frames, 20, rings));
    likely.extend(runs(frames, 7, |frame| rings(frame) && frame.lacks_voice()));
    likely.extend(runs(frames, 18, |frame| frame.bass < 0.003 && frame.novelty < 0.15));
    likely.sort_by_key(|note| note.start);
    for note in likely.iter().chain(likely.iter().rev()) {
        let near = note.start.saturating_sub(NOTE_CHANGE)..frames.len().min(note.end + NOTE_CHANGE);
        if is_tone[near].contains(&true) {
            is_tone[note.clone()].fill(true);
        }
    }
}

/// How many of the frames `outwards` still belong to a note, whose own frames `inwards` start at that edge.
fn follow(
    analyser: &mut Analyser,
    frames: &[Frame],
    inwards: impl Iterator<Item = usize>,
    outwards: impl Iterator<Item = usize> + Clone,
) -> usize {
    let (shape, mut level) = analyser.shape(inwards.take(3));
    let mut count = 0;
    for index in outwards.clone() {
        if frames[index].power > 3.0 * level || analyser.share_outside(index, &shape) > 0.25 {
            break;
        }
        level = frames[index].power.max(0.7 * level);
        count += 1;
    }
    // A strike or a cut has a spectrum of its own, but silence lies right beyond it.
    let beyond = outwards.skip(count).take(4).map(|index| frames[index].power);
    let click = beyond.take_while(|&power| power < 3.0 * level).position(|power| power < 0.003 * level);
    count + click.unwrap_or(0)
}

/// Marks the gaps that are too short or too quiet to hold speech.
fn bridge_gaps(frames: &[Frame], is_tone: &mut [bool]) {
    let tones = runs(is_tone, 1, |&marked| marked);
    let level = tones.into_iter().map(|tone| loudest(&frames[tone])).fold(0.0, f32::max);
    for gap in runs(is_tone, 1, |&marked| !marked) {
        if gap.len() <= NOTE_CHANGE || loudest(&frames[gap.start + 1..gap.end - 1]) < SILENT * level {
            is_tone[gap].fill(true);
        }
    }
}

#[cfg(test)]
mod tests;
