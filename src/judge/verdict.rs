//! The verdict on each probe of a check. The first rule that applies decides.

use foldhash::{HashMap, HashSet};

use super::evidence::{Answer, Evidence};
use super::finding::{Finding, Grade, MarkerState, Rule, RuleMatch};
use super::liveness::Liveness;
use super::markers::MarkerControls;
use super::self_proving::SelfProvingRefusals;
use super::twins::{Twin, Twins};
use crate::cell::Cell;
use crate::observation::{Access, is_redirect};
use crate::suite::{Check, Declaration, Expectation, MarkerRights, Unit};
use crate::text::{Name, listed};

/// The positive controls within one check or sequence: the markers and fields that were shown to someone.
pub struct UnitControls<'c> {
    pub markers: &'c MarkerControls<'c>,
    /// For each marker that some identity in the unit must receive, whether any of those identities did.
    received: HashMap<&'c Name, bool>,
    /// The excluded fields that reached someone who does not exclude them.
    fields_received: HashSet<&'c String>,
    uses_markers: bool,
}

impl<'c> UnitControls<'c> {
    pub fn new(unit: Unit<'c>, evidence: &'c Evidence, markers: &'c MarkerControls<'c>) -> Self {
        let mut controls =
            Self { markers, received: HashMap::default(), fields_received: HashSet::default(), uses_markers: false };
        for (check, identity, expected) in unit.expectations() {
            let answer = evidence.answer(&check.id, identity);
            for marker in &expected.contains_marker {
                *controls.received.entry(marker).or_default() |= answer.saw(marker);
            }
            let present = answer.last.fields.iter().flat_map(|fields| &fields.present);
            controls.fields_received.extend(present.filter(|pointer| !expected.excludes_fields.contains(pointer)));
            controls.uses_markers |= expected.markers().next().is_some();
        }
        controls
    }

    fn showed(&self, marker: &Name) -> bool {
        self.received.get(marker).copied().unwrap_or_else(|| self.markers.shown_by_marker_probe(marker))
    }
}

/// One check, with everything that is needed to judge its probes.
pub struct CheckCase<'c, 'd> {
    pub declaration: &'c Declaration,
    pub check: &'c Check,
    pub is_a_step: bool,
    pub evidence: &'c Evidence,
    pub controls: &'c UnitControls<'c>,
    pub rights: &'c MarkerRights<'c>,
    pub twins: &'c Twins<'d>,
    pub self_proving_refusals: &'c SelfProvingRefusals<'d>,
}

impl CheckCase<'_, '_> {
    /// Returns `None` if the probe matched.
    pub fn finding(&self, identity: &Name, expected: &Expectation, liveness: Liveness) -> Option<Finding> {
        let answer = self.evidence.answer(&self.check.id, identity);
        let rule_match = self
            .leak(identity, expected, answer)
            .or_else(|| exposed_field(expected, answer))
            .or_else(|| self.unmeasured(expected, answer, liveness))
            .or_else(|| self.disagreement(expected, answer))
            .or_else(|| self.unverified_markers(expected, answer))
            .or_else(|| self.unverified_fields(expected, answer))?;
        let marker_state = self.marker_state(expected, answer, &rule_match);
        Some(Finding {
            exposed: self.exposed(identity, expected, answer),
            ..Finding::new(Cell::new(&self.check.id, identity), rule_match, marker_state, expected.to_string(), answer)
        })
    }

    pub fn control_for(&self, identity: &Name) -> Option<&Answer> {
        self.evidence.control_for(&self.check.id, identity, self.declaration)
    }

    fn unmeasured(&self, expected: &Expectation, answer: &Answer, liveness: Liveness) -> Option<RuleMatch> {
        let (access, last) = (answer.access(), &answer.last);
        let is_declared_error = last.status.is_some_and(|status| status >= 400 && expected.status.contains(&status));
        let message = if !access.is_answer() && is_declared_error && self.could_be_a_refusal(expected, answer) {
            "this status counts as no answer unless `denied_when` names it"
        } else if !access.is_answer() {
            "the probe went unanswered, which matches no declaration"
        } else if liveness == Liveness::Dead && !access.is_served() {
            "the identity is dead in this run, so its refusal shows nothing"
        } else if last.is_invalid_request() && self.twins.of(self.check, self.evidence) != Twin::Served {
            "the request may be invalid, since nobody was served it; give it the payload and headers that it needs, \
             and send it as one who is allowed too"
        } else {
            return None;
        };
        Some(RuleMatch::inconclusive(Rule::Exec, message.to_owned()))
    }

