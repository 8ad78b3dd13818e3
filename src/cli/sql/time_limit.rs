//! Holds a query to `--timeout`. SQLite can stop only between two steps, and one step may take hours to build a value.
//! A second thread therefore ends the process if the query does not stop by itself.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::cli::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;

/// How long an overdue query has to stop and close the ledger, before the process is ended.
const GRACE: Duration = Duration::from_millis(200);

/// The limit holds until this is dropped.
pub struct TimeLimit(Arc<Clock>);

struct Clock {
    timeout: Duration,
    /// `None` while the clock is stopped.
    deadline: Mutex<Option<Instant>>,
}

impl Clock {
    fn deadline(&self) -> MutexGuard<'_, Option<Instant>> {
        self.deadline.lock().expect("a panic ends the process")
    }

    fn error(&self) -> Error {
        Error::new(
            format!("the query ran for more than {}", humantime::format_duration(self.timeout)),
            "narrow it, for one by run_id, or raise --timeout",
        )
    }
}

impl TimeLimit {
    pub fn start(timeout: Duration) -> Self {
        let clock = Arc::new(Clock { timeout, deadline: Mutex::new(Some(Instant::now() + timeout)) });
        let watched = Arc::downgrade(&clock);
        std::thread::spawn(move || {
            while let Some(clock) = watched.upgrade() {
                std::thread::sleep(GRACE / 4);
                // The lock is held to the end, so that the other thread cannot report a result as well.
                let deadline = clock.deadline();
                if deadline.is_some_and(|deadline| deadline.elapsed() > GRACE) {
                    terminal::error(&clock.error());
                    std::process::exit(u8::from(Exit::Error).into());
                }
            }
        });
        Self(clock)
    }

    /// Returns a function that fails once the time is up.
    pub fn check(&self) -> Arc<dyn Fn() -> Result<()> + Send + Sync> {
        let clock = self.0.clone();
        Arc::new(move || match *clock.deadline() {
            Some(deadline) if Instant::now() > deadline => Err(clock.error()),
            _ => Ok(()),
        })
    }

    /// Returns a writer whose time does not count, since it may be waiting for a reader such as a pager.
    pub fn excluding<'w>(&'w self, out: &'w mut dyn Write) -> impl Write {
        UntimedWriter { clock: &self.0, out }
    }
}

impl Drop for TimeLimit {
    fn drop(&mut self) {
        *self.0.deadline() = None;
    }
}

struct UntimedWriter<'w> {
    clock: &'w Clock,
    out: &'w mut dyn Write,
}

impl UntimedWriter<'_> {
    fn untimed<T>(&mut self, act: impl FnOnce(&mut dyn Write) -> T) -> T {
        let (deadline, started) = (self.clock.deadline().take(), Instant::now());
        let result = act(self.out);
        *self.clock.deadline() = deadline.map(|deadline| deadline + started.elapsed());
        result
    }
}

impl Write for UntimedWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.untimed(|out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.untimed(|out| out.flush())
    }
}
