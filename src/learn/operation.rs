//! GraphQL and JSON-RPC, whose operations share one path and are told apart by their payloads.

use std::ops::Range;

use serde_json::{Value, json};

use crate::traffic::Payload;

#[derive(Clone)]
pub struct Operation {
    pub name: String,
    /// JSON-RPC does not say whether a method changes something.
    pub is_read: Option<bool>,
}

impl Operation {
    pub fn of(payload: &Payload) -> Option<Self> {
        let Payload::Json(body) = payload else { return None };
        if let Some(method) = body["method"].as_str().filter(|_| body.get("jsonrpc").is_some()) {
            return Some(Self { name: method.to_owned(), is_read: None });
        }
        let document: String = document_of(payload)?
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .collect::<Vec<_>>()
            .join(" ");
        let given_name = body["operationName"].as_str();
        let (kind, name) = definitions(&document).find(|(_, name)| given_name.is_none_or(|given| given == *name))?;
        Some(Self { name: name.to_owned(), is_read: Some(kind == "query") })
    }

    /// The rule by which this protocol reports a failure inside a 200.
    pub fn failure(&self) -> Value {
        json!({"json_pointer": if self.is_read.is_some() { "/errors/0" } else { "/error" }, "present": true})
    }

    pub fn has_failed(&self, answer: &Value) -> bool {
        answer.pointer(self.failure()["json_pointer"].as_str().unwrap_or_default()).is_some_and(|it| !it.is_null())
    }

    /// The strings and whole numbers that a GraphQL document has as arguments, each with its name and its place.
    pub fn arguments<'p>(&self, payload: &'p Payload) -> Vec<(&'p str, &'p str, Range<usize>)> {
        let Some(document) = document_of(payload) else { return Vec::new() };
        let (mut arguments, mut from) = (Vec::new(), 0);
        while let Some(colon) = document[from..].find(':').map(|at| from + at) {
            let name = document[from..colon].trim_end().rsplit(|c| !is_in_a_name(c)).next().unwrap_or_default();
            let rest = document[colon + 1..].trim_start();
            let (rest, length) = match rest.strip_prefix('"') {
                Some(text) => (text, text.find(['"', '\\']).filter(|&end| text[end..].starts_with('"')).unwrap_or(0)),
                None => (rest, rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(0)),
            };
            let start = document.len() - rest.len();
            arguments.extend((length > 0).then(|| (name, &rest[..length], start..start + length)));
            from = start + length;
        }
        arguments
    }
}

/// Whether the JSON pointer leads to a key of the protocol itself.
pub fn is_envelope(pointer: &str) -> bool {
    ["/query", "/operationName", "/jsonrpc", "/method", "/id"].contains(&pointer)
}

fn document_of(payload: &Payload) -> Option<&str> {
    let Payload::Json(body) = payload else { return None };
    body["query"].as_str()
}

fn is_in_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The kind and the name of each operation in a document. One without a name is called after its first field.
fn definitions(document: &str) -> impl Iterator<Item = (&str, &str)> {
    let (mut depth, mut start) = (0usize, 0);
    document.char_indices().filter_map(move |(at, character)| {
        let heading =
            (character == '{' && depth == 0).then(|| document[start..at].split('(').next().unwrap_or_default());
        match character {
            '{' => depth += 1,
            '}' => (depth, start) = (depth.saturating_sub(1), at + 1),
            _ => {}
        }
        let mut heading = heading?.split_whitespace();
        let kind = Some(heading.next().unwrap_or("query")).filter(|kind| ["query", "mutation"].contains(kind))?;
        let first_field = || document[at + 1..].trim_start().split(|c| !is_in_a_name(c)).next();
        Some((kind, heading.next().or_else(first_field).filter(|name| !name.is_empty())?))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Operation;
    use crate::traffic::Payload;

    #[test]
    fn an_operation_is_named_by_its_document_or_its_method() {
        let rows = [
            (json!({"query": "query Note($id: ID!) { note(id: $id) { id } }"}), "Note Some(true)"),
            (json!({"query": "{ notes { id } }"}), "notes Some(true)"),
            (json!({"query": "# mutation\nmutation{deleteNote(id: 1)}"}), "deleteNote Some(false)"),
            (
                json!({"query": "fragment F on N { id } query A { a } mutation B { b }", "operationName": "B"}),
                "B Some(false)",
            ),
            (json!({"jsonrpc": "2.0", "method": "task.get", "id": 1}), "task.get None"),
            (json!({"query": "cheap flights"}), "none"),
            (json!({"method": "card"}), "none"),
        ];
        for (body, expected) in rows {
            let found = Operation::of(&Payload::Json(body.clone())).map(|it| format!("{} {:?}", it.name, it.is_read));
            assert_eq!(found.as_deref().unwrap_or("none"), expected, "{body}");
        }
    }

    #[test]
    fn the_arguments_inside_a_document_are_found() {
        let payload =
            Payload::Json(json!({"query": r#"mutation($a: ID!) { edit(id: 17, text: "at 9: go", a: $a) { n: id } }"#}));
        let arguments = Operation::of(&payload).unwrap().arguments(&payload);
        assert_eq!(arguments.iter().map(|it| (it.0, it.1)).collect::<Vec<_>>(), [("id", "17"), ("text", "at 9: go")]);
    }
}
