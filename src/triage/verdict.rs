//! The seven verdicts, and the ordered rules that choose one from the facts.

use serde::Serialize;
use strum::Display;

use super::attempt::RUNS;
use super::oracle::{Outcome, Reading};
use super::policy::PolicyMatch;
use super::report_block::Question;
use crate::exit::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    UnsafeAttachment,
    NeedsInfo,
    Duplicate,
    Inconclusive,
    OutOfScope,
    Reproduced,
    NotReproduced,
}

impl Verdict {
    /// Whether the flaw showed, even if the policy then excludes it.
    pub fn has_reproduced(self) -> bool {
        matches!(self, Self::Reproduced | Self::OutOfScope)
    }

    pub fn exit(self) -> Exit {
        match self {
            Self::UnsafeAttachment | Self::NeedsInfo | Self::Inconclusive => Exit::NotMeasured,
            Self::Duplicate | Self::OutOfScope | Self::NotReproduced => Exit::Passed,
            Self::Reproduced => Exit::Failed,
        }
    }
}

#[derive(Default)]
pub struct Facts {
    pub unsafe_inputs: Vec<String>,
    pub questions: Vec<Question>,
    pub duplicate: Option<Duplicate>,
    /// What could not be built, and why.
    pub failed_build: Option<String>,
    /// What to give, if neither the report, the maintainer nor the runs showed which oracle applies.
    pub no_oracle: Option<String>,
    pub readings: Vec<Reading>,
    pub exclusions: Vec<PolicyMatch>,
}

#[derive(Clone, Serialize)]
pub struct Duplicate {
    pub run_id: String,
    pub shares: &'static str,
}

impl Facts {
    /// Whether the verdict is already certain, so that nothing needs to be built.
    pub fn settle_the_verdict(&self) -> bool {
        !self.unsafe_inputs.is_empty() || !self.questions.is_empty() || self.duplicate.is_some()
    }

    /// The reading that all runs share, or `None` if they disagree or one is missing.
    pub fn agreed(&self) -> Option<&Reading> {
        let first = self.readings.first()?;
        let agrees = |reading: &Reading| (reading.outcome, &reading.fault) == (first.outcome, &first.fault);
        (self.readings.len() == RUNS && self.readings.iter().all(agrees)).then_some(first)
    }

    /// Returns the verdict and the reason for it.
    pub fn decide(&self) -> (Verdict, String) {
        if !self.unsafe_inputs.is_empty() {
            return (Verdict::UnsafeAttachment, self.unsafe_inputs.join("; "));
        }
        if !self.questions.is_empty() {
            return (Verdict::NeedsInfo, format!("the report lacks {}", self.questions.join("; and ")));
        }
        if let Some(Duplicate { run_id, shares }) = &self.duplicate {
            return (
                Verdict::Duplicate,
                format!("another report with the same {shares} reproduced at this commit, in {run_id}"),
            );
        }
        if let Some(reason) = &self.failed_build {
            return (Verdict::Inconclusive, reason.clone());
        }
        if let Some(doubt) = self.readings.iter().find(|reading| reading.outcome == Outcome::Doubt) {
            return (Verdict::Inconclusive, doubt.seen.clone());
        }
        let Some(reading) = self.agreed() else {
            let each: Vec<String> =
                self.readings.iter().zip(1..).map(|(reading, run)| format!("({run}) {}", reading.seen)).collect();
            return (Verdict::Inconclusive, format!("the runs disagreed: {}", each.join(" ")));
        };
        match (reading.outcome, self.exclusions.first()) {
            (Outcome::Matched, Some(exclusion)) => (Verdict::OutOfScope, format!("it reproduced, but {exclusion}")),
            (Outcome::Matched, None) => (Verdict::Reproduced, reading.seen.clone()),
            _ if let Some(wanted) = &self.no_oracle => (
                Verdict::Inconclusive,
                format!("it is not known what to look for ({}), so give {wanted}", reading.seen),
            ),
            (Outcome::SomethingElse, _) => {
                (Verdict::NotReproduced, format!("something else happened: {}", reading.seen))
            }
            _ => (Verdict::NotReproduced, format!("nothing happened: {}", reading.seen)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTCOMES: [Outcome; 4] = [Outcome::Matched, Outcome::SomethingElse, Outcome::Nothing, Outcome::Doubt];

    #[test]
    fn of_all_facts_the_first_verdict_that_applies_decides_and_only_three_matches_reproduce() {
        for (flags, runs, outcomes) in (0..32)
            .flat_map(|flags| (0..=RUNS).flat_map(move |runs| (0..64).map(move |outcomes| (flags, runs, outcomes))))
        {
            let has = |bit: u8| flags & (1 << bit) != 0;
            let outcomes: Vec<Outcome> = (0..runs).map(|run| OUTCOMES[(outcomes >> (2 * run)) & 3]).collect();
            let facts = Facts {
                unsafe_inputs: Vec::from_iter(has(0).then(String::new)),
                questions: Vec::from_iter(has(1).then(String::new)),
                duplicate: has(2).then(|| Duplicate { run_id: String::new(), shares: "" }),
                failed_build: has(3).then(String::new),
                no_oracle: None,
                exclusions: Vec::from_iter(has(4).then(|| PolicyMatch {
                    rule: "",
                    reason: String::new(),
                    clause: None,
                })),
                readings: outcomes.iter().map(|outcome| Reading::new(*outcome, "")).collect(),
            };
            let all = |outcome| outcomes == [outcome; RUNS];
            let table = [
                (has(0), Verdict::UnsafeAttachment),
                (has(1), Verdict::NeedsInfo),
                (has(2), Verdict::Duplicate),
                (
                    has(3) || !(all(Outcome::Matched) || all(Outcome::SomethingElse) || all(Outcome::Nothing)),
                    Verdict::Inconclusive,
                ),
                (all(Outcome::Matched) && has(4), Verdict::OutOfScope),
                (all(Outcome::Matched), Verdict::Reproduced),
                (true, Verdict::NotReproduced),
            ];
            assert_eq!(
                facts.decide().0,
                table.iter().find(|(applies, _)| *applies).unwrap().1,
                "{flags:b} {outcomes:?}"
            );
        }
    }
}
