//! `--env-file`.

use crate::support::invoices::*;
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, saved_in_other_ways};

#[test]
fn the_file_fills_what_the_environment_lacks_however_it_was_saved() {
    let (_server, project) = scene(correct, unedited);
    project.set("BOB_TOKEN", "");
    project.set("ANN_MARKER", "");
    project.run(&[]).rejects("unset or empty in the environment");
    project.write("first.env", format!("BOB_TOKEN={ANN_TOKEN}"));
    let text = format!("# staging\nANN_TOKEN=stale\nexport BOB_TOKEN=\"{BOB_TOKEN}\" # his\nANN_MARKER='{MARKER}'\n");
    for saved in saved_in_other_ways(&text) {
        project.write(".env", saved);
        project.run(&["--env-file", "first.env", "--env-file", ".env", "--require-complete"]).exits(0);
    }
    project.run(&["--env-file", ".env", "--json", ".env"]).rejects("a file that the configuration reads");
}

#[test]
fn a_line_that_cannot_be_read_is_named_and_not_shown() {
    let (server, project) = scene(correct, unedited);
    project.write(".env", format!("A=1\nBOB_TOKEN=Bearer {BOB_TOKEN}\n"));
    project.run(&["--env-file", ".env"]).rejects(".env:2: this line is not NAME=VALUE");
    project.write(".env", format!("A=1\nB=${{A}}${{ANN_TOKEN}}\nC=${{NOPE}}{BOB_TOKEN}\n"));
    project.run(&["--env-file", ".env"]).rejects(".env:3: this value refers to a variable that is unset or empty");
    project.run(&["--env-file", "absent.env"]).rejects("cannot read absent.env");
    assert_eq!(server.requests(), []);
}
