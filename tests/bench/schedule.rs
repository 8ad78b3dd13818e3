//! How close a run comes to the least time that a slow target and its number of jobs allow.

use serde_json::Value;

use crate::measure::{VERIDOR, measure, median};
use crate::shop::{self, Behaviour, Shop};

const MILLISECONDS: u64 = 50;
const JOBS: usize = 16;
const ROUNDS: usize = 3;
const CHECKS: usize = 800;
const SEQUENCES: usize = 160;

pub fn main() {
    println!("| Suite | Requests | Seconds | Multiple of the least |\n|---|---|---|---|");
    let reads = ("checks", Value::from_iter((0..CHECKS).map(|id| shop::read(id, 0))));
    let writes = ("sequences", Value::from_iter((0..SEQUENCES).map(|id| shop::writes(id, 0, true))));
    for (name, has_sessions, (key, units)) in [
        ("Reads, with tokens", false, &reads),
        ("Reads, with cookie sessions", true, &reads),
        ("Writes on created objects, with tokens", false, &writes),
        ("Writes on created objects, with cookie sessions", true, &writes),
    ] {
        let shop = Shop::start(Behaviour { milliseconds: (MILLISECONDS, MILLISECONDS), ..Behaviour::default() }, 0);
        let (mut suite, directory) = (shop.suite(has_sessions), tempfile::tempdir().unwrap());
        suite[key] = units.clone();
        std::fs::write(directory.path().join("veridor.json"), suite.to_string()).unwrap();
        let arguments = ["run", "--jobs", &JOBS.to_string(), "--require-complete", "--require-clean-teardown"];
        let seconds = median((0..ROUNDS).map(|_| measure(directory.path(), VERIDOR, &arguments).seconds).collect());
        assert!(shop.state().notes.is_empty() && shop.state().most_under_way == JOBS);
        let query = "SELECT count(status) / count(DISTINCT run_id) FROM probes";
        let counted = measure(directory.path(), VERIDOR, &["sql", query, "--format", "csv"]).stdout;
        let requests: f64 = counted.lines().last().unwrap().parse().unwrap();
        let least = requests * MILLISECONDS as f64 / 1000.0 / JOBS as f64;
        println!("| {name} | {requests} | {seconds:.1} | {:.2} |", seconds / least);
    }
}
