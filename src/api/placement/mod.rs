//! Works out where each operation is sent: below the base URL, to one of the suite's origins, or nowhere. A host in the
//! description only chooses among the addresses that the suite declares, and is never sent to itself.

use std::rc::Rc;

use url::Url;

use super::operation::{Destination, Operation};
use super::servers::{Server, normalised};
use crate::text::Name;

/// What the command line and the configuration say about where the API is.
#[derive(Clone, Copy, Default)]
pub struct Placement<'p> {
    pub base_url: Option<&'p Url>,
    pub base_path: Option<&'p str>,
}

/// Where an OAuth 2 scheme's `tokenUrl` leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TokenUrl {
    /// A path below the base URL, or a whole URL on its host.
    OnTarget(String),
    /// A URL that the user has not chosen, without its user information and its query.
    Elsewhere(String),
}

/// How the description's addresses correspond to the base URL.
pub(super) struct Layout<'p> {
    placement: Placement<'p>,
    /// The hosts for which the base URL stands.
    own_hosts: Vec<String>,
    /// The server of the operations that name none.
    default: Server,
    /// Whether most paths start with the default server's prefix again, although the base URL ends with it.
    paths_repeat_the_prefix: bool,
    /// The end of the base URL's path, as far as the description's addresses start with it.
    shared: &'p str,
}

impl<'p> Placement<'p> {
    pub(super) fn base_url_path(&self) -> &'p str {
        self.base_url.map_or("", path_of)
    }

    /// Returns the server most like the base URL, or else the first.
    fn likeliest<'s>(&self, servers: impl DoubleEndedIterator<Item = &'s Server>) -> Option<&'s Server> {
        servers.rev().max_by_key(|server| (overlap(self.base_url_path(), &server.prefix), self.is_at_base(server)))
    }

    fn is_at_base(&self, server: &Server) -> bool {
        self.base_url.is_some_and(|url| server.is_at(url))
    }

    /// Sends each operation with a server of its own to the origin that has the server's host as its host or its name.
    /// An origin's URL is `None` while a variable in it is unset.
    pub fn assign_origins(&self, operations: &mut [Operation], origins: &[(&Name, Option<&Url>)]) {
        for operation in operations {
            let request = &mut operation.request;
            let pairs = request.servers.iter().flat_map(|server| origins.iter().map(move |origin| (server, origin)));
            let fitting = pairs.filter_map(|(server, &(name, url))| {
                let (path, start) = ([&server.prefix, request.route()].concat(), url.map_or("", path_of));
                let is_below = url.is_some_and(|url| server.is_at(url)) && starts_with_segments(&path, start);
                let is_named = server.host.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(name));
                (is_below || is_named).then(|| (overlap(start, &path), path, name, url))
            });
            let Some((shared, path, name, url)) = fitting.rev().max_by_key(|(shared, ..)| *shared) else { continue };
            let is_base_url = url
                .zip(self.base_url)
                .is_some_and(|(url, base)| url.origin() == base.origin() && path_of(url) == path_of(base));
            request.destination = if is_base_url { Destination::BaseUrl } else { Destination::Origin(name.clone()) };
            request.set_request_path(url.map_or("", path_of), &path[shared..]);
        }
    }
}

impl<'p> Layout<'p> {
    pub fn of(placement: Placement<'p>, top_level: &[Server], operations: &[Operation]) -> Self {
        let base = placement.base_url_path();
        let mut default = placement.likeliest(top_level.iter()).cloned().unwrap_or_default();
        default.prefix = placement.base_path.map_or(default.prefix, normalised);
        let prefix = &default.prefix;
        let repeating = operations.iter().filter(|it| starts_with_segments(it.request.route(), prefix));
        let mut layout = Self {
            placement,
            own_hosts: own_hosts(top_level, operations),
            paths_repeat_the_prefix: base.ends_with(prefix) && repeating.count() * 2 > operations.len(),
            shared: &base[base.len() - overlap(base, prefix)..],
            default,
        };
        let paths: Vec<String> =
            operations.iter().filter_map(|it| Some(layout.path_at(layout.server_for(it)?, it))).collect();
        let mut longer = suffixes(base).take_while(|end| end.len() > layout.shared.len());
        layout.shared = longer.find(|end| is_repeated(end, base, &paths)).unwrap_or(layout.shared);
        layout
    }

    /// Sets the operation's paths and its destination. Only the servers that an origin could stand for are kept in it.
    pub fn place(&self, operation: &mut Operation) {
        let Some(server) = self.server_for(operation).cloned() else {
            let request = &mut operation.request;
            let (server, path) = (&request.servers[0], [&request.servers[0].prefix, request.route()].concat());
            request.destination = Destination::Undeclared(server.host.clone().unwrap_or_default());
            request.set_request_path("", &path);
            request.whole_path = path;
            return;
        };
        let (path, base) = (self.path_at(&server, operation), self.placement.base_url_path());
        let request = &mut operation.request;
        let is_literal = !request.servers.is_empty() && self.placement.is_at_base(&server);
        let below = if is_literal && self.placement.base_path.is_none() {
            starts_with_segments(&path, base).then(|| &path[base.len()..]).ok_or("")
        } else {
            self.below_base(&path, self.prefix_of(&server))
        };
        match below {
            Ok(rest) => {
                request.set_request_path(base, rest);
                if is_literal || server.host.is_none() {
                    request.servers = Rc::default();
                }
            }
            Err(root) => {
                let url = self.placement.base_url.expect("only a base URL has a path to be outside of");
                let prefix = [root, &path[..path.len() - request.route().len()]].concat();
                let at_base = Server { host: Some(url.authority().to_owned()), prefix, ends_in_a_slash: false };
                request.servers = request.servers.iter().cloned().chain([at_base]).collect();
                request.destination = Destination::Undeclared([&url.origin().ascii_serialization(), root].concat());
                request.set_request_path("", &[root, &path].concat());
            }
        }
        request.whole_path = path;
    }

