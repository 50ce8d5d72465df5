//! Eigenvectors of a symmetric matrix: Householder reflections to three diagonals, then implicit QR steps
//! (Golub and Van Loan, Matrix Computations, section 8.3).

use ndarray::{Array1, Array2, Zip, s};

/// Wilkinson's shift needs two or three steps for each eigenvalue.
const MAX_STEPS: usize = 50;

/// The unit eigenvectors of `matrix`, one in each row, in no particular order.
pub fn eigenvectors(mut matrix: Array2<f64>) -> Array2<f64> {
    let mut basis = tridiagonalise(&mut matrix);
    let mut diagonal = matrix.diag().to_vec();
    let mut beside: Vec<f64> = (1..diagonal.len()).map(|row| matrix[[row - 1, row]]).collect();
    let negligible = f64::EPSILON * diagonal.iter().map(|value| value.abs()).sum::<f64>();
    for last in (1..diagonal.len()).rev() {
        for _ in 0..MAX_STEPS {
            let first =
                beside[..last].iter().rposition(|value| value.abs() <= negligible).map_or(0, |gap| gap + 1);
            if first == last {
                break;
            }
            qr_step(&mut diagonal[..=last], &mut beside[..last], first, &mut basis);
        }
    }
    basis
}

/// Changes `matrix` to B·matrix·Bᵀ, which has three diagonals, and returns B.
fn tridiagonalise(matrix: &mut Array2<f64>) -> Array2<f64> {
    let size = matrix.nrows();
    let mut basis = Array2::eye(size);
    for next in 1..size.saturating_sub(1) {
        let mut normal = matrix.slice(s![next - 1, next..]).to_owned();
        let length = normal.dot(&normal).sqrt().copysign(normal[0]);
        if length == 0.0 {
            continue;
        }
        matrix[[next - 1, next]] = -length;
        normal[0] += length;
        // With a squared length of two, the reflection is I - normal·normalᵀ.
        normal *= (2.0 / normal.dot(&normal)).sqrt();

        let mut rest = matrix.slice_mut(s![next.., next..]);
        let mut image = rest.dot(&normal);
        let overlap = image.dot(&normal);
        image.scaled_add(-0.5 * overlap, &normal);
        for (index, row) in rest.rows_mut().into_iter().enumerate() {
            let (own_normal, own_image) = (normal[index], image[index]);
            Zip::from(row).and(&normal).and(&image).for_each(|value, normal, image| {
                *value -= own_normal * image + own_image * normal;
            });
        }

        let mut rows = basis.slice_mut(s![next.., ..]);
        let mut along = Array1::zeros(size);
        rows.rows().into_iter().zip(&normal).for_each(|(row, &weight)| along.scaled_add(weight, &row));
        rows.rows_mut()
            .into_iter()
            .zip(&normal)
            .for_each(|(mut row, weight)| row.scaled_add(-weight, &along));
    }
    basis
}

/// Chases one shifted rotation from row `first` to the last.
fn qr_step(diagonal: &mut [f64], beside: &mut [f64], first: usize, basis: &mut Array2<f64>) {
    let last = beside.len();
    let (half_gap, corner) = ((diagonal[last - 1] - diagonal[last]) / 2.0, beside[last - 1]);
    let shift = diagonal[last] - corner * corner / (half_gap + half_gap.hypot(corner).copysign(half_gap));
    let (mut kept, mut bulge) = (diagonal[first] - shift, beside[first]);
    for row in first..last {
        let length = kept.hypot(bulge);
        let (cosine, sine) = if length == 0.0 { (1.0, 0.0) } else { (kept / length, bulge / length) };
        if row > first {
            beside[row - 1] = length;
        }
        let turned = sine * (diagonal[row + 1] - diagonal[row]) + 2.0 * cosine * beside[row];
        diagonal[row] += sine * turned;
        diagonal[row + 1] -= sine * turned;
        beside[row] = cosine * turned - beside[row];
        kept = beside[row];
        if let Some(below) = beside.get_mut(row + 1) {
            bulge = sine * *below;
            *below *= cosine;
        }
        let (upper, lower) = basis.multi_slice_mut((s![row, ..], s![row + 1, ..]));
        Zip::from(upper).and(lower).for_each(|upper, lower| {
            (*upper, *lower) = (cosine * *upper + sine * *lower, cosine * *lower - sine * *upper);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vectors_are_orthonormal_and_make_the_matrix_diagonal() {
        let mut random = fastrand::Rng::with_seed(1);
        for (size, rank) in [(1, 1), (2, 2), (3, 0), (7, 2), (40, 60)] {
            let factor = Array2::from_shape_simple_fn((size, rank), || random.f64() - 0.5);
            let matrix = factor.dot(&factor.t());
            let vectors = eigenvectors(matrix.clone());
            let (gram, turned) = (vectors.dot(&vectors.t()), vectors.dot(&matrix).dot(&vectors.t()));
            assert!((gram - Array2::<f64>::eye(size)).iter().all(|error| error.abs() < 1e-12));
            assert!(turned.indexed_iter().all(|((row, column), value)| row == column || value.abs() < 1e-10));
        }
    }
}
