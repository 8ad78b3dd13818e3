//! Judges one check or sequence at a time, by what the whole run established about identities and markers.

use std::cell::OnceCell;
use std::collections::HashMap;

use chrono::NaiveDate;
use indexmap::IndexMap;

use super::evidence::Evidence;
use super::finding::{Finding, Rule};
use super::liveness::{self, IdentityStatus};
use super::markers::MarkerControls;
use super::twins::Twins;
use super::unproven::{Doubts, TellingRefusals, telling_refusals};
use super::verdict::{CheckCase, GroupControls};
use super::{Cell, effects, leaks, waivers};
use crate::suite::{Check, Declaration, Expectation, Group, MarkerRights, Selection};
use crate::text::Name;

pub struct CheckJudge<'e> {
    declaration: &'e Declaration,
    markers: MarkerControls<'e>,
    pub rights: MarkerRights<'e>,
    twins: Twins<'e>,
    telling_refusals: TellingRefusals<'e>,
    checks_by_id: OnceCell<HashMap<&'e Name, &'e Check>>,
    pub standings: IndexMap<&'e Name, IdentityStatus>,
    today: NaiveDate,
}

impl<'e> CheckJudge<'e> {
    pub fn new(selection: &'e Selection<'e>, evidence: &Evidence, prove_liveness: bool, today: NaiveDate) -> Self {
        let (declaration, markers) = (selection.declaration, MarkerControls::new(selection, evidence));
        let standings = liveness::standings(selection, evidence, &markers, prove_liveness);
        Self {
            telling_refusals: telling_refusals(selection, &standings, evidence),
            standings,
            declaration,
            markers,
            rights: MarkerRights::of(declaration),
            twins: Twins::new(selection),
            checks_by_id: OnceCell::new(),
            today,
        }
    }

    /// Before waivers. It adds to `doubts` the probes that matched without showing anything.
    pub fn findings(&self, group: Group<'_>, evidence: &Evidence, doubts: &mut Doubts) -> Vec<Finding> {
        let controls = GroupControls::new(group, evidence, &self.markers);
        let mut found = Vec::new();
        for (position, check) in group.checks().enumerate() {
            let case = self.case(group, check, evidence, &controls);
            for (identity, expected) in &check.expect {
                let liveness = self.standings[identity].liveness;
                match case.finding(identity, expected, liveness) {
                    // A setup step that fails is no finding, unless it leaks: presence always counts.
                    finding if group.is_setup(position) => found.extend(finding.filter(|finding| finding.leak)),
                    Some(finding) => found.push(finding),
                    None => case.add_doubts(identity, expected, liveness, doubts),
                }
            }
            found.extend(case.fabricated_leak());
        }
        match group {
            Group::Sequence(sequence) => effects::charge_steps(self.declaration, sequence, evidence, &mut found),
            Group::Check(write) => {
                let reads = write
                    .witness
                    .iter()
                    .map(|id| self.checks_by_id.get_or_init(|| self.declaration.checks_by_id())[id]);
                reads.for_each(|read| effects::charge_check(write, read, evidence, &mut found));
            }
        }
        // A write that took effect reached its handler, so it is no longer in doubt.
        let took_effect = |cell: &Cell| found.iter().any(|it| it.rule == Rule::Effect && it.cell == *cell);
        if found.iter().any(|finding| finding.rule == Rule::Effect) {
            doubts.unproven.retain(|unproven| !took_effect(&unproven.cell));
            doubts.accepted.retain(|accepted| !took_effect(&accepted.cell));
        }
        found
    }

    /// The identities' own probes and the teardown steps are judged for nothing else.
    pub fn leaks_outside_probes(&self, evidence: &Evidence) -> Vec<Finding> {
        let own = self.declaration.identities.iter().flat_map(|(name, identity)| {
            identity.own_probes().map(|(kind, request)| (Cell::new(&kind.subject(name), name), request))
        });
        let teardowns = self.declaration.teardowns();
        let teardowns = teardowns.flat_map(|it| it.expect.keys().map(|name| (Cell::new(&it.id, name), &it.request)));
        let leak = |(cell, request): (Cell, _)| {
            let answer = evidence.answer(&cell.check_id, &cell.identity);
            leaks::outside_a_probe(cell, request, answer, &self.rights, &self.markers)
        };
        own.chain(teardowns).filter_map(leak).collect()
    }

    /// What one probe's answer would be under this expectation; `None` if it would match.
    pub fn finding_under(
        &self,
        expected: &Expectation,
        (group, check, identity): (Group<'_>, &Check, &Name),
        evidence: &Evidence,
    ) -> Option<Finding> {
        let controls = GroupControls::new(group, evidence, &self.markers);
        self.case(group, check, evidence, &controls).finding(identity, expected, self.standings[identity].liveness)
    }

    pub fn findings_with_waivers(&self, group: Group<'_>, evidence: &Evidence) -> Vec<Finding> {
        let mut findings = self.findings(group, evidence, &mut Doubts::default());
        waivers::waive(self.declaration.waivers.iter(), &mut findings, self.today);
        findings
    }

    fn case<'c>(
        &'c self,
        group: Group<'_>,
        check: &'c Check,
        evidence: &'c Evidence,
        controls: &'c GroupControls<'c>,
    ) -> CheckCase<'c, 'e> {
        let Self { declaration, rights, twins, telling_refusals, .. } = self;
        let is_a_step = matches!(group, Group::Sequence(_));
        CheckCase { declaration, check, is_a_step, evidence, controls, rights, twins, telling_refusals }
    }
}
