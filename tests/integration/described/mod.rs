//! `veridor learn --openapi` and `learn --update`.

mod leftovers;
mod limits;
mod payloads;
mod policy;
mod quirks;
mod safety;
mod update;

use serde_json::Value;

use crate::support::Outcome;

/// The operations that the report lists under this key, in alphabetical order.
fn listed(learned: &Outcome, key: &str) -> Vec<String> {
    let name = |it: &Value| it.get("operation").unwrap_or(it).as_str().unwrap().to_owned();
    let mut names: Vec<String> = learned.document["operations"][key].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_tested(learned: &Outcome, operations: &[&str]) {
    let tested = listed(learned, "tested");
    for operation in operations {
        assert!(tested.iter().any(|it| it == operation), "{operation} is not tested:\n{}", learned.stdout);
    }
}
