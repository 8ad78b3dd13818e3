//! Catches SIGINT and SIGTERM, so that an interrupted run can still be sealed.

use tokio::runtime::Runtime;

use crate::error::Result;
use crate::exit::Signal;

impl Signals {
    pub fn catch(runtime: &Runtime) -> Result<Self> {
        runtime.block_on(async { Self::listen() }).map_err(super::unavailable)
    }
}

#[cfg(unix)]
pub struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};

        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::Sigint,
            _ = self.terminate.recv() => Signal::Sigterm,
        }
    }
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::Sigint
    }
}
