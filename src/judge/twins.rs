//! A typo, a stale id, a wrong method and a missing CSRF header draw a refusal too. So a refusal counts only beside a
//! twin: the same declared request, served to someone in the same run.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::evidence::Evidence;
use crate::cell::Cell;
use crate::observation::Observation;
use crate::suite::credential::{is_csrf_like, is_harmless_header};
use crate::suite::{
    CAPTURE_PREFIX, Check, Declaration, Expectation, Identity, Planned, Request, Selection, Sequence,
    with_variables_renamed,
};
use crate::text::Name;

pub struct Twins<'t> {
    selection: &'t Selection<'t>,
    /// Most refusals have their twin in their own check, so this is built only for the first that has not.
    index: OnceCell<Index<'t>>,
}

/// What a run has to show for one refusal.
#[derive(Debug, PartialEq)]
pub enum Twin {
    Served,
    /// This probe should have been the twin, and was not served.
    Failed(Cell),
    Undeclared,
}

#[derive(Default)]
struct Index<'t> {
    alike: Vec<Alike<'t>>,
    /// By a check's id.
    places: HashMap<&'t Name, Place<'t>>,
}

struct Place<'t> {
    /// Its position in `alike`.
    group: usize,
    /// The sequence whose captures it takes, and whose object it is therefore about.
    object: Option<&'t Name>,
    /// What had removed that object when it was sent.
    after: Option<Removal<'t>>,
}

#[derive(Clone, Copy)]
struct Removal<'t> {
    /// In the order of sending.
    position: usize,
    check: &'t Name,
    by: &'t Name,
}

/// The probes of one declared request.
#[derive(Default)]
struct Alike<'t> {
    /// The names of the headers of each that was served. A request that lacks one of them may be refused for that.
    served_with: HashSet<Vec<String>>,
    served_to: HashSet<&'t Name>,
    failed: Option<Cell>,
    /// The statuses that those who are allowed drew.
    drawn_by_allowed: HashSet<u16>,
    /// By the sequence that has the object: the last place at which it was served.
    last_served: HashMap<Option<&'t Name>, usize>,
}

impl<'t> Twins<'t> {
    pub fn new(selection: &'t Selection<'t>) -> Self {
        Self { selection, index: OnceCell::new() }
    }

    pub fn of(&self, check: &Check, evidence: &Evidence) -> Twin {
        if serves_someone(check, evidence) {
            return Twin::Served;
        }
        let index = self.index(evidence);
        let (alike, own_headers) = (&index.alike[index.places[&check.id].group], header_names(&check.request));
        if alike.served_with.iter().any(|headers| headers.iter().all(|it| own_headers.contains(it))) {
            Twin::Served
        } else {
            alike.failed.clone().map_or(Twin::Undeclared, Twin::Failed)
        }
    }

    /// The check that had removed the object, so that anyone would have been refused. One who removed it, or was served
    /// this request before, is asking whether it is gone.
    pub fn removed_by(&self, check: &Check, identity: &Name, evidence: &Evidence) -> Option<&Name> {
        if serves_someone(check, evidence) {
            return None;
        }
        let index = self.index(evidence);
        let place = &index.places[&check.id];
        let alike = &index.alike[place.group];
        let removal = place.after.filter(|removal| removal.by != identity && !alike.served_to.contains(identity))?;
        alike.last_served.get(&place.object).is_none_or(|served| *served <= removal.position).then_some(removal.check)
    }

    /// A CSRF token that this identity lacks, and that is all that sets apart each of those who were served the write.
    pub fn lacking_token(&self, check: &Check, identity: &Name, evidence: &Evidence) -> Option<String> {
        let identities = &self.selection.declaration.identities;
        if check.request.is_read() || !identities[identity].is_signed_in() {
            return None;
        }
        let (index, own) = (self.index(evidence), sent_names(&identities[identity]));
        let lacking = index.alike[index.places[&check.id].group].served_to.iter().map(|served| {
            let more: Vec<String> =
                sent_names(&identities[*served]).into_iter().filter(|it| !own.contains(it)).collect();
            more.iter().all(|name| is_csrf_like(name)).then(|| more.into_iter().next())?
        });
        lacking.collect::<Option<Vec<String>>>()?.into_iter().min()
    }

    /// Naming an answer in `denied_when` is right only if the request works, and nobody who is allowed drew that answer.
    pub fn could_be_a_refusal(&self, check: &Check, answer: &Observation, evidence: &Evidence) -> bool {
        let index = self.index(evidence);
        let drawn_by_allowed = &index.alike[index.places[&check.id].group].drawn_by_allowed;
        self.of(check, evidence) == Twin::Served && answer.status.is_some_and(|it| !drawn_by_allowed.contains(&it))
    }

    fn index(&self, evidence: &Evidence) -> &Index<'t> {
        self.index.get_or_init(|| Index::new(self.selection, evidence))
    }
}

