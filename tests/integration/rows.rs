//! Lists that are paged by a parameter, and the fields that each of their rows must have.

use serde_json::{Value, json};

use crate::docs::example;
use crate::support::app::App;
use crate::support::invoices::*;
use crate::support::{BODY_TEXT, MARKER, Project, Reply, Request, Server};

/// Answers a request with its page of the rows.
type PageOf = fn(&Request, &[Value]) -> Reply;

const CURSOR: &str = "cursor-from-the-target+/=";

/// Ann has one row, and bob five in pages of two. If `leak` is given, it is the last of his.
fn list(leak: Option<Value>, page_of: PageOf) -> impl Fn(&Request) -> Reply {
    move |request| {
        let row = |owner: u8, number: u8| json!({"n": number, "owner": {"id": owner}, "title": BODY_TEXT});
        match caller(request) {
            Caller::Ann if request.path != "/me" => page_of(request, &[json!({"owner": {"id": 1}, "note": MARKER})]),
            Caller::Bob if request.path != "/me" => {
                page_of(request, &Vec::from_iter((1..5).map(|n| row(2, n)).chain([leak.clone().unwrap_or(row(2, 5))])))
            }
            _ => correct(request),
        }
    }
}

fn number(request: &Request, name: &str) -> Option<usize> {
    request.parameter(name).map(|text| text.trim_start_matches(CURSOR).parse().unwrap())
}

fn two_from(rows: &[Value], first: usize) -> Vec<&Value> {
    rows.iter().skip(first).take(2).collect()
}

fn page(rows: &[Value], first: usize) -> Reply {
    Reply::status(200).json(&json!({"data": two_from(rows, first)}))
}

fn cursor_after(rows: &[Value], first: usize) -> Option<String> {
    (first + 2 < rows.len()).then(|| format!("{CURSOR}{}", first + 2))
}

fn project(server: &Server, keys: &str) -> Project {
    let identities =
        IDENTITIES.replace("ann: {", "ann: {values: {id: 1}, ").replace("bob: {", "bob: {values: {id: '${BOB_ID}'}, ");
    let resource = format!(
        "resources: {{doc: {{objects: {{label: hers, owner: ann, values: {{id: 1}}}}, operations: {{GET /docs: {{allow: authenticated, sees: owner, {keys}}}}}}}}}"
    );
    let project = Project::from_yaml(&server.url, &[&identities, &resource]);
    project.set("BOB_ID", "2");
    project.never_shows("cursor-from-the-target");
    project
}

#[test]
fn a_leak_on_the_last_page_is_found_however_the_list_is_paged() {
    let ways: [(&str, PageOf); 12] = [
        ("paginate: {page: page}", |request, rows| page(rows, 2 * (number(request, "page").unwrap_or(1) - 1))),
        ("paginate: {page: 'page[number]'}", |request, rows| {
            page(rows, 2 * number(request, "page[number]").unwrap_or(0))
        }),
        ("paginate: {page: p}, path: '/docs?p=1&q=a+b'", |request, rows| {
            match 2 * (number(request, "p").unwrap() - 1) {
                first if first < rows.len() && request.path.contains("q=a+b") => page(rows, first),
                _ => Reply::status(404),
            }
        }),
        ("paginate: {page: page}", |request, rows| {
            page(rows, (2 * (number(request, "page").unwrap_or(1) - 1)).min(rows.len() - 1))
                .header("X-Total-Count", &rows.len().to_string())
        }),
        ("paginate: {offset: skip}", |request, rows| page(rows, number(request, "skip").unwrap_or(0))),
        ("paginate: {cursor: page_token}", |request, rows| {
            let first = number(request, "page_token").unwrap_or(0);
            Reply::status(200).json(&json!({"data": two_from(rows, first), "nextPageToken": cursor_after(rows, first)}))
        }),
        ("paginate: {cursor: from, next: {from: header, name: Resume}}", |request, rows| {
            let first = number(request, "from").unwrap_or(0);
            page(rows, first).header("Resume", &cursor_after(rows, first).unwrap_or_default())
        }),
        (
            "paginate: {cursor: /variables/after, next: $.info.end}, method: POST, path: /q, safe: true, json: {variables: {}}",
            |request, rows| {
                let first = request.json()["variables"]["after"].as_u64().unwrap_or(0) as usize;
                Reply::status(200).json(&json!({"data": two_from(rows, first), "info": {"end": first + 2, "hasNextPage": first + 2 < rows.len()}}))
            },
        ),
        ("paginate: {page: page}, path: '/docs?page=1'", |request, rows| {
            let number = number(request, "page").unwrap();
            let shown = if number == 2 { Vec::new() } else { two_from(rows, 2 * number.saturating_sub(2)) };
            Reply::status(200).json(&json!({"data": shown, "next": (number < 4).then_some(number + 1)}))
        }),
        ("paginate: {page: page}", |request, rows| {
            let number = number(request, "page").unwrap_or(1);
            let shown = if number == 2 { Vec::new() } else { two_from(rows, 2 * number.saturating_sub(2)) };
            Reply::status(200).json(&json!({"data": shown, "total": rows.len() + 2}))
        }),
        ("paginate: {cursor: /after, next: $.sort}, method: POST, path: /q, safe: true, json: {}", |request, rows| {
            let first = request.json()["after"][0].as_u64().unwrap_or(0) as usize;
            let sort = cursor_after(rows, first).map(|cursor| json!([first + 2, cursor]));
            Reply::status(200).json(&json!({"data": two_from(rows, first), "sort": sort}))
        }),
        ("", |request, rows| {
            let first = number(request, "at").unwrap_or(0);
            Reply::status(200).json(&json!({"data": two_from(rows, first), "next": cursor_after(rows, first).map(|_| format!("?at={}", first + 2))}))
        }),
    ];
    for (keys, page_of) in ways {
        let server = Server::start(list(None, page_of));
        let project = project(&server, &format!("rows: '$.data[*]', each: {{/owner/id: '{{caller.id}}'}}, {keys}"));
        project.run(&["--require-complete"]).exits(0);
        server.deploy(list(Some(json!({"owner": {"id": 2}, "note": MARKER})), page_of));
        assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"], "{keys}");
        server.deploy(list(Some(json!({"owner": {"id": 3}})), page_of));
        let foreign = project.run(&[]).exits(1).prints("the declared /owner/id is not in 1 of 5 rows");
        assert_eq!(foreign.findings(), ["bob vulnerable suspected VERIDOR-FIELD-001"], "{keys}");
    }
}

