//! Tests how a lead appears in each format, in the gate and in the ledger.

use serde_json::json;

use super::{LEAKY, scan, sources};
use crate::support::Project;

#[test]
fn a_lead_has_its_path_fields_and_sibling_and_the_conventions_are_learned() {
    let project = sources(&[
        ("app.js", LEAKY),
        (
            "app/x/[id]/route.ts",
            "import { load } from '@/lib/store';\nexport const GET = async (_, { params }) =>\n  Response.json(await load(params.id));",
        ),
        (
            "lib/store.ts",
            "export type SafeId = string & { brand: 1 };\nexport const load = (id) => prisma.crate.findUnique({ where: { id } });",
        ),
    ]);
    let found = scan(&project, &[]).exits(0);
    assert_eq!(
        found.list("/leads/0/path", &["file", "line"]),
        ["app/x/[id]/route.ts 2", "app/x/[id]/route.ts 3", "lib/store.ts 2"]
    );
    let lead = &found.document["leads"][1];
    assert_eq!(
        [&lead["file"], &lead["line"], &lead["status"], &lead["fields"]],
        [&json!("app.js"), &json!(4), &json!("unverified"), &json!(["label"])]
    );
    assert_eq!(lead["sibling"]["endpoint"], "GET /mine/{id}");
    assert_eq!(
        (found.list("/conventions/branded_types", &["name"]), &found.document["conventions"]["tenant_columns"]),
        (vec!["SafeId".to_owned()], &json!(["senderId"]))
    );
    project
        .veridor(&["scan", "src"])
        .exits(0)
        .prints("returns   label")
        .prints("SCANNED (exit 0): 4 leads (4 unverified)")
        .prints("Server-component pages");
}

#[test]
fn the_gate_fails_on_leads_that_no_comment_sets_aside() {
    let project = sources(&[("app.js", LEAKY)]);
    scan(&project, &["--fail-on", "lead"]).exits(1);
    scan(&project, &["--fail-on", "upheld"]).exits(3).prints("needs a model to review 3 leads");
    project.write("src/app.js", LEAKY.replace("app.get('/", "// veridor-ignore: anyone may\napp.get('/"));
    let found = scan(&project, &["--fail-on", "lead"]).exits(0);
    assert_eq!(
        (&found.document["summary"]["ignored"], &found.document["ignored"][0]["reason"]),
        (&json!(3), &json!("anyone may"))
    );
    project.write("src/app.js", LEAKY.replace("app.get('/", "// veridor-ignore\napp.get('/"));
    scan(&project, &["--fail-on", "lead"]).exits(1).prints("gives no reason");
}

#[test]
fn the_ledger_says_which_endpoints_are_new_and_holds_no_source() {
    let project = sources(&[("app.js", LEAKY)]);
    let first = scan(&project, &[]).list("/leads", &["id"]);
    project.write("src/app.js", format!("\n{LEAKY}app.put('/new', () => {{}});"));
    assert_eq!(scan(&project, &[]).list("/leads", &["id"]), first);
    let [new, unprobed] = &crate::docs::blocks("docs/scan.md", "sql")[..] else { panic!("two queries") };
    assert_eq!((project.sql(new), project.sql(unprobed).len()), (vec!["PUT /new app.js".to_owned()], 5));
    assert_eq!(
        project.sql("SELECT path, operation, model, line, status FROM leads LIMIT 1"),
        ["/parcels/{id} read parcel 4 unverified"]
    );
    assert!(!project.veridor(&["ledger", "export"]).exits(0).stdout.contains("findFirst"));
    project.veridor(&["ledger", "verify"]).exits(0);
}

#[test]
fn text_in_the_source_stays_text_and_edited_checks_are_kept() {
    let project = sources(&[("app.js", &LEAKY.replace("/vans/", r"/<b>|\u001b[2J${HOME}/"))]);
    let printed = |format| project.veridor(&["scan", "src", "--format", format]).exits(0).stdout;
    assert!(printed("text").contains(r"\u001b[2J") && printed("markdown").contains(r"/&lt;b&gt;\|"));
    scan(&project, &["--checks-out", "checks.yaml", "--openapi-out", "api.yaml"]).exits(0);
    assert!(!project.read("checks.yaml").contains("path: \"/<b>|\\u001b[2J${HOME}"));
    scan(&project, &["--openapi-out", "api.yaml"]).exits(0);
    scan(&project, &["--checks-out", "checks.yaml"]).rejects("exists already");
    scan(&project, &["--openapi-out", "src/app.js"]).rejects("exists already");
}

#[test]
fn a_comment_in_sql_is_no_condition_and_a_schema_is_no_table() {
    let queries = [
        "notes -- the user's own\n WHERE id = ${id}",
        "notes WHERE id = ${id} -- AND owner_id = ${user.id}",
        "notes WHERE /* owner_id = ${user.id} AND */ id = ${id}",
        "public.notes WHERE id = ${id}",
        "\"public\".\"notes\" WHERE id = ${id}",
        "guarded WHERE id = ${id} -- or it isn't theirs\n AND owner_id = ${user.id}",
    ];
    let mut source = "const app = require('express')(), sql = require('postgres')();\n".to_owned();
    for (number, query) in queries.iter().enumerate() {
        source += &format!("app.get('/{number}/:id', async ({{ params: {{ id }}, user }}, res) =>\n");
        source += &format!("  res.json(await sql`SELECT body FROM {query}`));\n");
    }
    assert_eq!(scan(&sources(&[("app.js", &source)]), &[]).exits(0).list("/leads", &["model"]), ["notes"; 5]);
}

/// Scans this source, and returns a project that holds the result in a file named `sarif`.
fn scanned_to_sarif(source: &str) -> Project {
    let project = sources(&[("app.js", source)]);
    project.write("sarif", project.veridor(&["scan", "src", "--format", "sarif"]).stdout);
    project
}

fn with_a_lead_ignored() -> String {
    LEAKY.replace("app.get('/vans", "// veridor-ignore: why\napp.get('/vans")
}

#[test]
fn sarif_has_every_lead_that_is_not_ignored_and_a_scan_of_nothing_is_not_successful() {
    for (source, results, is_successful) in [(&*with_a_lead_ignored(), 2, true), ("", 0, false)] {
        let run = &scanned_to_sarif(source).read_json("sarif")["runs"][0];
        assert_eq!(
            (run["results"].as_array().unwrap().len(), &run["invocations"][0]["executionSuccessful"]),
            (results, &json!(is_successful))
        );
    }
}

mod outside_data {
    use super::*;
    use crate::report_formats::schema_errors;

    #[test]
    #[ignore = "needs ../shared/data and Python's jsonschema"]
    fn sarif_is_valid() {
        for source in [&*with_a_lead_ignored(), ""] {
            assert_eq!(schema_errors(&scanned_to_sarif(source), "sarif"), "");
        }
    }
}
