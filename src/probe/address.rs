//! Works out the URL of a request. Whatever a target has said, the URL stays on an origin that the suite names.

use url::{Position, Url};

use super::fill::{Filler, Place};
use crate::observation::Reason;
use crate::suite::{BaseUrl, Part, Request, Suite, is_sendable_path};

pub fn url_of(suite: &Suite, request: &Request, filler: Filler<'_>) -> Result<Url, Reason> {
    let (base_url, written) = (suite.base_url_for(request, filler.caller), request.path.as_written());
    let first = request.path.parts().next().filter(|part| matches!(part, Part::Variable(_)) && !request.absolute);
    let inserted = first.map(|part| filler.inserted(part)).transpose()?.flatten();
    if let Some((address, given_to)) = inserted.and_then(|it| Some((it.address?, it.given_to))) {
        let rest = written.split_once('}').map_or("", |(_, rest)| rest);
        let home = given_to.map(|identity| own_base_url(suite, identity));
        return at_captured_address(suite, base_url, home, &address, &filler.text(rest, Place::Url)?);
    }
    let path = filler.text(written, Place::Url)?;
    let own_path = if request.absolute {
        path.split_once("://").map_or("", |(_, rest)| rest.find('/').map_or("", |slash| &rest[slash..]))
    } else {
        &path
    };
    if path != written && !is_sendable_path(own_path) {
        Err(Reason::UnsafeValue)
    } else if request.absolute {
        path.parse().map_err(|_| Reason::UnsafeValue)
    } else if first.is_some() && !path.starts_with('/') {
        Ok(base_url.join(&format!("/{path}")))
    } else {
        Ok(base_url.join(&path))
    }
}

fn own_base_url(suite: &Suite, identity: usize) -> &BaseUrl {
    suite.declaration.identities[identity].origin.as_ref().map_or(&suite.base_url, |origin| &suite.origins[origin])
}

/// Appends `rest` to the address. An address below `home`, the base URL of the identity that was given it, moves to the
/// sender's, as a declared path would. Any other names a place of its own, such as a file service, and stays there.
fn at_captured_address(
    suite: &Suite,
    base_url: &BaseUrl,
    home: Option<&BaseUrl>,
    address: &Url,
    rest: &str,
) -> Result<Url, Reason> {
    let below = |base: &BaseUrl| {
        let path = address.path().strip_prefix(base.path_prefix()).filter(|it| it.is_empty() || it.starts_with('/'));
        path.filter(|_| address.origin() == base.url().origin())
    };
    let (base_url, route) = match home.and_then(below) {
        _ if address.origin() == base_url.url().origin() => (base_url, address.path().to_owned()),
        Some(path) => (base_url, [base_url.path_prefix(), path].concat()),
        None => {
            let declared = suite.base_urls().find(|base| below(base).is_some()).ok_or(Reason::OtherOrigin)?;
            (declared, address.path().to_owned())
        }
    };
    let (more_route, more_query) = rest.split_once('?').unwrap_or((rest, ""));
    let route = [if more_route.starts_with('/') { route.trim_end_matches('/') } else { &route }, more_route].concat();
    if !is_sendable_path(&route) || !address[Position::BeforeUsername..Position::BeforeHost].is_empty() {
        return Err(Reason::UnsafeValue);
    }
    let mut url = base_url.url().clone();
    url.set_path(&route);
    url.set_query(Some(&[address.query().unwrap_or_default(), more_query].join("&")));
    // The address may repeat the credential of the identity that was given it.
    let identities = || suite.declaration.identities.values();
    remove_from_query(&mut url, |name| identities().any(|identity| identity.query.contains_key(name)));
    Ok(url)
}

/// Leaves the other parameters exactly as they are spelled.
pub fn remove_from_query(url: &mut Url, is_removed: impl Fn(&str) -> bool) {
    let is_kept = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| !is_removed(&name));
    let kept = url.query().unwrap_or_default().split('&').filter(is_kept).collect::<Vec<_>>().join("&");
    url.set_query(Some(&*kept).filter(|kept| !kept.is_empty()));
}
