//! The panels of a figure, and their layout.

use ndarray::Array2;

use crate::axes::{Axes, COLUMNS, ROWS, ticks};
use crate::canvas::{Canvas, INK, PlotError, text_width};
use crate::map::{HeatMap, Scale, spectrogram};

/// The margins, and the heights of a panel's heading and of a row of words, in pixels.
const LEFT: usize = 56;
const RIGHT: usize = 84;
const TOP: usize = 40;
const BOTTOM: usize = 48;
const HEADING: usize = 30;
const WORDS: usize = 28;
const TICK: usize = 4;
/// Text sizes.
const LABEL: f32 = 14.0;
const TITLE: f32 = 19.0;
/// Spectrograms show this many decibels under their loudest point.
const RANGE: f32 = 70.0;

enum Panel {
    Map { title: String, unit: String, pixels: Array2<f32>, scale: Scale },
    Words(Vec<(String, f64, f64)>),
}

/// Panels from top to bottom, in the order in which they are added.
#[must_use]
pub struct Figure {
    title: String,
    axes: Axes,
    panels: Vec<Panel>,
}

impl Figure {
    /// A figure whose panels all show `seconds` of time, and frequencies up to `top_hz` on the mel scale.
    pub fn new(title: &str, seconds: f64, top_hz: f32) -> Self {
        let axes = Axes { seconds: seconds.max(0.01), top_hz: top_hz.max(500.0) };
        Self { title: title.into(), axes, panels: Vec::new() }
    }

    /// Adds a panel for each heading, mono signal and sample rate. They share one colour scale.
    pub fn spectrograms(mut self, signals: &[(&str, &[f32], u32)]) -> Self {
        let levels: Vec<_> =
            signals.iter().map(|&(_, samples, rate)| spectrogram(samples, rate, self.axes)).collect();
        let loudest = levels.iter().flatten().copied().fold(-90.0, f32::max);
        let scale = Scale::Between(loudest - RANGE, loudest);
        for (&(title, ..), pixels) in signals.iter().zip(levels) {
            self.panels.push(Panel::Map { title: title.into(), unit: "dB FS".into(), pixels, scale });
        }
        self
    }

    /// Adds a panel of gains, a mask or the like.
    pub fn heat_map(mut self, map: &HeatMap) -> Self {
        let (title, unit) = (map.title.into(), map.unit.into());
        self.panels.push(Panel::Map { title, unit, pixels: map.pixels(self.axes), scale: map.scale });
        self
    }

