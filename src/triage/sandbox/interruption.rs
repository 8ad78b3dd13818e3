//! Turns SIGINT and SIGTERM into a flag that can be polled. An interrupted triage can then stop its sandbox, remove its
//! files and seal its run.

use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::exit::{Exit, Signal};
use crate::runtime::{self, Signals};

#[derive(Clone, Default)]
pub struct Interruption(Arc<OnceLock<Signal>>);

impl Interruption {
    /// Until this is called, a signal ends the process.
    pub fn catch(&self) -> Result<()> {
        let runtime = runtime::start()?;
        let mut signals = Signals::catch(&runtime)?;
        let caught = self.0.clone();
        std::thread::spawn(move || caught.set(runtime.block_on(signals.next())));
        Ok(())
    }

    pub fn signal(&self) -> Option<Signal> {
        self.0.get().copied()
    }

    pub fn exit(&self) -> Option<Exit> {
        self.signal().map(Signal::exit)
    }
}
