//! An abstract interpreter. It takes both sides of each branch, runs each loop once, and knows most values only by
//! where they came from. Loading the modules this way yields the routers, and calling a handler yields its trace.
//!
//! This file holds the state. The others here, in `frameworks` and in `stores` add methods to `Interpreter`.

mod assumptions;
mod auth_calls;
mod branches;
mod calls;
mod collections;
mod comparisons;
mod exposure;
mod expressions;
mod external_calls;
mod global_calls;
mod guard_state;
mod guards;
mod modules;
mod narrowing;
mod objects;
mod retracing;
mod schemas;
mod settings;
mod signatures;
mod statements;
mod taint;
mod unknown_calls;

use std::rc::Rc;

use super::source::Sources;
use super::source::syntax::Function;
use super::value::{Cell, Closure, ProcedureRouter, Router, Scope, Value, now};
use crate::scan::conventions::Conventions;
use crate::scan::files::{FileId, Site};
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::{Gap, Trace, TracedEndpoint};
use crate::text::Name;
use assumptions::{Choices, Dereferences};
use guard_state::Guards;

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
    function: (Name, Site),
    identity: *const Closure,
    called_at: Site,
    results: Vec<Value>,
}

/// The routers and routes that the modules created as they loaded.
#[derive(Default)]
pub struct Registry {
    pub routers: Vec<Rc<Router>>,
    pub layers_traced: usize,
    pub procedures: Vec<Rc<ProcedureRouter>>,
    /// The routes that were put on unknown routers.
    pub on_unknown_routers: Vec<TracedEndpoint>,
    /// Whether tRPC's input is wrapped in `{"json": …}`.
    pub uses_superjson: bool,
}

pub struct Interpreter<'s> {
    pub sources: &'s Sources,
    pub registry: Registry,
    pub conventions: Conventions,
    pub trace: Trace,
    pub guards: Guards,
    dereferences: Dereferences,
    choices: Choices,
    /// The settings that the code has tested. A setting's index here is its index in a `Deployment`.
    settings: indexmap::IndexSet<String>,
    /// What the code has assigned to fields of the caller's input, by the input's key and the field's name.
    assigned_inputs: foldhash::HashMap<(usize, Name), Rc<Cell>>,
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

impl<'s> Interpreter<'s> {
    pub fn new(sources: &'s Sources, guard_names: &[String]) -> Self {
        Self {
            sources,
            registry: Registry::default(),
            conventions: Conventions::with_brands(sources.brands()),
            trace: Trace::default(),
            guards: Guards::named(guard_names),
            dereferences: Dereferences::default(),
            choices: Choices::default(),
            settings: indexmap::IndexSet::new(),
            assigned_inputs: foldhash::HashMap::default(),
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

    /// Traces a request, and then undoes its writes so that they cannot affect the next trace.
    fn trace_once(&mut self, at: Site, handle: impl Fn(&mut Self)) -> Trace {
        (self.checks, self.flow, self.site, self.steps_left) = (OwnershipChecks::NONE, Flow::Live, at, MAX_STEPS);
        (self.trace, self.request_began) = (Trace::default(), Some(now()));
        self.undo_log.clear();
        self.assigned_inputs.clear();
        self.guards.begin_request();
        handle(self);
        if self.steps_left == 0 {
            self.trace.note(Gap::certain(format!("following it takes more than the limit of {MAX_STEPS} steps")));
        }
        self.undo_log.drain(..).rev().for_each(|(cell, before)| _ = cell.value.replace(before));
        (self.flow, self.request_began) = (Flow::Live, None);
        self.trace.excuse_exposures();
        std::mem::take(&mut self.trace)
    }

    /// The calls that led here, with the name of the function that each one entered.
    pub fn path(&self) -> Vec<(Site, Name)> {
        self.frames.iter().map(|frame| (frame.called_at, frame.function.0.clone())).collect()
    }

    pub fn write(&mut self, cell: &Rc<Cell>, value: Value) {
        let before = cell.value.replace(value);
        self.undo_log.push((cell.clone(), before));
    }

    /// Continues with these checks added. `None` stands for a condition that cannot hold, and ends the path.
    pub fn assume(&mut self, checks: Option<OwnershipChecks>) {
        match checks {
            Some(checks) => self.checks = self.checks_with(checks),
            None if self.is_live() => self.flow = Flow::Threw,
            None => {}
        }
    }

    /// The current checks together with these, and with what follows from both.
    pub fn checks_with(&self, checks: OwnershipChecks) -> OwnershipChecks {
        self.trace.completed(self.checks.and(checks))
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
