//! An HTTP/1.1 connection that the request drives itself.
//!
//! A target can send more than its `Content-Length`. A client library drops those bytes unseen, and a marker may be
//! among them. Driving the connection directly is also faster than handing each request to another task.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, ReadBuf};

use super::connect::Stream;
use super::transport_failure::lost_connection;
use super::wake_relay::WakeRelay;
use crate::observation::Reason;

/// Keeps a target that sends without end from holding up the run.
const MAX_SURPLUS_BYTES: usize = 1 << 20;

pub struct Http1 {
    sender: SendRequest<Full<Bytes>>,
    driver: Driver,
    relay: WakeRelay,
}

enum Driver {
    Open(Box<Connection<TokioIo<Stream>, Full<Bytes>>>),
    /// With the bytes received after the end of the response, such as those beyond its declared Content-Length.
    Ended(Vec<u8>),
}

impl Http1 {
    pub async fn over(stream: Stream) -> Result<Self, Reason> {
        // One buffer goes out through `send`, which costs the kernel less than `writev`.
        let handshake = Builder::new().title_case_headers(true).writev(false).handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(lost_connection)?;
        Ok(Self { sender, driver: Driver::Open(Box::new(connection)), relay: WakeRelay::new() })
    }

    /// Sends the request and passes the response to `read`.
    pub async fn exchange(
        &mut self,
        request: Request<Full<Bytes>>,
        read: impl AsyncFnOnce(Response<Incoming>) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let response = self.sender.send_request(request);
        let mut reading = pin!(async { read(response.await.map_err(lost_connection)?).await });
        let mut poll = |context: &mut Context<'_>| {
            self.driver.drive(context);
            reading.as_mut().poll(context).map(|result| result.inspect(|()| self.driver.drive(context)))
        };
        poll_fn(|task| self.relay.poll(task.waker(), &mut poll)).await
    }

    /// Returns the connection if it is still open, and otherwise the bytes that came after its last response.
    pub fn if_open(self) -> Result<Self, Vec<u8>> {
        match self.driver {
            Driver::Open(_) => Ok(self),
            Driver::Ended(surplus) => Err(surplus),
        }
    }

    /// Returns false if the target closed the connection or wrote to it while it was idle.
    pub fn is_reusable(&mut self) -> bool {
        self.driver.drive(&mut self.relay.context());
        self.sender.is_ready()
    }
}

impl Driver {
    /// Polls the connection. One that has ended is taken apart, which also fails any request still waiting on it.
    fn drive(&mut self, context: &mut Context<'_>) {
        if let Self::Open(connection) = self
            && connection.poll_without_shutdown(context).is_ready()
            && let Self::Open(ended) = std::mem::replace(self, Self::Ended(Vec::new()))
        {
            let parts = ended.into_parts();
            let mut surplus = parts.read_buf.into();
            read_what_has_arrived(parts.io.into_inner(), &mut surplus, context);
            *self = Self::Ended(surplus);
        }
    }
}

/// hyper stops at the first read that brings too much. The rest is still in the socket, or in later TLS records.
fn read_what_has_arrived(mut stream: Stream, surplus: &mut Vec<u8>, context: &mut Context<'_>) {
    let mut space = [0; 8192];
    while surplus.len() < MAX_SURPLUS_BYTES {
        let mut chunk = ReadBuf::new(&mut space);
        // Without `unconstrained`, tokio would report a task that has done much work as having nothing to read.
        let read = tokio::task::unconstrained(poll_fn(|context| Pin::new(&mut stream).poll_read(context, &mut chunk)));
        if !matches!(pin!(read).poll(context), Poll::Ready(Ok(()))) || chunk.filled().is_empty() {
            return;
        }
        surplus.extend_from_slice(chunk.filled());
    }
}
