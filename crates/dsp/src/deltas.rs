//! First and second time derivatives of features, as Kaldi's `add-deltas` computes them.

use ndarray::{Array2, ArrayView2, s};

/// For the frames from four before to four after: the weights of the value and its two derivatives.
const TAPS: [[f32; 9]; 3] = [
    [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, -0.2, -0.1, 0.0, 0.1, 0.2, 0.0, 0.0],
    [0.04, 0.04, 0.01, -0.04, -0.1, -0.04, 0.01, 0.04, 0.04],
];

/// Visits every product as (frame, order, the frame that it reads, weight). The end frames repeat.
fn for_each_tap(frames: usize, mut visit: impl FnMut(usize, usize, usize, f32)) {
    for frame in 0..frames {
        for (order, taps) in TAPS.iter().enumerate() {
            for (tap, &weight) in taps.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                visit(frame, order, (frame + tap).saturating_sub(4).min(frames - 1), weight);
            }
        }
    }
}

fn add_scaled(sum: &mut [f32], weight: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, x)| *sum += weight * x);
}

/// Each frame's features, followed by their first and second deltas.
pub fn with_deltas(features: ArrayView2<f32>) -> Array2<f32> {
    let (frames, width) = features.dim();
    let (input, mut result) = (features.as_standard_layout(), Array2::zeros((frames, 3 * width)));
    if let (Some(input), Some(output)) = (input.as_slice(), result.as_slice_mut()) {
        for_each_tap(frames, |frame, order, source, weight| {
            add_scaled(&mut output[(3 * frame + order) * width..][..width], weight, &input[source * width..]);
        });
    }
    result
}

/// The transpose of [`with_deltas`]: it turns a gradient at its output into one at its input.
pub fn without_deltas(gradient: ArrayView2<f32>) -> Array2<f32> {
    let (frames, width) = (gradient.nrows(), gradient.ncols() / 3);
    let gradient = gradient.slice(s![.., ..3 * width]);
    let (input, mut result) = (gradient.as_standard_layout(), Array2::zeros((frames, width)));
    if let (Some(input), Some(output)) = (input.as_slice(), result.as_slice_mut()) {
        for_each_tap(frames, |frame, order, source, weight| {
            add_scaled(&mut output[source * width..][..width], weight, &input[(3 * frame + order) * width..]);
        });
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parabola_has_its_known_derivatives() {
        let parabola = Array2::from_shape_fn((20, 1), |(frame, _)| (frame * frame) as f32);
        let row = with_deltas(parabola.view()).row(10).to_vec();
        assert!(row.iter().zip([100.0, 20.0, 2.0]).all(|(x, expected)| (x - expected).abs() < 1e-4));
    }

    #[test]
    fn the_transpose_is_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let x = Array2::from_shape_simple_fn((7, 2), || random.f32());
        let y = Array2::from_shape_simple_fn((7, 6), || random.f32());
        assert!(((with_deltas(x.view()) * &y).sum() - (without_deltas(y.view()) * &x).sum()).abs() < 1e-5);
    }
}