    fn could_be_a_refusal(&self, expected: &Expectation, answer: &Answer) -> bool {
        expected.declares_refusal() && self.twins.could_be_a_refusal(self.check, &answer.last, self.evidence)
    }

    fn disagreement(&self, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        let is_a_redirect = answer.last.status.is_some_and(is_redirect);
        let (rule, message) = match answer.access() {
            _ if is_as_declared(expected, answer) => return None,
            Access::Served if is_a_redirect && !expected.declares_success() => (
                Rule::Authz,
                "served by a redirect that `served_when` names; one who may have it needs `access: served`",
            ),
            Access::Served if !expected.declares_success() => (Rule::Authz, "served, where no success was declared"),
            Access::Served => (Rule::Status, "served, with another status than declared"),
            Access::Other if self.could_be_a_refusal(expected, answer) => (
                Rule::Denial,
                "not served, and not as declared; if this is how the target says no, name it in `denied_when`",
            ),
            Access::Other if is_a_redirect && expected.must_be_served() => (
                Rule::Denial,
                "not served, and not as declared; if this redirect means success, name it in `served_when`",
            ),
            _ => (Rule::Denial, "not served, and not as declared"),
        };
        Some(RuleMatch {
            rule,
            grade: if self.controls.uses_markers { Grade::Suspected } else { Grade::Ungraded },
            leak: false,
            message: message.to_owned(),
        })
    }

    fn unverified_markers(&self, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        let message = if let Some(missing) = expected.contains_marker.iter().find(|marker| !answer.saw(marker)) {
            match answer.last.scan_complete {
                true => {
                    format!("the marker {missing} was not in the answer; plant it in this object, as after a reseed")
                }
                false => format!("the marker {missing} was not in what could be read of the answer"),
            }
        } else if let Some(uncontrolled) = expected.excludes_marker.iter().find(|marker| !self.controls.showed(marker))
        {
            format!("the control did not show the marker {uncontrolled}, so its absence here means nothing")
        } else if !expected.excludes_marker.is_empty() && !answer.last.scan_complete {
            "the answer was not scanned to its end, so a marker may have been missed".to_owned()
        } else {
            return None;
        };
        Some(RuleMatch::inconclusive(Rule::Oracle, message))
    }

    fn unverified_fields(&self, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        let asks_for_fields = !expected.contains_fields.is_empty() || !expected.excludes_fields.is_empty();
        let message = if asks_for_fields && answer.last.fields.is_none() {
            "the body is not whole JSON, so its fields are unknown".to_owned()
        } else if let Some(missing) =
            expected.contains_fields.keys().find(|pointer| !answer.last.has_declared_value(pointer))
        {
            format!("the field {missing} is absent, or has another value")
        } else {
            let uncontrolled =
                expected.excludes_fields.iter().find(|pointer| !self.controls.fields_received.contains(pointer))?;
            format!("nobody received the field {uncontrolled}, so its absence here means nothing")
        };
        Some(RuleMatch::inconclusive(Rule::Oracle, message))
    }

    fn marker_state(&self, expected: &Expectation, answer: &Answer, rule_match: &RuleMatch) -> MarkerState {
        let scanned = answer.last.scan_complete && rule_match.rule != Rule::Exec;
        let excluded = &expected.excludes_marker;
        if rule_match.leak {
            MarkerState::Seen
        } else if expected.markers().next().is_none() {
            MarkerState::None
        } else if excluded.is_empty() && expected.contains_marker.iter().all(|marker| answer.saw(marker)) {
            MarkerState::Seen
        } else if scanned && excluded.iter().all(|marker| self.controls.showed(marker)) {
            MarkerState::Absent
        } else {
            MarkerState::Unverified
        }
    }
}

pub fn is_as_declared(expected: &Expectation, answer: &Answer) -> bool {
    answer.last.status.is_some_and(|status| expected.accepts(status, answer.access()))
}

fn exposed_field(expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
    let exposed: Vec<&String> = expected.excludes_fields.iter().filter(|pointer| answer.saw_field(pointer)).collect();
    (!exposed.is_empty()).then(|| RuleMatch {
        rule: Rule::Field,
        grade: Grade::Suspected,
        leak: false,
        message: format!("the answer has the excluded field {}", listed(exposed)),
    })
}
