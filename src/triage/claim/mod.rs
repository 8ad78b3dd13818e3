//! The terms in which a report makes its claim: a class, a component, an oracle and a signature.

pub mod class;
mod component;
pub mod function;
mod signature;

use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

pub use class::cwe;
pub use component::{Component, module_file};
pub use signature::Signature;

/// The kind of evidence that is to show the flaw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Oracle {
    Sanitizer,
    Crash,
    Exception,
    Canary,
    Output,
    Property,
    Differential,
    Authorization,
}

impl Oracle {
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        Self::VARIANTS.iter().copied()
    }

    /// An oracle of tier 1 shows the impact itself, and one of tier 2 only a symptom.
    pub fn tier(self) -> u8 {
        if matches!(self, Self::Sanitizer | Self::Canary | Self::Property | Self::Authorization) { 1 } else { 2 }
    }

    pub fn needs_signature(self) -> bool {
        matches!(self, Self::Sanitizer | Self::Exception | Self::Output)
    }
}

/// How well evidence fits one part of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}
