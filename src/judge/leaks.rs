//! Finds leaks: a marker reached an identity from which the suite withholds it.

use foldhash::{HashMap, HashSet};

use indexmap::IndexSet;

use super::evidence::Answer;
use super::finding::{Finding, Grade, MarkerState, Rule, RuleMatch};
use super::positive_controls::MarkerControls;
use super::verdict::{CheckCase, is_as_declared};
use crate::cell::Cell;
use crate::suite::{Check, Declaration, Expectation, FABRICATED, MarkerRights, Request};
use crate::text::{Name, listed};

impl CheckCase<'_, '_> {
    pub fn leak(&self, identity: &Name, expected: &Expectation, answer: &Answer) -> Option<RuleMatch> {
        answer.sightings().next()?;
        let is_as_declared = is_as_declared(expected, answer);
        let excluded = expected.excludes_marker.iter().filter(|marker| answer.saw(marker));
        // An answer that is not as declared has a finding already. It becomes a leak only if some check excludes the
        // marker by name, and not if the marker is withheld only by an expected refusal.
        let mut elsewhere = self.rights.withheld_from(identity, &self.check.request).filter(|withheld| {
            answer.saw(withheld.marker)
                && !expected.excludes_marker.contains(withheld.marker)
                && (withheld.is_excluded || is_as_declared)
        });
        let first_elsewhere = elsewhere.next();
        let leaked: Vec<&Name> =
            excluded.chain(first_elsewhere.into_iter().chain(elsewhere).map(|it| it.marker)).collect();
        let reached_control = |marker: &Name| match self.declaration.shape_of(identity) {
            Some(_) => self.control_for(identity).is_some_and(|control| control.saw(marker)),
            None => self.evidence.controls(&self.check.id).iter().any(|(_, control)| control.saw(marker)),
        };
        let mut rule_match = grade_leak(&leaked, identity, self.controls.markers, reached_control)?;
        rule_match.rule = if is_as_declared { Rule::Leak } else { Rule::Authz };
        first_elsewhere.inspect(|withheld| rule_match.message += &why_withheld(withheld.by, withheld.marker));
        Some(rule_match)
    }

    /// A write that should have been refused is graded by any marker of another's that its answer shows.
    pub fn marker_in_a_served_write(
        &self,
        identity: &Name,
        expected: &Expectation,
        answer: &Answer,
    ) -> Option<RuleMatch> {
        if self.check.request.is_read() || expected.declares_success() || !answer.access().is_served() {
            return None;
        }
        let is_foreign =
            |it: &&Name| !self.rights.grants(identity, it) && !self.rights.is_carried(it, &self.check.request);
        let seen: IndexSet<&Name> = answer.sightings().map(|it| &it.marker).filter(is_foreign).collect();
        let rule_match = grade_leak(&Vec::from_iter(seen), identity, self.controls.markers, |_| false)?;
        Some(RuleMatch { rule: Rule::Authz, ..rule_match })
    }

    /// The finding for a control that received a marker which this check withholds from anyone.
    pub fn fabricated_leak(&self) -> Option<Finding> {
        let mut controls = self.evidence.controls(&self.check.id).iter();
        let (imitated, answer, leaked) = controls.find_map(|(imitated, answer)| {
            answer.sightings().next()?;
            let mut leaked = self.rights.withheld_by(self.check);
            leaked.retain(|marker| answer.saw(marker) && !self.is_public(marker));
            (!leaked.is_empty()).then_some((imitated, answer, leaked))
        })?;
        let rule_match = RuleMatch {
            rule: if answer.access().is_served() { Rule::Authz } else { Rule::Leak },
            grade: Grade::Suspected,
            leak: true,
            message: format!(
                "a made-up credential shaped like {imitated}'s received the marker {}, so anybody can get it",
                listed(&leaked)
            ),
        };
        let (cell, declared) =
            (Cell::new(&self.check.id, &FABRICATED.into()), format!("without marker {}", listed(&leaked)));
        Some(Finding {
            stands_for: Some(imitated.clone()),
            exposed: leaked.iter().map(ToString::to_string).collect(),
            ..Finding::new(cell, rule_match, MarkerState::Seen, declared, answer)
        })
    }

