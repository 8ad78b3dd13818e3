//! Turns a capture from a JSON answer into a filter for `jq`, where the capture's form is a simple one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::suite::{Capture, Template, is_variable_name};
use crate::text::json_pointer;

/// One selector of a JSONPath: a key, an index, a wildcard, or a test of one field against a text.
static SELECTOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)^(?: \.(?<key>\w+) | \['(?<quoted>[^'\\$\{]*)'\] | \[(?<index>-?[0-9]+)\] | \[\*\] | \.\*
            | \[\?\(?@(?<field>(?:\.[A-Za-z_][A-Za-z0-9_]*)+) \s*==\s* '(?<text>[^'\\]*)'\)?\] )"#,
    )
    .expect("the pattern is valid")
});

pub struct Filter {
    /// It prints nothing unless the capture selects exactly one value, as in a run.
    pub program: String,
    /// The templates that `$text1`, `$text2` and so on stand for in the program.
    pub texts: Vec<Template>,
}

impl Filter {
    /// Returns `None` for a capture that the user has to take by hand.
    pub fn of(capture: &Capture) -> Option<Self> {
        match capture {
            Capture::JsonPath(path) | Capture::Json(path) => Self::of_json_path(path.as_written()),
            Capture::JsonPointer(pointer) => {
                let step = |token: &str| match token.parse::<usize>() {
                    Ok(index) => format!(r#"if type == "array" then .[{index}] else {} end"#, key(token)),
                    Err(_) => key(&json_pointer::key_of(token)),
                };
                let steps: Vec<String> = pointer.split('/').skip(1).map(step).chain(["values".to_owned()]).collect();
                Some(Self { program: steps.join(" | "), texts: Vec::new() })
            }
            _ => None,
        }
    }

    fn of_json_path(path: &str) -> Option<Self> {
        let (mut rest, mut steps, mut texts) = (path.strip_prefix('$')?, Vec::new(), Vec::new());
        while !rest.is_empty() {
            let selector = SELECTOR.captures(rest)?;
            rest = &rest[selector[0].len()..];
            steps.push(if let Some(name) = selector.name("key").or(selector.name("quoted")) {
                key(name.as_str())
            } else if let Some(index) = selector.name("index") {
                format!(".[{}]", index.as_str())
            } else if let Some(field) = selector.name("field") {
                texts.push(Template::parse(&selector["text"]).ok()?);
                format!(".[] | select({} == $text{})", field.as_str(), texts.len())
            } else {
                ".[]".to_owned()
            });
        }
        let selects_several = steps.iter().any(|step| step.starts_with(".[]"));
        steps.push("values".to_owned());
        let program = steps.join(" | ");
        let program = if selects_several { format!("[{program}] | unique | select(length == 1)[0]") } else { program };
        Some(Self { program, texts })
    }
}

fn key(name: &str) -> String {
    if is_variable_name(name) { format!(".{name}") } else { format!(".[{}]", Value::from(name)) }
}

#[cfg(test)]
mod tests {
    use super::Filter;
    use crate::suite::testing::table;
    use crate::suite::{Capture, Template};

    #[test]
    fn a_simple_capture_becomes_a_filter_and_any_other_is_left_to_the_user() {
        let rows = [
            ["$.owner.login", ".owner | .login | values"],
            ["$['a \"b\"'][-1]", r#".["a \"b\""] | .[-1] | values"#],
            ["$[*].id", "[.[] | .id | values] | unique | select(length == 1)[0]"],
            ["$[?(@.a.b == '${x}')]", "[.[] | select(.a.b == $text1) | values] | unique | select(length == 1)[0]"],
            ["/a~1b/0", r#".["a/b"] | if type == "array" then .[0] else .["0"] end | values"#],
            ["$..id", "by hand"],
            ["$[?@.rank > 1].id", "by hand"],
            ["$['${x}']", "by hand"],
        ];
        table(&rows, |[place, _]| {
            let capture = match place.starts_with('/') {
                true => Capture::JsonPointer(place.to_string()),
                false => Capture::JsonPath(Template::parse(place).unwrap()),
            };
            Filter::of(&capture).map_or("by hand".to_owned(), |filter| filter.program)
        });
    }
}
