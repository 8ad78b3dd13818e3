//! Finds the large parts of a JSON payload that a client copied whole from an earlier answer.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::call::{Call, Field, Place, push_step};
use super::origin::{Link, Locator, Origin, Source, member};
use crate::traffic::Payload;

/// A smaller part is linked value by value.
const MIN_LEAVES: usize = 12;

#[derive(Default)]
pub struct Subtrees {
    /// The hashes of the parts that some request sends, and that none has sent before an answer gave them.
    wanted: HashSet<u64>,
    given: HashMap<u64, Origin>,
}

impl Subtrees {
    pub fn wanted_by(calls: &[Call<'_>]) -> Self {
        let mut wanted = HashSet::default();
        for payload in calls.iter().filter_map(json_of) {
            visit(payload, &mut Vec::new(), &mut |_, hash| _ = wanted.insert(hash));
        }
        Self { wanted, ..Self::default() }
    }

    pub fn note_answer(&mut self, call: usize, answer: &Value) {
        if self.wanted.is_empty() {
            return;
        }
        visit(answer, &mut Vec::new(), &mut |keys, hash| {
            if self.wanted.contains(&hash) && keys.iter().all(Result::is_ok) {
                let path = keys.iter().flatten().fold("$".to_owned(), |path, key| path + &member(key));
                let key = keys.last().and_then(|key| key.ok()).unwrap_or("document").to_owned();
                self.given.insert(
                    hash,
                    Origin { call, locator: Locator::Subtree(path), key, is_made: false, chosen_in: None },
                );
            }
        });
    }

    /// Replaces the fields of each copied part with one field that links to it.
    pub fn link(&mut self, call: &mut Call<'_>) {
        let Some(payload) = json_of(call) else { return };
        visit(payload, &mut Vec::new(), &mut |keys, hash| {
            let Some(origin) = self.given.get(&hash).cloned().filter(|_| !keys.is_empty()) else {
                self.wanted.remove(&hash);
                return;
            };
            let mut pointer = String::new();
            keys.iter()
                .for_each(|key| push_step(&mut pointer, &key.map_or_else(|index| index.to_string(), str::to_owned)));
            let below = format!("{pointer}/");
            call.fields.retain(|field| !matches!(&field.place, Place::Json(own) if own.starts_with(&below)));
            let source = Source::Link(Link { origin, alternative: None });
            call.fields.push(Field { source, ..Field::new(Place::Json(pointer), "", "") });
        });
    }
}

fn json_of<'r>(call: &Call<'r>) -> Option<&'r Value> {
    if let Payload::Json(value) = &call.exchange.payload { Some(value) } else { None }
}

/// An object's key, or else a position in a list.
type Key<'v> = Result<&'v str, usize>;

/// Calls `found` for each large list or object, inner ones first. Returns the value's hash and its number of leaves.
fn visit<'v>(value: &'v Value, keys: &mut Vec<Key<'v>>, found: &mut dyn FnMut(&[Key<'v>], u64)) -> (u64, usize) {
    let members: Vec<(Key<'v>, &Value)> = match value {
        Value::Object(entries) => entries.iter().map(|(key, value)| (Ok(&**key), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Err(index), item)).collect(),
        // A client may spell a number differently when it sends it back.
        Value::Number(number) => return (FixedState::default().hash_one(number.as_f64().map(f64::to_bits)), 1),
        scalar => return (FixedState::default().hash_one(scalar), 1),
    };
    let (mut hash, mut leaves) = (0u64, 0);
    for (key, value) in members {
        keys.push(key);
        let (own_hash, own_leaves) = visit(value, keys, found);
        keys.pop();
        (hash, leaves) = (hash.wrapping_add(FixedState::default().hash_one((key, own_hash))), leaves + own_leaves);
    }
    if leaves >= MIN_LEAVES {
        found(keys, hash);
    }
    (hash, leaves)
}
