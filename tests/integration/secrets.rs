//! Secrets that a user writes out, or repeats, reach the target and nothing else. `Project` does the searching.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::table::{CLOSED, Table};
use crate::support::{BOB_TOKEN, Project};

const SECRET: &str = "S3cr3tValue9f8e7d6c5b4a";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmVkLWJ5LW5vYm9keQ";

/// A leak, so that every kind of output has something to say about the request.
fn assert_sent_and_never_kept(secret: &str, edit: impl FnOnce(&mut Value)) {
    let (server, project) = scene(bob_gets(invoice()), edit);
    project.never_shows(secret);
    project.run(&["--sarif", "out.sarif", "--report", "html=out.html", "--report", "junit=out.xml"]).exits(1);
    assert!(format!("{:?}", server.requests()).contains(secret));
    project.veridor(&["plan", "--format", "json"]).exits(0);
    project.veridor(&["capsule", "--check", "invoice", "--output", "capsule.json"]).exits(0);
    project.veridor(&["baseline", "export", "latest", "--output", "base.json"]).exits(0);
    project.veridor(&["ledger", "export", "--output", "runs.jsonl"]).exits(0);
}

#[test]
fn a_header_is_a_secret_under_any_name_but_a_harmless_one() {
    let headers = json!({"X-Protection-Bypass": SECRET});
    assert_sent_and_never_kept(SECRET, |suite| suite["target"]["headers"] = headers.clone());
    assert_sent_and_never_kept(SECRET, |suite| suite["checks"][0]["request"]["headers"] = headers.clone());
    assert_sent_and_never_kept(SECRET, |suite| suite["identities"]["bob"]["headers"]["X-Gate"] = json!(SECRET));

    let (_server, project) =
        scene(bob_gets(invoice()), |suite| suite["target"]["headers"] = json!({"Accept": "text/csv"}));
    project.run(&[]).exits(1).prints("Accept: text/csv");
}

#[test]
fn a_value_in_a_query_or_a_body_is_a_secret_by_its_name_or_its_shape() {
    let graphql = format!("mutation {{ signIn(pwd: \"{SECRET}\") {{ id }} }}");
    for (secret, request) in [
        (SECRET, json!({"path": format!("/invoices/1?X-Amz-Signature={SECRET}")})),
        (SECRET, json!({"path": format!("/invoices/1?sig={SECRET}")})),
        (JWT, json!({"path": format!("/share/{JWT}")})),
        (JWT, json!({"method": "POST", "path": "/invoices/1", "json": {"proof": [JWT]}})),
        (SECRET, json!({"method": "POST", "path": "/invoices/1", "form": {"credential": SECRET}})),
        (SECRET, json!({"method": "POST", "path": "/graphql", "json": {"query": graphql}})),
    ] {
        assert_sent_and_never_kept(secret, |suite| suite["checks"][0]["request"] = request);
    }
}

#[test]
fn a_secret_in_an_operations_key_stays_out_of_its_id() {
    assert_sent_and_never_kept(SECRET, |suite| {
        suite["resources"] = json!({"invoice": {"objects": {"label": "anns", "owner": "ann", "values": {"id": 1}},
            "operations": {format!("GET /invoices/{{id}}?access_token={SECRET}"): {"allow": "owner"}}}})
    });
}

#[test]
fn a_known_secret_is_masked_wherever_it_recurs() {
    assert_sent_and_never_kept(BOB_TOKEN, |suite| {
        suite["checks"][0]["name"] = json!(format!("as {BOB_TOKEN}"));
        add_check(suite, check(&format!("with-{BOB_TOKEN}"), "GET", &format!("/share/{BOB_TOKEN}")));
    });
    let (_server, project) = scene(correct, unedited);
    project
        .run(&[
            "--label",
            &format!("again with {BOB_TOKEN}"),
            "--env",
            &format!("of-{BOB_TOKEN}"),
            "--branch",
            BOB_TOKEN,
        ])
        .exits(0);
    assert!(project.sql("SELECT label FROM runs")[0].starts_with("again with "));
}

#[test]
fn a_maps_value_is_a_secret_by_its_name() {
    let table = Table::new(&[CLOSED, ("GET /share/{jwt}", "")]);
    table.project.never_shows(SECRET);
    table.configure(|file| file["matrix"]["values"]["jwt"] = json!(SECRET));
    table.map(&["--matrix", "base.json", "--promote", "stubs.yaml"]).exits(0);
    assert!(table.take_traffic().contains(&format!("GET /share/{SECRET} ann")));
}

#[cfg(unix)]
#[test]
fn the_ledger_its_side_files_and_exports_are_their_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    project.veridor(&["ledger", "export", "--output", "ledger.jsonl"]).exits(0);
    project.veridor(&["ledger", "import", "ledger.jsonl", "--ledger", "ledger.copy"]).exits(0);
    // The side files exist while the ledger is open.
    let reader = project.ledger();
    reader.query_row("SELECT count(*) FROM runs", [], |_| Ok(())).unwrap();
    let is_of_a_ledger = |file: &std::path::PathBuf| file.file_name().unwrap().to_string_lossy().starts_with("ledger.");
    let files: Vec<_> = project.files().into_iter().filter(is_of_a_ledger).collect();
    assert!(files.len() >= 5, "{files:?}");
    for file in files {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", file.display());
    }
}

#[test]
fn no_digest_is_recorded_in_a_public_repository() {
    let digests = |prepare: &dyn Fn(&Project)| {
        let (_server, project) = scene(correct, unedited);
        prepare(&project);
        project.run(&[]).exits(0);
        project.sql("SELECT count(sha256) > 0 FROM probes").remove(0)
    };
    let on_github = |is_private: bool| {
        move |project: &Project| {
            project.write("event.json", json!({"repository": {"private": is_private}}).to_string());
            project.set("GITHUB_EVENT_PATH", "event.json");
        }
    };
    let on_gitlab = |project: &Project| project.set("CI_PROJECT_VISIBILITY", "public");
    assert_eq!([digests(&on_github(true)), digests(&on_github(false)), digests(&on_gitlab)], ["1", "0", "0"]);
}

#[test]
fn an_id_keeps_what_is_no_secret() {
    const ORG: &str = "507f1f77bcf86cd799439011";
    let id = format!("GET /orgs/{ORG}/issues?projectKey=PROJ1");
    let (_server, project) = scene(correct, |suite| {
        suite["target"]["headers"] = json!({"X-Org-Id": ORG});
        suite["checks"][0]["id"] = json!(id);
    });
    assert_eq!(project.run(&[]).exits(0).list("/probes", &["check_id"])[0], id);
}
