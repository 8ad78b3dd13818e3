//! Sends one request at a time, for a command that chooses each from the answers so far.

use std::cell::{Cell, RefCell};

use tokio::runtime::Runtime;

use super::dispatch::Dispatcher;
use super::logins::{CredentialGuard, LoginScope, Logins};
use crate::exit::Signal;
use crate::gate::Ending;
use crate::ledger::Role;
use crate::probe::{CapturedValues, Outcome, ProbeRequest, Sender};
use crate::runtime::Signals;
use crate::suite::{Captures, Request};
use crate::text::Name;

pub trait Conversation {
    fn send(&self, message: &Message<'_>) -> Outcome;
    /// Says why nothing but cleanup is sent any more, or else `Completed`.
    fn ending(&self) -> Ending;
}

pub struct RecordedConversation<'c> {
    dispatcher: &'c Dispatcher<'c>,
    logins: Logins<'c>,
    runtime: &'c Runtime,
    signals: RefCell<&'c mut Signals>,
    first_signal: Cell<Option<Signal>>,
}

pub struct Message<'m> {
    pub subject: &'m Name,
    pub request: &'m Request,
    /// What the request's variables stand for.
    pub values: &'m CapturedValues,
    pub sender: Sender,
    /// Whether it serves to remove what was created, and so is sent even after a stop.
    pub is_cleanup: bool,
}

impl<'c> RecordedConversation<'c> {
    pub fn new(dispatcher: &'c Dispatcher<'c>, runtime: &'c Runtime, signals: &'c mut Signals) -> Self {
        let (logins, signals) = (Logins::new(dispatcher), RefCell::new(signals));
        Self { dispatcher, logins, runtime, signals, first_signal: Cell::new(None) }
    }
}

impl Conversation for RecordedConversation<'_> {
    fn send(&self, message: &Message<'_>) -> Outcome {
        let Message { subject, request, values, sender, is_cleanup } = *message;
        let (dispatcher, captures) = (self.dispatcher, Captures::default());
        let label = dispatcher.label(subject.clone(), if is_cleanup { Role::Teardown } else { Role::Setup }, request);
        // With `extract`, a write is not abandoned at the first signal, and no digest of its answer is stored.
        let plain = dispatcher.probe(request, sender, values);
        let probe = ProbeRequest { keeps_answer: true, extract: Some(&captures), ..plain };
        let acquire = async || match sender {
            Sender::Identity(it) => self.logins.acquire(it, request, LoginScope::Sequence(0), is_cleanup).await,
            _ => Ok(CredentialGuard::default()),
        };
        let sending = dispatcher.deliver(&label, &probe, acquire);
        let note = |signal| _ = self.first_signal.replace(self.first_signal.get().or(Some(signal)));
        let outcome = self.runtime.block_on(dispatcher.until_done(sending, &mut self.signals.borrow_mut(), true, note));
        dispatcher.stop.note_request(outcome.observation.status.is_some());
        outcome
    }

    fn ending(&self) -> Ending {
        self.dispatcher.ending(self.first_signal.get())
    }
}
