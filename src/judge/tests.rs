//! What must hold for the judge as a whole. The table for each rule is in that rule's file.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::gate::Ending;
use crate::ledger::{ProbeEvent, Role};
use crate::observation::{Access, Channel, Observation, Reason, Sighting};
use crate::suite::Declaration;

#[test]
fn a_fingerprint_never_changes() {
    let cell = Cell::new(&"invoice-tenant-isolation".into(), &"other_tenant".into());
    assert_eq!(finding::fingerprint(&cell, Verdict::Vulnerable), "e3c72689deb3ae21");
}

const STATUSES: [u16; 10] = [200, 204, 302, 401, 403, 404, 408, 429, 500, 503];

fn declaration(expectation: &serde_json::Value) -> Declaration {
    let at = [1, 1, 1];
    let identity = |shape: Option<usize>, markers| json!({"headers": {}, "credential_headers": [], "shape": shape, "markers": markers, "at": at});
    serde_json::from_value(json!({
        "file": "veridor.json",
        "target": {"timeout_seconds": 1, "max_body_bytes": 1, "bypass_cache": true, "digests": true},
        "identities": {"ann": identity(Some(0), json!([{"name": "ann", "value": "${M}"}])), "bob": identity(Some(0), json!([]))},
        "checks": [{"id": "c", "request": {"method": "GET", "path": "/"}, "expect": {
            "ann": {"status": [200], "contains_marker": ["ann"], "at": at},
            "bob": expectation,
        }}],
    }))
    .unwrap()
}

fn event(identity: &str, attempt: u32, status: Option<u16>, access: Access, saw_marker: bool) -> ProbeEvent {
    let sighting = Sighting { marker: "ann".into(), owner: "ann".into(), channel: Channel::Body };
    ProbeEvent {
        role: Role::Check,
        subject: "c".into(),
        identity: identity.into(),
        stands_for: None,
        occasion: None,
        method: "GET".into(),
        path: "/".into(),
        request_version: 0,
        attempt,
        observation: Observation {
            status,
            access,
            scan_complete: status.is_some(),
            sightings: Vec::from_iter(saw_marker.then_some(sighting)),
            ..Observation::unanswered(Reason::Timeout)
        },
    }
}

#[test]
fn no_unanswered_probe_matches_whatever_was_declared() {
    let declared = (
        prop::sample::subsequence(STATUSES.to_vec(), 0..=STATUSES.len()),
        prop::option::of(any::<bool>()),
        any::<bool>(),
    );
    let attempts =
        prop::collection::vec((prop::option::of(prop::sample::select(STATUSES.to_vec())), any::<bool>()), 0..4);
    let config = ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |((status, served, excludes) in declared, attempts in attempts, prove_liveness: bool)| {
        let declaration = declaration(&json!({
            "status": status,
            "access": served.map(|served| if served { "served" } else { "refused" }),
            "excludes_marker": if excludes { vec!["ann"] } else { vec![] },
            "at": [1, 1, 1],
        }));
        let mut evidence = Evidence::default();
        evidence.add(event("ann", 1, Some(200), Access::Served, true));
        for (attempt, (status, saw_marker)) in (1..).zip(&attempts) {
            evidence.add(event("bob", attempt, *status, Access::Unknown, *saw_marker));
        }
        let judgement = judge(&Selection::new(&declaration, None), &evidence, prove_liveness, NaiveDate::MIN);
        let leaked = excludes && attempts.iter().any(|(_, saw_marker)| *saw_marker);
        let verdicts: Vec<_> = judgement.findings.iter().map(|finding| (&*finding.cell.identity, finding.verdict)).collect();
        prop_assert_eq!(verdicts, [("bob", if leaked { Verdict::Vulnerable } else { Verdict::Inconclusive })]);

        let flags = GateFlags { fail_on: FailOn::None, allow_unmeasured: true, ..GateFlags::DEFAULT };
        prop_assert_eq!(decide(&judgement, None, flags, Ending::Completed).exit_code, crate::exit::Exit::NotMeasured);
    });
}
