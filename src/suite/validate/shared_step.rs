//! Turns the words of a shared step into what each identity is to get.

use indexmap::IndexMap;
use serde_json::Value;

use super::check::CheckValidator;
use super::{payload, request};
use crate::observation::Access;
use crate::suite::declaration::{Check, Expectation, Payload, Request, Sequence, Sharing, Step, Witness};
use crate::suite::expand::{named_identities, needs_no_credentials};
use crate::suite::secret::Values;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{MARKER, Part, Template, UUID};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, OneOrMany, Spanned};
use crate::text::{Name, json_pointer};

impl CheckValidator<'_> {
    /// The check still lacks its markers and its default witness, which depend on the other steps.
    pub fn shared_check(
        &self,
        id: Name,
        written: &file::Step,
        allow: &OneOrMany<String>,
        sequence: &file::Sequence,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Check> {
        let at = written.request.at;
        let reject = |cause: &str, remedy: &str| Err(ConfigError::new(at, cause, remedy));
        let Some(owner) = sequence.owner.as_ref().filter(|_| written.identity.is_none() && written.expect.is_none())
        else {
            return reject(
                "a step with `allow` is sent by every identity, about an object of the sequence's owner",
                "give the sequence `as`, and the step neither `as` nor `expect`",
            );
        };
        let (owner, _) = scalars::declared(owner, "identity", self.identities)?;
        let named = |words: &OneOrMany<String>| -> ConfigResult<Vec<Name>> {
            let named = self.identities.keys().zip(named_identities(&words.items, Some(owner), self.identities)?);
            let named: Vec<Name> = named.filter(|(_, is_named)| *is_named).map(|(name, _)| name.clone()).collect();
            let without_owner = || {
                let at = words.items.first().map_or(at, |word| word.at);
                ConfigError::new(
                    at,
                    format!("these words leave out the owner `{owner}`, whose answer is the control"),
                    "add `owner` to them",
                )
            };
            named.contains(owner).then_some(named).ok_or_else(without_owner)
        };
        let (allowed, is_public) = (named(allow)?, needs_no_credentials(&allow.items));
        let sees = written.sees.as_ref().map(named).transpose()?;
        let changes = written.changes.as_ref().map(named).transpose()?;
        if written.request.is_read() && (changes.is_some() || written.witness.is_some()) {
            return reject(
                "a read changes nothing, so it has no `changes` or `witness`",
                "write `sees`, or remove `safe`",
            );
        }
        if written.witness.as_ref().is_some_and(|witness| !witness.is_read()) {
            return reject(
                "a witness is sent more than once, so it must be a read",
                "use a GET, or add `safe: true` to it",
            );
        }

        let may_change = |name: &Name| allowed.contains(name) && changes.as_ref().is_none_or(|it| it.contains(name));
        let is_setup = written.role.as_ref().is_some_and(|role| role.trim().eq_ignore_ascii_case("setup"));
        let request_text = serde_json::json!(written.request).to_string();
        let others = self.identities.iter().filter(|(name, identity)| {
            let has_its_values = Template::parts_of(&request_text).all(|part| match part {
                Part::Caller(value) => {
                    identity.values.contains_key(value) || extractor.scope.is_senders_own(value, name)
                }
                _ => true,
            });
            // Another's DELETE would leave nothing for the owner's, which is the twin of every refusal.
            let would_remove_it = may_change(name) && written.request.method() == "DELETE";
            let is_pointless = (is_public && identity.revoked) || (is_setup && !allowed.contains(name));
            *name != owner && has_its_values && !would_remove_it && !is_pointless
        });
        let expectation = |name: &Name| {
            let access = if allowed.contains(name) { Access::Served } else { Access::Refused };
            (
                Spanned::new(at, &**name),
                file::Expectation { access: Some(Spanned::new(at, access.to_string())), ..Default::default() },
            )
        };
        let expect: Vec<(file::Text, _)> =
            std::iter::once(owner).chain(others.map(|(name, _)| name)).map(expectation).collect();
        let mut check = self.check(id, &written.request, expect.iter().map(|(name, it)| (name, it)), extractor)?;
        for (name, expected) in &mut check.expect {
            expected.has_no_effect = allowed.contains(name) && !may_change(name);
        }

        let watch = written.watch.0.iter().map(|(pointer, value)| {
            let secret_name = SecretName { owner: &check.id, what: pointer, at: value.at };
            Ok((scalars::json_pointer(pointer)?, payload::json(value, secret_name, extractor)?))
        });
        let watch: IndexMap<String, Value> = watch.collect::<ConfigResult<_>>()?;
        let mut witness = None;
        if let Some(written) = &written.witness {
            request::reject_credentials(written, self.identities, extractor.values())?;
            witness = Some(witness_of(&check.request, request::request(written, &check.id, self.context, extractor)?));
        }
        let sharing =
            Sharing { watch, allow: (!is_public).then_some(allowed), sees, changes, markers: Vec::new(), witness };
        Ok(Check { sharing: Some(Box::new(sharing)), ..check })
    }
}

