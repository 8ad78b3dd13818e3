//! Works out the path prefix under which an operation is served. Only the path of a server's URL is ever used.

use url::Url;

use super::Operation;
use super::node::Node;
use super::references::{Fields, Resolver, plain_fields, text_at};
use crate::error::Result;

const MAX_PREFIX_LENGTH: usize = 512;

/// What the command line and the configuration say about where the API is.
#[derive(Clone, Copy, Default)]
pub struct Placement<'p> {
    pub base_url: Option<&'p Url>,
    pub base_path: Option<&'p str>,
}

impl Placement<'_> {
    /// Returns the prefix from `servers` or `basePath`, if this level of the description has either. Among several
    /// servers, the one most like the base URL is chosen, or else the first.
    pub(super) fn prefix_in<'t>(&self, fields: &Fields<'t>, resolver: &mut Resolver<'t>) -> Result<Option<String>> {
        let Some((source, prefix)) = self.source_and_prefix(fields, resolver)? else { return Ok(None) };
        match source.filter(|_| prefix.len() > MAX_PREFIX_LENGTH) {
            Some(source) => Err(source.error(
                format!("this prefix is longer than the limit of {MAX_PREFIX_LENGTH} bytes"),
                "pass --base-path",
            )),
            None => Ok(Some(prefix)),
        }
    }

    fn source_and_prefix<'f, 't>(
        &self,
        fields: &'f Fields<'t>,
        resolver: &mut Resolver<'t>,
    ) -> Result<Option<(Option<&'f Node<'t>>, String)>> {
        if let Some(base_path) = self.base_path.map(str::to_owned).or_else(|| text_at(fields, "basePath")) {
            return Ok(Some((fields.get("basePath").filter(|_| self.base_path.is_none()), normalised(&base_path))));
        }
        let Some(servers) = fields.get("servers") else { return Ok(None) };
        let mut urls = Vec::new();
        for server in resolver.items(servers, "`servers`")? {
            urls.extend(self.url_of(&resolver.fields(&server, "a server")?));
        }
        let similarity = |url: &&String| {
            let same_origin =
                Url::parse(url).ok().zip(self.base_url).is_some_and(|(url, base)| url.origin() == base.origin());
            (overlap(self.base_url_path(), &path_of(url)), same_origin)
        };
        Ok(urls.iter().rev().max_by_key(similarity).map(|url| (Some(servers), path_of(url))))
    }

    /// Sets each operation's `request_path` and `url_path`, so that the base URL's path is not repeated.
    pub(super) fn place(&self, operations: Vec<(String, Operation)>) -> Vec<Operation> {
        let base = self.base_url_path();
        let repeats_base = |operation: &Operation| starts_with_segments(&operation.request.whole_path, base);
        // A description may write the base URL's path into its own paths, except for a few such as /health.
        let is_in_the_paths =
            operations.iter().filter(|(_, operation)| repeats_base(operation)).count() * 2 >= operations.len();
        let placed = |(prefix, mut operation): (String, Operation)| {
            let doubled = match overlap(base, &prefix) {
                0 if is_in_the_paths && repeats_base(&operation) => base.len(),
                shared => shared,
            };
            let request = &mut operation.request;
            request.request_path = request.whole_path[doubled..].to_owned();
            request.url_path = [base, &request.request_path].concat();
            operation
        };
        operations.into_iter().map(placed).collect()
    }

    /// Returns a server's URL. Each variable takes the value that appears in the base URL, or else its default.
    fn url_of(&self, server: &Fields) -> Option<String> {
        let mut url = text_at(server, "url")?;
        for (name, variable) in server.get("variables").map(plain_fields).unwrap_or_default() {
            let variable = plain_fields(&variable);
            let choices: Vec<String> =
                variable.get("enum").and_then(Node::items).iter().flatten().filter_map(Node::text).collect();
            let chosen = choices
                .iter()
                .find(|choice| !choice.is_empty() && self.base_url_path().split('/').any(|segment| segment == *choice));
            if let Some(value) =
                chosen.cloned().or_else(|| text_at(&variable, "default")).or_else(|| choices.first().cloned())
            {
                url = url.replacen(&format!("{{{name}}}"), &value, 2);
            }
            url.truncate(url.floor_char_boundary(8 * MAX_PREFIX_LENGTH));
        }
        Some(url)
    }

    fn base_url_path(&self) -> &str {
        self.base_url.map_or("", |url| url.path().trim_end_matches('/'))
    }
}

fn path_of(url: &str) -> String {
    let url = url.trim().split(['?', '#']).next().unwrap_or_default();
    let after_scheme = url.split_once("://").map(|(_, rest)| rest).or(url.strip_prefix("//"));
    let rest = after_scheme.unwrap_or(url);
    let (first, path) = rest.split_once('/').unwrap_or((rest, ""));
    let ends_in_a_domain = first.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
    let is_host = after_scheme.is_some() || ends_in_a_domain || first.contains([':', '{']) || first == "localhost";
    normalised(if is_host { path } else { rest })
}

/// Returns the path with one slash before each segment and none after the last. It may be empty.
fn normalised(path: &str) -> String {
    path.trim().split('/').filter(|segment| !matches!(*segment, "" | ".")).flat_map(|segment| ["/", segment]).collect()
}

/// Returns the length of the longest suffix of the base URL's path that `prefix` starts with.
fn overlap(base: &str, prefix: &str) -> usize {
    let mut ends = base.match_indices('/').map(|(start, _)| &base[start..]);
    ends.find(|end| starts_with_segments(prefix, end)).map_or(0, str::len)
}

fn starts_with_segments(path: &str, start: &str) -> bool {
    path.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
