//! An identity and its ways of logging in, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::request::with_request_keys;
use super::{AnswerRule, Capture, FormPart, Paginate, Request, Text};
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// An anonymous caller needs `{}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<NonNull<Entries<Text>>>,
    /// Credentials that go into the query of every request.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub query: Entries<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basic: Option<Spanned<Basic>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Spanned<Session>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth2: Option<Spanned<OAuth2>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Spanned<Token>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_cert: Option<ClientCert>,
    /// True if its credentials must no longer work. It then expects to be refused everywhere.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(!skip_serializing_if)]
    pub revoked: bool,
    /// The headers that a control replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential_headers: Option<OneOrMany<String>>,
    /// A string planted in this identity's data, or `auto` for a fresh one that sequences plant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker: Option<Marker>,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub markers: Entries<Marker>,
    /// A read whose answer carries its marker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker_probe: Option<Spanned<Request>>,
    /// A read that is served only with valid credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub liveness_probe: Option<Spanned<Request>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Text>,
    /// What `{caller.NAME}` stands for when this identity sends.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub values: Entries<Spanned<Value>>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Basic {
    pub username: Text,
    pub password: Text,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ClientCert {
    pub cert_file: Text,
    pub key_file: Text,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Marker {
    pub value: Text,
    /// True for text that is already in the data.
    #[serde(default)]
    pub natural: bool,
}

/// A planted marker is written as just its value.
impl Serialize for Marker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { value, natural } = self;
        if *natural { json!({"value": value, "natural": true}) } else { json!(value) }.serialize(serializer)
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub login: Vec<Spanned<LoginStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub establishes: Option<Spanned<Established>>,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub capture: Entries<Spanned<Capture>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inject: Vec<Spanned<Injection>>,
    /// `run` (default), or `check` to log in afresh before each check and sequence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reestablish: Option<Text>,
    /// Whether the login follows redirects, within the target's origins and the session's providers.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(!skip_serializing_if)]
    pub follow_redirects: bool,
    /// The origins of identity providers, to which a redirect or a form may lead. A step's `url` names one too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<Text>,
}

with_request_keys! {
    pub struct LoginStep {
        /// In place of `path`, for an identity provider.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<Text>,
        /// In place of a request: sends the last page's form, with these fields filled in.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub submit: Option<Spanned<Entries<Text>>>,
        pub expect_status: OneOrMany<u64>,
        #[serde(default, skip_serializing_if = "Entries::is_empty")]
        pub capture: Entries<Spanned<Capture>>,
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Established {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cookie: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Text>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Injection {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form_field: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_field: Option<Text>,
    pub value: Text,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct OAuth2 {
    pub token_url: Text,
    /// `client_credentials`, `password` or `refresh_token`.
    pub grant: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<Text>,
    /// How the client's id and secret are sent: `basic` (default), `basic_unencoded` or `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_auth: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "with_spaces")]
    pub scope: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<Text>,
    /// Further fields of the token request.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub params: Entries<Text>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// An argument list, run only under --allow-commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<OneOrMany<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<Spanned<f64>>,
    /// Default Authorization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<Text>,
}

fn with_spaces<S: Serializer>(words: &[Text], serializer: S) -> Result<S::Ok, S::Error> {
    words.iter().map(|word| word.as_str()).collect::<Vec<_>>().join(" ").serialize(serializer)
}
