//! The headers, and the credentials in the query, that each sender puts on every request. They are made once in a run.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::assemble::Headers;
use super::fake_credential::{fabricate, made_up};
use super::probe_request::Sender;
use crate::suite::{Identity, Secret, Suite, Template};

pub struct SenderHeaders<'s> {
    nobody: Headers<'s>,
    real: Vec<Headers<'s>>,
    fabricated: Vec<Headers<'s>>,
    stripped: Vec<Headers<'s>>,
    real_queries: Vec<Query>,
    fabricated_queries: Vec<Query>,
}

type Query = Vec<(String, Secret)>;

/// Given a header's name and its real credential, returns the value to send, or `None` to leave the header out.
type ReplaceCredential = fn(&str, String) -> Option<String>;

impl<'s> SenderHeaders<'s> {
    pub fn new(suite: &'s Suite) -> Self {
        let identities = || suite.declaration.identities.values();
        let of_each = |credential| identities().map(|identity| headers(suite, Some(identity), credential)).collect();
        let queries = |value_for: fn(Secret) -> Secret| {
            let pair = |(name, value): (&String, _)| (name.clone(), value_for(suite.values.fill(value)));
            identities().map(|identity| identity.query.iter().map(pair).collect()).collect()
        };
        Self {
            nobody: headers(suite, None, |_, _| None),
            real: of_each(|_, real| Some(real)),
            fabricated: of_each(|name, real| Some(fabricate(name, real.trim()))),
            stripped: of_each(|_, _| None),
            real_queries: queries(|real| real),
            fabricated_queries: queries(|real| Secret::new(made_up(Some(real.expose())))),
        }
    }

    pub fn query(&self, sender: Sender) -> &[(String, Secret)] {
        match sender {
            Sender::Identity(index) | Sender::LoggingIn(index, _) => &self.real_queries[index],
            Sender::FabricatedLike(index) => &self.fabricated_queries[index],
            Sender::Stripped(_) | Sender::Nobody => &[],
        }
    }

    pub fn bare() -> Headers<'s> {
        Headers(vec![("User-Agent".into(), concat!("veridor/", env!("CARGO_PKG_VERSION")).into())])
    }

    pub fn headers(&self, sender: Sender) -> &Headers<'s> {
        match sender {
            Sender::Identity(index) | Sender::LoggingIn(index, _) => &self.real[index],
            Sender::FabricatedLike(index) => &self.fabricated[index],
            Sender::Stripped(index) => &self.stripped[index],
            Sender::Nobody => &self.nobody,
        }
    }
}

fn headers<'s>(suite: &'s Suite, identity: Option<&'s Identity>, credential: ReplaceCredential) -> Headers<'s> {
    let fill = |template: &Template| suite.values.fill(template).expose().to_owned();
    let mut headers = SenderHeaders::bare().with_sender(&suite.declaration.target, identity, fill, credential);
    if let Some(basic) = identity.and_then(|identity| identity.basic.as_ref()) {
        let real = format!("Basic {}", STANDARD.encode([fill(&basic.username), fill(&basic.password)].join(":")));
        credential("Authorization", real).into_iter().for_each(|value| headers.put("Authorization", value));
    }
    headers
}
