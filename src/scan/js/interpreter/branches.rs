//! Runs the branches of a fork one after another, undoing each one's writes, and joins their outcomes.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Flow, Interpreter};
use crate::scan::js::value::{Cell, Value, now};
use crate::scan::ownership::OwnershipChecks;

/// How one branch of a fork ended, and what it wrote.
struct Branch {
    flow: Flow,
    checks: OwnershipChecks,
    writes: IndexMap<*const Cell, (Rc<Cell>, Value), foldhash::fast::FixedState>,
}

impl Interpreter<'_> {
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
            self.checks = self.checks_with(checks);
            return run(self, only);
        }
        let (began, mark, before) = (now(), self.undo_log.len(), self.checks);
        let (mut outcomes, mut results) = (Vec::new(), Vec::new());
        for (branch, checks) in branches {
            (self.checks, self.flow) = (self.trace.completed(before.and(checks)), Flow::Live);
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

    /// Forks on a condition, and skips an outcome that the condition rules out. A request is traced as in production.
    pub fn fork_on(&mut self, test: &Value, run: impl FnMut(&mut Self, bool) -> Value) -> Value {
        let mut outcomes =
            Vec::from_iter([true, false].into_iter().filter_map(|truth| Some((truth, test.when(truth)?))));
        let is_skipped = |(_, checks): &(bool, OwnershipChecks)| checks.deployment.is_outside_production();
        if !self.is_loading() && !outcomes.iter().all(is_skipped) {
            outcomes.retain(|outcome| !is_skipped(outcome));
        }
        self.fork(outcomes, run)
    }
}
