//! The routes that a map planned, as its `routes` event holds them.

use serde::{Deserialize, Serialize};

use super::{Attachment, Kind};
use crate::api::{Effect, Security};
use crate::suite::Request;
use crate::text::Name;

/// One operation with one specimen: a row of the matrix.
#[derive(Serialize, Deserialize)]
pub struct Route {
    pub subject: Name,
    pub operation: Name,
    pub security: Security,
    pub request: Request,
    pub skipped: Option<Skip>,
}

impl Attachment for [Route] {
    const KIND: Kind = Kind::Routes;
    type Summary = usize;
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Skip {
    Ignored,
    Write,
    NoValue { parameters: Vec<String> },
    NoOrigin { server: String },
    UnsafePath,
}

impl Route {
    pub fn effect(&self) -> Effect {
        Effect::of_method(&self.request.method)
    }

    /// This is narrower than `Request::is_read`, because a map sends only GET and HEAD unless the user allows more.
    pub fn is_get_or_head(&self) -> bool {
        self.effect() == Effect::Read
    }
}
