//! Says why a recorded request must not be replayed.

use super::call::{Call, Field};
use super::csrf::copied_cookie;
use super::origin::{Locator, Row, Source};
use super::words::{self, Verb};
use crate::suite::credential::{is_csrf_like, is_password_like};
use crate::suite::{KnownSecrets, is_recognisable};
use crate::traffic::Payload;

/// A step is one line that somebody has to review.
const MAX_PAYLOAD_BYTES: usize = 64 * 1024;

/// An id that only its position in a list tells from others is of something that was there before, and is kept as it is.
pub fn keep_listed_ids(call: &mut Call<'_>) {
    for field in &mut call.fields {
        if is_told_by_position(field)
            && matches!(field.source, Source::Link(_))
            && (words::looks_like_an_id(&field.value) || !field.is_in_the_payload() && field.value.len() < 16)
        {
            field.source = Source::Literal;
        }
    }
}

fn is_told_by_position(field: &Field) -> bool {
    field.source.links().iter().any(|link| matches!(link.origin.locator, Locator::InRow { row: Row::Unknown, .. }))
}

pub fn why(call: &Call<'_>, creates: bool, calls: &[Call<'_>], secrets: [&KnownSecrets; 2]) -> Option<&'static str> {
    let literals = || call.fields.iter().filter(|field| matches!(field.source, Source::Literal | Source::Embedded(_)));
    let is_secret = |field: &Field| {
        let is_a_new_password = creates && field.is_a_password();
        let is_secret_by_name = !field.value.is_empty()
            && (is_password_like(&field.name)
                || (crate::suite::credential::is_credential_like(&field.name)
                    && is_recognisable(&field.name, &field.value)));
        !is_a_new_password
            && !is_csrf_like(&field.name)
            && (is_secret_by_name || secrets.iter().any(|known| !known.find(&field.value).is_empty()))
    };
    let binary_parts = if let Payload::Multipart(parts) = &call.exchange.payload { &parts[..] } else { &[] };
    let size =
        literals().map(|it| it.value.len()).sum::<usize>().max(binary_parts.iter().map(|it| it.bytes.len()).sum());
    Some(if matches!(call.exchange.payload, Payload::Unreadable) {
        "its payload is binary, very large or missing from the recording"
    } else if size > MAX_PAYLOAD_BYTES {
        "its payload is larger than 64 KiB"
    } else if literals().any(is_secret) {
        "it sends a password or another secret"
    } else if literals().any(|field| is_csrf_like(&field.name) && copied_cookie(call, field).is_none()) {
        "no page that any user can open gave its CSRF token; give the sessions an `inject`"
    } else if call.fields.iter().any(is_told_by_position) {
        "it sends a value from a list's row that only its position tells from the others"
    } else if call.verb() == Verb::Read && call.operation.is_none() && call.spelled_verb() == Some(Verb::Remove) {
        "it may remove something, although its method is one that reads"
    } else if call.verb() != Verb::Read && !creates && !changes_what_was_made(call, calls) {
        "it changes something that the recording did not create"
    } else {
        return None;
    })
}

/// A payload that mentions a new object does not make the write one to that object, as in `PATCH /me`.
fn changes_what_was_made(call: &Call<'_>, calls: &[Call<'_>]) -> bool {
    let mut made = call.links().filter(|(_, link)| link.origin.is_made);
    let names_another = call.segments().any(|it| !it.source.links().is_empty() || words::looks_like_an_id(&it.value));
    let is_an_action = matches!(&*call.exchange.method, "POST" | "DELETE")
        && !call.segments().next_back().is_some_and(|it| words::is_the_own_account(&it.value));
    let nouns = words::nouns(call.topic());
    made.any(|(field, link)| {
        let is_about_it = words::nouns(calls[link.origin.maker()].topic()).iter().any(|noun| nouns.contains(noun));
        field.is_a_segment() || (!names_another && (is_an_action || is_about_it))
    })
}
