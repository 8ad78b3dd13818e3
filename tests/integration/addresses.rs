//! Captured addresses and long numbers, and a teardown that misses its object.

use serde_json::json;

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Server};

/// Ann's POST gets this answer. Only she is served `object`.
fn answering(created: Reply, object: &'static str) -> impl Fn(&Request) -> Reply {
    move |request: &Request| match (&*request.method, caller(request)) {
        ("POST", Caller::Ann) => created.clone(),
        _ if request.route().ends_with("/me") => correct(&Request { path: "/me".to_owned(), ..request.clone() }),
        (_, Caller::Ann) if !request.path.starts_with(object) => Reply::status(404),
        _ => correct(request),
    }
}

fn creating(created: Reply, object: &'static str) -> Server {
    Server::start(answering(created, object))
}

fn at(location: &str) -> Reply {
    Reply::status(201).header("Location", location)
}

fn using(base_url: &str, capture: &str, path: &str) -> Project {
    let resource = format!(
        "resources:
  doc:
    objects:
      - {{label: new, owner: ann, create: {{request: {{method: POST, path: /docs/}}, capture: {{it: {capture}}}}},
         teardown: {{method: DELETE, path: '{path}'}}}}
    operations: {{'GET {path}': {{allow: owner}}}}"
    );
    let project = Project::from_yaml(base_url, &[IDENTITIES, &resource]);
    project.never_shows("captured-41");
    project
}

fn deleted(server: &Server) -> Vec<String> {
    server.take_requests().into_iter().filter(|it| it.method == "DELETE").map(|it| it.path).collect()
}

const LOCATION: &str = "{from: header, name: location}";

#[test]
fn an_address_is_a_whole_path_and_its_parts_can_be_captured() {
    let server = creating(at(""), "/v1/docs/captured-41");
    let own = format!("{}/v1/docs/captured-41?v=a%20b#top", server.url);
    for (created, capture, path, sent) in [
        (at("/v1/docs/captured-41"), LOCATION, "{it}", "/v1/docs/captured-41"),
        (at("captured-41"), LOCATION, "{it}", "/v1/docs/captured-41"),
        (at("../docs/captured-41/"), LOCATION, "{it}/notes?all=1", "/v1/docs/captured-41/notes?all=1"),
        (at(&own), LOCATION, "{it}?all=1", "/v1/docs/captured-41?v=a%20b&all=1"),
        (at("").json(&json!({"self": own})), "$.self", "{it}", "/v1/docs/captured-41?v=a%20b"),
        (
            at("https://cdn.invalid/x/captured-41/"),
            "{from: header, name: Location, segment: last}",
            "/docs/{it}",
            "/v1/docs/captured-41",
        ),
        (
            at("/show?id=captured%2D41&x=1"),
            "{from: header, name: Location, query: id}",
            "/docs/{it}",
            "/v1/docs/captured-41",
        ),
        (at("").json(&json!({"kind": "docs"})), "$.kind", "{it}/captured-4${ONE}", "/v1/docs/captured-41"),
    ] {
        server.deploy(answering(created, "/v1/docs/captured-41"));
        let project = using(&format!("{}/v1", server.url), capture, path);
        project.set("ONE", "1");
        project.run(&["--require-complete", "--require-clean-teardown"]).exits(0);
        assert_eq!(deleted(&server), [sent], "{path}");
    }
}

#[test]
fn no_request_follows_an_address_to_another_origin() {
    let other = Server::start(correct);
    let port = other.port;
    for location in [
        format!("{}/docs/captured-41", other.url),
        format!("//127.0.0.1:{port}/docs/captured-41"),
        format!("/\\127.0.0.1:{port}/x"),
    ] {
        let server = creating(at(&location), "/");
        let outcome =
            using(&server.url, LOCATION, "{it}").run(&[]).exits(3).prints("the captured address is on another origin");
        outcome.warns("something may be left on the target");
        assert_eq!((other.requests(), deleted(&server)), (Vec::new(), Vec::new()));
    }
}

