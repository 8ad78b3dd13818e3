//! Works out what each read with `wait_seconds` waits for, from its place among the other requests.

use crate::execute::Wait;
use crate::suite::{Check, Declaration, Expectation, MARKER, MARKER_PREFIX, Part, Sequence, Step};

pub fn of_check(check: &Check) -> Option<Wait> {
    let wait = Wait::longest([&check.request])?;
    // The most entitled identity sends first.
    Some(Wait { follows_a_reader: check.most_entitled_served().is_some_and(|(_, it)| shows_all(it, check)), ..wait })
}

pub fn of_step(declaration: &Declaration, sequence: &Sequence, step: &Step) -> Option<Wait> {
    let earlier = &sequence.steps[..sequence.steps.iter().position(|it| it.check.id == step.check.id)?];
    let (sender, expected) = step.sender();
    let is_the_same_read = |other: &Step| declaration.is_same_request(&other.check.request, &step.check.request);
    let is_a_write = |step: &Step| !step.check.request.is_read();

    let before = earlier.iter().rposition(|it| it.sender().0 == sender && is_the_same_read(it));
    let before = before.filter(|&at| earlier[at].sender().1.to_string() == expected.to_string());
    let watched = before.map_or(&[][..], |at| &earlier[at..]).iter().filter(|it| is_a_write(it));
    let wait = Wait::longest(watched.clone().chain([step]).map(|it| &it.check.request))?;

    let last_change = earlier.iter().rposition(|it| is_a_write(it) && it.sender().1.declares_success());
    let plants = |step: &Step| {
        let is_a_marker = |name: &str| name == MARKER || name.starts_with(MARKER_PREFIX);
        step.check.request.parts().iter().any(|part| matches!(part, Part::Variable(name) if is_a_marker(name)))
    };
    let is_part_of_creating =
        |at: usize| at == 0 || !earlier[at].capture.is_empty() || earlier.iter().position(plants) == Some(at);
    let mut since = earlier[last_change.unwrap_or_default()..].iter();
    Some(Wait {
        watches_a_write: watched.count() > 0,
        follows_a_reader: step.check.sharing.is_some()
            || since.any(|it| is_the_same_read(it) && shows_all(it.sender().1, &step.check)),
        // The write that creates an object takes nothing away, and an object that is open at first is a flaw.
        may_see_access_end: before.is_none() && last_change.is_some_and(|at| !is_part_of_creating(at)),
        ..wait
    })
}

/// Whether a reader with this expectation waits until it has received everything that the check withholds from others.
fn shows_all(reader: &Expectation, check: &Check) -> bool {
    let is_shown = |other: &Expectation| {
        other.excludes_fields.is_empty() && other.excludes_marker.iter().all(|it| reader.contains_marker.contains(it))
    };
    reader.must_be_served() && check.expect.values().all(is_shown)
}

#[cfg(test)]
mod tests {
    use super::of_step;
    use crate::judge::testing::{IDENTITIES, declaration, table};

    #[test]
    fn what_a_step_waits_for_follows_from_the_steps_before_it() {
        // Each step is `SENDER METHOD STATUS [SECONDS]`. A POST captures an id, and a PATCH plants the marker.
        let rows = [
            ["ann POST 201, ann GET 200", "none"],
            ["ann POST 201, ann GET 200 3", "3"],
            ["ann POST 201, bob GET 404 3", "3"],
            ["ann POST 201, ann GET 200 3, bob GET 404 3", "3 after a reader"],
            ["ann POST 201, ann GET 200 3, ann PUT 200, bob GET 404 3", "3 may end"],
            ["ann PUT 200, bob GET 404 3", "3"],
            ["ann POST 201, ann PATCH 200, bob GET 404 3", "3"],
            ["ann PUT 200, bob GET 200 3, ann DELETE 204, bob GET 404 3", "3 may end"],
            ["ann POST 201, bob GET 404 3, ann PUT 200, bob GET 404 3", "3 watches"],
            ["ann POST 201, ann GET 200, bob DELETE 403 5, ann GET 200", "5 watches after a reader"],
            ["ann POST 201, ann GET 200 3, bob DELETE 403, ann GET 200 3", "3 watches after a reader"],
        ];
        table(&rows, |[steps, _]| {
            let step = |step: &str| {
                let words: Vec<&str> = step.split(' ').collect();
                let wait = words.get(3).map(|seconds| format!("wait_seconds: {seconds}")).unwrap_or_default();
                let wait = if words[1] == "PATCH" { "json: '${marker:ann}'".to_owned() } else { wait };
                let capture = if words[1] == "POST" { "capture: {id: $.id}" } else { "" };
                let (sender, method, status) = (words[0], words[1], words[2]);
                format!(
                    "{{as: {sender}, request: {{method: {method}, path: /a, {wait}}}, expect: {{status: {status}}}, {capture}}}"
                )
            };
            let steps = steps.split(", ").map(step).collect::<Vec<_>>().join(", ");
            let declaration = declaration(&[IDENTITIES, &format!("sequences: {{id: s, steps: [{steps}]}}")]);
            let sequence = &declaration.sequences[0];
            of_step(&declaration, sequence, sequence.steps.last().unwrap()).map_or("none".to_owned(), |wait| {
                let words = [
                    (wait.watches_a_write, " watches"),
                    (wait.follows_a_reader, " after a reader"),
                    (wait.may_see_access_end, " may end"),
                ];
                wait.length.as_secs().to_string() + &words.iter().filter(|it| it.0).map(|it| it.1).collect::<String>()
            })
        });
    }
}
