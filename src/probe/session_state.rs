//! What one identity's login has obtained: cookies, captures and a token. A control never sends these real values.

use std::collections::HashMap;

use cookie_store::CookieStore;
use url::{Origin, Url};

use super::capture::{captured, cookie_value};
use super::fake_credential::made_up;
use super::fill::{Captured, CapturedValues, Filler};
use super::response::{Received, set_cookies};
use super::rotation::Rotation;
use crate::suite::{Capture, Established, Secret, Session, Suite, is_loopback};

#[derive(Default)]
pub struct SessionState {
    jar: CookieStore,
    /// The cookies that the target did not set, by name and value.
    of_providers: HashMap<(String, String), ProviderCookie>,
    captured: CapturedValues,
    pub bearer: Option<Secret>,
    pub rotation: Rotation,
}

struct ProviderCookie {
    set_by: Origin,
    /// Whether it has a `Domain`, by which a provider shares a cookie on purpose.
    is_shared: bool,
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
        suite: &Suite,
    ) {
        let cookies = set_cookies(received.headers).inspect(|cookie| {
            let key = (cookie.name().to_owned(), cookie.value().to_owned());
            if is_the_target(suite, url) {
                self.of_providers.remove(&key);
            } else {
                let is_shared = cookie.domain().is_some_and(|domain| !domain.is_empty());
                self.of_providers.insert(key, ProviderCookie { set_by: url.origin(), is_shared });
            }
        });
        self.jar.store_response_cookies(cookies, url);
        let of_step = login_step.iter().flat_map(|&step| &session.steps[step].capture);
        let of_session = session
            .capture
            .iter()
            .filter(|(_, capture)| login_step.is_some() || matches!(capture.source(), Capture::Header(_)));
        for (name, capture) in of_step.chain(of_session).filter(|(_, capture)| !matches!(capture, Capture::Cookie(_))) {
            let filler = Filler { values: &suite.values, captured: &CapturedValues::new(), caller: None };
            if let Some(value) = captured(received, capture, filler) {
                self.captured.insert(name.clone(), Some(value));
            }
        }
        let cookies = self.jar.iter_unexpired().map(|cookie| (cookie.name().to_owned(), cookie.value().to_owned()));
        let captures =
            self.captured.iter().filter_map(|(name, it)| Some((name.clone(), it.as_ref()?.text.expose().to_owned())));
        let credentials = cookies.chain(captures).collect();
        match login_step {
            Some(_) => self.rotation.note_login(credentials),
            None => self.rotation.note_answer(credentials, received.status),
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

    /// Returns the values for a request to this URL. Cookies ignore ports and a `Domain` spans hosts, so RFC 6265 alone
    /// would take the target's session to a provider, and the provider's to the target.
    pub fn values_to_send(&self, suite: &Suite, session: &Session, url: &Url) -> SessionValues {
        let (mut values, is_to_the_target) = (self.values_for(session, Some(url)), is_the_target(suite, url));
        let is_the_credential =
            |name: &str| matches!(&session.establishes, Some(Established::Cookie(it)) if it == name);
        values.cookies.retain(|cookie| match self.of_providers.get(cookie) {
            None => is_to_the_target,
            Some(ProviderCookie { set_by, is_shared }) => {
                *is_shared || *set_by == url.origin() || (is_to_the_target && is_the_credential(&cookie.0))
            }
        });
        values
    }
}

fn is_the_target(suite: &Suite, url: &Url) -> bool {
    suite.base_urls().any(|base| base.url().origin() == url.origin())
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
