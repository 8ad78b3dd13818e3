//! Judges one check or sequence at a time, by what the whole run established about identities and markers.

use std::cell::OnceCell;
use std::collections::HashMap;

use chrono::NaiveDate;
use indexmap::IndexMap;

use super::evidence::Evidence;
use super::finding::{Finding, Rule};
use super::liveness::{self, IdentityStatus};
use super::positive_controls::MarkerControls;
use super::self_proving::{SelfProvingRefusals, self_proving_refusals};
use super::twins::Twins;
use super::unproven::Doubts;
use super::verdict::{CheckCase, UnitControls};
use super::{effects, leaks, shared_writes, waivers};
use crate::cell::Cell;
use crate::suite::{Check, Declaration, Expectation, MarkerRights, Selection, Unit};
use crate::text::Name;

pub struct CheckJudge<'e> {
    declaration: &'e Declaration,
    markers: MarkerControls<'e>,
    pub rights: MarkerRights<'e>,
    twins: Twins<'e>,
    self_proving_refusals: SelfProvingRefusals<'e>,
    checks_by_id: OnceCell<HashMap<&'e Name, &'e Check>>,
    pub identity_statuses: IndexMap<&'e Name, IdentityStatus>,
    today: NaiveDate,
}

impl<'e> CheckJudge<'e> {
    pub fn new(selection: &'e Selection<'e>, evidence: &Evidence, prove_liveness: bool, today: NaiveDate) -> Self {
        let (declaration, markers) = (selection.declaration, MarkerControls::new(selection, evidence));
        let identity_statuses = liveness::identity_statuses(selection, evidence, &markers, prove_liveness);
        Self {
            self_proving_refusals: self_proving_refusals(selection, &identity_statuses, evidence),
            identity_statuses,
            declaration,
            markers,
            rights: MarkerRights::of(declaration),
            twins: Twins::new(selection),
            checks_by_id: OnceCell::new(),
            today,
        }
    }

    /// Returns the unit's findings before waivers apply. Probes that matched but prove nothing are added to `doubts`.
    pub fn findings(&self, unit: Unit<'_>, evidence: &Evidence, doubts: &mut Doubts) -> Vec<Finding> {
        let controls = UnitControls::new(unit, evidence, &self.markers);
        let mut findings = Vec::new();
        for (position, check) in unit.checks().enumerate() {
            let case = self.case(unit, check, evidence, &controls);
            for (identity, expected) in &check.expect {
                let liveness = self.identity_statuses[identity].liveness;
                match case.finding(identity, expected, liveness) {
                    // A setup step makes no finding unless it receives a withheld marker.
                    finding if unit.is_setup(position) => findings.extend(finding.filter(|finding| finding.leak)),
                    Some(finding) => findings.push(finding),
                    None => case.add_doubts(identity, expected, liveness, doubts),
                }
            }
            findings.extend(case.fabricated_leak());
        }
        match unit {
            Unit::Sequence(sequence) => {
                effects::judge_sequence(self.declaration, sequence, evidence, &mut findings);
                shared_writes::judge(sequence, evidence, &mut findings, doubts);
            }
            Unit::Check(write) => {
                let reads = write
                    .witness
                    .iter()
                    .map(|id| self.checks_by_id.get_or_init(|| self.declaration.checks_by_id())[id]);
                reads.for_each(|read| {
                    effects::judge_witnessed_write(self.declaration, write, read, evidence, &mut findings)
                });
            }
        }
        // A write that took effect reached its handler, so it is no longer in doubt.
        let took_effect = |cell: &Cell| findings.iter().any(|it| it.rule == Rule::Effect && it.cell == *cell);
        if findings.iter().any(|finding| finding.rule == Rule::Effect) {
            doubts.unproven.retain(|unproven| !took_effect(&unproven.cell));
            doubts.accepted.retain(|accepted| !took_effect(&accepted.cell));
        }
        findings
    }

    /// An identity's own probes and the teardown steps are judged only for leaks.
    pub fn leaks_outside_probes(&self, evidence: &Evidence) -> Vec<Finding> {
        let own = self.declaration.identities.iter().flat_map(|(name, identity)| {
            identity.own_probes().map(|(kind, request)| (Cell::new(&kind.subject(name), name), request))
        });
        let teardowns = self.declaration.teardowns();
        let teardowns = teardowns.flat_map(|it| it.expect.keys().map(|name| (Cell::new(&it.id, name), &it.request)));
        let leak = |(cell, request): (Cell, _)| {
            let answer = evidence.answer(&cell.subject, &cell.identity);
            leaks::outside_a_probe(cell, request, answer, &self.rights, &self.markers)
        };
        own.chain(teardowns).filter_map(leak).collect()
    }

    /// The finding that a probe's answer would make under another expectation, or `None` if it would match.
    pub fn finding_under(
        &self,
        expected: &Expectation,
        (unit, check, identity): (Unit<'_>, &Check, &Name),
        evidence: &Evidence,
    ) -> Option<Finding> {
        let controls = UnitControls::new(unit, evidence, &self.markers);
        self.case(unit, check, evidence, &controls).finding(
            identity,
            expected,
            self.identity_statuses[identity].liveness,
        )
    }

    pub fn findings_with_waivers(&self, unit: Unit<'_>, evidence: &Evidence) -> Vec<Finding> {
        let mut findings = self.findings(unit, evidence, &mut Doubts::default());
        waivers::waive(self.declaration.waivers.iter(), &mut findings, self.today);
        findings
    }

    fn case<'c>(
        &'c self,
        unit: Unit<'_>,
        check: &'c Check,
        evidence: &'c Evidence,
        controls: &'c UnitControls<'c>,
    ) -> CheckCase<'c, 'e> {
        let Self { declaration, rights, twins, self_proving_refusals, .. } = self;
        let is_a_step = matches!(unit, Unit::Sequence(_));
        CheckCase { declaration, check, is_a_step, evidence, controls, rights, twins, self_proving_refusals }
    }
}
