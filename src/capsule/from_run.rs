//! Builds a capsule from a run in the ledger, keeping only what one finding needs.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{Capsule, Claim, FORMAT, VERSION, credentials, uploads, variables};
use crate::error::{Error, Result};
use crate::history::{self, Run};
use crate::judge::{Evidence, Finding, Verdict, proved_by};
use crate::ledger::Ledger;
use crate::suite::{
    Check, ConfigPath, Declaration, Expectation, MARKER_PREFIX, Marker, Request, Selection, Template, WrittenAddress,
    file,
};
use crate::syntax::{Entries, Spanned};
use crate::text::{Name, listed};

pub struct FindingSelector {
    /// The id of a check, a sequence, a step or a finding.
    pub check: Option<Name>,
    pub identity: Option<Name>,
}

pub fn from_run(ledger: &Ledger, run: &Run, selector: &FindingSelector) -> Result<Capsule> {
    let findings: Vec<Finding> = history::records(ledger, run)?;
    let (mut declaration, evidence) = (history::declaration(ledger, run)?, history::evidence(ledger, run)?);
    let finding = selected_finding(&findings, &declaration, selector, run)?;
    exclude_what_leaked(&mut declaration, finding, &evidence);
    let mut unit = vec![unit_of(&declaration, &finding.cell.subject).clone()];
    unit.extend(add_proof_of_object(&mut declaration, &unit[0], &evidence));
    let (identities, markers) =
        identities_and_markers_needed(&Selection::new(&declaration, Some(&unit)), finding, &evidence);
    let has_origins = !declaration.target.origins.is_empty();
    let mut needed_identities = declaration.identities.iter_mut().filter(|(name, _)| identities.contains(*name));
    needed_identities.try_for_each(|(name, identity)| credentials::make_portable(name, identity, has_origins))?;
    trim_identities(&mut declaration, &unit, &identities, &markers, &evidence);

    let origin = only_origin(&Selection::new(&declaration, Some(&unit)))?;
    let base_url = origin.map_or(&run.base_url, |origin| &declaration.target.origins[origin]).clone();
    declaration.forget_origins();
    declaration.target.ca_file = None;

    let selection = Selection::new(&declaration, Some(&unit));
    let no_files_are_left = &|_: &Template| String::new();
    let address = WrittenAddress { base_url: Some(base_url), environment: None };
    let identities = declaration.identities.iter();
    let identities = identities.map(|(name, identity)| (name, file::Identity::of(name, identity, no_files_are_left)));
    let mut suite = file::File {
        target: file::Target::of(&declaration.target, &address, no_files_are_left),
        identities: Spanned::of(identities.collect::<Entries<_>>()),
        checks: Some(selection.checks.iter().copied().map(Into::into).collect()),
        sequences: selection.all_sequences().map(Into::into).collect(),
        ..Default::default()
    };
    uploads::embed(&mut suite, &declaration)?;
    let variables = variables::rename(&mut suite, &selection);
    let parts = json!(suite);
    let list = |part: &Value| part.as_array().cloned().unwrap_or_default();
    let capsule = Capsule {
        format: FORMAT.to_owned(),
        schema_version: VERSION,
        how_to_run: "Set each of the variables in the environment, then: veridor verify FILE --base-url URL".to_owned(),
        claim: Claim::of(finding),
        recorded: json!({"run_id": run.run_id, "started_at": run.started_at, "git_commit": run.git_commit, "finding_id": finding.id, "evidence_grade": finding.evidence_grade}),
        variables,
        target: parts["target"].as_object().cloned().unwrap_or_default(),
        identities: parts["identities"].clone(),
        checks: list(&parts["checks"]),
        sequences: list(&parts["sequences"]),
    };
    capsule.check(&ConfigPath::find(Some("capsule.json".as_ref()))?).map_err(|error| {
        Error::new(format!("`veridor verify` would refuse this finding's capsule: {}", error.cause), error.remedy)
    })?;
    Ok(capsule)
}

