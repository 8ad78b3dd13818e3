//! Pins what a program may rely on, as the binary shows it. `src/cli/contract.rs` pins the commands and flags.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::keys;
use crate::demo::{demo_project, policy, serve};
use crate::support::maintainer::{Maintainer, SAYS_BOOM};
use crate::support::pinned::assert_pinned;
use crate::support::{Project, in_repository};

/// Commands, and what they were seen to do.
struct Record<'p> {
    project: &'p Project,
    facts: BTreeSet<String>,
}

impl Record<'_> {
    /// Returns what it printed, if that is JSON.
    fn exit(&mut self, case: &str, command: &str) -> Value {
        let words = shlex::split(command).unwrap();
        let outcome = self.project.veridor(&words.iter().map(String::as_str).collect::<Vec<_>>());
        self.facts.insert(format!("exit {} {}: {case}", outcome.code.unwrap(), words[0]));
        outcome.stdout.parse().unwrap_or_default()
    }

    /// A declaration in a document is for Veridor's own use, and the rest is named by the user.
    fn json(&mut self, name: &str, document: &Value) {
        assert!(!document.is_null(), "{name}");
        let is_opaque = |place: &str| {
            let is_a_suite =
                name == "capsule" && [".identities", ".checks", ".target"].iter().any(|key| place.ends_with(key));
            is_a_suite || place.ends_with(".expect") || (place.ends_with(".declaration") && name != "diff")
        };
        self.facts.extend(keys(document, name, &is_opaque).iter().map(|key| format!("json {key}")));
    }

    fn printed(&mut self, name: &str, command: &str) -> Value {
        let document = self.exit("it prints", &format!("{command} --format json"));
        self.json(name, &document);
        document
    }

    /// The command writes `out.json`.
    fn written(&mut self, name: &str, case: &str, command: &str) -> Value {
        self.exit(case, command);
        let document = self.project.read_json("out.json");
        std::fs::rename(self.project.path("out.json"), self.project.path(&format!("{name}.out"))).unwrap();
        self.json(name, &document);
        document
    }

    fn fingerprints(&mut self, run: &Value) {
        for finding in run["findings"].as_array().unwrap() {
            let [id, check, identity, verdict] = ["id", "check_id", "identity", "verdict"].map(|key| &finding[key]);
            self.facts.insert(format!("fingerprint {check} {identity} {verdict} {id}"));
        }
    }
}

fn copy(project: &Project, from: &str, to: &str) {
    project.write(to, std::fs::read(in_repository(from)).unwrap());
}

fn demo_suite(edit: impl FnOnce(&mut Value)) -> Value {
    let mut suite = std::fs::read_to_string(in_repository("fixtures/veridor.demo.json")).unwrap().parse().unwrap();
    edit(&mut suite);
    suite
}

/// Everything that can go wrong in a run, short of a leak.
fn troubled(suite: &mut Value) {
    let expect = json!({"zoë": {"status": 404}, "admin": {"status": 201}, "invoice_owner": {"status": [200, 404]}, "anonymous": {"status": 403}});
    let write = json!({"method": "POST", "path": "/api/me"});
    suite["identities"]["zoë"] = json!({"headers": {"Authorization": "Bearer expired"}});
    suite["checks"][0] = json!({"id": "café #1", "request": {"path": "/api/me"}, "expect": expect});
    suite["sequences"] = json!({"id": "broken", "teardown": {"as": "admin", "request": write}, "steps": [
        {"as": "admin", "role": "setup", "request": {"path": "/api/me"}, "expect": {"status": 201}},
        {"as": "other_tenant", "request": write, "expect": {"status": 403}},
    ]});
    suite["waivers"] = json!({"check": "café #1", "identity": "admin", "verdict": "unexpected_status", "reason": "known", "expires": "2999-01-01"});
}

