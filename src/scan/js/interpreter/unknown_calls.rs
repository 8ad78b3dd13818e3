//! Guesses the result of a call that nothing else recognizes, and notes the gap that the call may leave.

use super::auth_calls::has_a_request;
use super::schemas::fields_after_call;
use super::{Flow, Interpreter};
use crate::scan::js::known_names;
use crate::scan::js::value::{GLOBAL, Opaque, Shape, Trust, UNKNOWN_METHOD, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::Gap;

/// These functions return the function that they are given, without calling it.
const WRAPPERS: &str = "cache unstable_cache memoize promisify once asyncHandler";
const MAX_WRAPPED_FUNCTIONS: usize = 32;

impl Interpreter<'_> {
    pub(super) fn call_unknown(&mut self, callee: &Opaque, arguments: &[Value]) -> Value {
        if self.is_loading()
            && arguments.iter().any(Value::is_a_function)
            && (self.guards.claims(&callee.name) || name_heuristics::verifies_a_signature(&callee.name))
        {
            // A guard that wraps a handler runs as middleware before it.
            let guard =
                Opaque { is_a_call_result: true, if_true: OwnershipChecks::PRIVILEGED, ..Opaque::named(&callee.name) };
            return self.wrapper(callee, &[&[guard.into()], arguments].concat()).into();
        }
        if self.is_loading() || is_one_of(&callee.name, WRAPPERS) {
            return self.wrapper(callee, arguments).into();
        }
        self.note_what_is_not_followed(callee, arguments);
        let goes_to_its_owner = |message: &Value| message.own("to").is_some_and(|to| self.taint(&to).rows != 0);
        if known_names::delivers(callee.package_name(), &callee.name) && !arguments.iter().any(goes_to_its_owner) {
            self.pass_on(&Value::of_list(arguments.to_vec()), || format!("passes it to {}", callee.as_a_call()));
        }

        let mut given = self.taint_of_all(&[arguments, &[callee.derived().into()]].concat());
        given.rows |= self.rows_held_by_package(callee, arguments);
        let passed = Value::from(Opaque { package: callee.package.clone(), ..given.derived() });
        let functions = arguments.iter().filter(|argument| is_callable(argument));
        if let Some(result) = functions.map(|function| self.call_back(function, &passed)).last() {
            if callee.name.to_lowercase().contains("transaction") {
                return result;
            }
            return self.taint_of_all(&[passed, result]).into();
        }
        match arguments.iter().filter(|argument| is_data(argument)).collect::<Vec<_>>()[..] {
            [request]
                if has_a_request(std::slice::from_ref(request)) && name_heuristics::reads_a_body(&callee.name) =>
            {
                self.input("body").into()
            }
            [options] if self.is_asked_within_own_rows(callee, options) => {
                result_of(callee, arguments, &Opaque { trust: Trust::Owned, rows: given.rows, ..Opaque::default() })
                    .into()
            }
            [only] if is_a_conversion(callee, only) => self.converted(only),
            _ => result_of(callee, arguments, &given).into(),
        }
    }

    /// Whether a service's client is given an id of the caller's own, which limits its answer as a query's would.
    fn is_asked_within_own_rows(&self, callee: &Opaque, options: &Value) -> bool {
        let is_own = |value: &Value| {
            value.shapes().all(|shape| !shape.is_nothing() && self.taint(&shape.clone().into()).is_owned(self.checks))
        };
        callee.package.is_some()
            && (callee.is_a_call_result
                || callee.is_from_loading && !known_names::reaches_no_store(callee.package_name()))
            && options.entries().iter().any(|(name, value)| name_heuristics::is_an_id(name) && is_own(value))
    }

    /// The result keeps the functions that were passed, and calls them when it is called itself.
    fn wrapper(&self, callee: &Opaque, arguments: &[Value]) -> Opaque {
        let functions = arguments.iter().filter(|argument| is_callable(argument));
        let is_a_secret = self.taint_of_all(arguments).trust == Trust::Secret && callee.package_name() == GLOBAL;
        Opaque {
            wrapped_functions: callee
                .wrapped_functions
                .iter()
                .chain(functions)
                .take(MAX_WRAPPED_FUNCTIONS)
                .cloned()
                .collect(),
            trust: if is_a_secret { Trust::Secret } else { Trust::None },
            is_from_loading: self.is_loading(),
            if_true: if self.demands_a_privilege(callee, arguments) {
                OwnershipChecks::PRIVILEGED
            } else {
                OwnershipChecks::NONE
            },
            ..result_of(callee, arguments, &Opaque::default())
        }
    }

    /// A converted input keeps its identity, so that its fields remain separate keys.
    fn converted(&self, value: &Value) -> Value {
        value.map(|shape| match shape {
            Shape::Opaque(opaque) => {
                Opaque { if_false: OwnershipChecks::NONE, is_truthy: false, is_converted: true, ..(**opaque).clone() }
                    .into()
            }
            Shape::Number(_) => shape.clone().into(),
            other => self.taint(&other.clone().into()).into(),
        })
    }

    /// A package may never call the callback, so a callback that throws does not end the path.
    fn call_back(&mut self, function: &Value, passed: &Value) -> Value {
        let is_a_continuation = function.shapes().any(|shape| matches!(shape, Shape::Native(_)));
        let arguments = if is_a_continuation { Vec::new() } else { vec![passed.clone(), passed.clone()] };
        let result = self.call(function, &arguments);
        let result = self.awaited(&result);
        self.flow = if self.steps_left > 0 { Flow::Live } else { self.flow };
        result
    }

    fn note_what_is_not_followed(&mut self, callee: &Opaque, arguments: &[Value]) {
        let (package, given) = (callee.package_name(), self.taint_of_all(arguments));
        let is_in_memory = callee.is_from_loading && &*callee.object_name == "Map";
        let is_a_store = known_names::is_a_store(package);
        let may_be_a_store = is_a_store
            || is_in_memory
            || (name_heuristics::sounds_like_a_store(&callee.name)
                && !known_names::reaches_no_store(package)
                && !arguments.is_empty()
                && !arguments.iter().all(Value::is_a_function)
                && callee.keys == 0);
        let has_untied_input =
            (given.keys & !self.checks.tied_for_writing() != 0 && !given.is_a_credential) || has_a_request(arguments);
        let call = callee.as_a_call();
        if callee.is_unresolved {
            self.trace
                .note(Gap { reason: format!("it calls {call}, which was not found"), is_certain: has_untied_input });
        } else if known_names::is_a_side_channel(package, &callee.name) {
            // An endpoint that does nothing else may keep its objects there, if the caller's id picks the target.
            let target =
                arguments.first().map_or(0, |target| self.taint(target).keys) & !self.checks.tied_for_writing();
            if self.trace.key_names(target).any(name_heuristics::is_an_id) {
                self.trace.note(Gap::possible(format!("it reaches no database, and gives the caller's id to {call}")));
            }
        } else if may_be_a_store {
            let may_be_a_lookup =
                is_in_memory || (!is_a_store && !package.is_empty() && callee.name.starts_with("get"));
            self.trace.note(Gap {
                reason: format!("it calls {call}, an unknown store"),
                is_certain: has_untied_input && !has_a_request(arguments) && !may_be_a_lookup,
            });
        } else if has_untied_input && !package.is_empty() && !known_names::reaches_no_store(package) {
            self.trace.note(Gap::possible(format!("it hands the caller's input to {call}")));
        }
    }
}

