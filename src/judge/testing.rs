//! Builds a run for table tests, with no server: a suite from YAML, and its answers from a short notation.
//!
//! Answers are written as `SUBJECT: SENDER ANSWER, SENDER ANSWER; SUBJECT: …`. A later answer for the same subject and
//! sender replaces an earlier one, so a row states only how it differs from a sound run.
//!
//! | Word | Meaning |
//! |---|---|
//! | `bob`, `fake-bob` | The sender: an identity, or the control that imitates it |
//! | `bob-again`, `bob-after-write` | The repeat of bob's proof of life, before or after a write |
//! | `404` | The status |
//! | `timeout`, `body_cut_short` | A [`Reason`] why the answer, or a part of it, is missing |
//! | `denied_when`, `served_when` | That rule matched |
//! | `+ann` | The marker `ann` was seen |
//! | `json`, `/salary`, `=/role` | The body is whole JSON; it has that field; that field has the declared value |
//! | `rows:3:1:2` | The list has 3 rows. One has the declared `/owner`, and two have another |
//! | `then` | Another attempt follows |

use chrono::NaiveDate;
use clap::ValueEnum;
use indexmap::IndexMap;
use serde::Serialize;

pub use crate::suite::testing::{declaration, table};

use super::{Evidence, FailOn, Finding, GateFlags, Judgement, Unproven, decide, judge};
use crate::cell::Cell;
use crate::gate::Ending;
use crate::ledger::{ProbeEvent, ResendReason, Role};
use crate::observation::{Access, Channel, FieldCounts, MatchedRule, Observation, Reason, RowCounts, Sighting};
use crate::suite::{Declaration, FABRICATED, Selection};
use crate::text::Name;

/// The day on which every run here starts.
const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2027, 1, 31).unwrap();

pub const IDENTITIES: &str = "identities:
  ann: {headers: {Authorization: 'Bearer ${ANN}'}, marker: '${ANN_MARKER}'}
  bob: {headers: {Authorization: 'Bearer ${BOB}'}}
  anonymous: {headers: {}}";

// Further identities, each of which can follow `IDENTITIES` in a suite. Only dan's credential has another shape.
pub const CAT: &str = "  cat: {headers: {Authorization: 'Bearer ${CAT}'}}";
pub const DAN: &str = "  dan: {headers: {X-Api-Key: '${DAN}'}}";
pub const OLD: &str = "  old: {headers: {Authorization: 'Bearer ${OLD}'}, revoked: true}";

/// What a correct target answers to the check of [`invoice`].
pub const SOUND: &str = "invoice: ann 200 +ann, bob 404, anonymous 401, fake-bob 401";

/// [`IDENTITIES`], with more keys on one of them.
pub fn identities_with(name: &str, keys: &str) -> String {
    IDENTITIES.replace(&format!("{name}: {{"), &format!("{name}: {{{keys}, "))
}

/// The start of `checks`: a read of ann's invoice, with this expectation for bob.
pub fn invoice(bob: &str) -> String {
    let expect = format!("ann: {{status: 200, contains_marker: ann}}, bob: {{{bob}}}, anonymous: {{access: refused}}");
    format!("checks:\n{}", check("invoice", "GET /invoices/1", &expect))
}

/// One entry of `checks`. `request` is `METHOD PATH`.
pub fn check(id: &str, request: &str, expect: &str) -> String {
    let (method, path) = request.split_once(' ').unwrap();
    format!("  - id: {id}\n    request: {{method: {method}, path: '{path}'}}\n    expect: {{{expect}}}")
}

/// A judged run.
pub struct Run {
    pub judgement: Judgement,
    declaration: Declaration,
}

impl Run {
    pub fn new(suite: &[&str], answers: &[&str]) -> Self {
        Self::judged(declaration(suite), answers, true)
    }

    /// As under `--no-prove-liveness`, for the rules that do not depend on who is live.
    pub fn without_liveness(suite: &[&str], answers: &[&str]) -> Self {
        Self::judged(declaration(suite), answers, false)
    }

    fn judged(declaration: Declaration, answers: &[&str], prove_liveness: bool) -> Self {
        let evidence = evidence(&declaration, answers);
        Self { judgement: judge(&Selection::new(&declaration, None), &evidence, prove_liveness, TODAY), declaration }
    }

    /// The findings, and then the refusals that are unproven or accepted. A run with none of them `holds`.
    pub fn verdicts(&self) -> String {
        let finding = |Finding { cell, verdict, evidence_grade, rule, .. }: &Finding| {
            let rule = rule.to_string().replace("VERIDOR-", "").replace("-001", "");
            format!("{} {verdict} {evidence_grade} {rule}", self.name_of(cell))
        };
        let unproven = |Unproven { cell, lacks_proof_of_life, lacks_twin }: &Unproven| {
            let lacks = [lacks_twin.as_ref().map(|_| "a twin"), lacks_proof_of_life.then_some("proof of life")];
            format!("{} lacks {}", self.name_of(cell), Vec::from_iter(lacks.into_iter().flatten()).join(" and "))
        };
        let mut all: Vec<String> = self.judgement.findings.iter().map(finding).collect();
        all.extend(self.judgement.unproven.iter().map(unproven));
        all.extend(self.judgement.accepted.iter().map(|accepted| format!("{} accepted", self.name_of(&accepted.cell))));
        if all.is_empty() { "holds".to_owned() } else { all.join("; ") }
    }

