//! Where a run's suite name, commit and branch come from.

use serde_json::json;

use crate::support::invoices::*;

fn recorded(variables: &[(&str, &str)], event: &serde_json::Value, flags: &[&str]) -> String {
    let (_server, project) = scene(correct, unedited);
    project.write("event.json", event.to_string());
    project.set("GITHUB_EVENT_PATH", "event.json");
    variables.iter().for_each(|(name, value)| project.set(name, value));
    project.run(flags).exits(0);
    project.sql("SELECT git_commit, git_branch FROM runs").remove(0)
}

#[test]
fn github_gives_a_pull_requests_own_head_and_flags_win() {
    let push = [("GITHUB_SHA", "pushed"), ("GITHUB_REF_NAME", "main"), ("GITHUB_HEAD_REF", "")];
    assert_eq!(recorded(&push, &json!({}), &[]), "pushed main");
    assert_eq!(recorded(&push, &json!({}), &["--commit", "given", "--branch", ""]), "given main");

    let merge = [("GITHUB_SHA", "merge"), ("GITHUB_REF_NAME", "7/merge"), ("GITHUB_HEAD_REF", "main")];
    let from = |repository| {
        json!({"pull_request": {
            "head": {"sha": "head", "label": "fork:main", "repo": {"full_name": repository}},
            "base": {"repo": {"full_name": "acme/api"}},
        }})
    };
    assert_eq!(recorded(&merge, &from("acme/api"), &[]), "head main");
    assert_eq!(recorded(&merge, &from("fork/api"), &[]), "head fork:main");
}

#[test]
fn gitlab_gives_a_merge_requests_own_head() {
    let push = [("CI_COMMIT_SHA", "pushed"), ("CI_COMMIT_BRANCH", "main")];
    assert_eq!(recorded(&push, &json!({}), &[]), "pushed main");
    let merge = [
        ("CI_COMMIT_SHA", "merge"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "head"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
    ];
    assert_eq!(recorded(&merge, &json!({}), &[]), "head topic");
}

#[test]
#[ignore = "needs git"]
fn otherwise_git_is_asked_and_the_suite_is_named_by_its_path_in_the_repository() {
    let (server, project) = scene(correct, unedited);
    project.write("api/authz.json", suite(&server.url).to_string());
    let git = |arguments: &str| {
        let output = project
            .command("git")
            .args(["-c", "user.name=t", "-c", "user.email=t@example.invalid"])
            .args(arguments.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    git("init -b feature/x");
    git("commit --allow-empty -m first");
    let from_below = project
        .command(env!("CARGO_BIN_EXE_veridor"))
        .current_dir(project.path("api"))
        .args(["run", "-c", "authz.json", "--output-dir", "../.veridor"])
        .output();
    assert!(from_below.unwrap().status.success());
    git("checkout --detach");
    // Inside a git hook this names the repository that the hook is for.
    git("init elsewhere");
    let commit = git("rev-parse HEAD");
    project.set("GIT_DIR", "elsewhere/.git");
    project.run(&["--config", "api/authz.json"]).exits(0);
    assert_eq!(
        project.sql("SELECT suite, git_commit, git_branch FROM runs"),
        [format!("api/authz {commit} feature/x"), format!("api/authz {commit} -")]
    );
}

#[test]
fn under_workflow_run_they_are_those_of_the_run_that_triggered_it() {
    let default_branch = [("GITHUB_SHA", "newest"), ("GITHUB_REF_NAME", "main")];
    let from = |repository| {
        json!({"workflow_run": {"head_sha": "head", "head_branch": "main",
            "head_repository": {"full_name": repository}, "repository": {"full_name": "acme/api"}}})
    };
    assert_eq!(recorded(&default_branch, &from("acme/api"), &[]), "head main");
    assert_eq!(recorded(&default_branch, &from("fork/api"), &[]), "head fork:main");
    let of_a_release = json!({"workflow_run": {"head_sha": "head", "head_branch": "v1.0", "event": "release"}});
    assert_eq!(recorded(&default_branch, &of_a_release, &[]), "head -");
    assert_eq!(recorded(&default_branch, &json!({"workflow_run": null}), &[]), "newest main");
}

#[test]
fn a_tag_is_no_branch() {
    let on_github = [("GITHUB_SHA", "tagged"), ("GITHUB_REF_NAME", "main"), ("GITHUB_REF_TYPE", "tag")];
    let on_gitlab = [("CI_COMMIT_SHA", "tagged"), ("CI_COMMIT_REF_NAME", "main"), ("CI_COMMIT_TAG", "main")];
    assert_eq!([on_github, on_gitlab].map(|variables| recorded(&variables, &json!({}), &[])), ["tagged -"; 2]);
}
