//! Tokens from files and commands.

use std::time::Duration;

use serde_json::json;

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, BOB_TOKEN, Project, Server};

fn with_token_files(server: &Server) -> Project {
    let project =
        Project::from_yaml(&server.url, &[&example("logins", "A token from a file or a command"), ONLY_ANN_READS]);
    project.write("secrets/ann.token", format!("\u{feff}{ANN_TOKEN}\r\n"));
    project.write("secrets/bob.token", format!("{BOB_TOKEN}\n"));
    project
}

#[test]
fn a_command_runs_only_when_allowed() {
    let server = Server::start(correct);
    let project = with_token_files(&server);
    project.run(&[]).rejects("pass --allow-commands");
    assert_eq!(server.requests(), []);
    project.run(&["--allow-commands", "--require-complete"]).exits(0).prints("2/2 probes matched");
    project.run(&["--allow-commands", "--json", "secrets/ann.token"]).rejects("would overwrite");
}

#[test]
fn a_token_that_cannot_be_had_fails_the_login_without_being_quoted() {
    let server = Server::start(correct);
    let project = with_token_files(&server);
    project.write("secrets/ann.token", format!("{ANN_TOKEN}\n{ANN_TOKEN}"));
    std::fs::remove_file(project.path("secrets/bob.token")).unwrap();
    project
        .run(&["--allow-commands"])
        .exits(3)
        .prints("the login of ann failed: the token is empty, or is more than one line")
        .prints("the login of bob failed: the token command cat ended with exit status: 1");
}

#[test]
fn a_file_is_read_again_after_its_time_to_live() {
    let (server, project) = scene(correct, |suite| {
        suite["checks"] = many_checks(2);
        suite["identities"]["bob"] = json!({"token": {"file": "token", "ttl_seconds": 0.01, "header": "X-Api-Key"}});
    });
    project.write("token", "first-token-value");
    let file = project.path("token");
    server.deploy(move |request| {
        if request.header("x-api-key").is_some() {
            std::fs::write(&file, "second-token-value").unwrap();
        }
        correct(request).after(Duration::from_millis(20))
    });
    project.never_shows("-token-value");
    project.run(&["--jobs", "1", "--no-prove-liveness", "--fail-on", "none"]).exits(0);
    let requests = server.requests();
    let sent: Vec<_> = requests.iter().filter_map(|request| request.header("x-api-key")).take(2).collect();
    assert_eq!(sent, ["first-token-value", "second-token-value"]);
}
