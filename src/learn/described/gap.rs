//! Why a described operation is not tested, and the one thing that would change that.

use crate::text::{Name, listed};

#[derive(Clone, PartialEq)]
pub enum Gap {
    Ignored,
    Disruptive,
    OtherServer,
    Unacknowledged,
    /// It would write to something that the run did not create. This names the operation that could have created it.
    NotMade(Option<Name>),
    /// It would create something in an object that was there before, of which these are the parameters.
    InAnOlderObject(Vec<String>),
    NoRemoval,
    /// The parameters and properties that need a value.
    NoValue(Vec<String>),
    NoPayload,
    /// The status that the owner got, and what else could be sent.
    Unserved(u16, Input),
    /// How her request went without an answer.
    Unanswered(String),
    LeftBehind,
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
            Self::Disruptive => "it may end a session, or change an account or its credentials".into(),
            Self::OtherServer => "it is at a server for which the target has no origin".into(),
            Self::Unacknowledged => "it is a write, or reads what only a write can create".into(),
            Self::NotMade(None) => "it would change something that the run did not create".into(),
            Self::NotMade(Some(creation)) => format!("its object was not created by {creation}"),
            Self::InAnOlderObject(_) => "it would create something in an object that was there before".into(),
            Self::NoRemoval => "no described operation removes what it may create".into(),
            Self::NoValue(names) => format!("no answer gave a value for {}", listed(names)),
            Self::NoPayload => "no payload could be built from its schema".into(),
            Self::Unserved(status, _) => format!("{owner} got {status}"),
            Self::Unanswered(how) => format!("{owner} got {how}"),
            Self::LeftBehind => "it leaves an object that could not be removed".into(),
            Self::Dropped(reason) => reason.clone(),
            Self::NoBoundary => format!("every account is served, and none gets anything of {owner}'s"),
        }
    }

    pub fn supply(&self) -> String {
        let specimen = |names: &[String]| format!("values for {} in matrix.specimens", names.join(", "));
        match self {
            Self::Ignored => "a matrix.ignore without it".into(),
            Self::Disruptive => "a sequence of your own, with an account that it may change".into(),
            Self::OtherServer => "that server in target.origins".into(),
            Self::Unacknowledged => "--acknowledge-mutating".into(),
            Self::NotMade(Some(creation)) => format!("what {creation} lacks"),
            Self::NotMade(None) => format!("{BY_HAND} creates its object"),
            Self::NoValue(names) => specimen(names),
            Self::InAnOlderObject(names) => {
                format!("values for {} in matrix.values, which allows that", names.join(", "))
            }
            Self::NoRemoval => "its body in matrix.bodies, which accepts what it leaves behind".into(),
            Self::Unserved(401 | 403, _) => "an owner who may do it, with --as".into(),
            Self::Unserved(405 | 501, _) => "a deployment that has it turned on".into(),
            Self::NoPayload | Self::Unserved(_, Input::Payload) => "its body in matrix.bodies".into(),
            Self::Unserved(_, Input::Parameters(names)) => specimen(names),
            Self::Unanswered(_) => "a longer target.timeout_seconds".into(),
            Self::LeftBehind => format!("{BY_HAND} removes that object"),
            Self::Unserved(_, Input::Nothing) | Self::Dropped(_) => format!("{BY_HAND} prepares what it needs"),
            Self::NoBoundary => "an identity that must be refused it".into(),
        }
    }
}
