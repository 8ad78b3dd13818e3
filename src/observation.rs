//! What was observed of one request's answer. No field here can hold a body, a header or a secret.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::text::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub status: Option<u16>,
    pub access: Access,
    /// Why access is unknown, or what went wrong with the body.
    pub reason: Option<Reason>,
    pub matched_rule: Option<MatchedRule>,
    pub duration_us: Option<u64>,
    pub size: Option<u64>,
    pub sha256: Option<[u8; 32]>,
    pub scan_complete: bool,
    pub sightings: Vec<Sighting>,
    /// `None` when no field was asked for, or the body could not say.
    pub fields: Option<Box<FieldReadings>>,
}

/// The JSON pointers, among those asked for, whose test held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldReadings {
    /// The pointers from `excludes_fields` whose value is present and not null.
    pub present: Vec<String>,
    /// The pointers from `contains_fields` whose value equals the declared one.
    pub equal: Vec<String>,
}

impl Observation {
    pub const fn unanswered(reason: Reason) -> Self {
        Self {
            status: None,
            access: Access::Unknown,
            reason: Some(reason),
            matched_rule: None,
            duration_us: None,
            size: None,
            sha256: None,
            scan_complete: false,
            sightings: Vec::new(),
            fields: None,
        }
    }

    pub fn was_sent(&self) -> bool {
        use Reason::{
            LoginFailed, MissingValue, NoPlaceToInject, NoSession, NotSent, SetupFailed, Skipped, UnsafeValue,
        };
        !matches!(
            self.reason,
            Some(
                Skipped
                    | NotSent
                    | LoginFailed
                    | NoSession
                    | NoPlaceToInject
                    | SetupFailed
                    | MissingValue
                    | UnsafeValue
            )
        )
    }

    /// Whether the request was sent and got no usable answer, for a cause that may be temporary.
    pub fn is_worth_retrying(&self) -> bool {
        !self.access.is_answer() && self.was_sent() && self.reason != Some(Reason::BodyTooLarge)
    }

    /// Whether both answers have the same status and matched the same rule.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.status, self.matched_rule) == (other.status, other.matched_rule)
    }

    /// Whether the status says that the request's content is invalid, whoever sends it.
    pub fn is_invalid_request(&self) -> bool {
        matches!(self.status, Some(400 | 415 | 422))
    }

    pub fn saw(&self, marker: &str) -> bool {
        self.sightings.iter().any(|sighting| &*sighting.marker == marker)
    }

    pub fn has_field(&self, pointer: &String) -> bool {
        self.fields.as_ref().is_some_and(|fields| fields.present.contains(pointer))
    }

    pub fn has_declared_value(&self, pointer: &String) -> bool {
        self.fields.as_ref().is_some_and(|fields| fields.equal.contains(pointer))
    }
}

pub fn is_redirect(status: u16) -> bool {
    (300..400).contains(&status)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    Unknown,
    Refused,
    Served,
    Other,
}

impl Access {
    /// Classifies an answer by its status alone.
    pub fn of_status(status: u16) -> Self {
        match status {
            200..300 => Self::Served,
            401 | 403 | 404 | 405 | 410 => Self::Refused,
            _ => Self::Other,
        }
    }

    pub fn is_answer(self) -> bool {
        self != Self::Unknown
    }

    pub fn is_served(self) -> bool {
        self == Self::Served
    }

    /// Whether the target answered, but did not serve the request.
    pub fn is_withheld(self) -> bool {
        matches!(self, Self::Refused | Self::Other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Skipped,
    NotSent,
    LoginFailed,
    NoSession,
    NoPlaceToInject,
    SetupFailed,
    MissingValue,
    UnsafeValue,
    NothingCaptured,
    Interrupted,
    Timeout,
    Dns,
    Connect,
    Tls,
    Connection,
    ProxyAuthentication,
    RequestTimeout,
    RateLimited,
    ServerError,
    Unrecognised,
    BodyCutShort,
    BodyTooLarge,
    Undecodable,
    NextPageUnknown,
    NextPageFailed,
    TooManyPages,
}

impl Reason {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Skipped => "skipped on purpose",
            Self::NotSent => "not sent, because the run stopped first",
            Self::LoginFailed => "not sent, because the identity's login failed",
            Self::NoSession => "not sent, because the session's cookie or an injected value is missing",
            Self::NoPlaceToInject => {
                "not sent, because its payload has no place for a field that the session injects; write the payload \
                 as `form` or `json` to match, or add an `inject` entry with the same value for a `header`"
            }
            Self::SetupFailed => "not sent, because a setup step failed",
            Self::MissingValue => "not sent, because a value that it needs was not captured",
            Self::UnsafeValue => "not sent, because a value in it would have changed the request's shape",
            Self::NothingCaptured => "a capture found no value, an empty one or several",
            Self::Interrupted => "the run was interrupted while waiting for the answer",
            Self::Timeout => "the whole answer did not arrive within timeout_seconds",
            Self::Dns => "the target's host name did not resolve",
            Self::Connect => "could not connect to the target; check its scheme, host and port",
            Self::Tls => "the TLS handshake failed; for a private certificate, set target.ca_file",
            Self::Connection => "the connection broke, or what came back was not HTTP",
            Self::ProxyAuthentication => "a proxy asked for credentials",
            Self::RequestTimeout => "the target gave up waiting for the request",
            Self::RateLimited => "the target limited the rate; try a lower --jobs or --rate",
            Self::ServerError => "the target failed",
            Self::Unrecognised => "the answer fits neither served_when nor denied_when",
            Self::BodyCutShort => "the body was cut short",
            Self::BodyTooLarge => "the body is larger than max_body_bytes",
            Self::Undecodable => "the body's content encoding could not be decoded",
            Self::NextPageUnknown => {
                "the answer admits to more rows, and names no next page on this origin; add ?page=1 to the path if the list has \
                 numbered pages, or ask for all of it, as with ?limit=1000, or give the request `paged: false` if this answer is all there is"
            }
            Self::NextPageFailed => "a later page of the list was not served, or not in full",
            Self::TooManyPages => {
                "the list has more pages than max_pages; ask for larger pages, or raise target.max_pages"
            }
        }
    }
}

/// Which entry of `denied_when` or `served_when` matched, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchedRule {
    DeniedWhen(usize),
    ServedWhen(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub marker: Name,
    pub owner: Name,
    pub channel: Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Body,
    Header,
}

/// Shows text such as `404 refused`, or the reason why there is no answer.
impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.access) {
            (None, _) => write!(f, "no answer")?,
            (Some(status), Access::Unknown | Access::Other) => write!(f, "{status}")?,
            (Some(status), access) => write!(f, "{status} {access}")?,
        }
        if let Some(MatchedRule::DeniedWhen(entry)) = self.matched_rule {
            write!(f, " by denied_when entry {entry}")?;
        }
        self.reason.map_or(Ok(()), |reason| write!(f, " ({})", reason.explanation()))
    }
}
