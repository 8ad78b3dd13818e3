//! Reads the servers that a description, a path or an operation names.

use url::Url;

use super::node::Node;
use super::references::{Fields, Resolver, plain_fields, text_at};
use crate::error::Result;

const MAX_PREFIX_LENGTH: usize = 512;
/// The variables in a server's host multiply, so only this many of their combinations are kept.
const MAX_HOSTS_OF_A_SERVER: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Server {
    /// The host in lower case, with any port but the scheme's own. A relative URL has none.
    pub host: Option<String>,
    /// The path, with one slash before each segment and none after the last. It may be empty.
    pub prefix: String,
    /// A relative URL replaces the last segment of the path, unless a slash follows that.
    pub ends_in_a_slash: bool,
}

impl Server {
    pub fn parse(url: &str) -> Self {
        let url = url.trim().split(['?', '#']).next().unwrap_or_default();
        let (scheme, after_scheme) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme, Some(rest)),
            None => ("", url.strip_prefix("//")),
        };
        let rest = after_scheme.unwrap_or(url);
        let (first, path) = rest.split_once('/').unwrap_or((rest, ""));
        let ends_in_a_domain = first.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
        let is_host = after_scheme.is_some() || ends_in_a_domain || first.contains([':', '{']) || first == "localhost";
        let host = first.rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
        let own_port = if scheme.eq_ignore_ascii_case("http") { ":80" } else { ":443" };
        // A host that is one variable without a value stands for wherever the API is deployed.
        let is_open = host.is_empty() || (host.starts_with('{') && !host.contains('.'));
        Self {
            host: (is_host && !is_open).then(|| host.strip_suffix(own_port).unwrap_or(&host).to_owned()),
            prefix: normalised(if is_host { path } else { rest }),
            ends_in_a_slash: url.ends_with('/'),
        }
    }

    pub fn is_at(&self, url: &Url) -> bool {
        self.host.as_deref() == Some(url.authority())
    }
}

/// Returns what `basePath` or `servers` names at this level of the description. `base` is the base URL's path.
pub fn servers_in<'t>(fields: &Fields<'t>, resolver: &mut Resolver<'t>, base: &str) -> Result<Vec<Server>> {
    let host = || Server::parse(&format!("//{}", text_at(fields, "host").unwrap_or_default()));
    let (source, servers) = match (text_at(fields, "basePath"), fields.get("servers")) {
        (Some(path), _) => {
            (&fields["basePath"], vec![Server { prefix: normalised(&path), ends_in_a_slash: true, ..host() }])
        }
        (None, Some(list)) => {
            let mut servers = Vec::new();
            for server in resolver.items(list, "`servers`")? {
                let urls = urls_of(&resolver.fields(&server, "a server")?, base);
                servers.extend(urls.iter().map(|url| Server::parse(url)));
            }
            (list, servers)
        }
        (None, None) => return Ok(Vec::from_iter(fields.contains_key("host").then(host))),
    };
    if servers.iter().any(|server| server.prefix.len() > MAX_PREFIX_LENGTH) {
        let cause = format!("this prefix is longer than the limit of {MAX_PREFIX_LENGTH} bytes");
        return Err(source.error(cause, "pass --base-path"));
    }
    Ok(servers)
}

/// Returns the URLs that a server stands for. A variable takes the value that appears in the base URL's path, or else
/// its default. One in the host then takes each of its other values too.
fn urls_of(server: &Fields, base: &str) -> Vec<String> {
    let mut urls = Vec::from_iter(text_at(server, "url"));
    for (name, variable) in server.get("variables").map(plain_fields).unwrap_or_default() {
        let (placeholder, variable) = (format!("{{{name}}}"), plain_fields(&variable));
        let choices: Vec<String> =
            variable.get("enum").and_then(Node::items).iter().flatten().filter_map(Node::text).collect();
        let in_base = choices.iter().find(|choice| !choice.is_empty() && base.split('/').any(|it| it == *choice));
        let Some(first) = in_base.cloned().or_else(|| text_at(&variable, "default")).or(choices.first().cloned())
        else {
            continue;
        };
        let is_in_host = urls.first().and_then(|url| url.split_once(&placeholder)).is_some_and(|(before, _)| {
            !before.split_once("//").map_or(before, |(_, after_scheme)| after_scheme).contains('/')
        });
        let others = choices.iter().filter(|choice| is_in_host && **choice != first);
        let fill = |url: &String, value: &String| {
            let mut url = url.replacen(&placeholder, value, 2);
            url.truncate(url.floor_char_boundary(8 * MAX_PREFIX_LENGTH));
            url
        };
        let filled = [&first].into_iter().chain(others).flat_map(|value| urls.iter().map(move |url| fill(url, value)));
        urls = filled.take(MAX_HOSTS_OF_A_SERVER).collect();
    }
    urls
}

/// Returns the path with one slash before each segment and none after the last. It may be empty.
pub fn normalised(path: &str) -> String {
    path.trim().split('/').filter(|segment| !matches!(*segment, "" | ".")).flat_map(|segment| ["/", segment]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_a_host_and_a_prefix() {
        for (url, host, prefix) in [
            ("https://ann:hunter@Files.Test:443/v1/", "files.test", "/v1"),
            ("http://files.test:443", "files.test:443", ""),
            ("//files.test/v1", "files.test", "/v1"),
            ("files.test/v1", "files.test", "/v1"),
            ("https://{tenant}.files.test", "{tenant}.files.test", ""),
            ("https://{host}/v1", "", "/v1"),
            ("{server}", "", ""),
            ("./v1", "", "/v1"),
            ("v1.2/a", "", "/v1.2/a"),
        ] {
            let server = Server::parse(url);
            assert_eq!((server.host.as_deref().unwrap_or_default(), &*server.prefix), (host, prefix), "{url}");
        }
    }
}
