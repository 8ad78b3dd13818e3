//! Evaluates expressions.

use std::rc::Rc;

use super::Interpreter;
use crate::scan::js::known_names;
use crate::scan::js::source::syntax::{Comparison, Expression};
use crate::scan::js::value::{Closure, GLOBAL, Opaque, Scope, Shape, Trust, Value};
use crate::text::Name;

const MAX_TEXT_LENGTH: usize = 16 * 1024;
const MAX_PARTS: usize = 256;

impl Interpreter<'_> {
    pub fn evaluate(&mut self, expression: &Expression, scope: &Rc<Scope>) -> Value {
        let value = self.step(|this| this.evaluate_expression(expression, scope));
        // A test of a value without a shape would rule out both branches.
        value.filter(|value| !value.cases().is_empty()).unwrap_or_else(Value::unknown)
    }

    /// A spread contributes its items, and any other expression contributes its value.
    pub fn evaluate_all(&mut self, expressions: &[Expression], scope: &Rc<Scope>) -> Vec<Value> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            let value = self.evaluate(expression, scope);
            match (expression, value.only()) {
                (Expression::Spread(_), Some(Shape::List(list))) if list.holds_pushed_filters() => {
                    values.extend(list.as_conditions())
                }
                (Expression::Spread(_), Some(Shape::List(list))) => {
                    values.extend(list.items().into_iter().take(MAX_PARTS))
                }
                (Expression::Spread(_), _) => values.push(self.item_of(&value)),
                _ => values.push(value),
            }
        }
        values
    }

    fn evaluate_expression(&mut self, expression: &Expression, scope: &Rc<Scope>) -> Value {
        match expression {
            Expression::Undefined => Value::undefined(),
            Expression::Null => Shape::Null.into(),
            Expression::Bool(value) => Shape::Bool(*value).into(),
            Expression::Number(number) => Shape::Number(*number).into(),
            Expression::Text(text) => Shape::Text(text.clone()).into(),
            Expression::Regex(source) => Shape::Regex(source.clone()).into(),
            Expression::Name(name) => self.variable(name, scope).unwrap_or_else(|| undeclared(name).into()),
            Expression::Concatenation(parts) => concatenated(self.evaluate_all(parts, scope)),
            Expression::List(items) => {
                let items = self.evaluate_all(items, scope);
                let inputs = items.iter().fold(0, |inputs, item| inputs | item.inputs());
                Value::of_inputs(items, inputs)
            }
            Expression::Object(properties) => self.object_literal(properties, scope),
            Expression::Spread(inner) | Expression::Optional(inner) => self.evaluate(inner, scope),
            Expression::Function(function) => {
                Shape::Function(Rc::new(Closure { function: function.clone(), scope: scope.clone(), this: None }))
                    .into()
            }
            Expression::Class(class) => self.class(class, scope),
            Expression::Member(member) => {
                let (object, key) = (self.evaluate_object(&member[0], scope), self.evaluate(&member[1], scope));
                // A library gives no session to an anonymous caller.
                let may_be_missing = |it: &Opaque| it.trust == Trust::Session && it.is_a_call_result && !it.is_truthy;
                let is_missing = matches!(member[0], Expression::Optional(_)) && object.opaques().any(may_be_missing);
                Value::any_of([self.index(&object, &key)].into_iter().chain(is_missing.then(Value::undefined)))
            }
            Expression::Call(call) => self.call_expression(call, scope),
            Expression::Not(operand) => self.evaluate(operand, scope).as_a_test(false),
            Expression::TypeOf(operand) => self.evaluate(operand, scope).map(type_of),
            Expression::Await(promise) => {
                let promise = self.evaluate(promise, scope);
                self.awaited(&promise)
            }
            Expression::Compare(comparison, operands) => {
                let (left, right) = (self.evaluate(&operands[0], scope), self.evaluate(&operands[1], scope));
                self.compare(*comparison, &left, &right)
            }
            Expression::And(operands) => self.short_circuit(operands, false, scope),
            Expression::Or(operands) => self.short_circuit(operands, true, scope),
            Expression::Coalesce(operands) => {
                let left = self.evaluate(&operands[0], scope);
                let is_nothing = self.compare(Comparison::Equal, &left, &Shape::Null.into());
                self.fork_on(&is_nothing, |this, truth| {
                    if truth { this.evaluate(&operands[1], scope) } else { left.filter(|shape| !shape.is_nothing()) }
                })
            }
            Expression::Conditional(parts) => {
                let test = self.evaluate(&parts[0], scope);
                self.fork_on(&test, |this, truth| {
                    this.narrow(&parts[0], truth, scope);
                    this.evaluate(&parts[if truth { 1 } else { 2 }], scope)
                })
            }
            Expression::Assign(assignment) => {
                let value = self.evaluate(&assignment.1, scope);
                self.bind(&assignment.0, value.clone(), scope, None);
                value
            }
            Expression::Sequence(parts) => self.evaluate_all(parts, scope).pop().unwrap_or_else(Value::undefined),
            Expression::Cast(inner, name) => {
                let value = self.evaluate(inner, scope);
                self.branded(value, name)
            }
            Expression::Derived(parts) => {
                let parts = self.evaluate_all(parts, scope);
                self.taint_of_all(&parts).into()
            }
        }
    }

    /// The left operand is the result if it tests as `stops_at`.
    fn short_circuit(&mut self, operands: &[Expression; 2], stops_at: bool, scope: &Rc<Scope>) -> Value {
        let left = self.evaluate(&operands[0], scope);
        self.fork_on(&left, |this, truth| match (truth == stops_at, truth) {
            (false, _) => {
                this.narrow(&operands[0], truth, scope);
                this.evaluate(&operands[1], scope)
            }
            (true, false) => left
                .filter(|shape| shape.when(false).is_some())
                .map(|shape| if shape.is_constant() { shape.clone() } else { Shape::Null }.into()),
            (true, true) => left.when_true(),
        })
    }

    /// A cast to a branded type makes a value of unknown origin trusted, but never a value that the caller chose.
    fn branded(&mut self, value: Value, name: &Name) -> Value {
        if !self.conventions.is_a_brand(name) {
            return value;
        }
        value.map(|shape| match shape {
            Shape::Opaque(opaque) if opaque.keys == 0 => {
                Opaque { trust: opaque.trust.max(Trust::Owned), ..(**opaque).clone() }.into()
            }
            other => other.clone().into(),
        })
    }
}