    /// A target may ignore a fabricated credential, so a control may receive what the check lets an anonymous caller
    /// have.
    fn is_public(&self, marker: &Name) -> bool {
        self.check.expect.iter().any(|(name, expected)| {
            self.declaration.shape_of(name).is_none()
                && expected.declares_success()
                && !expected.excludes_marker.contains(marker)
                && self.evidence.answer(&self.check.id, name).saw(marker)
        })
    }

    /// The markers and fields in the answer that should not be there.
    pub fn exposed(&self, identity: &Name, expected: &Expectation, answer: &Answer) -> Vec<String> {
        let withheld = self.rights.withheld_from(identity, &self.check.request).map(|withheld| withheld.marker);
        let markers = expected.excludes_marker.iter().chain(withheld).filter(|marker| answer.saw(marker));
        let fields = expected.excludes_fields.iter().filter(|pointer| answer.saw_field(pointer));
        let of_rows = answer.foreign_rows().into_iter().flat_map(|rows| rows.foreign()).map(|(pointer, _)| pointer);
        let fields = fields.chain(of_rows);
        let mut exposed: Vec<String> = markers.map(ToString::to_string).chain(fields.cloned()).collect();
        exposed.sort();
        exposed.dedup();
        exposed
    }
}

/// The leak in the answer to an identity's own probe or to a teardown step, if there is one.
pub fn outside_a_probe(
    cell: Cell,
    request: &Request,
    answer: &Answer,
    rights: &MarkerRights<'_>,
    markers: &MarkerControls<'_>,
) -> Option<Finding> {
    answer.sightings().next()?;
    let withheld: Vec<_> = rights.withheld_from(&cell.identity, request).filter(|it| answer.saw(it.marker)).collect();
    let leaked: Vec<&Name> = withheld.iter().map(|withheld| withheld.marker).collect();
    let mut rule_match = grade_leak(&leaked, &cell.identity, markers, |_| false)?;
    rule_match.message += &why_withheld(withheld[0].by, withheld[0].marker);
    Some(Finding {
        exposed: leaked.iter().map(ToString::to_string).collect(),
        ..Finding::new(cell, rule_match, MarkerState::Seen, format!("without marker {}", listed(&leaked)), answer)
    })
}

/// A resource's list is sent once for each object, so one leak shows in several checks. Only the check that excludes
/// the marker keeps the finding.
pub fn drop_repeats(declaration: &Declaration, findings: &mut Vec<Finding>) {
    if findings.iter().filter(|finding| finding.leak).count() < 2 {
        return;
    }
    let checks: HashMap<&Name, &Check> = declaration.all_checks().map(|check| (&check.id, check)).collect();
    // This gives a key for the request and its sender, and the markers that the finding's own expectation excludes.
    let probe = |finding: &Finding| {
        let check = checks.get(&finding.cell.subject).filter(|_| finding.leak)?;
        let excluded = &check.expect.get(&finding.cell.identity)?.excludes_marker;
        Some((declaration.without_aliases(&(&check.request, &finding.cell.identity)).to_string(), excluded))
    };
    let leaks_an_excluded_marker = |finding: &Finding, excluded: &[Name]| {
        finding.exposed.iter().any(|marker| excluded.iter().any(|it| **it == **marker))
    };
    let mut reported: HashMap<String, HashSet<String>> = HashMap::default();
    for finding in findings.iter() {
        if let Some((request, _)) = probe(finding).filter(|(_, excluded)| leaks_an_excluded_marker(finding, excluded)) {
            reported.entry(request).or_default().extend(finding.exposed.iter().cloned());
        }
    }
    findings.retain(|finding| {
        let repeated =
            probe(finding).filter(|(_, it)| finding.rule == Rule::Leak && !leaks_an_excluded_marker(finding, it));
        let known = repeated.and_then(|(request, _)| reported.get(&request));
        !known.is_some_and(|known| finding.exposed.iter().all(|marker| known.contains(marker)))
    });
}

