//! The built-in demo: a small API whose guards can be switched off, and a tour that runs Veridor against it.

mod api;
pub mod api_tests;
mod data;
pub mod tour;

use std::thread::JoinHandle;

pub use api::Flaw;

use crate::error::{Error, Result};
use crate::runtime::loopback::Listener;

pub const DEFAULT_PORT: u16 = 8765;

pub struct Demo {
    base_url: String,
    state: api::SharedState,
    server: JoinHandle<Error>,
}

impl Demo {
    /// The server is already listening when this returns.
    pub fn start(port: u16, flaws: &[Flaw]) -> Result<Self> {
        let listener = Listener::bind(port)?;
        let base_url = listener.url.clone();
        let state = api::SharedState::default();
        state.lock().flaws.extend(flaws);
        let router = api::router(state.clone());
        let server = std::thread::spawn(move || listener.serve(router));
        Ok(Self { base_url, state, server })
    }

    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    pub fn enable(&self, flaw: Flaw) {
        self.state.lock().flaws.insert(flaw);
    }

    /// Returns only if the server fails.
    pub fn wait(self) -> Error {
        self.server.join().expect("a panic ends the process")
    }
}
