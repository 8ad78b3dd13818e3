//! Table tests of the rules of drift, on one cell whose runs are written as words.

use super::readings::RunReadings;
use super::{Change, Drift, DriftFlags, DriftGate, FailOnDrift, changes, uncompared};
use crate::history::cell_state::RunVerdicts;
use crate::history::matrix::{Matrix, MatrixCell};
use crate::history::runs::{HistoryKey, Run};
use crate::ledger::{RunState, Verb};
use crate::observation::Access;

fn history() -> HistoryKey {
    HistoryKey { suite: "suite".into(), environment: "staging".into(), branch: None }
}

/// A run is what bob got, such as `404`, or `-` if it has no such cell. It may be followed by `+marker` (ann's marker
/// arrived), `+cut` (the body was cut short), `+lost` (no control showed the marker), `+dead`, `+edited`, `+partial` or
/// `+interrupted`.
fn run(position: usize, written: &str) -> (Matrix, Run) {
    let has = |flag: &str| written.split('+').any(|part| part == flag);
    let named = |name: &str, wanted: bool| Vec::from_iter(wanted.then(|| name.into()));
    let cell = |status: u16| MatrixCell {
        status: Some(status),
        access: if status >= 500 { Access::Unknown } else { Access::of_status(status) },
        reason: None,
        scan_complete: !has("cut"),
        request_version: has("edited").into(),
        foreign_markers: named("ann", has("marker")),
        ..MatrixCell::unsent("invoice".into(), "bob".into())
    };
    let matrix = Matrix {
        identities: named("bob", true),
        dead: named("bob", has("dead")),
        sought: named("ann", !has("lost")),
        lost_markers: named("ann", has("lost")),
        cells: Vec::from_iter(written.split('+').next().and_then(|status| status.parse().ok()).map(cell)),
    };
    let run = Run {
        number: position as i64,
        run_id: position.to_string(),
        started_ms: position as i64 * 1000,
        verb: Verb::Run,
        history: history(),
        base_url: String::new(),
        started_at: position.to_string(),
        finished_at: None,
        state: if has("interrupted") { RunState::Interrupted } else { RunState::Finished },
        git_commit: None,
        label: None,
        partial: has("partial"),
        version: String::new(),
        seal: None,
    };
    (matrix.mark_measured(run.state), run)
}

/// The runs before a `|` precede the period. Runs are numbered from 0, across both parts.
fn readings(written: &str) -> RunReadings {
    let (before, period) = written.split_once('|').unwrap_or(("", written));
    let (before, mut run_readings) = (Vec::from_iter(before.split_whitespace()), RunReadings::default());
    let earlier = before.iter().copied().enumerate().rev();
    for (position, written) in earlier.chain((before.len()..).zip(period.split_whitespace())) {
        let (matrix, run) = run(position, written);
        run_readings.add(matrix, RunVerdicts::default(), run, position as isize - before.len() as isize);
    }
    run_readings
}

fn drift(written: &str) -> Drift {
    let (run_readings, mut drift) = (readings(written), Drift::default());
    let uncompared = uncompared::find(&run_readings, &|_| panic!("no case here needs a declaration")).unwrap();
    drift.add(history(), history(), &run_readings, uncompared);
    drift
}

