//! Writes a recorded call as a suite's request, and collects the captures that its values need.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::accounts::{ACCOUNT, Accounts};
use super::call::{Call, Field, Place};
use super::catalogue::Catalogue;
use super::decisions::{Decisions, DraftKey};
use super::draft::{Draft, Role, Step};
use super::naming::{self, Taken};
use super::origin::{Link, Locator, Origin, Row, Source};
use super::treatment::{Treatment, in_the_form_of};
use super::words::Verb;
use crate::suite::credential::is_csrf_like;
use crate::suite::{COMPONENT_ENCODE_SET, MARKER, Template, UNIQUE, UUID, is_reading_method, map_json_templates};
use crate::traffic::Payload;

/// Writes the requests of one draft.
pub struct RequestWriter<'w> {
    catalogue: &'w Catalogue<'w>,
    accounts: &'w Accounts,
    decisions: &'w Decisions,
    draft: &'w Draft,
    /// The name and the definition of each capture, by the call that gives it and its place.
    pub captures: IndexMap<(usize, Locator), (String, Value)>,
    taken: Taken,
    /// Whether the requests are still being tried, and are not yet those of the proposed suite.
    pub is_on_trial: bool,
}

impl<'w> RequestWriter<'w> {
    pub fn new(
        catalogue: &'w Catalogue<'w>,
        accounts: &'w Accounts,
        decisions: &'w Decisions,
        draft: &'w Draft,
    ) -> Self {
        let mut taken = Taken::default();
        for reserved in [MARKER, UNIQUE, UUID, ACCOUNT] {
            taken.first_free(&[reserved.to_owned()], '_');
        }
        Self { catalogue, accounts, decisions, draft, captures: IndexMap::new(), taken, is_on_trial: false }
    }

    /// Writes a call that needs no other.
    pub fn alone(
        catalogue: &Catalogue<'_>,
        accounts: &Accounts,
        decisions: &Decisions,
        call: usize,
    ) -> Map<String, Value> {
        let steps = [(call, Step { role: Role::Shared, plants: true })].into();
        let draft = Draft { key: DraftKey::Liveness, steps, teardown: Vec::new() };
        RequestWriter::new(catalogue, accounts, decisions, &draft).request(call)
    }

    pub fn request(&mut self, position: usize) -> Map<String, Value> {
        let call = &self.catalogue.calls[position];
        let is_supplied = |field: &Field| {
            matches!(field.source, Source::Dropped) || (field.is_literal() && is_csrf_like(&field.name))
        };
        let fields: Vec<(&Field, Option<String>)> =
            call.fields.iter().filter(|it| !is_supplied(it)).map(|it| (it, self.template(position, it))).collect();
        let whole =
            |(field, template): &(&Field, Option<String>)| template.clone().unwrap_or_else(|| literal(&field.value));

        let mut request = Map::new();
        if call.exchange.method != "GET" {
            request.insert("method".into(), json!(call.exchange.method));
        }
        request.insert("path".into(), json!(path(&fields)));
        request.extend(call.described.and_then(|it| it.origin.as_ref()).map(|it| ("origin".to_owned(), json!(it))));
        let is_needed = |field: &Field| {
            field.place == Place::Header && (field.name != "content-type" || needs_its_content_type(call, &field.value))
        };
        let headers: Map<_, _> =
            fields.iter().filter(|it| is_needed(it.0)).map(|it| (it.0.name.clone(), json!(whole(it)))).collect();
        request.extend((!headers.is_empty()).then(|| ("headers".to_owned(), headers.into())));
        request.extend(payload(call, &fields).map(|(key, payload)| (key.to_owned(), payload)));
        if call.verb() == Verb::Read && !is_reading_method(&call.exchange.method) {
            request.insert("safe".into(), json!(true));
        }
        // A 200 in place of the recorded 201 may hand back an older object, which must not be changed or torn down.
        let is_fresh = |field: &Field| self.treatment(position, field) != Treatment::AsRecorded;
        let must_create = self.catalogue.creates(position)
            && call.exchange.status == 201
            && (self.is_on_trial || !call.fields.iter().any(is_fresh));
        if must_create || (301..=303).contains(&call.exchange.status) {
            request.insert("served_when".into(), json!({"status": call.exchange.status}));
        }
        request
    }

