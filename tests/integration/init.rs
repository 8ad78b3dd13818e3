//! `veridor init`.

use serde_json::{Value, json};

use crate::demo::{demo_project, serve};
use crate::support::{ANN_TOKEN, Project, Reply, Server, in_repository};

fn starter(description: &Value, flags: &[&str]) -> Value {
    let project = Project::empty();
    project.write("api.json", description.to_string());
    let plan = |file: &str| {
        project.veridor(&[&["init", "--openapi", "api.json", "--output", file], flags].concat()).exits(0);
        project.veridor(&["plan", "--config", file, "--format", "json"]).exits(0).stdout
    };
    assert_eq!(plan("starter.yaml"), plan("starter.json"));
    project.read_json("starter.json")
}

#[test]
fn the_printed_steps_lead_from_a_description_to_a_red_gate() {
    let project = demo_project();
    project.write("the api.yaml", std::fs::read(in_repository("fixtures/openapi.demo.yaml")).unwrap());
    let steps = project
        .veridor(&["init", "--openapi", "the api.yaml", "--for", "drift"])
        .exits(0)
        .prints("export BASE_URL=… OWNER_TOKEN=… OWNER_MARKER=… OUTSIDER_TOKEN=…");
    let file = project.read("veridor.yaml");
    assert!(!file.contains("checks") && file.contains("id: REPLACE_ME  # 3 operations"), "{file}");
    project.write("veridor.yaml", file.replace("id: REPLACE_ME", "id: inv-100"));
    let commands: Vec<&str> = steps.stdout.lines().filter(|line| line.contains("veridor map")).collect();
    let run = |command: &str, flags: &[&str]| {
        let (_server, url) = serve(&project, flags);
        let variables = format!("export BASE_URL={url} OWNER_TOKEN=$ANN OWNER_MARKER=$ANN_MARKER OUTSIDER_TOKEN=$BOB");
        let script =
            format!("{variables}; veridor() {{ '{}' \"$@\" --rate 1000; }}; {command}", env!("CARGO_BIN_EXE_veridor"));
        project.command("sh").args(["-c", &script]).output().unwrap().status.code()
    };
    assert_eq!(
        [run(commands[0], &[]), run(commands[1], &[]), run(commands[1], &["--vulnerable"])],
        [Some(0), Some(0), Some(1)]
    );
}

#[test]
fn every_check_is_a_guess_and_a_placeholder_is_never_sent() {
    let table = crate::support::table::Table::new(&[
        crate::support::table::CLOSED,
        ("GET /orgs/{org}", ""),
        ("DELETE /me", ""),
    ]);
    let project = &table.project;
    std::fs::remove_file(project.path("veridor.json")).unwrap();
    project
        .veridor(&["init", "--openapi", "api.json", "--base-url", &table.server.url])
        .exits(0)
        .prints("3 guessed checks");
    let file = project.read("veridor.yaml").replace("OWNER_", "ANN_").replace("OUTSIDER_", "BOB_");
    project.write("veridor.yaml", &file);
    project.veridor(&["coverage", "--openapi", "api.json"]).exits(0).prints("unreviewed: not counting 3 checks");
    project.run(&["--only", "get-orgs*"]).rejects("1 check with REPLACE_ME");

    let file = file.replace("id: REPLACE_ME", "id: 1").replace("    org: REPLACE_ME", "    # no org");
    project.write("veridor.yaml", &file);
    project.run(&["--require-complete"]).rejects("1 check with REPLACE_ME for a value: get-orgs-org");
    assert_eq!(project.run(&[]).exits(3).prints("delete those checks").reasons(), ["unfilled"]);
    let outcome = project
        .run(&["--allow-unmeasured"])
        .exits(0)
        .warns("leaving out 1 check")
        .prints("6/6 probes matched")
        .prints("get-me, get-invoices-id: unreviewed");
    assert_eq!(outcome.document["partial"], true);
    project.map("api.json", &[]).exits(0);
    assert!(
        table.take_traffic().iter().all(|line| line.starts_with("GET /me ") || line.starts_with("GET /invoices/1 "))
    );

    project.write("veridor.yaml", file.replace("_generated_by:", "_was:"));
    project.run(&[]).rejects("nothing fills `{org}`");
}

