//! Finds where each value of each request came from, in one pass over the calls.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::call::{Call, Field, Place};
use super::candidates::{Candidate, Candidates, Use};
use super::csrf::Pages;
use super::given::{Given, Reader, SentTexts, is_html};
use super::origin::{Link, Locator, Origin, Row, Source};
use super::subtrees::Subtrees;
use super::words::{self, Verb};
use crate::suite::credential::is_csrf_like;

/// A longer text is a document, in which ids are not looked for.
const MAX_SEARCHED_TEXT: usize = 4096;
/// A page is searched for the texts of this many of the latest writes.
const RECENT_TEXTS: usize = 8;

/// `account_of` gives the name of an actor's account, if it is known.
pub fn link<'n>(calls: &mut [Call<'_>], account_of: impl Fn(usize) -> Option<&'n str>) {
    let values = calls.iter().flat_map(|call| &call.fields).map(|field| &*field.value);
    let wanted = values
        .flat_map(|value| tokens(value).map(move |range| &value[range]).chain([value]))
        .map(str::to_owned)
        .collect();
    let mut linker = Linker { wanted, subtrees: Subtrees::wanted_by(calls), ..Linker::default() };
    for (position, call) in calls.iter_mut().enumerate() {
        linker.link_request(call, account_of(call.actor));
        linker.note_answer(position, call);
        linker.note_request(position, call);
    }
    settle_names(calls);
    calls.iter_mut().for_each(|call| linker.pages.link(call));
}

#[derive(Default)]
struct Linker {
    wanted: HashSet<String>,
    candidates: Candidates,
    subtrees: Subtrees,
    pages: Pages,
    sent_texts: SentTexts,
    recent_texts: Vec<(usize, String)>,
    /// The values that a client had by itself. An answer that repeats one has not given it.
    own_values: HashSet<String>,
    /// The paths whose last segment was a word of the route. A name that is chosen later does not explain them.
    routes: HashSet<String>,
    /// The names that each call chose.
    names: HashMap<usize, Vec<Candidate>>,
}

impl Linker {
    fn link_request(&mut self, call: &mut Call<'_>, account: Option<&str>) {
        self.subtrees.link(call);
        for field in call.fields.iter_mut().filter(|field| field.is_literal() && Some(&*field.value) == account) {
            field.source = Source::Account;
        }
        // What the recording made is settled first, since it tells which answers the other values may come from.
        for is_made in [true, false] {
            let mut related: Vec<usize> = call.dependencies().collect();
            for position in 0..call.fields.len() {
                let field = &call.fields[position];
                if field.is_literal() && !field.value.is_empty() && !is_csrf_like(&field.name) {
                    let source = self.source_of(call, position, &related, is_made);
                    related.extend(source.links().iter().map(|link| link.origin.call));
                    call.fields[position].source = source;
                }
            }
        }
        self.keep_the_name(call);
    }

    fn source_of(&self, call: &Call<'_>, position: usize, related: &[usize], only_made: bool) -> Source {
        let field = &call.fields[position];
        let may_embed = !only_made && tokens(&field.value).any(|range| self.candidates.has(&field.value[range]));
        if !self.candidates.has(&field.value) && !may_embed {
            return Source::Literal;
        }
        let path = field.is_a_segment().then(|| path_of(&call.fields[..position]));
        let mut nouns = words::nouns(if path.is_some() {
            call.fields[..position].last().map_or("", |it| &it.value)
        } else {
            &field.name
        });
        let has_no_noun = nouns.is_empty() && path.is_none();
        if has_no_noun {
            nouns = words::nouns(call.topic());
        }
        let (route, verb) = (collection_of(call), call.verb());
        let in_path: Vec<usize> =
            call.links().filter(|(it, _)| it.is_a_segment()).map(|(_, it)| it.origin.call).collect();
        let used = Use {
            value: &field.value,
            name: &field.name,
            nouns: &nouns,
            collection: path.as_deref(),
            actor: call.actor,
            related,
            in_path: &in_path,
            selects_the_object: !field.is_in_the_payload() || has_no_noun || matches!(verb, Verb::Read | Verb::Remove),
            route: &route,
        };
        let is_a_route_word =
            path.as_ref().is_some_and(|path| self.routes.contains(&format!("{path}/{}", field.value)));
        let accepts = |it: &Candidate| {
            let is_another_of_its_kind =
                verb == Verb::Create && it.collection == route && it.nouns == words::nouns(call.topic());
            let is_misplaced_name =
                is_a_route_word || (is_another_of_its_kind && it.origin.chosen_in.as_ref() == Some(&field.name));
            !(it.origin.chosen_in.is_some() && is_misplaced_name)
        };
        match self.candidates.best(&used, accepts) {
            Some(link) if only_made && !link.origin.is_made => Source::Literal,
            Some(link) if link.origin.chosen_in.is_some() && field.is_in_the_payload() => {
                let is_asked_by = matches!(verb, Verb::Read | Verb::Remove)
                    || !field.is_free_text()
                    || !nouns.is_empty()
                        && link.origin.chosen_in.as_ref() != Some(&field.name)
                        && !words::is_free_text(&field.name, "a");
                if is_asked_by { Source::Link(link) } else { Source::SameName(link) }
            }
            Some(link) => Source::Link(link),
            None if may_embed => self.embedded_in(field, &used),
            None => Source::Literal,
        }
    }

