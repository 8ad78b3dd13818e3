//! `veridor map --promote`: the candidates as a suite. Each check declares the policy under which its candidate
//! would be a flaw, so it fails until the target or the check is corrected.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{GENERATED_BY, GeneratedSuite, Ids, above};
use crate::history::MatrixCell;
use crate::map::{Candidate, MapDocument, Route};
use crate::observation::Access;
use crate::report::explicit;
use crate::suite::{Declaration, Template, Values, WrittenAddress, in_a_path};
use crate::text::{Name, listed};

pub const BY_PROMOTE: &str = "veridor map --promote";

/// `relocated` gives the path of a certificate or token file as the new file must write it.
pub fn promoted(
    map: &MapDocument,
    address: &WrittenAddress,
    relocated: &dyn Fn(&Template) -> String,
) -> GeneratedSuite {
    let declaration = &map.declaration;
    let mut by_subject: IndexMap<&Name, Vec<&Candidate>> = IndexMap::new();
    map.candidates.iter().for_each(|candidate| by_subject.entry(&candidate.subject).or_default().push(candidate));
    let routes: HashMap<&Name, &Route> = map.routes.iter().map(|route| (&route.subject, route)).collect();
    let rows: HashMap<&Name, &[MatrixCell]> = map.matrix.rows().map(|row| (&row[0].subject, row)).collect();
    let mut ids = Ids::default();
    let check = |(subject, candidates): (&Name, Vec<&Candidate>)| {
        let reasons = candidates.iter().map(|candidate| {
            format!(
                "{} as {}: {}.\n  Wrong if {}.",
                candidate.rule, candidate.identity, candidate.message, candidate.wrong_when
            )
        });
        let request = &routes[subject].request;
        json!({
            above("id"): reasons.collect::<Vec<_>>().join("\n"),
            "id": ids.for_subject(subject),
            "name": subject,
            GENERATED_BY: format!("veridor map: {}", candidates[0].rule),
            "request": {"method": request.method, "path": if request.path.as_written().is_empty() { "/" } else { request.path.as_written() }},
            "expect": expectations(routes[subject], rows[subject], &candidates, declaration),
        })
    };

    let identities =
        declaration.identities.iter().map(|(name, identity)| (&**name, explicit::identity(name, identity, relocated)));
    GeneratedSuite(json!({
        above(GENERATED_BY): format!("The candidates of a map of {}, as checks that `veridor run` can send.", declaration.file),
        GENERATED_BY: BY_PROMOTE,
        "target": explicit::target(&declaration.target, address, relocated),
        "identities": identities.collect::<Value>(),
        above("checks"): format!(
            "Each is a hypothesis, and fails as long as the target answers as it did. If that answer is intended, correct\n\
             the check or delete it. Then delete its {GENERATED_BY}, and move it into your suite."
        ),
        "checks": by_subject.into_iter().map(check).collect::<Value>(),
    }))
}

/// What the user must do to the environment, so that `run` sends what the map did.
pub fn before_running(draft: &GeneratedSuite, map: &MapDocument, values: &Values) -> Vec<String> {
    let (declaration, variables) = (&map.declaration, draft.variables());
    let in_paths = declaration.matrix.all_values().flat_map(|(_, value)| value).flat_map(Template::variables);
    let needs_encoding = |name: &&str| {
        variables.iter().any(|used| used == name)
            && values.get(name).is_some_and(|value| in_a_path(value.expose()) != value.expose())
    };
    let concealed =
        variables.iter().filter_map(|name| Some(format!("{name} (line {})", declaration.concealed.get(name)?)));
    let steps = [
        (
            "a check puts a variable into its path as it is, so for `run` percent-encode".to_owned(),
            listed(in_paths.filter(needs_encoding)),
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
) -> Map<String, Value> {
    let mut expect = Map::new();
    for cell in row {
        let own = || candidates.iter().filter(|candidate| candidate.identity == cell.identity);
        let crossed: Vec<&Name> = own().flat_map(|candidate| &candidate.markers).collect();
        // A list may be put right by leaving a row out, or by refusing it.
        let is_leaky_list = cell.access.is_served()
            && (cell.own_marker || !route.operation.trim_end_matches('/').ends_with('}'))
            && own().all(|candidate| !candidate.markers.is_empty());
        let mut expected = match cell.measured_access() {
            _ if is_leaky_list && !crossed.is_empty() => json!({"status": [cell.status, 401, 403, 404]}),
            _ if own().next().is_some() => json!({"access": Access::Refused}),
            Access::Unknown => continue,
            Access::Other => json!({"status": [cell.status]}),
            access => json!({"access": access}),
        };
        if !crossed.is_empty() {
            expected["excludes_marker"] = json!(crossed);
        }
        let explained: Vec<&Name> = cell.foreign_markers.iter().filter(|marker| !crossed.contains(marker)).collect();
        if !explained.is_empty() && own().next().is_none() && cell.access.is_served() {
            expected["allows_marker"] = json!(explained);
        }
        expect.insert(cell.identity.to_string(), expected);
    }
    // An exclusion needs a control: the owner's receiving the marker here, or else its marker_probe.
    for ((owner, identity), cell) in declaration.identities.iter().zip(row) {
        let is_excluded = |marker: &&Name| candidates.iter().any(|candidate| candidate.markers.contains(marker));
        let excluded: Vec<&Name> = identity.markers.iter().map(|marker| &marker.name).filter(is_excluded).collect();
        if !excluded.is_empty() && (cell.own_marker || identity.marker_probe.is_none()) {
            let expected = expect.entry(&**owner).or_insert(json!({}));
            expected.as_object_mut().map(|keys| keys.shift_remove("status"));
            (expected["access"], expected["contains_marker"]) = (json!(Access::Served), json!(excluded));
        }
    }
    // A check compares two identities at least.
    if let Some(unmeasured) = row.iter().find(|cell| !expect.contains_key(&*cell.identity)).filter(|_| expect.len() < 2)
    {
        expect.insert(unmeasured.identity.to_string(), json!({"access": Access::Served}));
    }
    expect
}
