//! One mixture of Gaussians with diagonal covariances.

use std::io::BufRead;

use ndarray::{Array1, Array2};

use crate::input::Input;
use crate::{Fault, Value};

/// A mixture, with one row for each Gaussian. Kaldi's stored products and inverses are undone.
#[derive(Debug, Clone, PartialEq)]
pub struct DiagonalGmm {
    /// None is negative. They sum to 1, unless `gmm-boost-silence` scaled them.
    pub weights: Array1<f32>,
    /// Finite.
    pub means: Array2<f32>,
    /// Finite and positive.
    pub variances: Array2<f32>,
}

impl DiagonalGmm {
    pub(super) fn parse(input: &mut Input<impl BufRead>, dimension: usize) -> Result<Self, Fault> {
        input.expect("<DiagGMM>")?;
        let mut tag = input.token()?;
        // These constants follow from the rest, and Kaldi too computes them anew.
        if tag == "<GCONSTS>" {
            Value::read_numbers(input)?;
            tag = input.token()?;
        }
        if tag != "<WEIGHTS>" {
            return Err(Fault::unexpected("<WEIGHTS>", &tag));
        }
        let weights: Array1<f32> = Value::read_numbers(input)?.into_iter().collect();
        let mut matrix = |tag| {
            input.expect(tag)?;
            let matrix = Value::read_numbers(input)?;
            if weights.is_empty() || matrix.dim() != (weights.len(), dimension) {
                let ((rows, columns), count) = (matrix.dim(), weights.len());
                return Err(Fault::Inconsistent(format!(
                    "{tag} is {rows} by {columns}, in a mixture of {count} Gaussians in {dimension} dimensions"
                )));
            }
            Ok(matrix)
        };
        let (scaled_means, precisions) = (matrix("<MEANS_INVVARS>")?, matrix("<INV_VARS>")?);
        input.expect("</DiagGMM>")?;
        let (means, variances) = (scaled_means / &precisions, precisions.mapv(f32::recip));
        check("weight", &weights, |weight| weight >= 0.0)?;
        check("variance", &variances, |variance| variance > 0.0)?;
        check("mean", &means, |_| true)?;
        Ok(Self { weights, means, variances })
    }
}

fn check<'a>(
    what: &str,
    values: impl IntoIterator<Item = &'a f32>,
    valid: fn(f32) -> bool,
) -> Result<(), Fault> {
    match values.into_iter().find(|&&value| !(value.is_finite() && valid(value))) {
        Some(value) => Err(Fault::Inconsistent(format!("a Gaussian has the {what} {value}"))),
        None => Ok(()),
    }
}
