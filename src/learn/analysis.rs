//! All that can be known from a recording without sending anything.

use super::accounts::Accounts;
use super::catalogue::Catalogue;
use super::filter::{self, Counts};
use super::link::link;
use crate::suite::{KnownSecrets, Suite};
use crate::traffic::Recording;

pub struct Analysis<'r> {
    pub catalogue: Catalogue<'r>,
    pub counts: Counts,
    /// The credentials in the recording.
    pub secrets: KnownSecrets,
}

impl<'r> Analysis<'r> {
    pub fn of(recording: &'r Recording, suite: &Suite, accounts: &Accounts, may_write: bool) -> Self {
        let (mut calls, actors, counts) = filter::calls(recording, &suite.declaration);
        let account_of = |actor: usize| actors.names.get(actor).and_then(Option::as_deref).or(accounts.owners_name());
        // Unless the configuration has the owner's name, capturing it from an answer is better than guessing it.
        link(&mut calls, |actor| accounts.owners_name().and(account_of(actor)));
        calls.iter_mut().for_each(|call| call.mark_account(account_of(call.actor)));

        let secrets = actors.secrets();
        let catalogue = Catalogue::of(calls, [&secrets, &suite.secrets], may_write);
        Self { counts: Counts { repeats: catalogue.repeats, ..counts }, catalogue, secrets }
    }
}
