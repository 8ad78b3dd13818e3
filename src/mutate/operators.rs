//! The operators of tier 1. Each alters the declaration or the answers of one run, and asks the judge of `veridor run`
//! whether it notices.

use std::collections::HashSet;

use super::mutant::{Mutant, MutantResult, Operator, Outcome};
use super::requests::Requests;
use crate::cell::Cell;
use crate::judge::{Answer, CheckJudge, Evidence, FailOn, Finding, Liveness, Verdict, control_access};
use crate::observation::{Access, FieldCounts, Observation, Reason, RowCounts, is_redirect};
use crate::suite::{Check, Declaration, Expectation, Part, Selection, Template, Unit};
use crate::text::{Name, listed};

pub struct MutantRunner<'l> {
    pub selection: &'l Selection<'l>,
    pub check_judge: CheckJudge<'l>,
    pub evidence: Evidence,
    /// `None` if nothing was sent for the mutants.
    pub requests: Option<&'l Requests<'l>>,
}

/// One identity on one check or `assert` step.
#[derive(Clone, Copy)]
struct Probe<'p> {
    unit: Unit<'p>,
    check: &'p Check,
    identity: &'p Name,
    expected: &'p Expectation,
}

impl<'l> MutantRunner<'l> {
    pub fn mutants(&mut self, operators: &[Operator]) -> Vec<Mutant> {
        let served = self.selection.all_checks().filter(|check| self.anyone_succeeded(check));
        let served_routes: HashSet<&str> = served.map(|check| check.request.route()).collect();
        let mut mutants = Vec::new();
        for unit in self.selection.units() {
            for (_, check) in unit.checks().enumerate().filter(|(position, _)| !unit.is_setup(*position)) {
                for &operator in operators {
                    let mutant = |identity: Option<&Name>, result| Mutant {
                        operator,
                        check_id: Some(check.id.clone()),
                        identity: identity.cloned(),
                        hook: None,
                        result,
                    };
                    if operator == Operator::PositiveControl {
                        let result = self.positive_control(unit, check, &served_routes);
                        mutants.extend(
                            result.map(|result| mutant(check.most_entitled_served().map(|(name, _)| name), result)),
                        );
                    }
                    for (identity, expected) in &check.expect {
                        mutants.extend(
                            self.apply(operator, Probe { unit, check, identity, expected })
                                .map(|result| mutant(Some(identity), result)),
                        );
                    }
                }
            }
        }
        mutants
    }

    /// Returns `None` if the operator does not concern this probe. If that depends on an answer that did not come, the
    /// expectation decides.
    fn apply(&mut self, operator: Operator, probe: Probe<'l>) -> Option<MutantResult> {
        let (access, expected) = (self.answer(probe).access(), probe.expected);
        let is_refused = if access.is_answer() { access.is_withheld() } else { expected.declares_refusal() };
        let applies = match operator {
            Operator::InvertDenial => is_refused,
            Operator::InvertAllow => !is_refused,
            Operator::DropMarker => probe.check.asserts_an_exclusion(expected),
            Operator::StripCredential | Operator::ShamCredential => {
                (is_refused && self.selection.declaration.is_signed_in(probe.identity))
                    || (expected.excludes_something() && self.is_unproven(probe))
            }
            Operator::SimulateLeak => expected.withholds(),
            Operator::PositiveControl | Operator::Hook => false,
        };
        applies.then(|| match operator {
            _ if !access.is_answer() => {
                MutantResult::errored(format!("the probe itself drew {}", self.answer(probe).last))
            }
            Operator::InvertDenial | Operator::InvertAllow => self.invert(probe),
            Operator::DropMarker => self.drop_marker(probe),
            Operator::SimulateLeak if expected.has_no_effect => self.simulate_effect(probe),
            Operator::SimulateLeak => self.simulate_leak(probe),
            _ => self.worse_credential(operator, probe),
        })
    }

    fn answer(&self, probe: Probe<'_>) -> &Answer {
        self.evidence.answer(&probe.check.id, probe.identity)
    }

    fn is_unproven(&self, probe: Probe<'_>) -> bool {
        self.check_judge.identity_statuses[probe.identity].liveness == Liveness::Unproven
    }

    fn finding_under(&self, expected: &Expectation, probe: Probe<'_>) -> Option<Finding> {
        self.check_judge.finding_under(expected, (probe.unit, probe.check, probe.identity), &self.evidence)
    }

