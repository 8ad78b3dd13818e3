//! An HTTP server on 127.0.0.1.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use axum::Router;
use tokio::runtime::Runtime;

use crate::error::{Error, Result};

const MAX_BLOCKING_THREADS: usize = 4;

pub struct Listener {
    pub url: String,
    socket: TcpListener,
}

impl Listener {
    /// Port 0 picks a free one.
    pub fn bind(port: u16) -> Result<Self> {
        Self::bind_for_flag("--port", port)
    }

    /// Like `bind`, for a command that takes the port from another flag.
    pub fn bind_for_flag(flag: &str, port: u16) -> Result<Self> {
        let cannot_listen = |error: io::Error| match error.kind() {
            io::ErrorKind::AddrInUse => Error::new(
                format!("port {port} is already in use by another program"),
                format!("stop that program, or choose another {flag}"),
            ),
            _ => Error::new(format!("cannot listen on port {port}: {error}"), format!("choose another {flag}")),
        };
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot_listen)?;
        Ok(Self { url: format!("http://{}", socket.local_addr().map_err(cannot_listen)?), socket })
    }

    /// Returns the socket, for a server that accepts connections itself.
    pub fn into_socket(self, runtime: &Runtime) -> Result<tokio::net::TcpListener> {
        let _entered = runtime.enter();
        let socket = self.socket.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(self.socket));
        socket.map_err(super::unavailable)
    }

    /// Returns only if the server fails.
    pub fn serve(self, router: Router) -> Error {
        let serve = || {
            self.socket.set_nonblocking(true)?;
            let runtime = super::builder().max_blocking_threads(MAX_BLOCKING_THREADS).build()?;
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.socket)?, router).await })
        };
        let cause = serve().err().map(|error| error.to_string()).unwrap_or_default();
        Error::new(format!("the server at {} stopped: {cause}", self.url), "start it again")
    }
}