fn by_number(request: &Request, rows: &[Value]) -> Reply {
    page(rows, 2 * (number(request, "page").unwrap_or(1) - 1))
}

#[test]
fn a_page_on_which_a_filter_selects_nothing_does_not_end_the_list() {
    let ways: [(&str, PageOf); 2] =
        [("page: page", by_number), ("offset: skip", |request, rows| page(rows, number(request, "skip").unwrap_or(0)))];
    for (paginate, page_of) in ways {
        let server = Server::start(list(None, page_of));
        let project = project(&server, &format!("rows: '$.data[?@.note]', paginate: {{{paginate}}}"));
        project.run(&["--require-complete"]).exits(0);
        server.deploy(list(Some(json!({"note": MARKER})), page_of));
        assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"], "{paginate}");
    }
}

#[test]
fn a_list_that_breaks_off_after_a_sign_of_more_is_not_measured() {
    const BY_PAGE: &str = "rows: '$.data[*]', paginate: {page: p}";
    const BY_CURSOR: &str = "rows: '$.data[*]', paginate: {cursor: p}";
    const BY_NEXT: &str = "rows: '$.data[*]', paginate: {cursor: p, next: $.at}";
    let ok = |body: Value| Reply::status(200).json(&body);
    let first = |key: &str, value: Value| ok(json!({"data": [1], key: value}));
    let (error, end) = (ok(json!({"ok": false, "error": "internal"})), ok(json!({"data": []})));
    let graphql_error = ok(json!({"data": null, "errors": [{"message": "timeout"}]}));
    let described = first("total", json!(3)).header("Link", "</docs.html>; rel=describedby");
    let denying = format!("{BY_PAGE}, denied_when: {{json_pointer: /ok, equals: false}}");
    for (keys, first, later, reason) in [
        (BY_PAGE, first("has_more", json!(true)), error.clone(), "next_page_failed"),
        (&denying, first("total", json!(3)), error.clone(), "next_page_failed"),
        ("", first("next", json!("/docs?p=2")), error, "next_page_failed"),
        (BY_CURSOR, first("endCursor", json!(CURSOR)), graphql_error.clone(), "next_page_failed"),
        ("paginate: {cursor: p}", first("endCursor", json!(CURSOR)), graphql_error, "next_page_failed"),
        (BY_PAGE, first("total_pages", json!(3)), Reply::status(404), "next_page_failed"),
        (BY_PAGE, described.clone(), described, "page_repeated"),
        (BY_NEXT, first("meta", json!({"cursor": CURSOR})), end.clone(), "next_page_unknown"),
        (BY_NEXT, first("at", json!([17, CURSOR])), end.clone(), "next_page_unknown"),
        (BY_CURSOR, first("bookmark", json!(CURSOR)), end.clone(), "next_page_unknown"),
        (BY_CURSOR, first("LastEvaluatedKey", json!({"id": CURSOR})), end, "next_page_unknown"),
    ] {
        let others = list(None, by_number);
        let server = Server::start(move |request| match caller(request) {
            Caller::Bob if request.parameter("p").is_some() => later.clone(),
            Caller::Bob if request.path != "/me" => first.clone(),
            _ => others(request),
        });
        let project = project(&server, keys);
        project.run(&[]).exits(3);
        let reasons = project.sql("SELECT DISTINCT reason FROM probes WHERE identity = 'bob' AND reason IS NOT NULL");
        assert_eq!(reasons, [reason], "{keys}");
    }
}

