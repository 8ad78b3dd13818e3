//! A capsule may not read a file, run a command or log in elsewhere, so what those would get becomes a variable.

use crate::error::{Error, Result};
use crate::suite::credential::split_scheme;
use crate::suite::{Established, Identity, InjectionPlace, Login, Session, Template, reference_name};

pub fn make_portable(name: &str, identity: &mut Identity) -> Result<()> {
    if identity.client_cert.is_some() {
        return Err(Error::new(
            format!("{name} signs in with a client certificate, and a capsule may not read a file"),
            "share the run's Markdown report, which has the request as a curl command",
        ));
    }
    let own_origin = identity.origin.clone();
    let is_local = |login: &mut Login| {
        let is_elsewhere = login.requests().iter().any(|request| {
            request.absolute || request.origin.as_ref().is_some_and(|origin| Some(origin) != own_origin.as_ref())
        });
        is_elsewhere || matches!(login, Login::Token(_))
    };
    let Some(login) = identity.login.take_if(is_local) else { return Ok(()) };
    let headers = match &login {
        Login::Session(session) => of_session(name, session)?,
        _ => Vec::from_iter(login.bearer_header().map(|(header, scheme)| (header.to_owned(), scheme.to_owned()))),
    };
    for (header, public) in headers {
        let earlier = identity.headers.iter().position(|(known, _)| known.eq_ignore_ascii_case(&header));
        let mut value = earlier
            .and_then(|index| identity.headers.shift_remove_index(index))
            .map(|(_, cookies)| cookies)
            .unwrap_or_default();
        value.append(&Template::literal(&[if earlier.is_some() { "; " } else { "" }, &public].concat()));
        value.append(&Template::variable(&reference_name(name, if earlier.is_some() { "session" } else { &header })));
        identity.headers.insert(header, value);
    }
    Ok(())
}

/// Each header with the text before its secret.
fn of_session(name: &str, session: &Session) -> Result<Vec<(String, String)>> {
    let mut headers = match &session.establishes {
        Some(Established::Cookie(cookie)) if session.inject.is_empty() => {
            vec![("Cookie".to_owned(), format!("{cookie}="))]
        }
        Some(Established::Capture(_)) => Vec::new(),
        // An injected token is usually checked against a cookie of its own.
        _ => vec![("Cookie".to_owned(), String::new())],
    };
    for injection in &session.inject {
        if injection.place != InjectionPlace::Header {
            return Err(Error::new(
                format!(
                    "{name} logs in at another origin and puts `{}` into each body, which a plain credential cannot do",
                    injection.name
                ),
                "share the run's Markdown report",
            ));
        }
        headers
            .push((injection.name.clone(), split_scheme(&injection.name, injection.value.as_written()).0.to_owned()));
    }
    Ok(headers)
}