    /// Links the ids and names inside a longer text, such as a URL or a filter.
    fn embedded_in(&self, field: &Field, whole: &Use<'_>) -> Source {
        let (text, mut links, mut before) = (&field.value, Vec::new(), "");
        for range in tokens(text) {
            let (value, nouns) =
                (&text[range.clone()], if range.start == 0 { whole.nouns.to_vec() } else { words::nouns(before) });
            let collection = whole.collection.filter(|_| range.start == 0);
            let used = Use { value, name: "", nouns: &nouns, collection, selects_the_object: true, ..*whole };
            let accepts = |it: &Candidate| match it.origin.chosen_in {
                Some(_) => !field.is_free_text(),
                None => {
                    value.contains(|c: char| c.is_ascii_digit()) && (it.origin.is_made || words::is_distinctive(value))
                }
            };
            links.extend(self.candidates.best(&used, accepts).map(|link| (range, link)));
            before = value;
        }
        if links.is_empty() { Source::Literal } else { Source::Embedded(links) }
    }

    /// A write that renames an object is replayed with the old name, so that later steps and teardown still find it.
    fn keep_the_name(&mut self, call: &mut Call<'_>) {
        let target = call
            .links()
            .rfind(|(field, link)| field.is_a_segment() && link.origin.is_made)
            .map(|(_, link)| link.origin.call);
        let ends_there = call.segments().next_back().is_some_and(|field| !field.is_literal());
        let Some(names) =
            target.filter(|_| ends_there && call.verb() == Verb::Change).and_then(|it| self.names.get(&it))
        else {
            return;
        };
        for field in call.fields.iter_mut().filter(|field| field.is_literal() && field.may_be_a_name()) {
            if let Some(name) = names.iter().find(|it| it.origin.chosen_in.as_ref() == Some(&field.name)) {
                field.source = Source::SameName(Link { origin: name.origin.clone(), alternative: None });
                self.candidates.add(&field.value, name.clone());
            }
        }
    }

