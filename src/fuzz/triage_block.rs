//! The block in a report for `triage`.

use serde_json::json;

use super::examples;
use super::fuzzer::{damaged, fuzz};
use crate::triage::VulnerabilityReport;

#[test]
fn a_block_that_is_read_is_written_so_that_it_reads_the_same() {
    let block = &examples("triage")[0];
    let samples = [
        format!("# A report\n\nProse.\n\n```yaml\n{block}```\n"),
        format!("---\n{block}---\n\nProse.\n"),
        format!("> - quoted\n>   ~~~\n>   {}~~~\n", block.replace('\n', "\n>   ")),
        format!("<!-- a form -->\n\n    {}", block.replace('\n', "\n    ")),
        block.replace("rrs: 0.1", "rrs: ' 0.1 '"),
        block.clone(),
    ];
    let block_of =
        |text: &str| VulnerabilityReport { text: text.to_owned(), ..VulnerabilityReport::default() }.block().ok();
    let check = |text: &str| {
        let Some(block) = block_of(text) else { return false };
        let written = block.as_markdown();
        let again = block_of(&written).unwrap_or_else(|| panic!("it cannot read its own:\n{written}"));
        assert_eq!(json!(again), json!(block));
        true
    };
    fuzz(
        2_000,
        |random| damaged(&samples, "```|\n```\n|<!--|-->|rrs: 0.1|\n---\n|stdin: a|run: [a, 1]|_a: b|\n", random),
        check,
    );
}
