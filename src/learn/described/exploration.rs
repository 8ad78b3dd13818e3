//! What an exploration has found, and how its steps join the catalogue as calls whose values are already linked.

use percent_encoding::utf8_percent_encode;

use foldhash::HashMap;

use super::binding::KeyOf;
use super::built::key_variable;
use super::explorer::{Step, Usage};
use super::gap::Gap;
use super::object::Object;
use super::object::Standing;
use crate::learn::call::Described;
use crate::learn::call::{Call, Field, Place};
use crate::learn::catalogue::Catalogue;
use crate::learn::origin::{Link, Locator, Origin, Row, Source};
use crate::suite::{COMPONENT_ENCODE_SET, Part, Template};
use crate::traffic::Exchange;

#[derive(Default)]
pub struct Exploration {
    pub(super) steps: Vec<Step>,
    pub(super) exchanges: Vec<(Exchange, Described)>,
    pub(super) objects: Vec<Object>,
    /// The step that removes each object.
    pub(super) removals: HashMap<usize, usize>,
    /// These two have an entry for each operation. One that the owner was served may have no gap.
    pub gaps: Vec<Option<Gap>>,
    pub is_public: Vec<bool>,
    /// The operations whose objects could not be removed.
    pub left_behind: Vec<usize>,
    pub reached_the_limit: bool,
    /// Whether she was served anything that is not public.
    pub was_served_as_the_owner: bool,
}

impl Exploration {
    pub fn add_to<'r>(&'r self, catalogue: &mut Catalogue<'r>) {
        let first = catalogue.calls.len();
        for (position, (step, (exchange, facts))) in self.steps.iter().zip(&self.exchanges).enumerate() {
            let mut call = Call::new(exchange, usize::MAX, |_, _| true);
            call.operation = None;
            call.fields.iter_mut().for_each(|field| field.source = self.source_of(field, step, first));
            let subject = step.subject.map(|it| first + self.objects[it].creation);
            call.shows = subject.filter(|_| step.usage == Usage::Showing);
            call.creates_at_its_path = step.binding.has_a_fresh_name();
            call.described = Some(facts);
            call.is_tested = step.usage != Usage::Supporting;
            catalogue.calls.push(call);
            if step.usage != Usage::Unusable {
                catalogue.subjects.insert(first + position, subject);
            }
        }
        let removals = self.removals.iter().filter(|(_, step)| self.steps[**step].usage != Usage::Unusable);
        catalogue
            .removals
            .extend(removals.map(|(object, step)| (first + self.objects[*object].creation, first + step)));
    }

    fn source_of(&self, field: &Field, step: &Step, first: usize) -> Source {
        let written = match &field.place {
            Place::Segment(raw) => raw,
            Place::Query(raw) => raw.split_once('=').map_or("", |(_, value)| value),
            _ => &field.value,
        };
        let key_of =
            |name: &str| step.built.keys.iter().enumerate().find(|(at, _)| key_variable(*at) == name).map(|it| *it.1);
        let (mut template, mut links) = (Template::default(), Vec::new());
        for part in Template::parts_of(written) {
            match if let Part::Variable(name) = part { key_of(name).map(|key| (name, key)) } else { None } {
                Some((_, key)) if self.objects[key.object].standing >= Standing::Hers => {
                    let text = &self.objects[key.object].keys[key.key].text;
                    template.push(Part::Literal(&utf8_percent_encode(text, COMPONENT_ENCODE_SET).to_string()));
                }
                Some((name, key)) => {
                    let reference = Template::variable(name);
                    let start = field.value.find(reference.as_written()).unwrap_or_default();
                    links.push((start..start + reference.as_written().len(), self.link(key, first)));
                }
                None => template.push(part),
            }
        }
        match () {
            _ if links.len() == 1 && template.as_written().is_empty() => Source::Link(links.remove(0).1),
            _ if !links.is_empty() => Source::Embedded(links),
            _ if !written.contains(['{', '$']) && !step.names_an_older_object_in(field) => Source::Literal,
            _ => Source::Written(template.as_written().to_owned()),
        }
    }

    fn link(&self, KeyOf { object, key }: KeyOf, first: usize) -> Link {
        let (object, mut locator) = (&self.objects[object], self.objects[object].keys[key].locator.clone());
        if let Locator::InRow { row: Row::WithText { call, .. }, .. } = &mut locator {
            *call += first;
        }
        let key = &object.keys[key];
        let is_its_name = locator != Locator::Sent && object.texts.occur_in(&key.text);
        let origin = Origin {
            call: first + object.step,
            key: if locator == Locator::Sent { String::new() } else { key.name.clone() },
            locator,
            is_made: object.is_made() && (key.is_own() || is_its_name),
            chosen_in: is_its_name.then(|| key.name.clone()),
        };
        Link { origin, alternative: None }
    }
}

impl Step {
    /// A segment that the user supplied is no word of the route, so no name is made from it.
    fn names_an_older_object_in(&self, field: &Field) -> bool {
        let is_it =
            |fill: &super::binding::Fill| matches!(fill, super::binding::Fill::Written(it) if *it == field.value);
        field.is_a_segment() && self.binding.fills.iter().any(is_it)
    }
}
