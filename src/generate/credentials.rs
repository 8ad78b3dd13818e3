//! Generates an identity's credentials from a description's security schemes.

use indexmap::IndexMap;

use crate::api::{Description, Location, Parameter, Scheme, SchemeKind, TokenUrl};
use crate::suite::file::{self, Text};
use crate::suite::{Template, is_sendable_path};
use crate::syntax::{NonNull, Spanned};

/// The set of schemes that is simplest to fill in, among those that the description accepts.
pub fn simplest(api: &Description) -> Vec<&Scheme> {
    let scheme = |name: &String| api.schemes.iter().find(|scheme| scheme.name == *name);
    let required = api.requirements.iter().filter_map(|names| names.iter().map(scheme).collect::<Option<Vec<_>>>());
    let each_alone = api.schemes.iter().map(|scheme| vec![scheme]);
    let effort_of_all = |schemes: &Vec<&Scheme>| schemes.iter().map(|scheme| effort(scheme)).sum::<usize>();
    let simplest_required = required.filter(|schemes| !schemes.is_empty()).min_by_key(effort_of_all);
    simplest_required.or_else(|| each_alone.min_by_key(effort_of_all)).unwrap_or_default()
}

fn effort(scheme: &Scheme) -> usize {
    match &scheme.kind {
        SchemeKind::Http(_) => 1,
        SchemeKind::Header(name) if is_authorization(name) => 1,
        SchemeKind::Header(_) => 2,
        SchemeKind::Oauth2Password | SchemeKind::Oauth2Client => 3,
        SchemeKind::Basic => 4,
        SchemeKind::Cookie(_) => 5,
        SchemeKind::Query(_) => 6,
        SchemeKind::ClientCertificate => 7,
    }
}

/// Returns an identity whose credentials are variables. Without a scheme, a bearer token is the best guess.
pub fn for_identity(name: &str, schemes: &[&Scheme]) -> file::Identity {
    let variable = |what: &str| {
        let name = format!("{name}_{what}").to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Text::of(Template::variable(&name).as_written())
    };
    let led_by = |lead: &str, what: &str| Text::of([Template::literal(lead).as_written(), &variable(what)].concat());
    let oauth2 = |grant: &str, scheme: &Scheme| file::OAuth2 {
        token_url: Text::of(token_url(scheme).as_written()),
        grant: Text::of(grant),
        ..Default::default()
    };
    let (mut identity, mut headers) = (file::Identity::default(), IndexMap::new());
    if schemes.is_empty() {
        headers.insert("Authorization", led_by("Bearer ", "token"));
    }
    for scheme in schemes {
        match &scheme.kind {
            SchemeKind::Http(word) => _ = headers.insert("Authorization", led_by(&format!("{word} "), "token")),
            SchemeKind::Header(name) if is_authorization(name) => {
                let word = word_before_token(&scheme.description).map(|word| format!("{word} "));
                headers.insert("Authorization", led_by(&word.unwrap_or_default(), "token"));
            }
            SchemeKind::Header(name) => {
                headers.insert(name, variable(name.trim_start_matches("X-").trim_start_matches("x-")));
            }
            SchemeKind::Cookie(name) => {
                let cookies = &mut headers.entry("Cookie").or_default().value;
                let separator = if cookies.is_empty() { "" } else { "; " };
                cookies.push_str(&led_by(&format!("{separator}{name}="), name));
            }
            SchemeKind::Query(name) => identity.query.0.push((Text::of(name), variable(name))),
            SchemeKind::Basic => {
                let basic = file::Basic { username: variable("username"), password: variable("password") };
                identity.basic = Some(Spanned::of(basic));
            }
            SchemeKind::Oauth2Password => {
                let (username, password) = (Some(variable("username")), Some(variable("password")));
                identity.oauth2 = Some(Spanned::of(file::OAuth2 { username, password, ..oauth2("password", scheme) }));
            }
            SchemeKind::Oauth2Client => {
                let (client_id, client_secret) = (Some(variable("client_id")), Some(variable("client_secret")));
                let login = file::OAuth2 { client_id, client_secret, ..oauth2("client_credentials", scheme) };
                identity.oauth2 = Some(Spanned::of(login));
            }
            SchemeKind::ClientCertificate => {
                let (cert_file, key_file) = (variable("cert_file"), variable("key_file"));
                identity.client_cert = Some(file::ClientCert { cert_file, key_file });
            }
        }
    }
    file::Identity { headers: (!headers.is_empty()).then(|| NonNull(headers.into_iter().collect())), ..identity }
}

/// A token request carries a password or a client secret, so a URL on a host that the user has not chosen is left to a
/// variable.
fn token_url(scheme: &Scheme) -> Template {
    match &scheme.token_url {
        Some(TokenUrl::OnTarget(url)) if !url.starts_with('/') || is_sendable_path(url) => Template::literal(url),
        _ => Template::variable("TOKEN_URL"),
    }
}

/// Says what the description suggests for the variable that `token_url` returns.
pub fn advice_on_token_url(schemes: &[&Scheme]) -> Option<String> {
    schemes.iter().find_map(|scheme| match scheme.token_url.as_ref()? {
        TokenUrl::Elsewhere(url) => Some(format!(
            "the description gets tokens from another host, {url}; set TOKEN_URL to that only if it may have your test credentials"
        )),
        TokenUrl::OnTarget(_) => None,
    })
}

/// Whether an identity with these schemes sends the parameter as its credential.
pub fn supplies(schemes: &[&Scheme], parameter: Parameter<'_>) -> bool {
    schemes.iter().any(|scheme| match (&scheme.kind, parameter.location) {
        (SchemeKind::Header(name), Location::Header)
        | (SchemeKind::Cookie(name), Location::Cookie)
        | (SchemeKind::Query(name), Location::Query) => parameter.is_named(name),
        _ => false,
    })
}

fn is_authorization(header: &str) -> bool {
    header.eq_ignore_ascii_case("authorization")
}

/// Finds the word that goes before a token. An API key scheme has no field for it, so descriptions say it in prose, as
/// in `prefixed with "Token"`.
fn word_before_token(description: &str) -> Option<&str> {
    let quoted = description.split(['"', '`']).skip(1).step_by(2).map(str::trim);
    let mut words = quoted
        .filter(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic()) && !is_authorization(word));
    words.next().or(description.to_ascii_lowercase().contains("bearer").then_some("Bearer"))
}
