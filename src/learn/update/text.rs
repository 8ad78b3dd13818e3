//! Adds new sequences and entries under `coverage` to the text of a suite.

use std::path::Path;

use serde_json::{Value, json};

use super::existing::Existing;
use crate::api::Operation;
use crate::error::Result;
use crate::learn::openings::Opening;
use crate::learn::operations::Operations;
use crate::learn::yaml;
use crate::suite::operation_name::operation_finder;
use crate::syntax::edit::{self, Item};
use crate::syntax::{self, ConfigResult, Format, one_line};
use crate::text::Name;

impl Existing<'_> {
    /// Returns the file's new text. An excuse that `learn` wrote goes once its operation is tested.
    pub fn updated(
        &self,
        path: &Path,
        (sequences, openings): (&[Value], &[Opening]),
        described: Option<(&[Operation], &Operations)>,
    ) -> Result<String> {
        let format = Format::of(path);
        let edited = || {
            // The lines use short forms, such as a teardown that is no list, so they decide what the item's value is.
            let item = |yaml: String| Ok(Item { value: syntax::parse(&mut yaml.clone(), Format::Yaml)?, yaml });
            let items = sequences.iter().map(|it| item(yaml::sequence(it, openings)));
            let mut text = edit::append(self.text, format, &["sequences"], &items.collect::<ConfigResult<Vec<_>>>()?)?;
            let Some((operations, found)) = described else { return Ok(text) };
            let (find, rules) = (operation_finder(operations), &self.suite.declaration.coverage);
            let is_new = |name: &str| find(name).is_some_and(|it| !self.is_excused[it]);
            let item = |value: Value| Item { yaml: one_line(&value), value };
            // Once a suite has the block, only its reviewer declares a further operation public.
            let is_the_first_time = rules.public.is_empty() && rules.excused.is_empty();
            if is_the_first_time {
                text = edit::set_if_absent(&text, format, &["coverage", "require"], &json!("all"))?;
            }
            let public: Vec<Item> =
                found.public.iter().filter(|_| is_the_first_time).map(|it| item(json!(it))).collect();
            text = edit::append(&text, format, &["coverage", "public"], &public)?;
            // One whose step allows every account is excused anew, for that reason.
            let has_its_first_step = |name: &Name| {
                found.untested.iter().any(|it| it.operation == *name && it.has_a_step)
                    && find(name).is_some_and(|it| !self.sends(it))
            };
            let is_outdated = |excuse: &Value| {
                let operation = excuse["operation"].as_str().and_then(&find).map(|it| &operations[it].name);
                excuse.get("supply").is_some()
                    && excuse.get("expires").is_none()
                    && operation.is_some_and(|it| found.tested.contains(it) || has_its_first_step(it))
            };
            let (text, removed) = edit::remove(&text, format, &["coverage", "excused"], is_outdated)?;
            let lacks_one = |name: &str| {
                is_new(name) || removed.iter().any(|it| it["operation"].as_str().and_then(&find) == find(name))
            };
            let excused: Vec<Item> =
                found.untested.iter().filter(|it| lacks_one(&it.operation)).map(|it| item(json!(it))).collect();
            edit::append(&text, format, &["coverage", "excused"], &excused)
        };
        edited().map_err(|error| syntax::with_excerpt(error, path, self.text))
    }
}
