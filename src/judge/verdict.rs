//! The verdict on each probe of a check. The first rule that applies decides.

use foldhash::{HashMap, HashSet};

use super::evidence::{Answer, Evidence};
use super::finding::{Finding, Grade, MarkerState, Rule, RuleMatch};
use super::liveness::Liveness;
use super::positive_controls::MarkerControls;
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

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, SOUND, check, invoice, table};

    fn when_bob_gets(declared: &str, answer: &str) -> Run {
        Run::new(&[IDENTITIES, &invoice(declared)], &[SOUND, &format!("invoice: bob {answer}")])
    }

    #[test]
    fn an_answer_is_compared_with_what_was_declared() {
        let rows = [
            ["status: 404", "404", "holds"],
            ["status: [403, 404]", "403", "holds"],
            ["access: refused", "410", "holds"],
            ["access: refused", "200 denied_when", "holds"],
            ["access: served", "204", "holds"],
            ["access: served", "302 served_when", "holds"],
            ["status: 404", "200", "bob vulnerable suspected AUTHZ"],
            ["access: refused", "200", "bob vulnerable suspected AUTHZ"],
            ["access: refused", "302 served_when", "bob vulnerable suspected AUTHZ"],
            ["status: 404", "403", "bob unexpected_denial suspected DENIAL"],
            ["access: served", "403", "bob unexpected_denial suspected DENIAL"],
            ["access: refused", "400", "bob unexpected_denial suspected DENIAL"],
            ["access: refused", "302", "bob unexpected_denial suspected DENIAL"],
            ["status: 200", "200 denied_when", "bob unexpected_denial suspected DENIAL"],
            ["status: 200", "500 denied_when", "bob unexpected_denial suspected DENIAL"],
            ["status: 200", "201", "bob unexpected_status suspected STATUS"],
        ];
        table(&rows, |[declared, answer, _]| when_bob_gets(declared, answer).verdicts());
    }

    #[test]
    fn in_a_check_without_markers_a_finding_is_ungraded() {
        let rows = [
            ["status: 404", "200", "bob vulnerable ungraded AUTHZ"],
            ["access: refused", "200", "bob vulnerable ungraded AUTHZ"],
            ["status: 404", "403", "bob unexpected_denial ungraded DENIAL"],
            ["access: served", "403", "bob unexpected_denial ungraded DENIAL"],
            ["access: refused", "400", "bob unexpected_denial ungraded DENIAL"],
            ["status: 200", "201", "bob unexpected_status ungraded STATUS"],
        ];
        table(&rows, |[declared, answer, _]| {
            let read = check("read", "GET /invoices/1", &format!("ann: {{status: 200}}, bob: {{{declared}}}"));
            Run::new(&[IDENTITIES, "checks:", &read], &[&format!("read: ann 200, bob {answer}")]).verdicts()
        });
    }

    #[test]
    fn the_first_row_of_the_manual_that_applies_decides() {
        let rows = [
            ["200 +ann /salary", "bob vulnerable confirmed AUTHZ"],
            ["503 +ann", "bob vulnerable confirmed AUTHZ"],
            ["200 /salary", "bob vulnerable suspected FIELD"],
            ["503 /salary", "bob vulnerable suspected FIELD"],
            ["503 /salary then 404 json", "bob vulnerable suspected FIELD"],
            ["503", "bob inconclusive n/a EXEC"],
            ["timeout", "bob inconclusive n/a EXEC"],
            ["200 body_cut_short", "bob vulnerable suspected AUTHZ"],
            ["403 body_cut_short", "bob unexpected_denial suspected DENIAL"],
            ["404 body_cut_short", "bob inconclusive n/a ORACLE"],
            ["503 then 404 json", "holds"],
        ];
        table(&rows, |[answer, _]| {
            let checks = invoice("status: 404, excludes_marker: ann, excludes_fields: /salary");
            Run::new(&[IDENTITIES, &checks], &[SOUND, &format!("invoice: ann 200 +ann /salary, bob {answer}")])
                .verdicts()
        });
    }

    #[test]
    fn a_field_counts_as_absent_only_if_it_could_have_been_there() {
        let rows = [
            ["ann 200 /salary, bob 200 =/role", "holds"],
            ["ann 200 /salary, bob 200 /salary =/role", "vulnerable: the answer has the excluded field /salary"],
            ["ann 200 json, bob 200 =/role", "inconclusive: nobody received the field /salary"],
            ["ann 200 /salary, bob 200 json", "inconclusive: the field /role is absent"],
            ["ann 200 /salary, bob 200", "inconclusive: the body is not whole JSON"],
        ];
        table(&rows, |[answers, _]| {
            let bob = "bob: {status: 200, excludes_fields: /salary, contains_fields: {/role: member}}";
            let read = check("staff", "GET /staff/1", &format!("ann: {{status: 200}}, {bob}"));
            let run = Run::new(&[IDENTITIES, "checks:", &read], &[&format!("staff: {answers}, fake-bob 401")]);
            match &run.judgement.findings[..] {
                [finding] => format!("{}: {}", finding.verdict, finding.message.split(',').next().unwrap()),
                _ => run.verdicts(),
            }
        });
    }

    #[test]
    fn an_invalid_request_is_inconclusive_without_a_twin_whatever_is_accepted() {
        let rows = [
            ["", "", "bob 422", "bob inconclusive n/a EXEC"],
            ["", "", "bob 422 denied_when", "bob inconclusive n/a EXEC"],
            ["", "accept_unproven: one fixture", "bob 422", "bob inconclusive n/a EXEC"],
            ["ann: {status: 200}", "", "bob 422, ann 422", "bob inconclusive n/a EXEC; ann inconclusive n/a EXEC"],
            ["ann: {status: 200}", "", "bob 422, ann 200", "bob unexpected_denial ungraded DENIAL"],
            ["ann: {status: 200}", "", "bob 422 denied_when, ann 200", "holds"],
        ];
        for status in ["400", "415", "422"] {
            table(&rows, |[twin, key, answers, _]| {
                let write = check("edit", "PUT /invoices/1", &format!("bob: {{access: refused}}, {twin}"));
                let answers = format!("edit: {}", answers.replace("422", status));
                Run::without_liveness(&[IDENTITIES, "checks:", &write, &format!("    {key}")], &[&answers]).verdicts()
            });
        }
    }
}
