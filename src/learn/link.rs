//! Finds where each value of each request came from, in one pass over the calls.

use foldhash::HashSet;
use serde_json::Value;

use super::call::{Call, Field};
use super::candidates::{Candidate, Use};
use super::earlier::Earlier;
use super::origin::{Link, Source};
use super::words::{self, Verb};
use crate::suite::credential::is_csrf_like;

/// The values of one request are compared with each other, so their number bounds the time.
const MAX_VALUES: usize = 1000;
/// A longer text is a document, in which ids are not looked for.
const MAX_SEARCHED_TEXT: usize = 4096;

/// `account_of` gives the name of an actor's account, if it is known.
pub fn link<'n>(calls: &mut [Call<'_>], account_of: impl Fn(usize) -> Option<&'n str>) {
    let values = calls.iter().flat_map(|call| &call.fields).map(|field| &*field.value);
    let wanted = values.flat_map(|value| tokens(value).map(move |range| &value[range]).chain([value]));
    let mut earlier = Earlier::new(wanted.collect::<HashSet<_>>().into_iter().map(str::to_owned).collect(), calls);
    let deleted = calls.iter().map(|call| call.exchange).filter(|it| it.method == "DELETE");
    let deleted: HashSet<&str> = deleted.map(|it| &*it.path).collect();
    for (position, call) in calls.iter_mut().enumerate() {
        earlier.subtrees.link(call);
        if call.fields.len() > MAX_VALUES {
            call.fields.retain(|field| !field.is_in_the_payload());
            call.fields.truncate(MAX_VALUES);
            call.is_oversized = true;
        }
        call.mark_account(account_of(call.actor));
        link_fields(call, &earlier);
        call.creates_at_its_path = creates_at_its_path(call, &deleted);
        keep_the_name(call, &mut earlier);
        earlier.add(position, call);
    }
    settle_names(calls);
    calls.iter_mut().for_each(|call| earlier.pages.link(call));
}

/// A wrong guess does no harm, since the name is replaced with one that nothing has.
fn creates_at_its_path(call: &Call<'_>, deleted: &HashSet<&str>) -> bool {
    let Some(name) = call.segments().next_back().filter(|last| last.is_literal()).map(|last| &*last.value) else {
        return false;
    };
    let is_deleted_there = deleted.contains(&*call.exchange.path) && !words::is_a_small_number(name);
    let is_echoed = || {
        let answer: Value =
            call.exchange.body.as_ref().and_then(|body| serde_json::from_slice(body).ok()).unwrap_or_default();
        answer["name"] == name || answer["id"] == name
    };
    match (&*call.exchange.method, call.exchange.status) {
        ("PUT" | "MKCOL" | "MKCALENDAR", 201) => true,
        ("POST", 201) => is_echoed(),
        ("PUT", _) => is_deleted_there && !call.links().any(|(_, link)| link.origin.is_made),
        _ => false,
    }
}

/// What the recording made is settled first, since it tells which answers the other values may come from.
fn link_fields(call: &mut Call<'_>, earlier: &Earlier) {
    for only_made in [true, false] {
        let mut related: Vec<usize> = call.dependencies().collect();
        for position in 0..call.fields.len() {
            let field = &call.fields[position];
            if field.is_literal() && !field.value.is_empty() && !is_csrf_like(&field.name) {
                let source = source_of(call, position, &related, only_made, earlier);
                related.extend(source.links().iter().map(|link| link.origin.call));
                call.fields[position].source = source;
            }
        }
    }
}

