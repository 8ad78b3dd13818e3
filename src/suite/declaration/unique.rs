//! Decides what `${unique}` stands for in a request: a new name, or the name that an earlier step gave its object.

use super::{Check, Payload, Request, Sequence, Step, StepRole};
use crate::suite::json_template::GRAPHQL_KEY;
use crate::suite::template::{Part, Template, UNIQUE};

impl Sequence {
    /// Returns the earlier step whose name the check's `${unique}` stands for. Without one, it is a new name.
    pub fn naming_step(&self, check: &Check) -> Option<&Step> {
        let request = &check.request;
        if !request.has_unique() {
            return None;
        }
        let first = self.first_to_name(check)?;
        let captures = || self.steps.iter().any(|step| step.check.id == check.id && !step.capture.is_empty());
        if self.owner.is_some()
            && !request.is_read()
            && (!names_by_path(request) || puts_under_the_name(request))
            && captures()
        {
            return None;
        }
        // An operation that also serves as a teardown, as in RPC, may be about the object whatever it looks like.
        let creates_another = |request: &Request| {
            is_same_operation(request, &first.check.request)
                && !names_by_path(request)
                && !self.teardown.iter().any(|entry| is_same_operation(request, &entry.check.request))
        };
        if let Some(entry) = self.teardown.iter().find(|entry| entry.check.id == check.id) {
            let is_senders = |step: &&Step| step.sender().0 == entry.sender().0 && creates_another(&step.check.request);
            return self.steps.iter().find(is_senders).or(Some(first));
        }
        let is_setup = self.steps.iter().any(|step| step.check.id == check.id && step.role == StepRole::Setup);
        let finds_its_object_otherwise = || {
            let parts = request.parts();
            let mut captures = self.steps.iter().flat_map(|step| step.capture.keys());
            !names_by_path(request) && captures.any(|name| parts.iter().any(|part| part.refers_to(name)))
        };
        let is_new = !request.is_read() && (creates_another(request) || (!is_setup && finds_its_object_otherwise()));
        (!is_new).then_some(first)
    }

    /// Returns the first step before this check that has `${unique}`.
    pub fn first_to_name(&self, check: &Check) -> Option<&Step> {
        if self.steps.iter().any(|step| step.capture.contains_key(UNIQUE)) {
            return None;
        }
        let mut earlier = self.steps.iter().take_while(|step| step.check.id != check.id);
        earlier.find(|step| step.check.request.has_unique())
    }
}

fn names_by_path(request: &Request) -> bool {
    request.path.variables().any(|name| name == UNIQUE)
}

fn puts_under_the_name(request: &Request) -> bool {
    let last_segment = request.route().rsplit('/').next().unwrap_or_default();
    &*request.method == "PUT" && Template::parts_of(last_segment).any(|part| part == Part::Variable(UNIQUE))
}

fn is_same_operation<'r>(one: &'r Request, other: &'r Request) -> bool {
    let query = |request: &'r Request| match request.payload.as_deref() {
        Some(Payload::Json(json)) => json.get(GRAPHQL_KEY),
        _ => None,
    };
    (&one.method, one.route(), query(one)) == (&other.method, other.route(), query(other))
}

#[cfg(test)]
mod tests {
    use crate::suite::testing::{declaration, table};

    #[test]
    fn a_request_that_finds_the_object_by_its_name_gets_that_name_and_any_other_write_a_new_one() {
        const NAMED: &str = "json: {name: '${unique}'}";
        // The columns are a step after ann's POST /docs, and then the teardown, which `bob` or `ann` sends.
        let rows = [
            ["", "path: '/docs/${unique}'", "", "ann DELETE /docs", "s#1, s#1"],
            ["", "method: PUT, path: '/docs/${unique}'", NAMED, "ann DELETE /docs", "s#1, s#1"],
            ["", "method: POST, path: /docs/search, safe: true", NAMED, "ann DELETE /docs", "s#1, s#1"],
            ["", "method: POST, path: /docs/delete", NAMED, "ann DELETE /docs", "s#1, s#1"],
            ["", "method: POST, path: /docs", NAMED, "ann DELETE /docs", "new, s#1"],
            ["", "method: POST, path: /docs", NAMED, "bob DELETE /docs", "new, s#2"],
            ["role: setup,", "method: POST, path: /docs", NAMED, "bob DELETE /docs", "new, s#2"],
            ["", "method: POST, path: /docs", NAMED, "ann POST /docs", "s#1, s#1"],
            ["", "method: POST, path: '/docs/${id}/copy'", NAMED, "bob DELETE /docs", "new, s#1"],
            ["role: setup,", "method: POST, path: '/docs/${id}/notes'", NAMED, "ann DELETE /docs", "s#1, s#1"],
        ];
        table(&rows, |[role, request, payload, teardown, _]| {
            let [sender, method, path] = teardown.split(' ').collect::<Vec<_>>()[..] else { panic!("{teardown}") };
            let suite = format!(
                "identities: {{ann: {{headers: {{}}}}, bob: {{headers: {{}}}}}}
sequences:
  - id: s
    steps:
      - {{role: setup, as: ann, request: {{method: POST, path: /docs, {NAMED}}}, capture: {{id: $.id}}}}
      - {{{role} as: bob, request: {{{request}, {payload}}}, expect: {{status: 200}}}}
    teardown: {{as: {sender}, request: {{method: {method}, path: {path}, {NAMED}}}}}"
            );
            let sequence = &declaration(&[&suite]).sequences[0];
            assert!(sequence.naming_step(&sequence.steps[0].check).is_none());
            let named_by = |check| sequence.naming_step(check).map_or("new", |step| &step.check.id);
            [named_by(&sequence.steps[1].check), named_by(&sequence.teardown[0].check)].join(", ")
        });
    }
}
