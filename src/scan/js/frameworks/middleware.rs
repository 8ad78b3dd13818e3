//! Runs middleware and then a handler. Each step runs once, under the checks that held at every call of `next`.

use crate::scan::js::interpreter::{Flow, Interpreter};
use crate::scan::js::value::{Shape, Value};
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::Gap;

const MAX_WRAPPER_DEPTH: usize = 8;

/// A middleware or a handler, with its arguments.
pub struct ChainStep {
    function: Value,
    arguments: Vec<Value>,
}

impl ChainStep {
    pub fn each(steps: Vec<Value>, arguments: &[Value]) -> Vec<Self> {
        steps.into_iter().map(|function| Self { function, arguments: arguments.to_vec() }).collect()
    }
}

/// Flattens lists and packages' wrappers into the functions that they hold, in order.
pub fn flatten_handlers(handlers: &[Value]) -> Vec<Value> {
    flatten_within(handlers, &[])
}

fn flatten_within(handlers: &[Value], around: &[&Shape]) -> Vec<Value> {
    let of = |handler: &Value| {
        let may_open = |shape: &Shape| around.len() < MAX_WRAPPER_DEPTH && !shape.is_among(around);
        let open = |shape: &Shape, inner: &[Value]| flatten_within(inner, &[around, &[shape]].concat());
        match handler.only() {
            Some(shape @ Shape::List(list)) if may_open(shape) => open(shape, &list.items()),
            Some(Shape::Opaque(schema)) if schema.package_name().starts_with("zod") => Vec::new(),
            Some(shape @ Shape::Opaque(wrapper)) if !wrapper.wrapped_functions.is_empty() && may_open(shape) => {
                open(shape, &wrapper.wrapped_functions)
            }
            _ => vec![handler.clone()],
        }
    };
    handlers.iter().flat_map(of).collect()
}

impl Interpreter<'_> {
    /// Returns the handler's result.
    pub(super) fn run_chain(&mut self, chain: &[ChainStep]) -> Value {
        let Some((handler, middleware)) = chain.split_last() else { return Value::unknown() };
        let outer = std::mem::take(&mut self.trace.checks_at_next);
        middleware.iter().for_each(|step| self.run_middleware(&step.function, &step.arguments));
        self.trace.checks_at_next = outer;
        self.run_handler(&handler.function, &handler.arguments)
    }

    fn run_middleware(&mut self, step: &Value, arguments: &[Value]) {
        if let Some(Shape::Opaque(external)) = step.only() {
            let is_declared = self.guards.claims(&external.name);
            if let Some(file) = external.package.as_ref().filter(|_| external.is_unresolved && !is_declared) {
                self.trace.note(Gap::certain(format!("its middleware `{}` of {file} was not found", external.name)));
            }
            return self.assume(Some(if is_declared { OwnershipChecks::PRIVILEGED } else { external.if_true }));
        }
        let (site, was_live) = (self.site, self.is_live());
        let result = self.call(step, arguments);
        let result = self.awaited(&result);
        self.disclose(&result);
        if let Some(checks) = self.trace.checks_at_next.drain(..).reduce(OwnershipChecks::or) {
            (self.checks, self.flow) = (checks, Flow::Live);
            step.shapes().for_each(|shape| {
                if let Shape::Function(closure) = shape {
                    self.conventions.middleware.note(closure.definition())
                }
            });
        } else if was_live {
            // The middleware ends every request, or calls `next` in a way that was not seen. Trace the handler anyway.
            self.flow = Flow::Live;
        }
        self.site = site;
    }

    fn run_handler(&mut self, handler: &Value, arguments: &[Value]) -> Value {
        for shape in handler.shapes() {
            match shape {
                Shape::Function(closure) if closure.scope.parent.is_some() && closure.this.is_none() => {
                    self.conventions.wrappers.note(closure.definition())
                }
                Shape::Opaque(external) if external.wrapped_functions.is_empty() => {
                    let (name, of) = (&external.name, external.package_suffix());
                    self.trace.note(Gap::certain(format!("its handler is `{name}`{of}, whose source is not here")));
                    return Value::unknown();
                }
                nothing if nothing.is_nothing() && handler.only().is_some() => {
                    self.trace.note(Gap::certain("its handler was not found"))
                }
                _ => {}
            }
        }
        let result = self.call(handler, arguments);
        self.awaited(&result)
    }

    /// Runs a handler whose return value is sent to the caller.
    pub(super) fn run_and_respond(&mut self, handler: &Value, arguments: &[Value]) {
        let result = self.run_handler(handler, arguments);
        self.disclose(&result);
    }
}
