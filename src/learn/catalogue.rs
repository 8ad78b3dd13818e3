//! The distinct operations of a recording, each with the object that it is about. The first call of each kind stands
//! for its repeats, so a hundred tests that each make a project share one.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::call::{Call, Field, Place};
use super::origin::{Origin, Source};
use super::unfit;
use super::words::{self, Verb};
use crate::api::{Operation, Router};
use crate::suite::KnownSecrets;

/// How many different sets of parameters or fields are kept for one operation.
const MAX_VARIANTS: usize = 3;

pub struct Catalogue<'r> {
    /// The links of the kept calls lead to kept calls.
    pub calls: Vec<Call<'r>>,
    /// Each kept call, with the call that created the object which it is about. A creation is about its own object.
    pub subjects: IndexMap<usize, Option<usize>>,
    /// For a creation, the call that removes its object.
    pub removals: HashMap<usize, usize>,
    /// The fields in which a call chose a name that another asks by.
    pub addresses: HashSet<(usize, String)>,
    /// The reasons, by request.
    pub left_out: IndexMap<String, String>,
    pub repeats: usize,
    may_write: bool,
}

impl<'r> Catalogue<'r> {
    pub fn of(mut calls: Vec<Call<'r>>, secrets: [&KnownSecrets; 2], may_write: bool) -> Self {
        calls.iter_mut().for_each(unfit::keep_listed_ids);
        let origins = calls.iter().flat_map(Call::links).map(|(_, link)| &link.origin).filter(|it| it.is_made);
        // What shows up in a list after a write to an object is a part of that object.
        let is_a_part = |origin: &Origin| {
            origin.maker() != origin.call && calls[origin.maker()].links().any(|(_, it)| it.origin.is_made)
        };
        let makers: HashSet<usize> = origins.filter(|it| !is_a_part(it)).map(Origin::maker).collect();

        let (removals, addresses, subjects, left_out) = Default::default();
        let mut catalogue = Self { calls, subjects, removals, addresses, left_out, repeats: 0, may_write };
        let mut firsts: Vec<Option<usize>> = Vec::with_capacity(catalogue.calls.len());
        let mut known = HashMap::<String, IndexMap<String, usize>>::default();
        for position in 0..catalogue.calls.len() {
            let first = catalogue.add(position, makers.contains(&position), &firsts, &mut known, secrets);
            firsts.push(first);
        }
        for &position in catalogue.subjects.keys() {
            // A page with a CSRF token may come later in the recording than the call that needs one.
            let redirect = |page: &mut Origin| page.call = firsts[page.call].unwrap_or(page.call);
            catalogue.calls[position].fields.iter_mut().for_each(|it| {
                if let Source::Csrf(page) = &mut it.source {
                    redirect(page)
                }
            });
        }
        catalogue.note_removals_and_addresses();
        catalogue.lend_removals();
        catalogue
    }

    /// Returns the call that stands for this one, or `None` if it is left out.
    fn add(
        &mut self,
        position: usize,
        is_a_maker: bool,
        firsts: &[Option<usize>],
        known: &mut HashMap<String, IndexMap<String, usize>>,
        secrets: [&KnownSecrets; 2],
    ) -> Option<usize> {
        let call = &self.calls[position];
        let is_new = is_a_maker || call.has_a_new_id || (call.exchange.status == 201 && !call.names_an_own_object());
        let creates = call.verb() == Verb::Create && is_new;
        let lacks_a_value =
            call.links().any(|(_, link)| firsts[link.origin.call].and(firsts[link.origin.maker()]).is_none());
        let reason = lacks_a_value.then_some("it needs a value from a request that was left out");
        let reason = reason.or((!self.may_write && call.verb() != Verb::Read)
            .then_some("it is a write, which needs --acknowledge-mutating"));
        if let Some(reason) = reason.or_else(|| unfit::why(call, creates, &self.calls, secrets)) {
            self.left_out.entry(call.label()).or_insert_with(|| reason.to_owned());
            return None;
        }
        let shown = call.shows.and_then(|call| self.subjects[&firsts[call]?]);
        self.calls[position].redirect_links(|call| firsts.get(call).copied().flatten().unwrap_or(call));

        let call = &self.calls[position];
        let subject = if creates { Some(position) } else { self.subject_of(call, shown) };
        let variants = known.entry(self.signature(call, subject.filter(|_| !creates))).or_default();
        let variant = if creates { String::new() } else { variant_of(call) };
        if let Some(&first) =
            variants.get(&variant).or_else(|| variants.values().next().filter(|_| variants.len() == MAX_VARIANTS))
        {
            self.repeats += 1;
            return Some(first);
        }
        variants.insert(variant, position);
        self.subjects.insert(position, subject);
        Some(position)
    }

