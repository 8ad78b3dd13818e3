//! Fills `{name}` in an operation's request with one object's values.

use std::collections::HashMap;

use serde_json::Value;

use crate::suite::file::{self, Text};
use crate::suite::json_template::{GRAPHQL_KEY, Leaf, is_graphql_body, try_map_json};
use crate::suite::template::Template;
use crate::suite::url::encode_path_segment;
use crate::syntax::{ConfigError, ConfigResult, Position, Spanned, quoted};

pub struct Placeholder<'t> {
    pub written: &'t str,
    name: &'t str,
    start: usize,
}

/// Finds each `{NAME}` in the text. Neither `${NAME}` nor `{caller.NAME}` is a placeholder.
pub fn placeholders(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    text.match_indices('{').filter_map(|(start, _)| {
        let length = text[start + 1..].find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')?;
        let written = text.get(start..start + length + 2).filter(|written| written.ends_with('}'))?;
        let name = &written[1..=length];
        (name.starts_with(|c: char| !c.is_ascii_digit()) && !text[..start].ends_with('$')).then_some(Placeholder {
            written,
            name,
            start,
        })
    })
}

/// An object's values by name. A captured value is not known yet, so it is the reference `${NAME}`.
#[derive(Default)]
pub struct ObjectValues(HashMap<String, Value>);

impl ObjectValues {
    pub fn of(object: &file::Object) -> Self {
        let given = object.values.0.iter().map(|(name, value)| (name.trim().to_owned(), value.value.clone()));
        let captures = object.find.iter().chain(&object.create).flat_map(|source| &source.capture.0);
        Self(
            given
                .chain(captures.map(|(name, _)| (name.value.clone(), Template::variable(name).as_written().into())))
                .collect(),
        )
    }

    pub fn request(&self, written: &Spanned<file::Request>) -> ConfigResult<Spanned<file::Request>> {
        let mut request = written.clone();
        let file::Request { path, origin, headers, json, form, body, multipart, each, .. } = &mut request.value;
        if let Some(path) = path {
            self.fill(path, true)?;
        }
        // A GraphQL query is not filled, because it selects fields with braces, as in `{ invoice{id} }`.
        let body =
            body.as_mut().filter(|body| !is_graphql_body(body, headers.0.iter().map(|(_, value)| value.as_str())));
        let fields = headers.0.iter_mut().chain(form.iter_mut().flat_map(|form| &mut form.0));
        for text in
            fields.filter(|(name, _)| name.value != GRAPHQL_KEY).map(|(_, value)| value).chain(origin).chain(body)
        {
            self.fill(text, false)?;
        }
        for part in multipart.iter_mut().flat_map(|form| &mut form.0).flat_map(|(_, parts)| &mut parts.items) {
            let file::FormPart { text, path, filename, .. } = &mut part.value;
            [text, path, filename].into_iter().flatten().try_for_each(|text| self.fill_part(text))?;
        }
        for json in json.as_deref_mut().into_iter().chain(each.0.0.iter_mut().map(|(_, value)| value)) {
            json.value = self.json(&json.value, json.at)?;
        }
        Ok(request)
    }

    pub fn in_path_of(&self, written: &file::Request) -> Vec<String> {
        let values = written
            .path
            .iter()
            .flat_map(|path| placeholders(path))
            .filter_map(|placeholder| self.0.get(placeholder.name));
        values.map(|value| value.as_str().map_or_else(|| value.to_string(), encode_path_segment)).collect()
    }

    pub fn capture(&self, written: &Spanned<file::Capture>) -> ConfigResult<Spanned<file::Capture>> {
        let mut capture = written.clone();
        capture.value.json_path.iter_mut().try_for_each(|path| self.fill(path, false))?;
        Ok(capture)
    }

    /// A GraphQL upload has its query in a part, which is left alone like any other query.
    fn fill_part(&self, text: &mut Text) -> ConfigResult<()> {
        if is_graphql_body(text, std::iter::empty()) { Ok(()) } else { self.fill(text, false) }
    }

    /// A placeholder that is a whole string keeps the type of its value.
    fn json(&self, value: &Value, at: Position) -> ConfigResult<Value> {
        try_map_json(value, |leaf, _| {
            let Leaf::Text(text) = leaf else { return Ok(leaf.unchanged()) };
            let whole = placeholders(text).find(|placeholder| placeholder.written == text);
            if let Some(typed) = whole.and_then(|placeholder| self.0.get(placeholder.name)) {
                return Ok(typed.clone());
            }
            let mut text = Spanned::new(at, text);
            self.fill(&mut text, false)?;
            Ok(text.value.into())
        })
    }

    /// Braces occur in ordinary text, so an unknown name is an error only in a path or as the whole value.
    fn fill(&self, text: &mut Text, is_path: bool) -> ConfigResult<()> {
        let mut filled = String::new();
        let mut copied = 0;
        for placeholder in placeholders(text) {
            let value = match self.0.get(placeholder.name) {
                Some(Value::String(value)) if is_path => encode_path_segment(value),
                Some(Value::String(value)) => value.clone(),
                Some(number) => number.to_string(),
                None if is_path || placeholder.written == text.value => {
                    let remedy = "add it to the `values` of each of the resource's `objects`, or capture it in `find` or `create`";
                    return Err(ConfigError::new(
                        text.at,
                        format!("nothing fills {}", quoted(placeholder.written)),
                        remedy,
                    ));
                }
                None => continue,
            };
            filled.extend([&text[copied..placeholder.start], &value]);
            copied = placeholder.start + placeholder.written.len();
        }
        text.value = filled + &text[copied..];
        Ok(())
    }
}
