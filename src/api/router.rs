//! Finds the operation that a request is for. Segment by segment, a literal wins over a template, and that
//! over a parameter of several segments.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use super::operation::{Pair, decoded_pairs, query_of};
use super::{Location, Operation, Piece, pieces};

#[derive(Default)]
pub struct Router {
    /// The children for literal segments. At the root, the keys are methods.
    literals: HashMap<String, Router>,
    /// The children for segments with parameters, each under the literal text around those parameters. The template
    /// with the most literal text comes first.
    templates: Vec<(Vec<String>, Router)>,
    /// Like `templates`, for those with a parameter of several segments.
    spans: Vec<(Vec<String>, Router)>,
    /// The index of each operation that ends here, with the literal query in its path, as in `/rpc?action=list`.
    operations: Vec<(Vec<Pair>, usize)>,
}

struct Search<'s> {
    query: Vec<Pair>,
    accepts: &'s dyn Fn(usize) -> bool,
    /// The nodes behind a span that were tried, each with the number of segments left. Without this, several spans in
    /// one path would take exponential time.
    tried: HashSet<(*const Router, usize)>,
}

impl Router {
    pub fn new<'o>(operations: &'o [Operation], path_of: impl Fn(&'o Operation) -> &'o str) -> Self {
        let mut router = Self::default();
        for (index, operation) in operations.iter().enumerate() {
            let path = without_names(path_of(operation));
            let end = segments(&operation.request.method, &path).fold(&mut router, Self::child);
            let literal_query = query_of(&path).split('&').filter(|pair| !pair.contains("{}")).flat_map(decoded_pairs);
            end.operations.push((literal_query.collect(), index));
        }
        router
    }

    /// Returns the index of the matching operation. A trailing slash matters only where the description has both forms.
    pub fn find(&self, method: &str, path: &str) -> Option<usize> {
        self.find_among(method, path, &|_| true)
    }

    /// Like `find`, but only among the operations whose index is accepted.
    pub fn find_among(&self, method: &str, path: &str, accepts: &dyn Fn(usize) -> bool) -> Option<usize> {
        let mut segments: Vec<String> = segments(method, path).map(decoded).collect();
        let search = || Search { query: decoded_pairs(query_of(path)).collect(), accepts, tried: HashSet::new() };
        self.descend(&segments, &mut search()).or_else(|| {
            if segments.pop_if(|last| last.is_empty()).is_none() {
                segments.push(String::new());
            }
            self.descend(&segments, &mut search())
        })
    }

    fn child<'r>(&'r mut self, segment: &str) -> &'r mut Self {
        let mut around = vec![String::new()];
        for piece in pieces(segment) {
            match (piece, around.last_mut()) {
                (Piece::Literal(text), Some(last)) => last.push_str(&decoded(text)),
                _ => around.push(String::new()),
            }
        }
        if around.len() == 1 {
            return self.literals.entry(around.remove(0)).or_default();
        }
        let templates = if segment.contains(SPAN) { &mut self.spans } else { &mut self.templates };
        let rank = |around: &[String]| Reverse(around.concat().len());
        let position = templates.binary_search_by(|(known, _)| (rank(known), known).cmp(&(rank(&around), &around)));
        let position = position.unwrap_or_else(|position| {
            templates.insert(position, (around, Self::default()));
            position
        });
        &mut templates[position].1
    }

    fn descend(&self, segments: &[String], search: &mut Search<'_>) -> Option<usize> {
        let Some((first, rest)) = segments.split_first() else {
            let fitting = self.operations.iter().filter(|(pairs, operation)| {
                (search.accepts)(*operation) && pairs.iter().all(|pair| search.query.contains(pair))
            });
            return fitting.min_by_key(|(pairs, _)| Reverse(pairs.len())).map(|(_, operation)| *operation);
        };
        let fitting = self.templates.iter().filter(|(around, _)| fits(around, first)).map(|(_, child)| child);
        let found = self.literals.get(first).into_iter().chain(fitting).find_map(|child| child.descend(rest, search));
        found.or_else(|| self.descend_through_a_span(segments, search))
    }

    /// A span takes as few segments as it can, so that `/{key+}/acl` wins over `/{key+}`.
    fn descend_through_a_span(&self, segments: &[String], search: &mut Search<'_>) -> Option<usize> {
        let mut splits =
            self.spans.iter().flat_map(|span| (1..=segments.len()).map(move |it| (span, segments.split_at(it))));
        splits.find_map(|((around, child), (taken, rest))| {
            let node = (std::ptr::from_ref(child), rest.len());
            let is_new = !search.tried.contains(&node) && fits(around, &taken.join("/")) && search.tried.insert(node);
            is_new.then(|| child.descend(rest, search))?
        })
    }
}

