//! The requests that a command wants sent. Identities are given by their position in the declaration.

use std::collections::HashSet;
use std::time::Duration;

use crate::ledger::Role;
use crate::observation::Access;
use crate::probe::{CapturedValues, KeptAnswer, Sender};
use crate::suite::{Captures, Declaration, Expectation, Identity, OwnProbe, Request, Step, Unit};
use crate::text::Name;

pub struct Plan<'d> {
    /// The checks and sequences that are to run. A map declares none.
    pub units: Vec<Unit<'d>>,
    /// The identities' own probes, and then the requests of the units or of the map, in the order of sending.
    pub tasks: Vec<Task<'d>>,
    /// Whether the request that proved an identity live is sent again after its last refusal.
    pub repeats_proofs: bool,
    pub inspector: Option<Inspector<'d>>,
}

/// Is shown each answer to a step or its witness, with its subject, its sender's name and its captures.
pub type Inspector<'i> = &'i dyn Fn(&Name, &Name, &KeptAnswer, &CapturedValues);

/// One request, sent as each caller in turn and then with each fabricated credential.
pub struct Task<'d> {
    pub subject: Name,
    pub role: Role,
    pub request: &'d Request,
    pub callers: Vec<Caller<'d>>,
    /// The identities whose credentials a control imitates, one for each credential shape.
    pub controls: Vec<usize>,
    /// The check or sequence that the task belongs to. An identity's own probe and a map's request have none.
    pub unit: Option<Unit<'d>>,
    /// The step that the task sends, or is the witness of.
    pub step: Option<&'d Step>,
    pub extract: Option<&'d Captures>,
    pub excluded_fields: Vec<&'d str>,
    /// Values that must be escaped for their place in the request, as captured values are.
    pub escaped: Option<&'d CapturedValues>,
    pub follow_ups: Vec<FollowUp<'d>>,
    /// The markers that this task is sent to find, if it is a `marker_probe`.
    pub own_markers: Vec<&'d Name>,
    pub wait: Option<Wait>,
    pub unique: UniqueName<'d>,
}

/// How a read waits for a target that is eventually consistent.
#[derive(Clone, Copy, Default)]
pub struct Wait {
    pub length: Duration,
    /// The read shows whether a write had an effect, so it must still hold when the time is over.
    pub watches_a_write: bool,
    /// An allowed identity has already waited until it was served what this read withholds.
    pub follows_a_reader: bool,
    /// The read comes after a step that may take access away, so an answer that gives too much is not yet final.
    pub may_see_access_end: bool,
}

impl Wait {
    /// Returns the longest wait that any of the requests declares.
    pub fn longest<'r>(requests: impl IntoIterator<Item = &'r Request>) -> Option<Self> {
        let seconds = requests.into_iter().filter_map(|request| request.wait_seconds).reduce(f64::max)?;
        Some(Self { length: Duration::from_secs_f64(seconds), ..Self::default() })
    }
}

/// What `${unique}` stands for in a task.
#[derive(Clone, Copy)]
pub enum UniqueName<'d> {
    Unused,
    /// A new name for each sender.
    New,
    /// The name that this step sent.
    Of(&'d Name),
}

/// A variant of a task's read. It is sent after the task if `if_access` accepts the answer that its sender got.
pub struct FollowUp<'d> {
    pub subject: Name,
    pub request: &'d Request,
    pub sender: Sender,
    pub if_access: fn(Access) -> bool,
    pub altered_capture: Option<(&'d str, Alteration)>,
}

pub type Alteration = fn(&str) -> String;

#[derive(Clone, Copy)]
pub struct Caller<'d> {
    pub identity: usize,
    pub expected: Option<&'d Expectation>,
}

impl<'d> Task<'d> {
    pub fn new(subject: Name, role: Role, request: &'d Request, callers: Vec<Caller<'d>>) -> Self {
        Self {
            subject,
            role,
            request,
            callers,
            controls: Vec::new(),
            unit: None,
            step: None,
            extract: None,
            excluded_fields: Vec::new(),
            escaped: None,
            follow_ups: Vec::new(),
            own_markers: Vec::new(),
            wait: Wait::longest([request]),
            unique: UniqueName::Unused,
        }
    }

