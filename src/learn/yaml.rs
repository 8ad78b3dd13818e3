//! Writes a learned suite for its reviewer: one line a step, with a remark wherever someone got in.

use std::path::Path;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::openings::Opening;
use super::suite::BY_LEARN;
use crate::syntax::{Comments, Format, one_line, yaml_document};
use crate::text::{listed, printable};

const ADVICE: &str = "\
# Each step is sent by every identity, about an object that `as` owns. `allow` says who is served, `sees` who may get
# the object's text, and `changes` whose write may take effect. Check those words, then delete each _generated_by.
";

const ON_COVERAGE: &str = "\
# `veridor coverage` and `veridor run --openapi` fail on any other operation that no step covers. To have an excused one
# tested, give what its `supply` names and run `veridor learn --update`.
";

pub fn text(file: &Value, coverage: Option<Value>, openings: &[Opening], path: &Path) -> String {
    if Format::of(path) == Format::Json {
        let mut file = file.clone();
        coverage.into_iter().for_each(|block| file["coverage"] = block);
        return format!("{file:#}\n");
    }
    let accounts = json!({"target": file["target"], "identities": file["identities"]});
    let as_an_item = |it: &Value| format!("  - {}\n", sequence(it, openings).replace('\n', "\n    "));
    let sequences: Vec<String> = file["sequences"].as_array().into_iter().flatten().map(as_an_item).collect();
    let mut body =
        format!("{}\n{ADVICE}sequences:\n{}", yaml_document(&accounts, &Comments::default()), sequences.join("\n"));
    if let Some(block) = coverage {
        body += &format!("\n{ON_COVERAGE}coverage:\n");
        body.extend(entries(&block, &|_, _| String::new()).lines().map(|line| format!("  {line}\n")));
    }
    heading(&body) + &body
}

/// Whether the text is a suite that `learn` wrote and nobody has changed.
pub fn is_unedited(text: &str) -> bool {
    text.split_once("\n\n").is_some_and(|(_, body)| text.starts_with(&heading(body)))
}

fn heading(body: &str) -> String {
    format!(
        "# Draft {} by `{BY_LEARN}`, which replaces it only while it is unchanged.\n\n",
        hex::encode(&Sha256::digest(body)[..4])
    )
}

/// Returns the lines of one sequence, without indentation.
pub fn sequence(sequence: &Value, openings: &[Opening]) -> String {
    let id = sequence["id"].as_str().unwrap_or_default();
    let remark = |step: Option<&str>| {
        let opening = openings.iter().find(|it| it.sequence == id && it.step.as_deref() == step);
        let text = |it: &Opening| {
            let which = if step.is_some() { String::new() } else { format!(" in {}", listed(&it.steps)) };
            format!("  # OPEN to {}{which}. If that is intended: {}: {}", listed(&it.identities), it.key, it.allow)
        };
        printable(&opening.map(text).unwrap_or_default()).into_owned()
    };
    let own_lines = |key: &str, value: &Value| match (key, value.as_array().map(Vec::as_slice)) {
        ("steps", Some(steps)) => {
            let line = |(at, step): (usize, &Value)| {
                format!("\n  - {}{}", step_line(id, steps, at), remark(step["id"].as_str()))
            };
            steps.iter().enumerate().map(line).collect()
        }
        ("teardown", Some([only])) => format!(" {}", one_line(only)),
        ("allow", _) => format!(" {}{}", one_line(value), remark(None)),
        _ => String::new(),
    };
    entries(sequence, &own_lines)
}

/// Writes a map with one line for each item of its lists, unless `own_lines` gives a key's text.
fn entries(map: &Value, own_lines: &dyn Fn(&str, &Value) -> String) -> String {
    let entry = |(key, value): (&String, &Value)| match (own_lines(key, value), value.as_array()) {
        (own, _) if !own.is_empty() => format!("{key}:{own}"),
        (_, Some(items)) if !items.is_empty() => {
            items.iter().fold(format!("{key}:"), |text, item| text + "\n  - " + &one_line(item))
        }
        _ => format!("{key}: {}", one_line(value)),
    };
    map.as_object().into_iter().flatten().map(entry).collect::<Vec<_>>().join("\n")
}

/// A witness that an earlier step sends is written as an alias of that step's request.
fn step_line(sequence: &str, steps: &[Value], position: usize) -> String {
    let anchor = |step: &Value| format!("{sequence}-{}", step["id"].as_str().unwrap_or_default());
    let is_witness = |request: &Value| steps[position + 1..].iter().any(|later| later["witness"] == *request);
    let entry =
        |(key, value): (&String, &Value)| match (&**key, steps[..position].iter().find(|it| it["request"] == *value)) {
            ("witness", Some(read)) => format!("witness: *{}", anchor(read)),
            ("request", None) if is_witness(value) => {
                format!("request: &{} {}", anchor(&steps[position]), one_line(value))
            }
            _ => format!("{key}: {}", one_line(value)),
        };
    format!(
        "{{{}}}",
        steps[position].as_object().into_iter().flat_map(Map::iter).map(entry).collect::<Vec<_>>().join(", ")
    )
}
