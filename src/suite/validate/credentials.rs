//! Validates an identity's credentials, and works out which of its headers are credentials and what shape they have.

use indexmap::{IndexMap, IndexSet};

use super::context::{FileContext, local_file};
use super::{headers, login, request};
use crate::suite::credential::{is_credential_header, is_harmless_header, split_credential, split_scheme};
use crate::suite::declaration::{Basic, ClientCert, Fields, Identity, InjectionPlace, Login};
use crate::suite::file::{self, Text};
use crate::suite::scalars;
use crate::suite::secret_extractor::SecretExtractor;
use crate::syntax::{ConfigError, ConfigResult, Entries, Position, Spanned, quoted};
use crate::text::Name;

/// Builds an identity from its credentials. The caller adds its shape, markers, probes and values.
pub fn identity_with_credentials(
    name: &Name,
    at: Position,
    written: &file::Identity,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Identity> {
    let login = login::login(written, name, context, extractor)?;
    let has_others = written.basic.is_some() || written.client_cert.is_some() || !written.query.0.is_empty();
    if written.headers.is_none() && !has_others && login.is_none() {
        return Err(ConfigError::new(
            at,
            format!("the identity {} has no credentials", quoted(name)),
            "give it `headers`, `query`, `basic`, `session`, `oauth2`, `token` or `client_cert`; an anonymous caller needs `headers: {}`",
        ));
    }
    let no_headers = Entries::default();
    let headers = written.headers.as_ref().map_or(&no_headers, |headers| &headers.0);
    headers::check_names(headers)?;
    let mut file = |path| local_file(path, context, extractor);
    let client_cert = written
        .client_cert
        .as_ref()
        .map(|pair| Ok(ClientCert { cert_file: file(&pair.cert_file)?, key_file: file(&pair.key_file)? }));
    let mut identity = Identity {
        headers: IndexMap::new(),
        client_cert: client_cert.transpose()?,
        query: query(name, &written.query, extractor)?,
        revoked: written.revoked,
        basic: written.basic.as_ref().map(|pair| basic(name, pair, extractor)).transpose()?,
        credential_headers: credential_headers(written, headers, login.as_ref(), at)?,
        login,
        shape: None,
        markers: Vec::new(),
        marker_probe: None,
        liveness_probe: None,
        tenant: written.tenant.as_ref().map(|tenant| scalars::name(tenant, "the tenant")).transpose()?,
        roles: written.roles.iter().map(|role| scalars::name(role, "a role")).collect::<ConfigResult<_>>()?,
        origin: request::origin(&written.origin, context)?,
        values: IndexMap::new(),
        at,
    };
    for (header, value) in &headers.0 {
        let header = header.trim();
        let is_credential = identity.is_credential_header(header);
        if is_credential && value.trim().is_empty() {
            return Err(ConfigError::new(
                value.at,
                format!("the credential header {} is empty", quoted(header)),
                "give it a value; an anonymous caller needs `headers: {}`",
            ));
        }
        let template = if is_credential || !is_harmless_header(header) {
            headers::value_of(header, value, name, true, extractor)?
        } else {
            let template = extractor.template(value.trim_matches(' '), value.at)?;
            headers::reject_invisible(&template, value, &format!("the header {}", quoted(header)), extractor)?;
            template
        };
        if is_credential {
            extractor.remember_credential(&template);
        }
        identity.headers.insert(header.to_owned(), template);
    }
    Ok(identity)
}

/// The headers that `basic` and the login set, in lower case.
fn generated_headers(written: &file::Identity, login: Option<&Login>) -> Vec<String> {
    let mut names = Vec::from_iter(written.basic.as_ref().map(|_| "authorization"));
    names.extend(login.and_then(Login::bearer_header).map(|(header, _)| header));
    if let Some(Login::Session(session)) = login {
        names.extend(
            session.inject.iter().filter(|entry| entry.place == InjectionPlace::Header).map(|entry| &*entry.name),
        );
    }
    names.into_iter().map(str::to_ascii_lowercase).collect()
}

fn credential_headers(
    written: &file::Identity,
    headers: &Entries<Text>,
    login: Option<&Login>,
    at: Position,
) -> ConfigResult<Vec<String>> {
    let own: Vec<String> = headers.0.iter().map(|(name, _)| name.trim().to_ascii_lowercase()).collect();
    let generated = generated_headers(written, login);
    let mut all = IndexSet::<&String>::new();
    if let Some(twice) = own.iter().chain(&generated).find(|name| !all.insert(name)) {
        return Err(ConfigError::new(
            at,
            format!("two credentials of this identity would replace each other in the `{twice}` header"),
            "keep one of the two",
        ));
    }
    let mut names: IndexSet<String> =
        generated.iter().cloned().chain(written.session.as_ref().map(|_| "cookie".to_owned())).collect();
    match &written.credential_headers {
        Some(listed) => {
            for name in &listed.items {
                let known = all.get(&name.trim().to_ascii_lowercase());
                names.insert(
                    (*known.ok_or_else(|| {
                        ConfigError::unknown(name.at, "header", name, all.iter().map(|name| name.as_str()))
                    })?)
                    .clone(),
                );
            }
        }
        None => {
            names.extend(own.iter().filter(|name| is_credential_header(name)).cloned());
            if names.is_empty() && written.client_cert.is_none() && written.query.0.is_empty() {
                names.extend(own.iter().cloned());
            }
        }
    }
    Ok(names.into_iter().collect())
}

fn query(owner: &str, written: &Entries<Text>, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Fields> {
    let parameter = |(name, value): &(Text, Text)| {
        if name.trim().is_empty() || value.trim().is_empty() {
            return Err(ConfigError::new(
                name.at,
                "this credential in the query lacks its name or its value",
                "write it like query: {api_key: \"${API_KEY}\"}; an anonymous caller needs `headers: {}`",
            ));
        }
        let value = login::secret(&Spanned::new(value.at, value.trim()), owner, name.trim(), extractor)?;
        extractor.remember_credential(&value);
        Ok((name.trim().to_owned(), value))
    };
    written.0.iter().map(parameter).collect()
}

fn basic(owner: &str, written: &Spanned<file::Basic>, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Basic> {
    let username = login::secret(&written.username, owner, "username", extractor)?;
    if extractor.values().fill(&username).expose().contains(':') {
        return Err(ConfigError::new(
            written.username.at,
            "the username has a colon, where HTTP basic authentication would cut it",
            "put what follows the colon in `password`",
        ));
    }
    Ok(Basic { username, password: login::secret(&written.password, owner, "password", extractor)? })
}

/// Returns what a fabricated credential must imitate: the header names, scheme words, cookie names and parameter names
/// of the identity's credentials, and its origin. Returns `None` for an anonymous caller.
pub fn shape(identity: &Identity, extractor: &SecretExtractor<'_>) -> Option<Vec<String>> {
    let part = |name: &str, public: &str| format!("{name} {}", public.trim_matches([' ', ';'])).to_ascii_lowercase();
    let mut shape = Vec::from_iter(identity.basic.as_ref().map(|_| part("authorization", "basic")));
    shape.extend(identity.client_cert.as_ref().map(|_| part("client certificate", "")));
    shape.extend(identity.query.keys().map(|name| part("in the query", name)));
    shape.extend(identity.login.as_ref().and_then(Login::bearer_header).map(|(header, scheme)| part(header, scheme)));
    if let Some(session) = identity.session() {
        shape.push(part("session", session.cookie().unwrap_or_default()));
        shape.extend(
            session.inject.iter().map(|entry| part(&entry.name, split_scheme(&entry.name, entry.value.as_written()).0)),
        );
    }
    for (name, template) in identity.headers.iter().filter(|(name, _)| identity.is_credential_header(name)) {
        shape.extend(
            split_credential(name, extractor.values().fill(template).expose().trim())
                .iter()
                .map(|(public, _)| part(name, public)),
        );
    }
    if shape.is_empty() {
        return None;
    }
    // A control at one origin says nothing about another.
    shape.extend(identity.origin.as_ref().map(|origin| part("at", origin)));
    shape.sort();
    Some(shape)
}
