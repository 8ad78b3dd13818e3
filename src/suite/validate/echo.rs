//! Rejects a request that sends a marker which its answer is then searched for.

use std::cell::OnceCell;

use percent_encoding::percent_decode_str;

use crate::suite::declaration::{FormPart, Marker, Payload, Request};
use crate::suite::secret::Values;
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::template::Template;
use crate::syntax::{ConfigError, ConfigResult, Position};

/// A marker with its value in lower case, unless a variable in that is unset.
pub struct SoughtMarker<'m> {
    pub marker: &'m Marker,
    value: Option<String>,
}

impl<'m> SoughtMarker<'m> {
    pub fn new(marker: &'m Marker, extractor: &SecretExtractor<'_>) -> Self {
        Self { marker, value: extractor.resolve(&marker.value).map(|value| value.expose().to_lowercase()) }
    }
}

/// A request, and its text in lower case once one of its senders looks for a marker.
pub struct Echo<'r> {
    request: &'r Request,
    at: Position,
    text: OnceCell<String>,
}

impl<'r> Echo<'r> {
    pub fn of(request: &'r Request, at: Position) -> Self {
        Self { request, at, text: OnceCell::new() }
    }

    pub fn reject<'m>(
        &self,
        other_headers: impl Iterator<Item = &'m Template> + Clone,
        mut sought: impl Iterator<Item = &'m SoughtMarker<'m>>,
        values: &Values,
    ) -> ConfigResult<()> {
        let is_sent = |marker: &String| {
            self.text.get_or_init(|| text_of(self.request, values).to_lowercase()).contains(marker)
                || other_headers.clone().any(|header| values.fill(header).expose().to_lowercase().contains(marker))
        };
        let Some(echoed) = sought.find(|it| it.value.as_ref().is_some_and(is_sent)) else { return Ok(()) };
        let name = &echoed.marker.name;
        Err(ConfigError::new(
            self.at,
            format!("this request carries the marker `{name}` that it then looks for, and an echo proves nothing"),
            "ask for the object by its id, or plant the marker with another request",
        ))
    }
}

fn text_of(request: &Request, values: &Values) -> String {
    let mut text = percent_decode_str(values.fill(&request.path).expose()).decode_utf8_lossy().into_owned();
    let mut add = |template: &Template| text.extend(["\n", values.fill(template).expose()]);
    request.headers.values().for_each(&mut add);
    match request.payload.as_deref() {
        Some(Payload::Json(value)) => text.push_str(&values.fill_json(value).to_string()),
        Some(Payload::Form(fields)) => fields.values().for_each(add),
        Some(Payload::Body(body)) => add(body),
        Some(Payload::Multipart(parts)) => parts.iter().flat_map(FormPart::templates).for_each(add),
        None => {}
    }
    text
}
