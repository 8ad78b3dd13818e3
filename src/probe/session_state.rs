//! What one identity's login has obtained: cookies, captures and a token. A control never sends these real values.

use std::collections::HashMap;

use cookie_store::CookieStore;
use url::{Origin, Url};

use super::capture::{captured, cookie_value};
use super::fake_credential::made_up;
use super::fill::{Captured, CapturedValues, Filler};
use super::response::{Received, set_cookies};
use crate::suite::{Capture, Established, Secret, Session, Values, is_loopback};

#[derive(Default)]
pub struct SessionState {
    jar: CookieStore,
    /// The origin that set each cookie without a `Domain`, by the cookie's name and value.
    set_by: HashMap<(String, String), Origin>,
    captured: CapturedValues,
    pub bearer: Option<Secret>,
}

/// What a session puts on one request.
pub struct SessionValues {
    pub cookies: Vec<(String, String)>,
    pub captured: CapturedValues,
}

impl SessionState {
    /// Updates the session from an answer. Cookies and header captures follow every answer, but captures from a body
    /// are taken only during the login.
    pub fn update(
        &mut self,
        session: &Session,
        url: &Url,
        received: &Received<'_>,
        login_step: Option<usize>,
        values: &Values,
    ) {
        let cookies = set_cookies(received.headers).inspect(|cookie| {
            if login_step.is_some() && cookie.domain().is_none() {
                self.set_by.insert((cookie.name().to_owned(), cookie.value().to_owned()), url.origin());
            }
        });
        self.jar.store_response_cookies(cookies, url);
        let of_step = login_step.iter().flat_map(|&step| &session.steps[step].capture);
        let of_session = session
            .capture
            .iter()
            .filter(|(_, capture)| login_step.is_some() || matches!(capture.source(), Capture::Header(_)));
        for (name, capture) in of_step.chain(of_session).filter(|(_, capture)| !matches!(capture, Capture::Cookie(_))) {
            if let Some(value) =
                captured(received, capture, Filler { values, captured: &CapturedValues::new(), caller: None })
            {
                self.captured.insert(name.clone(), Some(value));
            }
        }
    }

    /// Returns the current values, so that a rotated cookie is picked up. Without a URL, all unexpired cookies count.
    pub fn values_for(&self, session: &Session, url: Option<&Url>) -> SessionValues {
        let pair = |cookie: &cookie_store::Cookie<'_>| (cookie.name().to_owned(), cookie.value().to_owned());
        let mut cookies =
            url.map_or_else(|| self.jar.iter_unexpired().collect(), |url| self.jar.matches(&secure_if_local(url)));
        // RFC 6265 puts the cookie with the longer path first. The store's own order is arbitrary.
        cookies.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name().to_owned()));
        let cookies: Vec<_> = cookies.into_iter().map(pair).collect();
        let value = |(name, capture): (&String, &Capture)| {
            let value = match capture {
                Capture::Cookie(cookie) => cookies
                    .iter()
                    .find(|(name, value)| name == cookie && !value.is_empty())
                    .map(|(_, raw)| cookie_value(raw)),
                _ => self.captured.get(name).cloned().flatten(),
            };
            (name.clone(), value)
        };
        SessionValues { captured: session.all_captures().map(value).collect(), cookies }
    }

    /// Cookies ignore ports, so a redirect would otherwise take the target's session to a provider on the same host.
    pub fn without_cookies_of_other_origins(&self, mut values: SessionValues, url: &Url) -> SessionValues {
        values.cookies.retain(|cookie| self.set_by.get(cookie).is_none_or(|origin| *origin == url.origin()));
        values
    }
}

/// Browsers send a `Secure` cookie over plain HTTP to every local host, including `NAME.localhost`.
fn secure_if_local(url: &Url) -> Url {
    let mut secure = url.clone();
    if is_loopback(url) {
        _ = secure.set_scheme("https");
    }
    secure
}

impl SessionValues {
    pub fn is_established(&self, session: &Session) -> bool {
        match &session.establishes {
            Some(Established::Cookie(wanted)) => {
                self.cookies.iter().any(|(name, value)| name == wanted && !value.is_empty())
            }
            Some(Established::Capture(name)) => self.captured.get(name).is_some_and(Option::is_some),
            None => !self.cookies.is_empty() || !session.inject.is_empty(),
        }
    }

    /// Returns made-up values of the same shape. Other cookies are dropped, as "remember me" would sign the caller in.
    pub fn fabricated(&self, session: &Session) -> Self {
        let real_cookie =
            |wanted: &str| self.cookies.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        let mut cookies: Vec<(String, String)> = match &session.establishes {
            Some(Established::Cookie(name)) => vec![(name.clone(), made_up(real_cookie(name)))],
            Some(Established::Capture(_)) => Vec::new(),
            None => self.cookies.iter().map(|(name, value)| (name.clone(), made_up(Some(value)))).collect(),
        };
        let mut captured = CapturedValues::new();
        for (name, capture) in session.all_captures() {
            let real = self.captured.get(name).and_then(Option::as_ref).map(|real| real.text.expose());
            let mut value = made_up(real);
            // A CSRF cookie and its copy must agree, or the control is refused for that instead.
            if let Capture::Cookie(cookie) = capture {
                match cookies.iter().find(|(name, _)| name == cookie) {
                    Some((_, known)) => value.clone_from(known),
                    None => cookies.push((cookie.clone(), value.clone())),
                }
            }
            captured.insert(name.clone(), Some(Captured::text(value)));
        }
        Self { cookies, captured }
    }
}
