//! Builds, merges and tests values, case by case.

use std::rc::Rc;

use super::types::{Case, Closure, List, Native, Object, Opaque, Shape, Value};
use crate::scan::files::Site;
use crate::scan::ownership::{Bits, OwnershipChecks};
use crate::text::Name;

const MAX_CASES: usize = 24;

impl Closure {
    pub fn definition(&self) -> (Name, Site) {
        (self.function.name.clone(), Site { file: self.scope.file, line: self.function.line })
    }
}

impl Shape {
    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null | Self::Absent)
    }

    pub fn is_an_empty_list(&self) -> bool {
        matches!(self, Self::List(list) if list.items.borrow().is_empty())
    }

    pub fn is_constant(&self) -> bool {
        self.is_nothing() || matches!(self, Self::Bool(_) | Self::Number(_) | Self::Text(_))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) | (Self::Absent, Self::Absent) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Template(a), Self::Template(b)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) => Rc::ptr_eq(a, b),
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            (Self::Router(a), Self::Router(b)) => Rc::ptr_eq(a, b),
            (Self::Opaque(a), Self::Opaque(b)) => Rc::ptr_eq(a, b) || a.is_like(b),
            _ => false,
        }
    }

    pub fn is_among(&self, others: &[&Self]) -> bool {
        others.iter().any(|other| self.is_same(other))
    }

    /// The checks that hold if the shape tests as `truth`, or `None` if it never does.
    pub fn when(&self, truth: bool) -> Option<OwnershipChecks> {
        let is_true = match self {
            Self::Opaque(opaque) if !opaque.is_truthy => {
                return Some(if truth { opaque.if_true } else { opaque.if_false });
            }
            Self::Template(parts) if parts.iter().all(|part| part.text().is_none()) => {
                return Some(OwnershipChecks::NONE);
            }
            Self::Bool(value) => *value,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            other => !other.is_nothing(),
        };
        (is_true == truth).then_some(OwnershipChecks::NONE)
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self(Rc::new([Case { shape, checks: OwnershipChecks::NONE }]))
    }
}

impl From<Opaque> for Value {
    fn from(opaque: Opaque) -> Self {
        Shape::Opaque(Rc::new(opaque)).into()
    }
}

impl From<Native> for Value {
    fn from(native: Native) -> Self {
        Shape::Native(Rc::new(native)).into()
    }
}

impl FromIterator<Case> for Value {
    /// Merges equal shapes. Past `MAX_CASES`, strings and numbers become one unknown value, to leave room for others.
    fn from_iter<I: IntoIterator<Item = Case>>(all: I) -> Self {
        let mut cases: Vec<Case> = Vec::new();
        for mut case in all {
            if cases.len() >= MAX_CASES && matches!(case.shape, Shape::Text(_) | Shape::Number(_) | Shape::Template(_))
            {
                case.shape = Shape::Opaque(Rc::default());
            }
            match cases.iter().position(|known| known.shape.is_same(&case.shape)) {
                Some(known) => cases[known].checks = cases[known].checks.or(case.checks),
                None if cases.len() < 2 * MAX_CASES => cases.push(case),
                None => {}
            }
        }
        Self(cases.into())
    }
}

/// An argument that was not passed is `undefined`.
pub fn argument(arguments: &[Value], index: usize) -> Value {
    arguments.get(index).cloned().unwrap_or_else(Value::undefined)
}

impl Value {
    pub fn undefined() -> Self {
        Shape::Undefined.into()
    }

    /// A value of which nothing is known, except that the caller does not control it.
    pub fn unknown() -> Self {
        Opaque::default().into()
    }

    /// The result of code that never returns.
    pub fn never() -> Self {
        Self(Rc::new([]))
    }

    pub fn of_text(text: &str) -> Self {
        Shape::Text(text.into()).into()
    }

    pub fn of_list(items: Vec<Self>) -> Self {
        Shape::List(Rc::new(List::new(items, Self::undecided()))).into()
    }

    pub fn of_inputs(items: Vec<Self>, inputs: Bits) -> Self {
        Shape::List(Rc::new(List { inputs, ..List::new(items, Self::undecided()) })).into()
    }

    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Self {
        let values: Vec<Self> = values.into_iter().collect();
        if let [only] = &values[..] {
            only.clone()
        } else {
            values.iter().flat_map(|value| value.cases().iter().cloned()).collect()
        }
    }

    pub fn cases(&self) -> &[Case] {
        &self.0
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.0.iter().map(|case| &case.shape)
    }

