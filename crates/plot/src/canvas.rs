//! Pixels, rectangles and text.

use std::ops::Range;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont, point};

pub(crate) type Colour = [u8; 3];
pub(crate) const INK: Colour = [34, 34, 34];

static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(include_bytes!("../font/DejaVuSans-subset.ttf"))
        .expect("the embedded font is valid")
});

/// A figure could not be encoded.
#[derive(Debug, thiserror::Error)]
#[error("cannot encode the figure as PNG: {0}")]
pub struct PlotError(png::EncodingError);

/// An image on white. What is drawn beyond its edges is dropped.
pub(crate) struct Canvas {
    width: usize,
    pixels: Vec<Colour>,
}

/// The width of `text`, in pixels.
pub(crate) fn text_width(text: &str, size: f32) -> f32 {
    text.chars().map(|letter| font(size).h_advance(FONT.glyph_id(letter))).sum()
}

fn font(size: f32) -> PxScaleFont<&'static FontRef<'static>> {
    FONT.as_scaled(size)
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![[255; 3]; width * height] }
    }

    fn pixel(&mut self, x: usize, y: usize) -> Option<&mut Colour> {
        self.pixels.get_mut(y * self.width + x).filter(|_| x < self.width)
    }

    /// Paints a rectangle, each pixel in the colour for its offset from the top left corner.
    pub fn paint(&mut self, xs: Range<usize>, ys: Range<usize>, colour: impl Fn(usize, usize) -> Colour) {
        for (down, y) in ys.enumerate() {
            for (across, x) in xs.clone().enumerate() {
                if let Some(pixel) = self.pixel(x, y) {
                    *pixel = colour(across, down);
                }
            }
        }
    }

    pub fn fill(&mut self, xs: Range<usize>, ys: Range<usize>, colour: Colour) {
        self.paint(xs, ys, |_, _| colour);
    }

    /// Writes a line that is centred on `y`. `anchor` is the share of it that lies left of `x`.
    pub fn text(&mut self, text: &str, size: f32, (x, y): (usize, usize), anchor: f32) {
        let font = font(size);
        let mut pen =
            point((x as f32 - anchor * text_width(text, size)).round(), (y as f32 + 0.3 * size).round());
        for letter in text.chars() {
            let id = font.glyph_id(letter);
            if let Some(outline) = font.outline_glyph(id.with_scale_and_position(size, pen)) {
                let corner = outline.px_bounds().min;
                outline.draw(|across, down, cover| {
                    let (x, y) = (corner.x + across as f32, corner.y + down as f32);
                    if let Some(pixel) = self.pixel(x as usize, y as usize).filter(|_| x >= 0.0) {
                        for (part, ink) in pixel.iter_mut().zip(INK) {
                            *part = (f32::from(*part) + cover.min(1.0) * (f32::from(ink) - f32::from(*part)))
                                as u8;
                        }
                    }
                });
            }
            pen.x += font.h_advance(id);
        }
    }

    pub fn to_png(&self) -> Result<Vec<u8>, PlotError> {
        let mut bytes = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut bytes, self.width as u32, (self.pixels.len() / self.width) as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header().map_err(PlotError)?;
        writer.write_image_data(self.pixels.as_flattened()).map_err(PlotError)?;
        writer.finish().map_err(PlotError)?;
        Ok(bytes)
    }
}
