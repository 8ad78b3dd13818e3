//! Decides who may receive an object's marker from an operation that has no `sees`.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::fill::placeholders;
use super::operation::Operation;
use crate::suite::json_template::{Leaf, json_leaves};
use crate::syntax::{ConfigError, ConfigResult};

/// In a path, this names the object just as a placeholder does.
const UNIQUE_NAME: &str = "${unique}";

pub struct MarkerViewers {
    /// The values that tell this object from others, such as `{id}`.
    ids: HashSet<String>,
    /// Whether each identity may see the object through a read that names it. This is `None` if there is no such read.
    readers: Option<Vec<bool>>,
}

impl MarkerViewers {
    pub fn of(resource: &str, operations: &[Operation<'_>], identities: usize) -> Self {
        let reads = || operations.iter().filter(|operation| operation.request.is_read());
        let mut viewers = Self { ids: ids_of(resource, operations), readers: None };
        let naming: Vec<_> = reads().filter(|read| viewers.is_named_by(read)).collect();
        // A read without a marker, such as HEAD, only shows that the object exists. It decides only if no other read
        // does.
        let with_marker: Vec<_> = naming.iter().copied().filter(|read| read.marker.is_some()).collect();
        let deciding = if with_marker.is_empty() { naming } else { with_marker };
        let may_read = |identity| deciding.iter().any(|read| read.sees.as_ref().unwrap_or(&read.allowed)[identity]);
        viewers.readers = (!deciding.is_empty()).then(|| (0..identities).map(may_read).collect());
        viewers
    }

    /// For each identity, whether it may receive the marker from this operation.
    pub fn of_operation(&self, operation: &Operation<'_>, owner: Option<usize>) -> ConfigResult<Vec<bool>> {
        let allowed = &operation.allowed;
        if let Some(sees) = &operation.sees {
            return Ok(sees.clone());
        }
        let allows_others = (0..allowed.len()).any(|identity| allowed[identity] && Some(identity) != owner);
        if operation.marker.is_none() || !allows_others || self.is_named_by(operation) {
            return Ok(allowed.clone());
        }
        let Some(readers) = &self.readers else {
            return Err(ConfigError::new(
                operation.key.at,
                "this operation does not name the object, and nothing says who may see the object in its answer",
                "add `sees: owner` to it, or whichever words of `allow` name those who may",
            ));
        };
        let viewers: Vec<bool> = allowed.iter().zip(readers).map(|(allowed, reads)| *allowed && *reads).collect();
        // A list that only admins may ask for shows the object to them, even if no other read does.
        Ok(if viewers.contains(&true) { viewers } else { allowed.clone() })
    }

    pub fn is_named_by(&self, operation: &Operation<'_>) -> bool {
        values_in(operation).iter().any(|value| self.ids.contains(value))
    }
}

/// The placeholders that identify the object. They are `{id}`, a placeholder that ends the path of a read, and the last
/// placeholder of each operation whose placeholders are not a subset of another's. A container such as `{org}` is left
/// out if another id remains, unless the resource is that container.
fn ids_of(resource: &str, operations: &[Operation<'_>]) -> HashSet<String> {
    const CONTAINERS: [&str; 9] =
        ["org", "tenant", "team", "workspace", "account", "project", "folder", "group", "owner"];
    let used: IndexSet<Vec<String>> = operations.iter().map(values_in).collect();
    let is_subset = |few: &[String], many: &[String]| few.iter().all(|value| many.contains(value));
    let most_specific = used.iter().filter(|it| used.iter().all(|other| !is_subset(it, other) || is_subset(other, it)));
    let mut ids: HashSet<String> = most_specific.filter_map(|values| values.last().cloned()).collect();
    ids.extend(operations.iter().filter(|operation| operation.request.is_read()).filter_map(last_segment));
    ids.extend(used.iter().flatten().find(|value| *value == "{id}").cloned());
    let resource = resource.split('/').next().unwrap_or_default().to_lowercase();
    let is_a_container =
        |id: &String| CONTAINERS.iter().any(|word| id.to_lowercase().contains(word) && !resource.contains(word));
    if !ids.iter().all(is_a_container) {
        ids.retain(|id| !is_a_container(id));
    }
    ids
}

/// The placeholders in an operation's request. Those in the path come last.
fn values_in(operation: &Operation<'_>) -> Vec<String> {
    let request = &operation.request;
    let fields = request.headers.0.iter().chain(request.form.iter().flat_map(|form| &form.0));
    let leaves = request.json.iter().flat_map(|json| json_leaves(json));
    let in_json = leaves.filter_map(|leaf| if let Leaf::Text(text) = leaf { Some(text) } else { None });
    let parts = request.multipart.iter().flat_map(|form| &form.0).flat_map(|(_, parts)| &parts.items);
    let texts = fields.map(|(_, value)| value).chain(parts.flat_map(|part| &part.text));
    let texts = texts.chain(&request.body).chain(&request.path);
    let texts = in_json.chain(texts.map(|text| text.as_str()));
    let named_in_path = request.path.iter().filter(|path| path.contains(UNIQUE_NAME)).map(|_| UNIQUE_NAME);
    texts.flat_map(placeholders).map(|value| value.written).chain(named_in_path).map(str::to_owned).collect()
}

/// The placeholder in the last segment of the path, such as `{id}` in `/docs/{id}` or `/docs/{id}.json`.
fn last_segment(read: &Operation<'_>) -> Option<String> {
    let route = read.request.path.as_ref()?.split('?').next()?;
    let segment = route.trim().trim_end_matches('/').rsplit('/').next()?;
    let unique = segment.contains(UNIQUE_NAME).then_some(UNIQUE_NAME);
    placeholders(segment).last().map(|value| value.written).or(unique).map(str::to_owned)
}