    fn invert(&self, probe: Probe<'_>) -> MutantResult {
        match self.finding_under(probe.expected, probe) {
            Some(finding) if finding.verdict == Verdict::Inconclusive => return MutantResult::errored(finding.message),
            Some(_) => {
                return MutantResult::not_applicable("the probe does not match to begin with: its finding is waived");
            }
            None => {}
        }
        let only = |access| Expectation { status: Vec::new(), access: Some(access), ..probe.expected.clone() };
        let inverted = match (probe.expected.declares_success(), probe.expected.declares_refusal()) {
            (true, false) => only(Access::Refused),
            (false, _) => only(Access::Served),
            (true, true) => probe.expected.clone(),
        };
        if self.finding_under(&inverted, probe).is_some() {
            return MutantResult::KILLED;
        }
        MutantResult::new(
            Outcome::Survived,
            format!("`{}` accepts both success and refusal, so either answer matches", probe.expected),
            self.advice_to_narrow(probe),
        )
    }

    fn advice_to_narrow(&self, probe: Probe<'_>) -> String {
        let is_served = self.answer(probe).access().is_served();
        let kept = probe.expected.status.iter().filter(|status| (200..300).contains(*status) == is_served);
        format!("keep one kind: `status: [{}]` for {}, if what it gets today is right", listed(kept), probe.identity)
    }

    /// Kills the mutant if some answer held each excluded marker. In a sequence, the answer to any step counts.
    fn drop_marker(&self, probe: Probe<'_>) -> MutantResult {
        let answers =
            || probe.unit.expectations().map(|(check, identity, _)| self.evidence.answer(&check.id, identity));
        let unseen: Vec<&Name> = probe
            .expected
            .excludes_marker
            .iter()
            .filter(|marker| !answers().any(|answer| answer.saw(marker)))
            .collect();
        match answers().find(|answer| !answer.last.scan_complete) {
            _ if probe.check.sharing.is_some() && unseen.len() < probe.expected.excludes_marker.len() => {
                MutantResult::KILLED
            }
            _ if unseen.is_empty() => MutantResult::KILLED,
            Some(unanswered) => {
                MutantResult::errored(format!("an answer that might have held the marker drew {}", unanswered.last))
            }
            None => MutantResult::new(
                Outcome::Survived,
                format!(
                    "nobody's answer to this request held the marker {}, so it would be absent even from a leak",
                    listed(&unseen)
                ),
                format!(
                    "plant the marker in what this request returns, and give its owner `contains_marker: {}` here",
                    unseen[0]
                ),
            ),
        }
    }

    fn worse_credential(&self, operator: Operator, probe: Probe<'_>) -> MutantResult {
        if !probe.check.request.is_read() || self.answer(probe).access().is_served() {
            return match self.is_unproven(probe) {
                true => dead_credential_would_pass(probe.identity, "this probe passes by what is withheld"),
                false => MutantResult::not_applicable("a write is not sent again"),
            };
        }
        let (declaration, real) = (self.selection.declaration, &self.answer(probe).last);
        let (identity, name) = (&declaration.identities[probe.identity], probe.identity);
        let (worse, how) = match operator {
            Operator::ShamCredential => {
                (self.evidence.control_for(&probe.check.id, name, declaration), "with a made-up credential")
            }
            _ => (Some(self.evidence.answer(&operator.subject(&probe.check.id), name)), "without credentials"),
        };
        let Some(worse) = worse.map(|answer| &answer.last).filter(|_| probe.expected.declares_refusal()) else {
            return MutantResult::not_applicable("the refusal is a waived finding");
        };
        match control_access(worse, identity) {
            Access::Unknown => MutantResult::errored(format!("the request {how} drew {worse}")),
            Access::Served => MutantResult::new(
                Outcome::Aberrant,
                format!("{name} drew {real}, and the same request {how} was served"),
                "look at the target: its guard may apply only to those who are signed in",
            ),
            _ if !worse.is_like(real) || self.check_judge.identity_statuses[name].liveness == Liveness::Live => {
                MutantResult::KILLED
            }
            _ => dead_credential_would_pass(name, &format!("the request {how} draws {real} too")),
        }
    }

