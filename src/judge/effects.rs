//! A write that took effect: a read that held before it no longer does after it.

use super::evidence::Evidence;
use super::finding::{Finding, Grade, MarkerState, Rule, RuleMatch, Verdict};
use super::sequence::{answer_to, has_what_it_must, step_holds};
use crate::cell::Cell;
use crate::observation::Observation;
use crate::suite::{Check, Declaration, Expectation, Sequence, Step, StepRole};
use crate::text::{Name, listed};

/// A read that a write broke, and what it drew.
struct Witness {
    cell: Cell,
    seen: String,
}

/// Replaces the findings on reads that a write broke with one finding on that write.
pub fn charge_steps(declaration: &Declaration, sequence: &Sequence, evidence: &Evidence, findings: &mut Vec<Finding>) {
    let mut witnesses: Vec<Vec<Witness>> = sequence.steps.iter().map(|_| Vec::new()).collect();
    for (position, read) in sequence.steps.iter().enumerate() {
        let is_symptom = |finding: &Finding| {
            finding.cell.subject == read.check.id && matches!(finding.rule, Rule::Denial | Rule::Status | Rule::Oracle)
        };
        if let Some(symptom) = findings.iter().position(is_symptom)
            && let Some(write) = culprit(declaration, &sequence.steps[..position], read, evidence)
        {
            let Finding { cell, seen, message, .. } = findings.remove(symptom);
            witnesses[write].push(Witness { cell, seen: format!("{seen}: {message}") });
        }
    }
    for (write, witnesses) in sequence.steps.iter().zip(witnesses).filter(|(_, witnesses)| !witnesses.is_empty()) {
        charge(&write.check, write.sender().0, witnesses, evidence, findings);
    }
}

/// The `assert` write between this read and the last time that the same read would have held.
/// Of several, one that was meant to be refused is the likelier cause.
fn culprit(declaration: &Declaration, earlier: &[Step], read: &Step, evidence: &Evidence) -> Option<usize> {
    let ((reader, expected), answer) = (read.sender(), answer_to(read, evidence));
    if !read.check.request.is_read() || !can_tell(expected, answer) || step_holds(expected, answer) {
        return None;
    }
    let before = earlier.iter().rposition(|step| {
        let (identity, then) = step.sender();
        let asked_the_same =
            expected.contains_fields.iter().all(|(pointer, value)| then.contains_fields.get(pointer) == Some(value));
        identity == reader
            && declaration.is_same_request(&step.check.request, &read.check.request)
            && asked_the_same
            && step_holds(expected, answer_to(step, evidence))
    })?;
    let is_suspect = |step: &Step| {
        step.role == StepRole::Assert && !step.check.request.is_read() && answer_to(step, evidence).was_sent()
    };
    let writes = (before + 1..earlier.len()).filter(|&position| is_suspect(&earlier[position]));
    writes.max_by_key(|&position| !earlier[position].sender().1.declares_success())
}

/// Judges the readings of `read` that a run takes around each sender of `write` who is to be refused.
pub fn charge_check(write: &Check, read: &Check, evidence: &Evidence, findings: &mut Vec<Finding>) {
    let Some((reader, expected)) = read.surest_served() else { return };
    let reading = |after| &evidence.answer(&write.witness_subject(after), reader).last;
    // A 401 says that the reader was signed out, and nothing about the object.
    let is_intact = |answer: &Observation| match has_what_it_must(expected, answer) {
        true => Some(true),
        false => (can_tell(expected, answer) && answer.status != Some(401)).then_some(false),
    };
    let mut before = reading(None);
    for (writer, declared) in write.in_sending_order().into_iter().filter(|(_, it)| !it.declares_success()) {
        let (after, answer) = (reading(Some(writer)), evidence.answer(&write.id, writer));
        let cell = Cell::new(&read.id, reader);
        match (is_intact(before), is_intact(after)) {
            _ if !answer.last.was_sent() => {}
            (_, Some(true)) => {}
            // An earlier write that is allowed may have overwritten the marker, and left the object.
            (Some(false), _) if !before.access.is_served() || after.access.is_served() => {}
            (Some(_), Some(false)) => {
                let seen = if after.access.is_served() {
                    format!("{after}, and no longer {expected}")
                } else {
                    after.to_string()
                };
                charge(write, writer, vec![Witness { cell, seen }], evidence, findings)
            }
            _ if findings.iter().any(|finding| finding.cell.identity == *writer) => {}
            _ => {
                let message = format!("{cell} drew {before} before it and {after} after it, so its effect is unknown");
                let (cell, rule_match) = (Cell::new(&write.id, writer), RuleMatch::inconclusive(Rule::Exec, message));
                findings.push(Finding::new(cell, rule_match, MarkerState::None, declared.to_string(), answer));
            }
        }
        before = after;
    }
}

fn can_tell(expected: &Expectation, answer: &Observation) -> bool {
    let fields_are_known = expected.contains_fields.is_empty() || answer.fields.is_some() || !answer.access.is_served();
    answer.access.is_answer() && answer.scan_complete && fields_are_known
}

/// A write that was served against the declaration keeps that finding, and gains the witnesses.
fn charge(write: &Check, writer: &Name, witnesses: Vec<Witness>, evidence: &Evidence, findings: &mut Vec<Finding>) {
    let described = witnesses.iter().map(|read| format!("{} held before it and not after ({})", read.cell, read.seen));
    let message = format!("the write took effect: {}", listed(described));
    let rule_match = RuleMatch { rule: Rule::Effect, grade: Grade::Suspected, leak: false, message };
    let (cell, answer) = (Cell::new(&write.id, writer), evidence.answer(&write.id, writer));
    let effect = Finding {
        witnesses: witnesses.into_iter().map(|read| read.cell).collect(),
        ..Finding::new(cell, rule_match, MarkerState::None, write.expect[writer].to_string(), answer)
    };
    match findings.iter_mut().find(|finding| finding.cell == effect.cell) {
        Some(served) if served.verdict == Verdict::Vulnerable => served.witnesses = effect.witnesses,
        Some(lesser) => *lesser = effect,
        None => findings.push(effect),
    }
}
