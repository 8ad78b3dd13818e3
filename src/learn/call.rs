//! A recorded request, taken apart into the values that it sends.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::operation::{self, Operation};
use super::origin::{Link, Locator, Row, Source};
use super::words::{self, Verb};
use crate::suite::credential::{is_credential_like, is_csrf_like, is_password_like};
use crate::suite::is_reading_method;
use crate::text::{Name, json_pointer};
use crate::traffic::{Exchange, Payload};

#[derive(Clone)]
pub struct Call<'r> {
    pub exchange: &'r Exchange,
    pub fields: Vec<Field>,
    /// Set for GraphQL and JSON-RPC.
    pub operation: Option<Operation>,
    /// Calls with the same credential have the same actor.
    pub actor: usize,
    /// Whether the answer gave the id of something new.
    pub has_a_new_id: bool,
    /// Whether it sends an id or a name that it took from a list of things that were there before.
    pub names_a_listed_object: bool,
    /// Whether the payload has too many values to be a step, and was not taken apart.
    pub is_oversized: bool,
    /// Whether the call creates something under the name that ends its path, as a PUT does.
    pub creates_at_its_path: bool,
    /// The newest call whose text this read's answer lists.
    pub shows: Option<usize>,
    /// Whether it may become a step that tests something. Any other call only prepares or tears down.
    pub is_tested: bool,
    pub described: Option<&'r Described>,
}

/// What is known of a call that was built from a description, and need not be guessed.
pub struct Described {
    /// The operation's position and name.
    pub operation: usize,
    pub name: Name,
    pub origin: Option<Name>,
    pub verb: Verb,
    /// The size of its answer.
    pub size: usize,
    /// The key of `paginate` and the parameter by which its pages are asked for.
    pub paging: Option<(&'static str, String)>,
    pub shows_a_marker: bool,
    /// Whether it has an id that was taken from a list of older objects.
    pub names_an_older_object: bool,
    pub names_something_of_hers: bool,
    /// Whether it creates something for the owner's account, which a target may as well ignore.
    pub names_her_account: bool,
    pub needs_credentials: bool,
}

#[derive(Clone)]
pub struct Field {
    pub place: Place,
    pub name: String,
    pub value: String,
    pub source: Source,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Place {
    /// These two hold the value as it was encoded.
    Segment(String),
    Query(String),
    Header,
    /// A string or a number at this JSON pointer. With a link to a subtree, it is that list or object.
    Json(String),
    /// An argument that is written inside a GraphQL document.
    Argument(Range<usize>),
    Form,
    /// These two hold the position of a multipart payload's part.
    Part(usize),
    FileName(usize),
    Text,
}

impl Field {
    pub fn new(place: Place, name: &str, value: impl Into<String>) -> Self {
        Self { place, name: name.to_owned(), value: value.into(), source: Source::Literal }
    }

    pub fn is_a_segment(&self) -> bool {
        matches!(self.place, Place::Segment(_))
    }

    pub fn is_in_the_payload(&self) -> bool {
        !matches!(self.place, Place::Segment(_) | Place::Query(_) | Place::Header)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.source, Source::Literal)
    }

    pub fn is_free_text(&self) -> bool {
        let is_a_value = self.is_in_the_payload() && !matches!(self.place, Place::Text | Place::FileName(_));
        is_a_value && !is_credential_like(&self.name) && words::is_free_text(&self.name, &self.value)
    }

    pub fn is_chosen_in_the_path(&self, call: &Call<'_>) -> bool {
        call.creates_at_its_path && call.segments().next_back().is_some_and(|last| std::ptr::eq(last, self))
    }

    pub fn is_a_password(&self) -> bool {
        self.is_in_the_payload() && is_password_like(&self.name) && !self.value.is_empty()
    }

