//! Sends the writes to the created objects, the innermost first.

use super::binding::KeyOf;
use super::binding::{Binding, Fill, Target};
use super::explorer::{Explorer, Step, Usage};
use super::gap::Gap;
use super::object::Object;
use super::reads::Scope;
use crate::learn::words::{self, Verb};

const MAX_BINDINGS: usize = 3;

impl Explorer<'_> {
    pub fn change_what_was_made(&mut self) {
        let is_a_removal =
            |route: usize| self.objects.iter().any(|it| it.removal.as_ref().is_some_and(|it| it.0 == route));
        let was_tried = |route: usize| {
            self.outcomes[route].is_served
                || !self.outcomes[route].tried.is_empty() && self.routes[route].last_slot().is_none()
        };
        let mut routes =
            self.routes_where(|position, it| !it.is_read() && !is_a_removal(position) && !was_tried(position));
        // What edits an object comes before the actions on it, which may lock it.
        routes.sort_by_key(|&it| (self.routes[it].removes(), self.routes[it].last_slot().is_none()));

        let mut planned = Vec::new();
        for route in routes {
            let bindings = self.bindings(route, self.routes[route].slots.len());
            let is_sure =
                |it: &&Binding| it.names_what_was_made() && !it.targets.iter().any(|it| matches!(it, Target::Guess(_)));
            let sure: Vec<Binding> = bindings.iter().filter(is_sure).cloned().collect();
            let subject = sure.first().and_then(|it| self.subject_of(it));
            let own = sure.into_iter().filter(|it| self.subject_of(it) == subject).take(MAX_BINDINGS);
            planned.extend(own.map(|binding| (subject, route, binding)));
            if self.routes[route].slots.is_empty() && !self.may_create(route) {
                self.send_the_users_action(route);
            }
        }
        for object in (0..self.objects.len()).rev() {
            let own = planned.iter().filter(|(subject, ..)| *subject == Some(object));
            let (removals, changes): (Vec<_>, Vec<_>) = own.partition(|(_, route, _)| self.routes[*route].removes());
            changes.iter().for_each(|(_, route, binding)| self.change(*route, binding, object));
            if self.objects[object].is_made() {
                self.read_what_is_new(Scope::Of(object));
            }
            if !removals.is_empty() {
                self.remove_all(|it| it.lineage.contains(&object) && it.lineage.last() != Some(&object));
            }
            removals.iter().for_each(|(_, route, binding)| self.change(*route, binding, object));
        }
    }

    /// A POST that names no object may do anything, so it is sent only if the user has written its body.
    fn send_the_users_action(&mut self, position: usize) {
        let (route, binding) = (&self.routes[position], &Binding::default());
        let gap = match route.method() {
            "POST" if !route.removes() && !route.segments().any(words::is_the_own_account) => self
                .obstacle_to_creating(position, binding)
                .or(self.supplies.body(position).is_none().then_some(Gap::NoRemoval)),
            _ => Some(Gap::NotMade),
        };
        if let Some(gap) = gap {
            self.note(position, gap);
        } else if let Some((built, answer)) = self.attempt(position, binding, false, |_, _, _| {}) {
            self.keep(position, binding, built, &answer, Verb::Change);
        }
    }

    fn change(&mut self, route: usize, binding: &Binding, object: usize) {
        let is_alive = binding.objects().all(|it| !self.objects[it].is_gone);
        if self.has_stopped() || self.outcomes[route].is_served || !is_alive {
            return;
        }
        if let Some(gap) = self.obstacle_to_changing(route, binding) {
            return self.note(route, gap);
        }
        let Some((built, answer)) = self.attempt(route, binding, false, |_, _, _| {}) else { return };
        let removes = self.routes[route].removes();
        let step = self.keep(route, binding, built, &answer, if removes { Verb::Remove } else { Verb::Change });
        self.steps[step].subject = Some(object);
        let copy =
            (self.routes[route].method() == "POST" && !removes).then(|| self.recognise(step, &answer, None)).flatten();
        match copy {
            Some(copy) if self.objects[copy].removal.is_some() => self.steps[step].verb = Verb::Create,
            Some(copy) => {
                self.objects[copy].is_gone = true;
                self.unremoved.push(self.objects[copy].clone());
                self.steps[step].subject = Some(object);
            }
            None => {}
        }
        let Some((read, address)) = self.objects[object].address.clone() else { return };
        if self.read_once(read, &address).is_some_and(|it| !it.is_served && it.status != 0) {
            self.go_on_without(object, step);
        }
    }

    /// The step has removed the object or moved it away. It gets an object of its own, and the others a new one.
    fn go_on_without(&mut self, object: usize, step: usize) {
        let is_removed = self.remove(object).is_some() || self.steps[step].verb == Verb::Remove;
        let own = self.objects[object].clone();
        if (is_removed || own.lineage.len() > 1) && own.step == own.creation {
            self.set_apart(step, object);
        } else {
            let route = self.steps[step].route;
            self.steps[step].usage = Usage::Unusable;
            self.outcomes[route].gap = Some(Gap::LeftBehind);
            self.left_behind.extend((!is_removed).then_some(route));
        }
        self.create_again(object);
    }

    /// Returns whether the object is there again, with the new values of its keys.
    pub fn create_again(&mut self, object: usize) -> bool {
        let own = self.objects[object].clone();
        let creation = self.steps[own.creation].clone();
        let answer = (own.step == own.creation).then(|| self.send(creation.route, &creation.built));
        let Some(answer) = answer.filter(|it| it.is_served) else { return false };
        let keys = self.keys_of_a_creation(own.creation, &answer);
        for key in &mut self.objects[object].keys {
            key.text = keys.iter().find(|it| it.locator == key.locator).map(|it| it.text.clone()).unwrap_or_default();
        }
        (self.objects[object].texts, self.objects[object].is_gone) = (answer.texts, false);
        true
    }

    pub fn set_apart(&mut self, step: usize, object: usize) {
        let (own, twin) = (self.objects[object].clone(), self.objects.len());
        let for_the_twin = |mut step: Step, usage: Usage| {
            let replace = |key: &mut KeyOf| key.object = if key.object == object { twin } else { key.object };
            step.built.keys.iter_mut().for_each(replace);
            step.binding.fills.iter_mut().for_each(|it| {
                if let Fill::Key(key) = it {
                    replace(key)
                }
            });
            Step { subject: Some(twin), usage, ..step }
        };
        let last = Step { verb: Verb::Remove, ..self.steps[step].clone() };
        let read = self
            .steps
            .iter()
            .find(|it| {
                own.address.as_ref().is_some_and(|(route, binding)| (it.route, &it.binding) == (*route, binding))
            })
            .cloned();
        self.steps[step].usage = Usage::Unusable;

        let lineage = own.lineage.iter().map(|&it| if it == object { twin } else { it }).collect();
        let creation = self.steps.len();
        self.objects.push(Object { step: creation, creation, lineage, is_gone: true, removal: None, ..own.clone() });
        self.steps.push(for_the_twin(self.steps[own.creation].clone(), Usage::Supporting));
        self.steps.extend(read.map(|it| for_the_twin(it, Usage::Showing)));
        self.steps.push(for_the_twin(last.clone(), Usage::Tested));
        let teardown = own.removal.and_then(|(route, binding)| {
            let built = self.build(route, &binding).ok()?;
            Some(Step { route, binding, built, ..last })
        });
        self.removals.extend(teardown.as_ref().map(|_| (twin, self.steps.len())));
        self.steps.extend(teardown.map(|it| for_the_twin(it, Usage::Supporting)));
    }
}
