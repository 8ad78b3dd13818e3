//! Marks the sequences that get the same answers side by side as they got one at a time.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::independence::{self, Seen};
use super::replay::{Replayer, Round, Stop};
use crate::cell::Cell;
use crate::observation::Access;
use crate::suite::{Check, Sequence};
use crate::text::Name;

const MAX_TRIALS: usize = 3;

pub enum Trial {
    /// Too few sequences could overlap, or the user allows one job.
    Untried,
    /// The file, with `concurrent: true` where a whole run has shown that to work.
    Agreed(Value),
    /// No choice of sequences gave the answers of one at a time.
    Differed,
}

/// What a round says about one sequence.
#[derive(PartialEq)]
struct Outcome<'r> {
    /// Each sender's access, and whether it took several attempts.
    answers: Vec<(Access, bool)>,
    findings: BTreeSet<&'r String>,
    unproven: BTreeSet<&'r Cell>,
}

fn outcome<'r>(sequence: &Sequence, Round { evidence, judgement, .. }: &'r Round) -> Outcome<'r> {
    let checks = sequence.steps.iter().chain(&sequence.teardown).map(|step| &step.check);
    let answers = checks.flat_map(|check| check.expect.keys().map(|sender| evidence.answer(&check.id, sender)));
    let prefix = format!("{}#", sequence.id);
    let is_own = |cell: &Cell| cell.subject.starts_with(&prefix);
    Outcome {
        answers: answers.map(|answer| (answer.access(), answer.attempts > 1)).collect(),
        findings: judgement.findings.iter().filter(|it| is_own(&it.cell)).map(|it| &it.id).collect(),
        unproven: judgement.unproven.iter().map(|it| &it.cell).filter(|cell| is_own(cell)).collect(),
    }
}

/// Returns the ids of the sequences that fared otherwise in the later round.
pub fn differing<'r>(earlier: &'r Round, later: &Round) -> Vec<&'r str> {
    let differs = |it: &&Sequence| outcome(it, earlier) != outcome(it, later);
    earlier.declaration.sequences.iter().filter(differs).map(|it| &*it.id).collect()
}

/// The concurrent sequences go first, since any other sequence between two of them would keep them apart.
fn with_concurrent(file: &Value, ids: &HashSet<&str>) -> Value {
    let mut file = file.clone();
    let is_listed = |sequence: &Value| sequence["id"].as_str().is_some_and(|id| ids.contains(id));
    if let Some(sequences) = file["sequences"].as_array_mut() {
        sequences.sort_by_key(|sequence| !is_listed(sequence));
        for keys in sequences.iter_mut().filter(|it| is_listed(it)).filter_map(Value::as_object_mut) {
            let before_the_steps = keys.keys().position(|key| key == "steps").unwrap_or(keys.len());
            keys.shift_insert(before_the_steps, "concurrent".to_owned(), true.into());
        }
    }
    file
}

/// `alone` is the file's run without any overlap.
pub fn try_side_by_side(file: &Value, alone: &Round, replayer: &Replayer<'_>) -> Result<Trial, Stop> {
    let witness_after = |check: &Check, owner: &Name| alone.glance(&check.witness_subject(Some(owner)), owner);
    let seen = Seen {
        has_a_list_as_witness: &|check| check.owner().is_some_and(|owner| witness_after(check, owner).rows.is_some()),
        captures_a_constant: &|step| replayer.captures.borrow().is_constant(&step.check.id, step.sender().0),
    };
    let mut ids = independence::candidates(&alone.declaration.sequences, &seen);
    if ids.len() < 2 || !replayer.may_overlap() {
        return Ok(Trial::Untried);
    }
    for _ in 0..MAX_TRIALS {
        let marked = with_concurrent(file, &ids);
        let together = replayer.send_side_by_side(&marked)?;
        let differing = differing(alone, &together);
        let is_new = |subject: &Name| !alone.judgement.unclean_teardowns.iter().any(|it| it.step == *subject);
        let left_behind = Vec::from_iter(together.judgement.unclean_teardowns.iter().filter(|it| is_new(&it.step)));
        if differing.is_empty() && left_behind.is_empty() {
            return Ok(Trial::Agreed(marked));
        }
        if !differing.is_empty() {
            replayer.context.progress.notice(&format!("answered otherwise side by side: {}", differing.join(", ")));
        }
        left_behind.iter().for_each(|it| replayer.context.progress.notice(&it.teardown_warning()));
        let set_apart = differing.iter().filter(|id| ids.remove(**id)).count();
        if !left_behind.is_empty() || set_apart == 0 || ids.len() < 2 {
            break;
        }
    }
    Ok(Trial::Differed)
}