#[test]
fn it_never_overwrites_without_force() {
    let project = Project::empty();
    project.write("api.yaml", "paths: {/a: {get: {}}}");
    project.write("veridor.yaml", "mine");
    project.veridor(&["init", "--openapi", "api.yaml"]).rejects("exists already");
    project
        .veridor(&["init", "--openapi", "api.yaml", "--output", "api.yaml", "--force"])
        .rejects("would overwrite the description");
    project.veridor(&["init", "--openapi", "api.yaml", "--include", "/b", "--force"]).rejects("matches no operation");
    assert_eq!(project.read("veridor.yaml"), "mine");
    project.veridor(&["init", "--openapi", "api.yaml", "--force"]).exits(0);
    assert!(project.read("veridor.yaml").starts_with("# A starter"));
}

#[test]
fn identities_are_shaped_by_the_security_schemes() {
    let key = |place: &str, name: &str, description: &str| json!({"type": "apiKey", "in": place, "name": name, "description": description});
    let basic = json!({"type": "http", "scheme": "basic"});
    let oauth2 = json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "https://example.test/token"}}});
    for (schemes, security, expected) in [
        (json!({}), json!([]), json!({"headers": {"Authorization": "Bearer ${OUTSIDER_TOKEN}"}})),
        (
            json!({"a": basic}),
            json!([]),
            json!({"basic": {"username": "${OUTSIDER_USERNAME}", "password": "${OUTSIDER_PASSWORD}"}}),
        ),
        (json!({"a": key("cookie", "sid", "")}), json!([]), json!({"headers": {"Cookie": "sid=${OUTSIDER_SID}"}})),
        (
            json!({"a": basic, "b": key("query", "token", ""), "c": key("header", "Authorization", "Prefix it with \"Token\".")}),
            json!([{"a": []}, {"b": []}, {"c": []}]),
            json!({"headers": {"Authorization": "Token ${OUTSIDER_TOKEN}"}}),
        ),
        (
            json!({"a": key("header", "X-Api-Key", ""), "b": key("header", "X-App", "")}),
            json!([{"a": [], "b": []}]),
            json!({"headers": {"X-Api-Key": "${OUTSIDER_API_KEY}", "X-App": "${OUTSIDER_APP}"}}),
        ),
        (
            json!({"a": oauth2}),
            json!([{"a": []}]),
            json!({"oauth2": {"token_url": "${TOKEN_URL}", "grant": "client_credentials", "client_id": "${OUTSIDER_CLIENT_ID}", "client_secret": "${OUTSIDER_CLIENT_SECRET}"}}),
        ),
    ] {
        let description =
            json!({"paths": {"/a": {"get": {}}}, "security": security, "components": {"securitySchemes": schemes}});
        assert_eq!(starter(&description, &[])["identities"]["outsider"], expected);
    }
}

#[test]
fn a_token_url_is_used_unless_it_names_a_host_that_the_user_has_not_chosen() {
    let openapi = |url: &str| {
        let flows = json!({"authorizationCode": {"tokenUrl": "/other"}, "password": {"tokenUrl": url}});
        json!({"servers": [{"url": "https://api.test/v1/"}], "components": {"securitySchemes": {"a": {"type": "oauth2", "flows": flows}}}})
    };
    let flow = json!({"type": "oauth2", "flow": "application", "tokenUrl": "https://api.test/token"});
    for (mut description, expected) in [
        (openapi("token"), "/v1/token"),
        (openapi("https://api.test/token?a=${HOME}"), "/token?a=$${HOME}"),
        (openapi("https://id.test/token"), "${TOKEN_URL}"),
        (openapi("/.//id.test/token"), "${TOKEN_URL}"),
        (json!({"swagger": "2.0", "host": "api.test", "securityDefinitions": {"a": flow}}), "/token"),
    ] {
        description["paths"] = json!({"/a": {"get": {}}});
        assert_eq!(starter(&description, &[])["identities"]["owner"]["oauth2"]["token_url"], expected);
    }
}

