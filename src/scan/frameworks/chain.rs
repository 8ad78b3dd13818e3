//! Runs middleware and then a handler. Each step runs once, under the checks that held at every call of `next`.

use crate::scan::machine::value::{Shape, Value};
use crate::scan::machine::{Flow, Machine};
use crate::scan::ties::Ties;
use crate::scan::trace::Gap;

const MAX_DEPTH: usize = 8;

/// A middleware or a handler, with its arguments.
pub struct Link {
    step: Value,
    arguments: Vec<Value>,
}

impl Link {
    pub fn each(steps: Vec<Value>, arguments: &[Value]) -> Vec<Self> {
        steps.into_iter().map(|step| Self { step, arguments: arguments.to_vec() }).collect()
    }
}

/// Flattens lists and packages' wrappers into the functions that they hold, in order.
pub fn unwrapped(handlers: &[Value]) -> Vec<Value> {
    unwrapped_in(handlers, &[])
}

fn unwrapped_in(handlers: &[Value], around: &[&Shape]) -> Vec<Value> {
    let of = |handler: &Value| {
        let may_open = |shape: &Shape| around.len() < MAX_DEPTH && !shape.is_among(around);
        let open = |shape: &Shape, inner: &[Value]| unwrapped_in(inner, &[around, &[shape]].concat());
        match handler.only() {
            Some(shape @ Shape::List(list)) if may_open(shape) => open(shape, &list.items()),
            Some(Shape::Opaque(schema)) if schema.package_name().starts_with("zod") => Vec::new(),
            Some(shape @ Shape::Opaque(wrapper)) if !wrapper.carried.is_empty() && may_open(shape) => {
                open(shape, &wrapper.carried)
            }
            _ => vec![handler.clone()],
        }
    };
    handlers.iter().flat_map(of).collect()
}

impl Machine<'_> {
    /// Returns the handler's result.
    pub(super) fn run_chain(&mut self, chain: &[Link]) -> Value {
        let Some((handler, middleware)) = chain.split_last() else { return Value::unknown() };
        let outer = std::mem::take(&mut self.trace.passes);
        middleware.iter().for_each(|link| self.run_middleware(&link.step, &link.arguments));
        self.trace.passes = outer;
        self.run_handler(&handler.step, &handler.arguments)
    }

    fn run_middleware(&mut self, step: &Value, arguments: &[Value]) {
        if let Some(Shape::Opaque(foreign)) = step.only() {
            if let Some(file) = foreign.package.as_ref().filter(|_| foreign.is_unresolved) {
                self.trace.note(Gap::certain(format!("its middleware `{}` of {file} was not found", foreign.name)));
            }
            return self.insist(Some(foreign.if_true));
        }
        let (site, was_live) = (self.site, self.is_live());
        let result = self.call(step, arguments);
        let result = self.awaited(&result);
        self.disclose(&result);
        if let Some(ties) = self.trace.passes.drain(..).reduce(Ties::or) {
            (self.ties, self.flow) = (ties, Flow::Live);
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
                Shape::Opaque(foreign) if foreign.carried.is_empty() => {
                    let (name, of) = (&foreign.name, foreign.of_its_package());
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
    pub(super) fn answer(&mut self, handler: &Value, arguments: &[Value]) {
        let result = self.run_handler(handler, arguments);
        self.disclose(&result);
    }
}
