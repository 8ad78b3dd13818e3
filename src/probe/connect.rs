//! Opens a stream to an origin: over TCP, through the proxy that the environment names, and inside TLS for https.

use std::future::{Ready, ready};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, BufWriter};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tower_service::Service;
use url::{Host, Position, Url};

use super::transport_failure::transport_failure;
use crate::observation::Reason;
use crate::suite::is_loopback;

/// RFC 6761 makes `acme.localhost` loopback, but many resolvers would ask the network.
pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// Keeps a firewall from forgetting a connection that is idle during a long wait.
const TCP_KEEPALIVE: Duration = Duration::from_secs(15);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

pub enum Protocol {
    Http1,
    Http2,
}

pub struct Proxy {
    /// The proxy's address, without its credentials.
    pub url: Url,
    pub authorization: Option<HeaderValue>,
}

impl Proxy {
    /// Returns the proxy that the environment names for this URL. Loopback has none.
    pub fn of(url: &Url) -> Option<Self> {
        let origin = Some(url).filter(|url| !is_loopback(url))?.origin().ascii_serialization();
        let proxy = Matcher::from_env().intercept(&origin.parse().ok()?)?;
        Some(Self { url: proxy.uri().to_string().parse().ok()?, authorization: proxy.basic_auth().cloned() })
    }

    async fn open(&self, tls: &ClientConfig) -> Result<Stream, Reason> {
        match self.url.scheme() {
            "http" => tcp(&self.url).await,
            "https" => {
                // The proxy is spoken to in HTTP/1.1, so it must not be offered HTTP/2.
                let mut tls = tls.clone();
                tls.alpn_protocols.clear();
                Ok(Box::new(secure(tcp(&self.url).await?, &self.url, Arc::new(tls)).await?))
            }
            _ => Err(Reason::Connect),
        }
    }

    async fn tunnel(&self, stream: Stream, to: &Url) -> Result<Stream, Reason> {
        let mut tunnel = Tunnel::new(Uri::default(), AlreadyOpen(Some(stream)));
        if let Some(authorization) = &self.authorization {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        let origin = to.origin().ascii_serialization().parse().map_err(|_| Reason::Connect)?;
        Ok(tunnel.call(origin).await.map_err(|error| not_connected(&error))?.into_inner())
    }
}

/// Returns the stream and the protocol that the server chose. For plain HTTP through a proxy, the stream ends at the proxy.
pub async fn open(url: &Url, proxy: Option<&Proxy>, tls: &Arc<ClientConfig>) -> Result<(Stream, Protocol), Reason> {
    let mut stream = match proxy {
        Some(proxy) => proxy.open(tls).await?,
        None => tcp(url).await?,
    };
    if url.scheme() != "https" {
        return Ok((stream, Protocol::Http1));
    }
    if let Some(proxy) = proxy {
        stream = proxy.tunnel(stream, url).await?;
    }
    // The buffer turns the `writev` of rustls into a `send`, which costs the kernel less.
    let stream = secure(BufWriter::new(stream), url, tls.clone()).await?;
    let protocol = if stream.get_ref().1.alpn_protocol() == Some(b"h2") { Protocol::Http2 } else { Protocol::Http1 };
    Ok((Box::new(stream), protocol))
}

/// Unlike `Url::authority`, this leaves out a user name and a password.
pub fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

async fn tcp(url: &Url) -> Result<Stream, Reason> {
    let connect = async |address: String| {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_keepalive(Some(TCP_KEEPALIVE));
        let uri = format!("http://{address}").parse().map_err(|_| Reason::Connect)?;
        let stream = connector.call(uri).await.map_err(|error| not_connected(&error))?;
        Ok(Box::new(stream.into_inner()) as Stream)
    };
    let (host, port) = url.host().zip(url.port_or_known_default()).ok_or(Reason::Connect)?;
    if url.domain().is_none() || !is_loopback(url) {
        return connect(format!("{host}:{port}")).await;
    }
    let [first, second] = LOOPBACK.map(|ip| SocketAddr::new(ip, port).to_string());
    match connect(first).await {
        Err(_) => connect(second).await,
        connected => connected,
    }
}

async fn secure<S: Duplex>(stream: S, url: &Url, tls: Arc<ClientConfig>) -> Result<TlsStream<S>, Reason> {
    let name = match url.host().ok_or(Reason::Connect)? {
        Host::Domain(name) => ServerName::try_from(name.to_owned()).map_err(|_| Reason::Connect)?,
        Host::Ipv4(address) => IpAddr::V4(address).into(),
        Host::Ipv6(address) => IpAddr::V6(address).into(),
    };
    TlsConnector::from(tls).connect(name, stream).await.map_err(|error| not_connected(&error))
}

fn not_connected(error: &(dyn std::error::Error + 'static)) -> Reason {
    transport_failure(error).unwrap_or(Reason::Connect)
}

/// `Tunnel` asks a connector for its stream to the proxy. This one hands over a stream that is open already.
struct AlreadyOpen(Option<Stream>);

impl Service<Uri> for AlreadyOpen {
    type Response = TokioIo<Stream>;
    type Error = &'static str;
    type Future = Ready<Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(self.0.take().map(TokioIo::new).ok_or("the stream is in use"))
    }
}
