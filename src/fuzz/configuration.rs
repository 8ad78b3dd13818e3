//! Fuzzes suites, policy words, recipes and API descriptions.

use std::path::Path;

use serde_json::json;

use super::fuzzer::{damaged, fuzz};
use super::{examples, read};
use crate::api::{self, Placement, Router};
use crate::error::Result;
use crate::report::{self, rows::Format};
use crate::run;
use crate::suite::{self, ConfigPath, Declaration, EmbeddedSuite, Overrides};
use crate::triage::recipe::Recipe;

const SECRET: &str = "s3cr3t-Zq8Lw";
const IDENTITIES: &str = "identities:
  ann: {headers: {Authorization: 'Bearer ${ANN}', Cookie: 'a=${A}; b=c'}, marker: '${ANN_MARKER}', values: {id: 1}}
  bob: {basic: {username: bob, password: '${BOB}'}, liveness_probe: {path: '/me?token=${BOB}'}}
  ada: {headers: {}}
";

fn with_file<T>(name: &str, text: &str, read: impl FnOnce(&Path) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), text).unwrap();
    read(&directory.path().join(name))
}

fn load(json: String) -> Result<Declaration> {
    let environment = |name: &str| Some(format!("{SECRET}-{name}-end"));
    let config_path = ConfigPath::find(Some(Path::new("veridor.json")))?;
    EmbeddedSuite { json, config_path: &config_path, overrides: &Overrides::default(), environment: &environment }
        .declaration()
}

fn suites() -> Vec<String> {
    let pages = ["configuration", "logins", "resources", "sequences", "map"];
    let completed = |example: String| match example {
        _ if example.contains("identities:") => example,
        _ if example.starts_with("session:") => format!("identities:\n eve:\n  {}", example.replace('\n', "\n  ")),
        _ => format!("{IDENTITIES}{example}"),
    };
    let fixtures = ["fixtures/veridor.policy.yaml", "fixtures/veridor.demo.json"].map(read);
    pages.into_iter().flat_map(examples).map(completed).chain(fixtures).collect()
}

const SUITE_WORDS: &str = "${X}|$${|${capture.jwt}|${marker:ann}|{caller.id}|{id}|$|auto|owner|tenant:admin|\
    identity:bob|anyone|?token=x|;session=y|POST|HEAD|safe: true|uses: own-role|REPLACE_ME|_generated_by: x|\
    revoked: true|accept_unproven: x|witness: x|allows_marker: ann|query: {k: v}|[]|{}";

#[test]
fn a_suite_is_rejected_or_can_be_planned_and_stored() {
    let samples = suites();
    let check = |text: &str| {
        let name = if text.starts_with('{') { "veridor.json" } else { "veridor.yaml" };
        let offline =
            with_file(name, text, |path| suite::load_offline(&ConfigPath::find(Some(path))?, &Overrides::default()));
        let Ok(offline) = offline else { return false };
        let declaration = &offline.declaration;
        for format in [Format::Table, Format::Json] {
            report::plan::write(&mut Vec::new(), declaration, &run::preview(declaration), format).unwrap();
        }
        let stored = serde_json::to_string(declaration).unwrap();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Declaration>(&stored).unwrap()).unwrap(), stored);
        true
    };
    fuzz(1_000, |random| damaged(&samples, SUITE_WORDS, random), check);
}

#[test]
fn no_value_of_a_variable_reaches_a_declaration_or_an_error() {
    let as_json = |yaml: &String| crate::syntax::read_part::<serde_json::Value>(yaml, 1).unwrap().to_string();
    let samples: Vec<String> = suites().iter().map(as_json).collect();
    let check = |json: &str| {
        let loaded = load(json.to_owned());
        let shown = match &loaded {
            // The target is left out, because its URLs are the one place where a variable's value is kept.
            Ok(declaration) => json!([declaration.identities, declaration.checks, declaration.sequences]).to_string(),
            Err(error) => format!("{error:?}"),
        };
        assert!(!shown.contains(SECRET), "{shown}");
        loaded.is_ok()
    };
    fuzz(1_000, |random| damaged(&samples, SUITE_WORDS, random), check);
}

#[test]
fn a_policy_word_is_rejected_or_names_exactly_those_that_the_manual_says() {
    let meanings = [
        ("owner", "ann"),
        ("tenant", "ann ada"),
        ("tenant:admin", "ada"),
        ("tenant:member", "ann"),
        ("role:admin", "ada bob"),
        ("role:member", "ann"),
        ("identity:ann", "ann"),
        ("identity:bob", "bob"),
        ("authenticated", "ann ada bob"),
        ("anyone", "ann ada bob anonymous"),
    ];
    let check = |word: &str| {
        let member = |tenant, role| json!({"headers": {"Authorization": "x"}, "tenant": tenant, "roles": role});
        let suite = json!({
            "identities": {"ann": member("a", "member"), "ada": member("a", "admin"), "bob": member("b", "admin"), "anonymous": {"headers": {}}},
            "resources": {"r": {"objects": {"label": "o", "owner": "ann"}, "operations": {"GET /": {"allow": word}}}},
        });
        let Ok(declaration) = load(suite.to_string()) else { return false };
        let served = declaration.checks[0].expect.iter().filter(|(_, expected)| expected.declares_success());
        let served: Vec<&str> = served.map(|(name, _)| &**name).collect();
        let tidied = word.to_lowercase().split(':').map(str::trim).collect::<Vec<_>>().join(":");
        assert!(meanings.contains(&(&tidied, &served.join(" "))), "it names {served:?}");
        true
    };
    fuzz(1_000, |random| damaged(&meanings.map(|(word, _)| word), "OWNER|Tenant|admin|:|ROLE|NAME", random), check);
}

#[test]
fn a_recipe_is_rejected_with_a_remedy_or_read() {
    let mut samples =
        ["header", "invoices", "wallet"].map(|name| read(&format!("tests/apps/triage/{name}/veridor.triage.yaml")));
    samples[0] += "limits: {run_seconds: 5, memory_mib: 64, disk_mib: 64}\n";
    let check = |text: &str| {
        let recipe = with_file("recipe.yaml", text, |path| Recipe::find(Some(path), Path::new("")));
        recipe.inspect_err(|error| assert!(!error.remedy.is_empty())).is_ok()
    };
    fuzz(1_000, |random| damaged(&samples, "policy: |exclusions: |component: |refs: |**|[a|limits: ", random), check);
}

#[test]
fn each_operation_of_a_description_has_a_path_that_leads_to_an_operation() {
    let yaml = read("fixtures/openapi.demo.yaml");
    let samples = [crate::syntax::read_part::<serde_json::Value>(&yaml, 1).unwrap().to_string(), yaml];
    let base_url = "http://127.0.0.1/gateway/api".parse().unwrap();
    let check = |text: &str| {
        let placement = Placement { base_url: Some(&base_url), base_path: None };
        let Ok(description) = with_file("api", text, |path| api::read(path, placement, api::Detail::Contracts)) else {
            return false;
        };
        let router = Router::new(&description.operations, |operation| &operation.request.request_path);
        for operation in &description.operations {
            let path = operation.request.path_with(|_| "7".to_owned());
            assert!(router.find(&operation.request.method, &path).is_some(), "{path}");
        }
        true
    };
    let words = "$ref: |'#/paths/~1me'|&a |*a|<<: *a|? |{a: b}: |servers: |{v}|basePath: |x-ms-paths|\n---\n|null";
    fuzz(1_000, |random| damaged(&samples, words, random), check);
}
