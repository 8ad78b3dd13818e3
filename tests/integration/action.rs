//! The GitHub Action's scripts, and the recipes in docs/ci.md, against the demo.

use std::collections::HashMap;

use crate::demo::{demo_project, serve};
use crate::docs::blocks;
use crate::support::{Project, in_repository};

const ACTION: &str = ".github/actions/veridor";

struct Step {
    outputs: HashMap<String, String>,
    summary: String,
    log: String,
}

/// A fresh runner, with the demo's files checked out.
fn runner(branch: &str, commit: &str) -> Project {
    let project = demo_project();
    for (fixture, name) in [("veridor.demo.json", "veridor.json"), ("openapi.demo.yaml", "the api.yaml")] {
        project.write(name, std::fs::read(in_repository("fixtures").join(fixture)).unwrap());
    }
    let path = |name: &str| project.path(name).display().to_string();
    for (name, value) in [
        ("RUNNER_TEMP", path("temp")),
        ("GITHUB_OUTPUT", path("outputs")),
        ("GITHUB_STEP_SUMMARY", path("summary")),
        ("GITHUB_ACTION_PATH", in_repository(ACTION).display().to_string()),
        ("GITHUB_REF_NAME", branch.to_owned()),
        ("GITHUB_SHA", commit.to_owned()),
        ("INPUT_BINARY", env!("CARGO_BIN_EXE_veridor").to_owned()),
        ("INPUT_HISTORY", "default".to_owned()),
    ] {
        project.set(name, &value);
    }
    project
}

fn step(runner: &Project, verb: &str, inputs: &[(&str, &str)]) -> Step {
    ["outputs", "summary"].iter().for_each(|name| std::fs::write(runner.path(name), "").unwrap());
    let inputs = inputs.iter().map(|(name, value)| (format!("INPUT_{name}"), value));
    let output =
        runner.command(in_repository(ACTION).join("step.sh")).env("INPUT_VERB", verb).envs(inputs).output().unwrap();
    let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{log}");
    runner.assert_no_secret_on_disk();
    let outputs = runner
        .read("outputs")
        .lines()
        .map(|line| line.split_once('=').unwrap())
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    Step { outputs, summary: runner.read("summary"), log }
}

#[test]
#[ignore = "needs bash"]
fn a_pull_request_is_gated_against_the_history_that_main_stored() {
    let (main, pull_request) = (runner("main", "aaaa1111"), runner("topic", "bbbb2222"));
    let (_server, url) = serve(&main, &[]);
    let green = step(
        &main,
        "run",
        &[("BASE_URL", &url), ("ENVIRONMENT", "staging"), ("ARGS", "--require-complete\r\n\n  --label=two words\n")],
    );
    assert!(green.outputs["exit-code"] == "0" && green.summary.starts_with("## Veridor run: PASSED"), "{}", green.log);
    assert!(green.outputs.contains_key("history"));
    let map = step(&main, "map", &[("BASE_URL", &url), ("OPENAPI", "the api.yaml"), ("ARGS", "--rate=1000")]);
    assert!(map.summary.starts_with("## Veridor map: not gated") && !map.outputs.contains_key("sarif"), "{}", map.log);
    assert_ne!(map.outputs["history"], green.outputs["history"]);
    assert!(
        step(&main, "coverage", &[("OPENAPI", "the api.yaml")])
            .summary
            .contains("\n    a denial is asserted on 2 of 7")
    );

    pull_request.write("temp/veridor/history.jsonl", main.read("temp/veridor/history.jsonl"));
    let (_server, url) = serve(&pull_request, &["--vulnerable"]);
    let red =
        step(&pull_request, "run", &[("BASE_URL", &url), ("ENVIRONMENT", "staging"), ("BASELINE", "branch:main")]);
    assert!(red.outputs["exit-code"] == "1" && red.summary.contains("| vulnerable (confirmed) |"), "{}", red.log);
    assert_eq!(pull_request.read_json(&red.outputs["sarif"])["runs"][0]["results"][0]["baselineState"], "new");
    let drift = step(&pull_request, "drift", &[("SINCE", "branch:main"), ("ARGS", "--fail-on-drift=opened")]);
    assert!(drift.outputs["exit-code"] == "1" && drift.summary.contains("| reach_opened |"), "{}", drift.log);
}

