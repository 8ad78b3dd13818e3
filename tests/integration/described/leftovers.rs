//! Learning removes what it creates, and names what it could not remove.

use super::{assert_tested, listed};
use crate::support::boards::{Boards, OPENAPI};
use crate::support::wait_until;

#[test]
fn the_object_that_an_action_makes_is_torn_down() {
    let boards = Boards::new(&["copy"]);
    assert_tested(&boards.learn(&[]).exits(0), &["POST /boards/{board_id}/copy"]);
    boards.run().exits(0);
    boards.assert_as_it_was();
}

#[test]
fn no_account_keeps_an_object_whose_id_only_a_list_gives() {
    let boards = Boards::new(&["alerts"]);
    boards.learn(&[]).exits(0);
    boards.run().exits(0);
    assert_eq!(boards.leftovers(), [""; 0], "{}", boards.suite());
}

#[test]
fn a_write_that_leaves_something_is_named_and_left_out_of_the_suite() {
    for (switch, operation, left) in
        [("receipts", "POST /receipts", "/receipts/1"), ("topics", "PUT /boards/{board_id}/topic", "/topics/1")]
    {
        let boards = Boards::new(&[switch]);
        let learned = boards.learn(&[]).exits(0).prints(&format!("start with vdr:\n  {operation}\n"));
        assert_eq!(listed(&learned, "left_behind"), [operation]);
        assert!(listed(&learned, "untested").contains(&operation.into()));
        boards.run().exits(0);
        assert_eq!(boards.leftovers(), [left]);
    }
}

#[test]
fn an_interrupted_exploration_leaves_nothing() {
    for slow in ["slow POST /boards", "slow POST /alerts", "slow PATCH /boards/{board_id}/cards/{number}"] {
        let boards = Boards::new(&["cards", "other kinds", "alerts", slow]);
        let mut running =
            boards.project.spawn(&Boards::arguments(&[&OPENAPI[..], &["--acknowledge-mutating"]].concat()));
        wait_until("the slow request arrives", || !boards.requests_for(slow.trim_start_matches("slow ")).is_empty());
        running.signal("INT");
        running.wait().exits(130).prints("there is no suite: it was interrupted");
        assert!(!boards.has_a_suite());
        boards.assert_as_it_was();
    }
}

#[test]
fn an_exploration_that_reaches_max_requests_leaves_nothing() {
    for limit in ["8", "14", "25"] {
        let boards = Boards::new(&["cards", "other kinds"]);
        boards.learn(&["--max-requests", limit]).rejects(&format!("takes more than --max-requests {limit}"));
        assert!(limit == "8" || !boards.writes().is_empty());
        assert_eq!(boards.requests_for("PATCH /boards/{board_id}"), []);
        assert!(!boards.has_a_suite());
        boards.assert_as_it_was();
    }
}
