//! Finds the operation that a request is for. Segment by segment, a literal wins over a template.

use std::cmp::Reverse;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::operation::{Pair, decoded_pairs, query_of};
use super::{Operation, Piece, pieces};

#[derive(Default)]
pub struct Router {
    /// The children for literal segments. At the root, the keys are methods.
    literals: HashMap<String, Router>,
    /// The children for segments with parameters, each under the literal text around those parameters. The template
    /// with the most literal text comes first.
    templates: Vec<(Vec<String>, Router)>,
    /// The index of each operation that ends here, with the literal query in its path, as in `/rpc?action=list`.
    operations: Vec<(Vec<Pair>, usize)>,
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
        let mut segments: Vec<String> = segments(method, path).map(decoded).collect();
        let query: Vec<Pair> = decoded_pairs(query_of(path)).collect();
        self.descend(&segments, &query).or_else(|| {
            if segments.pop_if(|last| last.is_empty()).is_none() {
                segments.push(String::new());
            }
            self.descend(&segments, &query)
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
        let rank = |around: &[String]| Reverse(around.concat().len());
        let position =
            self.templates.binary_search_by(|(known, _)| (rank(known), known).cmp(&(rank(&around), &around)));
        let position = position.unwrap_or_else(|position| {
            self.templates.insert(position, (around, Self::default()));
            position
        });
        &mut self.templates[position].1
    }

    fn descend(&self, segments: &[String], query: &[Pair]) -> Option<usize> {
        let Some((first, rest)) = segments.split_first() else {
            let fitting = self.operations.iter().filter(|(pairs, _)| pairs.iter().all(|pair| query.contains(pair)));
            return fitting.min_by_key(|(pairs, _)| Reverse(pairs.len())).map(|(_, operation)| *operation);
        };
        let fitting = self.templates.iter().filter(|(around, _)| fits(around, first)).map(|(_, child)| child);
        self.literals.get(first).into_iter().chain(fitting).find_map(|child| child.descend(rest, query))
    }
}

/// Replaces each parameter with `{}`, because its name may hold a `/` or a `?`, as in `{name=projects/*}`.
fn without_names(path: &str) -> String {
    let text = |piece| match piece {
        Piece::Literal(text) => text,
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