    fn note_answer(&mut self, position: usize, call: &mut Call<'_>) {
        let mut reader = Reader { wanted: &self.wanted, sent_texts: &self.sent_texts, given: Vec::new(), shows: None };
        reader.read_headers(call.exchange);
        match &call.exchange.body {
            Some(page) if is_html(call.exchange) => {
                reader.read_html(page);
                let shown =
                    self.recent_texts.iter().rfind(|(_, text)| memchr::memmem::find(page, text.as_bytes()).is_some());
                reader.shows = shown.map(|(call, _)| *call);
            }
            Some(body) => {
                let answer: Value = serde_json::from_slice(body).unwrap_or_default();
                // The `id` of JSON-RPC is the request's own.
                let is_rpc = call.operation.as_ref().is_some_and(|it| it.is_read.is_none());
                reader.read_json(&answer);
                reader.given.retain(|it| !is_rpc || it.locator != Locator::JsonPath("$.id".into()));
                self.subtrees.note_answer(position, &answer);
            }
            None => {}
        }
        let Reader { mut given, shows, .. } = reader;
        call.shows = shows;

        let (own_nouns, collection) = (words::nouns(call.topic()), collection_of(call));
        let (may_create, stands_alone) =
            (call.verb() == Verb::Create, call.verb() == Verb::Read && call.links().next().is_none());
        let names: Vec<&Field> = call.fields.iter().filter(|field| may_create && is_chosen(call, field)).collect();
        let unshown = names.iter().filter(|name| {
            !given.iter().any(|it| it.value == name.value && !matches!(it.locator, Locator::InRow { .. }))
        });
        let unshown = unshown.map(|name| Given {
            value: name.value.clone(),
            locator: Locator::Sent,
            key: name.name.clone(),
            parent: String::new(),
        });
        given.extend(unshown.collect::<Vec<_>>());

        let mut has_a_new_id = false;
        for Given { value, mut locator, key, parent } in given {
            self.pages.note(position, call, &key, &value, &locator);
            let is_in_a_row = matches!(locator, Locator::InRow { row: Row::WithText { .. } | Row::Unknown, .. });
            let chosen_in = names
                .iter()
                .find(|name| !is_in_a_row && words::slug(&name.value) == words::slug(&value))
                .map(|it| it.name.clone());
            let of_key =
                if words::is_an_id(&key) && key.contains(['_', 'I']) { words::nouns(&key) } else { Vec::new() };
            let nouns = [of_key, words::nouns(&parent)].into_iter().find(|nouns| !nouns.is_empty());
            let is_about_the_call =
                nouns.as_ref().is_none_or(|nouns| nouns.iter().any(|noun| own_nouns.contains(noun)))
                    || (call.operation.is_some() && words::verb_of(&parent).is_some());
            let is_an_echo = call.fields.iter().any(|field| field.value == value)
                && !(words::is_a_small_number(&value) && is_sure_to_create(call));
            let is_new = may_create
                && !is_in_a_row
                && is_about_the_call
                && !is_an_echo
                && (words::is_an_id(&key) || words::is_distinctive(&value));
            let is_made = is_new
                || chosen_in.is_some()
                || (matches!(locator, Locator::InRow { row: Row::WithText { .. }, .. })
                    && words::is_an_id(&key)
                    && key_is_the_rows_own(&locator));
            has_a_new_id |= is_new && key == "id";
            let is_repeated = self.own_values.contains(&value) || (is_an_echo && !words::is_a_small_number(&value));
            if !self.wanted.contains(&value)
                || is_csrf_like(&key)
                || (is_repeated && !is_made && (!stands_alone || matches!(locator, Locator::InRow { .. })))
                || (self.sent_texts.contains_key(&value) && chosen_in.is_none())
            {
                continue;
            }
            // In the next run, an unrelated list will have other rows.
            if let Locator::InRow { row: row @ Row::Only, .. } = &mut locator
                && !may_create
                && !call.links().any(|(_, it)| it.origin.is_made)
            {
                *row = Row::Unknown;
            }
            let origin = Origin { call: position, locator, key, is_made, chosen_in };
            let nouns = nouns.filter(|_| !is_new).unwrap_or_else(|| own_nouns.clone());
            let candidate =
                Candidate { origin, nouns, actor: call.actor, collection: collection.clone(), stands_alone };
            if candidate.origin.chosen_in.is_some() {
                self.names.entry(position).or_default().push(candidate.clone());
            }
            self.candidates.add(&value, candidate);
        }
        call.has_a_new_id = has_a_new_id;
    }

    fn note_request(&mut self, position: usize, call: &Call<'_>) {
        let is_a_write = matches!(call.verb(), Verb::Create | Verb::Change);
        for (at, field) in call.fields.iter().enumerate() {
            if field.is_literal() && field.is_a_segment() && !is_chosen(call, field) {
                self.routes.insert(path_of(&call.fields[..=at]));
            } else if field.is_literal() && !words::is_a_small_number(&field.value) {
                self.own_values.insert(field.value.clone());
            }
            if is_a_write && field.is_literal() && (field.is_free_text() || field.may_be_a_name()) {
                self.sent_texts.insert(field.value.clone(), (position, field.name.clone()));
                self.recent_texts.extend(words::is_distinctive(&field.value).then(|| (position, field.value.clone())));
            }
        }
        self.recent_texts.drain(..self.recent_texts.len().saturating_sub(RECENT_TEXTS));
    }
}

/// Whether the client may have chosen this value as the name of what the call creates.
fn is_chosen(call: &Call<'_>, field: &Field) -> bool {
    field.is_literal() && (field.may_be_a_name() || field.is_chosen_in_the_path(call))
}

/// The first issue of project 1 is issue 1, which only looks like an echo of the request.
fn is_sure_to_create(call: &Call<'_>) -> bool {
    call.exchange.status == 201
        || call.spelled_verb() == Some(Verb::Create)
        || words::singular(call.topic()) != call.topic()
}

/// A row has the ids of other things too, such as `owner.id` and `project_id`.
fn key_is_the_rows_own(locator: &Locator) -> bool {
    let Locator::InRow { list, rest, .. } = locator else { return false };
    words::nouns(rest).iter().all(|noun| words::is_an_id(noun) || words::nouns(list).contains(noun))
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

fn path_of(fields: &[Field]) -> String {
    let segments = fields.iter().filter(|field| matches!(field.place, Place::Segment(_)) && !field.value.is_empty());
    segments.flat_map(|field| ["/", &field.value]).collect()
}

fn collection_of(call: &Call<'_>) -> String {
    let path = path_of(&call.fields);
    path.rsplit_once('/')
        .filter(|(_, last)| words::verb_of(last).is_some() && words::nouns(last).is_empty())
        .map_or(&*path, |it| it.0)
        .to_owned()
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
