//! Required headers, cookies and query strings, and path parameters of several segments.

use serde_json::{Value, json};

use crate::support::table::{OPEN, Table, answers};
use crate::support::{Reply, Request};

const BOOK: &str = "the-main-book";
const REGION: &str = "the-northern-region";

fn required(location: &str, name: &str) -> Value {
    json!({"name": name, "in": location, "required": true})
}

/// The invoice leaks to bob, but only a request that `is_complete` gets that far.
fn invoices(parameters: Value, is_complete: fn(&Request) -> bool) -> Table {
    let table = Table::new(&[OPEN]);
    table.describe(&[OPEN], |paths| paths["/invoices/{id}"]["get"]["parameters"] = parameters);
    let answer = answers(&[OPEN]);
    table.server.deploy(move |request| {
        if request.path == "/me" || is_complete(request) { answer(request) } else { Reply::status(400) }
    });
    table
}

fn with_a_header_and_a_cookie() -> Table {
    let table = invoices(json!([required("header", "X-Book"), required("cookie", "region")]), |request| {
        request.header("x-book") == Some(BOOK) && request.header("cookie") == Some(&format!("region={REGION}"))
    });
    [BOOK, REGION].iter().for_each(|value| table.project.never_shows(value));
    table
}

/// The header's value in each request for the invoice, in the order ada, ann, bob and anonymous.
fn sent(table: &Table, header: &str) -> Vec<String> {
    let requests = table.server.take_requests().into_iter().filter(|request| !request.path.starts_with("/me"));
    requests.take(4).map(|request| request.header(header).unwrap_or("-").to_owned()).collect()
}

/// Writes a starter for the table's identities, with these values filled in.
fn starter(table: &Table, values: &[(&str, &str)]) {
    let flags = ["--base-url", &table.server.url, "--output", "starter.yaml", "--force"];
    table.project.veridor(&[&["init", "--openapi", "api.json"], &flags[..]].concat()).exits(0);
    let file = table.project.read("starter.yaml").replace("OWNER_", "ANN_").replace("OUTSIDER_", "BOB_");
    let fill = |file: String, (name, value): &(&str, &str)| {
        file.replace(&format!(" {name}: REPLACE_ME"), &format!(" {name}: '{value}'"))
    };
    table.project.write("starter.yaml", values.iter().fold(file, fill));
}

#[test]
fn a_required_header_and_cookie_are_sent_and_promoted_but_never_stored() {
    let table = with_a_header_and_a_cookie();
    let skipped = table.map(&[]).exits(0).prints("for lack of a value in matrix.values: X-Book (1), region (1)");
    assert_eq!(skipped.list("/skipped", &["subject", "reason"]), ["GET /invoices/{id} no_value"]);

    table.configure(|file| file["matrix"]["values"] = json!({"id": 1, "x-book": BOOK, "region": REGION}));
    table.map(&["--dry-run"]).exits(0).prints("GET /invoices/1 with X-Book, Cookie");
    let outcome =
        table.map(&["--promote", "stubs.yaml"]).exits(0).warns("VERIDOR_MATRIX_X_BOOK (the matrix value X-Book)");
    assert!(!outcome.stderr.contains("no operation has a parameter"));
    assert_eq!(outcome.candidates(), ["marker_reach GET /invoices/{id} bob"]);
    table.project.set("VERIDOR_MATRIX_X_BOOK", BOOK);
    table.project.set("VERIDOR_MATRIX_REGION", REGION);
    table.project.run(&["--config", "stubs.yaml"]).exits(1).prints("vulnerable (confirmed)");
}

#[test]
fn a_starter_fills_headers_and_cookies_from_the_matrix() {
    let table = with_a_header_and_a_cookie();
    starter(&table, &[("id", "1"), ("X-Book", BOOK)]);
    table.project.run(&["--config", "starter.yaml"]).exits(3).warns("leaving out 1 check with REPLACE_ME");
    assert_eq!(sent(&table, "cookie"), [""; 0]);
    starter(&table, &[("id", "1"), ("X-Book", BOOK), ("region", REGION)]);
    table.project.run(&["--config", "starter.yaml"]).exits(1).prints("vulnerable (confirmed)");
}

