//! Finds routes by their shapes, so that no question about one route has to look at all the others.

use foldhash::HashMap;

use super::route::{Route, Slot};
use crate::learn::words::Verb;

#[derive(Default)]
pub struct Index<'i> {
    /// By method and shape. A creation is also under its shape without the verb.
    routes: HashMap<(&'i str, &'i str), usize>,
    by_collection: HashMap<&'i str, Vec<&'i Slot>>,
    by_noun: HashMap<&'i str, Vec<&'i Slot>>,
}

impl<'i> Index<'i> {
    pub fn of(routes: &'i [Route<'i>]) -> Self {
        let mut index = Self::default();
        for (position, route) in routes.iter().enumerate() {
            let shape = if route.spelled_verb == Some(Verb::Create) && !route.is_read() {
                &route.subject
            } else {
                &route.shape
            };
            index.routes.entry((route.method(), shape)).or_insert(position);
            for slot in &route.slots {
                index.by_collection.entry(&slot.collection).or_default().push(slot);
                index.by_noun.entry(&slot.noun).or_default().push(slot);
            }
        }
        index
    }

    pub fn route(&self, method: &str, shape: &str) -> Option<usize> {
        self.routes.get(&(method, shape)).copied()
    }

    /// The slots that name an item of this collection.
    pub fn items_of(&self, collection: &str) -> &[&'i Slot] {
        self.by_collection.get(collection).map_or(&[], Vec::as_slice)
    }

    pub fn has_items(&self, collection: &str) -> bool {
        !self.items_of(collection).is_empty()
    }

    pub fn slots_called(&self, noun: &str) -> &[&'i Slot] {
        self.by_noun.get(noun).map_or(&[], Vec::as_slice)
    }
}
