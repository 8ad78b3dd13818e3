//! Sums up how the version that `--compare` names behaved, relative to the claimed version.

use serde::Serialize;

use super::case::{Case, ComparedTrial};
use super::oracle::Outcome;
use super::repository::Revision;

#[derive(Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub revision: Revision,
    pub state: ComparisonState,
    pub summary: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonState {
    AlreadyFixed,
    IntroducedLater,
    AlsoReproduces,
    OnlyThere,
    Neither,
    Differs,
    Same,
    Unknown,
}

impl Comparison {
    pub fn of(case: &Case, compared: &ComparedTrial) -> Self {
        let outcomes = [&case.facts, &compared.facts].map(|facts| facts.agreed().map(|reading| reading.outcome));
        let there = &compared.revision.reference;
        let (state, summary) = match outcomes {
            [Some(Outcome::Matched | Outcome::SomethingElse), _] if case.is_differential() => {
                (ComparisonState::Differs, format!("{there} behaves otherwise"))
            }
            [Some(Outcome::Nothing), _] if case.is_differential() => {
                (ComparisonState::Same, format!("{there} behaves the same"))
            }
            [Some(Outcome::Matched), Some(Outcome::Nothing)] if compared.is_older => {
                (ComparisonState::IntroducedLater, format!("introduced after {there}, where nothing happens"))
            }
            [Some(Outcome::Matched), Some(Outcome::Nothing)] => {
                (ComparisonState::AlreadyFixed, format!("already fixed at {there}"))
            }
            [Some(Outcome::Matched), Some(Outcome::Matched)] => {
                (ComparisonState::AlsoReproduces, format!("it also reproduces at {there}"))
            }
            [_, Some(Outcome::Matched)] => (ComparisonState::OnlyThere, format!("it does reproduce at {there}")),
            [_, Some(Outcome::Nothing)] => (ComparisonState::Neither, format!("nothing happens at {there}")),
            _ => (ComparisonState::Unknown, format!("unknown at {there}: {}", compared.facts.decide().1)),
        };
        Self { revision: compared.revision.clone(), state, summary }
    }
}
