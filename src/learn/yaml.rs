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

pub fn text(file: &Value, openings: &[Opening], path: &Path) -> String {
    if Format::of(path) == Format::Json {
        return format!("{file:#}\n");
    }
    let accounts = json!({"target": file["target"], "identities": file["identities"]});
    let sequences = file["sequences"].as_array().into_iter().flatten().map(|it| sequence(it, openings));
    let body = format!(
        "{}\n{ADVICE}sequences:\n{}",
        yaml_document(&accounts, &Comments::default()),
        sequences.collect::<Vec<_>>().join("\n")
    );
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

fn sequence(sequence: &Value, openings: &[Opening]) -> String {
    let id = sequence["id"].as_str().unwrap_or_default();
    let remark = |step: Option<&str>| {
        let opening = openings.iter().find(|it| it.sequence == id && it.step.as_deref() == step);
        let text = |it: &Opening| {
            let which = if step.is_some() { String::new() } else { format!(" in {}", listed(&it.steps)) };
            format!("  # OPEN to {}{which}. If that is intended: {}: {}", listed(&it.identities), it.key, it.allow)
        };
        printable(&opening.map(text).unwrap_or_default()).into_owned()
    };
    let mut text = String::new();
    for (key, value) in sequence.as_object().into_iter().flatten() {
        text += if text.is_empty() { "  - " } else { "    " };
        match (&**key, value.as_array().map(Vec::as_slice)) {
            ("steps", Some(steps)) => {
                text += "steps:\n";
                for (position, step) in steps.iter().enumerate() {
                    text += &format!("      - {}{}\n", step_line(id, steps, position), remark(step["id"].as_str()));
                }
            }
            ("teardown", Some([only])) => text += &format!("teardown: {}\n", one_line(only)),
            ("teardown", Some(entries)) => {
                text += "teardown:\n";
                text.extend(entries.iter().map(|entry| format!("      - {}\n", one_line(entry))));
            }
            _ => {
                text += &format!(
                    "{key}: {}{}\n",
                    one_line(value),
                    if key == "allow" { remark(None) } else { String::new() }
                )
            }
        }
    }
    text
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
