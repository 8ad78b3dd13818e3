//! Each thing that a stranger's capsule could try is refused before anything is sent.

use serde_json::{Value, json};

use crate::capsules::leak_capsule;
use crate::support::invoices::{correct, unedited};
use crate::support::{Outcome, Project, Server};

struct Receiver {
    target: Server,
    elsewhere: Server,
    project: Project,
    clean: Value,
}

impl Receiver {
    fn new() -> Self {
        let (target, project) = leak_capsule(unedited);
        let elsewhere = Server::start(correct);
        // Whatever is not loopback would go to this server of the test's own, even with a guard gone.
        project.set("ALL_PROXY", &elsewhere.url);
        project.set_secret("CLOUD_KEY", "cloud-key-of-the-receiver");
        project.write("secret.txt", "text");
        Self { clean: project.read_json("proof.json"), target, elsewhere, project }
    }

    fn verify(&self, pointer: &str, value: Value, flags: &[&str]) -> Outcome {
        let mut capsule = self.clean.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        capsule.pointer_mut(parent).unwrap()[key] = value;
        self.project.write("proof.json", capsule.to_string());
        self.project.veridor(&[&["verify", "proof.json", "--retries", "0"], flags].concat())
    }

    #[track_caller]
    fn rejects(&self, pointer: &str, value: Value, flags: &[&str], cause: &str) {
        assert_eq!(self.verify(pointer, value, flags).rejects(cause).stdout, "");
        assert_eq!((self.target.requests(), self.elsewhere.requests()), (vec![], vec![]));
    }

    #[track_caller]
    fn always_refuses(&self, pointer: &str, value: Value, cause: &str) {
        self.rejects(pointer, value, &["--base-url", &self.target.url], cause);
    }
}

#[test]
fn an_environment_variable_outside_its_own() {
    let receiver = Receiver::new();
    for (pointer, value) in [
        ("/checks/0/request/path", json!("/x?k=${CLOUD_KEY}")),
        ("/checks/0/request/json", json!({"${ CLOUD_KEY }": 1})),
        ("/identities/bob/headers/Authorization", json!("Bearer ${CLOUD_KEY}")),
        ("/identities/ann/marker", json!("${CLOUD_KEY}")),
        ("/target/headers", json!({"X": "${NOT_SET}"})),
        ("/target/denied_when", json!({"body_contains": "${VERIDOR_LEDGER}"})),
    ] {
        receiver.always_refuses(pointer, value, "reads environment variables other than VERIDOR_*");
    }
}

#[test]
fn a_variable_in_what_is_shown_and_stored() {
    let receiver = Receiver::new();
    receiver.verify("/target/environment", json!("${VERIDOR_BOB_TOKEN}"), &[]).exits(1);
    receiver.target.take_requests();
    receiver.rejects("/target/base_url", json!("${VERIDOR_BOB_TOKEN}"), &[], "names no target");
    receiver.always_refuses("/target/origins", json!({"a": "http://${VERIDOR_BOB_TOKEN}.test"}), "another origin");
}

#[test]
fn a_local_file_or_a_command() {
    let receiver = Receiver::new();
    for (pointer, value) in [
        ("/identities/bob", json!({"token": {"file": "secret.txt"}})),
        ("/identities/bob", json!({"token": {"file": "absent.txt"}})),
        ("/identities/bob", json!({"token": {"command": ["touch", "ran"]}})),
        ("/identities/bob", json!({"<<": {"token": {"command": ["touch", "ran"]}}})),
        ("/identities/bob/client_cert", json!({"cert_file": "secret.txt", "key_file": "secret.txt"})),
        ("/target/ca_file", json!("secret.txt")),
    ] {
        receiver.verify(pointer, value.clone(), &["--allow-commands"]).exits(2);
        let cause = if value.get("<<").is_some() { "proof.json: " } else { "reads a local file or runs a command" };
        receiver.always_refuses(pointer, value, cause);
    }
    assert!(!receiver.project.path("ran").exists());
}

