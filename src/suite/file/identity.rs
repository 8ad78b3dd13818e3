//! An identity and its ways of logging in, as they are written.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{AnswerRule, Request, Text, with_request_keys};
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

#[derive(Deserialize, JsonSchema)]
pub struct Identity {
    /// An anonymous caller needs `{}`.
    pub headers: Option<NonNull<Entries<Text>>>,
    /// Credentials that go into the query of every request.
    #[serde(default)]
    pub query: Entries<Text>,
    pub basic: Option<Spanned<Basic>>,
    pub session: Option<Spanned<Session>>,
    pub oauth2: Option<Spanned<OAuth2>>,
    pub token: Option<Spanned<Token>>,
    pub client_cert: Option<ClientCert>,
    /// True if its credentials must no longer work. It then expects to be refused everywhere.
    #[serde(default)]
    pub revoked: bool,
    /// The headers that a control replaces.
    pub credential_headers: Option<OneOrMany<String>>,
    /// A string planted in this identity's data, or `auto` for a fresh one that sequences plant.
    pub marker: Option<Marker>,
    #[serde(default)]
    pub markers: Entries<Marker>,
    /// A read whose answer carries its marker.
    pub marker_probe: Option<Spanned<Request>>,
    /// A read that is served only with valid credentials.
    pub liveness_probe: Option<Spanned<Request>>,
    pub origin: Option<Text>,
    pub tenant: Option<Text>,
    #[serde(default)]
    pub roles: Vec<Text>,
    /// What `{caller.NAME}` stands for when this identity sends.
    #[serde(default)]
    pub values: Entries<Spanned<Value>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Basic {
    pub username: Text,
    pub password: Text,
}

#[derive(Deserialize, JsonSchema)]
pub struct ClientCert {
    pub cert_file: Text,
    pub key_file: Text,
}

#[derive(Deserialize, JsonSchema)]
pub struct Marker {
    pub value: Text,
    /// True for text that is already in the data.
    #[serde(default)]
    pub natural: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Session {
    pub login: Vec<Spanned<LoginStep>>,
    pub establishes: Option<Spanned<Established>>,
    #[serde(default)]
    pub capture: Entries<Spanned<Capture>>,
    #[serde(default)]
    pub inject: Vec<Spanned<Injection>>,
    /// `run` (default), or `check` to log in afresh before each check and sequence.
    pub reestablish: Option<Text>,
}

with_request_keys! {
    pub struct LoginStep {
        /// In place of `path`, for an identity provider.
        pub url: Option<Text>,
        pub expect_status: OneOrMany<u64>,
        #[serde(default)]
        pub capture: Entries<Spanned<Capture>>,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Established {
    pub cookie: Option<Text>,
    pub capture: Option<Text>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Capture {
    pub json_path: Option<Text>,
    /// `cookie`, `header`, `html_meta` or `html_input`, with `name`; or `json_pointer`, with `pointer`.
    pub from: Option<Text>,
    pub name: Option<Text>,
    pub pointer: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Injection {
    pub header: Option<Text>,
    pub form_field: Option<Text>,
    pub json_field: Option<Text>,
    pub value: Text,
}

#[derive(Deserialize, JsonSchema)]
pub struct OAuth2 {
    pub token_url: Text,
    /// `client_credentials`, `password` or `refresh_token`.
    pub grant: Text,
    pub client_id: Option<Text>,
    pub client_secret: Option<Text>,
    #[serde(default)]
    pub scope: Vec<Text>,
    pub named_identities: Option<Text>,
    pub username: Option<Text>,
    pub password: Option<Text>,
    pub refresh_token: Option<Text>,
    /// Further fields of the token request.
    #[serde(default)]
    pub params: Entries<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Token {
    pub file: Option<Text>,
    /// An argument list, run only under --allow-commands.
    pub command: Option<OneOrMany<String>>,
    pub ttl_seconds: Option<Spanned<f64>>,
    /// Default Authorization.
    pub header: Option<Text>,
}
