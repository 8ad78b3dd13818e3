//! How often the gate raises a false alarm, and misses a real opening, on a target that is unwell.

mod target;

use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

pub use target::Noise;
use target::{Boundary, MARKER, TIMEOUT_SECONDS, TOKENS, Target};

pub struct Study {
    pub noise: Noise,
    pub trials: usize,
    pub side_by_side: usize,
}

/// Counts of trials.
#[derive(Debug, Default)]
pub struct Results {
    pub false_run: usize,
    pub false_drift: usize,
    pub caught_by_drift: usize,
    pub caught_from_a_blind_start: usize,
    pub confirmed_by_run: usize,
    pub exit_3_by_run: usize,
    pub exit_3_by_drift: usize,
    /// With the opening planted, `run` exited 0.
    pub silent_misses: usize,
}

impl Study {
    pub fn run(&self) -> Results {
        let (target, results, numbers) = (Target::start(), Mutex::new(Results::default()), Mutex::new(0..self.trials));
        std::thread::scope(|scope| {
            for _ in 0..self.side_by_side {
                scope.spawn(|| {
                    std::iter::from_fn(|| numbers.lock().unwrap().next())
                        .for_each(|number| self.trial(number, &target, &results))
                });
            }
        });
        results.into_inner().unwrap()
    }

    fn trial(&self, number: usize, target: &Target, results: &Mutex<Results>) {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("veridor.json"), suite().to_string()).unwrap();
        let veridor = |ledger: &str, arguments: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_veridor"));
            let output = command
                .args(arguments)
                .args(["--ledger", ledger])
                .current_dir(directory.path())
                .env_clear()
                .output()
                .unwrap();
            let code = output.status.code().filter(|code| [0, 1, 3].contains(code));
            (
                code.unwrap_or_else(|| panic!("{arguments:?}: {}", String::from_utf8_lossy(&output.stderr))),
                output.stdout,
            )
        };
        let run = |ledger: &str, step: usize, boundary| {
            let url = target.scene(&format!("{:?}-{number}-{step}", self.noise), self.noise, boundary);
            let (code, _) =
                veridor(ledger, &["run", "--base-url", &url, "--env", "study", "--commit", "c", "--branch", "main"]);
            (
                code,
                serde_json::from_slice::<Value>(&std::fs::read(directory.path().join(".veridor/latest.json")).unwrap())
                    .unwrap(),
            )
        };
        let drift = |ledger: &str, which: &str| {
            let (code, printed) =
                veridor(ledger, &["drift", "--since", "latest~1", "--fail-on-drift", which, "--format", "json"]);
            let changes = serde_json::from_slice::<Value>(&printed).unwrap()["changes"].take();
            (
                code,
                changes.as_array().unwrap().iter().any(|change| {
                    change["kind"] == "reach_opened" && change["subject"] == "invoice" && change["identity"] == "other"
                }),
            )
        };

        run("fresh.db", 1, Boundary::Closed);
        let (leak_code, leak) = run("fresh.db", 2, Boundary::Open);
        let caught = drift("fresh.db", "opened");

        run("long.db", 3, Boundary::Closed);
        let (quiet_run, _) = run("long.db", 4, Boundary::Closed);
        let (quiet_drift, _) = drift("long.db", "any");
        run("long.db", 5, Boundary::Blind);
        run("long.db", 6, Boundary::Open);
        let caught_blind = drift("long.db", "opened");

        let is_confirmed = leak["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| finding["identity"] == "other" && finding["evidence_grade"] == "confirmed");
        let results = &mut *results.lock().unwrap();
        for (count, happened) in [
            (&mut results.false_run, quiet_run == 1),
            (&mut results.false_drift, quiet_drift == 1),
            (&mut results.caught_by_drift, caught == (1, true)),
            (&mut results.caught_from_a_blind_start, caught_blind == (1, true)),
            (&mut results.confirmed_by_run, leak_code == 1 && is_confirmed),
            (&mut results.exit_3_by_run, quiet_run == 3),
            (&mut results.exit_3_by_drift, quiet_drift == 3),
            (&mut results.silent_misses, leak_code == 0),
        ] {
            *count += usize::from(happened);
        }
    }
}

/// Three checks and nine probes.
fn suite() -> Value {
    let bearer = |token: &str| json!({"Authorization": format!("Bearer {token}")});
    let check = |id: &str, path: &str, served: (&str, Value), outsider: Value| json!({"id": id, "request": {"path": path}, "expect": {served.0: served.1, "other": outsider, "anonymous": {"status": 401}}});
    let owner = || ("owner", json!({"status": 200, "contains_marker": "owner"}));
    json!({
        "target": {"timeout_seconds": TIMEOUT_SECONDS},
        "identities": {
            "owner": {"headers": bearer(TOKENS[0]), "marker": MARKER},
            "other": {"headers": bearer(TOKENS[1]), "liveness_probe": {"path": "/me"}},
            "admin": {"headers": bearer(TOKENS[2])},
            "anonymous": {"headers": {}},
        },
        "checks": [
            check("invoice", "/invoices/1", owner(), json!({"status": 404, "excludes_marker": "owner"})),
            check("list", "/invoices", owner(), json!({"status": 200, "excludes_marker": "owner"})),
            check("audit-log", "/audit-log", ("admin", json!({"status": 200})), json!({"status": 403})),
        ],
    })
}