fn described(changes: &[Change]) -> String {
    let describe = |change: &Change| {
        let edited = if change.request_edited { " edited" } else { "" };
        format!("{} {}-{}{edited}", <&str>::from(change.kind), change.before_run, change.after_run)
    };
    changes.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_change_names_its_kind_and_the_runs_around_it() {
    for (runs, changes) in [
        ("404 404", ""),
        ("404 404 200+marker 200+marker", "reach_opened 1-2, marker_appeared 1-2"),
        ("200+marker 404", "reach_closed 0-1, marker_gone 0-1"),
        ("404 403", "status_changed 0-1"),
        ("404 422", "guard_passed 0-1"),
        ("422 404", "status_changed 0-1"),
        ("302 200", "reach_opened 0-1"),
        ("404 404+marker", "marker_appeared 0-1"),
        ("404 200+edited", "reach_opened 0-1 edited"),
        ("200 404 | 404", ""),
    ] {
        assert_eq!(described(&drift(runs).changes), changes, "{runs}");
    }
}

#[test]
fn what_was_not_measured_changes_nothing_but_a_marker_that_was_seen_always_counts() {
    for (runs, changes) in [
        ("404 503", ""),
        ("200+marker 401+dead", ""),
        ("200+marker 404+interrupted", ""),
        ("200+marker 200+lost", ""),
        ("200+marker 200+cut", ""),
        ("404 503 | 200 503", "reach_opened 0-2"),
        ("404 500+marker 404+cut", "marker_appeared 0-1"),
    ] {
        assert_eq!(described(&drift(runs).changes), changes, "{runs}");
    }
}

#[test]
fn a_cell_enters_and_leaves_the_plan_but_a_partial_run_removes_nothing() {
    for (runs, changes) in
        [("- | 404", "added 0-1"), ("404 | -", "removed 0-1"), ("404 | -+partial", ""), ("404 | - 404", "")]
    {
        assert_eq!(described(&drift(runs).changes), changes, "{runs}");
    }
}

#[test]
fn access_that_opened_and_closed_again_is_a_window() {
    for (runs, windows) in [
        ("404 200+marker 200+marker 404", "1-3 true 1"),
        ("404 404+marker 503 404", "1-3 false 1"),
        ("404 200 404 200 404", "1-2 true 0, 3-4 true 0"),
        ("200 404", ""),
        ("404 200", ""),
    ] {
        let found = drift(runs).windows.into_iter();
        let found = found.map(|it| format!("{}-{} {} {}", it.opened_run, it.closed_run, it.reach, it.markers.len()));
        assert_eq!(found.collect::<Vec<_>>().join(", "), windows, "{runs}");
    }
}

#[test]
fn cells_are_counted_as_compared_blind_late_and_not_probed() {
    for (runs, counts) in [
        ("404", [0, 0, 1, 0]),
        ("404 404", [1, 0, 1, 0]),
        ("404 | 404", [1, 0, 0, 0]),
        ("404 503 | 200 503", [1, 1, 0, 0]),
        ("404 | 401+dead", [0, 1, 0, 0]),
        ("404 | -+partial", [0, 0, 0, 1]),
    ] {
        let cells = drift(runs).cells;
        assert_eq!([cells.compared, cells.blind, cells.late, cells.not_probed], counts, "{runs}");
    }
}

#[test]
fn the_gate_fails_on_changes_and_does_not_pass_what_it_could_not_compare() {
    use FailOnDrift::{Any, None, Opened};
    // The flags are --fail-on-drift, --allow-unmeasured and --require-complete.
    let flags =
        [(None, false, false), (Opened, false, false), (Any, false, false), (Any, true, false), (Any, true, true)];
    for (runs, exits) in [
        ("404 404", [0, 0, 0, 0, 0]),
        ("404 200", [0, 1, 1, 1, 1]),
        ("404 404+marker", [0, 1, 1, 1, 1]),
        ("404 422", [0, 1, 1, 1, 1]),
        ("200 404", [0, 0, 1, 1, 1]),
        ("404 403", [0, 0, 1, 1, 1]),
        ("404 | -", [0, 3, 1, 1, 1]),
        ("404 200 404", [0, 0, 0, 0, 0]),
        ("200", [0, 3, 3, 3, 3]),
        ("404 404 503", [0, 3, 3, 0, 3]),
        ("200 200 503", [0, 0, 0, 0, 3]),
    ] {
        let drift = drift(runs);
        let exit = |(fail_on_drift, allow_unmeasured, require_complete)| {
            DriftGate::decide(&drift, DriftFlags { fail_on_drift, allow_unmeasured, require_complete }).exit_code as u8
        };
        assert_eq!(flags.map(exit), exits, "{runs}");
    }
}

#[test]
fn a_timeline_has_every_step_and_passes_over_outages() {
    let run_readings = readings("404 503 200+marker 403 404 503");
    let (cell, readings) = run_readings.sorted_cells()[0];
    assert_eq!(
        described(&changes::each_step(cell, readings, &history())),
        "reach_opened 0-2, marker_appeared 0-2, reach_closed 2-3, marker_gone 2-3, status_changed 3-4"
    );
}
