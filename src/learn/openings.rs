//! Words the policy of a sequence's steps so that each opening is accepted by one edit.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Map, Value};

use super::accounts::Accounts;
use super::decisions::Policy;
use crate::syntax::one_line;
use crate::text::Name;

/// Where someone got the owner's data or changed it, with the edit that would make that the policy.
#[derive(Clone, Serialize)]
pub struct Opening {
    pub sequence: String,
    /// `None` if the edit is to the sequence's own `allow`.
    pub step: Option<String>,
    /// The key to edit: `allow`, `sees` or `changes`.
    pub key: &'static str,
    /// The words to write there.
    pub allow: String,
    pub identities: Vec<Name>,
    pub steps: Vec<String>,
    pub operations: Vec<String>,
    #[serde(skip)]
    calls: Vec<usize>,
}

impl Opening {
    pub fn name(&mut self, sequence: &str, step_ids: &HashMap<usize, String>, requests: &HashMap<usize, Value>) {
        let operation = |request: &Value| {
            format!("{} {}", request["method"].as_str().unwrap_or("GET"), request["path"].as_str().unwrap_or_default())
        };
        self.sequence = sequence.to_owned();
        self.steps = self.calls.iter().map(|call| step_ids[call].clone()).collect();
        self.step = Some(self.steps[0].clone()).filter(|_| self.steps.len() == 1);
        self.operations = self.calls.iter().map(|call| operation(&requests[call])).collect();
    }
}

/// Returns the keys `allow`, `sees` and `changes` of each step, and the openings, which still lack their names.
pub fn arrange(
    policies: IndexMap<usize, Policy>,
    accounts: &Accounts,
) -> (HashMap<usize, Map<String, Value>>, Vec<Opening>) {
    let served = |policy: &Policy| policy.allow.iter().chain(&policy.open_to).cloned().collect::<Vec<_>>();
    let open = || policies.iter().filter(|(_, policy)| !policy.open_to.is_empty());
    let can_inherit = |policy: &Policy| policy.allow.is_empty();
    let mut groups = IndexMap::<String, Vec<usize>>::new();
    for (&call, policy) in open().filter(|(_, policy)| can_inherit(policy)) {
        groups.entry(one_line(&accounts.words_for(&policy.open_to))).or_default().push(call);
    }
    let is_worth_sharing = |calls: &Vec<usize>| calls.len() > 1 && calls.iter().any(|call| !policies[call].is_a_list);
    let inheriting = groups
        .values()
        .rev()
        .filter(|calls| is_worth_sharing(calls))
        .max_by_key(|calls| calls.len())
        .cloned()
        .unwrap_or_default();

    let opening = |calls: Vec<usize>, key, allowed: &[Name]| {
        let identities: IndexSet<&Name> = calls.iter().flat_map(|call| &policies[call].open_to).collect();
        let (identities, allow) = (identities.into_iter().cloned().collect(), one_line(&accounts.words_for(allowed)));
        Opening {
            sequence: String::new(),
            step: None,
            key,
            allow,
            identities,
            steps: Vec::new(),
            operations: Vec::new(),
            calls,
        }
    };
    let mut openings =
        Vec::from_iter(inheriting.first().map(|call| opening(inheriting.clone(), "allow", &policies[call].open_to)));
    let mut words = HashMap::default();
    for (&call, policy) in policies.iter().filter(|(call, _)| !inheriting.contains(call)) {
        let mut policy = policy.clone();
        if policy.is_a_list && !policy.open_to.is_empty() {
            // A list that leaks is usually fixed by leaving the row out, and is then still served.
            let sees = policy.sees.take().unwrap_or(policy.allow.clone());
            openings.push(opening(vec![call], "sees", &[&sees[..], &policy.open_to].concat()));
            (policy.allow, policy.sees) = (served(&policy), Some(sees));
        } else if !policy.open_to.is_empty() {
            let key = if policy.changes.is_some() {
                "changes"
            } else if policy.sees.is_some() {
                "sees"
            } else {
                "allow"
            };
            let has_the_right = policy.sees.clone().or(policy.changes.clone()).unwrap_or(policy.allow.clone());
            openings.push(opening(vec![call], key, &[&has_the_right[..], &policy.open_to].concat()));
            if key != "allow" {
                policy.allow = served(&policy);
            }
        }
        let allow = Some(&policy.allow).filter(|allow| !allow.is_empty() || !inheriting.is_empty());
        let keys = [("allow", allow), ("sees", policy.sees.as_ref()), ("changes", policy.changes.as_ref())];
        words.insert(
            call,
            keys.into_iter().filter_map(|(key, names)| Some((key.to_owned(), accounts.words_for(names?)))).collect(),
        );
    }
    (words, openings)
}
