//! Finds writes that took effect: a read was as expected before the write, and is not afterwards.

use super::evidence::Evidence;
use super::finding::{Finding, Grade, MarkerState, Rule, RuleMatch, Verdict};
use super::sequence::{answer_to, meets_requirements, step_holds};
use crate::cell::Cell;
use crate::observation::Observation;
use crate::suite::{Check, Declaration, Expectation, Sequence, Step, StepRole};
use crate::text::{Name, listed};

/// A read that was no longer as expected after a write, with a description of its answer.
pub struct BrokenRead {
    pub cell: Cell,
    pub seen: String,
    /// Whether a marker left the read or came into it, which nothing but a write explains.
    pub is_by_marker: bool,
}

impl BrokenRead {
    fn new(cell: Cell, answer: &str, is_by_marker: bool) -> Self {
        Self { seen: format!("{cell} held before it and not after ({answer})"), cell, is_by_marker }
    }
}

/// Replaces the findings on reads that a write broke with one finding on that write.
pub fn judge_sequence(
    declaration: &Declaration,
    sequence: &Sequence,
    evidence: &Evidence,
    findings: &mut Vec<Finding>,
) {
    let mut witnesses: Vec<Vec<BrokenRead>> = sequence.steps.iter().map(|_| Vec::new()).collect();
    for (position, read) in sequence.steps.iter().enumerate() {
        let is_on_read = |finding: &Finding| {
            finding.cell.subject == read.check.id && matches!(finding.rule, Rule::Denial | Rule::Status | Rule::Oracle)
        };
        if read.check.sharing.is_none()
            && let Some(on_read) = findings.iter().position(is_on_read)
            && let Some(write) = write_that_broke(declaration, &sequence.steps[..position], read, evidence)
        {
            let Finding { cell, seen, message, .. } = findings.remove(on_read);
            let is_by_marker = lost_a_marker(declaration, read.sender().1, answer_to(read, evidence));
            witnesses[write].push(BrokenRead::new(cell, &format!("{seen}: {message}"), is_by_marker));
        }
    }
    for (write, witnesses) in sequence.steps.iter().zip(witnesses).filter(|(_, witnesses)| !witnesses.is_empty()) {
        report_effect(&write.check, write.sender().0, witnesses, evidence, findings);
    }
}

/// Returns the position of the `assert` write that came between this read and the last same read that met its
/// expectation. If there are several, a write that should have been refused is the likelier cause.
fn write_that_broke(declaration: &Declaration, earlier: &[Step], read: &Step, evidence: &Evidence) -> Option<usize> {
    let ((reader, expected), answer) = (read.sender(), answer_to(read, evidence));
    if !read.check.request.is_read() || !is_conclusive(expected, answer) || step_holds(expected, answer) {
        return None;
    }
    let before = earlier.iter().rposition(|step| {
        let (identity, expected_earlier) = step.sender();
        let asked_the_same = expected
            .contains_fields
            .iter()
            .all(|(pointer, value)| expected_earlier.contains_fields.get(pointer) == Some(value));
        identity == reader
            && declaration.is_same_request(&step.check.request, &read.check.request)
            && asked_the_same
            && step_holds(expected, answer_to(step, evidence))
    })?;
    let is_sent_write = |step: &Step| {
        step.role == StepRole::Assert
            && step.check.sharing.is_none()
            && !step.check.request.is_read()
            && answer_to(step, evidence).was_sent()
    };
    let writes = (before + 1..earlier.len()).filter(|&position| is_sent_write(&earlier[position]));
    writes.max_by_key(|&position| !earlier[position].sender().1.declares_success())
}

