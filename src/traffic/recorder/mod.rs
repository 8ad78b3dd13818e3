//! A server on loopback that passes requests on to the target and records them.

mod copied_body;
mod forward;
mod headers;
mod transcript;

use std::convert::Infallible;
use std::ffi::OsString;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use self::forward::Forwarder;
use self::transcript::Transcript;
use super::exchange::Recording;
use super::limits::Usage;
use super::scope::is_same_server;
use crate::error::{Error, Result};
use crate::exit::Signal;
use crate::probe::forwarding_client;
use crate::runtime::loopback::Listener;
use crate::runtime::test_command::TestCommand;
use crate::runtime::{self, Signals};
use crate::suite::Suite;
use crate::text::counted;

const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

pub struct Recorder<'r> {
    pub suite: &'r Suite,
    /// 0 picks a free port.
    pub port: u16,
    pub may_write: bool,
    pub notice: fn(&str),
}

/// Who sends the requests.
pub enum Client<'c> {
    /// A command, which finds the recorder's address in the variable.
    Command { words: &'c [OsString], variable: &'c str },
    /// Whatever the user points at the recorder, until a signal arrives.
    Manual,
}

pub enum Ending {
    Finished,
    CommandFailed(ExitStatus),
    CommandInterrupted(Signal),
}

impl Recorder<'_> {
    /// Appends to `recording` only if the ending is `Finished`.
    pub fn record(&self, client: &Client<'_>, recording: &mut Recording, usage: Usage) -> Result<Ending> {
        let base_url = &self.suite.base_url;
        let listener = Listener::bind_for_flag("--listen", self.port)?;
        if listener.url.parse().is_ok_and(|own| is_same_server(&own, base_url.url())) {
            return Err(Error::new(
                "the recorder would listen on the target's own port, and send each request to itself",
                "start the target on that port, and give --listen another one",
            ));
        }
        let address = [&listener.url, base_url.path_prefix()].concat();
        let transcript = Arc::new(Transcript::new(usage));
        let forwarder = Forwarder {
            client: forwarding_client(self.suite)?,
            base_url: base_url.clone(),
            may_write: self.may_write,
            transcript: transcript.clone(),
            notice: self.notice,
        };
        let runtime = runtime::start()?;
        let mut signals = Signals::catch(&runtime)?;
        runtime.spawn(serve(listener.into_socket(&runtime)?, Arc::new(forwarder)));
        let ending = runtime.block_on(self.wait_for(client, &address, &mut signals, &transcript))?;
        // The connections that are still open end here, so nothing writes to the transcript any more.
        runtime.shutdown_background();

        let mut seen = std::mem::take(&mut *transcript.lock());
        seen.check_limits()?;
        if seen.refused_writes > 0 && !matches!(ending, Ending::CommandInterrupted(_)) {
            return Err(Error::new(
                format!(
                    "the recorder refused {}, so the recording is incomplete",
                    counted(seen.refused_writes, "write")
                ),
                "if the target is a test deployment whose data may change, add --acknowledge-mutating",
            ));
        }
        if seen.requests.is_empty() && !matches!(ending, Ending::CommandInterrupted(_)) {
            (self.notice)(&match client {
                Client::Command { variable, .. } => format!(
                    "the command sent no request to the recorder; it must take its base URL from {variable}, or from \
                     the variable that --url-variable names"
                ),
                Client::Manual => {
                    format!("no request reached the recorder; use {address} in place of the target's URL")
                }
            });
        }
        if matches!(ending, Ending::Finished) {
            runtime::start()?.block_on(seen.append_to(recording))?;
        }
        Ok(ending)
    }

    async fn wait_for(
        &self,
        client: &Client<'_>,
        address: &str,
        signals: &mut Signals,
        transcript: &Transcript,
    ) -> Result<Ending> {
        let mut stop = async || {
            tokio::select! {
                signal = signals.next() => signal,
                () = transcript.is_full.cancelled() => Signal::Sigterm,
            }
        };
        let Client::Command { words, variable } = client else {
            (self.notice)(&format!("recording at {address}; use the application there, then press Ctrl+C to go on"));
            stop().await;
            return Ok(Ending::Finished);
        };
        let cannot_run = |error| {
            Error::new(
                format!("cannot run `{}`: {error}", words[0].display()),
                "write a program and its arguments after `--`; for a line of shell, write -- sh -c 'LINE'",
            )
        };
        let mut command = TestCommand::start(words, variable, address).map_err(cannot_run)?;
        let signal = tokio::select! {
            status = command.wait() => {
                let status = status.map_err(cannot_run)?;
                return Ok(if status.success() { Ending::Finished } else { Ending::CommandFailed(status) });
            }
            signal = stop() => signal,
        };
        // The recorder goes on serving meanwhile, so that the command can remove what it created.
        (self.notice)("waiting for the command to end; press Ctrl+C to kill it");
        command.end(signal, signals).await;
        Ok(Ending::CommandInterrupted(signal))
    }
}

async fn serve(socket: TcpListener, forwarder: Arc<Forwarder>) {
    loop {
        let Ok((stream, _)) = socket.accept().await else {
            // The usual cause is too many open files, which passes as connections close.
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let forwarder = forwarder.clone();
        let service = service_fn(move |request| {
            let forwarder = forwarder.clone();
            async move { Ok::<_, Infallible>(forwarder.answer(request).await) }
        });
        let mut server = http1::Builder::new();
        server.title_case_headers(true).auto_date_header(false);
        tokio::spawn(server.serve_connection(TokioIo::new(stream), service).with_upgrades());
    }
}