#[test]
fn a_starter_logs_in_at_the_target_and_only_names_another_provider() {
    let server = Server::start(|request| match (&*request.path, request.header("authorization")) {
        ("/oauth/token", _) => Reply::status(200).json(&json!({"access_token": ANN_TOKEN, "token_type": "Bearer"})),
        ("/v1/me", Some(token)) if token.ends_with(ANN_TOKEN) => Reply::status(200),
        _ => Reply::status(401),
    });
    let project = Project::empty();
    for name in ["OWNER_USERNAME", "OWNER_PASSWORD", "OUTSIDER_USERNAME", "OUTSIDER_PASSWORD"] {
        project.set(name, &name.to_lowercase());
    }
    project.set("OWNER_MARKER", &project.variable("ANN_MARKER"));
    let init = |token_url: &str| {
        let schemes = json!({"a": {"type": "oauth2", "flows": {"password": {"tokenUrl": token_url}}}});
        let description = json!({"servers": [{"url": "/v1"}], "paths": {"/me": {"get": {}}}, "components": {"securitySchemes": schemes}});
        project.write("api.json", description.to_string());
        project
            .veridor(&["init", "--openapi", "api.json", "--force", "--base-url", &format!("{}/v1", server.url)])
            .exits(0)
    };
    init("/oauth/token");
    assert_eq!(project.map("api.json", &[]).exits(0).list("/blast_radius", &["reached"]), ["1", "1", "0"]);
    init("https://id.test/token").prints("TOKEN_URL=…").warns("from another host, https://id.test/token;");
    assert!(project.read("veridor.yaml").contains("token_url: \"${TOKEN_URL}\"  # the description gets tokens from"));
}

#[test]
fn a_credential_or_a_header_in_two_spellings_is_asked_for_once() {
    let required = |name: &str| json!({"name": name, "in": "header", "required": true});
    let description = json!({
        "paths": {"/a": {"get": {"parameters": [required("x-key"), required("X-Book")]}}, "/b": {"get": {"parameters": [required("x-book")]}}},
        "components": {"securitySchemes": {"a": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
    });
    let starter = starter(&description, &[]);
    assert_eq!(starter["matrix"]["values"], json!({"X-Book": "REPLACE_ME"}));
    assert_eq!(starter["checks"][0]["request"]["headers"], json!({"X-Book": "{X-Book}"}));
}

#[test]
fn writes_logouts_and_public_routes_are_left_out_and_odd_text_stays_text() {
    let odd = "/a: b c/${HOME}/{x y}/\"é\"";
    let description = json!({"paths": {
        "/pets": {"get": {}, "post": {}},
        "/health": {"get": {"security": []}},
        "/log-out": {"get": {}},
        odd: {"get": {"parameters": [{"name": "no\nline: x", "in": "query", "required": true}]}},
        "/null/{null}": {"get": {}},
    }});
    let ids = |starter: &Value| {
        starter["checks"].as_array().unwrap().iter().map(|check| check["id"].clone()).collect::<Vec<_>>()
    };
    let plain = starter(&description, &[]);
    assert_eq!(ids(&plain), ["get-pets", "get-a-b-c-home-x-y-é", "get-null-null"]);
    assert_eq!(plain["matrix"]["ignore"], json!(["GET /log-out"]));
    assert!(!plain.to_string().contains("${HOME}"));
    assert_eq!(ids(&starter(&description, &["--include-writes", "--include", "/pets"])), ["get-pets", "post-pets"]);
}

#[test]
fn without_a_description_the_starter_has_only_the_target_and_the_accounts() {
    let project = Project::empty();
    project
        .veridor(&["init"])
        .exits(0)
        .prints("export BASE_URL=… ALICE_TOKEN=… BOB_TOKEN=…")
        .prints("veridor learn --as alice --acknowledge-mutating -- YOUR TESTS")
        .prints("veridor learn --as alice --acknowledge-mutating --har");
    assert!(project.read("veridor.yaml").contains("#   basic: {username: alice"));
    project.veridor(&["init"]).rejects("--force");
    project.veridor(&["init", "-o", "a.json", "--base-url", "http://127.0.0.1:1"]).prints("learn --config a.json --as");
    let account = |variable: &str| json!({"headers": {"Authorization": format!("Bearer ${{{variable}}}")}});
    let identities =
        json!({"alice": account("ALICE_TOKEN"), "bob": account("BOB_TOKEN"), "anonymous": {"headers": {}}});
    assert_eq!(
        project.read_json("a.json"),
        json!({"target": {"base_url": "http://127.0.0.1:1"}, "identities": identities})
    );
}

#[test]
fn flags_that_need_a_description_are_rejected_without_one() {
    let project = Project::empty();
    for flag in ["--for=drift", "--include=/a", "--include-writes", "--base-path=/v1"] {
        project.veridor(&["init", flag]).exits(2).warns("--openapi");
    }
    assert!(project.files().is_empty());
}
