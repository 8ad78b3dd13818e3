//! A typo, a stale id, a wrong method and a missing CSRF header draw a refusal too. So a refusal counts only beside a
//! twin: the same declared request, served to someone in the same run.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::Cell;
use super::evidence::Evidence;
use crate::config::credential::is_harmless_header;
use crate::config::{
    CAPTURE_PREFIX, Check, Declaration, Expectation, Planned, Request, Selection, Sequence, with_variables_renamed,
};
use crate::observation::{Access, Observation, is_redirect};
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
    /// The twin was a DELETE that came first, so the object was gone.
    TooEarly,
    Undeclared,
}

#[derive(Default)]
struct Index<'t> {
    alike: Vec<Alike<'t>>,
    /// By a check's id: its group in `alike`, its place in the order of sending, and whose object it is about.
    places: HashMap<&'t Name, (usize, usize, Option<&'t Name>)>,
}

/// The probes of one declared request.
#[derive(Default)]
struct Alike<'t> {
    /// The names of the headers of each that was served. A request that lacks one of them may be refused for that.
    served_with: HashSet<Vec<String>>,
    /// The same for those that drew a redirect as declared, which is how a form says "done".
    redirected_with: HashSet<Vec<String>>,
    /// Someone signed in was refused, so that such a redirect is not how this request is refused.
    was_refused: bool,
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

    pub fn of(&self, check: &Check, refusal: &Observation, evidence: &Evidence) -> Twin {
        if check.expect.keys().any(|name| evidence.answer(&check.id, name).access().is_served()) {
            return Twin::Served;
        }
        let index = self.index(evidence);
        let (group, place, object) = index.places[&check.id];
        let (alike, own_headers) = (&index.alike[group], header_names(&check.request));
        let redirected = alike.redirected_with.iter().filter(|_| alike.was_refused);
        let mut served = alike.served_with.iter().chain(redirected);
        let came_too_late = &*check.request.method == "DELETE"
            && matches!(refusal.status, Some(404 | 410))
            && alike.last_served.get(&object).is_some_and(|served| *served < place);
        if came_too_late {
            Twin::TooEarly
        } else if served.any(|headers| headers.iter().all(|name| own_headers.contains(name))) {
            Twin::Served
        } else {
            alike.failed.clone().map_or(Twin::Undeclared, Twin::Failed)
        }
    }

    /// Naming an answer in `denied_when` is right only if the request works, and nobody who is allowed drew that answer.
    pub fn could_be_a_refusal(&self, check: &Check, answer: &Observation, evidence: &Evidence) -> bool {
        let index = self.index(evidence);
        let drawn_by_allowed = &index.alike[index.places[&check.id].0].drawn_by_allowed;
        self.of(check, answer, evidence) == Twin::Served
            && answer.status.is_some_and(|it| !drawn_by_allowed.contains(&it))
    }

    fn index(&self, evidence: &Evidence) -> &Index<'t> {
        self.index.get_or_init(|| Index::new(self.selection, evidence))
    }
}

impl<'t> Index<'t> {
    fn new(selection: &Selection<'t>, evidence: &Evidence) -> Self {
        let (mut index, mut groups) = (Self::default(), HashMap::default());
        let declaration = selection.declaration;
        let sequences: HashMap<&Name, &Sequence> = selection.all_sequences().map(|it| (&it.id, it)).collect();
        let mut group_of = |request: &Request, sequence: Option<&Sequence>, alike: &mut Vec<Alike<'t>>| {
            *groups.entry(key(declaration, request, sequence)).or_insert_with(|| {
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
        for (place, planned) in selection.in_sending_order().enumerate() {
            let (check, sequence) = (planned.check, planned.sequence().map(|id| sequences[id]));
            let object = sequence.filter(|it| it.sources_of(check).next().is_some()).map(|it| &it.id);
            let group = group_of(&check.request, sequence, &mut index.alike);
            index.places.insert(&check.id, (group, place, object));
            for (name, expected) in &check.expect {
                let answer = &evidence.answer(&check.id, name).last;
                if index.alike[group].note(planned, (name, expected), answer, declaration) {
                    index.alike[group].last_served.insert(object, place);
                }
            }
        }
        index
    }
}

impl Alike<'_> {
    /// Returns whether it was served.
    fn note(
        &mut self,
        planned: Planned<'_>,
        (name, expected): (&Name, &Expectation),
        answer: &Observation,
        declaration: &Declaration,
    ) -> bool {
        let is_signed_in = declaration.is_signed_in(name);
        let is_declared_redirect = answer.access == Access::Other
            && answer.status.is_some_and(|status| is_redirect(status) && expected.accepts(status, answer.access));
        let is_served = answer.access.is_served() || (is_declared_redirect && !planned.is_probe());
        let is_allowed = expected.must_be_served() || !planned.is_probe();
        if is_served {
            self.served_with.insert(header_names(&planned.check.request));
        } else if is_declared_redirect && is_signed_in {
            self.redirected_with.insert(header_names(&planned.check.request));
        } else if is_allowed {
            self.failed.get_or_insert_with(|| Cell::new(&planned.check.id, name));
        }
        self.was_refused |= is_signed_in && answer.access == Access::Refused;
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

fn header_names(request: &Request) -> Vec<String> {
    request.headers.keys().filter(|name| !is_harmless_header(name)).map(|name| name.to_ascii_lowercase()).collect()
}
