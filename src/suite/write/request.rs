//! Converts a declared request, its answer rules and its captures back into the file's types.

use crate::suite::declaration::{AnswerRule, Capture, Captures, Fields, JsonTest, Payload, Request};
use crate::suite::file::{self, Text};
use crate::suite::template::Template;
use crate::syntax::{Entries, OneOrMany, Spanned};

impl From<&Request> for file::Request {
    fn from(request: &Request) -> Self {
        let mut written = Self {
            method: Some(Spanned::of(&*request.method)),
            path: Some(text(&request.path)),
            origin: request.origin.as_deref().map(Spanned::of),
            headers: fields(&request.headers),
            safe: request.safe,
            paged: request.unpaged.then_some(false),
            denied_when: request.denied_when.as_deref().map(answer_rules),
            served_when: request.served_when.as_deref().map(answer_rules),
            ..Self::default()
        };
        match request.payload.as_deref() {
            Some(Payload::Json(value)) => written.json = Some(Box::new(Spanned::of(value.clone()))),
            Some(Payload::Form(form)) => written.form = Some(fields(form)),
            Some(Payload::Body(body)) => written.body = Some(text(body)),
            None => {}
        }
        written
    }
}

pub fn answer_rules(rules: &[AnswerRule]) -> Vec<Spanned<file::AnswerRule>> {
    let rule = |rule: &AnswerRule| {
        let (pointer, test) = rule.json.clone().unzip();
        file::AnswerRule {
            status: Some(statuses(&rule.status)).filter(|statuses| !statuses.is_empty()),
            location: rule.location.as_ref().map(text),
            body_contains: rule.body_contains.as_ref().map(text),
            json_pointer: pointer.map(Spanned::of),
            present: if let Some(JsonTest::Present(wanted)) = test { Some(wanted) } else { None },
            equals: if let Some(JsonTest::Equals(value)) = test { Some(Spanned::of(value)) } else { None },
        }
    };
    rules.iter().map(rule).map(Spanned::of).collect()
}

pub fn captures(captures: &Captures) -> Entries<Spanned<file::Capture>> {
    let from = |source: &str| file::Capture { from: Some(Spanned::of(source)), ..Default::default() };
    let named = |source, name: &String| file::Capture { name: Some(Spanned::of(name)), ..from(source) };
    let capture = |capture: &Capture| match capture {
        Capture::JsonPath(path) => file::Capture { json_path: Some(text(path)), ..Default::default() },
        Capture::JsonPointer(pointer) => file::Capture { pointer: Some(Spanned::of(pointer)), ..from("json_pointer") },
        Capture::Cookie(name) => named("cookie", name),
        Capture::Header(name) => named("header", name),
        Capture::HtmlMeta(name) => named("html_meta", name),
        Capture::HtmlInput(name) => named("html_input", name),
    };
    captures.iter().map(|(name, source)| (name, Spanned::of(capture(source)))).collect()
}

pub fn statuses(statuses: &[u16]) -> OneOrMany<u64> {
    statuses.iter().copied().map(Spanned::of).collect()
}

pub fn fields(fields: &Fields) -> Entries<Text> {
    fields.iter().map(|(name, value)| (name, text(value))).collect()
}

pub fn text(template: &Template) -> Text {
    Spanned::of(template.as_written())
}
