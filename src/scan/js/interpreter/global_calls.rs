//! Models JavaScript's global functions, and the common assertion and validation libraries.

use super::Interpreter;
use super::schemas::{is_of_zod, parsed_by};
use crate::scan::js::source::syntax::Comparison;
use crate::scan::js::value::{Object, Opaque, Shape, Trust, Value, argument};
use crate::scan::name_heuristics::is_one_of;
use crate::text::Name;

/// These functions return their argument, validated or converted. Validation does not make a value trusted.
const VALIDATORS: &str = "parse parseAsync validateSync validateAsync cast assert structuredClone freeze \
    stringify resolve from merge pick omit";

fn is_structured(shape: &Shape) -> bool {
    matches!(shape, Shape::List(_)) || matches!(shape, Shape::Object(object) if !object.is_a_request)
}

impl Interpreter<'_> {
    pub(super) fn call_global(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        let first = argument(arguments, 0);
        Some(match (&*callee.object_name, &*callee.name) {
            ("", "require") => match first.text() {
                Some(specifier) => self.require(specifier),
                None => {
                    Opaque { package: Some("a computed import".into()), is_unresolved: true, ..Opaque::named("module") }
                        .into()
                }
            },
            ("", "RegExp") => Shape::Regex(format!("/{}/", first.text()?).into()).into(),
            ("assert" | "strict", "equal" | "strictEqual") => {
                let holds = self.compare(Comparison::Same, &first, arguments.get(1)?);
                self.assume(holds.when(true));
                Value::undefined()
            }
            (_, "createHmac")
                if let key = self.taint(arguments.get(1)?)
                    && key.keys == 0
                    && !key.is_trusted() =>
            {
                Opaque { trust: Trust::Secret, package: callee.package.clone(), ..Opaque::named("createHmac") }.into()
            }
            (_, "isEmpty") if arguments.len() == 1 => self.member(&first, &"length".into()).as_a_test(false),
            ("", "Boolean") => first.as_a_test(true),
            ("process", "exit") | ("Promise", "reject") => {
                self.assume(None);
                Value::never()
            }
            (_, "invariant" | "tiny-invariant") | ("", "assert") | ("assert", "ok") => {
                self.assume(first.when(true));
                Value::undefined()
            }
            ("Promise", "all") => first.map(|shape| match shape {
                Shape::List(list) => Value::of_list(list.items().iter().map(|promise| self.awaited(promise)).collect()),
                other => other.clone().into(),
            }),
            ("Object", "assign") => {
                let target = first.object().cloned().unwrap_or_else(Object::empty);
                arguments[usize::from(first.object().is_some())..]
                    .iter()
                    .for_each(|source| self.spread(&target, source));
                if first.is_a_function() { first } else { Shape::Object(target).into() }
            }
            ("Object", "fromEntries") => {
                let object = Object::empty();
                for pair in self.item_of(&first).shapes() {
                    let Shape::List(pair) = pair else { return None };
                    let [names, value] = &pair.items()[..] else { return None };
                    for name in names.shapes() {
                        let Shape::Text(name) = name else { return None };
                        object.define(name, value.clone());
                    }
                }
                Shape::Object(object).into()
            }
            ("Object", kind @ ("entries" | "values" | "keys")) => {
                let object =
                    first.object().filter(|object| object.rest.get().cases().is_empty() && first.only().is_some())?;
                let part = |(name, value): (Name, Value)| match kind {
                    "keys" => Shape::Text(name).into(),
                    "values" => value,
                    _ => Value::of_list(vec![Shape::Text(name).into(), value]),
                };
                Value::of_list(object.entries().into_iter().map(part).collect())
            }
            (_, name) if is_one_of(name, "safeParse safeParseAsync") => {
                let parsed = parsed_by(callee, arguments.last()?);
                Object::of([("data", parsed.clone()), ("output", parsed)], Some(Value::unknown())).into()
            }
            (_, "parse" | "parseAsync") if callee.declared_fields.is_some() => parsed_by(callee, &first),
            (_, "pick" | "omit") if is_of_zod(callee) => return None,
            (_, name) if is_one_of(name, VALIDATORS) && first.shapes().any(is_structured) => first,
            _ => return None,
        })
    }
}
