//! An abstract interpreter. It takes both sides of each branch, runs each loop once, and knows most values only by
//! where they came from. Loading the modules this way yields the routers, and calling a handler yields its trace.

mod auth_calls;
mod calls;
mod collections;
mod comparisons;
mod expressions;
mod external_calls;
mod global_calls;
pub mod heap;
mod modules;
mod objects;
pub mod opaque;
mod statements;
mod unknown_calls;
pub mod value;

use std::rc::Rc;

use indexmap::IndexMap;

use super::conventions::Conventions;
use super::frameworks::Registry;
use super::ownership::OwnershipChecks;
use super::source::syntax::Function;
use super::source::{FileId, Site, Sources};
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

pub struct Interpreter<'s> {
    pub sources: &'s Sources,
    pub registry: Registry,
    pub conventions: Conventions,
    pub trace: Trace,
    /// The checks that hold on the current path.
    pub checks: OwnershipChecks,
    pub flow: Flow,
    /// The place of the call that is being made.
    pub site: Site,
    /// The heap's clock when the request began, or `None` while modules load.
    request_began: Option<u64>,
    modules: Vec<Option<Rc<Scope>>>,
    /// Each written cell with its previous value, so that a branch can be undone.
    undo_log: Vec<(Rc<Cell>, Value)>,
    frames: Vec<Frame>,
    /// The checks that held at each `break` and `continue` of the innermost loop.
    jumps: Vec<OwnershipChecks>,
    steps_left: u32,
    depth: usize,
    /// The files whose loading ran out of steps.
    pub unfinished_files: Vec<FileId>,
    /// The functions that were called while modules loaded.
    called_while_loading: foldhash::HashSet<*const Function>,
}

/// How one branch of a fork ended, and what it wrote.
struct Branch {
    flow: Flow,
    checks: OwnershipChecks,
    writes: IndexMap<*const Cell, (Rc<Cell>, Value), foldhash::fast::FixedState>,
}

