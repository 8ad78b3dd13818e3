//! Writes the leads as a suite that confirms or refutes them, once a person has filled in the ids and tokens.

use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::openapi::parameters;
use crate::generate::{self, GENERATED_BY, GeneratedSuite, Ids, expecting};
use crate::observation::Access;
use crate::scan::document::{Document, Lead, Status};
use crate::scan::trace::{ANY_METHOD, EndpointKind, Operation};
use crate::suite::file::{self, Text};
use crate::suite::{COMPONENT_ENCODE_SET, PLACEHOLDER, Template};
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

/// Also returns the number of leads that were left out.
pub fn checks(document: &Document) -> (GeneratedSuite, usize) {
    let mut ids = Ids::default();
    let mut leads = Vec::from_iter(document.reported_leads().filter(|lead| lead.status != Status::Dismissed));
    // Reads go first and deletes last, because a write may remove the object that a read needs.
    leads.sort_by_key(|lead| (lead.operation != Operation::Read, lead.operation == Operation::Delete));
    let mut suite = GeneratedSuite::for_checks();
    for lead in &leads {
        if let Some(check) = check(lead, document, &mut ids) {
            suite.add_check(check, format!("{}: it {}.", lead.place, lead.message));
        }
    }
    let account = |token: &str| {
        let headers = Entries::from_iter([("Authorization", Text::of(format!("Bearer ${{{token}}}")))]);
        file::Identity { headers: Some(NonNull(headers)), ..Default::default() }
    };
    let marker = file::Marker { value: Text::of("${OWNER_MARKER}"), natural: false };
    let owner = file::Identity { marker: Some(marker), ..account("OWNER_TOKEN") };
    suite.file.generated_by = Some("veridor scan".to_owned());
    suite.file.target.base_url = Some(Text::of("${BASE_URL}"));
    suite.file.identities.value = Entries::from_iter([("owner", owner), ("outsider", account("OUTSIDER_TOKEN"))]);
    let advice = format!(
        "The leads of a scan. Replace each {PLACEHOLDER} with the id of a private object of the owner's; `run` leaves\n\
         out a check that still has one. A write really is sent, so use a test deployment."
    );
    suite.comments.above(&[GENERATED_BY], advice);
    suite.comments.above(
        &["identities", "owner", "marker"],
        "Put a string from `veridor new-marker` into each object that is read below. It proves a leak.",
    );
    let left_out = leads.len() - suite.check_count();
    (suite, left_out)
}

/// Builds an object with a placeholder for each of the lead's keys in this part of the request.
fn filled(lead: &Lead, part: &str) -> Map<String, Value> {
    let mut object = json!({});
    for path in lead.keys.iter().filter_map(|key| key.strip_prefix(part)?.strip_prefix('.')) {
        let slot = path.split('.').fold(&mut object, |value, name| {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[Template::literal(name).as_written()]
        });
        *slot = PLACEHOLDER.into();
    }
    object.as_object().cloned().unwrap_or_default()
}

fn check(lead: &Lead, document: &Document, ids: &mut Ids) -> Option<file::Check> {
    let request = request(lead, document)?;
    let (mut owner, mut outsider) = (expecting(Access::Served), expecting(Access::Refused));
    let expect = if lead.operation == Operation::Read {
        (owner.contains_marker, outsider.excludes_marker) = (OneOrMany::one("owner"), OneOrMany::one("owner"));
        [("owner", owner), ("outsider", outsider)]
    } else {
        // The outsider goes first, as the owner's write may remove the object.
        [("outsider", outsider), ("owner", owner)]
    };
    Some(file::Check {
        id: Text::of(ids.for_subject(&lead.endpoint.name())),
        generated_by: Some(format!("veridor scan: lead {}", lead.id).into()),
        request: Box::new(Spanned::of(request)),
        expect: Spanned::of(Entries::from_iter(expect)),
        ..Default::default()
    })
}

fn request(lead: &Lead, document: &Document) -> Option<file::Request> {
    let (endpoint, is_a_read) = (&lead.endpoint, lead.operation == Operation::Read);
    let url = endpoint.url.as_ref()?;
    let (mut body, mut query) = (Value::Object(filled(lead, "body")), filled(lead, "query"));
    query.retain(|name, _| !parameters(url).any(|own| own == name));
    let mut query: Vec<String> =
        query.keys().map(|name| format!("{}={PLACEHOLDER}", utf8_percent_encode(name, COMPONENT_ENCODE_SET))).collect();
    let method = match &*endpoint.method {
        ANY_METHOD if is_a_read && body == json!({}) => "GET",
        ANY_METHOD => "POST",
        method => method,
    };
    if endpoint.kind == EndpointKind::Trpc {
        let input =
            Some(filled(lead, "input")).filter(|fields| !fields.is_empty()).map_or(PLACEHOLDER.into(), Value::Object);
        body = if document.uses_superjson { json!({"json": input}) } else { input };
        query.extend(
            (method == "GET")
                .then(|| format!("input={}", utf8_percent_encode(&body.to_string(), COMPONENT_ENCODE_SET))),
        );
    }
    let path = parameters(url).fold(url.clone(), |path, name| path.replace(&format!("{{{name}}}"), PLACEHOLDER));
    let path = Template::literal(&[path, query.join("&")].join("?"));
    let has_body = !["GET", "HEAD"].contains(&method) && (method != "DELETE" || body != json!({}));
    Some(file::Request {
        json: has_body.then(|| Box::new(Spanned::of(body))),
        headers: filled(lead, "headers").keys().map(|name| (name, Text::of(PLACEHOLDER))).collect(),
        ..generate::request(method, path.as_written().trim_end_matches('?'))
    })
}
