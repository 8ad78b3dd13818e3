//! The state of an exploration: what has been created, what the owner has been served, and why the rest was not.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::answer::Answer;
use super::binding::KeyOf;
use super::binding::{Binding, Target};
use super::built::Built;
use super::gap::Gap;
use super::index::Index;
use super::object::{Key, Object, Standing, Texts};
use super::route::{Route, Wanted};
use super::supplies::Supplies;
use crate::api::{Schema, Security};
use crate::execute::Conversation;
use crate::learn::sample::Shape;
use crate::learn::words::{self, Verb};
use crate::suite::Suite;

/// The shape and the parameters with which paths start, and the route if it has values or links of its own.
type PathStart = (String, Vec<Wanted>, Option<usize>);

pub struct Explorer<'e> {
    pub routes: &'e [Route<'e>],
    pub index: Index<'e>,
    pub schemas: &'e [Schema],
    pub suite: &'e Suite,
    pub supplies: &'e Supplies,
    /// `None` in a preview, which sends nothing.
    pub line: Option<Line<'e>>,
    pub objects: Vec<Object>,
    pub steps: Vec<Step>,
    /// One for each route.
    pub outcomes: Vec<Outcome>,
    /// The routes that a link leads to.
    pub links: HashSet<usize>,
    /// The GET of each shape, unless it must not be sent.
    reads: HashMap<&'e str, usize>,
    /// These two hold only until the next write.
    pub known_bindings: HashMap<PathStart, Rc<[Binding]>>,
    pub known_answers: HashMap<(usize, String), Rc<Answer>>,
    /// The step that removes each object.
    pub removals: HashMap<usize, usize>,
    /// The objects that no request of their own has removed.
    pub unremoved: Vec<Object>,
    pub may_name_older_objects: bool,
    /// The writes whose objects could not be removed.
    pub left_behind: Vec<usize>,
}

pub struct Line<'l> {
    pub conversation: &'l dyn Conversation,
    /// These two are positions among the identities.
    pub owner: usize,
    pub outsider: Option<usize>,
    pub requests_left: Cell<usize>,
    /// Whether what is sent now serves to remove objects, and so goes on after an interruption.
    pub is_cleaning_up: Cell<bool>,
}

#[derive(Clone, Default)]
pub struct Outcome {
    /// Why it is never sent.
    pub barrier: Option<Gap>,
    /// Why its best attempt failed.
    pub gap: Option<Gap>,
    pub is_served: bool,
    /// Whether it was served without credentials.
    pub is_public: bool,
    /// Whether all that it has shown is an empty answer that an outsider gets too.
    pub shows_nothing: bool,
    /// The ids of the rows that its first answer had, if it is a list.
    pub first_ids: Option<HashSet<String>>,
    pub tried: HashSet<Binding>,
}

/// A request that the owner was served.
#[derive(Clone)]
pub struct Step {
    pub route: usize,
    pub binding: Binding,
    pub built: Built,
    pub status: u16,
    pub size: usize,
    pub seconds: f64,
    pub verb: Verb,
    /// The object in whose sequence it is tested.
    pub subject: Option<usize>,
    pub usage: Usage,
    /// What its request had.
    pub texts: Texts,
    /// Whether an outsider's answer names an object that only her list has.
    pub leaks_an_id: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Tested,
    /// It is tested, and it shows its subject, so that it can be the witness of a write.
    Showing,
    /// It only prepares or tears down.
    Supporting,
    Unusable,
}

impl<'e> Explorer<'e> {
    pub fn new(
        routes: &'e [Route<'e>],
        schemas: &'e [Schema],
        suite: &'e Suite,
        supplies: &'e Supplies,
        barrier: impl Fn(&Route<'_>) -> Option<Gap>,
    ) -> Self {
        let outcomes: Vec<Outcome> =
            routes.iter().map(|it| Outcome { barrier: barrier(it), ..Outcome::default() }).collect();
        let reads =
            routes.iter().enumerate().rev().filter(|(at, it)| it.method() == "GET" && outcomes[*at].barrier.is_none());
        let links: Vec<_> = routes.iter().flat_map(|it| &it.contract.links).collect();
        let links =
            (0..routes.len()).filter(|&to| links.iter().any(|it| routes[to].is_called(&it.operation))).collect();
        let reads = reads.map(|(position, route)| (&*route.shape, position)).collect();
        let (objects, steps, known_bindings, known_answers, removals, unremoved, left_behind) = Default::default();
        Self {
            routes,
            schemas,
            suite,
            supplies,
            index: Index::of(routes),
            line: None,
            may_name_older_objects: false,
            objects,
            steps,
            outcomes,
            links,
            reads,
            known_bindings,
            known_answers,
            removals,
            unremoved,
            left_behind,
        }
    }

