//! The HTTP clients of the recorder and the language model. They follow no redirect and never try again.

use std::net::SocketAddr;
use std::time::Duration;

use url::Url;

use super::connect::LOOPBACK;
use super::tls::Trust;
use super::transport_failure::transport_failure;
use crate::error::{Error, Result};
use crate::observation::Reason;
use crate::suite::{Suite, is_loopback};

/// Builds a client for a server that is not a target, such as a language model's.
pub fn client_for(url: &Url) -> Result<reqwest::Client> {
    let tls = Trust::new(Vec::new(), url.scheme() == "https")?.config(None, &Default::default())?;
    build(builder(tls, url))
}

/// Builds a client that passes another program's requests on to the base URL. It speaks only HTTP/1.1, in which a
/// connection can be upgraded.
pub fn forwarding_client(suite: &Suite) -> Result<reqwest::Client> {
    // Some servers close an idle connection after two seconds, and a request that is sent just then is lost.
    const MAX_IDLE: Duration = Duration::from_secs(1);
    let url = suite.base_url.url();
    let mut tls = Trust::of(suite, url.scheme() == "https")?.config(None, &suite.values)?;
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    build(builder(tls, url).http1_only().pool_idle_timeout(MAX_IDLE))
}

/// Says why a request got no answer, without quoting its URL.
pub fn failure_reason(error: &reqwest::Error) -> Reason {
    transport_failure(error).unwrap_or(if error.is_connect() { Reason::Connect } else { Reason::Connection })
}

fn builder(tls: rustls::ClientConfig, url: &Url) -> reqwest::ClientBuilder {
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .referer(false)
        .retry(reqwest::retry::never())
        .http1_title_case_headers()
        .tls_backend_preconfigured(tls);
    if is_loopback(url) {
        builder = builder.no_proxy();
        let loopback = LOOPBACK.map(|ip| SocketAddr::new(ip, 0));
        if let Some(name) = url.domain() {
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
