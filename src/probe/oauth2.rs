//! The token request of RFC 6749, and what its reply means.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fill::{Captured, CapturedValues};
use crate::suite::{CAPTURE_PREFIX, Capture, Captures, Grant, OAuth2, Payload, Request, Secret, Template, Values};

/// The error codes of section 5.2. Only these are ever shown, because any other text in a reply may be secret.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub struct TokenRequest {
    pub request: Request,
    pub captured: CapturedValues,
    pub extract: Captures,
}

pub struct IssuedToken {
    pub access_token: Secret,
    pub lifetime: Option<Duration>,
    pub refresh_token: Option<Secret>,
}

impl TokenRequest {
    /// Builds a renewal (section 6) if the provider has issued a refresh token, and otherwise uses the declared grant.
    pub fn new(oauth2: &OAuth2, issued_refresh_token: Option<&Secret>, values: &Values) -> Self {
        let mut request = oauth2.endpoint.clone();
        let mut captured = CapturedValues::new();
        let mut hold = |name: &str, value: String| {
            captured.insert(name.to_owned(), Some(Captured::text(value)));
            Template::variable(&format!("{CAPTURE_PREFIX}{name}"))
        };
        let grant = if issued_refresh_token.is_some() { Grant::RefreshToken } else { oauth2.grant };
        let mut form = crate::suite::Fields::from([("grant_type".to_owned(), Template::literal(grant.into()))]);
        if grant == oauth2.grant {
            form.extend(oauth2.grant_fields.clone());
        }
        form.extend(
            issued_refresh_token.map(|token| ("refresh_token".to_owned(), hold("_refresh", token.expose().to_owned()))),
        );
        match (&oauth2.client_id, &oauth2.client_secret) {
            // Section 2.3.1: the id and the secret are each form-encoded before they are joined.
            (Some(id), Some(secret)) => {
                let encode = |template| {
                    url::form_urlencoded::byte_serialize(values.fill(template).expose().as_bytes()).collect::<String>()
                };
                let basic = format!("Basic {}", STANDARD.encode([encode(id), encode(secret)].join(":")));
                request.headers.insert("Authorization".to_owned(), hold("_client", basic));
            }
            (id, _) => form.extend(id.clone().map(|id| ("client_id".to_owned(), id))),
        }
        form.extend(oauth2.params.clone());
        request.headers.insert("Accept".to_owned(), Template::literal("application/json"));
        request.payload = Some(Payload::Form(form).into());
        let members = ["access_token", "token_type", "expires_in", "refresh_token", "error"];
        let extract = members.map(|name| (name.to_owned(), Capture::JsonPointer(format!("/{name}")))).into();
        Self { request, captured, extract }
    }
}

impl IssuedToken {
    /// The error says what the provider answered instead.
    pub fn read(status: u16, received: &CapturedValues) -> Result<Self, String> {
        let member = |name| received.get(name).and_then(Option::as_ref).map(|value| &value.text);
        let code = member("error").and_then(|error| ERROR_CODES.into_iter().find(|code| *code == error.expose()));
        let access_token = member("access_token").filter(|_| (200..300).contains(&status) && member("error").is_none());
        let Some(access_token) = access_token else {
            return Err(format!("the provider answered {status} with {}", code.unwrap_or("no access token")));
        };
        // Section 7.1: a client must not use a token whose type it does not understand.
        if member("token_type").is_some_and(|kind| !kind.expose().eq_ignore_ascii_case("bearer")) {
            return Err("the provider issued a token that is not a bearer token".to_owned());
        }
        let seconds = member("expires_in").and_then(|seconds| seconds.expose().trim().parse().ok());
        Ok(Self {
            access_token: access_token.clone(),
            lifetime: seconds
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .filter(|lifetime| !lifetime.is_zero()),
            refresh_token: member("refresh_token").cloned(),
        })
    }
}
