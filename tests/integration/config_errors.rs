//! Each limit and each bad input: exit 2, the cause and the remedy, and nothing sent.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, BOB_MARKER, BOB_TOKEN, MARKER, Outcome, Project, Server};

#[track_caller]
fn refused(file: &str, content: impl FnOnce(&Server) -> Vec<u8>, cause: &str) -> Outcome {
    let (server, project) = (Server::start(correct), Project::empty());
    project.never_shows("hunter");
    for (name, value) in [("BROKEN", "hunter\r\nX-Admin: 1"), ("UP", "../hunter"), ("EMPTY", " ")] {
        project.set(name, value);
    }
    project.write(file, content(&server));
    let outcome = project.run(&[]).rejects(cause);
    assert_eq!((server.requests(), project.files().len(), outcome.stdout.as_str()), (vec![], 1, ""));
    outcome
}

/// The suite, with its secrets written out, after setting the value at a slash-separated place.
#[track_caller]
fn refuses_value(place: &str, value: &Value, cause: &str) {
    let with_literals = |server: &Server| {
        let suite = edited(server, |suite| {
            *place.split('/').fold(suite, |node, key| if node.is_array() { &mut node[0] } else { &mut node[key] }) =
                value.clone();
        });
        let text = suite
            .to_string()
            .replace("${ANN_TOKEN}", ANN_TOKEN)
            .replace("${BOB_TOKEN}", BOB_TOKEN)
            .replace("${ANN_MARKER}", MARKER);
        text.into_bytes()
    };
    refused("veridor.json", with_literals, cause).warns("--> veridor.json:1:");
}

#[track_caller]
fn refuses_text(file: &str, text: &str, cause: &str) -> Outcome {
    refused(file, |_| text.into(), cause)
}

#[test]
fn an_error_shows_the_line_with_a_caret_and_without_its_secrets() {
    let text = "identities:\n  bob: {headers: {Authorization: Bearer hunter}, livenes_probe: {path: /me}}\n";
    assert_eq!(
        refuses_text("veridor.yaml", text, "unknown key").stderr,
        "error: unknown key `livenes_probe`\n \
         --> veridor.yaml:2:50\n\
         2 |   bob: {headers: {Authorization: *** ***}, livenes_probe: {path: /me}}\n  \
         |                                            ^^^^^^^^^^^^^\n\
         help: did you mean `liveness_probe`?\n"
    );
}

#[test]
fn a_path_that_would_not_be_sent_as_declared() {
    for (path, cause) in [
        ("http://elsewhere.invalid/x", "whole URL"),
        ("//elsewhere.invalid/x", "whole URL"),
        ("/a/../b", "dot segment"),
        ("/a/./b", "dot segment"),
        ("/a/%2e%2E/b", "dot segment"),
        ("/a/%252e%252e/b", "dot segment"),
        ("/a/..%2fb", "dot segment"),
        ("/a/..;x/b", "dot segment"),
        ("/a/${UP}", "dot segment"),
        ("/a\\b", "backslash"),
        ("/a\tb", "control character"),
        ("/a#b", "fragment"),
        ("/a/../b?token=hunter", "dot segment"),
        ("", "the path is empty"),
    ] {
        refuses_value("checks/0/request/path", &json!(path), cause);
    }
}

#[test]
fn a_bad_target() {
    for (place, value, cause) in [
        ("target/base_url", json!("http://bob:hunter@127.0.0.1:1"), "user information"),
        ("target/base_url", json!("127.0.0.1:1"), "not a valid http:// or https:// URL"),
        ("target/base_url", json!("http://127.0.0.1:1/?key=hunter"), "query or a fragment"),
        ("target/base_url", json!("http://127.0.0.1:1/a/.."), "dot segment"),
        ("target/timeout_seconds", json!(0), "out of range"),
        ("target/timeout_seconds", json!("10s"), "expected a number"),
        ("target/max_body_bytes", json!(-1), "expected a whole number"),
        ("target/ca_file", json!("absent.pem"), "there is no file"),
        ("target/denied_when", json!([{}]), "tests nothing"),
        ("target/denied_when", json!([{"status": 200, "body_contains": null}]), "has no value"),
        ("target/denied_when", json!([{"body_contains": ""}]), "would match every answer"),
        ("target/denied_when", json!([{"json_pointer": "/a"}]), "exactly one of"),
        ("target/served_when", json!([{"json_pointer": "a.b", "present": true}]), "starts with `/`"),
        ("target/Base_URL", json!("x"), "did you mean `base_url`"),
        ("version", json!(3), "version 3"),
    ] {
        refuses_value(place, &value, cause);
    }
    let (_server, project) = scene(correct, unedited);
    project.never_shows("hunter");
    project.run(&["--base-url", "http://bob:hunter@127.0.0.1:1"]).rejects("user information");
}

