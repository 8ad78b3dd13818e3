//! Who may receive an object's marker from an operation that has no `sees`.

use std::collections::HashSet;

use super::fill::placeholders;
use super::operation::Operation;
use crate::config::problem::{Checked, Problem};

pub struct Viewers {
    /// The values that tell this object from others: those that end the path of a read. Empty if no path ends so.
    ids: HashSet<String>,
    /// For each identity, whether a read that names the object shows it to that one. `None` without such a read.
    readers: Option<Vec<bool>>,
}

impl Viewers {
    pub fn of(operations: &[Operation<'_>], identities: usize) -> Self {
        let reads = || operations.iter().filter(|operation| operation.request.is_read());
        let mut viewers = Self { ids: reads().filter_map(last_segment).collect(), readers: None };
        let naming: Vec<_> = reads().filter(|read| viewers.is_named_by(read)).collect();
        // Whoever may only ask whether the object exists is not thereby one who may see it.
        let with_marker: Vec<_> = naming.iter().copied().filter(|read| read.marker.is_some()).collect();
        let deciding = if with_marker.is_empty() { naming } else { with_marker };
        let may_read = |identity| deciding.iter().any(|read| read.sees.as_ref().unwrap_or(&read.allowed)[identity]);
        viewers.readers = (!deciding.is_empty()).then(|| (0..identities).map(may_read).collect());
        viewers
    }

    /// For each identity, whether it may receive the marker from this operation.
    pub fn of_operation(&self, operation: &Operation<'_>, owner: Option<usize>) -> Checked<Vec<bool>> {
        let allowed = &operation.allowed;
        if let Some(sees) = &operation.sees {
            return Ok(sees.clone());
        }
        let allows_others = (0..allowed.len()).any(|identity| allowed[identity] && Some(identity) != owner);
        if operation.marker.is_none() || !allows_others || self.is_named_by(operation) {
            return Ok(allowed.clone());
        }
        let Some(readers) = &self.readers else {
            return Err(Problem::new(
                operation.key.at,
                "this operation does not name the object, and nothing says who may see the object in its answer",
                "add `sees: owner` to it, or whichever words of `allow` name those who may",
            ));
        };
        let viewers: Vec<bool> = allowed.iter().zip(readers).map(|(allowed, reads)| *allowed && *reads).collect();
        // A list that only admins may ask for shows the object to them, even if no other read does.
        Ok(if viewers.contains(&true) { viewers } else { allowed.clone() })
    }

    fn is_named_by(&self, operation: &Operation<'_>) -> bool {
        let request = &operation.request;
        let fields = request.headers.0.iter().chain(request.form.iter().flat_map(|form| &form.0));
        let json = request.json.as_ref().map(|json| without_query(&json.value));
        let texts = request.path.iter().chain(&request.body).chain(fields.map(|(_, value)| value));
        let mut used = texts.map(|text| text.as_str()).chain(json.as_deref()).flat_map(placeholders);
        used.any(|value| self.ids.is_empty() || self.ids.contains(value.written))
    }
}

/// Such as `{id}`, for `/docs/{id}` or `/docs/{id}.json`.
fn last_segment(read: &Operation<'_>) -> Option<String> {
    let route = read.request.path.as_ref()?.split('?').next()?;
    let segment = route.trim().trim_end_matches('/').rsplit('/').next()?;
    placeholders(segment).last().map(|value| value.written.to_owned())
}

/// The braces of a GraphQL query select fields, and name no value.
fn without_query(json: &serde_json::Value) -> String {
    let mut json = json.clone();
    json.as_object_mut()
        .filter(|keys| keys.get("query").is_some_and(|it| it.is_string()))
        .map(|keys| keys.remove("query"));
    json.to_string()
}
