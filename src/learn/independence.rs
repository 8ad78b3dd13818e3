//! Chooses the sequences that are worth trying side by side: those that write only to objects of their own.

use std::collections::HashSet;

use crate::suite::{Capture, Check, MARKER, Part, Request, Sequence, Step, UNIQUE, UUID};

/// What the replays have shown.
pub struct Seen<'s> {
    pub has_a_list_as_witness: &'s dyn Fn(&Check) -> bool,
    pub captures_a_constant: &'s dyn Fn(&Step) -> bool,
}

/// Sorts a sequence's steps by whether they concern objects that it has made.
struct Ownership<'s> {
    own_captures: Vec<&'s String>,
    /// The reads that capture from something that other sequences see too, such as the account's name.
    shared_captures: Vec<&'s Step>,
}

impl<'s> Ownership<'s> {
    fn of(sequence: &'s Sequence) -> Self {
        let mut found = Self { own_captures: Vec::new(), shared_captures: Vec::new() };
        for step in sequence.steps.iter().filter(|step| !step.capture.is_empty()) {
            if step.check.request.is_read() && !found.is_own(&step.check.request) {
                found.shared_captures.push(step);
            } else {
                found.own_captures.extend(step.capture.keys());
            }
        }
        found
    }

    fn is_own(&self, request: &Request) -> bool {
        let is_captured = |part: &Part<'_>, name: &str| part.refers_to(name) || *part == Part::Caller(name);
        request.parts().iter().any(|part| self.own_captures.iter().any(|name| is_captured(part, name)))
    }
}

/// A trial shows only the overlaps that happen in it, so a sequence that shares anything with others is not tried.
fn keeps_to_its_own_objects(sequence: &Sequence, seen: &Seen<'_>) -> bool {
    let ownership = Ownership::of(sequence);
    let makes_a_new_one = |step: &Step| {
        let is_fresh = |part: &Part<'_>| [UNIQUE, UUID, MARKER].iter().any(|name| part.refers_to(name));
        // A target may give a new object the id of a removed one, so only a POST may keep answering with the same id.
        let is_an_update = &*step.check.request.method != "POST" && (seen.captures_a_constant)(step);
        !step.capture.is_empty() && !is_an_update && step.check.request.parts().iter().any(is_fresh)
    };
    // A field of what others write to changes by itself. A list has none of the fields that a payload sends.
    let watches_a_shared_read = |check: &Check| {
        let Some(witness) = check.shared_witness() else { return false };
        let has_a_watch = check.sharing.as_ref().is_some_and(|it| !it.watch.is_empty());
        let compares_the_payload = !witness.expected.contains_fields.is_empty() && !(seen.has_a_list_as_witness)(check);
        !ownership.is_own(&witness.request) && (has_a_watch || compares_the_payload)
    };
    let is_safe = |step: &Step| {
        let request = &step.check.request;
        (request.is_read() || ownership.is_own(request) || makes_a_new_one(step)) && !watches_a_shared_read(&step.check)
    };
    // What a shared read gives, such as the newest object or any row of a list, may be another sequence's.
    let is_nobodys = |step: &&Step| step.capture.values().all(names_a_member) && (seen.captures_a_constant)(step);
    ownership.shared_captures.iter().all(is_nobodys) && sequence.steps.iter().chain(&sequence.teardown).all(is_safe)
}

fn names_a_member(capture: &Capture) -> bool {
    matches!(capture, Capture::JsonPath(path) if !path.as_written().contains(['[', '*']))
}

/// The text of each POST that captures nothing. Such an action often sets something that an account has only one of,
/// such as a running timer, and two that overlap undo each other only if their timing is just so.
fn actions(sequence: &Sequence) -> HashSet<Vec<&str>> {
    let requests = sequence.steps.iter().filter(|step| step.capture.is_empty()).map(|step| &step.check.request);
    let literal = |part| if let Part::Literal(text) = part { Some(text) } else { None };
    let posts = requests.filter(|request| &*request.method == "POST" && !request.is_read());
    posts.map(|request| request.parts().into_iter().filter_map(literal).collect()).collect()
}

/// Returns the ids of the sequences to try. Of those that send the same action, only the first is.
pub fn candidates<'s>(sequences: &'s [Sequence], seen: &Seen<'_>) -> HashSet<&'s str> {
    let (mut ids, mut taken) = (HashSet::new(), HashSet::new());
    for sequence in sequences.iter().filter(|it| keeps_to_its_own_objects(it, seen)) {
        let actions = actions(sequence);
        if actions.is_disjoint(&taken) {
            taken.extend(actions);
            ids.insert(&*sequence.id);
        }
    }
    ids
}

#[cfg(test)]
mod tests {
    use super::{Seen, candidates};
    use crate::judge::testing::{IDENTITIES, declaration, table};

    /// Two sequences that each create a note and then send these steps. `/notes` is a list, and `/me` never changes.
    fn tried(steps: &str) -> String {
        let sequence = |id: &str| {
            format!(
                "  - {{id: {id}, as: ann, allow: owner, steps: [{{id: create, role: setup, capture: {{note: $.id}}, \
                 request: {{method: POST, path: /notes, json: {{text: '${{marker}}'}}}}}}, {steps}]}}"
            )
        };
        let declaration = declaration(&[IDENTITIES, "sequences:", &sequence("a"), &sequence("b")]);
        let seen = Seen {
            has_a_list_as_witness: &|check| check.shared_witness().is_some_and(|it| it.request.route() == "/notes"),
            captures_a_constant: &|step| step.check.request.route() == "/me",
        };
        let mut ids = Vec::from_iter(candidates(&declaration.sequences, &seen));
        ids.sort_unstable();
        ids.join(" ")
    }

    #[test]
    fn only_sequences_that_keep_to_their_own_objects_are_tried() {
        let put = |path: &str, more: &str| {
            format!("{{id: put, request: {{method: PUT, path: '{path}', json: {{pinned: true}}}}, {more}}}")
        };
        let after_capturing = |path: &str, json_path: &str, step: String| {
            format!("{{id: get, role: setup, request: {{path: {path}}}, capture: {{other: '{json_path}'}}}}, {step}")
        };
        let own = |more| put("/notes/${note}", more);
        let rows = [
            [&*own(""), "a b"],
            ["{id: list, request: {path: /notes}}", "a b"],
            [&put("/settings", ""), ""],
            ["{id: put, capture: {me: $.id}, request: {method: PUT, path: /me, json: {bio: '${marker}'}}}", ""],
            ["{id: put, capture: {key: $.id}, request: {method: PUT, path: '/keys/${unique}'}}", "a b"],
            [&own("witness: {path: /notes}"), "a b"],
            [&own("witness: {path: /notes}, watch: {/total: 1}"), ""],
            [&own("witness: {path: /me}"), ""],
            [&after_capturing("/me", "$.name", put("/notes/${note}/readers/${other}", "")), "a b"],
            [&after_capturing("/me", "$.name", put("/users/${other}", "")), ""],
            [&after_capturing("/me", "$.teams[0].id", own("")), ""],
            [&after_capturing("/notes/newest", "$.id", own("")), ""],
            ["{id: start, request: {method: POST, path: '/notes/${note}/timer'}}", "a"],
        ];
        table(&rows, |[steps, _]| tried(steps));
    }
}
