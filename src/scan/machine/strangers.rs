//! Guesses the result of a call that nothing else recognizes, and notes the gap that the call may leave.

use super::guards::has_a_request;
use super::opaque::{GLOBAL, Opaque, Trust};
use super::value::{Shape, Value};
use super::{Flow, Machine};
use crate::scan::frameworks::METHOD;
use crate::scan::ties::Ties;
use crate::scan::trace::Gap;
use crate::scan::words;

/// These functions return the function that they are given, without calling it.
const WRAPPERS: &str = "cache unstable_cache memoize promisify once asyncHandler";
const MAX_CARRIED: usize = 32;

impl Machine<'_> {
    pub(super) fn call_of_a_stranger(&mut self, callee: &Opaque, arguments: &[Value]) -> Value {
        if self.is_loading() || words::is(&callee.name, WRAPPERS) {
            return self.wrapper(callee, arguments).into();
        }
        self.note_what_is_not_followed(callee, arguments);

        let given = self.taint_of_all(&[arguments, &[callee.derived().into()]].concat());
        let handed = Value::from(Opaque { package: callee.package.clone(), ..given.derived() });
        let functions = arguments.iter().filter(|argument| is_callable(argument));
        if let Some(result) = functions.map(|function| self.call_back(function, &handed)).last() {
            if callee.name.to_lowercase().contains("transaction") {
                return result;
            }
            return self.taint_of_all(&[handed, result]).into();
        }
        match arguments.iter().filter(|argument| is_data(argument)).collect::<Vec<_>>()[..] {
            [request] if has_a_request(std::slice::from_ref(request)) && words::reads_a_body(&callee.name) => {
                self.input("body").into()
            }
            [only] if is_a_conversion(callee, only) => self.converted(only),
            _ => result_of(callee, arguments, &given).into(),
        }
    }

    /// The result keeps the functions that were passed, and calls them when it is called itself.
    fn wrapper(&self, callee: &Opaque, arguments: &[Value]) -> Opaque {
        let functions = arguments.iter().filter(|argument| is_callable(argument));
        let is_a_secret = self.taint_of_all(arguments).trust == Trust::Secret && callee.package_name() == GLOBAL;
        Opaque {
            carried: callee.carried.iter().chain(functions).take(MAX_CARRIED).cloned().collect(),
            trust: if is_a_secret { Trust::Secret } else { Trust::None },
            is_lasting: self.is_loading(),
            if_true: if self.demands_a_privilege(callee, arguments) { Ties::ALL } else { Ties::NONE },
            ..result_of(callee, arguments, &Opaque::default())
        }
    }

    /// A converted input keeps its identity, so that its fields remain separate keys.
    fn converted(&self, value: &Value) -> Value {
        value.map(|shape| match shape {
            Shape::Opaque(opaque) => Opaque { if_false: Ties::NONE, is_an_object: false, ..(**opaque).clone() }.into(),
            Shape::Number(_) => shape.clone().into(),
            other => self.taint(&other.clone().into()).into(),
        })
    }

    /// A package may never call the callback, so a callback that throws does not end the path.
    fn call_back(&mut self, function: &Value, handed: &Value) -> Value {
        let is_a_continuation = function.shapes().any(|shape| matches!(shape, Shape::Native(_)));
        let arguments = if is_a_continuation { Vec::new() } else { vec![handed.clone(), handed.clone()] };
        let result = self.call(function, &arguments);
        let result = self.awaited(&result);
        self.flow = if self.steps_left > 0 { Flow::Live } else { self.flow };
        result
    }

    fn note_what_is_not_followed(&mut self, callee: &Opaque, arguments: &[Value]) {
        let (package, given) = (callee.package_name(), self.taint_of_all(arguments));
        let is_in_memory = callee.is_lasting && &*callee.owner == "Map";
        let is_a_store = words::is_a_store(package) || (package == GLOBAL && &*callee.name == "fetch");
        let may_be_a_store = is_a_store
            || is_in_memory
            || (words::sounds_like_a_store(&callee.name)
                && !words::is_harmless(package)
                && !arguments.is_empty()
                && callee.keys == 0);
        let has_the_callers =
            (given.keys & !self.ties.for_a_write() != 0 && !given.is_a_credential) || has_a_request(arguments);
        let name = [&*callee.owner, &*callee.name].join(".");
        let call = format!("`{}`{}", name.trim_start_matches('.'), callee.of_its_package());
        if callee.is_unresolved {
            self.trace
                .note(Gap { reason: format!("it calls {call}, which was not found"), surely_matters: has_the_callers });
        } else if may_be_a_store {
            let may_be_a_lookup =
                is_in_memory || (!is_a_store && !package.is_empty() && callee.name.starts_with("get"));
            self.trace.note(Gap {
                reason: format!("it calls {call}, an unknown store"),
                surely_matters: has_the_callers && !has_a_request(arguments) && !may_be_a_lookup,
            });
        } else if has_the_callers && !package.is_empty() && !words::is_harmless(package) {
            self.trace.note(Gap::possible(format!("it hands the caller's input to {call}")));
        }
    }
}

fn result_of(callee: &Opaque, arguments: &[Value], given: &Opaque) -> Opaque {
    let table = arguments.first().and_then(Value::text).filter(|_| callee.name.ends_with("Table"));
    Opaque {
        name: table.unwrap_or(&callee.name).clone(),
        owner: callee.owner.clone(),
        package: callee.package.clone(),
        is_unresolved: callee.is_unresolved,
        is_a_result: true,
        ..given.derived()
    }
}

fn is_callable(value: &Value) -> bool {
    let is_middleware = |made: &Opaque| made.is_a_result && (!made.carried.is_empty() || made.if_true.is_privileged());
    value.is_a_function() || value.opaques().any(is_middleware)
}

fn is_data(value: &Value) -> bool {
    let is_a_schema = |opaque: &Opaque| opaque.package.is_some() && opaque.keys == 0;
    !value.shapes().all(Shape::is_constant) && !value.opaques().any(is_a_schema)
}

fn is_a_conversion(callee: &Opaque, of: &Value) -> bool {
    callee.keys == 0
        && of.opaques().next().is_some()
        && of.opaques().all(|opaque| &*opaque.name != METHOD)
        && !words::sounds_like_a_store(&callee.name)
}