/// Returns the finding that the user selected. If several on one check match, it returns the gravest.
fn selected_finding<'f>(
    findings: &'f [Finding],
    declaration: &Declaration,
    selector: &FindingSelector,
    run: &Run,
) -> Result<&'f Finding> {
    let decided = || findings.iter().filter(|finding| finding.verdict != Verdict::Inconclusive);
    let unit = |finding: &Finding| unit_of(declaration, &finding.cell.subject).clone();
    let fits = |finding: &&Finding| {
        selector.check.as_ref().is_none_or(|id| [&*finding.cell.subject, &unit(finding), &finding.id].contains(&&**id))
            && selector.identity.as_ref().is_none_or(|identity| *identity == finding.cell.identity)
    };
    let available = listed(decided().map(|finding| &finding.cell));
    let Some(gravest) =
        decided().filter(fits).min_by_key(|finding| (finding.verdict, !finding.leak, finding.evidence_grade))
    else {
        let remedy = if available.is_empty() {
            "name a run that has one; `veridor log` counts them".to_owned()
        } else {
            format!("its findings are on {available}")
        };
        return Err(Error::new(format!("run {} has no such finding, or only an inconclusive one", run.run_id), remedy));
    };
    if decided().filter(fits).any(|finding| unit(finding) != unit(gravest)) {
        return Err(Error::new(
            format!("run {} has findings on several checks", run.run_id),
            format!("choose with --check: {available}"),
        ));
    }
    Ok(gravest)
}

/// The id of the sequence that has this step, or else that of the check itself.
fn unit_of<'d>(declaration: &'d Declaration, id: &'d Name) -> &'d Name {
    let mut sequences = declaration.sequences.iter().filter(|sequence| id.starts_with(&*sequence.id));
    sequences
        .find(|sequence| sequence.steps.iter().any(|step| step.check.id == *id))
        .map_or(id, |sequence| &sequence.id)
}

/// Adds a read which shows that the object exists, and returns the read's id. If a check serves nobody, "not found"
/// could otherwise mean that the recipient's target lacks the object. The read is the check's witness, or else a read
/// of the same path by an identity that was served. It is placed before the check.
fn add_proof_of_object(declaration: &mut Declaration, id: &Name, evidence: &Evidence) -> Option<Name> {
    let claimed = declaration.checks.iter().find(|check| check.id == *id)?;
    let place = |check: &Check| (check.request.path.clone(), check.request.origin.clone(), check.uses.clone());
    let serves_nobody = !claimed.expect.values().any(Expectation::declares_success);
    let (position, reader) = declaration.checks.iter().enumerate().find_map(|(position, read)| {
        let (reader, _) = read.most_entitled_served()?;
        let is_of_the_same_path = || read.request.is_read() && place(read) == place(claimed);
        let was_served = || evidence.answer(&read.id, reader).access().is_served();
        let fits = claimed
            .witness
            .as_ref()
            .map_or_else(|| serves_nobody && is_of_the_same_path() && was_served(), |id| read.id == *id);
        fits.then(|| (position, reader.clone()))
    })?;
    let mut read = declaration.checks.remove(position);
    read.expect.retain(|name, _| *name == reader);
    for expected in read.expect.values_mut() {
        (expected.excludes_marker, expected.excludes_fields, expected.each) = Default::default();
    }
    if let Some(list) = &mut read.request.list {
        (list.each, list.each_except) = Default::default();
    }
    declaration.checks.insert(0, read);
    Some(declaration.checks[0].id.clone())
}

/// Adds the leaked markers to the claimed check's exclusions. In the suite, other checks may have withheld those
/// markers, and the capsule does not include them.
fn exclude_what_leaked(declaration: &mut Declaration, finding: &Finding, evidence: &Evidence) {
    let leaked = declaration.markers().filter(|(_, marker)| finding.exposed.iter().any(|name| *name == *marker.name));
    let leaked: Vec<(Name, Name)> = leaked.map(|(owner, marker)| (owner.clone(), marker.name.clone())).collect();
    for (owner, marker) in leaked.into_iter().filter(|_| finding.stands_for.is_none()) {
        let claimed = declaration.expectation_mut(&finding.cell.subject, &finding.cell.identity);
        let Some(claimed) = claimed.filter(|expected| !expected.excludes_marker.contains(&marker)) else { continue };
        claimed.excludes_marker.push(marker.clone());
        let shows_marker = |check: &&Check| {
            check.uses.is_none() && check.request.is_read() && evidence.answer(&check.id, &owner).saw(&marker)
        };
        let control = declaration.checks.iter().find(shows_marker).map(|check| check.request.clone());
        let identity = &mut declaration.identities[&owner];
        identity.marker_probe = identity.marker_probe.take().or(control);
    }
}

fn with_teardown<'d>(selection: &Selection<'d>) -> Vec<&'d Check> {
    selection
        .all_checks()
        .chain(selection.all_sequences().flat_map(|sequence| &sequence.teardown).map(|step| &step.check))
        .collect()
}