#[test]
#[ignore = "needs bash"]
fn an_input_is_never_run_and_a_refusal_is_not_silent() {
    let project = runner("main", "aaaa1111");
    let hostile = "$(touch ran) `touch ran` \"; touch ran; \" *";
    for (verb, input) in
        [("run", "CONFIG"), ("run", "ARGS"), ("drift", "SINCE"), ("map", "OPENAPI"), (hostile, "CONFIG")]
    {
        let refused = step(&project, verb, &[(input, hostile)]);
        assert_eq!(Vec::from_iter(refused.outputs), [("exit-code".to_owned(), "2".to_owned())]);
        assert!(refused.summary.contains("REFUSED") && refused.log.starts_with("::stop-commands::"), "{}", refused.log);
    }
    assert!(!project.path("ran").exists());
    let action = std::fs::read_to_string(in_repository(ACTION).join("action.yml")).unwrap();
    assert!(
        action
            .lines()
            .filter(|line| line.trim_start().starts_with("run:"))
            .all(|line| !line.contains("${{") && !line.ends_with('|'))
    );
}

#[test]
#[ignore = "needs bash"]
fn an_unmeasured_run_is_not_uploaded_and_no_run_slips_past_the_history() {
    let project = runner("main", "aaaa1111");
    let stopped = format!("http://127.0.0.1:{}", crate::support::free_port());
    let unmeasured = step(&project, "run", &[("BASE_URL", &stopped), ("ARGS", "--retries=0")]);
    assert!(unmeasured.outputs["exit-code"] == "3" && !unmeasured.outputs.contains_key("sarif"), "{}", unmeasured.log);
    let (_server, url) = serve(&project, &[]);
    let elsewhere = step(&project, "run", &[("BASE_URL", &url), ("ARGS", "--ledger=other.db")]);
    assert!(elsewhere.outputs["exit-code"] == "2" && elsewhere.log.contains("set VERIDOR_LEDGER"));
    let mutated = step(&project, "mutate", &[("BASE_URL", &url), ("ARGS", "--min-interval=0")]);
    assert!(mutated.outputs["exit-code"] == "0" && mutated.summary.contains("score 1.00"), "{}", mutated.log);
}

