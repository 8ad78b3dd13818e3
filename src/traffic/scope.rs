//! Which URLs are the target's, and how an address in a header moves from one origin to another.

use url::{Position, Url};

use crate::suite::{BaseUrl, is_loopback};

/// All names for loopback count as one host, since people type `localhost` and `127.0.0.1` for the same server.
pub fn is_same_server(a: &Url, b: &Url) -> bool {
    let is_same_host = a.host() == b.host() || (is_loopback(a) && is_loopback(b));
    is_same_host && a.port_or_known_default() == b.port_or_known_default()
}

/// Returns the path and query that follow the base URL, or `None` if the URL is not below it.
pub fn path_below(base: &BaseUrl, url: &Url) -> Option<String> {
    let rest = url[Position::BeforePath..Position::AfterQuery].strip_prefix(base.path_prefix())?;
    let is_below = is_same_server(base.url(), url) && (rest.is_empty() || rest.starts_with(['/', '?']));
    is_below.then(|| if rest.starts_with('/') { rest.to_owned() } else { format!("/{rest}") })
}

/// If `address` is an absolute URL on the origin of `from`, returns it on the origin of `to`, with the rest as written.
pub fn moved_to_origin(address: &str, from: &Url, to: &Url) -> Option<String> {
    let (_, after_scheme) = address.split_once("://")?;
    let rest = after_scheme.find(['/', '?', '#']).map_or("", |start| &after_scheme[start..]);
    let url = Url::parse(address).ok()?;
    (url.scheme() == from.scheme() && is_same_server(&url, from)).then(|| to.origin().ascii_serialization() + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_the_targets_by_its_server_and_whole_segments() {
        for (base, url, path) in [
            ("http://127.0.0.1:1", "http://localhost:1/a?b=c#d", Some("/a?b=c")),
            ("http://localhost:1/api", "http://[::1]:1/api/a%2Fb", Some("/a%2Fb")),
            ("https://a.test/api/", "https://A.test:443/api?b", Some("/?b")),
            ("https://a.test/api", "https://a.test/apidocs", None),
            ("https://a.test", "http://a.test/", None),
            ("https://a.test", "https://cdn.a.test/", None),
            ("http://127.0.0.1:1", "http://127.0.0.1:2/", None),
            ("http://127.0.0.1:1", "data:text/plain,a", None),
        ] {
            assert_eq!(path_below(&BaseUrl::parse(base).unwrap(), &url.parse().unwrap()).as_deref(), path, "{url}");
        }
    }

    #[test]
    fn only_an_absolute_address_on_the_origin_moves() {
        let [from, to] = ["https://a.test/api", "http://127.0.0.1:1"].map(|url| url.parse().unwrap());
        for (address, moved) in [
            ("https://a.test", Some("http://127.0.0.1:1")),
            ("https://a.test:443/x/../y?z='#f", Some("http://127.0.0.1:1/x/../y?z='#f")),
            ("https://a.test.b.test/", None),
            ("/next?to=https://a.test/", None),
            ("null", None),
        ] {
            assert_eq!(moved_to_origin(address, &from, &to).as_deref(), moved, "{address}");
        }
    }
}