    /// Whether any identity succeeded. A redirect after a write counts if another identity was refused, because that is
    /// how a form reports success.
    fn anyone_succeeded(&self, check: &Check) -> bool {
        let answers = || check.expect.keys().map(|identity| &self.evidence.answer(&check.id, identity).last);
        let is_done = |answer: &Observation| {
            answer.access == Access::Other
                && answer.status.is_some_and(is_redirect)
                && answers().any(|other| other.access == Access::Refused)
        };
        answers().any(|answer| answer.access.is_served() || (!check.request.is_read() && is_done(answer)))
    }

    /// Returns `None` if the test needs an extra request, and this run sends none.
    fn positive_control(&self, unit: Unit<'_>, check: &Check, served_routes: &HashSet<&str>) -> Option<MutantResult> {
        if !self.anyone_succeeded(check) {
            let result = self.nobody_served(unit, check, served_routes);
            return Some(result).filter(|result| self.requests.is_some() || result.outcome != Outcome::NotApplicable);
        }
        let own = check.most_entitled_served().map(|(name, _)| (name, self.evidence.answer(&check.id, name).access()));
        let requests = self.requests?;
        Some(match own {
            _ if !check.request.is_read() => MutantResult::not_applicable("a write is not sent again"),
            _ if !requests.has_an_id_to_replace(check) => {
                MutantResult::not_applicable("the request has no id to replace")
            }
            Some((_, Access::Unknown)) => MutantResult::errored("the probe itself went unanswered"),
            Some((name, Access::Served)) => missing_object_result(
                name,
                &self.evidence.answer(&Operator::PositiveControl.subject(&check.id), name).last,
            ),
            _ => MutantResult::not_applicable("nobody who is declared served was served on this request"),
        })
    }

    fn nobody_served(&self, unit: Unit<'_>, check: &Check, served_routes: &HashSet<&str>) -> MutantResult {
        let answers = || check.expect.keys().map(|identity| &self.evidence.answer(&check.id, identity).last);
        let cannot_add_the_owner = !check.request.is_read() || matches!(unit, Unit::Sequence(_));
        match answers().find(|answer| !answer.access.is_answer()) {
            Some(unanswered) => MutantResult::errored(format!("a probe that might have been served drew {unanswered}")),
            None if answers().all(|answer| answer.status == Some(405)) => MutantResult::new(
                Outcome::Survived,
                "everyone gets 405, so the route may have no such method",
                "correct the method, or send it as someone who is allowed too",
            ),
            None if cannot_add_the_owner && served_routes.contains(check.request.route()) => {
                MutantResult::not_applicable(
                    "it is sent only by those who are refused, and another request shows that its object exists",
                )
            }
            None => MutantResult::new(
                Outcome::Survived,
                "nobody is served here, so a wrong path or a deleted object would pass",
                "add an identity that is served on this request, or for a write or a step, a read of the same path",
            ),
        }
    }

    /// Gives the witness after this sender's write the answer that it had after the owner's.
    fn simulate_effect(&mut self, probe: Probe<'l>) -> MutantResult {
        let owner = probe.check.owner().expect("only a shared step has a write without effect");
        let [own, owners] = [probe.identity, owner].map(|writer| probe.check.witness_subject(Some(writer)));
        let real = self.evidence.replace(&own, owner, self.evidence.answer(&owners, owner).clone());
        let findings = self.check_judge.findings_with_waivers(probe.unit, &self.evidence);
        self.evidence.replace(&own, owner, real);
        let cell = Cell::new(&probe.check.id, probe.identity);
        if findings.iter().any(|finding| finding.cell == cell && FailOn::NewOrConfirmed.catches(finding)) {
            return MutantResult::KILLED;
        }
        MutantResult::new(
            Outcome::Survived,
            format!(
                "the write of {} could take effect as the owner's does, and the gate would stay green",
                probe.identity
            ),
            "name a `witness` that shows what the write changes, and remove any waiver",
        )
    }

