//! What a triage adds to the project's own build and three runs.

use std::fs;
use std::path::Path;

use crate::measure::{VERIDOR, measure, median};

const ROUNDS: usize = 11;
const SOURCE: &str = include_str!("../apps/triage/header/src/hdr.c");
const BUILD: &str = "gcc -g -fsanitize=address -o parse_demo hdr.c";
const REPORT: &str = "rrs: 0.1
claim: {class: CWE-122, component: 'hdr.c:parse_header'}
steps: [{run: ./parse_demo poc.bin}]
inputs: [{path: poc.bin}]
expect: {oracle: sanitizer, signature: heap-buffer-overflow in parse_header}";

pub fn main() {
    println!(
        "| Files in the project | Build and three runs, ms | Triage with a bundle, ms | Added, ms | Ratio |\n|---|---|---|---|---|"
    );
    for files in [1, 1_000, 10_000] {
        let directory = tempfile::tempdir().unwrap();
        let shell = |script: &str| measure(directory.path(), "sh", &["-c", script]);
        project(directory.path(), files);
        shell("git init -q && git add . && git -c user.name=a -c user.email=a@example.org -c gc.auto=0 commit -qm all");
        for (name, content) in
            [("report.md", REPORT), ("poc.bin", "HD@name"), ("veridor.triage.yaml", &format!("build: {BUILD}"))]
        {
            fs::write(directory.path().join(name), content).unwrap();
        }
        let round = |number| {
            let bare = shell(&format!("{BUILD}; for run in 1 2 3; do ! ./parse_demo poc.bin || exit 1; done"));
            let triage = shell(&format!(
                "! XDG_CACHE_HOME=$PWD/cache '{VERIDOR}' triage report.md --rebuild --ref HEAD --bundle-out case{number}"
            ));
            assert!(triage.stdout.contains("REPRODUCED, tier 1"), "{}", triage.stdout);
            [bare.seconds, triage.seconds]
        };
        let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(round).collect();
        let [bare, triage] = [0, 1].map(|column| 1000.0 * median(rounds.iter().map(|round| round[column]).collect()));
        println!("| {files} | {bare:.0} | {triage:.0} | {:.0} | {:.2} |", triage - bare, triage / bare);
    }
}

fn project(directory: &Path, files: usize) {
    let flawed: String = SOURCE.split_inclusive('\n').filter(|line| !line.contains("the fix")).collect();
    fs::write(directory.join("hdr.c"), flawed).unwrap();
    for number in 1..files {
        let folder = directory.join(format!("part{}", number / 50));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{number}.c")), format!("/* {number} */\n{}", SOURCE.repeat(4))).unwrap();
    }
}
