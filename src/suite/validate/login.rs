//! Validates an identity's `session`, `oauth2` or `token`.

use strum::VariantNames;

use super::capture::captures;
use super::context::{FileContext, local_file};
use super::path::path;
use super::{headers, request};
use crate::suite::declaration::{
    ClientAuth, Established, Fields, Grant, Injection, InjectionPlace, Login, LoginStep, OAuth2, Session, Token,
    TokenSource,
};
use crate::suite::file::{self, Text};
use crate::suite::scalars;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{Template, TemplateScope};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned};

pub fn login(
    written: &file::Identity,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Option<Login>> {
    let login = match (&written.session, &written.oauth2, &written.token) {
        (None, None, None) => return Ok(None),
        (Some(written), None, None) => Login::Session(session(written, owner, context, extractor)?),
        (None, Some(written), None) => Login::Oauth2(oauth2(written, owner, context, extractor)?.into()),
        (None, None, Some(written)) => Login::Token(token(written, owner, context, extractor)?),
        (_, Some(Spanned { at, .. }), _) | (_, _, Some(Spanned { at, .. })) => {
            return Err(ConfigError::new(
                *at,
                "an identity has only one of `session`, `oauth2` and `token`",
                "keep one",
            ));
        }
    };
    extractor.scope = TemplateScope::default();
    Ok(Some(login))
}

fn session(
    written: &Spanned<file::Session>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Session> {
    if written.login.is_empty() {
        return Err(ConfigError::new(written.at, "this session has no login steps", "add them under `login`"));
    }
    extractor.scope = TemplateScope { allows_caller: true, ..TemplateScope::default() };
    let capture = captures(&written.capture, owner, extractor)?;
    if let Some(submit) = &written.login[0].submit {
        return Err(ConfigError::new(
            submit.at,
            "no page comes before this `submit`",
            "add a step that fetches the form",
        ));
    }
    let steps =
        written.login.iter().map(|step| login_step(step, owner, context, extractor)).collect::<ConfigResult<_>>()?;
    let providers =
        written.providers.iter().map(|url| path(url, true, owner, extractor)).collect::<ConfigResult<_>>()?;
    let establishes = written.establishes.as_ref().map(|written| match (&written.cookie, &written.capture) {
        (Some(cookie), None) => Ok(Established::Cookie(cookie.trim().to_owned())),
        (None, Some(name)) if extractor.scope.assigned.contains(&name.value) => {
            Ok(Established::Capture(name.value.clone()))
        }
        (None, Some(name)) => {
            Err(ConfigError::unknown(name.at, "capture", name, extractor.scope.assigned.iter().map(String::as_str)))
        }
        _ => Err(ConfigError::new(
            written.at,
            "`establishes` names one thing",
            "write {cookie: NAME} or {capture: NAME}",
        )),
    });
    let establishes = establishes.transpose()?;
    if matches!(establishes, Some(Established::Capture(_))) && written.inject.is_empty() {
        return Err(ConfigError::new(
            written.at,
            "this session captures its credential and never sends it",
            r#"add `inject: [{header: Authorization, value: "Bearer ${capture.NAME}"}]`"#,
        ));
    }
    let when = written.reestablish.as_ref().map(|word| scalars::keyword::<String>(word, "value", &["run", "check"]));
    Ok(Session {
        steps,
        establishes,
        capture,
        inject: written.inject.iter().map(|entry| injection(entry, owner, extractor)).collect::<ConfigResult<_>>()?,
        each_check: when.transpose()?.is_some_and(|when| when == "check"),
        follow_redirects: written.follow_redirects,
        providers,
    })
}

fn login_step(
    written: &Spanned<file::LoginStep>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<LoginStep> {
    let expect_status = scalars::statuses(&written.expect_status.items)?;
    if expect_status.is_empty() {
        return Err(ConfigError::new(
            written.at,
            "`expect_status` is empty",
            "list the statuses of a login that worked",
        ));
    }
    let keys = Spanned::<file::Request>::new(written.at, &written.value);
    let request = match &written.submit {
        None => request::login_request(&keys, written.url.as_ref(), owner, context, extractor)?,
        Some(fields) => {
            let others = file::Request { headers: Entries::default(), safe: false, ..keys.value.clone() };
            if written.url.is_some() || !others.is_blank() {
                return Err(ConfigError::new(
                    fields.at,
                    "with `submit`, the page's form says where the request goes and what it holds",
                    "keep only `headers`, `safe`, `expect_status` and `capture` beside it",
                ));
            }
            let (method, form) = (Some(Spanned::new(fields.at, "POST")), Some(fields.value.clone()));
            request::submitted(
                &Spanned::new(written.at, file::Request { method, form, ..keys.value }),
                owner,
                context,
                extractor,
            )?
        }
    };
    let (submits, capture) = (written.submit.is_some(), captures(&written.capture, owner, extractor)?);
    Ok(LoginStep { request, submits, expect_status, capture })
}

fn injection(
    written: &Spanned<file::Injection>,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Injection> {
    let (place, name) = match (&written.header, &written.form_field, &written.json_field) {
        (Some(name), None, None) => (InjectionPlace::Header, name),
        (None, Some(name), None) => (InjectionPlace::FormField, name),
        (None, None, Some(name)) => (InjectionPlace::JsonField, name),
        _ => {
            return Err(ConfigError::new(
                written.at,
                "an injection has one of `header`, `form_field` and `json_field`",
                "keep one",
            ));
        }
    };
    if place == InjectionPlace::Header {
        headers::check_name(name)?;
    }
    Ok(Injection {
        place,
        name: name.trim().to_owned(),
        value: headers::value_of(name, &written.value.value, owner, true, extractor)?,
    })
}

fn oauth2(
    written: &Spanned<file::OAuth2>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<OAuth2> {
    let grant: Grant = scalars::keyword(&written.grant, "grant", Grant::VARIANTS)?;
    let mut grant_fields = Fields::new();
    for (key, value, its_grant) in [
        ("username", &written.username, Grant::Password),
        ("password", &written.password, Grant::Password),
        ("refresh_token", &written.refresh_token, Grant::RefreshToken),
    ] {
        let its_name: &str = its_grant.into();
        match (value, grant == its_grant) {
            (Some(value), true) => _ = grant_fields.insert(key.to_owned(), secret(value, owner, key, extractor)?),
            (None, false) => {}
            (None, true) => {
                return Err(ConfigError::new(
                    written.at,
                    format!("the grant `{its_name}` needs `{key}`"),
                    format!("add `{key}`"),
                ));
            }
            (Some(value), false) => {
                return Err(ConfigError::new(
                    value.at,
                    format!("`{key}` belongs to the grant `{its_name}`"),
                    "remove it, or change `grant`",
                ));
            }
        }
    }
    if let Some(first) = written.scope.first() {
        let scopes: Vec<&str> = written.scope.iter().map(|scope| scope.trim()).collect();
        grant_fields.insert("scope".to_owned(), extractor.template(&scopes.join(" "), first.at)?);
    }
    let audience = written.audience.iter().map(|value| ("audience", value));
    let params = audience.chain(written.params.0.iter().map(|(key, value)| (key.as_str(), value)));
    let params = params
        .map(|(key, value)| Ok((key.to_owned(), secret(value, owner, key, extractor)?)))
        .collect::<ConfigResult<_>>()?;
    if written.client_id.is_none() && (written.client_secret.is_some() || grant == Grant::ClientCredentials) {
        return Err(ConfigError::new(written.at, "the key `client_id` is missing here", "add `client_id`"));
    }

    let url = &written.token_url;
    let endpoint = file::Request { method: Some(Spanned::new(url.at, "POST")), safe: true, ..Default::default() };
    let client_auth =
        written.client_auth.as_ref().map(|word| scalars::keyword(word, "client_auth", ClientAuth::VARIANTS));
    let mut client =
        |key, value: &Option<Text>| value.as_ref().map(|value| secret(value, owner, key, extractor)).transpose();
    Ok(OAuth2 {
        client_id: client("client_id", &written.client_id)?,
        client_secret: client("client_secret", &written.client_secret)?,
        client_auth: client_auth.transpose()?.filter(|method| *method != ClientAuth::Basic),
        endpoint: request::login_request(&Spanned::new(url.at, endpoint), Some(url), owner, context, extractor)?,
        grant,
        grant_fields,
        params,
    })
}

fn token(
    written: &Spanned<file::Token>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Token> {
    let source = match (&written.file, written.command.as_ref().map(|command| &command.items[..])) {
        (Some(file), None) => TokenSource::File(local_file(file, context, extractor)?),
        (None, Some([line])) if line.trim().contains(' ') => {
            return Err(ConfigError::new(
                line.at,
                "`command` is an argument list, and no shell splits it",
                "write it like [gcloud, auth, print-access-token]",
            ));
        }
        (None, Some([program, arguments @ ..])) => {
            let mut command = vec![extractor.template(program, program.at)?];
            for argument in arguments {
                let template = extractor.template(argument, argument.at)?;
                command.push(extractor.conceal(&template, SecretName { owner, what: "argument", at: argument.at }));
            }
            TokenSource::Command(command)
        }
        _ => {
            return Err(ConfigError::new(
                written.at,
                "`token` has one of `file` and `command`",
                "write {file: PATH} or {command: [PROGRAM, …]}",
            ));
        }
    };
    written.header.iter().try_for_each(headers::check_name)?;
    Ok(Token {
        source,
        ttl_seconds: scalars::seconds(&written.ttl_seconds)?,
        header: written.header.as_ref().map_or("Authorization", |header| header.trim()).to_owned(),
    })
}

pub fn secret(written: &Text, owner: &str, what: &str, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Template> {
    let template = extractor.template(written, written.at)?;
    headers::reject_invisible(&template, written, &format!("`{what}`"), extractor)?;
    let concealed = extractor.conceal(&template, SecretName { owner, what, at: written.at });
    if crate::suite::credential::is_credential_like(what) {
        extractor.remember_credential(&concealed);
    }
    Ok(concealed)
}
