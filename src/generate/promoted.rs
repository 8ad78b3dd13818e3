//! `veridor map --promote` writes a map's candidates as a suite. Each check declares the policy under which its
//! candidate would be a flaw, so the check fails until either it or the target is corrected.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;

use super::{GENERATED_BY, GeneratedSuite, Ids};
use crate::error::{Error, Result};
use crate::history::MatrixCell;
use crate::ledger::Route;
use crate::map::{Candidate, MapDocument, RouteVariables};
use crate::observation::Access;
use crate::output;
use crate::suite::{Declaration, Expectation, Suite, Template, file};
use crate::syntax::{Entries, Spanned};
use crate::text::{Name, listed};

const BY_PROMOTE: &str = "veridor map --promote";

/// `path` is where the new suite is to be written, and `original` the suite that was mapped.
pub fn promoted(map: &MapDocument, original: &Suite, path: &Path) -> GeneratedSuite {
    let (address, relocated) = (&original.written_address, &relocation(path, original));
    let declaration = &map.declaration;
    let mut by_subject: IndexMap<&Name, Vec<&Candidate>> = IndexMap::new();
    map.candidates.iter().for_each(|candidate| by_subject.entry(&candidate.subject).or_default().push(candidate));
    let routes: HashMap<&Name, &Route> = map.routes.iter().map(|route| (&route.subject, route)).collect();
    let rows: HashMap<&Name, &[MatrixCell]> = map.matrix.rows().map(|row| (&row[0].subject, row)).collect();
    let mut ids = Ids::default();
    let mut suite = GeneratedSuite::for_checks();
    for (subject, candidates) in by_subject {
        let reasons = candidates.iter().map(|Candidate { rule, identity, message, wrong_when, .. }| {
            format!("{rule} as {identity}: {message}.\n  Wrong if {wrong_when}.")
        });
        let route = routes[subject];
        let path = Some(route.request.path.as_written()).filter(|path| !path.is_empty()).unwrap_or("/");
        let check = file::Check {
            id: Spanned::of(ids.for_subject(subject)),
            name: Some(subject.to_string()),
            generated_by: Some(format!("veridor map: {}", candidates[0].rule).into()),
            request: Box::new(Spanned::of(file::Request { path: Some(Spanned::of(path)), ..(&route.request).into() })),
            expect: Spanned::of(expectations(route, rows[subject], &candidates, declaration)),
            ..Default::default()
        };
        suite.add_check(check, reasons.collect::<Vec<_>>().join("\n"));
    }
    let identities =
        declaration.identities.iter().map(|(name, identity)| (name, file::Identity::of(name, identity, relocated)));
    suite.file.generated_by = Some(BY_PROMOTE.to_owned());
    suite.file.target = file::Target::of(&declaration.target, address, relocated);
    suite.file.identities.value = identities.collect();
    let source = format!("The candidates of a map of {}, as checks that `veridor run` can send.", declaration.file);
    suite.comments.above(&[GENERATED_BY], source);
    let advice = format!(
        "Each is a hypothesis, and fails as long as the target answers as it did. If that answer is intended, correct\n\
         the check or delete it. Then delete its {GENERATED_BY}, and move it into your suite."
    );
    suite.comments.above(&["checks"], advice);
    suite
}

/// What the user must do to the environment, so that `run` sends what the map did.
pub fn before_running(variables: &[String], declaration: &Declaration, in_routes: &RouteVariables) -> Vec<String> {
    let needing_encoding = in_routes.needing_encoding.iter().filter(|name| variables.contains(name));
    let concealed = variables.iter().filter_map(|name| match declaration.concealed.get(name) {
        Some(line) => Some(format!("{name} (line {line})")),
        None => Some(format!("{name} (the matrix value {})", in_routes.concealed.get(name)?)),
    });
    let steps = [
        (
            "a check puts a variable into its path as it is, so for `run` percent-encode".to_owned(),
            listed(needing_encoding),
        ),
        (format!("secrets written in {} were not copied, so first set", declaration.file), listed(concealed)),
    ];
    steps.into_iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what} {names}")).collect()
}