    /// Adds a row of words, each with its start and end in seconds, unless there are none.
    pub fn words<'a>(mut self, words: impl IntoIterator<Item = (&'a str, f64, f64)>) -> Self {
        let words: Vec<_> = words.into_iter().map(|(word, start, end)| (word.into(), start, end)).collect();
        if !words.is_empty() {
            self.panels.push(Panel::Words(words));
        }
        self
    }

    /// The figure as a PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>, PlotError> {
        let height =
            |panel: &Panel| if let Panel::Map { .. } = panel { HEADING + ROWS } else { 2 * TICK + WORDS };
        let bottom = TOP + self.panels.iter().map(height).sum::<usize>();
        let mut canvas = Canvas::new(LEFT + COLUMNS + RIGHT, bottom + BOTTOM);
        let size = TITLE.min(TITLE * (COLUMNS + RIGHT / 2) as f32 / text_width(&self.title, TITLE)).max(11.0);
        canvas.text(&self.title, size, (LEFT, TOP / 2), 0.0);
        let mut top = TOP;
        for panel in &self.panels {
            match panel {
                Panel::Map { title, unit, pixels, scale } => {
                    canvas.text(title, LABEL + 2.0, (LEFT, top + HEADING - 12), 0.0);
                    self.draw_map(&mut canvas, top + HEADING, pixels, *scale);
                    draw_colour_bar(&mut canvas, top + HEADING, unit, *scale);
                }
                Panel::Words(words) => self.draw_words(&mut canvas, top + 2 * TICK, words),
            }
            top += height(panel);
        }
        for (time, label) in ticks(0.0, self.axes.seconds, 14) {
            let x = LEFT + self.axes.column(time);
            canvas.fill(x..x + 1, bottom..bottom + TICK, INK);
            canvas.text(&label, LABEL, (x, bottom + 14), 0.5);
        }
        canvas.text("seconds", LABEL, (LEFT + COLUMNS / 2, bottom + 34), 0.5);
        canvas.to_png()
    }

    fn draw_map(&self, canvas: &mut Canvas, top: usize, pixels: &Array2<f32>, scale: Scale) {
        let palette = scale.palette();
        canvas.fill(LEFT - 1..LEFT + COLUMNS + 1, top - 1..top + ROWS + 1, INK);
        canvas.paint(LEFT..LEFT + COLUMNS, top..top + ROWS, |column, row| palette(pixels[(column, row)]));
        canvas.text("kHz", LABEL, (LEFT - 2 * TICK, top - 16), 1.0);
        for khz in
            [0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0].into_iter().filter(|khz| khz * 1000.0 <= self.axes.top_hz)
        {
            let y = top + self.axes.row(khz * 1000.0);
            canvas.fill(LEFT - TICK - 1..LEFT, y..y + 1, INK);
            canvas.text(&khz.to_string(), LABEL, (LEFT - 2 * TICK, y), 1.0);
        }
    }

    fn draw_words(&self, canvas: &mut Canvas, top: usize, words: &[(String, f64, f64)]) {
        let span = |start, end| LEFT + self.axes.column(start)..LEFT + self.axes.column(end);
        for (&(_, start, end), colour) in words.iter().zip([[214, 228, 242], [234, 240, 247]].iter().cycle())
        {
            canvas.fill(span(start, end), top..top + WORDS, *colour);
        }
        // A word shrinks to fit its box, and is left out where it would run into the one before.
        let mut free = 0.0;
        for (word, start, end) in words {
            let span = span(*start, *end);
            let size = (LABEL * span.len() as f32 / text_width(word, LABEL)).clamp(11.0, LABEL + 2.0);
            let (middle, half) = (span.start.midpoint(span.end), text_width(word, size) / 2.0);
            if middle as f32 - half >= free {
                canvas.text(word, size, (middle, top + WORDS / 2), 0.5);
                free = middle as f32 + half + 1.0;
            }
        }
    }
}

fn draw_colour_bar(canvas: &mut Canvas, top: usize, unit: &str, scale: Scale) {
    let (left, right) = (LEFT + COLUMNS + 12, LEFT + COLUMNS + 26);
    let ((low, high), palette) = (scale.ends(), scale.palette());
    canvas.fill(left - 1..right + 1, top - 1..top + ROWS + 1, INK);
    canvas.paint(left..right, top..top + ROWS, |_, row| {
        palette(high + (low - high) * row as f32 / ROWS as f32)
    });
    canvas.text(unit, LABEL, (left, top - 16), 0.0);
    for (value, label) in ticks(low.into(), high.into(), 7) {
        let y = top + ((high - value as f32) / (high - low) * (ROWS - 1) as f32) as usize;
        canvas.fill(right..right + TICK + 1, y..y + 1, INK);
        canvas.text(&label, LABEL, (right + 2 * TICK, y), 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_odd_contents_still_make_a_picture() {
        let values = Array2::from_elem((3, 2), f32::NAN);
        for seconds in [0.0, f64::NAN, 1e5] {
            let scale = Scale::AroundZero(0.0);
            let map = HeatMap {
                title: "",
                unit: "",
                values: values.view(),
                step_seconds: 0.0,
                centres_hz: &[1.0],
                scale,
            };
            let figure = Figure::new(&"длинный 長 ".repeat(60), seconds, 24_000.0)
                .spectrograms(&[("none", &[], 8000), ("one", &[1.0], 48_000)])
                .words([("", 2.0, 1.0), ("late", 1e9, f64::NAN)])
                .heat_map(&map);
            let png = figure.to_png().unwrap();
            let decoded = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
            assert_eq!(decoded.info().size(), (1240, 814));
        }
    }
}
