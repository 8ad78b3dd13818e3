//! Converts a declared identity and its login back into the file's types.

use super::request::{captures, fields, statuses, text};
use crate::suite::credential::is_credential_header;
use crate::suite::declaration::{
    Established, Identity, Injection, InjectionPlace, Login, LoginStep, Marker, OAuth2, Session, Token, TokenSource,
};
use crate::suite::file;
use crate::suite::template::Template;
use crate::syntax::{NonNull, OneOrMany, Spanned};

/// Gives the path of a certificate or token file as the new file must write it.
pub type Relocate<'r> = &'r dyn Fn(&Template) -> String;

impl file::Identity {
    pub fn of(name: &str, identity: &Identity, relocate: Relocate<'_>) -> Self {
        let suffix = |marker: &Marker| marker.name.strip_prefix(name)?.strip_prefix('.').map(str::to_owned);
        let has_other_credentials = identity.basic.is_some()
            || identity.login.is_some()
            || identity.client_cert.is_some()
            || !identity.query.is_empty();
        let mut written = Self {
            headers: (!identity.headers.is_empty() || !has_other_credentials)
                .then(|| NonNull(fields(&identity.headers))),
            query: fields(&identity.query),
            basic: identity.basic.as_ref().map(|pair| {
                Spanned::of(file::Basic { username: text(&pair.username), password: text(&pair.password) })
            }),
            client_cert: identity.client_cert.as_ref().map(|pair| file::ClientCert {
                cert_file: Spanned::of(relocate(&pair.cert_file)),
                key_file: Spanned::of(relocate(&pair.key_file)),
            }),
            revoked: identity.revoked,
            credential_headers: unusual_credential_headers(identity),
            marker: identity.markers.iter().find(|it| suffix(it).is_none()).map(marker),
            markers: identity
                .markers
                .iter()
                .filter(|it| !it.is_of_a_step)
                .filter_map(|it| Some((suffix(it)?, marker(it))))
                .collect(),
            marker_probe: identity.marker_probe.as_ref().map(Spanned::of),
            liveness_probe: identity.liveness_probe.as_ref().map(Spanned::of),
            origin: identity.origin.as_deref().map(Spanned::of),
            tenant: identity.tenant.as_deref().map(Spanned::of),
            roles: identity.roles.iter().map(|role| Spanned::of(&**role)).collect(),
            values: identity.values.iter().map(|(name, value)| (name, Spanned::of(value.clone()))).collect(),
            ..Self::default()
        };
        match &identity.login {
            Some(Login::Session(login)) => written.session = Some(Spanned::of(session(login))),
            Some(Login::Oauth2(login)) => written.oauth2 = Some(Spanned::of(oauth2(login))),
            Some(Login::Token(login)) => written.token = Some(Spanned::of(token(login, relocate))),
            None => {}
        }
        written
    }
}

/// Returns the `credential_headers` to write, or `None` if the headers' names already imply them.
fn unusual_credential_headers(identity: &Identity) -> Option<OneOrMany<String>> {
    let headers = || identity.headers.keys();
    let are_implied_by_name = headers().all(|name| identity.is_credential_header(name) == is_credential_header(name));
    let listed: OneOrMany<_> = headers().filter(|name| identity.is_credential_header(name)).map(Spanned::of).collect();
    let is_default = are_implied_by_name && (!listed.is_empty() || identity.headers.is_empty());
    (!is_default).then_some(listed)
}

fn marker(marker: &Marker) -> file::Marker {
    let value = if marker.auto { Spanned::of("auto") } else { text(&marker.value) };
    file::Marker { value, natural: marker.natural && !marker.auto }
}

fn session(session: &Session) -> file::Session {
    let established = |established: &Established| match established {
        Established::Cookie(name) => file::Established { cookie: Some(Spanned::of(name)), capture: None },
        Established::Capture(name) => file::Established { cookie: None, capture: Some(Spanned::of(name)) },
    };
    file::Session {
        login: session.steps.iter().map(login_step).map(Spanned::of).collect(),
        establishes: session.establishes.as_ref().map(established).map(Spanned::of),
        capture: captures(&session.capture),
        inject: session.inject.iter().map(injection).map(Spanned::of).collect(),
        reestablish: session.each_check.then(|| Spanned::of("check")),
        follow_redirects: session.follow_redirects,
        providers: session.providers.iter().map(text).collect(),
    }
}

fn login_step(step: &LoginStep) -> file::LoginStep {
    let file::Request { method, mut path, origin, headers, json, form, body, multipart, safe, .. } =
        (&step.request).into();
    let common = file::LoginStep {
        headers,
        safe,
        expect_status: statuses(&step.expect_status),
        capture: captures(&step.capture),
        ..Default::default()
    };
    if step.submits {
        return file::LoginStep { submit: form.map(Spanned::of), ..common };
    }
    let url = path.take_if(|_| step.request.absolute);
    file::LoginStep { url, method, path, origin, json, form, body, multipart, ..common }
}

fn injection(injection: &Injection) -> file::Injection {
    let name_if = |place| (injection.place == place).then(|| Spanned::of(&injection.name));
    file::Injection {
        header: name_if(InjectionPlace::Header),
        form_field: name_if(InjectionPlace::FormField),
        json_field: name_if(InjectionPlace::JsonField),
        value: text(&injection.value),
    }
}

fn oauth2(oauth2: &OAuth2) -> file::OAuth2 {
    let field = |name: &str| oauth2.grant_fields.get(name).map(text);
    file::OAuth2 {
        token_url: text(&oauth2.endpoint.path),
        grant: Spanned::of(<&str>::from(oauth2.grant)),
        client_id: oauth2.client_id.as_ref().map(text),
        client_secret: oauth2.client_secret.as_ref().map(text),
        client_auth: oauth2.client_auth.map(|method| Spanned::of(<&str>::from(method))),
        scope: Vec::from_iter(field("scope")),
        // The declaration keeps the audience among the `params`.
        audience: None,
        username: field("username"),
        password: field("password"),
        refresh_token: field("refresh_token"),
        params: fields(&oauth2.params),
    }
}

fn token(token: &Token, relocate: Relocate<'_>) -> file::Token {
    let (file, command) = match &token.source {
        TokenSource::File(path) => (Some(Spanned::of(relocate(path))), None),
        TokenSource::Command(words) => (None, Some(words.iter().map(text).collect())),
    };
    file::Token {
        file,
        command,
        ttl_seconds: token.ttl_seconds.map(Spanned::of),
        header: Some(Spanned::of(&token.header)),
    }
}
