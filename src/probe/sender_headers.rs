//! The headers, and the credentials in the query, that each sender puts on every request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderValue, USER_AGENT};

use super::Sender;
use super::fake_credential::{fabricate, made_up};
use super::request::put;
use crate::suite::{Fields, Identity, Secret, Suite, Values};

const CHECKED: &str = "declared headers are checked on loading";

pub struct SenderHeaders {
    nobody: HeaderMap,
    real: Vec<HeaderMap>,
    fabricated: Vec<HeaderMap>,
    stripped: Vec<HeaderMap>,
    real_queries: Vec<Query>,
    fabricated_queries: Vec<Query>,
}

type Query = Vec<(String, Secret)>;

impl SenderHeaders {
    pub fn new(suite: &Suite) -> Self {
        let nobody = with(Self::bare(), &suite.declaration.target.headers, &suite.values);
        let identities = || suite.declaration.identities.values();
        let real: Vec<_> = identities().map(|identity| real_headers(&nobody, identity, &suite.values)).collect();
        let fabricated = identities().zip(&real).map(|(identity, real)| fabricated_headers(real, identity)).collect();
        let stripped = identities().map(|identity| {
            let mut plain = identity.headers.clone();
            plain.retain(|name, _| !identity.is_credential_header(name));
            with(nobody.clone(), &plain, &suite.values)
        });
        let queries = |value_for: fn(Secret) -> Secret| {
            let pair = |(name, value): (&String, _)| (name.clone(), value_for(suite.values.fill(value)));
            identities().map(|identity| identity.query.iter().map(pair).collect()).collect()
        };
        Self {
            stripped: stripped.collect(),
            real_queries: queries(|real| real),
            fabricated_queries: queries(|real| Secret::new(made_up(Some(real.expose())))),
            nobody,
            real,
            fabricated,
        }
    }

    pub fn query(&self, sender: Sender) -> &[(String, Secret)] {
        match sender {
            Sender::Identity(index) | Sender::LoggingIn(index, _) => &self.real_queries[index],
            Sender::FabricatedLike(index) => &self.fabricated_queries[index],
            Sender::Stripped(_) | Sender::Nobody => &[],
        }
    }

    pub fn bare() -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("veridor/", env!("CARGO_PKG_VERSION"))));
        headers
    }

    pub fn headers(&self, sender: Sender) -> &HeaderMap {
        match sender {
            Sender::Identity(index) | Sender::LoggingIn(index, _) => &self.real[index],
            Sender::FabricatedLike(index) => &self.fabricated[index],
            Sender::Stripped(index) => &self.stripped[index],
            Sender::Nobody => &self.nobody,
        }
    }
}

fn with(mut headers: HeaderMap, fields: &Fields, values: &Values) -> HeaderMap {
    fields.iter().for_each(|(name, value)| put(&mut headers, name, values.fill(value).expose()).expect(CHECKED));
    headers
}

fn real_headers(shared: &HeaderMap, identity: &Identity, values: &Values) -> HeaderMap {
    let mut headers = with(shared.clone(), &identity.headers, values);
    if let Some(basic) = &identity.basic {
        let pair = [values.fill(&basic.username).expose(), values.fill(&basic.password).expose()].join(":");
        put(&mut headers, "authorization", &format!("Basic {}", STANDARD.encode(pair))).expect(CHECKED);
    }
    headers
}

fn fabricated_headers(real: &HeaderMap, identity: &Identity) -> HeaderMap {
    let mut headers = real.clone();
    let is_own =
        |name: &str| identity.headers.keys().any(|own| own.eq_ignore_ascii_case(name)) || identity.basic.is_some();
    for (name, value) in
        real.iter().filter(|(name, _)| identity.is_credential_header(name.as_str()) && is_own(name.as_str()))
    {
        put(&mut headers, name.as_str(), &fabricate(name.as_str(), &String::from_utf8_lossy(value.as_bytes())))
            .expect(CHECKED);
    }
    headers
}
