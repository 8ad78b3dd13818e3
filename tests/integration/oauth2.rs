//! The client of RFC 6749, against a scripted provider and a real one.

use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{BOB_TOKEN, Project, Reply, Request, Server, free_port, in_repository, wait_until};

const SECRET: &str = "s3cr:et +/%7c1d";

fn issued(more: Value) -> Reply {
    let mut body = json!({"access_token": BOB_TOKEN, "token_type": "bearer"});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Reply::status(200).json(&body)
}

/// Bob's token comes from a provider that gives these replies in turn, and then the last one again.
fn provided(grant: Value, replies: Vec<Reply>, checks: usize) -> (Server, Server, Project) {
    let replies = Mutex::new(replies);
    let provider = Server::start(move |_| {
        let mut replies = replies.lock().unwrap();
        if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
    });
    let (server, project) = scene(
        |request| correct(request).after(Duration::from_millis(10)),
        |suite| {
            suite["checks"] = many_checks(checks);
            suite["identities"]["bob"] = json!({"oauth2": grant, "liveness_probe": {"path": "/me"}});
            suite["identities"]["bob"]["oauth2"]["token_url"] = json!(format!("{}/token", provider.url));
        },
    );
    project.never_shows(SECRET);
    project.never_shows("refresh-secret");
    (provider, server, project)
}

fn client_credentials() -> Value {
    json!({"grant": "client_credentials", "client_id": "my app", "client_secret": SECRET})
}

fn bodies(provider: &Server) -> Vec<String> {
    provider.requests().into_iter().map(|request: Request| request.body).collect()
}

#[test]
fn each_grant_is_asked_for_as_the_rfc_says() {
    let mut scoped = client_credentials();
    (scoped["scope"], scoped["audience"], scoped["params"]) =
        (json!(["a", "b"]), json!("api"), json!({"resource": "x"}));
    let basic = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode("my+app:s3cr%3Aet+%2B%2F%257c1d"));
    for (grant, body, authorization) in [
        (scoped, "grant_type=client_credentials&scope=a+b&audience=api&resource=x", Some(&*basic)),
        (
            json!({"grant": "password", "client_id": "public", "username": "bob", "password": "a&b"}),
            "grant_type=password&username=bob&password=a%26b&client_id=public",
            None,
        ),
        (
            json!({"grant": "refresh_token", "refresh_token": "refresh-secret-0"}),
            "grant_type=refresh_token&refresh_token=refresh-secret-0",
            None,
        ),
    ] {
        let (provider, _server, project) = provided(grant, vec![issued(json!({"expires_in": 3600}))], 10);
        project.run(&["--require-complete", "--read-only"]).exits(0);
        let [asked] = &provider.requests()[..] else { panic!("one token request") };
        assert_eq!((&*asked.method, &*asked.body, asked.header("authorization")), ("POST", body, authorization));
        assert_eq!(asked.header("content-type"), Some("application/x-www-form-urlencoded"));
    }
}

#[test]
fn renewal_takes_the_newest_refresh_token_and_keeps_it_when_no_other_comes() {
    let lasting = |seconds: Value, refresh: Value| issued(json!({"expires_in": seconds, "refresh_token": refresh}));
    let replies = vec![
        lasting(json!(0.002), json!("refresh-secret-1")),
        lasting(json!("0.002"), json!("refresh-secret-2")),
        lasting(json!(0.002), Value::Null),
        lasting(json!(3600), Value::Null),
    ];
    let (provider, _server, project) =
        provided(json!({"grant": "refresh_token", "refresh_token": "refresh-secret-0"}), replies, 6);
    project.run(&["--require-complete", "--jobs", "1"]).exits(0);
    assert_eq!(
        bodies(&provider),
        [0, 1, 2, 2].map(|n| format!("grant_type=refresh_token&refresh_token=refresh-secret-{n}"))
    );
}

#[test]
fn a_refused_renewal_falls_back_on_the_declared_grant() {
    let replies = vec![
        issued(json!({"expires_in": 0.002, "refresh_token": "refresh-secret-1"})),
        Reply::status(400).json(&json!({"error": "invalid_grant"})),
        issued(json!({})),
    ];
    let (provider, _server, project) = provided(client_credentials(), replies, 3);
    project.run(&["--require-complete"]).exits(0);
    let declared = "grant_type=client_credentials";
    assert_eq!(bodies(&provider), [declared, "grant_type=refresh_token&refresh_token=refresh-secret-1", declared]);
}

#[test]
fn an_error_reply_is_exit_3_and_only_its_code_is_shown() {
    let error = |status, code| Reply::status(status).json(&json!({"error": code, "error_description": SECRET}));
    for (reply, shown) in [
        (error(401, "invalid_client"), "answered 401 with invalid_client"),
        (error(400, "invalid_scope"), "answered 400 with invalid_scope"),
        (error(200, "invalid_grant"), "answered 200 with invalid_grant"),
        (error(400, SECRET), "answered 400 with no access token"),
        (Reply::status(200).text("<html>"), "answered 200 with no access token"),
        (Reply::status(302).header("Location", "/elsewhere"), "answered 302 with no access token"),
        (issued(json!({"token_type": "mac"})), "not a bearer token"),
        (issued(json!({"access_token": "a\r\nX-Injected: 1"})), "more than one line"),
    ] {
        let (provider, server, project) = provided(client_credentials(), vec![reply], 3);
        assert_eq!(
            project.run(&["--fail-on", "none"]).exits(3).prints("the login of bob failed").prints(shown).reasons(),
            ["login_failed"]
        );
        assert_eq!(provider.requests().len(), 1);
        assert!(server.requests().iter().all(|request| caller(request) != Caller::Bob));
    }
}

