//! The events that are not probes. They are rare, so their content is JSON, with a Rust type for each kind.

use serde::Serialize;
use strum::IntoStaticStr;

use crate::text::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Start,
    Plan,
    Operations,
    Routes,
    Probe,
    LoginFailure,
    Finding,
    Candidate,
    Mutant,
    Triage,
    Endpoints,
    Lead,
    Coverage,
    Baseline,
    Identity,
    Conclusion,
    Seal,
}

/// The content of one kind of event. `Record::of` writes it, and a reader selects it by naming the type.
pub trait Event: Serialize {
    const KIND: Kind;

    /// Fills the event's `subject` column, so that SQL can select by it.
    fn subject(&self) -> Option<&Name> {
        None
    }

    /// Fills the event's `identity` column.
    fn identity(&self) -> Option<&Name> {
        None
    }
}

/// Large content that many runs repeat, and that is therefore stored once. The event itself holds only a summary.
pub trait Attachment: Serialize {
    const KIND: Kind;
    type Summary: Serialize;
}

impl<T: Serialize> Attachment for Vec<T>
where
    [T]: Attachment,
{
    const KIND: Kind = <[T]>::KIND;
    type Summary = <[T] as Attachment>::Summary;
}

/// An event that is ready to be appended.
pub struct Record {
    pub(super) kind: Kind,
    pub(super) subject: Option<Name>,
    pub(super) identity: Option<Name>,
    pub(super) detail: String,
    pub(super) document: Option<String>,
}

impl Record {
    pub fn of<E: Event>(event: &E) -> Self {
        let (subject, identity) = (event.subject().cloned(), event.identity().cloned());
        Self { kind: E::KIND, subject, identity, detail: to_json(event), document: None }
    }

    pub fn attaching<A: Attachment + ?Sized>(attachment: &A, summary: &A::Summary) -> Self {
        let document = Some(to_json(&attachment));
        Self { kind: A::KIND, subject: None, identity: None, detail: to_json(summary), document }
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events are plain data")
}