#[test]
fn an_address_on_a_declared_origin_stays_there_unless_it_is_its_captors_own() {
    let second = creating(at("/docs/captured-41"), "/docs/captured-41");
    let server = creating(at(&format!("{}/docs/captured-41", second.url)), "/docs/captured-41");
    let readers = |server: &Server| {
        let reads = server.requests().into_iter().filter(|it| it.method == "GET" && it.path == "/docs/captured-41");
        let callers = Vec::from_iter(reads.map(|it| caller(&it)));
        [callers.iter().any(|it| matches!(it, Caller::Ann)), callers.iter().any(|it| matches!(it, Caller::Bob))]
    };
    let with_origin_of = |identity: &str| {
        let project = using(&server.url, LOCATION, "{it}");
        let suite = project.read("veridor.yaml").replace(identity, &format!("{identity}origin: second, "));
        let origins = format!("target: {{origins: {{second: '{}'}}, ", second.url);
        project.write("veridor.yaml", suite.replace("target: {", &origins));
        project
    };
    for (identity, on_the_second, on_the_first) in [
        ("nobody: {", [true, true], [false, false]),
        ("bob: {", [true, true], [false, false]),
        ("ann: {", [true, false], [false, true]),
    ] {
        with_origin_of(identity).run(&["--require-complete", "--require-clean-teardown"]).exits(0);
        assert_eq!((readers(&second), readers(&server)), (on_the_second, on_the_first), "{identity}");
        assert_eq!((deleted(&second), deleted(&server)), (vec!["/docs/captured-41".to_owned()], Vec::new()));
    }
}

#[test]
fn an_address_gives_nobody_the_credential_of_the_one_who_captured_it() {
    let server = Server::start(|request| match (request.parameter("key").as_deref(), &*request.method) {
        (Some("key-of-ann-7d1e"), "POST") => at("/docs/41?key=key-of-ann-7d1e"),
        (Some("key-of-ann-7d1e"), _) => invoice(),
        (Some("key-of-bob-0c5a"), _) => Reply::status(404),
        _ => Reply::status(401),
    });
    let project = using(&server.url, LOCATION, "{it}");
    let identities = "\nidentities: {ann: {query: {key: key-of-ann-7d1e}, marker: '${ANN_MARKER}'}, bob: {query: {key: key-of-bob-0c5a}}, anonymous: {headers: {}}}\n";
    project.write("veridor.yaml", project.read("veridor.yaml").replace(IDENTITIES, identities));
    project.run(&["--require-complete"]).exits(0).prints("3/3");
}

#[test]
fn the_manuals_example_runs_and_mutate_and_curl_know_the_address() {
    let server = creating(at("/docs/41"), "/docs/41");
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &example("sequences", "Addresses")]);
    project.run(&["--require-complete"]).exits(0);
    let mutants = project.mutate(&["--operator", "positive-control"]).exits(0).list("/mutants", &["outcome"]);
    assert_eq!(mutants, ["killed"]);
    assert!(server.requests().iter().any(|request| request.path == "/docs/2147480123"));
    server.deploy(|request| if request.method == "POST" { at("/docs/41") } else { bob_gets(invoice())(request) });
    project.run(&[]).exits(1).prints(r#"--globoff "${ann_address}""#).prints("captures, as a whole URL");
}

#[test]
fn a_number_of_any_length_passes_digit_for_digit() {
    const ID: &str = "1000000000000207013579";
    let server = Server::start(|request| match &*request.method {
        "POST" => {
            Reply::status(201).bytes(format!(r#"{{"id": {ID}, "price": 0.10000000000000000001, "huge": 1e400}}"#))
        }
        _ => Reply::status(200).bytes(format!(r#"{{"id": {ID}, "note": "{MARKER}"}}"#)),
    });
    let steps = |declared: &str| {
        format!(
            "sequences:
  - id: s
    steps:
      - {{role: setup, as: ann, request: {{method: POST, path: /docs}}, capture: {{id: $.id, price: $.price}}}}
      - as: ann
        request: {{method: PUT, path: '/docs/${{id}}', json: {{id: '${{id}}', price: '${{price}}', own: 123456789012345678901234567890}}}}
        expect: {{status: 200, contains_fields: {{/id: {declared}}}}}"
        )
    };
    for (declared, exit) in [("'${id}'", 0), (ID, 0), ("1000000000000207013578", 3)] {
        Project::from_yaml(&server.url, &[IDENTITIES, &steps(declared)]).run(&["--no-prove-liveness"]).exits(exit);
        let put = server.take_requests().pop().unwrap();
        let body = format!(r#"{{"id":{ID},"price":0.10000000000000000001,"own":123456789012345678901234567890}}"#);
        assert_eq!((put.path, put.body), (format!("/docs/{ID}"), body));
    }
}

#[test]
fn a_teardown_that_finds_nothing_where_nothing_was_removed_is_unclean() {
    let server = creating(at("/docs/41"), "/docs/41");
    let project = using(&server.url, "{from: header, name: Location, segment: last}", "/docs/{it}");
    project.write("veridor.yaml", project.read("veridor.yaml").replace("path: '/docs/{it}'", "path: '/doc/{it}'"));
    project.run(&[]).exits(0).warns("although no step removed what doc/new#create made");
    assert_eq!(project.run(&["--require-clean-teardown"]).exits(3).reasons(), ["unclean_teardown"]);
}