fn gate_and_history(record: &mut Record<'_>) {
    let project = record.project;
    let ((_sound, sound), (_flawed, flawed)) =
        (serve(project, &[]), serve(project, &["--vulnerable", "--flaw", "own-role", "--flaw", "admin-route"]));
    let at = |url: &str, commit: &str| {
        format!("--base-url {url} --env demo --branch main --commit {commit} --label l --json out.json")
    };
    let map = "map --openapi openapi.yaml --rate 10000";
    project.configure(&demo_suite(|_| ()));
    copy(project, "fixtures/openapi.demo.yaml", "openapi.yaml");
    record.written("run", "all as declared", &format!("run --openapi openapi.yaml {}", at(&sound, "v1")));
    record.written("map", "nothing moved", &format!("{map} --matrix map.base {}", at(&sound, "v1")));
    record.exit("accepted", "baseline accept --name reviewed --reason why");
    record.written("mutate", "all killed", &format!("mutate --min-interval 0 {}", at(&sound, "v1")));
    let red = record.written("run", "a finding", &format!("run --baseline git:v1 {}", at(&flawed, "v2")));
    record.fingerprints(&red);
    for format in ["sarif", "gitlab-sast", "codequality"] {
        let report = record.exit("of a red run", &format!("report --format {format}"));
        let places =
            ["/runs/0/results/0/partialFingerprints/veridorFindingId~1v1", "/vulnerabilities/0/id", "/0/fingerprint"];
        record
            .facts
            .insert(format!("fingerprint {format} {}", places.iter().find_map(|place| report.pointer(place)).unwrap()));
        record.json(format, &report);
    }
    record.written("baseline", "exported", &format!("baseline export {} --output out.json", red["run_id"]));
    record.written("capsule", "written", "capsule --check invoice-tenant-isolation --output out.json");
    std::fs::copy(project.path("capsule.out"), project.path("proof.json")).unwrap();
    crate::capsules::set_demo_variables(project);
    record.written("verify", "CONFIRMED", &format!("verify proof.json {}", at(&flawed, "v2")));
    record.written("verify", "NOT_REPRODUCED", &format!("verify proof.json {}", at(&sound, "v2")));
    assert_eq!(project.sql("SELECT DISTINCT environment FROM runs WHERE verb = 'verify'"), ["demo"]);
    record.exit("INCONCLUSIVE", &format!("verify proof.json --retries 0 --base-url {sound}/elsewhere"));
    record.written("map", "access opened", &format!("{map} --baseline map.base --fail-on-drift {}", at(&flawed, "v2")));
    record.exit("not green", &format!("mutate --min-interval 0 --base-url {flawed}"));
    record.exit("access opened", "drift --since git:v1 --env demo --fail-on-drift opened");
    record.exit("nothing compared", "drift --since 1h --until git:v1 --env demo --fail-on-drift any");
    record.json("baseline", &project.read_json("map.base"));

    project.configure(&demo_suite(troubled));
    let trouble = format!("run --baseline git:v2 --fail-on none --openapi openapi.yaml {}", at(&sound, "v3"));
    let unmeasured = record.written("run", "not measured", &trouble);
    record.fingerprints(&unmeasured);
    record.written("map", "a dead identity", &format!("{map} {}", at(&sound, "v3")));
    record.printed("diff", &format!("diff {} {}", red["run_id"], unmeasured["run_id"]));
    record.printed("plan", "plan");
    record.written("coverage", "defined", "coverage --openapi openapi.yaml --coverage out.json --badge badge.json");
    record.json("badge", &project.read_json("badge.json"));
    project.configure(&demo_suite(|suite| {
        let excuse =
            |operation, day| json!({"operation": operation, "reason": "why", "supply": "what", "expires": day});
        let excused = [
            excuse("PATCH /me", "2999-01-01"),
            excuse("GET /invoices", "2001-01-01"),
            excuse("GET /invoices/{id}", "2999-01-01"),
        ];
        suite["coverage"] = json!({"require": "all", "public": ["GET /me", "GET /gone"], "excused": excused});
    }));
    record.written("coverage", "uncovered", "coverage --openapi openapi.yaml --coverage out.json");

    project.configure(&demo_suite(|suite| {
        suite["checks"][1]["expect"]["invoice_owner"] = json!({"status": [200, 403]});
        suite["identities"]["other_tenant"].as_object_mut().unwrap().remove("liveness_probe");
        suite["checks"][1]["expect"]["other_tenant"] = json!({"status": [200, 401]});
    }));
    record.written("run", "all as declared", &format!("run {}", at(&sound, "v4")));
    record.written("mutate", "a survivor", "mutate --from-run latest --json out.json");
    project.write("policy.yaml", policy().replace("8765", flawed.rsplit(':').next().unwrap()));
    let effect = record.written("run", "a finding", "run --config policy.yaml --only own-role --json out.json");
    record.fingerprints(&effect);
    record.exit("a missing file", "run --config missing.yaml");
    record.exit("an unknown flag", "run --no-such-flag");

    record.printed("drift", "drift --since 1h --branch main");
    record.printed("drift", "drift --since git:v1 --until git:v2");
    record.printed("timeline", "timeline invoice-tenant-isolation");
    record.printed("matrix", "matrix git:v2");
    record.printed("log", "log");
    record.printed("baseline-list", "baseline list");
    record.exit("sound", "ledger verify");
    record.exit("a write", "sql 'DELETE FROM events'");
}

fn sql(record: &mut Record<'_>) {
    let columns = "SELECT 'view', v.name, printf('%02d', c.cid + 1), c.name FROM sqlite_schema AS v, pragma_table_info(v.name) AS c
                   WHERE v.type = 'view' AND v.name NOT GLOB '_*'";
    record.facts.extend(record.project.sql(&columns.replacen("v.name", "v.name AS view", 1)));
    for report in record.printed("query", "query").as_array().unwrap() {
        let name = report["name"].as_str().unwrap();
        let subject: &[&str] = if name == "who-reached" { &["--param", "subject=GET /me"] } else { &[] };
        let csv = record.project.veridor(&[&["query", name, "--format", "csv"], subject].concat()).exits(0).stdout;
        let header = csv.lines().next().unwrap().split(',').zip(1..);
        record.facts.extend(header.map(|(column, position)| format!("query {name} {position:02} {column}")));
    }
}

