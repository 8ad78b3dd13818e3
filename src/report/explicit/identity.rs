//! An identity and its login. A secret that was written out is a `${VERIDOR_…}` reference by now.

use serde_json::{Value, json};

use super::{Relocated, captures, request, unless_empty, without_blanks};
use crate::suite::credential::is_credential_header;
use crate::suite::{Identity, InjectionPlace, Login, OAuth2, Session, Token, TokenSource};

pub fn identity(name: &str, identity: &Identity, relocated: Relocated<'_>) -> Value {
    let markers = identity.markers.iter().map(|marker| {
        let value = match (marker.auto, marker.natural) {
            (true, _) => json!("auto"),
            (_, true) => json!({"value": marker.value, "natural": true}),
            _ => json!(marker.value),
        };
        (marker.name[name.len()..].strip_prefix('.'), value)
    });
    let (own, named): (Vec<_>, Vec<_>) = markers.partition(|(suffix, _)| suffix.is_none());
    let has_other_credentials = identity.basic.is_some()
        || identity.login.is_some()
        || identity.client_cert.is_some()
        || !identity.query.is_empty();
    let headers = || identity.headers.keys();
    let are_told_by_name =
        headers().all(|header| identity.is_credential_header(header) == is_credential_header(header));
    let credential_headers: Vec<&String> = headers().filter(|header| identity.is_credential_header(header)).collect();
    let is_default = are_told_by_name && (!credential_headers.is_empty() || identity.headers.is_empty());
    let mut explicit = json!({
        "headers": Some(&identity.headers).filter(|headers| !headers.is_empty() || !has_other_credentials),
        "credential_headers": (!is_default).then_some(credential_headers),
        "query": unless_empty(json!(identity.query)),
        "revoked": identity.revoked.then_some(true),
        "basic": identity.basic,
        "client_cert": identity.client_cert.as_ref().map(|pair| json!({"cert_file": relocated(&pair.cert_file), "key_file": relocated(&pair.key_file)})),
        "marker": own.first().map(|(_, value)| value),
        "markers": unless_empty(named.into_iter().filter_map(|(suffix, value)| Some((suffix?, value))).collect()),
        "marker_probe": identity.marker_probe.as_ref().map(request),
        "liveness_probe": identity.liveness_probe.as_ref().map(request),
        "origin": identity.origin,
        "tenant": identity.tenant,
        "roles": unless_empty(json!(identity.roles)),
        "values": unless_empty(json!(identity.values)),
    });
    match &identity.login {
        Some(Login::Session(login)) => explicit["session"] = session(login),
        Some(Login::Oauth2(login)) => explicit["oauth2"] = oauth2(login),
        Some(Login::Token(login)) => explicit["token"] = token(login, relocated),
        None => {}
    }
    without_blanks(explicit)
}

fn session(session: &Session) -> Value {
    let steps = session.steps.iter().map(|step| {
        let mut explicit = request(&step.request);
        if step.request.absolute {
            explicit["url"] = explicit["path"].take();
        }
        (explicit["denied_when"], explicit["served_when"]) = (Value::Null, Value::Null);
        (explicit["expect_status"], explicit["capture"]) = (json!(step.expect_status), captures(&step.capture));
        without_blanks(explicit)
    });
    let injections = session.inject.iter().map(|injection| {
        let place = match injection.place {
            InjectionPlace::Header => "header",
            InjectionPlace::FormField => "form_field",
            InjectionPlace::JsonField => "json_field",
        };
        json!({place: injection.name, "value": injection.value})
    });
    without_blanks(json!({
        "login": steps.collect::<Value>(),
        "establishes": session.establishes,
        "capture": captures(&session.capture),
        "inject": unless_empty(injections.collect()),
        "reestablish": session.each_check.then_some("check"),
    }))
}

fn oauth2(oauth2: &OAuth2) -> Value {
    let mut explicit = json!({
        "token_url": oauth2.endpoint.path,
        "grant": oauth2.grant,
        "client_id": oauth2.client_id,
        "client_secret": oauth2.client_secret,
        "params": unless_empty(json!(oauth2.params)),
    });
    oauth2.grant_fields.iter().for_each(|(key, value)| explicit[key] = json!(value));
    without_blanks(explicit)
}

fn token(token: &Token, relocated: Relocated<'_>) -> Value {
    let (key, source) = match &token.source {
        TokenSource::File(path) => ("file", json!(relocated(path))),
        TokenSource::Command(arguments) => ("command", json!(arguments)),
    };
    without_blanks(json!({key: source, "ttl_seconds": token.ttl_seconds, "header": token.header}))
}