    fn simulate_leak(&mut self, probe: Probe<'l>) -> MutantResult {
        let declaration = self.selection.declaration;
        let shows_something = |owner: &Name, answer: &Answer| {
            let Expectation { excludes_marker, excludes_fields, .. } = probe.expected;
            excludes_marker.iter().any(|marker| answer.saw(marker))
                || excludes_fields.iter().any(|pointer| answer.saw_field(pointer))
                || rows_as_received_by(probe, owner, answer, declaration).is_some()
        };
        let alike = probe.unit.expectations().filter(|(check, identity, _)| {
            declaration.is_same_request(&check.request, &probe.check.request) && *identity != probe.identity
        });
        let others: Vec<_> = alike
            .map(|(check, identity, expected)| (identity, expected, self.evidence.answer(&check.id, identity)))
            .collect();
        let would_differ = |owner: &Name, answer: &Answer| {
            answer.access().is_served() && (probe.expected.declares_refusal() || shows_something(owner, answer))
        };
        let served = others.iter().filter(|(owner, _, answer)| would_differ(owner, answer));
        let Some((owner, _, leaked)) =
            served.max_by_key(|(owner, expected, answer)| (shows_something(owner, answer), expected.entitlement()))
        else {
            return match others
                .iter()
                .find(|(_, expected, answer)| expected.declares_success() && !answer.access().is_answer())
            {
                Some((owner, _, unanswered)) => {
                    MutantResult::errored(format!("the probe of {owner} drew {}", unanswered.last))
                }
                None => MutantResult::not_applicable("nobody got an answer to this request that would be a leak"),
            };
        };
        let (owner, mut leaked) = (*owner, (*leaked).clone());
        if let Some(rows) = rows_as_received_by(probe, owner, &leaked, declaration) {
            leaked.last.fields.get_or_insert_default().rows = Some(rows);
        }
        let real = self.evidence.replace(&probe.check.id, probe.identity, leaked);
        let findings = self.check_judge.findings_with_waivers(probe.unit, &self.evidence);
        self.evidence.replace(&probe.check.id, probe.identity, real);
        let given = format!("{} could be given {owner}'s answer", probe.identity);
        match findings.iter().find(|finding| {
            finding.waived && finding.cell.subject == probe.check.id && finding.cell.identity == *probe.identity
        }) {
            _ if findings.iter().any(|finding| FailOn::NewOrConfirmed.catches(finding)) => MutantResult::KILLED,
            Some(waived) => MutantResult::new(
                Outcome::Survived,
                format!("{given}, and a waiver would keep the gate green"),
                format!(
                    "remove the waiver on line {}, or let it expire",
                    waived.waiver.as_ref().map_or(0, |waiver| waiver.at.line)
                ),
            ),
            None => MutantResult::new(
                Outcome::Survived,
                format!("{given}, and `{}` would still match", probe.expected),
                self.advice_to_narrow(probe),
            ),
        }
    }
}

/// Counts the rows of `owner`'s answer as they would fare under this probe's `each`. Returns `None` unless some would be
/// foreign, which is known only for a field whose value comes from the caller and differs between the two.
fn rows_as_received_by(
    probe: Probe<'_>,
    owner: &Name,
    answer: &Answer,
    declaration: &Declaration,
) -> Option<RowCounts> {
    let (rows, each) = (answer.last.rows()?, &probe.check.request.list.as_ref()?.each);
    let [theirs, own] = [owner, probe.identity].map(|name| &declaration.identities[name].values);
    let differs = |pointer: &&String| {
        let written = each.get(*pointer).map(ToString::to_string).unwrap_or_default();
        Template::parts_of(&written).any(|part| matches!(part, Part::Caller(name) if theirs.get(name) != own.get(name)))
    };
    let foreign =
        |pointer: &String| Some((pointer.clone(), FieldCounts { equal: 0, other: rows.fields.get(pointer)?.equal }));
    let received = RowCounts {
        total: rows.total,
        fields: probe.expected.each.iter().filter(differs).filter_map(foreign).collect(),
    };
    let has_foreign_rows = received.foreign().next().is_some();
    has_foreign_rows.then_some(received)
}

fn dead_credential_would_pass(identity: &Name, why: &str) -> MutantResult {
    MutantResult::new(
        Outcome::Survived,
        format!("{why}, and nothing proves {identity} live, so a dead credential would pass"),
        format!("give {identity} a `liveness_probe`: a read that is served only with valid credentials"),
    )
}

fn missing_object_result(identity: &Name, answer: &Observation) -> MutantResult {
    match answer.access {
        Access::Served => MutantResult::new(
            Outcome::Survived,
            format!(
                "{identity} is served an id that cannot exist too, so being served does not show that the object is there"
            ),
            "describe a real answer in `served_when`, or the target's way of saying \"not found\" in `denied_when`",
        ),
        Access::Unknown if answer.reason != Some(Reason::Unrecognised) => {
            MutantResult::errored(format!("the request for an id that cannot exist drew {answer}"))
        }
        _ => MutantResult::KILLED,
    }
}
