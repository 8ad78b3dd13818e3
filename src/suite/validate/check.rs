//! Validates checks, and gives every check, sequence and step a unique id.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::context::FileContext;
use super::each::apply_each;
use super::echo::{Echo, SoughtMarker};
use super::identity::plain_headers;
use super::{request, witness};
use crate::observation::{Access, is_redirect};
use crate::suite::declaration::{Check, Identities, Sequence, Target};
use crate::suite::file::{self, Text};
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::selection::Unit;
use crate::suite::template::{Part, TemplateScope};
use crate::suite::{AnswerRule, Expectation, Request, scalars};
use crate::syntax::{ConfigError, ConfigResult, Position, Spanned, quoted};
use crate::text::{Name, normalised};

/// Validates checks and sequences against the identities and the target.
pub struct CheckValidator<'s> {
    pub identities: &'s Identities,
    /// Each marker with its owner, by the marker's name.
    pub markers: IndexMap<&'s str, (&'s Name, SoughtMarker<'s>)>,
    target: &'s Target,
    pub context: &'s FileContext<'s>,
    taken_ids: HashMap<Name, Position>,
    /// Maps each id that contained a secret to its masked form.
    masked_ids: HashMap<Name, Name>,
}

impl<'s> CheckValidator<'s> {
    pub fn new(
        identities: &'s Identities,
        target: &'s Target,
        context: &'s FileContext<'s>,
        extractor: &SecretExtractor<'_>,
    ) -> Self {
        let markers = identities.iter().flat_map(|(owner, identity)| {
            identity.markers.iter().map(move |marker| (&*marker.name, (owner, SoughtMarker::new(marker, extractor))))
        });
        let own_probes = identities
            .iter()
            .flat_map(|(name, identity)| identity.own_probes().map(|(kind, _)| (kind.subject(name), identity.at)));
        Self {
            identities,
            markers: markers.collect(),
            target,
            context,
            taken_ids: own_probes.collect(),
            masked_ids: HashMap::default(),
        }
    }

