//! One large answer, scanned for many markers.

use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::measure::{VERIDOR, measure, median};
use crate::nginx::Nginx;
use crate::throughput::OWNER;

const MARKERS: usize = 100;
const ROUNDS: usize = 5;

pub fn main() {
    let (directory, random) = (tempfile::tempdir().unwrap(), &mut StdRng::seed_from_u64(1));
    let markers: Vec<String> =
        (0..MARKERS).map(|_| format!("vdr-{}", Alphanumeric.sample_string(random, 24))).collect();
    let nginx = Nginx::start(|port| {
        let root = directory.path().display();
        format!(
            "sendfile on; server {{ listen 127.0.0.1:{port}; root {root}; if ($http_authorization != '{OWNER}') {{ return 401; }} }}"
        )
    });
    let named: Value =
        markers.iter().enumerate().map(|(number, marker)| (format!("m{number}"), marker.as_str())).collect();
    let suite = json!({
        "target": {"base_url": format!("http://127.0.0.1:{}", nginx.port)},
        "identities": {"owner": {"headers": {"Authorization": OWNER}, "markers": named}, "anonymous": {"headers": {}}},
        "checks": [{"id": "export", "request": {"path": "/body"}, "expect": {
            "owner": {"status": 200, "contains_marker": format!("owner.m{}", MARKERS - 1)},
            "anonymous": {"status": 401},
        }}],
    });
    std::fs::write(directory.path().join("veridor.json"), suite.to_string()).unwrap();
    println!("| Body, with {MARKERS} markers sought | Seconds | MB a second | Peak MiB |\n|---|---|---|---|");
    for mebibytes in [6, 60] {
        let mut body = "{\"rows\": [".to_owned();
        while body.len() < mebibytes << 20 {
            let (id, token) = (random.random::<u32>(), Alphanumeric.sample_string(random, 40));
            body += &format!("{{\"id\": {id}, \"note\": \"an ordinary line of text\", \"token\": \"{token}\"}},\n");
        }
        std::fs::write(directory.path().join("body"), format!("{body}\"{}\"]}}", markers[MARKERS - 1])).unwrap();
        let run = |_| measure(directory.path(), VERIDOR, &["run", "--no-prove-liveness", "--require-complete"]);
        let rounds: Vec<_> = (0..ROUNDS).map(run).collect();
        let seconds = median(rounds.iter().map(|round| round.seconds).collect());
        let peak = rounds.iter().map(|round| round.peak_mib).fold(0.0, f64::max);
        println!("| {mebibytes} MiB | {seconds:.2} | {:.0} | {peak:.0} |", body.len() as f64 / 1e6 / seconds);
    }
}
