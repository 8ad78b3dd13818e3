//! A declaration's parts in the form that a configuration file gives them.

mod identity;

use serde_json::{Value, json};

pub use identity::identity;

use crate::suite::{
    AnswerRule, Capture, Captures, Check, Expectation, JsonTest, Request, Sequence, Step, StepRole, Target, Template,
    WrittenAddress,
};

/// Gives the path of a local file as the configuration must write it.
type Relocated<'r> = &'r dyn Fn(&Template) -> String;

pub fn target(target: &Target, address: &WrittenAddress, relocated: Relocated<'_>) -> Value {
    let rules = |rules: &[AnswerRule]| unless_empty(rules.iter().map(answer_rule).collect());
    without_blanks(json!({
        "base_url": address.base_url,
        "environment": address.environment,
        "origins": unless_empty(json!(target.origins)),
        "headers": unless_empty(json!(target.headers)),
        "timeout_seconds": target.timeout_seconds,
        "teardown_timeout_seconds": target.teardown_timeout_seconds,
        "max_body_bytes": Some(target.max_body_bytes).filter(|cap| *cap != Target::DEFAULT_MAX_BODY_BYTES),
        "max_pages": target.max_pages,
        "ca_file": target.ca_file.as_ref().map(relocated),
        "bypass_cache": (!target.bypass_cache).then_some(false),
        "digests": (!target.digests).then_some(false),
        "denied_when": rules(&target.denied_when),
        "served_when": rules(&target.served_when),
    }))
}

pub fn check(check: &Check) -> Value {
    let expect: Value = check.expect.iter().map(|(identity, expected)| (&**identity, expectation(expected))).collect();
    without_blanks(json!({
        "id": check.id,
        "name": check.name,
        "_generated_by": check.generated.then_some("veridor"),
        "uses": check.uses,
        "witness": check.witness,
        "accept_unproven": check.accept_unproven,
        "request": request(&check.request),
        "expect": expect,
    }))
}

pub fn sequence(sequence: &Sequence) -> Value {
    let steps = |steps: &[Step]| steps.iter().map(|each| step(each, &sequence.id)).collect::<Value>();
    without_blanks(
        json!({"id": sequence.id, "name": sequence.name, "steps": steps(&sequence.steps), "teardown": steps(&sequence.teardown)}),
    )
}

fn step(step: &Step, sequence_id: &str) -> Value {
    let (identity, expected) = step.sender();

    without_blanks(json!({
        "id": step.check.id[sequence_id.len() + 1..],
        "role": Some(step.role).filter(|role| *role != StepRole::Teardown),
        "as": identity,
        "request": request(&step.check.request),
        "expect": expectation(expected),
        "capture": captures(&step.capture),
        "accept_unproven": step.check.accept_unproven,
    }))
}

fn captures(captures: &Captures) -> Value {
    unless_empty(captures.iter().map(|(name, source)| (name, capture(source))).collect())
}

fn capture(capture: &Capture) -> Value {
    match capture {
        Capture::JsonPath(path) => json!(path),
        Capture::JsonPointer(pointer) => json!({"from": "json_pointer", "pointer": pointer}),
        Capture::Cookie(name) => json!({"from": "cookie", "name": name}),
        Capture::Header(name) => json!({"from": "header", "name": name}),
        Capture::HtmlMeta(name) => json!({"from": "html_meta", "name": name}),
        Capture::HtmlInput(name) => json!({"from": "html_input", "name": name}),
    }
}

fn request(request: &Request) -> Value {
    let rules =
        |rules: &Option<Vec<AnswerRule>>| rules.as_ref().map(|rules| rules.iter().map(answer_rule).collect::<Value>());
    let mut explicit = without_blanks(json!({
        "method": request.method,
        "path": request.path,
        "origin": request.origin,
        "headers": unless_empty(json!(request.headers)),
        "safe": request.safe.then_some(true),
        "paged": request.unpaged.then_some(false),
        "denied_when": rules(&request.denied_when),
        "served_when": rules(&request.served_when),
    }));
    if let (Value::Object(keys), Value::Object(payload)) = (&mut explicit, json!(request.payload)) {
        keys.extend(payload);
    }
    explicit
}

fn answer_rule(rule: &AnswerRule) -> Value {
    let status = Some(&rule.status).filter(|statuses| !statuses.is_empty());
    let mut explicit =
        without_blanks(json!({"status": status, "location": rule.location, "body_contains": rule.body_contains}));
    if let Some((pointer, test)) = &rule.json {
        explicit["json_pointer"] = json!(pointer);
        match test {
            JsonTest::Equals(value) => explicit["equals"] = value.clone(),
            JsonTest::Present(wanted) => explicit["present"] = json!(wanted),
        }
    }
    explicit
}

fn expectation(expected: &Expectation) -> Value {
    let mut explicit = json!(expected);
    explicit["at"] = Value::Null;
    without_blanks(explicit)
}

fn unless_empty(collection: Value) -> Value {
    if collection == json!([]) || collection == json!({}) { Value::Null } else { collection }
}

fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(keys) = &mut object {
        keys.retain(|_, value| !value.is_null());
    }
    object
}