#[test]
fn a_token_request_is_tried_again_like_any_read() {
    let (provider, _server, project) = provided(client_credentials(), vec![Reply::status(503), issued(json!({}))], 1);
    project.run(&["--require-complete"]).exits(0);
    assert_eq!(provider.requests().len(), 2);
}

#[test]
fn the_client_authenticates_as_client_auth_says() {
    let raw = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("my app:{SECRET}")));
    for (method, authorization, secret) in [("basic_unencoded", Some(&*raw), None), ("body", None, Some(SECRET))] {
        let mut grant = client_credentials();
        grant["client_auth"] = json!(method);
        let (provider, _server, project) = provided(grant, vec![issued(json!({}))], 1);
        project.run(&[]).exits(0);
        let asked = &provider.requests()[0];
        assert_eq!(
            (asked.header("authorization"), asked.parameter("client_secret").as_deref()),
            (authorization, secret)
        );
    }
}

#[test]
fn a_bearer_token_may_have_any_name_and_its_url_may_be_a_variable() {
    for kind in ["BearerToken", "JWT", "user", "Bearer "] {
        let (provider, server, project) = provided(client_credentials(), vec![issued(json!({"token_type": kind}))], 1);
        project.write(
            "veridor.json",
            project.read("veridor.json").replace(&format!("{}/token", provider.url), "${TOKEN_URL}"),
        );
        server.deploy(
            move |request| {
                if request.path == "/token" { issued(json!({"token_type": kind})) } else { correct(request) }
            },
        );
        for url in ["/token", &format!("{}/token", provider.url)] {
            project.set("TOKEN_URL", url);
            project.run(&["--require-complete"]).exits(0);
        }
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn a_one_time_credential_is_never_sent_twice() {
    let refresh = json!({"grant": "refresh_token", "refresh_token": "refresh-secret-0"});
    let assertion = json!({"grant": "client_credentials", "client_id": "app", "params": {"client_assertion": SECRET}});
    for grant in [refresh, assertion] {
        for failure in [Reply::status(503), Reply::status(429), Reply::hang_up()] {
            let (provider, _server, project) = provided(grant.clone(), vec![failure, issued(json!({}))], 1);
            project.run(&[]).exits(3).prints("the login of bob failed");
            assert_eq!(provider.requests().len(), 1);
        }
    }
}

pub struct Provider {
    serving: Child,
    state: tempfile::TempDir,
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.serving.kill();
        let _ = self.serving.wait();
    }
}

fn provider_script(project: &Project, state: &tempfile::TempDir, arguments: [&str; 2]) -> Child {
    let mut command = project.command(in_repository("target/venv/bin/python"));
    command.arg(in_repository("tests/apps/oauth_provider.py")).arg(state.path().join("db")).args(arguments);
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Starts django-oauth-toolkit, and gives the project its secrets.
pub fn real_provider(project: &Project, port: u16) -> Provider {
    for (name, value) in [
        ("CLIENT_SECRET", SECRET),
        ("ANN_PASSWORD", "ann-password-61b0"),
        ("BOB_PASSWORD", "bob-password-27fd"),
        ("BOB_REFRESH_TOKEN", "refresh-secret-0"),
    ] {
        project.set_secret(name, value);
    }
    let state = tempfile::tempdir().unwrap();
    let provider = Provider { serving: provider_script(project, &state, ["serve", &port.to_string()]), state };
    wait_until("the provider listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    provider
}

#[test]
#[ignore = "needs django-oauth-toolkit in target/venv"]
fn a_real_providers_tokens_are_renewed_during_the_run_and_a_revoked_client_is_exit_3() {
    let port = free_port();
    let objects: Vec<String> =
        (1..=20).map(|id| format!("{{label: n{id}, owner: ann, values: {{id: {id}}}}}")).collect();
    let notes = format!(
        "resources: {{note: {{objects: [{}], operations: {{'GET /api/notes/{{id}}': {{allow: owner}}}}}}}}",
        objects.join(", ")
    );
    let project = Project::from_yaml(&format!("http://127.0.0.1:{port}"), &[&example("logins", "OAuth 2"), &notes]);
    let provider = real_provider(&project, port);

    project.run(&["--require-complete", "--jobs", "1"]).exits(0).prints("60/60 probes matched");
    let renewed =
        "SELECT identity FROM probes WHERE role = 'login' GROUP BY 1 HAVING count(*) >= 3 AND max(status) = 200";
    assert_eq!(project.sql(renewed), ["ann", "bob", "reports"]);
    assert_eq!(project.sql("SELECT count(*) FROM probes WHERE status = 401 AND role <> 'control'"), ["0"]);

    assert!(provider_script(&project, &provider.state, ["revoke", "reports"]).wait().unwrap().success());
    project
        .run(&["--only", "note/n1/*"])
        .exits(3)
        .prints("the login of reports failed: the token request (POST /o/token/): the provider answered 401 with invalid_client")
        .prints("the login of bob failed: the token request (POST /o/token/): the provider answered 400 with invalid_grant");
}
