//! Measures recall and precision on flaws that each have a guarded twin. docs/scan.md has the figures.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::scan;
use crate::support::{Project, in_repository};

/// Each case's files, by path.
fn cases(text: &str) -> IndexMap<&str, Vec<(&str, &str)>> {
    let mut cases: IndexMap<_, Vec<_>> = IndexMap::new();
    for (heading, source) in text.split("\n=== ").skip(1).filter_map(|section| section.split_once('\n')) {
        let (name, path) = heading.split_once(' ').unwrap();
        cases.entry(name).or_default().push((path, source));
    }
    cases
}

#[test]
fn each_seeded_flaw_is_a_lead_and_no_twin_is() {
    assert_eq!(try_cases(include_str!("seeded.txt")).len(), 6);
}

#[test]
fn each_held_out_flaw_is_a_lead_and_no_twin_is() {
    assert_eq!(try_cases(include_str!("held_out.txt")).len(), 6);
}

#[test]
fn each_idiom_of_real_projects_guards_and_its_near_miss_is_a_lead() {
    try_cases(include_str!("idioms.txt"));
}

/// Returns the kinds of endpoint that the cases have.
fn try_cases(text: &str) -> BTreeSet<String> {
    let mut cases = cases(text);
    let shared = cases.shift_remove("shared").unwrap();
    let (mut wrong, mut kinds) = (Vec::new(), BTreeSet::new());
    for (name, files) in &cases {
        for (own, other, leads) in [('-', '+', 1), ('+', '-', 0)] {
            let project = Project::empty();
            for (path, source) in shared.iter().chain(files) {
                let lines = source
                    .lines()
                    .filter(|line| !line.starts_with(other))
                    .map(|line| line.strip_prefix(own).unwrap_or(line));
                project.write(&format!("src/{path}"), lines.collect::<Vec<_>>().join("\n"));
            }
            let found = scan(&project, &[]);
            kinds.extend(found.list("/endpoints", &["kind"]));
            // A twin must be analyzed, or it would lack a lead for the wrong reason. The exception is excluded
            // because its only input is the credential that it verifies.
            let bucket = if (own, *name) == ('+', "express-decoded-token") { "excluded" } else { "analyzed" };
            let summary = &found.document["summary"];
            if summary["leads"] != leads || summary[bucket] == 0 || summary["not_analyzed"] != 0 {
                wrong.push(format!(
                    "{own}{name}: {:?} {:?}",
                    found.list("/leads", &["message"]),
                    found.list("/endpoints", &["bucket", "reason"])
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        std::fs::read_to_string(in_repository("docs/scan.md")).unwrap().contains(&format!("{0} of {0}", cases.len()))
    );
    kinds
}
