//! The terms in which a report makes its claim: a class, a component, an oracle and a signature.

pub mod class;
mod component;
pub mod function;
mod signature;
mod told;

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

pub use class::cwe;
pub use component::{Component, module_file};
pub use signature::Signature;
pub use told::Told;

static EXCEPTION_TYPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b[A-Z]\w+(Error|Exception)\b").expect("a constant"));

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

    /// The oracle for the kind of fault that a report's prose speaks of. A name such as `ParseError` is an exception's
    /// only if the project `has_scripts`.
    pub fn told_of_in(prose: &str, has_scripts: bool) -> Option<Self> {
        let of_memory = r"Sanitizer|\b(A|UB)San\b|(buffer|heap|integer).over(flow|.?read)|out.of.bounds";
        let of_signals = r"seg(mentation.)?fault|\bSIG(SEGV|ABRT|FPE|BUS|ILL)\b|core dumped|floating point exception";
        let says =
            |patterns: &[&str]| Regex::new(&format!("(?i){}", patterns.join("|"))).expect("a constant").is_match(prose);
        let told = [
            (Self::Exception, has_scripts && Self::names_an_exception(prose)),
            (Self::Sanitizer, says(&[of_memory, "use.after.free", "double.free"])),
            (Self::Crash, says(&[of_signals, "null.pointer"])),
        ];
        told.into_iter().find(|(_, is_told_of)| *is_told_of).map(|(oracle, _)| oracle)
    }

    pub fn names_an_exception(text: &str) -> bool {
        EXCEPTION_TYPE.is_match(text)
    }

    /// Whether the oracle needs a signature that names a fault.
    pub fn needs_signature(self) -> bool {
        matches!(self, Self::Sanitizer | Self::Exception)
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
