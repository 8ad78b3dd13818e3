//! Feeds damaged input to Veridor's own parsers. None may panic, and each must keep the promise that its test names.

mod configuration;
mod exports;
#[path = "../../tests/integration/support/fuzzer.rs"]
mod fuzzer;
mod references_and_templates;
mod triage_block;

use std::path::Path;

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The YAML examples on a page of the manual.
fn examples(page: &str) -> Vec<String> {
    let text = read(&format!("docs/{page}.md"));
    text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}