    /// A list is about the newest object that it shows. Any other call is about the object that it names last.
    fn subject_of(&self, call: &Call<'_>, shown: Option<usize>) -> Option<usize> {
        let object = |origin: &Origin| {
            let is_only_listed = !origin.is_made
                && !self.calls[origin.call].links().any(|(_, it)| it.origin.is_made)
                && !self.creates(origin.call);
            self.subjects[&origin.maker()].filter(|_| !is_only_listed)
        };
        let mut in_path = call
            .links()
            .filter(|(field, link)| field.is_a_segment() && link.origin.is_made)
            .filter_map(|(_, link)| object(&link.origin));
        let named = in_path.next_back().or_else(|| call.links().filter_map(|(_, link)| object(&link.origin)).max());
        let ends_with_it =
            call.segments().next_back().is_some_and(|it| it.source.links().iter().any(|link| link.origin.is_made));
        if call.verb() == Verb::Read && !ends_with_it { named.max(shown) } else { named }
    }

    /// The first kept call of the recording for each operation that it has, by the operation's position.
    pub fn recorded_among(&self, operations: &[Operation]) -> HashMap<usize, usize> {
        let router = Router::new(operations, |it| &it.request.request_path);
        let operation_of =
            |call: usize| router.find(&self.calls[call].exchange.method, &self.calls[call].exchange.path);
        self.subjects.keys().rev().filter_map(|&call| Some((operation_of(call)?, call))).collect()
    }

