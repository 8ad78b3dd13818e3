//! Learns suites from the descriptions of real applications, and prints the tables of docs/performance.md.

use indexmap::IndexMap;

use crate::advisories::applications::{BEARER, GITEA, LANGFLOW};
use crate::advisories::{Application, boundaries, showing};
use crate::trial::{Source, Trial};

const APPLICATIONS: [Application; 4] = [
    GITEA,
    Application { name: "openwebui", identity: BEARER, public: &[] },
    Application { name: "labelstudio", identity: r#"{headers: {Authorization: "Token ${NAME_TOKEN}"}}"#, public: &[] },
    Application { name: "kinto", identity: r#"{headers: {Authorization: "Basic ${NAME_TOKEN}"}}"#, public: &[] },
];

pub fn main() {
    println!(
        "| Application | Described | Tested | Alice served, bob refused | Writes among those | Public | Excused | Openings | Left behind | Runs agree | Learn, s | Run, s |"
    );
    println!("|{}", "---|".repeat(12));
    for application in &APPLICATIONS {
        let Trial { report, learn_seconds, runs, .. } = Trial::of(application, None, Source::Description, 2);
        let [first, second] = &runs[..] else { continue };
        let operations = &report["operations"];
        let [tested, public, excused, left_behind] =
            ["tested", "public", "untested", "left_behind"].map(|key| operations[key].as_array().unwrap().len());
        let openings =
            report["openings"].as_array().unwrap().iter().flat_map(|it| it["steps"].as_array().unwrap()).count();
        let ((refused, writes), agree) = (boundaries(&first.cells), first.agrees_with(second));
        println!(
            "| {} | {} | {tested} | {refused} | {writes} | {public} | {excused} | {openings} | {left_behind} | {agree} | {learn_seconds:.0} | {:.0} |",
            application.name, operations["described"], first.seconds
        );
    }
    print_advisories();
}

fn print_advisories() {
    let mut trials = IndexMap::new();
    println!("\n| Advisory | Operation | Source | Flawed | Fixed |\n|---|---|---|---|---|");
    for advisory in LANGFLOW.advisories() {
        for source in [Source::Description, Source::Both] {
            for operation in advisory.operations {
                let [flawed, fixed] = [advisory.flawed, advisory.fixed].map(|version| {
                    let trial = trials
                        .entry((version, source))
                        .or_insert_with(|| Trial::of(&LANGFLOW, Some(version), source, 1));
                    format!("{version}: {}", showing(operation, trial.cells()))
                });
                println!("| {} | `{operation}` | {source} | {flawed} | {fixed} |", advisory.id);
            }
        }
    }
}
