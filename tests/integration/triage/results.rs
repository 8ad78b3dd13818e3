//! What a triage leaves: its formats, its bundle, its ledger row, and a preflight's block.

use std::fs;

use serde_json::json;

use crate::support::maintainer::{Claim, Maintainer, OVERFLOW, SAYS_BOOM};

#[test]
#[ignore = "needs bubblewrap"]
fn a_bundle_verifies_reruns_from_elsewhere_and_shows_any_change() {
    let maintainer = Maintainer::of("header");
    let (project, mut block) = (&maintainer.project, OVERFLOW.block());
    (block["discovered_by"], block["claim"]["cvss"]) = (json!({"tool": "a fuzzer"}), json!(7.5));
    maintainer.receive(OVERFLOW).receive_block(&block);
    let outcome = maintainer.triage(&["--compare", "fixed", "--bundle-out", "the case's"]).decides("REPRODUCED", "");
    assert_eq!(project.read_json("the case's/verdict.json"), outcome.document);
    assert_eq!(project.read("the case's/report/report.md"), project.read("in/report.md"));
    let claim = project.read_json("the case's/claim.json");
    assert_eq!((&claim["discovered_by"], &claim["claim"]["cvss"]), (&block["discovered_by"], &json!(7.5)));
    assert!(
        project.read("the case's/logs/run-3.log").contains("ERROR: AddressSanitizer")
            && project.read("the case's/logs/compare-build.log").contains("$ gcc")
    );
    assert!(project.read("the case's/reply.md").contains("We reproduced it at flawed"));
    maintainer.card(&["--bundle-out", "the case's"]).rejects("is not empty");

    fs::create_dir(project.path("elsewhere")).unwrap();
    for (from, to) in [("the case's", "elsewhere/moved"), ("repo", "elsewhere/clone")] {
        fs::rename(project.path(from), project.path(to)).unwrap();
    }
    fs::remove_dir_all(project.path("in")).unwrap();
    project.write("elsewhere/clone/veridor.triage.yaml", "build: exit 1");
    let rerun = project.start(
        project.command(project.path("elsewhere/moved/rerun.sh")).current_dir(project.path("elsewhere")).arg("clone"),
    );
    rerun.wait().exits(1).prints("REPRODUCED, tier 1").prints("already fixed");
    assert!(project.command("shellcheck").arg("elsewhere/moved/rerun.sh").status().unwrap().success());

    let verify = || project.veridor(&["bundle", "verify", "elsewhere/moved"]);
    verify().exits(0).prints(&project.sql("SELECT bundle_sha256 FROM triages")[0]);
    let in_bundle = |name: &str| project.path("elsewhere/moved").join(name);
    for name in ["logs/run-1.log", "report/poc.bin", "manifest.json"] {
        let original = fs::read(in_bundle(name)).unwrap();
        fs::write(in_bundle(name), [b"x", &original[1..]].concat()).unwrap();
        verify().exits(1).prints(&format!("changed   {name}"));
        fs::remove_file(in_bundle(name)).unwrap();
        verify().exits(1).prints(&format!("missing   {name}"));
        project.write("twin", &original);
        std::os::unix::fs::symlink(project.path("twin"), in_bundle(name)).unwrap();
        verify().exits(1);
        fs::rename(project.path("twin"), in_bundle(name)).unwrap();
    }
    verify().exits(0);
    fs::write(in_bundle("logs/.extra"), "").unwrap();
    verify().exits(1).prints("added     logs/.extra");
    project.veridor(&["bundle", "verify", "nowhere"]).rejects("cannot read the bundle");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_ledger_finds_duplicates_and_holds_no_text_of_a_report() {
    let maintainer = Maintainer::of("header");
    let first = maintainer.receive(OVERFLOW).triage(&["--label", "17"]).decides("REPRODUCED", "").run_id();
    maintainer.triage(&[]).decides("REPRODUCED", "");
    let renamed =
        Claim { run: "./build/parse_demo b.bin", input: Some(("b.bin", OVERFLOW.input.unwrap().1)), ..OVERFLOW };
    assert!(maintainer.receive(renamed).triage(&[]).decides("DUPLICATE", "same claim and inputs").stderr.is_empty());
    maintainer
        .receive(Claim { input: Some(("poc.bin", "HDzanother name")), ..OVERFLOW })
        .triage(&[])
        .decides("DUPLICATE", "same top frames");
    maintainer.git(&["checkout", "flawed", "--", "src"]);
    maintainer.commit("later");
    maintainer.triage(&["--ref", "later"]).decides("REPRODUCED", "");

    let project = &maintainer.project;
    let rows = project
        .sql("SELECT project, label, verdict, tier, oracle, sandbox, duplicate_of FROM triages ORDER BY triaged_at");
    assert_eq!(
        [&rows[0], &rows[3]],
        ["repo 17 REPRODUCED 1 sanitizer bubblewrap -", &format!("repo - DUPLICATE - sanitizer bubblewrap {first}")]
    );
    assert_eq!(
        project.sql("SELECT git_commit FROM triages WHERE label = '17'"),
        [maintainer.git(&["rev-parse", "flawed"])]
    );
    let export = project.veridor(&["ledger", "export"]).exits(0).stdout;
    assert!(
        export.contains(&first)
            && ["secret of the report", "It goes wrong", "parse_header", "poc.bin"]
                .iter()
                .all(|text| !export.contains(text))
    );
    project.veridor(&["ledger", "verify"]).exits(0);
    project.veridor(&["log"]).exits(0).prints("triage");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_comparison_says_fixed_only_of_a_later_version_where_nothing_happens() {
    let maintainer = Maintainer::of("settings");
    let claim = Claim {
        class: "CWE-248",
        component: "expand",
        run: "python3 settings.py a",
        input: Some(("a", "a=$b")),
        oracle: "exception",
        signature: "KeyError",
    };
    maintainer.receive(claim).git(&["checkout", "flawed", "--", "settings.py"]);
    maintainer.commit("again");
    maintainer.project.write("repo/settings.py", "def expand(): raise ValueError\nexpand()");
    maintainer.commit("otherwise");
    for (own, other, state) in [
        ("flawed", "fixed", "already_fixed"),
        ("again", "fixed", "introduced_later"),
        ("flawed", "again", "also_reproduces"),
        ("fixed", "again", "only_there"),
        ("flawed", "broken", "unknown"),
        ("flawed", "otherwise", "unknown"),
    ] {
        assert_eq!(maintainer.triage(&["--ref", own, "--compare", other]).document["compare"]["state"], state);
    }
}

const MARKUP: &str = "<img src=x> [a](b) \u{1b}[2J\n# {0}";
const PRINTS_AN_ESCAPE: &str = "printf 'bo%s\\e[2J' om";

#[test]
#[ignore = "needs bubblewrap"]
fn a_strangers_text_stays_text_and_sarif_is_never_clean_in_doubt() {
    let maintainer = Maintainer::of_script(PRINTS_AN_ESCAPE, "build: []");
    let project = &maintainer.project;
    for (number, (signature, verdict, results)) in
        [("boom", "REPRODUCED", 1), ("other", "NOT_REPRODUCED", 0), ("", "NEEDS_INFO", 1)].into_iter().enumerate()
    {
        maintainer.receive(Claim { class: MARKUP, signature, ..SAYS_BOOM });
        let [card, markdown, sarif] =
            ["card", "markdown", "sarif"].map(|format| maintainer.card(&["--output", format]).prints(verdict).stdout);
        assert!(
            card.contains("\\u001b[2J\\u000a# {0}") && card.contains("Not established:") && card.contains("Next:"),
            "{card}"
        );
        assert!(markdown.contains("&lt;img src=x&gt; \\[a\\](b)") && !markdown.contains("\n# "), "{markdown}");
        project.write("sarif", &sarif);
        let run = &project.read_json("sarif")["runs"][0];
        assert_eq!(
            (run["results"].as_array().unwrap().len(), &run["invocations"][0]["executionSuccessful"]),
            (results, &json!(verdict != "NEEDS_INFO"))
        );
        maintainer.card(&["--bundle-out", &format!("case{number}")]);
    }
    assert!(
        project
            .files()
            .iter()
            .filter(|file| file.to_string_lossy().contains("/case"))
            .all(|file| !fs::read(file).unwrap().contains(&0x1b))
    );
    assert!(project.read("case2/reply.md").contains("**Please send**"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_preflight_writes_the_block_that_a_triage_then_reproduces() {
    let maintainer = Maintainer::of("header");
    let project = &maintainer.project;
    project.write("poc.bin", OVERFLOW.input.unwrap().1);
    let preflight = |flags: &[&str]| {
        project
            .veridor(&[&["preflight", "--repo", "repo", "--run", OVERFLOW.run, "--input", "poc.bin"], flags].concat())
    };
    let written = preflight(&["--ref", "flawed", "--class", "CWE-122"]).exits(0).warns("REPRODUCED, tier 1");
    let written =
        written.prints("rrs: 0.1\n").prints("heap-buffer-overflow in parse_header").prints("src/hdr.c:parse_header");
    assert!(
        written.stdout.contains(OVERFLOW.block()["inputs"][0]["sha256"].as_str().unwrap())
            && !project.path(".veridor").exists()
    );
    maintainer
        .receive(OVERFLOW)
        .receive_text(format!("# Mine\n\n{}", written.stdout))
        .triage(&[])
        .decides("REPRODUCED", "");

    let again = project
        .veridor(&["preflight", "in/report.md", "--repo", "repo", "--ref", "main~2", "--output", "block.md"])
        .exits(0);
    assert!(again.stdout.is_empty() && project.read("block.md").contains(&maintainer.git(&["rev-parse", "flawed"])));
    assert!(preflight(&["--ref", "fixed", "--class", "CWE-122"]).exits(1).warns("no oracle fired").stdout.is_empty());
    preflight(&["--ref", "flawed"]).exits(3).warns("`claim.class`");
    preflight(&["--output", "block.md"]).rejects("exists already");
}

mod outside_data {
    use super::*;
    use crate::report_formats::schema_errors;

    #[test]
    #[ignore = "needs ../shared/data, bubblewrap and Python's jsonschema"]
    fn sarif_with_a_strangers_text_is_valid() {
        let maintainer = Maintainer::of_script(PRINTS_AN_ESCAPE, "build: []");
        for (signature, verdict) in [("boom", "REPRODUCED"), ("other", "NOT_REPRODUCED"), ("", "NEEDS_INFO")] {
            maintainer.receive(Claim { class: MARKUP, signature, ..SAYS_BOOM });
            maintainer.project.write("sarif", maintainer.card(&["--output", "sarif"]).prints(verdict).stdout);
            assert_eq!(schema_errors(&maintainer.project, "sarif"), "");
        }
    }
}