    /// Whether a client may have chosen this value as the name of a new object.
    pub fn may_be_a_name(&self) -> bool {
        let is_a_title = words::words(&self.name).eq(["title"]);
        // A name deep inside a payload is that of a part, which need not be unique.
        let is_deep = |pointer: &str| {
            pointer.matches('/').count() > 3 || pointer.split('/').skip(2).any(words::is_a_small_number)
        };
        self.is_in_the_payload()
            && !matches!(&self.place, Place::Json(pointer) if is_deep(pointer))
            && (words::is_a_name(&self.name) || is_a_title)
            && self.value.contains(char::is_alphabetic)
    }
}

impl<'r> Call<'r> {
    /// `is_kept` says which of the request's headers belong to the request, and not to its client or its sender.
    pub fn new(exchange: &'r Exchange, actor: usize, is_kept: impl Fn(&str, &str) -> bool) -> Self {
        let (route, query) = exchange.path.split_once('?').unwrap_or((&exchange.path, ""));
        let segments = route.split('/').skip(1);
        let segment =
            |raw: &str| Field::new(Place::Segment(raw.into()), "", percent_decode_str(raw).decode_utf8_lossy());
        let mut fields: Vec<Field> = segments.map(segment).collect();
        for raw in query.split('&') {
            let pair = url::form_urlencoded::parse(raw.as_bytes()).next();
            fields.extend(pair.map(|(name, value)| Field::new(Place::Query(raw.into()), &name, value)));
        }
        let headers = exchange.request_headers.iter().filter(|(name, value)| is_kept(name, value));
        fields.extend(headers.map(|(name, value)| Field::new(Place::Header, name, value)));

        let operation = Operation::of(&exchange.payload);
        add_payload(&exchange.payload, &mut fields);
        if let Some(operation) = &operation {
            fields.retain(|field| !matches!(&field.place, Place::Json(pointer) if operation::is_envelope(pointer)));
            let arguments = operation.arguments(&exchange.payload).into_iter();
            fields.extend(arguments.map(|(name, value, range)| Field::new(Place::Argument(range), name, value)));
        }
        Self {
            exchange,
            fields,
            operation,
            actor,
            has_a_new_id: false,
            creates_at_its_path: false,
            is_oversized: false,
            names_a_listed_object: false,
            shows: None,
            is_tested: true,
            described: None,
        }
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &Field> {
        self.fields.iter().filter(|field| field.is_a_segment() && !field.value.is_empty())
    }

    pub fn links(&self) -> impl DoubleEndedIterator<Item = (&Field, &Link)> {
        self.fields.iter().flat_map(|field| field.source.links().into_iter().map(move |link| (field, link)))
    }

    /// Points every link at another call.
    pub fn redirect_links(&mut self, new: impl Fn(usize) -> usize) {
        let origins = self.fields.iter_mut().flat_map(|field| field.source.origins_mut());
        for origin in origins {
            origin.call = new(origin.call);
            if let Locator::InRow { row: Row::WithText { call, .. }, .. } = &mut origin.locator {
                *call = new(*call);
            }
        }
    }

    /// Whether the request names something that belongs to its sender.
    pub fn names_an_own_object(&self) -> bool {
        self.links().any(|(_, link)| link.origin.is_made)
            || self.segments().any(|it| matches!(it.source, Source::Account))
    }

    /// Whether the request names something that the recording did not make, by an id or by what an answer gave.
    pub fn names_an_older_object(&self) -> bool {
        let names_one = |field: &Field| {
            let selects = field.is_a_segment()
                || words::is_an_id(&field.name)
                || (field.name.is_empty() && field.is_in_the_payload());
            let is_given = field.source.links().iter().any(|link| !link.origin.is_made);
            selects
                && field.place != Place::Header
                && (is_given || (field.is_literal() && words::may_be_an_id(&field.value)))
        };
        self.names_a_listed_object || self.fields.iter().any(names_one)
    }

    /// The method and the path, with a placeholder for each value that an answer gave.
    pub fn label(&self) -> String {
        if let Some(described) = self.described {
            return described.name.to_string();
        }
        let shown = |field: &Field| match (&field.place, field.source.links().first()) {
            (_, Some(link)) => format!("/{{{}}}", link.origin.key),
            (Place::Segment(_), None) if field.is_chosen_in_the_path(self) => "/{name}".to_owned(),
            (Place::Segment(raw), None) => format!("/{raw}"),
            _ => String::new(),
        };
        let path: String = self.fields.iter().filter(|field| field.is_a_segment()).map(shown).collect();
        let name = self.operation.as_ref().map(|it| format!(" {}", it.name)).unwrap_or_default();
        format!("{} {path}{name}", self.exchange.method)
    }

    /// The calls whose answers or texts this one needs.
    pub fn dependencies(&self) -> impl Iterator<Item = usize> {
        let csrf = self
            .fields
            .iter()
            .filter_map(|field| if let Source::Csrf(page) = &field.source { Some(page.call) } else { None });
        self.links().flat_map(|(_, link)| [link.origin.maker(), link.origin.call]).chain(csrf)
    }

    /// The path up to this position among the fields.
    pub fn path_before(&self, position: usize) -> String {
        let segments = self.fields[..position].iter().filter(|field| field.is_a_segment() && !field.value.is_empty());
        segments.flat_map(|field| ["/", &field.value]).collect()
    }

    /// The path without a verb or a new name at its end, as `/issues` is for `/issues/new`.
    pub fn collection(&self) -> String {
        let path = self.path_before(self.fields.len());
        let ends_with_a_name = self.segments().next_back().is_some_and(|it| it.is_chosen_in_the_path(self));
        let is_a_verb = |word: &str| words::verb_of(word).is_some() && words::nouns(word).is_empty();
        path.rsplit_once('/')
            .filter(|(_, last)| ends_with_a_name || is_a_verb(last))
            .map_or(&*path, |(start, _)| start)
            .to_owned()
    }

    pub fn mark_account(&mut self, account: Option<&str>) {
        let fields = self.fields.iter_mut().filter(|field| field.is_literal() && Some(&*field.value) == account);
        fields.for_each(|field| field.source = Source::Account);
    }

    /// The name of the operation, or else the last segment of the path that is no id and no verb.
    pub fn topic(&self) -> &str {
        let is_a_word = |field: &&Field| {
            field.is_literal()
                && !field.is_chosen_in_the_path(self)
                && !words::may_be_an_id(&field.value)
                && !words::nouns(&field.value).is_empty()
        };
        self.operation
            .as_ref()
            .map_or_else(|| self.segments().rfind(is_a_word).map_or("", |field| &field.value), |it| &it.name)
    }

    /// What a form says that it does, if one address takes several forms.
    pub fn action(&self) -> Option<&str> {
        let names_one = |field: &&Field| {
            matches!(field.place, Place::Form | Place::Part(_) | Place::Query(_))
                && ["action", "_method", "intent"].contains(&&*field.name)
        };
        self.fields.iter().find(names_one).map(|field| &*field.value)
    }

    /// A plural names a collection, as `issues` does.
    pub fn has_a_plural_topic(&self) -> bool {
        let topic = self.topic();
        words::singular(topic) != topic
    }

    /// The verb that the call's own words have.
    pub fn spelled_verb(&self) -> Option<Verb> {
        let last = self.segments().next_back().filter(|field| field.is_literal()).map(|field| &*field.value);
        let name = self.operation.as_ref().map(|it| &*it.name).or(self.action()).or(last)?;
        words::verb_of(name)
    }

    /// `Create` stands for any write that may create something.
    pub fn verb(&self) -> Verb {
        if let Some(described) = self.described {
            return described.verb;
        }
        let ends_with_an_id =
            self.segments().next_back().is_some_and(|it| !it.is_literal() || words::looks_like_an_id(&it.value));
        let is_about_the_account = self.segments().next_back().is_some_and(|it| words::is_the_own_account(&it.value));
        match (&*self.exchange.method, self.operation.as_ref().and_then(|it| it.is_read), self.spelled_verb()) {
            (method, ..) if is_reading_method(method) => Verb::Read,
            ("PROPFIND" | "REPORT" | "SEARCH" | "QUERY", ..) => Verb::Read,
            _ if self.creates_at_its_path => Verb::Create,
            ("DELETE", ..) => Verb::Remove,
            (_, Some(true), _) => Verb::Read,
            ("POST", None, Some(Verb::Read)) if self.exchange.status != 201 => Verb::Read,
            (_, _, Some(verb @ (Verb::Remove | Verb::Change))) => verb,
            ("POST", ..) if self.exchange.status == 201 => Verb::Create,

            ("POST", ..) if !ends_with_an_id && !is_about_the_account => Verb::Create,
            _ => Verb::Change,
        }
    }

    /// Whether the request signs in with a key that the recording made.
    pub fn uses_a_made_key(&self) -> bool {
        let is_a_key =
            |field: &Field| !field.is_in_the_payload() && is_credential_like(&field.name) && !is_csrf_like(&field.name);
        self.links().any(|(field, link)| is_a_key(field) && link.origin.chosen_in.is_none() && link.origin.is_made)
    }

    /// Whether the call says who may see its object.
    pub fn visibility(&self) -> Vec<(&str, String)> {
        let of_fields = self.fields.iter().map(|field| (&*field.name, field.value.clone()));
        let object =
            if let Payload::Json(Value::Object(object)) = &self.exchange.payload { Some(object) } else { None };
        let flags = object.into_iter().flatten().filter(|(_, value)| value.is_boolean());
        let all = of_fields.chain(flags.map(|(name, value)| (&**name, value.to_string())));
        all.filter(|(name, value)| words::is_a_visibility(name) && value.chars().all(char::is_alphabetic)).collect()
    }
}

fn add_payload(payload: &Payload, fields: &mut Vec<Field>) {
    match payload {
        Payload::Json(value) => add_json(value, "", &mut String::new(), fields),
        Payload::Form(form) => fields.extend(form.iter().map(|(name, value)| Field::new(Place::Form, name, value))),
        Payload::Multipart(parts) => {
            for (position, part) in parts.iter().enumerate() {
                fields.extend(part.filename.iter().map(|name| Field::new(Place::FileName(position), "filename", name)));
                let name = if part.filename.is_some() { "content" } else { &part.name };
                fields
                    .extend(str::from_utf8(&part.bytes).ok().map(|text| Field::new(Place::Part(position), name, text)));
            }
        }
        Payload::Text(text) => fields.push(Field::new(Place::Text, "body", text)),
        Payload::Nothing | Payload::Unreadable => {}
    }
}

fn add_json(value: &Value, name: &str, pointer: &mut String, fields: &mut Vec<Field>) {
    let mut below = |step: &str, value, name| {
        let length = pointer.len();
        push_step(pointer, step);
        add_json(value, name, pointer, fields);
        pointer.truncate(length);
    };
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, value)| below(key, value, key)),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(&index.to_string(), item, name)),
        Value::String(text) => fields.push(Field::new(Place::Json(pointer.clone()), name, text)),
        Value::Number(number) => fields.push(Field::new(Place::Json(pointer.clone()), name, number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

pub fn push_step(pointer: &mut String, key: &str) {
    pointer.push_str(&json_pointer::step_for(key));
}
