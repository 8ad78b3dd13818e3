//! Applies waivers. A waived finding is still recorded and shown, but does not fail the gate.

use std::collections::{HashMap, HashSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use crate::suite::{Selection, Waiver, has_expired};
use crate::text::Name;

#[derive(Serialize, Deserialize)]
pub struct WaiverReport {
    #[serde(flatten)]
    pub waiver: Waiver,
    pub state: WaiverState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaiverState {
    Applied,
    Expired,
    /// The waiver names no finding of this run.
    Unused,
    /// The waiver names a leak, and does not say `leak: true`.
    LeakNotCovered,
}

/// Waivers for checks that a partial run left out are not reported.
pub fn apply(selection: &Selection<'_>, findings: &mut [Finding], today: NaiveDate) -> Vec<WaiverReport> {
    let waivers = &selection.declaration.waivers;
    if waivers.is_empty() {
        return Vec::new();
    }
    let selected: HashSet<&Name> = selection.all_checks().map(|check| &check.id).collect();
    let left_out: HashSet<&Name> =
        selection.declaration.all_checks().map(|check| &check.id).filter(|id| !selected.contains(id)).collect();
    waive(waivers.iter().filter(|waiver| !left_out.contains(&waiver.check)), findings, today)
}

pub fn waive<'w>(
    waivers: impl Iterator<Item = &'w Waiver>,
    findings: &mut [Finding],
    today: NaiveDate,
) -> Vec<WaiverReport> {
    let key =
        |finding: &Finding| (finding.cell.subject.clone(), finding.cell.identity.clone(), finding.verdict.to_string());
    let mut findings: HashMap<_, &mut Finding> = findings.iter_mut().map(|finding| (key(finding), finding)).collect();
    let report = |waiver: &Waiver| {
        let finding = findings.get_mut(&(waiver.check.clone(), waiver.identity.clone(), waiver.verdict.clone()));
        let state = match &finding {
            _ if has_expired(waiver.expires, today) => WaiverState::Expired,
            None => WaiverState::Unused,
            Some(finding) if finding.leak && !waiver.leak => WaiverState::LeakNotCovered,
            Some(_) => WaiverState::Applied,
        };
        if let Some(finding) = finding.filter(|finding| !finding.waived) {
            finding.waived = state == WaiverState::Applied;
            finding.waiver = Some(waiver.clone());
        }
        WaiverReport { waiver: waiver.clone(), state }
    };
    waivers.map(report).collect()
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, SOUND, invoice, table, word};

    #[test]
    fn a_waiver_covers_the_finding_that_it_names_through_its_last_day() {
        // The columns are bob's answer, what the waiver names, its last day and its `leak`. The run starts on
        // 2027-01-31.
        let rows = [
            ["403", "invoice bob unexpected_denial", "2027-02-01", "false", "applied: 0"],
            ["403", "invoice bob unexpected_denial", "2027-01-31", "false", "applied: 0"],
            ["403", "invoice bob unexpected_denial", "2027-01-30", "false", "expired: 1 findings"],
            ["404", "invoice bob unexpected_denial", "2027-01-31", "false", "unused: 0"],
            ["200", "invoice bob vulnerable", "2027-01-31", "false", "applied: 0"],
            ["200 +ann", "invoice bob vulnerable", "2027-01-31", "false", "leak_not_covered: 1 findings"],
            ["200 +ann", "invoice bob vulnerable", "2027-01-31", "true", "applied: 0"],
            ["200 +ann", "invoices bob vulnerable", "2027-01-31", "true", "unused: 1 findings"],
            ["200 +ann", "invoice anonymous vulnerable", "2027-01-31", "true", "unused: 1 findings"],
            ["200 +ann", "invoice bob unexpected_denial", "2027-01-31", "true", "unused: 1 findings"],
            ["404 body_cut_short", "invoice bob inconclusive", "2027-01-31", "false", "applied: 0"],
            ["503", "invoice bob inconclusive", "2027-01-31", "false", "applied: 3 identity_unanswered"],
        ];
        table(&rows, |[answer, named, expires, leak, _]| {
            let [check, identity, verdict] = named.split(' ').collect::<Vec<_>>()[..] else { panic!("{named}") };
            let finding = format!("check: {check}, identity: {identity}, verdict: {verdict}");
            let waivers = format!("waivers: [{{{finding}, reason: known, expires: {expires}, leak: {leak}}}]");
            let suite = [IDENTITIES, &invoice("status: 404, excludes_marker: ann"), &waivers];
            let run = Run::new(&suite, &[SOUND, &format!("invoice: bob {answer}")]);
            format!("{}: {}", word(run.judgement.waivers[0].state), run.gate(""))
        });
    }
}
