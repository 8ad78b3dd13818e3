//! One attempt to obtain an identity's credentials, and the ways that yield a token. Each of those returns how long the
//! token may be used, if that is known.

use std::time::Duration;

use super::dispatch::Dispatcher;
use crate::ledger::Role;
use crate::observation::Reason;
use crate::probe::{IssuedToken, Outcome, ProbeRequest, Sender, TokenRequest, read_token};
use crate::suite::{Grant, OAuth2, Request, Secret, Token};

/// A token is renewed this long before it expires, or at half its lifetime if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);

pub enum Failure {
    /// The run stopped first, which says nothing about the login.
    Stopped,
    /// The target checked the credentials and refused them.
    Refused(String),
    /// The login failed for another reason, such as a timeout or a server error.
    Other(String),
}

impl Failure {
    /// Statuses from 200 to 403 count as a refusal, because a login form often answers a wrong password with its own
    /// page or a redirect.
    pub fn of(status: Option<u16>, cause: String) -> Self {
        if matches!(status, Some(200..=403)) { Self::Refused(cause) } else { Self::Other(cause) }
    }
}

pub struct Attempt<'a> {
    pub dispatcher: &'a Dispatcher<'a>,
    pub identity: usize,
    pub is_cleanup: bool,
}

impl Attempt<'_> {
    /// Renews with the newest refresh token, and falls back on the declared grant if the provider refuses that.
    pub async fn oauth2(
        &self,
        oauth2: &OAuth2,
        refresh_token: &mut Option<Secret>,
    ) -> Result<Option<Duration>, Failure> {
        let issued = match self.request_token(oauth2, refresh_token.as_ref()).await {
            Err(Failure::Other(_) | Failure::Refused(_))
                if refresh_token.is_some() && oauth2.grant != Grant::RefreshToken =>
            {
                *refresh_token = None;
                self.request_token(oauth2, None).await?
            }
            result => result?,
        };
        *refresh_token = issued.refresh_token.or(refresh_token.take());
        self.sign_in(issued.access_token)?;
        Ok(issued.lifetime.map(|lifetime| lifetime - RENEWAL_MARGIN.min(lifetime / 2)))
    }

    async fn request_token(&self, oauth2: &OAuth2, refresh_token: Option<&Secret>) -> Result<IssuedToken, Failure> {
        let token_request = TokenRequest::new(oauth2, refresh_token, &self.dispatcher.suite.values);
        let probe =
            self.dispatcher.probe(&token_request.request, Sender::LoggingIn(self.identity, 0), &token_request.captured);
        let probe = ProbeRequest { extract: Some(&token_request.extract), ..probe };
        let outcome = self.send(0, &token_request.request, probe, token_request.is_one_time).await?;
        let issued = match outcome.observation.status {
            Some(status) => IssuedToken::read(status, &outcome.captured),
            None => Err(outcome.observation.to_string()),
        };
        let status = outcome.observation.status.filter(|status| *status >= 400);
        issued.map_err(|cause| Failure::of(status, format!("the token request ({}): {cause}", oauth2.endpoint)))
    }

    pub async fn token(&self, token: &Token) -> Result<Option<Duration>, Failure> {
        let reading = read_token(&token.source, self.dispatcher.suite);
        let read = self
            .dispatcher
            .stop
            .before_sending(self.is_cleanup)
            .run_until_cancelled(reading)
            .await
            .ok_or(Failure::Stopped)?;
        self.sign_in(read.map_err(Failure::Other)?)?;
        Ok(token.ttl_seconds.map(Duration::from_secs_f64))
    }

    fn sign_in(&self, token: Secret) -> Result<(), Failure> {
        if token.expose().is_empty() || token.expose().contains(char::is_control) {
            return Err(Failure::Other("the token is empty, or is more than one line".to_owned()));
        }
        self.dispatcher.prober.sign_in(self.identity, token);
        Ok(())
    }

    /// The event is labelled with the `declared` request, because a redirect's own address may hold a code or a token.
    pub async fn send(
        &self,
        step: usize,
        declared: &Request,
        probe: ProbeRequest<'_>,
        is_one_time: bool,
    ) -> Result<Outcome, Failure> {
        let subject = format!("{} (login {})", self.dispatcher.name_of(self.identity), step + 1);
        let mut label = self.dispatcher.label(subject.into(), Role::Login, declared);
        (label.is_cleanup, label.is_one_time) = (self.is_cleanup, is_one_time);
        let outcome = self.dispatcher.deliver(&label, &probe, async || Ok(())).await;
        let was_cut_off = matches!(outcome.observation.reason, Some(Reason::NotSent | Reason::Interrupted));
        if was_cut_off { Err(Failure::Stopped) } else { Ok(outcome) }
    }
}
