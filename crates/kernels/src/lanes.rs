//! Sums in eight lanes, which the compiler turns into vector instructions. Their order is the same on every CPU.

/// The values that are summed side by side.
pub const LANES: usize = 8;

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f32; LANES]) -> f32 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// The sum of the values.
#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        lanes = std::array::from_fn(|at| lanes[at] + chunk[at]);
    }
    total(lanes) + rest.iter().sum::<f32>()
}

/// The sum of the products of `left` and the start of `right`.
#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let length = left.len().min(right.len());
    let (left, left_rest) = left[..length].as_chunks::<LANES>();
    let (right, right_rest) = right[..length].as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        lanes = std::array::from_fn(|at| lanes[at] + left[at] * right[at]);
    }
    total(lanes) + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}
