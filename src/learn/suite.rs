//! Puts the drafts, with what has been decided about them, into the form of a suite.

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::accounts::{ACCOUNT, Accounts};
use super::catalogue::Catalogue;
use super::csrf::copied_cookie;
use super::decisions::{Decisions, DraftKey, Policy};
use super::draft::{Draft, Role, Step};
use super::naming::{self, Taken};
use super::openings::{self, Opening};
use super::request::RequestWriter;
use super::update::Existing;
use crate::generate::GENERATED_BY;
use crate::suite::credential::is_csrf_like;
use crate::suite::{DEFAULT_TEARDOWN_STATUSES, Target};
use crate::text::Name;

pub const BY_LEARN: &str = "veridor learn";
/// A target is given this many times as long as its slowest recorded answer took.
const TIMEOUT_FACTOR: f64 = 3.0;

pub struct Sequence {
    pub id: String,
    pub draft: Draft,
    /// The ids of the steps, by call.
    pub step_ids: HashMap<usize, String>,
    pub written: Value,
    pub openings: Vec<Opening>,
}

impl Sequence {
    /// The name under which a run records this call's step.
    pub fn subject(&self, call: usize) -> Name {
        format!("{}#{}", self.id, self.step_ids[&call]).into()
    }
}

/// How far the learning has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Only the owner is declared.
    Owner,
    /// Everyone sends, and only the owner is allowed, so that every write is watched.
    Everyone,
    Proposed,
}

#[derive(Clone, Copy)]
pub struct SuiteWriter<'w> {
    pub catalogue: &'w Catalogue<'w>,
    pub accounts: &'w Accounts,
    /// The suite that the sequences are added to. Its target and its identities stay as they are.
    pub existing: Option<&'w Existing<'w>>,
    pub decisions: &'w Decisions,
    pub stage: Stage,
}

