//! `veridor learn --har`.

use serde_json::{Value, json};

use crate::recorder::{LEARN, project_for};
use crate::support::{ANN_TOKEN, BODY_TEXT, Outcome, Project, Server, invoices, saved_in_other_ways};

fn entry(url: &str) -> Value {
    json!({
        "startedDateTime": "2026-01-01T10:00:00.000Z",
        "request": {"method": "GET", "url": url, "headers": [{"name": "Authorization", "value": format!("Bearer {ANN_TOKEN}")}]},
        "response": {"status": 200, "content": {"mimeType": "application/json", "text": json!({"note": BODY_TEXT}).to_string()}},
    })
}

fn har(entries: &[Value]) -> String {
    format!("{:#}", json!({"log": {"version": "1.2", "entries": entries}}))
}

fn learn(project: &Project, content: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    project.write("a.har", content);
    project.veridor(&[&LEARN[..], &["--har", "a.har"], flags].concat())
}

fn scene() -> (Server, Project) {
    let server = Server::start(invoices::correct);
    let project = project_for(&server.url);
    (server, project)
}

#[test]
fn files_are_read_however_they_were_saved_and_can_be_combined() {
    let (server, project) = scene();
    let by_name = format!("http://localhost:{}/invoices", server.port);
    let text = har(&[entry(&by_name), entry("https://cdn.invalid/a.js")]);
    for saved in saved_in_other_ways(&text) {
        learn(&project, saved, &[]).exits(0).prints("recorded 2 requests");
    }
    project.write("b.har", &text);
    learn(&project, &text, &["--har", "b.har", "--", "sh", "-c", "true"]).exits(0).prints("recorded 4 requests");
}

#[test]
fn a_har_from_another_deployment_needs_recorded_at() {
    let (_server, project) = scene();
    let text = har(&[entry(&format!("https://staging.invalid/api/invoices?key={ANN_TOKEN}"))]);
    learn(&project, &text, &[]).rejects("its requests go to https://staging.invalid\n").warns("--recorded-at");
    learn(&project, &text, &["--recorded-at", "staging"]).rejects("--recorded-at: this is not a valid");
    learn(&project, &text, &["--recorded-at", "https://staging.invalid/api"]).exits(0).prints("recorded 1 request");
}

#[test]
fn an_unusable_file_is_rejected_without_being_quoted() {
    let (server, project) = scene();
    let (whole, mut without_body) = (har(&[entry(&server.url)]), entry(&server.url));
    without_body["response"]["content"]["text"].take();
    for (content, cause) in [
        (whole[..whole.find(BODY_TEXT).unwrap() + BODY_TEXT.len()].to_owned(), "a.har:21: the HAR is cut short"),
        (har(&[without_body]), "a.har has no bodies of answers"),
        (har(&[]), "a.har has no HTTP requests"),
        (har(&[json!(ANN_TOKEN)]), "a.har:5: this is not a HAR"),
        (json!({"openapi": BODY_TEXT}).to_string(), "under `log.entries`"),
        (format!("PK\u{3}\u{4}{BODY_TEXT}"), "it is not valid JSON"),
    ] {
        learn(&project, content, &[]).rejects(cause);
    }
    project.veridor(&[&LEARN[..], &["--har", "absent.har"]].concat()).rejects("cannot read absent.har");
    project.veridor(&LEARN).rejects("there is no description and no traffic to learn from");
}

#[test]
fn a_file_past_the_limit_is_rejected_unread() {
    let (_server, project) = scene();
    project.write("a.har", "");
    std::fs::File::create(project.path("a.har")).unwrap().set_len((2 << 30) + 1).unwrap();
    project.veridor(&[&LEARN[..], &["--har", "a.har"]].concat()).rejects("larger than the limit of 2 GiB");
}