    /// Returns the tasks for the requests that identities declare themselves. A request that proves an identity live
    /// comes with a control. A marker probe is also included if it is a marker's positive control.
    pub fn own_probes(
        declaration: &'d Declaration,
        needs_proof: impl Fn(&Name) -> bool,
        controls_a_marker: impl Fn(&Identity) -> bool,
    ) -> Vec<Self> {
        let mut tasks = Vec::new();
        for (index, (name, identity)) in declaration.identities.iter().enumerate() {
            for (kind, request) in identity.own_probes() {
                let is_for_markers = kind == OwnProbe::MarkerProbe;
                // A liveness probe is sent even without credentials, since an identity may sign in by a value in its
                // paths.
                let proves = needs_proof(name) && (identity.has_credentials() || !is_for_markers);
                if proves || (is_for_markers && controls_a_marker(identity)) {
                    let caller = Caller { identity: index, expected: None };
                    let planted = identity.markers.iter().filter(|marker| is_for_markers && !marker.auto);
                    tasks.push(Self {
                        controls: Vec::from_iter((proves && identity.has_credentials()).then_some(index)),
                        own_markers: planted.map(|marker| &marker.name).collect(),
                        ..Self::new(kind.subject(name), Role::Proof, request, vec![caller])
                    });
                }
            }
        }
        tasks
    }

    /// Whether the caller may be refused something here, so that a dead credential could go unnoticed.
    pub fn may_withhold_from(&self, caller: &Caller<'_>) -> bool {
        match self.role {
            Role::MapProbe => true,
            Role::Check | Role::Assert => caller.expected.is_some_and(Expectation::withholds),
            _ => false,
        }
    }

    /// The id of the sequence that this task is a step of, or whose captures it uses.
    pub fn sequence(&self) -> Option<&'d Name> {
        self.unit?.sequence()
    }

    pub fn is_probe(&self) -> bool {
        matches!(self.role, Role::Check | Role::Assert)
    }

    pub fn is_step(&self) -> bool {
        matches!(self.role, Role::Setup | Role::Assert | Role::Teardown)
    }

    /// Whether the task is part of a sequence that may run beside others.
    pub fn is_concurrent(&self) -> bool {
        matches!(self.unit, Some(Unit::Sequence(sequence)) if sequence.concurrent)
    }

    /// Whether the task changes nothing and no later request depends on it. Such a task may run beside others and be
    /// sent again.
    pub fn is_independent_read(&self) -> bool {
        self.request.is_read() && !self.is_step() && self.role != Role::Witness
    }
}

impl<'d> Plan<'d> {
    /// Splits the plan into stages, which follow one another. A stage is the identities' own probes, a series of reads,
    /// a series of concurrent sequences, or a single write or step.
    pub fn stages(&self) -> impl Iterator<Item = &[Task<'d>]> {
        // The objects of the checks are gone before any other sequence begins.
        let checks = self.units.iter().filter(|unit| matches!(unit, Unit::Check(_)));
        let used: HashSet<&Name> = checks.filter_map(|check| check.sequence()).collect();
        let is_for_checks = move |task: &Task<'_>| task.sequence().is_some_and(|id| used.contains(id));
        self.tasks.chunk_by(move |a, b| {
            (a.role == b.role && a.is_independent_read() && b.is_independent_read())
                || (a.is_concurrent() && b.is_concurrent() && is_for_checks(a) == is_for_checks(b))
        })
    }

    pub fn writes(&self) -> impl Iterator<Item = &Task<'d>> {
        self.tasks.iter().filter(|task| !task.request.is_read())
    }

    pub fn controls(&self) -> usize {
        self.tasks.iter().map(|task| task.controls.len()).sum()
    }

    /// Counts the planned requests, without logins, retries and repeats.
    pub fn requests(&self) -> usize {
        self.controls() + self.tasks.iter().map(|task| task.callers.len() + task.follow_ups.len()).sum::<usize>()
    }
}