/// Judges the answers to `read`, which a run sends before `write` and after each identity that should be refused.
pub fn judge_witnessed_write(
    declaration: &Declaration,
    write: &Check,
    read: &Check,
    evidence: &Evidence,
    findings: &mut Vec<Finding>,
) {
    let Some((reader, expected)) = read.most_entitled_served() else { return };
    let witness_answer = |after| &evidence.answer(&write.witness_subject(after), reader).last;
    // A 401 shows that the reader was signed out, and says nothing about the object.
    let is_intact = |answer: &Observation| match meets_requirements(expected, answer) {
        true => Some(true),
        false => (is_conclusive(expected, answer) && answer.status != Some(401)).then_some(false),
    };
    let mut before = witness_answer(None);
    for (writer, _) in write.in_sending_order().into_iter().filter(|(_, it)| !it.declares_success()) {
        let (after, answer) = (witness_answer(Some(writer)), evidence.answer(&write.id, writer));
        let cell = Cell::new(&read.id, reader);
        match (is_intact(before), is_intact(after)) {
            _ if !answer.last.was_sent() => {}
            (_, Some(true)) => {}
            // The read had already failed before this write. If an allowed write only overwrote the marker, the object
            // is still served, and the next arm catches its removal.
            (Some(false), _) if !before.access.is_served() || after.access.is_served() => {}
            (Some(_), Some(false)) => {
                let seen = if after.access.is_served() {
                    format!("{after}, and no longer {expected}")
                } else {
                    after.to_string()
                };
                let is_by_marker = is_intact(before) == Some(true) && lost_a_marker(declaration, expected, after);
                report_effect(write, writer, vec![BrokenRead::new(cell, &seen, is_by_marker)], evidence, findings)
            }
            _ => report_unknown_effect(
                write,
                writer,
                &format!("{cell} drew {before} before it and {after} after it"),
                evidence,
                findings,
            ),
        }
        before = after;
    }
}

/// A write that already has a finding keeps it.
pub fn report_unknown_effect(
    write: &Check,
    writer: &Name,
    why: &str,
    evidence: &Evidence,
    findings: &mut Vec<Finding>,
) {
    let (cell, answer) = (Cell::new(&write.id, writer), evidence.answer(&write.id, writer));
    if !findings.iter().any(|finding| finding.cell == cell) {
        let rule_match = RuleMatch::inconclusive(Rule::Exec, format!("{why}, so its effect is unknown"));
        findings.push(Finding::new(cell, rule_match, MarkerState::None, write.expect[writer].to_string(), answer));
    }
}

/// A natural marker is ordinary text, which may go for other reasons.
fn lost_a_marker(declaration: &Declaration, expected: &Expectation, answer: &Observation) -> bool {
    let is_planted = |name: &Name| declaration.marker(name).is_some_and(|marker| !marker.natural);
    expected.contains_marker.iter().any(|marker| is_planted(marker) && !answer.saw(marker))
}

fn is_conclusive(expected: &Expectation, answer: &Observation) -> bool {
    let fields_are_known = expected.contains_fields.is_empty() || answer.fields.is_some() || !answer.access.is_served();
    answer.access.is_answer() && answer.scan_complete && fields_are_known
}

