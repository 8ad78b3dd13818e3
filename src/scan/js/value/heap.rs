//! Operations on what a program can change: variables, objects and lists.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::types::{Cell, Cells, List, Object, Scope, Shape, Value};
use crate::scan::files::FileId;
use crate::text::Name;

/// A counter that orders creations, so that a branch can tell its own cells from those that existed before it.
pub fn now() -> u64 {
    static CLOCK: AtomicU64 = AtomicU64::new(0);
    CLOCK.fetch_add(1, Ordering::Relaxed)
}

impl Cell {
    pub fn variable(value: Value) -> Rc<Self> {
        Rc::new(Self { value: RefCell::new(value), created_at: now(), is_a_field: false })
    }

    pub fn field(value: Value, created_at: u64) -> Rc<Self> {
        Rc::new(Self { value: RefCell::new(value), created_at, is_a_field: true })
    }

    pub fn get(&self) -> Value {
        self.value.borrow().clone()
    }
}

impl Scope {
    pub fn of_module(file: FileId) -> Rc<Self> {
        Rc::new(Self { file, parent: None, is_a_function: true, variables: Cells::default() })
    }

    pub fn inner(self: &Rc<Self>, is_a_function: bool) -> Rc<Self> {
        Rc::new(Self { file: self.file, parent: Some(self.clone()), is_a_function, variables: Cells::default() })
    }

    pub fn outward(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    pub fn declare(&self, name: &Name, value: Value) {
        self.variables.borrow_mut().insert(name.clone(), Cell::variable(value));
    }

    pub fn own(&self, name: &str) -> Option<Rc<Cell>> {
        self.variables.borrow().get(name).cloned()
    }

    pub fn find(&self, name: &str) -> Option<Rc<Cell>> {
        self.outward().find_map(|scope| scope.own(name))
    }
}

impl Object {
    pub fn of<'n>(fields: impl IntoIterator<Item = (&'n str, Value)>, rest: Option<Value>) -> Self {
        let created_at = now();
        let rest = Cell::field(rest.unwrap_or_else(Value::never), created_at);
        let owner_field = Cell::field(Value::undefined(), created_at);
        let object = Self { created_at, fields: Cells::default(), rest, is_a_request: false, owner_field };
        fields.into_iter().for_each(|(name, value)| object.define(&name.into(), value));
        object
    }

    pub fn empty() -> Rc<Self> {
        Rc::new(Self::of([], None))
    }

    /// Use this only while building the object, because a branch cannot undo it.
    pub fn define(&self, name: &Name, value: Value) {
        self.cell(name).value.replace(value);
    }

    pub fn cell(&self, name: &Name) -> Rc<Cell> {
        let absent = || Cell::field(Shape::Absent.into(), self.created_at);
        self.fields.borrow_mut().entry(name.clone()).or_insert_with(absent).clone()
    }

    pub fn own(&self, name: &str) -> Option<Value> {
        self.fields
            .borrow()
            .get(name)
            .map(|cell| cell.get())
            .filter(|value| !matches!(value.only(), Some(Shape::Absent)))
    }

    pub fn entries(&self) -> Vec<(Name, Value)> {
        let fields = self.fields.borrow();
        fields
            .iter()
            .map(|(name, cell)| (name.clone(), cell.get()))
            .filter(|(_, value)| !matches!(value.only(), Some(Shape::Absent)))
            .collect()
    }

    pub fn values(&self) -> Vec<Value> {
        self.entries().into_iter().map(|(_, value)| value).chain([self.rest.get()]).collect()
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Shape::Object(Rc::new(object)).into()
    }
}

impl List {
    pub fn new(items: Vec<Value>, is_empty: Value) -> Self {
        let created_at = now();
        Self {
            created_at,
            first_pushed: items.len(),
            items: RefCell::new(items),
            is_empty: Cell::field(is_empty, created_at),
            owner_item: Cell::field(Shape::Absent.into(), created_at),
            inputs: 0,
        }
    }

    pub fn holds_pushed_filters(&self) -> bool {
        let items = self.items.borrow();
        items[self.first_pushed..].iter().flat_map(Value::shapes).any(|shape| matches!(shape, Shape::Filter(_)))
    }

    /// The items as conditions that must all hold. A pushed one may be missing, unless every path pushed its like.
    pub fn as_conditions(&self) -> Vec<Value> {
        let mut items = self.items();
        let pushed = items.split_off(self.first_pushed).into_iter();
        items
            .into_iter()
            .chain(pushed.map(|item| Value::any_of([item, Shape::Absent.into()])))
            .chain([self.owner_item.get()])
            .collect()
    }

    pub fn items(&self) -> Vec<Value> {
        self.items.borrow().clone()
    }
}
