//! A marker is absent from a list only if it is on none of its pages.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Server};

const LIST: &str = "
resources:
  invoice:
    objects: {label: anns, owner: ann, values: {id: 1}}
    operations: {'GET /invoices': {allow: authenticated, sees: owner}}
";

type Paging = fn(Vec<&str>, Option<String>) -> Reply;

const BY_LINK: Paging = |rows, next| {
    let links = next.map_or(String::new(), |next| format!("<{next}>; rel=\"next\", "));
    Reply::status(200).json(&json!(rows)).header("Link", &format!("{links}</invoices>; rel=\"first\""))
};
const IN_THE_BODY: Paging = |rows, next| Reply::status(200).json(&json!({"results": rows, "next": next}));

/// Three pages. ann's marker is on her last one, and on this one of bob's.
fn paged(paging: Paging, leaks_on: Option<usize>) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| {
        let page = request.path.split_once("page=").map_or(1, |(_, page)| page.parse().unwrap());
        let marked = match caller(request) {
            Caller::Ann => Some(3),
            Caller::Bob if request.path != "/me" => leaks_on,
            _ => return correct(request),
        };
        let row = if marked == Some(page) { MARKER } else { "a row" };
        paging(vec![row], (page < 3).then(|| format!("/invoices?page={}", page + 1)))
    }
}

fn listing(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Server, Project) {
    let server = Server::start(handler);
    let project = Project::from_yaml(&server.url, &[IDENTITIES, LIST]);
    (server, project)
}

/// ann's list is one page with her marker.
fn to_bob(answer: impl Fn(&Request) -> Reply + Send + Sync) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| {
        if caller(request) == Caller::Bob && request.path != "/me" { answer(request) } else { correct(request) }
    }
}

#[test]
fn a_list_is_read_to_its_end_for_a_leak_and_for_the_owners_marker() {
    for paging in [BY_LINK, IN_THE_BODY] {
        let (server, project) = listing(paged(paging, None));
        project.run(&["--require-complete"]).exits(0).prints("3/3 probes matched");
        assert_eq!(project.sql("SELECT identity FROM probes WHERE role = 'page'"), ["ann", "ann", "bob", "bob"]);
        assert_eq!(project.sql("SELECT count(*) FROM probes"), [server.requests().len().to_string()]);
        for page in [2, 3] {
            server.deploy(paged(paging, Some(page)));
            assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
        }
    }
}

#[test]
fn a_list_that_goes_on_and_cannot_be_followed_is_not_measured() {
    let bodies: [Value; 3] = [
        json!({"data": [1], "has_more": true}),
        json!({"items": [1], "next_cursor": "abc"}),
        json!({"items": [1], "total": 40}),
    ];
    let counted = Reply::status(200).json(&json!([1])).header("X-Total-Count", "40");
    for reply in bodies.iter().map(|body| Reply::status(200).json(body)).chain([counted]) {
        let (_server, project) = listing(bob_gets(reply));
        assert_eq!(project.run(&[]).exits(3).list("/probes", &["identity", "reason"])[1], "bob next_page_unknown");
    }
}

#[test]
fn a_next_page_on_another_origin_gets_no_request() {
    let elsewhere = Server::start(|_| Reply::status(200));
    let (_server, project) = listing(bob_gets(BY_LINK(vec!["a row"], Some(format!("{}/invoices", elsewhere.url)))));
    project.run(&[]).exits(3);
    assert_eq!(elsewhere.requests(), []);
}

#[test]
fn a_page_that_fails_a_loop_and_an_endless_list_are_not_measured() {
    let reason = |project: &Project| project.run(&["--retries", "0"]).exits(3).list("/probes", &["reason"]).remove(1);
    let (server, project) = listing(to_bob(|request| match request.path.contains("page") {
        true => Reply::status(503),
        false => BY_LINK(vec!["a row"], Some("?page=2".to_owned())),
    }));
    assert_eq!(reason(&project), "next_page_failed");

    server.deploy(to_bob(|_| BY_LINK(vec!["a row"], Some("?page=2".to_owned()))));
    assert_eq!(reason(&project), "next_page_unknown");

    server.deploy(to_bob(|request| BY_LINK(vec!["a row"], Some(format!("?page={}", "1".repeat(request.path.len()))))));
    project.write("veridor.yaml", project.read("veridor.yaml").replacen("'}", "', max_pages: 5}", 1));
    server.take_requests();
    assert_eq!(reason(&project), "too_many_pages");
    assert_eq!(traffic(&server).iter().filter(|it| it.contains("/invoices") && it.ends_with("Bob")).count(), 5);
}

#[test]
fn the_address_of_a_page_comes_from_a_body_and_is_not_kept() {
    let (_server, project) = listing(to_bob(|request| {
        IN_THE_BODY(vec!["a row"], (!request.path.contains('?')).then(|| "/invoices?after=private-cursor".to_owned()))
    }));
    project.never_shows("private-cursor");
    project.run(&[]).exits(0);
}

#[test]
fn an_answer_that_only_looks_like_a_page_can_be_declared_none() {
    let (_server, project) = listing(bob_gets(Reply::status(200).json(&json!({"items": [1], "total": 1999}))));
    project.run(&[]).exits(3).prints("`paged: false`");
    project.write("veridor.yaml", project.read("veridor.yaml").replace("sees: owner", "sees: owner, paged: false"));
    project.run(&[]).exits(0);
}

#[test]
fn an_empty_first_page_that_reads_as_a_refusal_is_followed_too() {
    let answer = to_bob(|request| match request.path.contains("page") {
        true => BY_LINK(vec![MARKER], None),
        false => BY_LINK(Vec::new(), Some("?page=2".to_owned())),
    });
    let (_server, project) = scene(answer, |suite| {
        suite["target"]["denied_when"] = json!({"json_pointer": "", "equals": []});
        *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
    });
    project.run(&[]).exits(1);
}

#[test]
fn a_list_with_only_a_total_is_read_by_number_once_its_path_gives_one() {
    // The total counts rows that bob may not see, so only an empty page ends his list.
    let counted = |last_row: &'static str| {
        to_bob(move |request| {
            let rows = match request.path.split_once("page=").map_or("1", |(_, number)| number) {
                "1" | "2" => vec!["a row"],
                "3" => vec![last_row],
                _ => Vec::new(),
            };
            Reply::status(200).json(&json!(rows)).header("X-Total-Count", "9")
        })
    };
    let (server, project) = listing(counted("a row"));
    project.run(&[]).exits(3).prints("with `rows` and `paginate`");
    project.write("veridor.yaml", project.read("veridor.yaml").replace("GET /invoices", "GET /invoices?page=1"));
    project.run(&[]).exits(0);
    server.deploy(counted(MARKER));
    project.run(&[]).exits(1);
}

#[test]
fn a_large_page_still_says_that_it_goes_on() {
    let rows = vec!["a row that is longer than a number"; 2_000];
    let (server, project) = listing(bob_gets(Reply::status(200).json(&json!({"items": rows, "total": 2_000}))));
    project.run(&[]).exits(0);
    server.deploy(bob_gets(Reply::status(200).json(&json!({"items": rows, "total": 2_001}))));
    project.run(&[]).exits(3);
}
