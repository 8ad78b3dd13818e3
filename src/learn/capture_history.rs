//! Remembers across the replays whether a step keeps capturing the same values. Each replay makes new objects, so a
//! value that stays the same is not one of theirs.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::probe::CapturedValues;
use crate::text::Name;

/// The hash of each answer's captures, by step and sender.
#[derive(Default)]
pub struct CaptureHistory(HashMap<(Name, Name), Vec<u64>>);

impl CaptureHistory {
    pub fn note(&mut self, step: &Name, sender: &Name, captured: &CapturedValues) {
        let texts = captured.iter().map(|(name, value)| (name, value.as_ref().map(|it| it.text.expose())));
        let hash = FixedState::default().hash_one(BTreeMap::from_iter(texts));
        self.0.entry((step.clone(), sender.clone())).or_default().push(hash);
    }

    pub fn is_constant(&self, step: &Name, sender: &Name) -> bool {
        // In an early draft the step may have had other captures.
        matches!(self.0.get(&(step.clone(), sender.clone())).map(Vec::as_slice), Some([.., before, last]) if before == last)
    }
}