fn expectations(
    route: &Route,
    row: &[MatrixCell],
    candidates: &[&Candidate],
    declaration: &Declaration,
) -> Entries<file::Expectation> {
    let mut expect: IndexMap<&Name, Expectation> = IndexMap::new();
    let with_access = |access| Expectation { access: Some(access), ..Expectation::default() };
    let with_status = |cell: &MatrixCell, others: &[u16]| Expectation {
        status: cell.status.iter().chain(others).copied().collect(),
        ..Expectation::default()
    };
    for cell in row {
        let own = || candidates.iter().filter(|candidate| candidate.identity == cell.identity);
        let crossed: Vec<Name> = own().flat_map(|candidate| candidate.markers.clone()).collect();
        // A list that leaks can be fixed by leaving a row out or by refusing the request, so both are accepted.
        let is_leaky_list = cell.access.is_served()
            && (cell.own_marker || !route.operation.trim_end_matches('/').ends_with('}'))
            && own().all(|candidate| !candidate.markers.is_empty());
        let mut expected = match cell.measured_access() {
            _ if is_leaky_list && !crossed.is_empty() => with_status(cell, &[401, 403, 404]),
            _ if own().next().is_some() => with_access(Access::Refused),
            Access::Unknown => continue,
            Access::Other => with_status(cell, &[]),
            access => with_access(access),
        };
        if own().next().is_none() && cell.access.is_served() {
            expected.allows_marker.clone_from(&cell.foreign_markers);
        }
        expected.excludes_marker = crossed;
        expect.insert(&cell.identity, expected);
    }
    // An excluded marker needs a positive control. Either its owner receives it here, or has a `marker_probe`.
    for ((owner, identity), cell) in declaration.identities.iter().zip(row) {
        let is_excluded = |marker: &Name| candidates.iter().any(|candidate| candidate.markers.contains(marker));
        let excluded: Vec<Name> =
            identity.markers.iter().map(|marker| marker.name.clone()).filter(is_excluded).collect();
        if !excluded.is_empty() && (cell.own_marker || identity.marker_probe.is_none()) {
            let expected = expect.entry(owner).or_default();
            expected.status.clear();
            (expected.access, expected.contains_marker) = (Some(Access::Served), excluded);
        }
    }
    // A check needs at least two identities.
    if let Some(unmeasured) = row.iter().find(|cell| !expect.contains_key(&cell.identity)).filter(|_| expect.len() < 2)
    {
        expect.insert(&unmeasured.identity, with_access(Access::Served));
    }
    expect.iter().map(|(identity, expected)| (identity, expected.into())).collect()
}

/// Rejects an existing file, unless `--promote` wrote it and all its checks are still unreviewed.
pub fn reject_promoting_over_edits(path: &Path) -> Result<()> {
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    let is_untouched = output::as_configuration(path).is_some_and(|declaration| {
        let was_promoted = std::fs::read_to_string(path).is_ok_and(|text| text.contains(BY_PROMOTE));
        was_promoted && declaration.all_checks().all(|check| check.generated)
    });
    if is_untouched {
        return Ok(());
    }
    Err(Error::new(
        format!("--promote would overwrite {}, which holds more than unreviewed check stubs", path.display()),
        "choose another path, or delete that file",
    ))
}

/// Returns a function that rewrites the path of a certificate or token file for a suite that lies at `path`.
pub fn relocation(path: &Path, suite: &Suite) -> impl Fn(&Template) -> String {
    let beside_configuration = output::is_same_file(path.parent().unwrap_or(path), &suite.directory);
    let as_template =
        |directory: &Path| Template::literal(&directory.join("").to_string_lossy()).as_written().to_owned();
    let (own, working) = (as_template(&suite.directory), as_template(&std::env::current_dir().unwrap_or_default()));
    move |file: &Template| match file.as_written().strip_prefix(&own) {
        Some(relative) if beside_configuration => relative.to_owned(),
        _ if Path::new(suite.values.fill(file).expose()).is_relative() => [&working, file.as_written()].concat(),
        _ => file.as_written().to_owned(),
    }
}