/// Gives each shared step its markers and its default witness.
pub fn complete(sequence: &mut Sequence, written: &file::Sequence, values: &Values) -> ConfigResult<()> {
    let Some(owner) = sequence.owner.clone() else { return Ok(()) };
    let objects: Vec<Option<usize>> = (0..sequence.steps.len()).map(|at| object_of(sequence, at)).collect();
    let mut planted = IndexMap::<Name, Option<usize>>::new();
    let mut granted = Vec::new();
    for (position, written) in written.steps.iter().enumerate() {
        let step = &sequence.steps[position];
        let is_a_creation = !step.check.request.is_read() && !step.capture.is_empty();
        if let Some(marker) = step.markers.get(&owner) {
            planted.entry(marker.clone()).or_insert(if is_a_creation { Some(position) } else { objects[position] });
        }
        let Some(sharing) = step.check.sharing.as_deref() else { continue };
        let reject = |cause, remedy| Err(ConfigError::new(written.request.at, cause, remedy));
        if sharing.sees.is_some() && planted.is_empty() {
            return reject(
                "this step says who sees the object, but there is no marker to tell by",
                "put `${marker}` into a text of the object, in an earlier step",
            );
        }
        let needs_witness = sharing.witness.is_none()
            && !step.check.request.is_read()
            && step.check.expect.values().any(Expectation::is_watched);
        let default_witness = needs_witness.then(|| nearest_read(sequence, position, values)).flatten();
        let default_witness = default_witness.map(|read| witness_of(&step.check.request, read.clone()));
        if (sharing.changes.is_some() || !sharing.watch.is_empty()) && needs_witness && default_witness.is_none() {
            return reject(
                "this step says who changes the object, but no read would show a change",
                "add `witness`, with a request by which the owner reads the object",
            );
        }

        // Those who may read an object by its id decide who may see it in a list.
        let is_read_by_id = |object: Option<usize>| {
            let mut reads = sequence
                .steps
                .iter()
                .zip(&objects)
                .filter(|(it, _)| it.check.sharing.is_some() && it.check.request.is_read());
            object.is_some() && reads.any(|(_, named)| *named == object)
        };
        let newest = planted.values().copied().max().flatten();
        let mut rights = Vec::new();
        for (name, expected) in step.check.expect.iter().filter(|(name, _)| **name != owner) {
            let (mut excluded, mut allowed) = (Vec::new(), Vec::new());
            for (marker, &object) in &planted {
                let may_see = expected.declares_success() && sharing.sees.as_ref().is_none_or(|it| it.contains(name));
                if may_see && (sharing.sees.is_some() || object == objects[position] || !is_read_by_id(object)) {
                    allowed.push(marker.clone());
                    granted.push((name.clone(), object));
                } else if !may_see && (object == newest || !granted.contains(&(name.clone(), object))) {
                    excluded.push(marker.clone());
                }
            }
            rights.push((name.clone(), excluded, allowed));
        }

        let check = &mut sequence.steps[position].check;
        for (name, excluded, allowed) in rights {
            (check.expect[&name].excludes_marker, check.expect[&name].allows_marker) = (excluded, allowed);
        }
        let sharing = check.sharing.as_mut().expect("the step is shared");
        sharing.markers = planted.keys().cloned().collect();
        sharing.witness = sharing.witness.take().or(default_witness);
        sharing.witness.iter_mut().for_each(|it| it.expected.contains_fields.extend(sharing.watch.clone()));
    }
    Ok(())
}

/// The position of the last step that made something which this step's request names.
fn object_of(sequence: &Sequence, position: usize) -> Option<usize> {
    let sources = sequence.sources_of(&sequence.steps[position].check);
    let source = sources.filter(|step| !step.check.request.is_read()).last();
    let own = sequence.steps[position].check.request.has_unique().then_some(position);
    source.map_or(own, |source| sequence.steps.iter().position(|step| step.check.id == source.check.id))
}

/// The read of the write's own path, or else of the nearest path above it, that the owner can send before the write.
fn nearest_read<'s>(sequence: &'s Sequence, position: usize, values: &Values) -> Option<&'s Request> {
    let (write, later) = (&sequence.steps[position].check.request, &sequence.steps[position..]);
    let can_be_sent = |step: &&Step| {
        let (sender, expected) = step.sender();
        let mut sources = sequence.sources_of(&step.check);
        step.check.request.is_read()
            && Some(sender) == sequence.owner.as_ref()
            && expected.must_be_served()
            && !sources.any(|source| later.iter().any(|it| it.check.id == source.check.id))
    };
    // Captures stay as they are written, since all of them would otherwise read alike.
    let route = |request: &Request| {
        let parts = Template::parts_of(request.route()).map(|part| match part {
            Part::Variable(name) => values.get(name).map_or(name, |value| value.expose()),
            Part::Literal(text) | Part::Caller(text) => text,
        });
        parts.collect::<String>().trim_end_matches('/').to_owned() + "/"
    };
    let reads = sequence.steps.iter().filter(can_be_sent).map(|step| &step.check.request);
    let above = reads
        .filter(|read| read.origin == write.origin && route(read) != "/" && route(write).starts_with(&route(read)));
    above.rev().max_by_key(|read| (read.path == write.path, route(read).len()))
}

fn witness_of(write: &Request, request: Request) -> Witness {
    let fields: Vec<(&String, Value)> = match write.payload.as_deref() {
        Some(Payload::Json(Value::Object(fields))) => fields.iter().map(|(key, value)| (key, value.clone())).collect(),
        Some(Payload::Form(fields)) => fields.iter().map(|(key, value)| (key, value.as_written().into())).collect(),
        _ => Vec::new(),
    };
    let is_the_same_for_all = |value: &Value| {
        let written = value.to_string();
        !Template::parts_of(&written).any(|part| matches!(part, Part::Variable(MARKER | UUID) | Part::Caller(_)))
    };
    let fields = fields
        .into_iter()
        .filter(|(_, value)| is_the_same_for_all(value))
        .map(|(key, value)| (json_pointer::step_for(key), value));
    let expected =
        Expectation { access: Some(Access::Served), contains_fields: fields.collect(), ..Default::default() };
    Witness { request, expected }
}
