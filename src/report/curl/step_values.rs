//! Names the shell variables that carry a sequence's captures and fresh names from one command to the next.

use std::collections::HashMap;

use super::sendings::Sending;
use crate::suite::{Declaration, MARKER, Sequence, Step, Template, UNIQUE, UUID, is_variable_name};
use crate::text::Name;

/// Ends the name of the variable that holds a capture as JSON, so that a number stays a number.
pub const AS_JSON: &str = "_as_json";

/// What a sequence's own references stand for in one sending.
#[derive(Default)]
pub struct StepValues {
    /// By the name in `${NAME}`.
    pub common: HashMap<String, Template>,
    /// By the name in `{caller.NAME}`.
    pub own: HashMap<String, Template>,
    /// The variable that must get a new name before this sending.
    pub new_name: Option<String>,
    /// The same, for a new UUID.
    pub new_uuid: Option<String>,
}

impl StepValues {
    /// `all` are the sendings of the script, which decide whose captures exist.
    pub fn of(declaration: &Declaration, sequence: &Sequence, sending: &Sending<'_>, all: &[Sending<'_>]) -> Self {
        let mut values = Self::default();
        let maker = sending.step.and_then(|step| step.leftover.as_ref()).map(|leftover| &leftover.maker);
        // The teardown of another identity's object takes his values from the steps that he sent.
        let source = |step: &Step| {
            let has_sent = |name: &&Name| all.iter().any(|it| it.check.id == step.check.id && it.sender == *name);
            maker.filter(has_sent).unwrap_or(step.sender().0).clone()
        };
        let position = |id: &Name| sequence.steps.iter().take_while(|step| step.check.id != *id).count() + 1;
        let name_of = |sender: &Name, id: &Name| variable(declaration, sender, &format!("unique_{}", position(id)));

        let takes_a_new_name = sending.request.has_unique() && !sending.is_a_witness();
        let naming =
            if takes_a_new_name { sequence.naming_step(sending.check) } else { sequence.first_to_name(sending.check) };
        values.new_name = (takes_a_new_name && naming.is_none()).then(|| name_of(sending.sender, &sending.check.id));
        let name = naming.map(|step| name_of(&source(step), &step.check.id)).or(values.new_name.clone());
        values.common.extend(name.map(|name| (UNIQUE.to_owned(), Template::variable(&name))));

        values.new_uuid = sequence.owner.as_ref().map(|_| "new_uuid".to_owned());
        values.common.extend(values.new_uuid.iter().map(|name| (UUID.to_owned(), Template::variable(name))));

        // Each marker is a text of its own that names its sender, so that a witness shows whose write it holds.
        let marker = sending.step.and_then(|step| step.markers.get(sending.sender));
        if let Some(number) = declaration.markers().position(|(_, it)| Some(&it.name) == marker) {
            let text = format!("by-{}-{number}", plain_name(declaration, sending.sender).replace('_', "-"));
            values.common.insert(MARKER.to_owned(), Template::literal(&text));
        }

        for step in &sequence.steps {
            for name in step.capture.keys() {
                let of = |sender: &Name| (name.clone(), Template::variable(&variable(declaration, sender, name)));
                values.common.extend([of(&source(step))]);
                values.own.extend(step.check.sharing.as_ref().map(|_| of(maker.unwrap_or(sending.sender))));
            }
        }
        values
    }
}

/// The sender's name comes first also so that a capture such as `path` sets no variable that a shell relies on.
pub fn variable(declaration: &Declaration, sender: &Name, capture: &str) -> String {
    format!("{}_{capture}", plain_name(declaration, sender))
}

fn plain_name(declaration: &Declaration, identity: &Name) -> String {
    if is_variable_name(identity) && !identity.contains(char::is_uppercase) {
        return identity.to_string();
    }
    format!("identity{}", declaration.identities.keys().take_while(|name| *name != identity).count() + 1)
}
