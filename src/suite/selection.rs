//! The checks and sequences that one run takes from a declaration.

use foldhash::HashSet;
use indexmap::IndexSet;

use super::declaration::{Check, Declaration, Expectation, Identity, Sequence, Step, StepRole};
use crate::text::Name;

pub struct Selection<'d> {
    pub declaration: &'d Declaration,
    pub checks: Vec<&'d Check>,
    /// The sequences that selected checks use: their steps come before the checks, their teardown after.
    pub fixtures: Vec<&'d Sequence>,
    /// The other selected sequences, each of which runs by itself.
    pub sequences: Vec<&'d Sequence>,
}

impl<'d> Selection<'d> {
    /// `None` selects everything.
    pub fn new(declaration: &'d Declaration, ids: Option<&[Name]>) -> Self {
        let ids: Option<HashSet<&Name>> = ids.map(|ids| ids.iter().collect());
        let is_selected = |id: &Name| ids.as_ref().is_none_or(|ids| ids.contains(id));
        let checks: Vec<&Check> = declaration.checks.iter().filter(|check| is_selected(&check.id)).collect();
        let used: HashSet<&Name> = checks.iter().filter_map(|check| check.uses.as_ref()).collect();
        let wanted =
            declaration.sequences.iter().filter(|sequence| used.contains(&sequence.id) || is_selected(&sequence.id));
        let (fixtures, sequences) = wanted.partition(|sequence| used.contains(&sequence.id));
        Self { declaration, checks, fixtures, sequences }
    }

    pub fn all_sequences(&self) -> impl Iterator<Item = &'d Sequence> {
        self.fixtures.iter().chain(&self.sequences).copied()
    }

    pub fn units(&self) -> impl Iterator<Item = Unit<'d>> {
        self.checks.iter().copied().map(Unit::Check).chain(self.all_sequences().map(Unit::Sequence))
    }

    /// The checks and all steps but teardown.
    pub fn all_checks(&self) -> impl Iterator<Item = &'d Check> {
        self.units().flat_map(Unit::checks)
    }

    /// Every check and step, teardown too, in the order in which a run sends them.
    pub fn in_sending_order(&self) -> impl Iterator<Item = PlannedCheck<'d>> {
        let of = |sequence: &'d Sequence, steps: &'d [Step]| {
            steps.iter().map(move |step| PlannedCheck {
                check: &step.check,
                unit: Unit::Sequence(sequence),
                step: Some(step),
            })
        };
        let fixtures = self.fixtures.iter().flat_map(move |sequence| of(sequence, &sequence.steps));
        let checks = self.checks.iter().map(|check| PlannedCheck { check, unit: Unit::Check(check), step: None });
        let teardowns = self.fixtures.iter().rev().flat_map(move |sequence| of(sequence, &sequence.teardown));
        let sequences = self.sequences.iter();
        let sequences = sequences.flat_map(move |it| of(it, &it.steps).chain(of(it, &it.teardown)));
        fixtures.chain(checks).chain(teardowns).chain(sequences)
    }

    /// The probes that count: each check with each of its identities, and each `assert` step.
    pub fn cells(&self) -> impl Iterator<Item = (&'d Name, &'d Name)> {
        let steps = self.all_sequences().flat_map(|sequence| &sequence.steps);
        let asserts = steps.filter(|step| step.role == StepRole::Assert).map(|step| &step.check);
        let checks = self.checks.iter().copied().chain(asserts);
        checks.flat_map(|check| check.expect.keys().map(|identity| (&check.id, identity)))
    }

    /// The identities that send a check or a step, in the order declared.
    pub fn callers(&self) -> impl Iterator<Item = (&'d Name, &'d Identity)> + use<'d> {
        let calling: HashSet<&Name> = self.all_checks().flat_map(|check| check.expect.keys()).collect();
        self.declaration.identities.iter().filter(move |(name, _)| calling.contains(name))
    }

    /// Returns the markers that some exclusion can prove only through their owner's `marker_probe`.
    pub fn markers_relying_on_probe(&self) -> HashSet<&'d Name> {
        self.units().flat_map(Unit::exclusions_without_receiver).map(|exclusion| exclusion.marker).collect()
    }
}

#[derive(Clone, Copy)]
pub struct PlannedCheck<'d> {
    pub check: &'d Check,
    pub unit: Unit<'d>,
    /// `None` for a check that is not a step of a sequence.
    pub step: Option<&'d Step>,
}

impl PlannedCheck<'_> {
    /// Returns false for a setup or a teardown step.
    pub fn is_probe(self) -> bool {
        self.step.is_none_or(|step| step.role == StepRole::Assert)
    }
}

/// One check or one sequence. The expectations within a unit serve as each other's positive controls.
#[derive(Clone, Copy)]
pub enum Unit<'d> {
    Check(&'d Check),
    Sequence(&'d Sequence),
}

pub struct Exclusion<'d> {
    pub check: &'d Check,
    pub identity: &'d Name,
    pub marker: &'d Name,
}

impl<'d> Unit<'d> {
    /// Returns the id of the sequence whose captures the unit's requests can use.
    pub fn sequence(self) -> Option<&'d Name> {
        match self {
            Self::Check(check) => check.uses.as_ref(),
            Self::Sequence(sequence) => Some(&sequence.id),
        }
    }

    pub fn checks(self) -> impl Iterator<Item = &'d Check> {
        let (check, steps) = match self {
            Self::Check(check) => (Some(check), &[][..]),
            Self::Sequence(sequence) => (None, &sequence.steps[..]),
        };
        check.into_iter().chain(steps.iter().map(|step| &step.check))
    }

    /// Whether the item at this position in `checks` is a setup step.
    pub fn is_setup(self, position: usize) -> bool {
        matches!(self, Self::Sequence(sequence) if sequence.steps[position].role == StepRole::Setup)
    }

    pub fn expectations(self) -> impl Iterator<Item = (&'d Check, &'d Name, &'d Expectation)> {
        self.checks().flat_map(|check| check.expect.iter().map(move |(identity, expected)| (check, identity, expected)))
    }

    /// Returns the exclusions whose marker nobody in the unit must receive. They rely on the owner's `marker_probe`.
    pub fn exclusions_without_receiver(self) -> impl Iterator<Item = Exclusion<'d>> {
        let received: HashSet<&Name> =
            self.expectations().flat_map(|(_, _, expected)| &expected.contains_marker).collect();
        // A shared step has its control in the owner's answer.
        let exclusions = self.expectations().filter(|(check, ..)| check.sharing.is_none()).flat_map(
            |(check, identity, expected)| {
                expected.excludes_marker.iter().map(move |marker| Exclusion { check, identity, marker })
            },
        );
        exclusions.filter(move |exclusion| !received.contains(exclusion.marker))
    }

    /// Returns the fields that anyone in the unit must not receive. Every answer is searched for all of them, so that
    /// one answer can be the positive control of another.
    pub fn excluded_fields(self) -> Vec<&'d str> {
        let pointers = self.expectations().flat_map(|(_, _, expected)| &expected.excludes_fields);
        pointers.map(String::as_str).collect::<IndexSet<_>>().into_iter().collect()
    }
}