fn grade_leak(
    leaked: &[&Name],
    identity: &Name,
    markers: &MarkerControls<'_>,
    reached_control: impl Fn(&Name) -> bool,
) -> Option<RuleMatch> {
    let names = listed(Some(leaked).filter(|leaked| !leaked.is_empty())?);
    let (grade, message) = if leaked.iter().any(|marker| !markers.is_natural(marker) && !reached_control(marker)) {
        (Grade::Confirmed, format!("data marked {names} reached {identity}"))
    } else if leaked.iter().any(|marker| reached_control(marker)) {
        let message =
            format!("the marker {names} was seen, and a made-up credential received it too, so anybody can get it");
        (Grade::Suspected, message)
    } else {
        (Grade::Suspected, format!("the natural marker {names} was seen; such text may occur for other reasons"))
    };
    Some(RuleMatch { rule: Rule::Leak, grade, leak: true, message })
}

fn why_withheld(by: &Name, marker: &Name) -> String {
    format!("; {by} withholds it, and nothing grants it (`allows_marker: {marker}` or `sees` would)")
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{CAT, IDENTITIES, Run, SOUND, check, identities_with, invoice, table};

    const EXCLUDED: &str = "status: 404, excludes_marker: ann";

    #[test]
    fn an_excluded_marker_is_a_leak_whatever_the_status_and_the_attempt() {
        let rows = [
            ["bob 404 +ann", "bob vulnerable confirmed LEAK"],
            ["bob 200 +ann", "bob vulnerable confirmed AUTHZ"],
            ["bob 302 +ann", "bob vulnerable confirmed AUTHZ"],
            ["bob 404 +ann body_cut_short", "bob vulnerable confirmed LEAK"],
            ["bob 500 +ann then 404", "bob vulnerable confirmed LEAK"],
            ["anonymous 401 +ann", "anonymous vulnerable confirmed LEAK"],
            ["bob 404 +bob", "holds"],
        ];
        table(&rows, |[answers, _]| {
            let suite = [&*identities_with("bob", "marker: '${BOB_MARKER}'"), &invoice(EXCLUDED)];
            Run::new(&suite, &[SOUND, &format!("invoice: {answers}")]).verdicts()
        });
    }

    #[test]
    fn a_natural_marker_is_suspected_at_most_and_is_still_a_leak() {
        let identities = IDENTITIES.replace("'${ANN_MARKER}'", "{value: ann@acme.test, natural: true}");
        let run = Run::new(&[&identities, &invoice(EXCLUDED)], &[SOUND, "invoice: bob 404 +ann"]);
        assert_eq!([run.verdicts(), run.gate("--fail-on=confirmed")], ["bob vulnerable suspected LEAK", "1 findings"]);
    }

    #[test]
    fn a_marker_that_is_withheld_in_one_place_is_a_leak_anywhere_until_it_is_granted() {
        const LEAK: &str = "list as bob vulnerable confirmed LEAK";
        // The columns are bob's expectation on the invoice, a list, and his expectation on that list.
        let rows = [
            [EXCLUDED, "GET /invoices", "status: 200", LEAK],
            ["status: 404", "GET /invoices", "status: 200", LEAK],
            [EXCLUDED, "GET /invoices", "status: 200, allows_marker: ann", "holds"],
            [EXCLUDED, "GET /invoices", "status: 200, contains_marker: ann", "holds"],
            [EXCLUDED, "GET /search?q=${marker:ann}", "status: 200", "holds"],
        ];
        table(&rows, |[on_invoice, request, on_list, _]| {
            let list = check("list", request, &format!("ann: {{status: 200}}, bob: {{{on_list}}}"));
            Run::new(&[IDENTITIES, &invoice(on_invoice), &list], &[SOUND, "list: ann 200, bob 200 +ann"]).verdicts()
        });
    }

    #[test]
    fn a_refusal_withholds_no_marker_from_one_who_is_served_the_object_while_another_is_refused() {
        // Bob is refused the PDF and served the invoice. The columns are what cat is declared to get from the invoice.
        let rows = [["status: 404", "404", "holds"], ["status: 200", "200", "bob vulnerable confirmed LEAK"]];
        table(&rows, |[declared, answer, _]| {
            let expect =
                format!("ann: {{status: 200, contains_marker: ann}}, bob: {{status: 200}}, cat: {{{declared}}}");
            let read = check("read", "GET /invoices/1", &expect);
            let pdf =
                check("pdf", "GET /invoices/1/pdf", "ann: {status: 200, contains_marker: ann}, bob: {status: 403}");
            let answers = format!("read: ann 200 +ann, bob 200 +ann, cat {answer}; pdf: ann 200 +ann, bob 403");
            Run::without_liveness(&[IDENTITIES, CAT, "checks:", &read, &pdf], &[&answers]).verdicts()
        });
    }

    #[test]
    fn a_withheld_marker_is_a_leak_in_an_own_probe_a_setup_step_and_a_teardown() {
        let sequence = "sequences:
          - id: s
            steps: [{role: setup, as: bob, request: {path: /a}}, {as: bob, request: {path: /b}, expect: {status: 200}}]
            teardown: [{as: bob, request: {method: DELETE, path: /a}}]";
        let clean = "bob (liveness_probe): bob 200; s#1: bob 200; s#2: bob 200; s#teardown-1: bob 200";
        let rows = [
            ["", "holds"],
            ["bob (liveness_probe): bob 200 +ann", "bob (liveness_probe) as bob vulnerable confirmed LEAK"],
            ["s#1: bob 200 +ann", "s#1 as bob vulnerable confirmed LEAK"],
            ["s#teardown-1: bob 200 +ann", "s#teardown-1 as bob vulnerable confirmed LEAK"],
        ];
        table(&rows, |[answers, _]| {
            let suite = [&*identities_with("bob", "liveness_probe: {path: /me}"), &invoice(EXCLUDED), sequence];
            Run::without_liveness(&suite, &[SOUND, clean, answers]).verdicts()
        });
    }

    #[test]
    fn a_control_that_receives_a_withheld_marker_is_a_leak_unless_anonymous_callers_may_have_it() {
        const BOTH: &str = "bob vulnerable suspected AUTHZ; (fabricated) vulnerable suspected AUTHZ";
        let rows = [
            ["", "fake-bob 200 +ann", "(fabricated) vulnerable suspected AUTHZ"],
            ["", "fake-bob 401 +ann", "(fabricated) vulnerable suspected LEAK"],
            ["", "fake-bob 200 +ann, bob 200 +ann", BOTH],
            ["anonymous: {status: 401}", "fake-bob 200 +ann, bob 200 +ann, anonymous 401", BOTH],
            ["anonymous: {status: 200}", "fake-bob 200 +ann, anonymous 200 +ann", "holds"],
        ];
        table(&rows, |[anonymous, answers, _]| {
            let expect = format!("ann: {{status: 200, contains_marker: ann}}, bob: {{{EXCLUDED}}}, {anonymous}");
            let suite = [IDENTITIES, "checks:", &check("read", "GET /invoices/1", &expect)];
            Run::without_liveness(&suite, &["read: ann 200 +ann, bob 404", &format!("read: {answers}")]).verdicts()
        });
    }

    #[test]
    fn a_list_that_is_sent_for_two_objects_reports_its_leak_once() {
        let resources = "resources:
          invoice:
            objects: [{label: a, owner: ann, values: {id: 1}}, {label: b, owner: bob, values: {id: 2}}]
            operations: {'GET /all': {allow: anyone, sees: owner}}";
        let answers =
            ["a", "b"].map(|it| format!("invoice/{it}/GET /all: ann 200 +ann, bob 200 +ann +bob, anonymous 200"));
        let suite = [&*identities_with("bob", "marker: '${BOB_MARKER}'"), resources];
        assert_eq!(
            Run::without_liveness(&suite, &[&answers[0], &answers[1]]).verdicts(),
            "bob vulnerable confirmed LEAK"
        );
    }
}