#[test]
fn a_required_cookie_is_sent_beside_those_of_the_identity_and_its_session() {
    let table = invoices(json!([required("cookie", "region"), required("cookie", "sid")]), |_| true);
    let answer = answers(&[OPEN]);
    table.server.deploy(move |request| match &*request.path {
        "/me/login" => Reply::status(200).header("Set-Cookie", "sid=of-the-session; Path=/"),
        _ => answer(request),
    });
    let configure = |checks: Value| {
        table.configure(|file| {
            let login = json!([{"method": "POST", "path": "/me/login", "expect_status": 200}]);
            file["identities"]["ada"]["session"] = json!({"login": login, "establishes": {"cookie": "sid"}});
            file["identities"]["bob"]["headers"]["Cookie"] = json!("sid=of-bob");
            (file["matrix"]["values"], file["checks"]) = (json!({"id": 1, "region": "eu", "sid": "general"}), checks);
        })
    };
    configure(json!([]));
    table.map(&["--promote", "stubs.yaml"]).exits(0);
    assert_eq!(
        sent(&table, "cookie"),
        ["region=eu; sid=of-the-session", "region=eu", "sid=of-bob; region=eu", "region=eu"]
    );
    table.project.veridor(&["plan", "--config", "stubs.yaml"]).exits(0);

    let expect = json!({"ann": {"status": 200}, "bob": {"status": 404}});
    configure(json!([{"id": "c", "request": {"path": "/me", "headers": {"Cookie": "a=1; sid=2"}}, "expect": expect}]));
    table.project.run(&[]).rejects("is a credential header of `bob`");
}

#[test]
fn each_specimen_has_its_own_header() {
    let table = invoices(json!([required("header", "X-Book")]), |request| request.header("x-book") == Some("b"));
    let specimens = json!([{"label": "a", "values": {"X-BOOK": "a"}}, {"label": "b"}]);
    table.configure(|file| {
        (file["matrix"]["values"]["X-Book"], file["matrix"]["specimens"]["/invoices/{id}"]) = (json!("b"), specimens)
    });
    assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /invoices/{id} [b] bob"]);
}

#[test]
fn what_the_target_or_an_identity_supplies_is_neither_missing_nor_replaced() {
    let table = invoices(json!([required("header", "X-Book"), required("cookie", "region")]), |_| true);
    let supply = |file: &mut Value| {
        file["target"]["headers"] = json!({"Cookie": "region=shared"});
        file["identities"]["bob"]["headers"]["x-book"] = json!("bobs");
    };
    table.configure(supply);
    table.map(&[]).exits(0);
    assert_eq!(sent(&table, "x-book"), ["-", "-", "bobs", "-"]);

    table.configure(|file| {
        supply(file);
        file["matrix"]["values"] = json!({"id": 1, "X-Book": "general", "region": "general"});
    });
    assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /invoices/{id} bob"]);
    assert_eq!(sent(&table, "x-book"), ["general", "general", "bobs", "general"]);
    table.map(&[]).exits(0);
    assert_eq!(sent(&table, "cookie"), ["region=shared"; 4]);
}

#[test]
fn the_credential_of_one_identity_is_given_to_no_other() {
    let table = invoices(json!([required("header", "X-Api-Key"), required("query", "api_key")]), |_| true);
    table.configure(|file| {
        file["identities"]["bob"]["headers"]["X-Api-Key"] = json!("key-of-bob");
        file["identities"]["bob"]["query"] = json!({"api_key": "query-of-bob"});
        file["matrix"]["values"]["X-Api-Key"] = json!("general");
    });
    table.map(&["--no-prove-liveness"]).exits(0);
    assert_eq!(sent(&table, "x-api-key"), ["-", "-", "key-of-bob", "-"]);
}

