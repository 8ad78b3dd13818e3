//! The suite that is learned from Gitea's description, at one job and at eight.

use crate::advisories::applications::GITEA;
use crate::trial::{Source, Trial};

const JOBS: [&str; 4] = ["1", "8", "1", "8"];

pub fn main() {
    let flags = JOBS.map(|jobs| ["--jobs", jobs]);
    let Trial { suite, runs, .. } =
        Trial::with_flags(&GITEA, None, Source::Description, &flags.each_ref().map(|it| &it[..]));
    let (concurrent, all) = (suite.matches("concurrent: true").count(), suite.matches("\n    steps:").count());
    println!("{concurrent} of {all} sequences are concurrent.\n");
    println!("| Jobs | Seconds | Exit | The first run's verdicts |\n|---|---|---|---|");
    for (jobs, run) in JOBS.iter().zip(&runs) {
        println!("| {jobs} | {:.1} | {} | {} |", run.seconds, run.exit_code, run.agrees_with(&runs[0]));
    }
}
