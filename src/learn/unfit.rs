//! Says why a recorded request must not be replayed.

use serde_json::Value;

use super::call::{Call, Field, Place};
use super::csrf::copied_cookie;
use super::origin::{Locator, Source};
use super::words::{self, Verb};
use crate::suite::credential::{is_credential_like, is_csrf_like, is_password_like, names_a_credential};
use crate::suite::{KnownSecrets, is_recognisable};
use crate::traffic::Payload;

/// A step is one line that somebody has to review.
const MAX_PAYLOAD_BYTES: usize = 64 * 1024;

/// An id that only its position in a list tells from others is of something that was there before, and is kept as it is.
pub fn keep_listed_ids(call: &mut Call<'_>) {
    for field in &mut call.fields {
        if lacks_a_capture(field)
            && matches!(field.source, Source::Link(_))
            && (words::looks_like_an_id(&field.value)
                || (!field.is_in_the_payload() && field.value.len() < 16 && !is_unreachable(field)))
        {
            (field.source, call.names_a_listed_object) = (Source::Literal, true);
        }
    }
}

fn lacks_a_capture(field: &Field) -> bool {
    field.source.links().iter().any(|link| !link.origin.locator.can_be_captured())
}

fn is_unreachable(field: &Field) -> bool {
    field.source.links().iter().any(|link| link.origin.locator == Locator::Unreachable)
}

pub fn why(call: &Call<'_>, creates: bool, calls: &[Call<'_>], secrets: [&KnownSecrets; 2]) -> Option<&'static str> {
    let literals = || call.fields.iter().filter(|field| matches!(field.source, Source::Literal | Source::Embedded(_)));
    let is_secret = |field: &Field| {
        let is_replaced = (creates && field.is_a_password()) || field.name.contains("idempotency");
        let is_secret_by_name = !field.value.is_empty()
            && (is_password_like(&field.name)
                || (is_credential_like(&field.name) && is_recognisable(&field.name, &field.value)));
        !is_replaced
            && !is_csrf_like(&field.name)
            && (is_secret_by_name
                || (field.place == Place::Text && names_a_credential(&field.value))
                || secrets.iter().any(|known| !known.find(&field.value).is_empty()))
    };
    let binary_parts = if let Payload::Multipart(parts) = &call.exchange.payload { &parts[..] } else { &[] };
    let size =
        literals().map(|it| it.value.len()).sum::<usize>().max(binary_parts.iter().map(|it| it.bytes.len()).sum());
    Some(if matches!(call.exchange.payload, Payload::Unreadable) {
        "its payload is binary, very large or missing from the recording"
    } else if size > MAX_PAYLOAD_BYTES || call.is_oversized {
        "its payload is larger than 64 KiB, or has more than 1,000 values"
    } else if literals().any(is_secret) {
        "it sends a password or another secret"
    } else if literals().any(|field| is_csrf_like(&field.name) && copied_cookie(call, field).is_none()) {
        "no page that any user can open gave its CSRF token; give the sessions an `inject`"
    } else if call.fields.iter().any(lacks_a_capture) {
        "it sends a value that an answer gave where no capture can take it, as in one of many rows"
    } else if call.verb() == Verb::Read && call.operation.is_none() && call.spelled_verb() == Some(Verb::Remove) {
        "it may remove something, although its method is one that reads"
    } else if creates && matches!(&call.exchange.payload, Payload::Json(Value::Array(items)) if items.len() > 1) {
        "it creates several objects at once, of which a teardown could name only one"
    } else if call.verb() != Verb::Read && !creates && !changes_what_was_made(call, calls) {
        "it changes something that the recording did not create"
    } else {
        return None;
    })
}

/// A payload that mentions a new object does not make the write one to that object, as in `PATCH /me`.
fn changes_what_was_made(call: &Call<'_>, calls: &[Call<'_>]) -> bool {
    let mut made = call.links().filter(|(_, link)| link.origin.is_made);
    let names_another = call.names_an_older_object()
        || call.segments().any(|it| !it.is_literal() || words::is_the_own_account(&it.value));
    let is_an_action = matches!(&*call.exchange.method, "POST" | "DELETE");
    let nouns = words::nouns(call.topic());
    made.any(|(field, link)| {
        let is_about_it = words::nouns(calls[link.origin.maker()].topic()).iter().any(|noun| nouns.contains(noun));
        field.is_a_segment() || (!names_another && (is_an_action || is_about_it))
    })
}