fn result_of(callee: &Opaque, arguments: &[Value], given: &Opaque) -> Opaque {
    let table = arguments.first().and_then(Value::text).filter(|_| callee.name.ends_with("Table"));
    Opaque {
        name: table.unwrap_or(&callee.name).clone(),
        object_name: callee.object_name.clone(),
        package: callee.package.clone(),
        is_unresolved: callee.is_unresolved,
        is_a_call_result: true,
        declared_fields: fields_after_call(callee, arguments),
        ..given.derived()
    }
}

fn is_callable(value: &Value) -> bool {
    let is_middleware =
        |made: &Opaque| made.is_a_call_result && (!made.wrapped_functions.is_empty() || made.if_true.is_privileged());
    value.is_a_function() || value.opaques().any(is_middleware)
}

fn is_data(value: &Value) -> bool {
    let is_a_schema = |opaque: &Opaque| opaque.package.is_some() && opaque.keys == 0;
    !value.shapes().all(Shape::is_constant) && !value.opaques().any(is_a_schema)
}

fn is_a_conversion(callee: &Opaque, of: &Value) -> bool {
    callee.keys == 0
        && of.opaques().next().is_some()
        && of.opaques().all(|opaque| &*opaque.name != UNKNOWN_METHOD)
        && !name_heuristics::sounds_like_a_store(&callee.name)
}
