//! Executes statements, and binds values to patterns.

use std::rc::Rc;

use super::objects::without;
use super::{Flow, Interpreter};
use crate::scan::js::source::syntax::{Comparison, Expression, Pattern, Statement};
use crate::scan::js::value::{Opaque, Scope, Shape, Value};
use crate::scan::ownership::OwnershipChecks;

type SwitchCases = [(Option<Expression>, Vec<Statement>)];

impl Interpreter<'_> {
    pub fn execute_all(&mut self, statements: &[Statement], scope: &Rc<Scope>) {
        statements.iter().for_each(|statement| self.execute(statement, scope));
    }

    pub fn execute(&mut self, statement: &Statement, scope: &Rc<Scope>) {
        self.step(|this| this.execute_statement(statement, scope));
    }

    fn execute_statement(&mut self, statement: &Statement, scope: &Rc<Scope>) {
        match statement {
            Statement::Expression(expression) => _ = self.evaluate(expression, scope),
            Statement::Declare { pattern, value, is_var } => {
                let value = self.evaluate(value, scope);
                let declare_in = scope.outward().find(|scope| scope.is_a_function || !is_var).unwrap_or(scope);
                self.bind(pattern, value, scope, Some(declare_in));
            }
            Statement::Block(statements)
                if statements.iter().any(|statement| matches!(statement, Statement::Declare { .. })) =>
            {
                self.execute_all(statements, &scope.inner(false));
            }
            Statement::Block(statements) => self.execute_all(statements, scope),
            Statement::If(test, arms) => {
                let result = self.evaluate(test, scope);
                self.fork_on(&result, |this, truth| {
                    this.narrow(test, truth, scope);
                    this.execute_branch(&arms[usize::from(!truth)], scope)
                });
            }
            Statement::Return(result) => {
                let result = self.evaluate(result, scope).with_checks(self.checks);
                self.trace.reach(self.checks);
                if self.is_live() {
                    if let Some(frame) = self.frames.last_mut() {
                        frame.results.push(result);
                    }
                    self.flow = Flow::Returned;
                }
            }
            Statement::Throw(error) => {
                self.evaluate(error, scope);
                self.assume(None);
            }
            Statement::Jump => {
                self.jumps.push(self.checks);
                self.flow = Flow::Jumped;
            }
            Statement::Try { body, catch, finally } => self.execute_try(body, catch.as_ref(), finally, scope),
            Statement::Loop(None, body) => self.loop_once(|this| this.execute(body, scope)),
            Statement::Loop(Some((pattern, items)), body) => {
                let items = self.evaluate(items, scope);
                for item in self.iterations(&items) {
                    let inner = scope.inner(false);
                    self.bind(pattern, item, &inner, Some(&inner));
                    self.loop_once(|this| this.execute(body, &inner));
                }
            }
            Statement::Switch(subject, cases) => {
                let subject = self.evaluate(subject, scope);
                self.loop_once(|this| this.switch(&subject, cases, 0, &scope.inner(false)));
            }
        }
    }

    fn execute_branch(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Value {
        self.execute(statement, scope);
        Value::never()
    }

    /// The body may throw before any of its checks, so the `catch` branch starts without them.
    fn execute_try(
        &mut self,
        body: &Statement,
        catch: Option<&(Pattern, Box<Statement>)>,
        finally: &Statement,
        scope: &Rc<Scope>,
    ) {
        self.fork(
            [None].into_iter().chain(catch.map(Some)).map(|catch| (catch, OwnershipChecks::NONE)),
            |this, catch| match catch {
                None => this.execute_branch(body, scope),
                Some((error, handler)) => {
                    let inner = scope.inner(false);
                    this.bind(error, Opaque::error().into(), &inner, Some(&inner));
                    this.execute_branch(handler, &inner)
                }
            },
        );
        let flow = std::mem::replace(&mut self.flow, Flow::Live);
        self.execute(finally, scope);
        self.flow = self.flow.min(flow);
    }

    /// Runs a loop's body once. Its checks hold afterwards, because a loop that never ran had no key to check. If the
    /// body always returns or throws, so does the loop.
    fn loop_once(&mut self, body: impl FnOnce(&mut Self)) {
        if !self.is_live() {
            return;
        }
        let (outer, before) = (std::mem::take(&mut self.jumps), self.checks);
        body(self);
        let jumps = std::mem::replace(&mut self.jumps, outer);
        match jumps.into_iter().chain(self.is_live().then_some(self.checks)).reduce(OwnershipChecks::or) {
            Some(checks) => (self.checks, self.flow) = (checks, Flow::Live),
            None => self.checks = before,
        }
    }

    fn switch(&mut self, subject: &Value, cases: &SwitchCases, from: usize, scope: &Rc<Scope>) {
        let fall_through =
            |this: &mut Self, from: usize| cases[from..].iter().for_each(|(_, body)| this.execute_all(body, scope));
        let Some((index, test)) =
            cases.iter().enumerate().skip(from).find_map(|(index, (test, _))| Some((index, test.as_ref()?)))
        else {
            if let Some(default) = cases.iter().position(|(test, _)| test.is_none()) {
                fall_through(self, default);
            }
            return;
        };
        let test = self.evaluate(test, scope);
        let fits = self.compare(Comparison::Same, subject, &test);
        self.fork_on(&fits, |this, truth| {
            this.step(
                |this| if truth { fall_through(this, index) } else { this.switch(subject, cases, index + 1, scope) },
            );
            Value::never()
        });
    }

    /// Declares the pattern's names in `declare_in`. Without that scope, it assigns to existing variables.
    pub fn bind(&mut self, pattern: &Pattern, value: Value, scope: &Rc<Scope>, declare_in: Option<&Scope>) {
        match pattern {
            Pattern::Hole => {}
            Pattern::Name(name) => match declare_in.map_or_else(|| scope.find(name), |declare_in| declare_in.own(name))
            {
                Some(cell) => self.write(&cell, value),
                None => declare_in
                    .or(scope.outward().last())
                    .into_iter()
                    .for_each(|declare_in| declare_in.declare(name, value.clone())),
            },
            Pattern::Member(member) => {
                let (object, key) = (self.evaluate(&member[0], scope), self.evaluate(&member[1], scope));
                self.assign(&object, &key, &value);
            }
            Pattern::Default(default) => {
                let given = value.filter(|shape| !matches!(shape, Shape::Undefined));
                let is_missing = value.shapes().any(|shape| matches!(shape, Shape::Undefined));
                let fallback = is_missing.then(|| self.evaluate(&default.1, scope));
                self.bind(&default.0, Value::any_of([given].into_iter().chain(fallback)), scope, declare_in);
            }
            Pattern::Rest(rest) => self.bind(rest, value, scope, declare_in),
            Pattern::List(patterns) => {
                for (index, pattern) in patterns.iter().enumerate() {
                    let item = if let Pattern::Rest(_) = pattern {
                        value.clone()
                    } else {
                        self.index(&value, &Shape::Number(index as f64).into())
                    };
                    self.bind(pattern, item, scope, declare_in);
                }
            }
            Pattern::Object(patterns) => {
                let (value, mut taken) = (self.dereferenced(value, pattern), Vec::new());
                for (key, pattern) in patterns {
                    let key = key.as_ref().map(|key| self.evaluate(key, scope));
                    let part = key.as_ref().map_or_else(|| without(&value, &taken), |key| self.index(&value, key));
                    taken.extend(key.and_then(|key| key.text().cloned()));
                    self.bind(pattern, part, scope, declare_in);
                }
            }
        }
    }
}
