//! A run's probe events, folded into one answer per request and sender.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::ledger::{Event, Kind, ProbeEvent, ResendReason, Role};
use crate::observation::{Access, Observation, Reason, RowCounts, Sighting};
use crate::suite::Declaration;
use crate::text::Name;

#[derive(Default)]
pub struct Evidence {
    /// The judge asks for subjects in about the order of sending, so keeping that order saves cache misses.
    subjects: IndexMap<Name, SubjectAnswers, RandomState>,
    repeats: HashMap<Name, Vec<Repeat>>,
    pub login_failures: Vec<LoginFailure>,
}

#[derive(Serialize, Deserialize)]
pub struct LoginFailure {
    pub identity: Name,
    pub cause: String,
}

impl Event for LoginFailure {
    const KIND: Kind = Kind::LoginFailure;

    fn identity(&self) -> Option<&Name> {
        Some(&self.identity)
    }
}

#[derive(Default)]
struct SubjectAnswers {
    answers: ByIdentity,
    /// Each control is listed with the identity whose credential it imitated.
    controls: ByIdentity,
}

/// A subject has few identities, so a list is searched faster than a map.
#[derive(Default)]
struct ByIdentity(Vec<(Name, Answer)>);

impl ByIdentity {
    fn get(&self, identity: &str) -> Option<&Answer> {
        self.0.iter().find(|(name, _)| **name == *identity).map(|(_, answer)| answer)
    }

    fn get_mut(&mut self, identity: &str) -> Option<&mut Answer> {
        self.0.iter_mut().find(|(name, _)| **name == *identity).map(|(_, answer)| answer)
    }

    fn add(&mut self, identity: Name, observation: Observation) {
        match self.get_mut(&identity) {
            Some(answer) => answer.supersede(observation),
            None => {
                // An answer is large, and the room that a list would keep spare adds up over many subjects.
                self.0.reserve_exact(1);
                self.0.push((identity, Answer::first(observation)));
            }
        }
    }
}

#[derive(Clone)]
pub struct Answer {
    pub last: Observation,
    pub attempts: u32,
    /// The markers seen in earlier attempts and in repeats. A marker that was seen on any attempt counts as present.
    pub other_sightings: Vec<Sighting>,
    other_fields: Vec<String>,
    /// The counts of an earlier attempt that had foreign rows.
    other_rows: Option<Box<RowCounts>>,
}

/// The answer to a read that proved an identity live and was sent again later.
pub struct Repeat {
    pub subject: Name,
    pub occasion: ResendReason,
    pub last: Observation,
}

/// Stands in for a probe that a killed run never recorded.
static NOT_RECORDED: Answer = Answer {
    last: Observation::unanswered(Reason::NotSent),
    attempts: 0,
    other_sightings: Vec::new(),
    other_fields: Vec::new(),
    other_rows: None,
};

impl Answer {
    fn first(last: Observation) -> Self {
        Self { last, attempts: 1, other_sightings: Vec::new(), other_fields: Vec::new(), other_rows: None }
    }

    fn supersede(&mut self, observation: Observation) {
        let earlier = std::mem::replace(&mut self.last, observation);
        self.keep_sightings_of(&earlier);
        self.attempts += 1;
    }

    fn keep_sightings_of(&mut self, other: &Observation) {
        self.other_sightings.extend_from_slice(&other.sightings);
        self.other_fields.extend(other.fields.iter().flat_map(|fields| fields.present.clone()));
        if other.has_foreign_rows() {
            self.other_rows = other.rows().cloned().map(Box::new);
        }
    }

    /// Returns the counts of an attempt in which some row failed `each`.
    pub fn foreign_rows(&self) -> Option<&RowCounts> {
        self.last.rows().filter(|_| self.last.has_foreign_rows()).or(self.other_rows.as_deref())
    }

    pub fn saw_field(&self, pointer: &String) -> bool {
        self.last.has_field(pointer) || self.other_fields.contains(pointer)
    }

    pub fn access(&self) -> Access {
        self.last.access
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.last.sightings.iter().chain(&self.other_sightings)
    }

    pub fn saw(&self, marker: &str) -> bool {
        self.sightings().any(|sighting| &*sighting.marker == marker)
    }
}

impl Evidence {
    /// Events must be added in the order in which the ledger holds them.
    pub fn add(&mut self, event: ProbeEvent) {
        let subject = self.subjects.entry(event.subject.clone()).or_default();
        match (event.role, event.stands_for, event.occasion) {
            (Role::Wait | Role::Login | Role::Page, ..) => {}
            (_, Some(imitated), _) => subject.controls.add(imitated, event.observation),
            (Role::Proof, None, Some(occasion)) => {
                if let Some(answer) = subject.answers.get_mut(&event.identity) {
                    answer.keep_sightings_of(&event.observation);
                }
                let repeats = self.repeats.entry(event.identity).or_default();
                if occasion == ResendReason::AfterLogin {
                    repeats.clear();
                } else if event.attempt > 1 {
                    repeats.pop();
                }
                repeats.push(Repeat { subject: event.subject, occasion, last: event.observation });
            }
            (_, None, _) => subject.answers.add(event.identity, event.observation),
        }
    }

    pub fn answer(&self, subject: &str, identity: &str) -> &Answer {
        self.subjects.get(subject).and_then(|subject| subject.answers.get(identity)).unwrap_or(&NOT_RECORDED)
    }

    /// Returns the answer that it replaces.
    pub fn replace(&mut self, subject: &Name, identity: &Name, answer: Answer) -> Answer {
        let answers = &mut self.subjects.entry(subject.clone()).or_default().answers;
        if let Some(known) = answers.get_mut(identity) {
            return std::mem::replace(known, answer);
        }
        answers.0.push((identity.clone(), answer));
        NOT_RECORDED.clone()
    }

    pub fn controls(&self, subject: &str) -> &[(Name, Answer)] {
        self.subjects.get(subject).map_or(&[], |subject| &subject.controls.0)
    }

    /// The control that stands in for this identity. Identities whose credentials have the same shape share one.
    pub fn control_for(&self, subject: &str, identity: &str, declaration: &Declaration) -> Option<&Answer> {
        let shape = declaration.shape_of(identity)?;
        let of_shape =
            self.controls(subject).iter().find(|(imitated, _)| declaration.shape_of(imitated) == Some(shape));
        of_shape.map(|(_, answer)| answer)
    }

    pub fn repeats(&self, identity: &str) -> &[Repeat] {
        self.repeats.get(identity).map_or(&[], Vec::as_slice)
    }

    /// The markers that any answer carried.
    pub fn markers_seen(&self) -> impl Iterator<Item = &Name> {
        let subjects = self.subjects.values();
        let answers = subjects.flat_map(|it| it.answers.0.iter().chain(&it.controls.0).map(|(_, answer)| answer));
        answers.flat_map(Answer::sightings).map(|sighting| &sighting.marker)
    }

    pub fn controls_sent(&self) -> usize {
        self.subjects
            .values()
            .flat_map(|subject| &subject.controls.0)
            .filter(|(_, answer)| answer.last.was_sent())
            .count()
    }
}
