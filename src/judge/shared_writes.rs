//! Judges the writes of shared steps by their witnesses, and what follows once an outsider has destroyed the object.

use super::effects::{BrokenRead, report_effect, report_unknown_effect};
use super::evidence::Evidence;
use super::finding::{Finding, Verdict};
use super::unproven::{Doubts, Unproven};
use crate::cell::Cell;
use crate::observation::Observation;
use crate::suite::{Check, Sequence, Step, StepRole};
use crate::text::{Name, listed};

/// How the owner's read of the object differs after a write.
pub enum Change {
    None,
    /// One of the two reads was not answered in full.
    Unknown,
    Marker(String),
    /// The object is no longer served, or a field that the write sends or the step watches has another value.
    Other(String),
}

pub fn judge(sequence: &Sequence, evidence: &Evidence, findings: &mut Vec<Finding>, doubts: &mut Doubts) {
    for (position, step) in sequence.steps.iter().enumerate() {
        let write = &step.check;
        let Some(owner) = write.owner().filter(|_| !write.request.is_read() && step.role == StepRole::Assert) else {
            continue;
        };
        for (writer, expected) in write.in_sending_order().into_iter().filter(|(_, it)| it.is_watched()) {
            let (cell, answer) = (Cell::new(&write.id, writer), &evidence.answer(&write.id, writer).last);
            let mut effect = |seen: String, is_by_marker| {
                let read =
                    BrokenRead { cell: Cell::new(&write.witness_subject(Some(writer)), owner), seen, is_by_marker };
                report_effect(write, writer, vec![read], evidence, findings);
            };
            match change_by(step, writer, evidence).filter(|_| answer.was_sent()) {
                Some(Change::Marker(how)) => effect(format!("in the read of {owner}, {how}"), true),
                Some(Change::Other(how)) => effect(format!("in the read of {owner}, {how}"), false),
                Some(Change::Unknown) => {
                    report_unknown_effect(write, writer, "its witness was not answered in full", evidence, findings)
                }
                Some(Change::None) if expected.has_no_effect && !findings.iter().any(|it| it.cell == cell) => {
                    if matches!(change_by(step, owner, evidence), Some(Change::None | Change::Unknown)) {
                        doubt_the_witness(write, cell.clone(), doubts);
                    }
                }
                Some(Change::None) | None => {}
            }
            if findings.iter().any(|it| it.cell == cell && it.verdict == Verdict::Vulnerable)
                && destroyed_it(step, writer, evidence)
            {
                return leave_unproven(&sequence.steps[position..], &cell, findings, doubts);
            }
        }
    }
}

/// Compares the witness before and after this sender's write. Returns `None` if the step has no witness.
pub fn change_by(step: &Step, writer: &Name, evidence: &Evidence) -> Option<Change> {
    let (before, after) = reads_around(&step.check, writer, evidence)?;
    // A 401 shows that the owner was signed out, and says nothing about the object.
    let is_whole = |read: &Observation| read.access.is_answer() && read.scan_complete && read.status != Some(401);
    if !is_whole(before) || !is_whole(after) {
        return Some(Change::Unknown);
    }
    let mut owners = step.check.sharing.iter().flat_map(|sharing| &sharing.markers);
    let fields = |read: &Observation| read.fields.iter().flat_map(|it| it.equal.clone()).collect::<Vec<_>>();
    let (was, is) = (fields(before), fields(after));
    let changed: Vec<&String> = was.iter().chain(&is).filter(|it| was.contains(it) != is.contains(it)).collect();
    Some(if let Some(own) = step.markers.get(writer).filter(|it| after.saw(it) && !before.saw(it)) {
        Change::Marker(format!("the marker {own} appeared"))
    } else if let Some(lost) = owners.find(|it| before.saw(it) && !after.saw(it)) {
        Change::Marker(format!("the marker {lost} is gone ({after})"))
    } else if before.access.is_served() != after.access.is_served() {
        Change::Other(format!("{before} became {after}"))
    } else if !changed.is_empty() {
        Change::Other(format!("{} changed", listed(changed)))
    } else {
        Change::None
    })
}

fn reads_around<'e>(
    write: &Check,
    writer: &Name,
    evidence: &'e Evidence,
) -> Option<(&'e Observation, &'e Observation)> {
    let owner = write.shared_witness().and(write.owner())?;
    let senders = write.in_sending_order().into_iter().map(|(name, _)| name);
    let read = |after| &evidence.answer(&write.witness_subject(after), owner).last;
    Some((read(senders.take_while(|name| *name != writer).last()), read(Some(writer))))
}

fn doubt_the_witness(write: &Check, cell: Cell, doubts: &mut Doubts) {
    let why = "the owner's own write did not change the witness, so it would not show this one. Put `${marker}` into \
               the write, or name a `witness` that shows what it changes";
    doubts.add_without_twin(cell, why.to_owned(), write.accept_unproven.as_ref());
}

fn destroyed_it(step: &Step, writer: &Name, evidence: &Evidence) -> bool {
    let (write, answer) = (&step.check, |name: &Name| &evidence.answer(&step.check.id, name).last);
    let is_gone = reads_around(write, writer, evidence)
        .is_some_and(|(before, after)| before.access.is_served() && after.access.is_withheld());
    let took_effect = matches!(change_by(step, writer, evidence), Some(Change::Marker(_) | Change::Other(_)));
    let owner_came_too_late =
        !answer(step.sender().0).access.is_served() && (took_effect || answer(writer).access.is_served());
    is_gone || owner_came_too_late || (took_effect && &*write.request.method == "DELETE")
}

/// The probes after the write that destroyed the object show nothing, unless they were served what they should not be.
fn leave_unproven(steps: &[Step], destroyer: &Cell, findings: &mut Vec<Finding>, doubts: &mut Doubts) {
    let asserts = steps.iter().filter(|step| step.role == StepRole::Assert).map(|step| &step.check);
    let cells =
        asserts.flat_map(|check| check.in_sending_order().into_iter().map(|(name, _)| Cell::new(&check.id, name)));
    let mut later: Vec<Cell> = cells.skip_while(|cell| cell != destroyer).skip(1).collect();
    later.retain(|cell| !findings.iter().any(|it| it.cell == *cell && it.verdict == Verdict::Vulnerable));
    findings.retain(|finding| !later.contains(&finding.cell));
    doubts.unproven.retain(|unproven| !later.contains(&unproven.cell));
    doubts.accepted.retain(|accepted| !later.contains(&accepted.cell));
    let why = format!("{destroyer} had destroyed the object. They are measured again once that is fixed");
    let unproven = |cell| Unproven { cell, lacks_proof_of_life: false, lacks_twin: Some(why.clone()) };
    doubts.unproven.extend(later.into_iter().map(unproven));
}
