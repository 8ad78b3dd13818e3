//! Polls a job against its limits. The kernel's limits would not do: limiting address space kills the sanitizers and
//! Node, and root is exempt from the limit on processes.

use std::process::Child;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::processes;
use crate::fs::MIB;
use crate::triage::sandbox::interruption::Interruption;
use crate::triage::sandbox::settings::{Limit, Limits};
use crate::triage::sandbox::workspace::Workspace;
use crate::triage::untrusted_dir;

const INTERVAL: Duration = Duration::from_millis(20);
/// Measuring a large tree is slow, so disk checks start at least this many times their own duration apart.
const DISK_CHECK_SPACING: u32 = 5;

pub struct Watchdog<'w> {
    limits: &'w Limits,
    interruption: &'w Interruption,
    workspace: &'w Workspace,
    deadline: Instant,
    next_disk_check: Instant,
}

impl<'w> Watchdog<'w> {
    pub fn new(
        limits: &'w Limits,
        interruption: &'w Interruption,
        workspace: &'w Workspace,
        deadline: Instant,
    ) -> Self {
        Self { limits, interruption, workspace, deadline, next_disk_check: Instant::now() }
    }

    /// Waits until the job and all its processes are gone, and returns the limit that stopped it, if any. `overruns`
    /// closes when the supervisor's output ends.
    pub fn watch(mut self, child: &mut Child, overruns: &Receiver<Limit>) -> Option<Limit> {
        let pid = Pid::from_child(child);
        let stopped = loop {
            match overruns.recv_timeout(INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => break None,
                Ok(limit) => break Some(limit),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(limit) = self.overrun(pid) {
                break Some(limit);
            }
        };
        if stopped.is_some() {
            processes::kill_descendants(pid);
            let _ = child.kill();
        }
        let _ = child.wait();
        stopped.or_else(|| self.is_disk_full(0).then_some(Limit::Disk))
    }

    fn overrun(&mut self, pid: Pid) -> Option<Limit> {
        let (limits, running, now) = (self.limits, processes::descendants(pid), Instant::now());
        if self.interruption.signal().is_some() {
            return Some(Limit::Interrupted);
        }
        if running.iter().map(|process| process.threads).sum::<u64>() > limits.processes {
            return Some(Limit::Processes);
        }
        if running.iter().map(processes::Process::memory_bytes).sum::<u64>() > limits.memory_mib * MIB {
            return Some(Limit::Memory);
        }
        if now >= self.next_disk_check {
            if self.is_disk_full(processes::nameless_bytes(&running)) {
                return Some(Limit::Disk);
            }
            self.next_disk_check = now + now.elapsed() * DISK_CHECK_SPACING;
        }
        (now >= self.deadline).then_some(Limit::Time)
    }

    /// A directory that cannot be measured counts as full, since it could hold any amount.
    fn is_disk_full(&self, nameless_bytes: u64) -> bool {
        untrusted_dir::size(&self.workspace.writable())
            .map_or(true, |bytes| bytes + nameless_bytes >= self.limits.disk_mib * MIB)
    }
}