const SPAN: &str = "{+}";

/// Removes the name of each parameter, because it may hold a `/` or a `?`, as in `{name=projects/*}`.
fn without_names(path: &str) -> String {
    let text = |piece| match piece {
        Piece::Literal(text) => text,
        Piece::Parameter(parameter) if parameter.location == Location::Segments => SPAN,
        Piece::Parameter(_) => "{}",
    };
    pieces(path).map(text).collect()
}

/// Beyond this many segments, the rest of a path counts as one. This bounds the depth of the tree.
const MAX_SEGMENTS: usize = 256;

fn segments<'p>(method: &'p str, path: &'p str) -> impl Iterator<Item = &'p str> {
    let route = path.split('?').next().unwrap_or_default();
    std::iter::once(method).chain(route.strip_prefix('/').unwrap_or(route).splitn(MAX_SEGMENTS, '/'))
}

fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

/// Whether the segment matches a template. Each parameter must take at least one character.
fn fits(around: &[String], segment: &str) -> bool {
    let [first, between @ .., last] = around else { return false };
    let inside = segment.strip_prefix(&**first).and_then(|rest| rest.strip_suffix(&**last));
    let rest = between.iter().fold(inside, |rest, text| {
        let mut characters = rest?.chars();
        characters.next()?;
        Some(characters.as_str().split_once(&**text)?.1)
    });
    rest.is_some_and(|rest| !rest.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Security;

    fn found(paths: &str, request: &str) -> String {
        let operation = |path: &str| {
            Operation::new("GET".into(), path.into(), Default::default(), Default::default(), Security::Unstated)
        };
        let operations: Vec<Operation> = paths.split(' ').map(operation).collect();
        let index = Router::new(&operations, |operation| &operation.request.path).find("GET", request);
        index.map(|index| operations[index].request.path.clone()).unwrap_or_default()
    }

    #[test]
    fn a_parameter_of_several_segments_matches_what_nothing_narrower_does() {
        let rows = [
            ["/f/{key+}", "/f/a/b/c.txt", "/f/{key+}"],
            ["/f/{key+}", "/f/a", "/f/{key+}"],
            ["/f/{key+}", "/f", ""],
            ["/f/{key}", "/f/a/b", ""],
            ["/f/{key+} /f/{id}", "/f/a", "/f/{id}"],
            ["/f/{key+} /f/{id}/meta", "/f/a/b", "/f/{key+}"],
            ["/f/{key+} /f/{key+}/acl", "/f/a/b/acl", "/f/{key+}/acl"],
            ["/f/{key+} /f/{key+}?acl", "/f/a/b?acl", "/f/{key+}?acl"],
            ["/f/{key+} /f/{+key}:copy", "/f/a/b:copy", "/f/{+key}:copy"],
            ["/{a+}/-/{b+}", "/a/b/-/c/d", "/{a+}/-/{b+}"],
        ];
        for [paths, request, expected] in rows {
            assert_eq!(found(paths, request), expected, "{request} among {paths}");
        }
        assert_eq!(found(&format!("{}/end", "/{a+}".repeat(20)), &"/a".repeat(60)), "");
    }
}
