//! Tier 1 runs the suite once, or takes a recorded run, and tries each operator on the answers.

use std::collections::HashSet;

use chrono::NaiveDate;
use indexmap::IndexSet;

use super::document::Conclusion;
use super::mutant::{Mutant, Operator, Outcome};
use super::operators::MutantRunner;
use super::requests::Requests;
use super::{MutationDocument, Options, default_gate, header, not_green, record_judgement, seal, why_not_green};
use crate::error::{Error, Result};
use crate::execute::{self, OpenRun, RunContext};
use crate::gate::{Ending, ReasonCode};
use crate::history::{self, Run};
use crate::judge::{self, CheckJudge, Evidence};
use crate::ledger::{Ledger, PlanSummary, RunState};
use crate::run::{only, plan};
use crate::suite::{BaseUrl, Selection, Suite, Values, WrittenAddress};
use crate::text::{Name, listed};

/// Runs the suite once, with the extra reads that the operators need.
pub fn mutate(suite: &Suite, options: &Options, context: &RunContext<'_>) -> Result<MutationDocument> {
    let selected = options.select(suite, context)?;
    let selection = Selection::new(&suite.declaration, selected.as_deref());
    let requests = Requests::new(&selection, &options.operators, &suite.values);
    let mut plan = plan::plan(&selection, true);
    requests.add_to(&mut plan);
    options.check_limits(&plan, suite, 1)?;
    let mut open_run =
        execute::record(suite, &plan, context, header(selected.clone(), serde_json::json!({"tier": 1})))?;
    let (evidence, day) = (open_run.take_evidence()?, open_run.run.day());
    conclude(open_run, &selection, evidence, day, Some(&requests), options, context)
}

/// Sends nothing, and uses the operators that need no request.
pub fn from_run(
    ledger: Ledger,
    observed: &Run,
    options: &Options,
    context: &RunContext<'_>,
) -> Result<MutationDocument> {
    if observed.state != RunState::Finished {
        return Err(Error::new(format!("run {} is {}", observed.run_id, observed.state), "name a run that finished"));
    }
    let suite = Suite {
        name: observed.history.suite.clone(),
        base_url: BaseUrl::parse(&observed.base_url)?,
        environment: observed.history.environment.clone(),
        written_address: WrittenAddress { base_url: None, environment: None },
        declaration: history::declaration(&ledger, observed)?,
        values: Values::default(),
        secrets: Default::default(),
        origins: Default::default(),
        directory: Default::default(),
        env_files: Vec::new(),
    };
    let (evidence, plan_summary): (_, PlanSummary) =
        (history::evidence(&ledger, observed)?, history::only_record(&ledger, observed)?);
    drop(ledger);
    let selected = match (only::select(&suite.declaration, &options.only)?, plan_summary.selected) {
        (Some(wanted), Some(sent)) if wanted.iter().any(|id| !sent.contains(id)) => {
            return Err(Error::new(
                format!("run {} sent only {}", observed.run_id, listed(sent)),
                "name a whole run, or narrow --only",
            ));
        }
        (wanted, sent) => wanted.or(sent),
    };
    let selection = Selection::new(&suite.declaration, selected.as_deref());
    let flags = serde_json::json!({"tier": 1, "from_run": observed.run_id});
    let open_run = execute::record_unsent(&suite, context, header(selected.clone(), flags), Ending::Completed)?;
    conclude(open_run, &selection, evidence, observed.day(), None, options, context)
}

fn conclude(
    open_run: OpenRun,
    selection: &Selection<'_>,
    evidence: Evidence,
    day: NaiveDate,
    requests: Option<&Requests<'_>>,
    options: &Options,
    context: &RunContext<'_>,
) -> Result<MutationDocument> {
    let judgement = judge::judge(selection, &evidence, true, day);
    record_judgement(&open_run, &judgement, context);
    // An unanswered probe spoils only its own mutants, which report that. A finding spoils all the mutants.
    let gate = default_gate(&judgement, open_run.ending);
    let (mutants, not_evaluable) = if gate.reasons.iter().all(|reason| reason.code == ReasonCode::IdentityUnanswered) {
        let check_judge = CheckJudge::new(selection, &evidence, true, day);
        let mutants = MutantRunner { selection, check_judge, evidence, requests }.mutants(&options.operators);
        let not_evaluable = checks_without_a_mutant(selection, &mutants);
        (mutants, not_evaluable)
    } else {
        Default::default()
    };
    let obstacles = Vec::from_iter(why_not_green(&judgement, open_run.ending).map(not_green));
    let conclusion = Conclusion::of(&mutants, obstacles, not_evaluable, options.require_evaluable, open_run.ending);
    let left_out = Operator::of_tier_1().filter(|operator| !options.operators.contains(operator));
    seal(open_run, &mutants, &Conclusion { operators_left_out: Some(left_out.collect()), ..conclusion })
}

fn checks_without_a_mutant(selection: &Selection<'_>, mutants: &[Mutant]) -> Vec<Name> {
    let applicable = mutants.iter().filter(|mutant| mutant.result.outcome != Outcome::NotApplicable);
    let evaluated: HashSet<&Name> = applicable.filter_map(|mutant| mutant.check_id.as_ref()).collect();
    let checks: IndexSet<&Name> = selection.cells().map(|(check, _)| check).collect();
    checks.into_iter().filter(|check| !evaluated.contains(check)).cloned().collect()
}
