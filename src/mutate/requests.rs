//! The reads that mutants add to a run's plan. Each is sent right after its check, while the object still exists.

use std::collections::HashMap;

use super::missing_id::{MissingObject, missing_id_like};
use super::mutant::Operator;
use crate::execute::{Alteration, FollowUp, Plan};
use crate::observation::Access;
use crate::probe::Sender;
use crate::suite::{Check, Selection, Values};
use crate::text::Name;

pub struct Requests<'r> {
    selection: &'r Selection<'r>,
    operators: &'r [Operator],
    /// The request for an object that cannot exist, by the check's id.
    missing_objects: HashMap<&'r Name, MissingObject<'r>>,
}

impl<'r> Requests<'r> {
    pub fn new(selection: &'r Selection<'r>, operators: &'r [Operator], values: &Values) -> Self {
        let captures: HashMap<&Name, Vec<&String>> = selection
            .all_sequences()
            .map(|sequence| (&sequence.id, sequence.steps.iter().flat_map(|step| step.capture.keys()).collect()))
            .collect();
        let of_checks = selection.checks.iter().map(|check| (*check, check.uses.as_ref()));
        let of_steps = selection
            .all_sequences()
            .flat_map(|sequence| sequence.steps.iter().map(move |step| (&step.check, Some(&sequence.id))));
        let missing_objects =
            of_checks.chain(of_steps).filter(|(check, _)| check.request.is_read()).filter_map(|(check, sequence)| {
                Some((&check.id, MissingObject::of(check, sequence.map_or(&[], |id| &captures[id]), values)?))
            });
        Self { selection, operators, missing_objects: missing_objects.collect() }
    }

    pub fn has_an_id_to_replace(&self, check: &Check) -> bool {
        self.missing_objects.contains_key(&check.id)
    }

    /// Adds the reads as follow-ups. `sham-credential` needs none, because it uses the plan's controls.
    pub fn add_to(&'r self, plan: &mut Plan<'r>) {
        let identities = &self.selection.declaration.identities;
        let checks: HashMap<&Name, &Check> = self.selection.all_checks().map(|check| (&check.id, check)).collect();
        for task in plan.tasks.iter_mut().filter(|task| task.is_probe() && task.request.is_read()) {
            let check = checks[&task.subject];
            let follow_up = |operator: Operator, sender, if_access| FollowUp {
                subject: operator.subject(&check.id),
                request: &check.request,
                sender,
                if_access,
                altered_capture: None,
            };
            if self.operators.contains(&Operator::StripCredential) {
                let refused = task.callers.iter().filter(|caller| {
                    identities[caller.identity].is_signed_in()
                        && caller.expected.is_some_and(|expected| expected.declares_refusal())
                });
                task.follow_ups = refused
                    .map(|caller| {
                        follow_up(Operator::StripCredential, Sender::Stripped(caller.identity), Access::is_withheld)
                    })
                    .collect();
            }
            if self.operators.contains(&Operator::PositiveControl)
                && let Some((missing, sender)) = self
                    .missing_objects
                    .get(&check.id)
                    .zip(check.most_entitled_served().and_then(|(name, _)| identities.get_index_of(name)))
            {
                task.follow_ups.push(FollowUp {
                    request: &missing.request,
                    altered_capture: missing.capture.map(|name| (name, missing_id_like as Alteration)),
                    ..follow_up(Operator::PositiveControl, Sender::Identity(sender), Access::is_served)
                });
            }
        }
    }
}
