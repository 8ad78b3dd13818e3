//! One attempt to obtain an identity's credentials: by a session's steps, from an OAuth 2 provider, or as a token.

use std::time::Duration;

use super::dispatch::Dispatcher;
use crate::ledger::Role;
use crate::observation::Reason;
use crate::probe::{CapturedValues, IssuedToken, Outcome, ProbeRequest, Sender, TokenRequest, read_token};
use crate::suite::{Established, Grant, Login, OAuth2, Request, Secret, Session, Token};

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
    fn of(status: Option<u16>, cause: String) -> Self {
        if matches!(status, Some(200..=403)) { Self::Refused(cause) } else { Self::Other(cause) }
    }
}

pub struct Attempt<'a> {
    pub dispatcher: &'a Dispatcher<'a>,
    pub identity: usize,
    pub is_cleanup: bool,
}

impl Attempt<'_> {
    /// Logs in, and returns how long the credentials may be used, if that is known.
    pub async fn log_in(&self, login: &Login, refresh_token: &mut Option<Secret>) -> Result<Option<Duration>, Failure> {
        match login {
            Login::Session(session) => self.session(session).await.map(|()| None),
            Login::Oauth2(oauth2) => self.oauth2(oauth2, refresh_token).await,
            Login::Token(token) => self.token(token).await,
        }
    }

    async fn session(&self, session: &Session) -> Result<(), Failure> {
        let prober = self.dispatcher.prober;
        for (index, step) in session.steps.iter().enumerate() {
            let no_captures = CapturedValues::new();
            let answer = self
                .send(
                    index,
                    self.dispatcher.probe(&step.request, Sender::LoggingIn(self.identity, index), &no_captures),
                )
                .await?
                .observation;
            let failed = |what: String| {
                let cause = format!("step {} ({}) {what}", index + 1, method_and_path(&step.request));
                Err(Failure::of(answer.status.filter(|_| index + 1 == session.steps.len()), cause))
            };
            if !answer.status.is_some_and(|status| step.expect_status.contains(&status)) {
                let expected: Vec<String> = step.expect_status.iter().map(u16::to_string).collect();
                let got = answer
                    .status
                    .filter(|_| answer.reason.is_none())
                    .map_or(answer.to_string(), |status| status.to_string());
                return failed(format!("expected {} and got {got}", expected.join(" or ")));
            }
            if let Some(name) = prober.missing_capture(self.identity, session, &step.capture) {
                return failed(format!("found no value to capture as `{name}`"));
            }
        }
        let lacking = match (prober.missing_capture(self.identity, session, &session.capture), &session.establishes) {
            (Some(name), _) => format!("no value to capture as `{name}`"),
            _ if prober.is_established(self.identity, session) => return Ok(()),
            (_, Some(Established::Cookie(name))) => format!("no cookie named `{name}`"),
            (_, Some(Established::Capture(name))) => format!("no captured `{name}`"),
            (_, None) => "no cookie".to_owned(),
        };
        Err(Failure::Refused(format!("after step {}, the last, there is {lacking}", session.steps.len())))
    }

    /// Renews with the newest refresh token, and falls back on the declared grant if the provider refuses that.
    async fn oauth2(&self, oauth2: &OAuth2, refresh_token: &mut Option<Secret>) -> Result<Option<Duration>, Failure> {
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
        let outcome = self.send(0, ProbeRequest { extract: Some(&token_request.extract), ..probe }).await?;
        let issued = match outcome.observation.status {
            Some(status) => IssuedToken::read(status, &outcome.captured),
            None => Err(outcome.observation.to_string()),
        };
        let status = outcome.observation.status.filter(|status| *status >= 400);
        issued.map_err(|cause| {
            Failure::of(status, format!("the token request ({}): {cause}", method_and_path(&oauth2.endpoint)))
        })
    }

    async fn token(&self, token: &Token) -> Result<Option<Duration>, Failure> {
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

    async fn send(&self, step: usize, probe: ProbeRequest<'_>) -> Result<Outcome, Failure> {
        let subject = format!("{} (login {})", self.dispatcher.name_of(self.identity), step + 1);
        let mut label = self.dispatcher.label(subject.into(), Role::Login, probe.request);
        label.is_cleanup = self.is_cleanup;
        let outcome = self.dispatcher.deliver(&label, &probe, async || Ok(())).await;
        let was_cut_off = matches!(outcome.observation.reason, Some(Reason::NotSent | Reason::Interrupted));
        if was_cut_off { Err(Failure::Stopped) } else { Ok(outcome) }
    }
}

fn method_and_path(request: &Request) -> String {
    format!("{} {}", request.method, request.path.as_written())
}
