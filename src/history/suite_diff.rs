//! Lists the edits between two declarations.

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use crate::judge::{Loosening, LooseningKind};
use crate::suite::{Check, Declaration, Request, Waiver};
use crate::text::{Name, listed};

#[derive(Serialize)]
pub struct Edit {
    /// The kind is a word such as `check_added` or `expectation_changed`.
    pub kind: String,
    pub subject: Option<Name>,
    pub identity: Option<Name>,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The edit makes the suite ask for less than before.
    pub loosened: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Part {
    Target,
    Matrix,
    Identity,
    Check,
    Request,
    Expectation,
    Waiver,
    Coverage,
}

/// The part that was edited, with its subject and its identity.
type Place<'p> = (Part, Option<&'p Name>, Option<&'p Name>);

/// A place's content before and after, in words. A side is `None` if that declaration lacks the place.
type Sides = [Option<String>; 2];

/// The caller must remove the positions from both declarations, so that moving a line is not an edit.
pub fn edits(before: &Declaration, after: &Declaration, loosenings: &[Loosening]) -> Vec<Edit> {
    let loosened: HashSet<Place<'_>> = loosenings.iter().flat_map(possible_causes).collect();
    let edit = |(place, [before, after]): (Place<'_>, Sides)| {
        let (part, subject, identity) = place;
        let how = match (&before, &after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        Edit {
            kind: format!("{part}_{how}"),
            subject: subject.cloned(),
            identity: identity.cloned(),
            before,
            after,
            loosened: loosened.contains(&place),
        }
    };
    differences(before, after).into_iter().map(edit).collect()
}

fn differences<'d>(before: &'d Declaration, after: &'d Declaration) -> Vec<(Place<'d>, Sides)> {
    let mut found = Vec::new();
    let mut note = |place: Place<'d>, sides: Option<Sides>| found.extend(sides.map(|sides| (place, sides)));
    note((Part::Target, None, None), differing_keys(&json(&before.target), &json(&after.target)));
    note((Part::Matrix, None, None), differing_keys(&json(&before.matrix), &json(&after.matrix)));
    for (name, old, new) in paired(before.identities.iter(), after.identities.iter()) {
        // The shape is left out because shapes are numbered in file order, so reordering identities changes them.
        let sides = match [old, new].map(|identity| identity.map(|identity| without_key(json(identity), "shape"))) {
            [Some(old), Some(new)] => differing_keys(&old, &new),
            _ => differing_words([old, new], |_| name.to_string()),
        };
        note((Part::Identity, None, Some(name)), sides);
    }
    for (id, old, new) in paired(checks(before), checks(after)) {
        let (Some(old), Some(new)) = (old, new) else {
            note((Part::Check, Some(id), None), differing_words([old, new], |check| headline(&check.request)));
            continue;
        };
        if old.request != new.request {
            note((Part::Request, Some(id), None), differing_keys(&json(&old.request), &json(&new.request)));
        }
        let acceptance = |check: &Check| format!("accept_unproven: {}", json(&check.accept_unproven));
        note((Part::Check, Some(id), None), differing_words([Some(old), Some(new)], acceptance));
        // A witness is part of what each refusal asserts, so it is named with those expectations when it goes or moves.
        let witness_is_edited = old.witness.is_some() && old.witness != new.witness;
        for (identity, was, is) in paired(old.expect.iter(), new.expect.iter()) {
            let [was, is] = [(old, was), (new, is)].map(|(check, expected)| {
                expected.map(|expected| match &check.witness {
                    Some(read) if witness_is_edited && !expected.declares_success() => {
                        format!("{expected}, with the witness {read}")
                    }
                    _ => expected.to_string(),
                })
            });
            note((Part::Expectation, Some(id), Some(identity)), (was != is).then_some([was, is]));
        }
    }
    for ((check, identity, _), old, new) in paired(waivers(before), waivers(after)) {
        note((Part::Waiver, Some(check), Some(identity)), differing_words([old, new], terms));
    }
    let requirement = [before, after].map(|it| it.coverage.require_all.as_ref());
    note((Part::Coverage, None, None), differing_words(requirement, |_| "require: all".to_owned()));
    for (operation, old, new) in paired(exemptions(before), exemptions(after)) {
        note((Part::Coverage, Some(operation), None), (old != new).then_some([old, new]));
    }
    found
}

fn possible_causes(loosening: &Loosening) -> Vec<Place<'_>> {
    let (check, identity) = (Some(&loosening.check_id), loosening.identity.as_ref());
    match loosening.kind {
        LooseningKind::CheckRemoved | LooseningKind::UnprovenAccepted => vec![(Part::Check, check, None)],
        LooseningKind::ExpectationRemoved | LooseningKind::ExpectationLoosened => {
            vec![(Part::Expectation, check, identity)]
        }
        LooseningKind::DeniedWhenWidened => vec![(Part::Request, check, None), (Part::Target, None, None)],
        LooseningKind::CredentialsRemoved => vec![(Part::Identity, None, identity)],
        LooseningKind::WaiverAdded => vec![(Part::Waiver, check, identity)],
        LooseningKind::CoverageNotRequired => vec![(Part::Coverage, None, None)],
        LooseningKind::OperationExempted => vec![(Part::Coverage, check, None)],
    }
}