impl<'t> Index<'t> {
    fn new(selection: &Selection<'t>, evidence: &Evidence) -> Self {
        let (mut index, mut units) = (Self::default(), HashMap::default());
        let declaration = selection.declaration;
        let sequences: HashMap<&Name, &Sequence> = selection.all_sequences().map(|it| (&it.id, it)).collect();
        let mut group_of = |request: &Request, sequence: Option<&Sequence>, alike: &mut Vec<Alike<'t>>| {
            *units.entry(key(declaration, request, sequence)).or_insert_with(|| {
                alike.push(Alike::default());
                alike.len() - 1
            })
        };
        for (name, identity) in &declaration.identities {
            for (kind, request) in identity.own_probes() {
                if evidence.answer(&kind.subject(name), name).access().is_served() {
                    let group = group_of(request, None, &mut index.alike);
                    index.alike[group].served_with.insert(header_names(request));
                }
            }
        }
        let mut removed: HashMap<(Option<&Name>, String), Removal<'t>> = HashMap::default();
        for (position, planned) in selection.in_sending_order().enumerate() {
            let (check, sequence) = (planned.check, planned.unit.sequence().map(|id| sequences[id]));
            let object = sequence.filter(|it| it.sources_of(check).next().is_some()).map(|it| &it.id);
            let group = group_of(&check.request, sequence, &mut index.alike);
            let addresses = || addresses(&check.request, group).map(|address| (object, address));
            let after = (!removed.is_empty()).then(|| addresses().find_map(|it| removed.get(&it).copied())).flatten();
            index.places.insert(&check.id, Place { group, object, after });
            for (name, expected) in &check.expect {
                let answer = &evidence.answer(&check.id, name).last;
                if !index.alike[group].note(planned, (name, expected), answer) {
                    continue;
                }
                index.alike[group].last_served.insert(object, position);
                match address_removed_by(&check.request, group) {
                    Some(address) => {
                        _ = removed.insert((object, address), Removal { position, check: &check.id, by: name })
                    }
                    None if after.is_some() => addresses().for_each(|address| _ = removed.remove(&address)),
                    None => {}
                }
            }
        }
        index
    }
}

impl<'t> Alike<'t> {
    /// Returns whether it was served.
    fn note(&mut self, planned: Planned<'_>, (name, expected): (&'t Name, &Expectation), answer: &Observation) -> bool {
        let is_served = answer.access.is_served();
        let is_allowed = expected.must_be_served() || !planned.is_probe();
        if is_served {
            self.served_with.insert(header_names(&planned.check.request));
            self.served_to.insert(name);
        } else if is_allowed {
            self.failed.get_or_insert_with(|| Cell::new(&planned.check.id, name));
        }
        self.drawn_by_allowed.extend(answer.status.filter(|_| is_allowed));
        is_served
    }
}

/// The method, path and payload. A capture counts by where it comes from, so that the objects which one request creates
/// in several sequences are siblings, and those that different requests find are not.
fn key(declaration: &Declaration, request: &Request, sequence: Option<&Sequence>) -> String {
    let source_of = |variable: &str| {
        let name = variable.strip_prefix(CAPTURE_PREFIX).unwrap_or(variable);
        let (step, capture) = sequence?.steps.iter().find_map(|step| Some((step, step.capture.get(name)?)))?;
        let from = &step.check.request;
        let search = from.payload.as_ref().filter(|_| from.is_read());
        let source = declaration.without_aliases(&(&from.method, &from.path, search, capture)).to_string();
        Some(FixedState::default().hash_one(source).to_string())
    };
    let parts = (&request.method, &request.origin, &request.path, &request.payload);
    let mut key =
        with_variables_renamed(&parts, |name| source_of(name).or_else(|| declaration.aliases.get(name).cloned()));
    key.sort_all_objects();
    key.to_string()
}

fn serves_someone(check: &Check, evidence: &Evidence) -> bool {
    check.expect.keys().any(|name| evidence.answer(&check.id, name).access().is_served())
}

/// Each name under which the object of a request may have been removed: the request itself, its path, and those above.
fn addresses(request: &Request, group: usize) -> impl Iterator<Item = String> {
    let routes = std::iter::successors(Some(request.route()), |route| Some(route.rsplit_once('/')?.0));
    [group.to_string(), request.path.as_written().to_owned()].into_iter().chain(routes.map(str::to_owned))
}

/// A payload may name the object, so a request with one removes only what the same request finds.
fn address_removed_by(request: &Request, group: usize) -> Option<String> {
    let (object, verb) = request.route().trim_end_matches('/').rsplit_once('/')?;
    let path = match &*request.method {
        "DELETE" => request.path.as_written(),
        "POST" if ["delete", "destroy", "remove"].contains(&verb) && request.route() == request.path.as_written() => {
            object
        }
        _ => return None,
    };
    Some(if request.payload.is_some() { group.to_string() } else { path.trim_end_matches('/').to_owned() })
}

/// The headers and injected fields that an identity adds to its requests, and whether it has a session.
fn sent_names(identity: &Identity) -> Vec<String> {
    let injected = identity.session().into_iter().flat_map(|session| &session.inject).map(|it| &it.name);
    let names = identity.headers.keys().chain(injected).chain(&identity.credential_headers);
    let names = names.filter(|name| !is_harmless_header(name)).map(|name| name.to_ascii_lowercase());
    names.chain(identity.session().map(|_| "cookie".to_owned())).collect()
}

fn header_names(request: &Request) -> Vec<String> {
    request.headers.keys().filter(|name| !is_harmless_header(name)).map(|name| name.to_ascii_lowercase()).collect()
}
