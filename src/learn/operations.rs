//! Accounts for every described operation: it is tested, public, or excused with a reason and the thing to supply.

use serde::Serialize;
use serde_json::{Value, json};

use super::decisions::DraftKey;
use super::described::{Exploration, Gap, Planned};
use super::learner::Learner;
use super::suite::Sequence;
use crate::api::{Effect, Operation};
use crate::coverage::Usage;
use crate::text::Name;

#[derive(Default, Serialize)]
pub struct Operations {
    pub described: usize,
    /// Those on which the new sequences assert a refusal, and how many of them are writes.
    pub tested: Vec<Name>,
    pub tested_writes: usize,
    pub public: Vec<Name>,
    pub untested: Vec<Untested>,
    /// Those whose steps name an object that was there before.
    pub on_older_objects: indexmap::IndexSet<Name>,
    /// Those that may have left an object behind, or changed an older one.
    pub left_behind: indexmap::IndexSet<Name>,
    /// Only in a dry run: each operation, whether it may be sent, and the first payload that is built for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub planned: Vec<Value>,
}

#[derive(Serialize)]
pub struct Untested {
    pub operation: Name,
    pub reason: String,
    pub supply: String,
    #[serde(skip)]
    pub has_a_step: bool,
}

impl Untested {
    fn of(operation: &Operation, gap: &Gap, owner: &str) -> Self {
        Self {
            operation: operation.name.clone(),
            reason: gap.reason(owner),
            supply: gap.supply(),
            has_a_step: *gap == Gap::NoBoundary,
        }
    }
}

impl Operations {
    /// `usages` are those of the new sequences. An operation that the suite has settled already is passed over.
    pub fn learned(
        operations: &[Operation],
        exploration: &Exploration,
        learner: &Learner<'_>,
        sequences: &[Sequence],
        usages: &[Usage],
    ) -> Self {
        let (mut all, decisions) = (Self::explored(operations, exploration), &learner.decisions);
        let left_out = decisions.dropped.iter().chain(&decisions.untested);
        let left_out = left_out.filter(|((key, _), _)| matches!(key, DraftKey::Object(_) | DraftKey::Account));
        let dropped: foldhash::HashMap<usize, &String> = left_out
            .filter_map(|((_, call), reason)| {
                Some((learner.catalogue.calls[*call].described?.operation, reason.as_ref()?))
            })
            .collect();
        let is_settled = |operation| learner.existing.is_some_and(|it| it.settles(operation));
        for (position, (operation, usage)) in operations.iter().zip(usages).enumerate().filter(|it| !is_settled(it.0)) {
            let is_sent = usage.is_sent || learner.existing.is_some_and(|it| it.sends(position));
            if usage.is_covered_once_reviewed {
                all.tested.push(operation.name.clone());
                all.tested_writes += usize::from(operation.effect != Effect::Read);
            } else if exploration.is_public[position] && !is_sent {
                all.public.push(operation.name.clone());
            } else {
                let in_replay = || {
                    Gap::Dropped(dropped.get(&position).map_or("it needs a request that was left out", |it| it).into())
                };
                let gap = if is_sent {
                    Gap::NoBoundary
                } else {
                    exploration.gaps[position].clone().unwrap_or_else(in_replay)
                };
                all.untested.push(Untested::of(operation, &gap, &learner.accounts.owner));
            }
        }
        let calls = sequences
            .iter()
            .flat_map(|it| it.draft.shared_steps())
            .filter_map(|it| learner.catalogue.calls[it].described);
        all.on_older_objects.extend(calls.filter(|it| it.names_an_older_object).map(|it| it.name.clone()));
        all
    }

    pub fn explored(operations: &[Operation], exploration: &Exploration) -> Self {
        let left_behind = exploration.left_behind.iter().map(|&it| operations[it].name.clone()).collect();
        Self { described: operations.len(), left_behind, ..Self::default() }
    }

    pub fn previewed(operations: &[Operation], plans: Vec<Planned>, owner: &str) -> Self {
        let mut all = Self { described: operations.len(), ..Self::default() };
        for (operation, (gap, payload)) in operations.iter().zip(plans) {
            all.planned.push(json!({"operation": operation.name, "may_be_sent": gap.is_none(), "payload": payload}));
            all.untested.extend(gap.map(|gap| Untested::of(operation, &gap, owner)));
        }
        all
    }

    /// The suite's `coverage` block.
    pub fn block(&self) -> Value {
        json!({"require": "all", "public": self.public, "excused": self.untested})
    }
}