fn identities_and_markers_needed(
    selection: &Selection<'_>,
    finding: &Finding,
    evidence: &Evidence,
) -> (HashSet<Name>, HashSet<Name>) {
    let checks = with_teardown(selection);
    let asserted = checks
        .iter()
        .flat_map(|check| check.expect.values())
        .flat_map(|expected| expected.markers().chain(&expected.allows_marker).cloned());
    let written = json!(checks).to_string();
    let is_used = |marker: &&Marker| {
        let mut references =
            marker.value.variables().map(str::to_owned).chain([format!("{MARKER_PREFIX}{}", marker.name)]);
        references.any(|name| written.contains(&format!("${{{name}}}")))
    };
    let planted =
        selection.declaration.markers().map(|(_, marker)| marker).filter(is_used).map(|marker| marker.name.clone());
    let controls = evidence.controls(&finding.cell.subject).iter().filter(|_| finding.stands_for.is_some());
    let shown_to_control = controls.flat_map(|(_, answer)| answer.sightings()).map(|seen| seen.marker.clone());
    let markers: HashSet<Name> = asserted.chain(planted).chain(shown_to_control).collect();
    let owners =
        selection.declaration.markers().filter(|(_, marker)| markers.contains(&marker.name)).map(|(owner, _)| owner);
    let sharings = checks.iter().flat_map(|check| &check.sharing);
    let named = sharings.flat_map(|it| [&it.allow, &it.sees, &it.changes]).flatten().flatten();
    (checks.iter().flat_map(|check| check.expect.keys()).chain(owners).chain(named).cloned().collect(), markers)
}

/// Removes the identities, markers and values that the capsule does not need. Each marker keeps its positive control,
/// and each identity is given the request that proved it live.
fn trim_identities(
    declaration: &mut Declaration,
    unit: &[Name],
    needed: &HashSet<Name>,
    markers: &HashSet<Name>,
    evidence: &Evidence,
) {
    let selection = Selection::new(declaration, Some(unit));
    let relying_on_probe: HashSet<Name> = selection.markers_relying_on_probe().into_iter().cloned().collect();
    let proof = |name: &Name| {
        let proves = |check: &&Check| proved_by(check, name, declaration, evidence);
        let own_origin = |check: &&Check| check.request.origin.is_none();
        let others = || declaration.checks.iter().filter(|check| check.uses.is_none()).filter(own_origin).find(proves);
        if selection.checks.iter().any(proves) { None } else { others().map(|check| check.request.clone()) }
    };
    let proofs: Vec<Option<Request>> =
        declaration.identities.keys().map(|name| needed.contains(name).then(|| proof(name)).flatten()).collect();
    let checks = json!(with_teardown(&selection)).to_string();
    for (identity, proof) in declaration.identities.values_mut().zip(proofs) {
        identity.markers.retain(|marker| markers.contains(&marker.name));
        let is_control = identity.markers.iter().any(|marker| relying_on_probe.contains(&marker.name));
        let spare_probe = identity.marker_probe.take_if(|_| !is_control).filter(|_| identity.shape.is_some());
        identity.liveness_probe = identity.liveness_probe.take().or(spare_probe).or(proof);
        let own_requests = json!([identity.login, identity.liveness_probe, identity.marker_probe]).to_string();
        identity
            .values
            .retain(|name, _| [&checks, &own_requests].iter().any(|text| text.contains(&format!("{{caller.{name}}}"))));
        (identity.tenant, identity.roles) = (None, Vec::new());
    }
    declaration.identities.retain(|name, _| needed.contains(name));
}

/// Returns the one origin that all requests go to, or `None` if that is the base URL. Several origins are an error,
/// because merging them into one target could make a flaw look fixed.
fn only_origin<'d>(selection: &Selection<'d>) -> Result<Option<&'d Name>> {
    let identities = &selection.declaration.identities;
    let sent = with_teardown(selection)
        .into_iter()
        .flat_map(|check| check.expect.keys().map(|name| (&check.request, &identities[name])));
    let own = identities.values().flat_map(|identity| identity.requests().map(move |request| (request, identity)));
    let origins: IndexSet<Option<&Name>> =
        sent.chain(own).map(|(request, identity)| request.origin_for(Some(identity))).collect();
    if origins.len() > 1 {
        let names = listed(origins.iter().map(|origin| origin.map_or("the base URL", |name| name)));
        return Err(Error::new(
            format!(
                "this finding's requests go to several origins ({names}), and a capsule may send only to its target"
            ),
            "declare the check again with every identity at one origin, or share the run's Markdown report",
        ));
    }
    Ok(origins.into_iter().flatten().next())
}
