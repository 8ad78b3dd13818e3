//! `veridor capsule`, and `veridor verify` on what it wrote.

use serde_json::{Value, json};

use crate::demo::{demo_project, policy, serve};
use crate::support::app::App;
use crate::support::invoices::*;
use crate::support::past::{outage, refused};
use crate::support::{
    ANN_TOKEN, BOB_TOKEN, MARKER, Outcome, Project, Reply, Request, Server, free_port, in_repository,
    saved_in_other_ways,
};

/// Made with the configuration deleted, and handed to the receiver with each variable that the sender had.
pub fn hand_over(sender: &Project, receiver: &Project, flags: &[&str]) -> Value {
    ["veridor.json", "veridor.yaml"].iter().for_each(|name| _ = std::fs::remove_file(sender.path(name)));
    sender.veridor(&[&["capsule", "--output", "proof.json"], flags].concat()).exits(0);
    receiver.write("proof.json", sender.read("proof.json"));
    sender.read_json("proof.json")
}

pub fn set_prefixed(project: &Project, capsule: &Value) {
    for name in capsule["variables"].as_array().unwrap().iter().map(|variable| variable["name"].as_str().unwrap()) {
        project.set(name, &project.variable(name.strip_prefix("VERIDOR_").unwrap()));
    }
}

/// By `identity` and `kind` alone, as a program would.
pub fn set_demo_variables(project: &Project) {
    for variable in project.read_json("proof.json")["variables"].as_array().unwrap() {
        let source = match (variable["identity"].as_str().unwrap(), variable["kind"].as_str().unwrap()) {
            ("invoice_owner", "credential") => "ANN",
            ("invoice_owner", "marker") => "ANN_MARKER",
            ("other_tenant", "credential") => "BOB",
            other => panic!("{other:?} is not needed"),
        };
        project.set(variable["name"].as_str().unwrap(), &project.variable(source));
    }
}

fn verify(project: &Project, url: &str) -> Outcome {
    project.veridor(&["verify", "proof.json", "--base-url", url, "--retries", "0"])
}

fn assert_three_answers_on_the_demo(receiver: &Project, flaw: &str) {
    let (_flawed, url) = serve(receiver, &["--flaw", flaw]);
    verify(receiver, &url).exits(1).prints("\nCONFIRMED (exit 1)");
    let (_fixed, url) = serve(receiver, &[]);
    verify(receiver, &url).exits(0).prints("\nNOT_REPRODUCED (exit 0)");
    verify(receiver, &format!("http://127.0.0.1:{}", free_port())).exits(2).prints("\nINCONCLUSIVE (exit 2)");
}

#[test]
fn the_demos_finding_is_confirmed_not_reproduced_and_inconclusive_on_another_ledger() {
    let (sender, receiver) = (demo_project(), demo_project());
    sender.write("veridor.json", std::fs::read(in_repository("fixtures/veridor.demo.json")).unwrap());
    let (_server, url) = serve(&sender, &["--vulnerable"]);
    sender.run(&["--base-url", &url]).exits(1);
    let capsule = hand_over(&sender, &receiver, &["--check", "invoice-tenant-isolation"]);
    assert_eq!((capsule["checks"].as_array().unwrap().len(), &capsule["identities"]["admin"]), (1, &Value::Null));
    verify(&receiver, &url)
        .rejects("unset or empty")
        .warns("VERIDOR_OTHER_TENANT_AUTHORIZATION: a credential of other_tenant (headers.Authorization: Bearer …)");

    set_demo_variables(&receiver);
    assert_three_answers_on_the_demo(&receiver, "cross-tenant-read");
    receiver.veridor(&["verify", "proof.json", "--json", "out.json"]).exits(1);
    assert_eq!(receiver.read_json("out.json")["verdict"], "CONFIRMED");
    assert_eq!(receiver.sql("SELECT verb, exit_code FROM runs"), ["verify 1", "verify 0", "verify 2", "verify 1"]);
    assert!(!receiver.path(".veridor/latest.json").exists());
    assert_eq!(
        receiver.sql("SELECT (SELECT count(*) FROM transitions), (SELECT count(*) FROM finding_periods)"),
        ["0 0"]
    );
    receiver.veridor(&["drift", "--since", "1h"]).prints("no run in this period");
}

