//! Who is asking, and where: credentials in the query, revoked credentials, and origins that follow the base URL.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, BOB_TOKEN, Project, Reply, Request, Server};

const REVOKED_TOKEN: &str = "former-6b0d2f8a4c17e953";

fn by_query(request: &Request) -> Reply {
    let holds = |token: &str| request.path.ends_with(&format!("access_key={token}"));
    match (holds(ANN_TOKEN), holds(BOB_TOKEN)) {
        (true, _) => invoice(),
        (_, true) if request.path.starts_with("/me") => Reply::status(200),
        _ => Reply::status(403),
    }
}

#[test]
fn a_credential_in_the_query_has_a_control_and_can_be_dead() {
    let (server, project) = scene(by_query, |suite| {
        suite["identities"] = json!({
            "ann": {"query": {"access_key": ANN_TOKEN}, "marker": "${ANN_MARKER}"},
            "bob": {"query": {"access_key": "${BOB_TOKEN}"}, "liveness_probe": {"path": "/me"}},
        });
        suite["checks"][0]["request"]["path"] = json!("/invoices/1?view=full");
        suite["checks"][0]["expect"] = json!({"ann": {"status": 200}, "bob": {"status": 403}});
    });
    project.run(&["--require-complete"]).exits(0).warns("2 control requests");
    let control = server.requests().into_iter().rfind(|request| request.path.starts_with("/invoices")).unwrap().path;
    let made_up = control.strip_prefix("/invoices/1?view=full&access_key=").unwrap();
    assert!(made_up.len() == BOB_TOKEN.len() && ![ANN_TOKEN, BOB_TOKEN].contains(&made_up));

    project.set_secret("BOB_TOKEN", "expired-4d1e0c9a7b");
    assert_eq!(project.run(&[]).exits(3).reasons(), ["identity_dead"]);
}