#[test]
fn a_wrong_path_pointer_or_parameter_is_never_green() {
    let server = Server::start(list(None, by_number));
    for (keys, cause) in [
        ("rows: '$.items[*]', paginate: {page: page}", "`rows` does not lead to a list"),
        ("rows: '$.data[*]', paginate: {page: pagee}", "gave the same page again"),
        ("rows: '$.data[*]', paginate: {offset: skip}", "gave the same page again"),
        ("rows: '$.items[*]', each: {/owner/id: '{caller.id}'}, marker: true", "`rows` does not lead to"),
        ("rows: '$.data[*]', each: {/ownr: '{caller.id}'}", "no row has the field /ownr"),
    ] {
        project(&server, keys).run(&[]).exits(3).prints(cause);
    }
    for (keys, cause) in [
        ("each: {/owner: 1}", "`each` needs `rows`"),
        ("paginate: {page: page}", "`paginate` needs `rows`"),
        ("rows: $.data, paginate: {page: a, offset: b}", "has one of `page`, `offset` and `cursor`"),
        ("paginate: {cursor: $.next}", "this is a JSONPath"),
        ("paginate: {cursor: /after}", "leads into no object"),
        ("rows: $.data, each: {/owner: '{caller.name}'}", "has no value for `{caller.name}`"),
        ("rows: $.data, each: {/owner: 1}, each_except: 'role:admin'", "unknown role"),
    ] {
        project(&server, keys).run(&[]).rejects(cause);
    }
}

#[test]
fn an_exception_is_a_loosening_and_plan_mutate_and_capsules_know_each() {
    let server = Server::start(list(None, by_number));
    let project = project(&server, "rows: $.data, paginate: {page: page}, each: {/owner/id: '{caller.id}'}");
    project.veridor(&["plan"]).exits(0).prints("served +ann each:/owner/id");
    let mutants = project.mutate(&["--operator", "simulate-leak"]).exits(0).list("/mutants", &["identity", "outcome"]);
    assert_eq!(mutants, ["ann killed", "bob killed", "anonymous killed"]);

    server.deploy(list(Some(json!({"owner": {"id": 3}})), by_number));
    let red = project.run(&[]).exits(1).run_id();
    project.veridor(&["capsule", "--output", "proof.json"]).exits(0);
    for name in ["ANN_TOKEN", "BOB_TOKEN", "ANN_MARKER", "BOB_ID"] {
        project.set(&format!("VERIDOR_{name}"), &project.variable(name));
    }
    project.veridor(&["verify", "proof.json"]).exits(1);

    project.write("veridor.yaml", project.read("veridor.yaml").replace("rows:", "each_except: 'identity:bob', rows:"));
    let excepted = project.run(&["--baseline", &red, "--fail-on-loosened"]).exits(1);
    assert_eq!(excepted.reasons(), ["loosened"]);
    assert_eq!(project.sql("SELECT outcome FROM finding_periods"), ["redeclared"]);
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_leak_on_the_third_page_of_a_list_of_gitea_is_found() {
    let gitea = App::start("gitea");
    for name in ["a", "b", "c", "d"] {
        gitea.call_gitea("BOB_TOKEN", "POST", "/user/repos", &json!({"name": name, "private": true}));
    }
    let project = gitea.project();
    project.write("veridor.yaml", example("lists", "Lists"));
    project.run(&["--require-complete"]).exits(0);

    gitea.script("open");
    let red = project.run(&[]).exits(1);
    assert_eq!(red.findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
    let pages =
        format!("SELECT count(*) FROM probes WHERE run_id = '{}' AND identity = 'bob' AND role = 'page'", red.run_id());
    assert_eq!(project.sql(&pages), ["2"]);

    project.write("veridor.yaml", project.read("veridor.yaml").replace("sees: owner", "marker: false"));
    project.run(&[]).exits(1).prints("the declared /owner/login is not in 1 of 5 rows");
}
