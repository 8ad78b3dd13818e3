//! The manual stays true to the product.

use crate::demo::serve;
use crate::support::invoices::*;
use crate::support::{Project, in_repository};

fn page(name: &str) -> String {
    std::fs::read_to_string(in_repository(name)).unwrap()
}

/// The page's fenced blocks in this language.
pub fn blocks(name: &str, language: &str) -> Vec<String> {
    let text = page(name);
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// The first YAML example under this heading of a page in docs/.
pub fn example(page_name: &str, heading: &str) -> String {
    let text = page(&format!("docs/{page_name}.md"));
    let (_, section) = text.split_once(&format!("# {heading}\n")).unwrap();
    section.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_first_finding_goes_as_written() {
    let project = Project::empty();
    let (_server, url) = serve(&project, &["--vulnerable"]);
    project.write("veridor.yaml", &blocks("docs/first-finding.md", "yaml")[0]);
    for (name, value) in
        blocks("docs/first-finding.md", "sh").concat().split_whitespace().filter_map(|word| word.split_once('='))
    {
        project.set_secret(name, value);
    }
    project.run(&["--base-url", &url]).exits(1).prints(&blocks("docs/first-finding.md", "text")[0]);
}

#[test]
fn every_column_of_every_view_is_documented() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    let manual = page("docs/ledger.md");
    let columns = project.sql("SELECT v.name, c.name FROM sqlite_schema AS v, pragma_table_info(v.name) AS c WHERE v.type = 'view' AND v.name NOT GLOB '_*'");
    assert!(columns.len() > 50);
    for (view, column) in columns.iter().filter_map(|row| row.split_once(' ')) {
        let section =
            manual.split("\n### ").find(|section| section.starts_with(&format!("{view}\n"))).unwrap_or_default();
        let mut first_cells = section.lines().filter_map(|line| line.split('|').nth(1));
        assert!(first_cells.any(|cell| cell.contains(&format!("`{column}`"))), "{view}.{column}");
    }
}

#[test]
fn the_ci_recipe_gates_a_pull_request_against_main_on_throwaway_runners() {
    let [fetch, on_main, on_pull_request] = &blocks("docs/ci.md", "sh")[..] else { panic!("three recipes") };
    let [_query, trim] = &blocks("docs/ledger.md", "sh")[..] else { panic!("a query, and how to trim a ledger") };
    let (server, store) = scene(correct, unedited);
    let job = |branch: &str, commit: &str, script: &str, edit: fn(&mut serde_json::Value)| {
        let runner = Project::new(&edited(&server, edit));
        let _ = std::fs::copy(store.path("history.jsonl"), runner.path("history.jsonl"));
        let script = format!("veridor() {{ '{}' \"$@\"; }}\n{fetch}{script}", env!("CARGO_BIN_EXE_veridor"));
        let variables = [("CI_COMMIT_BRANCH", branch), ("CI_COMMIT_SHA", commit)];
        let status = runner.command("sh").args(["-c", &script]).envs(variables).output().unwrap().status;
        let _ = std::fs::copy(runner.path("history.jsonl"), store.path("history.jsonl"));
        status.code().unwrap()
    };
    assert_eq!(
        [job("main", "a1", on_main, unedited), job("main", "a2", on_main, unedited), job("main", "a2", trim, unedited)],
        [0; 3]
    );
    assert_eq!(job("topic", "b1", on_pull_request, unedited), 0);
    server.deploy(bob_gets(invoice()));
    assert_eq!(job("topic", "b2", on_pull_request, unedited), 1);
    assert_eq!(
        job("topic", "b3", on_pull_request, |suite| *expectation(suite, "bob") = serde_json::json!({"status": 200})),
        1
    );
    assert_eq!(job("main", "a3", on_main, unedited), 1);
    store.veridor(&["ledger", "import", "history.jsonl"]).exits(0).prints("imported 3 runs");
}