#[test]
fn a_header_that_is_no_parameter_or_is_made_optional_needs_no_value() {
    let table = Table::new(&[OPEN]);
    let names = ["Accept", "content-type", "AUTHORIZATION", "Host", "Cookie", "no name", "X-Book"];
    table.describe(&[OPEN], |paths| {
        paths["/invoices/{id}"]["parameters"] = names.map(|name| required("header", name)).into();
        paths["/invoices/{id}"]["get"]["parameters"] = json!([{"name": "x-book", "in": "header"}]);
    });
    assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /invoices/{id} bob"]);
}

#[test]
fn a_value_cannot_add_a_header_or_a_cookie() {
    let table = invoices(json!([required("header", "X-Book"), required("cookie", "region")]), |_| true);
    let configure = |book: &str, region: &str| {
        table.configure(|file| file["matrix"]["values"] = json!({"id": 1, "X-Book": book, "region": region}))
    };
    table.project.set("REGION", "a; admin=1");
    configure("a\r\nX-Admin: 1", "a");
    table.map(&[]).rejects("the matrix value for `X-Book` cannot be sent in a header");
    configure("a", "${REGION}");
    table.map(&[]).rejects("the matrix value for `region` cannot be sent in a header");
    configure("a", "a; admin=1");
    table.map(&[]).exits(0);
    assert_eq!(sent(&table, "cookie"), ["region=a%3B admin=1"; 4]);
}

#[test]
fn a_marker_that_a_header_carried_is_no_crossing() {
    let table = invoices(json!([required("header", "X-Book")]), |_| true);
    table.configure(|file| file["matrix"]["values"]["X-Book"] = json!("${ANN_MARKER}"));
    assert_eq!(table.map(&[]).exits(0).prints("marker_reach by marker_in_request").candidates(), [""; 0]);
}

#[test]
fn a_parameter_of_several_segments_keeps_its_slashes() {
    let table = Table::new(&[("GET /files/q%203/a%3F%25.txt", OPEN.1)]);
    table.describe(&[("GET /files/{file+}", "")], |_| {});
    for values in [json!({"file": "q 3/a?%.txt"}), json!({"file+": "${FILE}"})] {
        table.configure(|file| file["matrix"]["values"] = values);
        table.project.set("FILE", "q 3/a?%.txt");
        assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /files/{file+} bob"]);
    }
    for value in ["a/../../me", "a/%2e%2e/me"] {
        table.project.set("FILE", value);
        table.map(&[]).rejects("has a dot segment");
    }

    starter(&table, &[("file", "q 3/a?%.txt")]);
    table.project.run(&["--config", "starter.yaml"]).exits(1).prints("vulnerable (confirmed)");
    table.project.write("starter.yaml", table.project.read("starter.yaml").replace("_generated_by:", "_was:"));
    table
        .project
        .veridor(&["coverage", "--config", "starter.yaml", "--openapi", "api.json", "--coverage", "c.json"])
        .exits(0);
    assert_eq!(table.project.read_json("c.json")["uncovered"], json!(["GET /me"]));
}

#[test]
fn a_query_string_parameter_is_the_whole_query() {
    for (media_type, value, query) in [
        ("application/x-www-form-urlencoded", "a=1 2&b=#", "a=1%202&b=%23"),
        ("application/json", r#"{"a":"&"}"#, "%7B%22a%22%3A%22%26%22%7D"),
    ] {
        let table = Table::new(&[(format!("GET /search?{query}").leak(), OPEN.1)]);
        let parameter = json!({"name": "filter", "in": "querystring", "required": true, "content": {media_type: {}}});
        table.describe(&[("GET /search", "")], |paths| paths["/search"]["parameters"] = json!([parameter]));
        table.map(&[]).exits(0).prints("matrix.values: filter (1)");
        table.project.set("FILTER", value);
        for written in [value, "${FILTER}"] {
            table.configure(|file| file["matrix"]["values"] = json!({"filter": written}));
            assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /search bob"], "{written}");
        }
        starter(&table, &[("filter", value)]);
        table.project.run(&["--config", "starter.yaml"]).exits(1).prints("vulnerable (confirmed)");
    }
}