impl<'s> Interpreter<'s> {
    pub fn new(sources: &'s Sources) -> Self {
        Self {
            sources,
            registry: Registry::default(),
            conventions: Conventions::with_brands(sources),
            trace: Trace::default(),
            checks: OwnershipChecks::NONE,
            flow: Flow::Live,
            site: Site::default(),
            request_began: None,
            modules: vec![None; sources.files.len()],
            undo_log: Vec::new(),
            frames: Vec::new(),
            jumps: Vec::new(),
            steps_left: MAX_STEPS,
            depth: 0,
            unfinished_files: Vec::new(),
            called_while_loading: foldhash::HashSet::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.flow == Flow::Live
    }

    pub fn is_loading(&self) -> bool {
        self.request_began.is_none()
    }

    fn outlives_the_request(&self, created_at: u64) -> bool {
        self.request_began.is_some_and(|began| created_at < began)
    }

    /// Traces one request, and then undoes its writes so that they cannot affect the next endpoint.
    pub fn request(&mut self, at: Site, handle: impl FnOnce(&mut Self)) -> Trace {
        (self.checks, self.flow, self.site, self.steps_left) = (OwnershipChecks::NONE, Flow::Live, at, MAX_STEPS);
        (self.trace, self.request_began) = (Trace::default(), Some(heap::now()));
        self.undo_log.clear();
        handle(self);
        if self.steps_left == 0 {
            self.trace.note(Gap::certain(format!("following it takes more than the limit of {MAX_STEPS} steps")));
        }
        self.undo_log.drain(..).rev().for_each(|(cell, before)| _ = cell.value.replace(before));
        (self.flow, self.request_began) = (Flow::Live, None);
        std::mem::take(&mut self.trace)
    }

    /// The calls that led here, with the function that each one entered.
    pub fn path(&self) -> Vec<(Site, Rc<Function>)> {
        self.frames.iter().map(|frame| (frame.called_at, frame.function.clone())).collect()
    }

    pub fn write(&mut self, cell: &Rc<Cell>, value: Value) {
        let before = cell.value.replace(value);
        self.undo_log.push((cell.clone(), before));
    }

    /// Runs each branch from the current state and under its own checks, and then joins the branches that go on.
    pub fn fork<T>(
        &mut self,
        branches: impl IntoIterator<Item = (T, OwnershipChecks)>,
        mut run: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        let mut branches: Vec<(T, OwnershipChecks)> = branches.into_iter().collect();
        if !self.is_live() || branches.is_empty() {
            return Value::never();
        }
        if branches.len() == 1 {
            let (only, checks) = branches.remove(0);
            self.checks = self.checks.and(checks);
            return run(self, only);
        }
        let (began, mark, before) = (heap::now(), self.undo_log.len(), self.checks);
        let (mut outcomes, mut results) = (Vec::new(), Vec::new());
        for (branch, checks) in branches {
            (self.checks, self.flow) = (before.and(checks), Flow::Live);
            let result = run(self, branch);
            results.extend(self.is_live().then(|| result.with_checks(self.checks)));
            let mut writes = IndexMap::default();
            for (cell, earlier) in self.undo_log.drain(mark..).rev().filter(|(cell, _)| cell.created_at < began) {
                let latest = cell.value.replace(earlier);
                writes.entry(Rc::as_ptr(&cell)).or_insert((cell, latest));
            }
            outcomes.push(Branch { flow: self.flow, checks: self.checks, writes });
        }
        self.join(&outcomes);
        self.checks = outcomes
            .iter()
            .filter(|branch| branch.flow == Flow::Live)
            .map(|branch| branch.checks)
            .reduce(OwnershipChecks::or)
            .unwrap_or(before);
        self.flow = outcomes.iter().map(|branch| branch.flow).max().unwrap_or(Flow::Threw);
        Value::any_of(results)
    }

    /// Merges the writes of the branches. A branch that returned still counts for fields, because its caller sees them.
    fn join(&mut self, branches: &[Branch]) {
        let counts =
            |branch: &&Branch, cell: &Cell| branch.flow >= if cell.is_a_field { Flow::Returned } else { Flow::Jumped };
        let mut joined = foldhash::HashSet::default();
        for (address, (cell, _)) in
            branches.iter().flat_map(|branch| branch.writes.iter().filter(move |(_, (cell, _))| counts(&branch, cell)))
        {
            if joined.insert(*address) {
                let branches = branches.iter().filter(|branch| {
                    branch.flow == Flow::Live || (counts(branch, cell) && branch.writes.contains_key(address))
                });
                let value = Value::any_of(branches.map(|branch| {
                    branch
                        .writes
                        .get(address)
                        .map_or_else(|| cell.get(), |(_, value)| value.clone())
                        .with_checks(branch.checks)
                }));
                self.write(cell, value);
            }
        }
    }

    /// Forks on a condition, and skips an outcome that the condition rules out.
    pub fn fork_on(&mut self, test: &Value, run: impl FnMut(&mut Self, bool) -> Value) -> Value {
        self.fork([true, false].into_iter().filter_map(|truth| Some((truth, test.when(truth)?))), run)
    }

    /// Continues with these checks added. `None` stands for a condition that cannot hold, and ends the path.
    pub fn assume(&mut self, checks: Option<OwnershipChecks>) {
        match checks {
            Some(checks) => self.checks = self.checks.and(checks),
            None if self.is_live() => self.flow = Flow::Threw,
            None => {}
        }
    }

    /// Returns `None` once the path has ended, or the steps or the stack are used up.
    fn step<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        const MAX_EVALUATION_DEPTH: usize = 4_000;
        self.steps_left = if self.depth == MAX_EVALUATION_DEPTH { 0 } else { self.steps_left.saturating_sub(1) };
        if self.steps_left == 0 {
            self.flow = Flow::Threw;
        }
        self.is_live().then(|| {
            self.depth += 1;
            let result = run(self);
            self.depth -= 1;
            result
        })
    }
}
