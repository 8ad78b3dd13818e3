//! What the calls so far have given and sent, as far as a later request may use it.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::call::{Call, Field};
use super::candidates::{Candidate, Candidates};
use super::csrf::Pages;
use super::given::{Given, Reader, SentTexts, is_html};
use super::origin::{Locator, Origin, Row};
use super::subtrees::Subtrees;
use super::words::{self, Verb};
use crate::suite::credential::is_csrf_like;

/// A page is searched for the texts of this many of the latest writes.
const RECENT_TEXTS: usize = 8;

#[derive(Default)]
pub struct Earlier {
    pub candidates: Candidates,
    pub subtrees: Subtrees,
    pub pages: Pages,
    /// The paths whose last segment was a word of the route. A name that is chosen later does not explain them.
    pub routes: HashSet<String>,
    /// The names that each call chose.
    pub names: HashMap<usize, Vec<Candidate>>,
    /// The values that some request sends.
    wanted: HashSet<String>,
    sent_texts: SentTexts,
    recent_texts: Vec<(usize, String)>,
    /// The values that a client had by itself. An answer that repeats one has not given it.
    own_values: HashSet<String>,
}

/// What all the values of one answer have in common.
struct Giver<'g> {
    call: &'g Call<'g>,
    nouns: Vec<String>,
    may_create: bool,
    /// The fields in which the call may have chosen a name.
    names: Vec<&'g Field>,
}

impl Earlier {
    pub fn new(wanted: HashSet<String>, calls: &[Call<'_>]) -> Self {
        Self { wanted, subtrees: Subtrees::wanted_by(calls), ..Self::default() }
    }

    /// The call's own values must already be linked.
    pub fn add(&mut self, position: usize, call: &mut Call<'_>) {
        let (mut given, shows) = self.read_answer(position, call);
        let listed = given.iter().filter(|it| it.locator.is_in_a_row() && words::is_distinctive(&it.value));
        let shows = shows.or_else(|| listed.filter_map(|it| self.candidates.maker_of(&it.value)).max());
        let may_create = call.verb() == Verb::Create;
        let names: Vec<&Field> = call.fields.iter().filter(|field| may_create && is_chosen(call, field)).collect();
        let is_shown = |name: &Field| {
            given.iter().any(|it| it.value == name.value && !it.locator.is_in_a_row() && it.locator.can_be_captured())
        };
        let as_sent = |name: &&Field| Given {
            value: name.value.clone(),
            locator: Locator::Sent,
            key: name.name.clone(),
            parent: String::new(),
        };
        let unshown: Vec<Given> = names.iter().filter(|name| !is_shown(name)).map(as_sent).collect();
        given.extend(unshown);

        let giver = Giver { call, nouns: words::nouns(call.topic()), may_create, names };
        let has_a_new_id = given.iter().any(|it| it.key == "id" && giver.is_new(it));
        let (collection, stands_alone) =
            (call.collection(), call.verb() == Verb::Read && call.links().next().is_none());
        for given in given {
            self.pages.note(position, call, &given);
            let Some(origin) = self.origin_of(position, &given, &giver, stands_alone) else { continue };
            let nouns = nouns_of(&given).filter(|_| !giver.is_new(&given)).unwrap_or_else(|| giver.nouns.clone());
            let source_noun = source_noun(call).filter(|_| giver.is_new(&given));
            let candidate = Candidate {
                origin,
                nouns,
                source_noun,
                actor: call.actor,
                collection: collection.clone(),
                stands_alone,
            };
            if candidate.origin.chosen_in.is_some() {
                self.names.entry(position).or_default().push(candidate.clone());
            }
            self.candidates.add(&given.value, candidate);
        }
        self.note_request(position, call);
        (call.shows, call.has_a_new_id) = (shows, has_a_new_id);
    }

    /// Returns the answer's values, and the newest call whose text it shows.
    fn read_answer(&mut self, position: usize, call: &Call<'_>) -> (Vec<Given>, Option<usize>) {
        let mut reader = Reader { wanted: &self.wanted, sent_texts: &self.sent_texts, given: Vec::new(), shows: None };
        reader.read_headers(call.exchange);
        match &call.exchange.body {
            Some(page) if is_html(call.exchange) => {
                reader.read_html(page);
                let is_in_the_page = |text: &str| memchr::memmem::find(page, text.as_bytes()).is_some();
                reader.shows = self.recent_texts.iter().rfind(|(_, text)| is_in_the_page(text)).map(|(call, _)| *call);
            }
            Some(body) => {
                let mut answer: Value = serde_json::from_slice(body).unwrap_or_default();
                // The `id` of JSON-RPC is the request's own.
                if let Some(envelope) = answer.as_object_mut().filter(|it| it.contains_key("jsonrpc")) {
                    envelope.shift_remove("id");
                }
                reader.read_json(&answer);
                self.subtrees.note_answer(position, &answer);
            }
            None => {}
        }
        (reader.given, reader.shows)
    }

    /// Returns `None` for a value that no request sends, or that the answer only repeats.
    fn origin_of(&self, call: usize, given: &Given, giver: &Giver<'_>, stands_alone: bool) -> Option<Origin> {
        let Given { value, locator, key, .. } = given;
        if !self.wanted.contains(value) || is_csrf_like(key) {
            return None;
        }
        let chosen_in = giver.name_behind(given).map(|name| name.name.clone());
        let is_made = chosen_in.is_some() || giver.is_new(given) || is_the_id_of_a_made_row(given);
        let is_repeated = self.own_values.contains(value) || (giver.echoes(value) && !words::is_a_small_number(value));
        // A client may well have sent its account's name before it asks who it is.
        let may_be_repeated = is_made || (stands_alone && !locator.is_in_a_row() && locator.can_be_captured());
        if (is_repeated && !may_be_repeated) || (self.sent_texts.contains_key(value) && chosen_in.is_none()) {
            return None;
        }
        let mut locator = locator.clone();
        // In the next run, a list that is not of a new object may have other rows.
        let is_of_a_new_object = giver.may_create || giver.call.links().any(|(_, it)| it.origin.is_made);
        if let Locator::InRow { row: row @ Row::Only, .. } = &mut locator
            && !is_of_a_new_object
        {
            *row = Row::Unknown;
        }
        Some(Origin { call, locator, key: key.clone(), is_made, chosen_in })
    }

    fn note_request(&mut self, position: usize, call: &Call<'_>) {
        let is_a_write = matches!(call.verb(), Verb::Create | Verb::Change);
        for (at, field) in call.fields.iter().enumerate().filter(|(_, field)| field.is_literal()) {
            if field.is_a_segment() && !is_chosen(call, field) {
                self.routes.insert(call.path_before(at + 1));
            } else if !words::is_a_small_number(&field.value) && !self.own_values.contains(&field.value) {
                self.own_values.insert(field.value.clone());
            }
            if is_a_write && (field.is_free_text() || field.may_be_a_name()) {
                self.sent_texts.insert(field.value.clone(), (position, field.name.clone()));
                self.recent_texts.extend(words::is_distinctive(&field.value).then(|| (position, field.value.clone())));
            }
        }
        self.recent_texts.drain(..self.recent_texts.len().saturating_sub(RECENT_TEXTS));
    }
}

impl Giver<'_> {
    /// The field whose text this value is, or is the slug of.
    fn name_behind(&self, given: &Given) -> Option<&Field> {
        let is_behind_it = |name: &&Field| words::slug(&name.value) == words::slug(&given.value);
        self.names.iter().copied().find(is_behind_it).filter(|_| !has_no_fixed_place(given))
    }