    pub fn liveness_of(&self, identity: &str) -> String {
        word(self.judgement.identity_statuses.iter().find(|status| &*status.identity == identity).unwrap().liveness)
    }

    /// The exit code and the reason codes under these flags of `veridor run`, such as `3 unproven`.
    pub fn gate(&self, flags: &str) -> String {
        let mut parsed = GateFlags::DEFAULT;
        for flag in flags.split_whitespace() {
            match flag {
                "--allow-unmeasured" => parsed.allow_unmeasured = true,
                "--require-complete" => parsed.require_complete = true,
                "--require-clean-teardown" => parsed.require_clean_teardown = true,
                _ => parsed.fail_on = FailOn::from_str(flag.strip_prefix("--fail-on=").unwrap(), false).unwrap(),
            }
        }
        let gate = decide(&self.judgement, None, parsed, Ending::Completed);
        let reasons = gate.reasons.iter().map(|reason| format!(" {}", word(reason.code)));
        u8::from(gate.exit_code).to_string() + &reasons.collect::<String>()
    }

    /// The subject is left out if it is the suite's first check.
    fn name_of(&self, cell: &Cell) -> String {
        let is_first = self.declaration.checks.first().is_some_and(|check| check.id == cell.subject);
        if is_first { cell.identity.to_string() } else { cell.to_string() }
    }
}

/// The word for this value in a run's JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).unwrap().as_str().unwrap().to_owned()
}

fn evidence(declaration: &Declaration, answers: &[&str]) -> Evidence {
    let mut by_sender = IndexMap::new();
    for of_subject in answers.iter().flat_map(|part| part.split_terminator("; ")) {
        let (subject, senders) = of_subject.split_once(": ").unwrap();
        for (sender, answer) in senders.split(", ").map(|it| it.split_once(' ').unwrap()) {
            by_sender.insert((subject, sender), answer);
        }
    }
    let mut evidence = Evidence::default();
    for ((subject, sender), answer) in by_sender {
        let (role, name, occasion) = match sender.split_once('-') {
            None => (Role::Check, sender, None),
            Some(("fake", imitated)) => (Role::Control, imitated, None),
            Some((name, "again")) => (Role::Proof, name, Some(ResendReason::Repeat)),
            Some((name, "after-write")) => (Role::Proof, name, Some(ResendReason::RepeatAfterWrite)),
            Some(_) => panic!("unknown sender {sender}"),
        };
        assert!(is_sent(declaration, subject, &name.into()), "the suite does not send {subject} as {name}");
        for (attempt, words) in (1..).zip(answer.split(" then ")) {
            evidence.add(ProbeEvent {
                role,
                subject: subject.into(),
                identity: if role == Role::Control { FABRICATED } else { name }.into(),
                stands_for: (role == Role::Control).then(|| name.into()),
                occasion,
                method: "GET".into(),
                path: "/".into(),
                request_version: 0,
                attempt,
                observation: observation(words),
            });
        }
    }
    evidence
}

/// The judge would ignore the answer to a misspelt subject, and its row would then test something else.
fn is_sent(declaration: &Declaration, subject: &str, sender: &Name) -> bool {
    let is_own_probe = declaration.identities[sender].own_probes().any(|(kind, _)| &*kind.subject(sender) == subject);
    is_own_probe
        || declaration.checks_and_teardowns().any(|check| {
            let mut witnesses = check.expect.keys().map(Some).chain([None]).map(|after| check.witness_subject(after));
            (&*check.id == subject && check.expect.contains_key(sender))
                || (check.witness.is_some() && witnesses.any(|witness| &*witness == subject))
        })
}

/// One attempt, such as `404 +ann`.
pub fn observation(words: &str) -> Observation {
    let mut answer = Observation { reason: None, ..Observation::unanswered(Reason::NotSent) };
    for word in words.split(' ') {
        if let Ok(status) = word.parse() {
            let is_no_answer = matches!(status, 407 | 408 | 429 | 500..);
            answer.access = if is_no_answer { Access::Unknown } else { Access::of_status(status) };
            (answer.status, answer.scan_complete) = (Some(status), true);
        } else if let Some(marker) = word.strip_prefix('+') {
            let owner = marker.split('.').next().unwrap().into();
            answer.sightings.push(Sighting { marker: marker.into(), owner, channel: Channel::Body });
        } else if let Some(pointer) = word.strip_prefix('=') {
            answer.fields.get_or_insert_default().equal.push(pointer.to_owned());
        } else if word.starts_with('/') {
            answer.fields.get_or_insert_default().present.push(word.to_owned());
        } else if let Some(counts) = word.strip_prefix("rows:") {
            let counts: Vec<u64> = counts.split(':').map(|count| count.parse().unwrap()).collect();
            let fields = [("/owner".to_owned(), FieldCounts { equal: counts[1], other: counts[2] })].into();
            answer.fields.get_or_insert_default().rows = Some(RowCounts { total: counts[0], fields });
        } else if word == "json" {
            answer.fields.get_or_insert_default();
        } else if word == "denied_when" {
            (answer.access, answer.matched_rule) = (Access::Refused, Some(MatchedRule::DeniedWhen(1)));
        } else if word == "served_when" {
            (answer.access, answer.matched_rule) = (Access::Served, Some(MatchedRule::ServedWhen(1)));
        } else {
            answer.reason = Some(word.parse().unwrap_or_else(|_| panic!("unknown word {word}")));
            answer.scan_complete = false;
        }
    }
    answer
}
