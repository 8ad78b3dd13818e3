//! Dispatches calls of functions whose source is not in the project: globals, packages, and objects from either.

use std::rc::Rc;

use super::Machine;
use super::heap::Cell;
use super::opaque::Opaque;
use super::value::{Shape, Value};
use crate::scan::frameworks::Native;
use crate::scan::ties::Ties;
use crate::scan::words;
use crate::text::Name;

impl Machine<'_> {
    pub fn call_foreign_method(&mut self, receiver: &Rc<Opaque>, name: &Name, arguments: &[Value]) -> Value {
        let (whole, first) = (Shape::Opaque(receiver.clone()), arguments.first().and_then(Value::text));
        if let Some(rows) = self.query(receiver, name, arguments) {
            return rows;
        }
        let is_data = receiver.package.is_none();
        if let Some(result) = is_data.then(|| self.call_builtin(&whole, name, arguments)).flatten() {
            return result;
        }
        let is_of_a_query = receiver.rows != 0 || receiver.if_true != Ties::NONE || receiver.if_any.is_some();
        let keeps_its_content = words::is(name, "toString toLowerCase toUpperCase trim")
            || (is_of_a_query && words::is(name, "limit offset orderBy groupBy returning execute all run"));
        match (receiver.input, first) {
            (Some(_), Some(key)) if words::is(name, "get getAll") => self.field_of(receiver, key),
            (Some(_), _) if words::is(name, "startsWith endsWith test") => Value::undecided(),
            (Some(_), _) if !words::sounds_like_a_store(name) || arguments.is_empty() => whole.into(),
            _ if is_data && keeps_its_content => whole.into(),
            _ if is_data && arguments.is_empty() && words::is(name, "get first") => receiver.item().into(),
            _ => {
                if let (Some(header), Some(value), "set") = (first, arguments.get(1), &**name) {
                    let is_from_the_session = self.taint(value).is_trusted();
                    self.trace.trusted_headers.extend(is_from_the_session.then(|| header.to_lowercase()));
                }
                let method = Opaque {
                    name: name.clone(),
                    owner: receiver.name.clone(),
                    input: None,
                    is_a_result: false,
                    ..(**receiver).clone()
                };
                self.call_foreign(&method, arguments)
            }
        }
    }

    pub fn construct_foreign(&mut self, class: &Rc<Opaque>, arguments: &[Value]) -> Value {
        match (&*class.name, arguments) {
            ("Set" | "Array", []) if !self.is_loading() => Value::of_list(Vec::new()),
            ("Set" | "URL" | "URLSearchParams" | "Headers", [given, ..]) => given.clone(),
            ("Promise", [executor]) => {
                let results = Cell::variable(Value::never());
                self.call(executor, &[Native::Resolve(results.clone()).into(), Value::unknown()]);
                let resolved = results.get();
                Shape::Promise(if resolved.cases().is_empty() { Value::unknown() } else { resolved }).into()
            }
            _ => self.call_foreign(class, arguments).map(|shape| match shape {
                Shape::Opaque(made) if made.input.is_none() => Opaque { is_an_object: true, ..(**made).clone() }.into(),
                other => other.clone().into(),
            }),
        }
    }

    pub fn call_foreign(&mut self, callee: &Opaque, arguments: &[Value]) -> Value {
        if callee.is_a_result && !callee.carried.is_empty() {
            return callee.carried.iter().fold(Value::undefined(), |_, wrapped| self.call(wrapped, arguments));
        }
        if callee.input.is_some() {
            let input = Rc::new(callee.clone());
            return arguments
                .first()
                .and_then(Value::text)
                .map_or(callee.clone().into(), |key| self.field_of(&input, key));
        }
        (self.call_of_the_language(callee, arguments))
            .or_else(|| self.call_of_a_framework(callee, arguments))
            .or_else(|| self.call_of_a_store(callee, arguments))
            .or_else(|| self.call_about_the_caller(callee, arguments))
            .unwrap_or_else(|| self.call_of_a_stranger(callee, arguments))
    }
}
