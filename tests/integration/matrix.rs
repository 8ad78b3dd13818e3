//! `veridor matrix`.

use crate::support::invoices::{correct, scene, unedited};
use crate::support::table::*;

fn grid(stdout: &str) -> Vec<String> {
    let rows = stdout.lines().skip_while(|line| !line.starts_with("---")).skip(1).filter(|line| !line.starts_with('+'));
    rows.map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" | "))
        .collect()
}

#[test]
fn it_shows_the_grid_of_a_run() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    assert_eq!(
        grid(&project.veridor(&["matrix"]).exits(0).stdout),
        ["invoice | 200 served +ann | 404 refused | 401 refused"]
    );
}

#[test]
fn it_shows_any_point_in_history_and_never_an_unmeasured_cell_as_refused() {
    let table = Table::new(&[CLOSED, ("PUT /me", "")]);
    table.map(&["--matrix", "base.json"]).exits(0);
    let started = table.project.sql("SELECT finished_at FROM runs").remove(0);
    table.deploy(&[OPEN]);
    table.project.set_secret("ADA_TOKEN", "expired-4c1d9e7a");
    table.map(&[]).exits(3);
    let matrix = |arguments: &[&str]| table.project.veridor(&[&["matrix"], arguments].concat());
    assert_eq!(
        grid(&matrix(&[]).exits(0).stdout),
        [
            "GET /invoices/{id} | 200 served +ann | 200 served +ann | ? 401 | 401 refused",
            "GET /me | 200 served | 200 served | ? 401 | 401 refused",
            "PUT /me | skipped | skipped | skipped | skipped",
        ]
    );
    for earlier in [&["latest~1"][..], &["--at", &started], &["--at", "latest~1"]] {
        assert_eq!(
            grid(&matrix(earlier).exits(0).stdout)[0],
            "GET /invoices/{id} | 200 served +ann | 404 refused | 200 served +ann | 401 refused"
        );
    }
    matrix(&["--at", "7d"]).rejects("no whole run had finished");
    matrix(&[&table.project.sql("SELECT run_id FROM runs")[0], "--at", "7d"]).rejects("started after --at");
    assert_eq!(
        grid(&matrix(&["base.json"]).stdout)[0],
        "GET /invoices/{id} | 200 served +ann | 200 served +ann | 401 refused | 404 refused"
    );
    matrix(&["--format", "csv"])
        .prints(",GET /invoices/{id},bob,200,served,,1,0,ann\n")
        .prints(",GET /me,ada,401,refused,,0,0,\n");
    matrix(&["--format", "markdown"]).prints("| subject | ann | bob | ada | anonymous |");
    assert_eq!(
        serde_json::from_str::<Vec<serde_json::Value>>(&matrix(&["--format", "json"]).stdout).unwrap().len(),
        12
    );
}
