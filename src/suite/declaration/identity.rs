//! An identity: a named caller, with its credentials and markers.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{Fields, Login, Request};
use crate::suite::template::Template;
use crate::syntax::Position;
use crate::text::Name;

/// Identities share a shape when their credentials use the same headers, cookie names and scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CredentialShape(pub usize);

#[derive(Debug, Serialize, Deserialize)]
pub struct Identity {
    pub headers: Fields,
    /// Credentials that go into the query.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub query: Fields,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basic: Option<Basic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<Login>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_cert: Option<ClientCert>,
    /// Whether the target is expected to refuse these credentials everywhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revoked: bool,
    /// The names of the credential headers in lower case, including those that `basic` and the login set.
    pub credential_headers: Vec<String>,
    /// `None` for an anonymous caller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<CredentialShape>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<Marker>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marker_probe: Option<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liveness_probe: Option<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Name>,
    /// What `{caller.NAME}` stands for: a template or a whole number.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub values: IndexMap<String, Value>,
    #[serde(default, skip_serializing_if = "Position::is_unset")]
    pub at: Position,
}

impl Identity {
    pub fn has_credentials(&self) -> bool {
        self.shape.is_some()
    }

    /// False for an anonymous caller and for a revoked identity, which the target should treat alike.
    pub fn is_signed_in(&self) -> bool {
        self.has_credentials() && !self.revoked
    }

    pub fn signs_in_like(&self, other: &Self) -> bool {
        (&self.headers, &self.query, &self.basic, &self.login)
            == (&other.headers, &other.query, &other.basic, &other.login)
            && (&self.client_cert, &self.origin, &self.values) == (&other.client_cert, &other.origin, &other.values)
    }

    pub fn session(&self) -> Option<&super::Session> {
        match &self.login {
            Some(Login::Session(session)) => Some(session),
            _ => None,
        }
    }

    pub fn is_credential_header(&self, name: &str) -> bool {
        self.credential_headers.iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Returns the requests of the identity's login, and its own probes.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.login.iter().flat_map(Login::requests).chain(self.own_probes().map(|(_, request)| request))
    }

    /// Returns the probes declared on the identity. The liveness probe comes first, as the better proof of life.
    pub fn own_probes(&self) -> impl Iterator<Item = (OwnProbe, &Request)> {
        [(OwnProbe::LivenessProbe, &self.liveness_probe), (OwnProbe::MarkerProbe, &self.marker_probe)]
            .into_iter()
            .filter_map(|(kind, request)| Some((kind, request.as_ref()?)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum OwnProbe {
    LivenessProbe,
    MarkerProbe,
}

impl OwnProbe {
    pub fn subject(self, identity: &str) -> Name {
        format!("{identity} ({self})").into()
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Basic {
    pub username: Template,
    pub password: Template,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    pub name: Name,
    pub value: Template,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub natural: bool,
    /// Whether the marker is generated for each run, for sequences to plant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto: bool,
    /// Whether the marker is one that `${marker}` stands for, and so is not declared in the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_a_step: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ClientCert {
    pub cert_file: Template,
    pub key_file: Template,
}

impl Request {
    /// A request's origin wins over its identity's.
    pub fn origin_for<'r>(&'r self, identity: Option<&'r Identity>) -> Option<&'r Name> {
        self.origin.as_ref().or_else(|| identity?.origin.as_ref())
    }
}
