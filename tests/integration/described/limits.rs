//! When learning from a description sends less, or nothing.

use super::listed;
use crate::support::boards::{Boards, OPENAPI};

#[test]
fn a_dead_token_of_the_owner_gives_no_suite() {
    let boards = Boards::new(&["cards"]);
    boards.project.set_secret("ANN_TOKEN", "expired-61d0c7b2a94e");
    boards.learn(&[]).exits(3).prints("ann was served nothing that needs credentials");
    assert!(!boards.has_a_suite());
}

#[test]
fn no_write_is_sent_without_the_acknowledgement() {
    let boards = Boards::new(&["cards"]);
    let learned = boards.learn_with(&OPENAPI).exits(0).prints("supply --acknowledge-mutating");
    assert!(listed(&learned, "tested").contains(&"GET /boards/{board_id}".into()));
    boards.run().exits(0);
    assert_eq!(boards.writes(), [""; 0]);
}

#[test]
fn a_dry_run_sends_nothing_and_says_what_would_never_be_sent() {
    let boards = Boards::new(&["account"]);
    let learned = boards.learn(&["--dry-run"]).exits(0);
    let planned = learned.list("/operations/planned", &["operation", "may_be_sent", "payload"]);
    let creation = r#"POST /boards true {"name":"${unique}","description":"${marker}","private":true}"#;
    for line in [creation, "DELETE /boards false -", "POST /logout false -"] {
        assert!(planned.contains(&line.into()), "{planned:#?}");
    }
    assert_eq!(boards.server.requests(), []);
    assert!(!boards.has_a_suite());
}

#[test]
fn an_ignored_operation_is_never_sent() {
    let boards = Boards::new(&[]);
    boards.supply("{ignore: ['PATCH /boards/{board_id}']}");
    boards.learn(&[]).exits(0).prints("PATCH /boards/{board_id}: matrix.ignore names it");
    assert_eq!(boards.requests_for("PATCH /boards/{board_id}"), []);
}

#[test]
fn a_secret_in_a_supplied_body_must_be_a_variable() {
    let (boards, secret) = (Boards::new(&[]), "hunter-4c19e7d2b8");
    boards.project.set_secret("BOARD_PASSWORD", secret);
    let supply = |password: &str| {
        let body = format!("{{name: '${{unique}}', description: '${{marker}}', password: '{password}'}}");
        boards.supply(&format!("{{bodies: {{POST /boards: {body}}}}}"));
    };
    supply(secret);
    boards.learn(&[]).rejects("the body of POST /boards has a secret under `password`");
    assert_eq!(boards.server.requests(), []);

    supply("${BOARD_PASSWORD}");
    boards.learn(&[]).exits(0);
    assert_eq!(boards.requests_for("POST /boards")[0].json()["password"], secret);
    assert!(boards.suite().contains("${BOARD_PASSWORD}"));
}
