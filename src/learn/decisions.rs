//! What replaying has decided so far. The drafts are built anew from the catalogue and these.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::treatment::Attempt;
use crate::text::Name;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DraftKey {
    /// The steps about the object that this call creates.
    Object(usize),
    /// The same steps, in which each sender names his own parent and the owner's child.
    UnderOwnParent(usize),
    /// The reads that are about no created object.
    Account,
    /// The reads that might prove an identity live. This draft is replayed and never written.
    Liveness,
}

impl DraftKey {
    /// The call that creates the object that the draft is about.
    pub fn object(self) -> Option<usize> {
        match self {
            Self::Object(object) | Self::UnderOwnParent(object) => Some(object),
            Self::Account | Self::Liveness => None,
        }
    }
}

/// A call within one draft.
pub type StepKey = (DraftKey, usize);

#[derive(Default)]
pub struct Decisions {
    /// The attempts that each call has had. The last one is current.
    pub attempts: HashMap<usize, Vec<Attempt>>,
    /// The steps that are left out, each with its reason unless it needs none.
    pub dropped: IndexMap<StepKey, Option<String>>,
    /// The reads that replay well and test nothing. One stays as a setup step if another step needs it.
    pub untested: IndexMap<StepKey, Option<String>>,
    /// The steps that were sent again because their connection broke.
    pub resent: HashSet<StepKey>,
    /// The drafts that also repeat the writes which came before them in their parents.
    pub with_earlier_writes: HashSet<DraftKey>,
    /// The objects whose ids are known not to count within their parent, so that writes under another parent are safe.
    pub has_global_ids: HashSet<usize>,
    pub witnesses: HashMap<StepKey, usize>,
    /// The read that is each write's witness, whether it is written out or is the default.
    pub witnessed_by: HashMap<StepKey, usize>,
    /// The reads that the owner's write did not change.
    pub blind_witnesses: HashMap<StepKey, Vec<usize>>,
    /// The fields of a witness that the owner's write changes, each with its value before or after.
    pub watched_fields: HashMap<StepKey, Map<String, Value>>,
    /// The lists that others are served, and in which no marker could show a leak.
    pub unmarked_lists: IndexSet<StepKey>,
    /// The creations that were replayed without a teardown.
    pub left_behind: IndexSet<usize>,
    /// The keys `rows` and `paginate` of a list.
    pub paging: HashMap<StepKey, Value>,
    pub denied_when: HashMap<StepKey, Vec<Value>>,
    pub target_denied_when: Vec<Value>,
    /// What the target answers when a teardown finds its object gone, if that is no 404.
    pub statuses_when_gone: HashMap<StepKey, u16>,
    pub policies: HashMap<StepKey, Policy>,
    pub liveness_probes: IndexMap<Name, usize>,
}

/// Each list holds identities other than the owner.
#[derive(Clone, Default, PartialEq)]
pub struct Policy {
    pub allow: Vec<Name>,
    pub sees: Option<Vec<Name>>,
    pub changes: Option<Vec<Name>>,
    /// Those who got the owner's data or changed it, and are not given that right.
    pub open_to: Vec<Name>,
    pub is_a_list: bool,
}

impl Decisions {
    pub fn attempt(&self, call: usize) -> Attempt {
        self.attempts.get(&call).and_then(|tried| tried.last().copied()).unwrap_or(Attempt::ALL[0])
    }
}
