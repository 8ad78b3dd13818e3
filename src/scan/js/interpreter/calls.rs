//! Calls the project's own functions, and awaits promises.

use std::rc::Rc;

use super::{Flow, Frame, Interpreter};
use crate::scan::files::Site;
use crate::scan::js::source::syntax::{Call, Expression, Pattern};
use crate::scan::js::value::{Closure, Object, Opaque, Scope, Shape, Trust, Value, argument};
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::Gap;
use crate::text::Name;

const MAX_CALL_DEPTH: usize = 64;

impl Interpreter<'_> {
    pub fn call_expression(&mut self, call: &Call, scope: &Rc<Scope>) -> Value {
        let (receiver, key) = match &call.callee {
            Expression::Member(member) if !call.is_new => {
                (self.evaluate_object(&member[0], scope), Some(self.evaluate(&member[1], scope)))
            }
            callee => (self.evaluate(callee, scope), None),
        };
        let arguments = self.evaluate_all(&call.arguments, scope);
        self.site = Site { file: scope.file, line: call.line };
        if key.is_some()
            && receiver.shapes().all(Shape::is_nothing)
            && self.taint_of_all(&arguments).keys & !self.checks.tied_for_writing() != 0
        {
            self.trace.note(Gap::possible("it calls a method of something that was never seen to be set"));
        }
        match key.as_ref().map(|key| (key, key.text())) {
            Some((_, Some(name))) => self.call_method(&receiver, name, &arguments),
            Some((key, None)) => {
                let callee = self.index(&receiver, key);
                self.call(&callee, &arguments)
            }
            None if call.is_new => self.for_each_case(&receiver, |this, shape| this.construct(shape, &arguments)),
            None => self.call(&receiver, &arguments),
        }
    }

    /// Forks on the cases of a callee. A nullish case would throw, or under `?.` give `undefined`, so it is not called.
    fn for_each_case(&mut self, value: &Value, mut take: impl FnMut(&mut Self, &Shape) -> Value) -> Value {
        let site = self.site;
        let (nullish, callable): (Vec<_>, Vec<_>) = value.cases().iter().partition(|case| case.shape.is_nothing());
        let result = self.fork(callable.iter().map(|case| (&case.shape, case.checks)), |this, shape| {
            this.site = site;
            take(this, shape)
        });
        self.site = site;
        Value::any_of(
            [result].into_iter().chain(nullish.iter().map(|case| Value::undefined().with_checks(case.checks))),
        )
    }

    pub fn call(&mut self, callee: &Value, arguments: &[Value]) -> Value {
        self.call_on(callee, None, arguments)
    }

    fn call_on(&mut self, callee: &Value, receiver: Option<&Value>, arguments: &[Value]) -> Value {
        self.for_each_case(callee, |this, shape| match shape {
            Shape::Function(closure) => this.enter(closure, receiver, arguments),
            Shape::Native(native) => this.call_native(native, receiver, arguments),
            Shape::Opaque(opaque) => this.call_external(opaque, arguments),
            Shape::Procedure(procedure) => this.call_procedure(procedure, argument(arguments, 0)),
            Shape::Router(_) => {
                this.trace.delegates = true;
                Value::unknown()
            }
            _ => Value::never(),
        })
    }

    pub fn call_method(&mut self, receiver: &Value, name: &Name, arguments: &[Value]) -> Value {
        self.for_each_case(receiver, |this, shape| {
            if let Some(result) = this.call_on_a_fallback(receiver, shape, name) {
                return result;
            }
            let whole = Value::from(shape.clone());
            match (shape, &**name) {
                (Shape::Object(object), _) if object.own(name).is_some() => {}
                (_, "then" | "catch" | "finally") => return this.chain_promise(&whole, name, arguments),
                (Shape::Function(closure), "bind") => {
                    return Shape::Function(Rc::new(Closure {
                        this: arguments.first().cloned(),
                        ..(**closure).clone()
                    }))
                    .into();
                }
                (Shape::Function(closure), "call") => {
                    return this.enter(closure, arguments.first(), arguments.get(1..).unwrap_or_default());
                }
                (Shape::Function(closure), "apply") => {
                    let listed = arguments.get(1).map(|list| this.items_of(list)).unwrap_or_default();
                    return this.enter(closure, arguments.first(), &listed);
                }
                (Shape::Router(router), _) => return this.call_router(router, name, arguments),
                (Shape::Query(query), _) => return this.continue_query(query, name, arguments),
                (Shape::Opaque(opaque), _) => return this.call_external_method(opaque, name, arguments),
                (Shape::List(_) | Shape::Text(_) | Shape::Template(_) | Shape::Regex(_) | Shape::Number(_), _) => {
                    return this
                        .call_builtin(shape, name, arguments)
                        .unwrap_or_else(|| this.taint_of_all(&[&[whole], arguments].concat()).into());
                }
                (Shape::Object(object), _) if let Some(Shape::Opaque(rest)) = object.rest.get().only() => {
                    return this.call_external_method(rest, name, arguments);
                }
                _ => {}
            }
            let method = this.member(&whole, name);
            if method.shapes().all(Shape::is_nothing) {
                return this.call_external_method(&Rc::new(this.taint(&whole)), name, arguments);
            }
            this.call_on(&method, Some(&whole), arguments)
        })
    }

    fn construct(&mut self, class: &Shape, arguments: &[Value]) -> Value {
        match class {
            Shape::Class(class) => self.instance(class, arguments),
            Shape::Function(closure) => {
                let this = Value::from(Shape::Object(Object::empty()));
                let result = self.enter(closure, Some(&this), arguments);
                if result.shapes().all(Shape::is_nothing) { this } else { result }
            }
            Shape::Opaque(opaque) => self.construct_external(opaque, arguments),
            _ => Value::unknown(),
        }
    }

    fn enter(&mut self, closure: &Rc<Closure>, receiver: Option<&Value>, arguments: &[Value]) -> Value {
        let function = &closure.function;
        if let Some(rows) = self.query_through_a_wrapper(arguments) {
            return rows;
        }
        if self.frames.iter().any(|frame| frame.identity == Rc::as_ptr(closure)) {
            return self.taint_of_all(arguments).into();
        }
        if self.frames.len() == MAX_CALL_DEPTH {
            self.trace.note(Gap::certain(format!("its calls go deeper than the limit of {MAX_CALL_DEPTH}")));
            return self.taint_of_all(arguments).into();
        }
        if self.is_loading() {
            self.called_while_loading.insert(Rc::as_ptr(function));
        }
        let (scope, before, called_at) = (closure.scope.inner(true), self.checks, self.site);
        let guard_call = self.enter_guards(function, arguments);
        if let Some(this) = closure.this.as_ref().or(receiver).filter(|_| !function.is_arrow) {
            scope.declare(&"this".into(), this.clone());
        }
        self.frames.push(Frame {
            function: closure.definition(),
            identity: Rc::as_ptr(closure),
            called_at,
            results: Vec::new(),
        });
        for (index, parameter) in function.parameters.iter().enumerate() {
            let given = match parameter {
                Pattern::Rest(_) => Value::of_list(arguments.get(index..).unwrap_or_default().to_vec()),
                _ => argument(arguments, index),
            };
            self.bind(parameter, given, &scope, Some(&scope));
        }
        self.execute_all(&function.body, &scope);
        let implicit_result = self.is_live().then(|| Value::undefined().with_checks(self.checks));
        let result =
            Value::any_of(self.frames.pop().into_iter().flat_map(|frame| frame.results).chain(implicit_result));
        (self.checks, self.flow, self.site) = (before, Flow::Live, called_at);
        let result = self.leave_guards(guard_call, &function.name, result);
        self.note_convention(closure, arguments, &result);
        if function.is_async {
            return Shape::Promise(result).into();
        }
        self.assume(result.checks());
        result
    }

    /// Records the function as a guard or a session helper, if this call behaved like one.
    fn note_convention(&mut self, closure: &Closure, arguments: &[Value], result: &Value) {
        if self.is_loading() {
            return;
        }
        let before = self.checks;
        let adds_checks = |checks: Option<OwnershipChecks>| checks.is_some_and(|it| it.checks_more_than(before));
        if !adds_checks(result.when(true)) && !adds_checks(result.when(false)) {
            self.suspect_a_guard(closure, arguments);
        }
        // A function that no other function called is an endpoint's handler or its middleware.
        if self.frames.is_empty() {
            return;
        }
        let is_a_decision = result.shapes().all(|shape| {
            shape.is_nothing()
                || matches!(shape, Shape::Bool(_))
                || matches!(shape, Shape::Opaque(denial) if denial.is_a_response())
        });
        if adds_checks(result.checks())
            || (is_a_decision && (adds_checks(result.when(true)) || adds_checks(result.when(false))))
        {
            self.conventions.guards.note(closure.definition());
            self.trace.checks_its_keys = true;
        } else if let (given, made) = (self.taint_of_all(arguments), self.taint(result))
            && (made.trust, made.keys) == (Trust::Session, 0)
            && given.trust < Trust::Owned
            && (given.keys == 0 || given.is_a_credential)
        {
            self.conventions.session_helpers.note(closure.definition());
        }
    }

    pub fn awaited(&mut self, value: &Value) -> Value {
        if !value.shapes().any(|shape| matches!(shape, Shape::Promise(_) | Shape::Query(_))) {
            return value.clone();
        }
        let settled = self.settled(value);
        self.assume(settled.checks());
        settled
    }

    fn settled(&mut self, value: &Value) -> Value {
        value.map(|shape| match shape {
            Shape::Promise(inner) => self.settled(inner),
            Shape::Query(query) => self.run_query(query),
            other => other.clone().into(),
        })
    }

    /// Follows `then`, `catch` or `finally`. A rejection handler may run before the promise has checked anything.
    fn chain_promise(&mut self, promise: &Value, method: &str, arguments: &[Value]) -> Value {
        let (before, callback) = (self.checks, arguments.first().filter(|_| method != "finally"));
        let rescue = if method == "catch" { callback } else { arguments.get(1) };
        let result = self.fork(
            [None].into_iter().chain(rescue.map(Some)).map(|rescue| (rescue, OwnershipChecks::NONE)),
            |this, rescue| {
                let result = match (rescue, callback.filter(|_| method == "then")) {
                    (Some(rescue), _) => this.call(rescue, &[Opaque::error().into()]),
                    (None, Some(callback)) => {
                        let value = this.awaited(promise);
                        this.call(callback, &[value])
                    }
                    (None, None) => promise.clone(),
                };
                this.awaited(&result)
            },
        );
        let result = if self.is_live() { result.with_checks(self.checks) } else { Value::never() };
        (self.checks, self.flow) = (before, Flow::Live);
        Shape::Promise(result).into()
    }
}