impl SuiteWriter<'_> {
    pub fn sequences(self, drafts: Vec<Draft>) -> Vec<Sequence> {
        let mut taken = Taken::default();
        self.existing.into_iter().flat_map(Existing::ids).for_each(|id| _ = taken.first_free(&[id], '-'));
        let named = drafts
            .into_iter()
            .map(|draft| (taken.first_free(&naming::for_sequence(self.catalogue, &draft), '-'), draft));
        named.map(|(id, draft)| self.sequence(id, draft)).collect()
    }

    pub fn file<'s>(self, sequences: impl IntoIterator<Item = &'s Sequence>) -> Value {
        let mut sequences: Vec<Value> = sequences.into_iter().map(|it| it.written.clone()).collect();
        let mut file = self.accounts.written.clone();
        self.complete_target(&mut file["target"]);
        if self.existing.is_none() {
            move_common_headers(&mut sequences, &mut file["target"]);
        }
        let names_accounts = json!(sequences).to_string().contains(&format!("{{caller.{ACCOUNT}}}"));
        let identities = file["identities"].as_object_mut().expect("they are a map");
        identities.retain(|name, _| self.stage != Stage::Owner || **name == *self.accounts.owner);
        identities
            .iter_mut()
            .for_each(|(name, identity)| self.complete_identity(&name.as_str().into(), identity, names_accounts));
        file["sequences"] = sequences.into();
        file
    }

    fn kept_calls(&self) -> impl Iterator<Item = &super::call::Call<'_>> {
        self.catalogue.subjects.keys().map(|&call| &self.catalogue.calls[call])
    }

    fn complete_target(self, target: &mut Value) {
        let slowest = self.kept_calls().map(|call| call.exchange.seconds).fold(0.0, f64::max);
        let timeout = target["timeout_seconds"].as_f64().unwrap_or_default();
        let timeout =
            if slowest * TIMEOUT_FACTOR > timeout { (slowest * TIMEOUT_FACTOR / 30.0).ceil() * 30.0 } else { timeout };
        target["timeout_seconds"] = if timeout.fract() == 0.0 { json!(timeout as u64) } else { json!(timeout) };
        if timeout == Target::DEFAULT_TIMEOUT_SECONDS {
            target.as_object_mut().map(|keys| keys.shift_remove("timeout_seconds"));
        }
        let rules = self.target_rules();
        if !rules.is_empty() {
            target["denied_when"] = rules.into();
        }
    }

    fn target_rules(self) -> Vec<Value> {
        let declared = self.accounts.written["target"]["denied_when"].as_array().into_iter().flatten().cloned();
        let of_protocols = self.kept_calls().filter_map(|call| Some(call.operation.as_ref()?.failure()));
        let rules = declared.chain(of_protocols).chain(self.decisions.target_denied_when.iter().cloned());
        rules.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn complete_identity(self, name: &Name, identity: &mut Value, names_accounts: bool) {
        let probe = self.decisions.liveness_probes.get(name);
        let probe =
            probe.map(|&call| Value::from(RequestWriter::alone(self.catalogue, self.accounts, self.decisions, call)));
        let is_named = names_accounts || probe.as_ref().is_some_and(|it| it.to_string().contains("{caller."));
        if let Some(account) = self.accounts.template_of(name).filter(|_| is_named) {
            identity["values"][ACCOUNT] = json!(account);
        }
        probe.into_iter().for_each(|probe| identity["liveness_probe"] = probe);

        // A page's script copies a cookie into a header, so each session has to do that too.
        let mut tokens = self.kept_calls().flat_map(|call| call.fields.iter().map(move |field| (call, field)));
        let copied = tokens.find_map(|(call, it)| {
            Some((&it.name, copied_cookie(call, it).filter(|_| it.is_literal() && is_csrf_like(&it.name))?))
        });
        if let Some(((header, cookie), session)) =
            copied.zip(identity.get_mut("session").filter(|it| it.get("inject").is_none()))
        {
            session["capture"]["csrf_cookie"] = json!({"from": "cookie", "name": cookie});
            session["inject"] = json!([{"header": header, "value": "${csrf_cookie}"}]);
        }
    }

    fn sequence(self, id: String, draft: Draft) -> Sequence {
        let mut writer = RequestWriter::new(self.catalogue, self.accounts, self.decisions, &draft);
        writer.is_on_trial = self.stage == Stage::Owner;
        let requests: HashMap<usize, Value> =
            draft.steps.keys().map(|&call| (call, self.with_rules(draft.key, call, writer.request(call)))).collect();
        let witnesses =
            draft.steps.keys().filter_map(|&write| Some((write, *self.decisions.witnesses.get(&(draft.key, write))?)));
        let witnesses = witnesses
            .filter(|(_, read)| self.catalogue.calls[*read].dependencies().all(|it| draft.steps.contains_key(&it)));
        let witnesses: HashMap<usize, Value> =
            witnesses.map(|(write, read)| (write, self.with_rules(draft.key, read, writer.request(read)))).collect();
        let teardown: Vec<Value> =
            draft.teardown.iter().map(|&call| self.teardown(draft.key, call, writer.request(call))).collect();

        // The steps that test something choose their ids first.
        let (mut taken, mut calls) = (Taken::default(), Vec::from_iter(draft.steps.keys().copied()));
        calls.sort_by_key(|call| !draft.steps[call].plants);
        let step_ids: HashMap<usize, String> = calls
            .into_iter()
            .map(|call| (call, taken.first_free(&naming::for_step(self.catalogue, &draft, call), '-')))
            .collect();

        let policies = draft.steps.keys().map(|&call| (call, self.policy(&draft, call)));
        let (words, mut openings) = openings::arrange(
            policies.filter(|(call, _)| draft.steps[call].role == Role::Shared).collect(),
            self.accounts,
        );
        openings.iter_mut().for_each(|opening| opening.name(&id, &step_ids, &requests));
        let step = |(&call, step): (&usize, &Step)| {
            let mut written = Map::from_iter([("id".to_owned(), json!(step_ids[&call]))]);
            if step.role != Role::Shared {
                written.insert("role".into(), json!("setup"));
            }
            if step.role == Role::SetupForAll {
                let served = self.decisions.policies.get(&(draft.key, call)).filter(|_| self.stage != Stage::Owner);
                written.insert(
                    "allow".into(),
                    served.map_or(json!("authenticated"), |it| self.accounts.words_for(&it.allow)),
                );
            }
            written.extend(words.get(&call).cloned().unwrap_or_default());
            written.insert("request".into(), requests[&call].clone());
            written.extend(witnesses.get(&call).map(|read| ("witness".to_owned(), read.clone())));
            let watched = self.decisions.watched_fields.get(&(draft.key, call));
            written.extend(watched.map(|fields| ("watch".to_owned(), fields.clone().into())));
            let captures = writer.captures.iter().filter(|((from, _), _)| *from == call);
            let captures: Map<String, Value> = captures.map(|(_, capture)| capture.clone()).collect();
            written.extend((!captures.is_empty()).then(|| ("capture".to_owned(), captures.into())));
            Value::from(written)
        };
        let steps: Vec<Value> = draft.steps.iter().map(step).collect();
        let mut written =
            json!({"id": id, GENERATED_BY: BY_LEARN, "as": self.accounts.owner, "allow": "owner", "steps": steps});
        if !teardown.is_empty() {
            written["teardown"] = teardown.into();
        }
        Sequence { id, draft, step_ids, written, openings }
    }

    /// While everyone is being tried, only those above the owner are let in, so that their DELETE spoils nobody's turn.
    fn policy(self, draft: &Draft, call: usize) -> Policy {
        let policy = self.decisions.policies.get(&(draft.key, call)).cloned().unwrap_or_default();
        let may_change = |name: &Name| {
            self.accounts.above_the_owner.contains(name) && policy.changes.as_ref().is_none_or(|it| it.contains(name))
        };
        match self.stage {
            Stage::Owner => Policy::default(),
            Stage::Everyone if self.catalogue.calls[call].exchange.method != "DELETE" => Policy::default(),
            Stage::Everyone => Policy {
                allow: policy.allow.iter().filter(|it| may_change(it)).cloned().collect(),
                ..Policy::default()
            },
            Stage::Proposed => policy,
        }
    }

    /// A request's own `denied_when` replaces the target's, so it repeats those.
    fn with_rules(self, key: DraftKey, call: usize, mut request: Map<String, Value>) -> Value {
        request.extend(self.decisions.paging.get(&(key, call)).and_then(Value::as_object).cloned().unwrap_or_default());
        self.with_denials(request, self.decisions.denied_when.get(&(key, call)).cloned().unwrap_or_default())
    }

    fn with_denials(self, mut request: Map<String, Value>, own: Vec<Value>) -> Value {
        let declared = self.existing.map(|it| it.suite.declaration.target.denied_when.len());
        if !own.is_empty() || declared.is_some_and(|it| it < self.target_rules().len()) {
            let mut rules = [self.target_rules(), own].concat();
            request.insert("denied_when".into(), if rules.len() == 1 { rules.remove(0) } else { rules.into() });
        }
        request.into()
    }

    fn teardown(self, key: DraftKey, call: usize, request: Map<String, Value>) -> Value {
        let Some(&when_gone) = self.decisions.statuses_when_gone.get(&(key, call)) else { return request.into() };
        let mut entry =
            self.with_denials(request, Vec::from_iter((when_gone >= 500).then(|| json!({"status": when_gone}))));
        // Only a list that differs from the default says that the object may be gone without a step that removed it.
        let is_a_default = DEFAULT_TEARDOWN_STATUSES.contains(&when_gone);
        let statuses = DEFAULT_TEARDOWN_STATUSES.iter().chain([&when_gone]).filter(|it| !is_a_default || **it != 201);
        entry["expect"] = json!({"status": statuses.collect::<indexmap::IndexSet<_>>()});
        entry
    }
}

/// A header that every request has is written once, under the target.
fn move_common_headers(sequences: &mut [Value], target: &mut Value) {
    let mut requests: Vec<&mut Value> = Vec::new();
    for (key, entries) in sequences.iter_mut().filter_map(Value::as_object_mut).flatten() {
        for entry in entries.as_array_mut().into_iter().flatten() {
            if key == "steps" {
                let keys = entry.as_object_mut().into_iter().flatten();
                requests.extend(keys.filter(|(key, _)| *key == "request" || *key == "witness").map(|(_, it)| it));
            } else {
                requests.push(entry);
            }
        }
    }
    let first = requests.first().and_then(|it| it["headers"].as_object()).cloned().unwrap_or_default();
    for (name, value) in
        first.into_iter().filter(|(name, value)| name != "content-type" && !value.to_string().contains('{'))
    {
        if requests.iter().all(|request| request["headers"][&name] == value) {
            for request in requests.iter_mut().filter_map(|request| request.as_object_mut()) {
                request["headers"].as_object_mut().map(|headers| headers.shift_remove(&name));
                request.retain(|key, value| key != "headers" || *value != json!({}));
            }
            target["headers"][name] = value;
        }
    }
}
