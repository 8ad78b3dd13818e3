//! Creates objects and class instances, and reads and writes their members.

use std::rc::Rc;

use super::Interpreter;
use crate::scan::files::FileId;
use crate::scan::js::source::syntax::{Class, Expression};
use crate::scan::js::value::{
    Case, Cell, ClassValue, Closure, Native, Object, Opaque, Scope, Shape, Trust, UNKNOWN_METHOD, Value,
};
use crate::scan::name_heuristics;
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::Gap;
use crate::text::Name;

/// The `rest` of `{ a, ...rest }`.
pub fn without(value: &Value, taken: &[Name]) -> Value {
    value.map(|shape| match shape {
        Shape::Object(object) => {
            let entries = object.entries();
            Object::of(
                entries.iter().filter(|(name, _)| !taken.contains(name)).map(|(name, value)| (&**name, value.clone())),
                Some(object.rest.get()),
            )
            .into()
        }
        other => other.clone().into(),
    })
}

/// The cells that a key may name. An unknown key may switch any flag, which must not look constant afterwards.
fn cells_named(object: &Object, key: &Value) -> Vec<Rc<Cell>> {
    let is_a_flag = |value: &Value| value.shapes().all(Shape::is_constant);
    let of = |key: &Shape| match key {
        Shape::Text(name) => vec![object.cell(name)],
        _ => {
            let flags = object.entries().into_iter().filter(|(_, value)| is_a_flag(value));
            flags.map(|(name, _)| object.cell(&name)).chain([object.rest.clone()]).collect()
        }
    };
    key.shapes().flat_map(of).collect()
}

