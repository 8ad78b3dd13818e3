//! Explains why probes are unproven, and what to add to the suite to prove them.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::history::RunDocument;
use crate::judge::Unproven;
use crate::suite::Check;
use crate::text::{Name, listed};

/// One line for each identity that lacks a proof of life, and one for each way in which checks lack a twin.
pub fn lines(document: &RunDocument) -> Vec<String> {
    let mut by_identity: IndexMap<&Name, Vec<&Name>> = IndexMap::new();
    let mut by_remedy: IndexMap<&String, IndexMap<&Name, Vec<&Name>>> = IndexMap::new();
    for Unproven { cell, lacks_proof_of_life, lacks_twin } in &document.liveness.unproven {
        if *lacks_proof_of_life {
            by_identity.entry(&cell.identity).or_default().push(&cell.subject);
        }
        if let Some(remedy) = lacks_twin {
            by_remedy.entry(remedy).or_default().entry(&cell.subject).or_default().push(&cell.identity);
        }
    }
    let checks: HashMap<&Name, &Check> =
        if by_remedy.is_empty() { HashMap::new() } else { document.declaration.checks_by_id() };
    let refusals = |(id, identities): (&&Name, &Vec<&Name>)| {
        let line =
            checks.get(*id).and_then(|check| check.expect.get(identities[0])).map_or(0, |expected| expected.at.line);
        format!(
            "{id} as {} ({}:{line})",
            identities.iter().map(|name| &***name).collect::<Vec<_>>().join(" and "),
            document.declaration.file
        )
    };
    let of_identities = by_identity
        .iter()
        .map(|(identity, checks)| format!("{identity} on {}: {}", listed(checks), proof_of_life(document, identity)));
    let of_checks =
        by_remedy.iter().map(|(remedy, checks)| format!("{}: {remedy}", listed(checks.iter().map(refusals))));
    of_identities.chain(of_checks).collect()
}

pub fn remedies_for(document: &RunDocument, unproven: &Unproven) -> Vec<String> {
    let of_identity = unproven.lacks_proof_of_life.then(|| proof_of_life(document, &unproven.cell.identity));
    of_identity.into_iter().chain(unproven.lacks_twin.clone()).collect()
}

fn proof_of_life(document: &RunDocument, name: &Name) -> String {
    const PROOF: &str = r#""liveness_probe": {"method": "GET", "path": "/a/path/that/needs/its/credentials"}"#;
    let identity_status = document.liveness.identities.iter().find(|identity_status| identity_status.identity == *name);
    let cause = identity_status
        .and_then(|identity_status| identity_status.cause.as_deref())
        .unwrap_or("a dead credential would match too");
    match document.declaration.identities.get(name).filter(|identity| !identity.revoked) {
        Some(identity) => {
            format!("{cause}. Prove it at {}:{} with {PROOF}", document.declaration.file, identity.at.line)
        }
        None => cause.to_owned(),
    }
}
