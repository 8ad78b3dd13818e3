//! `learn --update`: finds what a suite lacks, and adds that to its file without touching its other lines.

use std::path::Path;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::call::Call;
use super::openings::Opening;
use super::operation::Operation as Procedure;
use super::operations::Operations;
use super::{words, yaml};
use crate::api::Operation;
use crate::coverage::{Survey, Usage};
use crate::error::Result;
use crate::suite::{OfflineSuite, Payload, Request, StepRole, operation_name::operation_finder};
use crate::syntax::edit::{self, Item};
use crate::syntax::{self, ConfigResult, Format, one_line};
use crate::traffic;

pub struct Existing<'e> {
    pub suite: &'e OfflineSuite,
    pub text: &'e str,
    /// The outline of each request that it tests.
    outlines: HashSet<String>,
    /// These three have an entry for each described operation.
    usages: Vec<Usage>,
    is_public: Vec<bool>,
    is_excused: Vec<bool>,
}

impl<'e> Existing<'e> {
    pub fn new(suite: &'e OfflineSuite, text: &'e str, operations: &[Operation]) -> Self {
        let (declaration, find) = (&suite.declaration, operation_finder(operations));
        let named = |entries: Vec<&str>| {
            let named: HashSet<usize> = entries.into_iter().filter_map(&find).collect();
            (0..operations.len()).map(|it| named.contains(&it)).collect()
        };
        let steps = declaration.sequences.iter().flat_map(|it| &it.steps).filter(|it| it.role == StepRole::Assert);
        let checks = declaration.checks.iter().chain(steps.map(|it| &it.check));
        Self {
            suite,
            text,
            outlines: checks.map(|it| outline_of_declared(&it.request)).collect(),
            usages: Survey::of(declaration, &suite.values, operations, suite.base_url.is_some()).usages,
            is_public: named(declaration.coverage.public.iter().map(|it| &*it.written).collect()),
            is_excused: named(declaration.coverage.excused.iter().map(|it| &*it.entry.written).collect()),
        }
    }

    pub fn lacks(&self, call: &Call<'_>) -> bool {
        match call.described.map(|it| it.operation) {
            Some(operation) => !self.usages[operation].is_sent && !self.is_public[operation],
            None => {
                let segments = call
                    .segments()
                    .map(|it| (it.is_literal() && !it.is_chosen_in_the_path(call)).then_some(&*it.value));
                !self.outlines.contains(&outline(&call.exchange.method, segments, call.operation.as_ref()))
            }
        }
    }

    /// Whether the operation needs neither a sequence nor an entry under `coverage`.
    pub fn settles(&self, operation: usize) -> bool {
        self.usages[operation].is_covered_once_reviewed || self.is_public[operation]
    }

    pub fn ids(&self) -> impl Iterator<Item = String> {
        let declaration = &self.suite.declaration;
        declaration
            .sequences
            .iter()
            .map(|it| &it.id)
            .chain(declaration.checks.iter().map(|it| &it.id))
            .map(|it| it.to_string())
    }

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
            if rules.public.is_empty() && rules.excused.is_empty() {
                text = edit::set_if_absent(&text, format, &["coverage", "require"], &json!("all"))?;
            }
            let public: Vec<Item> = found.public.iter().filter(|it| is_new(it)).map(|it| item(json!(it))).collect();
            let excused: Vec<Item> =
                found.untested.iter().filter(|it| is_new(&it.operation)).map(|it| item(json!(it))).collect();
            text = edit::append(&text, format, &["coverage", "public"], &public)?;
            text = edit::append(&text, format, &["coverage", "excused"], &excused)?;
            let is_needless = |excuse: &Value| {
                let operation = excuse["operation"].as_str().and_then(&find).map(|it| &operations[it].name);
                excuse.get("supply").is_some()
                    && excuse.get("expires").is_none()
                    && operation.is_some_and(|it| found.tested.contains(it))
            };
            Ok(edit::remove(&text, format, &["coverage", "excused"], is_needless)?.0)
        };
        edited().map_err(|error| syntax::with_excerpt(error, path, self.text))
    }
}

/// The method, the path without its ids, and the name of a GraphQL or JSON-RPC operation.
fn outline<'s>(method: &str, segments: impl Iterator<Item = Option<&'s str>>, procedure: Option<&Procedure>) -> String {
    let route: Vec<&str> = segments.map(|it| it.filter(|it| !words::looks_like_an_id(it)).unwrap_or("*")).collect();
    format!("{method} {route:?} {:?}", procedure.map(|it| &it.name))
}

fn outline_of_declared(request: &Request) -> String {
    let procedure = match request.payload.as_deref() {
        Some(Payload::Json(value)) => Procedure::of(&traffic::Payload::Json(value.clone())),
        _ => None,
    };
    let segments = request.route().split('/').filter(|it| !it.is_empty()).map(|it| (!it.contains('{')).then_some(it));
    outline(&request.method, segments, procedure.as_ref())
}
