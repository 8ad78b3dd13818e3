//! What the prober is asked to send, and as whom.

use std::time::Duration;

use url::Url;

use super::fill::CapturedValues;
use crate::suite::{Captures, Expectation, Request};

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
}

/// Which page of a list a request asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page<'p> {
    /// The caller does not need to know whether more pages follow.
    Unpaged,
    First,
    /// The request goes to this URL in place of its own path.
    Later(&'p Url),
}