fn viewer(record: &mut Record<'_>) {
    let finding = record.project.sql("SELECT run_id, finding_id FROM findings LIMIT 1").remove(0);
    let (run, id) = finding.split_once(' ').unwrap();
    let mut viewer = record.project.spawn(&["serve", "--port", "0"]);
    let banner = BufReader::new(viewer.child().stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = banner.split(' ').find(|word| word.starts_with("http")).unwrap().trim_end_matches('/');
    let routes = "/ /timeline?subject=invoice-tenant-isolation&identity=other_tenant /drift?since=git:v1&until=git:v2 /findings \
        /runs /runs/RUN /runs/RUN/findings/ID /matrix?at=git:v2 /mutation /sql?q=SELECT+1 /sql?report=open-findings /sql.csv?q=SELECT+1";
    for route in routes.split(' ') {
        let line = format!("GET {}", route.replace("RUN", run).replace("ID", id));
        let status = crate::support::http::request(url, &line, &[], "").status;
        record.facts.insert(format!("route {route} {status}"));
    }
}

fn scan(record: &mut Record<'_>) {
    copy(record.project, "tests/apps/parcels/app.js", "source/app.js");
    record.project.write("source/broken.js", "const = ;");
    let found = record.printed("scan", "scan source");
    record.facts.insert(format!("fingerprint lead {} {}", found["leads"][0]["path"], found["leads"][0]["id"]));
    record.exit("a lead", "scan source --fail-on lead");
    record.project.write("empty/app.js", "");
    record.exit("no endpoint", "scan empty");
}

#[test]
fn exit_codes_json_keys_fingerprints_views_and_routes() {
    let project = demo_project();
    let mut record = Record { project: &project, facts: BTreeSet::new() };
    [gate_and_history, sql, viewer, scan].iter().for_each(|part| part(&mut record));
    project.ledger().execute_batch("DROP VIEW leads").unwrap();
    record.exit("damage", "ledger verify");
    assert_pinned("outputs", record.facts);
}

#[test]
#[ignore = "needs git"]
fn those_of_triage() {
    let maintainer = Maintainer::of_script("echo bo''om", "build: []");
    let mut record = Record { project: &maintainer.project, facts: BTreeSet::new() };
    let mut triage = |flags: &str| {
        let command = format!("triage in/report.md --repo repo --sandbox local --output json {flags}");
        let outcome = record.project.veridor(&command.split_whitespace().collect::<Vec<_>>());
        let document: Value = outcome.stdout.parse().unwrap();
        record.facts.insert(format!("exit {} triage: {}", outcome.code.unwrap(), document["verdict"]));
        record.json("triage", &document);
    };
    let claim = crate::support::maintainer::Claim { input: Some(("in.txt", "text")), ..SAYS_BOOM };
    maintainer.receive(claim);
    triage("--compare main --bundle-out bundle");
    maintainer.receive_text(maintainer.project.read("in/report.md") + "Said again.");
    triage("");
    for (place, value) in
        [("/expect/signature", "bang"), ("/claim/component", "nowhere.c"), ("/inputs/0/path", "../out")]
    {
        let mut block = claim.block();
        *block.pointer_mut(place).unwrap() = value.into();
        maintainer.receive_block(&block);
        triage("");
    }
    maintainer.receive(claim);
    for recipe in ["build: 'false'", "{build: [], policy: {exclusions: {class: CWE-200, clause: Never.}}}"] {
        maintainer.recipe(recipe);
        triage("--ledger other.db");
    }
    record.exit("sound", "bundle verify bundle");
    record.json("bundle-manifest", &record.project.read_json("bundle/manifest.json"));
    record.project.write("bundle/added", "");
    record.exit("damage", "bundle verify bundle");
    assert_pinned("triage", record.facts);
}

#[test]
fn configuration_keys() {
    let schema: Value = Project::empty().veridor(&["schema"]).exits(0).stdout.parse().unwrap();
    let parts = schema["definitions"].as_object().unwrap().iter().map(|(name, part)| (name.as_str(), part));
    let facts = parts.chain([("File", &schema)]).flat_map(|(name, part)| {
        let is_required = |key: &str| part["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
        part["properties"].as_object().unwrap().keys().flat_map(move |key| {
            let optional = (!is_required(key)).then(|| format!("{name}.{key} is optional"));
            optional.into_iter().chain([format!("{name}.{key}")])
        })
    });
    assert_pinned("configuration", facts);
}
