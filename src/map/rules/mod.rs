//! Each rule looks for two observations that disagree. The result is a candidate, which is never a finding and never
//! affects the exit code.

mod candidate;
mod grid;
mod inverted_guard;
mod marker_reach;
mod method_asymmetry;
mod peer_divergence;
mod sibling_asymmetry;
mod unauthenticated_reach;

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

pub use candidate::{Candidate, Rule, Suppressed};
pub use grid::Grid;

use candidate::Proposals;

impl Rule {
    fn propose(self, grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
        match self {
            Self::MarkerReach => marker_reach::propose(grid, proposals),
            Self::UnauthenticatedReach => unauthenticated_reach::propose(grid, proposals),
            Self::InvertedGuard => inverted_guard::propose(grid, proposals),
            Self::PeerDivergence => peer_divergence::propose(grid, proposals),
            Self::SiblingAsymmetry => sibling_asymmetry::propose(grid, proposals),
            Self::MethodAsymmetry => method_asymmetry::propose(grid, proposals),
        }
    }

    fn wrong_when(self) -> &'static str {
        match self {
            Self::MarkerReach => marker_reach::WRONG_WHEN,
            Self::UnauthenticatedReach => unauthenticated_reach::WRONG_WHEN,
            Self::InvertedGuard => inverted_guard::WRONG_WHEN,
            Self::PeerDivergence => peer_divergence::WRONG_WHEN,
            Self::SiblingAsymmetry => sibling_asymmetry::WRONG_WHEN,
            Self::MethodAsymmetry => method_asymmetry::WRONG_WHEN,
        }
    }
}

pub fn candidates(grid: &Grid<'_>) -> (Vec<Candidate>, Vec<Suppressed>) {
    let (mut candidates, mut suppressed) = (Vec::new(), Vec::new());
    for rule in Rule::iter() {
        let mut proposals =
            Proposals { rule, wrong_when: rule.wrong_when(), candidates: &mut candidates, explained: BTreeMap::new() };
        rule.propose(grid, &mut proposals);
        suppressed.extend(proposals.explained.into_iter().map(|(reason, count)| Suppressed { rule, reason, count }));
    }
    (candidates, suppressed)
}
