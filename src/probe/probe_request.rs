//! What the prober is asked to send, and as whom.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::fill::CapturedValues;
use crate::suite::{Captures, Expectation, Request};
use crate::text::Name;

/// Identities are given by their position in the declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Identity(usize),
    /// The identity, and the index of the login step that it is sending.
    LoggingIn(usize, usize),
    /// The identity's headers, with a made-up credential in place of the real one.
    FabricatedLike(usize),
    /// The identity's headers, without its credentials.
    Stripped(usize),
    /// Only the target's headers.
    Nobody,
}

impl Sender {
    pub fn identity(self) -> Option<usize> {
        match self {
            Self::Identity(index) | Self::LoggingIn(index, _) | Self::FabricatedLike(index) | Self::Stripped(index) => {
                Some(index)
            }
            Self::Nobody => None,
        }
    }

    /// Returns the identity if the request carries its real credentials.
    pub(super) fn authenticated(self) -> Option<usize> {
        self.identity().filter(|_| !matches!(self, Self::FabricatedLike(_) | Self::Stripped(_)))
    }
}

/// One request by one sender, and what to read from its answer.
#[derive(Clone, Copy)]
pub struct ProbeRequest<'s> {
    pub request: &'s Request,
    pub sender: Sender,
    pub captured: &'s CapturedValues,
    pub extract: Option<&'s Captures>,
    pub excluded_fields: &'s [&'s str],
    pub expected: Option<&'s Expectation>,
    pub timeout: Duration,
    pub page: Page<'s>,
    /// Where a redirect or a form has led a login. The request goes there in place of its own path.
    pub led_to: Option<&'s Url>,
    /// Whether the answer is handed back in memory, as it is for a step of a login.
    pub keeps_answer: bool,
    /// This is a function because only a list with more pages and an event stream need it.
    pub sought: &'s dyn Fn() -> Sought,
}

/// Which page of a list a request asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page<'p> {
    /// The caller does not need to know whether more pages follow.
    Unpaged,
    First,
    /// The first page, once it is known to have been one.
    FirstAgain,
    Later(&'p LaterPage),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum LaterPage {
    /// The request goes to this URL in place of its own path.
    At(Url),
    /// The parameter that `paginate` names gets this value.
    With(Value),
}

/// The markers that the rest of an answer could hold, on its later pages or later in its stream.
#[derive(Default)]
pub struct Sought {
    pub required: Vec<Name>,
    pub excluded: Vec<Name>,
    /// The markers that matter although the probe does not mention them. They never make a search incomplete.
    pub withheld: Vec<Name>,
    /// The markers of which the owner's answer to a shared step should show at least one.
    pub any_of: Vec<Name>,
}

impl Sought {
    pub fn declared(&self) -> impl Iterator<Item = &Name> {
        self.required.iter().chain(&self.excluded)
    }

    pub fn all(&self) -> impl Iterator<Item = &Name> {
        self.declared().chain(&self.withheld).chain(&self.any_of)
    }
}