    /// Returns `None` for a value that is sent as it was recorded.
    fn template(&mut self, call: usize, field: &Field) -> Option<String> {
        Some(match &field.source {
            Source::Link(link) => self.reference(call, link),
            Source::Embedded(links) => {
                let (mut template, mut copied) = (String::new(), 0);
                for (range, link) in links {
                    template += &(text_for(field, &field.value[copied..range.start]) + &self.reference(call, link));
                    copied = range.end;
                }
                template + &text_for(field, &field.value[copied..])
            }
            Source::Written(written) if self.plants(call) => written.clone(),
            Source::Written(written) => {
                Template::with_variables_renamed(written, |it| (it == MARKER).then(|| UNIQUE.to_owned()))
            }
            Source::Account if self.names_own_parents(call) => format!("{{caller.{ACCOUNT}}}"),
            Source::Account => self.accounts.template_of(&self.accounts.owner)?,
            Source::Csrf(page) => {
                let is_own = self.draft.steps[&page.call].role == Role::SetupForAll
                    && self.draft.steps.get(&call).is_none_or(|it| it.role != Role::Setup);
                reference_to(&self.capture(page), is_own)
            }
            Source::Literal | Source::SameName(_) | Source::Dropped => match self.treatment(call, field) {
                Treatment::Marker => reference_to(MARKER, false),
                Treatment::Unique => in_the_form_of(field, &reference_to(UNIQUE, false)),
                Treatment::Uuid => reference_to(UUID, false),
                Treatment::Password => format!("A1-{}", reference_to(UNIQUE, false)),
                Treatment::AsRecorded => return None,
            },
        })
    }

    fn treatment(&self, call: usize, field: &Field) -> Treatment {
        self.decisions.attempt(call).treat(self.catalogue, call, field, self.plants(call))
    }

    fn plants(&self, call: usize) -> bool {
        self.draft.steps.get(&call).is_some_and(|step| step.plants)
    }

    /// Whether each sender of this call names his own account and parents. The object's removal does so as teardown too,
    /// which makes it the same request as the step's.
    fn names_own_parents(&self, call: usize) -> bool {
        let is_per_sender = matches!(self.draft.key, DraftKey::UnderOwnParent(_) | DraftKey::Liveness);
        let removes_a_parent = || {
            self.draft
                .steps
                .iter()
                .any(|(it, step)| step.role == Role::SetupForAll && self.catalogue.removals.get(it) == Some(&call))
        };
        is_per_sender && self.draft.steps.get(&call).map_or_else(removes_a_parent, |step| step.role != Role::Setup)
    }

    fn reference(&mut self, call: usize, link: &Link) -> String {
        let origin = link
            .alternative
            .as_ref()
            .filter(|_| self.decisions.attempt(call).uses_alternatives)
            .unwrap_or(&link.origin);
        let is_own = self.names_own_parents(call) && self.draft.steps[&origin.call].role == Role::SetupForAll;
        let chosen = origin
            .chosen_in
            .as_ref()
            .filter(|_| origin.locator == Locator::Sent)
            .and_then(|name| self.field(origin.call, name));
        match chosen {
            Some(field) if self.treatment(origin.call, field) == Treatment::AsRecorded => text_for(field, &field.value),
            Some(field) if self.treatment(origin.call, field) == Treatment::Uuid => {
                reference_to(&self.capture(origin), is_own)
            }
            Some(field) => in_the_form_of(field, &reference_to(&self.capture(origin), is_own)),
            None => reference_to(&self.capture(origin), is_own),
        }
    }

