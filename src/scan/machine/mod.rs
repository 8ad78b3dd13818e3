//! An abstract interpreter. It takes both sides of each branch, runs each loop once, and knows most values only by
//! where they came from. Loading the modules this way yields the routers, and calling a handler yields its trace.

mod calls;
mod collections;
mod comparisons;
mod expressions;
mod foreign;
mod guards;
pub mod heap;
mod language;
mod modules;
mod objects;
pub mod opaque;
mod statements;
mod strangers;
pub mod value;

use std::rc::Rc;

use indexmap::IndexMap;

use super::conventions::Conventions;
use super::frameworks::Registry;
use super::source::syntax::Function;
use super::source::{FileId, Site, Sources};
use super::ties::Ties;
use super::trace::{Gap, Trace};
use heap::{Cell, Scope};
use value::Value;

/// The limit applies separately to loading each module and to tracing each endpoint.
pub const MAX_STEPS: u32 = 400_000;

/// Whether execution goes on. The order matters: where branches join, the greatest of their flows wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    Threw,
    Returned,
    Jumped,
    Live,
}

struct Frame {
    function: Rc<Function>,
    identity: *const value::Closure,
    called_at: Site,
    results: Vec<Value>,
}

pub struct Machine<'s> {
    pub sources: &'s Sources,
    pub registry: Registry,
    pub conventions: Conventions,
    pub trace: Trace,
    /// The checks that hold on the current path.
    pub ties: Ties,
    pub flow: Flow,
    /// The place of the call that is being made.
    pub site: Site,
    /// The heap's clock when the request began, or `None` while modules load.
    request_began: Option<u64>,
    modules: Vec<Option<Rc<Scope>>>,
    /// Each written cell with its previous value, so that a branch can be undone.
    trail: Vec<(Rc<Cell>, Value)>,
    frames: Vec<Frame>,
    /// The checks that held at each `break` and `continue` of the innermost loop.
    jumps: Vec<Ties>,
    steps_left: u32,
    depth: usize,
    /// The files whose loading ran out of steps.
    pub exhausted: Vec<FileId>,
    /// The functions that were called while modules loaded.
    ran: foldhash::HashSet<*const Function>,
}

/// How one branch of a fork ended, and what it wrote.
struct Way {
    flow: Flow,
    ties: Ties,
    writes: IndexMap<*const Cell, (Rc<Cell>, Value), foldhash::fast::FixedState>,
}