fn checks(declaration: &Declaration) -> impl Iterator<Item = (&Name, &Check)> {
    declaration.checks_and_teardowns().map(|check| (&check.id, check))
}

fn waivers(declaration: &Declaration) -> impl Iterator<Item = ((&Name, &Name, &String), &Waiver)> {
    declaration.waivers.iter().map(|waiver| ((&waiver.check, &waiver.identity, &waiver.verdict), waiver))
}

fn exemptions(declaration: &Declaration) -> impl Iterator<Item = (&Name, String)> {
    let excused = declaration.coverage.excused.iter().map(|excuse| {
        let through = excuse.expires.map(|day| format!(" through {day}")).unwrap_or_default();
        (&excuse.entry.operation, format!("excused{through}: {}", excuse.reason))
    });
    excused.chain(declaration.coverage.public.iter().map(|entry| (&entry.operation, "public".to_owned())))
}

fn paired<K: Hash + Eq, V>(
    old: impl Iterator<Item = (K, V)>,
    new: impl Iterator<Item = (K, V)>,
) -> impl Iterator<Item = (K, Option<V>, Option<V>)> {
    let mut pairs: IndexMap<K, (Option<V>, Option<V>)> = old.map(|(key, value)| (key, (Some(value), None))).collect();
    new.for_each(|(key, value)| pairs.entry(key).or_default().1 = Some(value));
    pairs.into_iter().map(|(key, (old, new))| (key, old, new))
}

fn headline(request: &Request) -> String {
    format!("{} {}", request.method, request.path.as_written())
}

fn terms(waiver: &Waiver) -> String {
    let leak = if waiver.leak { " with its leak" } else { "" };
    format!("{}{leak} through {}: {}", waiver.verdict, waiver.expires, waiver.reason)
}

fn json(part: &impl Serialize) -> Value {
    serde_json::to_value(part).expect("a declaration is plain data")
}

fn without_key(mut object: Value, key: &str) -> Value {
    object.as_object_mut().map(|keys| keys.shift_remove(key));
    object
}

fn differing_words<T>(sides: [Option<&T>; 2], word: impl Fn(&T) -> String) -> Option<Sides> {
    Some(sides.map(|side| side.map(&word))).filter(|[old, new]| old != new)
}

/// Returns each side's values under the keys that differ, such as `path: "/a"`.
fn differing_keys(old: &Value, new: &Value) -> Option<Sides> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    let keys: IndexSet<&String> = keys.filter(|key| old[key] != new[key]).collect();
    let side = |object: &Value| listed(keys.iter().map(|key| format!("{key}: {}", object[key])));
    (!keys.is_empty()).then(|| [Some(side(old)), Some(side(new))])
}