    fn field(&self, call: usize, name: &str) -> Option<&'w Field> {
        let call = &self.catalogue.calls[call];
        let in_path = call.fields.iter().find(|field| name.is_empty() && field.is_chosen_in_the_path(call));
        in_path.or_else(|| call.fields.iter().rfind(|field| field.name == name && !field.value.is_empty()))
    }

    fn capture(&mut self, origin: &Origin) -> String {
        let key = (origin.call, origin.locator.clone());
        if !self.captures.contains_key(&key) {
            let definition = self.definition(origin.call, &origin.locator);
            let name = self.taken.first_free(&naming::for_capture(self.catalogue, origin), '_');
            self.captures.insert(key.clone(), (name, definition));
        }
        self.captures[&key].0.clone()
    }

    fn definition(&mut self, call: usize, locator: &Locator) -> Value {
        match locator {
            Locator::JsonPath(path) => json!(literal(path)),
            Locator::Subtree(path) => json!({"json_path": literal(path), "as_json": true}),
            Locator::InRow { list, row, rest } => {
                json!(format!("{}[{}]{}", literal(list), self.selector(call, row), literal(rest)))
            }
            Locator::Header(name) => json!({"from": "header", "name": name}),
            Locator::HtmlInput(name) => json!({"from": "html_input", "name": name}),
            Locator::HtmlMeta(name) => json!({"from": "html_meta", "name": name}),
            Locator::Sent | Locator::Unreachable => {
                let is_a_uuid = |it: &Field| it.place != Place::Header && self.treatment(call, it) == Treatment::Uuid;
                json!({"from": if self.catalogue.calls[call].fields.iter().any(is_a_uuid) { UUID } else { UNIQUE }})
            }
            Locator::LastSegmentOf(address) => self.part_of(call, address, "segment", "last"),
            Locator::QueryOf(address, name) => self.part_of(call, address, "query", name),
        }
    }

    fn part_of(&mut self, call: usize, address: &Locator, key: &str, value: &str) -> Value {
        let mut definition = self.definition(call, address);
        if definition.is_string() {
            definition = json!({"json_path": definition});
        }
        definition[key] = json!(value);
        definition
    }

    /// A row that the run made is never taken for being the only one, since the only one may be older. If its text is
    /// in doubt, it is selected by the latest marker, which no older row has.
    fn selector(&mut self, reader: usize, row: &Row) -> String {
        let Row::WithText { key, call, field } = row else { return "*".to_owned() };
        let comes_first = self.draft.steps.get_index_of(call) <= self.draft.steps.get_index_of(&reader);
        let text = match self.field(*call, field).filter(|_| comes_first).map(|it| (it, self.treatment(*call, it))) {
            Some((field, Treatment::Unique | Treatment::Uuid)) => {
                let name = Origin {
                    call: *call,
                    locator: Locator::Sent,
                    key: field.name.clone(),
                    is_made: false,
                    chosen_in: None,
                };
                format!("'{}'", in_the_form_of(field, &reference_to(&self.capture(&name), false)))
            }
            Some((field, Treatment::AsRecorded)) => literal(&json!(field.value).to_string()),
            _ => format!("'{}'", reference_to(MARKER, false)),
        };
        format!("?@{}=={text}", literal(key))
    }
}

fn reference_to(name: &str, is_the_senders_own: bool) -> String {
    if is_the_senders_own { format!("{{caller.{name}}}") } else { Template::variable(name).as_written().to_owned() }
}

fn literal(text: &str) -> String {
    Template::literal(text).as_written().to_owned()
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, COMPONENT_ENCODE_SET).to_string()
}

fn text_for(field: &Field, text: &str) -> String {
    if matches!(field.place, Place::Segment(_) | Place::Query(_)) { encoded(text) } else { literal(text) }
}

type Templates<'t> = [(&'t Field, Option<String>)];