fn undeclared(name: &Name) -> Opaque {
    match &**name {
        "global" | "globalThis" | "this" => Opaque::named(name),
        _ => Opaque {
            package: Some(GLOBAL.into()),
            is_unresolved: !known_names::is_a_global(name),
            ..Opaque::named(name)
        },
    }
}

fn type_of(shape: &Shape) -> Value {
    Value::of_text(match shape {
        Shape::Undefined | Shape::Absent => "undefined",
        Shape::Bool(_) => "boolean",
        Shape::Number(_) => "number",
        Shape::Text(_) | Shape::Template(_) => "string",
        Shape::Function(_) | Shape::Class(_) | Shape::Native(_) => "function",
        Shape::Opaque(_) => return Value::unknown(),
        _ => "object",
    })
}

/// The result has one case for each case of the first part, because code often builds SQL one condition at a time.
pub fn concatenated(mut parts: Vec<Value>) -> Value {
    parts.retain(|part| part.text().is_none_or(|text| !text.is_empty()));
    let Some((first, rest)) = parts.split_first() else { return Value::of_text("") };
    if rest.is_empty() && first.only().is_none_or(|shape| !shape.is_constant()) {
        return first.clone();
    }
    first.map(|first| {
        let mut flat: Vec<Value> = Vec::new();
        for part in [Value::from(first.clone())].iter().chain(rest) {
            let pieces = if let Some(Shape::Template(pieces)) = part.only() {
                &pieces[..pieces.len().min(MAX_PARTS)]
            } else {
                std::slice::from_ref(part)
            };
            for piece in pieces {
                match (flat.last().and_then(Value::text), piece.text()) {
                    (Some(before), Some(text)) if before.len() + text.len() <= MAX_TEXT_LENGTH => {
                        let joined = Value::of_text(&format!("{before}{text}"));
                        flat.pop();
                        flat.push(joined);
                    }
                    _ => flat.push(piece.clone()),
                }
            }
        }
        if flat.len() == 1 && flat[0].text().is_some() { flat.remove(0) } else { Shape::Template(flat.into()).into() }
    })
}
