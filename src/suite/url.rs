//! Base URLs and request paths. A URL parser repairs what it is given, so anything that it would repair is rejected:
//! the path that is sent must be the path that was declared.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, Url};

use super::secret::UNFILLED;
use super::template::{Part, Template};
use crate::syntax::{ConfigError, ConfigResult};

/// The characters to percent-encode in a value that must stay one path segment or one query value.
pub const COMPONENT_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// An http or https URL, without user information, query or trailing slash.
#[derive(Clone, Debug)]
pub struct BaseUrl(Url);

impl BaseUrl {
    pub fn parse(written: &str) -> ConfigResult<Self> {
        let written = written.trim();
        let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            ConfigError::unplaced(
                "this is not a valid http:// or https:// URL",
                "write it like http://127.0.0.1:8765 or https://staging.example.com/api",
            )
        })?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ConfigError::unplaced(
                "the URL has user information in it",
                "remove `user:password@`, and give the identity `basic: {username, password}`",
            ));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(ConfigError::unplaced(
                "the base URL has a query or a fragment",
                "put the query in each request's `path`",
            ));
        }
        reject_repairable(written)?;
        Ok(Self(url))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn path_prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Returns where this origin is after the base URL moves from `from` to `to`. The origin moves too if it belongs to
    /// the same deployment: it has the old port, and the old host, a subdomain of it, or another loopback name. Returns
    /// `None` if the origin is a subdomain and the new host is an IP address that is not loopback.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let [host, old_host, new_host] = [self, from, to].map(|base| base.0.host_str().unwrap_or_default());
        let is_local = is_loopback(&self.0) && is_loopback(&from.0);
        let below = |parent: &str| host.strip_suffix(parent)?.strip_suffix('.');
        let subdomain = below(old_host).or_else(|| below("localhost").filter(|_| is_local));
        let is_same_deployment = host == old_host || subdomain.is_some() || is_local;
        if !is_same_deployment || self.0.port_or_known_default() != from.0.port_or_known_default() {
            return Some(self.clone());
        }
        let host = match (subdomain, to.0.domain()) {
            (Some(subdomain), Some(domain)) => format!("{subdomain}.{domain}"),
            (Some(subdomain), None) if is_loopback(&to.0) => format!("{subdomain}.localhost"),
            (Some(_), None) => return None,
            // Another name for loopback may be how the target tells tenants apart.
            (None, _) if host != old_host && is_loopback(&to.0) => host.to_owned(),
            (None, _) => new_host.to_owned(),
        };
        let mut url = to.0.clone();
        url.set_host(Some(&host)).ok()?;
        match self
            .path_prefix()
            .strip_prefix(from.path_prefix())
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            Some(rest) => url.set_path(&[to.path_prefix(), rest].concat()),
            None => url.set_path(self.path_prefix()),
        }
        Some(Self(url))
    }

    /// `path` must have passed `check_path`, and must be empty or start with a slash.
    pub fn join(&self, path: &str) -> Url {
        let (route, query) = path.split_once('?').map_or((path, None), |(route, query)| (route, Some(query)));
        let mut url = self.0.clone();
        url.set_path(&[self.path_prefix(), route].concat());
        url.set_query(query);
        url
    }
}

/// Validates the URL of a login at an identity provider. Unlike a base URL, it may have a query.
pub fn check_whole_url(written: &str) -> ConfigResult<()> {
    let (base, _query) = written.split_once('?').unwrap_or((written, ""));
    if BaseUrl::parse(base)?.0.authority().contains(UNFILLED) {
        return Err(ConfigError::unplaced("a captured value may not choose the host", "write the host out"));
    }
    reject_repairable(written)
}

/// Encodes the literal parts of a template, so that it stays one segment or one query value.
pub fn encode_path_segment(written: &str) -> String {
    let mut encoded = Template::default();
    for part in Template::parts_of(written) {
        match part {
            Part::Literal(text) => {
                encoded.push(Part::Literal(&utf8_percent_encode(text, COMPONENT_ENCODE_SET).to_string()))
            }
            reference => encoded.push(reference),
        }
    }
    encoded.as_written().to_owned()
}

pub fn is_sendable_path(path: &str) -> bool {
    check_path(path).is_ok()
}

pub fn check_path(path: &str) -> ConfigResult<()> {
    const MAX_LENGTH: usize = 16 * 1024;
    let first_segment = path.split(['/', '?']).next().unwrap_or_default();
    if path.starts_with("//") || first_segment.ends_with(':') {
        return Err(ConfigError::unplaced(
            "the path is a whole URL, which could leave the target",
            "put the host in `target.base_url`, and write only what follows it here, such as /api/invoices",
        ));
    }
    if path.len() > MAX_LENGTH {
        return Err(ConfigError::unplaced(
            format!("the path is longer than the limit of {MAX_LENGTH} bytes"),
            "send that much data in a body",
        ));
    }
    if path.contains('#') {
        return Err(ConfigError::unplaced(
            "the path has a fragment, which is never sent",
            "remove it, or write a literal # as %23",
        ));
    }
    reject_repairable(path)
}

fn reject_repairable(text: &str) -> ConfigResult<()> {
    if text.contains(char::is_control) || text.trim() != text || text.contains('\u{a0}') {
        return Err(ConfigError::unplaced(
            "the path has a control character, a no-break space or a space at one end",
            "remove it, or percent-encode it if it is meant",
        ));
    }
    let path = text.split('?').next().unwrap_or_default();
    if path.contains('\\') {
        return Err(ConfigError::unplaced(
            "the path has a backslash, which would be sent as a slash",
            "write / or %5C",
        ));
    }
    if has_dot_segment(path) {
        return Err(ConfigError::unplaced(
            "the path has a dot segment (`.` or `..`, perhaps encoded), so another path would be reached",
            "write the path that is meant, without dot segments",
        ));
    }
    Ok(())
}

fn has_dot_segment(path: &str) -> bool {
    let mut decoded = path.to_owned();
    loop {
        let once_more = percent_decode_str(&decoded).decode_utf8_lossy().into_owned();
        if once_more == decoded {
            break;
        }
        decoded = once_more;
    }
    // Servlet containers drop `;parameters` before they resolve a segment.
    decoded.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_moves_with_the_deployment_that_it_is_part_of() {
        for (origin, from, to, moved) in [
            ("http://acme.localhost:1", "http://127.0.0.1:1", "http://127.0.0.1:2", "http://acme.localhost:2"),
            ("http://acme.localhost:1", "http://127.0.0.1:1", "https://pr.test", "https://acme.pr.test"),
            ("http://localhost:1", "http://127.0.0.1:1", "http://127.0.0.1:2", "http://localhost:2"),
            ("http://localhost:1", "http://127.0.0.1:1", "https://pr.test", "https://pr.test"),
            ("https://acme.a.test/v1", "https://a.test/v1", "http://127.0.0.1:2/v2", "http://acme.localhost:2/v2"),
            ("https://a.test/admin", "https://a.test/api", "https://b.test/api", "https://b.test/admin"),
            ("https://a.test/admin", "https://a.test", "https://b.test/pr", "https://b.test/pr/admin"),
            ("https://a.test:8443", "https://a.test", "https://b.test", "https://a.test:8443"),
            ("https://mega.test", "https://a.test", "https://b.test", "https://mega.test"),
            ("https://acme.a.test", "https://a.test", "http://10.0.0.1", ""),
        ] {
            let [origin, from, to] = [origin, from, to].map(|url| BaseUrl::parse(url).unwrap());
            assert_eq!(origin.moved(&from, &to).as_ref().map_or("", BaseUrl::as_str), moved);
        }
    }
}
