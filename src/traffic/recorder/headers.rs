//! The only changes that the recorder makes to headers.

use hyper::HeaderMap;
use hyper::header::{HOST, HeaderName, LOCATION, ORIGIN, REFERER};
use url::Url;

use crate::suite::is_loopback;
use crate::traffic::scope::moved_to_origin;

/// These describe one connection, and the recorder has its own to each side.
const CONNECTION_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "upgrade", "http2-settings"];

/// Returns the origin by which the client reached the recorder, if that is a name for loopback. Another site can point
/// its own name at 127.0.0.1, and its pages could then read the target's answers.
pub fn own_origin(headers: &HeaderMap) -> Option<Url> {
    let [host] = headers.get_all(HOST).iter().collect::<Vec<_>>()[..] else { return None };
    let host = host.to_str().ok().filter(|host| !host.contains(['@', '/', '\\', '?', '#']))?;
    Url::parse(&format!("http://{host}")).ok().filter(is_loopback)
}

pub fn prepare_request(headers: &mut HeaderMap, own: &Url, target: &Url, is_upgrade: bool) {
    // The client writes the target's `Host` from the URL.
    headers.remove(HOST);
    move_address(headers, ORIGIN, own, target);
    move_address(headers, REFERER, own, target);
    remove_connection_headers(headers, is_upgrade);
}

pub fn prepare_answer(headers: &mut HeaderMap, own: &Url, target: &Url, is_upgrade: bool) {
    move_address(headers, LOCATION, target, own);
    remove_connection_headers(headers, is_upgrade);
}

fn move_address(headers: &mut HeaderMap, name: HeaderName, from: &Url, to: &Url) {
    if let Some(value) = headers.get_mut(name)
        && let Some(moved) = value.to_str().ok().and_then(|address| moved_to_origin(address, from, to)?.parse().ok())
    {
        *value = moved;
    }
}

fn remove_connection_headers(headers: &mut HeaderMap, is_upgrade: bool) {
    for name in CONNECTION_HEADERS.into_iter().filter(|_| !is_upgrade) {
        headers.remove(name);
    }
}