impl Interpreter<'_> {
    pub fn object_literal(&mut self, properties: &[(Option<Expression>, Expression)], scope: &Rc<Scope>) -> Value {
        let object = Object::empty();
        for (key, value) in properties {
            let (key, value) = (key.as_ref().map(|key| self.evaluate(key, scope)), self.evaluate(value, scope));
            match key.as_ref().map(Value::text) {
                Some(Some(name)) => {
                    self.note_owner_field(&object, name, &value);
                    object.define(name, value);
                }
                Some(None) => _ = object.rest.value.replace(Value::any_of([object.rest.get(), value])),
                None => self.spread(&object, &value),
            }
        }
        Shape::Object(object).into()
    }

    fn note_owner_field(&mut self, object: &Object, name: &Name, value: &Value) {
        let names_the_caller = |given: Opaque| given.trust >= Trust::Owned || given.is_owned(self.checks);
        if !self.is_loading() && !name_heuristics::is_a_state(name) && names_the_caller(self.taint(value)) {
            self.write(&object.owner_field, Shape::Text(name.clone()).into());
        }
    }

    /// If only some cases of the source have a field, the target keeps its earlier value in the other cases.
    pub fn spread(&mut self, target: &Rc<Object>, source: &Value) {
        let source = source
            .map(|shape| if let Shape::Module(file) = shape { self.namespace(*file) } else { shape.clone().into() });
        let of_objects = source
            .shapes()
            .flat_map(|shape| if let Shape::Object(object) = shape { object.entries() } else { Vec::new() });
        let is_chosen_by_the_caller = source.opaques().any(|opaque| opaque.input.is_some());
        let names =
            of_objects.chain(target.entries().into_iter().filter(|_| is_chosen_by_the_caller)).map(|(name, _)| name);
        for name in names.collect::<indexmap::IndexSet<Name>>() {
            let (cell, earlier) = (target.cell(&name), target.cell(&name).get());
            let value = source.map(|shape| match shape {
                Shape::Object(object) => object.own(&name).map_or(earlier.clone(), |own| {
                    own.map(|shape| if let Shape::Absent = shape { earlier.clone() } else { shape.clone().into() })
                }),
                Shape::Opaque(opaque) if opaque.input.is_some() => {
                    let sent = self.field_of(opaque, &name).filter(|shape| !shape.is_nothing());
                    Value::any_of([earlier.clone(), sent])
                }
                _ => earlier.clone(),
            });
            self.write(&cell, value);
        }
        let earlier = target.owner_field.get();
        let owner_field = source.map(|shape| match shape {
            Shape::Object(object) => {
                object.owner_field.get().map(|own| if own.is_nothing() { earlier.clone() } else { own.clone().into() })
            }
            _ => earlier.clone(),
        });
        self.write(&target.owner_field, owner_field);
        let rest = source.map(|shape| match shape {
            Shape::Object(object) => object.rest.get(),
            Shape::Opaque(_) => shape.clone().into(),
            _ => Value::never(),
        });
        self.write(&target.rest, Value::any_of([target.rest.get(), rest]));
    }

    pub fn namespace(&mut self, file: FileId) -> Value {
        let object = Object::empty();
        self.exported_names(file)
            .keys()
            .for_each(|name| object.define(name, self.export(file, name).unwrap_or_else(Value::unknown)));
        Shape::Object(object).into()
    }

    pub fn index(&mut self, object: &Value, key: &Value) -> Value {
        let is_the_method = key.opaques().any(|opaque| &*opaque.name == UNKNOWN_METHOD);
        key.map(|key| match key {
            Shape::Text(name) => self.member(object, name),
            _ => object.map(|shape| match (shape, key) {
                (Shape::List(list), Shape::Number(index)) => {
                    list.items().get(*index as usize).cloned().unwrap_or_else(|| self.item_of(&shape.clone().into()))
                }
                (Shape::Object(table), _) => {
                    self.note_a_store_in_memory(table, key);
                    self.trace
                        .methods
                        .extend(table.entries().into_iter().filter(|_| is_the_method).map(|(name, _)| name));
                    Value::any_of(table.values().into_iter().chain([Value::undefined()]))
                }
                _ => self.item_of(&shape.clone().into()),
            }),
        })
    }

    /// Notes an object that may be an in-memory database. A table of constants or functions does not count.
    fn note_a_store_in_memory(&mut self, table: &Object, key: &Shape) {
        let is_from_the_caller = matches!(key, Shape::Opaque(key) if key.input.is_some());
        if is_from_the_caller
            && self.outlives_the_request(table.created_at)
            && table.entries().iter().all(|(_, row)| row.object().is_some())
        {
            self.trace.note(Gap::possible("it keys an object that outlives the request, which may be a store"));
        }
    }

    pub fn member(&mut self, object: &Value, name: &Name) -> Value {
        let not_given = OwnershipChecks::vacuous(object.inputs());
        object.map(|shape| match shape {
            Shape::Object(object) => self.field(object, name),
            Shape::Opaque(opaque) => self.field_of(opaque, name),
            Shape::Module(file) => self.export(*file, name).unwrap_or_else(Value::undefined),
            Shape::Class(class) => match (class.statics.own(name), &class.parent) {
                (None, Some(parent)) => self.member(parent, name),
                (own, _) => own.unwrap_or_else(Value::unknown),
            },
            Shape::Promise(inner) => self.member(inner, name),
            Shape::Router(_) => Native::Delegate(None).into(),
            // If a list has a length, the checks of its items hold.
            Shape::List(list) if matches!(&**name, "length" | "size") => {
                let items = Value::any_of(list.items());
                let if_false = list.is_empty.get().when(true).unwrap_or_default().and(not_given);
                Opaque { if_true: items.checks().unwrap_or_default(), if_false, ..Opaque::default() }.into()
            }
            Shape::Native(_) if &**name != "name" => shape.clone().into(),
            nothing if nothing.is_nothing() => Value::undefined().with_checks(not_given),
            Shape::Text(_) | Shape::Template(_) | Shape::Bool(_) | Shape::Number(_) if &**name != "length" => {
                Value::undefined()
            }
            _ => Opaque::named(name).into(),
        })
    }

    fn field(&mut self, object: &Object, name: &Name) -> Value {
        let mut missing = || match object.rest.get() {
            rest if rest.cases().is_empty() => Value::undefined(),
            rest => rest.map(|shape| match shape {
                Shape::Opaque(opaque) => self.field_of(opaque, name),
                other => other.clone().into(),
            }),
        };
        object
            .own(name)
            .unwrap_or_else(|| Shape::Absent.into())
            .map(|shape| if let Shape::Absent = shape { missing() } else { shape.clone().into() })
    }

    pub fn assign(&mut self, object: &Value, key: &Value, value: &Value) {
        let is_certain = object.shapes().filter(|shape| matches!(shape, Shape::Object(_))).count() <= 1;
        for Case { shape, .. } in object.cases() {
            let (object, name) = match (shape, key.text()) {
                (Shape::Object(object), name) => (object, name),
                (Shape::Class(class), name) => (&class.statics, name),
                (Shape::List(list), _) => {
                    self.push(list, std::slice::from_ref(value));
                    continue;
                }
                (Shape::Opaque(opaque), Some(name)) if let Some(key) = opaque.input => {
                    self.assign_to_input(opaque, key, name, value);
                    continue;
                }
                _ => continue,
            };
            name.into_iter().filter(|_| is_certain).for_each(|name| self.note_owner_field(object, name, value));
            key.shapes().for_each(|key| self.note_a_store_in_memory(object, key));
            for cell in cells_named(object, key) {
                let is_replaced = is_certain && name.is_some();
                self.write(&cell, if is_replaced { value.clone() } else { Value::any_of([cell.get(), value.clone()]) });
            }
        }
    }

    pub fn class(&mut self, class: &Rc<Class>, scope: &Rc<Scope>) -> Value {
        let (parent, statics) = (class.parent.as_ref().map(|parent| self.evaluate(parent, scope)), Object::empty());
        class.statics.iter().for_each(|(name, value)| statics.define(name, self.evaluate(value, scope)));
        Shape::Class(Rc::new(ClassValue { class: class.clone(), scope: scope.clone(), parent, statics })).into()
    }

    pub fn instance(&mut self, class: &ClassValue, arguments: &[Value]) -> Value {
        let object = Object::empty();
        if let Some(constructor) = self.add_members(class, &object) {
            self.call(&constructor, arguments);
        }
        Shape::Object(object).into()
    }

    /// Gives the object the members of the class and its ancestors. Returns the nearest constructor.
    fn add_members(&mut self, class: &ClassValue, object: &Rc<Object>) -> Option<Value> {
        let inherited = match class.parent.as_ref().and_then(Value::only) {
            Some(Shape::Class(parent)) => self.add_members(parent, object),
            _ => {
                class.parent.iter().for_each(|external| _ = object.rest.value.replace(external.clone()));
                None
            }
        };
        let (this, scope) = (Value::from(Shape::Object(object.clone())), class.scope.inner(true));
        let methods = without(&this, &[]);
        scope.declare(&"this".into(), this.clone());
        scope.declare(&"super".into(), Value::any_of([methods].into_iter().chain(inherited.clone())));
        let bound = |function| {
            Value::from(Shape::Function(Rc::new(Closure { function, scope: scope.clone(), this: Some(this.clone()) })))
        };
        for (name, member) in &class.class.members {
            let value = if let Expression::Function(method) = member {
                bound(method.clone())
            } else {
                self.evaluate(member, &scope)
            };
            object.define(name, value);
        }
        class.class.constructor.clone().map(bound).or(inherited)
    }
}
