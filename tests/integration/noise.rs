//! The noise study, small.

#[path = "../bench/noise/mod.rs"]
mod study;

use study::{Noise, Study};

#[test]
#[ignore = "takes half a minute"]
fn noise_raises_no_false_gate_and_hides_no_opening_in_silence() {
    let run = |noise| Study { noise, trials: 24, side_by_side: 8 }.run();
    let (independent, bursts) = (run(Noise::Independent), run(Noise::Bursts));
    for results in [&independent, &bursts] {
        assert_eq!([results.false_run, results.false_drift, results.silent_misses], [0; 3], "{results:?}");
    }
    let caught = [independent.caught_by_drift, independent.caught_from_a_blind_start, independent.confirmed_by_run];
    assert!(
        caught.iter().all(|count| *count >= 23) && independent.exit_3_by_run + independent.exit_3_by_drift <= 1,
        "{independent:?}"
    );
}
