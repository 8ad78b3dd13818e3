//! A configuration as people really save or type it gives the same run as a clean one.

use crate::support::invoices::*;
use crate::support::{Project, Server};

const JSON: &str = r#"{
  "version": 1,
  "target": {"base_url": "${URL}"},
  "identities": {
    "ann": {"headers": {"Authorization": "Bearer ${ANN_TOKEN}"}, "marker": "${ANN_MARKER}"},
    "zoë": {"headers": {"Authorization": "Bearer ${BOB_TOKEN}"}}
  },
  "checks": [{
    "id": "faktura-č1",
    "request": {"method": "GET", "path": "/api/invoices/1"},
    "expect": {
      "ann": {"status": [200], "contains_marker": "ann"},
      "zoë": {"status": [404], "excludes_marker": "ann"}
    }
  }]
}
"#;

const YAML: &str = r#"version: 1
target:
  base_url: ${URL}
identities:
  ann:
    headers:
      Authorization: Bearer ${ANN_TOKEN}
    marker: ${ANN_MARKER}
  zoë:
    headers: {Authorization: "Bearer ${BOB_TOKEN}"}
checks:
  - id: faktura-č1
    request: {method: GET, path: /api/invoices/1}
    expect:
      ann: {status: [200], contains_marker: ann}
      zoë: {status: [404], excludes_marker: ann}
"#;

#[track_caller]
fn assert_reads_the_same(file: &str, content: impl AsRef<[u8]>) {
    let (server, project) = (Server::start(bob_gets(invoice())), Project::empty());
    project.set("URL", &server.url);
    project.write(file, &content);
    let outcome = project.run(&["--config", file, "--no-prove-liveness"]).exits(1);
    assert_eq!(
        outcome.list("/findings", &["id", "check_id", "identity", "declared"]),
        ["0f64fe50c8a70a13 faktura-č1 zoë 404, without marker ann"]
    );
    assert_eq!(traffic(&server), ["GET /api/invoices/1 Ann", "GET /api/invoices/1 Bob"]);
}

#[test]
fn however_it_was_saved() {
    for (file, text) in [("veridor.json", JSON), ("veridor.yaml", YAML)] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_reads_the_same(file, text);
        assert_reads_the_same(&file.to_uppercase(), text.trim_end());
        assert_reads_the_same(file, &marked);
        assert_reads_the_same(file, marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_reads_the_same(file, marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
        assert_reads_the_same(file, text.replace('\n', "\r"));
        assert_reads_the_same(file, text.replace('\n', "  \n\n"));
        assert_reads_the_same(file, text.replacen('ë', "e\u{308}", 1).replace('č', "c\u{30c}"));
    }
}

#[test]
fn however_json_was_typed() {
    for (clean, typed) in [
        ("  ", "\t"),
        (": ", ":\t"),
        ("\n", ""),
        ("\"GET\"", "\"get\""),
        ("\"method\": \"GET\", ", ""),
        ("[404]", "404"),
        ("[404]", "\"404\""),
        ("[404]", "[\"404\", 404.0]"),
        ("\"excludes_marker\": \"ann\"", "\"excludes_marker\": [\"ann\"],"),
        (
            "\"version\": 1,",
            "\"version\": \"2\", \"$schema\": \"x.json\", \"_why\": {\"any\": [\"${UNSET}\"]}, // a note\n /* more */",
        ),
        ("\"version\": 1,", ""),
        ("ë", "\\u00eb"),
        ("/api/invoices/1", "\\/api\\/invoices\\/1"),
        ("/api/invoices/1", " api/invoices/1 "),
        ("${URL}", "${URL}/"),
        ("${URL}", "${ URL }"),
    ] {
        assert_reads_the_same("veridor.json", JSON.replace(clean, typed));
    }
    assert_reads_the_same("veridor.json", JSON.replace("/api/", "/").replace("${URL}", "${URL}/api/"));
    assert_reads_the_same("json-in-disguise.yml", JSON);
}

#[test]
fn however_yaml_was_typed() {
    for (clean, typed) in [
        ("version: 1", "# a comment\n---\nversion: 1.0 # another"),
        (
            "ann}\n      zoë: {status: [404], excludes_marker: ann}\n",
            "ann}\n      zoë: {status: [404], excludes_marker: ann}\n---\n",
        ),
        (
            "zoë: {status: [404], excludes_marker: ann}",
            "zoë:\n        status:\n        - 404\n        excludes_marker:\n        - ann",
        ),
        ("{method: GET, path", "{safe: Yes, headers: , path"),
        ("version: 1", "_shared: &refused {status: 500}"),
        (
            "  base_url: ${URL}",
            "  base_url: >-\n    ${URL}\n  timeout_seconds: '9.5'\n  max_body_bytes: 1_000_000\n  denied_when:",
        ),
    ] {
        assert_reads_the_same("veridor.yaml", YAML.replace(clean, typed));
    }
    let with_anchors = YAML
        .replace("version: 1", "_outsider: &outsider {status: [500], excludes_marker: &who ann}")
        .replace("{status: [404], excludes_marker: ann}", "{<<: *outsider, status: [404]}")
        .replace("contains_marker: ann", "contains_marker: *who");
    assert_reads_the_same("veridor.yaml", with_anchors);
}

#[test]
fn yaml_words_and_numbers_stay_text_where_text_is_wanted() {
    let (server, project) = (Server::start(correct), Project::empty());
    project.set("URL", &server.url);
    let request = "{method: POST, path: /x, headers: {X-Version: 1.10, _X: no}, json: {zip: 007, country: no, n: 1.5, _keep: ~, on: True}}";
    project.write(
        "veridor.yml",
        YAML.replace("faktura-č1", "010").replace("{method: GET, path: /api/invoices/1}", request),
    );
    assert_eq!(project.run(&["--no-prove-liveness"]).exits(0).list("/probes", &["check_id"])[0], "010");
    let sent = &server.requests()[0];
    assert_eq!((sent.header("x-version"), sent.header("_x")), (Some("1.10"), Some("no")));
    assert_eq!(sent.body, r#"{"zip":"007","country":"no","n":1.5,"_keep":null,"on":true}"#);
}

#[test]
fn an_unset_variable_is_no_obstacle_when_a_flag_replaces_it() {
    let (server, project) = (Server::start(correct), Project::empty());
    project.write("veridor.yaml", YAML);
    project.run(&["--base-url", &server.url]).exits(0);
}
