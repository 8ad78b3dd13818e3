//! Builds the document from the traces, and puts each endpoint in its bucket.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Bucket, Decision, Document, Endpoint, Place, SCOPE};
use super::frameworks::Found;
use super::leads::Leads;
use super::machine::{MAX_STEPS, Machine};
use super::source::{File, Skipped, Sources};
use super::trace::Trace;
use crate::text::Name;

const MAX_REASONS: usize = 3;

/// The document's decision is made later, after any review.
pub fn document(machine: &Machine<'_>, found: &[Found]) -> Document {
    let sources = machine.sources;
    let endpoints: Vec<Endpoint> = found.iter().map(|found| endpoint(found, sources)).collect();
    let (ignored, leads) =
        Leads::new(sources, found, &endpoints).all().into_iter().partition(|lead| lead.reason.is_some());
    Document {
        schema_version: 1,
        run_id: None,
        decision: Decision::default(),
        files_read: sources.files.len(),
        endpoints,
        leads,
        ignored,
        conventions: machine.conventions.learned(sources),
        skipped_files: skipped_files(machine),
        notes: notes(sources),
        scope: SCOPE,
        writers: writers(found, sources),
        uses_superjson: machine.registry.uses_superjson,
    }
}

fn endpoint(found: &Found, sources: &Sources) -> Endpoint {
    let (place, (bucket, reason)) = (Place::of(found.site, sources), bucket_of(&found.trace));
    let keys = &found.trace.keys;
    let has_fields =
        |key: &str| keys.iter().any(|other| other.strip_prefix(key).is_some_and(|rest| rest.starts_with('.')));
    Endpoint {
        kind: found.kind,
        method: found.method.clone(),
        path: found.path.clone(),
        url: found.url.clone(),
        application: sources.package_of(&place.file).to_owned(),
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
    let gaps = trace.gaps.iter().filter(|gap| gap.surely_matters || !is_known);
    match gaps.map(|gap| gap.reason.as_str()).take(MAX_REASONS).collect::<Vec<_>>().join("; ") {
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

fn writers(found: &[Found], sources: &Sources) -> BTreeMap<Name, Vec<Place>> {
    let writes: BTreeSet<_> = found.iter().flat_map(|found| &found.trace.writes).collect();
    let mut writers: BTreeMap<Name, Vec<Place>> = BTreeMap::new();
    for (model, site) in writes {
        writers.entry(model.clone()).or_default().push(Place::of(*site, sources));
    }
    writers
}

fn skipped_files(machine: &Machine<'_>) -> Vec<Skipped> {
    let Sources { files, skipped, .. } = machine.sources;
    let too_long = format!("loading it takes more than the limit of {MAX_STEPS} steps");
    let unfinished = machine.exhausted.iter().map(|file| Skipped::whole(&files[*file].path, &too_long));
    let decorated = files.iter().filter(|file| has_nest_controllers(file));
    let decorated = decorated.map(|file| Skipped::whole(&file.path, "its routes are NestJS's, an unknown router"));
    skipped.iter().cloned().chain(unfinished).chain(decorated).collect()
}

fn has_nest_controllers(file: &File) -> bool {
    let imports = &file.module.imports;
    imports.iter().any(|import| &*import.local == "Controller")
        && imports.iter().any(|import| import.specifier.starts_with("@nestjs/"))
        && !file.is_a_test()
}

fn notes(sources: &Sources) -> Vec<String> {
    let links = sources.links.iter().map(|link| format!("the link {link} was not followed"));
    let cycles = sources
        .import_cycles()
        .into_iter()
        .map(|[from, to]| format!("an import cycle closes where {from} imports {to}"));
    let comments = sources
        .files
        .iter()
        .flat_map(|file| file.module.ignores.iter().map(move |(line, reason)| (file, line, reason)));
    let bare = comments.filter(|(.., reason)| reason.is_empty()).map(|(file, line, _)| {
        format!("the veridor-ignore at {}:{line} gives no reason, and sets nothing aside", file.path)
    });
    bare.chain(links).chain(cycles).collect()
}
