//! Works out on which of an API's operations the suite asserts a denial. Coverage never says that one is enforced.

mod denial;
mod requirement;
mod survey;

use chrono::Utc;
use serde::{Deserialize, Serialize};

pub use denial::{Diagnostic, DiagnosticCode};
pub use requirement::{Cause, Entry, Excused, Requirement};
pub use survey::{Survey, Usage};

use crate::api::Operation;
use crate::error::{Error, Result};
use crate::ledger::{Attachment, Kind};
use crate::suite::{Declaration, Values};
use crate::text::Name;

const INTERPRETATION: &str = "Coverage says that a denial is asserted, never that it is enforced.";

#[derive(Serialize, Deserialize)]
pub struct Coverage {
    pub schema_version: u32,
    pub interpretation: String,
    pub state: CoverageState,
    pub operations: usize,
    /// The number of operations with an asserted denial, or `None` when coverage is undefined.
    pub covered: Option<usize>,
    /// The number of covered operations on which someone is also declared served.
    pub corroborated: Option<usize>,
    /// The names of the covered operations, or `None` if an older release did not record them.
    #[serde(default)]
    pub tested: Option<Vec<String>>,
    pub uncovered: Vec<String>,
    /// The checks that carry `_generated_by` or a placeholder, which cover nothing yet.
    pub unreviewed: Vec<Name>,
    pub diagnostics: Vec<Diagnostic>,
    /// This is stored, so that a later report does not depend on which excuses have expired since.
    #[serde(flatten)]
    pub requirement: Requirement,
}

impl Attachment for Coverage {
    const KIND: Kind = Kind::Coverage;
    type Summary = CoverageState;
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CoverageState {
    Reviewed,
    Unreviewed,
    /// The configuration and the description share no route.
    Undefined,
}

impl Coverage {
    pub fn of(declaration: &Declaration, values: &Values, operations: &[Operation], knows_base_url: bool) -> Self {
        let Survey { usages, unreviewed, diagnostics } = Survey::of(declaration, values, operations, knows_base_url);
        let is_defined = usages.iter().any(|usage| usage.is_sent);
        let count = |counts: fn(&&Usage) -> bool| is_defined.then(|| usages.iter().filter(counts).count());
        let names = |is_covered: bool| {
            let chosen = operations.iter().zip(&usages).filter(|(_, usage)| usage.is_covered == is_covered);
            chosen.map(|(operation, _)| operation.name.to_string()).collect()
        };
        Self {
            schema_version: 1,
            interpretation: INTERPRETATION.to_owned(),
            state: match (is_defined, unreviewed.is_empty()) {
                (false, _) => CoverageState::Undefined,
                (true, false) => CoverageState::Unreviewed,
                (true, true) => CoverageState::Reviewed,
            },
            operations: operations.len(),
            covered: count(|usage| usage.is_covered),
            corroborated: count(|usage| usage.is_covered && usage.is_served),
            tested: Some(names(true)),
            uncovered: names(false),
            unreviewed,
            diagnostics,
            requirement: Requirement::of(&declaration.coverage, operations, &usages, Utc::now().date_naive()),
        }
    }

    /// For a command that reports coverage and does not apply `require: all`.
    pub fn ungated(self) -> Self {
        Self { requirement: Requirement { required: false, failing: Vec::new(), ..self.requirement }, ..self }
    }

    pub fn reject_undefined(&self) -> Result<()> {
        if self.state != CoverageState::Undefined {
            return Ok(());
        }
        let remedy = if self.diagnostics.is_empty() {
            "it has no checks; declare some, or accept that with --allow-no-matches"
        } else {
            "check that they are of the same API, that variables in paths are set, and the prefix (--base-path); \
             --allow-no-matches accepts it"
        };
        Err(Error::new("the configuration and the description share no route, so coverage is undefined", remedy))
    }
}