#[test]
fn any_origin_but_the_target() {
    let receiver = Receiver::new();
    let url = &receiver.elsewhere.url;
    for (pointer, value) in [
        ("/target/origins", json!({"other": url})),
        (
            "/identities/bob",
            json!({"oauth2": {"token_url": url, "grant": "client_credentials", "client_id": "${VERIDOR_BOB_TOKEN}"}}),
        ),
        ("/identities/bob", json!({"session": {"login": [{"url": url, "expect_status": 200}]}})),
    ] {
        receiver.always_refuses(pointer, value, "sends to another origin than its target");
    }
    receiver.always_refuses("/checks/0/request/path", json!(url), "the path is a whole URL");
    receiver.always_refuses("/checks/0/request/headers", json!({"Host": "other.test"}), "cannot be set");
}

#[test]
fn without_a_base_url_a_write_or_a_target_that_is_not_loopback() {
    let receiver = Receiver::new();
    receiver.rejects("/target/base_url", json!("http://api.example.test"), &[], "is not loopback");
    let delete = json!({"method": "DELETE", "path": "/invoices/1", "safe": true});
    for (pointer, value) in [
        ("/checks/0/request", delete.clone()),
        ("/identities/bob/liveness_probe", delete.clone()),
        (
            "/sequences",
            json!([{"id": "s", "steps": [{"as": "ann", "role": "setup", "request": {"path": "/me"}}], "teardown": [{"as": "ann", "request": delete}]}]),
        ),
        (
            "/identities/bob",
            json!({"oauth2": {"token_url": "/token", "grant": "client_credentials", "client_id": "a"}}),
        ),
        ("/target/headers", json!({"X-HTTP-Method-Override": "DELETE"})),
        (
            "/identities/bob/session",
            json!({"login": [{"path": "/login", "expect_status": 200}], "inject": {"header": "X-HTTP-Method", "value": "DELETE"}}),
        ),
        ("/checks/0/request/path", json!("/invoices/1?a=b&_%6Dethod=DELETE")),
        ("/checks/0/request/form", json!({"_method": "DELETE"})),
    ] {
        receiver.rejects(pointer, value, &[], "would send writes to a target of its own choice");
    }
    receiver.verify("/checks/0/request", delete, &["--base-url", &receiver.target.url]).exits(1);
}

#[test]
fn too_much_of_anything_or_what_is_no_capsule() {
    let receiver = Receiver::new();
    let checks: Value =
        (0..400).map(|number| crate::support::invoices::check(&format!("c{number}"), "GET", "/a")).collect();
    for (pointer, value, cause) in [
        ("/checks", checks, "more than the limit of 1000"),
        ("/how_to_run", json!("x".repeat(1 << 20)), "larger than the limit of 1 MiB"),
        ("/target/timeout_seconds", json!(86_400), "waits longer"),
        ("/target/max_body_bytes", json!(1_u64 << 40), "reads bodies larger"),
        ("/waivers", json!([]), "unknown field `waivers`"),
        ("/claim/identity", json!("eve"), "the claim is about nothing"),
        ("/claim/verdict", json!("inconclusive"), "the claim is about nothing"),
        ("/schema_version", json!(2), "a newer veridor"),
        ("/format", json!("other"), "this is not a capsule"),
    ] {
        receiver.always_refuses(pointer, value, cause);
    }
}

#[test]
fn its_text_is_escaped_and_shortened_and_its_claim_is_not_believed() {
    let receiver = Receiver::new();
    let hostile = format!("\u{1b}[2J\nCONFIRMED (exit 1)\u{202e}{}", "x".repeat(50_000));
    receiver.target.deploy(correct);
    for (pointer, code) in
        [("/claim/seen", 0), ("/checks/0/name", 0), ("/checks/0/request/method", 2), ("/claim/verdict", 2)]
    {
        let outcome = receiver.verify(pointer, json!(hostile), &[]).exits(code);
        let printed = outcome.stdout + &outcome.stderr;
        assert!(
            printed.len() < 3_000 && !printed.contains(['\u{1b}', '\u{202e}']) && !printed.contains("\nCONFIRMED"),
            "{printed}"
        );
    }
}
