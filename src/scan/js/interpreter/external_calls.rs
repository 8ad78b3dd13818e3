//! Dispatches calls of functions whose source is not in the project: globals, packages, and objects from either.

use std::rc::Rc;

use super::Interpreter;
use crate::scan::js::value::{Cell, Native, Opaque, Shape, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::OwnershipChecks;
use crate::text::Name;

impl Interpreter<'_> {
    pub fn call_external_method(&mut self, receiver: &Rc<Opaque>, name: &Name, arguments: &[Value]) -> Value {
        let (whole, first) = (Shape::Opaque(receiver.clone()), arguments.first().and_then(Value::text));
        if let Some(rows) = self.query(receiver, name, arguments) {
            return rows;
        }
        let is_data = receiver.package.is_none();
        if let Some(result) = is_data.then(|| self.call_builtin(&whole, name, arguments)).flatten() {
            return result;
        }
        let is_of_a_query =
            receiver.rows != 0 || receiver.if_true != OwnershipChecks::NONE || receiver.if_any.is_some();
        let keeps_its_content = is_one_of(name, "toString toLowerCase toUpperCase trim")
            || (is_of_a_query && is_one_of(name, "limit offset orderBy groupBy returning execute all run"));
        match (receiver.input, first) {
            (Some(_), Some(key)) if is_one_of(name, "get getAll") => self.field_of(receiver, key),
            (Some(_), _) if is_one_of(name, "startsWith endsWith test") => Value::undecided(),
            (Some(_), _) if !name_heuristics::sounds_like_a_store(name) || arguments.is_empty() => {
                Opaque { is_converted: true, ..(**receiver).clone() }.into()
            }
            (None, Some(key))
                if &**name == "get"
                    && let Some(setting) = self.setting(receiver, key) =>
            {
                setting.into()
            }
            _ if is_data && keeps_its_content => whole.into(),
            _ if is_data && arguments.is_empty() && is_one_of(name, "get first") => receiver.item().into(),
            _ => {
                if let (Some(header), Some(value), "set") = (first, arguments.get(1), &**name) {
                    let is_from_the_session = self.taint(value).is_trusted();
                    self.trace.trusted_headers.extend(is_from_the_session.then(|| header.to_lowercase()));
                }
                let method = Opaque {
                    name: name.clone(),
                    object_name: receiver.name.clone(),
                    input: None,
                    is_a_call_result: false,
                    ..(**receiver).clone()
                };
                self.call_external(&method, arguments)
            }
        }
    }

    pub fn construct_external(&mut self, class: &Rc<Opaque>, arguments: &[Value]) -> Value {
        match (&*class.name, arguments) {
            ("Set" | "Array", []) if !self.is_loading() => Value::of_list(Vec::new()),
            ("Set" | "URL" | "URLSearchParams" | "Headers", [given, ..]) => given.clone(),
            ("Promise", [executor]) => {
                let results = Cell::variable(Value::never());
                self.call(executor, &[Native::Resolve(results.clone()).into(), Value::unknown()]);
                let resolved = results.get();
                Shape::Promise(if resolved.cases().is_empty() { Value::unknown() } else { resolved }).into()
            }
            _ => self.call_external(class, arguments).map(|shape| match shape {
                Shape::Opaque(made) if made.input.is_none() => Opaque { is_truthy: true, ..(**made).clone() }.into(),
                other => other.clone().into(),
            }),
        }
    }

    pub fn call_external(&mut self, callee: &Opaque, arguments: &[Value]) -> Value {
        if callee.is_a_call_result && !callee.wrapped_functions.is_empty() {
            return callee
                .wrapped_functions
                .iter()
                .fold(Value::undefined(), |_, wrapped| self.call(wrapped, arguments));
        }
        if callee.is_a_call_result && callee.if_true.is_privileged() {
            self.assume(Some(callee.if_true));
            return Value::undefined();
        }
        if callee.input.is_some() {
            let input = Rc::new(callee.clone());
            return arguments
                .first()
                .and_then(Value::text)
                .map_or(callee.clone().into(), |key| self.field_of(&input, key));
        }
        (self.call_declared_guard(callee, arguments))
            .or_else(|| self.call_global(callee, arguments))
            .or_else(|| self.call_framework(callee, arguments))
            .or_else(|| self.call_store(callee, arguments))
            .or_else(|| self.call_auth_library(callee, arguments))
            .unwrap_or_else(|| self.call_unknown(callee, arguments))
    }
}
