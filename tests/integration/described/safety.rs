//! Learning writes only to what it has created, and gives the target no host to connect to.

use super::{assert_tested, listed};
use crate::support::Outcome;
use crate::support::boards::{Boards, operations};

/// Learns a suite and runs it.
#[track_caller]
fn learn_without_a_trace(boards: &Boards) -> Outcome {
    let learned = boards.learn(&[]).exits(0);
    assert_tested(&learned, &["PATCH /boards/{board_id}", "DELETE /boards/{board_id}"]);
    boards.assert_as_it_was();
    boards.run().exits(0);
    boards.assert_as_it_was();
    learned
}

#[test]
fn an_id_that_another_table_has_too_is_not_written_to_there() {
    let boards = Boards::new(&["colliding ids"]);
    let untested = listed(&learn_without_a_trace(&boards), "untested");
    for operation in ["PATCH /archive/boards/{board_id}", "DELETE /legacy/boards/{board_id}", "DELETE /pins/{id}"] {
        assert!(untested.contains(&operation.into()), "{operation}");
    }
}

#[test]
fn a_path_that_takes_the_number_does_not_get_the_id() {
    let boards = Boards::new(&["tickets"]);
    assert_tested(&learn_without_a_trace(&boards), &["PATCH /tickets/{id}", "DELETE /tickets/{id}"]);
}

#[test]
fn an_older_object_that_a_creation_hands_back_is_not_taken_for_new() {
    for switches in [&["carts"][..], &["carts", "an older cart is a 201"]] {
        let boards = Boards::new(switches);
        learn_without_a_trace(&boards);
        assert_ne!(boards.requests_for("POST /carts"), []);
    }
}

#[test]
fn nothing_is_sent_that_changes_the_account_or_a_whole_collection() {
    let boards = Boards::new(&["account"]);
    learn_without_a_trace(&boards);
    let mut sent = operations(&["account"]).split_off(operations(&[]).len());
    sent.retain(|it| !boards.requests_for(it).is_empty());
    assert_eq!(sent, [""; 0]);
}

#[test]
fn an_older_object_that_the_user_names_is_read_and_not_changed() {
    let boards = Boards::new(&["cards", "colliding ids"]);
    boards.supply("{values: {board_id: 1, number: 1, id: 1}, specimens: {'DELETE /pins/{id}': [{values: {id: 2}}]}}");
    learn_without_a_trace(&boards);
    assert!(boards.server.requests().iter().any(|it| it.route() == "/archive/boards/1"));
}

#[test]
fn the_owners_own_membership_is_left_alone() {
    for matrix in ["{}", "{values: {username: ann}}"] {
        let boards = Boards::new(&["members"]);
        boards.supply(matrix);
        assert_tested(&learn_without_a_trace(&boards), &["GET /boards/{board_id}/members/{username}"]);
        assert_eq!(Vec::from_iter(boards.writes().into_iter().filter(|it| it.contains("/members"))), [""; 0]);
    }
}

#[test]
fn no_variant_of_a_payload_names_a_host_from_the_description() {
    for (rejection, least) in [("", 1), ("hooks are rejected", 3), ("hooks are rejected without a cause", 2)] {
        let boards = Boards::new(&["hooks", rejection]);
        boards.learn(&[]).exits(0);
        let sent = boards.requests_for("POST /hooks");
        assert!(sent.len() >= least, "{rejection}: {sent:?}");
        for request in sent {
            assert!(request.json()["url"].as_str().unwrap().starts_with("https://example.invalid/"));
            assert!(
                !["elsewhere", "localhost", "203.0.113"].iter().any(|it| request.body.contains(it)),
                "{}",
                request.body
            );
        }
    }
}