#[test]
fn so_is_a_sequence_and_a_field_at_a_single_origin_but_not_a_check_across_origins() {
    for (flaw, check) in [("own-role", "own-role"), ("hidden-field", "budget")] {
        let (sender, receiver) = (demo_project(), demo_project());
        let (_server, url) = serve(&sender, &["--flaw", flaw, "--flaw", "list-leak"]);
        sender.write("veridor.yaml", policy().replace("8765", url.rsplit(':').next().unwrap()));
        let checks = sender.run(&[]).exits(1).list("/findings", &["check_id"]);
        let listed = checks.iter().find(|id| id.starts_with("invoice")).unwrap();
        sender.veridor(&["capsule"]).rejects("findings on several checks");
        sender.veridor(&["capsule", "--check", listed]).rejects("go to several origins");
        let capsule = hand_over(&sender, &receiver, &["--check", check]);
        assert!(capsule["target"]["base_url"].as_str().unwrap().contains("acme.localhost"));
        set_prefixed(&receiver, &capsule);
        assert_three_answers_on_the_demo(&receiver, flaw);
    }
}

/// A capsule of bob's receiving ann's invoice, in a project that has its variables.
pub fn leak_capsule(edit: impl FnOnce(&mut Value)) -> (Server, Project) {
    let (server, project) = scene(bob_gets(invoice()), edit);
    project.run(&["--allow-commands"]).exits(1);
    set_prefixed(&project, &hand_over(&project, &project, &[]));
    server.take_requests();
    (server, project)
}

#[test]
fn verify_does_not_write_over_the_receivers_configuration() {
    let (server, project) = leak_capsule(unedited);
    project.configure(&suite(&server.url));
    project.veridor(&["verify", "proof.json", "--json", "veridor.json"]).rejects("would overwrite the configuration");
    assert!(server.requests().is_empty());
}

