//! The noise study at full size, as the table of docs/performance.md.

use crate::noise::{Noise, Results, Study};

const TRIALS: usize = 1_000;
/// Most of a trial is waiting.
const SIDE_BY_SIDE: usize = 64;

pub fn main() {
    let results = [Noise::Independent, Noise::Bursts]
        .map(|noise| Study { noise, trials: TRIALS, side_by_side: SIDE_BY_SIDE }.run());
    println!("| Of {TRIALS} trials | Independent faults | Bursts |\n|---|---|---|");
    let row = |title: &str, count: fn(&Results) -> usize| {
        println!("| {title} | {} |", results.each_ref().map(|results| with_interval(count(results))).join(" | "))
    };
    row("False gates by `run`", |results| results.false_run);
    row("False gates by `--fail-on-drift any`", |results| results.false_drift);
    row("A planted opening caught by drift", |results| results.caught_by_drift);
    row("The same from a blind start, with earlier history", |results| results.caught_from_a_blind_start);
    row("A planted leak caught by `run`, graded confirmed", |results| results.confirmed_by_run);
    row("That leak missed, with exit 0", |results| results.silent_misses);
    row("Exit 3 from noise alone, by `run`", |results| results.exit_3_by_run);
    row("Exit 3 from noise alone, by drift", |results| results.exit_3_by_drift);
}

/// With its 95% Wilson interval.
fn with_interval(count: usize) -> String {
    const Z: f64 = 1.959_964;
    let (n, share) = (TRIALS as f64, count as f64 / TRIALS as f64);
    let (centre, spread) = (share + Z * Z / (2.0 * n), Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt());
    let [low, high] =
        [centre - spread, centre + spread].map(|bound| (100.0 * bound / (1.0 + Z * Z / n)).clamp(0.0, 100.0));
    format!("{count} ({low:.1} to {high:.1}%)")
}
