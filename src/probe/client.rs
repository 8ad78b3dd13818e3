//! HTTP clients that send exactly what they are given, once, to the declared hosts only.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::time::Duration;

use hyper::Response;
use hyper::body::Bytes;
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use super::connect::{LOOPBACK, transport_failure};
use super::http1::Http1Pool;
use super::tls::Trust;
use crate::error::{Error, Result};
use crate::observation::Reason;
use crate::suite::{Suite, is_loopback};

/// A client certificate belongs to a connection, so each identity that has one has its own clients.
pub struct Clients {
    http1: Http1Pool,
    /// The hosts and ports that plain HTTP reaches without a proxy.
    http1_origins: BTreeSet<String>,
    /// Keyed by the index of the identity with a certificate, if any, and by whether the client may use a proxy.
    clients: HashMap<(Option<usize>, bool), reqwest::Client>,
    /// The proxies in use, without their credentials.
    pub proxies: BTreeSet<String>,
}

impl Clients {
    pub fn new(suite: &Suite) -> Result<Self> {
        let urls = destinations(suite);
        let trust = Trust::of(suite, urls.iter().any(|url| url.scheme() == "https"))?;
        let routes: BTreeSet<bool> = urls.iter().filter(|url| !is_http1(url)).map(|url| !is_loopback(url)).collect();
        let identities = suite.declaration.identities.iter().enumerate();
        let certified =
            identities.filter_map(|(index, (name, identity))| Some((index, name, identity.client_cert.as_ref()?)));
        let mut clients = HashMap::new();
        for holder in certified.map(Some).chain([None]) {
            let tls = trust.config(holder.map(|(_, name, pair)| (name, pair)), &suite.values)?;
            for &may_proxy in &routes {
                clients.insert(
                    (holder.map(|(index, ..)| index), may_proxy),
                    build(builder(tls.clone(), may_proxy, &urls))?,
                );
            }
        }
        let http1_origins = urls.iter().filter(|url| is_http1(url)).map(|url| url.authority().to_owned()).collect();
        Ok(Self {
            http1: Http1Pool::default(),
            http1_origins,
            clients,
            proxies: urls.iter().filter_map(proxy_for).collect(),
        })
    }

    /// Sends the request once, and passes the response to `read`. Returns any bytes seen after its end.
    pub async fn exchange(
        &self,
        identity: Option<usize>,
        outgoing: reqwest::Request,
        read: impl AsyncFnOnce(&Url, Response<reqwest::Body>) -> std::result::Result<(), Reason>,
    ) -> std::result::Result<Bytes, Reason> {
        if outgoing.url().scheme() == "http" && self.http1_origins.contains(outgoing.url().authority()) {
            return self.http1.exchange(outgoing, read).await;
        }
        let (url, may_proxy) = (outgoing.url().clone(), !is_loopback(outgoing.url()));
        let client = self.clients.get(&(identity, may_proxy)).unwrap_or_else(|| &self.clients[&(None, may_proxy)]);
        let response = Box::pin(client.execute(outgoing)).await.map_err(|error| failure_reason(&error))?;
        read(&url, response.into()).await.map(|()| Bytes::new())
    }
}

/// Builds a client for a server that is not a target, such as a language model's.
pub fn client_for(url: &Url) -> Result<reqwest::Client> {
    let tls = Trust::new(Vec::new(), url.scheme() == "https")?.config(None, &Default::default())?;
    build(builder(tls, !is_loopback(url), std::slice::from_ref(url)))
}

/// Builds a client that passes another program's requests on to the base URL. It speaks only HTTP/1.1, in which a
/// connection can be upgraded.
pub fn forwarding_client(suite: &Suite) -> Result<reqwest::Client> {
    // Some servers close an idle connection after two seconds, and a request that is sent just then is lost.
    const MAX_IDLE: Duration = Duration::from_secs(1);
    let url = suite.base_url.url();
    let mut tls = Trust::of(suite, url.scheme() == "https")?.config(None, &suite.values)?;
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    build(builder(tls, !is_loopback(url), std::slice::from_ref(url)).http1_only().pool_idle_timeout(MAX_IDLE))
}

/// Says why a request got no answer, without quoting its URL.
pub fn failure_reason(error: &reqwest::Error) -> Reason {
    transport_failure(error).unwrap_or(if error.is_connect() { Reason::Connect } else { Reason::Connection })
}

fn is_http1(url: &Url) -> bool {
    url.scheme() == "http" && proxy_for(url).is_none()
}

/// Returns every URL that a run may connect to: the base URL, the origins, and the identity providers.
fn destinations(suite: &Suite) -> Vec<Url> {
    let providers = suite.declaration.identities.values().flat_map(|identity| suite.providers_of(identity));
    suite.base_urls().map(|base| base.url().clone()).chain(providers).collect()
}

fn proxy_for(url: &Url) -> Option<String> {
    let origin = Some(url).filter(|url| !is_loopback(url))?.origin().ascii_serialization();
    let proxy = Matcher::from_env().intercept(&origin.parse().ok()?)?;
    proxy.uri().authority()?.as_str().rsplit('@').next().map(str::to_owned)
}

fn builder(tls: rustls::ClientConfig, may_proxy: bool, urls: &[Url]) -> reqwest::ClientBuilder {
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .referer(false)
        .retry(reqwest::retry::never())
        .http1_title_case_headers()
        .tls_backend_preconfigured(tls);
    if !may_proxy {
        builder = builder.no_proxy();
        let loopback = LOOPBACK.map(|ip| SocketAddr::new(ip, 0));
        for name in urls.iter().filter(|url| is_loopback(url)).filter_map(Url::domain) {
            builder = builder.resolve_to_addrs(name, &loopback);
        }
    }
    builder
}

fn build(builder: reqwest::ClientBuilder) -> Result<reqwest::Client> {
    builder.build().map_err(|error| {
        Error::new(format!("cannot set up the HTTP client: {}", error.without_url()), "check the proxy variables")
    })
}