fn source_of(call: &Call<'_>, position: usize, related: &[usize], only_made: bool, earlier: &Earlier) -> Source {
    let (field, candidates) = (&call.fields[position], &earlier.candidates);
    let may_embed = !only_made && tokens(&field.value).any(|range| candidates.has(&field.value[range]));
    if !candidates.has(&field.value) && !may_embed {
        return Source::Literal;
    }
    let path = field.is_a_segment().then(|| call.path_before(position));
    let segment_before = call.fields[..position].last().map_or("", |it| &it.value);
    let nouns = if path.is_some() { words::nouns(segment_before) } else { words::key_nouns(&field.name) };
    // A plain `id` in a payload is that of the thing which the operation is about.
    let is_the_operations_own = nouns.is_empty() && path.is_none();
    let nouns = if is_the_operations_own { words::nouns(call.topic()) } else { nouns };
    let (route, verb) = (call.collection(), call.verb());
    let only_asks = matches!(verb, Verb::Read | Verb::Remove);
    let in_path: Vec<usize> = call.links().filter(|(it, _)| it.is_a_segment()).map(|(_, it)| it.origin.call).collect();
    let used = Use {
        value: &field.value,
        name: &field.name,
        nouns: &nouns,
        collection: path.as_deref(),
        actor: call.actor,
        related,
        in_path: &in_path,
        selects_the_object: !field.is_in_the_payload() || is_the_operations_own || only_asks,
        route: &route,
    };

    let is_a_route_word = path.is_some() && earlier.routes.contains(&call.path_before(position + 1));
    let is_chosen_anew = |it: &Candidate| {
        let is_of_its_kind = it.collection == route && it.nouns == words::nouns(call.topic());
        verb == Verb::Create && is_of_its_kind && it.origin.chosen_in.as_ref() == Some(&field.name)
    };
    let accepts = |it: &Candidate| it.origin.chosen_in.is_none() || !(is_a_route_word || is_chosen_anew(it));
    match candidates.best(&used, accepts) {
        Some(link) if only_made && !link.origin.is_made => Source::Literal,
        Some(link) if link.origin.chosen_in.is_some() && field.is_free_text() && !only_asks => {
            let is_in_a_field_of_its_own = !words::is_free_text(&field.name, "word");
            if is_in_a_field_of_its_own { Source::Link(link) } else { Source::SameName(link) }
        }
        Some(link) => Source::Link(link),
        None if may_embed => embedded_in(field, &used, earlier),
        None => Source::Literal,
    }
}

/// Links the ids and names inside a longer text, such as a URL or a filter.
fn embedded_in(field: &Field, whole: &Use<'_>, earlier: &Earlier) -> Source {
    let (text, mut links, mut before) = (&field.value, Vec::new(), "");
    for range in tokens(text) {
        let (value, is_first) = (&text[range.clone()], range.start == 0);
        let nouns = if is_first { whole.nouns.to_vec() } else { words::nouns(before) };
        let collection = whole.collection.filter(|_| is_first);
        let used = Use { value, name: "", nouns: &nouns, collection, selects_the_object: true, ..*whole };
        let has_a_digit = value.contains(|c: char| c.is_ascii_digit());
        let accepts = |it: &Candidate| match it.origin.chosen_in {
            Some(_) => !field.is_free_text(),
            None => has_a_digit && (it.origin.is_made || words::is_distinctive(value)),
        };
        links.extend(earlier.candidates.best(&used, accepts).map(|link| (range, link)));
        before = value;
    }
    if links.is_empty() { Source::Literal } else { Source::Embedded(links) }
}

/// A write that renames an object is replayed with the old name, so that later steps and teardown still find it.
fn keep_the_name(call: &mut Call<'_>, earlier: &mut Earlier) {
    let last = call.segments().next_back().and_then(|field| field.source.links().pop());
    let target = last.filter(|link| link.origin.is_made && call.verb() == Verb::Change).map(|link| link.origin.call);
    let Some(names) = target.and_then(|call| earlier.names.get(&call)) else { return };
    for field in call.fields.iter_mut().filter(|field| field.is_literal() && field.may_be_a_name()) {
        if let Some(name) = names.iter().find(|it| it.origin.chosen_in.as_ref() == Some(&field.name)) {
            field.source = Source::SameName(Link { origin: name.origin.clone(), alternative: None });
            earlier.candidates.add(&field.value, name.clone());
        }
    }
}

/// A name that only payloads repeat is ordinary text, in which a marker can be planted.
fn settle_names(calls: &mut [Call<'_>]) {
    let kind_of =
        |calls: &[Call<'_>], link: &Link| (calls[link.origin.call].topic().to_owned(), link.origin.chosen_in.clone());
    let asked_by: HashSet<_> = calls.iter().flat_map(Call::links).map(|(_, link)| kind_of(calls, link)).collect();
    for position in 0..calls.len() {
        for at in 0..calls[position].fields.len() {
            if let Source::SameName(link) = &calls[position].fields[at].source {
                let source =
                    if asked_by.contains(&kind_of(calls, link)) { Source::Link(link.clone()) } else { Source::Literal };
                calls[position].fields[at].source = source;
            }
        }
    }
}

/// The words of a text that has several.
fn tokens(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let is_in_a_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let searched = if text.len() <= MAX_SEARCHED_TEXT { text.as_bytes() } else { &[] };
    let mut end = 0;
    searched.chunk_by(move |a, b| is_in_a_token(a) == is_in_a_token(b)).filter_map(move |chunk| {
        end += chunk.len();
        (is_in_a_token(&chunk[0]) && chunk.len() < text.len()).then(|| end - chunk.len()..end)
    })
}
