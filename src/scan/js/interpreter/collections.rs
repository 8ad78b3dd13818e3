//! The methods of lists and strings. A list may also be opaque, as a query's rows or the caller's input are.

use std::rc::Rc;

use super::Interpreter;
use super::expressions::concatenated;
use crate::scan::js::source::syntax::Comparison;
use crate::scan::js::value::{Case, List, Opaque, Shape, Value, argument};
use crate::scan::ownership::Bits;
use crate::scan::trace::Gap;

const MAX_LIST_ITEMS: usize = 256;
const MAX_UNROLLED_IN_HANDLERS: usize = 4;

impl Interpreter<'_> {
    pub fn item_of(&self, list: &Value) -> Value {
        let filled = list.filter(|shape| !shape.is_an_empty_list());
        if filled.shapes().all(Shape::is_nothing) { list } else { &filled }.map(|shape| match shape {
            Shape::List(list) if !list.items.borrow().is_empty() => Value::any_of(list.items()),
            Shape::Opaque(opaque) => opaque.item().into(),
            Shape::Promise(inner) => self.item_of(inner),
            nothing if nothing.is_nothing() => Value::undefined(),
            other => self.taint(&other.clone().into()).into(),
        })
    }

    pub fn items_of(&self, list: &Value) -> Vec<Value> {
        if let Some(Shape::List(list)) = list.only() { list.items() } else { vec![self.item_of(list)] }
    }

    /// The items for which a loop's body runs. A short list is unrolled, so that each entry in a table of routes is
    /// seen. For any other list, one merged item stands for all.
    pub fn iterations(&self, list: &Value) -> Vec<Value> {
        let (items, limit) =
            (self.items_of(list), if self.is_loading() { MAX_LIST_ITEMS } else { MAX_UNROLLED_IN_HANDLERS });
        let items = if (1..=limit).contains(&items.len()) { items } else { vec![self.item_of(list)] };
        items.iter().map(|item| item.cases().iter().map(|case| self.with_its_own_checks(case)).collect()).collect()
    }

    /// A loop over the matches of a filter refuses nobody, so its item keeps only the checks of the keys in it.
    fn with_its_own_checks(&self, case: &Case) -> Case {
        let is_plain = self.is_loading() || !case.checks.checks_more_than(self.checks) || case.checks.is_privileged();
        let keys = if is_plain { Bits::MAX } else { self.keys_in(&case.shape.clone().into()) };
        Case { checks: case.checks.limited_to(keys), ..case.clone() }
    }

    fn may_be_a_store(&self, list: &List) -> bool {
        self.outlives_the_request(list.created_at) && list.items().iter().all(|item| item.object().is_some())
    }

    pub fn push(&mut self, list: &Rc<List>, items: &[Value]) {
        if !self.outlives_the_request(list.created_at) && list.items.borrow().len() < MAX_LIST_ITEMS {
            list.items.borrow_mut().extend(items.iter().map(|item| item.clone().with_checks(self.checks)));
            self.write(&list.is_empty, Shape::Bool(false).into());
            let names_the_caller = |shape: &Shape| match shape {
                Shape::Filter(filter) => filter.is_tied || filter.is_tied_or_public,
                Shape::Object(object) => !object.owner_field.get().shapes().all(Shape::is_nothing),
                _ => false,
            };
            if let Some(item) = items.iter().rfind(|item| item.shapes().all(names_the_caller)) {
                self.write(&list.owner_item, item.clone());
            }
        }
    }

    /// Returns `None` for a method that is not modelled, whose result merely derives from its receiver and arguments.
    pub fn call_builtin(&mut self, receiver: &Shape, method: &str, arguments: &[Value]) -> Option<Value> {
        let (whole, first) = (Value::from(receiver.clone()), argument(arguments, 0));
        Some(match (receiver, method, first.text()) {
            (Shape::Text(text), "startsWith", Some(part)) => Shape::Bool(text.starts_with(&**part)).into(),
            (Shape::Text(text), "endsWith", Some(part)) => Shape::Bool(text.ends_with(&**part)).into(),
            (Shape::Text(text), "includes", Some(part)) => Shape::Bool(text.contains(&**part)).into(),
            (Shape::Text(text), "toLowerCase", _) => Value::of_text(&text.to_lowercase()),
            (Shape::Text(text), "toUpperCase", _) => Value::of_text(&text.to_uppercase()),
            (Shape::Text(_) | Shape::Template(_), "trim" | "toString" | "replace" | "replaceAll", _) => whole,
            (Shape::Text(_) | Shape::Template(_) | Shape::Regex(_) | Shape::Number(_), ..) => return None,
            (Shape::List(list), "push" | "unshift" | "add", _) => {
                self.push(list, arguments);
                Value::unknown()
            }
            (Shape::List(list), "concat", _) => Value::of_list(
                list.items().into_iter().chain(arguments.iter().flat_map(|more| self.items_of(more))).collect(),
            ),
            (Shape::List(list), "join", _) => {
                concatenated(list.items().into_iter().flat_map(|item| [first.clone(), item]).skip(1).collect())
            }
            (_, "slice" | "sort" | "toSorted" | "reverse" | "flat" | "values", _) => whole,
            (_, "at" | "pop" | "shift", _) => self.item_of(&whole),
            (_, "includes" | "has" | "indexOf", _) => {
                let item = self.item_of(&whole);
                let is_among = self.compare(Comparison::Same, &item, &first);
                let if_true = is_among.when(true).unwrap_or_default();
                let are_constants = |value: &Value| value.shapes().all(|shape| matches!(shape, Shape::Text(_)));
                if method == "indexOf" {
                    Opaque { if_true, ..Opaque::named(method) }.into()
                } else if is_among.when(true).is_none() && are_constants(&item) && are_constants(&first) {
                    Shape::Bool(false).into()
                } else {
                    Value::proof_of(if_true)
                }
            }
            (
                _,
                "map" | "flatMap" | "forEach" | "filter" | "find" | "findLast" | "findIndex" | "some" | "every"
                | "reduce",
                _,
            ) if first.is_a_function() || first.opaques().any(|function| function.package.is_some()) => {
                self.iterate(&whole, method, &first, arguments.get(1))
            }
            _ => return None,
        })
    }

    /// The result of a method of the `[]` in `rows ?? []`. Any other empty list may have been filled unseen.
    pub fn call_on_a_fallback(&self, receiver: &Value, case: &Shape, method: &str) -> Option<Value> {
        let is_filled = |shape: &Shape| !shape.is_an_empty_list() && !shape.is_nothing();
        (case.is_an_empty_list() && receiver.shapes().any(is_filled)).then_some(())?;
        Some(match method {
            "map" | "flatMap" | "filter" => Value::of_list(Vec::new()),
            "forEach" | "find" | "findLast" => Value::undefined(),
            "some" | "includes" | "has" => Shape::Bool(false).into(),
            _ => return None,
        })
    }

    fn iterate(&mut self, list: &Value, method: &str, callback: &Value, start: Option<&Value>) -> Value {
        let (mut results, mut total) = (Vec::new(), start.cloned().unwrap_or_else(Value::unknown));
        // `every` is true of an empty list, so it does not show that a filtered relation has rows.
        let without_proof = |shape: &Shape| match shape {
            Shape::Opaque(rows) if method == "every" && rows.if_any.is_some() => {
                Opaque { if_any: None, ..(**rows).clone() }.into()
            }
            other => other.clone().into(),
        };
        let items = self.iterations(&list.map(without_proof));
        for item in &items {
            let arguments = if method == "reduce" { [total, item.clone()] } else { [item.clone(), Value::unknown()] };
            total = self.call(callback, &arguments);
            results.push(total.clone());
        }
        let passing = || {
            items.iter().zip(&results).filter_map(|(item, result)| Some(item.clone().with_checks(result.when(true)?)))
        };
        let (all, is_a_search) =
            (Value::any_of(results.iter().cloned()), method.starts_with("find") || method == "filter");
        if is_a_search && matches!(list.only(), Some(Shape::List(list)) if self.may_be_a_store(list)) {
            self.trace.note(Gap::possible("it searches a list that outlives the request, which may be a store"));
        }
        match method {
            "reduce" => total,
            "flatMap" => Value::of_list(results.iter().flat_map(|result| self.items_of(result)).collect()),
            "map" | "forEach" => {
                let is_empty =
                    if let Some(Shape::List(list)) = list.only() { list.is_empty.get() } else { Value::undecided() };
                Shape::List(Rc::new(List { inputs: list.inputs(), ..List::new(results, is_empty) })).into()
            }
            "filter" => {
                let is_empty = Value::proof_of(all.when(false).unwrap_or_default());
                Shape::List(Rc::new(List::new(passing().collect(), is_empty))).into()
            }
            "find" | "findLast" => Value::any_of([Value::any_of(passing()).when_true(), Value::undefined()]),
            "findIndex" => Opaque { if_true: all.when(true).unwrap_or_default(), ..Opaque::named("indexOf") }.into(),
            // Every item of a list of constants is known, so the test has only one outcome.
            _ if matches!(list.only(), Some(Shape::List(_)))
                && items.iter().all(|item| item.text().is_some())
                && results.iter().all(|result| result.only().is_some_and(Shape::is_constant)) =>
            {
                Shape::Bool(if method == "some" { all.when(true).is_some() } else { all.when(false).is_none() }).into()
            }
            _ => Value::test(Some(all.when(true).unwrap_or_default()), Some(all.when(false).unwrap_or_default())),
        }
    }
}
