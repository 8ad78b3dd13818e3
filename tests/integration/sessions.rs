//! Logins that set cookies or hand out tokens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, Project, Reply, Request, Server};

const PASSWORD: &str = "p@ss & \"word\"=5f1e";
/// Starts every cookie and CSRF token.
const ISSUED: &str = "issued-by-the-site-";

/// A site whose every answer to a signed-in user replaces both of its cookies.
#[derive(Clone, Default)]
struct Site(Arc<Mutex<Sessions>>);

#[derive(Default)]
struct Sessions {
    /// A user and a CSRF token, by session cookie.
    open: HashMap<String, (String, String)>,
    issued: usize,
    logins: Vec<String>,
}

fn cookie<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.header("cookie")?.split("; ").find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

impl Sessions {
    fn issue(&mut self, user: &str, reply: Reply) -> Reply {
        self.issued += 1;
        let [session, csrf] = ["session", "csrf"].map(|kind| format!("{ISSUED}{user}-{kind}-{}", self.issued));
        let reply = reply
            .header("Set-Cookie", &format!("sid={session}; Path=/"))
            .header("Set-Cookie", &format!("csrf={csrf}; Path=/"));
        self.open.insert(session, (user.to_owned(), csrf));
        reply
    }
}

impl Site {
    fn answer(&self, request: &Request) -> Reply {
        let mut sessions = self.0.lock().unwrap();
        if request.path == "/login" {
            let form: HashMap<_, _> = url::form_urlencoded::parse(request.body.as_bytes()).collect();
            sessions.logins.push(form["user"].to_string());
            return if form["password"] == PASSWORD {
                sessions.issue(&form["user"], Reply::status(302))
            } else {
                Reply::status(200)
            };
        }
        let session = cookie(request, "sid").and_then(|session| sessions.open.remove(session));
        match session.filter(|(_, csrf)| request.header("x-csrf") == Some(csrf)) {
            // A client that kept a control's or an anonymous caller's cookie would send this one back.
            None => Reply::status(401).header("Set-Cookie", &format!("sid={ISSUED}stranger; Path=/")),
            Some((user, _)) if request.path == "/me" => sessions.issue(&user, Reply::status(200)),
            Some((user, _)) => sessions.issue(&user, if user == "ann" { invoice() } else { Reply::status(404) }),
        }
    }

    fn end_session_of(&self, user: &str) {
        self.0.lock().unwrap().open.retain(|_, (known, _)| known != user);
    }

    fn logins(&self) -> Vec<String> {
        let mut logins = self.0.lock().unwrap().logins.clone();
        logins.sort();
        logins
    }
}

fn session(user: &str) -> Value {
    json!({
        "login": [{"method": "POST", "path": "/login", "expect_status": [302], "form": {"user": user, "password": PASSWORD}}],
        "establishes": {"cookie": "sid"},
        "capture": {"csrf": {"from": "cookie", "name": "csrf"}},
        "inject": [{"header": "X-CSRF", "value": "${capture.csrf}"}],
    })
}

fn site_with(
    handler: impl Fn(&Site, &Request) -> Reply + Send + Sync + 'static,
    edit: impl FnOnce(&mut Value),
) -> (Site, Server, Project) {
    let site = Site::default();
    let served = site.clone();
    let (server, project) = scene(
        move |request| handler(&served, request),
        |suite| {
            suite["identities"]["ann"] = json!({"session": session("ann"), "marker": "${ANN_MARKER}"});
            suite["identities"]["bob"] = json!({"session": session("bob"), "liveness_probe": {"path": "/me"}});
            edit(suite);
        },
    );
    project.never_shows(ISSUED);
    project.never_shows("=5f1e");
    (site, server, project)
}

