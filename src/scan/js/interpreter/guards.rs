//! Applies the guards that the user declared, and notes the functions that look like guards but tied nothing.

use std::rc::Rc;

use super::Interpreter;
use super::guard_state::Subject;
use crate::scan::files::Site;
use crate::scan::js::source::syntax::Function;
use crate::scan::js::value::{Case, Closure, Opaque, Shape, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::{Bits, OwnershipChecks, each_bit};
use crate::text::Name;

/// How a call of one of the project's functions bears on the declared guards.
pub struct GuardCall {
    is_declared: bool,
    has_started: bool,
    interrupted: Option<Subject>,
}

fn functions_in(value: &Value) -> Vec<*const Function> {
    let of = |shape: &Shape| match shape {
        Shape::Function(closure) => vec![Rc::as_ptr(&closure.function)],
        Shape::Opaque(wrapper) => wrapper.wrapped_functions.iter().flat_map(functions_in).collect(),
        _ => Vec::new(),
    };
    value.shapes().flat_map(of).collect()
}

fn is_a_refusal(shape: &Shape) -> bool {
    let result = Value::from(shape.clone());
    let says = |name: &str, truth: bool| result.own(name).is_some_and(|field| field.when(!truth).is_none());
    matches!(shape, Shape::Bool(false))
        || matches!(shape, Shape::Opaque(denial) if denial.is_a_response())
        || ["error", "response"].iter().any(|name| says(name, true))
        || ["ok", "success", "allowed"].iter().any(|name| says(name, false))
}

/// Adds the checks to the results that let the caller in. A nullish result does so only if no other result does.
fn granting(result: &Value, name: &str, checks: OwnershipChecks) -> Value {
    let has_a_grant = result.shapes().any(|shape| !shape.is_nothing() && !is_a_refusal(shape));
    let answers = name_heuristics::asks_a_question(name);
    let grant = |case: &Case| match &case.shape {
        Shape::Promise(inner) => Case { shape: Shape::Promise(granting(inner, name, checks)), ..case.clone() },
        shape if is_a_refusal(shape) || (shape.is_nothing() && (has_a_grant || answers)) => case.clone(),
        Shape::Opaque(answer) if answers && !answer.is_truthy => {
            let answer = Opaque { if_true: answer.if_true.and(checks), ..(**answer).clone() };
            Case { shape: Shape::Opaque(Rc::new(answer)), ..case.clone() }
        }
        _ => Case { checks: case.checks.and(checks), ..case.clone() },
    };
    result.cases().iter().map(grant).collect()
}

impl Interpreter<'_> {
    /// A whole part of the request and a credential name no row, so they are not what a guard is asked about.
    fn subject_of(&self, arguments: &[Value]) -> Subject {
        let names_a_row = |key: &usize| {
            let name = &self.trace.keys[*key];
            let (part, field) = name.split_once('.').unwrap_or((name, ""));
            !(is_one_of(name, "params query body headers cookies")
                || (is_one_of(part, "headers cookies") && name_heuristics::is_a_credential(field)))
        };
        let values = arguments
            .iter()
            .flat_map(|argument| argument.entries().into_iter().map(|(_, option)| option).chain([argument.clone()]));
        Subject {
            keys: each_bit(self.taint_of_all(arguments).keys).filter(names_a_row).fold(0, |keys, key| keys | 1 << key),
            has_an_own_row: values.into_iter().any(|value| value.opaques().any(|it| it.trust == Trust::Owned)),
        }
    }

    pub(super) fn enter_guards(&mut self, function: &Rc<Function>, arguments: &[Value]) -> GuardCall {
        let address = Rc::as_ptr(function);
        if self.guards.protected.contains(&address) {
            self.checks = self.checks_with(self.guards.checks_on_passing());
            return GuardCall { is_declared: false, has_started: false, interrupted: self.guards.running.take() };
        }
        let is_declared = self.guards.running.is_none()
            && (function.is_a_guard || self.guards.returned.contains(&address) || self.guards.claims(&function.name));
        let has_started = is_declared && !self.is_loading();
        if is_declared {
            self.guards.protected.extend(arguments.iter().flat_map(functions_in));
        }
        if has_started {
            self.guards.running = Some(self.subject_of(arguments));
        }
        GuardCall { is_declared, has_started, interrupted: None }
    }

    pub(super) fn leave_guards(&mut self, call: GuardCall, name: &str, result: Value) -> Value {
        self.guards.running = call.interrupted.or(self.guards.running);
        let made = if call.is_declared { functions_in(&result) } else { Vec::new() };
        let subject = self.guards.running.take_if(|_| call.has_started).filter(|_| made.is_empty());
        self.guards.returned.extend(made);
        subject.map_or_else(|| result.clone(), |subject| granting(&result, name, subject.checks()))
    }

    /// A package's function that `--guard` names is taken to throw, unless its name asks a question.
    pub(super) fn call_declared_guard(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        if self.is_loading() || !self.guards.claims(&callee.name) {
            return None;
        }
        let result = granting(&Value::unknown(), &callee.name, self.subject_of(arguments).checks());
        self.assume(result.checks());
        Some(result)
    }

    pub(super) fn suspect_a_guard(&mut self, closure: &Closure, arguments: &[Value]) {
        let name = &closure.function.name;
        if name_heuristics::admits_only_some(name) {
            self.guards.suspects.push((closure.definition(), Bits::MAX));
        } else if name_heuristics::sounds_like_a_guard(name) {
            self.guards.suspects.push((closure.definition(), self.subject_of(arguments).keys));
        }
    }

    /// The latest suspect that was given one of these keys, or else a wrapper around the handler that is running.
    pub fn suspected_guard(&self, keys: Bits) -> Option<(Name, Site)> {
        let called = self.guards.suspects.iter().rev().find(|(_, covered)| covered & keys != 0);
        let mut running = self.frames.iter().map(|frame| &frame.function);
        called
            .map(|(function, _)| function)
            .or_else(|| running.find(|(name, _)| name_heuristics::admits_only_some(name)))
            .cloned()
    }
}
