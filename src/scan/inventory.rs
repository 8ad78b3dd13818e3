//! Builds the document from the traces, and puts each endpoint in its bucket.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Analysis;
use super::document::{Bucket, Decision, Document, Endpoint, Place, SCOPE};
use super::files::SourceFile;
use super::leads::LeadBuilder;
use super::trace::{Trace, TracedEndpoint};
use crate::text::Name;

const MAX_REASONS_SHOWN: usize = 3;

/// The document's decision is made later, after any review.
pub fn document(analysis: Analysis) -> Document {
    let (files, traced) = (&analysis.files, &analysis.endpoints);
    let endpoints: Vec<Endpoint> = traced.iter().map(|traced| endpoint(traced, files)).collect();
    let (ignored, leads) =
        LeadBuilder::new(files, traced, &endpoints).all().into_iter().partition(|lead| lead.reason.is_some());
    Document {
        schema_version: 1,
        run_id: None,
        decision: Decision::default(),
        files_read: files.len(),
        endpoints,
        leads,
        ignored,
        conventions: analysis.conventions.lists(files),
        skipped_files: analysis.skipped_files,
        notes: ignores_without_a_reason(files).chain(analysis.notes).collect(),
        scope: SCOPE,
        writers: writers(traced, files),
        uses_superjson: analysis.uses_superjson,
    }
}

fn endpoint(traced: &TracedEndpoint, files: &[SourceFile]) -> Endpoint {
    let (place, (bucket, reason)) = (Place::of(traced.site, files), bucket_of(&traced.trace));
    let keys = &traced.trace.keys;
    let has_fields =
        |key: &str| keys.iter().any(|other| other.strip_prefix(key).is_some_and(|rest| rest.starts_with('.')));
    Endpoint {
        kind: traced.kind,
        method: traced.method.clone(),
        path: traced.path.clone(),
        url: traced.url.clone(),
        application: files[traced.site.file].package.clone(),
        inputs: keys.iter().filter(|key| key.contains('.') && !has_fields(key)).cloned().collect(),
        place,
        bucket,
        reason,
    }
}

/// A possible gap keeps an endpoint from being excluded. A certain gap also keeps it from counting as analyzed.
fn bucket_of(trace: &Trace) -> (Bucket, Option<String>) {
    let has_input = trace.takes_input || !trace.accesses.is_empty();
    let is_known = !trace.models.is_empty() && has_input;
    let gaps = trace.gaps.iter().filter(|gap| gap.is_certain || !is_known);
    match gaps.map(|gap| gap.reason.as_str()).take(MAX_REASONS_SHOWN).collect::<Vec<_>>().join("; ") {
        reasons if !reasons.is_empty() => (Bucket::NotAnalyzed, Some(reasons)),
        _ if is_known => (Bucket::Analyzed, None),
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
