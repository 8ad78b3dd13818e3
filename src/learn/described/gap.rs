//! Why a described operation is not tested, and the one thing that would change that.

use crate::text::{Name, listed};

#[derive(Clone, PartialEq)]
pub enum Gap {
    Ignored,
    Disruptive,
    OtherServer,
    Unacknowledged,
    /// It would write to something that the run did not create.
    NotMade,
    /// The operation that should have created its object, and why that did not.
    Needs(Name, Box<Self>),
    /// It would create something in an object that was there before, of which these are the parameters.
    InAnOlderObject(Vec<String>),
    NoRemoval,
    ListRefused,
    /// The parameters and properties that need a value.
    NoValue(Vec<String>),
    NoPayload,
    /// The status that the owner got, and what else could be sent.
    Unserved(u16, Input),
    /// How her request went without an answer.
    Unanswered(String),
    LeftBehind,
    MayBeOlder,
    /// The parameter that names its collection.
    NoCollection(String),
    /// The owner was served, and the replay gave this reason to leave it out.
    Dropped(String),
    NoBoundary,
}

#[derive(Clone, PartialEq)]
pub enum Input {
    Payload,
    Parameters(Vec<String>),
    Nothing,
}

const BY_HAND: &str = "a recording or a sequence of your own that";

impl Gap {
    pub fn reason(&self, owner: &str) -> String {
        match self {
            Self::Ignored => "matrix.ignore names it".into(),
            Self::Disruptive => "it may end a session, or change the account or what it has".into(),
            Self::OtherServer => "it is at a server for which the target has no origin".into(),
            Self::Unacknowledged => "it is a write, or reads what only a write can create".into(),
            Self::NotMade => "it would change something that the run did not create".into(),
            Self::Needs(creation, _) => format!("it needs an object that {creation} did not create"),
            Self::ListRefused => format!("{owner} may not list what it creates, and so perhaps not remove that"),
            Self::InAnOlderObject(_) => "it would create something in an object that was there before".into(),
            Self::NoRemoval => "no described operation removes what it may create".into(),
            Self::NoValue(names) => format!("no answer gave a value for {}", listed(names)),
            Self::NoPayload => "no payload could be built from its schema".into(),
            Self::Unserved(status @ 200..300, _) => format!("{owner} got a {status} that reports a failure"),
            Self::Unserved(status, _) => format!("{owner} got {status}"),
            Self::Unanswered(how) => format!("{owner} got {how}"),
            Self::LeftBehind => "it leaves an object that could not be removed".into(),
            Self::MayBeOlder => "its answer does not show that it made a new object".into(),
            Self::NoCollection(name) => format!("{name} names a collection, and none was chosen"),
            Self::Dropped(reason) => reason.clone(),
            Self::NoBoundary => {
                format!("its step allows every account, and no marker of {owner}'s tells their answers apart")
            }
        }
    }

    pub fn supply(&self) -> String {
        self.supply_for("it")
    }

    fn supply_for(&self, operation: &str) -> String {
        let specimen = |names: &[String]| format!("values of {} for {operation} in matrix.specimens", names.join(", "));
        let body = format!("a body for {operation} in matrix.bodies");
        match self {
            Self::Ignored => format!("a matrix.ignore that does not name {operation}"),
            Self::Disruptive => "a sequence of your own, with an account that it may change".into(),
            Self::OtherServer => "that server in target.origins".into(),
            Self::Unacknowledged => "--acknowledge-mutating".into(),
            Self::Needs(creation, gap) => gap.supply_for(creation),
            Self::NotMade => format!("{BY_HAND} creates an object and sends {operation} to that"),
            Self::MayBeOlder => body + ", with values that no older object has",
            Self::NoCollection(name) => format!("a value for {name} in matrix.values"),
            Self::NoValue(names) => specimen(names),
            Self::InAnOlderObject(names) => {
                format!("values for {} in matrix.values, which allows that", names.join(", "))
            }
            Self::NoRemoval | Self::ListRefused => body + ", which accepts what it may leave behind",
            Self::Unserved(403, Input::Payload) => body + ", if the owner may send it at all",
            Self::Unserved(401 | 403, _) => format!("an owner who may send {operation}, with --as"),
            Self::Unserved(405 | 501, _) => format!("a deployment that has {operation} turned on"),
            Self::NoPayload | Self::Unserved(_, Input::Payload) => body,
            Self::Unserved(_, Input::Parameters(names)) => specimen(names),
            Self::Unanswered(_) => "a longer target.timeout_seconds or, for a stream, a check with wait_seconds".into(),
            Self::LeftBehind => format!("{BY_HAND} sends {operation} and removes what it leaves"),
            Self::Unserved(_, Input::Nothing) | Self::Dropped(_) => {
                format!("{BY_HAND} prepares what {operation} needs, and sends it")
            }
            Self::NoBoundary => "an `allow` on its step that leaves out whoever must be refused it".into(),
        }
    }
}
