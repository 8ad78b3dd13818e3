//! The token request of RFC 6749, and what its reply means.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fill::{Captured, CapturedValues};
use crate::suite::{
    CAPTURE_PREFIX, Capture, Captures, ClientAuth, Grant, OAuth2, Payload, Request, Secret, Template, Values,
};

/// The error codes of section 5.2. Only these are ever shown, because any other text in a reply may be secret.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

/// A field of the token request with one of these words in its name may work only once.
const ONE_TIME_WORDS: [&str; 5] = ["refresh", "code", "assertion", "otp", "totp"];
/// Such a token needs a signature on every request. Providers spell the bearer type in many ways, such as `JWT`,
/// `BearerToken` and `user`, so every other type is taken for it.
const SIGNED_TOKEN_TYPES: [&str; 3] = ["mac", "dpop", "pop"];

pub struct TokenRequest {
    pub request: Request,
    pub captured: CapturedValues,
    pub extract: Captures,
    /// Whether it holds a credential that the provider may accept only once.
    pub is_one_time: bool,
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
        match (&oauth2.client_id, &oauth2.client_secret, oauth2.client_auth.unwrap_or(ClientAuth::Basic)) {
            (Some(id), Some(secret), method @ (ClientAuth::Basic | ClientAuth::BasicUnencoded)) => {
                let pair = [id, secret].map(|template| values.fill(template)).map(|value| match method {
                    // Section 2.3.1: the id and the secret are each form-encoded before they are joined.
                    ClientAuth::Basic => url::form_urlencoded::byte_serialize(value.expose().as_bytes()).collect(),
                    _ => value.expose().to_owned(),
                });
                let basic = format!("Basic {}", STANDARD.encode(pair.join(":")));
                request.headers.insert("Authorization".to_owned(), hold("_client", basic));
            }
            (id, secret, _) => {
                let fields = [("client_id", id), ("client_secret", secret)].into_iter();
                form.extend(fields.filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))));
            }
        }
        form.extend(oauth2.params.clone());
        request.headers.insert("Accept".to_owned(), Template::literal("application/json"));
        let is_one_time = form.keys().any(|name| name.split('_').any(|word| ONE_TIME_WORDS.contains(&word)));
        request.payload = Some(Payload::Form(form).into());
        let members = ["access_token", "token_type", "expires_in", "refresh_token", "error"];
        let extract = members.map(|name| (name.to_owned(), Capture::JsonPointer(format!("/{name}")))).into();
        Self { request, captured, extract, is_one_time }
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
        if member("token_type").is_some_and(|kind| SIGNED_TOKEN_TYPES.contains(&&*kind.expose().trim().to_lowercase()))
        {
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
