//! The processes that a command started, so that they can be ended with it.

use crate::exit::Signal;

/// Holds the id of the group's leader, and kills the group when dropped. Otherwise a child of an abandoned command
/// could go on to alter the target.
pub struct ProcessGroup(pub Option<u32>);

#[cfg(unix)]
impl ProcessGroup {
    pub fn signal(&self, signal: Signal) {
        self.send(match signal {
            Signal::Sigint => rustix::process::Signal::INT,
            Signal::Sigterm => rustix::process::Signal::TERM,
        });
    }

    pub fn has_processes(&self) -> bool {
        self.leader().is_some_and(|leader| rustix::process::test_kill_process_group(leader).is_ok())
    }

    fn send(&self, signal: rustix::process::Signal) {
        if let Some(leader) = self.leader() {
            let _ = rustix::process::kill_process_group(leader, signal);
        }
    }

    fn leader(&self) -> Option<rustix::process::Pid> {
        rustix::process::Pid::from_raw(self.0?.try_into().ok()?)
    }
}

/// Windows has no such groups, and its console passes Ctrl+C to every process by itself.
#[cfg(windows)]
impl ProcessGroup {
    pub fn signal(&self, _: Signal) {}

    pub fn has_processes(&self) -> bool {
        false
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.send(rustix::process::Signal::KILL);
    }
}
