//! An identity's credentials, shaped by a description's security schemes.

use serde_json::{Value, json};

use crate::api::{Description, Scheme, SchemeKind};
use crate::suite::Template;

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

/// The keys of an identity. With no scheme to go by, a bearer token is the likeliest.
pub fn for_identity(identity: &str, schemes: &[&Scheme]) -> Value {
    let variable = |what: &str| {
        let name = format!("{identity}_{what}").to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Template::variable(&name).as_written().to_owned()
    };
    let led_by = |lead: &str, what: &str| [Template::literal(lead).as_written(), &variable(what)].concat();
    let mut keys = json!({});
    if schemes.is_empty() {
        keys["headers"]["Authorization"] = led_by("Bearer ", "token").into();
    }
    // A description's own token URL is a host that the user has not chosen.
    let oauth2 = |grant: &str, [first, second]: [&str; 2]| json!({"token_url": "${TOKEN_URL}", "grant": grant, first: variable(first), second: variable(second)});
    for scheme in schemes {
        match &scheme.kind {
            SchemeKind::Http(word) => keys["headers"]["Authorization"] = led_by(&format!("{word} "), "token").into(),
            SchemeKind::Header(name) if is_authorization(name) => {
                let word = word_before_token(&scheme.description).map(|word| format!("{word} "));
                keys["headers"]["Authorization"] = led_by(&word.unwrap_or_default(), "token").into();
            }
            SchemeKind::Header(name) => {
                keys["headers"][name] = variable(name.trim_start_matches("X-").trim_start_matches("x-")).into()
            }
            SchemeKind::Cookie(name) => {
                let earlier =
                    keys["headers"]["Cookie"].as_str().map(|cookies| format!("{cookies}; ")).unwrap_or_default();
                keys["headers"]["Cookie"] = (earlier + &led_by(&format!("{name}="), name)).into();
            }
            SchemeKind::Query(name) => keys["query"][name] = variable(name).into(),
            SchemeKind::Basic => {
                keys["basic"] = json!({"username": variable("username"), "password": variable("password")})
            }
            SchemeKind::Oauth2Password => keys["oauth2"] = oauth2("password", ["username", "password"]),
            SchemeKind::Oauth2Client => keys["oauth2"] = oauth2("client_credentials", ["client_id", "client_secret"]),
            SchemeKind::ClientCertificate => {
                keys["client_cert"] = json!({"cert_file": variable("cert_file"), "key_file": variable("key_file")})
            }
        }
    }
    keys
}

fn is_authorization(header: &str) -> bool {
    header.eq_ignore_ascii_case("authorization")
}

/// An API key has no field for its scheme word, so descriptions say it in prose: `prefixed with "Token"`.
fn word_before_token(description: &str) -> Option<&str> {
    let quoted = description.split(['"', '`']).skip(1).step_by(2).map(str::trim);
    let mut words = quoted
        .filter(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic()) && !is_authorization(word));
    words.next().or(description.to_ascii_lowercase().contains("bearer").then_some("Bearer"))
}
