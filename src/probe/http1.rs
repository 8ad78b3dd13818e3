//! Plain HTTP/1.1 with no proxy, on connections that the caller drives itself.
//!
//! Without a TLS front end to correct its framing, a target can send more than its `Content-Length`. reqwest drops
//! those bytes unseen, and a marker may be among them. Driving the connection directly is also faster.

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
    /// The idle connections, by host and port.
    idle: RefCell<HashMap<String, Vec<Connection>>>,
}

struct Connection {
    sender: SendRequest<Body>,
    /// `None` once the connection has ended.
    driver: Option<Box<HyperConnection<TokioIo<TcpStream>, Body>>>,
    /// Bytes received after the end of the response, such as those beyond its declared Content-Length.
    surplus: Bytes,
}

impl Http1Pool {
    /// Sends the request and passes the response to `read`. Returns any bytes that arrived after the response's end.
    pub async fn exchange(
        &self,
        mut outgoing: reqwest::Request,
        read: impl AsyncFnOnce(&Url, Response<Body>) -> Result<(), Reason>,
    ) -> Result<Bytes, Reason> {
        let request = to_hyper_request(&mut outgoing).ok_or(Reason::UnsafeValue)?;
        let url = outgoing.url();
        // Yielding lets waiting responses be read first, so the next requests leave together and wake the target once.
        tokio::task::yield_now().await;
        let mut connection = match poll_fn(|context| Poll::Ready(self.take_idle(url.authority(), context))).await {
            Some(connection) => connection,
            None => Box::pin(Connection::open(url)).await?,
        };
        let response = connection.sender.send_request(request);
        let mut reading =
            pin!(async { read(url, response.await.map_err(|_| Reason::Connection)?.map(Body::wrap)).await });
        poll_fn(|context| {
            connection.drive(context);
            reading.as_mut().poll(context).map(|result| result.inspect(|()| connection.drive(context)))
        })
        .await?;
        if connection.driver.is_none() {
            return Ok(connection.surplus);
        }
        let mut idle = self.idle.borrow_mut();
        match idle.get_mut(url.authority()) {
            Some(connections) => connections.push(connection),
            None => _ = idle.insert(url.authority().to_owned(), vec![connection]),
        }
        Ok(Bytes::new())
    }

    /// Returns a reusable connection. Any that the target closed or wrote to while it was idle is dropped.
    fn take_idle(&self, authority: &str, context: &mut Context<'_>) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        let connections = idle.get_mut(authority)?;
        std::iter::from_fn(|| connections.pop()).find_map(|mut connection| {
            connection.drive(context);
            connection.sender.is_ready().then_some(connection)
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
        let (sender, driver) = handshake.await.map_err(|_| Reason::Connection)?;
        Ok(Self { sender, driver: Some(Box::new(driver)), surplus: Bytes::new() })
    }

    /// Polls the connection. One that has ended is taken apart, which also fails any request still waiting on it.
    fn drive(&mut self, context: &mut Context<'_>) {
        if let Some(ended) = self.driver.take_if(|driver| driver.poll_without_shutdown(context).is_ready()) {
            self.surplus = ended.into_parts().read_buf;
        }
    }
}

/// Converts the request for hyper, and adds the headers that reqwest would add.
fn to_hyper_request(outgoing: &mut reqwest::Request) -> Option<Request<Body>> {
    let mut request = Request::new(outgoing.body_mut().take().unwrap_or_default());
    *request.method_mut() = outgoing.method().clone();
    *request.uri_mut() = outgoing.url()[Position::BeforePath..Position::AfterQuery].parse().ok()?;
    *request.headers_mut() = std::mem::take(outgoing.headers_mut());
    request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    request.headers_mut().insert(HOST, HeaderValue::from_str(outgoing.url().authority()).ok()?);
    Some(request)
}