    pub fn is_a_preview(&self) -> bool {
        self.line.is_none()
    }

    pub fn key(&self, key: KeyOf) -> &Key {
        &self.objects[key.object].keys[key.key]
    }

    pub fn read_at(&self, shape: &str) -> Option<usize> {
        self.reads.get(shape).copied()
    }

    /// The read that lists what is in this collection.
    pub fn list_at(&self, collection: &str) -> Option<usize> {
        ["", "/list", "/all", "/search"].iter().find_map(|end| self.read_at(&format!("{collection}{end}")))
    }

    /// The routes that may be sent and that this test accepts, those with few objects in their paths first.
    pub fn routes_where(&self, accepts: impl Fn(usize, &Route<'_>) -> bool) -> Vec<usize> {
        let sendable = (0..self.routes.len()).filter(|&it| self.outcomes[it].barrier.is_none());
        let mut found: Vec<usize> = sendable.filter(|&it| accepts(it, &self.routes[it])).collect();
        found.sort_by_key(|&it| self.routes[it].slots.len());
        found
    }

    /// Whether the route's payload has a text besides its name.
    pub fn takes_a_text(&self, route: usize) -> bool {
        let schema = self.routes[route].contract.payload.as_ref().and_then(|it| it.schema);
        let shape = Shape::of(self.schemas, schema.as_slice(), 0);
        let is_free =
            |ids: &[usize]| Some(Shape::of(self.schemas, ids, 0)).is_some_and(|it| it.is_free() && !it.is("readOnly"));
        shape.properties.iter().any(|(name, ids)| words::rank_as_a_text(name).is_some() && is_free(ids))
    }

    /// The innermost created object of the path. One that is only put beside another, as a label is, does not count.
    pub fn subject_of(&self, binding: &Binding) -> Option<usize> {
        let made = binding
            .objects()
            .filter_map(|it| self.objects[it].lineage.iter().copied().rfind(|it| self.objects[*it].is_made()));
        made.reduce(|outer, inner| if self.objects[inner].lineage.contains(&outer) { inner } else { outer })
    }

    pub fn names_something_of_hers(&self, step: &Step) -> bool {
        let is_hers = |key: &KeyOf| self.objects[key.object].standing != Standing::Shared;
        let is_only_her_account = |key: &KeyOf| self.objects[key.object].standing == Standing::Account;
        let in_path = step.binding.objects().any(|it| self.objects[it].standing == Standing::Account);
        step.binding.targets.contains(&Target::Supplied)
            || in_path
            || step.leaks_an_id
            || step.built.keys.iter().any(|key| is_hers(key) && (step.verb == Verb::Read || !is_only_her_account(key)))
    }

    pub fn needs_credentials(&self, route: usize) -> bool {
        self.routes[route].operation.security == Security::Required
    }

    pub fn keep(&mut self, route: usize, binding: &Binding, built: Built, answer: &Answer, verb: Verb) -> usize {
        let subject = self
            .subject_of(binding)
            .or_else(|| built.keys.iter().map(|it| it.object).filter(|it| self.objects[*it].is_made()).max());
        let (status, size, seconds) = (answer.status, answer.text.len(), answer.seconds);
        self.steps.push(Step {
            route,
            binding: binding.clone(),
            built,
            status,
            size,
            seconds,
            verb,
            subject,
            usage: Usage::Tested,
            texts: answer.texts.clone(),
            leaks_an_id: false,
        });
        self.outcomes[route].is_served = true;
        self.steps.len() - 1
    }

    /// The first failure of a request that was sent says most, since later attempts are wilder guesses. Only a
    /// value that the target has asked for says more.
    pub fn note(&mut self, route: usize, gap: Gap) {
        let known = &mut self.outcomes[route].gap;
        if matches!(gap, Gap::NoValue(_)) && matches!(known, Some(Gap::Unserved(400 | 422, _)))
            || !matches!(known, Some(Gap::Unserved(..) | Gap::Unanswered(_) | Gap::LeftBehind))
        {
            *known = Some(gap);
        }
    }
}