#[test]
#[ignore = "needs bash and git"]
fn the_binary_is_cached_under_its_source_and_not_built_twice() {
    let project = runner("main", "aaaa1111");
    let install = |verb: &str| {
        assert!(project.command(in_repository(ACTION).join("install.sh")).arg(verb).status().unwrap().success())
    };
    let copied =
        ["Cargo.toml", "Cargo.lock", "src/a", "migrations/a", "queries/a", "fixtures/a", ".github/actions/veridor/a"];
    copied.iter().for_each(|file| project.write(&format!("tools/veridor/{file}"), file));
    assert!(project.command("git").arg("init").status().unwrap().success());
    project.set("GITHUB_ACTION_PATH", &project.path("tools/veridor").join(ACTION).display().to_string());
    install("identify");
    assert_eq!(project.read("outputs").trim().strip_prefix("digest=").map(str::len), Some(40));
    std::fs::create_dir_all(project.path("temp/veridor/bin")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_veridor"), project.path("temp/veridor/bin/veridor")).unwrap();
    install("build");
}

#[test]
fn the_binary_is_saved_between_its_build_and_the_gate() {
    let action = std::fs::read_to_string(in_repository(ACTION).join("action.yml")).unwrap();
    let steps: Vec<&str> = action.split("\n    - ").collect();
    let position = |parts: &[&str]| steps.iter().position(|step| parts.iter().all(|part| step.contains(part))).unwrap();
    let order = [
        position(&["id: cached", "actions/cache/restore@", "/veridor/bin"]),
        position(&["install.sh\" build"]),
        position(&["actions/cache/save@", "/veridor/bin", "steps.cached.outputs.cache-primary-key"]),
        position(&["step.sh"]),
    ];
    assert!(order.is_sorted() && !action.contains("actions/cache@"), "{order:?}");
}

#[test]
#[ignore = "needs actionlint, which .ci/run installs"]
fn the_manuals_workflow_passes_actionlint_and_a_wrong_input_does_not() {
    let project = Project::empty();
    project.write(".git/HEAD", "");
    for file in ["action.yml", "step.sh", "install.sh"] {
        project
            .write(&format!("tools/veridor/{ACTION}/{file}"), std::fs::read(in_repository(ACTION).join(file)).unwrap());
    }
    let lint = |workflow: &str| {
        project.write(".github/workflows/ci.yml", workflow);
        String::from_utf8(project.command(in_repository("target/tools/bin/actionlint")).output().unwrap().stdout)
            .unwrap()
    };
    let workflow = &blocks("docs/ci.md", "yaml")[0];
    assert_eq!(lint(workflow) + &lint(&blocks("docs/ci.md", "yaml")[1]), "");
    assert!(lint(&workflow.replace("base-url", "base_url")).contains("is not defined in action"));
}

#[test]
fn the_commands_of_the_other_recipes_run() {
    let project = runner("main", "aaaa1111");
    let (_server, url) = serve(&project, &["--vulnerable"]);
    let suite = project.read("veridor.json").replace("http://127.0.0.1:8765", &url);
    ["veridor.json", "suite/veridor.yaml"].iter().for_each(|name| project.write(name, &suite));
    let shell = |script: &str| {
        let script = format!(
            "veridor() {{ '{}' \"$@\"; }}; GIT_COMMIT=c BRANCH_NAME=main; {script}",
            env!("CARGO_BIN_EXE_veridor")
        );
        project.command("sh").args(["-c", &script]).output().unwrap().status.code().unwrap()
    };
    let [_, _, gitlab, kubernetes] = &blocks("docs/ci.md", "yaml")[..] else { panic!("four recipes in YAML") };
    let of_gitlab: Vec<&str> = gitlab.lines().filter_map(|line| line.strip_prefix("    - ")).collect();
    assert_eq!(of_gitlab.repeat(2).into_iter().map(shell).collect::<Vec<_>>(), [0, 1, 0, 0, 1, 0]);
    assert!(
        ["veridor.xml", "sast.json", "quality.json", "history.jsonl"].iter().all(|file| project.path(file).exists())
    );
    assert_eq!(shell(blocks("docs/ci.md", "groovy")[0].split("sh '").nth(1).unwrap().split('\'').next().unwrap()), 1);
    let command = kubernetes.split("command: [").nth(1).unwrap().split(']').next().unwrap();
    assert_eq!(shell(&command.replace(',', "").replace("=/", "=").replace("$(COMMIT)", "c")), 1);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bash and bubblewrap"]
fn a_triage_fills_the_summary_and_its_history_finds_a_duplicate_on_another_runner() {
    use crate::support::maintainer::{Maintainer, SAYS_BOOM};

    let maintainer = Maintainer::of_script("echo bo''om", "build: []");
    let path = |name: &str| maintainer.receive(SAYS_BOOM).project.path(name).display().to_string();
    let (first, second, repository) =
        (runner("main", "aaaa1111"), runner("main", "aaaa1111"), format!("--repo={}", path("repo")));
    let triaged = step(&first, "triage", &[("REPORT", &path("in/report.md")), ("ARGS", &repository)]);
    assert!(triaged.summary.starts_with("## Veridor triage: REPRODUCED, tier 2 (exit 1)"), "{}", triaged.log);
    assert_eq!(triaged.outputs["exit-code"], "1");
    first.veridor(&["bundle", "verify", &triaged.outputs["bundle"]]).exits(0);

    second.write("temp/veridor/history.jsonl", first.read("temp/veridor/history.jsonl"));
    second.write("-again.md", format!("Me too.\n{}", maintainer.project.read("in/report.md")));
    assert!(step(&second, "triage", &[("REPORT", "-again.md"), ("ARGS", &repository)]).summary.contains("DUPLICATE"));
    assert!(
        step(&second, "triage", &[("REPORT", "absent.md"), ("ARGS", &repository)]).summary.contains("REFUSED (exit 2)")
    );
}

#[test]
#[ignore = "needs bash"]
fn nothing_is_uploaded_when_a_boundary_went_unmeasured() {
    let project = runner("main", "aaaa1111");
    let (_server, url) = serve(&project, &["--vulnerable"]);
    let mut suite = project.read_json("veridor.json");
    let misspelt = serde_json::json!({"id": "misspelt", "request": {"path": "/api/invoicse/1"},
        "expect": {"other_tenant": {"status": 404}, "invoice_owner": {"status": 404}}});
    suite["checks"].as_array_mut().unwrap().push(misspelt);
    project.configure(&suite);
    let red = step(&project, "run", &[("BASE_URL", &url)]);
    assert!(red.outputs["exit-code"] == "1" && !red.outputs.contains_key("sarif"), "{}", red.log);
}

#[test]
#[ignore = "needs bash"]
fn an_uncovered_operation_fails_the_step_and_is_named_in_its_summary() {
    let runner = runner("main", "aaaa1111");
    let (_server, url) = serve(&runner, &[]);
    let mut suite = runner.read_json("veridor.json");
    suite["coverage"]["require"] = "all".into();
    runner.configure(&suite);
    for verb in ["run", "coverage"] {
        let Step { outputs, summary, log } = step(&runner, verb, &[("BASE_URL", &url), ("OPENAPI", "the api.yaml")]);
        assert_eq!(outputs["exit-code"], "1", "{log}");
        assert!(["FAILED", "that nothing tests", "PATCH /me"].iter().all(|it| summary.contains(it)), "{summary}");
        assert_eq!(outputs.contains_key("sarif"), verb == "run");
    }
}