    /// Validates and orders all checks. Reads from resources go before the first listed write, and their writes last.
    pub fn checks(
        &mut self,
        listed: Vec<file::Check>,
        allows_one_identity: bool,
        expanded: Vec<file::Check>,
        sequences: &[Sequence],
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Vec<Check>> {
        let sequences: IndexMap<Name, &Sequence> =
            sequences.iter().map(|sequence| (sequence.id.clone(), sequence)).collect();
        let mut checks = Vec::with_capacity(listed.len() + expanded.len());
        let mut witnesses = Vec::new();
        for mut written in listed {
            if !allows_one_identity {
                self.add_revoked_identities(&mut written);
            }
            let check = self.listed_check(&written, &sequences, extractor)?;
            if check.expect.len() < if allows_one_identity { 1 } else { 2 } {
                return Err(ConfigError::new(
                    written.expect.at,
                    format!("the check {} has fewer than two identities, so it compares nothing", quoted(&check.id)),
                    "under `expect`, declare one identity that is served and one that is refused",
                ));
            }
            witnesses.extend(written.witness.map(|read| (check.id.clone(), read)));
            checks.push(check);
        }
        let expanded = expanded.into_iter().map(|written| {
            let check = Check { expanded: true, ..self.listed_check(&written, &sequences, extractor)? };
            witnesses.extend(written.witness.map(|read| (check.id.clone(), read)));
            Ok(check)
        });
        let (reads, writes): (Vec<_>, Vec<_>) =
            expanded.collect::<ConfigResult<Vec<_>>>()?.into_iter().partition(|check| check.request.is_read());
        let first_write = checks.iter().position(|check| !check.request.is_read()).unwrap_or(checks.len());
        checks.splice(first_write..first_write, reads);
        checks.extend(writes);
        let named =
            witnesses.into_iter().map(|(write, read)| Ok((write, Spanned::new(read.at, self.id_written_as(&read)?))));
        witness::assign(&mut checks, &named.collect::<ConfigResult<_>>()?, extractor.values())?;
        Ok(checks)
    }

    /// A revoked identity expects refusal everywhere, so it joins each check that does not name it. The exceptions are
    /// a request that needs no credentials, and a write that nobody is to be refused.
    fn add_revoked_identities(&self, written: &mut file::Check) {
        let (at, expect) = (written.expect.at, &mut written.expect.value.0);
        let revoked = self.identities.iter().filter(|(_, identity)| identity.revoked).map(|(name, _)| name);
        let absent: Vec<&Name> =
            revoked.filter(|name| !expect.iter().any(|(listed, _)| normalised(listed) == **name)).collect();
        if absent.is_empty() {
            return;
        }
        let is_anonymous = |name: &str| self.identities.get(&normalised(name)).is_some_and(|it| !it.has_credentials());
        let is_public = expect.iter().any(|(name, expected)| is_anonymous(name) && expected.declares_success());
        let refuses_someone = expect.iter().any(|(_, expected)| !expected.declares_success());
        if !is_public && (refuses_someone || written.request.is_read()) {
            let refused = file::Expectation { access: Some(Spanned::new(at, "refused")), ..Default::default() };
            expect.extend(absent.into_iter().map(|name| (Spanned::new(at, &**name), refused.clone())));
        }
    }

    /// Returns the final id of a check or sequence. It differs from the written id if that contained a secret.
    pub fn id_written_as(&self, written: &Text) -> ConfigResult<Name> {
        let id = scalars::name(written, "the id")?;
        Ok(self.masked_ids.get(&id).cloned().unwrap_or(id))
    }

    fn listed_check(
        &mut self,
        written: &file::Check,
        sequences: &IndexMap<Name, &Sequence>,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Check> {
        let used =
            |id: &Text| scalars::declared(&Spanned::new(id.at, &*self.id_written_as(id)?), "sequence", sequences);
        let uses = written.uses.as_ref().map(used).transpose()?;
        let captures = || {
            uses.iter()
                .flat_map(|(_, sequence)| &sequence.steps)
                .flat_map(|step| step.capture.keys().cloned())
                .collect()
        };
        extractor.scope =
            TemplateScope { allows_caller: true, shadowing: captures(), assigned: captures(), ..Default::default() };
        let id = self.new_id(&written.id, "", extractor)?;
        let expect = written.expect.0.iter().map(|(identity, expected)| (identity, expected));
        let check = Check {
            name: written.name.as_deref().map(|name| extractor.mask(name)),
            uses: uses.map(|(id, _)| id.clone()),
            accept_unproven: reason(&written.accept_unproven, extractor)?,
            generated: written.generated_by.is_some(),
            object_ids: written.object_ids.clone(),
            ..self.check(id, &written.request, expect, extractor)?
        };
        let markers = check.expect.values().flat_map(|expected| expected.markers().map(|marker| (expected.at, marker)));
        if let Some((at, marker)) =
            { markers }.find(|(_, marker)| uses.is_none() && self.markers[&***marker].1.marker.auto)
        {
            return Err(ConfigError::new(
                at,
                format!("the marker `{marker}` is made afresh for each run, so nothing has planted it for this check"),
                "make this a step of the sequence that plants it, or give the identity a fixed marker",
            ));
        }
        self.reject_uncontrolled_exclusions(Unit::Check(&check))?;
        Ok(check)
    }

    pub fn new_id(&mut self, written: &Text, prefix: &str, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Name> {
        let own = scalars::name(written, "the id")?;
        let masked = extractor.mask(&own);
        let mut id: Name = [prefix, &masked].concat().into();
        if masked != *own {
            // Ids that differ only in a secret are numbered, so that they stay distinct.
            let mut numbered = (2..).map(|ordinal| Name::from(format!("{prefix}{masked} ({ordinal})")));
            let is_duplicate = prefix.is_empty() && self.masked_ids.contains_key(&own);
            while self.taken_ids.contains_key(&id) && !is_duplicate {
                id = numbered.next().expect("the numbers do not end");
            }
            self.masked_ids.insert([prefix, &own].concat().into(), id.clone());
        }
        match self.taken_ids.insert(id.clone(), written.at) {
            None => Ok(id),
            Some(first) => Err(ConfigError::new(
                written.at,
                format!("duplicate id {}, first used on line {}", quoted(&id), first.line),
                "give each its own id: findings and history are kept under it",
            )),
        }
    }

    pub fn check<'w>(
        &self,
        id: Name,
        written: &Spanned<file::Request>,
        expectations: impl Iterator<Item = (&'w Text, &'w file::Expectation)>,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Check> {
        request::reject_credentials(written, self.identities, extractor.values())?;
        let mut request = request::request(written, &id, self.context, extractor)?;
        let mut expect = IndexMap::with_capacity(expectations.size_hint().0);
        let (echo, parts) = (Echo::of(&request, written.at), request.parts());
        for (key, expected) in expectations {
            let (name, identity) = scalars::declared(key, "identity", self.identities)?;
            let expected = self.expectation(expected, &id, key.at, extractor)?;
            if identity.revoked && expected.must_be_served() {
                return Err(ConfigError::new(
                    key.at,
                    format!("`{name}` is revoked, and is declared served here"),
                    "write `access: refused` or, if this request needs no credentials, `status: [200, 401]`",
                ));
            }
            let is_captured =
                |part: &Part<'_>| matches!(part, Part::Caller(value) if extractor.scope.is_senders_own(value, name));
            let given = parts.iter().copied().filter(|part| !is_captured(part));
            request::reject_missing_caller_values(given, name, identity, written.at)?;
            let other_headers = self.target.headers.values().chain(plain_headers(identity));
            let sought = expected.markers().map(|name| &self.markers[&**name].1);
            echo.reject(other_headers, sought, extractor.values())?;
            if expect.insert(name.clone(), expected).is_some() {
                return Err(ConfigError::new(key.at, format!("duplicate key {}", quoted(key)), "keep one of the two"));
            }
        }
        self.declare_the_redirect_served(&request, &mut expect);
        apply_each(written, &mut request, &mut expect, self.identities)?;
        Ok(Check::new(id, request, expect))
    }

    /// Marks an expected redirect as served when it can mean nothing else: the request's `served_when` names a
    /// redirect, nobody is declared served, and one signed-in caller expects a redirect while another is refused.
    fn declare_the_redirect_served(&self, request: &Request, expect: &mut IndexMap<Name, Expectation>) {
        if !request.served_when.iter().flatten().any(AnswerRule::names_a_redirect) {
            return;
        }
        let is_redirected = |it: &Expectation| it.access.is_none() && it.status.iter().copied().all(is_redirect);
        let nobody_is_served = !expect.values().any(Expectation::declares_success);
        let signed_in = expect.iter_mut().filter(|(name, _)| self.identities[*name].is_signed_in());
        let (mut redirected, refused): (Vec<_>, Vec<_>) = signed_in.map(|(_, it)| it).partition(|it| is_redirected(it));
        if nobody_is_served && redirected.len() == 1 && !refused.is_empty() {
            redirected[0].access = Some(Access::Served);
        }
    }

    pub fn reject_uncontrolled_exclusions(&self, unit: Unit<'_>) -> ConfigResult<()> {
        for exclusion in unit.exclusions_without_receiver() {
            let (marker, owner) = (exclusion.marker, self.markers[&**exclusion.marker].0);
            if self.identities[owner].marker_probe.is_none() {
                return Err(ConfigError::new(
                    exclusion.check.expect[exclusion.identity].at,
                    format!("nothing shows that the marker `{marker}` could appear, so its absence would mean nothing"),
                    format!(
                        "add a control, either in the same check or sequence:\n  \
                         \"{owner}\": {{\"access\": \"served\", \"contains_marker\": \"{marker}\"}}\n\
                         or on the identity `{owner}`:\n  \
                         \"marker_probe\": {{\"method\": \"GET\", \"path\": \"/a/path/whose/answer/has/the/marker\"}}"
                    ),
                ));
            }
        }
        for pointer in unit.excluded_fields() {
            let expectations = || unit.expectations().map(|(_, _, expected)| expected);
            let excludes =
                |expected: &&Expectation| expected.excludes_fields.iter().any(|excluded| excluded == pointer);
            let has_receiver = expectations().any(|expected| expected.declares_success() && !excludes(&expected));
            if let Some(excluding) = expectations().find(excludes).filter(|_| !has_receiver) {
                return Err(ConfigError::new(
                    excluding.at,
                    format!("nobody here may receive the field {pointer}, so its absence would mean nothing"),
                    "add an identity that is served and does not exclude that field",
                ));
            }
        }
        Ok(())
    }
}

/// Validates the text of `accept_unproven`, and masks any secret in it.
pub fn reason(written: &Option<Text>, extractor: &SecretExtractor<'_>) -> ConfigResult<Option<String>> {
    let Some(written) = written else { return Ok(None) };
    if ["", "true", "false", "yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(written.trim())) {
        return Err(ConfigError::new(
            written.at,
            "`accept_unproven` takes a reason",
            "say why nobody can be served this request, or remove the key",
        ));
    }
    Ok(Some(extractor.mask(written.trim())))
}
