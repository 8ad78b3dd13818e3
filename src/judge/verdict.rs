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
use crate::text::{Name, counted, listed};

/// The positive controls within one check or sequence: the markers and fields that were shown to someone.
pub struct UnitControls<'c> {
    pub markers: &'c MarkerControls<'c>,
    /// For each marker that some identity in the unit must receive, whether any of those identities did.
    received: HashMap<&'c Name, bool>,
    /// The excluded fields that reached someone who does not exclude them.
    fields_received: HashSet<&'c String>,
    /// Whether any list in the unit had a row for `each`.
    has_rows: bool,
    uses_markers: bool,
}

impl<'c> UnitControls<'c> {
    pub fn new(unit: Unit<'c>, evidence: &'c Evidence, markers: &'c MarkerControls<'c>) -> Self {
        let mut controls = Self {
            markers,
            received: HashMap::default(),
            fields_received: HashSet::default(),
            has_rows: false,
            uses_markers: false,
        };
        for (check, identity, expected) in unit.expectations() {
            let answer = evidence.answer(&check.id, identity);
            for marker in &expected.contains_marker {
                *controls.received.entry(marker).or_default() |= answer.saw(marker);
            }
            let present = answer.last.fields.iter().flat_map(|fields| &fields.present);
            controls.fields_received.extend(present.filter(|pointer| !expected.excludes_fields.contains(pointer)));
            controls.has_rows |= answer.last.rows().is_some_and(|rows| rows.total > 0);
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
            .or_else(|| self.marker_in_a_served_write(identity, expected, answer))
            .or_else(|| exposed_field(expected, answer))
            .or_else(|| foreign_rows(expected, answer))
            .or_else(|| self.unmeasured(expected, answer, liveness))
            .or_else(|| self.disagreement(expected, answer))
            .or_else(|| self.unverified_markers(expected, answer))
            .or_else(|| self.unverified_fields(expected, answer))
            .or_else(|| self.unverified_rows(expected, answer))?;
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

    /// Whether the marker's absence means something. In a shared step, any of the object's markers stands for it.
    fn is_controlled(&self, marker: &Name) -> bool {
        match self.check.sharing.as_ref().zip(self.check.owner()) {
            Some((sharing, owner)) => {
                sharing.markers.iter().any(|it| self.evidence.answer(&self.check.id, owner).saw(it))
            }
            None => self.controls.showed(marker),
        }
    }

    fn unverified_markers(&self, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        if self.check.is_only_a_refusal(expected) {
            return None;
        }
        let message = if let Some(missing) = expected.contains_marker.iter().find(|marker| !answer.saw(marker)) {
            match answer.last.scan_complete {
                true => {
                    format!("the marker {missing} was not in the answer; plant it in this object, as after a reseed")
                }
                false => format!("the marker {missing} was not in what could be read of the answer"),
            }
        } else if let Some(uncontrolled) = expected.excludes_marker.iter().find(|marker| !self.is_controlled(marker)) {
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

    fn unverified_rows(&self, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        if expected.each.is_empty() || !answer.access().is_served() {
            return None;
        }
        let message = match answer.last.rows() {
            None => "the body is not whole JSON, or `rows` does not lead to its list".to_owned(),
            Some(_) if !answer.last.scan_complete => {
                "the list was not read to its end, so a row may have been missed".to_owned()
            }
            Some(_) if !self.controls.has_rows => {
                "nobody's list had a row, so `each` tested nothing; add one to the target".to_owned()
            }
            Some(rows) => {
                let (pointer, _) = rows.fields.iter().find(|(_, counts)| counts.equal < rows.total)?;
                format!("no row has the field {pointer}; correct that pointer, or `rows`")
            }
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
        } else if scanned && excluded.iter().all(|marker| self.is_controlled(marker)) {
            MarkerState::Absent
        } else if self.check.is_only_a_refusal(expected) {
            MarkerState::None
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

fn foreign_rows(expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
    let rows = answer.foreign_rows().filter(|_| !expected.each.is_empty())?;
    let failed = rows.foreign().map(|(pointer, count)| {
        format!("the declared {pointer} is not in {count} of {}", counted(rows.total as usize, "row"))
    });
    Some(RuleMatch { rule: Rule::Field, grade: Grade::Suspected, leak: false, message: listed(failed) })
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
    fn a_row_without_the_declared_value_is_foreign_and_a_test_of_no_rows_is_inconclusive() {
        const UNKNOWN: &str = "bob inconclusive n/a ORACLE";
        // `rows:T:E:O` is a list of T rows, of which E have the declared /owner and O another.
        let rows = [
            ["2:2:0", "200 rows:1:1:0", "holds"],
            ["2:2:0", "200 rows:0:0:0", "holds"],
            ["2:2:0", "200 rows:3:1:2", "bob vulnerable suspected FIELD"],
            ["2:2:0", "200 rows:2:0:2", "bob vulnerable suspected FIELD"],
            ["2:2:0", "200 rows:2:1:0", "bob vulnerable suspected FIELD"],
            ["2:2:0", "200 rows:3:1:2 next_page_failed then 200 rows:1:1:0", "bob vulnerable suspected FIELD"],
            ["2:2:0", "200 rows:2:0:0", UNKNOWN],
            ["2:2:0", "200 rows:1:1:0 too_many_pages", UNKNOWN],
            ["2:2:0", "200 json", UNKNOWN],
            ["0:0:0", "200 rows:0:0:0", &format!("ann inconclusive n/a ORACLE; {UNKNOWN}")],
        ];
        table(&rows, |[anns, bobs, _]| {
            let list = "checks: {id: list, request: {path: /docs, rows: '$[*]', each: {/owner: x}}, expect: {ann: {status: 200}, bob: {status: 200}}}";
            let run = Run::without_liveness(&[IDENTITIES, list], &[&format!("list: ann 200 rows:{anns}, bob {bobs}")]);
            assert_eq!(run.gate("").starts_with('0'), run.verdicts() == "holds");
            run.verdicts()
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
