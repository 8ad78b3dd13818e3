//! Resources at work: writes, and objects that are found or created.

use serde_json::json;

use crate::support::invoices::*;
use crate::support::store::{ID_PREFIX, Store};
use crate::support::{MARKER, Project, Reply, Server};

const CREATED: &str = r#"
resources:
  invoice:
    objects:
      - label: new
        owner: ann
        create: {request: {method: POST, path: /invoices, json: {note: "${marker:ann}"}}, capture: {id: $.id}}
        teardown: {method: DELETE, path: "/invoices/{id}"}
    operations:
      DELETE /invoices/{id}: {allow: owner}
      GET /invoices/{id}: {allow: owner}
"#;

#[test]
fn a_write_on_a_created_object_gets_a_fresh_one_for_each_identity_and_is_watched() {
    let store = Store::default();
    let (correct, flawed) = (store.clone(), store.clone());
    let server = Server::start(move |request| correct.answer(request));
    let project = Project::from_yaml(&server.url, &[IDENTITIES, CREATED]);
    project.never_shows(ID_PREFIX);
    project.run(&["--require-complete", "--require-clean-teardown"]).exits(0).prints("8/8 probes matched");
    assert_eq!(store.counts(), (4, 0));

    server.deploy(move |request| flawed.answer_and_delete_anyway(request));
    assert_eq!(
        project.run(&[]).exits(1).list("/findings", &["check_id", "rule"]),
        ["invoice/new/DELETE /invoices/{id}@bob#write VERIDOR-EFFECT-001"]
    );

    project.run(&["--only", "invoice/new/GET /invoices/{id}"]).exits(0).prints("3/3 probes matched");
    assert_eq!(store.counts(), (9, 0));
}

#[test]
fn a_write_on_a_fixture_follows_the_reads_and_is_sent_only_as_those_refused() {
    for (extra, by_ann) in
        [(", accept_unproven: one fixture", &[][..]), (", send_allowed: true", &["DELETE /invoices/1 Ann"])]
    {
        let server = Server::start(correct);
        let operations = ONLY_ANN_READS
            .replace("operations: {", &format!("operations: {{'DELETE /invoices/{{id}}': {{allow: owner{extra}}}, "));
        Project::from_yaml(&server.url, &[IDENTITIES, &operations]).run(&["--no-prove-liveness"]).exits(0);
        let read = "GET /invoices/1 Ann";
        let refused = [read, "DELETE /invoices/1 Bob", read, "DELETE /invoices/1 Anonymous", read];
        assert_eq!(traffic(&server)[3..], [&refused, by_ann].concat());
    }
}

#[test]
fn a_found_object_follows_a_reseed_and_its_absence_is_not_green() {
    let seeded = |id: Option<u32>| {
        move |request: &crate::support::Request| match id {
            _ if request.path == "/invoices" => {
                Reply::status(200).json(&json!([{"id": 3, "name": "other"}, {"id": id, "name": "test"}]))
            }
            Some(id) if request.path == format!("/invoices/{id}") || request.path == "/me" => correct(request),
            _ => Reply::status(404),
        }
    };
    let found = ONLY_ANN_READS
        .replace("values: {id: 1}", r#"find: {request: {path: /invoices}, capture: {id: "$[?@.name == 'test'].id"}}"#);
    let server = Server::start(seeded(Some(17)));
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &found]);
    project.run(&["--require-complete", "--read-only"]).exits(0);
    server.deploy(seeded(Some(18)));
    project.run(&["--require-complete"]).exits(0);
    project.drift(&["--since", "latest~1", "--fail-on-drift", "any"]).exits(0);
    server.deploy(seeded(None));
    project.run(&["--fail-on", "none"]).exits(3).prints("setup failed: invoice/anns#find");
}

#[test]
fn a_requests_origin_wins_over_its_identitys_and_that_over_the_base_url() {
    let [base, tenant, service] = [(); 3].map(|()| Server::start(correct));
    let project = Project::new(&edited(&base, |suite| {
        suite["target"]["origins"] = json!({"tenant": tenant.url, "service": format!("{}/v2/", service.url)});
        suite["identities"]["bob"]["origin"] = json!("tenant");
        add_check(suite, check("elsewhere", "GET", "/invoices/2"));
        suite["checks"][1]["request"]["origin"] = json!("service");
    }));
    project.run(&["--no-prove-liveness", "--jobs", "1"]).exits(0);
    assert_eq!(traffic(&base), ["GET /invoices/1 Ann", "GET /invoices/1 Anonymous"]);
    assert_eq!(traffic(&tenant), ["GET /invoices/1 Bob"]);
    assert_eq!(traffic(&service), ["Ann", "Bob", "Anonymous"].map(|who| format!("GET /v2/invoices/2 {who}")));
}

#[test]
fn values_stay_one_path_segment() {
    let server =
        Server::start(
            |request| if caller(request) == Caller::Ann { Reply::status(200).text(MARKER) } else { correct(request) },
        );
    let identities = IDENTITIES.replace(": {headers", ": {values: {org: 'a/b c'}, headers");
    let resources = ONLY_ANN_READS.replace("{id: 1}", "{id: 'x?y#z'}").replace("/invoices/", "/{caller.org}/");
    Project::from_yaml(&server.url, &[&identities, &resources]).run(&["--no-prove-liveness"]).exits(0);
    assert_eq!(server.requests()[0].path, "/a%2Fb%20c/x%3Fy%23z");
}

#[test]
fn a_mistake_in_a_resource_is_refused_with_its_cause() {
    let resources = ONLY_ANN_READS.replace("allow: owner", "allow: 'role:admin'");
    Project::from_yaml("http://127.0.0.1:1", &[IDENTITIES, &resources]).run(&[]).rejects("unknown role");
}
