//! Works out what a comparison establishes. This is where a check in the code ties a key or a row to the caller.

use super::Interpreter;
use crate::scan::js::source::syntax::Comparison;
use crate::scan::js::value::{Opaque, Shape, Trust, UNKNOWN_METHOD, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::OwnershipChecks;

impl Interpreter<'_> {
    pub fn compare(&mut self, comparison: Comparison, left: &Value, right: &Value) -> Value {
        let is_nothing = |value: &Value| value.shapes().all(Shape::is_nothing);
        let tests_for_nothing = is_nothing(left) || is_nothing(right);
        let (mut if_true, mut if_false) = (None::<OwnershipChecks>, None::<OwnershipChecks>);
        for (a, b) in left.cases().iter().flat_map(|a| right.cases().iter().map(move |b| (a, b))) {
            let checks = a.checks.and(b.checks);
            let is_a_fallback = |side: &Value, case: &Shape, other: &Shape| {
                matches!(case, Shape::Text(text) if text.is_empty()) && side.only().is_none() && !other.is_constant()
            };
            let result = match comparison {
                // The `""` in `header || ""` stands for a missing value, which equals no id and no signature.
                Comparison::Same | Comparison::Equal
                    if is_a_fallback(left, &a.shape, &b.shape) || is_a_fallback(right, &b.shape, &a.shape) =>
                {
                    Shape::Bool(false).into()
                }
                // Without a user, `user?.id` is `undefined`, which equals nobody's id.
                Comparison::Same | Comparison::Equal
                    if !tests_for_nothing && (a.shape.is_nothing() || b.shape.is_nothing()) =>
                {
                    Shape::Bool(false).into()
                }
                Comparison::Same | Comparison::Equal => {
                    self.equal(&a.shape, &b.shape, comparison == Comparison::Same, self.checks_with(checks))
                }
                Comparison::Less | Comparison::AtMost => ordered(&a.shape, &b.shape, comparison == Comparison::Less),
                Comparison::In => has_key(&b.shape, &a.shape),
                Comparison::InstanceOf => is_an_instance(&a.shape, &b.shape),
            };
            for (truth, known) in [(true, &mut if_true), (false, &mut if_false)] {
                *known = result
                    .when(truth)
                    .map(|found| found.and(checks))
                    .into_iter()
                    .chain(*known)
                    .reduce(OwnershipChecks::or);
            }
        }
        Value::test(if_true, if_false)
    }

    fn equal(&mut self, a: &Shape, b: &Shape, is_strict: bool, checks: OwnershipChecks) -> Value {
        let known = |truth: bool| Value::from(Shape::Bool(truth));
        match (a, b) {
            _ if a.is_constant() && b.is_constant() => {
                known(a.is_same(b) || (!is_strict && a.is_nothing() && b.is_nothing()))
            }
            (constant, other) if constant.is_constant() => self.equal(other, constant, is_strict, checks),
            (Shape::Opaque(opaque), constant) if constant.is_constant() => {
                self.equal_to_a_constant(opaque, constant, checks)
            }
            (_, nothing) if nothing.is_nothing() => known(false),
            _ => {
                let [a, b] = [a, b].map(|shape| {
                    if let Shape::Opaque(opaque) = shape {
                        (**opaque).clone()
                    } else {
                        self.taint(&shape.clone().into())
                    }
                });
                let one_way = |this: &mut Self, value: &Opaque, other: &Opaque| {
                    let related = if are_related_ids(value, other) {
                        this.trace.implying(other.keys, value.keys)
                    } else {
                        OwnershipChecks::NONE
                    };
                    checks_if_equal(value, other, checks).and(this.checks_if_signed(value, other)).and(related)
                };
                Value::proof_of(one_way(self, &a, &b).and(one_way(self, &b, &a)))
            }
        }
    }

    fn equal_to_a_constant(&mut self, opaque: &Opaque, constant: &Shape, checks: OwnershipChecks) -> Value {
        let itself = Value::from(opaque.clone());
        let Shape::Text(text) = constant else {
            return match constant.when(true) {
                Some(_) if matches!(constant, Shape::Bool(_)) => itself.as_a_test(true),
                // Many applications treat one fixed account, often the first, as the administrator.
                Some(_) if opaque.trust == Trust::Session && opaque.keys == 0 && &*opaque.name == "id" => {
                    Value::proof_of(OwnershipChecks::PRIVILEGED)
                }
                Some(_) => Value::proof_of(opaque.if_true),
                None => Value::test(
                    itself.when(false).or(matches!(constant, Shape::Number(_)).then_some(OwnershipChecks::NONE)),
                    itself.when(true),
                ),
            };
        };
        if opaque.is_a_setting() {
            return self.compare_setting(opaque, text);
        }
        // A converted input, such as one in lower case, shares its key with the input but not its value.
        let chosen = opaque
            .input
            .filter(|_| !opaque.is_converted)
            .and_then(|key| self.choices.compare(&self.trace.keys[key], text));
        self.trace.methods.extend((&*opaque.name == UNKNOWN_METHOD).then(|| text.to_uppercase().into()));
        let meaning = match opaque.input {
            _ if !text.is_empty() && is_an_own_id(opaque, checks) => OwnershipChecks::PRIVILEGED,
            Some(_) => OwnershipChecks::vacuous(opaque.keys),
            None if opaque.trust == Trust::Session && opaque.keys == 0 && name_heuristics::is_privileged(text) => {
                OwnershipChecks::PRIVILEGED
            }
            None if name_heuristics::says_public(text) => OwnershipChecks::public(opaque.keys),
            None => OwnershipChecks::NONE,
        };
        let otherwise =
            if is_one_of(text, "private") { OwnershipChecks::public(opaque.keys) } else { OwnershipChecks::NONE };
        let may_be = |truth: bool, checks: OwnershipChecks| (chosen != Some(!truth)).then_some(checks);
        Value::test(may_be(true, opaque.if_true.and(meaning)), may_be(false, otherwise))
    }
}