#[test]
fn a_bad_header() {
    for (place, value, cause) in [
        ("target/headers", json!({"host": "elsewhere.invalid"}), "cannot be set"),
        ("checks/0/request/headers", json!({"Content-Length": "5"}), "cannot be set"),
        ("checks/0/request/headers", json!({"authorization": "Bearer hunter"}), "a credential header of `ann`"),
        ("checks/0/request/headers", json!({"X-A": "1", "x-a": "2"}), "duplicate header"),
        ("checks/0/request/headers", json!({"X-A": "a\nb"}), "control character"),
        ("identities/bob/headers", json!({"Authorization": "Bearer ${BROKEN}"}), "line break, from ${BROKEN}"),
        ("identities/bob/headers", json!({"Authorization": "Bearer\u{a0}hunter"}), "no-break space"),
        ("identities/bob/headers", json!({"Authorization: Bearer hunter": ""}), "not a valid header name"),
        ("identities/bob/headers", json!({"Authorization": ""}), "is empty"),
        ("identities/bob/headers", json!(["Authorization: Bearer hunter"]), "found a list"),
        ("identities/bob/headers", json!({"Authorization": "Bearer ${TOKEN:-hunter}"}), "no default value"),
    ] {
        refuses_value(place, &value, cause);
    }
}

#[test]
fn a_bad_identity() {
    for (place, value, cause) in [
        ("identities/anonymous", json!({}), "needs `headers: {}`"),
        ("identities/anonymous/headers", json!(null), "has no value"),
        ("identities/(fabricated)", json!({"headers": {}}), "is taken"),
        ("identities/bob/basic", json!({"username": "bob", "password": "hunter"}), "would replace each other"),
        ("identities/anonymous/basic", json!({"username": "bob:hunter", "password": "x"}), "has a colon"),
        ("identities/bob/credential_headers", json!(["Authorisation"]), "did you mean `authorization`"),
        ("identities/bob/liveness_probe", json!({"method": "POST", "path": "/x"}), "must be a read"),
        ("identities/bob/marker_probe", json!({"path": "/x"}), "but no marker"),
        ("identities/bob/marker", json!("hunter"), "at least 16 characters"),
        ("identities/bob/marker", json!("hunterhunterhunter"), "10 of them distinct"),
        ("identities/bob/marker", json!("hunter with some spaces"), "only letters, digits"),
        ("identities/bob/marker", json!({"value": "hunter", "natural": true}), "at least 8"),
        ("identities/bob/marker", json!(format!("{}-2", MARKER.to_uppercase())), "contains the marker `ann`"),
        ("identities/ann/marker_probe", json!({"path": format!("/search?q={MARKER}")}), "an echo proves nothing"),
    ] {
        refuses_value(place, &value, cause);
    }
}

