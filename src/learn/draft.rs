//! Splits the catalogue into sequences that do not depend on each other: one for each kind of object.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::accounts::Accounts;
use super::call::Call;
use super::catalogue::{Catalogue, route_shape, shape};
use super::decisions::{Decisions, DraftKey};
use super::origin::{Locator, Source};
use super::words::{self, Verb};

const MAX_EARLIER_WRITES: usize = 10;
const MAX_LIVENESS_CANDIDATES: usize = 8;

pub struct Draft {
    pub key: DraftKey,
    /// By call, in the order of sending.
    pub steps: IndexMap<usize, Step>,
    pub teardown: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub role: Role,
    /// Whether the step is about the draft's own object, and so carries its marker.
    pub plants: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Setup,
    /// Each sender prepares something of his own: a CSRF token, or a parent.
    SetupForAll,
    Shared,
}

impl Draft {
    pub fn shared_steps(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter(|(_, step)| step.role == Role::Shared).map(|(call, _)| *call)
    }
}

pub struct Drafter<'d> {
    catalogue: &'d Catalogue<'d>,
    accounts: &'d Accounts,
    /// The calls about each object, without its creation.
    members: IndexMap<DraftKey, Vec<usize>>,
}

impl<'d> Drafter<'d> {
    pub fn new(catalogue: &'d Catalogue<'d>, accounts: &'d Accounts) -> Self {
        let calls = &catalogue.calls;
        let mut members = IndexMap::from([(DraftKey::Account, Vec::new())]);
        let mut reads = HashMap::<(String, Vec<usize>), usize>::default();
        let address = |call: &Call<'_>| {
            (
                route_shape(call),
                call.links().filter(|(it, _)| it.is_a_segment()).map(|(_, it)| it.origin.call).collect(),
            )
        };
        for (&call, &subject) in &catalogue.subjects {
            members
                .entry(subject.map_or(DraftKey::Account, DraftKey::Object))
                .or_default()
                .extend((subject != Some(call) && calls[call].is_tested).then_some(call));
            if calls[call].exchange.method == "GET"
                && calls[call].is_tested
                && calls[call].described.is_none()
                && !super::given::is_html(calls[call].exchange)
            {
                reads.entry(address(&calls[call])).or_insert(call);
            }
        }
        // The list that an object is created in shows it, even if the recording asked only before or afterwards.
        let mut listed = HashSet::default();
        for (key, own) in &mut members {
            let DraftKey::Object(object) = *key else { continue };
            if calls[object].described.is_some() {
                continue;
            }
            let Some(&list) = reads.get(&address(&calls[object])) else { continue };
            if !own.iter().any(|&it| shape(&calls[it]) == shape(&calls[list])) {
                own.push(list);
            }
            listed.insert(list);
        }
        let of_objects: HashSet<String> = members.values().skip(1).flatten().map(|&it| shape(&calls[it])).collect();
        members[0].retain(|&call| calls[call].described.is_some() || !of_objects.contains(&shape(&calls[call])));
        for (key, own) in &mut members {
            own.retain(|call| !listed.contains(call) || matches!(*key, DraftKey::Object(it) if address(&calls[it]) == address(&calls[*call]) || calls[*call].shows.is_some()));
        }
        Self { catalogue, accounts, members }
    }

    /// Returns the drafts that test something.
    pub fn drafts(&self, decisions: &Decisions, with_own_parents: bool) -> Vec<Draft> {
        let of_key = |(&key, members): (&DraftKey, &Vec<usize>)| {
            let variant = match key {
                DraftKey::Object(object) if with_own_parents => self.under_own_parent(object, members, decisions),
                _ => None,
            };
            self.draft(key, members.clone(), decisions).into_iter().chain(variant)
        };
        self.members.iter().flat_map(of_key).collect()
    }

    /// The reads that need nothing but an account. Those that look like a read of the own account come first.
    pub fn liveness(&self, decisions: &Decisions) -> Option<Draft> {
        let calls = &self.catalogue.calls;
        let needs_nothing = |call: &Call<'_>| {
            let is_her_own = call.described.is_some_and(|it| it.names_something_of_hers);
            call.verb() == Verb::Read && call.dependencies().next().is_none() && !is_her_own
        };
        let mut reads: Vec<usize> =
            self.catalogue.subjects.keys().copied().filter(|&it| needs_nothing(&calls[it])).collect();
        reads.sort_by_key(|&it| {
            let size = calls[it].exchange.body.as_ref().map(Vec::len).or(calls[it].described.map(|it| it.size));
            let size = size.unwrap_or(usize::MAX);
            (
                !calls[it].segments().any(|it| words::is_the_own_account(&it.value))
                    && !words::is_the_own_account(&calls[it].topic().to_lowercase()),
                calls[it].exchange.path.contains('?'),
                calls[it].segments().count(),
                size,
            )
        });
        reads.truncate(MAX_LIVENESS_CANDIDATES);
        self.draft(DraftKey::Liveness, reads, decisions)
    }

    fn draft(&self, key: DraftKey, mut members: Vec<usize>, decisions: &Decisions) -> Option<Draft> {
        let object = key.object();
        let failed_in = object.map_or(key, DraftKey::Object);
        let is_dropped =
            |call: &usize| [key, failed_in].iter().any(|&key| decisions.dropped.contains_key(&(key, *call)));
        let is_usable = |call: usize| !self.with_dependencies(call).iter().any(is_dropped);
        object.is_none_or(is_usable).then_some(())?;
        members.retain(|&call| is_usable(call) && !decisions.untested.contains_key(&(key, call)));
        if key != DraftKey::Liveness {
            members.sort_by_key(|&call| (self.phase(call, object), call));
        }

        let mut order = IndexSet::new();
        let earlier =
            object.filter(|_| decisions.with_earlier_writes.contains(&failed_in)).map(|it| self.earlier_writes(it));
        for call in
            earlier.into_iter().flatten().filter(|&it| is_usable(it)).chain(object).chain(members.iter().copied())
        {
            self.add_after_its_dependencies(call, &is_usable, &mut order);
        }
        let step = |&call: &usize| {
            let recorded = &self.catalogue.calls[call];
            let has_a_parent = recorded.names_an_own_object() || recorded.segments().any(|it| !it.is_literal());
            // A description does not say who may create, so that is tried too.
            let may_be_refused = recorded.is_tested && (has_a_parent || recorded.described.is_some());
            let is_tested = members.contains(&call) || (key == DraftKey::Object(call) && may_be_refused);
            let role = if is_tested && !recorded.uses_a_made_key() { Role::Shared } else { Role::Setup };
            (call, Step { role, plants: members.contains(&call) || object == Some(call) })
        };
        let removals = order.iter().rev().filter_map(|call| self.catalogue.removals.get(call).copied());
        let teardown: Vec<usize> =
            removals.filter(|&it| self.catalogue.calls[it].dependencies().all(|it| order.contains(&it))).collect();
        let mut draft = Draft { key, steps: order.iter().map(step).collect(), teardown };

        let sent =
            draft.shared_steps().chain(draft.teardown.iter().copied()).flat_map(|it| &self.catalogue.calls[it].fields);
        let pages: Vec<usize> =
            sent.filter_map(|it| if let Source::Csrf(page) = &it.source { Some(page.call) } else { None }).collect();
        pages.iter().for_each(|page| draft.steps[page].role = Role::SetupForAll);
        let tests_something = draft.shared_steps().next().is_some();
        tests_something.then_some(draft)
    }

    /// A write that may let others in comes after the steps that it would open, and the object's own removal is last.
    fn phase(&self, call: usize, object: Option<usize>) -> u8 {
        let recorded = &self.catalogue.calls[call];
        let names_another =
            || recorded.fields.iter().any(|field| field.is_literal() && self.accounts.is_anothers_name(&field.value));
        match recorded.verb() {
            Verb::Remove => 2 + u8::from(object.and_then(|it| self.catalogue.removals.get(&it)) == Some(&call)),
            Verb::Read => 0,
            Verb::Create | Verb::Change => u8::from(!recorded.visibility().is_empty() || names_another()),
        }
    }

    /// What an object's teardown needs comes as early as it can, so that a later failure does not leave the object behind.
    fn add_after_its_dependencies(&self, call: usize, is_usable: &dyn Fn(usize) -> bool, order: &mut IndexSet<usize>) {
        if order.contains(&call) {
            return;
        }
        let removal = self.catalogue.removals.get(&call).map(|&it| &self.catalogue.calls[it]);
        let finds_it = |read: usize| {
            removal.is_some_and(|it| it.links().any(|(_, it)| it.origin.call == read && it.origin.maker() == call))
        };
        let needs_it = |other: &usize| finds_it(*other) || self.with_dependencies(*other).contains(&call);
        let (afterwards, before): (Vec<usize>, Vec<usize>) =
            removal.into_iter().flat_map(Call::dependencies).filter(|&it| is_usable(it)).partition(needs_it);
        let before = before.into_iter().filter(|&it| !self.catalogue.creates(it));
        self.catalogue.calls[call]
            .dependencies()
            .chain(before)
            .for_each(|it| self.add_after_its_dependencies(it, is_usable, order));
        order.insert(call);
        afterwards.into_iter().for_each(|it| self.add_after_its_dependencies(it, is_usable, order));
    }

    fn with_dependencies(&self, call: usize) -> IndexSet<usize> {
        let (mut needed, mut next) = (IndexSet::from([call]), 0);
        while let Some(&call) = needed.get_index(next) {
            needed.extend(self.catalogue.calls[call].dependencies());
            next += 1;
        }
        needed
    }

    /// The draft's creations that no teardown removes, by themselves or with the parent in whose collection they are.
    pub fn without_teardown<'s>(&'s self, draft: &'s Draft) -> impl Iterator<Item = usize> + use<'s, 'd> {
        draft.steps.keys().copied().filter(|&call| self.catalogue.creates(call) && !self.is_removed(call, draft))
    }

    fn is_removed(&self, creation: usize, draft: &Draft) -> bool {
        let call = &self.catalogue.calls[creation];
        let is_in_a_collection = call.has_a_plural_topic()
            || call.spelled_verb() == Some(Verb::Create)
            || call.segments().all(|it| it.is_literal());
        let mut parents = call
            .links()
            .filter(|(_, link)| link.origin.is_made && is_in_a_collection)
            .map(|(_, link)| link.origin.maker());
        self.catalogue.removals.get(&creation).is_some_and(|it| draft.teardown.contains(it))
            || parents.any(|it| self.is_removed(it, draft))
    }

    /// The writes to an object's parents that came before it, such as one that turned a feature on.
    pub fn earlier_writes(&self, object: usize) -> Vec<usize> {
        if self.catalogue.calls[object].described.is_some() {
            return Vec::new();
        }
        let parents = self.with_dependencies(object);
        let is_in_a_parent = |call: &Call<'_>| {
            call.links().any(|(_, link)| link.origin.is_made && parents.contains(&link.origin.maker()))
        };
        let earlier =
            self.catalogue.subjects.keys().copied().take_while(|&it| it < object).filter(|it| !parents.contains(it));
        let is_a_write = |call: &Call<'_>| matches!(call.verb(), Verb::Create | Verb::Change) && is_in_a_parent(call);
        earlier.filter(|&it| is_a_write(&self.catalogue.calls[it])).take(MAX_EARLIER_WRITES).collect()
    }

    /// Takes the steps whose path names a parent, and then the object by its id.
    fn under_own_parent(&self, object: usize, members: &[usize], decisions: &Decisions) -> Option<Draft> {
        let calls = &self.catalogue.calls;
        let parents_in = |call: usize| {
            let is_the_id = |source: &Source| {
                source.links().iter().any(|it| {
                    it.origin.maker() == object && it.origin.chosen_in.is_none() && it.origin.locator != Locator::Sent
                })
            };
            let before = calls[call].segments().position(|field| is_the_id(&field.source))?;
            let parents: Vec<&Source> = calls[call]
                .segments()
                .take(before)
                .map(|it| &it.source)
                .filter(|it| !matches!(it, Source::Literal | Source::Written(_)))
                .collect();
            let is_known = |parent: &&Source| match parent {
                Source::Account => self.accounts.knows_other_names(),
                other => other.links().iter().all(|link| link.origin.call != object),
            };
            (!parents.is_empty() && parents.iter().all(is_known)).then_some(parents)
        };
        let mut tested: Vec<usize> = members.iter().copied().filter(|&it| parents_in(it).is_some()).collect();
        let links = || tested.iter().filter_map(|&it| parents_in(it)).flatten().flat_map(Source::links);
        let own: IndexSet<usize> = links().flat_map(|link| self.with_dependencies(link.origin.call)).collect();
        // Under a parent that was there before, the same id may belong to something of the sender's own.
        if !links().any(|link| link.origin.is_made) && !decisions.has_global_ids.contains(&object) {
            tested.retain(|&it| calls[it].verb() == Verb::Read);
        }
        let mut draft = self.draft(DraftKey::UnderOwnParent(object), tested, decisions)?;
        draft
            .steps
            .iter_mut()
            .filter(|(call, _)| own.contains(*call))
            .for_each(|(_, step)| step.role = Role::SetupForAll);
        Some(draft)
    }
}
