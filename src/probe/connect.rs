//! The connection details that the reqwest client and the HTTP/1.1 pool share.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::observation::Reason;

/// RFC 6761 makes `acme.localhost` loopback, but many resolvers would ask the network.
pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Recognises a TLS or DNS failure. Only a code is returned, because the messages quote the URL and its query.
pub fn transport_failure(error: &(dyn std::error::Error + 'static)) -> Option<Reason> {
    let mut cause = Some(error);
    while let Some(current) = cause {
        if current.is::<rustls::Error>() {
            return Some(Reason::Tls);
        }
        if current.to_string() == "dns error" {
            return Some(Reason::Dns);
        }
        // An `io::Error` skips the error it wraps when asked for its source.
        cause = match current.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => current.source(),
        };
    }
    None
}
