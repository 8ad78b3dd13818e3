//! Applies the `coverage` block: which uncovered operations are public or excused, and which fail `require: all`.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::survey::Usage;
use crate::api::Operation;
use crate::exit::Exit;
use crate::suite::operation_name::operation_finder;
use crate::suite::{CoverageRules, Excuse, OperationEntry, has_expired};
use crate::text::counted;

/// An uncovered operation is in at most one of `public`, `excused` and `expired`, under the description's name for it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    /// Whether `require: all` was applied.
    pub required: bool,
    pub public: Vec<String>,
    pub excused: Vec<Excused>,
    pub expired: Vec<Excused>,
    pub failing: Vec<Failing>,
    /// The entries of `public` and `excused` that name no operation.
    pub unmatched: Vec<Entry>,
    /// The excuses for operations that are covered.
    pub needless: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Excused {
    pub operation: String,
    pub reason: String,
    pub supply: Option<String>,
    pub expires: Option<NaiveDate>,
}

#[derive(Serialize, Deserialize)]
pub struct Failing {
    pub operation: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// No check or assert step is for the operation.
    Untested,
    /// Some are, and none of them asserts a denial.
    NoDenial,
    Expired,
    /// Only a check with `_generated_by` or a placeholder asserts a denial.
    Unreviewed,
}

/// An entry as the suite writes it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub operation: String,
    pub line: u32,
}

impl Requirement {
    pub fn of(rules: &CoverageRules, operations: &[Operation], usages: &[Usage], today: NaiveDate) -> Self {
        let mut outcome = Self { required: rules.require_all.is_some(), ..Self::default() };
        if rules.is_empty() {
            return outcome;
        }
        let find = operation_finder(operations);
        let (mut is_public, mut excuses) = (vec![false; operations.len()], vec![None::<&Excuse>; operations.len()]);
        for entry in &rules.public {
            match find(&entry.written) {
                Some(index) => is_public[index] = true,
                None => outcome.unmatched.push(entry.into()),
            }
        }
        for excuse in &rules.excused {
            match find(&excuse.entry.written) {
                Some(index) if usages[index].is_covered => outcome.needless.push((&excuse.entry).into()),
                // Of several excuses for one operation, the one that lasts longest decides.
                Some(index) if excuses[index].is_some_and(|other| other.last_day() >= excuse.last_day()) => {}
                Some(index) => excuses[index] = Some(excuse),
                None => outcome.unmatched.push((&excuse.entry).into()),
            }
        }
        for (index, usage) in usages.iter().enumerate().filter(|(_, usage)| !usage.is_covered) {
            let operation = operations[index].name.to_string();
            let cause = match excuses[index] {
                _ if is_public[index] => {
                    outcome.public.push(operation);
                    continue;
                }
                Some(excuse) if !has_expired(excuse.last_day(), today) => {
                    outcome.excused.push(Excused::new(operation, excuse));
                    continue;
                }
                Some(excuse) => {
                    outcome.expired.push(Excused::new(operation.clone(), excuse));
                    Cause::Expired
                }
                None if usage.is_covered_once_reviewed || usage.lacks_a_value => Cause::Unreviewed,
                None if usage.is_sent => Cause::NoDenial,
                None => Cause::Untested,
            };
            outcome.failing.extend(outcome.required.then_some(Failing { operation, cause }));
        }
        outcome
    }

    /// Returns the failing operations under each cause that has any.
    pub fn failing_by_cause(&self) -> impl Iterator<Item = (Cause, Vec<&str>)> {
        let with = |cause| self.failing.iter().filter(move |it| it.cause == cause).map(|it| &*it.operation);
        Cause::iter().map(move |cause| (cause, Vec::from_iter(with(cause)))).filter(|(_, names)| !names.is_empty())
    }

    pub fn exit(&self) -> Exit {
        if self.failing.is_empty() { Exit::Passed } else { Exit::Failed }
    }

    /// Says why the gate fails, if it does.
    pub fn failure(&self) -> Option<String> {
        let operations = counted(self.failing.len(), "operation");
        (!self.failing.is_empty())
            .then(|| format!("{operations} neither covered, public nor excused under `require: all`"))
    }
}

impl Excused {
    fn new(operation: String, excuse: &Excuse) -> Self {
        Self { operation, reason: excuse.reason.clone(), supply: excuse.supply.clone(), expires: excuse.expires }
    }
}

impl From<&OperationEntry> for Entry {
    fn from(entry: &OperationEntry) -> Self {
        Self { operation: entry.operation.to_string(), line: entry.at.line }
    }
}