/// A write that already has a `vulnerable` finding keeps it and gains the witnesses. Any other finding on the write is
/// replaced.
pub fn report_effect(
    write: &Check,
    writer: &Name,
    witnesses: Vec<BrokenRead>,
    evidence: &Evidence,
    findings: &mut Vec<Finding>,
) {
    let described = witnesses.iter().map(|read| read.seen.clone());
    let message = format!("the write took effect: {}", listed(described));
    let grade = if witnesses.iter().any(|read| read.is_by_marker) { Grade::Confirmed } else { Grade::Suspected };
    let rule_match = RuleMatch { rule: Rule::Effect, grade, leak: false, message };
    let (cell, answer) = (Cell::new(&write.id, writer), evidence.answer(&write.id, writer));
    let effect = Finding {
        witnesses: witnesses.into_iter().map(|read| read.cell).collect(),
        ..Finding::new(cell, rule_match, MarkerState::None, write.expect[writer].to_string(), answer)
    };
    match findings.iter_mut().find(|finding| finding.cell == effect.cell) {
        Some(served) if served.verdict == Verdict::Vulnerable => {
            if !served.leak {
                served.message = format!("{}; {}", served.message, effect.message);
            }
            served.evidence_grade = served.evidence_grade.min(effect.evidence_grade);
            served.witnesses = effect.witnesses;
        }
        Some(weaker) => *weaker = effect,
        None => findings.push(effect),
    }
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, SOUND, check, invoice, table};

    #[test]
    fn a_refused_write_in_a_check_must_leave_its_witness_as_it_was() {
        const EFFECT: &str = "write as bob vulnerable confirmed EFFECT";
        const UNKNOWN: &str = "write as bob inconclusive n/a EXEC";
        // The columns are ann's read before the write, bob's write, and ann's read after it.
        let rows = [
            ["200 +ann", "403", "200 +ann", "holds"],
            ["200 +ann", "403", "404", EFFECT],
            ["200 +ann", "403", "200", EFFECT],
            ["200 +ann", "503", "404", EFFECT],
            ["200 +ann", "204", "404", "write as bob vulnerable confirmed AUTHZ"],
            ["200 +ann", "403", "503", UNKNOWN],
            ["200 +ann", "403", "401", UNKNOWN],
            ["200 +ann", "403", "200 body_cut_short", UNKNOWN],
            ["503", "403", "404", UNKNOWN],
            // An earlier, allowed write overwrote the marker or removed the object.
            ["200", "403", "200", "holds"],
            ["200", "403", "404", "write as bob vulnerable suspected EFFECT"],
            ["404", "403", "404", "holds"],
        ];
        table(&rows, |[before, write, after, _]| {
            let delete = check("write", "DELETE /invoices/1", "ann: {access: served}, bob: {access: refused}");
            let answers =
                format!("write (before): ann {before}; write: bob {write}, ann 204; write (after bob): ann {after}");
            Run::without_liveness(&[IDENTITIES, &invoice("status: 404"), &delete], &[SOUND, &answers]).verdicts()
        });
    }

    #[test]
    fn a_write_that_took_effect_needs_no_twin() {
        let suite =
            [IDENTITIES, &invoice("status: 404"), &check("write", "POST /invoices/1/redact", "bob: {status: 404}")];
        let rows = [["200 +ann", "write as bob lacks a twin"], ["200", "write as bob vulnerable confirmed EFFECT"]];
        table(&rows, |[after, _]| {
            let answers = format!("write (before): ann 200 +ann; write: bob 404; write (after bob): ann {after}");
            Run::without_liveness(&suite, &[SOUND, &answers]).verdicts()
        });
    }

    #[test]
    fn a_step_that_breaks_the_same_read_gets_the_finding_in_place_of_that_read() {
        const EFFECT: &str = "s#write as bob vulnerable suspected EFFECT";
        let suite = "sequences:
          - id: s
            steps:
              - role: setup
                as: ann
                request: {path: /users/1}
                expect: &intact {status: 200, contains_fields: {/role: member}}
              - {id: write, as: bob, request: {method: PATCH, path: /users/1}, expect: {status: STATUS}}
              - {id: after, as: ann, request: {path: PATH}, expect: *intact}
            teardown: [{as: ann, request: {method: PATCH, path: /users/1}}]";
        // The columns are the write's status, which is as declared, and the path and the answer of the read after it.
        let rows = [
            ["403", "/users/1", "200 =/role", "holds"],
            ["403", "/users/1", "404", EFFECT],
            ["403", "/users/1", "200 json", EFFECT],
            ["200", "/users/1", "200 json", EFFECT],
            ["403", "/users/1", "503", "s#after as ann inconclusive n/a EXEC"],
            ["403", "/users/2", "404", "s#after as ann unexpected_denial ungraded DENIAL"],
        ];
        table(&rows, |[write, path, after, _]| {
            let suite = suite.replace("STATUS", write).replace("PATH", path);
            let answers =
                format!("s#1: ann 200 =/role; s#write: bob {write}; s#after: ann {after}; s#teardown-1: ann 200");
            Run::without_liveness(&[IDENTITIES, &suite], &[&answers]).verdicts()
        });
    }
}
