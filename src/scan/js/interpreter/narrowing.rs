//! Drops the cases of a variable that a test, or the use of one of its members, has ruled out.

use std::rc::Rc;

use super::Interpreter;
use crate::scan::js::source::syntax::Expression;
use crate::scan::js::value::{Case, Cell, Scope, Shape, Value};
use crate::text::Name;

/// Collects the variables of a test, and says whether evaluating it again has no effect.
fn is_pure<'e>(test: &'e Expression, variables: &mut Vec<&'e Name>) -> bool {
    match test {
        Expression::Name(name) => {
            variables.push(name);
            true
        }
        Expression::Not(inner)
        | Expression::TypeOf(inner)
        | Expression::Optional(inner)
        | Expression::Cast(inner, _) => is_pure(inner, variables),
        Expression::Member(parts) => parts.iter().all(|part| is_pure(part, variables)),
        Expression::Compare(_, parts) | Expression::And(parts) | Expression::Or(parts) => {
            parts.iter().all(|part| is_pure(part, variables))
        }
        Expression::Undefined
        | Expression::Null
        | Expression::Bool(_)
        | Expression::Number(_)
        | Expression::Text(_) => true,
        _ => false,
    }
}

impl Interpreter<'_> {
    /// After `if (!user) return`, `user` is truthy. After `if (!result.ok) return`, `result` is no failure.
    pub(super) fn narrow(&mut self, test: &Expression, truth: bool, scope: &Rc<Scope>) {
        match (test, truth) {
            (Expression::Not(inner), _) => self.narrow(inner, !truth, scope),
            (Expression::And(parts), true) | (Expression::Or(parts), false) => {
                parts.iter().for_each(|part| self.narrow(part, truth, scope))
            }
            _ => {
                let mut variables = Vec::new();
                if !self.is_loading() && is_pure(test, &mut variables) {
                    for cell in variables.into_iter().filter_map(|name| scope.find(name)) {
                        self.keep_cases_that_pass(&cell, test, truth, scope);
                    }
                }
                if truth {
                    self.mark_truthy(test, scope);
                }
            }
        }
    }

    fn keep_cases_that_pass(&mut self, cell: &Rc<Cell>, test: &Expression, truth: bool, scope: &Rc<Scope>) {
        let value = cell.get();
        if value.cases().len() < 2 || value.shapes().all(Shape::is_constant) {
            return;
        }
        // Trying one case at a time must not count as a use of a missing value.
        let (outer, mark) = ((self.checks, self.flow, std::mem::take(&mut self.dereferences)), self.undo_log.len());
        let passing = value.cases().iter().filter_map(|case| {
            cell.value.replace(Value::from_iter([case.clone()]));
            let checks = self.evaluate(test, scope).when(truth);
            self.undo_log.drain(mark..).rev().for_each(|(written, before)| _ = written.value.replace(before));
            (self.checks, self.flow) = (outer.0, outer.1);
            Some(Case { shape: case.shape.clone(), checks: case.checks.and(checks?) })
        });
        let passing: Value = passing.collect();
        self.dereferences = outer.2;
        cell.value.replace(value);
        if !passing.cases().is_empty() {
            self.write(cell, passing);
        }
    }

    fn mark_truthy(&mut self, tested: &Expression, scope: &Scope) {
        match tested {
            Expression::Member(member) => self.mark_truthy(&member[0], scope),
            Expression::Optional(inner) => self.mark_truthy(inner, scope),
            Expression::Name(name) => {
                let is_undecided =
                    |cell: &Rc<Cell>| cell.get().when(false).is_some() && cell.get().when(true).is_some();
                if let Some(cell) = scope.find(name).filter(is_undecided) {
                    self.write(&cell, cell.get().when_true());
                }
            }
            _ => {}
        }
    }

    /// Evaluates an expression whose member is about to be read, which without `?.` throws on a nullish value.
    pub(super) fn evaluate_object(&mut self, object: &Expression, scope: &Rc<Scope>) -> Value {
        let value = self.evaluate(object, scope);
        if matches!(object, Expression::Optional(_)) { value } else { self.dereferenced(value, object) }
    }

    /// `place` is the piece of syntax that reads a member of the value.
    pub(super) fn dereferenced<T>(&mut self, value: Value, place: &T) -> Value {
        if self.is_loading() || !self.is_live() {
            return value;
        }
        let (present, place) = (value.filter(|shape| !shape.is_nothing()), std::ptr::from_ref(place).cast());
        if self.dereferences.note(place, present.cases().is_empty()) {
            self.assume(None);
        }
        if present.cases().is_empty() {
            return value;
        }
        if present.cases().len() < value.cases().len() {
            self.assume(present.checks());
        }
        present
    }
}
