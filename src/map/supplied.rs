//! Finds out whether the target's or the identities' own settings already supply a required parameter.

use crate::api::{Location, Parameter};
use crate::suite::credential::{cookie_name, is_credential_like};
use crate::suite::{Capture, Declaration, Fields, Identity, Template, Values};

#[derive(PartialEq, Eq)]
pub enum Supplied {
    ByNobody,
    /// Holds, for each identity, whether it sends the parameter by itself.
    BySome(Vec<bool>),
    /// Every identity sends it, or it is the credential of one, which no other may be given.
    Fully,
}

impl Supplied {
    pub fn of(parameter: Parameter<'_>, declaration: &Declaration, values: &Values) -> Self {
        let (name, shared) = (parameter.name, &declaration.target.headers);
        let is_in_cookie_header = |identity: &Identity| {
            let declared = header(&identity.headers, "cookie").or(header(shared, "cookie"));
            declared.is_some_and(|it| values.fill(it).expose().split(';').any(|cookie| cookie_name(cookie) == name))
        };
        let sends = |identity: &Identity| match parameter.location {
            Location::Header => header(&identity.headers, name).or(header(shared, name)).is_some(),
            Location::Cookie => is_in_cookie_header(identity),
            _ => false,
        };
        let is_credential = |identity: &Identity| match parameter.location {
            Location::Header => identity.is_credential_header(name),
            Location::Cookie => is_from_the_login(name, identity) || (is_credential_like(name) && sends(identity)),
            Location::Query => identity.query.contains_key(name),
            _ => false,
        };
        let identities = || declaration.identities.values();
        if identities().any(is_credential) || identities().all(sends) {
            Self::Fully
        } else if identities().any(sends) {
            Self::BySome(identities().map(sends).collect())
        } else {
            Self::ByNobody
        }
    }

    pub fn by(&self, identity: usize) -> bool {
        match self {
            Self::ByNobody => false,
            Self::BySome(senders) => senders[identity],
            Self::Fully => true,
        }
    }
}

fn header<'f>(headers: &'f Fields, name: &str) -> Option<&'f Template> {
    headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn is_from_the_login(cookie: &str, identity: &Identity) -> bool {
    identity.session().is_some_and(|session| {
        session.cookie() == Some(cookie)
            || session.all_captures().any(|(_, capture)| matches!(capture, Capture::Cookie(name) if name == cookie))
    })
}