#[test]
fn with_many_checks_in_flight_each_identity_logs_in_once_and_nothing_crosses() {
    let slow = |site: &Site, request: &Request| site.answer(request).after(Duration::from_millis(2));
    let (site, server, project) = site_with(slow, |suite| suite["checks"] = many_checks(60));
    project.run(&["--jobs", "32", "--require-complete"]).exits(0).prints("180/180 probes matched");
    assert_eq!(site.logins(), ["ann", "bob"]);

    let mut senders: HashMap<Vec<&str>, usize> = HashMap::new();
    for request in server.requests().iter().filter(|request| request.path.starts_with("/invoices")) {
        let carried = format!("{:?}", request.headers);
        let whose = ["ann", "bob", "stranger"].into_iter().filter(|user| carried.contains(&format!("{ISSUED}{user}")));
        *senders.entry(whose.collect()).or_default() += 1;
    }
    // Ann's proof is repeated; with nothing issued come the anonymous caller and the controls.
    assert!(senders.remove(&vec!["ann"]).is_some_and(|count| count >= 60));
    assert_eq!(senders, HashMap::from([(vec!["bob"], 60), (vec![], 120)]));
    assert_eq!(project.sql("SELECT count(*), count(sha256) FROM probes WHERE role = 'login'"), ["2 0"]);
}

#[test]
fn a_wrong_password_is_tried_once_and_nothing_is_sent_without_the_session() {
    let (site, server, project) = site_with(Site::answer, |suite| {
        suite["checks"] = many_checks(12);
        suite["identities"]["bob"]["session"]["login"][0]["form"]["password"] = json!("wrong");
    });
    let outcome = project.run(&["--fail-on", "none"]).exits(3);
    assert_eq!(outcome.reasons(), ["login_failed"]);
    outcome.prints("the login of bob failed: step 1 (POST /login) expected 302 and got 200");
    assert_eq!(site.logins(), ["ann", "bob"]);
    assert_eq!(server.requests().iter().filter(|request| request.header("cookie").is_none()).count(), 2 + 12);
    assert_eq!(project.sql("SELECT DISTINCT reason FROM matrix WHERE identity = 'bob'"), ["login_failed"]);
}

#[test]
fn a_login_that_has_the_right_status_and_no_cookie_has_failed() {
    let (_site, _server, project) = site_with(Site::answer, |suite| {
        suite["identities"]["bob"]["session"]["establishes"] = json!({"cookie": "sessionid"});
    });
    project
        .run(&[])
        .exits(3)
        .prints("the login of bob failed: after step 1, the last, there is no cookie named `sessionid`");
}

#[test]
fn a_session_that_ends_in_mid_run_is_opened_again_once() {
    let ending_at = |paths: &'static [&str]| {
        let ended = Mutex::new(Vec::new());
        move |site: &Site, request: &Request| {
            let mut ended = ended.lock().unwrap();
            if paths.contains(&&*request.path) && (paths.len() > 1 || ended.is_empty()) {
                ended.push(());
                site.end_session_of("bob");
            }
            site.answer(request)
        }
    };
    let flags = ["--jobs", "1", "--require-complete"];
    let (site, _server, project) = site_with(ending_at(&["/invoices/3"]), |suite| suite["checks"] = many_checks(5));
    project.run(&flags).exits(0).prints("15/15 probes matched").warns("bob seems signed out");
    assert_eq!(site.logins(), ["ann", "bob", "bob"]);

    let (site, _server, project) =
        site_with(ending_at(&["/invoices/3", "/invoices/4"]), |suite| suite["checks"] = many_checks(5));
    assert_eq!(project.run(&flags).exits(3).document["liveness"]["dead"], json!(["bob"]));
    assert_eq!(site.logins(), ["ann", "bob", "bob"]);
}

