//! The printed `curl` line sends what the probe sent.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{Reply, Request};

/// Without what the two clients add on their own.
fn essence(request: &Request) -> Request {
    let own = ["user-agent", "accept", "accept-encoding", "cache-control", "pragma", "content-length"];
    let mut headers: Vec<_> =
        request.headers.iter().filter(|(name, _)| !own.contains(&name.as_str())).cloned().collect();
    headers.sort();
    let is_form = request.header("content-type") == Some("application/x-www-form-urlencoded");
    let is_an_upload = request.header("content-type").is_some_and(|it| it.starts_with("multipart/"));
    headers.iter_mut().for_each(|(_, value)| value.truncate(value.find("; boundary=").unwrap_or(value.len())));
    let body = if is_an_upload {
        crate::uploads::parts(request)
    } else if is_form {
        format!("{:?}", url::form_urlencoded::parse(request.body.as_bytes()).collect::<Vec<_>>())
    } else {
        request.body.clone()
    };
    Request { headers, body, ..request.clone() }
}

/// Returns what bob sent.
fn assert_curl_repeats(request: &Value, bob: &Value) -> Request {
    let (server, project) = scene(
        |_| Reply::status(200).header("Set-Cookie", "sid=literal-secret"),
        |suite| {
            suite["target"]["headers"] =
                json!({"X-Gateway-Key": "${GATEWAY}", "Prefer": "it's $HOME `id` \"quoted\" \\ !", "X-Empty": ""});
            suite["identities"]["bob"] = bob.clone();
            suite["identities"]["ann"]["values"] = json!({"id": 1});
            suite["checks"] =
                json!([{"id": "odd", "request": request, "expect": {"ann": {"status": 200}, "bob": {"status": 404}}}]);
        },
    );
    project.set_secret("GATEWAY", "gate way $(touch pwned)");
    project.set_secret("VALUE", "[plain-value]");
    project.never_shows("literal-secret");
    project.write("a \"b\";c.png", b"\x89PNG\0\xff");
    let summary = project.run(&["--no-prove-liveness"]).exits(1).stdout;
    let mut probes = server.take_requests();
    probes.retain(|probe| probe.path != "/login");
    let by_bob =
        if request["method"] == "GET" || request["method"] == "HEAD" { probes.remove(1) } else { probes.remove(0) };

    let line = summary.lines().find(|line| line.contains("curl ")).unwrap();
    for name in summary
        .lines()
        .filter(|line| line.contains("first set"))
        .flat_map(str::split_whitespace)
        .filter(|word| word.starts_with("VERIDOR_"))
    {
        project.set(name, if name.ends_with("_COOKIES") { "sid=literal-secret" } else { "literal-secret" });
    }
    for shell in ["sh", "bash"] {
        let output = project.command(shell).args(["-c", line]).output().unwrap();
        assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(essence(&server.take_requests()[0]), essence(&by_bob), "{line}");
    }
    assert!(!project.path("pwned").exists());
    by_bob
}

#[test]
#[ignore = "needs curl"]
fn whatever_the_request() {
    let bob = json!({"headers": {"Authorization": "Bearer ${BOB_TOKEN}"}});
    for request in [
        json!({"method": "GET", "path": "files/a b/é?filter[a]={1}&v=${VALUE}&token=literal-secret&x=$(id)"}),
        json!({"method": "HEAD", "path": "/x"}),
        json!({"method": "DELETE", "path": "/x"}),
        json!({"method": "POST", "path": "/x", "json": {"a": ["it's \"$x\"\n", 1.5, null, true], "b": "${VALUE}", "password": "literal-secret"}}),
        json!({"method": "POST", "path": "/x", "form": {"a b": "@file & c=d\n", "v": "x ${VALUE}"}}),
        json!({"method": "PUT", "path": "/x", "body": "@/etc/hostname"}),
        json!({"method": "PUT", "path": "/x", "body": "-- 100% \\n 'a'\r\n${VALUE}\n", "headers": {"Content-Type": "text/plain"}}),
    ] {
        assert_curl_repeats(&request, &bob);
    }
}

#[test]
#[ignore = "needs curl"]
fn whatever_the_upload() {
    let bob = json!({"headers": {"Authorization": "Bearer ${BOB_TOKEN}"}});
    let file = json!({"path": "a \"b\";c.png"});
    for multipart in [
        json!({"a b": "@/etc/hostname;type=x/y ${VALUE}", "c": "</etc/hostname", "file": file}),
        json!({"file": {"filename": "it's $(id).txt", "text": "@a \"b\" \\ ;type=x/y"}, "meta": {"text": "{}", "content_type": "application/json"}}),
        json!({"file": {"filename": "a.csv", "text": "100%,${VALUE}\r\n2\n"}, "a=$${b}": {"base64": "AP8l"}}),
        json!({"note": "two\nlines", "file": file, "last": "x"}),
    ] {
        assert_curl_repeats(&json!({"method": "POST", "path": "/x", "multipart": multipart}), &bob);
    }
}

#[test]
#[ignore = "needs curl"]
fn a_callers_values_keep_their_types_and_the_escape_its_text() {
    let bob = json!({"headers": {"Authorization": "Bearer ${BOB_TOKEN}"}, "values": {"id": 7}});
    let json = json!({"id": "{caller.id}", "text": "{caller.id} {{caller..id}} $${caller.id}"});
    let sent = assert_curl_repeats(&json!({"method": "POST", "path": "/x", "json": json}), &bob);
    assert_eq!(sent.body, r#"{"id":7,"text":"7 {{caller.id}} ${caller.id}"}"#);
}

#[test]
#[ignore = "needs curl"]
fn a_declared_cookie_stays_beside_those_of_a_session() {
    let login = json!([{"path": "/login", "expect_status": 200}]);
    let bob = json!({"headers": {"Cookie": "a=literal-secret"}, "session": {"login": login}});
    let sent = assert_curl_repeats(&json!({"method": "DELETE", "path": "/x"}), &bob);
    assert_eq!(sent.header("cookie"), Some("a=literal-secret; sid=literal-secret"));
}

#[test]
#[ignore = "needs curl"]
fn whatever_the_credential() {
    for bob in [
        json!({"basic": {"username": "literal-secret", "password": "${BOB_TOKEN}"}}),
        json!({"headers": {"Authorization": "token literal-secret", "X-Tenant": "literal-secret"}}),
        json!({"headers": {"Cookie": "sid=literal-secret; csrf=${BOB_TOKEN}"}}),
        json!({"headers": {}}),
    ] {
        assert_curl_repeats(&json!({"method": "GET", "path": "/x"}), &bob);
    }
}