#[test]
fn a_bad_check() {
    for (place, value, cause) in [
        ("checks", json!([check("twin", "GET", "/a"), check("twin", "GET", "/b")]), "duplicate id `twin`"),
        ("checks/0/id", json!(" "), "is empty"),
        ("checks/0/request", json!({"method": "GET"}), "`path` is missing"),
        ("checks/0/request/json", json!(r#"{"a": 1}"#), "sent as one JSON string"),
        ("checks/0/expect/bob", json!(404), "keys such as `status`"),
        ("checks/0/request/method", json!("GET /x"), "not an HTTP method"),
        ("checks/0/request", json!({"path": "/", "json": 1, "body": "x"}), "only one of"),
        ("checks/0/request/json", json!({"q": MARKER.to_lowercase()}), "an echo proves nothing"),
        ("checks/0/request/path", json!("/search?q=${ANN_MARKER}"), "an echo proves nothing"),
        ("checks/0/expect", json!({"ann": {"status": 200}}), "fewer than two identities"),
        ("checks/0/expect/bobb", json!({"status": 404}), "did you mean `bob`"),
        ("checks/0/expect/bob", json!({"excludes_marker": "ann"}), "neither `status` nor `access`"),
        ("checks/0/expect/bob/status", json!([4040]), "not an HTTP status"),
        ("checks/0/expect/bob/status", json!("4xx"), "expected a whole number"),
        ("checks/0/expect/bob/access", json!("denied"), "use one of: served, refused"),
        ("checks/0/expect/bob/access", json!("served"), "contradicts"),
        ("checks/0/expect/bob/excludes_marker", json!(null), "has no value"),
        ("checks/0/expect/bob/excludes_marker", json!("bob"), "`bob` has no marker"),
        ("checks/0/expect/bob/excludes_marker", json!(MARKER), "a marker's value, where its name belongs"),
        ("checks/0/expect/bob/excludes_marker", json!(BOB_MARKER), "unknown marker"),
        ("checks/0/expect/bob/contains_marker", json!("ann"), "both required and excluded"),
        ("checks/0/expect/ann", json!({"status": 200}), r#""ann": {"access": "served", "contains_marker": "ann"}"#),
    ] {
        refuses_value(place, &value, cause);
    }
    refused(
        "veridor.json",
        |server| edited(server, |suite| suite["checks"] = json!([])).to_string().into(),
        "declares no checks",
    );
}

#[test]
fn every_unset_or_empty_variable_is_listed() {
    let text = |server: &Server| {
        suite(&server.url)
            .to_string()
            .replace("ANN_TOKEN", "FIRST")
            .replace("BOB_TOKEN", "EMPTY")
            .replace("ANN_MARKER", "THIRD")
    };
    refused("veridor.json", |server| text(server).into(), "unset or empty in the environment: FIRST, THIRD, EMPTY");
}

#[test]
fn a_file_that_does_not_parse() {
    for (file, text, cause) in [
        ("veridor.json", "", "the file is empty"),
        ("veridor.yaml", "# nothing\n", "the file is empty"),
        ("veridor.json", "{\n\"a\": \"hunter\" \"b\": 1}", "--> veridor.json:2:15"),
        ("veridor.json", "{\"_a\": [403 404]}", "not valid JSON"),
        ("veridor.json", "identities: {}", "needs the extension .yaml"),
        ("veridor.json", "{“version”: 1}", "curly quotes"),
        ("veridor.json", "```json\n{}\n```", "code fence"),
        ("veridor.json", "{\"name\": \"a\",\n \"name\": \"b\"}", "duplicate key `name`, first written on line 1"),
        ("veridor.json", "{\0\"\0a\0\"\0", "UTF-16 without a byte order mark"),
        ("veridor.yaml", "identities:\n\tann: {}", "indented with a tab"),
        ("veridor.yaml", "name:\u{a0}x\nidentities: {}", "no-break space"),
        (
            "veridor.yaml",
            "identities: {ann: {headers: {X-Key: ${KEY}}}}",
            "put quotes around a value that holds ${NAME}",
        ),
        ("veridor.yaml", "name: \"hunter\nidentities: {}", "not valid YAML"),
        ("veridor.yaml", "name: a\n---\nname: b", "a second YAML document"),
        ("veridor.yaml", "name: !hunter x", "no use for a YAML tag"),
        ("veridor.yaml", "name: *hunter", "not valid YAML"),
        ("veridor.yaml", "_a: &a [*a]", "alias"),
        ("veridor.yaml", "identities: {a: {basic: {username: a, password: b,hunter}}}", "value that has a comma"),
        ("veridor.yaml", "x-shared: &a 1", "starts with `_`"),
        ("veridor.yaml", "- a\n- b", "found a list"),
        ("veridor.yaml", "identities: {}", "there is no `target.base_url`"),
    ] {
        refuses_text(file, text, cause);
    }
    refused("veridor.yaml", |_| b"name: a\n_note: caf\xe9".to_vec(), "veridor.yaml:2: the text is not UTF-8");
    Project::empty().run(&[]).rejects("there is no veridor.json");
    Project::empty().run(&["--config", "absent.yaml"]).rejects("cannot read absent.yaml");
}

#[test]
fn input_past_a_limit() {
    refused("veridor.json", |_| vec![b' '; 32 * 1024 * 1024 + 1], "larger than the limit of 32 MiB");

    let nested = |depth| format!("{{\"_a\": {}{}}}", "[".repeat(depth), "]".repeat(depth));
    refuses_text("veridor.json", &nested(63), "`identities` is missing");
    for depth in [64, 100_000] {
        refuses_text("veridor.json", &nested(depth), "deeper than the limit of 64");
    }
    let chain: String = (1..70).map(|n| format!("_{n}: &a{n} [*a{}]\n", n - 1)).collect();
    refuses_text("veridor.yaml", &format!("_0: &a0 x\n{chain}"), "deeper than the limit of 64");

    let bomb: String = (1..30).map(|n| format!("_{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    refuses_text("veridor.yaml", &format!("_0: &a0 x\n{bomb}"), "with its aliases expanded");

    let identities = |count| (0..count).map(|n| format!("u{n}: {{headers: {{}}}}")).collect::<Vec<_>>().join(", ");
    refuses_text("veridor.yaml", &format!("identities: {{{}}}", identities(1_001)), "limit of 1,000");

    let expect = (0..1_000).map(|n| format!("u{n}: {{}}")).collect::<Vec<_>>().join(", ");
    let checks: String = (0..1_001).map(|n| format!("- {{id: c{n}, request: {{path: /}}, expect: *e}}\n")).collect();
    refuses_text(
        "veridor.yaml",
        &format!("_e: &e {{{expect}}}\nidentities: {{{}}}\nchecks:\n{checks}", identities(1_000)),
        "limit of 1,000,000",
    );
}

#[test]
fn a_slip_of_the_hand_is_named() {
    for value in ["Bearer $BOB_TOKEN", "$BOB_TOKEN"] {
        refuses_value("identities/bob/headers/Authorization", &json!(value), "write ${BOB_TOKEN}");
    }
    refuses_value("identities/bob", &json!({"basic": {"username": "bob", "password": "$UP"}}), "write ${UP}");
    for (text, cause) in [
        ("identities: {bob: {headers: {Authorization:Bearer hunter}}}", "a space is missing"),
        ("checks: [{expect: {bob: {status:404}}}]", "a space is missing"),
        ("checks: [{expect: {bob: {status: 403, 404}}}]", "go in a list"),
    ] {
        refuses_text("veridor.yaml", text, cause);
    }
}
