//! Analysing a large recording, from the HAR to the plan of what `learn` would replay.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::advisories::LEARN;
use crate::measure::{VERIDOR, measure, median};

const SIZES: [usize; 2] = [10_000, 100_000];
const ROUNDS: usize = 3;
const BASE_URL: &str = "http://127.0.0.1:1";
const USERS: [&str; 5] = ["alice", "bob", "carol", "dave", "erin"];
const KINDS: [&str; 3] = ["issues", "milestones", "documents"];
const ROWS: usize = 20;

pub fn main() {
    let directory = tempfile::tempdir().unwrap();
    let identity = |user| json!({"headers": {"Authorization": authorization(user)}});
    let identities = json!({"alice": identity("alice"), "bob": identity("bob"), "anonymous": {"headers": {}}});
    let configuration = json!({"target": {"base_url": BASE_URL}, "identities": identities});
    std::fs::write(directory.path().join("veridor.yaml"), configuration.to_string()).unwrap();

    println!("| Requests | HAR, MB | Seconds | Peak MiB |\n|---|---|---|---|");
    let [small, large] = SIZES.map(|requests| {
        let har = directory.path().join("recording.har");
        write_har(&har, requests);
        let arguments = [&LEARN[..], &["--dry-run", "--har", "recording.har"]].concat();
        let rounds: Vec<_> = (0..ROUNDS).map(|_| measure(directory.path(), VERIDOR, &arguments)).collect();
        for round in &rounds {
            let expected = format!("recorded {requests} requests");
            assert!(round.stdout.replace(',', "").starts_with(&expected), "not {expected}:\n{}", round.stdout);
        }
        let megabytes = har.metadata().unwrap().len() as f64 / 1e6;
        let seconds = median(rounds.iter().map(|round| round.seconds).collect());
        let peak = rounds.iter().map(|round| round.peak_mib).fold(0.0, f64::max);
        println!("| {requests} | {megabytes:.0} | {seconds:.2} | {peak:.0} |");
        [megabytes, seconds, peak]
    });
    println!("| Ratio | {:.1} | {:.1} | {:.1} |", large[0] / small[0], large[1] / small[1], large[2] / small[2]);
}

fn authorization(user: &str) -> String {
    format!("Bearer {user}-7c1e9a4f52b8d3e06a9f")
}

fn write_har(path: &Path, requests: usize) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    write!(file, r#"{{"log": {{"version": "1.2", "creator": {{"name": "bench", "version": "1"}}, "entries": ["#)
        .unwrap();
    let start = chrono::DateTime::UNIX_EPOCH;
    for (index, mut entry) in (1..).flat_map(project_entries).take(requests).enumerate() {
        entry["startedDateTime"] = json!(start + chrono::Duration::milliseconds(10 * index as i64));
        write!(file, "{}\n{entry}", if index == 0 { "" } else { "," }).unwrap();
    }
    writeln!(file, "]}}}}").and_then(|()| file.flush()).unwrap();
}

/// One user's work on one project. Its objects are numbered from 1 within their parent, so the ids collide.
fn project_entries(project: usize) -> Vec<Value> {
    let user = USERS[project % USERS.len()];
    let mut entries = Vec::new();
    let mut send = |method, path: &str, body, answer| entries.push(entry(user, method, path, body, answer));
    let answer = |id, fields: &Value| Some(object(user, project, id, fields));

    let fields = json!({"name": format!("project-{project}"), "description": format!("The plans of team {project}")});
    let project_path = format!("/api/projects/{project}");
    send("POST", "/api/projects", Some(fields.clone()), answer(project, &fields));
    send("GET", &project_path, None, answer(project, &fields));
    send("GET", "/api/projects", None, Some(list(project, "name", &fields)));
    for (kind, id) in KINDS.iter().flat_map(|kind| [(kind, 1), (kind, 2)]) {
        let collection = format!("{project_path}/{kind}");
        let path = format!("{collection}/{id}");
        let fields = json!({"title": format!("Item {id} of the {kind} of {project}"), "priority": id});
        send("POST", &collection, Some(fields.clone()), answer(id, &fields));
        send("GET", &path, None, answer(id, &fields));
        send("GET", &format!("{collection}?page=1"), None, Some(list(id, "title", &fields)));
        let changed = json!({"title": format!("Revised item {id} of the {kind} of {project}")});
        send("PATCH", &path, Some(changed.clone()), answer(id, &changed));

        let comment = json!({"text": format!("A remark on item {id} of the {kind} of {project}")});
        send("POST", &format!("{path}/comments"), Some(comment.clone()), answer(1, &comment));
        send("GET", &format!("{path}/comments/1"), None, answer(1, &comment));
        send("DELETE", &format!("{path}/comments/1"), None, None);
        send("DELETE", &path, None, None);
    }
    send("DELETE", &project_path, None, None);
    entries
}

/// About 1 KB, most of it in short values that no later request uses.
fn object(user: &str, project: usize, id: usize, fields: &Value) -> Value {
    let mut object =
        json!({"id": id, "project_id": project, "author": {"id": project % USERS.len() + 1, "login": user}});
    let members = object.as_object_mut().unwrap();
    members.extend(fields.as_object().unwrap().clone());
    for index in 0..18 {
        members.insert(format!("count_{index}"), json!(index % 4));
        members.insert(format!("detail_{index}"), json!(format!("detail {index} of {project}.{id}")));
    }
    object
}

/// The row of the new object comes last, after older ones whose ids follow its own.
fn list(id: usize, label: &str, fields: &Value) -> Value {
    let older = (id + 1..id + ROWS).map(|id| json!({"id": id, label: format!("Older entry {id}"), "open": true}));
    older.chain([json!({"id": id, label: fields[label], "open": true})]).collect()
}

fn entry(user: &str, method: &str, path: &str, body: Option<Value>, answer: Option<Value>) -> Value {
    const JSON: &str = "application/json";
    let content_type = json!({"name": "Content-Type", "value": JSON});
    let mut request = json!({
        "method": method, "url": format!("{BASE_URL}{path}"), "httpVersion": "HTTP/1.1",
        "headers": [{"name": "Authorization", "value": authorization(user)}, {"name": "Accept", "value": JSON}],
    });
    if let Some(body) = body {
        request["headers"].as_array_mut().unwrap().push(content_type.clone());
        request["postData"] = json!({"mimeType": JSON, "text": body.to_string()});
    }
    let status = match method {
        "POST" => 201,
        "DELETE" => 204,
        _ => 200,
    };
    let text = answer.map(|answer| answer.to_string()).unwrap_or_default();
    let content = json!({"size": text.len(), "mimeType": JSON, "text": text});
    json!({"time": 5, "request": request, "response": {"status": status, "headers": [content_type], "content": content}})
}
