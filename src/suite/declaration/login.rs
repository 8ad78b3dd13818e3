//! Credentials that are obtained during the run.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::{Capture, Captures, Fields, Request};
use crate::suite::template::Template;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    Session(Session),
    Oauth2(Box<OAuth2>),
    Token(Token),
}

impl Login {
    /// Returns the header that carries the bearer token, and the scheme word that goes before the token.
    pub fn bearer_header(&self) -> Option<(&str, &'static str)> {
        let header = match self {
            Self::Session(_) => return None,
            Self::Oauth2(_) => "Authorization",
            Self::Token(token) => &token.header,
        };
        Some((header, if header.to_ascii_lowercase().ends_with("authorization") { "Bearer " } else { "" }))
    }

    pub fn requests(&self) -> Vec<&Request> {
        match self {
            Self::Session(session) => session.steps.iter().map(|step| &step.request).collect(),
            Self::Oauth2(oauth2) => vec![&oauth2.endpoint],
            Self::Token(_) => Vec::new(),
        }
    }

    /// Returns the whole URLs that the login names.
    pub fn providers(&self) -> impl Iterator<Item = &Template> {
        let listed = if let Self::Session(session) = self { &session.providers[..] } else { &[] };
        self.requests().into_iter().filter(|request| request.absolute).map(|request| &request.path).chain(listed)
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub steps: Vec<LoginStep>,
    pub establishes: Option<Established>,
    pub capture: Captures,
    pub inject: Vec<Injection>,
    /// Whether the identity logs in again before each check and sequence.
    pub each_check: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follow_redirects: bool,
    /// The URLs of identity providers, besides those of the steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<Template>,
}

impl Session {
    pub fn all_captures(&self) -> impl Iterator<Item = (&String, &Capture)> {
        self.steps.iter().flat_map(|step| &step.capture).chain(&self.capture)
    }

    pub fn cookie(&self) -> Option<&str> {
        match &self.establishes {
            Some(Established::Cookie(name)) => Some(name),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LoginStep {
    pub request: Request,
    /// Whether the step sends the last page's form. Its request then has no path, and only the fields to fill in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub submits: bool,
    pub expect_status: Vec<u16>,
    pub capture: Captures,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Established {
    Cookie(String),
    Capture(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub place: InjectionPlace,
    pub name: String,
    pub value: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InjectionPlace {
    Header,
    FormField,
    JsonField,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct OAuth2 {
    /// The token request, without its form and its client authentication.
    pub endpoint: Request,
    pub grant: Grant,
    pub client_id: Option<Template>,
    pub client_secret: Option<Template>,
    /// `None` means `Basic`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_auth: Option<ClientAuth>,
    /// Fields that are sent only with the declared grant: `scope`, and `username` and `password` or `refresh_token`.
    pub grant_fields: Fields,
    /// Fields that are sent with renewals too: `audience` and `params`.
    pub params: Fields,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grant {
    ClientCredentials,
    Password,
    RefreshToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ClientAuth {
    Basic,
    BasicUnencoded,
    Body,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub source: TokenSource,
    pub ttl_seconds: Option<f64>,
    pub header: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenSource {
    File(Template),
    Command(Vec<Template>),
}