fn path(fields: &Templates<'_>) -> String {
    let as_recorded = |raw: &str| raw.replace('{', "%7B").replace('}', "%7D");
    let (mut path, mut sign) = (String::new(), '?');
    for (field, template) in fields {
        match &field.place {
            Place::Segment(raw) => path += &format!("/{}", template.clone().unwrap_or_else(|| as_recorded(raw))),
            Place::Query(raw) => {
                path.push(std::mem::replace(&mut sign, '&'));
                path += &template
                    .as_ref()
                    .map_or_else(|| as_recorded(raw), |value| format!("{}={value}", encoded(&field.name)));
            }
            _ => {}
        }
    }
    if path.starts_with('/') { path } else { format!("/{path}") }
}

fn has_repeated_fields(call: &Call<'_>) -> bool {
    let Payload::Form(form) = &call.exchange.payload else { return false };
    form.iter().map(|(name, _)| name).collect::<foldhash::HashSet<_>>().len() < form.len()
}

fn needs_its_content_type(call: &Call<'_>, content_type: &str) -> bool {
    match call.exchange.payload {
        Payload::Json(_) => content_type.contains("+json"),
        Payload::Text(_) => true,
        _ => has_repeated_fields(call),
    }
}

fn payload(call: &Call<'_>, fields: &Templates<'_>) -> Option<(&'static str, Value)> {
    let whole =
        |(field, template): &(&Field, Option<String>)| template.clone().unwrap_or_else(|| literal(&field.value));
    let at = |place: Place| fields.iter().find(|(field, _)| field.place == place).map(whole);
    let form = || fields.iter().filter(|(field, _)| field.place == Place::Form);
    Some(match &call.exchange.payload {
        Payload::Nothing | Payload::Unreadable => return None,
        Payload::Text(_) => ("body", json!(at(Place::Text)?)),
        Payload::Json(recorded) => ("json", json_payload(recorded, fields)),
        Payload::Form(_) if has_repeated_fields(call) => {
            let pair = |(field, template): &(&Field, Option<String>)| {
                format!("{}={}", encoded(&field.name), template.clone().unwrap_or_else(|| encoded(&field.value)))
            };
            ("body", json!(form().map(pair).collect::<Vec<_>>().join("&")))
        }
        Payload::Form(_) => ("form", form().map(|it| (it.0.name.clone(), whole(it))).collect()),
        Payload::Multipart(parts) => {
            let mut by_name = IndexMap::<&str, Vec<Value>>::new();
            for (position, part) in parts.iter().enumerate() {
                let written = match (at(Place::Part(position)), at(Place::FileName(position))) {
                    (Some(text), None) => json!(text),
                    (Some(text), Some(name)) => {
                        json!({"filename": name, "content_type": part.content_type, "text": text})
                    }
                    (None, _) if str::from_utf8(&part.bytes).is_ok() => continue,
                    (None, name) => {
                        json!({"filename": name, "content_type": part.content_type, "base64": STANDARD.encode(&part.bytes)})
                    }
                };
                by_name.entry(&part.name).or_default().push(without_nulls(written));
            }
            let entry = |(name, mut parts): (&str, Vec<Value>)| {
                (name.to_owned(), if parts.len() == 1 { parts.remove(0) } else { parts.into() })
            };
            ("multipart", by_name.into_iter().map(entry).collect())
        }
    })
}

fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|object| object.retain(|_, value| !value.is_null()));
    value
}

fn json_payload(recorded: &Value, fields: &Templates<'_>) -> Value {
    let mut payload = map_json_templates(recorded, |text, _| literal(text));
    let (document, mut query, mut copied) = (recorded["query"].as_str().unwrap_or_default(), String::new(), 0);
    for (field, template) in fields {
        match (&field.place, template) {
            (Place::Json(pointer), Some(template)) => {
                payload.pointer_mut(pointer).into_iter().for_each(|it| *it = json!(template))
            }
            (Place::Argument(range), Some(template)) => {
                query += &(literal(&document[copied..range.start]) + template);
                copied = range.end;
            }
            _ => {}
        }
    }
    if copied > 0 {
        payload["query"] = json!(query + &literal(&document[copied..]));
    }
    payload
}
