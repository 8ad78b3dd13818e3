//! `veridor mutate`, tier 2.

use serde_json::{Value, json};

use crate::mutate::with_outcome;
use crate::support::app::App;
use crate::support::invoices::*;
use crate::support::past::{outage, refused};
use crate::support::{Outcome, Project, Reply, Server, saved_in_other_ways, wait_until};

pub const TIER_2: [&str; 5] = ["--tier", "2", "--hooks", "hooks.json", "--i-understand-tier-2-runs-my-commands"];

/// A target on which bob gets this while the file `open` exists.
fn target(when_open: Reply) -> (Server, Project) {
    let (server, project) =
        scene(correct, |suite| suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"}));
    let switch = project.path("open");
    server.deploy(move |request| bob_gets(if switch.exists() { when_open.clone() } else { refused() })(request));
    (server, project)
}

/// Its scripts also write their names to the file `calls`.
fn hook(name: &str, apply: &str, restore: &str) -> Value {
    let command = |what: &str, script: &str| json!(["sh", "-c", format!("echo {what} {name} >> calls; {script}")]);
    json!({"name": name, "removes": "the tenant check", "apply_command": command("apply", apply), "restore_command": command("restore", restore), "timeout_seconds": 20})
}

fn opening(name: &str) -> Value {
    hook(name, "touch open", "rm open")
}

fn with_hooks(project: &Project, hooks: &[Value]) -> Outcome {
    project.write("hooks.json", json!({"hooks": hooks}).to_string());
    project.mutate(&[&TIER_2[..], &["--retries", "0"]].concat())
}

fn calls(project: &Project) -> Vec<String> {
    std::fs::read_to_string(project.path("calls")).unwrap_or_default().lines().map(str::to_owned).collect()
}

#[test]
fn a_hook_is_killed_only_by_a_vulnerable_finding_and_none_of_it_enters_history() {
    let (_server, project) = target(invoice());
    let first = project.run(&[]).exits(0).run_id();
    let outcome = with_hooks(&project, &[opening("opens"), hook("idle", "echo $BOB_TOKEN", "true")])
        .exits(1)
        .prints("without the tenant check, the suite found nothing");
    assert_eq!(
        outcome.list("/mutants", &["hook", "outcome", "check_id", "identity"]),
        ["idle survived - -", "opens killed invoice bob"]
    );
    assert_eq!(calls(&project), ["apply opens", "restore opens", "apply idle", "restore idle"]);
    assert_eq!(project.read_json(".veridor/latest.json")["run_id"], first);
    project.run(&[]).exits(0);
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(0);
    assert_eq!((&drift.document["windows"], &drift.document["histories"][0]["runs"]), (&json!([]), &json!(2)));
    assert_eq!(project.sql("SELECT (SELECT count(*) FROM transitions), (SELECT count(*) FROM findings)"), ["0 0"]);

    with_hooks(&target(Reply::status(403)).1, &[opening("breaks")])
        .exits(1)
        .prints("only that invoice as bob is unexpected_denial");
    assert_eq!(with_outcome(&with_hooks(&target(outage()).1, &[opening("crashes")]).exits(2), "errored"), ["hook -"]);
}

#[test]
fn restore_runs_after_a_failed_apply_and_after_a_timeout_that_ends_its_children_too() {
    let (_server, project) = target(invoice());
    let mut slow = hook("slow", "touch open; (sleep 1.5; touch late) & wait", "rm open");
    slow["timeout_seconds"] = json!(1);
    let mut absent = opening("absent");
    (absent["apply_command"], absent["restore_command"]) = (json!(["./no-such-program"]), json!(["true"]));
    let outcome = with_hooks(
        &project,
        &[hook("fails", "touch open; exit 3", "rm open"), slow, absent, hook("last", "sleep 1; touch open", "rm open")],
    );
    let outcome = outcome
        .exits(2)
        .prints("ended with exit status: 3")
        .prints("ran for more than 1s")
        .prints("could not be started");
    assert_eq!(outcome.document["score"], 0.25);
    assert_eq!(
        calls(&project),
        ["apply fails", "restore fails", "apply slow", "restore slow", "apply last", "restore last"]
    );
    assert!(!project.path("open").exists() && !project.path("late").exists());
}

#[test]
fn restore_runs_after_a_signal_during_the_apply_the_suite_or_the_restore_itself() {
    for (when_open, first, moment) in [
        (invoice(), hook("first", "touch open; sleep 15", "rm open"), "apply first"),
        (refused().stalled(), opening("first"), "apply first"),
        (invoice(), hook("first", "touch open", "sleep 1; rm open"), "restore first"),
    ] {
        let (_server, project) = target(when_open);
        project.write("hooks.json", json!({"hooks": [first, opening("second")]}).to_string());
        let mut running = project.spawn(&[&["mutate", "--min-interval", "0"], &TIER_2[..]].concat());
        wait_until(moment, || project.path("open").exists() && calls(&project).contains(&moment.to_owned()));
        std::thread::sleep(std::time::Duration::from_millis(300));
        running.signal("INT");
        running.wait().exits(130);
        assert_eq!(
            (calls(&project), project.path("open").exists()),
            (vec!["apply first".to_owned(), "restore first".to_owned()], false)
        );
    }
}

#[test]
fn a_restore_that_fails_or_does_nothing_stops_everything_and_says_so() {
    for (restore, cause) in
        [("exit 1", "its restore_command ended with"), ("true", "after its restore_command, the suite is not green")]
    {
        let (_server, project) = target(invoice());
        let outcome = with_hooks(&project, &[hook("first", "touch open", restore), opening("second")]).exits(2);
        outcome.prints("THE TARGET MAY STILL BE ALTERED").warns("THE TARGET MAY STILL BE ALTERED").prints(cause);
        assert_eq!(calls(&project), ["apply first", "restore first"]);
    }
}

#[test]
fn no_command_runs_without_every_flag_a_whole_file_and_a_green_suite() {
    let (server, project) = target(invoice());
    project.write("hooks.json", json!({"hooks": [opening("a")]}).to_string());
    [&TIER_2[..4], &TIER_2[2..], &["--tier", "2", TIER_2[4]]]
        .iter()
        .for_each(|flags| _ = project.mutate(flags).rejects("needs all three of its flags"));
    for (key, value, cause) in [
        ("restore_command", json!([]), "this command is empty"),
        ("apply_command", json!(format!("curl -u {}", crate::support::BOB_TOKEN)), "no shell splits"),
        ("timeout_seconds", json!(0), "out of range"),
        ("name", json!(" "), "name is empty"),
        ("restore", json!(["true"]), "`restore`"),
    ] {
        let mut faulty = opening("b");
        faulty[key] = value;
        with_hooks(&project, &[opening("a"), faulty]).rejects(cause).warns("hooks.json:1:");
    }
    with_hooks(&project, &[json!({"name": "a", "apply_command": ["true"]})]).rejects("`restore_command`");
    assert_eq!(server.requests(), []);
    project.write("open", "");
    with_hooks(&project, &[opening("a")]).exits(2).prints("must be green first");
    assert_eq!(calls(&project), [""; 0]);

    std::fs::remove_file(project.path("open")).unwrap();
    let mut typed = opening("a");
    typed["timeout_seconds"] = json!("60");
    with_hooks(&project, &[typed]).exits(0);
    for saved in saved_in_other_ways(&format!("// hooks\n{:#}", json!({"hooks": [opening("a")]}))) {
        project.write("hooks.json", saved);
        project.mutate(&TIER_2).exits(0);
    }
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn opening_a_repository_on_gitea_is_killed() {
    let gitea = App::start("gitea");
    let project = gitea.project();
    project.write("veridor.yaml", crate::gitea::SUITE);
    project.set("HOME", &std::env::var("HOME").unwrap());
    let command = |verb: &str| json!([gitea.script_path(), verb, gitea.port.to_string(), gitea.file("")]);
    let collaborator = json!({"name": "collaborator", "removes": "the repository's privacy", "apply_command": command("open"), "restore_command": command("close")});
    assert_eq!(with_outcome(&with_hooks(&project, &[collaborator]).exits(0), "killed"), ["hook bob"]);
    project.run(&["--require-complete"]).exits(0);
    assert_eq!(project.drift(&["--since", "1h"]).changes(), [""; 0]);
}

#[test]
fn an_unanswered_probe_does_not_show_that_the_target_is_restored() {
    let (server, project) = target(invoice());
    let (open, broken) = (project.path("open"), project.path("broken"));
    server.deploy(move |request| match (open.exists(), broken.exists()) {
        (_, true) if request.path != "/me" && caller(request) == Caller::Bob && request.path.ends_with('1') => outage(),
        (true, _) => bob_gets(invoice())(request),
        _ => correct(request),
    });
    project.configure(&edited(&server, |suite| add_check(suite, check("second", "GET", "/invoices/2"))));
    server.take_requests();
    with_hooks(&project, &[hook("first", "touch open", "rm open; touch broken"), opening("second")])
        .exits(2)
        .warns("MAY STILL BE ALTERED");
    assert_eq!(calls(&project), ["apply first", "restore first"]);
}

#[test]
fn a_hangup_or_a_failed_applys_child_leaves_nothing_altered() {
    let (_server, project) = target(invoice());
    let hooks =
        [hook("orphans", "(sleep 1; touch late) & exit 1", "true"), hook("slow", "touch open; sleep 2", "rm open")];
    project.write("hooks.json", json!({"hooks": hooks}).to_string());
    let mut running = project.spawn(&[&["mutate", "--min-interval", "0"], &TIER_2[..]].concat());
    wait_until("the apply", || project.path("open").exists());
    running.signal("HUP");
    running.wait().exits(2).prints("1 killed");
    assert!(!project.path("open").exists() && !project.path("late").exists());
}
