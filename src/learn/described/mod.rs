//! Explores a described API as the owner: it creates an object of each kind, parents first, sends every operation that
//! those objects allow, and removes them again. What she was served then becomes calls, like those of a recording.

mod answer;
mod binding;
mod built;
mod changes;
mod creations;
mod exploration;
mod explorer;
mod fields;
mod gap;
mod guessing;
mod index;
mod newness;
mod object;
mod reads;
mod removals;
mod request;
mod route;
mod safety;
mod sending;
mod supplies;

use std::cell::Cell;

use serde_json::Value;

pub use exploration::Exploration;
use explorer::{Explorer, Line, Step};
pub use gap::Gap;
use reads::Scope;
use route::Route;
use safety::barrier;
pub use supplies::Supplies;

use super::call::Described;
use super::options::Options;
use super::words;
use crate::api::Description;
use crate::execute::Conversation;
use crate::suite::{Payload, Suite};

/// Each round reaches one level deeper into the objects.
const MAX_ROUNDS: usize = 8;

pub struct Setting<'s> {
    pub api: &'s Description,
    pub suite: &'s Suite,
    pub supplies: &'s Supplies,
    pub options: &'s Options<'s>,
}

/// What a preview knows of an operation: why it would not be sent, and the first payload that is built for it.
pub type Planned = (Option<Gap>, Option<Value>);

impl Setting<'_> {
    pub fn explore(&self, conversation: &dyn Conversation) -> Exploration {
        let (routes, identities) = (Route::all(self.api, self.supplies), &self.suite.declaration.identities);
        let mut explorer = Explorer::new(&routes, &self.api.schemas, self.suite, self.supplies, |it| {
            barrier(it, self.supplies, self.options.may_write)
        });
        let ranks = crate::suite::Ranks::of(&self.suite.declaration);
        let owner = identities.get_index_of(self.options.owner).unwrap_or_default();
        let is_an_outsider = |&it: &usize| it != owner && identities[it].is_signed_in() && !ranks.is_above(it, owner);
        explorer.line = Some(Line {
            conversation,
            owner,
            outsider: (0..identities.len()).find(is_an_outsider),
            requests_left: Cell::new(self.options.max_requests),
            is_cleaning_up: Cell::new(false),
        });

        explorer.read_what_is_new(Scope::WithoutOlderObjects);
        for _ in 0..MAX_ROUNDS {
            let has_created = explorer.create_what_is_possible();
            let known = explorer.objects.len();
            explorer.read_what_is_new(Scope::WithoutOlderObjects);
            explorer.known_bindings.clear();
            if !has_created && explorer.objects.len() == known {
                break;
            }
        }
        explorer
            .outcomes
            .iter_mut()
            .zip(&routes)
            .filter(|(it, route)| route.is_read() && !it.is_served && !matches!(it.gap, Some(Gap::Unanswered(_))))
            .for_each(|(it, _)| it.tried.clear());
        // The second time follows the lists of older objects to the objects in them.
        for scope in [Scope::WithoutOlderObjects, Scope::All, Scope::All] {
            explorer.known_bindings.clear();
            explorer.read_what_is_new(scope);
        }
        explorer.may_name_older_objects = false;
        explorer.see_what_the_reads_show();
        explorer.change_what_was_made();
        let reached_the_limit = explorer.line.as_ref().is_some_and(|it| it.requests_left.get() == 0);
        explorer.remove_everything();

        let gaps = (0..routes.len()).map(|it| explorer.gap(it)).collect();
        let exchanges =
            explorer.steps.iter().map(|it| (it.built.exchange(it.status, it.seconds), explorer.facts(it))).collect();
        let Explorer { steps, objects, removals, outcomes, left_behind, .. } = explorer;
        let is_public = outcomes.iter().map(|it| it.is_public).collect();
        let was_served_as_the_owner = outcomes.iter().any(|it| it.is_served && !it.is_public);
        Exploration {
            was_served_as_the_owner,
            steps,
            exchanges,
            objects,
            removals,
            gaps,
            is_public,
            left_behind,
            reached_the_limit,
        }
    }

    pub fn preview(&self) -> Vec<Planned> {
        let routes = Route::all(self.api, self.supplies);
        let explorer =
            Explorer::new(&routes, &self.api.schemas, self.suite, self.supplies, |it| barrier(it, self.supplies, true));
        let plan = |route: usize| {
            let gap = explorer.outcomes[route].barrier.clone().or_else(|| explorer.foreseen_obstacle(route));
            (gap, explorer.first_payload(route))
        };
        (0..routes.len()).map(plan).collect()
    }
}

impl Explorer<'_> {
    pub fn gap(&mut self, route: usize) -> Option<Gap> {
        let outcome = self.outcomes[route].clone();
        let is_usable = self.steps.iter().any(|it| it.route == route && it.usage != explorer::Usage::Unusable);
        let has_no_object = matches!(outcome.gap, None | Some(Gap::NotMade)) && !self.routes[route].slots.is_empty();
        let gap = outcome.barrier.or_else(|| has_no_object.then(|| self.why_unbound(route))).or(outcome.gap);
        gap.filter(|_| !is_usable)
    }

    fn facts(&self, step: &Step) -> Described {
        let inputs = &self.routes[step.route].contract.parameters;
        Described {
            operation: step.route,
            name: self.routes[step.route].operation.name.clone(),
            origin: step.built.request.origin.clone(),
            verb: step.verb,
            size: step.size,
            shows_a_marker: step.usage == explorer::Usage::Showing
                && step.subject.is_some_and(|it| self.objects[it].texts.marker.is_some()),
            names_an_older_object: step
                .built
                .keys
                .iter()
                .any(|it| self.objects[it.object].standing >= object::Standing::Hers),
            paging: inputs
                .iter()
                .filter(|it| it.location == "query")
                .find_map(|it| Some((words::paging_by(&it.name)?, it.name.clone()))),
            names_something_of_hers: self.names_something_of_hers(step),
            names_her_account: step
                .built
                .keys
                .iter()
                .any(|it| self.objects[it.object].standing == object::Standing::Account),
            needs_credentials: self.needs_credentials(step.route),
        }
    }

    fn first_payload(&self, route: usize) -> Option<Value> {
        let request = self
            .build_with(
                self.supplies.body(route),
                route,
                &Default::default(),
                &Default::default(),
                self.may_create(route),
            )
            .ok()?
            .request;
        Some(match *request.payload? {
            Payload::Json(value) => value,
            Payload::Form(form) => serde_json::json!(form),
            Payload::Body(text) => serde_json::json!(text),
            Payload::Multipart(parts) => {
                parts.iter().map(|it| (it.name.clone(), serde_json::json!(it.templates().last()))).collect()
            }
        })
    }
}
