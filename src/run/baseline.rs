//! Loads the findings and the declaration that `run --baseline` compares with.

use crate::baseline::{BaselineSource, ResolvedBaseline};
use crate::error::{Error, Result};
use crate::execute::RunContext;
use crate::history::{self, RunDocument, SavedRun};
use crate::judge::Baseline;
use crate::ledger::{RunState, Verb};
use crate::suite::Suite;

pub fn load(source: &BaselineSource, suite: &Suite, context: &RunContext<'_>) -> Result<Baseline> {
    source.reject_latest()?;
    let of_document = |document: RunDocument| {
        BaselineSource::reject_unfit(&document.run_id, &document.suite, document.state, suite)?;
        Ok(Baseline { run_id: document.run_id, declaration: document.declaration, findings: document.findings })
    };
    match source.find(Verb::Run, suite, &context.ledger, context.provenance.commit.as_deref())? {
        ResolvedBaseline::Run(ledger, run) => of_document(history::document(&ledger, *run)?),
        ResolvedBaseline::File(_, SavedRun::Document(document)) => of_document(*document),
        ResolvedBaseline::File(path, SavedRun::Exported(file)) => {
            let name = path.display().to_string();
            let declaration = file.declaration.ok_or_else(|| {
                Error::new(format!("the baseline {name} is of a map, not of a run"), "pass it to `veridor map`")
            })?;
            BaselineSource::reject_unfit(&name, &file.suite, RunState::Finished, suite)?;
            Ok(Baseline { run_id: name, declaration, findings: file.findings })
        }
    }
}
