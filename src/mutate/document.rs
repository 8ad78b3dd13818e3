//! The result of `veridor mutate`: its score, its exit code, and the document that `--json` writes.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::mutant::{Mutant, Operator, Outcome};
use crate::error::Result;
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::history::{self, Run};
use crate::ledger::{Event, Kind, Ledger};
use crate::text::{Name, counted, listed};

const INTERPRETATION: &str =
    "The score is about the checks, never the target, and says nothing of what no check covers.";

#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub exit_code: Exit,
    pub reasons: Vec<GateReason>,
    /// The checks that have only `not_applicable` mutants.
    pub not_evaluable: Vec<Name>,
    /// The operators that `--operator` or `--from-run` left out, or `None` if an older release did not record them.
    #[serde(default)]
    pub operators_left_out: Option<Vec<Operator>>,
}

impl Event for Conclusion {
    const KIND: Kind = Kind::Conclusion;
}

impl Conclusion {
    /// `obstacles` are the problems that make any score meaningless, such as a suite that fails to begin with.
    pub fn of(
        mutants: &[Mutant],
        mut obstacles: Vec<(ReasonCode, String)>,
        not_evaluable: Vec<Name>,
        require_evaluable: bool,
        ending: Ending,
    ) -> Self {
        let count = |outcome| mutants.iter().filter(|mutant| mutant.result.outcome == outcome).count();
        let with_outcome = |code, outcome, what: &str| {
            Some(count(outcome))
                .filter(|count| *count > 0)
                .map(|count| (code, format!("{} {what}", counted(count, "mutant"))))
        };
        let will_name_the_checks = require_evaluable && !mutants.is_empty();
        if obstacles.is_empty() && mutants.len() == count(Outcome::NotApplicable) && !will_name_the_checks {
            obstacles.push((ReasonCode::NothingMeasured, "no mutant applies".to_owned()));
        }
        obstacles.extend(with_outcome(ReasonCode::Errored, Outcome::Errored, "errored"));
        obstacles.extend(with_outcome(ReasonCode::Aberrant, Outcome::Aberrant, "aberrant"));
        let survivors = with_outcome(ReasonCode::Survivors, Outcome::Survived, "survived");
        let unevaluated = (require_evaluable && !not_evaluable.is_empty())
            .then(|| (ReasonCode::NotEvaluable, format!("no mutant applies to {}", listed(&not_evaluable))));
        let own_exit = match (obstacles.is_empty(), &survivors, &unevaluated) {
            (false, ..) => Exit::Error,
            (_, Some(_), _) => Exit::Failed,
            (_, _, Some(_)) => Exit::NotMeasured,
            _ => Exit::Passed,
        };
        let (by_signal, reasons) =
            exit_for(obstacles.into_iter().chain(survivors).chain(unevaluated).collect(), ending);
        Self {
            exit_code: if matches!(ending, Ending::Signalled(_)) { by_signal } else { own_exit },
            reasons,
            not_evaluable,
            operators_left_out: Some(Vec::new()),
        }
    }

    /// Returns why the run did not pass, or `None` if it passed.
    pub fn explanation(&self) -> Option<String> {
        let reasons: Vec<&str> = self.reasons.iter().map(|reason| &*reason.message).collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }
}

#[derive(Serialize)]
pub struct MutationDocument {
    schema_version: u32,
    pub run_id: String,
    pub target: String,
    /// The origins other than the target that received requests.
    #[serde(skip)]
    pub origins: Vec<String>,
    pub suite: String,
    /// Whether only some of the suite's checks were mutated.
    pub partial: bool,
    pub interpretation: &'static str,
    /// The share of applicable mutants that were killed, or `None` if no mutant applies.
    pub score: Option<f64>,
    pub summary: IndexMap<String, usize>,
    #[serde(flatten)]
    pub conclusion: Conclusion,
    /// All the mutants, with the survivors first.
    pub mutants: Vec<Mutant>,
}

impl MutationDocument {
    /// Returns the mutants that apply and were not killed.
    pub fn not_killed(&self) -> Vec<&Mutant> {
        self.mutants.iter().filter(|mutant| mutant.result.outcome < Outcome::Killed).collect()
    }

    /// Says why the score is not the whole suite's, or returns `None` if it is.
    pub fn narrowing(&self) -> Option<String> {
        let of_operators = match self.conclusion.operators_left_out.as_deref() {
            Some([]) => None,
            Some(left_out) => Some(format!("it left out {}", listed(left_out))),
            None => Some("which operators it tried is unknown".to_owned()),
        };
        let of_checks = self.partial.then(|| "only some checks were mutated".to_owned());
        let reasons: Vec<String> = of_checks.into_iter().chain(of_operators).collect();
        (!reasons.is_empty())
            .then(|| format!("this score cannot stand for the whole suite: {}", reasons.join(", and ")))
    }

    pub fn read(ledger: &Ledger, run: Run) -> Result<Self> {
        let mut mutants: Vec<Mutant> = history::records(ledger, &run)?;
        mutants.sort_by_key(|mutant| mutant.result.outcome);
        let count = |outcome| mutants.iter().filter(|mutant| mutant.result.outcome == outcome).count();
        let applicable = mutants.len() - count(Outcome::NotApplicable);
        let (declaration, evidence) = (history::declaration(ledger, &run)?, history::evidence(ledger, &run)?);
        Ok(Self {
            schema_version: 1,
            origins: history::other_origins(&declaration, &evidence, &run.base_url),
            conclusion: history::only_record(ledger, &run)?,
            run_id: run.run_id,
            target: run.base_url,
            suite: run.history.suite,
            partial: run.partial,
            interpretation: INTERPRETATION,
            score: (applicable > 0).then(|| count(Outcome::Killed) as f64 / applicable as f64),
            summary: Outcome::iter().map(|outcome| (outcome.to_string(), count(outcome))).collect(),
            mutants,
        })
    }
}
