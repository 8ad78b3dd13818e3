//! Logs each identity in when it first has something to send, and again when its token is about to expire.

use std::time::Instant;

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::dispatch::Dispatcher;
use super::login_attempt::{Attempt, Failure};
use super::session_login;
use crate::judge::LoginFailure;
use crate::observation::Reason;
use crate::suite::{Login, Secret};

/// The requests that share one login under `reestablish: check`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoginScope {
    /// One task, given by its position in the plan.
    Task(usize),
    /// One sequence, given by the position of its first task.
    Sequence(usize),
    /// The repeats that prove an identity live.
    Repeat,
}

#[derive(Default)]
pub struct State {
    phase: Phase,
    refresh_token: Option<Secret>,
}

#[derive(Default)]
enum Phase {
    #[default]
    SignedOut,
    SignedIn {
        renew_at: Option<Instant>,
        login_scope: LoginScope,
    },
    /// The login failed. It is not tried again, because repeating a wrong password could lock the account.
    Failed,
    /// A revoked identity's login was refused, as it should be.
    LockedOut,
}

/// Keeps an identity's credentials unchanged while a request is under way. A renewal waits for every guard, because it
/// may revoke the old token. A session's guard is exclusive, because any answer may replace the cookie and so
/// invalidate a concurrent request.
pub struct CredentialGuard<'l> {
    _shared: Option<RwLockReadGuard<'l, State>>,
    _exclusive: Option<RwLockWriteGuard<'l, State>>,
}

pub struct Logins<'l> {
    dispatcher: &'l Dispatcher<'l>,
    states: Vec<RwLock<State>>,
}

impl<'l> Logins<'l> {
    pub fn new(dispatcher: &'l Dispatcher<'l>) -> Self {
        Self {
            dispatcher,
            states: dispatcher.suite.declaration.identities.values().map(|_| RwLock::default()).collect(),
        }
    }

    /// Logs the identity in if that is needed, and returns a guard to hold while its request is under way.
    pub async fn acquire(
        &self,
        identity: usize,
        login_scope: LoginScope,
        is_cleanup: bool,
    ) -> Result<CredentialGuard<'_>, Reason> {
        let Some(login) = &self.dispatcher.suite.declaration.identities[identity].login else {
            return Ok(CredentialGuard { _shared: None, _exclusive: None });
        };
        let is_session = matches!(login, Login::Session(_));
        let is_ready = |state: &State| match (&state.phase, login) {
            (Phase::SignedIn { login_scope: used_in, .. }, Login::Session(session)) => {
                !session.each_check || *used_in == login_scope
            }
            (Phase::SignedIn { renew_at, .. }, _) => renew_at.is_none_or(|due| Instant::now() < due),
            (Phase::LockedOut, _) => true,
            _ => false,
        };
        if !is_session && let Some(state) = Some(self.states[identity].read().await).filter(|state| is_ready(state)) {
            return Ok(CredentialGuard { _shared: Some(state), _exclusive: None });
        }
        let mut state = self.states[identity].write().await;
        if !is_ready(&state) {
            Box::pin(self.log_in(
                Attempt { dispatcher: self.dispatcher, identity, is_cleanup },
                login,
                login_scope,
                &mut state,
            ))
            .await?;
        }
        Ok(if is_session {
            CredentialGuard { _shared: None, _exclusive: Some(state) }
        } else {
            CredentialGuard { _shared: Some(state.downgrade()), _exclusive: None }
        })
    }

    /// Whether the identity is revoked and its login was refused. Its requests then go out without credentials.
    pub async fn is_locked_out(&self, identity: usize, login_scope: LoginScope) -> bool {
        let declared = &self.dispatcher.suite.declaration.identities[identity];
        declared.revoked
            && declared.login.is_some()
            && Box::pin(self.acquire(identity, login_scope, false)).await.map(drop).is_ok()
            && matches!(self.states[identity].read().await.phase, Phase::LockedOut)
    }

    /// Makes the identity log in again before its next request.
    pub async fn sign_out(&self, identity: usize) {
        let mut state = self.states[identity].write().await;
        if !matches!(state.phase, Phase::Failed) {
            state.phase = Phase::SignedOut;
        }
    }

    async fn log_in(
        &self,
        attempt: Attempt<'_>,
        login: &Login,
        login_scope: LoginScope,
        state: &mut State,
    ) -> Result<(), Reason> {
        if matches!(state.phase, Phase::Failed) {
            return Err(Reason::LoginFailed);
        }
        let (dispatcher, identity) = (self.dispatcher, attempt.identity);
        dispatcher.prober.sign_out(identity);
        state.phase = Phase::SignedOut;
        let started = Instant::now();
        let result = match login {
            Login::Session(session) => session_login::log_in(&attempt, session).await.map(|()| None),
            Login::Oauth2(oauth2) => attempt.oauth2(oauth2, &mut state.refresh_token).await,
            Login::Token(token) => attempt.token(token).await,
        };
        match result {
            Ok(valid_for) => {
                state.phase =
                    Phase::SignedIn { renew_at: valid_for.and_then(|span| started.checked_add(span)), login_scope }
            }
            Err(Failure::Stopped) => return Err(Reason::NotSent),
            Err(Failure::Refused(_)) if dispatcher.suite.declaration.identities[identity].revoked => {
                state.phase = Phase::LockedOut
            }
            Err(Failure::Other(cause) | Failure::Refused(cause)) => {
                state.phase = Phase::Failed;
                let identity = dispatcher.name_of(identity).clone();
                dispatcher.writer.record(&LoginFailure { identity, cause });
                return Err(Reason::LoginFailed);
            }
        }
        Ok(())
    }
}
