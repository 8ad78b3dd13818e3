//! `${unique}`, against a target on which a name stays taken for good.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{Project, Reply, Request, Server};

#[derive(Default)]
struct Models {
    taken: BTreeSet<String>,
    bodies: BTreeMap<String, String>,
    is_open: bool,
}

/// A model is found by its name, which is in the path or the payload.
fn registry() -> (Server, Arc<Mutex<Models>>) {
    let models = Arc::new(Mutex::new(Models::default()));
    let shared = models.clone();
    let server = Server::start(move |request: &Request| {
        let mut models = shared.lock().unwrap();
        let in_payload = request.json()["name"].as_str().map(str::to_owned);
        let name = request.path.strip_prefix("/models/").map(str::to_owned).or(in_payload).unwrap_or_default();
        match (caller(request), &*request.method) {
            (Caller::Anonymous | Caller::Stranger, _) => Reply::status(401),
            _ if request.path == "/me" => Reply::status(200),
            (_, "POST") if !models.taken.insert(name.clone()) => Reply::status(409),
            (Caller::Bob, "POST") => Reply::status(403),
            (_, "POST") => {
                models.bodies.insert(name, request.body.clone()).map_or(Reply::status(201), |_| unreachable!())
            }
            (Caller::Bob, _) if !models.is_open => Reply::status(404),
            (_, "DELETE") => models.bodies.remove(&name).map_or(Reply::status(404), |_| Reply::status(204)),
            _ => models.bodies.get(&name).map_or(Reply::status(404), |body| Reply::status(200).text(body)),
        }
    });
    (server, models)
}

#[test]
fn each_object_gets_a_new_slug_by_which_everyone_asks_for_it() {
    let (server, models) = registry();
    let by_payload = "      DELETE /models: {allow: owner, json: {name: '${unique}'}}";
    let project =
        Project::from_yaml(&server.url, &[IDENTITIES, example("sequences", "Fresh names").trim_end(), by_payload]);
    for _ in 0..2 {
        project.run(&["--require-complete", "--require-clean-teardown"]).exits(0);
    }
    assert_eq!(project.drift(&["--since", "1h"]).exits(0).changes(), [""; 0]);
    project.mutate(&[]).exits(0);
    {
        let mut models = models.lock().unwrap();
        let is_a_slug = |name: &String| {
            name.starts_with("vdr")
                && name.len() == 13
                && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        assert!(models.bodies.is_empty() && models.taken.len() == 3 * 7 && models.taken.iter().all(is_a_slug));
        models.is_open = true;
    }
    let red = project.run(&[]).exits(1).prints("ann_unique_1=vdr$(").prints("/models/${ann_unique_1}");
    assert_eq!(red.list("/findings", &["identity", "verdict"]), ["bob vulnerable"; 3]);

    project.veridor(&["capsule", "--check", "model/new/GET /models/${unique}", "--output", "proof.json"]).exits(0);
    for name in ["ANN_TOKEN", "BOB_TOKEN", "ANN_MARKER"] {
        project.set(&format!("VERIDOR_{name}"), &project.variable(name));
    }
    project.veridor(&["verify", "proof.json", "--base-url", &server.url]).exits(1);
}

#[test]
fn each_sender_of_a_create_has_its_own_name() {
    let (server, _) = registry();
    let check = "checks: {id: create, request: &create {method: POST, path: /models, json: {name: '${unique}', again: 'x-${unique}'}},
                          expect: {ann: {status: 201}, bob: {status: 403}}}
sequences:
  id: s
  steps: [{role: setup, as: ann, request: *create}, {as: bob, request: *create, expect: {status: 403}}, {as: ann, request: *create, expect: {status: 201}}]";
    Project::from_yaml(&server.url, &[IDENTITIES, check]).run(&["--require-complete"]).exits(0);
    let sent: Vec<_> = server.requests().iter().filter(|it| it.method == "POST").map(Request::json).collect();
    assert_eq!(sent.iter().map(ToString::to_string).collect::<BTreeSet<_>>().len(), 5);
    assert!(sent.iter().all(|json| json["again"] == format!("x-{}", json["name"].as_str().unwrap())));
}

#[test]
fn outside_a_request_it_is_an_error() {
    let identities = IDENTITIES.replace("Bearer ${BOB_TOKEN}", "${unique}");
    Project::from_yaml("http://127.0.0.1:1", &[&identities, ONLY_ANN_READS])
        .run(&[])
        .rejects("filled only in a request");
}