#[test]
fn doubt_is_inconclusive() {
    let (server, project) = leak_capsule(|suite| suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"}));
    let ann_gets = |reply: Reply| {
        move |request: &Request| if caller(request) == Caller::Ann { reply.clone() } else { correct(request) }
    };
    let answer = |handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>| {
        server.deploy(handler);
        verify(&project, &server.url)
    };
    answer(Box::new(bob_gets(Reply::status(403)))).exits(0);
    answer(Box::new(bob_gets(refused().text(MARKER)))).exits(1);
    answer(Box::new(bob_gets(outage()))).exits(2).prints("1 inconclusive probe");
    answer(Box::new(bob_gets(refused().cut()))).exits(2);
    answer(Box::new(bob_gets(Reply::status(200)))).exits(2).prints("not as claimed, and not as declared either");
    answer(Box::new(|_| Reply::status(200))).exits(2);
    answer(Box::new(ann_gets(refused()))).exits(2);
    answer(Box::new(ann_gets(Reply::status(200)))).exits(2).prints("no control showed the marker ann");
    project.set("VERIDOR_BOB_TOKEN", "expired-4d1e0c9a7b");
    answer(Box::new(correct)).exits(2).prints("bob is dead");
}

#[test]
fn it_carries_the_request_that_proved_an_identity_live_and_the_markers_control() {
    let hides_401 = |request: &Request| if caller(request) == Caller::Stranger { refused() } else { correct(request) };
    let (server, project) = leak_capsule(|suite| {
        *expectation(suite, "ann") = json!({"status": 200});
        suite["identities"]["ann"]["marker_probe"] = json!({"path": "/notes"});
        suite["identities"]["bob"]["marker"] = json!("${BOB_MARKER}");
        suite["identities"]["bob"]["values"] = json!({"unused": "${ANN_TOKEN}"});
        add_check(
            suite,
            json!({"id": "me", "request": {"path": "/me"}, "expect": {"bob": {"status": 200}, "anonymous": {"status": 401}}}),
        );
    });
    let identities = &project.read_json("proof.json")["identities"];
    assert_eq!(
        identities["bob"],
        json!({"headers": {"Authorization": "Bearer ${VERIDOR_BOB_TOKEN}"}, "liveness_probe": {"method": "GET", "path": "/me"}})
    );
    assert_eq!(identities["ann"]["marker_probe"]["path"], "/notes");
    server.deploy(hides_401);
    verify(&project, &server.url).exits(0);

    let (server, without_proof) = leak_capsule(unedited);
    server.deploy(hides_401);
    verify(&without_proof, &server.url).exits(2).prints("1 unproven refusal");
}

#[test]
fn a_token_command_or_a_login_elsewhere_becomes_a_plain_credential() {
    let provider =
        Server::start(|_| Reply::status(200).json(&json!({"access_token": ANN_TOKEN, "token_type": "bearer"})));
    let (server, project) = scene(bob_gets(invoice()), |suite| {
        suite["identities"]["ann"] = json!({"marker": MARKER, "oauth2": {"token_url": provider.url, "grant": "client_credentials", "client_id": "id", "client_secret": "client-secret-text"}});
        suite["identities"]["bob"] = json!({"token": {"command": ["echo", BOB_TOKEN]}});
        suite["checks"][0]["request"]["path"] = json!("/invoices/${ID}?api_key=query-secret-text");
        suite["checks"][0]["name"] = json!("costs ${PRICE}");
    });
    ["client-secret-text", "query-secret-text"].iter().for_each(|secret| project.never_shows(secret));
    project.set_secret("ID", "private-invoice-id");
    project.run(&["--allow-commands"]).exits(1);
    let capsule = Outcome { document: hand_over(&project, &project, &[]), ..project.veridor(&["log"]) };
    assert_eq!(
        capsule.list("/variables", &["name", "identity", "kind"]),
        [
            "VERIDOR_ANN_AUTHORIZATION ann credential",
            "VERIDOR_ANN_MARKER ann marker",
            "VERIDOR_BOB_AUTHORIZATION bob credential",
            "VERIDOR_ID - value",
            "VERIDOR_INVOICE_API_KEY - value"
        ]
    );
    provider.take_requests();
    capsule
        .list("/variables", &["name"])
        .iter()
        .zip([ANN_TOKEN, MARKER, BOB_TOKEN, "1", "k"])
        .for_each(|(name, value)| project.set(name, value));
    verify(&project, &server.url).exits(1);
    assert_eq!(provider.requests(), []);
}

#[test]
fn a_check_on_a_created_object_brings_its_setup_and_teardown() {
    let (server, project) = scene(correct, |suite| {
        suite["identities"]["ann"]["marker"] = json!("auto");
        suite["checks"][0]["uses"] = json!("make");
        suite["checks"][0]["request"]["path"] = json!("/invoices/${id}");
        let create = json!({"role": "setup", "as": "ann", "request": {"method": "POST", "path": "/invoices", "json": {"note": "${marker:ann}"}}, "capture": {"id": "$.id"}});
        suite["sequences"] = json!([{"id": "make", "steps": [create], "teardown": [{"as": "ann", "request": {"method": "DELETE", "path": "/invoices/${id}"}}]}]);
    });
    let stored = std::sync::Mutex::new(String::new());
    server.deploy(move |request| match (&*request.method, caller(request)) {
        ("POST", _) => {
            request.body.clone_into(&mut stored.lock().unwrap());
            Reply::status(201).json(&json!({"id": 7}))
        }
        (_, Caller::Ann | Caller::Bob) => Reply::status(200).text(&stored.lock().unwrap()),
        _ => Reply::status(401),
    });
    project.run(&[]).exits(1);
    set_prefixed(&project, &hand_over(&project, &project, &[]));
    server.take_requests();
    verify(&project, &server.url).exits(1);
    assert_eq!(
        traffic(&server).iter().filter(|line| !line.starts_with("GET")).collect::<Vec<_>>(),
        ["POST /invoices Ann", "DELETE /invoices/7 Ann"]
    );
}

#[test]
fn it_reads_the_same_however_it_was_saved_and_needs_a_finding() {
    let (server, project) = leak_capsule(unedited);
    for saved in saved_in_other_ways(&project.read("proof.json")) {
        project.write("proof.json", saved);
        verify(&project, &server.url).exits(1);
    }
    project.veridor(&["capsule", "--check", "invoce"]).rejects("its findings are on invoice as bob");
    project.veridor(&["capsule", "--identity", "ann"]).rejects("no such finding");
    project.configure(&edited(&server, unedited));
    server.deploy(correct);
    project.veridor(&["verify"]).exits(0).prints("3/3 probes matched");
    project.veridor(&["capsule"]).rejects("name a run that has one");
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_form_login_on_gitea_gives_all_three_answers() {
    let gitea = App::start("gitea");
    let (sender, receiver, url) = (gitea.project(), gitea.project(), gitea.variables()["BASE_URL"].clone());
    sender.write("veridor.yaml", crate::gitea::FORM_LOGINS);
    gitea.script("open");
    let check = sender.run(&[]).exits(1).list("/findings", &["check_id"]).remove(0);
    let capsule = hand_over(&sender, &receiver, &["--check", &check]);
    set_prefixed(&receiver, &capsule);
    receiver.veridor(&["verify", "proof.json"]).rejects("POST /user/login");
    verify(&receiver, &url).exits(1).prints("CONFIRMED");
    gitea.script("close");
    verify(&receiver, &url).exits(0).prints("NOT_REPRODUCED");
    drop(gitea);
    verify(&receiver, &url).exits(2).prints("INCONCLUSIVE");
}

#[test]
fn a_redirect_or_a_bad_request_is_no_refusal() {
    let (server, project) = leak_capsule(|suite| suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"}));
    for status in [302, 400, 422] {
        server.deploy(bob_gets(Reply::status(status)));
        verify(&project, &server.url).exits(2).prints("not as claimed, and not as declared either");
    }
}

#[test]
fn a_claim_about_a_made_up_credential_needs_that_answer() {
    let strangers_get = |reply: Reply| {
        move |request: &Request| if caller(request) == Caller::Stranger { reply.clone() } else { correct(request) }
    };
    let (server, project) = scene(strangers_get(invoice()), |suite| {
        suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
    });
    project.run(&[]).exits(1);
    set_prefixed(&project, &hand_over(&project, &project, &["--identity", "(fabricated)"]));
    verify(&project, &server.url).exits(1);
    server
        .deploy(move |request| if request.path == "/me" { correct(request) } else { strangers_get(outage())(request) });
    verify(&project, &server.url).exits(2).prints("made-up credential was not answered");
    server.deploy(correct);
    verify(&project, &server.url).exits(0);
}

#[test]
fn a_write_to_an_object_that_the_target_lacks_is_not_called_fixed() {
    let deletes = |request: &Request| {
        if request.method == "DELETE" && caller(request) == Caller::Bob { Reply::status(204) } else { correct(request) }
    };
    let lacks_it = |request: &Request| match correct(request) {
        _ if caller(request) == Caller::Ann && request.path != "/me" => refused(),
        reply => reply,
    };
    let with_read = "'GET /invoices/{id}': {allow: owner}, ";
    for read in [with_read, ""] {
        let server = Server::start(deletes);
        let resource = ONLY_ANN_READS.replace("'GET /invoices/{id}'", &format!("{read}'DELETE /invoices/{{id}}'"));
        let project = Project::from_yaml(&server.url, &[IDENTITIES, &resource]);
        project.run(&[]).exits(1);
        set_prefixed(&project, &hand_over(&project, &project, &[]));
        verify(&project, &server.url).exits(1);
        server.deploy(lacks_it);
        verify(&project, &server.url).exits(2).prints("may only lack the object");
        server.deploy(correct);
        verify(&project, &server.url).exits(if read.is_empty() { 2 } else { 0 });
    }
}

#[test]
fn a_target_that_serves_everyone_one_page_confirms_nothing() {
    let object = || Reply::status(200).json(&json!({"id": 1}));
    let flawed = move |request: &Request| match caller(request) {
        Caller::Ann | Caller::Bob => object(),
        _ => correct(request),
    };
    let (server, project) = scene(flawed, |suite| {
        suite["checks"][0]["expect"] =
            json!({"ann": {"status": 200, "contains_fields": {"/id": 1}}, "bob": {"status": 404}});
    });
    project.run(&[]).exits(1);
    set_prefixed(&project, &hand_over(&project, &project, &[]));
    verify(&project, &server.url).exits(1);
    server.deploy(|_| Reply::status(200).text("<html>"));
    verify(&project, &server.url).exits(2);
}

#[test]
fn a_value_is_secret_by_where_it_is_used_and_a_number_stays_one() {
    let server = Server::start(|request| match &*request.path {
        "/login" => Reply::status(200).header("Set-Cookie", "sid=1"),
        _ => Reply::status(200),
    });
    let login = json!({"method": "POST", "path": "/login", "expect_status": 200,
        "json": {"user": "{caller.who}", "pin": "{caller.n}", "passwd": 987_654_321, "remember": 1}});
    let project = Project::new(&json!({
        "target": {"base_url": server.url},
        "identities": {"nobody": {"headers": {}, "values": {"k": "none-at-all", "id": 7}}, "bob": {"session": {"login": [login]}, "values": {"who": "plain-pass-text", "n": 24_681_357, "k": "plain-key-text", "id": 7}}},
        "checks": [{"id": "c", "request": {"path": "/a/{caller.id}?api_key={caller.k}"}, "expect": {"bob": {"status": 404}, "nobody": {"status": 200}}}],
    }));
    ["plain-pass-text", "plain-key-text", "987654321", "24681357"]
        .iter()
        .for_each(|secret| project.never_shows(secret));
    project.run(&[]).exits(1);
    let sent = server.requests();
    assert_eq!(
        sent.iter().find(|request| request.path == "/login").unwrap().body,
        r#"{"user":"plain-pass-text","pin":24681357,"passwd":987654321,"remember":1}"#
    );
    assert!(sent.iter().any(|request| request.path == "/a/7?api_key=plain-key-text"));
    assert_eq!(hand_over(&project, &project, &[])["identities"]["bob"]["values"]["id"], 7);
}