#[test]
fn init_writes_an_identity_for_a_key_in_the_query() {
    let project = Project::empty();
    let description = json!({"openapi": "3.0.3", "security": [{"k": []}], "paths": {"/invoices": {"get": {}}},
        "components": {"securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "access_key"}}}});
    project.write("api.json", description.to_string());
    project.veridor(&["init", "--openapi", "api.json", "--output", "suite.json"]).exits(0);
    assert!(project.read_json("suite.json")["identities"]["outsider"]["query"]["access_key"].is_string());
}

#[test]
fn the_liveness_probe_of_an_identity_without_credentials_is_sent_too() {
    let (_server, project) =
        scene(correct, |suite| suite["identities"]["anonymous"]["liveness_probe"] = json!({"path": "/me"}));
    assert_eq!(project.run(&[]).exits(3).reasons(), ["identity_dead"]);
}

#[test]
fn a_revoked_credential_is_to_be_refused_everywhere_and_is_never_dead() {
    let former = json!({"headers": {"Authorization": format!("Bearer {REVOKED_TOKEN}")}, "revoked": true});
    let (server, by_checks) = scene(correct, |suite| suite["identities"]["former"] = former.clone());
    let by_resources = Project::from_yaml(&server.url, &[IDENTITIES, &format!("  former: {former}"), ONLY_ANN_READS]);
    for project in [by_checks, by_resources] {
        project.never_shows(REVOKED_TOKEN);
        server.deploy(correct);
        project.run(&["--require-complete"]).exits(0).prints("4/4 probes matched");
        assert_eq!(project.sql("SELECT liveness FROM identities WHERE identity = 'former'"), ["revoked"]);

        server.deploy(|request| match request.header("authorization") {
            Some(value) if value.ends_with(REVOKED_TOKEN) => Reply::status(200),
            _ => correct(request),
        });
        assert_eq!(project.run(&[]).exits(1).findings(), ["former vulnerable suspected VERIDOR-AUTHZ-001"]);
    }
}

#[test]
fn a_request_with_no_place_for_an_injected_value_is_not_sent() {
    let server = Server::start(|request| match (&*request.path, request.header("cookie")) {
        ("/signin", _) => {
            Reply::status(200).text(r#"<input name="guard" value="g-55e1a0c3">"#).header("Set-Cookie", "sid=s-91d2c7b4")
        }
        ("/me", Some("sid=s-91d2c7b4")) => Reply::status(200),
        _ => Reply::status(403),
    });
    let project = Project::from_yaml(
        &server.url,
        &["
identities:
  bob:
    liveness_probe: {path: /me}
    session:
      login: {method: POST, path: /signin, form: {user: bob}, expect_status: 200}
      establishes: {cookie: sid}
      capture: {guard: {from: html_input, name: guard}}
      inject: {form_field: guard, value: '${capture.guard}'}
sequences:
  - id: upload
    steps:
      - {as: bob, request: {method: POST, path: /files, body: hello}, expect: {status: 403}, accept_unproven: nobody may}"],
    );
    assert_eq!(project.run(&[]).exits(3).list("/probes", &["reason"]), ["no_place_to_inject"]);
    assert!(server.requests().iter().all(|request| request.path != "/files"));
}

#[test]
fn a_new_base_url_takes_its_own_origins_along_and_leaves_the_others() {
    let (moved, other) = (Server::start(correct), Server::start(correct));
    let bob_at = |origin: String| {
        move |suite: &mut Value| {
            suite["target"]["origins"] = json!({"tenant": origin});
            suite["identities"]["bob"]["origin"] = json!("tenant");
        }
    };
    let (old, project) = scene(correct, unedited);
    for host in ["acme.localhost", "localhost", "127.0.0.1"] {
        project.configure(&edited(&old, bob_at(old.url.replace("127.0.0.1", host))));
        project.run(&["--base-url", &moved.url]).exits(0);
    }
    assert_eq!(old.requests(), []);

    project.configure(&edited(&old, bob_at(other.url.clone())));
    let outcome = project.run(&["--base-url", &moved.url]).exits(0).prints(&other.url);
    assert_eq!(outcome.document["origins"], json!([other.url]));
    assert!(traffic(&other).contains(&"GET /invoices/1 Bob".to_owned()));

    project.mutate(&["--base-url", &moved.url]).prints(&other.url);

    other.take_requests();
    project.run(&["--origin", &format!("tenant={}", moved.url)]).exits(0).prints(&moved.url);
    assert_eq!(other.requests(), []);
    project.run(&["--origin", &format!("tennant={}", moved.url)]).rejects("tennant");
}

#[test]
fn a_revoked_identity_that_is_refused_like_an_outsider_needs_a_request_that_every_account_is_served() {
    let still_signed_in = |suite: &mut Value| suite["identities"]["bob"]["revoked"] = json!(true);
    let (server, project) = scene(correct, still_signed_in);
    project.run(&[]).exits(3).prints("its credentials may still work");

    project.configure(&edited(&server, |suite| {
        still_signed_in(suite);
        let expect = json!({"ann": {"status": 200}, "anonymous": {"status": 401}});
        add_check(suite, json!({"id": "me", "request": {"path": "/me"}, "expect": expect}));
    }));
    project.run(&[]).exits(1);
    server.deploy(|request| match caller(request) {
        Caller::Bob if request.path == "/me" => Reply::status(403),
        _ => correct(request),
    });
    project.run(&[]).exits(0);
}

#[test]
fn a_revoked_identity_whose_login_is_refused_passes_and_one_whose_login_breaks_does_not() {
    let session = json!({"login": {"method": "POST", "path": "/signin", "expect_status": 302}});
    let oauth2 =
        json!({"token_url": "/signin", "grant": "refresh_token", "client_id": "web", "refresh_token": REVOKED_TOKEN});
    for former in [json!({"revoked": true, "session": session}), json!({"revoked": true, "oauth2": oauth2})] {
        for (status, exit) in [(401, 0), (404, 3), (500, 3)] {
            let answer = move |request: &Request| {
                if request.path == "/signin" { Reply::status(status) } else { correct(request) }
            };
            let (_server, project) = scene(answer, |suite| suite["identities"]["former"] = former.clone());
            project.run(&["--retries", "0"]).exits(exit);
        }
    }
}
