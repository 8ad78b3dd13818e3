//! `veridor baseline accept` gives a run a name. The acceptance is recorded as a run of its own.

use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::history::{Acceptance, Matrix, Reference, Run, RunFilter};
use crate::ledger::{Ledger, Record, RunState, RunWriter, Start, Verb};

/// Names the run that `find_run` returns, and returns that run. `find_run` is called only if the name is valid.
pub fn accept(name: &str, reason: Option<&str>, find_run: impl FnOnce() -> Result<(Ledger, Run)>) -> Result<Run> {
    if !Reference::could_name_a_baseline(name) {
        return Err(Error::new(
            format!("the name `{name}` could be taken for a file, a time or another way to name a run"),
            "use letters, digits, `-`, `_` and `.`, as in `reviewed` or `v2.1`",
        ));
    }
    let (ledger, run) = find_run()?;
    let acceptance = Record::of(&Acceptance { name, run_id: &run.run_id, reason });
    let start = Start {
        verb: Verb::Baseline,
        suite: run.history.suite.clone(),
        environment: run.history.environment.clone(),
        base_url: run.base_url.clone(),
        git_commit: run.git_commit.clone(),
        git_branch: run.history.branch.clone(),
        label: Some(name.to_owned()),
        partial: false,
        flags: serde_json::json!({}),
    };
    RunWriter::start(&ledger.close(), &start, vec![acceptance])?.seal(RunState::Finished, Exit::Passed)?;
    Ok(run)
}

/// Returns the run or map that is to become a baseline, and the ways in which it makes a poor one.
pub fn finished_run(ledger: &Ledger, reference: &str, suite: Option<&str>) -> Result<(Run, Vec<String>)> {
    let run = Reference::parse(reference).resolve(ledger, &RunFilter { suite, ..RunFilter::of(Verb::PROBING) })?;
    if run.state != RunState::Finished {
        return Err(Error::new(format!("{} {} is {}", run.verb, run.run_id, run.state), "name one that finished"));
    }
    let weaknesses = Matrix::of(ledger, &run)?.weaknesses(&run);
    Ok((run, weaknesses))
}
