//! The ways of processing that are compared.

use std::fmt;
use std::str::FromStr;

use preenhance_near_end::Method;
use serde::Serialize;

use crate::LoopbackError;

/// What is done to the speech on its way to the listener.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    /// Nothing.
    Plain,
    /// The near end, by [`Method::Likelihood`].
    Likelihood,
    /// The near end, by [`Method::Listener`].
    Listener,
    /// The far end's mask alone.
    Mask,
    /// The near end, by the method of the experiment's settings, and then the mask.
    Both,
}

impl Arm {
    /// Every arm, in the report's order.
    pub const ALL: [Self; 5] = [Self::Plain, Self::Likelihood, Self::Listener, Self::Mask, Self::Both];

    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        ["plain", "likelihood", "listener", "mask", "both"][self as usize]
    }

    /// The near end's method, where `usual` is that of the settings.
    pub(crate) fn method(self, usual: Method) -> Option<Method> {
        match self {
            Self::Plain | Self::Mask => None,
            Self::Likelihood => Some(Method::Likelihood),
            Self::Listener => Some(Method::Listener),
            Self::Both => Some(usual),
        }
    }

    pub(crate) fn is_masked(self) -> bool {
        matches!(self, Self::Mask | Self::Both)
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let titles =
            ["Plain speech", "Near end (likelihood)", "Near end (listener)", "Mask alone", "Both ends"];
        formatter.pad(titles[*self as usize])
    }
}

impl FromStr for Arm {
    type Err = LoopbackError;

    fn from_str(name: &str) -> Result<Self, LoopbackError> {
        Self::ALL
            .into_iter()
            .find(|arm| arm.name() == name)
            .ok_or_else(|| LoopbackError::UnknownArm(name.into()))
    }
}
