//! Sends a built request, and tries a few variants of it as long as the target says that it is malformed.

use std::rc::Rc;

use foldhash::HashSet;
use serde_json::Value;

use super::answer::Answer;
use super::binding::Binding;
use super::built::{Built, key_variable};
use super::explorer::Explorer;
use super::gap::{Gap, Input};
use super::object::Texts;
use crate::execute::Message;
use crate::gate::Ending;
use crate::learn::glance::Glance;
use crate::learn::sample::{Breadth, Variant};
use crate::learn::words;
use crate::probe::{Captured, Sender};
use crate::suite::{MARKER, Part, UNIQUE, UUID, new_marker};

const MAX_VARIANTS: usize = 7;

impl Explorer<'_> {
    pub fn has_stopped(&self) -> bool {
        self.line.as_ref().is_none_or(|it| it.requests_left.get() == 0 || it.conversation.ending() != Ending::Completed)
    }

    pub fn send(&mut self, route: usize, built: &Built) -> Answer {
        let owner = self.line.as_ref().map_or(0, |it| it.owner);
        if !built.request.is_read() {
            self.known_answers.clear();
        }
        self.send_as(Sender::Identity(owner), route, built)
    }

    pub fn send_as(&self, sender: Sender, route: usize, Built { request, keys, .. }: &Built) -> Answer {
        let Some(line) = self.line.as_ref().filter(|it| it.is_cleaning_up.get() || !self.has_stopped()) else {
            return Answer::default();
        };
        // Without its id, a request would be one to the whole collection.
        if keys.iter().any(|it| self.key(*it).text.is_empty()) {
            return Answer::default();
        }
        line.requests_left.update(|left| left.saturating_sub(1));
        let fresh = |name, value: Captured| {
            request.parts().contains(&Part::Variable(name)).then(|| value.text.expose().to_owned())
        };
        let texts =
            Texts { unique: fresh(UNIQUE, Captured::unique()), marker: fresh(MARKER, Captured::text(new_marker())) };
        let (uuid, mut values) = (fresh(UUID, Captured::uuid()), self.supplies.variables.clone());
        for (name, text) in [(UNIQUE, &texts.unique), (MARKER, &texts.marker), (UUID, &uuid)] {
            values.insert(name.to_owned(), text.clone().map(Captured::text));
        }
        for (position, key) in keys.iter().map(|it| self.key(*it)).enumerate() {
            values.insert(
                key_variable(position),
                Some(Captured { is_number: key.is_number, ..Captured::text(key.text.clone()) }),
            );
        }
        let subject = &self.routes[route].operation.name;
        let outcome = line.conversation.send(&Message {
            subject,
            request,
            values: &values,
            sender,
            is_cleanup: line.is_cleaning_up.get(),
        });

        let (seen, kept) = (&outcome.observation, outcome.kept.as_deref());
        let (glance, body) = (kept.map(Glance::at).unwrap_or_default(), kept.map_or(&[][..], |it| &it.body));
        Answer {
            status: seen.status.filter(|_| seen.scan_complete).unwrap_or_default(),
            is_served: seen.access.is_served() && seen.scan_complete && glance.failure.is_none(),
            is_empty: glance.emptiness.is_some(),
            text: String::from_utf8_lossy(body).into_owned(),
            json: serde_json::from_slice(body).unwrap_or_default(),
            rows: glance.rows,
            location: kept.and_then(|it| it.location.clone()),
            seconds: seen.duration_us.unwrap_or_default() as f64 / 1e6,
            texts,
            uuid,
            failure: seen.to_string(),
        }
    }

    /// Sends a read, unless it has been sent since the last write.
    pub fn read_once(&mut self, route: usize, binding: &Binding) -> Option<Rc<Answer>> {
        let built = self.build(route, binding).ok()?;
        let texts: Vec<&str> = built.keys.iter().map(|it| &*self.key(*it).text).collect();
        let key = (route, format!("{} {texts:?}", built.request));
        if !self.known_answers.contains_key(&key) {
            let answer = Rc::new(self.send(route, &built));
            self.known_answers.insert(key.clone(), answer);
        }
        Some(self.known_answers[&key].clone())
    }

    /// Returns the first variant that is served. `on_failure` is shown each answer that is not.
    pub fn attempt(
        &mut self,
        route: usize,
        binding: &Binding,
        creates: bool,
        on_failure: impl Fn(&mut Self, &Built, &Answer),
    ) -> Option<(Built, Answer)> {
        let served = self.attempt_with(self.supplies.body(route), route, binding, creates, &on_failure);
        let is_malformed =
            matches!(self.outcomes[route].gap, Some(Gap::NoValue(_) | Gap::NoPayload | Gap::Unserved(400 | 404.., _)));
        let recorded =
            self.supplies.recorded.get(&route).filter(|_| is_malformed && self.supplies.body(route).is_none());
        served.or_else(|| self.attempt_with(Some(recorded?), route, binding, creates, &on_failure))
    }

    /// Without a `body`, one is generated.
    fn attempt_with(
        &mut self,
        body: Option<&Value>,
        route: usize,
        binding: &Binding,
        creates: bool,
        on_failure: &impl Fn(&mut Self, &Built, &Answer),
    ) -> Option<(Built, Answer)> {
        let (mut variant, mut sent, mut may_succeed_later) = (Variant::default(), Vec::new(), false);
        let mut asked_for = indexmap::IndexSet::<String>::new();
        loop {
            let built = match self.build_with(body, route, binding, &variant, creates) {
                Ok(built) => built,
                Err(gap) => {
                    may_succeed_later = true;
                    self.note(route, gap);
                    break;
                }
            };
            may_succeed_later |= !built.unfilled.is_empty();
            asked_for.extend(built.unfilled.iter().filter(|it| variant.added.contains(&words::slug(it))).cloned());
            let mut named = HashSet::default();
            if !sent.contains(&built.request) {
                let answer = self.send(route, &built);
                if answer.is_served {
                    return Some((built, answer));
                }
                on_failure(self, &built, &answer);
                self.note(route, self.gap_of(route, &answer));
                sent.push(built.request.clone());
                if sent.len() == MAX_VARIANTS || self.left_behind.contains(&route) || !answer.may_be_mended(&built) {
                    break;
                }
                named = answer.names();
            }
            if !vary(&mut variant, &built, &named) {
                break;
            }
        }
        if !asked_for.is_empty() {
            self.note(route, Gap::NoValue(asked_for.into_iter().collect()));
        }
        if !may_succeed_later {
            self.outcomes[route].tried.insert(binding.clone());
        }
        None
    }

    pub fn gap_of(&self, route: usize, answer: &Answer) -> Gap {
        let route = &self.routes[route];
        let in_path = route.slots.iter().flat_map(|it| &it.parameters).map(|it| it.name.clone());
        let required = route
            .contract
            .parameters
            .iter()
            .filter(|it| ["query", "header"].contains(&&*it.location) && it.is_required);
        let names: Vec<String> =
            in_path.filter(|_| route.is_read()).chain(required.clone().map(|it| it.name.clone())).collect();
        let rejection = answer.text.to_lowercase();
        let blamed: Vec<String> = required
            .map(|it| it.name.clone())
            .filter(|it| it.len() > 2 && rejection.contains(&it.to_lowercase()))
            .collect();
        match answer.status {
            0 => Gap::Unanswered(answer.failure.clone()),
            status if !blamed.is_empty() => Gap::Unserved(status, Input::Parameters(blamed)),
            status if route.contract.payload.is_some() && !route.is_read() => Gap::Unserved(status, Input::Payload),
            status if names.is_empty() => Gap::Unserved(status, Input::Nothing),
            status => Gap::Unserved(status, Input::Parameters(names)),
        }
    }
}

/// Returns false if nothing is left to vary. `named` holds the slugs of the words in the rejection.
fn vary(variant: &mut Variant, built: &Built, named: &HashSet<String>) -> bool {
    let blamed = |is_sent: bool| {
        let blamed = built.properties.iter().filter(move |(name, sent)| **sent == is_sent && named.contains(*name));
        blamed.map(|(name, _)| name.clone()).collect::<Vec<_>>()
    };
    let missing: Vec<String> = blamed(false).into_iter().filter(|it| !variant.added.contains(it)).collect();
    let wrong: Vec<String> =
        blamed(true).into_iter().filter(|it| variant.skipped.get(it).is_none_or(|it| *it < 2)).collect();
    match variant.breadth {
        _ if !missing.is_empty() => variant.added.extend(missing),
        _ if !wrong.is_empty() => wrong.into_iter().for_each(|name| *variant.skipped.entry(name).or_default() += 1),
        Breadth::Small => {
            *variant = Variant { breadth: Breadth::LikeTheExample, added: variant.added.clone(), ..Variant::default() }
        }
        Breadth::LikeTheExample => variant.breadth = Breadth::Wide,
        Breadth::Wide => return false,
    }
    true
}
