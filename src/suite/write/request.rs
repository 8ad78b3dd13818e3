//! Converts a declared request, its answer rules and its captures back into the file's types.

use crate::suite::declaration::{
    AnswerRule, Capture, Captures, Fields, FormPart, JsonTest, List, Paginate, Paging, PartContent, Payload, Request,
};
use crate::suite::file::{self, Text};
use crate::suite::template::Template;
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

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
            wait_seconds: request.wait_seconds.map(Spanned::of),
            ..request.list.as_deref().map(list).unwrap_or_default()
        };
        match request.payload.as_deref() {
            Some(Payload::Json(value)) => written.json = Some(Box::new(Spanned::of(value.clone()))),
            Some(Payload::Form(form)) => written.form = Some(fields(form)),
            Some(Payload::Body(body)) => written.body = Some(text(body)),
            Some(Payload::Multipart(parts)) => written.multipart = Some(multipart(parts)),
            None => {}
        }
        written
    }
}

fn list(list: &List) -> file::Request {
    let paginate = |Paginate { by, parameter }: &Paginate| {
        let name = Some(Spanned::of(parameter));
        match by {
            Paging::Page => file::Paginate { page: name, ..Default::default() },
            Paging::Offset => file::Paginate { offset: name, ..Default::default() },
            Paging::Cursor(next) => {
                file::Paginate { cursor: name, next: next.as_ref().map(capture).map(Spanned::of), ..Default::default() }
            }
        }
    };
    file::Request {
        rows: list.rows.as_ref().map(text),
        paginate: list.paginate.as_ref().map(|it| Box::new(Spanned::of(paginate(it)))),
        each: NonNull(list.each.iter().map(|(pointer, value)| (pointer, Spanned::of(value.clone()))).collect()),
        each_except: list.each_except.iter().map(|name| Spanned::of(format!("identity:{name}"))).collect(),
        ..Default::default()
    }
}

fn multipart(parts: &[FormPart]) -> Entries<OneOrMany<file::FormPart>> {
    let part = |part: &FormPart| {
        let mut written = file::FormPart {
            filename: part.filename.as_ref().map(text),
            content_type: part.content_type.as_ref().map(Spanned::of),
            ..Default::default()
        };
        match &part.content {
            PartContent::Text(template) => written.text = Some(text(template)),
            PartContent::Base64(encoded) => written.base64 = Some(Spanned::of(encoded)),
            PartContent::File(file) => written.path = Some(Spanned::of(&file.path)),
        }
        written
    };
    let under_one_name = |parts: &[FormPart]| match parts {
        [only] => OneOrMany::one(part(only)),
        several => several.iter().map(part).map(Spanned::of).collect(),
    };
    parts.chunk_by(|a, b| a.name == b.name).map(|parts| (&parts[0].name, under_one_name(parts))).collect()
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
    captures.iter().map(|(name, source)| (name, Spanned::of(capture(source)))).collect()
}

fn capture(declared: &Capture) -> file::Capture {
    let from = |source: &str| file::Capture { from: Some(Spanned::of(source)), ..Default::default() };
    let named = |source, name: &String| file::Capture { name: Some(Spanned::of(name)), ..from(source) };
    match declared {
        Capture::JsonPath(path) => file::Capture { json_path: Some(text(path)), ..Default::default() },
        Capture::Json(path) => file::Capture { json_path: Some(text(path)), as_json: true, ..Default::default() },
        Capture::Unique => from("unique"),
        Capture::Uuid => from("uuid"),
        Capture::JsonPointer(pointer) => file::Capture { pointer: Some(Spanned::of(pointer)), ..from("json_pointer") },
        Capture::Cookie(name) => named("cookie", name),
        Capture::Header(name) => named("header", name),
        Capture::HtmlMeta(name) => named("html_meta", name),
        Capture::HtmlInput(name) => named("html_input", name),
        Capture::QueryOf(address, name) => file::Capture { query: Some(Spanned::of(name)), ..capture(address) },
        Capture::LastSegmentOf(address) => file::Capture { segment: Some(Spanned::of("last")), ..capture(address) },
    }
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
