//! The leads as a suite that settles them, once a person has filled in the ids and tokens.

use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::openapi::parameters;
use crate::generate::{GENERATED_BY, GeneratedSuite, Ids, above};
use crate::scan::document::{Document, Lead, Status};
use crate::scan::frameworks::{ANY_METHOD, Kind};
use crate::scan::trace::Operation;
use crate::suite::{IN_A_COMPONENT, PLACEHOLDER, Template};

/// With how many leads it leaves out.
pub fn checks(document: &Document) -> (GeneratedSuite, usize) {
    let mut ids = Ids::default();
    let mut leads = Vec::from_iter(document.leads.iter().filter(|lead| lead.status != Status::Dismissed));
    // A write may remove what a read is about.
    leads.sort_by_key(|lead| (lead.operation != Operation::Read, lead.operation == Operation::Delete));
    let checks: Vec<Value> = leads.iter().filter_map(|lead| check(lead, document, &mut ids)).collect();
    let account = |token: &str| json!({"headers": {"Authorization": format!("Bearer ${{{token}}}")}});
    let mut owner = account("OWNER_TOKEN");
    owner[above("marker")] =
        "Put a string from `veridor new-marker` into each object that is read below. It proves a leak.".into();
    owner["marker"] = "${OWNER_MARKER}".into();
    let left_out = leads.len() - checks.len();
    let advice = format!(
        "The leads of a scan. Replace each {PLACEHOLDER} with the id of a private object of the owner's; `run` leaves\n\
         out a check that still has one. A write really is sent, so use a test deployment."
    );
    let suite = json!({
        above(GENERATED_BY): advice,
        GENERATED_BY: "veridor scan",
        "target": {"base_url": "${BASE_URL}"},
        "identities": {"owner": owner, "outsider": account("OUTSIDER_TOKEN")},
        "checks": checks,
    });
    (GeneratedSuite::of(suite), left_out)
}

/// The keys under a part of the request, as an object with placeholders.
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

fn check(lead: &Lead, document: &Document, ids: &mut Ids) -> Option<Value> {
    let request = request(lead, document)?;
    let expect = if lead.operation == Operation::Read {
        json!({
            "owner": {"access": "served", "contains_marker": "owner"},
            "outsider": {"access": "refused", "excludes_marker": "owner"},
        })
    } else {
        // The outsider goes first, as the owner's write may remove the object.
        json!({"outsider": {"access": "refused"}, "owner": {"access": "served"}})
    };
    Some(json!({
        above("id"): format!("{}: it {}.", lead.place, lead.message),
        "id": ids.for_subject(&lead.endpoint.name()),
        GENERATED_BY: format!("veridor scan: lead {}", lead.id),
        "request": request,
        "expect": expect,
    }))
}

fn request(lead: &Lead, document: &Document) -> Option<Value> {
    let (endpoint, is_a_read) = (&lead.endpoint, lead.operation == Operation::Read);
    let url = endpoint.url.as_ref()?;
    let (mut body, mut query) = (Value::Object(filled(lead, "body")), filled(lead, "query"));
    query.retain(|name, _| !parameters(url).any(|own| own == name));
    let mut query: Vec<String> =
        query.keys().map(|name| format!("{}={PLACEHOLDER}", utf8_percent_encode(name, IN_A_COMPONENT))).collect();
    let method = match &*endpoint.method {
        ANY_METHOD if is_a_read && body == json!({}) => "GET",
        ANY_METHOD => "POST",
        method => method,
    };
    if endpoint.kind == Kind::Trpc {
        let input =
            Some(filled(lead, "input")).filter(|fields| !fields.is_empty()).map_or(PLACEHOLDER.into(), Value::Object);
        body = if document.uses_superjson { json!({"json": input}) } else { input };
        query.extend(
            (method == "GET").then(|| format!("input={}", utf8_percent_encode(&body.to_string(), IN_A_COMPONENT))),
        );
    }
    let path = parameters(url).fold(url.clone(), |path, name| path.replace(&format!("{{{name}}}"), PLACEHOLDER));
    let path = Template::literal(&[path, query.join("&")].join("?"));
    let mut request = json!({"method": method, "path": path.as_written().trim_end_matches('?')});
    if !["GET", "HEAD"].contains(&method) && (method != "DELETE" || body != json!({})) {
        request["json"] = body;
    }
    if let headers = filled(lead, "headers")
        && !headers.is_empty()
    {
        request["headers"] = headers.into();
    }
    Some(request)
}
