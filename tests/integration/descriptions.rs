//! The route inventory, seen through the plan of a map.

mod parameters;
mod servers;

use serde_json::Value;

use crate::support::{Outcome, Project, Reply, Server, saved_in_other_ways, shared};

const METHODS: &str = "POST,PUT,PATCH,DELETE,OPTIONS,TRACE";

fn project(description: &str) -> Project {
    let project = Project::empty();
    let identities = "identities: {ann: {headers: {Authorization: 'Bearer ${ANN_TOKEN}'}}, anonymous: {headers: {}}}";
    project.write(
        "veridor.yaml",
        format!("target: {{base_url: 'http://127.0.0.1:1'}}\n{identities}\nmatrix: {{values: {{id: 1, q: x}}}}"),
    );
    project.write("api", description);
    project
}

fn dry_run(project: &Project, flags: &[&str]) -> Outcome {
    let every_method = ["--dry-run", "--allow-mutating-method", METHODS, "--acknowledge-mutating"];
    project.map("api", &[&every_method, flags].concat())
}

fn requests(project: &Project, flags: &[&str]) -> Vec<String> {
    dry_run(project, flags).exits(0).stdout.lines().take_while(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn references_are_followed_within_a_file_and_across_files() {
    let project = project(
        "openapi: 3.1.0
paths:
  /a: {$ref: '#/components/pathItems/a~1b'}
  /b/{id}: {$ref: 'parts/the%20b.yaml', post: {}}
  /c: {$ref: '#/paths/~1a'}
  x-note: {get: {}}
webhooks: {/hook: {post: {}}}
components:
  pathItems: {a/b: {get: {responses: {$ref: 'https://example.test/gone'}}, parameters: [$ref: 'parts/q.json#/q']}}
",
    );
    project.write("parts/the b.yaml", "get: {$ref: 'more/get.yaml'}\nparameters: {$ref: 'q.json#/list'}");
    project.write("parts/more/get.yaml", "parameters: [{name: q, in: query, required: false}]");
    project
        .write("parts/q.json", r##"{"q": {"name": "q", "in": "query", "required": true}, "list": [{"$ref": "#/q"}]}"##);
    assert_eq!(requests(&project, &[]), ["GET /a?q=x", "GET /b/1", "GET /c?q=x", "POST /b/1?q=x"]);
}

#[test]
fn a_reference_is_resolved_against_the_files_own_uri() {
    for own in ["https://example.test/api/", "/api/"] {
        let project = project(&format!(
            "openapi: 3.2.0
$self: {own}openapi
paths:
  /a: {{$ref: '{own}openapi#/item'}}
  /b: {{$ref: 'shared/items#/b'}}
  /c: {{$ref: '{own}plain.yaml'}}
  /d: {{$ref: 'urn:example:d#/d'}}
item: {{get: {{}}}}
q: {{name: q, in: query, required: true}}"
        ));
        let b = "b: {get: {parameters: [$ref: '../openapi#/q']}}";
        project.write("saved as.yaml", format!("$self: {own}shared/items\n{b}"));
        project.write("plain.yaml", "get: {}");
        project.write("d.json", r#"{"$self": "urn:example:d", "d": {"head": {}}}"#);
        project.write("broken.json", "{$self");
        assert_eq!(requests(&project, &[]), ["GET /a", "GET /b?q=x", "GET /c", "HEAD /d"], "{own}");
    }
    let elsewhere =
        project("$self: https://example.test/a\npaths: {/a: {$ref: 'https://other.test/api#/b'}}\nb: {get: {}}");
    dry_run(&elsewhere, &[]).rejects("is remote");
}

#[test]
fn anchors_merge_keys_and_empty_operations_are_read() {
    let project =
        project("swagger: 2.0\npaths:\n  /a: &item\n    get:\n    PUT: {}\n  /b: {<<: *item, head: {}}\n  /c: *item\n");
    assert_eq!(requests(&project, &[]), ["GET /a", "HEAD /b", "GET /b", "GET /c", "PUT /a", "PUT /b", "PUT /c"]);
}

#[test]
fn a_prefix_is_honoured_and_not_doubled() {
    let versioned =
        "servers: [{url: 'https://{host}/api/{v}/', variables: {host: {default: example.test}, v: {default: v1}}}]";
    let two = "servers: [{url: 'https://example.test/live'}, {url: /staging}]";
    for (placement, base, flags, expected) in [
        ("basePath: /api/v1", "", &[][..], "/api/v1/pets"),
        ("basePath: /", "", &[], "/pets"),
        (versioned, "", &[], "/api/v1/pets"),
        (versioned, "/api/v1/", &[], "/pets"),
        (versioned, "/gateway/api", &[], "/v1/pets"),
        (versioned, "/apis", &[], "/api/v1/pets"),
        (versioned, "", &["--base-path", "v2"], "/v2/pets"),
        (versioned, "", &["--base-path", "/"], "/pets"),
        (two, "", &[], "/live/pets"),
        (two, "/staging", &[], "/pets"),
        ("servers: [{url: '{server}'}]", "", &[], "/pets"),
        ("servers: [{url: '/{v}', variables: {v: {default: v1, enum: [v1, v2]}}}]", "/v2", &[], "/pets"),
        ("servers: {$ref: '#/list'}\nlist: [$ref: '#/one']\none: {url: /v3}", "", &[], "/v3/pets"),
    ] {
        let project = project(&format!("{placement}\npaths: {{/pets: {{get: {{}}}}}}"));
        let base_url = format!("http://127.0.0.1:1{base}");
        assert_eq!(
            requests(&project, &[&["--base-url", &base_url], flags].concat()),
            [format!("GET {expected}")],
            "{placement} {base}"
        );
    }
    let in_the_paths = project("paths: {/api/a: {get: {}}, /api/b: {get: {}}, /health: {get: {}}, /logout: {get: {}}}");
    let flags = ["--base-url", "http://127.0.0.1:1/api", "--ignore", "/logout"];
    assert_eq!(requests(&in_the_paths, &flags), ["GET /a", "GET /b"]);
    dry_run(&in_the_paths, &flags).warns("add to target.origins, as in root: \"http://127.0.0.1:1\"");
    let nearest = project(
        "servers: [url: /a]\npaths: {/x: {get: {}, servers: [url: /b], put: {servers: [url: /c]}}, /y: {get: {}}}",
    );
    assert_eq!(requests(&nearest, &[]), ["GET /b/x", "GET /a/y", "PUT /c/x"]);
}

#[test]
fn what_could_hide_a_route_is_an_error_that_names_the_line() {
    let with = |item: &str| {
        format!("openapi: 3.0.0\npaths:\n  /ok: {{get: {{}}}}\n  /a: {item}\nx: {{$ref: '#/y'}}\ny: {{$ref: '#/x'}}\n")
    };
    for (item, cause) in [
        ("{$ref: '#/nowhere'}", "api:4: the $ref for the path item /a is unresolved"),
        ("{$ref: 'missing.yaml'}", "missing.yaml names no file"),
        ("\n    $ref: #/x", "needs quotes in YAML"),
        ("{$ref: '#/paths/~1a'}", "the $ref for the path item /a is cyclic"),
        ("{$ref: 'api#/x/deeper'}", "is cyclic"),
        ("{$ref: 'https://example.test/a.yaml'}", "api:4: the $ref for the path item /a is remote"),
        ("{get: {parameters: [$ref: '#/x']}}", "the $ref for a parameter of GET /a is cyclic"),
        ("{parameters: [$ref: '//example.test/p'], get: {}}", "a parameter of /a is remote"),
        ("{get: {parameters: [$ref: '#/nowhere']}}", "is unresolved"),
        ("{$ref: '#/z'}\nz:", "points at nothing"),
        ("{servers: {$ref: '#/nowhere'}, get: {}}", "the $ref for `servers` is unresolved"),
        (&format!("{{servers: [url: /{}], get: {{}}}}", "a".repeat(600)), "longer than the limit of 512 bytes"),
        ("[get]", "the path item /a is not a map"),
    ] {
        dry_run(&project(&with(item)), &[]).rejects(cause);
    }
    dry_run(&project(&with("{gett: {}}")), &[]).exits(0).warns("`gett` under /a");
    dry_run(&project(&with("{get: {}}\n  a: {servers: [url: /v2], get: {}}")), &[])
        .exits(0)
        .warns("a second GET /a, at /v2/a");
}

#[test]
fn what_is_no_description_is_named() {
    for (text, cause) in [
        ("", "not an API description"),
        ("identities: {}", "not an API description"),
        ("openapi: 3.0.0\npaths: {}", "no operation"),
        ("openapi: 4.0.0\npaths: {/a: {get: {}}}", "version of OpenAPI"),
        ("{\"paths\": {\n\"/a\": {\"get\": {}", "api:2: this is not valid JSON"),
        ("paths:\n  /a: {get: [}\n", "api:2: this is not valid YAML"),
        ("paths: {/a: {get: {}}}\n---\npaths: {/b: {get: {}}}", "a second YAML document"),
        ("<!DOCTYPE html>\n<html><body>Swagger UI</body></html>", "web page"),
    ] {
        dry_run(&project(text), &[]).rejects(cause);
    }
    project("").map("https://example.test/openapi.json", &[]).rejects("takes a file, not a URL");
}

#[test]
fn an_alias_bomb_and_an_oversized_file_are_refused() {
    let levels = (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1));
    let bomb = format!("l0: &l0 [x]\n{}paths: {{/a: {{get: {{}}}}}}", levels.collect::<String>());
    dry_run(&project(&bomb), &[]).rejects("with its aliases expanded, the file passes the limit of 256 MiB");

    let merges = (1..40).map(|level| format!("m{level}: &m{level} {{<<: [*m{0}, *m{0}]}}\n", level - 1));
    let bomb = format!("m0: &m0 {{get: {{}}}}\n{}paths: {{/a: *m39}}", merges.collect::<String>());
    dry_run(&project(&bomb), &[]).rejects("passes the limit of 256 MiB");

    let project = project("");
    std::fs::File::create(project.path("api")).unwrap().set_len(129 << 20).unwrap();
    dry_run(&project, &[]).rejects("larger than the limit of 128 MiB");
}

#[test]
fn a_description_reads_the_same_however_it_was_saved() {
    let yaml = "openapi: 3.0.0\ninfo:\n  title: |\n    Caf\u{e9}\n    menu\npaths:\n  /caf\u{e9}/{id}:\n    get: {}\n";
    let json = "{\n  // routes\n  \"paths\": {\"/caf\\u00e9/{id}\": {\"get\": {}},},\n\t\"x\": \"\\ud83d\"\n}\n";
    for saved in [saved_in_other_ways(yaml), saved_in_other_ways(json)].concat() {
        let project = project("");
        project.write("api", &saved);
        assert_eq!(requests(&project, &[]), ["GET /caf\u{e9}/1"], "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn the_operations_are_recorded_once_however_many_maps_repeat_them() {
    let table = crate::support::table::Table::new(&[]);
    let documents = || {
        table.map(&[]).exits(0);
        table.project.sql("SELECT json FROM documents").iter().map(|json| json.parse().unwrap()).collect::<Vec<Value>>()
    };
    let first = documents();
    assert!(first.iter().any(|document| document[0]["request_path"] == "/me"));
    assert_eq!(documents(), first);
}

#[test]
fn a_required_parameter_that_the_path_spells_encoded_is_sent_once() {
    let project =
        project("paths: {'/a?ids%5B%5D={id}': {get: {parameters: [{name: 'ids[]', in: query, required: true}]}}}");
    assert_eq!(requests(&project, &[]), ["GET /a?ids%5B%5D=1"]);
}

mod outside_data {
    use super::*;

    #[test]
    #[ignore = "needs the descriptions in ../shared/data"]
    fn real_descriptions_give_their_operations_and_paths() {
        for (file, operations, gets, prefix, a_path) in [
            ("hydra-swagger-2.0.json", 52, 20, "", "/admin/clients/{id}"),
            ("harbor-swagger-2.0.yaml", 203, 114, "/api/v2.0", "/projects/{project_name_or_id}/summary"),
            ("openai-3.0-anchors.yaml", 23, 8, "/v1", "/files/{file_id}/content"),
            ("oai-uspto-3.0.yaml", 3, 2, "/ds-api", "/{dataset}/{version}/fields"),
            ("oai-tictactoe-3.1.yaml", 3, 2, "", "/board/{row}/{column}"),
            ("museum-3.1.yaml", 8, 4, "/_mock/docs/openapi/museum-api", "/special-events/{eventId}"),
            ("adyen-management-3.1.json", 134, 63, "/v3", "/companies/{companyId}/users"),
            ("beacon-3.1-multifile/beacon-node-oapi.yaml", 89, 59, "", "/eth/v1/beacon/states/{state_id}/root"),
        ] {
            let project = Project::empty();
            let server = Server::start(|_| Reply::status(403));
            let description = shared("data/openapi").join(file).display().to_string();
            project
                .veridor(&[
                    "init",
                    "--openapi",
                    &description,
                    "--base-url",
                    &server.url,
                    "--include-writes",
                    "--output",
                    "starter.json",
                ])
                .exits(0);
            project.veridor(&["plan", "--config", "starter.json"]).exits(0);
            project.write("veridor.yaml", "identities: {a: {headers: {}}, b: {headers: {}}}");
            let summary = project.map(&description, &["--base-url", &server.url]).document["summary"].clone();
            assert_eq!(summary["operations"], operations, "{file}");
            assert_eq!(
                project.sql("SELECT count(*) FROM matrix WHERE identity = 'a' AND method = 'GET'"),
                [gets.to_string()],
                "{file}"
            );
            let paths = project.sql("SELECT DISTINCT path FROM matrix");
            assert!(paths.contains(&format!("{prefix}{a_path}")), "{file}: {paths:?}");
            let other_paths =
                format!("SELECT path FROM matrix WHERE path <> '{prefix}' || substr(subject, length(method) + 2)");
            assert_eq!(project.sql(&other_paths), [""; 0], "{file}");
            assert!(server.requests().iter().all(|request| paths.contains(&request.path)), "{file}");
        }
    }
}

#[test]
fn a_syntax_error_in_json_on_one_line_names_its_column() {
    let minified = project(r#"{"openapi":"3.0.0","info":{"d":[1 2]}}"#);
    dry_run(&minified, &[]).rejects("api:1: this is not valid JSON: expected `,` or `]` at column 35");
}
