//! Keeps a connection's wake-ups to itself from reaching the runtime.
//!
//! hyper's two halves talk through channels. Here one future polls both, so each message wakes the future that is being
//! polled already. Passed on, every such wake-up would cost a poll of the whole task and a system call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

/// A long body wakes its reader for every chunk, and must not keep the other requests and its own timeout waiting.
const MAX_POLLS_IN_A_ROW: usize = 8;

pub struct WakeRelay {
    shared: Arc<Shared>,
    waker: Waker,
}

#[derive(Default)]
struct Shared {
    was_woken: AtomicBool,
    /// Is set only while a task waits.
    task: AtomicWaker,
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.was_woken.store(true, Ordering::Release);
        self.task.wake();
    }
}

impl WakeRelay {
    pub fn new() -> Self {
        let shared = Arc::new(Shared::default());
        Self { waker: shared.clone().into(), shared }
    }

    /// A context for a poll that no task waits for.
    pub fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }

    /// Polls again for as long as the poll wakes itself. Only a wake-up that comes later reaches `task`.
    pub fn poll<T>(&self, task: &Waker, mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
        let was_woken = || self.shared.was_woken.load(Ordering::Acquire);
        self.shared.task.take();
        for _ in 0..MAX_POLLS_IN_A_ROW {
            self.shared.was_woken.store(false, Ordering::Release);
            if let ready @ Poll::Ready(_) = poll(&mut self.context()) {
                return ready;
            }
            if !was_woken() {
                break;
            }
        }
        self.shared.task.register(task);
        if was_woken() {
            self.shared.task.wake();
        }
        Poll::Pending
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a poll that wakes itself this often and then waits. Returns its polls, and whether the task is woken at once
    /// and after a later wake-up.
    fn relayed(own_wakes: usize) -> (usize, bool, bool) {
        let (relay, task, mut polls) = (WakeRelay::new(), WakeRelay::new(), 0);
        let is_woken = || task.shared.was_woken.load(Ordering::Acquire);
        let _: Poll<()> = relay.poll(&task.waker, |context| {
            polls += 1;
            (polls <= own_wakes).then(|| context.waker().wake_by_ref());
            Poll::Pending
        });
        let at_once = is_woken();
        relay.waker.wake_by_ref();
        (polls, at_once, is_woken())
    }

    #[test]
    fn no_wake_up_is_lost_and_a_poll_that_never_rests_gives_way() {
        assert_eq!(relayed(0), (1, false, true));
        assert_eq!(relayed(3), (4, false, true));
        assert_eq!(relayed(usize::MAX), (MAX_POLLS_IN_A_ROW, true, true));
    }
}
