//! The `METHOD /path` by which a suite names one operation. Unlike a pattern it is no prefix and has no wildcard, so it
//! cannot take in a route that is added later.

use std::collections::HashMap;

use crate::api::{Operation, Piece, is_sendable_method, pieces};

/// Whether the text has the form of an operation's name.
pub fn is_operation_name(written: &str) -> bool {
    split(written)
        .is_some_and(|(method, path)| path.starts_with('/') && is_sendable_method(&method.to_ascii_uppercase()))
}

/// Whether `written` names the operation. The method may have any letter case, the path may include or omit the
/// server's prefix, and its parameters may have other names.
pub fn names_operation(written: &str, operation: &Operation) -> bool {
    let Some((method, path)) = split(written) else { return false };
    method.eq_ignore_ascii_case(&operation.request.method)
        && operation.request.spellings().iter().any(|spelling| is_same_path(path, spelling.trim()))
}

/// Returns a function that finds the one operation that a name stands for. Where `names_operation` accepts several, as
/// with `/a/{id}` and `/a/{name}`, the one that is spelled so wins, and otherwise the first.
pub fn operation_finder(operations: &[Operation]) -> impl Fn(&str) -> Option<usize> {
    let by_name: HashMap<&str, usize> = operations.iter().enumerate().map(|(index, it)| (&*it.name, index)).collect();
    move |written| {
        let (method, path) = split(written)?;
        let exact = by_name.get(written).or_else(|| by_name.get(&*format!("{} {path}", method.to_ascii_uppercase())));
        exact.copied().or_else(|| operations.iter().position(|operation| names_operation(written, operation)))
    }
}

fn split(written: &str) -> Option<(&str, &str)> {
    let (method, path) = written.trim().split_once(char::is_whitespace)?;
    Some((method, path.trim_start()))
}

fn is_same_path(one: &str, other: &str) -> bool {
    let unnamed = |piece| match piece {
        Piece::Literal(text) => Ok(text),
        Piece::Parameter(parameter) => Err(parameter.location),
    };
    pieces(one).map(unnamed).eq(pieces(other).map(unnamed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Effect, RequestTemplate, Security};

    fn get(path: &str) -> Operation {
        let mut request = RequestTemplate::default();
        (request.method, request.path, request.whole_path) = ("GET".into(), path.into(), format!("/v1{path}"));
        Operation { name: format!("GET {path}").into(), request, effect: Effect::Read, security: Security::Unstated }
    }

    #[test]
    fn a_name_stands_for_one_operation() {
        let paths = ["/a/{id}", "/a/{name}", "/a/{key+}", "/b#x", "/b?c=${d}", "/two words ", "/v1/e", "/e"];
        let operations = paths.map(get);
        let find = operation_finder(&operations);
        for (written, path) in [
            ("GET /a/{name}", Some("/a/{name}")),
            (" get  /a/{name} ", Some("/a/{name}")),
            ("GET /v1/a/{other}", Some("/a/{id}")),
            ("GET /a/{*rest}", Some("/a/{key+}")),
            ("GET /b#x", Some("/b#x")),
            ("GET /b?c=${d}", Some("/b?c=${d}")),
            ("GET /two words", Some("/two words ")),
            ("GET /v1/e", Some("/v1/e")),
            ("PUT /a/{id}", None),
            ("GET /a", None),
            ("GET /a/*", None),
            ("GET /a/7", None),
            ("GET /b", None),
            ("/e", None),
        ] {
            assert_eq!(find(written).map(|index| paths[index]), path, "{written}");
        }
    }
}