    /// Tests only the wanted calls, and for each object that they write to, one read that can be their witness.
    pub fn test_only(&mut self, is_wanted: impl Fn(&Call<'_>) -> bool) {
        let usable: Vec<(usize, Option<usize>)> = self
            .subjects
            .iter()
            .map(|(call, subject)| (*call, *subject))
            .filter(|it| self.calls[it.0].is_tested)
            .collect();
        usable.iter().for_each(|&(call, _)| self.calls[call].is_tested = is_wanted(&self.calls[call]));
        let is_a_read = |call: usize| self.calls[call].verb() == Verb::Read;
        let written_to: HashSet<usize> =
            usable.iter().filter(|it| self.calls[it.0].is_tested && !is_a_read(it.0)).filter_map(|it| it.1).collect();
        let mut witnesses = HashMap::default();
        for &(read, object) in usable.iter().filter(|it| is_a_read(it.0)) {
            let call = &self.calls[read];
            let rank =
                (call.segments().next_back().is_some_and(|it| !it.source.links().is_empty()), call.shows.is_some());
            if let Some(object) = object.filter(|it| written_to.contains(it) && rank != Default::default()) {
                let best = witnesses.entry(object).or_insert((rank, read));
                *best = if rank > best.0 { (rank, read) } else { *best };
            }
        }
        witnesses.into_values().for_each(|(_, read)| self.calls[read].is_tested = true);
    }

    pub fn creates(&self, call: usize) -> bool {
        self.subjects.get(&call) == Some(&Some(call))
    }

    fn signature(&self, call: &Call<'_>, subject: Option<usize>) -> String {
        // A reply to a reply is of the same kind as a reply.
        let made = call.links().map(|(field, link)| (field, &link.origin)).filter(|(_, it)| it.is_made);
        let made: IndexSet<_> = made
            .map(|(field, it)| {
                (
                    &field.name,
                    Some(it.maker()).filter(|&it| field.is_a_segment() || self.calls[it].topic() != call.topic()),
                )
            })
            .collect();
        let visibility = if subject.is_none() { call.visibility() } else { Vec::new() };
        format!("{} {made:?} {visibility:?} {subject:?}", shape(call))
    }

    fn note_removals_and_addresses(&mut self) {
        for (&position, &subject) in &self.subjects {
            let call = &self.calls[position];
            let chosen = call.links().filter_map(|(_, link)| Some((link.origin.call, link.origin.chosen_in.clone()?)));
            self.addresses.extend(chosen);
            if let Some(object) = subject.filter(|&object| removes(call, object, &self.calls[object])) {
                self.removals.entry(object).or_insert(position);
            }
        }
    }

    /// A kind of object that the recording never removes takes the removal of a kind that is created in the same way.
    fn lend_removals(&mut self) {
        let creations: Vec<usize> = self.subjects.keys().copied().filter(|&it| self.creates(it)).collect();
        let lenders = creations.iter().rev().filter(|it| self.removals.contains_key(it));
        let lenders: HashMap<String, usize> = lenders.map(|&it| (shape(&self.calls[it]), it)).collect();
        for borrower in creations {
            let Some(&lender) =
                lenders.get(&shape(&self.calls[borrower])).filter(|_| !self.removals.contains_key(&borrower))
            else {
                continue;
            };
            let parents = |call: usize| {
                self.calls[call].links().filter(|(field, _)| field.is_a_segment()).map(|(_, link)| link.origin.call)
            };
            let replacements: HashMap<usize, usize> =
                parents(lender).zip(parents(borrower)).chain([(lender, borrower)]).collect();
            let mut removal = self.calls[self.removals[&lender]].clone();
            removal.redirect_links(|call| replacements.get(&call).copied().unwrap_or(call));
            self.addresses.extend(
                removal.links().filter_map(|(_, link)| Some((link.origin.call, link.origin.chosen_in.clone()?))),
            );
            self.removals.insert(borrower, self.calls.len());
            self.subjects.insert(self.calls.len(), Some(borrower));
            self.calls.push(removal);
        }
    }
}

/// The method and the path without its ids, and the name of the operation.
pub fn shape(call: &Call<'_>) -> String {
    format!(
        "{} {} {:?} {:?}",
        call.exchange.method,
        route_shape(call),
        call.operation.as_ref().map(|it| &it.name),
        call.action()
    )
}

pub fn route_shape(call: &Call<'_>) -> String {
    let mut segments: Vec<&str> = call
        .segments()
        .map(|it| if it.is_literal() && !words::looks_like_an_id(&it.value) { &it.value } else { "*" })
        .collect();
    if let Some(name) = segments.last_mut().filter(|_| call.creates_at_its_path) {
        *name = "*";
    }
    segments.join("/")
}

/// Different fields may need different rights, and a parameter may turn on another query.
fn variant_of(call: &Call<'_>) -> String {
    let counts =
        |field: &&Field| !field.is_a_segment() && field.place != Place::Header && !words::is_a_quantity(&field.name);
    let mut names: Vec<&str> = call.fields.iter().filter(counts).map(|field| &*field.name).collect();
    names.sort_unstable();
    names.dedup();
    names.join(" ")
}

/// Whether the call removes the object itself, and not a part of it such as a tag.
fn removes(call: &Call<'_>, object: usize, creation: &Call<'_>) -> bool {
    let names_it =
        |field: &Field| field.source.links().iter().any(|link| link.origin.is_made && link.origin.maker() == object);
    let names_a_part = call
        .links()
        .any(|(_, link)| link.origin.locator.is_in_a_row() && link.origin.is_made && link.origin.maker() != object);
    let has_its_noun = words::nouns(call.topic()).last() == words::nouns(creation.topic()).last();
    let is_a_bare_action = call.action().is_some_and(|action| words::nouns(action).is_empty());
    call.verb() == Verb::Remove
        && !names_a_part
        && (call.segments().next_back().is_some_and(names_it) || has_its_noun || is_a_bare_action)
}
