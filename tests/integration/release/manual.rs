//! Every shell block of the manual, typed into bash beside the demo API.

use std::io::{BufRead, BufReader};

use crate::demo::{demo_project, serve};
use crate::docs::blocks;
use crate::support::{files_under, in_repository};

/// `prepare` is for what a page takes for granted, and `by_hand` for what it asks the reader to do between commands.
const SHELL: &str = r#"set -e
prepare() { "$BINARY" "$@" >/dev/null; }
by_hand() { sed -i s/REPLACE_ME/inv-100/ ./*.yaml; }
veridor() { code=0; "$BINARY" "$@" || code=$?; printf '%s ' $code >>codes; by_hand; }
cargo() { :; }
duckdb() { "$CHECKOUT/target/venv/bin/python" -c 'import duckdb, sys; duckdb.sql(sys.argv[2]).show()' "$@"; }
export OWNER_TOKEN=$ANN OUTSIDER_TOKEN=$BOB OWNER_MARKER=$ANN_MARKER
"#;

const API_TESTS: &str = r#"rm veridor.yaml; export ALICE_TOKEN=$ANN BOB_TOKEN=$BOB PATH=$PWD:$PATH
printf '#!/bin/sh\nexec "$BINARY" demo-tests\n' >pytest; chmod +x pytest"#;

const HISTORY: &str = "prepare run --commit 0f1e2d3c --branch main --env staging
prepare map --config fixtures/veridor.demo.json --openapi openapi.yaml --rate 1000 --matrix veridor.baseline.json
prepare run --commit 1a2b3c4d --branch main --env staging --json run.json
prepare run --commit 5e6f7a8b --branch main --env staging
prepare run --commit 5e6f7a8b --branch topic --env production
$BINARY drift --since 1h --format json >drift.json";

const A_FINDING: &str = "prepare ledger import $CHECKOUT/fixtures/formats/1/export.jsonl
prepare run --base-url $FLAWED_URL || true
export VERIDOR_OWNER_TOKEN=$ANN VERIDOR_OUTSIDER_TOKEN=$BOB VERIDOR_OWNER_MARKER=$ANN_MARKER";

const A_DEPLOYMENT: &str = r#"prepare run
printf '#!/bin/sh\n' >deploy.sh; chmod +x deploy.sh
sed -n '/^```json/,/^```$/p' $CHECKOUT/docs/mutate.md | grep -v '```' >hooks.json"#;

const SOURCE: &str = r#"rm veridor.yaml; cat >app.js <<'END'
const prisma = new (require("@prisma/client").PrismaClient)();
require("express")().get("/api/invoices/:id", async (req, res) => res.json(await prisma.invoice.findUnique({ where: { id: req.params.id } })));
END
git init --quiet; git add app.js; git -c user.name=test -c user.email=test@example.org commit --quiet --message app
git update-ref refs/remotes/origin/main HEAD"#;

const A_REPORT: &str = r#"cp -r $CHECKOUT/tests/apps/triage/header libfoo; mv libfoo/veridor.triage.yaml recipe
commit() { git -C libfoo add --all; git -C libfoo -c user.name=test -c user.email=test@example.org commit --quiet --message "$1"; }
git init --quiet --initial-branch=main libfoo; cp libfoo/src/hdr.c fixed
sed -i '/the fix/d' libfoo/src/hdr.c; commit flawed; git -C libfoo tag v2.3.1; mv fixed libfoo/src/hdr.c; commit fixed
export XDG_CACHE_HOME=$PWD/cache
by_hand() { cp recipe libfoo/veridor.triage.yaml; }
printf 'HD@a name of far more than sixteen bytes' >poc.bin
sed -n '/^```yaml/,/^```$/p' $CHECKOUT/docs/triage.md | sed "s/9f86…/$(sha256sum poc.bin | cut -c-64)/" >report.md"#;

/// Each page with what it needs, and the exit codes of its commands. `docs::the_ci_recipe…` runs ci.md.
const PAGES: [(&str, &str, &str); 16] = [
    ("README.md", API_TESTS, "0 0 0 0 0 0"),
    ("docs/baselines.md", HISTORY, "0 0 0 0"),
    ("docs/capsules.md", A_FINDING, "0 0"),
    ("docs/drift.md", HISTORY, "0 0"),
    ("docs/first-finding.md", "", "1"),
    ("docs/history.md", HISTORY, "0 0 0 0 0 0 0 0 0 0 0 0"),
    ("docs/learn-description.md", API_TESTS, "0 0 0 0"),
    ("docs/learn.md", API_TESTS, "0 0 0"),
    ("docs/ledger.md", HISTORY, "0 0 0"),
    ("docs/map.md", "rm veridor.yaml", "0 0 0 0"),
    ("docs/mutate.md", A_DEPLOYMENT, "0 0 1"),
    ("docs/openapi.md", "rm veridor.yaml", "0 0"),
    ("docs/reports.md", HISTORY, "0 0 0 0"),
    ("docs/resources.md", "", "0 1"),
    ("docs/scan.md", SOURCE, "0 0 0 0"),
    ("docs/triage.md", A_REPORT, "0 0 1 0"),
];

fn exit_codes(page: &str, needs: &str) -> String {
    let (project, typed) = (demo_project(), blocks(page, "sh").concat());
    let (serving, lines): (Vec<&str>, Vec<&str>) = typed.lines().partition(|line| line.contains("demo serve"));
    let flags: Vec<&str> =
        serving.iter().flat_map(|line| line.trim_end_matches('&').split_whitespace().skip(3)).collect();
    let ((_server, url), (_flawed, flawed_url)) = (serve(&project, &flags), serve(&project, &["--vulnerable"]));
    let on_its_port = |text: &str| {
        let port = &url[url.rfind(':').unwrap()..];
        text.replace(":8765", port).replace(":3000", port)
    };
    for name in ["demo.env", "openapi.demo.yaml", "veridor.demo.json", "veridor.policy.yaml"] {
        let name = format!("fixtures/{name}");
        project.write(&name, on_its_port(&std::fs::read_to_string(in_repository(&name)).unwrap()));
    }
    project.write("openapi.yaml", project.read("fixtures/openapi.demo.yaml"));
    project.write("veridor.yaml", on_its_port(&blocks("docs/first-finding.md", "yaml")[0]));
    project.set("BINARY", env!("CARGO_BIN_EXE_veridor"));
    project.set("CHECKOUT", env!("CARGO_MANIFEST_DIR"));
    project.set("BASE_URL", &url);
    project.set("FLAWED_URL", &flawed_url);
    let script = format!("{SHELL}{needs}\n{}", on_its_port(&lines.join("\n")));
    // Not through `Running`: the tour of `veridor demo` prints the request fields that `demo_project` looks for.
    let output = project.command("bash").args(["-c", &script]).output().unwrap();
    println!("{page}\n{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{page}");
    project.read("codes").trim_end().to_owned()
}

#[test]
#[ignore = "needs bash, DuckDB, git, gcc and bubblewrap"]
fn each_pages_commands_exit_as_it_says() {
    let seen = PAGES.map(|(page, needs, _)| (page, exit_codes(page, needs)));
    assert_eq!(seen, PAGES.map(|(page, _, codes)| (page, codes.to_owned())));
}

#[test]
fn the_viewer_starts_as_written() {
    let (project, line) = (demo_project(), blocks("docs/viewer.md", "sh").concat());
    let words: Vec<&str> = line.split('#').next().unwrap().split_whitespace().skip(1).chain(["--port", "0"]).collect();
    let mut viewer = project.spawn(&words);
    let banner = BufReader::new(viewer.child().stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(banner.contains("http://127.0.0.1:"), "{banner}");
}

fn pages() -> Vec<String> {
    let files = files_under(&in_repository("docs"));
    let names = files.iter().map(|file| format!("docs/{}", file.file_name().unwrap().display()));
    names.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]).collect()
}

#[test]
fn no_page_with_commands_is_left_out() {
    let run: Vec<&str> = PAGES.iter().map(|(page, ..)| *page).chain(["docs/ci.md", "docs/viewer.md"]).collect();
    let mut left_out = pages();
    left_out.retain(|page| !blocks(page, "sh").is_empty() && !run.contains(&page.as_str()));
    assert_eq!(left_out, [""; 0]);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_names_every_page() {
    let read = |page: &str| std::fs::read_to_string(in_repository(page)).unwrap();
    let anchor_of = |line: &str| {
        let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for page in pages() {
        assert!(page == "README.md" || read("README.md").contains(&format!("({page})")), "{page}");
        for link in read(&page).split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { in_repository(&page) } else { in_repository(&page).with_file_name(file) };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{page}: {link}");
        }
    }
}
