//! Decides whether a teardown may have left something on the target.

use super::evidence::Evidence;
use super::sequence::{StepFailure, answer_to, describe_failure, holds};
use crate::observation::{Access, Observation, Reason};
use crate::suite::{Check, DEFAULT_TEARDOWN_STATUSES, Leftover, Selection, Sequence, Step};
use crate::text::Name;

pub fn unclean_teardowns(selection: &Selection<'_>, sequence: &Sequence, evidence: &Evidence) -> Vec<StepFailure> {
    let may_have_made_something = |step: &Step| may_have_had_an_effect(answer_to(step, evidence));
    let failure = |entry: &Step| {
        if let Some(leftover) = &entry.leftover {
            return left_by_another(entry, leftover, evidence);
        }
        let is_unclean = match answer_to(entry, evidence).reason {
            Some(Reason::Skipped) => false,
            Some(Reason::MissingValue) => sequence.sources_of(&entry.check).any(may_have_made_something),
            _ if holds(entry, evidence) => return missed_its_object(selection, sequence, entry, evidence),
            _ => sequence.steps.iter().any(may_have_made_something),
        };
        is_unclean.then(|| describe_failure(entry, evidence))
    };
    sequence.teardown.iter().filter_map(failure).collect()
}

/// The owner's attempt is the last, so only that one is reported.
fn left_by_another(entry: &Step, leftover: &Leftover, evidence: &Evidence) -> Option<StepFailure> {
    let makers_attempt = evidence.answer(leftover.after.as_ref()?, &leftover.maker);
    let was_made = evidence.answer(&leftover.step, &leftover.maker).access().is_served();
    let was_removed = makers_attempt.access().is_served() || holds(entry, evidence);
    (was_made && !was_removed).then(|| describe_failure(entry, evidence))
}

fn may_have_had_an_effect(answer: &Observation) -> bool {
    let was_rejected = answer.access == Access::Refused || answer.status.is_some_and(|it| (400..500).contains(&it));
    answer.may_have_arrived() && !was_rejected
}

fn is_not_found(answer: &Observation) -> bool {
    matches!(answer.status, Some(404 | 410))
}

/// A teardown that finds nothing, where something was made and nothing removed it, has probably asked in the wrong place.
fn missed_its_object(
    selection: &Selection<'_>,
    sequence: &Sequence,
    entry: &Step,
    evidence: &Evidence,
) -> Option<StepFailure> {
    let ((sender, expected), answer) = (entry.sender(), answer_to(entry, evidence));
    if !is_not_found(answer) || expected.status != DEFAULT_TEARDOWN_STATUSES {
        return None;
    }
    let sources = origins_of(sequence, &entry.check);
    let is_a_source = |check: &Check| sources.contains(&&check.id);
    let made_it = |step: &&Step| {
        !step.check.request.is_read()
            && answer_to(step, evidence).access.is_served()
            && (sources.is_empty() || is_a_source(&step.check))
    };
    let maker = sequence.steps.iter().find(made_it)?;

    let later_steps = sequence.steps.iter().skip_while(|step| step.check.id != maker.check.id).skip(1);
    let later_steps = later_steps.filter(|step| step.capture.is_empty()).map(|step| &step.check);
    let users = selection.checks.iter().copied().filter(|check| check.uses.as_ref() == Some(&sequence.id));
    let earlier_entries = sequence.teardown.iter().map(|it| &it.check).take_while(|it| it.id != entry.check.id);
    // A request about another object, or about a part of this one, takes a capture that this entry does not depend on.
    let is_about_it = |check: &&Check| match sequence.sources_of(check).collect::<Vec<_>>()[..] {
        [] => sources.is_empty() || &*check.request.method == "DELETE",
        ref own => own.iter().all(|step| is_a_source(&step.check)),
    };
    let may_have_removed_it = |check: &Check| {
        let mut answers =
            check.expect.iter().map(|(name, expected)| (expected, &evidence.answer(&check.id, name).last));
        answers.any(|(expected, answer)| match &*check.request.method {
            // A refused write may have removed it too, which then shows in a read.
            _ if check.request.is_read() => expected.must_be_served() && is_not_found(answer),
            "PUT" | "PATCH" => false,
            _ => may_have_had_an_effect(answer) && answer.status != Some(201),
        })
    };
    let about_it: Vec<&Check> = later_steps.chain(users).chain(earlier_entries).filter(is_about_it).collect();
    // A POST may remove something or not. It did not if the object was still served afterwards.
    let shows_it = |check: &&Check| {
        let mut answers = check.expect.keys().map(|name| evidence.answer(&check.id, name));
        check.request.is_read()
            && sequence.sources_of(check).next().is_some()
            && answers.any(|it| it.access().is_served())
    };
    let last_shown = about_it.iter().rposition(shows_it).unwrap_or_default();
    let candidates =
        about_it.iter().enumerate().filter(|(at, it)| *at >= last_shown || &*it.request.method == "DELETE");
    let was_removed = candidates.map(|(_, check)| *check).any(may_have_removed_it);
    (!was_removed).then(|| StepFailure {
        step: entry.check.id.clone(),
        message: format!(
            "{} ({} as {sender}) got {answer}, although no step removed what {} made; check its path and its sender",
            entry.check.id, entry.check.request, maker.check.id
        ),
    })
}

