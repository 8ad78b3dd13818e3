//! Marks the sequences that may run beside each other: those that write only to their own objects, and that get the
//! same answers side by side as they got one at a time.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::replay::{Replayer, Round, Stop};
use crate::cell::Cell;
use crate::observation::Access;
use crate::suite::{Check, MARKER, Part, Request, Sequence, Step, UNIQUE, UUID};
use crate::text::Name;

const MAX_TRIALS: usize = 3;

/// A trial shows only the overlaps that happen in it, so a sequence that shares anything with others is not tried.
fn keeps_to_its_own_objects(sequence: &Sequence) -> bool {
    let captures = Vec::from_iter(sequence.steps.iter().flat_map(|step| step.capture.keys()));
    let is_own = |request: &Request| {
        let is_captured = |part: &Part<'_>, name: &str| part.refers_to(name) || *part == Part::Caller(name);
        request.parts().iter().any(|part| captures.iter().any(|name| is_captured(part, name)))
    };
    let makes_a_new_one = |step: &Step| {
        let is_fresh = |part: &Part<'_>| [UNIQUE, UUID, MARKER].iter().any(|name| part.refers_to(name));
        !step.capture.is_empty() && step.check.request.parts().iter().any(is_fresh)
    };
    // A field of a list that others add to changes by itself.
    let watches_a_shared_read = |check: &Check| {
        check.shared_witness().is_some_and(|it| !is_own(&it.request) && !it.expected.contains_fields.is_empty())
    };
    // What a shared read gives, such as the newest row, may be another sequence's.
    let is_safe = |step: &Step| match &step.check.request {
        request if is_own(request) => !watches_a_shared_read(&step.check),
        request if request.is_read() => step.capture.is_empty(),
        _ => makes_a_new_one(step) && !watches_a_shared_read(&step.check),
    };
    sequence.steps.iter().chain(&sequence.teardown).all(is_safe)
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

/// Returns the file with `concurrent: true` where a whole run has shown that to work. `alone` is the file's run without.
pub fn mark(file: Value, alone: &Round, replayer: &Replayer<'_>) -> Result<Value, Stop> {
    let sequences = &alone.declaration.sequences;
    let mut ids: HashSet<&str> = sequences.iter().filter(|it| keeps_to_its_own_objects(it)).map(|it| &*it.id).collect();
    for _ in 0..MAX_TRIALS {
        if ids.len() < 2 {
            break;
        }
        let marked = with_concurrent(&file, &ids);
        let Some(together) = replayer.send_side_by_side(&marked)? else { break };
        let differing = Vec::from_iter(sequences.iter().filter(|it| outcome(it, alone) != outcome(it, &together)));
        if differing.is_empty() {
            return Ok(marked);
        }
        let names = Vec::from_iter(differing.iter().map(|it| &*it.id)).join(", ");
        replayer.context.progress.notice(&format!("answered otherwise side by side: {names}"));
        let is_new = |subject: &Name| !alone.judgement.unclean_teardowns.iter().any(|it| it.step == *subject);
        let left_behind = Vec::from_iter(together.judgement.unclean_teardowns.iter().filter(|it| is_new(&it.step)));
        left_behind.iter().for_each(|it| replayer.context.progress.notice(&it.teardown_warning()));
        if !left_behind.is_empty() || differing.iter().filter(|it| ids.remove(&*it.id)).count() == 0 {
            break;
        }
    }
    Ok(file)
}
