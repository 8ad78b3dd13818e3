//! What a run would send, known before anything is sent.

use std::collections::BTreeSet;

use super::{Plan, Task};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::suite::{Declaration, Identity, Login, Request, TokenSource};
use crate::text::{Name, counted, listed};

pub struct Preview<'d> {
    /// This count includes controls, proofs and one login for each identity, but no retries or repeats.
    pub requests: usize,
    pub controls: usize,
    pub writes: Vec<PlannedWrite<'d>>,
    /// The identities whose token comes from a command.
    commands: Vec<&'d Name>,
}

pub struct PlannedWrite<'d> {
    pub subject: Name,
    pub request: &'d Request,
    pub senders: Vec<&'d Name>,
}

impl<'d> Preview<'d> {
    pub fn of(plan: &Plan<'d>, declaration: &'d Declaration) -> Self {
        let entry = |identity| declaration.identities.get_index(identity).expect("plans name declared identities");
        let senders: BTreeSet<usize> =
            plan.tasks.iter().flat_map(|task| &task.callers).map(|caller| caller.identity).collect();
        let logins: Vec<(&Name, &Login)> = senders
            .into_iter()
            .map(entry)
            .filter_map(|(name, identity)| Some((name, identity.login.as_ref()?)))
            .collect();
        let login_requests = || {
            logins.iter().flat_map(|&(name, login)| login.requests().into_iter().map(move |request| (name, request)))
        };
        let login_writes = login_requests().filter(|(_, request)| !request.is_read());
        let login_writes = login_writes.map(|(name, request)| PlannedWrite {
            subject: format!("{name} (login)").into(),
            request,
            senders: vec![name],
        });
        // A write that has a witness is planned as one task for each sender, so those tasks are merged again here.
        let is_conditional = |task: &&Task<'_>| task.step.is_some_and(|step| step.leftover.is_some());
        let tasks: Vec<_> = plan.writes().filter(|task| !is_conditional(task)).collect();
        let writes = tasks.chunk_by(|a, b| a.subject == b.subject).map(|tasks| PlannedWrite {
            subject: tasks[0].subject.clone(),
            request: tasks[0].request,
            senders: tasks.iter().flat_map(|task| &task.callers).map(|caller| entry(caller.identity).0).collect(),
        });

        Self {
            requests: plan.requests() + login_requests().count(),
            controls: plan.controls(),
            writes: login_writes.chain(writes).collect(),
            commands: logins.iter().filter(|(_, login)| runs_a_command(login)).map(|(name, _)| *name).collect(),
        }
    }

    /// For requests that are not known beforehand, and that any identity may send.
    pub fn of_logins(declaration: &'d Declaration) -> Self {
        let runs_one = |(_, identity): &(_, &Identity)| identity.login.as_ref().is_some_and(runs_a_command);
        let commands = declaration.identities.iter().filter(runs_one).map(|(name, _)| name).collect();
        Self { requests: 0, controls: 0, writes: Vec::new(), commands }
    }

    pub fn write_count(&self) -> usize {
        self.writes.iter().map(|write| write.senders.len()).sum()
    }

    /// Lists the method and path of each distinct write.
    pub fn described_writes(&self) -> String {
        let described = self.writes.iter().map(|write| write.request.to_string());
        listed(described.collect::<indexmap::IndexSet<_>>())
    }

    /// Tells the user about writes and controls, which they may not expect, before anything is sent.
    pub fn announce(&self, progress: &dyn Progress) {
        if !self.writes.is_empty() {
            progress.notice(&format!("sending {}: {}", counted(self.write_count(), "write"), self.described_writes()));
        }
        if self.controls > 0 {
            let controls = counted(self.controls, "control request");
            progress
                .notice(&format!("sending {controls} with fabricated credentials (--no-prove-liveness sends none)"));
        }
    }

    pub fn reject_writes(&self) -> Result<()> {
        if self.writes.is_empty() {
            return Ok(());
        }
        Err(Error::new(
            format!("--read-only, but the suite would send writes: {}", self.described_writes()),
            "leave them out with --only, or mark a request that changes nothing, such as a login, with `safe: true`",
        ))
    }

    pub fn reject_commands(&self) -> Result<()> {
        if self.commands.is_empty() {
            return Ok(());
        }
        Err(Error::new(
            format!(
                "the token of {} comes from a command, and a configuration may not run one by itself",
                listed(&self.commands)
            ),
            "read the command in the file, then pass --allow-commands",
        ))
    }
}

fn runs_a_command(login: &Login) -> bool {
    matches!(login, Login::Token(token) if matches!(token.source, TokenSource::Command(_)))
}