#[test]
fn a_leak_that_a_dead_session_hid_is_found_after_logging_in_again() {
    let has_ended = Mutex::new(false);
    let handler = move |site: &Site, request: &Request| {
        if request.path == "/invoices/1" && !std::mem::replace(&mut *has_ended.lock().unwrap(), true) {
            site.end_session_of("bob");
        }
        let is_bob = cookie(request, "sid").is_some_and(|session| session.contains("bob"));
        let reply = site.answer(request);
        if is_bob && site.logins().len() == 3 && request.path == "/invoices/1" {
            reply.text(crate::support::MARKER)
        } else {
            reply
        }
    };
    let (_site, _server, project) =
        site_with(handler, |suite| *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"}));
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
}

#[test]
fn a_request_whose_cookie_was_withdrawn_waits_for_a_new_login() {
    let signing_out = |site: &Site, request: &Request| match &*request.path {
        "/me" => site.answer(request).header("Set-Cookie", "sid=; Max-Age=0; Path=/"),
        _ => site.answer(request),
    };
    let (_site, _server, project) = site_with(signing_out, unedited);
    project.run(&[]).exits(0).warns("logs in again");
    assert_eq!(
        project.sql("SELECT status, reason FROM probes WHERE identity = 'bob' AND role = 'check'"),
        ["- no_session", "404 -"]
    );
}

#[test]
fn reestablish_check_logs_in_before_each_check() {
    let (site, _server, project) = site_with(Site::answer, |suite| {
        suite["checks"] = many_checks(3);
        suite["identities"]["bob"]["session"]["reestablish"] = json!("check");
    });
    project.run(&["--no-prove-liveness"]).exits(0);
    assert_eq!(site.logins(), ["ann", "bob", "bob", "bob"]);
}

#[test]
fn a_login_is_a_write_unless_it_is_marked_safe() {
    let (_site, server, project) = site_with(Site::answer, unedited);
    project.run(&["--read-only"]).rejects("POST /login");
    assert_eq!(server.requests(), []);
    let (_site, _server, project) = site_with(Site::answer, |suite| {
        for user in ["ann", "bob"] {
            suite["identities"][user]["session"]["login"][0]["safe"] = json!(true);
        }
    });
    project.run(&["--read-only"]).exits(0);
}

#[test]
fn a_value_is_injected_into_a_form_or_a_json_body() {
    for (place, payload, sent) in [("form_field", "form", "a=b&csrf="), ("json_field", "json", r#"{"a":"b","csrf":""#)]
    {
        let (_site, server, project) = site_with(Site::answer, |suite| {
            let injected = suite["identities"]["ann"]["session"]["inject"].as_array_mut().unwrap();
            injected.push(json!({place: "csrf", "value": "${capture.csrf}"}));
            suite["checks"][0]["request"] = json!({"method": "PUT", "path": "/invoices/1", payload: {"a": "b"}});
        });
        project.run(&[]).exits(0);
        let by_ann = server.requests().into_iter().rfind(|request| request.method == "PUT").unwrap();
        assert!(by_ann.body.starts_with(&format!("{sent}{ISSUED}ann-csrf")), "{}", by_ann.body);
    }
}

#[test]
fn the_manuals_json_login_sends_its_token_and_the_control_another() {
    let server = Server::start(|request| match &*request.path {
        "/api/login" if serde_json::from_str::<Value>(&request.body).unwrap()["password"] == PASSWORD => {
            Reply::status(200).json(&json!({"token": ANN_TOKEN}))
        }
        _ => correct(request),
    });
    let session = example("logins", "A JSON login").replace('\n', "\n    ");
    let identities = format!(
        "identities:\n  anonymous: {{headers: {{}}}}\n  ann:\n    marker: ${{ANN_MARKER}}\n    liveness_probe: {{path: /me}}\n    {session}"
    );
    let project = Project::from_yaml(&server.url, &[&identities, ONLY_ANN_READS]);
    project.set_secret("ANN_PASSWORD", PASSWORD);
    project.run(&["--require-complete"]).exits(0);
    assert_eq!(traffic(&server)[..3], ["POST /api/login Anonymous", "GET /me Ann", "GET /me Stranger"]);
}

#[test]
fn an_identity_provider_gets_neither_the_targets_headers_nor_its_cookies() {
    let provider = Server::start(|_| Reply::status(200).header("X-Ticket", "ticket-77c1d0"));
    let provider_url = format!("http://sso.localhost:{}/authorize?client=x", provider.port);
    let (_site, server, project) = site_with(Site::answer, |suite| {
        suite["target"]["headers"] = json!({"X-Gateway-Key": "gateway-9d2f"});
        let steps = suite["identities"]["ann"]["session"]["login"].as_array_mut().unwrap();
        steps.push(json!({"url": provider_url, "expect_status": 200, "capture": {"ticket": {"from": "header", "name": "X-Ticket"}}}));
        suite["identities"]["ann"]["session"]["inject"]
            .as_array_mut()
            .unwrap()
            .push(json!({"header": "X-Ticket", "value": "${capture.ticket}"}));
    });
    project.never_shows("ticket-77c1d0");
    project.run(&[]).exits(0);
    let [asked] = &provider.requests()[..] else { panic!("one login") };
    assert_eq!((asked.header("x-gateway-key"), asked.header("cookie")), (None, None));
    assert!(server.requests().iter().any(|request| request.header("x-ticket") == Some("ticket-77c1d0")));
}