    pub fn opaques(&self) -> impl Iterator<Item = &Opaque> {
        self.shapes().filter_map(|shape| if let Shape::Opaque(opaque) = shape { Some(&**opaque) } else { None })
    }

    pub fn only(&self) -> Option<&Shape> {
        if let [case] = self.cases() { Some(&case.shape) } else { None }
    }

    pub fn text(&self) -> Option<&Name> {
        if let Some(Shape::Text(text)) = self.only() { Some(text) } else { None }
    }

    pub fn object(&self) -> Option<&Rc<Object>> {
        self.shapes().find_map(|shape| if let Shape::Object(object) = shape { Some(object) } else { None })
    }

    /// A field of the value's object, ignoring what the object holds under unknown names.
    pub fn own(&self, name: &str) -> Option<Self> {
        self.object()?.own(name)
    }

    /// The fields of the value's object, if it has one.
    pub fn entries(&self) -> Vec<(Name, Self)> {
        self.object().map(|object| object.entries()).unwrap_or_default()
    }

    pub fn closure(&self) -> Option<&Closure> {
        if let Some(Shape::Function(closure)) = self.only() { Some(closure) } else { None }
    }

    pub fn is_a_function(&self) -> bool {
        self.shapes().any(|shape| matches!(shape, Shape::Function(_) | Shape::Native(_)))
    }

    /// Adds the checks to every case.
    pub fn with_checks(self, checks: OwnershipChecks) -> Self {
        if self.0.iter().all(|case| case.checks.and(checks) == case.checks) {
            return self;
        }
        Self(self.0.iter().map(|case| Case { shape: case.shape.clone(), checks: case.checks.and(checks) }).collect())
    }

    /// Transforms each shape separately, and keeps its checks.
    pub fn map(&self, mut change: impl FnMut(&Shape) -> Self) -> Self {
        Self::any_of(self.0.iter().map(|case| change(&case.shape).with_checks(case.checks)))
    }

    pub fn filter(&self, keeps: impl Fn(&Shape) -> bool) -> Self {
        if self.shapes().all(&keeps) {
            self.clone()
        } else {
            self.0.iter().filter(|case| keeps(&case.shape)).cloned().collect()
        }
    }

    /// The checks that hold whichever shape the value has, or `None` if it has no shape.
    pub fn checks(&self) -> Option<OwnershipChecks> {
        self.0.iter().map(|case| case.checks).reduce(OwnershipChecks::or)
    }

    /// The keys that the value may be, or may be a list of.
    pub fn inputs(&self) -> Bits {
        self.shapes().fold(0, |keys, shape| match shape {
            Shape::Opaque(opaque) if opaque.input.is_some() => keys | opaque.if_false.tied_for_writing(),
            Shape::List(list) => keys | list.inputs,
            _ => keys,
        })
    }

    /// The checks that hold if the value tests as `truth`, or `None` if it never does.
    pub fn when(&self, truth: bool) -> Option<OwnershipChecks> {
        // A nullish case beside an input means that the caller did not send that input.
        let not_given = OwnershipChecks::vacuous(self.inputs());
        let own = |case: &Case| if case.shape.is_nothing() { case.checks.and(not_given) } else { case.checks };
        self.0.iter().filter_map(|case| Some(case.shape.when(truth)?.and(own(case)))).reduce(OwnershipChecks::or)
    }

    /// A boolean with the checks that hold for each outcome. `None` rules that outcome out.
    pub fn test(if_true: Option<OwnershipChecks>, if_false: Option<OwnershipChecks>) -> Self {
        [(true, if_true), (false, if_false)]
            .into_iter()
            .filter_map(|(truth, checks)| Some(Case { shape: Shape::Bool(truth), checks: checks? }))
            .collect()
    }

    /// A boolean that establishes these checks if it is true, and nothing if it is false.
    pub fn proof_of(checks: OwnershipChecks) -> Self {
        Self::test(Some(checks), Some(OwnershipChecks::NONE))
    }

    pub fn undecided() -> Self {
        Self::proof_of(OwnershipChecks::NONE)
    }

    /// Keeps the cases that can be truthy, and marks them as known to be.
    pub fn when_true(&self) -> Self {
        self.filter(|shape| shape.when(true).is_some()).map(|shape| match shape {
            Shape::Opaque(opaque) if !opaque.is_truthy => {
                Self::from(Opaque { is_truthy: true, ..(**opaque).clone() }).with_checks(opaque.if_true)
            }
            other => other.clone().into(),
        })
    }

    pub fn as_a_test(&self, truth: bool) -> Self {
        Self::test(self.when(truth), self.when(!truth))
    }
}
