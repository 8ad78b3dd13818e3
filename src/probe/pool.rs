//! The connections to a suite's origins. Every probe is sent through this pool, exactly as it is given, and once.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http2;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use url::{Position, Url};

use super::connect::{self, Protocol, Proxy, host_and_port};
use super::http1::Http1;
use super::tls::Trust;
use super::transport_failure::lost_connection;
use super::wire_request::WireRequest;
use crate::observation::Reason;
use crate::suite::Suite;

pub struct Pool {
    /// A client certificate belongs to a connection, so each identity that has one has its own connections.
    with_certificate: HashMap<usize, Origins>,
    without_certificate: Origins,
    /// The proxies in use, without their credentials.
    pub proxies: BTreeSet<String>,
}

/// The origins that are reached with one TLS configuration.
struct Origins {
    tls: Arc<ClientConfig>,
    known: RefCell<HashMap<String, Rc<Origin>>>,
}

struct Origin {
    proxy: Option<Proxy>,
    tls: Arc<ClientConfig>,
    host: HeaderValue,
    idle: RefCell<Vec<Http1>>,
    /// All requests share one connection to a server that chose HTTP/2.
    shared: RefCell<Option<Http2>>,
}

type Http2 = http2::SendRequest<Full<Bytes>>;

enum Connection {
    Http1(Http1),
    Http2(Http2),
}

impl Pool {
    pub fn new(suite: &Suite) -> crate::error::Result<Self> {
        let urls = destinations(suite);
        let proxies: Vec<Proxy> = urls.iter().filter_map(Proxy::of).collect();
        let all_urls = urls.iter().chain(proxies.iter().map(|proxy| &proxy.url));
        let trust = Trust::of(suite, all_urls.map(Url::scheme).any(|scheme| scheme == "https"))?;
        let origins = |holder| {
            trust.config(holder, &suite.values).map(|tls| Origins { tls: Arc::new(tls), known: RefCell::default() })
        };
        let mut with_certificate = HashMap::default();
        for (index, (name, identity)) in suite.declaration.identities.iter().enumerate() {
            if let Some(pair) = &identity.client_cert {
                with_certificate.insert(index, origins(Some((name, pair)))?);
            }
        }
        let proxies = proxies.iter().map(|proxy| host_and_port(&proxy.url).to_owned()).collect();
        Ok(Self { with_certificate, without_certificate: origins(None)?, proxies })
    }

    /// Sends the request once, and passes the response to `read`. Returns any bytes that arrived after its end.
    pub async fn exchange(
        &self,
        identity: Option<usize>,
        WireRequest { url, mut request }: WireRequest,
        read: impl AsyncFnOnce(&Url, Response<Incoming>) -> Result<(), Reason>,
    ) -> Result<Vec<u8>, Reason> {
        let origins = identity.and_then(|identity| self.with_certificate.get(&identity));
        let origin = origins.unwrap_or(&self.without_certificate).of(&url)?;
        // Yielding lets waiting responses be read first, so the next requests leave together and wake the target once.
        tokio::task::yield_now().await;
        let connection = match origin.reuse() {
            Some(connection) => connection,
            None => Box::pin(origin.open(&url)).await?,
        };
        let mut http1 = match connection {
            Connection::Http1(http1) => http1,
            Connection::Http2(http2) => {
                let response = Box::pin(origin.send_over_http2(http2, &url, request)).await?;
                return Box::pin(read(&url, response)).await.map(|()| Vec::new());
            }
        };
        origin.address_for_http1(&url, &mut request)?;
        http1.exchange(request, async |response| read(&url, response).await).await?;
        match http1.if_open() {
            Ok(open) => origin.idle.borrow_mut().push(open),
            Err(surplus) => return Ok(surplus),
        }
        Ok(Vec::new())
    }
}

impl Origins {
    fn of(&self, url: &Url) -> Result<Rc<Origin>, Reason> {
        let name = &url[..Position::BeforePath];
        if let Some(origin) = self.known.borrow().get(name) {
            return Ok(origin.clone());
        }
        let origin = Rc::new(Origin {
            proxy: Proxy::of(url),
            tls: self.tls.clone(),
            host: HeaderValue::from_str(host_and_port(url)).map_err(|_| Reason::UnsafeValue)?,
            idle: RefCell::default(),
            shared: RefCell::default(),
        });
        self.known.borrow_mut().insert(name.to_owned(), origin.clone());
        Ok(origin)
    }
}

impl Origin {
    fn reuse(&self) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        while let Some(mut http1) = idle.pop() {
            if http1.is_reusable() {
                return Some(Connection::Http1(http1));
            }
        }
        self.shared.borrow().clone().filter(|http2| !http2.is_closed()).map(Connection::Http2)
    }

    async fn open(&self, url: &Url) -> Result<Connection, Reason> {
        match connect::open(url, self.proxy.as_ref(), &self.tls).await? {
            (stream, Protocol::Http1) => Http1::over(stream).await.map(Connection::Http1),
            (stream, Protocol::Http2) => {
                let handshake = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
                let (http2, driver) = handshake.await.map_err(lost_connection)?;
                tokio::spawn(driver);
                self.shared.replace(Some(http2.clone()));
                Ok(Connection::Http2(http2))
            }
        }
    }

    fn address_for_http1(&self, url: &Url, request: &mut Request<Full<Bytes>>) -> Result<(), Reason> {
        request.headers_mut().insert(HOST, self.host.clone());
        // An https request goes through a tunnel, so the proxy's credential in it would reach the target.
        let Some(proxy) = self.proxy.as_ref().filter(|_| url.scheme() == "http") else {
            *request.uri_mut() = path_and_query(url).parse().map_err(|_| Reason::UnsafeValue)?;
            return Ok(());
        };
        if let Some(authorization) = &proxy.authorization {
            request.headers_mut().entry(PROXY_AUTHORIZATION).or_insert(authorization.clone());
        }
        *request.uri_mut() = absolute(url)?;
        Ok(())
    }

    async fn send_over_http2(
        &self,
        mut http2: Http2,
        url: &Url,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Reason> {
        *request.uri_mut() = absolute(url)?;
        let mut failure = match http2.try_send_request(request).await {
            Ok(response) => return Ok(response),
            Err(failure) => failure,
        };
        // hyper hands a request back only if none of it was sent, as when the server has just retired the connection.
        let unsent = failure.take_message().ok_or_else(|| lost_connection(failure.into_error()))?;
        match self.open(url).await? {
            Connection::Http2(mut http2) => http2.send_request(unsent).await.map_err(lost_connection),
            Connection::Http1(_) => Err(Reason::Connection),
        }
    }
}

fn path_and_query(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

fn absolute(url: &Url) -> Result<Uri, Reason> {
    let uri = Uri::builder().scheme(url.scheme()).authority(host_and_port(url)).path_and_query(path_and_query(url));
    uri.build().map_err(|_| Reason::UnsafeValue)
}

/// Returns every URL that a run may connect to: the base URL, the origins, and the identity providers.
fn destinations(suite: &Suite) -> Vec<Url> {
    let providers = suite.declaration.identities.values().flat_map(|identity| suite.providers_of(identity));
    suite.base_urls().map(|base| base.url().clone()).chain(providers).collect()
}
