//! Finds, measures and kills a process's descendants through /proc. The supervisor adopts orphans, so none escapes.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

pub struct Process {
    pid: i32,
    parent: i32,
    has_ended: bool,
    pub threads: u64,
}

impl Process {
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields follow the program's name, which is in parentheses and may hold any character.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        let threads = number(17)?;
        Some(Self { pid, parent: number(1)? as i32, has_ended: fields[0] == "Z" && threads <= 1, threads })
    }

    /// Mapped files are left out, since every process that shares one would count it again.
    pub fn memory_bytes(&self) -> u64 {
        let status = fs::read(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let kib = |line: &str| {
            let amount = ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|name| line.strip_prefix(name))?;
            amount.split_whitespace().next()?.parse::<u64>().ok()
        };
        String::from_utf8_lossy(&status).lines().filter_map(kib).sum::<u64>() * 1024
    }
}

pub fn descendants(ancestor: Pid) -> Vec<Process> {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for process in pids.filter_map(Process::read) {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = children.remove(&ancestor.as_raw_pid()).unwrap_or_default();
    let mut next = 0;
    while let Some(pid) = found.get(next).map(|process| process.pid) {
        found.extend(children.remove(&pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// Files that were deleted while open, or never had a name, take room that no directory shows.
pub fn nameless_bytes(processes: &[Process]) -> u64 {
    let open =
        processes.iter().flat_map(|process| fs::read_dir(format!("/proc/{}/fd", process.pid))).flatten().flatten();
    let nameless = open.flat_map(|entry| fs::metadata(entry.path())).filter(|file| file.is_file() && file.nlink() == 0);
    let mut counted = HashSet::new();
    nameless.filter(|file| counted.insert((file.dev(), file.ino()))).map(|file| file.blocks() * 512).sum()
}

pub fn kill_descendants(ancestor: Pid) {
    // The tries are limited, because a process that waits on a dead disk cannot be killed and must not hang Veridor.
    for _ in 0..2_000 {
        let living: Vec<Pid> = descendants(ancestor)
            .iter()
            .filter(|process| !process.has_ended)
            .filter_map(|process| Pid::from_raw(process.pid))
            .collect();
        if living.is_empty() {
            return;
        }
        living.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
        std::thread::sleep(Duration::from_millis(1));
    }
}
