//! Builds the document from the traces, and puts each endpoint in its bucket.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Bucket, Decision, Document, Endpoint, Place, SCOPE};
use super::frameworks::TracedEndpoint;
use super::interpreter::{Interpreter, MAX_STEPS};
use super::leads::LeadBuilder;
use super::source::{File, SkippedFile, Sources};
use super::trace::Trace;
use crate::text::Name;

const MAX_REASONS_SHOWN: usize = 3;

/// The document's decision is made later, after any review.
pub fn document(interpreter: &Interpreter<'_>, traced: &[TracedEndpoint]) -> Document {
    let sources = interpreter.sources;
    let endpoints: Vec<Endpoint> = traced.iter().map(|traced| endpoint(traced, sources)).collect();
    let (ignored, leads) =
        LeadBuilder::new(sources, traced, &endpoints).all().into_iter().partition(|lead| lead.reason.is_some());
    Document {
        schema_version: 1,
        run_id: None,
        decision: Decision::default(),
        files_read: sources.files.len(),
        endpoints,
        leads,
        ignored,
        conventions: interpreter.conventions.learned(sources),
        skipped_files: skipped_files(interpreter),
        notes: notes(sources),
        scope: SCOPE,
        writers: writers(traced, sources),
        uses_superjson: interpreter.registry.uses_superjson,
    }
}

fn endpoint(traced: &TracedEndpoint, sources: &Sources) -> Endpoint {
    let (place, (bucket, reason)) = (Place::of(traced.site, sources), bucket_of(&traced.trace));
    let keys = &traced.trace.keys;
    let has_fields =
        |key: &str| keys.iter().any(|other| other.strip_prefix(key).is_some_and(|rest| rest.starts_with('.')));
    Endpoint {
        kind: traced.kind,
        method: traced.method.clone(),
        path: traced.path.clone(),
        url: traced.url.clone(),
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

fn writers(traced: &[TracedEndpoint], sources: &Sources) -> BTreeMap<Name, Vec<Place>> {
    let writes: BTreeSet<_> = traced.iter().flat_map(|traced| &traced.trace.writes).collect();
    let mut writers: BTreeMap<Name, Vec<Place>> = BTreeMap::new();
    for (model, site) in writes {
        writers.entry(model.clone()).or_default().push(Place::of(*site, sources));
    }
    writers
}

fn skipped_files(interpreter: &Interpreter<'_>) -> Vec<SkippedFile> {
    let Sources { files, skipped, .. } = interpreter.sources;
    let too_long = format!("loading it takes more than the limit of {MAX_STEPS} steps");
    let unfinished = interpreter.unfinished_files.iter().map(|file| SkippedFile::whole(&files[*file].path, &too_long));
    let decorated = files.iter().filter(|file| has_nest_controllers(file));
    let decorated = decorated.map(|file| SkippedFile::whole(&file.path, "its routes are NestJS's, an unknown router"));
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
