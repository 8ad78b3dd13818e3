//! Logs each identity in when it first has something to send, and again when its token is about to expire.

use std::cell::Cell;
use std::time::Instant;

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, SemaphorePermit};

use super::dispatch::{Dispatcher, Guard};
use super::login_attempt::{Attempt, Failure};
use super::overlap::{Flight, Overlap};
use super::plan::Task;
use super::session_login;
use crate::judge::LoginFailure;
use crate::observation::{Observation, Reason};
use crate::suite::{Identity, Login, Request, Secret};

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
/// may revoke the old token.
#[derive(Default)]
pub struct CredentialGuard<'l> {
    _lock: Lock<'l>,
    session: Option<SessionUse<'l>>,
}

#[derive(Default)]
enum Lock<'l> {
    #[default]
    Unneeded,
    Shared {
        _guard: RwLockReadGuard<'l, State>,
    },
    Alone {
        _guard: RwLockWriteGuard<'l, State>,
    },
}

struct SessionUse<'l> {
    logins: &'l Logins<'l>,
    identity: usize,
    is_read: bool,
    /// `None` if the request has the session to itself.
    flight: Option<Flight<'l>>,
}

impl Guard for CredentialGuard<'_> {
    async fn release(mut self, answer: &Observation, job: Option<SemaphorePermit<'_>>) -> bool {
        let Some(SessionUse { logins, identity, is_read, flight }) = self.session.take() else { return true };
        let (account, has_overlapped) = (&logins.accounts[identity], flight.is_some());
        if answer.status.is_some() {
            account.overlap.note_answer(is_read, logins.dispatcher.prober.has_rotated(identity));
        }
        drop((self, flight, job));
        !has_overlapped || account.overlap.ends_without_rotation().await
    }
}

#[derive(Default)]
struct Account {
    state: RwLock<State>,
    overlap: Overlap,
    sign_outs: Cell<u32>,
}

pub struct Logins<'l> {
    dispatcher: &'l Dispatcher<'l>,
    accounts: Vec<Account>,
}

impl<'l> Logins<'l> {
    pub fn new(dispatcher: &'l Dispatcher<'l>) -> Self {
        Self {
            dispatcher,
            accounts: dispatcher.suite.declaration.identities.values().map(|_| Account::default()).collect(),
        }
    }

    /// Whether some identity logs in afresh for each check and sequence, which then cannot overlap.
    pub fn has_one_for_each_check(&self) -> bool {
        let mut sessions = self.dispatcher.suite.declaration.identities.values().filter_map(Identity::session);
        sessions.any(|session| session.each_check)
    }

    /// Logs the identity in if that is needed, and returns a guard to hold while its request is under way.
    pub async fn acquire(
        &self,
        identity: usize,
        request: &Request,
        login_scope: LoginScope,
        is_cleanup: bool,
    ) -> Result<CredentialGuard<'_>, Reason> {
        let declared = &self.dispatcher.suite.declaration.identities[identity];
        let Some(login) = &declared.login else { return Ok(CredentialGuard::default()) };
        let (account, is_read, session) = (&self.accounts[identity], request.is_read(), declared.session());
        let is_ready = |state: &State| match (&state.phase, session) {
            (Phase::SignedIn { login_scope: used_in, .. }, Some(session)) => {
                !session.each_check || *used_in == login_scope
            }
            (Phase::SignedIn { renew_at, .. }, None) => renew_at.is_none_or(|due| Instant::now() < due),
            (Phase::LockedOut, _) => true,
            _ => false,
        };
        let may_overlap = || session.is_none_or(|session| !session.each_check && account.overlap.allows(is_read));
        let shared = Some(account.state.read().await).filter(|state| is_ready(state) && may_overlap());
        let lock = match shared {
            Some(_guard) => Lock::Shared { _guard },
            None => {
                let mut state = account.state.write().await;
                if !is_ready(&state) {
                    let attempt = Attempt { dispatcher: self.dispatcher, identity, is_cleanup };
                    Box::pin(self.log_in(attempt, login, login_scope, &mut state)).await?;
                }
                if may_overlap() { Lock::Shared { _guard: state.downgrade() } } else { Lock::Alone { _guard: state } }
            }
        };
        let flight = (session.is_some() && matches!(lock, Lock::Shared { .. })).then(|| account.overlap.start());
        let session = session.map(|_| SessionUse { logins: self, identity, is_read, flight });
        Ok(CredentialGuard { _lock: lock, session })
    }

    /// Whether the identity is revoked and its login was refused. Its requests then go out without credentials.
    pub async fn is_locked_out(&self, identity: usize, request: &Request, login_scope: LoginScope) -> bool {
        let declared = &self.dispatcher.suite.declaration.identities[identity];
        declared.revoked
            && declared.login.is_some()
            && Box::pin(self.acquire(identity, request, login_scope, false)).await.map(drop).is_ok()
            && matches!(self.accounts[identity].state.read().await.phase, Phase::LockedOut)
    }

    /// Makes the identity log in again before its next request.
    pub async fn sign_out(&self, identity: usize) {
        self.accounts[identity].sign_outs.update(|count| count + 1);
        let mut state = self.accounts[identity].state.write().await;
        if !matches!(state.phase, Phase::Failed) {
            state.phase = Phase::SignedOut;
        }
    }

    /// How often the task's callers have been signed out.
    pub fn sign_outs(&self, task: &Task<'_>) -> u32 {
        task.callers.iter().map(|caller| self.accounts[caller.identity].sign_outs.get()).sum()
    }

    pub async fn sign_out_unless_done_before(&self, task: &Task<'_>) {
        let identities = &self.dispatcher.suite.declaration.identities;
        for caller in task.callers.iter().filter(|caller| identities[caller.identity].login.is_some()) {
            if self.accounts[caller.identity].sign_outs.get() == 0 {
                self.sign_out(caller.identity).await;
            }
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
