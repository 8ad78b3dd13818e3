//! Builds the document from the traces, and puts each endpoint in its bucket.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Analysis;
use super::document::{Bucket, Change, Decision, Document, Endpoint, Lead, Place, SCOPE};
use super::files::SourceFile;
use super::leads::LeadBuilder;
use super::since::{Comparison, Version};
use super::trace::{Trace, TracedEndpoint};
use super::unread::UnreadRoutes;
use crate::git::Snapshot;
use crate::text::Name;

const MAX_REASONS_SHOWN: usize = 3;

/// The endpoints, and the leads with those that a comment sets aside last.
fn listed(analysis: &Analysis, comparison: Option<Comparison<'_>>) -> (Vec<Endpoint>, Vec<Lead>, Vec<Lead>) {
    let (files, traced) = (&analysis.files, &analysis.endpoints);
    let endpoints: Vec<Endpoint> = traced.iter().map(|traced| endpoint(traced, files, comparison)).collect();
    let all = LeadBuilder::new(files, traced, &endpoints, comparison).all();
    let (leads, ignored) = all.into_iter().partition(|lead| lead.reason.is_none());
    (endpoints, leads, ignored)
}

/// The endpoints that the other version lacks.
fn added_endpoints(analysis: &Analysis, comparison: Comparison<'_>) -> Vec<Endpoint> {
    let is_added = |traced: &&TracedEndpoint| comparison.adds_endpoint(traced, &analysis.files[traced.site.file].path);
    analysis.endpoints.iter().filter(is_added).map(|traced| endpoint(traced, &analysis.files, None)).collect()
}

/// The document of the source as it is now, with what has changed since the snapshot.
pub fn change(
    before: Analysis,
    now: Analysis,
    unread: Vec<UnreadRoutes>,
    reference: &str,
    snapshot: &Snapshot,
) -> Document {
    let (earlier, later) = (Version::of(&before), Version::of(&now));
    let (forwards, backwards) =
        (Comparison { own: &later, other: &earlier }, Comparison { own: &earlier, other: &later });
    let not_read =
        unread.iter().flat_map(|routes| &routes.affected_by).chain(now.skipped_files.iter().map(|it| &it.file));
    let (_, leads_before, _) = listed(&before, Some(backwards));
    let change = Change {
        reference: reference.to_owned(),
        commit: snapshot.commit.clone(),
        added_endpoints: added_endpoints(&now, forwards),
        removed_endpoints: added_endpoints(&before, backwards),
        removed_leads: leads_before
            .into_iter()
            .filter(Lead::is_reported)
            .map(|lead| Lead { new: None, ..lead })
            .collect(),
        changed_files: not_read.filter(|file| snapshot.has_changed(file)).cloned().collect(),
    };
    Document { since: Some(change), ..document(now, unread, Some(forwards)) }
}

/// The document's groups and decision are made later, after any review.
pub fn document(analysis: Analysis, unread: Vec<UnreadRoutes>, comparison: Option<Comparison<'_>>) -> Document {
    let (files, traced) = (&analysis.files, &analysis.endpoints);
    let (endpoints, leads, ignored) = listed(&analysis, comparison);
    Document {
        schema_version: 1,
        run_id: None,
        decision: Decision::default(),
        files_read: files.len(),
        endpoints,
        leads,
        groups: Vec::new(),
        since: None,
        ignored,
        unread,
        conventions: analysis.conventions.lists(files),
        skipped_files: analysis.skipped_files,
        notes: ignores_without_a_reason(files).chain(analysis.notes).collect(),
        scope: SCOPE,
        writers: writers(traced, files),
        uses_superjson: analysis.uses_superjson,
    }
}

fn endpoint(traced: &TracedEndpoint, files: &[SourceFile], comparison: Option<Comparison<'_>>) -> Endpoint {
    let (place, (bucket, reason)) = (Place::of(traced.site, files), bucket_of(&traced.trace));
    let (keys, has_a_gap) = (&traced.trace.keys, bucket == Bucket::NotAnalyzed);
    let has_fields =
        |key: &str| keys.iter().any(|other| other.strip_prefix(key).is_some_and(|rest| rest.starts_with('.')));
    Endpoint {
        kind: traced.kind,
        method: traced.method.clone(),
        path: traced.path.clone(),
        url: traced.url.clone(),
        application: files[traced.site.file].package.clone(),
        inputs: keys.iter().filter(|key| key.contains('.') && !has_fields(key)).cloned().collect(),
        ignored: has_a_gap && files[traced.site.file].ignore_reason(place.line).is_some(),
        had_a_gap_before: has_a_gap && comparison.is_some_and(|comparison| !comparison.adds_gap(traced, &place.file)),
        place,
        bucket,
        reason,
    }
}

fn bucket_of(trace: &Trace) -> (Bucket, Option<String>) {
    match trace.telling_gaps().map(|gap| gap.reason.as_str()).take(MAX_REASONS_SHOWN).collect::<Vec<_>>().join("; ") {
        reasons if !reasons.is_empty() => (Bucket::NotAnalyzed, Some(reasons)),
        _ if !trace.models.is_empty() && trace.has_input() => (Bucket::Analyzed, None),
        _ if trace.delegates => (
            Bucket::Excluded,
            Some("no data access of its own: the routes that it serves are listed by themselves".to_owned()),
        ),
        _ if trace.models.is_empty() => (Bucket::Excluded, Some("no data access".to_owned())),
        _ => (Bucket::Excluded, Some("no caller input".to_owned())),
    }
}

fn writers(traced: &[TracedEndpoint], files: &[SourceFile]) -> BTreeMap<Name, Vec<Place>> {
    let writes: BTreeSet<_> = traced.iter().flat_map(|traced| &traced.trace.writes).collect();
    let mut writers: BTreeMap<Name, Vec<Place>> = BTreeMap::new();
    for (model, site) in writes {
        writers.entry(model.clone()).or_default().push(Place::of(*site, files));
    }
    writers
}

fn ignores_without_a_reason(files: &[SourceFile]) -> impl Iterator<Item = String> {
    let comments = files.iter().flat_map(|file| file.ignores.iter().map(move |(line, reason)| (file, line, reason)));
    comments.filter(|(.., reason)| reason.is_empty()).map(|(file, line, _)| {
        format!("the veridor-ignore at {}:{line} gives no reason, and sets nothing aside", file.path)
    })
}
