//! Keeps the recorded requests that are a signed-in user's successful use of the API, and counts the others.

use serde::Serialize;

use super::actors::Actors;
use super::call::{Call, Place};
use super::origin::Source;
use super::words::Verb;
use crate::suite::Declaration;
use crate::suite::credential::{is_credential_header, is_csrf_like};
use crate::traffic::{Exchange, Recording, header, is_login};

/// Headers that a client makes up for each request, or that say where it came from.
const OF_THE_CLIENT: [&str; 7] = ["request-id", "trace", "correlation", "forwarded", "real-ip", "client", "b3"];

#[derive(Clone, Default, Serialize)]
pub struct Counts {
    pub recorded: usize,
    pub elsewhere: usize,
    pub assets: usize,
    pub logins: usize,
    pub failed: usize,
    pub without_credentials: usize,
    pub repeats: usize,
}

pub fn calls<'r>(recording: &'r Recording, declaration: &Declaration) -> (Vec<Call<'r>>, Actors, Counts) {
    let Recording { exchanges, elsewhere, assets } = recording;
    let recorded = exchanges.len() + elsewhere + assets;
    let mut counts = Counts { recorded, elsewhere: *elsewhere, assets: *assets, ..Counts::default() };
    let (mut actors, mut calls) = (Actors::new(exchanges, declaration), Vec::new());
    let declared =
        declaration.identities.values().flat_map(|it| it.headers.keys()).chain(declaration.target.headers.keys());
    let declared: Vec<String> = declared.map(|name| name.to_ascii_lowercase()).collect();

    for exchange in exchanges {
        let actor = actors.actor_of(exchange);
        if is_login(&exchange.method, &exchange.path, &exchange.payload) {
            actors.note_login(exchange);
            counts.logins += 1;
            continue;
        }
        let is_kept = |name: &str, value: &str| {
            !actors.is_a_credential(name) && !declared.iter().any(|it| it == name) && is_of_the_request(name, value)
        };
        let mut call = Call::new(exchange, actor.unwrap_or(usize::MAX), is_kept);
        if has_failed(&call) {
            counts.failed += 1;
            continue;
        }
        for field in
            call.fields.iter_mut().filter(|it| matches!(it.place, Place::Query(_)) && actors.is_a_credential(&it.name))
        {
            field.source = Source::Dropped;
        }
        if let Some(account) = actor.and_then(|actor| actors.names[actor].clone()).filter(|_| exchange.method == "POST")
        {
            actors.note_tokens(exchange, &account);
        }
        calls.push(call);
    }
    // If nobody sent a credential, it is something that a recording lacks, such as a client certificate.
    if !actors.names.is_empty() {
        let has_a_key =
            |call: &Call<'_>| call.fields.iter().any(|it| it.place == Place::Header && is_credential_header(&it.name));
        counts.without_credentials = calls.extract_if(.., |call| call.actor == usize::MAX && !has_a_key(call)).count();
    }
    (calls, actors, counts)
}

fn is_of_the_request(name: &str, value: &str) -> bool {
    match name {
        "accept" => !value.contains("*/*"),
        "content-type" | "if-match" | "prefer" | "hx-request" => true,
        _ if OF_THE_CLIENT.iter().any(|word| name.contains(word)) || name.starts_with("sec-") => false,
        _ => name.starts_with("x-") || name.ends_with("-version") || is_credential_header(name) || is_csrf_like(name),
    }
}

/// A read that is redirected has not been served yet, while a form reports success by a redirect.
fn has_failed(call: &Call<'_>) -> bool {
    let Exchange { status, headers, body, .. } = call.exchange;
    let reports_a_failure = call.operation.as_ref().zip(body.as_ref()).is_some_and(|(operation, body)| {
        serde_json::from_slice(body).is_ok_and(|answer| operation.has_failed(&answer))
    });
    match status {
        200..=299 | 304 => reports_a_failure,
        301..=303 => call.verb() == Verb::Read || header(headers, "location").is_none_or(leads_to_a_login),
        _ => true,
    }
}

pub fn leads_to_a_login(location: &str) -> bool {
    is_login("GET", location, &crate::traffic::Payload::Nothing)
}
