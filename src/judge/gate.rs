//! The gate of `run`: the one decision from which the summary, the reports and the exit code all follow.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Judgement;
use super::diff::Comparison;
use super::finding::{DiffState, Finding, Grade, Verdict};
use super::liveness::{IdentityStatus, Liveness};
use super::notes::NoteCode;
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::text::{counted, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailOn {
    /// A new or escalated finding, or a leak or a confirmed write however old
    #[serde(rename = "new+confirmed")]
    #[strum(serialize = "new+confirmed")]
    #[value(name = "new+confirmed")]
    NewOrConfirmed,
    /// A new or escalated finding
    New,
    /// A leak, or a write whose effect a marker confirms
    Confirmed,
    /// Any finding but an inconclusive one
    Any,
    /// Report only
    None,
}

impl FailOn {
    pub fn catches(self, finding: &Finding) -> bool {
        let is_confirmed = finding.leak || finding.evidence_grade == Grade::Confirmed;
        let is_new = finding.diff != DiffState::Unchanged;
        finding.verdict != Verdict::Inconclusive
            && !finding.waived
            && match self {
                Self::NewOrConfirmed => is_new || is_confirmed,
                Self::New => is_new,
                Self::Confirmed => is_confirmed,
                Self::Any => true,
                Self::None => false,
            }
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct GateFlags {
    pub fail_on: FailOn,
    pub fail_on_loosened: bool,
    pub allow_unmeasured: bool,
    pub require_complete: bool,
    pub require_clean_teardown: bool,
}

impl GateFlags {
    pub const DEFAULT: Self = Self {
        fail_on: FailOn::NewOrConfirmed,
        fail_on_loosened: false,
        allow_unmeasured: false,
        require_complete: false,
        require_clean_teardown: false,
    };
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Gate {
    pub fail_on: FailOn,
    pub exit_code: Exit,
    pub reasons: Vec<GateReason>,
}

impl Gate {
    pub fn explanation(&self) -> String {
        self.reasons.iter().map(|reason| &*reason.message).collect::<Vec<_>>().join("; ")
    }
}

pub fn decide(judgement: &Judgement, comparison: Option<&Comparison>, flags: GateFlags, ending: Ending) -> Gate {
    let mut reasons = failures(judgement, comparison, flags);
    let blind_spots = blind_spots(judgement, ending);
    // A blind spot already explains why boundaries went unmeasured, so those add no reasons of their own.
    let has_blind_spot = !blind_spots.is_empty();
    reasons.extend(blind_spots);
    if flags.require_complete {
        reasons.extend(unmeasured_probes(judgement).map(|(code, what)| (code, what + " under --require-complete")));
    } else if !flags.allow_unmeasured && !has_blind_spot {
        reasons.extend(unmeasured_boundaries(judgement));
    }
    if flags.require_clean_teardown && !judgement.unclean_teardowns.is_empty() {
        let unclean = counted(judgement.unclean_teardowns.len(), "unclean teardown");
        reasons.push((ReasonCode::UncleanTeardown, format!("{unclean} under --require-clean-teardown")));
    }
    let (exit_code, reasons) = exit_for(reasons, ending);
    Gate { fail_on: flags.fail_on, exit_code, reasons }
}

/// Lists everything that was not measured, including what the flags would let pass.
pub fn all_unmeasured_reasons(judgement: &Judgement, ending: Ending) -> Vec<(ReasonCode, String)> {
    blind_spots(judgement, ending).into_iter().chain(unmeasured_probes(judgement)).collect()
}

fn failures(judgement: &Judgement, comparison: Option<&Comparison>, flags: GateFlags) -> Vec<(ReasonCode, String)> {
    let mut reasons = Vec::new();
    let caught = judgement.findings.iter().filter(|finding| flags.fail_on.catches(finding)).count();
    if caught > 0 {
        reasons
            .push((ReasonCode::Findings, format!("{} under --fail-on {}", counted(caught, "finding"), flags.fail_on)));
    }
    let loosened = comparison.map_or(0, |comparison| comparison.loosened.len());
    if flags.fail_on_loosened && loosened > 0 {
        reasons
            .push((ReasonCode::Loosened, format!("{} loosened since the baseline", counted(loosened, "declaration"))));
    }
    reasons.extend(judgement.uncovered.clone().map(|message| (ReasonCode::Uncovered, message)));
    reasons
}

/// The reasons that leave the run of any command unmeasured: it ended early, or an identity is dead.
pub fn cut_short_or_dead(identity_statuses: &[IdentityStatus], ending: Ending) -> Vec<(ReasonCode, String)> {
    let mut reasons = Vec::from_iter(match ending {
        Ending::Completed => None,
        Ending::StoppedEarly => Some((
            ReasonCode::StoppedEarly,
            "the run stopped early: nobody got an answer to 10 requests in a row".to_owned(),
        )),
        Ending::Signalled(signal) => Some((ReasonCode::Interrupted, format!("the run was interrupted by {signal}"))),
    });
    for dead in identity_statuses.iter().filter(|status| status.liveness == Liveness::Dead) {
        let cause = dead.cause.as_deref().unwrap_or_default();
        reasons.push(if dead.login_failed {
            (ReasonCode::LoginFailed, format!("the login of {} failed: {cause}", dead.identity))
        } else {
            (ReasonCode::IdentityDead, format!("{} is dead: {cause}", dead.identity))
        });
    }
    reasons
}

/// The reasons that leave a `run` unmeasured whatever its flags.
fn blind_spots(judgement: &Judgement, ending: Ending) -> Vec<(ReasonCode, String)> {
    let mut reasons = cut_short_or_dead(&judgement.identity_statuses, ending);
    let unanswered: Vec<_> = judgement
        .identity_statuses
        .iter()
        .filter(|status| status.unanswered && !status.login_failed)
        .map(|status| &status.identity)
        .collect();
    if !unanswered.is_empty() {
        reasons.push((ReasonCode::IdentityUnanswered, format!("no probe was answered for {}", listed(unanswered))));
    }
    if !judgement.failed_setups.is_empty() {
        let failures = judgement.failed_setups.iter().map(|failure| &failure.message);
        reasons.push((ReasonCode::SetupFailed, format!("setup failed: {}", listed(failures))));
    }
    reasons.extend(lost_markers(&judgement.identity_statuses));
    reasons
}

/// The markers of a dead identity are not reported, since its death explains why they are missing.
pub fn lost_markers(identity_statuses: &[IdentityStatus]) -> impl Iterator<Item = (ReasonCode, String)> {
    let lost = identity_statuses
        .iter()
        .filter(|status| status.liveness != Liveness::Dead)
        .flat_map(|status| &status.lost_markers);
    lost.map(|marker| {
        (
            ReasonCode::MarkerLost,
            format!("no control showed the marker {marker}; if the data was reseeded, plant it again"),
        )
    })
}

/// The reasons that apply by default, and that `--allow-unmeasured` lets pass.
fn unmeasured_boundaries(judgement: &Judgement) -> impl Iterator<Item = (ReasonCode, String)> {
    [
        (ReasonCode::Inconclusive, judgement.undecided_boundaries, "inconclusive"),
        (ReasonCode::Unproven, judgement.unproven.len(), "unproven"),
    ]
    .into_iter()
    .filter(|(_, count, _)| *count > 0)
    .map(|(code, count, state)| (code, format!("{} {state}", counted(count, "boundary probe"))))
    .chain(judgement.unfilled.clone().map(|which| (ReasonCode::Unfilled, which)))
}

/// The reasons under `--require-complete`, which counts every probe and not only boundaries.
fn unmeasured_probes(judgement: &Judgement) -> impl Iterator<Item = (ReasonCode, String)> {
    let inconclusive = judgement.findings.iter().filter(|finding| finding.is_undecided()).count();
    let asserts_nothing = judgement.notes.iter().find(|note| note.code == NoteCode::AssertsNothing);
    [
        (ReasonCode::Inconclusive, inconclusive, "inconclusive probe"),
        (ReasonCode::Unproven, judgement.unproven.len(), "unproven refusal"),
        (ReasonCode::AssertsNothing, asserts_nothing.map_or(0, |note| note.probes.len()), "empty expectation"),
    ]
    .into_iter()
    .filter(|(_, count, _)| *count > 0)
    .map(|(code, count, noun)| (code, counted(count, noun)))
}

#[cfg(test)]
mod tests {
    use super::DiffState;
    use crate::judge::testing::{IDENTITIES, Run, SOUND, check, invoice, table};

    const EXCLUDED: &str = "status: 404, excludes_marker: ann";

    #[test]
    fn fail_on_picks_the_findings_that_fail_the_gate() {
        let rows = [
            ["200", "new", "new+confirmed, new, any"],
            ["403", "new", "new+confirmed, new, any"],
            ["200", "escalated", "new+confirmed, new, any"],
            ["200", "unchanged", "any"],
            ["200 +ann", "new", "new+confirmed, new, confirmed, any"],
            ["200 +ann", "unchanged", "new+confirmed, confirmed, any"],
            ["503", "new", ""],
        ];
        table(&rows, |[answer, state, _]| {
            let mut run = Run::new(&[IDENTITIES, &invoice(EXCLUDED)], &[SOUND, &format!("invoice: bob {answer}")]);
            run.judgement.findings[0].diff = serde_json::from_value::<DiffState>(state.into()).unwrap();
            let mut values = vec!["new+confirmed", "new", "confirmed", "any", "none"];
            values.retain(|value| run.gate(&format!("--fail-on={value}")).starts_with('1'));
            values.join(", ")
        });
    }

    #[test]
    fn each_flag_asks_for_more_to_be_measured() {
        // The last column has the outcomes under `--allow-unmeasured`, by default, and under `--require-complete`.
        let rows = [
            ["", "0 | 0 | 0"],
            ["about: bob 503", "0 | 0 | 3 inconclusive"],
            ["invoice: bob 502", "0 | 3 inconclusive | 3 inconclusive"],
            ["invoice: fake-bob 404", "0 | 3 unproven | 3 unproven"],
        ];
        table(&rows, |[answers, _]| {
            let about = check("about", "GET /about", "ann: {status: 200}, bob: {status: 200}");
            let run = Run::new(&[IDENTITIES, &invoice(EXCLUDED), &about], &[SOUND, "about: ann 200, bob 200", answers]);
            ["--allow-unmeasured", "", "--require-complete"].map(|flags| run.gate(flags)).join(" | ")
        });
    }

    #[test]
    fn a_blind_spot_is_exit_3_even_where_unmeasured_probes_may_pass_and_is_the_only_reason() {
        let rows = [["bob 503", "3 identity_unanswered"], ["ann 401", "3 identity_dead"], ["ann 200", "3 marker_lost"]];
        for flags in ["", "--allow-unmeasured --fail-on=none"] {
            table(&rows, |[answers, _]| {
                Run::new(&[IDENTITIES, &invoice(EXCLUDED)], &[SOUND, &format!("invoice: {answers}")]).gate(flags)
            });
        }
    }

    #[test]
    fn a_finding_outranks_what_was_not_measured_and_fail_on_none_excuses_only_the_finding() {
        let rows = [
            [EXCLUDED, "bob 200 +ann, anonymous 503", "", "1 findings identity_unanswered"],
            [EXCLUDED, "bob 200 +ann, anonymous 503", "--fail-on=none", "3 identity_unanswered"],
            [EXCLUDED, "bob 200 +ann", "--fail-on=none", "0"],
            [EXCLUDED, "bob 200 body_cut_short", "--fail-on=none", "3 inconclusive"],
            ["status: [200, 404]", "bob 404", "", "0"],
            ["status: [200, 404]", "bob 404", "--require-complete", "3 asserts_nothing"],
        ];
        table(&rows, |[declared, answers, flags, _]| {
            Run::new(&[IDENTITIES, &invoice(declared)], &[SOUND, &format!("invoice: {answers}")]).gate(flags)
        });
    }
}
