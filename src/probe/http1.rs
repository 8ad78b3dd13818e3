//! Plain HTTP/1.1 with no proxy, on connections that the caller drives itself.
//!
//! With no TLS front end to mend its framing, a target can send more than its `Content-Length`. reqwest drops those
//! bytes unseen, and a marker may be among them. This way is also faster.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use foldhash::HashMap;
use hyper::body::Bytes;
use hyper::client::conn::http1::{Builder, Connection as HyperConnection, SendRequest};
use hyper::header::{ACCEPT, HOST, HeaderValue};
use hyper::{Request, Response};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::net::TcpStream;
use tower_service::Service;
use url::{Position, Url};

use super::connect::{LOOPBACK, transport_failure};
use crate::observation::Reason;
use crate::suite::is_loopback;

#[derive(Default)]
pub struct Http1Pool {
    /// By host and port.
    idle: RefCell<HashMap<String, Vec<Connection>>>,
}

struct Connection {
    sender: SendRequest<Body>,
    /// `None` once it has ended.
    connection: Option<Box<HyperConnection<TokioIo<TcpStream>, Body>>>,
    /// What had arrived by then, and was part of no answer.
    surplus: Bytes,
}

impl Http1Pool {
    /// Returns the bytes that came with the answer, and after its end.
    pub async fn exchange(
        &self,
        mut outgoing: reqwest::Request,
        read: impl AsyncFnOnce(&Url, Response<Body>) -> Result<(), Reason>,
    ) -> Result<Bytes, Reason> {
        let request = on_the_wire(&mut outgoing).ok_or(Reason::UnsafeValue)?;
        let url = outgoing.url();
        // The answers in hand are read first, so that the next requests leave together and wake the target once.
        tokio::task::yield_now().await;
        let mut link = match poll_fn(|context| Poll::Ready(self.take_idle(url.authority(), context))).await {
            Some(link) => link,
            None => Box::pin(Connection::open(url)).await?,
        };
        let response = link.sender.send_request(request);
        let mut reading =
            pin!(async { read(url, response.await.map_err(|_| Reason::Connection)?.map(Body::wrap)).await });
        poll_fn(|context| {
            link.drive(context);
            reading.as_mut().poll(context).map(|result| result.inspect(|()| link.drive(context)))
        })
        .await?;
        if link.connection.is_none() {
            return Ok(link.surplus);
        }
        let mut idle = self.idle.borrow_mut();
        match idle.get_mut(url.authority()) {
            Some(links) => links.push(link),
            None => _ = idle.insert(url.authority().to_owned(), vec![link]),
        }
        Ok(Bytes::new())
    }

    /// Those that the target closed or wrote to meanwhile are dropped.
    fn take_idle(&self, authority: &str, context: &mut Context<'_>) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        let links = idle.get_mut(authority)?;
        std::iter::from_fn(|| links.pop()).find_map(|mut link| {
            link.drive(context);
            link.sender.is_ready().then_some(link)
        })
    }
}

impl Connection {
    async fn open(url: &Url) -> Result<Self, Reason> {
        let connect = async |authority: String| {
            let mut connector = HttpConnector::new();
            connector.set_nodelay(true);
            let uri = format!("http://{authority}").parse().map_err(|_| Reason::Connect)?;
            connector.call(uri).await.map_err(|error| transport_failure(&error).unwrap_or(Reason::Connect))
        };
        let stream = if url.domain().is_some() && is_loopback(url) {
            let [first, second] =
                LOOPBACK.map(|ip| std::net::SocketAddr::new(ip, url.port().unwrap_or(80)).to_string());
            match connect(first).await {
                Err(_) => connect(second).await,
                connected => connected,
            }
        } else {
            connect(url.authority().to_owned()).await
        };
        let handshake = Builder::new().title_case_headers(true).handshake(stream?);
        let (sender, connection) = handshake.await.map_err(|_| Reason::Connection)?;
        Ok(Self { sender, connection: Some(Box::new(connection)), surplus: Bytes::new() })
    }

    /// Taking an ended connection apart also fails the request that waits on it.
    fn drive(&mut self, context: &mut Context<'_>) {
        if let Some(ended) = self.connection.take_if(|connection| connection.poll_without_shutdown(context).is_ready())
        {
            self.surplus = ended.into_parts().read_buf;
        }
    }
}

/// With the headers that reqwest would add.
fn on_the_wire(outgoing: &mut reqwest::Request) -> Option<Request<Body>> {
    let mut request = Request::new(outgoing.body_mut().take().unwrap_or_default());
    *request.method_mut() = outgoing.method().clone();
    *request.uri_mut() = outgoing.url()[Position::BeforePath..Position::AfterQuery].parse().ok()?;
    *request.headers_mut() = std::mem::take(outgoing.headers_mut());
    request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    request.headers_mut().insert(HOST, HeaderValue::from_str(outgoing.url().authority()).ok()?);
    Some(request)
}