    /// Resolves a `tokenUrl` against the default server. One on a host of the API itself is moved to the target.
    pub fn token_url(&self, written: &str) -> Option<TokenUrl> {
        const NO_HOST: &str = "relative.invalid";
        let slash = if self.default.ends_in_a_slash { "/" } else { "" };
        let server = Url::parse(&format!("http://{NO_HOST}{}{slash}", self.default.prefix)).ok()?;
        let url = server.join(written).ok().filter(|url| url.has_host() && !written.trim().is_empty())?;
        if written.contains(['{', '}']) && url.host_str() == Some(NO_HOST) {
            return None;
        }
        if url.host_str() != Some(NO_HOST) && !self.is_own(&Server::parse(url.as_str())) {
            return Some(TokenUrl::Elsewhere([&url.origin().ascii_serialization(), url.path()].concat()));
        }
        let (path, base) = (url.path(), self.placement.base_url_path());
        let below = match self.placement.base_url {
            Some(_) if starts_with_segments(path, base) => Ok(&path[base.len()..]),
            Some(base_url) if base_url.origin() == url.origin() => Err(""),
            _ => self.below_base(path, ""),
        };
        let address = match below {
            Ok("") => "/".to_owned(),
            Ok(rest) => rest.to_owned(),
            Err(root) => [&self.placement.base_url?.origin().ascii_serialization(), root, path].concat(),
        };
        Some(TokenUrl::OnTarget(url.query().map_or(address.clone(), |query| format!("{address}?{query}"))))
    }

    /// Returns the part of `path` that follows the base URL. For a path that lies outside the base URL, the error is
    /// the start of the base URL's path that it would follow.
    fn below_base<'a>(&self, path: &'a str, prefix: &str) -> Result<&'a str, &'p str> {
        let base = self.placement.base_url_path();
        let shared = if starts_with_segments(path, self.shared) { self.shared.len() } else { 0 };
        match shared.max(overlap(base, prefix)) {
            0 if !self.shared.is_empty() => Err(&base[..base.len() - self.shared.len()]),
            length => Ok(&path[length..]),
        }
    }

    /// Returns the operation's server for which the base URL stands, if it has one.
    fn server_for<'a>(&'a self, operation: &'a Operation) -> Option<&'a Server> {
        match &*operation.request.servers {
            [] => Some(&self.default),
            own => self.placement.likeliest(own.iter().filter(|server| self.is_own(server))),
        }
    }

    fn is_own(&self, server: &Server) -> bool {
        server.host.as_ref().is_none_or(|host| self.own_hosts.contains(host)) || self.placement.is_at_base(server)
    }

    fn prefix_of<'a>(&'a self, server: &'a Server) -> &'a str {
        if self.placement.base_path.is_some() { &self.default.prefix } else { &server.prefix }
    }

    fn path_at(&self, server: &Server, operation: &Operation) -> String {
        let (prefix, route) = (self.prefix_of(server), operation.request.route());
        let has_prefix = self.paths_repeat_the_prefix && starts_with_segments(route, prefix);
        [if has_prefix { "" } else { prefix }, route].concat()
    }
}

/// Returns the hosts of the top-level servers or, if they have none, the hosts that every operation names.
fn own_hosts(top_level: &[Server], operations: &[Operation]) -> Vec<String> {
    let hosts = |servers: &[Server]| servers.iter().filter_map(|server| server.host.clone()).collect::<Vec<_>>();
    if top_level.iter().any(|server| server.host.is_some()) {
        return hosts(top_level);
    }
    let mut common = operations.first().map(|first| hosts(&first.request.servers)).unwrap_or_default();
    common.retain(|host| {
        operations.iter().all(|it| it.request.servers.iter().any(|server| server.host.as_ref() == Some(host)))
    });
    common
}

/// Whether the paths repeat this end of the base URL's path. Two segments are no coincidence, but one may be: a service
/// at `/gateway/users` can have a path `/users`, and an API at `/api` a path `/api/keys`.
fn is_repeated(end: &str, base: &str, paths: &[String]) -> bool {
    let rests: Vec<&str> =
        paths.iter().filter(|path| starts_with_segments(path, end)).map(|path| &path[end.len()..]).collect();
    let names_a_resource = rests.iter().any(|rest| matches!(*rest, "" | "/") || rest.starts_with("/{"));
    !rests.is_empty()
        && (end.matches('/').count() > 1 || (rests.len() * 2 >= paths.len() && (end == base || !names_a_resource)))
}

/// Returns the literal segments with which all these paths start, as long as a further literal one follows in each.
pub fn common_prefix<'o>(paths: impl Iterator<Item = &'o str> + Clone) -> &'o str {
    let first = paths.clone().next().unwrap_or_default();
    let is_literal = |rest: &str| rest.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    let starts = first.match_indices('/').map(|(end, _)| &first[..end]);
    let common = starts.take_while(|start| paths.clone().all(|path| path.strip_prefix(start).is_some_and(is_literal)));
    common.last().unwrap_or_default()
}

fn path_of(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

/// Returns the ends of a path that start at a segment, the longest first.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(start, _)| &path[start..])
}

/// Returns the length of the longest end of `base` that `path` starts with.
fn overlap(base: &str, path: &str) -> usize {
    suffixes(base).find(|end| starts_with_segments(path, end)).map_or(0, str::len)
}

fn starts_with_segments(path: &str, start: &str) -> bool {
    path.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
}

#[cfg(test)]
mod tests;