/// The ids of the steps whose captures the check takes, and of the steps whose captures those take.
fn origins_of<'s>(sequence: &'s Sequence, check: &'s Check) -> Vec<&'s Name> {
    let mut origins: Vec<&Name> = sequence.sources_of(check).map(|step| &step.check.id).collect();
    for step in sequence.steps.iter().rev() {
        if origins.contains(&&step.check.id) {
            origins.extend(sequence.sources_of(&step.check).map(|source| &source.check.id));
        }
    }
    origins
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, table};

    #[test]
    fn a_404_is_clean_only_if_something_may_have_removed_the_object() {
        // Ann makes a folder and a document in it. Each later request is `METHOD PATH ANSWER`, and `>` marks teardown.
        let rows = [
            [">DELETE /d/${doc} 404", "unclean"],
            [">DELETE /d/${doc} 410", "unclean"],
            ["DELETE /d/${doc} 204, >DELETE /d/${doc} 404", "clean"],
            ["POST /d/${doc}/trash 200, >DELETE /d/${doc} 404", "clean"],
            ["POST /d/${doc}/share 200, GET /d/${doc} 200, >DELETE /d/${doc} 404", "unclean"],
            ["DELETE /d/${doc} timeout, >DELETE /d/${doc} 404", "clean"],
            ["DELETE /d/${doc} 403, >DELETE /d/${doc} 404", "unclean"],
            ["DELETE /d/${doc} 403, GET /d/${doc} 404, >DELETE /d/${doc} 404", "clean"],
            ["PATCH /d/${doc} 200, >DELETE /d/${doc} 404", "unclean"],
            ["POST /d/${doc}/notes 201, >DELETE /d/${doc} 404", "unclean"],
            ["DELETE /d 204, >DELETE /d/${doc} 404", "clean"],
            [">DELETE /f/${folder} 204, >DELETE /d/${doc} 404", "clean"],
            [">DELETE /d/${doc} 204, >DELETE /f/${folder} 404", "unclean"],
            [">DELETE /fixed-name 404", "unclean"],
        ];
        table(&rows, |[requests, _]| {
            let mut steps = vec![
                "{role: setup, as: ann, request: {method: POST, path: /f}, capture: {folder: $.id}}".to_owned(),
                "{role: setup, as: ann, request: {method: POST, path: '/f/${folder}'}, capture: {doc: $.id}}"
                    .to_owned(),
            ];
            let (mut teardown, mut answers) = (Vec::new(), "s#1: ann 201; s#2: ann 201; ".to_owned());
            for request in requests.split(", ") {
                let [method, path, answer] = request.split(' ').collect::<Vec<_>>()[..] else { panic!("{request}") };
                let sent = format!("as: ann, request: {{method: {}, path: '{path}'}}", method.replace('>', ""));
                if method.starts_with('>') {
                    teardown.push(format!("{{{sent}}}"));
                    answers += &format!("s#teardown-{}: ann {answer}; ", teardown.len());
                } else {
                    steps.push(format!("{{{sent}, expect: {{access: served}}}}"));
                    answers += &format!("s#{}: ann {answer}; ", steps.len());
                }
            }
            let suite =
                format!("sequences: {{id: s, steps: [{}], teardown: [{}]}}", steps.join(", "), teardown.join(", "));
            let run = Run::without_liveness(&[IDENTITIES, &suite], &[&answers]);
            if run.judgement.unclean_teardowns.is_empty() { "clean" } else { "unclean" }.to_owned()
        });
    }
}
