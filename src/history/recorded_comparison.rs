//! Compares a run in the ledger with a baseline that it was not run against.

use super::events;
use super::runs::Run;
use crate::error::Result;
use crate::judge::{self, Baseline, Comparison, Conclusion, Finding, Judgement};
use crate::ledger::Ledger;
use crate::suite::{Declaration, Selection};

/// Compares a sealed run with a baseline, as the run itself would have. Also returns the run's findings.
pub fn compare_recorded(
    ledger: &Ledger,
    run: &Run,
    declaration: &Declaration,
    baseline: &Baseline,
) -> Result<(Vec<Finding>, Comparison)> {
    let mut judgement = Judgement {
        findings: events::records(ledger, run)?,
        identity_statuses: events::records(ledger, run)?,
        unproven: events::only_record::<Conclusion>(ledger, run)?.unproven,
        ..Judgement::default()
    };
    let selection = Selection::new(declaration, events::plan_summary(ledger, run)?.selected.as_deref());
    let comparison = judge::compare(&mut judgement, &selection, &events::evidence(ledger, run)?, baseline);
    Ok((judgement.findings, comparison.for_run_in(run.state)))
}
