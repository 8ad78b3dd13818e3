//! What a verb asks to have sent. Identities are given by their position in the declaration.

use crate::ledger::Role;
use crate::observation::Access;
use crate::probe::{CapturedValues, Sender};
use crate::suite::{Captures, Declaration, Expectation, Identity, OwnProbe, Request, Unit};
use crate::text::Name;

pub struct Plan<'d> {
    /// The checks and sequences that are to run. A map declares none.
    pub units: Vec<Unit<'d>>,
    /// The identities' own probes, and then the requests of the units or of the map, in the order of sending.
    pub tasks: Vec<Task<'d>>,
    /// Whether the request that proved an identity live is sent again after its last refusal.
    pub repeats_proofs: bool,
}

/// One request, sent as each caller in turn and then with each fabricated credential.
pub struct Task<'d> {
    pub subject: Name,
    pub role: Role,
    pub request: &'d Request,
    pub callers: Vec<Caller<'d>>,
    /// The identities whose credentials are imitated, one for each shape.
    pub controls: Vec<usize>,
    /// `None` for an identity's own probe and for a map's.
    pub unit: Option<Unit<'d>>,
    pub extract: Option<&'d Captures>,
    pub excluded_fields: Vec<&'d str>,
    /// Variables that are escaped for their place, as a capture is.
    pub escaped: Option<&'d CapturedValues>,
    pub follow_ups: Vec<FollowUp<'d>>,
    /// For a `marker_probe`: the markers that it is sent to find.
    pub own_markers: Vec<&'d Name>,
}

/// A variation on a task's read, sent after it if one identity's answer calls for that.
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
            extract: None,
            excluded_fields: Vec::new(),
            escaped: None,
            follow_ups: Vec::new(),
            own_markers: Vec::new(),
        }
    }

    /// The requests declared on the identities themselves: those that prove one live, each with its control, and the
    /// marker probes that are wanted for their marker.
    pub fn own_probes(
        declaration: &'d Declaration,
        needs_proof: impl Fn(&Name) -> bool,
        controls_a_marker: impl Fn(&Identity) -> bool,
    ) -> Vec<Self> {
        let mut tasks = Vec::new();
        for (index, (name, identity)) in declaration.identities.iter().enumerate() {
            for (kind, request) in identity.own_probes() {
                let is_for_markers = kind == OwnProbe::MarkerProbe;
                // An identity may sign in by a value in its paths, which counts as no credential.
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

    /// Whether a dead credential could pass for this caller's ordinary answer.
    pub fn may_withhold_from(&self, caller: &Caller<'_>) -> bool {
        match self.role {
            Role::MapProbe => true,
            Role::Check | Role::Assert => caller.expected.is_some_and(Expectation::withholds),
            _ => false,
        }
    }

    /// The id of the sequence that it is a step of, or whose captures it uses.
    pub fn sequence(&self) -> Option<&'d Name> {
        self.unit?.sequence()
    }

    pub fn is_probe(&self) -> bool {
        matches!(self.role, Role::Check | Role::Assert)
    }

    pub fn is_step(&self) -> bool {
        matches!(self.role, Role::Setup | Role::Assert | Role::Teardown)
    }

    /// It changes nothing and no later request depends on it, so it may run beside others and be sent again.
    pub fn is_independent_read(&self) -> bool {
        self.request.is_read() && !self.is_step() && self.role != Role::Witness
    }
}

impl<'d> Plan<'d> {
    /// The tasks of a stage may run side by side: the own probes, consecutive reads, or one write or step.
    pub fn stages(&self) -> impl Iterator<Item = &[Task<'d>]> {
        self.tasks.chunk_by(|a, b| a.role == b.role && a.is_independent_read() && b.is_independent_read())
    }

    pub fn writes(&self) -> impl Iterator<Item = &Task<'d>> {
        self.tasks.iter().filter(|task| !task.request.is_read())
    }

    pub fn controls(&self) -> usize {
        self.tasks.iter().map(|task| task.controls.len()).sum()
    }

    /// Without logins, retries and repeats.
    pub fn requests(&self) -> usize {
        self.controls() + self.tasks.iter().map(|task| task.callers.len() + task.follow_ups.len()).sum::<usize>()
    }
}
