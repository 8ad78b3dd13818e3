//! Notices where ids count within each account, so that an outsider's write to the owner's id would reach an object of
//! his own.

use std::collections::HashMap;

use crate::observation::Observation;
use crate::probe::CapturedValues;
use crate::suite::{Expectation, Part, Request, Step, Template};
use crate::text::Name;

#[derive(Default)]
pub struct Collisions {
    /// The owner's answer to each read of an object by its number.
    owners_answers: HashMap<Name, Observation>,
    /// By sender and route: he was served something else there. The flag says that he should have been refused.
    suspected: HashMap<(Name, String), bool>,
}

impl Collisions {
    pub fn note(
        &mut self,
        (step, sender, expected): (&Step, &Name, &Expectation),
        sent: &CapturedValues,
        answer: &Observation,
    ) {
        let (request, id) = (&step.check.request, &step.check.id);
        let Some(sharing) =
            step.check.sharing.as_ref().filter(|_| answer.access.is_served() && reads_by_number(request, sent))
        else {
            return;
        };
        if step.sender().0 == sender {
            self.owners_answers.insert(id.clone(), answer.clone());
            return;
        }
        let Some(hers) = self.owners_answers.get(id) else { return };
        let has_a_marker = |answer: &Observation| sharing.markers.iter().any(|marker| answer.saw(marker));
        let is_another = if has_a_marker(hers) {
            !has_a_marker(answer)
        } else {
            expected.declares_refusal() && answer.sha256 != hers.sha256
        };
        if is_another {
            self.suspected.insert(
                (sender.clone(), request.route().trim_end_matches('/').to_owned()),
                expected.declares_refusal(),
            );
        }
    }

    /// A suite that lets him read less of her object and refuses him the write has said that the object is hers.
    pub fn endangers(&self, request: &Request, (sender, expected): (&Name, &Expectation)) -> bool {
        let applies = |((name, route), was_to_be_refused): (&(Name, String), &bool)| {
            name == sender && request.route().starts_with(route) && (*was_to_be_refused || expected.declares_success())
        };
        !request.is_read() && self.suspected.iter().any(applies)
    }
}

/// Under a parent of the sender's own, his objects are ones that the run has made.
fn reads_by_number(request: &Request, sent: &CapturedValues) -> bool {
    let is_a_number =
        |name: &str| sent.get(name).and_then(Option::as_ref).is_some_and(|it| it.text.expose().parse::<u32>().is_ok());
    let parts: Vec<Part<'_>> = Template::parts_of(request.route().trim_end_matches('/')).collect();
    request.is_read()
        && !parts.iter().any(|it| matches!(it, Part::Caller(_)))
        && matches!(parts.last(), Some(Part::Variable(name)) if is_a_number(name.trim_start_matches(crate::suite::CAPTURE_PREFIX)))
}