    /// Whether the value belongs to the object that the call has just created, and not to its owner or its parent.
    fn is_new(&self, given: &Given) -> bool {
        let is_the_payload_of_the_operation = self.call.operation.is_some() && words::verb_of(&given.parent).is_some();
        let is_about_it = || nouns_of(given).is_none_or(|nouns| nouns.iter().any(|noun| self.nouns.contains(noun)));
        self.may_create
            && !has_no_fixed_place(given)
            && (words::is_an_id(&given.key) || words::is_distinctive(&given.value))
            && (is_the_payload_of_the_operation || is_about_it())
            && !self.echoes(&given.value)
    }

    /// The first issue of project 1 is issue 1, which only looks like an echo of the request.
    fn echoes(&self, value: &str) -> bool {
        let call = self.call;
        let surely_creates =
            || call.exchange.status == 201 || call.spelled_verb() == Some(Verb::Create) || call.has_a_plural_topic();
        call.fields.iter().any(|field| field.value == value) && !(words::is_a_small_number(value) && surely_creates())
    }
}

/// What an action such as `POST /notes/7/duplicate` makes may be of the kind that it was sent to.
fn source_noun(call: &Call<'_>) -> Option<String> {
    let [.., kind, object, action] = call.segments().collect::<Vec<_>>()[..] else { return None };
    let is_an_action = !object.is_literal() && words::singular(&action.value) == action.value;
    words::nouns(&kind.value).pop().filter(|_| is_an_action && kind.is_literal())
}

/// Whether the client may have chosen this value as the name of what the call creates.
fn is_chosen(call: &Call<'_>, field: &Field) -> bool {
    field.is_literal() && (field.may_be_a_name() || field.is_chosen_in_the_path(call))
}

/// What the value's own key or the key above it says that it is about, as in `project_id` and `owner.login`.
fn nouns_of(given: &Given) -> Option<Vec<String>> {
    let is_a_qualified_id = words::is_an_id(&given.key) && words::words(&given.key).count() > 1;
    let names = [is_a_qualified_id.then_some(&given.key), Some(&given.parent)];
    names.into_iter().flatten().map(|name| words::key_nouns(name)).find(|nouns| !nouns.is_empty())
}

fn has_no_fixed_place(given: &Given) -> bool {
    !given.locator.can_be_captured() || matches!(given.locator, Locator::InRow { row: Row::WithText { .. }, .. })
}

/// A row has the ids of other things too, such as `owner.id` and `project_id`.
fn is_the_id_of_a_made_row(given: &Given) -> bool {
    let Locator::InRow { list, row: Row::WithText { .. }, rest } = &given.locator else { return false };
    let is_the_rows_own = |noun: &String| words::is_an_id(noun) || words::key_nouns(list).contains(noun);
    words::is_an_id(&given.key) && words::key_nouns(rest).iter().all(is_the_rows_own)
}