/// If the id of the caller or of their tenant must equal a fixed value, only the operator's own account passes.
fn is_an_own_id(value: &Opaque, checks: OwnershipChecks) -> bool {
    let is_own = value.is_trusted() || (value.keys != 0 && value.keys & !checks.really_tied() == 0);
    let names_an_account = |name: &str| {
        name_heuristics::is_an_owner(&name_heuristics::stem(name)) || name_heuristics::is_of_a_tenant(name)
    };
    is_own
        && name_heuristics::is_an_id(&value.name)
        && (names_an_account(&value.name) || names_an_account(&value.object_name))
}

/// Whether the comparison says that a row belongs to another row, as in `note.teamId === input.teamId`.
fn are_related_ids(a: &Opaque, b: &Opaque) -> bool {
    [a, b].iter().any(|side| side.rows != 0 && name_heuristics::is_an_id(&side.name)) && a.keys != 0 && b.keys != 0
}

/// The checks that hold if `value` equals `other`.
fn checks_if_equal(value: &Opaque, other: &Opaque, checks: OwnershipChecks) -> OwnershipChecks {
    let is_a_role = value.trust == Trust::Session
        && value.keys == 0
        && other.keys == 0
        && other.trust < Trust::Owned
        && name_heuristics::is_privileged(&other.name);
    let knows_a_secret = value.keys != 0 && value.rows == 0 && other.trust == Trust::Secret && other.keys == 0;
    let has_its_secret =
        value.rows != 0 && name_heuristics::is_a_credential(&value.name) && other.keys & !value.keys != 0;
    let is_about_state = name_heuristics::is_a_state(&value.name) || name_heuristics::is_a_state(&other.name);
    if is_a_role || knows_a_secret || (other.is_a_setting() && is_an_own_id(value, checks)) {
        OwnershipChecks::PRIVILEGED
    } else if has_its_secret || (other.is_owned(checks) && !is_about_state) {
        value.if_true.and(OwnershipChecks::checked(value.keys))
    } else {
        value.if_true
    }
}

/// An ordering matters only where it tests whether there are any rows, as `n > 0` and `n < 1` do.
fn ordered(low: &Shape, high: &Shape, is_strict: bool) -> Value {
    let (least_above, most_below) = if is_strict { (0.0, 1.0) } else { (1.0, 0.0) };
    let if_none = |count: &Opaque, is_exact: bool| if is_exact { count.if_false } else { OwnershipChecks::NONE };
    match (low, high) {
        (Shape::Number(bound), Shape::Opaque(count)) if *bound >= least_above => {
            Value::test(Some(count.if_true), Some(if_none(count, *bound == least_above)))
        }
        (Shape::Number(bound), Shape::Opaque(index)) if *bound == least_above - 1.0 && &*index.name == "indexOf" => {
            Value::proof_of(index.if_true)
        }
        (Shape::Opaque(count), Shape::Number(bound)) if *bound >= most_below => {
            Value::test(Some(if_none(count, *bound == most_below)), Some(count.if_true))
        }
        _ => Value::undecided(),
    }
}

fn has_key(object: &Shape, key: &Shape) -> Value {
    match (object, key) {
        (Shape::Object(object), Shape::Text(name)) if object.rest.get().cases().is_empty() => match object.own(name) {
            Some(value) => value.map(|shape| Shape::Bool(!matches!(shape, Shape::Absent)).into()),
            None => Shape::Bool(false).into(),
        },
        _ => Value::undecided(),
    }
}

/// Decides `instanceof Response`, since a guard often returns either a denial or the thing that it has checked.
fn is_an_instance(value: &Shape, class: &Shape) -> Value {
    let is_of_responses = matches!(class, Shape::Opaque(class) if class.name.ends_with("Response"));
    match value {
        Shape::Opaque(opaque) if is_of_responses && opaque.package.is_none() => {
            Shape::Bool(opaque.is_a_response()).into()
        }
        _ if value.is_constant() || (is_of_responses && matches!(value, Shape::Object(_))) => Shape::Bool(false).into(),
        _ => Value::undecided(),
    }
}
