//! Replaces the logins that a capsule cannot perform with variables. A capsule may not read a file, run a command or
//! log in at another origin.

use crate::error::{Error, Result};
use crate::suite::credential::split_scheme;
use crate::suite::{Established, Identity, InjectionPlace, Login, Request, Session, Template, reference_name};

pub fn make_portable(name: &str, identity: &mut Identity, has_origins: bool) -> Result<()> {
    if identity.client_cert.is_some() {
        return Err(Error::new(
            format!("{name} signs in with a client certificate, and a capsule may not read a file"),
            "share the run's Markdown report, which has the request as a curl command",
        ));
    }
    let own_origin = identity.origin.clone();
    let is_unportable = |login: &mut Login| {
        let is_at_another_origin = |request: &&Request| request.origin.is_some() && request.origin != own_origin;
        // A redirect may have led to any of the target's origins, and a capsule has only one.
        let may_be_led_away = has_origins && matches!(login, Login::Session(session) if session.follow_redirects);
        login.providers().next().is_some()
            || login.requests().iter().any(is_at_another_origin)
            || may_be_led_away
            || matches!(login, Login::Token(_))
    };
    let Some(login) = identity.login.take_if(is_unportable) else { return Ok(()) };
    let headers = match &login {
        Login::Session(session) => session_headers(name, session)?,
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

/// Returns the name of each header that carries the session, with the text that comes before its secret.
fn session_headers(name: &str, session: &Session) -> Result<Vec<(String, String)>> {
    let mut headers = match &session.establishes {
        Some(Established::Cookie(cookie)) if session.inject.is_empty() => {
            vec![("Cookie".to_owned(), format!("{cookie}="))]
        }
        Some(Established::Capture(_)) => Vec::new(),
        // A target usually checks an injected token against a cookie, so the cookie is needed too.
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