impl<'s> Machine<'s> {
    pub fn new(sources: &'s Sources) -> Self {
        Self {
            sources,
            registry: Registry::default(),
            conventions: Conventions::with_the_brands_of(sources),
            trace: Trace::default(),
            ties: Ties::NONE,
            flow: Flow::Live,
            site: Site::default(),
            request_began: None,
            modules: vec![None; sources.files.len()],
            trail: Vec::new(),
            frames: Vec::new(),
            jumps: Vec::new(),
            steps_left: MAX_STEPS,
            depth: 0,
            exhausted: Vec::new(),
            ran: foldhash::HashSet::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.flow == Flow::Live
    }

    pub fn is_loading(&self) -> bool {
        self.request_began.is_none()
    }

    fn outlives_the_request(&self, born: u64) -> bool {
        self.request_began.is_some_and(|began| born < began)
    }

    /// Traces one request, and then undoes its writes so that they cannot affect the next endpoint.
    pub fn request(&mut self, at: Site, handle: impl FnOnce(&mut Self)) -> Trace {
        (self.ties, self.flow, self.site, self.steps_left) = (Ties::NONE, Flow::Live, at, MAX_STEPS);
        (self.trace, self.request_began) = (Trace::default(), Some(heap::now()));
        self.trail.clear();
        handle(self);
        if self.steps_left == 0 {
            self.trace.note(Gap::certain(format!("following it takes more than the limit of {MAX_STEPS} steps")));
        }
        self.trail.drain(..).rev().for_each(|(cell, before)| _ = cell.value.replace(before));
        (self.flow, self.request_began) = (Flow::Live, None);
        std::mem::take(&mut self.trace)
    }

    /// The calls that led here, with the function that each one entered.
    pub fn path(&self) -> Vec<(Site, Rc<Function>)> {
        self.frames.iter().map(|frame| (frame.called_at, frame.function.clone())).collect()
    }

    pub fn write(&mut self, cell: &Rc<Cell>, value: Value) {
        let before = cell.value.replace(value);
        self.trail.push((cell.clone(), before));
    }

    /// Runs each branch from the current state and under its own checks, and then joins the branches that go on.
    pub fn fork<T>(
        &mut self,
        ways: impl IntoIterator<Item = (T, Ties)>,
        mut take: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        let mut ways: Vec<(T, Ties)> = ways.into_iter().collect();
        if !self.is_live() || ways.is_empty() {
            return Value::never();
        }
        if ways.len() == 1 {
            let (only, ties) = ways.remove(0);
            self.ties = self.ties.and(ties);
            return take(self, only);
        }
        let (began, mark, before) = (heap::now(), self.trail.len(), self.ties);
        let (mut taken, mut results) = (Vec::new(), Vec::new());
        for (way, ties) in ways {
            (self.ties, self.flow) = (before.and(ties), Flow::Live);
            let result = take(self, way);
            results.extend(self.is_live().then(|| result.under(self.ties)));
            let mut writes = IndexMap::default();
            for (cell, earlier) in self.trail.drain(mark..).rev().filter(|(cell, _)| cell.born < began) {
                let latest = cell.value.replace(earlier);
                writes.entry(Rc::as_ptr(&cell)).or_insert((cell, latest));
            }
            taken.push(Way { flow: self.flow, ties: self.ties, writes });
        }
        self.join(&taken);
        self.ties =
            taken.iter().filter(|way| way.flow == Flow::Live).map(|way| way.ties).reduce(Ties::or).unwrap_or(before);
        self.flow = taken.iter().map(|way| way.flow).max().unwrap_or(Flow::Threw);
        Value::any_of(results)
    }

    /// Merges the writes of the branches. A branch that returned still counts for fields, because its caller sees them.
    fn join(&mut self, ways: &[Way]) {
        let counts = |way: &&Way, cell: &Cell| way.flow >= if cell.is_a_field { Flow::Returned } else { Flow::Jumped };
        let mut joined = foldhash::HashSet::default();
        for (address, (cell, _)) in
            ways.iter().flat_map(|way| way.writes.iter().filter(move |(_, (cell, _))| counts(&way, cell)))
        {
            if joined.insert(*address) {
                let ways = ways
                    .iter()
                    .filter(|way| way.flow == Flow::Live || (counts(way, cell) && way.writes.contains_key(address)));
                let value = Value::any_of(ways.map(|way| {
                    way.writes.get(address).map_or_else(|| cell.get(), |(_, value)| value.clone()).under(way.ties)
                }));
                self.write(cell, value);
            }
        }
    }

    /// Forks on a condition, and skips an outcome that the condition rules out.
    pub fn branch(&mut self, test: &Value, take: impl FnMut(&mut Self, bool) -> Value) -> Value {
        self.fork([true, false].into_iter().filter_map(|truth| Some((truth, test.when(truth)?))), take)
    }

    /// Continues with these checks added. `None` stands for a condition that cannot hold, and ends the path.
    pub fn insist(&mut self, ties: Option<Ties>) {
        match ties {
            Some(ties) => self.ties = self.ties.and(ties),
            None if self.is_live() => self.flow = Flow::Threw,
            None => {}
        }
    }

    /// Returns `None` once the path has ended, or the steps or the stack are used up.
    fn step<T>(&mut self, take: impl FnOnce(&mut Self) -> T) -> Option<T> {
        const MAX_DEPTH: usize = 4_000;
        self.steps_left = if self.depth == MAX_DEPTH { 0 } else { self.steps_left.saturating_sub(1) };
        if self.steps_left == 0 {
            self.flow = Flow::Threw;
        }
        self.is_live().then(|| {
            self.depth += 1;
            let result = take(self);
            self.depth -= 1;
            result
        })
    }
}
