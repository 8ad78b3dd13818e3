//! Lets the requests of one session overlap, until the target is seen to replace the session's cookie or token.
//!
//! A request that carries a replaced cookie is refused, and that refusal looks like a boundary. So an answer counts
//! only once every request that overlapped with it has ended without such a replacement.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use tokio::sync::Notify;

#[derive(Default)]
pub struct Overlap {
    /// Whether a read, and whether a write, has been answered by itself with no replacement. Many targets replace a
    /// token on writes alone.
    was_left_alone: [Cell<bool>; 2],
    is_rotating: Cell<bool>,
    /// The numbers of the overlapping requests that are under way.
    under_way: RefCell<BTreeSet<u64>>,
    started: Cell<u64>,
    one_has_ended: Notify,
}

/// One request that may overlap with others. Dropping it ends it.
pub struct Flight<'o> {
    overlap: &'o Overlap,
    number: u64,
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.overlap.under_way.borrow_mut().remove(&self.number);
        self.overlap.one_has_ended.notify_waiters();
    }
}

impl Overlap {
    pub fn allows(&self, is_read: bool) -> bool {
        self.was_left_alone[usize::from(is_read)].get() && !self.is_rotating.get()
    }

    pub fn start(&self) -> Flight<'_> {
        let number = self.started.replace(self.started.get() + 1);
        self.under_way.borrow_mut().insert(number);
        Flight { overlap: self, number }
    }

    pub fn note_answer(&self, is_read: bool, has_rotated: bool) {
        self.was_left_alone[usize::from(is_read)].set(true);
        self.is_rotating.set(self.is_rotating.get() || has_rotated);
    }

    /// Waits for the requests that are under way now, and returns whether no replacement has been seen by then.
    pub async fn ends_without_rotation(&self) -> bool {
        let started = self.started.get();
        while self.under_way.borrow().first().is_some_and(|oldest| *oldest < started) {
            self.one_has_ended.notified().await;
        }
        !self.is_rotating.get()
    }
}
